//! Opens the targets of shortcuts, with the rights of whoever reads through them.
//!
//! The kinds of target outside OneLake come from a plugin's manifest. Their address is never called: as everywhere,
//! the connection says where the store is.

use crate::bindings::wit::stores::Protocol;
use crate::instance::Caller;
use crate::lineage::Dataset;
use crate::{Actor, Host, Manifest};
use item_folders::plain_path;
use muslin_catalog::{Item, Role, Shortcut, View};
use muslin_error::{Error, Result};
use muslin_lake::{Directory, Linker, within};
use serde::Deserialize;
use serde_json::Value;
use std::sync::Arc;
use uuid::Uuid;

/// Fabric's limit on shortcuts to shortcuts.
const MAX_HOPS: usize = 5;

const ONELAKE: &str = "oneLake";

/// As a manifest declares it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ShortcutKind {
    /// Its key in a shortcut's `target`.
    pub name: String,
    protocol: StoreProtocol,
    /// The container and the folder in it. `{field}` is one of the target's, and `{field.bucket}` the bucket that
    /// this URL names.
    path: String,
    #[serde(default)]
    writable: bool,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum StoreProtocol {
    Azure,
    S3,
}

enum Target<'a> {
    /// With a path that starts with the storage root.
    Item(&'a Arc<Item>, String),
    Store {
        kind: &'a ShortcutKind,
        connection: &'a str,
        path: String,
    },
}

/// The shortcuts that have led here, each as its item and its place.
pub(crate) type Hops = Vec<(Uuid, String)>;

struct RootLinks {
    host: Arc<Host>,
    actor: Actor,
    item: Arc<Item>,
    root: String,
    hops: Hops,
}

impl ShortcutKind {
    fn locate(&self, fields: &Value) -> String {
        let fill = |piece: &str| match piece.strip_prefix('{').and_then(|it| it.strip_suffix('}')) {
            None => piece.to_owned(),
            Some(name) => match name.strip_suffix(".bucket") {
                None => fields[name].as_str().unwrap_or_default().to_owned(),
                Some(name) => crate::stores::bucket_of(fields[name].as_str().unwrap_or_default()),
            },
        };
        plain_path(&Vec::from_iter(self.path.split('/').map(fill)).join("/"))
    }
}

impl Host {
    fn target_of<'a>(&'a self, view: &'a View, item: &Item, shortcut: &'a Shortcut) -> Result<Target<'a>> {
        let found = shortcut.target.iter().find(|(_, fields)| fields.is_object());
        let (name, fields) = found.ok_or_else(|| Error::invalid("it has no target"))?;
        let text = |key: &str| fields[key].as_str().unwrap_or_default();
        if shortcut.rest.get("transform").is_some_and(|it| !it.is_null()) {
            return Err(Error::unsupported("a `transform` is not supported"));
        }
        if name.eq_ignore_ascii_case(ONELAKE) {
            let (workspace, reference) = (Some(text("workspaceId")), text("itemId"));
            let mut types = self.registry.recognised_types().filter(|it| !it.storage_roots.is_empty());
            let target = types.find_map(|it| view.find_from(item.workspace_id, workspace, reference, &it.name).ok());
            let target = target.ok_or_else(|| {
                Error::not_found(format!("its target, the item `{reference}`, does not exist"))
                    .with_code("ItemNotFound")
                    .with_hint(format!("give an item `aliases = [{reference:?}]` in muslin.toml"))
            })?;
            return Ok(Target::Item(target, plain_path(text("path"))));
        }
        let is_meant = |kind: &&ShortcutKind| kind.name.eq_ignore_ascii_case(name);
        let kind = self.registry.plugins.iter().flat_map(|it| &it.manifest.shortcut_kinds).find(is_meant);
        let would_provide = |manifest: &Manifest| manifest.shortcut_kinds.iter().any(|it| is_meant(&it));
        let kind = kind.ok_or_else(|| self.registry.missing(&format!("shortcuts to `{name}`"), would_provide))?;
        Ok(Target::Store { kind, connection: text("connectionId"), path: kind.locate(fields) })
    }

    /// Gives a storage root the item's shortcuts.
    pub(crate) fn with_links(
        self: &Arc<Self>,
        actor: &Actor,
        (item, root): (&Arc<Item>, &str),
        directory: Directory,
        hops: Hops,
    ) -> Result<Directory> {
        let places = self.place_shortcuts(item)?;
        let paths = places.iter().filter_map(|it| within(root, it)).map(str::to_owned).collect();
        let links = RootLinks { host: self.clone(), actor: actor.clone(), item: item.clone(), root: root.into(), hops };
        Ok(directory.with_links(paths, Box::new(links)))
    }

    fn may_hold(&self, item: &Item, place: &str) -> bool {
        let roots = self.type_of(item).map_or(&[][..], |known| &known.shortcut_roots);
        roots.iter().any(|root| within(root, place).is_some_and(|rest| !rest.is_empty()))
            && place.split('/').all(|name| !matches!(name, "" | "." | ".."))
    }

    fn place_shortcuts(&self, item: &Item) -> Result<Vec<String>> {
        let view = self.catalog.view();
        let places = view.shortcuts_of(item.id).iter().map(Shortcut::place);
        let places = Vec::from_iter(places.filter(|place| self.may_hold(item, place)));
        self.lake.place_links(item.workspace_id, item.id, &places).map(|()| places)
    }

    /// It blocks.
    pub(crate) fn remove_shortcut(&self, item: &Item, place: &str) -> Result<()> {
        self.catalog.change(|change| {
            let kept = change.shortcuts_of(item.id).iter().filter(|it| it.place() != place).cloned().collect();
            change.set_shortcuts(item.id, kept);
            Ok(())
        })
    }

    /// Fails if what is behind the shortcut holds the shortcut again.
    fn check_loops(&self, view: &View, item: &Item, shortcut: &Shortcut, hops: &mut Hops) -> Result<()> {
        enter(hops, item, shortcut)?;
        if let Ok(Target::Item(target, path)) = self.target_of(view, item, shortcut) {
            let is_met = |it: &&Shortcut| within(&it.place(), &path).is_some() || within(&path, &it.place()).is_some();
            view.shortcuts_of(target.id)
                .iter()
                .filter(is_met)
                .try_for_each(|it| self.check_loops(view, target, it, hops))?;
        }
        hops.pop();
        Ok(())
    }

    pub(crate) fn shortcut_edges<'a>(&'a self, view: &'a View) -> impl Iterator<Item = (Dataset, Dataset, Uuid)> {
        let all = view.shortcuts.iter().filter_map(|(id, all)| Some((view.items.get(id)?, all)));
        all.flat_map(|(item, all)| all.iter().map(move |it| (item, it))).filter_map(|(item, shortcut)| {
            let dataset = |item_id, path: String| Dataset { item_id, is_table: path.starts_with("Tables/"), path };
            let source = match self.target_of(view, item, shortcut).ok()? {
                Target::Item(target, path) => dataset(Some(target.id), path),
                Target::Store { kind, path, .. } => dataset(None, format!("{}:{path}", kind.name)),
            };
            Some((source, dataset(Some(item.id), shortcut.place()), item.id))
        })
    }
}

fn enter(hops: &mut Hops, item: &Item, shortcut: &Shortcut) -> Result<()> {
    let hop = (item.id, shortcut.place());
    let problem = match hops.contains(&hop) {
        true => "it leads back to itself".to_owned(),
        false if hops.len() >= MAX_HOPS => format!("it leads through more than {MAX_HOPS} shortcuts"),
        false => {
            hops.push(hop);
            return Ok(());
        }
    };
    Err(Error::invalid(problem).with_code("ShortcutLoop"))
}

impl Caller {
    async fn open_shortcut(&self, item: &Item, shortcut: &Shortcut, mut hops: Hops) -> Result<Directory> {
        enter(&mut hops, item, shortcut)?;
        let view = self.host.catalog.view();
        match self.host.target_of(&view, item, shortcut)? {
            Target::Item(target, path) => {
                let (root, folder) = path.split_once('/').unwrap_or((&path, ""));
                self.require(target, Role::Viewer)?;
                let (top, folder) = (self.root_through(target, root, hops).await?, folder.to_owned());
                let top = self.host.as_roles_allow(&self.actor, target, root, top)?;
                self.blocking(move |_| top.child(&folder)).await
            }
            Target::Store { kind, connection, path } => {
                let (container, folder) = path.split_once('/').unwrap_or((&path, ""));
                let protocol = match kind.protocol {
                    StoreProtocol::Azure => Protocol::Azure,
                    StoreProtocol::S3 => Protocol::S3,
                };
                // Whoever may use the shortcut may use its connection, as on Fabric.
                let actor =
                    Actor { principal: muslin_catalog::Principal::administrator().clone(), ..self.actor.clone() };
                let given = Self { actor, ..self.clone() }.open_connection(connection).await?;
                let target = self.bound_container(&given, protocol, container, true).await?.child(folder)?;
                let refusal = Error::denied(format!("a shortcut to `{}` is read-only", kind.name));
                Ok(if kind.writable { target } else { target.read_only(refusal) })
            }
        }
    }

    /// Adds or replaces one, if its target is there to be read.
    pub async fn put_shortcut(&self, item: Arc<Item>, shortcut: Shortcut) -> Result<()> {
        let (host, place) = (self.host.clone(), shortcut.place());
        if !host.may_hold(&item, &place) {
            return Err(Error::invalid(format!("`{item}` can have no shortcut at `{place}`")));
        }
        let view = host.catalog.view();
        if let Target::Store { connection, .. } = host.target_of(&view, &item, &shortcut)? {
            self.open_connection(connection).await?;
        }
        let target = self.open_shortcut(&item, &shortcut, Hops::new()).await?;
        self.blocking(move |_| {
            if target.entry("")?.is_none_or(|it| !it.is_directory) {
                return Err(Error::not_found(format!("the target `{}` is no folder", target.label(""))));
            }
            host.catalog.change(|change| {
                let others = change.shortcuts_of(item.id).iter().filter(|it| it.place() != place);
                let shortcut = Shortcut { is_created: true, ..shortcut };
                let all = others.chain([&shortcut]).cloned().collect();
                change.set_shortcuts(item.id, all);
                host.check_loops(change, &item, &shortcut, &mut Hops::new())
            })?;
            host.place_shortcuts(&item).map(drop)
        })
        .await
    }

    pub async fn remove_shortcut(&self, item: Arc<Item>, place: String) -> Result<()> {
        let host = self.host.clone();
        self.blocking(move |_| host.remove_shortcut(&item, &place).and_then(|()| host.place_shortcuts(&item).map(drop)))
            .await
    }
}

impl Linker for RootLinks {
    fn open(&self, path: &str) -> Result<Directory> {
        let Self { host, actor, item, root, hops } = self;
        let (view, place) = (host.catalog.view(), format!("{root}/{path}"));
        let shortcut = view.shortcuts_of(item.id).iter().find(|it| it.place() == place);
        let shortcut = shortcut.ok_or_else(|| Error::not_found("it has been deleted"))?;
        // The directory may outlive whatever asked for it, as the cache of tables keeps it.
        let caller = Caller::new(host.clone(), actor.clone(), host.jobs.unsupervised(item.clone()));
        let opening = || host.runtime.block_on(caller.open_shortcut(item, shortcut, hops.clone()));
        std::thread::scope(|scope| scope.spawn(opening).join()).map_err(|_| Error::failed("opening it crashed"))?
    }

    fn remove(&self, path: &str) -> Result<()> {
        self.host.remove_shortcut(&self.item, &format!("{}/{path}", self.root))
    }
}
