//! One request to a database, and what its queries see.

use crate::catalog::{Body, Entity, INGESTED_AT, StoredTable, missing};
use crate::{Data, DatabaseItem, Platform};
use kql_query::{Binder, Relation, Row, Scope, Surroundings, Table};
use kql_syntax::ast::{Options, Schema};
use kql_syntax::command::{Action, Class};
use kql_values::{Error, ErrorKind, Result, Type};
use relational::plan::Source;
use relational::store::Connection;
use std::cell::RefCell;
use std::collections::HashMap;

pub struct Session<'a> {
    pub(crate) platform: &'a dyn Platform,
    pub(crate) database: DatabaseItem,
    /// The rows that stand in for a table's, such as its new ones for an update policy.
    pub(crate) replaced: RefCell<Option<(String, Relation)>>,
    /// To record once the transaction has ended, however it does.
    pub(crate) unrecorded: RefCell<Vec<crate::journal::Operation>>,
}

#[derive(Default)]
pub struct Request {
    pub text: String,
    pub parameters: HashMap<String, String>,
    pub options: Options,
}

/// A command's result.
pub struct Report {
    pub schema: Schema,
    pub rows: Vec<Row>,
}

impl Report {
    /// `columns` is such as `Name Count:long`. A column with no type is a `string`.
    pub fn new(columns: &str, rows: impl IntoIterator<Item = Row>) -> Self {
        let column = |it: &str| {
            it.split_once(':')
                .map_or((it.into(), Type::String), |it| (it.0.into(), Type::named(it.1).unwrap_or(Type::String)))
        };
        Self { schema: columns.split_whitespace().map(column).collect(), rows: rows.into_iter().collect() }
    }
}

impl<'a> Session<'a> {
    pub fn new(platform: &'a dyn Platform, database: DatabaseItem) -> Self {
        Self { platform, database, replaced: RefCell::default(), unrecorded: RefCell::default() }
    }

    /// Runs a query or a command. `each` is given each result, to run with the binder.
    pub fn run(&self, request: &Request, mut each: impl FnMut(&mut Binder, Table) -> Result<()>) -> Result<()> {
        let mut run = || {
            if !kql_syntax::is_command(&request.text) {
                let statements = kql_syntax::query(&request.text)?;
                return self.reading(|| {
                    let mut binder = self.binder_for(request);
                    let results = binder.query(&statements, &self.scope())?;
                    check_options(&binder.options)?;
                    results.into_iter().try_for_each(|it| each(&mut binder, it))
                });
            }
            let command = kql_syntax::command(&request.text)?;
            let perform = || self.perform(&command, &request.text);
            let report = match command.action {
                Action::Show(_) => self.reading(perform)?,
                _ if request.options.flag("request_readonly") == Some(true) => {
                    return Err(Error::new(ErrorKind::Denied, "The request is read-only"));
                }
                // A script that fails keeps what it has done.
                Action::Script(_) => self.writing(|| Ok(perform()))??,
                _ => self.writing(perform)?,
            };
            self.reading(|| {
                let mut binder = self.binder_for(request);
                let table = binder.values(&report.schema, report.rows);
                let table =
                    command.then.iter().try_fold(table, |table, it| binder.subquery(table, it, &self.scope()))?;
                each(&mut binder, table)
            })
        };
        run().map_err(|it| it.located(&request.text))
    }

    /// Runs the commands of a file such as `DatabaseSchema.kql`: all of them, or none.
    pub fn apply(&self, script: &str) -> Result<()> {
        let all = || kql_syntax::script(script)?.iter().try_for_each(|it| self.perform(it, script).map(drop));
        all().map_err(|it| it.located(script))
    }

    pub fn reading<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.platform.store().begin()?;
        let outcome = work();
        self.platform.store().roll_back()?;
        outcome
    }

    pub fn writing<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if !self.platform.may_write() {
            let (principal, database) = (self.platform.principal(), &self.database.name);
            return Err(Error::new(
                ErrorKind::Denied,
                format_args!("Principal '{principal}' is not authorized to write database '{database}'"),
            ));
        }
        let outcome = self.locked(work);
        if !self.unrecorded.borrow().is_empty() {
            self.locked(|| self.record())?;
        }
        outcome
    }

    /// Undoes the work at its end, to learn only if it can be done.
    pub fn rehearsing<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.reading(|| self.lock().and_then(|()| work()))
    }

    fn locked<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let store = self.platform.store();
        store.begin()?;
        let outcome = self.lock().and_then(|()| work());
        if outcome.is_ok() { store.commit() } else { store.roll_back() }?;
        outcome
    }

    fn lock(&self) -> Result<()> {
        let store = self.platform.store();
        Ok(store.lock(&self.space(), "database", true).and_then(|_| store.refresh())?)
    }

    /// Undoes the work if it fails.
    pub(crate) fn attempt<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let store = self.platform.store();
        let (savepoint, outcome) = (store.savepoint()?, work());
        if outcome.is_err() {
            store.roll_back_to(savepoint)?;
        }
        store.release(savepoint)?;
        outcome
    }

    pub fn binder(&self) -> Binder<'_> {
        Binder::new(self)
    }

    fn binder_for(&self, request: &Request) -> Binder<'_> {
        let mut binder = self.binder();
        (binder.parameters, binder.options) = (request.parameters.clone(), request.options.clone());
        binder.apply_options();
        binder
    }

    pub fn scope(&self) -> Scope {
        Scope::of(&self.database.id)
    }

    /// Of tables and views.
    pub fn names(&self) -> Result<Vec<String>> {
        let all = self.entities(&self.database.id)?.into_iter();
        Ok(all.filter(|it| matches!(it.class(), Class::Table | Class::View)).map(|it| it.name).collect())
    }

    /// `None` if there is no such table.
    pub fn schema(&self, table: &str) -> Result<Option<Schema>> {
        self.find(Class::Table, table)?.map(|it| Ok(it.table()?.schema())).transpose()
    }

    pub(crate) fn relation(&self, table: &StoredTable, since: Option<i64>) -> Result<Relation> {
        Ok(Relation {
            source: Source::Managed { table: table.id, as_of: None },
            columns: table
                .columns
                .iter()
                .map(|it| (it.name.clone(), it.data_type, it.id, it.data_type.stored()))
                .collect(),
            ingestion: Some((INGESTED_AT, since)),
            rows: Some(self.platform.store().count_rows(table.id)?),
            holds_json: false,
        })
    }

    /// Queries see these rows as those of the table `name`.
    pub(crate) fn replacing<T>(&self, name: &str, rows: Relation, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let outer = self.replaced.replace(Some((name.into(), rows)));
        let outcome = work();
        self.replaced.replace(outer);
        outcome
    }

    pub(crate) fn external(&self, entity: &Entity) -> Result<Relation> {
        let Body::External { location, columns: declared } = &entity.body else {
            return Err(missing(Class::ExternalTable, &entity.name));
        };
        self.delta_table(location, declared)
    }

    fn delta_table(&self, location: &str, declared: &[(String, Type)]) -> Result<Relation> {
        let (id, held) = self.platform.attach_table(location)?;
        let all = (0..).zip(held).filter_map(|(field, (name, held))| Some((name, Type::holding(held)?, field, held)));
        let mut columns = Vec::from_iter(all);
        if !declared.is_empty() {
            let find = |(name, wanted): &(String, Type)| {
                let found = columns.iter().find(|it| it.0 == *name).ok_or_else(|| missing(Class::Column, name))?;
                Ok((name.clone(), *wanted, found.2, found.3))
            };
            columns = declared.iter().map(find).collect::<Result<_>>()?;
        }
        Ok(Relation { source: Source::Attached(id), columns, ingestion: None, rows: None, holds_json: false })
    }
}

/// The others are limits, which the caller applies, or cannot change a result.
fn check_options(options: &Options) -> Result<()> {
    let changes_rows = |name: &&String| {
        ["query_datetimescope", "query_cursor", "query_datascope"].iter().any(|it| name.starts_with(it))
    };
    options
        .0
        .iter()
        .map(|it| &it.0)
        .find(changes_rows)
        .map_or(Ok(()), |it| Err(Error::unsupported(format_args!("the option '{it}'"))))
}

impl Surroundings for Session<'_> {
    fn store(&self) -> &dyn Connection {
        self.platform.store()
    }

    fn now(&self) -> i64 {
        self.platform.now()
    }

    fn random(&self) -> fn() -> u64 {
        self.platform.random()
    }

    fn principal(&self) -> String {
        self.platform.principal()
    }

    fn database(&self, name: &str) -> Result<String> {
        let own = [&self.database.id, &self.database.name].iter().any(|it| *it == name).then(|| self.database.clone());
        let found = own.map_or_else(|| self.platform.database(name), |it| Ok(Some(it)))?;
        // Its schema may have been applied just now.
        self.platform.store().refresh()?;
        Ok(found.ok_or_else(|| Error::semantic(format_args!("Failed to resolve database named '{name}'")))?.id)
    }

    fn database_name(&self, database: &str) -> Result<String> {
        let other = || Ok(self.platform.database(database)?.ok_or_else(|| missing(Class::Database, database))?.name);
        if database == self.database.id { Ok(self.database.name.clone()) } else { other() }
    }

    fn entity(&self, database: &str, name: &str) -> Result<Option<kql_query::Entity>> {
        if let Some((_, rows)) =
            self.replaced.borrow().as_ref().filter(|it| it.0 == name && database == self.database.id)
        {
            return Ok(Some(kql_query::Entity::Table(rows.clone())));
        }
        let Some(entity) = self.lookup(database, Class::Table, name)? else { return Ok(None) };
        Ok(match &entity.body {
            Body::Table(table) => {
                Some(kql_query::Entity::Table(self.relation(table, self.kept_since(database, &entity)?)?))
            }
            Body::Function { text, .. } => Some(kql_query::Entity::Function(text.clone())),
            Body::View(view) if !view.is_enabled => {
                return Err(Error::semantic(format_args!("The materialized view '{name}' is disabled")));
            }
            Body::View(view) => Some(kql_query::Entity::View(view.for_queries())),
            Body::Database | Body::External { .. } => None,
        })
    }

    fn table_names(&self, database: &str) -> Result<Vec<String>> {
        let is_read = |it: &Entity| it.class() == Class::Table || it.policies.contains_key(crate::commands::AS_VIEW);
        Ok(self.entities(database)?.into_iter().filter(is_read).map(|it| it.name).collect())
    }

    fn external_table(&self, database: &str, name: &str) -> Result<Relation> {
        if let Some(found) = self.lookup(database, Class::ExternalTable, name)? {
            return self.external(&found);
        }
        let absent = || Error::semantic(format_args!("Failed to resolve external table named '{name}'"));
        self.delta_table(&self.platform.shortcut(database, name)?.ok_or_else(absent)?, &[])
    }

    fn external_data(
        &self,
        binder: &mut Binder,
        schema: &Schema,
        locations: &[String],
        options: &Options,
    ) -> Result<Table> {
        if binder.is_dry {
            return Ok(binder.values(schema, []));
        }
        let mapping = options.text("ingestionMapping");
        let files = locations
            .iter()
            .map(|it| self.decode(binder, schema, &Data::File(it), mapping, options))
            .collect::<Result<_>>()?;
        binder.union(files, false).and_then(|it| binder.materialize(it))
    }
}
