//! Fabric's `datasetSettings`: which store a dataset is in, and whether it is files or rows.
//!
//! Invariant: the dataset alone decides the store. Real pipelines carry `storeSettings` of another store's type.

use crate::format::{FileKind, FileProperties};
use crate::names;
use crate::settings::non_empty;
use plugin_sdk::connectors::{Address, Place, Purpose};
use plugin_sdk::json::{self, Value};
use plugin_sdk::{Error, Result};
use serde::Deserialize;

const ABSENT_FORMATS: [&str; 5] = ["Avro", "Excel", "Iceberg", "Orc", "Xml"];

/// The keys that name a store, in a dataset or in log settings.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Store {
    linked_service: Service,
    connection_settings: Service,
    external_references: References,
    linked_service_name: ServiceName,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Service {
    name: Option<String>,
    properties: ServiceProperties,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ServiceProperties {
    r#type: Option<String>,
    type_properties: ItemReference,
    external_references: References,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ItemReference {
    artifact_id: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct References {
    connection: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ServiceName {
    reference_name: Option<String>,
}

impl Store {
    fn services(&self) -> impl Iterator<Item = &Service> {
        [&self.linked_service, &self.connection_settings].into_iter()
    }

    /// The type of the Fabric item that is the store, if one is.
    pub fn item_type(&self) -> Option<String> {
        let item = self.services().find(|service| service.properties.type_properties.artifact_id.is_some())?;
        item.properties.r#type.clone()
    }

    pub fn connection(&self) -> Option<String> {
        let inline = self.services().flat_map(|it| [&it.properties.external_references.connection, &it.name]);
        let given = [&self.external_references.connection, &self.linked_service_name.reference_name];
        given.into_iter().chain(inline).find_map(Clone::clone)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Definition {
    r#type: String,
    #[serde(default)]
    type_properties: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Located {
    location: Location,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Location {
    r#type: Option<String>,
    #[serde(alias = "fileSystem", alias = "bucketName", deserialize_with = "non_empty")]
    container: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Queried {
    sql_reader_query: String,
}

impl Queried {
    fn has_query(&self) -> bool {
        !self.sql_reader_query.trim().is_empty()
    }
}

pub struct Dataset {
    pub type_name: String,
    pub store_type: String,
    /// `None` for a dataset of rows.
    pub files: Option<FileProperties>,
    pub container: Option<String>,
    pub address: Address,
    settings: Value,
}

impl Dataset {
    /// `settings` is what the connector is given beside the dataset.
    pub fn new(dataset: &Value, settings: &Value) -> Result<Self> {
        if dataset.is_null() {
            return Err(Error::invalid("`datasetSettings` is missing")
                .with_hint("a Fabric pipeline holds its datasets inline, not as references"));
        }
        Self::read(dataset, settings).map_err(|error| error.within("datasetSettings"))
    }

    /// Reads a Copy's `source` or `sink`, which holds its dataset.
    pub fn inside(side: &Value) -> Result<Self> {
        let mut settings = side.clone();
        let dataset = settings.as_object_mut().and_then(|keys| keys.shift_remove("datasetSettings"));
        Self::new(&dataset.unwrap_or_default(), &settings)
    }

    /// Gives the connector one more setting, if it is a SQL database's. Another's might refuse it.
    pub fn telling_database(mut self, setting: &str, value: Value) -> Self {
        let is_database = ["Sql", "SQL", "Warehouse"].iter().any(|word| self.store_type.contains(word));
        if let (true, Some(settings)) = (is_database, self.settings.as_object_mut()) {
            settings.insert(setting.to_owned(), value);
            self.address = self.address.with_settings(&self.settings);
        }
        self
    }

    fn read(dataset: &Value, settings: &Value) -> Result<Self> {
        let Definition { r#type: type_name, type_properties } = json::read(dataset)?;
        if ABSENT_FORMATS.iter().any(|format| format.eq_ignore_ascii_case(&type_name)) {
            return Err(Error::unsupported(format!("the file format `{type_name}` is not supported"))
                .with_hint("DelimitedText, Json, Parquet and Binary are; Binary copies any file as it is"));
        }
        let files = FileKind::named(&type_name).map(|kind| FileProperties::read(kind, &type_properties)).transpose()?;
        // A store of rows may have a setting of its own by that name.
        let located = if files.is_some() { json::read::<Option<Located>>(&type_properties)? } else { None };
        let location = located.unwrap_or_default().location;
        let store: Store = json::read(dataset)?;
        let (store_type, connection) = match (store.item_type(), &location.r#type) {
            (Some(item_type), _) if files.is_some() => (item_type, None),
            // A lakehouse's T-SQL is its endpoint's.
            (Some(item_type), _) if item_type == "Lakehouse" && json::read::<Queried>(settings)?.has_query() => {
                ("SQLEndpoint".to_owned(), None)
            }
            (Some(item_type), _) => (item_type, store.connection()),
            (None, Some(name)) => (name.strip_suffix("Location").unwrap_or(name).to_owned(), store.connection()),
            (None, None) => (type_name.clone(), store.connection()),
        };
        let address = Address::new(&store_type, connection.as_deref(), dataset, settings);
        Ok(Self { type_name, store_type, files, container: location.container, address, settings: settings.clone() })
    }

    pub fn locate(&self, purpose: Purpose) -> Result<Place> {
        let Place { root, folder, file_name } = self.address.locate(purpose)?;
        let file_name = file_name.map(|name| names::tidy(&name)).filter(|name| !name.is_empty());
        Ok(Place { root, folder: names::tidy(&folder), file_name })
    }

    pub fn is(&self, kind: FileKind) -> bool {
        self.files.as_ref().is_some_and(|files| files.kind == kind)
    }
}
