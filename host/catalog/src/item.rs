//! An item, whatever its type.

use muslin_error::Error;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, OnceLock};
use uuid::Uuid;

pub const MAX_PART_BYTES: u64 = 32 << 20;

/// The files of a definition, by path. `None` stands for one past [`MAX_PART_BYTES`].
pub type Parts = BTreeMap<String, Option<Vec<u8>>>;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Item {
    pub id: Uuid,
    pub workspace_id: Uuid,
    pub folder_id: Option<Uuid>,
    /// The item that this one is a companion of. It shares that item's name, folder and life.
    pub parent_id: Option<Uuid>,
    pub name: String,
    pub description: String,
    pub item_type: String,
    /// Never all zeros, and not always unique.
    pub logical_id: Option<Uuid>,
    /// Other ids and names that mean this item.
    pub aliases: Vec<String>,
    /// Where the definition came from, for messages.
    pub source: String,
    /// The full path of the folder that it is, if its type reads that in place of a definition.
    pub home: Option<std::path::PathBuf>,
    /// For the item's plugin, from `muslin.toml`.
    pub settings: Map<String, Value>,
    /// What the item's plugin keeps beside the definition.
    pub state: Value,
    /// Why the item could not be loaded. It fails whatever uses the item, and nothing else.
    pub fault: Option<Error>,
    /// Rises with each change.
    pub revision: u64,
    pub changed: chrono::DateTime<chrono::Utc>,
    /// A digest of the item as its Git folder last had it. `None` for one that a client created.
    pub loaded: Option<String>,
    /// Whether a client has changed it since.
    pub is_edited: bool,
    /// Who did. `None` stands for the administrator, whose folder it is.
    pub editor_id: Option<Uuid>,
    /// Likewise, who created it.
    pub creator_id: Option<Uuid>,
    /// A definition that is not stored yet, which this value shows in place of the stored one.
    #[serde(skip)]
    pub proposed_parts: Option<Arc<Parts>>,
    #[serde(skip)]
    pub answers: Answers,
}

/// What the item's plugin said of it, as JSON text. A copy starts empty, since it is made to be changed.
#[derive(Debug, Default)]
pub struct Answers {
    pub prepared: OnceLock<String>,
    pub described: OnceLock<String>,
}

impl Clone for Answers {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Item {
    pub fn companion_id(&self, item_type: &str) -> Uuid {
        Uuid::new_v5(&self.id, item_type.as_bytes())
    }
}

impl fmt::Display for Item {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}", self.name, self.item_type)
    }
}
