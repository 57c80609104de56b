//! `muslin plugin list`: what exists, and what each plugin may do. It also checks each installed package.

use crate::report::Failure;
use crate::screen::{self, print_line};
use crate::settings::{BUILT_INS, Settings};
use muslin_error::Result;
use muslin_runtime::{Capability, Entry, HostPattern, Limits, Manifest, Plugin};
use serde_json::{Value, json};

pub fn list(settings: &Settings, as_json: bool) -> Result<()> {
    let (path, file) = settings.plugins_file()?;
    let (mut entries, mut texts) = (Vec::new(), Vec::new());
    for (name, entry) in file.plugins {
        let opened = Plugin::open(&name, entry.clone(), &path, BUILT_INS);
        let fault = opened.as_ref().map_err(Clone::clone).and_then(Plugin::component).err();
        let plugin = opened.ok();
        if let Some(Plugin { manifest, grants, allowed_hosts, limits, .. }) = &plugin {
            texts.push(describe(manifest, &entry, (grants, allowed_hosts, *limits)));
        }
        if let Some(fault) = &fault {
            eprintln!("{}\n", screen::describe("warning", &fault.clone().within(format!("plugin `{name}`"))));
        }
        let of = |field: fn(&Plugin) -> Value| plugin.as_ref().map(field);
        entries.push(json!({
            "name": name, "source": origin(&entry), "digest": entry.digest, "grants": entry.grants,
            "version": of(|it| it.manifest.version.clone().into()),
            "provides": of(|it| it.manifest.provisions().map(|it| it.wording).collect()),
            "allowedHosts": of(|it| json!(it.allowed_hosts)), "limits": of(|it| json!(it.limits)),
            "replaces": entry.replaces, "error": fault.as_ref().map(Failure::from),
        }));
    }
    print_line(if as_json { format!("{:#}", Value::from(entries)) } else { texts.join("\n").trim_end().to_owned() })
}

fn origin(entry: &Entry) -> String {
    let folder = entry.path.as_ref().map(|path| path.display().to_string());
    entry
        .source
        .clone()
        .or(folder)
        .unwrap_or_else(|| if entry.digest.is_some() { "installed" } else { "built in" }.to_owned())
}

/// For a person who is to judge it.
pub fn describe(
    manifest: &Manifest,
    entry: &Entry,
    (grants, hosts, limits): (&[Capability], &[HostPattern], Limits),
) -> String {
    let mut names = Vec::from_iter(manifest.provisions().map(|it| it.name));
    names.extend(manifest.item_types.iter().map(|it| it.name.as_str()));
    names.sort_unstable();
    names.dedup();
    let Limits { memory_mb, cpu_seconds, handles, output_mb, staging_mb } = limits;
    let facts = [
        ("about", manifest.description.clone()),
        ("digest", entry.digest.as_ref().map(ToString::to_string).unwrap_or_default()),
        ("provides", names.join(", ")),
        ("runs", Vec::from_iter(manifest.sidecars.iter().map(|it| it.command.join(" "))).join("; ")),
        ("replaces", entry.replaces.join(", ")),
        ("hosts", Vec::from_iter(hosts.iter().map(ToString::to_string)).join(", ")),
        (
            "limits",
            format!(
                "{memory_mb} MB of memory, {cpu_seconds} s of computing, {handles} handles, {output_mb} MB of output, {staging_mb} MB staged"
            ),
        ),
    ];
    let facts =
        facts.into_iter().filter(|(_, text)| !text.is_empty()).map(|(label, text)| format!("  {label:<11} {text}"));
    let may = grants.iter().map(|grant| format!("  {grant:<11} may {}", grant.meaning()));
    let title = format!("{} ({})", format!("{} {}", manifest.name, manifest.version).trim_end(), origin(entry));
    [title].into_iter().chain(facts).chain(may).map(|line| printable(&line) + "\n").collect()
}

/// A manifest is its author's text, so it may not steer the terminal or pass for a line of ours.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}
