//! The Notebook activity: runs a notebook as a child job.

use plugin_sdk::{ActivityWithOutcome, Outcome, Result, catalog, jobs};
use serde::Deserialize;
use serde_json::{Map, Value, json};

/// Its connection only says who runs the notebook, and `sessionTag` only lets notebooks share a session's start.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TridentNotebook {
    notebook_id: String,
    workspace_id: Option<String>,
    /// Each has a `value` and a `type`.
    #[serde(default)]
    parameters: Map<String, Value>,
    /// What the pipeline hides.
    #[serde(default)]
    secrets: Value,
}

impl ActivityWithOutcome for TridentNotebook {
    fn outcome(self) -> Outcome {
        self.run().unwrap_or_else(|error| Err(error).into())
    }
}

impl TridentNotebook {
    fn run(mut self) -> Result<Outcome> {
        let notebook = catalog::find(self.workspace_id.as_deref(), &self.notebook_id, "Notebook")?;
        self.parameters.insert("$secrets".into(), self.secrets);
        let run_id = jobs::start_item(&notebook, self.parameters, false)?.job_id;
        let Outcome { output, error } = jobs::wait_any()?.outcome.unwrap_or_default();
        let status = if error.is_some() { "Failed" } else { "Succeeded" };
        let cause = error.as_ref().map(|error| {
            let traceback = Vec::from_iter(error.message.lines());
            json!({"ename": error.code, "evalue": output["cause"].as_str().unwrap_or(&error.message), "traceback": traceback})
        });
        let result = json!({
            "runId": run_id, "runStatus": status, "sessionId": run_id, "error": cause, "exitValue": output["returnValue"],
        });
        let message = format!("Notebook execution is in {status} state, runId: {run_id}");
        // Pipelines log the address, and there is no such page here.
        let output = json!({
            "status": status, "result": result, "message": message, "SparkMonitoringURL": "", "secrets": output["secrets"],
        });
        Ok(Outcome { output, error })
    }
}
