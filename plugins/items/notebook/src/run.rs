//! The job of a notebook.

use crate::definition::{Properties, no_cells};
use crate::kernel::{self, Order};
use crate::tsql;
use plugin_sdk::catalog::Item;
use plugin_sdk::{Outcome, log};
use serde_json::{Map, Value, json};

/// No parameter can have these names, since each becomes a variable.
const EXECUTION_DATA: &str = "$executionData";
pub const SECRETS: &str = "$secrets";

pub fn notebook(item: &Item, mut parameters: Map<String, Value>) -> Outcome {
    let properties: Properties = match item.properties::<Option<_>>().and_then(|it| it.ok_or_else(|| no_cells(item))) {
        Ok(properties) => properties,
        Err(error) => return Err(error).into(),
    };
    let hidden = parameters.shift_remove(SECRETS).unwrap_or_default();
    let execution_data = parameters.shift_remove(EXECUTION_DATA);
    if properties.metadata.get("kernel_info").is_some_and(|kernel| kernel["name"] == tsql::KERNEL) {
        if !parameters.is_empty() {
            log!("warning: as in Fabric, the T-SQL notebook `{}` is not given its parameters", item.name);
        }
        return tsql::run(item, &properties).into();
    }
    let details = json!({"parameters": parameters, "executionData": execution_data});
    kernel::run(Order { work: "notebook", details, uses_spark: properties.uses_spark, hidden })
}
