//! The commands that add and remove rows.

use crate::catalog::missing;
use crate::ingestion::check_types;
use crate::{Data, Report, Session};
use kql_query::{Binder, Table};
use kql_syntax::ast::{Options, Statement};
use kql_syntax::command::{Class, Fill, Verb};
use kql_values::{Error, Result};

impl Session<'_> {
    pub(super) fn load(&self, table: &str, data: &[Data], properties: &Options) -> Result<Report> {
        self.ingest(table, data, properties)?;
        let rows = data.iter().map(|it| {
            let item = if let Data::File(url) = it { url.split(['?', ';']).next() } else { Some("inproc") };
            vec![self.new_id().into(), item.into(), false.into(), self.new_id().into()]
        });
        Ok(Report::new("ExtentId:guid ItemLoaded HasErrors:bool OperationId:guid", rows))
    }

    pub fn clear(&self, name: &str) -> Result<()> {
        let mut entity = self.get(Class::Table, name)?;
        let table = entity.table_mut()?;
        table.tags.clear();
        self.platform.store().truncate_table(table.id)?;
        self.save(&entity)?;
        self.rebuild_views_of(name)
    }

    pub(super) fn fill(&self, how: Fill, name: &str, query: &[Statement], properties: &Options) -> Result<Report> {
        let mut binder = self.binder();
        let mut rows = binder.query(query, &self.scope())?.remove(0);
        match (self.schema(name)?, how) {
            (Some(_), Fill::Set) => return Err(Error::semantic(format_args!("The table '{name}' exists"))),
            (None, Fill::Append) => return Err(missing(Class::Table, name)),
            (None, _) => self.define_table(Verb::Create, name, &rows.schema(), properties)?,
            (Some(mut schema), _) => {
                if how == Fill::SetOrReplace {
                    // The query may read the table.
                    rows = binder.materialize(rows)?;
                    self.clear(name)?;
                }
                if how == Fill::SetOrReplace && properties.flag("recreate_schema") == Some(true) {
                    self.define_table(Verb::Alter, name, &Vec::new(), properties)?;
                    schema = rows.schema();
                } else if properties.flag("extend_schema") == Some(true) {
                    schema.extend(rows.schema().into_iter().skip(schema.len()));
                }
                self.define_table(Verb::AlterMerge, name, &schema, properties)?;
            }
        }
        let count = self.append_query(&mut binder, name, rows, properties)?;
        Ok(Report::new(
            "ExtentId:guid RowCount:long",
            (count > 0).then(|| vec![self.new_id().into(), (count as i64).into()]),
        ))
    }

    fn append_query(&self, binder: &mut Binder, name: &str, rows: Table, properties: &Options) -> Result<u64> {
        let entity = self.get(Class::Table, name)?;
        check_types(&rows.schema(), &entity.table()?.schema())?;
        self.append(binder, entity, rows, properties)
    }

    fn delete(&self, binder: &mut Binder, name: &str, rows: Table) -> Result<u64> {
        let count = binder.delete(rows, self.get(Class::Table, name)?.table()?.id)?;
        if count > 0 {
            self.rebuild_views_of(name)?;
        }
        Ok(count)
    }

    /// With `whatif`, the work is counted and undone.
    fn unless_tried<T>(&self, properties: &Options, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let store = self.platform.store();
        let (savepoint, outcome) = (store.savepoint()?, work()?);
        if properties.flag("whatif") == Some(true) {
            store.roll_back_to(savepoint)?;
        }
        store.release(savepoint)?;
        Ok(outcome)
    }

    pub(super) fn delete_records(&self, name: &str, query: &[Statement], properties: &Options) -> Result<Report> {
        let mut binder = self.binder();
        let rows = binder.query(query, &self.scope())?.remove(0);
        let count = self.unless_tried(properties, || self.delete(&mut binder, name, rows))? as i64;
        let row = (count > 0).then(|| vec![self.new_id().into(), self.new_id().into(), count.into()]);
        Ok(Report::new("OriginalExtentId:guid ResultExtentId:guid RecordsMatchPredicate:long", row))
    }

    pub(super) fn update_records(
        &self,
        name: &str,
        [delete, append]: [&str; 2],
        query: &[Statement],
        properties: &Options,
    ) -> Result<Report> {
        let mut binder = self.binder();
        let (old, new) =
            (binder.named_table(query, &self.scope(), delete)?, binder.named_table(query, &self.scope(), append)?);
        let new = binder.materialize(new)?;
        let both = || {
            Ok([
                ("Delete", self.delete(&mut binder, name, old)?),
                ("Append", self.append_query(&mut binder, name, new, properties)?),
            ])
        };
        let rows = self
            .unless_tried(properties, both)?
            .map(|it| vec![name.into(), it.0.into(), self.new_id().into(), (it.1 as i64).into()]);
        Ok(Report::new("Table Action ExtentId:guid RowCount:long", rows))
    }
}
