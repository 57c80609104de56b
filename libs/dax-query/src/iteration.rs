//! Evaluates an expression for each row of a table, in every context at once.
//!
//! A table of the model is not fetched whole if it need not be: the rows that agree in the columns that the expression
//! uses are taken as one, with their number.

use crate::binder::{Binder, RowScope, Scope};
use crate::bound::{Form, Held, Rows, Scalar, Table, evaluate_all, fetch};
use crate::context::{Context, Entry, Mark};
use crate::engine::Engine;
use crate::filters::{Filter, Row, Tuples};
use crate::functions::Transition;
use crate::lists::{once_each, picked};
use crate::scans::{Total, Want};
use crate::schema::ColumnId;
use dax_values::{Error, ErrorKind, Result, Value};
use std::rc::Rc;

/// Of the contexts that are evaluated together, unless one table alone has more rows.
const BATCH: usize = 1 << 20;

pub struct Loop<T> {
    pub table: Table,
    pub body: T,
    /// Those that the body uses, if the table is the model's.
    pub columns: Vec<ColumnId>,
    /// Of each field, among `columns`.
    places: Rc<[usize]>,
    /// The scope of its rows.
    pub scope: usize,
    reads_scopes: bool,
    reads_filters: bool,
    outer: Transition,
}

/// One table's rows, and the body's result for each.
pub struct Pass<R> {
    pub rows: Held,
    pub results: Vec<R>,
    /// Then a row has only the loop's `columns`, and the number of rows that it stands for.
    is_compressed: bool,
}

#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Need {
    Rows,
    /// Only the results, and how often each occurs.
    Results,
}

impl Binder<'_> {
    pub fn over<T>(&mut self, table: Table, bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<Loop<T>> {
        let (scope, outer) = (self.frame.scopes.len(), self.pending_transition());
        let before =
            (std::mem::replace(&mut self.frame.outermost, scope), std::mem::take(&mut self.frame.reads_filters));
        let row = RowScope { shape: table.shape.clone(), keeps_filters: table.keeps_filters, used: Vec::new() };
        let (body, row) = self.scoped(Scope::Row(row), bind)?;
        let mut used = if let Some(Scope::Row(row)) = row { row.used } else { Vec::new() };
        used.sort_unstable();
        used.dedup();
        let (reads_scopes, reads_filters) = (self.frame.outermost < scope, self.frame.reads_filters);
        (self.frame.outermost, self.frame.reads_filters) =
            (self.frame.outermost.min(before.0), reads_filters || before.1);
        let columns = used.iter().filter_map(|it| table.shape.fields[*it].lineage).collect();
        let places = (0..table.shape.fields.len()).map(|it| used.binary_search(&it).unwrap_or(0)).collect();
        Ok(Loop { table, body, columns, places, scope, reads_scopes, reads_filters, outer })
    }

    pub fn each_row(&mut self, table: &dax_syntax::ast::Expr, body: &dax_syntax::ast::Expr) -> Result<Loop<Scalar>> {
        let table = self.table(table)?;
        self.over(table, |it| it.scalar(body))
    }
}

impl<T> Loop<T> {
    /// `sources` are the table's rows in each context. Contexts that the body cannot tell apart share a pass.
    pub fn passes<R>(
        &self,
        engine: &Engine,
        (contexts, sources): (&[Context], &[Rows]),
        need: Need,
        evaluate: impl Fn(&[Context]) -> Result<Vec<R>>,
    ) -> Result<Vec<Rc<Pass<R>>>> {
        let tables = fetch(sources, |selections| match need {
            Need::Rows => engine.rows(selections),
            Need::Results => {
                let groups = engine
                    .select(selections, Want { columns: &self.columns, totals: &[Total::Rows], is_grouped: true })?;
                Ok(groups
                    .into_iter()
                    .map(
                        |it| {
                            if it.first().is_some_and(|row| row.last() == Some(&0.into())) {
                                Held::default()
                            } else {
                                it
                            }
                        },
                    )
                    .collect())
            }
        })?;
        let parents = Vec::from_iter(contexts.iter().zip(sources).zip(tables));
        let key = |((context, _), rows): &((&Context, _), Held)| {
            let filters = self.reads_filters.then(|| (context.filters.clone(), context.trail.address()));
            (Rc::as_ptr(rows), self.reads_scopes.then(|| context.scope.address()), filters)
        };
        once_each(&parents, key, |parents| {
            let (mut passes, mut rest) = (Vec::new(), &parents[..]);
            while !rest.is_empty() {
                if engine.database.platform.is_cancelled() {
                    return Err(Error::new(ErrorKind::Cancelled, "The operation was cancelled."));
                }
                let (mut children, mut taken) = (Vec::new(), Vec::new());
                while children.len() < BATCH
                    && let Some(((context, source), rows)) = rest.split_off_first()
                {
                    let is_compressed = need == Need::Results && source.selection().is_some();
                    let mut parent = (*context).clone();
                    if engine.program.has_shadows {
                        parent.trail = parent.trail.with(Mark::Iterated(self.table.shape.clone(), (*source).clone()));
                    }
                    children.extend(
                        rows.iter().map(|row| {
                            parent.with(Entry::Row(row.clone(), is_compressed.then(|| self.places.clone())))
                        }),
                    );
                    taken.push((rows, is_compressed));
                }
                let mut results = evaluate(&children)?.into_iter();
                for (rows, is_compressed) in taken {
                    passes.push(Rc::new(Pass {
                        rows: rows.clone(),
                        results: results.by_ref().take(rows.len()).collect(),
                        is_compressed,
                    }));
                }
            }
            Ok(passes)
        })
    }
}

impl Loop<Scalar> {
    pub fn values(&self, engine: &Engine, contexts: &[Context]) -> Result<Vec<Rc<Pass<Value>>>> {
        self.values_of(engine, contexts, &self.table.evaluate(engine, contexts)?)
    }

    pub fn values_of(&self, engine: &Engine, contexts: &[Context], sources: &[Rows]) -> Result<Vec<Rc<Pass<Value>>>> {
        let run = |contexts: &[Context], sources: &[Rows]| {
            self.passes(engine, (contexts, sources), Need::Results, |it| self.body.evaluate(engine, it))
        };
        if !matches!(self.body.form, Form::Measure) || self.table.keeps_filters {
            return run(contexts, sources);
        }
        // A measure sees only filters, and each row replaces those on its columns. So a rank is not quadratic.
        let seen = self.outer.apply(engine, contexts)?.into_iter().map(|it| it.without(&self.table.shape.lineage));
        let parents = Vec::from_iter(contexts.iter().zip(sources).zip(seen));
        once_each(
            &parents,
            |((context, source), seen)| (context.trail.address(), source.identity(), seen),
            |parents| {
                let (contexts, sources): (Vec<_>, Vec<_>) =
                    parents.iter().map(|it| (it.0.0.clone(), it.0.1.clone())).unzip();
                run(&contexts, &sources)
            },
        )
    }

    /// What `reduce` makes of the results in each context.
    pub fn reduced<R: Clone>(
        passes: &[Rc<Pass<Value>>],
        reduce: impl Fn(&[(Value, u64)]) -> Result<R>,
    ) -> Result<Vec<R>> {
        once_each(passes, Rc::as_ptr, |passes| passes.into_iter().map(|it| reduce(&it.weighted())).collect())
    }

    /// The rows for which the body is true. A table of the model stays unfetched, under one more filter.
    pub fn filtered(self) -> Table {
        let (shape, support, keeps_filters) =
            (self.table.shape.clone(), self.table.support.clone(), self.table.keeps_filters);
        let table = Table::new(shape, move |engine, contexts| {
            let sources = self.table.evaluate(engine, contexts)?;
            let passes = self.values_of(engine, contexts, &sources)?;
            let kept = once_each(&passes, Rc::as_ptr, |passes| passes.into_iter().map(|it| self.kept(it)).collect())?;
            let narrow = |(source, (rows, filter)): (&Rows, (Held, Option<Filter>))| match (source.selection(), filter)
            {
                (Some(selection), Some(filter)) => Rows::Stored(selection.narrowed(filter)),
                (Some(_), None) if !rows.is_empty() => source.clone(),
                _ => Rows::Held(rows),
            };
            Ok(sources.iter().zip(kept).map(narrow).collect())
        });
        table.supported(support).keeping_filters(keeps_filters)
    }

    fn kept(&self, pass: &Pass<Value>) -> Result<(Held, Option<Filter>)> {
        let verdicts = pass.results.iter().map(Value::boolean).collect::<Result<Vec<_>>>()?;
        let rows = picked(&pass.rows, &Vec::from_iter((0..verdicts.len()).filter(|it| verdicts[*it])));
        let is_narrowed = pass.is_compressed && !self.columns.is_empty();
        let filter = is_narrowed.then(|| {
            Filter::new(self.columns[..].into(), Tuples::project(&rows, &Vec::from_iter(0..self.columns.len())))
        });
        Ok((Rc::new(rows), filter))
    }
}

impl Loop<Vec<Scalar>> {
    /// Each whole row, with the values of the expressions.
    pub fn rows(&self, engine: &Engine, contexts: &[Context]) -> Result<Vec<Rc<Pass<Row>>>> {
        let sources = self.table.evaluate(engine, contexts)?;
        self.passes(engine, (contexts, &sources), Need::Rows, |it| evaluate_all(&self.body, engine, it))
    }

    pub fn map<R: Clone>(
        &self,
        engine: &Engine,
        contexts: &[Context],
        convert: impl Fn(&Pass<Row>) -> Result<R>,
    ) -> Result<Vec<R>> {
        once_each(&self.rows(engine, contexts)?, Rc::as_ptr, |passes| {
            passes.into_iter().map(|it| convert(it)).collect()
        })
    }
}

impl Pass<Value> {
    pub fn weighted(&self) -> Vec<(Value, u64)> {
        let weight = |row: &Row| {
            if let (true, Some(Value::Integer(count))) = (self.is_compressed, row.last()) { *count as u64 } else { 1 }
        };
        self.results.iter().cloned().zip(self.rows.iter().map(weight)).collect()
    }
}
