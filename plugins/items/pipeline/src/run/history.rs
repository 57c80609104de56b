//! Writes an activity's step to the run's history.
//!
//! Invariant: every step ends here, so nothing that is secure reaches the history. The run keeps the real values.

use super::Task;
use crate::policy::Privacy;
use masking::{MASK, Secrets};
use plugin_sdk::jobs::{self, Status};
use plugin_sdk::{Outcome, Result};
use serde_json::{Value, json};
use std::borrow::Cow;

/// The settings, and the fields of them, that hold a credential even when it is not a `SecureString`.
const CREDENTIALS: [(&str, &str); 3] =
    [("authentication", "password"), ("authentication", "pfx"), ("headers", "Authorization")];

pub(super) fn record(task: &Task, status: Status, outcome: &Outcome, secrets: &Secrets) -> Result<()> {
    let Privacy { secure_input, secure_output } = task.activity.privacy;
    let has_run = task.attempts > 0;
    let input = without_credentials(&task.input);
    if !has_run || (secrets.is_empty() && !secure_input && !secure_output) {
        return jobs::end_step(task.step, status, task.attempts, &input, outcome);
    }
    let input = if secure_input { json!({"SecureInput": MASK}) } else { secrets.hide(&input) };
    let mut outcome = secrets.hide_in_outcome(outcome);
    if secure_output {
        outcome.output = json!({"SecureOutput": MASK});
    } else if secure_input && let Some(returned) = outcome.output.get_mut("pipelineReturnValue") {
        // A child may hand an argument back. InvokePipeline repeats the return value under `properties`.
        let secrets = secrets.with_input(&task.input["parameters"]);
        *returned = secrets.hide(returned);
        if let Some(repeated) = outcome.output.get_mut("properties") {
            *repeated = secrets.hide(repeated);
        }
    }
    jobs::end_step(task.step, status, task.attempts, &input, &outcome)
}

fn without_credentials(input: &Value) -> Cow<'_, Value> {
    let mut shown = Cow::Borrowed(input);
    for (setting, field) in CREDENTIALS {
        match &input[setting] {
            Value::Object(fields) => {
                for key in fields.keys().filter(|key| key.eq_ignore_ascii_case(field)) {
                    shown.to_mut()[setting][key] = MASK.into();
                }
            }
            Value::String(text) if text.to_lowercase().contains(&field.to_lowercase()) => {
                shown.to_mut()[setting] = MASK.into();
            }
            _ => {}
        }
    }
    shown
}
