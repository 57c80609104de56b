//! The KQL activity, and a database as the source or the sink of Copy and Lookup.

use crate::errors::{of_kql, to_kql};
use crate::platform::{Sandbox, with_session};
use crate::{DATABASE, EVENTHOUSE, eventhouse, results};
use kql_database::Session;
use kql_query::{Binder, Table};
use kql_syntax::ast::Options;
use kql_values::Type;
use plugin_sdk::catalog::{self, Item};
use plugin_sdk::connectors::Request;
use plugin_sdk::rows::{DataType, RowStream};
use plugin_sdk::{Activity, Connector, Error, ErrorKind, Result, client, connection, json, workspaces};
use relational::session::{Column, Event};
use serde::Deserialize;
use serde_json::{Map, Value, json};

/// Fabric's cap on the rows in the activity's output.
const MAX_OUTPUT_ROWS: usize = 5_000;

pub struct Databases;

#[derive(Deserialize)]
pub struct KustoQueryLanguage {
    command: String,
    database: Option<String>,
    #[serde(flatten)]
    store: Map<String, Value>,
}

/// Its name in Azure Data Factory.
pub type AzureDataExplorerCommand = KustoQueryLanguage;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Dataset {
    table: Option<String>,
    database: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Settings {
    query: Option<String>,
    ingestion_mapping_name: Option<String>,
    ingestion_mapping_as_json: Option<String>,
    additional_properties: Map<String, Value>,
}

/// The one that the connection is bound to, or else the item that the settings name.
fn database(store: &Value, name: Option<&str>) -> Result<Item> {
    let own = ["linkedService", "connectionSettings"].map(|it| &store[it]["properties"]["typeProperties"]);
    let text = |key: &str| own.iter().find_map(|it| it[key].as_str().filter(|it| !it.is_empty()));
    let name = name.filter(|it| !it.is_empty());
    let references = Vec::from_iter([text("artifactId"), text("database"), name].into_iter().flatten());
    let bound = match connection::stand_in_item() {
        Err(error)
            if !references.is_empty()
                && (error.code == "ConnectionNotBound" || error.kind == ErrorKind::Unsupported) =>
        {
            None
        }
        bound => bound?.map(|it| workspaces::item(&it)).transpose()?,
    };
    match bound {
        Some(house) if house.item_type == EVENTHOUSE => {
            let name = name.or(text("database")).unwrap_or(&house.name);
            eventhouse::database(&house, name)?
                .ok_or_else(|| Error::not_found(format!("`{}` has no database `{name}`", house.name)))
        }
        Some(item) if item.item_type == DATABASE => Ok(item),
        _ => {
            let found = references.into_iter().map(|it| catalog::find(text("workspaceId"), it, DATABASE));
            found.reduce(|first, next| first.or_else(|error| next.map_err(|_| error))).unwrap_or_else(|| {
                Err(Error::invalid("it names no KQL database")
                    .with_hint("in muslin.toml, bind its connection with `item = \"NAME.KQLDatabase\"`"))
            })
        }
    }
}

impl Activity for KustoQueryLanguage {
    fn run(self) -> Result<Value> {
        let all = results::of_script(&database(&self.store.into(), self.database.as_deref())?, &self.command)?;
        let rows: Vec<Value> = all.first().map_or(Ok(Vec::new()), |it| json::read(&results::objects(it)?))?;
        Ok(json!({ "count": rows.len().min(MAX_OUTPUT_ROWS), "value": rows[..rows.len().min(MAX_OUTPUT_ROWS)] }))
    }
}

impl Connector for Databases {
    fn read(request: &Request) -> Result<()> {
        let (dataset, settings) = (request.properties::<Dataset>()?, request.settings::<Settings>()?);
        let query =
            settings.query.filter(|it| !it.trim().is_empty()).or(dataset.table.as_deref().map(kql_syntax::quoted_name));
        let text = query.ok_or_else(|| Error::invalid("the source has no `query`, and its dataset no `table`"))?;
        let mut is_first = true;
        with_session(&database(&request.dataset, dataset.database.as_deref())?, |session| {
            let request = kql_database::Request { text, ..Default::default() };
            session.run(
                &request,
                |binder, table| if std::mem::take(&mut is_first) { deliver(binder, table) } else { Ok(()) },
            )
        })
    }

    fn write(request: &Request, rows: RowStream) -> Result<Value> {
        let (dataset, settings) = (request.properties::<Dataset>()?, request.settings::<Settings>()?);
        let table = dataset.table.ok_or_else(|| Error::invalid("the sink's dataset has no `table`"))?;
        let mut options = Options(json::read::<Vec<_>>(&json!(Vec::from_iter(settings.additional_properties)))?);
        let mappings = [
            ("ingestionMappingReference", settings.ingestion_mapping_name),
            ("ingestionMapping", settings.ingestion_mapping_as_json),
        ];
        options.0.extend(
            mappings
                .into_iter()
                .filter_map(|(name, text)| Some((name.into(), text.filter(|it| !it.is_empty())?.into()))),
        );
        let item = database(&request.dataset, dataset.database.as_deref())?;
        let (sandbox, columns) = (Sandbox::new(&item)?, rows.columns());
        let (session, are_documents) = (
            sandbox.session(&item),
            matches!(&columns[..], [only] if only.name == "document" && only.data_type == DataType::Json),
        );
        let write = || {
            let mut binder = session.binder();
            let rows = Session::attached(
                &mut binder,
                sandbox.store.attach_rows(results::attachable(rows).map_err(to_kql)?)?,
                are_documents,
            )?;
            let known = session
                .schema(&table)?
                .filter(|_| !are_documents && options.0.iter().all(|it| !it.0.starts_with("ingestionMapping")));
            // Kusto would drop the column's values without a word.
            if let Some(stray) =
                known.and_then(|known| columns.iter().find(|column| known.iter().all(|it| it.0 != column.name)))
            {
                return Err(kql_values::Error::semantic(format_args!(
                    "The table '{table}' has no column '{}'",
                    stray.name
                )));
            }
            session.ingest_rows(&mut binder, &table, rows, are_documents, &options)
        };
        Ok(json!({ "rowsCopied": session.writing(write).map_err(of_kql)? }))
    }
}

fn deliver(binder: &mut Binder, mut table: Table) -> kql_values::Result<()> {
    for position in 0..table.columns.len() {
        let column = table.columns[position].clone();
        if column.data_type == Type::TimeSpan {
            table.columns[position] = binder.define(&mut table, &column.name, &column.scalar().convert(Type::String));
        }
    }
    let described = |(name, data_type): (String, Type)| Column {
        name,
        data_type: data_type.stored(),
        declared: data_type.to_string(),
        collation: None,
        is_nullable: true,
        is_identity: false,
    };
    let event = relational::encode(&Event::Columns(table.schema().into_iter().map(described).collect()))
        .map_err(kql_values::Error::failed)?;
    client::emit(&event).map_err(to_kql)?;
    binder.deliver(table).map(drop)
}
