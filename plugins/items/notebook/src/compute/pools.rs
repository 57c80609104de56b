//! Custom pools, and the starter pool that each workspace has.

use super::capacity::{self, Switch};
use super::{patched, require, settings};
use plugin_sdk::records::{self, TENANT};
use plugin_sdk::routes::{Reply, Request};
use plugin_sdk::{Error, Result, new_guid};
use serde::{Deserialize, Serialize};

pub const STARTER_ID: &str = "00000000-0000-0000-0000-000000000000";
const STARTER_NAME: &str = "Starter Pool";
const PREFIX: &str = "pool/";
const MAX_NAME_LENGTH: usize = 64;

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Pool {
    #[serde(default)]
    pub id: String,
    name: String,
    #[serde(default)]
    r#type: Kind,
    node_family: Family,
    node_size: Size,
    auto_scale: Scale,
    dynamic_executor_allocation: Allocation,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq, Serialize)]
enum Kind {
    #[default]
    Workspace,
    Capacity,
}

#[derive(Deserialize, Serialize)]
enum Family {
    MemoryOptimized,
}

#[derive(Deserialize, Serialize)]
enum Size {
    Small,
    Medium,
    Large,
    XLarge,
    XXLarge,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Scale {
    enabled: bool,
    min_node_count: u32,
    max_node_count: u32,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Allocation {
    pub enabled: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_executors: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_executors: Option<u32>,
}

/// How a setting names a pool.
#[derive(Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Choice {
    name: Option<String>,
    r#type: Option<Kind>,
    id: Option<String>,
}

pub fn handle(request: &Request, owner: &str, verb: &str) -> Result<Reply> {
    if verb == "list" {
        return of(owner).map(Reply::list);
    }
    if verb == "create" {
        let pool = save(owner, new_guid(), request.read()?)?;
        return Ok(request.created(&pool.id, &pool));
    }
    let id = request.id("pool")?;
    let pool = of(owner)?.into_iter().find(|it| it.id == id);
    let pool = pool.ok_or_else(|| Error::not_found(format!("there is no pool `{id}` here")))?;
    require(verb == "show" || id != STARTER_ID, "the starter pool is changed through the Spark settings")?;
    match verb {
        "show" => Ok(Reply::of(pool)),
        "update" => save(owner, id, patched(&pool, request)?).map(Reply::of),
        _ => records::remove(owner, &format!("{PREFIX}{id}")).map(|()| Reply::DONE),
    }
}

fn of(owner: &str) -> Result<Vec<Pool>> {
    let mut pools = records::values(owner, PREFIX)?;
    if owner != TENANT && capacity::settings()?.workspace_starter_pool_status == Switch::Enabled {
        let settings::Starter { max_node_count, max_executors } = settings::starter(owner)?;
        let (min_executors, max_executors) = (Some(1), Some(max_executors));
        pools.push(Pool {
            id: STARTER_ID.into(),
            name: STARTER_NAME.into(),
            r#type: Kind::Workspace,
            node_family: Family::MemoryOptimized,
            node_size: Size::Medium,
            auto_scale: Scale { enabled: true, min_node_count: 1, max_node_count },
            dynamic_executor_allocation: Allocation { enabled: true, min_executors, max_executors },
        });
    }
    Ok(pools)
}

fn save(owner: &str, id: String, pool: Pool) -> Result<Pool> {
    let pool = Pool { id, r#type: if owner == TENANT { Kind::Capacity } else { Kind::Workspace }, ..pool };
    let Pool { id, name, auto_scale: Scale { min_node_count, max_node_count, .. }, .. } = &pool;
    let is_allowed = owner == TENANT || capacity::settings()?.workspace_custom_pools_support == Switch::Enabled;
    require(is_allowed, "the capacity's `workspaceCustomPoolsSupport` is disabled")?;
    let is_name = name.chars().all(|c| c.is_alphanumeric() || "-_ ".contains(c)) && !name.trim().is_empty();
    require(
        is_name && name.chars().count() <= MAX_NAME_LENGTH,
        format_args!("a pool's name has 1 to {MAX_NAME_LENGTH} letters, digits, dashes, underscores and spaces"),
    )?;
    let is_taken = of(owner)?.iter().any(|it| it.id != *id && it.name.eq_ignore_ascii_case(name));
    require(!is_taken && !name.eq_ignore_ascii_case(STARTER_NAME), format_args!("the pool name `{name}` is taken"))?;
    require((1..=*max_node_count).contains(min_node_count), "`minNodeCount` must be from 1 to `maxNodeCount`")?;
    pool.dynamic_executor_allocation.check(*max_node_count)?;
    records::put(owner, &format!("{PREFIX}{id}"), &pool).map(|()| pool)
}

impl Allocation {
    pub fn check(&self, nodes: u32) -> Result<()> {
        let (least, most) = (self.min_executors.unwrap_or(0), self.max_executors.unwrap_or(0));
        require(!self.enabled || (1..=most).contains(&least), "`minExecutors` must be from 1 to `maxExecutors`")?;
        require(!self.enabled || has_room(nodes, most), "`maxExecutors` must be less than `maxNodeCount`")
    }
}

/// The driver takes a node, unless there is only one.
pub fn has_room(nodes: u32, executors: u32) -> bool {
    nodes > 0 && (1..nodes.max(2)).contains(&executors)
}

/// Among the workspace's pools and the capacity's. A name outranks an id, which clients send back as they read it.
fn find(workspace: &str, Choice { name, r#type: kind, id }: &Choice) -> Result<Option<Pool>> {
    let is_meant = |pool: &Pool| match name {
        Some(name) => pool.name.eq_ignore_ascii_case(name) && kind.is_none_or(|it| it == pool.r#type),
        None => id.as_ref().is_some_and(|id| pool.id.eq_ignore_ascii_case(id)),
    };
    Ok(of(workspace)?.into_iter().chain(of(TENANT)?).find(is_meant))
}

pub fn choose(workspace: &str, choice: &Choice) -> Result<Pool> {
    find(workspace, choice)?.ok_or_else(|| {
        let wanted = choice.name.as_deref().or(choice.id.as_deref()).unwrap_or_default();
        Error::invalid(format!("the workspace cannot use a pool `{wanted}`")).with_code("InvalidInput")
    })
}

pub fn shown(workspace: &str, id: &str) -> Result<Option<Choice>> {
    let found = find(workspace, &Choice { id: Some(id.into()), ..Choice::default() })?;
    Ok(found.map(|it| Choice { name: Some(it.name), r#type: Some(it.r#type), id: Some(it.id) }))
}

impl Choice {
    pub fn starter() -> Self {
        Self { name: Some(STARTER_NAME.into()), r#type: Some(Kind::Workspace), id: Some(STARTER_ID.into()) }
    }
}
