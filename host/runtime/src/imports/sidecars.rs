//! `sidecars`: where a program that a manifest declares serves a workspace.

use crate::Capability;
use crate::bindings::wit::sidecars::Host;
use crate::instance::State;
use muslin_catalog::Role;
use muslin_error::{Error, Result};

impl Host for State {
    async fn port(&mut self, name: String, workspace_id: String) -> Result<u16> {
        let caller = self.granted(Capability::Sidecar)?;
        let workspace = workspace_id.parse().map_err(|_| Error::invalid(format!("`{workspace_id}` is not an id")))?;
        caller.host.catalog.view().require(&caller.actor.principal, workspace, Role::Viewer)?;
        let host = caller.host.clone();
        caller.blocking(move |_| host.sidecar_port(&name, workspace)).await
    }
}
