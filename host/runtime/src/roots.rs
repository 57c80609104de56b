//! An item's folders in OneLake, and the rest of its data.
//!
//! Invariant: only the store of managed tables writes under a managed root, and it does so before anybody looks.

use crate::instance::Caller;
use crate::{Actor, Host, ItemType};
use muslin_catalog::Item;
use muslin_error::{Error, ErrorKind, Result};
use muslin_lake::Directory;
use std::borrow::Cow;
use std::sync::Arc;
use uuid::Uuid;

impl Host {
    /// Even if its plugin is left out.
    fn type_of(&self, item: &Item) -> Option<&ItemType> {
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

    /// One storage root of an item. The caller checks roles. It blocks.
    pub fn item_root(self: &Arc<Self>, actor: &Actor, item: &Arc<Item>, root: &str) -> Result<Directory> {
        if !self.is_managed(item, root) {
            return self.root_on_disk(actor, item, root);
        }
        let root = root.to_owned();
        let work = |caller: Caller| async move { caller.item_root(&caller.job.item, &root).await };
        self.runtime.block_on(self.visit(actor, item, work))
    }

    fn root_on_disk(&self, actor: &Actor, item: &Item, root: &str) -> Result<Directory> {
        let roots = self.storage_roots(item);
        if !roots.iter().any(|known| known == root) {
            return Err(Error::not_found(format!("`{item}` has no folder `{root}`, only {roots:?}")));
        }
        self.lake.item_root(item.workspace_id, item.id, &item.to_string(), root, actor.principal.chain)
    }

    /// Removes the files and managed tables of deleted items: of one, or else of a whole workspace. It blocks.
    pub fn remove_data(&self, workspace: Uuid, item: Option<Uuid>, deleted: &[Arc<Item>]) -> Result<()> {
        let may_have_tables =
            |it: &&Arc<Item>| self.type_of(it).is_some_and(|it| it.sessions || it.managed_root.is_some());
        deleted.iter().filter(may_have_tables).try_for_each(|it| self.managed.remove(&it.id.to_string()))?;
        self.lake.remove(workspace, item)
    }
}

impl Caller {
    /// One storage root of an item. The caller checks roles.
    pub async fn item_root(&self, item: &Arc<Item>, root: &str) -> Result<Directory> {
        let directory = self.host.root_on_disk(&self.actor, item, root)?;
        if !self.host.is_managed(item, root) {
            return Ok(directory);
        }
        // A definition that cannot be applied changes no table, and must not fail the listing of a whole workspace.
        match self.properties(item).await {
            Err(error) if error.kind == ErrorKind::Cancelled => return Err(error),
            Err(error) => tracing::warn!("`{item}` shows its tables as they were: {error}"),
            Ok(_) => {}
        }
        let (store, id, target) = (self.host.managed.clone(), item.id.to_string(), directory.clone());
        self.blocking(move |cx| store.publish(cx, &id, &target)).await?;
        let refusal = Error::denied(format!("`{item}/{root}` is read-only: it shows the tables that the item manages"))
            .with_hint("change them through the item's own language");
        Ok(directory.read_only(refusal))
    }
}
