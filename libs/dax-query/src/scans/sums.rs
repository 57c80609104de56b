//! Keeps the sums that a query has found, by the rows that they are of.
//!
//! Invariant: within a query, one filter context has one sum. Two scans add doubles in different orders, and RANKX or
//! an equality would take the difference in the last digit for a real one.

use super::propagation::Visible;
use super::{Total, Want};
use crate::engine::Engine;
use crate::filters::{Filters, Row};
use crate::lists::Map;
use crate::routes::Changes;
use crate::schema::TableId;
use dax_values::Result;

pub struct Sums {
    /// With whether row-level security applied.
    of: (TableId, Changes, Vec<Total>, bool),
    known: Map<Visible, Vec<Row>>,
}

impl Engine<'_> {
    pub(super) fn gather_once(
        &self,
        table: TableId,
        under: &Filters,
        all: &[&Visible],
        want: Want,
    ) -> Result<Vec<Vec<Row>>> {
        if !want.columns.is_empty() || !want.totals.iter().any(|it| matches!(it, Total::Sum(_))) {
            return self.gather(table, under, all, want);
        }
        let of = (table, under.changes.clone(), want.totals.to_vec(), self.security(table, &under.changes)?.is_some());
        let found = self.sums.borrow().iter().position(|it| it.of == of);
        let at = found.unwrap_or_else(|| {
            self.sums.borrow_mut().push(Sums { of, known: Map::default() });
            self.sums.borrow().len() - 1
        });
        let new = Vec::from_iter(all.iter().copied().filter(|it| !self.sums.borrow()[at].known.contains_key(*it)));
        let rows = if new.is_empty() { Vec::new() } else { self.gather(table, under, &new, want)? };
        let known = &mut self.sums.borrow_mut()[at].known;
        known.extend(new.into_iter().cloned().zip(rows));
        Ok(all.iter().map(|it| known[*it].clone()).collect())
    }
}
