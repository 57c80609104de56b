//! A pipeline's parameters and graph, for the portal. It holds no setting, and no secure default.

use crate::definition::{Action, Activity, Body, Declaration, Definition};
use crate::value_type::ValueType;
use serde_json::{Value, json};

pub fn of(definition: &Definition) -> Value {
    let parameter = |(name, Declaration { value_type, default_value }): (&String, &Declaration)| {
        let is_marked = |it: &Value| it.to_string().to_lowercase().contains("\"securestring\"");
        let secret = *value_type == ValueType::SecureString || default_value.as_ref().is_some_and(is_marked);
        let default = default_value.as_ref().filter(|_| !secret).map(plugin_sdk::json::text);
        json!({"name": name, "type": format!("{value_type:?}"), "secret": secret, "default": default})
    };
    json!({"parameters": Value::from_iter(definition.parameters.iter().map(parameter)), "steps": steps(&definition.body, None)})
}

fn steps(body: &Body, branch: Option<&str>) -> Vec<Value> {
    let step = |activity: &Activity| {
        let after = activity.dependencies.iter().map(|it| {
            let conditions = Value::from_iter(it.conditions.iter().map(|it| format!("{it:?}")));
            json!({"name": body.activities[it.on].name, "conditions": conditions})
        });
        let inner = match &activity.action {
            Action::If { if_true, if_false, .. } => {
                [steps(if_true, Some("true")), steps(if_false, Some("false"))].concat()
            }
            Action::Switch { cases, default, .. } => cases
                .iter()
                .flat_map(|(value, it)| steps(it, Some(value)))
                .chain(steps(default, Some("default")))
                .collect(),
            Action::ForEach { body, .. } | Action::Until { body, .. } => steps(body, None),
            _ => Vec::new(),
        };
        json!({"name": activity.name, "type": activity.activity_type, "branch": branch, "after": Value::from_iter(after), "inner": inner})
    };
    body.activities.iter().map(step).collect()
}
