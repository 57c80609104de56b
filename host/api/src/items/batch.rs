//! Whole definitions in and out, for the plugins that move them between a workspace and somewhere else.

use super::parts::check_files;
use super::platform;
use super::removal::Removal;
use super::saving::{Proposal, save_with};
use crate::address::{items_of, parse_id};
use crate::call::Call;
use crate::error::{ApiError, Result};
use crate::folders;
use item_folders::{File, relink};
use muslin_catalog::{Change, Item, Parts, Role, View};
use muslin_error::ErrorKind;
use muslin_runtime::{Batch, Creation, Definition, ItemChange, ItemType};
use parking_lot::Mutex;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use uuid::Uuid;

/// One item that cannot be exported does not hide the others.
pub(crate) async fn definitions(call: &Call, workspace: Uuid) -> Result<Vec<Definition>> {
    let view = call.host.catalog.view();
    let workspace = call.workspace(&view, workspace, Role::Contributor)?.id;
    let mut found = Vec::new();
    for item in items_of(&view, workspace).filter(|it| it.parent_id.is_none()) {
        let known = call.host.registry.item_type(&item.item_type).ok();
        let exported = match known.and_then(|it| it.export_format.as_deref()) {
            _ if known.is_some_and(|it| it.creation == Creation::Refused) => continue,
            Some(format) => call.host.export(&call.actor, item, format).await,
            None => Ok(None),
        };
        let (converted, fault) = match exported {
            Err(error) if error.kind == ErrorKind::Cancelled => return Err(error.into()),
            Err(error) => (None, Some(error.into())),
            Ok(converted) => (converted, None),
        };
        let companions = known.iter().flat_map(|it| &it.companions).map(|it| item.companion_id(it).to_string());
        found.push((item.clone(), converted, fault, companions.collect()));
    }
    call.blocking(move |call| {
        let definition = |(item, converted, fault, companion_ids): (Arc<Item>, Option<Vec<File>>, _, _)| {
            let (mut files, logical_id) =
                (converted.map_or_else(|| call.host.catalog.parts(&item), Ok)?, logical_id(&item));
            platform::refresh(&view, &mut files, &item, Some(logical_id));
            let mut folders = Vec::from_iter(folders::ancestry(&view, item.folder_id).map(|it| it.name.clone()));
            folders.reverse();
            let Item { id, item_type, name, description, aliases, .. } = Item::clone(&item);
            let (id, logical_id) = (id.to_string(), logical_id.to_string());
            Ok(Definition {
                id,
                logical_id,
                item_type,
                name,
                description,
                folders,
                files,
                companion_ids,
                aliases,
                fault,
            })
        };
        found.into_iter().map(definition).collect()
    })
    .await
}

/// An item that never had one goes by its own id.
pub(super) fn logical_id(item: &Item) -> Uuid {
    item.logical_id.unwrap_or(item.id)
}

/// Git folders have older names for some types.
fn type_in_git<'a>(call: &'a Call, name: &str) -> Result<&'a ItemType> {
    let aliased = call.host.registry.item_types().find(|it| it.aliases.iter().any(|it| it.eq_ignore_ascii_case(name)));
    aliased.map_or_else(|| super::reading::item_type(call, name), Ok)
}

pub(crate) async fn apply(call: &Call, Batch { workspace, put, remove, references, transaction }: Batch) -> Result<()> {
    let mut references = HashMap::from_iter(references);
    let companions = HashSet::<_>::from_iter(call.host.registry.item_types().flat_map(|it| &it.companions));
    for (old, new) in references.clone() {
        let of = |id: &str, kind: &str| {
            id.parse().ok().map(|id| Item { id, ..Item::default() }.companion_id(kind).to_string())
        };
        references.extend(companions.iter().filter_map(|kind| of(&old, kind).zip(of(&new, kind))));
    }
    let (mut arrivals, mut places) = (Vec::new(), Vec::new());
    for mut definition in put {
        check_files(&definition.files).map_err(|it| it.within(&definition.name))?;
        relink(&mut definition.files, &references);
        places.push(std::mem::take(&mut definition.folders));
        let parts = Parts::from_iter(definition.files.drain(..).map(|(path, content)| (path, Some(content))));
        arrivals.push((definition, Arc::new(parts)));
    }
    let propose = |view: &View| {
        let proposal = |(it, parts): &(Definition, Arc<Parts>)| {
            let (id, known) = (parse_id(&it.id, "item")?, type_in_git(call, &it.item_type)?);
            let mut proposal = match view.items.get(&id) {
                Some(old) if old.workspace_id == workspace && old.item_type == known.name => {
                    Proposal::editing(old.clone(), ItemChange::Redefined)?
                }
                Some(_) => return Err(ApiError::invalid("its id is that of another item")),
                None => Proposal::creating(workspace, known, "null".to_owned())?,
            };
            (proposal.item.id, proposal.item.logical_id) = (id, Some(parse_id(&it.logical_id, "logical")?));
            proposal.label(Some(&it.name), Some(&it.description))?;
            proposal.define(parts.clone());
            Ok(proposal)
        };
        arrivals.iter().map(|it| proposal(it).map_err(|error| error.within(&it.0.name))).collect()
    };
    let (places, transaction) = (Arc::new(places), Arc::new(Mutex::new(Some(transaction))));
    let remove = Arc::new(remove.iter().map(|id| parse_id(id, "item")).collect::<Result<Vec<_>>>()?);
    let clear = move |call: &Call, change: &mut Change| {
        let mut removal = Removal::default();
        for id in remove.iter() {
            let item = change.items.get(id).filter(|it| it.workspace_id == workspace).cloned();
            item.map_or(Ok(()), |item| removal.add(call, change, &item))?;
        }
        Ok(removal)
    };
    let removal = save_with(call, propose, clear, move |call, change, items, removal| {
        super::saving::file_under(call, change, &items, places.iter().map(Vec::as_slice))?;
        transaction.lock().take().map_or(Ok(()), |it| call.host.commit(&call.actor, change, it))?;
        Ok(removal)
    });
    let removal = removal.await?;
    call.blocking(|call| removal.discard_data(call)).await
}

pub(crate) async fn amend(call: &Call, id: Uuid, (put, remove): (Vec<File>, Vec<String>)) -> Result<()> {
    let propose = |view: &View| {
        let item = view.item(&id.to_string())?;
        let mut files = call.host.catalog.parts(item)?;
        view.write_shortcuts(id, &mut files);
        files.retain(|(path, _)| !remove.contains(path) && put.iter().all(|it| it.0 != *path));
        files.extend(put.iter().cloned());
        check_files(&files)?;
        let mut proposal = Proposal::editing(item.clone(), ItemChange::Redefined)?;
        proposal.define(Arc::new(files.into_iter().map(|(path, content)| (path, Some(content))).collect()));
        Ok(vec![proposal])
    };
    super::saving::save(call, propose, |_, _, _| Ok(())).await
}
