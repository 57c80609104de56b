//! Connectors from both sides: the [`Address`] that an activity opens, and the [`Request`] that a connector gets.

use crate::rows::{Column, RowStream};
use crate::wit::connectors as wit;
use crate::{Result, json};
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use wit::{Place, Purpose};

impl Place {
    /// An empty `file_name` means the whole folder.
    pub fn new(root: crate::files::Directory, folder: &str, file_name: &str) -> Self {
        let file_name = (!file_name.is_empty()).then(|| file_name.to_owned());
        Self { root, folder: folder.trim_matches('/').to_owned(), file_name }
    }
}

/// A dataset in a store. The host picks the connector by the store's type and by what the connection is bound to.
pub struct Address(wit::Address);

impl Address {
    /// `connection` is an id or a name, or `None` for a store that is an item.
    pub fn new(store_type: &str, connection: Option<&str>, dataset: &Value, settings: &Value) -> Self {
        Self(wit::Address {
            store_type: store_type.to_owned(),
            connection: connection.map(str::to_owned),
            dataset: dataset.to_string(),
            settings: settings.to_string(),
        })
    }

    /// The same dataset, with other settings.
    pub fn with_settings(self, settings: &Value) -> Self {
        Self(wit::Address { settings: settings.to_string(), ..self.0 })
    }

    pub fn locate(&self, purpose: Purpose) -> Result<Place> {
        wit::locate(&self.0, purpose)
    }

    pub fn read(&self) -> Result<RowStream> {
        wit::read(&self.0)
    }

    pub fn sink_columns(&self) -> Result<Option<Vec<Column>>> {
        wit::sink_columns(&self.0)
    }

    /// Returns the fields that the write adds to the activity's output.
    pub fn write(&self, rows: RowStream) -> Result<Value> {
        json::parse(&wit::write(&self.0, rows)?)
    }
}

pub struct Request {
    pub store_type: String,
    /// Fabric's `datasetSettings`.
    pub dataset: Value,
    /// The activity's source or sink settings.
    pub settings: Value,
}

impl Request {
    pub fn dataset<T: DeserializeOwned>(&self) -> Result<T> {
        json::read(&self.dataset).map_err(|error| error.within("datasetSettings"))
    }

    /// The dataset's `typeProperties`, which the schema in the manifest has accepted.
    pub fn properties<T: DeserializeOwned>(&self) -> Result<T> {
        let none = Value::Object(serde_json::Map::new());
        let given = self.dataset.get("typeProperties").filter(|given| !given.is_null());
        json::read(given.unwrap_or(&none)).map_err(|error| error.within("datasetSettings.typeProperties"))
    }

    pub fn settings<T: DeserializeOwned>(&self) -> Result<T> {
        json::read(&self.settings)
    }
}
