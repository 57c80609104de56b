//! The names that clients give items outside Fabric's API: in a path of OneLake, and as a database.

use crate::Host;
use muslin_catalog::{Item, Principal, View, is_same_name};
use muslin_error::{Error, Result};
use std::sync::Arc;
use uuid::Uuid;
use uuid::fmt::Hyphenated;

/// The name by which clients ask for no database in particular.
const ANY_DATABASE: &str = "master";

/// The item that `name.Type`, an id or an alias means after the workspace.
pub fn item_in_path<'a>(view: &'a View, workspace: Uuid, name: &str) -> Option<&'a Arc<Item>> {
    let by_id = name.parse::<Hyphenated>().is_ok();
    let is_here = |item: &&Arc<Item>| item.workspace_id == workspace;
    let items = || view.items.values().filter(is_here);
    let means = |item: &Item, own_name: &str| {
        let typed = name.rsplit_once('.').filter(|(_, kind)| item.item_type.eq_ignore_ascii_case(kind));
        typed.is_some_and(|(name, _)| is_same_name(own_name, name))
    };
    let is_alias = |item: &Item, alias: &String| {
        means(item, alias) || ((by_id || alias.contains('.')) && is_same_name(alias, name))
    };
    let found = match by_id {
        true => view.item(name).ok().filter(is_here),
        false => items().find(|item| means(item, &item.name)),
    };
    found.or_else(|| items().find(|item| item.aliases.iter().any(|alias| is_alias(item, alias))))
}

impl Host {
    pub fn has_sessions(&self, item: &Item) -> bool {
        self.registry.item_type(&item.item_type).is_ok_and(|known| known.sessions)
    }

    /// The item with sessions that a client means, in one workspace or in any where it has a role. No name means the
    /// first.
    pub fn database(&self, principal: &Principal, workspace: Option<Uuid>, name: &str) -> Result<Arc<Item>> {
        let view = self.catalog.view();
        let mut workspaces = view
            .workspaces
            .values()
            .filter(|it| workspace.is_none_or(|id| id == it.id) && principal.role_in(it).is_some());
        let found = Vec::from_iter(workspaces.clone().filter_map(|it| self.database_in(&view, it.id, name)));
        match found[..] {
            [item] => Ok(item.clone()),
            [] if name.is_empty() || name.eq_ignore_ascii_case(ANY_DATABASE) => {
                let first =
                    workspaces.find_map(|it| self.databases(&view, it.id).min_by_key(|it| it.parent_id.is_some()));
                first.cloned().ok_or_else(|| Error::not_found("the workspace has no database"))
            }
            [] => Err(Error::not_found(format!("no database is named `{name}`"))),
            _ => Err(Error::invalid(format!("several workspaces have a database named `{name}`"))
                .with_hint("name it by its id")),
        }
    }

    fn databases<'a>(&self, view: &'a View, workspace: Uuid) -> impl Iterator<Item = &'a Arc<Item>> {
        view.items.values().filter(move |item| item.workspace_id == workspace && self.has_sessions(item))
    }

    /// A companion answers to its parent's names too, but after every item that is no companion.
    pub(crate) fn database_in<'a>(&self, view: &'a View, workspace: Uuid, name: &str) -> Option<&'a Arc<Item>> {
        let has_id = |item: &Item, id: &str| {
            id.parse::<Uuid>().is_ok_and(|id| id == item.id || Some(id) == item.logical_id)
                || item.aliases.iter().any(|alias| is_same_name(alias, id))
        };
        let suffixed = name.len().checked_sub(Hyphenated::LENGTH).and_then(|at| name.split_at_checked(at));
        let suffixed = suffixed.and_then(|(name, id)| Some((name.strip_suffix('-')?, id)));
        let means = |item: &Item| {
            is_same_name(&item.name, name)
                || has_id(item, name)
                || suffixed.is_some_and(|(name, id)| is_same_name(&item.name, name) && has_id(item, id))
        };
        let is_meant = |item: &&Arc<Item>| {
            item.workspace_id == workspace
                && (means(item) || item.parent_id.and_then(|id| view.items.get(&id)).is_some_and(|it| means(it)))
                && self.has_sessions(item)
        };
        view.items.values().filter(is_meant).min_by_key(|item| item.parent_id.is_some())
    }
}
