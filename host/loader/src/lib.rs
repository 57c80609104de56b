//! Loads a Fabric Git folder, and the `muslin.toml` that supplies what Git lacks, into the catalog and the lake.
//!
//! Invariant: nothing is written into the folder, and nothing outside it is read unless the command line allows it.
//! Invariant: a broken item is loaded with its fault, so that it fails only what uses it.

mod boundary;
mod config;
mod copies;
mod discovery;
mod mocks;
mod overlay;
mod principals;
mod seeds;
mod setup;
mod toml_files;

pub use boundary::own_file;
pub use config::{ConnectionConfig, ItemConfig, SetupConfig};
pub use copies::{origin_of, stand_ins_of};
pub use mocks::MockConfig;
pub use overlay::Overlay;
pub use setup::{SetupStep, SetupWork};
pub use toml_files::{Json, did_you_mean, read_toml};

use boundary::Boundary;
use config::{Config, WorkspaceConfig};
use discovery::Found;
use muslin_catalog::{Binding, Catalog, Connection, Connections, Draft, Item, Precedence, Project, WorkspaceDraft};
use muslin_engine::Context;
use muslin_error::{Error, Result};
use muslin_lake::Lake;
use principals::Principals;
use std::path::{Path, PathBuf};

/// What the loader needs to know of an item type. It comes from the plugins' manifests.
pub struct KnownType {
    pub name: String,
    pub aliases: Vec<String>,
    pub marker: Option<String>,
    pub storage_roots: Vec<String>,
    pub companions: Vec<String>,
}

pub struct Request<'a> {
    /// Without one, only what the configuration declares is loaded.
    pub folder: Option<&'a Path>,
    /// In place of the folder's own `muslin.toml`.
    pub config: Option<&'a Path>,
    /// Folders outside `folder` that stand-ins and seeds may use.
    pub allowed_folders: &'a [PathBuf],
    pub data_dir: &'a Path,
    pub types: &'a [KnownType],
    pub precedence: Precedence,
    /// The name of a copy to load, which has workspaces and stand-ins of its own.
    pub copy: Option<&'a str>,
}

pub struct Loaded {
    pub project: Project,
    pub setup: Vec<SetupStep>,
}

/// The environment variables that hold the secrets of a folder's runs.
pub fn variables(folder: &Path, config: Option<&Path>) -> Result<Vec<String>> {
    Ok(Config::read(folder, config)?.variables().cloned().collect())
}

/// With an overlay, as with a copy, stand-ins are copied into the data directory, so that no run changes them.
pub fn load(
    request: &Request,
    overlay: Option<Overlay>,
    catalog: &Catalog,
    lake: &Lake,
    cx: &Context,
) -> Result<Loaded> {
    let mut config = Config::read(request.folder.unwrap_or(Path::new(".")), request.config)?;
    let (file, is_recording) = (config.file.clone(), overlay.as_ref().is_some_and(|it| it.is_recording));
    let is_plain =
        |name: &str| (1..=64).contains(&name.len()) && name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'-');
    if !request.copy.is_none_or(is_plain) {
        return Err(Error::invalid("the name of a copy has 1 to 64 letters, digits and hyphens"));
    }
    let copy = request.copy.or(overlay.is_some().then_some("test"));
    overlay.into_iter().for_each(|it| it.apply(&mut config));
    let in_file = |error: Error| error.within(&file);
    let root = request.folder.unwrap_or(&config.base);
    let boundary = Boundary::new(root, &config.base, request.allowed_folders, request.data_dir)?;
    let setup = std::mem::take(&mut config.setup).into_iter().map(|step| SetupStep::read(step, &boundary));
    let setup = setup.collect::<Result<_>>().map_err(in_file)?;
    let mocks = mocks::read(std::mem::take(&mut config.mocks), &boundary, is_recording)?;
    let stand_in_items = Vec::from_iter(config.connections.values().map(|connection| connection.item.clone()));
    let bound = std::mem::take(&mut config.connections).into_iter();
    let bound = bound.map(|(name, connection)| bind(name, connection, &boundary, &file));
    let mut connections =
        Connections { bound: bound.collect::<Result<_>>()?, allowed_hosts: config.allowed_hosts.clone() };
    let principals = Principals::declared_in(&config).map_err(in_file)?;
    let vaults = std::mem::take(&mut config.vaults).into_iter();
    let vaults = vaults.map(|(name, vault)| Ok((name.to_lowercase(), principals.vault(vault).map_err(in_file)?)));
    let vaults = vaults.collect::<Result<_>>()?;

    let stand_ins = connections.bound.iter().filter_map(|connection| match &connection.binding {
        Ok(Binding::Folder { path, .. }) => Some(path.clone()),
        _ => None,
    });
    let data_folders: Vec<PathBuf> = stand_ins.chain(request.data_dir.canonicalize()).collect();
    if let Some(copy) = copy {
        copies::copy_stand_ins(&mut connections, &stand_ins_of(request.data_dir, copy))?;
    }
    if config.workspaces.is_empty() && (request.folder.is_some() || !config.items.is_empty()) {
        config.workspaces.push(WorkspaceConfig::default());
    }
    let mut workspaces = Vec::new();
    for WorkspaceConfig { name, id, aliases, folders, roles, identity } in std::mem::take(&mut config.workspaces) {
        let folders = folders.unwrap_or_else(|| Vec::from_iter(request.folder.map(|_| ".".into())));
        let found = find_items(request, &folders, &boundary, &data_folders, &config)?;
        let roles = roles.iter().map(|(name, role)| Ok((principals.id(name).map_err(in_file)?, *role)));
        let (name, roles) = (name.unwrap_or_else(|| boundary.folder_name()), roles.collect::<Result<_>>()?);
        workspaces
            .push((WorkspaceDraft { id, name, aliases, roles, has_identity: identity, items: Vec::new() }, found));
    }
    configure_items(&mut config, &mut workspaces, request.types, &boundary)?;

    let mut draft = Draft { origin: boundary.origin(), principals: principals.0, workspaces: Vec::new() };
    if let Some(copy) = request.copy {
        draft.origin = origin_of(&draft.origin, copy);
        for (workspace, _) in &mut workspaces {
            let name = format!("{}-{copy}", workspace.name);
            workspace.aliases.push(std::mem::replace(&mut workspace.name, name));
            workspace.id = None;
        }
    }
    let (origin, mut all_seeds) = (Some(draft.origin.clone()), Vec::new());
    for (mut workspace, found) in workspaces {
        for Found { mut draft, seeds } in found {
            let known = KnownType::find(request.types, &draft.item.item_type);
            draft.companions = known.map(|known| known.companions.clone()).unwrap_or_default();
            all_seeds.push((seeds, known.map_or(&[][..], |known| &known.storage_roots)));
            workspace.items.push(draft);
        }
        draft.workspaces.push(workspace);
    }
    let items = catalog.change(|change| change.load(draft, request.precedence).map_err(in_file))?;
    for (item, (seeds, roots)) in items.iter().zip(all_seeds) {
        let Some(item) = item else { continue };
        let seeder = seeds::Seeder { item, roots, catalog, lake, boundary: &boundary, cx };
        if let Err(fault) = seeds.iter().try_for_each(|seed| seeder.apply(seed)) {
            cx.check()?;
            catalog.change(|change| change.set_fault(item.id, fault.within(format_args!("cannot seed `{item}`"))))?;
        }
    }
    // Items have their ids only now.
    let view = catalog.view();
    for (connection, item) in connections.bound.iter_mut().zip(stand_in_items) {
        let Some(item) = item else { continue };
        let found = view.scope(origin.as_deref()).named(&item).map(|item| Binding::Item(item.id));
        connection.binding = found.map_err(|it| it.within(format!("{file}: connection `{}`", connection.names[0])));
    }
    let Config { tenant_aliases, sidecars, .. } = config;
    let project = Project { origin, connections, mocks, vaults, tenant_aliases, sidecars, ..Project::default() };
    Ok(Loaded { project, setup })
}

fn find_items(
    request: &Request,
    folders: &[PathBuf],
    boundary: &Boundary,
    data_folders: &[PathBuf],
    config: &Config,
) -> Result<Vec<Found>> {
    let (mut found, root) = (Vec::<Found>::new(), request.folder.unwrap_or(&config.base));
    for folder in folders {
        let path = boundary.inside_folder(folder).map_err(|error| error.within(&config.file))?;
        let shown = if folder == Path::new(".") { root.to_owned() } else { root.join(folder) };
        let mut more = discovery::discover(&path, &shown, request.types, data_folders)?;
        // One listed folder may be inside another.
        more.retain(|new| {
            found.iter().all(|old| Path::new(&old.draft.item.source) != Path::new(&new.draft.item.source))
        });
        found.extend(more);
    }
    Ok(found)
}

impl KnownType {
    fn find<'a>(types: &'a [Self], name: &str) -> Option<&'a Self> {
        types.iter().find(|known| known.aliases.iter().chain([&known.name]).any(|n| n.eq_ignore_ascii_case(name)))
    }

    /// The type's own spelling, or `name` as it is for a type that no plugin provides.
    fn canonical(types: &[Self], name: &str) -> String {
        Self::find(types, name).map_or(name, |known| &known.name).to_owned()
    }
}

fn bind(name: String, config: ConnectionConfig, boundary: &Boundary, file: &str) -> Result<Connection> {
    let subject = format!("{file}: connection `{name}`");
    let one_of = || Error::invalid("give either `url`, with any `auth`, or `folder`, or `item`");
    let binding = match (config.url, config.folder, config.auth) {
        (None, None, None) if config.item.is_some() => Ok(Binding::Item(uuid::Uuid::nil())),
        _ if config.item.is_some() => return Err(one_of().within(subject)),
        (Some(url), None, auth) if url.username().is_empty() && url.password().is_none() => {
            Ok(Binding::Url { url, credentials: auth.unwrap_or_default() })
        }
        (Some(_), None, _) => return Err(Error::invalid("put credentials in `auth`, not in `url`").within(subject)),
        (None, Some(folder), None) => boundary
            .stand_in(&folder)
            .map(|path| Binding::Folder { path, label: folder.display().to_string() })
            .map_err(|error| error.within(subject)),
        _ => return Err(one_of().within(subject)),
    };
    Ok(Connection { names: [vec![name], config.aliases].concat(), binding })
}

/// Applies each `[items."name.Type"]` to the item of that name, and creates the item if Git lacks it.
fn configure_items(
    config: &mut Config,
    workspaces: &mut [(WorkspaceDraft, Vec<Found>)],
    types: &[KnownType],
    boundary: &Boundary,
) -> Result<()> {
    for (key, settings) in std::mem::take(&mut config.items) {
        let invalid = |problem: &str| Error::invalid(format!("{}: [items.{key:?}] {problem}", config.file));
        let (scope, full_name) = key.split_once('/').map_or((None, key.as_str()), |(scope, name)| (Some(scope), name));
        let (name, item_type) = full_name.rsplit_once('.').ok_or_else(|| invalid("must be written `name.Type`"))?;
        let item_type = KnownType::canonical(types, item_type);
        let is_it = |found: &Found| {
            found.draft.item.name.eq_ignore_ascii_case(name)
                && found.draft.item.item_type.eq_ignore_ascii_case(&item_type)
        };
        let mut homes: Vec<_> =
            workspaces.iter_mut().filter(|(w, _)| scope.is_none_or(|name| w.name == name)).collect();
        if homes.iter().any(|(_, items)| items.iter().any(is_it)) {
            homes.retain(|(_, items)| items.iter().any(is_it));
        }
        let [(_, items)] = &mut homes[..] else {
            return Err(invalid("does not name one workspace").with_hint("write it as `workspace/name.Type`"));
        };
        let index = items.iter().position(is_it).unwrap_or_else(|| {
            let item = Item {
                name: name.to_owned(),
                item_type: item_type.clone(),
                source: config.file.clone(),
                ..Item::default()
            };
            items.push(Found::from(item));
            items.len() - 1
        });
        if let Some(source) = &settings.source {
            let draft = &mut items[index].draft;
            if let Err(fault) = boundary.readable(source).and_then(|path| discovery::redefine(draft, &path, source)) {
                draft.item.fault = Some(fault.within(format_args!("{}: the `source` of `{key}`", config.file)));
            }
        }
        items[index].draft.item.aliases.extend(settings.aliases);
        items[index].draft.item.settings.extend(settings.settings);
        items[index].seeds.extend(settings.seeds.into_iter().flatten());
    }
    Ok(())
}
