//! How the latest jobs were started, so that one can be run again.
//!
//! Invariant: it stays in memory and is shown to nobody, since a parameter may be a secret that nothing has marked.

use crate::{Actor, Host};
use muslin_error::{Error, Result};
use parking_lot::Mutex;
use serde_json::Value;
use std::collections::VecDeque;
use std::sync::Arc;
use uuid::Uuid;

const KEPT: usize = 200;
const MAX_PARAMETER_BYTES: usize = 64 << 10;

#[derive(Clone)]
pub(crate) struct Start {
    pub job: Uuid,
    pub actor: Actor,
    pub item: Uuid,
    pub job_type: String,
    pub parameters: String,
}

#[derive(Default)]
pub(crate) struct Starts(Mutex<VecDeque<Start>>);

impl Starts {
    pub fn keep(&self, start: Start) {
        let mut all = self.0.lock();
        all.extend((start.parameters.len() <= MAX_PARAMETER_BYTES).then_some(start));
        if all.len() > KEPT {
            all.pop_front();
        }
    }
}

impl Host {
    /// As whoever started it, on the item as it is now. Gives the new job's id.
    pub fn run_again(self: &Arc<Self>, job: Uuid) -> Result<Uuid> {
        let start = self.starts.0.lock().iter().find(|it| it.job == job).cloned();
        let Start { actor, item, job_type, parameters, .. } = start
            .ok_or_else(|| Error::not_found(format!("this server no longer knows how the job `{job}` was started")))?;
        let item = self.catalog.view().item(&item.to_string())?.clone();
        let parameters: Value = serde_json::from_str(&parameters).map_err(Error::failed)?;
        Ok(self.start(&self.jobs, &actor, &item, Some(&job_type), &parameters)?.0)
    }
}
