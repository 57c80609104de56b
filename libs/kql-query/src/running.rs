//! Runs plans, and answers the engine's calls.

use crate::{Binder, Column, Row, Scalar, Table};
use kql_values::{Error, Result, Type, Value};
use relational::Value as Stored;
use relational::plan::{ColumnId, Field, FunctionId, Plan, Source};
use relational::store::{Answer, Contention, Destination, Space, Step, StoredColumn, TableDefinition, TableId, Write};
use std::rc::Rc;

/// That one batch of rows may expand to.
const MAX_EXPANDED_VALUES: usize = 16 << 20;
/// Of a query whose rows are needed to bind another. It is Kusto's for `in`.
const MAX_HELD_ROWS: u64 = 1_000_000;

pub(crate) type Expander = Rc<dyn Fn(&[Value], &mut Sink) -> Result<()>>;

pub(crate) enum Callback {
    Scalar { inputs: Vec<Form>, program: Scalar },
    Rows { inputs: Vec<Form>, outputs: Vec<Type>, run: Expander },
}

pub(crate) enum Form {
    Single(Type),
    Packed(Vec<Type>),
}

/// Takes the rows that one row expands to, and numbers them in a last column.
pub(crate) struct Sink<'a> {
    outputs: &'a [Type],
    answer: Answer,
    origin: u32,
    index: i64,
}

impl Sink<'_> {
    pub fn push(&mut self, row: impl IntoIterator<Item = Value>) -> Result<()> {
        if self.answer.origins.len() * self.answer.columns.len() >= MAX_EXPANDED_VALUES {
            return Err(Error::limit(format_args!("An operator makes over {MAX_EXPANDED_VALUES} values at once")));
        }
        let cells = row.into_iter().zip(self.outputs).map(|(value, data_type)| value.store(*data_type));
        self.answer.columns.iter_mut().zip(cells.chain([self.index.into()])).for_each(|(all, cell)| all.push(cell));
        self.answer.origins.push(self.origin);
        self.index += 1;
        Ok(())
    }
}

impl Form {
    fn load(&self, stored: Stored) -> Result<Value> {
        Ok(match (self, stored) {
            (Self::Single(data_type), stored) => Value::load(stored, *data_type),
            (Self::Packed(fields), Stored::Bytes(bytes)) => {
                let values = relational::unpack(&bytes).map_err(Error::failed)?.into_iter();
                Value::array(values.zip(fields.iter().cycle()).map(|(stored, field)| Value::load(stored, *field)))
            }
            (Self::Packed(_), _) => Vec::new().into(),
        })
    }
}

impl Callback {
    fn answer(&self, rows: u32, arguments: Vec<Vec<Stored>>) -> Result<Answer> {
        let (Self::Scalar { inputs, .. } | Self::Rows { inputs, .. }) = self;
        let outputs = if let Self::Rows { outputs, .. } = self { &outputs[..] } else { &[] };
        let answer = Answer { columns: vec![Vec::new(); outputs.len() + 1], origins: Vec::new() };
        let mut sink = Sink { outputs, answer, origin: 0, index: 0 };
        let (mut columns, mut row) = (Vec::from_iter(arguments.into_iter().map(Vec::into_iter)), Vec::new());
        for origin in 0..rows {
            row.clear();
            for (column, form) in columns.iter_mut().zip(inputs) {
                row.push(form.load(column.next().unwrap_or_default())?);
            }
            (sink.origin, sink.index) = (origin, 0);
            match self {
                Self::Scalar { program, .. } => {
                    sink.answer.columns[0].push(program.evaluate(&row)?.store(program.data_type))
                }
                Self::Rows { run, .. } => run(&row, &mut sink)?,
            }
        }
        Ok(sink.answer)
    }
}

impl Binder<'_> {
    pub(crate) fn register(&mut self, callback: Callback) -> FunctionId {
        self.callbacks.push(callback);
        self.callbacks.len() as FunctionId - 1
    }

    fn execute(
        &mut self,
        plan: Plan,
        destination: Destination,
        on_rows: &mut dyn FnMut(Vec<Vec<Stored>>) -> Result<()>,
    ) -> Result<u64> {
        if self.is_dry {
            self.is_guessing = true;
            return Ok(0);
        }
        let mut execution = self.surroundings.store().execute(plan, destination)?;
        loop {
            match execution.step()? {
                Step::Rows(rows) => on_rows(rows)?,
                Step::Call { function, rows, arguments } => {
                    execution.answer(Some(self.callbacks[function as usize].answer(rows, arguments)?))?;
                }
                Step::Done(count) => return Ok(count),
            }
        }
    }

    /// Gives the rows as the engine holds them.
    pub fn stream(&mut self, table: Table, mut on_rows: impl FnMut(Vec<Vec<Stored>>) -> Result<()>) -> Result<u64> {
        let columns = table.ids();
        self.execute(table.sorted(), Destination::Caller(columns), &mut on_rows)
    }

    /// To the session's client, or to a connector's reader.
    pub fn deliver(&mut self, table: Table) -> Result<u64> {
        let columns = table.ids();
        self.execute(table.sorted(), Destination::Client(columns), &mut |_| Ok(()))
    }

    pub fn rows(&mut self, table: Table) -> Result<Vec<Row>> {
        let (types, mut all) = (table.types(), Vec::new());
        let load = |row: Vec<Stored>| row.into_iter().zip(&types).map(|(cell, it)| Value::load(cell, *it)).collect();
        let count = self.stream(table.take(MAX_HELD_ROWS + 1), |rows| {
            all.extend(rows.into_iter().map(load));
            Ok(())
        })?;
        if count > MAX_HELD_ROWS {
            return Err(Error::limit(format_args!("A subquery gives over {MAX_HELD_ROWS} values")));
        }
        Ok(all)
    }

    /// Adds the rows, whose columns are in the order of the target's.
    pub fn insert(&mut self, rows: Table, target: TableId) -> Result<u64> {
        let write = Write { table: target, delete: None, insert: rows.ids(), insert_if: None };
        self.execute(rows.sorted(), Destination::Table(write), &mut |_| Ok(()))
    }

    /// Deletes the rows of `target` that the query has kept.
    pub fn delete(&mut self, rows: Table, target: TableId) -> Result<u64> {
        let Some((_, id)) = rows.origin.filter(|it| it.0 == target) else {
            return Err(Error::semantic(
                "The query must read the table itself, with only where, extend, project and take",
            ));
        };
        let write = Write { table: target, delete: Some(id), insert: Vec::new(), insert_if: None };
        self.execute(rows.plan, Destination::Table(write), &mut |_| Ok(()))
    }

    /// Computes the rows once, for a table that is read several times.
    pub fn materialize(&mut self, mut table: Table) -> Result<Table> {
        if self.is_dry {
            return Ok(table);
        }
        let ordinal = table.is_ordered().then(|| self.ordinal(&mut table));
        let kept = Vec::from_iter(table.ids().into_iter().chain(ordinal).chain(table.ingested_at));
        let stored =
            (0..).zip(&kept).map(|(id, it)| StoredColumn { id, name: format!("c{id}"), data_type: self.type_of(*it) });
        let definition = TableDefinition {
            columns: stored.collect(),
            unique: Vec::new(),
            contention: Contention::Table,
            published_as: None,
        };
        let id = self.surroundings.store().create_table(&Space::Scratch, &definition)?;
        self.scratch.push(id);
        let fields = Vec::from_iter(
            definition.columns.iter().map(|it| (self.id(it.data_type), Field::Stored(it.id), it.data_type)),
        );
        let mut ids = Vec::from_iter(fields.iter().map(|it| it.0)).into_iter();
        let columns = table.columns.iter().zip(&mut ids).map(|(column, id)| Column { id, ..column.clone() }).collect();
        let mut read =
            Table::new(Plan::Scan { source: Source::Managed { table: id, as_of: None }, columns: fields }, columns);
        read.order.extend(ordinal.and_then(|_| ids.next()).map(crate::table::ascending));
        let write = Write { table: id, delete: None, insert: kept, insert_if: None };
        let count = self.execute(table.plan, Destination::Table(write), &mut |_| Ok(()))?;
        let (is_small, is_serialized) = (count < crate::table::SMALL_ROWS, table.is_serialized);
        Ok(Table { is_small, is_serialized, ingested_at: ids.next(), graph: table.graph, ..read })
    }
}

impl Table {
    pub(crate) fn ids(&self) -> Vec<ColumnId> {
        self.columns.iter().map(|it| it.id).collect()
    }
}
