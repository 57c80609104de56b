//! One authenticated call, and the catalogs that its caller can see.
//!
//! Invariant: an item that the caller has no role for is treated as one that does not exist.

use crate::session;
use crate::status::{status, with_code};
use muslin_catalog::{Item, Scope, View};
use muslin_error::{Error, ErrorKind, Result};
use muslin_identity::Audience;
use muslin_runtime::{Actor, Host};
use std::sync::Arc;
use tonic::metadata::MetadataMap;
use tonic::{Code, Status};

const CATALOG_HEADERS: [&str; 2] = ["database", "catalog"];

/// Keeps the list of candidates in a message readable.
const NAMES_SHOWN: usize = 12;

pub struct Call {
    pub host: Arc<Host>,
    pub actor: Actor,
    headers: http::HeaderMap,
    view: Arc<View>,
}

impl Call {
    pub fn admit(host: &Arc<Host>, metadata: &MetadataMap) -> Result<Self, Status> {
        let headers = metadata.clone().into_headers();
        match host.authenticate(&headers, &[Audience::Fabric, Audience::Database]) {
            Ok(actor) => Ok(Self { host: host.clone(), actor, headers, view: host.catalog.view() }),
            Err(error) if error.kind == ErrorKind::Denied => Err(with_code(Code::Unauthenticated, error)),
            Err(error) => Err(status(error)),
        }
    }

    /// A companion shows the tables of its parent, so it is not listed again.
    pub fn catalogs(&self) -> Vec<Arc<Item>> {
        self.scope().items().filter(|item| item.parent_id.is_none() && self.is_queryable(item)).cloned().collect()
    }

    pub fn name_of(&self, item: &Item) -> String {
        let workspace = self.view.workspaces.get(&item.workspace_id).map_or("", |workspace| &workspace.name);
        format!("{workspace}/{item}")
    }

    /// The catalog that a name, an alias or an id means.
    pub fn catalog(&self, name: &str) -> Result<Arc<Item>> {
        let scope = self.scope();
        let has_alias = |item: &&Arc<Item>| item.aliases.iter().any(|alias| alias.eq_ignore_ascii_case(name));
        let is_meant = |item: &&Arc<Item>| has_alias(item) || self.name_of(item) == name;
        let mut matches = Vec::from_iter(scope.items().filter(is_meant));
        if matches.is_empty() {
            matches = scope.all_named(name);
        }
        let matches = Vec::from_iter(matches.into_iter().filter(|item| self.is_queryable(item)).cloned());
        match &matches[..] {
            [item] => Ok(item.clone()),
            [] => Err(Error::not_found(format!(
                "no catalog is named `{name}`; there are {}",
                self.listing(&self.some_catalogs()?)
            ))),
            _ => Err(Error::invalid(format!("the catalog `{name}` could be {}", self.listing(&matches)))
                .with_hint("write `workspace/name.Type` or the item's id")),
        }
    }

    /// The catalog that the call's headers name.
    pub fn catalog_of_headers(&self) -> Result<Option<Arc<Item>>> {
        let values = CATALOG_HEADERS.iter().flat_map(|name| self.headers.get_all(*name));
        let items = values.map(|value| self.catalog(&String::from_utf8_lossy(value.as_bytes())));
        let mut items = items.collect::<Result<Vec<_>>>()?;
        items.dedup_by_key(|item| item.id);
        match items.len() {
            0 | 1 => Ok(items.pop()),
            _ => Err(Error::invalid(format!("the headers name several catalogs: {}", self.listing(&items)))),
        }
    }

    /// The catalog that the client chose, by a header or else for its session.
    pub fn chosen(&self) -> Result<Option<Arc<Item>>> {
        match self.catalog_of_headers()? {
            None => session::catalog(&self.headers).map(|id| self.catalog(&id)).transpose(),
            chosen => Ok(chosen),
        }
    }

    /// The catalog that a query runs in.
    pub fn current(&self) -> Result<Arc<Item>> {
        if let Some(chosen) = self.chosen()? {
            return Ok(chosen);
        }
        match &self.some_catalogs()?[..] {
            [only] => Ok(only.clone()),
            several => Err(Error::invalid(format!("no catalog is chosen; there are {}", self.listing(several)))
                .with_hint(
                    "name one in the call header `database`. In ADBC, set the option \
                     `adbc.flight.sql.rpc.call_header.database`, or set \
                     `adbc.flight.sql.rpc.with_cookie_middleware` to `true` and then the current catalog",
                )),
        }
    }

    fn some_catalogs(&self) -> Result<Vec<Arc<Item>>> {
        Some(self.catalogs()).filter(|catalogs| !catalogs.is_empty()).ok_or_else(|| {
            let name = &self.actor.principal.name;
            Error::denied(format!("`{name}` has no role in a workspace with an item that can be queried"))
        })
    }

    fn scope(&self) -> Scope<'_> {
        let mut scope = self.view.scope(None);
        scope.workspaces.retain(|workspace| self.actor.principal.role_in(workspace).is_some());
        scope
    }

    fn is_queryable(&self, item: &Item) -> bool {
        self.host.registry.item_type(&item.item_type).is_ok_and(|known| known.queryable || known.sessions)
    }

    fn listing(&self, items: &[Arc<Item>]) -> String {
        let shown = items.iter().take(NAMES_SHOWN).map(|item| format!("`{}`", self.name_of(item)));
        let more = (items.len() > NAMES_SHOWN).then(|| format!("and {} more", items.len() - NAMES_SHOWN));
        Vec::from_iter(shown.chain(more)).join(", ")
    }
}
