//! Lineage: where data has been seen to move.
//!
//! A job's [`Trail`] notes what its handles read and write, and a plan of the managed tables tells its own sources.
//! Nothing is parsed or inferred, so what has not run has no edge.

mod trail;

pub(crate) use trail::{Flow, Trail};

use crate::happenings::commit_at;
use crate::instance::Caller;
use crate::{Actor, Host};
use chrono::{DateTime, Utc};
use muslin_catalog::{Principal, Role, View};
use muslin_error::Result;
use muslin_lake::Place;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use uuid::Uuid;

/// A table, a file, a folder of files, or with no path a whole item.
#[derive(Clone, Debug, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Dataset {
    /// `None` outside OneLake.
    pub item_id: Option<Uuid>,
    pub path: String,
    pub is_table: bool,
}

/// An item, and the step of it that moved the data.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Mover {
    item_id: Uuid,
    step: Option<String>,
    /// Of the step, or else of the item.
    r#type: String,
}

/// The body of a `lineage` event.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Movement {
    inputs: BTreeSet<Dataset>,
    outputs: BTreeSet<Dataset>,
    by: Mover,
    job_id: Option<Uuid>,
    job_time: DateTime<Utc>,
}

impl Dataset {
    pub fn new(Place { item, path }: Place, is_table: bool) -> Self {
        Self { item_id: item, path, is_table }
    }

    /// `None` in a scratch folder.
    pub fn table(directory: &muslin_lake::Directory) -> Option<Self> {
        Some(Self::new(directory.place("")?, true))
    }

    /// A Viewer sees tables, and no files. What is outside is named by the definition of the item that reached it.
    fn is_visible(&self, view: &View, principal: &Principal) -> bool {
        let role = if self.is_table || self.path.is_empty() { Role::Viewer } else { Role::Contributor };
        self.item_id.is_none_or(|id| has_role(view, principal, id, role))
    }

    fn shown(&self, view: &View) -> Value {
        let mut shown = json!(self);
        name_item(view, self.item_id, &mut shown);
        shown
    }
}

fn has_role(view: &View, principal: &Principal, item: Uuid, role: Role) -> bool {
    view.items.get(&item).is_some_and(|item| view.require(principal, item.workspace_id, role).is_ok())
}

fn name_item(view: &View, id: Option<Uuid>, shown: &mut Value) {
    let Some(item) = id.and_then(|id| view.items.get(&id)) else { return };
    shown["itemName"] = json!(item.name);
    shown["itemType"] = json!(item.item_type);
    shown["workspaceId"] = json!(item.workspace_id);
    shown["workspaceName"] = json!(view.workspaces.get(&item.workspace_id).map(|it| &it.name));
}

impl Mover {
    fn shown(&self, view: &View) -> Value {
        let mut shown = json!(self);
        name_item(view, Some(self.item_id), &mut shown);
        shown
    }

    /// The names of files outside are hidden from a Viewer, as those in OneLake are.
    fn shows<'a>(
        &self,
        view: &View,
        principal: &Principal,
        mut all: impl Iterator<Item = &'a Dataset> + Clone,
    ) -> bool {
        let has_outside_file = all.clone().any(|it| it.item_id.is_none() && !it.is_table);
        has_role(view, principal, self.item_id, if has_outside_file { Role::Contributor } else { Role::Viewer })
            && all.all(|it| it.is_visible(view, principal))
    }
}

impl Movement {
    pub fn is_visible(&self, view: &View, principal: &Principal) -> bool {
        self.by.shows(view, principal, self.inputs.iter().chain(&self.outputs))
    }

    fn shown(&self, view: &View) -> Value {
        let all = |datasets: &BTreeSet<Dataset>| Vec::from_iter(datasets.iter().map(|it| it.shown(view)));
        json!({
            "type": "DataMoved", "inputs": all(&self.inputs), "outputs": all(&self.outputs),
            "by": self.by.shown(view), "jobId": self.job_id, "jobTime": self.job_time,
        })
    }
}

impl Caller {
    /// Records what the trail has gathered since the last time.
    pub fn publish_trail(&self) {
        self.trail.take_flows().into_iter().for_each(|flow| self.publish_flow(flow));
    }

    pub(crate) fn publish_flow(&self, Flow { mut inputs, outputs }: Flow) {
        inputs.retain(|it| !outputs.contains(it));
        if inputs.is_empty() || outputs.is_empty() {
            return;
        }
        let (item, step) = (&self.job.item, self.job.step());
        let by = Mover {
            item_id: item.id,
            step: step.map(|it| it.name.clone()),
            r#type: step.map_or(&item.item_type, |it| &it.kind).clone(),
        };
        let (job_id, job_time) = (self.job.runs().next().map(|run| run.id), self.job.clock().now());
        let (mover, latest) = (json!(by).to_string(), json!({"jobId": job_id, "time": job_time}).to_string());
        let pairs = inputs.iter().flat_map(|source| outputs.iter().map(move |target| (source, target)));
        let edges =
            pairs.map(|(from, to)| [json!(from).to_string(), json!(to).to_string(), mover.clone(), latest.clone()]);
        let edges = Vec::from_iter(edges);
        let event = Movement { inputs, outputs, by, job_id, job_time }.shown(&self.host.catalog.view());
        let events = &self.host.events;
        if let Err(error) = events.put_edges(&edges).and_then(|()| events.record("lineage", &[&event])) {
            tracing::warn!("lineage was not recorded: {error}");
        }
        self.notify("lineage", &event);
    }
}

impl Host {
    /// For a request that a sidecar has made with a job's token.
    pub fn observe(&self, actor: &Actor, place: impl FnOnce() -> Option<Place>, is_write: bool) {
        let Some((trail, place)) = self.trail_of(actor).and_then(|trail| Some((trail, place()?))) else { return };
        let table = |path: &str| Dataset { item_id: place.item, path: path.to_owned(), is_table: true };
        match (place.path.split_once("/_delta_log/"), is_write) {
            (Some((path, _)), true) if commit_at(&place.path).is_some() => trail.wrote(table(path)),
            // A writer reads the log too, so only a data file shows that the table was read.
            (Some((path, _)), _) => trail.knows(table(path)),
            _ if place.path.split('/').any(|name| name.starts_with(['_', '.'])) => {}
            (None, true) => trail.wrote(Dataset::new(place, false)),
            (None, false) => trail.read(Dataset::new(place, false)),
        }
    }

    /// Likewise for what a sidecar says that it has read or written on disk.
    pub fn report(&self, actor: &Actor, place: Place, is_write: bool) {
        match self.trail_of(actor) {
            Some(trail) if is_write => trail.wrote(Dataset::new(place, false)),
            Some(trail) => trail.read(Dataset::new(place, false)),
            None => {}
        }
    }

    fn trail_of(&self, actor: &Actor) -> Option<std::sync::Arc<Trail>> {
        actor.principal.job.and_then(|job| self.trails.lock().get(&job)?.upgrade())
    }

    /// Those that were observed, and one for each shortcut. It blocks.
    pub(crate) fn edges(&self, principal: &Principal) -> Result<Vec<Value>> {
        let view = self.catalog.view();
        let observed = self.events.edges()?.into_iter().filter_map(|[source, target, mover, latest]| {
            let dataset = |text: String| serde_json::from_str::<Dataset>(&text).ok();
            Some((dataset(source)?, dataset(target)?, serde_json::from_str(&mover).ok()?, latest.parse().ok()?))
        });
        let linked = self.shortcut_edges(&view).map(|(source, target, item_id)| {
            (source, target, Mover { item_id, step: None, r#type: "Shortcut".to_owned() }, Value::Null)
        });
        let visible = observed
            .chain(linked)
            .filter(|(from, to, by, _): &(_, _, Mover, Value)| by.shows(&view, principal, [from, to].into_iter()));
        let shown = |(from, to, by, latest): (Dataset, Dataset, Mover, Value)| json!({"source": from.shown(&view), "target": to.shown(&view), "by": by.shown(&view), "latest": latest});
        Ok(visible.map(shown).collect())
    }
}
