//! Resolves the many ways in which definitions, table rows and users refer to an item.
//!
//! A reference is tried as an alias, as one of our ids, as a logical id in either byte order, and last as a name.
//! The first kind that matches decides, and two matches of one kind are an error: nothing is guessed.

use crate::{Item, View, Workspace};
use muslin_error::{Error, Result};
use std::sync::Arc;
use uuid::Uuid;

/// Keeps the list of candidates in a hint readable.
const NAMES_SHOWN: usize = 12;

/// The workspaces in which names, aliases and logical ids mean something.
pub struct Scope<'a> {
    view: &'a View,
    pub workspaces: Vec<&'a Arc<Workspace>>,
}

impl View {
    /// An item by our own id.
    pub fn item(&self, id: &str) -> Result<&Arc<Item>> {
        let found = id.parse::<Uuid>().ok().and_then(|id| self.items.get(&id));
        found.ok_or_else(|| Error::not_found(format!("no item has the id `{id}`")).with_code("ItemNotFound"))
    }

    /// The workspaces of one project, or else all of them.
    pub fn scope(&self, origin: Option<&str>) -> Scope<'_> {
        let workspaces = self.workspaces.values().filter(|workspace| origin.is_none() || workspace.origin() == origin);
        Scope { view: self, workspaces: workspaces.collect() }
    }

    /// The item that code in the workspace `here` refers to. An unknown `workspace` means that one.
    pub fn find_from(
        &self,
        here: Uuid,
        workspace: Option<&str>,
        reference: &str,
        item_type: &str,
    ) -> Result<&Arc<Item>> {
        let scope = self.scope_around(here);
        let named = workspace.and_then(|workspace| scope.workspace(workspace.trim()));
        scope.find(named.map_or(here, |workspace| workspace.id), reference, item_type)
    }

    /// A workspace, and any that were loaded with it.
    pub fn scope_around(&self, workspace: Uuid) -> Scope<'_> {
        let workspace = self.workspaces.get(&workspace);
        match workspace.and_then(|workspace| workspace.origin()) {
            None => Scope { view: self, workspaces: Vec::from_iter(workspace) },
            origin => self.scope(origin),
        }
    }
}

impl<'a> Scope<'a> {
    pub fn items(&self) -> impl Iterator<Item = &'a Arc<Item>> {
        self.view.items.values().filter(|item| self.holds(item))
    }

    fn holds(&self, item: &Item) -> bool {
        self.workspaces.iter().any(|workspace| workspace.id == item.workspace_id)
    }

    /// A workspace by name or alias, or any at all by id.
    pub fn workspace(&self, reference: &str) -> Option<&'a Arc<Workspace>> {
        let is_named = |workspace: &&Arc<Workspace>| {
            workspace.aliases.iter().chain([&workspace.name]).any(|name| is_same_name(name, reference))
        };
        let by_id = reference.parse::<Uuid>().ok().and_then(|id| self.view.workspaces.get(&id));
        by_id.or_else(|| self.workspaces.iter().copied().rfind(is_named))
    }

    /// The item that a definition refers to. Ids are unique across workspaces, so `workspace` only decides between
    /// several matches and scopes a plain name.
    pub fn find(&self, workspace: Uuid, reference: &str, item_type: &str) -> Result<&'a Arc<Item>> {
        let reference = reference.trim();
        let id = reference.parse::<Uuid>().ok();
        let rules: [&dyn Fn(&Item) -> bool; 4] = [
            &|item| item.aliases.iter().any(|alias| alias.eq_ignore_ascii_case(reference)) && self.holds(item),
            &|item| Some(item.id) == id,
            &|item| id.is_some() && [id, id.map(reversed)].contains(&item.logical_id) && self.holds(item),
            &|item| item.workspace_id == workspace && is_named(item, reference),
        ];
        let of_type = || self.view.items.values().filter(|item| item.item_type.eq_ignore_ascii_case(item_type));
        for rule in rules {
            let mut matches: Vec<_> = of_type().filter(|item| rule(item)).collect();
            if matches.iter().any(|item| item.workspace_id == workspace) {
                matches.retain(|item| item.workspace_id == workspace);
            }
            match matches[..] {
                [] => {}
                [item] => return Ok(item),
                [first, ..] => {
                    let hint = format!("say which one in muslin.toml:\n{}", binding(&first.to_string(), reference));
                    return Err(ambiguous(reference, &matches).with_hint(hint));
                }
            }
        }
        let known = match listing(of_type().filter(|item| self.holds(item))) {
            names if names.is_empty() => String::new(),
            names => format!("; the folder has {names}"),
        };
        let hint = format!(
            "bind it in muslin.toml, to an item of the folder or to a new one:\n{}",
            binding(&format!("NAME.{item_type}"), reference)
        );
        Err(Error::not_found(format!("no {item_type} has the id or name `{reference}`{known}"))
            .with_code("ItemNotFound")
            .with_hint(hint))
    }

    /// The item that a user means by `name`, `name.Type`, `workspace/name` or an id.
    pub fn named(&self, text: &str) -> Result<&'a Arc<Item>> {
        let matches = self.all_named(text);
        match matches[..] {
            [item] => Ok(item),
            [] if self.items().next().is_none() => {
                Err(Error::invalid(format!("no item is named `{text}`: there are no items"))
                    .with_hint("`muslin run FOLDER ITEM` and `muslin ls FOLDER` load a Fabric Git folder"))
            }
            [] => Err(Error::invalid(format!("no item is named `{text}`"))
                .with_hint(format!("the items are {}", listing(self.items().filter(|item| item.parent_id.is_none()))))),
            _ => Err(ambiguous(text, &matches)
                .with_hint("write `name.Type`, `workspace/name.Type` or the id that `muslin ls` shows")),
        }
    }

    /// Every item that [`Self::named`] would choose from.
    pub fn all_named(&self, text: &str) -> Vec<&'a Arc<Item>> {
        // A shell completes an item's folder with a slash.
        let text = text.trim_end_matches('/');
        let scoped = text.split_once('/').and_then(|(workspace, name)| Some((self.workspace(workspace)?.id, name)));
        let matches = self.items().filter(|item| {
            is_named(item, text)
                || text.parse() == Ok(item.id)
                || scoped.is_some_and(|(workspace, name)| item.workspace_id == workspace && is_named(item, name))
        });
        matches.collect()
    }
}

/// Fabric's names ignore letter case.
pub fn is_same_name(a: &str, b: &str) -> bool {
    a.chars().flat_map(char::to_lowercase).eq(b.chars().flat_map(char::to_lowercase))
}

/// A companion has its parent's name, so only `name.Type` means it.
fn is_named(item: &Item, text: &str) -> bool {
    let is_typed = |(name, kind)| is_same_name(&item.name, name) && item.item_type.eq_ignore_ascii_case(kind);
    (item.parent_id.is_none() && is_same_name(&item.name, text)) || text.rsplit_once('.').is_some_and(is_typed)
}

/// Fabric often derives a logical id by reversing the real id's bytes, in .NET's byte order.
fn reversed(id: Uuid) -> Uuid {
    let mut bytes = id.to_bytes_le();
    bytes.reverse();
    Uuid::from_bytes_le(bytes)
}

fn binding(item: &str, reference: &str) -> String {
    format!("  [items.{item:?}]\n  aliases = [{reference:?}]")
}

fn ambiguous(reference: &str, matches: &[&Arc<Item>]) -> Error {
    let places: Vec<_> = matches.iter().map(|item| format!("`{item}` ({})", item.source)).collect();
    Error::invalid(format!("`{reference}` could mean {}", places.join(" or ")))
}

fn listing<'a>(items: impl Iterator<Item = &'a Arc<Item>>) -> String {
    let names: Vec<_> = items.map(|item| format!("`{item}`")).collect();
    match names.len().saturating_sub(NAMES_SHOWN) {
        0 => names.join(", "),
        more => format!("{} and {more} more", names[..NAMES_SHOWN].join(", ")),
    }
}
