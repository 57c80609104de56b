//! What one `muslin.toml` gives a process, and the secrets that it names.

use crate::Connections;
use muslin_error::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;
use uuid::Uuid;

#[derive(Default)]
pub struct Project {
    /// The full path of the folder, or of the configuration if it has none. `None` when nothing was loaded.
    pub origin: Option<String>,
    pub connections: Connections,
    pub mocks: crate::mocks::Mocks,
    /// By name, in lower case.
    pub vaults: BTreeMap<String, Vault>,
    /// Other ids and domain names that mean this tenant.
    pub tenant_aliases: Vec<String>,
    /// Each sidecar's settings, by its name.
    pub sidecars: BTreeMap<String, serde_json::Map<String, serde_json::Value>>,
    /// The variables of a command that runs through the server. They outrank the server's own.
    pub environment: BTreeMap<String, String>,
}

#[derive(Default)]
pub struct Vault {
    pub secrets: BTreeMap<String, Secret>,
    /// The principals that may read its secrets, and those that may also change them.
    pub readers: Vec<Grantee>,
    pub writers: Vec<Grantee>,
}

impl Vault {
    /// Key Vault's rule for the name of a secret. The names of vaults are held to it too.
    pub fn check_name(name: &str) -> Result<()> {
        if (1..=127).contains(&name.len()) && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-') {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "`{name:.200}` is not a name in Key Vault: use 1 to 127 letters, digits and hyphens"
        )))
    }
}

pub enum Grantee {
    Principal(Uuid),
    /// The identity of the workspace with this name or id. Either may be made after the project is loaded.
    WorkspaceIdentity(String),
}

/// The name of an environment variable, which is read only when something needs the value.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(try_from = "Value")]
pub struct Secret {
    pub env: String,
}

impl TryFrom<Value> for Secret {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let name = value.as_object().filter(|fields| fields.len() == 1).and_then(|fields| fields.get("env")?.as_str());
        let name = name.ok_or(r#"a secret comes from the environment: write { env = "NAME" }"#)?;
        Ok(Self { env: name.to_owned() })
    }
}

/// Where a connection's password, key or token is. It is read at each use.
#[derive(Clone, Deserialize)]
#[serde(try_from = "Value")]
pub enum ConnectionSecret {
    Variable(Secret),
    Vault {
        vault: String,
        secret: String,
    },
    /// That of a connection that a client created. `muslin.toml` cannot hold one.
    Known(String),
}

impl TryFrom<Value> for ConnectionSecret {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match (value["vault"].as_str(), value["secret"].as_str(), value.as_object().map(|fields| fields.len())) {
            (Some(vault), Some(secret), Some(2)) => Ok(Self::Vault { vault: vault.into(), secret: secret.into() }),
            _ => Secret::try_from(value).map(Self::Variable).map_err(|_| {
                r#"a secret comes from the environment or a vault: write { env = "NAME" } or { vault = "NAME", secret = "NAME" }"#
            }),
        }
    }
}

impl ConnectionSecret {
    pub fn variable(&self) -> Option<&Secret> {
        if let Self::Variable(secret) = self { Some(secret) } else { None }
    }
}

impl Project {
    pub fn reveal(&self, Secret { env }: &Secret) -> Result<String> {
        let value = self.environment.get(env).cloned().or_else(|| std::env::var(env).ok());
        // A secret that was read from a file often keeps the file's last line break.
        value.map(|value| value.trim_end_matches(['\r', '\n']).to_owned()).ok_or_else(|| {
            Error::denied(format!("the environment variable `{env}` is not set"))
                .with_hint("muslin.toml names it as a secret; set it before the run")
        })
    }
}
