//! Tests of an event's text: a source's filters, which ignore letter case, and a rule's conditions, which do not.

use crate::events::Shown;
use plugin_sdk::{Error, Result};
use serde_json::Value;

pub struct Condition {
    field: String,
    values: Vec<String>,
    holds: fn(&str, &str) -> bool,
    is_negated: bool,
    ignores_case: bool,
}

impl Condition {
    /// One of Event Grid's advanced filters.
    pub fn of_filter(filter: &Value) -> Result<Self> {
        let values = filter["values"].as_array().map_or(std::slice::from_ref(&filter["value"]), Vec::as_slice);
        let [field, operator] = ["key", "operatorType"].map(|it| filter[it].as_str().unwrap_or_default());
        Ok(Self { ignores_case: true, ..Self::new(field, operator, values)? })
    }

    pub fn new(field: &str, operator: &str, values: &[Value]) -> Result<Self> {
        let holds: fn(&str, &str) -> bool = match operator {
            "StringIn" | "StringNotIn" | "IsEqualTo" | "IsNotEqualTo" => |text, value| text == value,
            "StringContains" | "StringNotContains" | "Contains" | "DoesNotContain" => {
                |text, value| text.contains(value)
            }
            "StringBeginsWith" | "StringNotBeginsWith" | "BeginsWith" | "DoesNotBeginWith" => {
                |text, value| text.starts_with(value)
            }
            "StringEndsWith" | "StringNotEndsWith" | "EndsWith" | "DoesNotEndWith" => {
                |text, value| text.ends_with(value)
            }
            _ => return Err(Error::unsupported(format!("the operator `{operator}` is not supported"))),
        };
        let known = [
            "id",
            "type",
            "source",
            "subject",
            "time",
            "url",
            "itemId",
            "itemKind",
            "itemName",
            "workspaceId",
            "jobInstanceId",
            "jobType",
            "jobStatus",
        ];
        if !known.iter().any(|it| it.eq_ignore_ascii_case(field.trim_start_matches('_').trim_start_matches("data."))) {
            return Err(Error::unsupported(format!("the field `{field}` of an event is not supported")));
        }
        let values = values.iter().filter_map(Value::as_str).map(Into::into).collect();
        Ok(Self { field: field.into(), values, holds, is_negated: operator.contains("Not"), ignores_case: false })
    }

    pub fn is_met(&self, event: &Shown) -> bool {
        let folded = |text: &str| if self.ignores_case { text.to_lowercase() } else { text.into() };
        self.values.iter().any(|it| (self.holds)(&folded(event.text(&self.field)), &folded(it))) != self.is_negated
    }
}
