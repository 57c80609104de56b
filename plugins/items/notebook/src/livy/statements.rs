//! Statements. A running session answers for its own, and history for those of one that has ended.

use super::activity::{self, Activity, output_of};
use super::{PAUSE, SESSION, SHARED_SESSION};
use crate::kernel;
use plugin_sdk::jobs::RecordedStep;
use plugin_sdk::routes::Request;
use plugin_sdk::{Error, ErrorKind, Result, clock, json, workspaces};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Deserialize)]
struct Address {
    id: String,
    repl: Option<String>,
    statement: Option<u64>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Code {
    code: String,
    kind: Option<String>,
    source_id: Option<String>,
}

pub fn handle(Request { item, parameters, body, .. }: &Request, verb: &str) -> Result<Value> {
    let Address { id, repl, statement } = json::read(parameters)?;
    let (job_type, repl) = (if repl.is_some() { SHARED_SESSION } else { SESSION }, repl.map(|it| it.to_lowercase()));
    let code = (verb == "create").then(|| json::read::<Code>(body)).transpose()?;
    let question = json!({"verb": verb, "repl": repl, "statement": statement, "body": code});
    loop {
        let run = activity::find_run(item, &id, job_type)?;
        if run.end.is_some() {
            return recalled(&Activity::read(item, run)?, verb, repl.as_deref(), statement);
        }
        if let Some((_, answer)) = kernel::ask(&run.id, &question)? {
            return content(&answer);
        }
        // The worker is starting or ending, or the kernel has kept a stranger from it.
        let owner = Activity::read(item, run)?.label;
        if !owner.submitter_id.is_empty() && owner.submitter_id != workspaces::caller(&item.workspace_id)?.id {
            let message = format!("the Livy session `{id}` belongs to `{}`", owner.submitter_name);
            return Err(Error::new(ErrorKind::Denied, "InsufficientPrivileges", message));
        }
        clock::sleep(PAUSE)?;
    }
}

fn content(answer: &Value) -> Result<Value> {
    let (refusal, mut content) = (&answer["error"], answer["content"].clone());
    if refusal.is_object() {
        let kind = if refusal["code"] == "Unsupported" { ErrorKind::Unsupported } else { ErrorKind::NotFound };
        let error = Error::new(kind, &json::text(&refusal["code"]), json::text(&refusal["message"]));
        return Err(Error { hint: refusal["hint"].as_str().map(Into::into), ..error });
    }
    let statements = match answer["content"]["statements"].is_array() {
        true => content["statements"].as_array_mut().into_iter().flatten().collect(),
        false => vec![&mut content],
    };
    let fields = statements.into_iter().filter_map(Value::as_object_mut).flatten();
    let texts = fields.filter(|(key, _)| ["code", "output"].contains(&key.as_str())).map(|(_, value)| value);
    kernel::mask(&answer["secrets"], texts);
    Ok(content)
}

fn recalled(session: &Activity, verb: &str, repl: Option<&str>, wanted: Option<u64>) -> Result<Value> {
    let mut statements = session.steps.iter().filter_map(|step| from_step(step, repl));
    let missing = |what: String| Error::not_found(format!("the Livy session `{}` {what}", session.run.id));
    match (verb, wanted) {
        ("list", _) => {
            let statements = Vec::from_iter(statements);
            Ok(json!({"total_statements": statements.len(), "statements": statements}))
        }
        ("get", Some(wanted)) => {
            statements.find(|it| it["id"] == wanted).ok_or_else(|| missing(format!("has no statement {wanted}")))
        }
        _ => Err(missing("has ended".to_owned())),
    }
}

/// A step is called `Statement 1`, or `Statement 1 of REPL`. It displays the statement, if that came to its end.
fn from_step(step: &RecordedStep, repl: Option<&str>) -> Option<Value> {
    let rest = step.name.strip_prefix("Statement ")?;
    let id: u64 = repl.map_or(Some(rest), |repl| rest.strip_suffix(repl)?.strip_suffix(" of "))?.parse().ok()?;
    let error = step.end.as_ref().and_then(|end| end.outcome.error.as_ref());
    Some(output_of(step)["displays"][0].get("application/json").cloned().unwrap_or_else(|| {
        let (name, value) = error.map_or(("Ended", "the session has ended"), |it| (&it.code, &it.message));
        let state = if error.is_some_and(|it| it.kind != ErrorKind::Cancelled) { "error" } else { "cancelled" };
        let output = json!({"status": "error", "execution_count": id, "ename": name, "evalue": value, "traceback": []});
        json!({"id": id, "state": state, "output": output})
    }))
}
