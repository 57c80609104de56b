//! The pipeline activity that refreshes a model.

use plugin_sdk::{Activity, Error, Result, catalog, jobs};
use serde::Deserialize;
use serde_json::{Map, Value, json};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PBISemanticModelRefresh {
    group_id: Option<String>,
    dataset_id: String,
    method: Option<String>,
    wait_on_completion: Option<bool>,
    #[serde(default)]
    objects: Value,
}

impl Activity for PBISemanticModelRefresh {
    fn run(self) -> Result<Value> {
        if let Some(method) = self.method.filter(|it| !it.eq_ignore_ascii_case("post")) {
            return Err(Error::unsupported(format!("the method `{method}` is not supported")));
        }
        let (model, detached) = (
            catalog::find(self.group_id.as_deref(), &self.dataset_id, "SemanticModel")?,
            self.wait_on_completion == Some(false),
        );
        let id = jobs::start_item(&model, Map::from_iter([("objects".into(), self.objects)]), detached)?.job_id;
        if !detached && let Some(error) = jobs::wait_any()?.outcome.and_then(|it| it.error) {
            return Err(error);
        }
        Ok(json!({"requestId": id, "status": if detached { "Unknown" } else { "Completed" }}))
    }
}
