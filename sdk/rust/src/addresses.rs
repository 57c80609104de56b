//! The addresses that an item's properties give to clients.
//!
//! Invariant: a service that is not served has a name under `.invalid`, which never resolves.

use crate::catalog::Item;
use crate::{Error, Result, json, sidecars};
use serde::Deserialize;
use serde_json::{Value, json};

pub const ONELAKE_HOST: &str = "onelake.dfs.fabric.microsoft.com";

/// The item's folder in OneLake.
pub fn onelake(item: &Item) -> String {
    format!("https://{ONELAKE_HOST}/{}/{}", item.workspace_id, item.id)
}

/// The host name that stands for a `service`, such as `cosmos`, of the item or workspace with this id.
pub fn unserved(id: &str, service: &str) -> String {
    format!("{id}.{service}.not-served-by-muslin.invalid")
}

/// As in Fabric, a workspace has one. It is served if some plugin declares the sidecar `tds`, and both that plugin
/// and the caller hold the `sidecar` grant.
pub fn sql_server(item: &Item) -> String {
    match sidecars::port("tds", &item.workspace_id) {
        Ok(port) => format!("localhost,{port}"),
        Err(_) => unserved(&item.workspace_id, "sql"),
    }
}

/// The `sqlEndpointProperties` of an item that has that companion.
pub fn sql_endpoint(item: &Item) -> Result<Value> {
    let id = item.companion("SQLEndpoint")?.id;
    Ok(json!({"connectionString": sql_server(item), "id": id, "provisioningStatus": "Success"}))
}

/// The answer to a `connectionString` route that was given these parameters.
pub fn connection_string(item: &Item, parameters: &Value) -> Result<Value> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Options {
        guest_tenant_id: Option<String>,
        private_link_type: Option<String>,
    }
    match json::read(parameters)? {
        Options { guest_tenant_id: Some(_), .. } => {
            Err(Error::unsupported("`guestTenantId` is not supported: there is one tenant"))
        }
        Options { private_link_type: Some(kind), .. } if !kind.eq_ignore_ascii_case("None") => {
            Err(Error::unsupported(format!("`privateLinkType` is `{kind}`, and private links are not supported")))
        }
        _ => Ok(json!({"connectionString": sql_server(item)})),
    }
}
