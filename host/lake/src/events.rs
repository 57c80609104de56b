//! What a write to OneLake reports.

use muslin_error::Result;
use serde::Serialize;
use std::sync::Arc;
use uuid::Uuid;

/// Hears of each write after it is durable, and before it is acknowledged.
pub type Observer = Arc<dyn Fn(&[Event]) -> Result<()> + Send + Sync>;

/// Named as Fabric's OneLake events are, except for `PropertiesChanged`, which Fabric lacks.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
pub enum EventKind {
    FileCreated,
    FileDeleted,
    FileRenamed,
    FolderCreated,
    FolderDeleted,
    FolderRenamed,
    PropertiesChanged,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    #[serde(rename = "type")]
    pub kind: EventKind,
    pub workspace_id: Uuid,
    pub item_id: Uuid,
    /// Starts with one of the item's storage roots.
    pub path: String,
    /// Where in the same item a renamed file or folder was.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_path: Option<String>,
    /// That of the triggered job which wrote, if one did.
    #[serde(skip)]
    pub chain: Option<(Uuid, u32)>,
}

/// The storage root of an item that a directory is in.
#[derive(Clone)]
pub(crate) struct Source {
    pub workspace_id: Uuid,
    pub item_id: Uuid,
    pub root: String,
    pub chain: Option<(Uuid, u32)>,
    pub observer: Observer,
}

impl std::fmt::Debug for Source {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}/{}/{}", self.workspace_id, self.item_id, self.root)
    }
}

impl Source {
    /// The path is from the storage root.
    pub fn event(&self, kind: EventKind, path: &str) -> Event {
        let Self { workspace_id, item_id, chain, .. } = *self;
        Event { kind, workspace_id, item_id, path: crate::path::join(&self.root, path), source_path: None, chain }
    }
}
