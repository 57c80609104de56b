//! The Spark job definition activity: runs one as a child job.

use plugin_sdk::{ActivityWithOutcome, Outcome, Result, catalog, jobs};
use serde::Deserialize;
use serde_json::{Map, Value, json};

/// Its connection only says who runs the job.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FabricSparkJobDefinition {
    spark_job_definition_id: String,
    workspace_id: Option<String>,
    /// What the pipeline hides.
    #[serde(default)]
    secrets: Value,
    // These take the place of the definition's.
    executable_file: Option<String>,
    command_line_arguments: Option<String>,
    additional_library_uris: Option<Vec<String>>,
    default_lakehouse: Option<Value>,
    #[serde(alias = "environmentId")]
    environment: Option<Value>,
}

impl ActivityWithOutcome for FabricSparkJobDefinition {
    fn outcome(self) -> Outcome {
        self.run().unwrap_or_else(|error| Err(error).into())
    }
}

impl FabricSparkJobDefinition {
    fn run(self) -> Result<Outcome> {
        let job = catalog::find(self.workspace_id.as_deref(), &self.spark_job_definition_id, "SparkJobDefinition")?;
        let reference = |given: Option<Value>| match given {
            Some(Value::String(id)) => json!({"itemId": id}),
            other => other.into(),
        };
        let parameters = [
            ("$secrets", self.secrets),
            ("executableFile", self.executable_file.into()),
            ("commandLineArguments", self.command_line_arguments.into()),
            ("additionalLibraryUris", self.additional_library_uris.into()),
            ("defaultLakehouseId", reference(self.default_lakehouse)),
            ("environmentId", reference(self.environment)),
        ];
        let parameters = Map::from_iter(parameters.map(|(name, value)| (name.to_owned(), value)));
        let run_id = jobs::start_item(&job, parameters, false)?.job_id;
        let Outcome { output, error } = jobs::wait_any()?.outcome.unwrap_or_default();
        let status = if error.is_some() { "Failed" } else { "Succeeded" };
        Ok(Outcome { output: json!({"status": status, "runId": run_id, "secrets": output["secrets"]}), error })
    }
}
