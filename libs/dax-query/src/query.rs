//! A whole query: its definitions, and each `EVALUATE` with its order.

use crate::binder::{Binder, Bound};
use crate::bound::{Field, Rows, Scalar, Shape, Table};
use crate::context::Context;
use crate::engine::Engine;
use crate::filters::Row;
use crate::functions::{Blanks, Order};
use crate::storage::Database;
use dax_syntax::ast::{Evaluate, Query};
use dax_values::{Error, Result};
use std::rc::Rc;

/// Whoever asks.
#[derive(Default)]
pub struct Reader {
    pub name: String,
    pub id: String,
    /// Positions among the model's roles. With none, every row is visible.
    pub roles: Vec<usize>,
}

pub struct Answer {
    /// `Table[Column]`, or `[Name]`.
    pub columns: Vec<String>,
    pub rows: Rc<Vec<Row>>,
}

impl Database<'_> {
    /// An answer for each `EVALUATE`.
    pub fn query(&self, text: &str, reader: &Reader) -> Result<Vec<Answer>> {
        let run = |query: Query| {
            let mut binder = Binder::new(self, reader);
            let tables = binder.query(&query)?;
            let program = binder.finish()?;
            let engine = Engine::new(self, &program, reader);
            let answer = |it: &Table| {
                let rows = it.held(&engine, &[Context::default()])?.remove(0);
                Ok(Answer { columns: it.shape.fields.iter().map(Field::title).collect(), rows })
            };
            tables.iter().map(answer).collect()
        };
        dax_syntax::query(text, &|table, column| self.schema.variation(table, column))
            .and_then(run)
            .map_err(|it| it.within(text, |line, column| format!("Query ({line}, {column})")))
    }
}

impl Binder<'_> {
    fn query(&mut self, query: &Query) -> Result<Vec<Table>> {
        self.frame.is_in_query = true;
        for it in &query.measures {
            let missing = || Error::invalid(format_args!("Cannot find the table '{}'.", it.table)).at(it.body.at);
            self.define_measure(self.schema.find_table(&it.table).ok_or_else(missing)?, &it.name, &it.body);
        }
        for (id, (name, value)) in query.variables.iter().enumerate() {
            let global = match self.bind(value)? {
                Bound::Table(table) => Bound::Table(once(id, table)),
                Bound::Scalar(scalar) => {
                    let shape = Shape::new(self.schema, vec![Field::named(name)]);
                    let table = once(id, Table::computed(shape, vec![scalar], |row| Ok(vec![row.into()])));
                    Bound::Scalar(Scalar::new(move |engine, contexts| {
                        table.map_held(engine, contexts, |it| Ok(it[0][0].clone()))
                    }))
                }
            };
            self.globals.push((name.clone(), global));
        }
        query.statements.iter().map(|it| self.statement(it)).collect()
    }

    fn statement(&mut self, statement: &Evaluate) -> Result<Table> {
        let table = self.table(&statement.table)?;
        for column in table.shape.lineage.iter() {
            self.check_permitted(self.schema.owner(*column), Some(*column))?;
        }
        if statement.start.len() > statement.order.len() {
            return Err(Error::invalid("START AT has more values than ORDER BY has keys.").at(statement.start[0].at));
        }
        if statement.order.is_empty() {
            return Ok(table);
        }
        let (shape, start) = (table.shape.clone(), self.scalars(&statement.start)?);
        let keys = self
            .over(table, |binder| statement.order.iter().map(|it| binder.scalar(&it.0)).collect::<Result<Vec<_>>>())?;
        let order = Order(statement.order.iter().map(|it| (it.1, Blanks::Lowest)).collect());
        Ok(Table::holding(shape, move |engine, contexts| {
            let start = crate::bound::evaluate_all(&start, engine, contexts)?.remove(0);
            keys.map(engine, contexts, |pass| {
                let wanted = order
                    .sorted(&pass.results)
                    .into_iter()
                    .filter(|it| order.compare(&pass.results[*it], &start).is_ge());
                Ok(Rc::new(wanted.map(|it| pass.rows[it].clone()).collect()))
            })
        }))
    }
}

/// Evaluated under no filter, when it is first needed.
fn once(id: usize, table: Table) -> Table {
    Table::new(table.shape.clone(), move |engine, contexts| {
        let known = engine.globals.borrow().get(&id).cloned();
        let rows: Rows =
            known.map_or_else(|| table.evaluate(engine, &[Context::default()]).map(|mut it| it.remove(0)), Ok)?;
        engine.globals.borrow_mut().insert(id, rows.clone());
        Ok(vec![rows; contexts.len()])
    })
}
