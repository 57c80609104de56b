//! An item's folders in OneLake, and the rest of its data.
//!
//! Invariant: only the store of managed tables writes under a managed root, and it does so before anybody looks.

use crate::instance::Caller;
use crate::shortcuts::Hops;
use crate::{Actor, Host, ItemType};
use muslin_catalog::{Item, Role};
use muslin_error::{Error, ErrorKind, Result};
use muslin_lake::{Directory, Reserved, Sight, within};
use serde::Deserialize;
use std::borrow::Cow;
use std::sync::Arc;
use uuid::Uuid;

/// One entry of an item's record `$readers`. Its paths start with a storage root, or are empty for all.
#[derive(Deserialize)]
struct Grant {
    /// Principals, and workspaces with the least role there that counts.
    principals: Vec<Uuid>,
    workspaces: Vec<(Uuid, Role)>,
    granted: Vec<String>,
    hidden: Vec<String>,
}

/// The key of an item's record of the paths that only the record's plugin writes.
pub(crate) const RESERVED: &str = "$reserved";

#[derive(Deserialize)]
struct Reservation {
    /// Each starts with a storage root.
    paths: Vec<String>,
    hint: String,
}

impl Host {
    /// Even if its plugin is left out.
    pub(crate) fn type_of(&self, item: &Item) -> Option<&ItemType> {
        let recognised = || self.registry.recognised_types().find(|known| known.name == item.item_type);
        self.registry.item_type(&item.item_type).ok().or_else(recognised)
    }

    /// An item's top-level folders. One whose plugin is gone keeps those that it has on disk.
    pub fn storage_roots(&self, item: &Item) -> Cow<'_, [String]> {
        match self.type_of(item) {
            Some(known) => known.storage_roots.as_slice().into(),
            None => self.lake.existing_roots(item.workspace_id, item.id).into(),
        }
    }

    fn is_managed(&self, item: &Item, root: &str) -> bool {
        self.type_of(item).is_some_and(|known| known.managed_root.as_deref() == Some(root))
    }

    /// One storage root of an item, as far as the actor's roles show it. It blocks.
    pub fn item_root(self: &Arc<Self>, actor: &Actor, item: &Arc<Item>, root: &str) -> Result<Directory> {
        let directory = match self.is_managed(item, root) {
            false => self.root_on_disk(actor, item, root, Hops::new())?,
            true => {
                let root = root.to_owned();
                let work = |caller: Caller| async move { caller.item_root(&caller.job.item, &root).await };
                self.runtime.block_on(self.visit(actor, item, work))?
            }
        };
        // Opening makes the folder, which must not outlast an item that has been deleted meanwhile.
        if let Err(absence) = self.catalog.view().item(&item.id.to_string()) {
            return self.lake.remove(item.workspace_id, Some(item.id)).and(Err(absence));
        }
        self.as_roles_allow(actor, item, root, directory)
    }

    /// The grants of the item's data access roles that are for the actor, who is no Contributor.
    fn grants(&self, actor: &Actor, item: &Item) -> Vec<Grant> {
        let (view, principal) = (self.catalog.view(), &actor.principal);
        let all = view.record(item.id, "", "$readers").and_then(|it| Vec::<Grant>::deserialize(it).ok());
        let is_member = |it: &Grant| {
            principal.ids().any(|id| it.principals.contains(&id))
                || it.workspaces.iter().any(|(id, role)| view.require(principal, *id, *role).is_ok())
        };
        let is_viewer = view.require(principal, item.workspace_id, Role::Viewer).is_ok();
        all.into_iter().flatten().filter(|it| is_viewer && is_member(it)).collect()
    }

    /// Whether a data access role lets the actor read any of the item's files.
    pub fn has_grant(&self, actor: &Actor, item: &Item) -> bool {
        !self.grants(actor, item).is_empty()
    }

    /// What the plugins other than `asker` have reserved in a storage root. One that is left out reserves nothing.
    pub(crate) fn reserved(&self, item: &Item, root: &str, asker: Option<&str>) -> Vec<Reserved> {
        let (view, mut all) = (self.catalog.view(), Vec::new());
        for name in self.registry.plugins.iter().map(|it| it.manifest.name.as_str()).filter(|it| Some(*it) != asker) {
            let found = view.record(item.id, name, RESERVED).and_then(|it| Reservation::deserialize(it).ok());
            for Reservation { paths, hint } in found.iter() {
                let inside = paths.iter().filter_map(|path| within(root, path));
                let writer = format!("the plugin `{name}`");
                all.extend(inside.map(|path| Reserved {
                    path: path.into(),
                    writer: writer.clone(),
                    hint: hint.clone(),
                }));
            }
        }
        all
    }

    /// A Contributor gets it whole, and a Viewer what data access roles grant.
    pub(crate) fn as_roles_allow(&self, actor: &Actor, item: &Item, root: &str, whole: Directory) -> Result<Directory> {
        let Err(refusal) = self.catalog.view().require(&actor.principal, item.workspace_id, Role::Contributor).cloned()
        else {
            return Ok(match self.type_of(item).is_some_and(|known| known.own_roots.iter().any(|it| it == root)) {
                true => {
                    whole.read_only(Error::denied(format!("`{item}/{root}` is read-only: only the item writes there")))
                }
                false => whole.with_reserved(self.reserved(item, root, None)),
            });
        };
        let grants = self.grants(actor, item);
        if grants.is_empty() {
            return Err(refusal);
        }
        // Roles add up, so what one hides another may grant.
        let is_open = |path: &&String| {
            grants.iter().any(|it| !it.hidden.contains(path) && it.granted.iter().any(|it| within(it, path).is_some()))
        };
        let inside =
            |path: &String| if path.is_empty() { Some(String::new()) } else { within(root, path).map(Into::into) };
        let granted = grants.iter().flat_map(|it| &it.granted).filter_map(inside).collect();
        let hidden = grants.iter().flat_map(|it| &it.hidden).filter(|it| !is_open(it)).filter_map(inside).collect();
        Ok(whole.with_sight(Sight { granted, hidden }).read_only(refusal))
    }

    fn root_on_disk(self: &Arc<Self>, actor: &Actor, item: &Arc<Item>, root: &str, hops: Hops) -> Result<Directory> {
        let roots = self.storage_roots(item);
        if !roots.iter().any(|known| known == root) {
            return Err(Error::not_found(format!("`{item}` has no folder `{root}`, only {roots:?}")));
        }
        let directory =
            self.lake.item_root(item.workspace_id, item.id, &item.to_string(), root, actor.principal.chain)?;
        match self.type_of(item).is_some_and(|known| !known.shortcut_roots.is_empty()) {
            true => self.with_links(actor, (item, root), directory, hops),
            false => Ok(directory),
        }
    }

    /// Removes the files and managed tables of deleted items: of one, or else of a whole workspace. It blocks.
    pub fn remove_data(&self, workspace: Uuid, item: Option<Uuid>, deleted: &[Arc<Item>]) -> Result<()> {
        let may_have_tables =
            |it: &&Arc<Item>| self.type_of(it).is_some_and(|it| it.sessions || it.managed_root.is_some());
        deleted.iter().filter(may_have_tables).try_for_each(|it| self.managed.remove(&it.id.to_string()))?;
        if item.is_none() {
            self.remove_sidecar_files(workspace);
        }
        self.lake.remove(workspace, item)
    }
}

impl Caller {
    /// One storage root of an item. The caller checks roles.
    pub async fn item_root(&self, item: &Arc<Item>, root: &str) -> Result<Directory> {
        self.root_through(item, root, Hops::new()).await
    }

    pub(crate) async fn root_through(&self, item: &Arc<Item>, root: &str, hops: Hops) -> Result<Directory> {
        let directory = self.host.root_on_disk(&self.actor, item, root, hops)?;
        if !self.host.is_managed(item, root) {
            return Ok(directory);
        }
        // A definition that cannot be applied changes no table, and must not fail the listing of a whole workspace.
        // One that is being applied may read this very root through a shortcut.
        if self.job.is_supervised() || self.host.preparing.try_lock().is_ok() {
            match self.properties(item).await {
                Err(error) if error.kind == ErrorKind::Cancelled => return Err(error),
                Err(error) => tracing::warn!("`{item}` shows its tables as they were: {error}"),
                Ok(_) => {}
            }
        }
        let (store, id, target) = (self.host.managed.clone(), item.id.to_string(), directory.clone());
        self.blocking(move |cx| store.publish(cx, &id, &target)).await?;
        let refusal = Error::denied(format!("`{item}/{root}` is read-only: it shows the tables that the item manages"))
            .with_hint("change them through the item's own language");
        Ok(directory.read_only(refusal))
    }
}
