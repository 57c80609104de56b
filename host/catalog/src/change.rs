//! A change to the catalog that is under way. It is a [`View`] whose tables may be edited, with methods for the
//! edits that have consequences.

use crate::store::SUBJECT;
use crate::{Item, Principal, PrincipalKind, Schedule, View, Workspace};
use muslin_error::{OrFail, Result};
use rusqlite::{Connection, params};
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use uuid::Uuid;

/// Fabric keeps the result of an operation for this long.
const RECEIPT_SECONDS: u32 = 24 * 3600;

pub struct Change<'a> {
    pub(crate) view: View,
    pub(crate) connection: &'a Connection,
    /// Whether an item or a workspace has gone, so that its records and shortcuts are to go at the end.
    pub(crate) has_removed: bool,
}

impl Deref for Change<'_> {
    type Target = View;

    fn deref(&self) -> &View {
        &self.view
    }
}

impl DerefMut for Change<'_> {
    fn deref_mut(&mut self) -> &mut View {
        &mut self.view
    }
}

impl Change<'_> {
    /// Stores what a client made of an item, with any proposed definition and a companion of each of these types.
    pub fn put_item(&mut self, item: Item, companions: &[String]) -> Result<Arc<Item>> {
        self.store_item(
            Item { is_edited: true, revision: item.revision + 1, changed: chrono::Utc::now(), ..item },
            companions,
        )
    }

    pub(crate) fn store_item(&mut self, mut item: Item, companions: &[String]) -> Result<Arc<Item>> {
        if let Some(parts) = item.proposed_parts.take() {
            self.remove_parts(item.id)?;
            for (path, content) in parts.iter() {
                self.execute("INSERT INTO parts VALUES (?, ?, ?)", params![item.id.to_string(), path, content])?;
            }
            self.define_shortcuts(&item, &parts);
            self.schedules.retain(|_, it| it.item_id != item.id || it.created.is_some());
            match parts.get(Schedule::FILE).and_then(Option::as_ref).map(|it| Schedule::of_definition(&item, it)) {
                Some(Err(error)) => tracing::warn!("`{item}` has no schedules: {}: {error}", Schedule::FILE),
                found => self.schedules.extend(found.into_iter().flatten().flatten().map(|it| (it.id, Arc::new(it)))),
            }
        }
        for item_type in companions {
            let id = item.companion_id(item_type);
            let companion = Item {
                id,
                workspace_id: item.workspace_id,
                folder_id: item.folder_id,
                parent_id: Some(item.id),
                name: item.name.clone(),
                item_type: item_type.clone(),
                source: item.source.clone(),
                revision: item.revision,
                changed: item.changed,
                creator_id: item.creator_id,
                ..self.items.get(&id).map(|old| Item::clone(old)).unwrap_or_default()
            };
            self.items.insert(id, Arc::new(companion));
        }
        let item = Arc::new(item);
        self.items.insert(item.id, item.clone());
        Ok(item)
    }

    pub fn set_state(&mut self, id: &str, state: serde_json::Value) -> Result<()> {
        let item = self.item(id)?;
        let item = Item { state, revision: item.revision + 1, ..Item::clone(item) };
        self.store_item(item, &[]).map(drop)
    }

    /// Marks an item as unusable, until its folder is loaded again.
    pub fn set_fault(&mut self, id: Uuid, fault: muslin_error::Error) -> Result<()> {
        self.items.entry(id).and_modify(|item| _ = Arc::make_mut(item).fault.get_or_insert(fault));
        Ok(())
    }

    /// Removes an item with its companions and definition. Its data is the caller's to remove.
    pub fn remove_item(&mut self, id: Uuid) -> Result<()> {
        if let Some(item) = self.unlist(id).filter(|item| item.loaded.is_some()) {
            self.departed
                .insert(id, Arc::new(Item { is_edited: true, state: Default::default(), ..Item::clone(&item) }));
        }
        self.has_removed = true;
        self.forget(id)
    }

    /// An item that has only left its folder may come back, and so keeps them.
    pub(crate) fn drop_orphans(&mut self) {
        let View { records, shortcuts, items, workspaces, departed, .. } = &mut self.view;
        let is_item = |id: &Uuid| items.contains_key(id) || departed.get(id).is_some_and(|it| !it.is_edited);
        shortcuts.retain(|id, _| is_item(id));
        records.retain(|_, it| it.owner.is_nil() || is_item(&it.owner) || workspaces.contains_key(&it.owner));
    }

    pub(crate) fn unlist(&mut self, id: Uuid) -> Option<Arc<Item>> {
        self.items.retain(|_, item| item.parent_id != Some(id));
        self.schedules.retain(|_, it| it.item_id != id);
        self.items.shift_remove(&id)
    }

    /// Removes a workspace with all that the catalog holds of it.
    pub fn remove_workspace(&mut self, id: Uuid) -> Result<()> {
        let items = self.items.values().chain(self.departed.values()).filter(|item| item.workspace_id == id);
        items.into_iter().try_for_each(|item| self.forget(item.id))?;
        self.items.retain(|_, item| item.workspace_id != id);
        self.departed.retain(|_, item| item.workspace_id != id);
        self.view.schedules.retain(|_, it| self.view.items.contains_key(&it.item_id));
        self.folders.retain(|_, folder| folder.workspace_id != id);
        self.remove_identity(id);
        self.workspaces.shift_remove(&id);
        self.has_removed = true;
        Ok(())
    }

    pub fn workspace_mut(&mut self, id: Uuid) -> Option<&mut Workspace> {
        self.workspaces.get_mut(&id).map(Arc::make_mut)
    }

    /// Gives the workspace an identity, unless it has one. As on Fabric, that starts with no role.
    pub fn add_identity(&mut self, workspace: Uuid) {
        let Some(workspace) = self.workspace_mut(workspace).filter(|it| it.identity.is_none()) else { return };
        let principal =
            Principal { id: Uuid::new_v4(), ..Principal::new(PrincipalKind::ServicePrincipal, &workspace.name) };
        workspace.identity = Some(principal.id);
        self.principals.insert(principal.id, Arc::new(principal));
    }

    pub fn remove_identity(&mut self, workspace: Uuid) {
        if let Some(principal) = self.workspace_mut(workspace).and_then(|workspace| workspace.identity.take()) {
            self.remove_principal(principal);
        }
    }

    pub(crate) fn remove_principal(&mut self, id: Uuid) {
        self.principals.shift_remove(&id);
        for workspace in self.workspaces.values_mut().filter(|workspace| workspace.roles.contains_key(&id)) {
            Arc::make_mut(workspace).roles.shift_remove(&id);
        }
        for connection in self.connections.values_mut().filter(|connection| connection.roles.contains_key(&id)) {
            Arc::make_mut(connection).roles.shift_remove(&id);
        }
    }

    /// Keeps the answer to this change for a day, for a client that comes back for it.
    pub fn keep_receipt(&mut self, id: Uuid, body: &str) -> Result<()> {
        self.execute("DELETE FROM receipts WHERE written < unixepoch() - ?", [RECEIPT_SECONDS])?;
        self.execute("INSERT INTO receipts VALUES (?, ?, unixepoch())", [&id.to_string(), body])
    }

    fn forget(&self, item: Uuid) -> Result<()> {
        self.remove_parts(item)?;
        self.execute("DELETE FROM done WHERE instr(task, ?)", [item.to_string()])
    }

    fn remove_parts(&self, item: Uuid) -> Result<()> {
        self.execute("DELETE FROM parts WHERE item_id = ?", [item.to_string()])
    }

    pub(crate) fn execute(&self, statement: &str, values: impl rusqlite::Params) -> Result<()> {
        let mut statement = self.connection.prepare_cached(statement).or_fail(SUBJECT)?;
        statement.execute(values).map(drop).or_fail(SUBJECT)
    }
}
