//! Read-only cursors. Each holds the rows that its query gave when it was opened.

use crate::edition;
use crate::scope::{Scope, Variables, fold};
use crate::transaction::Work;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use tsql_query::Environment;
use tsql_syntax::ast::{CursorStatement, Expr, Query};
use tsql_system::Listing;
use tsql_values::{Result, SqlError, SqlType};

#[derive(Default)]
pub struct Cursors {
    all: RefCell<HashMap<String, Rc<Cursor>>>,
    /// Of the session's own: how often `CURSOR_CLOSE_ON_COMMIT` has closed every cursor.
    closings: Cell<u64>,
}

struct Cursor {
    query: Query,
    /// As they were when it was declared.
    variables: Variables,
    scrolls: bool,
    /// With the number of closings before it was opened.
    open: RefCell<Option<(Rc<Listing>, u64)>>,
    /// 0 is before the first row.
    position: Cell<i64>,
}

impl Cursors {
    pub fn end_transaction(&self, closes: bool) {
        self.closings.update(|it| it + u64::from(closes));
    }

    fn get(&self, name: &str) -> Option<Rc<Cursor>> {
        self.all.borrow().get(&fold(name)).cloned()
    }
}

impl Scope {
    /// Gives `@@ROWCOUNT`, unless that has been set.
    pub fn use_cursor(&self, statement: &CursorStatement) -> Result<Option<u64>> {
        edition::check_cursor(self.edition())?;
        match statement {
            CursorStatement::Declare { name, options, query } => self.declare_cursor(name, options, query)?,
            CursorStatement::Open(name) => self.open_cursor(&*self.cursor(name)?)?,
            CursorStatement::Fetch { name, direction, offset, into } => {
                return self.fetch(&*self.cursor(name)?, direction, offset.as_ref(), into);
            }
            CursorStatement::Close(name) => {
                let cursor = self.cursor(name)?;
                self.rows_of(&cursor).ok_or_else(not_open)?;
                cursor.open.take();
            }
            CursorStatement::Deallocate(name) => {
                self.cursor(name)?;
                if self.cursors.all.borrow_mut().remove(&fold(name)).is_none() {
                    self.state.cursors.all.borrow_mut().remove(&fold(name));
                }
            }
        }
        Ok(Some(0))
    }

    pub fn cursor_status(&self, place: &str, name: &str) -> i32 {
        let cursor = if place == "global" { self.state.cursors.get(name) } else { self.cursors.get(name) };
        cursor.map_or(-3, |cursor| self.rows_of(&cursor).map_or(-1, |it| i32::from(!it.rows.is_empty())))
    }

    fn cursor(&self, name: &str) -> Result<Rc<Cursor>> {
        let missing = || match name.starts_with('@') {
            true => SqlError::new(
                16_950,
                format!("The variable '{name}' does not currently have a cursor allocated to it."),
            ),
            false => SqlError::new(16_916, format!("A cursor with the name '{name}' does not exist.")),
        };
        self.cursors.get(name).or_else(|| self.state.cursors.get(name)).ok_or_else(missing)
    }

    fn rows_of(&self, cursor: &Cursor) -> Option<Rc<Listing>> {
        let open = cursor.open.borrow();
        open.as_ref().filter(|(_, closings)| *closings == self.state.cursors.closings.get()).map(|(it, _)| it.clone())
    }

    fn declare_cursor(&self, name: &str, options: &[String], query: &Query) -> Result<()> {
        let has = |option: &str| options.iter().any(|it| it == option);
        if let Some(option) = ["DYNAMIC", "KEYSET", "SCROLL_LOCKS"].into_iter().find(|it| has(it)) {
            return Err(SqlError::unsupported(format_args!("A {option} cursor")));
        }
        let is_variable = name.starts_with('@');
        let cursors = if is_variable || has("LOCAL") || self.state.is_in_function() {
            &self.cursors
        } else {
            &self.state.cursors
        };
        if !is_variable && cursors.get(name).is_some() {
            return Err(SqlError::new(16_915, format!("A cursor with the name '{name}' already exists.")));
        }
        let cursor = Cursor {
            query: query.clone(),
            variables: self.variables.borrow().clone(),
            scrolls: has("SCROLL") || (has("STATIC") && !has("FORWARD_ONLY")),
            open: RefCell::default(),
            position: Cell::new(0),
        };
        cursors.all.borrow_mut().insert(fold(name), Rc::new(cursor));
        Ok(())
    }

    fn open_cursor(&self, cursor: &Cursor) -> Result<()> {
        if self.rows_of(cursor).is_some() {
            return Err(SqlError::new(16_905, "The cursor is already open."));
        }
        let variables = self.variables.replace(cursor.variables.clone());
        let listing = self.state.atomically(Work::Read, || {
            let prepared = tsql_query::prepare(&self.env(), &cursor.query, false)?;
            Ok(Listing { columns: prepared.columns.clone(), rows: prepared.collect()? })
        });
        self.variables.replace(variables);
        let listing = listing?;
        self.state.registers.cursor_rows.set(listing.rows.len() as i32);
        cursor.open.replace(Some((Rc::new(listing), self.state.cursors.closings.get())));
        cursor.position.set(0);
        Ok(())
    }

    fn fetch(&self, cursor: &Cursor, direction: &str, offset: Option<&Expr>, into: &[String]) -> Result<Option<u64>> {
        let status = &self.state.registers.fetch_status;
        status.set(-1);
        let listing = self.rows_of(cursor).ok_or_else(not_open)?;
        if direction != "NEXT" && !cursor.scrolls {
            let text = format!("fetch: The fetch type {} cannot be used with forward only cursors.", fold(direction));
            return Err(SqlError::new(16_911, text));
        }
        if !into.is_empty() && into.len() != listing.columns.len() {
            let text =
                "Cursorfetch: The number of variables declared in the INTO list must match that of selected columns.";
            return Err(SqlError::new(16_924, text));
        }
        let offset = offset.map(|it| self.integer_of(it, SqlType::Int)).transpose()?.flatten().unwrap_or_default();
        let (now, end) = (cursor.position.get(), listing.rows.len() as i64 + 1);
        let position = match direction {
            "PRIOR" => now - 1,
            "FIRST" => 1,
            "LAST" => end - 1,
            "ABSOLUTE" if offset < 0 => end + offset,
            "ABSOLUTE" => offset,
            "RELATIVE" => now + offset,
            _ => now + 1,
        };
        cursor.position.set(position.clamp(0, end));
        let row = usize::try_from(position - 1).ok().and_then(|it| listing.rows.get(it));
        status.set(if row.is_some() { 0 } else { -1 });
        if into.is_empty() {
            let listing = Listing { columns: listing.columns.clone(), rows: row.cloned().into_iter().collect() };
            return self.state.send_listing(listing).map(|()| None);
        }
        for ((variable, column), value) in into.iter().zip(&listing.columns).zip(row.into_iter().flatten()) {
            self.store_in(variable, column.data_type, value.clone())?;
        }
        Ok(Some(row.is_some().into()))
    }
}

fn not_open() -> SqlError {
    SqlError::new(16_917, "Cursor is not open.")
}
