//! One deployment. The target's items, the pairs and the record of the operation change together, or not at all.

use crate::pipeline::{Pair, Pipeline};
use item_folders::{item_digest, quoted_ids, relink};
use plugin_sdk::control::{self, Batch, Definition};
use plugin_sdk::records::{self, TENANT, Transaction};
use plugin_sdk::routes::Reply;
use plugin_sdk::{Error, Result, clock, tenant};
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::{HashMap, HashSet};

/// As on Fabric.
const OPERATIONS_KEPT: usize = 20;
const MAX_NOTE_LENGTH: usize = 1024;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Order {
    source_stage_id: String,
    target_stage_id: String,
    created_workspace_details: Option<Value>,
    note: Option<String>,
    /// None means all.
    #[serde(default)]
    items: Vec<Chosen>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Chosen {
    source_item_id: String,
}

pub fn deploy(mut pipeline: Pipeline, order: Order) -> Result<Reply> {
    let (from, to) = (pipeline.order_of(&order.source_stage_id)?, pipeline.order_of(&order.target_stage_id)?);
    if from.abs_diff(to) != 1 {
        return Err(Error::invalid("a deployment goes from a stage to one beside it"));
    }
    if order.note.as_ref().is_some_and(|it| it.chars().count() > MAX_NOTE_LENGTH) {
        return Err(Error::invalid(format!("a `note` has at most {MAX_NOTE_LENGTH} characters")));
    }
    let source = pipeline.stages[from]
        .workspace_id
        .clone()
        .ok_or_else(|| Error::invalid("the source stage has no workspace"))?;
    let (definitions, is_new) = (control::definitions(&source)?, pipeline.stages[to].workspace_id.is_none());
    if is_new {
        pipeline.stages[to].workspace_id = Some(create_workspace(&source, order.created_workspace_details.as_ref())?);
    }
    let (id, now) = (plugin_sdk::new_guid(), clock::timestamp(clock::now()));
    let mut operation = json!({
        "id": id, "type": "Deploy", "status": "Succeeded", "lastUpdatedTime": now, "executionStartTime": now,
        "executionEndTime": now, "sourceStageId": pipeline.stages[from].id, "targetStageId": pipeline.stages[to].id,
        "performedBy": tenant::caller()?.body(), "note": order.note.map(|it| json!({"content": it, "isTruncated": false})),
    });
    let target = pipeline.stages[to].workspace_id.clone().unwrap_or_default();
    let outcome = plan(&mut pipeline, (from, to), definitions, &order.items, &mut operation).and_then(|mut batch| {
        keep(&pipeline, &operation, pipeline.save_in(&mut batch.transaction, "DeployAlmPipeline"))?;
        batch.apply(&target)
    });
    if let Err(error) = outcome {
        if is_new {
            control::call("DELETE", &format!("/v1/workspaces/{target}"), &Value::Null)?;
        }
        (operation["status"], operation["executionPlan"]) = ("Failed".into(), json!({"steps": []}));
        return keep(&pipeline, &operation, &mut Transaction::default())?.commit().and(Err(error));
    }
    Ok(Reply::Finished { headers: vec![("deployment-id".into(), id.clone())], id, body: operation })
}

fn create_workspace(source: &str, details: Option<&Value>) -> Result<String> {
    let details = details
        .ok_or_else(|| Error::invalid("the target stage has no workspace, so give `createdWorkspaceDetails`"))?;
    let inherited = control::get(&format!("/v1/workspaces/{source}"))?;
    let capacity = details["capacityId"].as_str().or(inherited["capacityId"].as_str());
    let created =
        control::call("POST", "/v1/workspaces", &json!({"displayName": details["name"], "capacityId": capacity}))?;
    Ok(plugin_sdk::json::text(&created["id"]))
}

fn keep<'a>(pipeline: &Pipeline, operation: &Value, change: &'a mut Transaction) -> Result<&'a mut Transaction> {
    let prefix = pipeline.operations_prefix();
    for old in records::find::<serde::de::IgnoredAny>(Some(TENANT), &prefix)?.iter().rev().skip(OPERATIONS_KEPT - 1) {
        change.remove(TENANT, &format!("{prefix}{}", old.key));
    }
    Ok(change.put(TENANT, &format!("{prefix}{}", plugin_sdk::json::text(&operation["id"])), operation))
}

/// Also brings the pairs up to date, and gives the operation its steps.
fn plan(
    pipeline: &mut Pipeline,
    (from, to): (usize, usize),
    sources: Vec<Definition>,
    chosen: &[Chosen],
    operation: &mut Value,
) -> Result<Batch> {
    let workspaces = [from, to].map(|order| pipeline.stages[order].workspace_id.clone().unwrap_or_default());
    let targets =
        HashMap::<_, _>::from_iter(control::definitions(&workspaces[1])?.into_iter().map(|it| (it.id.clone(), it)));
    let (pairs, side, known) = (
        &mut pipeline.pairs[from.min(to)],
        usize::from(from > to),
        HashSet::<_>::from_iter(sources.iter().map(|it| it.id.clone())),
    );
    let chosen = HashSet::<_>::from_iter(chosen.iter().map(|it| it.source_item_id.to_lowercase()));
    if let Some(unknown) = chosen.difference(&known).next() {
        return Err(Error::invalid(format!("the source stage has no item `{unknown}`")).with_code("ItemNotFound"));
    }
    let is_chosen = |id: &String| chosen.is_empty() || chosen.contains(id);
    pairs.retain(|it| known.contains(&it.items[side]) && targets.contains_key(&it.items[1 - side]));
    let paired = HashSet::<_>::from_iter(pairs.iter().map(|it| it.items[side].clone()));
    for new in sources.iter().filter(|it| is_chosen(&it.id) && !paired.contains(&it.id)) {
        let mut items = [new.id.clone(), plugin_sdk::new_guid()];
        items.rotate_left(side);
        pairs.push(Pair { items, deployed: [None, None] });
    }
    for pair in pairs.iter_mut().filter(|it| is_chosen(&it.items[side])) {
        pair.deployed[1 - side] = operation["executionEndTime"].as_str().map(Into::into);
    }
    let mut references =
        HashMap::from_iter(pairs.iter().map(|it| (it.items[side].clone(), it.items[1 - side].clone())));
    let mut left_behind = HashMap::new();
    for it in &sources {
        let others = it.aliases.iter().chain([&it.logical_id]).map(|it| it.to_lowercase());
        let Some(target) = references.get(&it.id).cloned() else {
            left_behind
                .extend(others.chain([it.id.clone()]).chain(it.companion_ids.clone()).map(|id| (id, it.name.clone())));
            continue;
        };
        references.extend(
            targets
                .get(&target)
                .into_iter()
                .flat_map(|old| it.companion_ids.iter().cloned().zip(old.companion_ids.clone())),
        );
        others.for_each(|id| _ = references.entry(id).or_insert(target.clone()));
    }
    let aliases = tenant::all_workspaces()?.into_iter().filter(|it| it.id == workspaces[0]).flat_map(|it| it.aliases);
    references.extend(aliases.chain([workspaces[0].clone()]).map(|id| (id.to_lowercase(), workspaces[1].clone())));
    let (mut batch, mut steps) = (Batch::default(), Vec::new());
    for mut it in sources.into_iter().filter(|it| is_chosen(&it.id)) {
        it.check_exported()?;
        if let Some(needed) = quoted_ids(&it.files).find_map(|id| left_behind.get(&id)) {
            let error = Error::invalid(format!("`{}` uses `{needed}`, which the target stage lacks", it.name));
            return Err(error.with_code("MissingDependency").with_hint("deploy both"));
        }
        relink(&mut it.files, &references);
        let id = references[&it.id].clone();
        let digest_of = |it: &Definition| item_digest(&it.name, &it.description, &it.folders, &it.files);
        let old = targets.get(&id);
        let state = match old {
            None => "New",
            Some(old) if old.fault.is_none() && digest_of(old) == digest_of(&it) => "NoDifference",
            Some(_) => "Different",
        };
        steps.push(json!({
            "index": steps.len(), "description": format!("{}Deployment", it.item_type), "status": "Succeeded",
            "preDeploymentDiffState": state,
            "sourceAndTarget": {
                "sourceItemId": it.id, "sourceItemDisplayName": it.name, "targetItemId": id,
                "targetItemDisplayName": it.name, "itemType": it.item_type,
            },
        }));
        let logical_id = old.map_or(&it.logical_id, |old| &old.logical_id).clone();
        batch.put.extend((state != "NoDifference").then_some(Definition { id, logical_id, ..it }));
    }
    let count = |state: &str| steps.iter().filter(|it| it["preDeploymentDiffState"] == state).count();
    operation["preDeploymentDiffInformation"] = json!({"newItemsCount": count("New"), "differentItemsCount": count("Different"), "noDifferenceItemsCount": count("NoDifference")});
    operation["executionPlan"] = json!({ "steps": steps });
    Ok(Batch { references: references.into_iter().collect(), ..batch })
}
