//! Holds a job's report and its requests against what a test expects.

use crate::file::{Expected, ExpectedActivity, ExpectedRequest, Status};
use muslin_catalog::mocks::{Sent, fits_request};
use muslin_error::{Error, Result};
use muslin_loader::{Json, did_you_mean};
use serde_json::{Value, json};

const REQUESTS_SHOWN: usize = 10;

/// An object may have more keys than are expected, since TOML has no null and some values differ at each run.
pub fn compare(path: &str, expected: &Value, found: &Value) -> Result<()> {
    match (expected, found) {
        (Value::Object(fields), Value::Object(_)) => {
            fields.iter().try_for_each(|(key, expected)| compare(&format!("{path}.{key}"), expected, &found[key]))
        }
        (Value::Array(expected), Value::Array(found)) if expected.len() == found.len() => {
            let mut pairs = expected.iter().zip(found).enumerate();
            pairs.try_for_each(|(index, (expected, found))| compare(&format!("{path}[{index}]"), expected, found))
        }
        (Value::Number(a), Value::Number(b)) if (a.is_f64() || b.is_f64()) && a.as_f64() == b.as_f64() => Ok(()),
        _ if expected == found => Ok(()),
        _ => Err(Error::failed(format!("`{path}` is {:.500}, and {expected} was expected", found.to_string()))),
    }
}

fn difference(path: &str, expected: Option<&Json>, found: &Value) -> Option<String> {
    compare(path, &expected?.0, found).err().map(|it| it.message)
}

/// It is to succeed, or to fail if an error is expected, unless a status is given.
fn ending(subject: &str, status: Option<Status>, error: Option<&String>, entry: &Value) -> Option<String> {
    let status = status.unwrap_or(if error.is_some() { Status::Failed } else { Status::Succeeded });
    let (found, message) = (entry["status"].as_str().unwrap_or_default(), entry["error"]["message"].as_str());
    if found != format!("{status:?}") {
        let cause = [message, entry["error"]["hint"].as_str()].into_iter().flatten().map(|it| format!("\n{it}"));
        return Some(format!("{subject} ended as {found}, and {status:?} was expected{}", String::from_iter(cause)));
    }
    let (text, message) = (error?, message.unwrap_or_default());
    (!message.contains(text)).then(|| format!("the error of {subject} lacks {text:?}: {message}"))
}

/// Those of child jobs too, in starting order.
fn activities(run: &Value) -> Vec<&Value> {
    let all = run["activities"].as_array().into_iter().flatten();
    all.flat_map(|it| [it].into_iter().chain(activities(&it["run"]))).collect()
}

impl Expected {
    /// `report` is what `muslin run --json` prints.
    pub fn judge_job(&self, report: &Value) -> Vec<String> {
        let mut failures = Vec::from_iter(ending("the job", self.status, self.error.as_ref(), report));
        failures.extend(difference("return_value", self.return_value.as_ref(), &report["returnValue"]));
        for (name, value) in &self.variables {
            let found =
                report["variables"].as_object().into_iter().flatten().find(|it| it.0.eq_ignore_ascii_case(name));
            failures.extend(difference(
                &format!("variables.{name}"),
                Some(value),
                found.map_or(&Value::Null, |it| it.1),
            ));
        }
        let all = activities(report);
        failures.extend(self.activities.iter().flat_map(|(name, expected)| expected.judge(name, &all)));
        failures
    }

    pub fn judge_requests(&self, sent: &[Sent]) -> Vec<String> {
        self.requests.iter().filter_map(|it| it.judge(sent)).collect()
    }
}

impl ExpectedActivity {
    /// All but `runs` is of its last run.
    fn judge(&self, name: &str, all: &[&Value]) -> Vec<String> {
        let named =
            Vec::from_iter(all.iter().filter(|it| it["name"].as_str().is_some_and(|it| it.eq_ignore_ascii_case(name))));
        let runs = named.iter().filter(|it| it["status"] != "Skipped" && it["status"] != "Inactive").count();
        let miscount =
            self.runs.filter(|it| *it != runs).map(|it| format!("`{name}` ran {runs} times, and {it} were expected"));
        if *self == (Self { runs: self.runs, ..Self::default() }) {
            return Vec::from_iter(miscount);
        }
        let Some(last) = named.last() else {
            let hint = did_you_mean(name, all.iter().filter_map(|it| it["name"].as_str())).map(|it| format!("; {it}"));
            return vec![format!("the activity `{name}` was not reached{}", hint.unwrap_or_default())];
        };
        let values = [("attempts", &self.attempts), ("input", &self.input), ("output", &self.output)];
        let values = values.map(|(key, expected)| difference(&format!("{name}.{key}"), expected.as_ref(), &last[key]));
        [miscount, ending(&format!("`{name}`"), self.status, self.error.as_ref(), last)]
            .into_iter()
            .chain(values)
            .flatten()
            .collect()
    }
}

impl ExpectedRequest {
    fn judge(&self, sent: &[Sent]) -> Option<String> {
        let addressed =
            sent.iter().filter(|it| fits_request((self.method.as_deref(), &self.url), (&it.method, &it.url)));
        let count = addressed.clone().filter(|it| self.mismatch(it).is_none()).count();
        if self.count.map_or(count > 0, |it| it == count) {
            return None;
        }
        let mut details = Vec::from_iter(addressed.filter_map(|it| self.mismatch(it)).take(1));
        details.extend(sent.iter().take(REQUESTS_SHOWN).map(|it| format!("sent: {} {}", it.method, it.url)));
        let (wanted, details) =
            (self.count.map_or("1 or more".into(), |it| it.to_string()), details.iter().map(|it| format!("\n{it}")));
        Some(format!("{count} requests match `{}`, and {wanted} were expected{}", self.url, String::from_iter(details)))
    }

    fn mismatch(&self, sent: &Sent) -> Option<String> {
        let header = |(name, value): (&String, &String)| {
            compare(&format!("headers.{name}"), &json!(value), &json!(sent.headers.get(&name.to_lowercase()))).err()
        };
        self.headers.iter().find_map(header).map(|it| it.message).or_else(|| match &self.body.as_ref()?.0 {
            Value::String(text) => (!sent.body.contains(text)).then(|| format!("the body lacks {text:?}")),
            _ => difference("body", self.body.as_ref(), &serde_json::from_str(&sent.body).unwrap_or(json!(sent.body))),
        })
    }
}
