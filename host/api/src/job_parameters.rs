//! A job's parameters. A request has them where the job's manifest says, or in the typed list that all jobs share.

use crate::error::{ApiError, Result};
use crate::extract;
use muslin_runtime::JobType;
use serde::Deserialize;
use serde_json::{Map, Value};
use std::collections::HashSet;
use uuid::Uuid;

const MAX_NAME_LENGTH: usize = 256;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    #[serde(rename = "executionData")]
    _execution_data: Option<Map<String, Value>>,
    parameters: Option<Vec<Parameter>>,
}

#[derive(Deserialize)]
struct Parameter {
    name: String,
    value: Value,
    r#type: Kind,
}

#[derive(Debug, Deserialize)]
enum Kind {
    Automatic,
    Boolean,
    DateTime,
    Guid,
    Integer,
    Number,
    Text,
    VariableReference,
}

/// Returns an object.
pub(crate) fn read(mut body: Value, JobType { name, parameters, rest, .. }: &JobType) -> Result<Value> {
    let pointer = parameters.as_ref().ok_or_else(|| {
        ApiError::bad_request("InvalidJobType", format!("a job of the type `{name}` is not started in this way"))
    })?;
    let listed = extract::typed::<Option<Request>>(&body)?.and_then(|request| request.parameters);
    let mut parameters = match pointer.split('/').skip(1).try_fold(&mut body, field).map(Value::take) {
        None | Some(Value::Null) => Map::new(),
        Some(Value::Object(parameters)) => parameters,
        Some(_) => return Err(ApiError::invalid(format!("`{pointer}` in the request's body must be an object"))),
    };
    let mut names = HashSet::<_>::from_iter(parameters.keys().map(|name| name.to_lowercase()));
    for parameter in listed.unwrap_or_default() {
        parameter.check()?;
        if !names.insert(parameter.name.to_lowercase()) {
            return Err(ApiError::invalid(format!("the parameter `{}` is given twice", parameter.name)));
        }
        parameters.insert(parameter.name, parameter.value);
    }
    if let Some(rest) = rest {
        parameters.insert(rest.clone(), field(&mut body, "executionData").map(Value::take).into());
    }
    Ok(parameters.into())
}

fn field<'a>(object: &'a mut Value, name: &str) -> Option<&'a mut Value> {
    object.as_object_mut()?.iter_mut().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
}

impl Parameter {
    fn check(&self) -> Result<()> {
        let Self { name, value, r#type: kind } = self;
        if name.is_empty() || name.chars().count() > MAX_NAME_LENGTH {
            return Err(ApiError::invalid(format!("a parameter's name must have 1 to {MAX_NAME_LENGTH} characters")));
        }
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_ascii_lowercase);
        let fits = match kind {
            Kind::Automatic | Kind::Text => true,
            Kind::Boolean => text.parse::<bool>().is_ok(),
            Kind::DateTime => value.is_string(),
            Kind::Guid => text.parse::<Uuid>().is_ok(),
            Kind::Integer => text.parse::<i64>().is_ok(),
            Kind::Number => text.parse::<f64>().is_ok(),
            Kind::VariableReference => {
                return Err(ApiError::unsupported(format!("the type {kind:?} of the parameter `{name}`")));
            }
        };
        fits.then_some(()).ok_or_else(|| ApiError::invalid(format!("the parameter `{name}` is no {kind:?}")))
    }
}
