//! The pipeline activity that runs a project and waits for it.

use crate::run::{self, Order};
use plugin_sdk::{ActivityWithOutcome, Outcome, catalog};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct RunMedallionProject {
    /// Its name or id.
    project: String,
    workspace_id: Option<String>,
    #[serde(default)]
    parameters: Order,
}

impl ActivityWithOutcome for RunMedallionProject {
    fn outcome(self) -> Outcome {
        let project = catalog::find(self.workspace_id.as_deref(), &self.project, "MedallionProject");
        project.and_then(|it| run::start(&it, &self.parameters)).unwrap_or_else(|error| Err(error).into())
    }
}
