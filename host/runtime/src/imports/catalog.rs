//! `catalog`: items, their definitions, their properties and their state.

use crate::Capability::Catalog;
use crate::bindings::wit::catalog::{Host, Item};
use crate::instance::State;
use muslin_catalog::Role::{Contributor, Viewer};
use muslin_error::{Error, Result};

/// Every item's state is held in memory.
const MAX_STATE_BYTES: usize = 1 << 20;

impl Host for State {
    async fn find(&mut self, workspace: Option<String>, reference: String, item_type: String) -> Result<Item> {
        let caller = self.granted(Catalog)?;
        let (view, here) = (caller.host.catalog.view(), caller.job.item.workspace_id);
        let item = view.find_from(here, workspace.as_deref(), &reference, &item_type)?;
        caller.require(item, Viewer)?;
        item.fault.clone().map_or(Ok(item.as_ref().into()), Err)
    }

    async fn part(&mut self, item_id: String, path: String) -> Result<Option<Vec<u8>>> {
        let caller = self.granted(Catalog)?;
        caller.host.catalog.part(&*caller.item(&item_id, Viewer)?, &path)
    }

    async fn part_text(&mut self, item_id: String, path: String) -> Result<Option<String>> {
        let caller = self.granted(Catalog)?;
        let item = caller.item(&item_id, Viewer)?;
        let label = format!("{}/{path}", item.source);
        caller.host.catalog.part(&item, &path)?.map(|bytes| muslin_catalog::text(&bytes, &label)).transpose()
    }

    async fn part_paths(&mut self, item_id: String) -> Result<Vec<String>> {
        let caller = self.granted(Catalog)?;
        caller.host.catalog.part_paths(&*caller.item(&item_id, Viewer)?)
    }

    async fn properties(&mut self, item_id: String) -> Result<String> {
        let caller = self.granted(Catalog)?;
        caller.properties(&*caller.item(&item_id, Viewer)?).await
    }

    async fn companion(&mut self, item_id: String, item_type: String) -> Result<Item> {
        let caller = self.granted(Catalog)?;
        let (parent, view) = (caller.item(&item_id, Viewer)?, caller.host.catalog.view());
        let found = view.items.get(&parent.companion_id(&item_type)).map(|item| item.as_ref().into());
        found.ok_or_else(|| Error::not_found(format!("`{parent}` has no {item_type}")))
    }

    async fn state(&mut self, item_id: String) -> Result<String> {
        Ok(self.granted(Catalog)?.item(&item_id, Viewer)?.state.to_string())
    }

    async fn set_state(&mut self, item_id: String, state: String) -> Result<()> {
        let caller = self.granted(Catalog)?;
        let (item, host) = (caller.item(&item_id, Contributor)?, caller.host.clone());
        caller.require_provider(&item, &self.plugin)?;
        if state.len() > MAX_STATE_BYTES {
            return Err(Error::denied(format!("the state of `{item}` would be over {MAX_STATE_BYTES} bytes")));
        }
        let state = serde_json::from_str(&state).map_err(Error::invalid)?;
        caller.blocking(move |_| host.catalog.change(|change| change.set_state(&item_id, state))).await
    }
}
