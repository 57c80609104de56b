//! What the expressions of one query share while they run, and row-level security.

use crate::binder::Program;
use crate::bound::{Held, Rows};
use crate::context::Context;
use crate::filters::{Allowed, Constraint, Filter, Filters, Selection};
use crate::lists::Map;
use crate::query::Reader;
use crate::routes::{Change, Changes, Reach};
use crate::schema::{Schema, TableId};
use crate::storage::Database;
use dax_values::Result;
use relational::plan::Plan;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// A row is visible if it meets all the constraints of any one role.
pub type Security = Rc<Vec<Vec<Constraint>>>;

pub struct Engine<'a> {
    pub database: &'a Database<'a>,
    pub schema: &'a Schema,
    pub program: &'a Program,
    pub reader: &'a Reader,
    /// The same throughout a query.
    pub now: i64,
    pub results: RefCell<Map<Plan, Held>>,
    pub sums: RefCell<Vec<crate::scans::Sums>>,
    /// Of the query's own variables.
    pub globals: RefCell<Map<usize, Rows>>,
    security: RefCell<Map<(TableId, Changes), Security>>,
    /// While it works out what a role may see.
    is_trusted: Cell<bool>,
}

impl<'a> Engine<'a> {
    pub fn new(database: &'a Database<'a>, program: &'a Program, reader: &'a Reader) -> Self {
        let (results, sums, globals, security, is_trusted) = Default::default();
        let (schema, now) = (&database.schema, database.platform.now());
        Self { database, schema, program, reader, now, results, sums, globals, security, is_trusted }
    }

    pub fn reach(&self, table: TableId, under: &Filters) -> Result<Rc<Reach>> {
        self.database.reach(table, &under.changes)
    }

    pub fn filter_of(&self, selection: Selection) -> Result<Filter> {
        let columns = self.reach(selection.table, &selection.filters)?.columns.clone();
        Ok(Filter { columns, allowed: Allowed::Rows(selection), is_in_scope: false })
    }

    /// `None` if every row is visible.
    pub fn security(&self, table: TableId, changes: &Changes) -> Result<Option<Security>> {
        if self.program.roles.is_empty() || self.is_trusted.get() {
            return Ok(None);
        }
        let used = changes.iter().copied().filter(|it| it.1 == Change::Use);
        let secured =
            self.schema.links.iter().map(|it| Change::Directions(true, it.secures_both_ways || it.is_from_one));
        let key = (table, Rc::new(Vec::from_iter(used.chain(secured.enumerate()))));
        if !self.security.borrow().contains_key(&key) {
            self.is_trusted.set(true);
            let found = self.constraints_by_role(table, &key.1);
            self.is_trusted.set(false);
            self.security.borrow_mut().insert(key.clone(), Rc::new(found?));
        }
        Ok(self.security.borrow().get(&key).cloned().filter(|roles| roles.iter().all(|it| !it.is_empty())))
    }

    fn constraints_by_role(&self, table: TableId, changes: &Changes) -> Result<Vec<Vec<Constraint>>> {
        let mut roles = Vec::new();
        for permitted in &self.program.roles {
            let mut list = Vec::new();
            for rows in permitted {
                let selections = rows.evaluate(self, &[Context::default()])?;
                let selections = selections.iter().filter_map(Rows::selection);
                list.extend(selections.map(|it| {
                    let columns = self.schema.columns(it.table).collect();
                    Filter { columns, allowed: Allowed::Rows(it.clone()), is_in_scope: false }
                }));
            }
            roles.push(Filters { list: Rc::new(list), changes: changes.clone() });
        }
        Ok(self.visible(table, &roles, 0)?.into_iter().map(|it| it.constraints).collect())
    }
}
