//! `ReflexEntities.json`: a rule names an event view, which names a source. Both hold a template, as JSON in a string.

use crate::conditions::Condition;
use crate::events::Shown;
use plugin_sdk::catalog::{self, Item};
use plugin_sdk::reactions::Activation;
use plugin_sdk::{Error, Result, json};
use serde_json::{Value, json};

const FILE: &str = "ReflexEntities.json";

/// A source names its item with no type.
const SUBJECT_TYPES: [&str; 8] = [
    "Lakehouse",
    "DataPipeline",
    "Notebook",
    "Warehouse",
    "SparkJobDefinition",
    "KQLDatabase",
    "SQLDatabase",
    "Eventstream",
];

pub struct Rule {
    /// The id of the item or the workspace whose events it hears.
    subject: String,
    event_types: Vec<String>,
    conditions: Vec<Condition>,
    target: Item,
    /// Each with its type, and the texts and references to fields that make its value.
    parameters: Vec<(String, String, Vec<Value>)>,
}

/// Each by its name.
pub fn running(item: &Item) -> Result<Vec<(String, Result<Rule>)>> {
    let entities: Vec<Value> = item.json_part(FILE)?.unwrap_or_default();
    let is_running =
        |it: &&Value| it["definition"]["type"] == "Rule" && it["definition"]["settings"]["shouldRun"] == true;
    let rules = entities.iter().map(|it| &it["payload"]).filter(is_running);
    Ok(rules.map(|it| (text(&it["name"]).into(), Rule::read(it, &entities, item))).collect())
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn all(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn argument<'a>(row: &'a Value, name: &str) -> &'a Value {
    all(&row["arguments"]).iter().find(|it| it["name"] == name).unwrap_or(&Value::Null)
}

/// The rows of all the steps of a view's template.
fn rows(view: &Value, template: &str) -> Result<Vec<Value>> {
    let instance = json::parse(text(&view["definition"]["instance"]))?;
    if instance["templateId"] != template {
        return Err(Error::unsupported(format!("the template {} is not supported", instance["templateId"])));
    }
    Ok(all(&instance["steps"]).iter().flat_map(|it| all(&it["rows"])).cloned().collect())
}

impl Rule {
    fn read(rule: &Value, entities: &[Value], home: &Item) -> Result<Self> {
        let referenced = |row: &Value| {
            let id = &argument(row, "entityId")["value"];
            entities
                .iter()
                .find(|it| it["uniqueIdentifier"] == *id)
                .ok_or_else(|| Error::invalid(format!("there is no entity {id}")))
        };
        let (mut source, mut binding, mut field, mut conditions) =
            (&Value::Null, Value::Null, String::new(), Vec::new());
        for row in rows(rule, "EventTrigger")? {
            match text(&row["kind"]) {
                "Event" => {
                    source = referenced(
                        rows(&referenced(argument(&row, "event"))?["payload"], "SourceEvent")?
                            .first()
                            .unwrap_or(&Value::Null),
                    )?
                }
                "OnEveryValue" => {}
                "EventField" => field = text(&argument(&row, "fieldName")["value"]).into(),
                "TextValueCondition" => {
                    conditions.push(Condition::new(
                        &field,
                        text(&argument(&row, "op")["value"]),
                        std::slice::from_ref(&argument(&row, "value")["value"]),
                    )?);
                }
                "FabricItemInvocation" => binding = row,
                other => return Err(Error::unsupported(format!("`{other}` is not supported"))),
            }
        }
        let (connection, settings) = (&source["payload"]["connection"], &source["payload"]["filterSettings"]);
        if !["Microsoft.Fabric.OneLakeEvents", "Microsoft.Fabric.JobEvents"]
            .contains(&text(&connection["eventGroupType"]))
        {
            return Err(Error::unsupported(format!(
                "the source {} is not supported",
                connection.get("eventGroupType").unwrap_or(&source["type"])
            )));
        }
        conditions.extend(all(&settings["filters"]).iter().map(Condition::of_filter).collect::<Result<Vec<_>>>()?);
        let subject = match connection["artifactId"].as_str() {
            Some(id) => {
                let mut found =
                    SUBJECT_TYPES.iter().map(|it| catalog::find(connection["workspaceId"].as_str(), id, it));
                found.clone().find(Result::is_ok).or(found.next()).transpose()?.map(|it| it.id).unwrap_or_default()
            }
            None => home.workspace_id.clone(),
        };
        let given = |name| text(&argument(&binding, name)["value"]);
        let action = entities
            .iter()
            .find(|it| it["uniqueIdentifier"] == given("fabricJobConnectionDocumentId"))
            .map(|it| &it["payload"]["fabricItem"]);
        let named = |name| action.and_then(|it| it[name].as_str()).unwrap_or(given(name));
        let item_type = match named("itemType") {
            "Pipeline" => "DataPipeline",
            "SynapseNotebook" => "Notebook",
            other => other,
        };
        let parameter = |it: &Value| {
            let [name, kind] =
                ["parameterName", "parameterType"].map(|name| text(&argument(it, name)["value"]).to_owned());
            (name, kind, all(&argument(it, "parameterValue")["values"]).to_vec())
        };
        Ok(Self {
            subject,
            event_types: all(&settings["eventTypes"]).iter().map(|it| text(&it["name"]).into()).collect(),
            conditions,
            target: catalog::find(Some(named("workspaceId")), named("itemId"), item_type)?,
            parameters: all(&argument(&binding, "parameters")["values"]).iter().map(parameter).collect(),
        })
    }

    pub fn activation(&self, name: &str, place: u32, event: &Shown) -> Option<Activation> {
        let is_wanted =
            self.event_types.iter().any(|it| it == event.text("type") || Some(it.as_str()) == event.other_type);
        if !is_wanted
            || ![&event.item_id, &event.workspace_id].contains(&&self.subject)
            || !self.conditions.iter().all(|it| it.is_met(event))
        {
            return None;
        }
        let piece = |it: &Value| match argument(it, "fieldName")["value"]
            .as_str()
            .map_or(&it["value"], |name| event.field(name))
        {
            Value::String(text) => text.clone(),
            Value::Null => String::new(),
            other => other.to_string(),
        };
        let parameters = self.parameters.iter().map(|(name, kind, pieces)| {
            let text = String::from_iter(pieces.iter().map(piece));
            (
                name,
                json::parse(&text)
                    .ok()
                    .filter(|_| ["Number", "Boolean"].contains(&kind.as_str()))
                    .unwrap_or(text.into()),
            )
        });
        let trigger =
            json!({ "TriggerName": name, "TriggerType": "EventTrigger", "TriggerEvent": event.trigger_event() });
        Some(Activation {
            event: place,
            item_id: self.target.id.clone(),
            job_type: None,
            parameters: Value::from_iter(parameters).to_string(),
            trigger: trigger.to_string(),
        })
    }
}
