//! The recorded tree of a run. Its nodes are the jobs of items, and the steps inside them.

use chrono::{DateTime, Utc};
use muslin_error::{Error, ErrorKind};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64};
use uuid::Uuid;

/// Rises in starting order.
pub type NodeId = u64;

#[derive(Debug, Deserialize, Serialize)]
pub struct Node {
    /// The id of the job at the top of the tree.
    pub tree: Uuid,
    pub id: NodeId,
    pub parent: Option<NodeId>,
    /// `None` for a step.
    pub run: Option<Run>,
    pub name: String,
    pub kind: String,
    /// Tells repeats of one step apart.
    pub label: Option<String>,
    pub started: DateTime<Utc>,
    /// Rows read so far on this node's behalf.
    pub rows: AtomicU64,
    /// Whether a mock has answered for it, or for a request of its.
    pub is_mocked: AtomicBool,
}

impl Node {
    /// The label of a run that a schedule has started.
    pub const SCHEDULED: &str = "Scheduled";
}

/// One job of an item.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Run {
    pub job_id: Uuid,
    pub item_id: Uuid,
    pub job_type: String,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub enum Status {
    Succeeded,
    Failed,
    Cancelled,
    Skipped,
    Inactive,
}

/// How a job ended. A job that failed may still have output.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Outcome {
    /// JSON text.
    pub output: String,
    pub error: Option<Error>,
}

impl Outcome {
    pub fn status(&self) -> Status {
        match &self.error {
            None => Status::Succeeded,
            Some(error) if error.kind == ErrorKind::Cancelled => Status::Cancelled,
            Some(_) => Status::Failed,
        }
    }
}

impl From<Result<(), Error>> for Outcome {
    fn from(result: Result<(), Error>) -> Self {
        Self { output: "null".to_owned(), error: result.err() }
    }
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Ending {
    pub status: Status,
    pub attempts: u32,
    /// JSON text.
    pub input: String,
    pub outcome: Outcome,
}

impl From<Outcome> for Ending {
    fn from(outcome: Outcome) -> Self {
        Self { status: outcome.status(), attempts: 1, input: "null".to_owned(), outcome }
    }
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub enum Event {
    Began(Arc<Node>),
    Ended(Arc<Node>, DateTime<Utc>, Arc<Ending>),
    /// A line that a plugin printed. History does not keep it, since nothing has masked it.
    Logged {
        plugin: String,
        line: String,
    },
}
