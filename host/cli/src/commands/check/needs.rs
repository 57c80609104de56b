//! Judges what a definition needs from outside itself.

use super::Finding;
use muslin_catalog::{Item, Project};
use muslin_error::{Error, ErrorKind};
use muslin_runtime::checks::{self, Need, Reference};
use muslin_runtime::{Actor, Host};
use std::path::Path;
use std::sync::Arc;
use uuid::Uuid;

/// What `muslin.toml` could supply.
pub enum Unbound {
    Item(Reference),
    /// Its id or name, and the type of what uses it.
    Connection(String, String),
    Workspace(String),
}

pub fn judge(host: &Host, project: &Project, item: &Item, need: Need) -> Option<(Option<Unbound>, Finding)> {
    let warning =
        |code, Error { message, hint, .. }, fix: &str| Finding::warning(code, message, hint.unwrap_or(fix.into()));
    match need {
        Need::Activity(name) => {
            let error = host.registry.activity(&name).err()?;
            Some((None, warning("unsupported", error, "mock the activity, or install a plugin for it")))
        }
        Need::Connection((name, user)) => {
            let error = project.connections.find(&name).err()?;
            Some((Some(Unbound::Connection(name, user)), warning("unbound-connection", error, "correct its binding")))
        }
        Need::Query(_) => None,
        Need::Item(reference) => judge_reference(host, item, reference),
    }
}

/// An item that is missing or broken is reported elsewhere.
pub async fn judge_query(
    host: &Arc<Host>,
    actor: &Actor,
    item: &Item,
    (reference, text): &(Reference, String),
) -> Vec<checks::Finding> {
    let (view, workspace) = (host.catalog.view(), reference.workspace.as_deref());
    let mut types = reference.item_types.iter().filter(|it| host.registry.item_type(it).is_ok_and(|it| it.checks));
    match types.find_map(|it| view.find_from(item.workspace_id, workspace, &reference.item, it).ok()) {
        Some(target) => host.check_query(actor, target, text.clone()).await.unwrap_or_default(),
        None => Vec::new(),
    }
}

fn judge_reference(host: &Host, item: &Item, reference: Reference) -> Option<(Option<Unbound>, Finding)> {
    let (view, Reference { workspace, item: wanted, item_types, .. }) = (host.catalog.view(), &reference);
    let is_own = |it: &&str| it.trim().is_empty() || it.parse() == Ok(Uuid::nil());
    let other = workspace.as_deref().filter(|it| !is_own(it));
    let foreign = other.filter(|it| view.scope_around(item.workspace_id).workspace(it).is_none());
    let found = item_types.iter().map(|it| view.find_from(item.workspace_id, workspace.as_deref(), wanted, it));
    let Err(Error { kind, message, hint, .. }) =
        found.reduce(|first, next| first.or_else(|error| next.map_err(|_| error)))?
    else {
        let foreign = foreign.filter(|it| it.parse::<Uuid>().is_ok())?;
        let message =
            format!("it names the workspace `{foreign}`, and would use that one's item wherever it is deployed");
        let fix = format!("write {} for the item's own workspace, or make the id an alias in muslin.toml", Uuid::nil());
        return Some((Some(Unbound::Workspace(foreign.into())), Finding::warning("foreign-workspace", message, fix)));
    };
    // Git names an item of the same workspace by its logical id. But older definitions hold real ids, of items that
    // Git may lack, so an id is only known to dangle if its workspace is Git's own, or its type is kept beside it.
    let home = Path::new(&item.source).parent().unwrap_or(Path::new(""));
    let is_peer = |it: &Arc<Item>| {
        it.id != item.id && item_types.contains(&it.item_type) && Path::new(&it.source).starts_with(home)
    };
    let is_of_git =
        workspace.as_ref().is_some_and(|it| it.parse() == Ok(Uuid::nil())) || view.items.values().any(is_peer);
    let is_dangling = other.is_none() && item.logical_id.is_some() && kind == ErrorKind::NotFound && is_of_git;
    let (message, fix) = (message.split("; the folder has").next().unwrap_or_default(), hint.unwrap_or_default());
    let finding = match is_dangling {
        true => Finding::error("missing-item", message, format!("correct the reference, or {fix}")),
        false => Finding::warning("unbound-item", message, fix),
    };
    Some((Some(Unbound::Item(reference)), finding))
}
