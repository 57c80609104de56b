//! The job of a notebook.

use crate::definition::Properties;
use crate::kernel::{self, Order};
use plugin_sdk::Outcome;
use plugin_sdk::catalog::Item;
use serde_json::{Map, Value, json};

/// No parameter can have these names, since each becomes a variable.
const EXECUTION_DATA: &str = "$executionData";
const SECRETS: &str = "$secrets";

pub fn notebook(item: &Item, mut parameters: Map<String, Value>) -> Outcome {
    let Properties { uses_spark, .. } = match item.properties() {
        Ok(properties) => properties,
        Err(error) => return Err(error).into(),
    };
    let hidden = parameters.shift_remove(SECRETS).unwrap_or_default();
    let execution_data = parameters.shift_remove(EXECUTION_DATA);
    let details = json!({"parameters": parameters, "executionData": execution_data});
    kernel::run(Order { work: "notebook", details, uses_spark, hidden })
}
