//! Brings each destination up to date.
//!
//! Invariant: a destination's mark is committed with its rows, so it gets each event once.

use super::definition::{Node, Topology};
use super::operators::Query;
use super::routes::Pauses;
use super::topic::{self, Progress};
use crate::errors::{of_kql, to_kql};
use crate::platform::{Sandbox, now};
use crate::{DATABASE, EVENTHOUSE, eventhouse};
use kql_database::Session;
use kql_query::{Binder, Scope, Table};
use kql_syntax::ast::Options;
use kql_syntax::command::Verb;
use kql_values::time::DAY;
use plugin_data::documents;
use plugin_sdk::catalog::{self, Item};
use plugin_sdk::files::{self, Directory, FileWriter};
use plugin_sdk::rows::{self, DocumentField, PathStep};
use plugin_sdk::{Error, Result, tables};
use serde_json::Value;

/// By destination, when it next has something to do.
pub type Outcomes = Vec<(String, Result<Option<i64>>)>;

struct Delivery<'a> {
    item: &'a Item,
    topology: &'a Topology,
    destination: &'a Node,
    /// After the first time, unless its mark is later, and up to the second.
    span: (i64, i64),
}

pub fn deliver(item: &Item, topology: &Topology) -> Result<Outcomes> {
    let (sandbox, pauses) = (Sandbox::new(item)?, item.state::<Pauses>()?);
    let session = sandbox.session(item);
    let Progress { last_arrival, .. } = session.reading(|| topic::progress(&session)).map_err(of_kql)?;
    if last_arrival == 0 {
        return Ok(Vec::new());
    }
    let deliver = |destination: &Node| {
        let mut query = Query::new(topology);
        query.input(destination, (0, 0))?;
        let progress =
            if query.step.is_some() { topic::seal(&session) } else { session.reading(|| topic::progress(&session)) }
                .map_err(of_kql)?;
        let span = (pauses.skipped_until.get(&destination.name).copied().unwrap_or(0), progress.sealed);
        Delivery { item, topology, destination, span }.make(&session)?;
        topic::note_failure(item, &destination.name, None)?;
        let last_end = progress.last_arrival + query.reach;
        Ok(query
            .step
            .filter(|_| progress.sealed < last_end)
            .map(|step| (progress.sealed - progress.sealed % step + step).min(last_end)))
    };
    let running = topology.destinations.iter().filter(|it| !pauses.paused.contains(&it.name));
    let outcomes: Outcomes = running.map(|it| (it.name.clone(), deliver(it))).collect();
    if pauses.paused.is_empty() && outcomes.iter().all(|it| matches!(it.1, Ok(None))) {
        let days =
            item.json_part::<Value>("eventstreamProperties.json")?.and_then(|it| it["retentionTimeInDays"].as_i64());
        let has_windows = topology.operators.iter().any(|it| ["Aggregate", "GroupBy"].contains(&it.kind.as_str()));
        topic::purge(
            &session,
            last_arrival.min(now() - days.unwrap_or(1).clamp(if has_windows { 7 } else { 1 }, 90) * DAY),
        )
        .map_err(of_kql)?;
    }
    Ok(outcomes)
}

impl Delivery<'_> {
    fn make(&self, own: &Session) -> Result<()> {
        let node = self.destination;
        let format = node.properties["inputSerialization"]["type"].as_str().unwrap_or("Json");
        if !format.eq_ignore_ascii_case("Json") {
            return Err(Error::unsupported(format!("events in the format `{format}` are not supported")));
        }
        let find = |item_type| catalog::find(Some(node.text("workspaceId")), node.text("itemId"), item_type);
        match node.kind.as_str() {
            "Eventhouse" => {
                let in_house = |error| {
                    eventhouse::database(&find(EVENTHOUSE).map_err(|_| error)?, node.text("databaseName"))?
                        .ok_or_else(|| Error::not_found("the eventhouse lacks that database"))
                };
                let database = find(DATABASE).or_else(in_house)?;
                let sandbox = Sandbox::new(&database)?;
                let session = sandbox.session(&database);
                self.once(&session, || Ok(None), |binder, events| self.ingest(&session, binder, events))
            }
            "Lakehouse" => {
                let table = self.table_in(&find("Lakehouse")?)?;
                let committed = || tables::last_mark(&table, &self.mark_name());
                self.once(own, committed, |binder, events| self.write(&table, binder, events))
            }
            other => Err(Error::unsupported(format!("a destination of the type `{other}` is not supported"))),
        }
    }

    fn mark_name(&self) -> String {
        format!("delivered {} {}", self.item.id, self.destination.name)
    }

    fn table_in(&self, lakehouse: &Item) -> Result<Directory> {
        let tables = files::open_item_root(&lakehouse.id, table_folders::TABLES)?;
        let has_schemas = lakehouse.properties::<Value>()?["defaultSchema"].is_string();
        let schema =
            Some(self.destination.text("schema")).filter(|it| !it.is_empty()).unwrap_or(table_folders::DEFAULT_SCHEMA);
        if has_schemas { tables.child(schema)? } else { tables }.child(self.destination.text("deltaTable"))
    }

    /// Under the lock of the session that notes the mark. After a crash, one that was `committed` elsewhere is later.
    fn once(
        &self,
        session: &Session,
        committed: impl FnOnce() -> Result<Option<i64>>,
        consume: impl FnOnce(&mut Binder, Table) -> kql_values::Result<()>,
    ) -> Result<()> {
        let (key, until) = (self.mark_name(), self.span.1);
        let work = || {
            let (from, mut binder, scope) =
                (session.note(&key)?.unwrap_or(0).max(self.span.0), session.binder(), Scope::of(&self.item.id));
            if from >= until {
                return Ok(());
            }
            let from = from.max(committed().map_err(to_kql)?.unwrap_or(0));
            if from >= until {
                return session.set_note(&key, &from);
            }
            let (query, topic) = (
                Query::new(self.topology).input(self.destination, (from, until)).map_err(to_kql)?,
                binder.template(topic::TABLE, &scope)?,
            );
            let events = binder.template(&format!("{query} | project e"), &scope.with_table("T", topic))?;
            consume(&mut binder, events)?;
            session.set_note(&key, &until)
        };
        session.writing(work).map_err(of_kql)
    }

    /// A table that is missing is made from the keys of the first events.
    fn ingest(&self, session: &Session, binder: &mut Binder, events: Table) -> kql_values::Result<()> {
        let (table, mapping) = (self.destination.text("tableName"), self.destination.text("mappingRuleName"));
        if self.destination.text("dataIngestionMode") != "DirectIngestion" && session.schema(table)?.is_none() {
            let schema = binder
                .template("T | evaluate bag_unpack(e)", &session.scope().with_table("T", events.clone()))?
                .schema();
            if schema.is_empty() {
                return Ok(());
            }
            session.define_table(Verb::Create, table, &schema, &Options::default())?;
        }
        let options = Options(Vec::from_iter(
            (!mapping.is_empty()).then(|| ("ingestionMappingReference".into(), mapping.into())),
        ));
        session.ingest_rows(binder, table, events, true, &options).map(drop)
    }

    /// As in Fabric, the first events decide a new table's columns, and keys that it lacks are dropped.
    fn write(&self, table: &Directory, binder: &mut Binder, events: Table) -> kql_values::Result<()> {
        let writer = FileWriter::create("the events").map_err(to_kql)?;
        let count = binder.stream(events, |rows| {
            let texts = rows
                .iter()
                .flatten()
                .filter_map(|it| if let relational::Value::Text(text) = it { Some([text, "\n"]) } else { None });
            writer.write(String::from_iter(texts.flatten()).as_bytes()).map_err(to_kql)
        })?;
        let write = || {
            let field = |it: rows::Column| DocumentField {
                path: vec![PathStep::Key(it.name.clone())],
                name: it.name,
                in_collection: false,
                data_type: Some(it.data_type),
            };
            let fields = tables::describe(table)?.map(|it| Vec::from_iter(it.columns.into_iter().map(field)));
            let rows = rows::flatten(documents(&FileWriter::finish(writer)?)?, None, fields.as_deref())?;
            tables::append_marked(table, rows, &self.mark_name(), self.span.1).map(drop)
        };
        if count > 0 { write().map_err(to_kql) } else { Ok(()) }
    }
}
