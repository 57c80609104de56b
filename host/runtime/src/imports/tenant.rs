//! `tenant` and `lineage`: what lies beyond one workspace.

use crate::Capability::{Catalog, Tenant};
use crate::bindings::wit::lineage;
use crate::bindings::wit::tenant::{Host, ListedItem, Principal, Workspace};
use crate::instance::State;
use muslin_error::Result;
use std::sync::Arc;
use uuid::Uuid;

fn described(host: &crate::Host, principal: &muslin_catalog::Principal) -> Result<Principal> {
    Ok(Principal {
        id: principal.id.to_string(),
        group_ids: principal.groups.iter().map(Uuid::to_string).collect(),
        is_administrator: principal.administers || principal.is_administrator(),
        shown: host.control.show_principal(host, principal)?.to_string(),
    })
}

impl Host for State {
    async fn caller(&mut self) -> Result<Principal> {
        self.granted(Tenant).and_then(|caller| described(&caller.host, &caller.actor.principal))
    }

    async fn principals(&mut self) -> Result<Vec<Principal>> {
        let host = self.granted(Tenant)?.host;
        host.catalog.view().all_principals().map(|it| described(&host, it)).collect()
    }

    async fn all_workspaces(&mut self) -> Result<Vec<Workspace>> {
        let listed = |it: &Arc<muslin_catalog::Workspace>| Workspace {
            id: it.id.to_string(),
            name: it.name.clone(),
            description: it.description.clone(),
            capacity_id: it.capacity_id.map(|id| id.to_string()),
            roles: it.roles.iter().map(|(id, role)| (id.to_string(), (*role).into())).collect(),
            aliases: it.aliases.clone(),
        };
        Ok(self.granted(Tenant)?.host.catalog.view().workspaces.values().map(listed).collect())
    }

    async fn all_items(&mut self) -> Result<Vec<ListedItem>> {
        let listed = |it: &Arc<muslin_catalog::Item>| ListedItem {
            item: it.as_ref().into(),
            description: it.description.clone(),
            folder_id: it.folder_id.map(|id| id.to_string()),
            changed: it.changed.timestamp_micros(),
            creator_id: it.creator_id.unwrap_or(muslin_catalog::Principal::administrator().id).to_string(),
        };
        Ok(self.granted(Tenant)?.host.catalog.view().items.values().map(listed).collect())
    }

    async fn audit_log(&mut self, start: i64, end: i64, after: u64, limit: u32) -> Result<Vec<(u64, String)>> {
        let caller = self.granted(Tenant)?;
        let host = caller.host.clone();
        caller.blocking(move |_| host.catalog.audit_log((start, end), after, limit)).await
    }
}

impl lineage::Host for State {
    async fn edges(&mut self) -> Result<String> {
        let caller = self.granted(Catalog)?;
        let (host, principal) = (caller.host.clone(), caller.actor.principal.clone());
        caller.blocking(move |_| Ok(serde_json::Value::from(host.edges(&principal)?).to_string())).await
    }

    async fn pause(&mut self, is_paused: bool) -> Result<()> {
        self.granted(Catalog).map(|caller| caller.trail.pause(is_paused))
    }

    async fn forget_reads(&mut self) -> Result<()> {
        self.granted(Catalog).map(|caller| caller.trail.forget_reads())
    }
}
