//! A workspace's pool templates, and the one that an item uses.

use crate::content::{AIRFLOW_VERSION, COMPUTE, Content};
use crate::environment;
use plugin_sdk::catalog::Item;
use plugin_sdk::records::{self, Transaction};
use plugin_sdk::routes::{Reply, Request};
use plugin_sdk::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const STARTER: &str = "00000000-0000-0000-0000-000000000000";
const JOB_VERSION: &str = "1.0.0";
const FEWEST_NODES: u32 = 5;
const POOLS: &str = "pools/";
const DEFAULT: &str = "default-pool";

/// That of the sidecar.
const PYTHON_VERSION: &str = "3.11";

#[derive(Deserialize, Serialize)]
enum Size {
    Small,
    Large,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Nodes {
    min_node_count: u32,
    max_node_count: u32,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Pool {
    #[serde(default)]
    id: String,
    name: String,
    node_size: Size,
    #[serde(default)]
    shutdown_policy: String,
    compute_scalability: Nodes,
    apache_airflow_job_version: String,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    default_pool_template_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Assignment {
    pool_template_id: String,
}

impl Pool {
    fn starter() -> Self {
        Self {
            id: STARTER.into(),
            name: "Starter Pool (Auto Pausing)".into(),
            node_size: Size::Small,
            shutdown_policy: "OneHourInactivity".into(),
            compute_scalability: Nodes { min_node_count: FEWEST_NODES, max_node_count: FEWEST_NODES },
            apache_airflow_job_version: JOB_VERSION.into(),
        }
    }

    /// As a definition's `computeProperties`.
    pub fn properties(&self) -> Value {
        json!({
            "computePool": if self.id == STARTER { "StarterPool" } else { "CustomPool" },
            "computeSize": self.node_size,
            "enableAutoscale": self.compute_scalability.min_node_count < self.compute_scalability.max_node_count,
            "poolId": self.id,
            "poolName": self.name,
        })
    }
}

pub fn all(workspace: &str) -> Result<Vec<Pool>> {
    Ok([Pool::starter()].into_iter().chain(records::values(workspace, POOLS)?).collect())
}

pub fn find(workspace: &str, id: &str) -> Result<Pool> {
    let missing = || Error::not_found(format!("there is no pool template `{id}`")).with_code("EntityNotFound");
    all(workspace)?.into_iter().find(|it| it.id.eq_ignore_ascii_case(id)).ok_or_else(missing)
}

pub fn default(workspace: &str) -> Result<Pool> {
    find(workspace, records::get::<String>(workspace, DEFAULT)?.as_deref().unwrap_or(STARTER))
}

pub fn create(request: &Request) -> Result<Reply> {
    let workspace = &request.item.workspace_id;
    let pool = Pool { id: plugin_sdk::new_guid(), shutdown_policy: "AlwaysOn".into(), ..request.read()? };
    let refuse = |problem: &str| Err(Error::invalid(problem).with_code("InvalidInput"));
    if !(1..=256).contains(&pool.name.trim().chars().count()) {
        return refuse("a pool template's `name` has 1 to 256 characters");
    }
    if !(FEWEST_NODES..=pool.compute_scalability.max_node_count).contains(&pool.compute_scalability.min_node_count) {
        return refuse(&format!("`minNodeCount` is from {FEWEST_NODES} to `maxNodeCount`"));
    }
    if pool.apache_airflow_job_version != JOB_VERSION {
        return refuse(&format!("the only `apacheAirflowJobVersion` is {JOB_VERSION}"));
    }
    records::lock(workspace)?;
    if all(workspace)?.iter().any(|it| it.name.to_lowercase() == pool.name.to_lowercase()) {
        let error = Error::invalid(format!("there is a pool template `{}` already", pool.name));
        return Err(error.with_code("PoolTemplateNameAlreadyInUse"));
    }
    records::put(workspace, &format!("{POOLS}{}", pool.id), &pool)?;
    Ok(request.created(&format!("{}?beta=true", pool.id), &pool))
}

pub fn remove(workspace: &str, id: &str) -> Result<()> {
    records::lock(workspace)?;
    if find(workspace, id)?.id == STARTER {
        return Err(Error::invalid("the starter pool cannot be deleted").with_code("InvalidInput"));
    }
    let mut transaction = Transaction::default();
    if default(workspace)?.id == id {
        transaction.remove(workspace, DEFAULT);
    }
    transaction.remove(workspace, &format!("{POOLS}{id}")).commit()
}

pub fn settings(workspace: &str) -> Result<Settings> {
    Ok(Settings { default_pool_template_id: Some(default(workspace)?.id) })
}

pub fn update_settings(workspace: &str, wanted: Settings) -> Result<Settings> {
    records::lock(workspace)?;
    if let Some(id) = wanted.default_pool_template_id {
        records::put(workspace, DEFAULT, &find(workspace, &id)?.id)?;
    }
    settings(workspace)
}

pub fn is_starter(content: &Content) -> bool {
    content.section(COMPUTE)["computePool"] != "CustomPool"
}

pub fn compute(item: &Item) -> Result<Value> {
    let (content, starter) = (Content::of(item)?, Pool::starter());
    let given = content.section(COMPUTE);
    let mut shown = json!({
        "nodeSize": if given["computeSize"] == "Large" { Size::Large } else { Size::Small },
        "apacheAirflowJobVersion": JOB_VERSION,
        "apacheAirflowJobVersionDetails": {"apacheAirflowVersion": AIRFLOW_VERSION, "pythonVersion": PYTHON_VERSION},
        "availabilityZones": if given["enableAvailabilityZones"] == true { "Enabled" } else { "Disabled" },
        "shutdownPolicy": if is_starter(&content) { &starter.shutdown_policy } else { "AlwaysOn" },
    });
    // A definition may name a template of another workspace, or one that was deleted.
    let id = if is_starter(&content) { STARTER } else { given["poolId"].as_str().unwrap_or_default() };
    if let Some(pool) = all(&item.workspace_id)?.into_iter().find(|it| it.id == id) {
        shown["poolTemplateId"] = json!(pool.id);
        shown["poolTemplateName"] = json!(pool.name);
        shown["computeScalability"] = json!(pool.compute_scalability);
    }
    Ok(shown)
}

pub fn assign(item: &Item, Assignment { pool_template_id }: Assignment) -> Result<Reply> {
    let mut content = Content::for_change(item)?;
    content.set(COMPUTE, &find(&item.workspace_id, &pool_template_id)?.properties())?;
    environment::reconfigure(item, &content)
}
