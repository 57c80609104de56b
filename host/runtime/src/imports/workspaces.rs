//! `workspaces`: what a workspace holds, and who is asking.

use crate::Capability::Catalog;
use crate::bindings::wit::catalog::Item;
use crate::bindings::wit::workspaces::{Host, Principal};
use crate::instance::State;
use crate::names::item_in_path;
use muslin_catalog::Role::Viewer;
use muslin_error::{Error, Result};
use uuid::Uuid;

impl Host for State {
    async fn caller(&mut self, workspace_id: String) -> Result<Principal> {
        let caller = self.granted(Catalog)?;
        Ok(described(&caller.host.catalog.view(), &caller.actor.principal, &workspace_id))
    }

    async fn member(&mut self, workspace_id: String, name: String) -> Result<Principal> {
        let caller = self.granted(Catalog)?;
        caller.workspace(&workspace_id, muslin_catalog::Role::Contributor)?;
        let view = caller.host.catalog.view();
        Ok(described(&view, view.principal_named(&name)?, &workspace_id))
    }

    async fn shared_key(&mut self, item_id: String) -> Result<(String, String)> {
        let caller = self.granted(Catalog)?;
        let (item, principal) = (caller.item(&item_id, Viewer)?, &caller.actor.principal);
        caller.require_provider(&item, &self.plugin)?;
        Ok((principal.id.to_string(), caller.host.identity.shared_key(principal, item.id)?))
    }

    async fn get(&mut self, item_id: String) -> Result<Item> {
        Ok(self.granted(Catalog)?.item(&item_id, Viewer)?.as_ref().into())
    }

    async fn items(&mut self, workspace_id: String) -> Result<Vec<Item>> {
        let caller = self.granted(Catalog)?;
        let (workspace, view) = (caller.workspace(&workspace_id, Viewer)?, caller.host.catalog.view());
        Ok(view.items.values().filter(|item| item.workspace_id == workspace).map(|item| item.as_ref().into()).collect())
    }

    async fn database(&mut self, workspace_id: String, name: String) -> Result<Option<Item>> {
        let caller = self.granted(Catalog)?;
        let (workspace, view) = (caller.workspace(&workspace_id, Viewer)?, caller.host.catalog.view());
        Ok(caller.host.database_in(&view, workspace, &name).map(|item| item.as_ref().into()))
    }

    async fn locate(&mut self, workspace: String, name: String) -> Result<Item> {
        let caller = self.granted(Catalog)?;
        let view = caller.host.catalog.view();
        let found = view.scope_around(caller.job.item.workspace_id).workspace(&workspace);
        let found = found.or_else(|| view.scope(None).workspace(&workspace));
        let found = found.ok_or_else(|| Error::not_found(format!("no workspace has the name or id `{workspace}`")))?;
        view.require(&caller.actor.principal, found.id, Viewer)?;
        let item = item_in_path(&view, found.id, &name);
        let item = item.ok_or_else(|| Error::not_found(format!("workspace `{}` has no item `{name}`", found.name)))?;
        Ok(item.as_ref().into())
    }
}

fn described(view: &muslin_catalog::View, principal: &muslin_catalog::Principal, workspace_id: &str) -> Principal {
    let workspace = workspace_id.parse::<Uuid>().ok().and_then(|id| view.workspaces.get(&id));
    Principal {
        id: principal.id.to_string(),
        name: principal.upn.as_ref().unwrap_or(&principal.name).clone(),
        display_name: principal.name.clone(),
        groups: principal.groups.iter().filter_map(|id| Some(view.principal(*id)?.name.clone())).collect(),
        role: workspace.and_then(|workspace| principal.role_in(workspace)).map(Into::into),
    }
}
