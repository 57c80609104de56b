//! What each connection of the definitions is bound to, and which hosts a run may reach.
//!
//! Invariant: a URL inside a definition allows nothing. Only `muslin.toml` opens the way past loopback.

use crate::ConnectionSecret;
use muslin_error::{Error, Result};
use serde::Deserialize;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use url::{Host, Url};

/// The usual names of this machine, as a URL writes them. Fewer than [`Connections::is_loopback`] takes, on purpose.
pub const LOOPBACK_NAMES: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];

/// Whether `host` is `pattern`, or is under its domain if it starts with `*.`.
pub fn host_matches(pattern: &str, host: &str) -> bool {
    match pattern.to_ascii_lowercase().strip_prefix('*') {
        Some(suffix) => suffix.starts_with('.') && host.ends_with(suffix),
        None => pattern.eq_ignore_ascii_case(host),
    }
}

#[derive(Default)]
pub struct Connections {
    pub bound: Vec<Connection>,
    /// Host names, each exact or starting with `*.`.
    pub allowed_hosts: Vec<String>,
}

pub struct Connection {
    /// Its id or name, then its aliases.
    pub names: Vec<String>,
    /// A binding that was refused fails only what uses it.
    pub binding: Result<Binding>,
}

#[derive(Clone)]
pub enum Binding {
    Url {
        url: Url,
        credentials: Credentials,
    },
    Folder {
        path: PathBuf,
        label: String,
    },
    /// An item that stands in for the server, by its id.
    Item(uuid::Uuid),
}

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", tag = "type")]
pub enum Credentials {
    #[default]
    Anonymous,
    Basic {
        username: String,
        password: ConnectionSecret,
    },
    Header {
        name: String,
        value: ConnectionSecret,
    },
    Bearer {
        token: ConnectionSecret,
    },
    #[serde(rename = "client-credentials")]
    Client {
        token_url: Box<Url>,
        client_id: String,
        client_secret: ConnectionSecret,
        scope: Option<String>,
    },
    /// For S3's protocol.
    AccessKey {
        access_key_id: String,
        secret_access_key: ConnectionSecret,
        session_token: Option<ConnectionSecret>,
        region: Option<String>,
    },
    /// An Azure storage account's. Without `account`, the URL names it.
    AccountKey {
        account: Option<String>,
        key: ConnectionSecret,
    },
    /// A shared access signature.
    Sas {
        token: ConnectionSecret,
    },
    /// The principal who started the job.
    Caller,
    WorkspaceIdentity,
}

impl Credentials {
    pub fn secrets(&self) -> Vec<&ConnectionSecret> {
        match self {
            Self::AccessKey { secret_access_key, session_token, .. } => {
                [secret_access_key].into_iter().chain(session_token).collect()
            }
            Self::Basic { password: secret, .. }
            | Self::Header { value: secret, .. }
            | Self::Bearer { token: secret }
            | Self::AccountKey { key: secret, .. }
            | Self::Sas { token: secret }
            | Self::Client { client_secret: secret, .. } => vec![secret],
            Self::Anonymous | Self::Caller | Self::WorkspaceIdentity => Vec::new(),
        }
    }
}

impl Connections {
    fn all_named(&self, reference: &str) -> impl Iterator<Item = &Connection> {
        let is_meant = |name: &String| name.eq_ignore_ascii_case(reference.trim());
        self.bound.iter().filter(move |connection| connection.names.iter().any(is_meant))
    }

    pub fn binds(&self, reference: &str) -> bool {
        self.all_named(reference).next().is_some()
    }

    pub fn find(&self, reference: &str) -> Result<&Binding> {
        let mut matches = self.all_named(reference);
        match (matches.next(), matches.next()) {
            (Some(connection), None) => connection.binding.as_ref().map_err(Clone::clone),
            (Some(_), Some(_)) => Err(Error::denied(format!("the connection `{reference}` is bound twice"))
                .with_hint("in muslin.toml, keep it as the key or an alias of one connection")),
            (None, _) => Err(Error::denied(format!("the connection `{reference}` is not bound"))
                .with_code("ConnectionNotBound")
                .with_hint(format!(
                    "bind it in muslin.toml, to a local folder that stands in for the store or to a URL:\n  \
                     [connections.{reference:?}]\n  folder = \"stand-ins/NAME\"   # or: url = \"https://...\"\n  \
                     # or, for a SQL item that stands in for a database server: item = \"NAME.Type\""
                ))),
        }
    }

    pub fn is_loopback(url: &Url) -> bool {
        match url.host() {
            // Under a scheme such as `postgresql`, a host keeps its capitals and an IPv4 address is left as a name.
            Some(Host::Domain(name)) => {
                name.eq_ignore_ascii_case("localhost") || name.parse().is_ok_and(|it: Ipv4Addr| it.is_loopback())
            }
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            None => false,
        }
    }

    /// Fails unless the URL's host is loopback, or one that `muslin.toml` names.
    pub fn permit(&self, url: &Url) -> Result<()> {
        if Self::is_loopback(url) { Ok(()) } else { self.permit_named(url) }
    }

    /// Fails unless the URL's host is listed, or that of a bound connection.
    pub fn permit_named(&self, url: &Url) -> Result<()> {
        let host = url.host_str().unwrap_or_default();
        let is_bound = |connection: &Connection| match &connection.binding {
            Ok(Binding::Url { url: base, credentials }) => {
                base.host() == url.host()
                    || matches!(credentials, Credentials::Client { token_url, .. } if token_url.host() == url.host())
            }
            _ => false,
        };
        if self.allowed_hosts.iter().any(|pattern| host_matches(pattern, host)) || self.bound.iter().any(is_bound) {
            return Ok(());
        }
        Err(Error::denied(format!("this run may not connect to `{host}`"))
            .with_hint(format!("add {host:?} to `allowed_hosts` in muslin.toml")))
    }
}
