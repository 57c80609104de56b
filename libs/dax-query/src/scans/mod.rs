//! Reads a table under many filter contexts at once.
//!
//! Contexts that constrain the same columns share a plan. A constraint that is the same in all of them is its
//! condition, and one that differs becomes its grouping. Each context then adds up the groups that it allows.

mod matching;
mod planner;
mod propagation;
mod sums;

use crate::bound::Held;
use crate::engine::Engine;
use crate::filters::{Constraint, Filters, Row, Selection};
use crate::lists::{by_kind, once_each, picked};
use crate::schema::{ColumnId, TableId};
use dax_values::{Operator, Result, Value};
pub use planner::{RowExpr, Total};
use propagation::Visible;
use std::rc::Rc;
pub use sums::Sums;

#[derive(Clone, Copy)]
pub struct Want<'a> {
    /// Of the expanded table.
    pub columns: &'a [ColumnId],
    /// They follow the columns in each row. With no columns there is at most one row.
    pub totals: &'a [Total],
    /// Otherwise each row comes, in no particular order.
    pub is_grouped: bool,
}

#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub enum BlankRow {
    Never,
    IfAny,
    /// Wherever a table could have one. It spares a scan of the tables on the many side.
    Assumed,
}

impl<'a> Want<'a> {
    pub fn groups(columns: &'a [ColumnId]) -> Self {
        Self { columns, totals: &[], is_grouped: true }
    }
}

impl Engine<'_> {
    pub fn scan(&self, table: TableId, contexts: &[Filters], want: Want, blank_row: BlankRow) -> Result<Vec<Held>> {
        self.scan_within(table, contexts, want, blank_row, 0)
    }

    /// The selections are of one table.
    pub fn select(&self, selections: &[Selection], want: Want) -> Result<Vec<Held>> {
        by_kind(selections.iter().map(|it| (it.table, it.has_blank_row)), |(table, has_blank_row), members| {
            let contexts = Vec::from_iter(members.iter().map(|it| selections[*it].filters.clone()));
            self.scan(*table, &contexts, want, if *has_blank_row { BlankRow::IfAny } else { BlankRow::Never })
        })
    }

    pub fn rows(&self, selections: &[Selection]) -> Result<Vec<Held>> {
        let columns = Vec::from_iter(selections.iter().take(1).flat_map(|it| self.schema.columns(it.table)));
        self.select(selections, Want { columns: &columns, totals: &[], is_grouped: false })
    }

    /// The sorted combinations that columns of one table have under no filter.
    pub fn all_values(&self, columns: &[ColumnId], blank_row: BlankRow) -> Result<Held> {
        let table = self.schema.owner(columns[0]);
        Ok(self.scan(table, &[Filters::default()], Want::groups(columns), blank_row)?.remove(0))
    }

    fn scan_within(
        &self,
        table: TableId,
        contexts: &[Filters],
        want: Want,
        blank_row: BlankRow,
        depth: usize,
    ) -> Result<Vec<Held>> {
        once_each(
            contexts,
            |it| it,
            |contexts| {
                by_kind(contexts.iter().map(|it| &it.changes), |_, members| {
                    let contexts = Vec::from_iter(members.iter().map(|it| contexts[*it].clone()));
                    once_each(
                        &self.visible(table, &contexts, depth)?,
                        |it| it,
                        |all| {
                            let shape =
                                |it: &&Visible| Vec::from_iter(it.constraints.iter().map(|it| it.columns.clone()));
                            let found = by_kind(all.iter().map(shape), |_, members| {
                                self.gather_once(table, &contexts[0], &picked(&all, members), want)
                            })?;
                            let complete =
                                |(rows, it)| self.with_blank_row(table, &contexts[0], it, want, blank_row, rows);
                            found.into_iter().zip(all).map(complete).collect()
                        },
                    )
                })
            },
        )
    }

    /// With a blank row, the only total is the number of rows.
    fn with_blank_row(
        &self,
        table: TableId,
        under: &Filters,
        visible: &Visible,
        want: Want,
        blank_row: BlankRow,
        mut rows: Vec<Row>,
    ) -> Result<Held> {
        let passes = |constraints: &Vec<Constraint>| constraints.iter().all(|it| it.tuples.has_blank());
        let is_alike =
            want.is_grouped && rows.first().is_some_and(|it| it[..want.columns.len()].iter().all(Value::is_blank));
        let is_added = blank_row != BlankRow::Never
            && !(is_alike && want.totals.is_empty())
            && !visible.hides_blank_row
            && passes(&visible.constraints)
            && self.schema.keys(table).next().is_some()
            && self.security(table, &under.changes)?.is_none_or(|roles| roles.iter().any(passes))
            && (blank_row == BlankRow::Assumed || self.database.has_blank_row(table)?);
        if is_added {
            let counted = if is_alike { rows.remove(0).last().cloned() } else { None };
            let count = Operator::Add.apply(&counted.unwrap_or_default(), &1.into())?;
            let blanks = want.columns.iter().map(|_| Value::Blank);
            rows.insert(0, blanks.chain(want.totals.iter().map(|_| count.clone())).collect());
        }
        Ok(Rc::new(rows))
    }
}
