//! A schedule of an item's job, which a client made or the item's definition holds.

use crate::{Item, Recurrence};
use chrono::{DateTime, Utc};
use muslin_error::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use uuid::Uuid;

#[derive(Clone, Deserialize, Serialize)]
pub struct Schedule {
    pub id: Uuid,
    pub item_id: Uuid,
    pub job_type: String,
    pub enabled: bool,
    pub configuration: Recurrence,
    /// What a request to run the job would carry.
    pub request: Value,
    /// Its jobs run as this principal. `None` stands for the administrator.
    pub owner_id: Option<Uuid>,
    /// `None` for one of the definition.
    pub created: Option<DateTime<Utc>>,
}

#[derive(Deserialize)]
struct File {
    #[serde(default)]
    schedules: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    enabled: bool,
    job_type: String,
    configuration: Recurrence,
    #[serde(flatten)]
    request: serde_json::Map<String, Value>,
}

impl Schedule {
    pub const FILE: &str = ".schedules";
    pub const MOST_PER_ITEM: usize = 20;

    pub fn of_definition(item: &Item, content: &[u8]) -> Result<Vec<Self>> {
        let File { schedules } = serde_json::from_str(&crate::text(content, Self::FILE)?).map_err(Error::invalid)?;
        if schedules.len() > Self::MOST_PER_ITEM {
            return Err(Error::invalid(format!("an item has at most {} schedules", Self::MOST_PER_ITEM)));
        }
        let schedule = |(Entry { enabled, job_type, configuration, request }, number)| {
            let (id, item_id) = (item.companion_id(&format!("schedule {number}")), item.id);
            let (request, owner_id) = (request.into(), item.editor_id);
            Self { id, item_id, job_type, enabled, configuration, request, owner_id, created: None }
        };
        Ok(schedules.into_iter().zip(1..).map(schedule).collect())
    }
}
