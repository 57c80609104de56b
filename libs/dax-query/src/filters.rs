//! The filter context.
//!
//! A table that is used as a filter stays a description of its rows, so that no fact table is fetched to be one.

use crate::lists::picked;
use crate::routes::Changes;
use crate::schema::{ColumnId, TableId};
use dax_values::Value;
use std::hash::{BuildHasher, Hash, Hasher};
use std::rc::Rc;

pub type Row = Rc<[Value]>;
pub type Columns = Rc<[ColumnId]>;

/// Sorted, with no two alike.
#[derive(Eq, PartialEq)]
pub struct Tuples {
    hash: u64,
    pub rows: Vec<Row>,
}

/// The combinations that some columns may have.
#[derive(Clone, Eq, Hash, PartialEq)]
pub struct Constraint {
    pub columns: Columns,
    pub tuples: Rc<Tuples>,
}

/// The rows of a table of the model that some filters leave.
#[derive(Clone, Eq, Hash, PartialEq)]
pub struct Selection {
    pub table: TableId,
    pub filters: Filters,
    /// Whether it includes the row that stands for unmatched keys, if the table has one.
    pub has_blank_row: bool,
    /// Whether its one filter lists rows that are known to exist.
    pub is_listed: bool,
}

#[derive(Clone, Eq, Hash, PartialEq)]
pub struct Filter {
    /// A selection's are those of its expanded table from which it has not been lifted.
    pub columns: Columns,
    pub allowed: Allowed,
    /// Whether it comes from a current row or group.
    pub is_in_scope: bool,
}

#[derive(Clone, Eq, Hash, PartialEq)]
pub enum Allowed {
    Tuples(Rc<Tuples>),
    Rows(Selection),
}

#[derive(Clone, Default, Eq, Hash, PartialEq)]
pub struct Filters {
    pub list: Rc<Vec<Filter>>,
    pub changes: Changes,
}

impl Tuples {
    pub fn new(rows: impl IntoIterator<Item = Row>) -> Rc<Self> {
        let mut rows = Vec::from_iter(rows);
        rows.sort();
        rows.dedup();
        Rc::new(Self { hash: foldhash::fast::FixedState::default().hash_one(&rows), rows })
    }

    pub fn contains(&self, tuple: &[Value]) -> bool {
        self.rows.binary_search_by(|it| it[..].cmp(tuple)).is_ok()
    }

    /// Whether the blank row passes.
    pub fn has_blank(&self) -> bool {
        self.rows.first().is_some_and(|it| it.iter().all(Value::is_blank))
    }

    pub fn project<'a>(rows: impl IntoIterator<Item = &'a Row>, positions: &[usize]) -> Rc<Self> {
        let is_whole = |row: &Row| positions.iter().copied().eq(0..row.len());
        Self::new(rows.into_iter().map(|it| if is_whole(it) { it.clone() } else { picked(it, positions).into() }))
    }
}

impl Hash for Tuples {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

impl Selection {
    pub fn new(table: TableId, filters: Filters) -> Self {
        Self { table, filters, has_blank_row: false, is_listed: false }
    }

    pub fn narrowed(&self, filter: Filter) -> Self {
        Self { filters: self.filters.with([filter]), is_listed: false, ..self.clone() }
    }
}

impl Filter {
    pub fn new(columns: Columns, tuples: Rc<Tuples>) -> Self {
        Self { columns, allowed: Allowed::Tuples(tuples), is_in_scope: false }
    }

    pub fn of_row(columns: Columns, row: Row) -> Self {
        Self::new(columns, Tuples::new([row]))
    }

    pub fn in_scope(self) -> Self {
        Self { is_in_scope: true, ..self }
    }

    /// What it says of those of its columns that are wanted, if there are any.
    pub fn only(&self, is_wanted: impl Fn(ColumnId) -> bool) -> Option<Self> {
        match self.columns.iter().filter(|it| is_wanted(**it)).count() {
            0 => return None,
            all if all == self.columns.len() => return Some(self.clone()),
            _ => {}
        }
        let positions = Vec::from_iter((0..self.columns.len()).filter(|it| is_wanted(self.columns[*it])));
        let allowed = match &self.allowed {
            Allowed::Tuples(tuples) => Allowed::Tuples(Tuples::project(&tuples.rows, &positions)),
            rows => rows.clone(),
        };
        Some(Self { columns: picked(&self.columns, &positions).into(), allowed, is_in_scope: self.is_in_scope })
    }
}

impl Filters {
    /// Under the same relationships.
    pub fn replaced(&self, list: impl IntoIterator<Item = Filter>) -> Self {
        Self { list: Rc::new(Vec::from_iter(list)), changes: self.changes.clone() }
    }

    pub fn with(&self, more: impl IntoIterator<Item = Filter>) -> Self {
        self.replaced(self.list.iter().cloned().chain(more))
    }

    pub fn only(&self, is_wanted: impl Fn(ColumnId) -> bool) -> Self {
        match self.touches(|it| !is_wanted(it)) {
            true => self.replaced(self.list.iter().filter_map(|it| it.only(&is_wanted))),
            false => self.clone(),
        }
    }

    pub fn without(&self, columns: &[ColumnId]) -> Self {
        self.only(|it| !columns.contains(&it))
    }

    pub fn touches(&self, is_meant: impl Fn(ColumnId) -> bool) -> bool {
        self.list.iter().any(|filter| filter.columns.iter().any(|it| is_meant(*it)))
    }
}
