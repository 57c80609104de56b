//! `muslin plugin add`: shows what a plugin asks for, and records what the operator grants.

use super::list::{describe, printable};
use crate::settings::{BUILT_INS, Settings};
use clap::Args;
use muslin_distribution::Source;
use muslin_error::{Error, OrFail, Result};
use muslin_runtime::{Digest, Entry, Manifest, Package, Plugin, Registry};
use std::collections::{BTreeSet, HashMap};
use std::io::IsTerminal;
use std::path::Path;

#[derive(Args)]
pub struct Add {
    /// REGISTRY/NAME:TAG, a built plugin's folder or package, or the name of a built-in plugin
    source: String,

    /// Grant what it asks for, without a question
    #[arg(long, short)]
    yes: bool,

    /// Let it take over the types that other plugins provide
    #[arg(long)]
    replace: bool,
}

pub async fn add(settings: &Settings, arguments: Add) -> Result<()> {
    let mut roster = settings.roster()?;
    let built_in = BUILT_INS.iter().find(|built_in| built_in.name == arguments.source);
    let (manifest, fetched) = match (built_in, Source::parse(&arguments.source, Path::new(""))?) {
        (Some(built_in), _) => (Manifest::parse(built_in.manifest, built_in.name)?, None),
        (None, Some(source)) => {
            let package = source.fetch(None).await?;
            let manifest = Package::read(&package).and_then(|it| it.manifest()).map_err(|it| it.within(&source))?;
            (manifest, Some((source, package)))
        }
        (None, None) => {
            return Err(Error::invalid(format!("`{}` is no path, reference or built-in plugin", arguments.source))
                .with_hint("a reference starts with its registry, as in ghcr.io/OWNER/NAME:TAG"));
        }
    };
    manifest.settings.values().try_for_each(|schema| schema.compile().map(drop))?;

    // Who provides what now, leaving out an earlier version of this plugin.
    let (mut others, name) = (roster.file()?, &manifest.name);
    let earlier = others.plugins.remove(name);
    others.plugins.retain(|other, entry| Plugin::open(other, entry.clone(), &roster.path, BUILT_INS).is_ok());
    let others = Registry::new(others, &roster.path, BUILT_INS)?.plugins;
    let provided =
        others.iter().flat_map(|other| other.manifest.provisions().map(move |it| (it.wording.to_lowercase(), other)));
    let provided = HashMap::<_, _>::from_iter(provided);
    let (mut replaces, was_replacing) = (BTreeSet::new(), earlier.as_ref().map_or(&[][..], |it| &it.replaces));
    for provision in manifest.provisions() {
        let Some(other) = provided.get(&provision.wording.to_lowercase()) else { continue };
        if !arguments.replace && !was_replacing.iter().any(|it| it == provision.name) {
            return Err(Error::invalid(format!(
                "both `{}` and `{name}` provide {}",
                other.manifest.name, provision.wording
            ))
            .with_hint("pass --replace to use the new one for it, or remove the other plugin"));
        }
        replaces.insert(provision.name.to_owned());
    }
    if fetched.is_some()
        && !arguments.replace
        && earlier.as_ref().is_some_and(|it| it.digest.is_none() && it.path.is_none())
    {
        return Err(Error::invalid(format!("`{name}` is the name of a built-in plugin"))
            .with_hint("pass --replace to use the new one instead"));
    }

    let mut entry = Entry { grants: manifest.capabilities(), replaces: Vec::from_iter(replaces), ..Entry::default() };
    if let Some((source, package)) = &fetched {
        (entry.source, entry.digest) = (Some(source.to_string()), Some(Digest::of(package)));
        (entry.allowed_hosts, entry.limits) =
            (Some(manifest.hosts.clone()).filter(|it| !it.is_empty()), manifest.limits);
    }
    eprint!("{}", describe(&manifest, &entry, (&entry.grants, &manifest.hosts, manifest.limits.unwrap_or_default())));
    if !arguments.yes {
        confirm()?;
    }
    if let Some((_, package)) = &fetched {
        roster.install(package)?;
    }
    roster.set(name, &entry)?;
    // Two plugins may both claim to replace one type.
    let mut after = roster.file()?;
    after.plugins.retain(|kept, _| kept == name || others.iter().any(|other| other.manifest.name == *kept));
    Registry::new(after, &roster.path, BUILT_INS)?;
    roster.save()?;
    eprintln!("Added `{}` to {}. A server that is running needs a restart.", printable(name), roster.path.display());
    Ok(())
}

fn confirm() -> Result<()> {
    let stdin = std::io::stdin();
    eprint!("Grant this? [y/N] ");
    let answer = stdin.lines().next().transpose().or_fail("cannot read the answer")?.unwrap_or_default();
    if !std::io::stdin().is_terminal() {
        eprintln!();
    }
    match answer.trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => Err(Error::denied("nothing was granted, so the plugin was not added")
            .with_hint("pass --yes to grant it without a question")),
    }
}
