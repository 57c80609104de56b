//! The refresh of a lakehouse's materialized lake views, and the execution definitions that narrow or widen one.

use crate::ENVIRONMENT;
use crate::kernel::{self, Order};
use plugin_sdk::catalog::Item;
use plugin_sdk::routes::{Reply, Request};
use plugin_sdk::{Error, Outcome, Result, control, guid, json, new_guid, records, workspaces};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

const PREFIX: &str = "execution/";
const ID: &str = "mlvExecutionDefinitionId";

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Definition {
    #[serde(default)]
    id: String,
    display_name: String,
    #[serde(default)]
    description: String,
    #[serde(default)]
    settings: Settings,
    current_lakehouse_execution_context: Own,
    #[serde(skip_serializing_if = "Option::is_none")]
    extended_lineage_execution_context: Option<Extended>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Settings {
    #[serde(skip_serializing_if = "Option::is_none")]
    environment: Option<Reference>,
    refresh_mode: RefreshMode,
}

#[derive(Default, Deserialize, PartialEq, Serialize)]
enum RefreshMode {
    #[default]
    Optimal,
    Full,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Own {
    mode: Mode,
    #[serde(skip_serializing_if = "Option::is_none")]
    selected_mlvs: Option<Vec<String>>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Extended {
    mode: Mode,
    #[serde(skip_serializing_if = "Option::is_none")]
    selected_lakehouses: Option<Vec<Reference>>,
}

#[derive(Deserialize, PartialEq, Serialize)]
enum Mode {
    All,
    Selected,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Reference {
    reference_type: ReferenceType,
    item_id: String,
    workspace_id: String,
}

#[derive(Deserialize, Serialize)]
enum ReferenceType {
    ById,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct ExecutionData {
    mlv_execution_definition_id: Option<String>,
}

pub fn handle(request: &Request, verb: &str) -> Result<Reply> {
    let item = &request.item;
    if request.method != "GET" {
        records::lock(&item.id)?;
    }
    let found = || find(item, request.required("id")?);
    match verb {
        "list" => records::values::<Definition>(&item.id, PREFIX).map(Reply::list),
        "create" => save(item, new_guid(), request.read()?).map(|it| request.created(&it.id, &it)),
        "show" => found().map(Reply::of),
        "update" => {
            let old = found()?;
            let mut fields: Map<String, Value> = json::read(&json!(old))?;
            fields.extend(request.read::<Map<_, _>>()?.into_iter().filter(|it| !it.1.is_null()));
            save(item, old.id, json::read(&fields.into())?).map(Reply::of)
        }
        _ => delete(item, &found()?.id).map(|()| Reply::DONE),
    }
}

pub fn refresh(item: &Item, parameters: Map<String, Value>) -> Result<Outcome> {
    let data: ExecutionData = json::read(&parameters.into()).map_err(|error| error.within("`executionData`"))?;
    let definition = data.mlv_execution_definition_id.map(|id| find(item, &id)).transpose()?;
    let details = definition.map_or_else(|| json!({}), Definition::into_details);
    Ok(kernel::run(Order { work: "lakeViews", details, uses_spark: true, ..Order::default() }))
}

fn find(item: &Item, id: &str) -> Result<Definition> {
    records::get(&item.id, &format!("{PREFIX}{}", guid(id)?))?.ok_or_else(|| {
        Error::not_found(format!("`{}` has no execution definition whose {ID} is `{id}`", item.name))
            .with_code("ItemNotFound")
    })
}

fn save(item: &Item, id: String, definition: Definition) -> Result<Definition> {
    let mut definition = Definition { id, ..definition };
    definition.check().map_err(|error| error.with_code("InvalidRequest"))?;
    let Definition { id, display_name, .. } = &definition;
    let others = records::values::<Definition>(&item.id, PREFIX)?;
    if others.iter().any(|it| it.id != *id && it.display_name.eq_ignore_ascii_case(display_name)) {
        let message = format!("`{}` already has an execution definition `{display_name}`", item.name);
        return Err(Error::invalid(message).with_code("ConflictingRequest"));
    }
    records::put(&item.id, &format!("{PREFIX}{id}"), &definition).map(|()| definition)
}

/// Its schedules go too, since they could only fail.
fn delete(item: &Item, id: &str) -> Result<()> {
    let path =
        format!("/v1/workspaces/{}/items/{}/jobs/RefreshMaterializedLakeViews/schedules", item.workspace_id, item.id);
    for schedule in control::list(&path)? {
        if json::text(&schedule["executionData"][ID]).eq_ignore_ascii_case(id) {
            control::call("DELETE", &format!("{path}/{}", json::text(&schedule["id"])), &Value::Null)?;
        }
    }
    records::remove(&item.id, &format!("{PREFIX}{id}"))
}

impl Definition {
    fn check(&mut self) -> Result<()> {
        if self.display_name.trim().is_empty() {
            return Err(Error::invalid("`displayName` is empty"));
        }
        let own = &self.current_lakehouse_execution_context;
        own.mode.check("selectedMlvs", own.selected_mlvs.as_deref())?;
        if let Some(Extended { mode, selected_lakehouses }) = &mut self.extended_lineage_execution_context {
            mode.check("selectedLakehouses", selected_lakehouses.as_deref())?;
            selected_lakehouses.iter_mut().flatten().try_for_each(|it| it.check("Lakehouse"))?;
        }
        self.settings.environment.iter_mut().try_for_each(|it| it.check(ENVIRONMENT))
    }

    /// For the kernel. A null list is all of them.
    fn into_details(self) -> Value {
        let ids = |all: Vec<Reference>| Vec::from_iter(all.into_iter().map(|it| it.item_id));
        let others = self.extended_lineage_execution_context.map_or(Some(Vec::new()), |it| it.selected_lakehouses);
        json!({
            "views": self.current_lakehouse_execution_context.selected_mlvs,
            "lakehouses": others.map(ids),
            "isFull": self.settings.refresh_mode == RefreshMode::Full,
            "environment": self.settings.environment.map(|it| json!({"id": it.item_id, "workspaceId": it.workspace_id})),
        })
    }
}

impl Mode {
    fn check<T>(&self, name: &str, selected: Option<&[T]>) -> Result<()> {
        match (self, selected) {
            (Self::All, None) | (Self::Selected, Some([_, ..])) => Ok(()),
            (Self::All, _) => Err(Error::invalid(format!("the mode `All` takes no `{name}`"))),
            (Self::Selected, _) => Err(Error::invalid(format!("the mode `Selected` needs `{name}`"))),
        }
    }
}

impl Reference {
    /// The ids end in lower case.
    fn check(&mut self, item_type: &str) -> Result<()> {
        let item = workspaces::item(&guid(&self.item_id)?)?;
        if item.item_type != item_type || item.workspace_id != guid(&self.workspace_id)? {
            return Err(Error::invalid(format!(
                "the workspace `{}` has no {item_type} `{}`",
                self.workspace_id, item.id
            )));
        }
        (self.item_id, self.workspace_id) = (item.id, item.workspace_id);
        Ok(())
    }
}
