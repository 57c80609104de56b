//! Cursors.

use super::Parser;
use super::query::Place;
use crate::Result;
use crate::ast::{CursorStatement, StatementKind};
use crate::lexer::Kind;

const OPTIONS: [&str; 13] = [
    "INSENSITIVE",
    "LOCAL",
    "GLOBAL",
    "FORWARD_ONLY",
    "SCROLL",
    "STATIC",
    "KEYSET",
    "DYNAMIC",
    "FAST_FORWARD",
    "READ_ONLY",
    "SCROLL_LOCKS",
    "OPTIMISTIC",
    "TYPE_WARNING",
];

const DIRECTIONS: [&str; 6] = ["NEXT", "PRIOR", "FIRST", "LAST", "ABSOLUTE", "RELATIVE"];

impl Parser<'_> {
    /// After `DECLARE`.
    pub(super) fn declare_cursor(&mut self) -> Result<StatementKind> {
        let name = self.name()?;
        if self.is_name() && !OPTIONS.contains(&self.key()) {
            return Err(self.error(155, format_args!("'{}' is not a recognized CURSOR option.", self.near())));
        }
        self.cursor_definition(name)
    }

    pub(super) fn cursor_definition(&mut self, name: String) -> Result<StatementKind> {
        let mut options: Vec<_> = std::iter::from_fn(|| self.eat_any(&OPTIONS)).map(str::to_owned).collect();
        self.expect("CURSOR")?;
        options.extend(std::iter::from_fn(|| self.eat_any(&OPTIONS)).map(str::to_owned));
        self.expect("FOR")?;
        let mut query = self.defining_query(Place::Rows)?;
        if self.eat("FOR READ ONLY") {
            options.push("READ_ONLY".to_owned());
        } else if self.eat("FOR UPDATE") {
            options.push("FOR UPDATE".to_owned());
            self.list_after("OF", Self::column_name)?;
        }
        query.options = self.query_options()?;
        Ok(StatementKind::Cursor(Box::new(CursorStatement::Declare { name, options, query })))
    }

    pub(super) fn cursor_statement(&mut self) -> Result<StatementKind> {
        let statement = match self.advance().key {
            "OPEN" => CursorStatement::Open(self.cursor_name()?),
            "CLOSE" => CursorStatement::Close(self.cursor_name()?),
            "DEALLOCATE" => CursorStatement::Deallocate(self.cursor_name()?),
            _ => {
                let direction = self.eat_any(&DIRECTIONS).unwrap_or("NEXT");
                let offset = matches!(direction, "ABSOLUTE" | "RELATIVE").then(|| self.constant()).transpose()?;
                self.eat("FROM");
                let (name, into) = (self.cursor_name()?, self.list_after("INTO", Self::variable)?);
                CursorStatement::Fetch { name, direction: direction.to_owned(), offset, into }
            }
        };
        Ok(StatementKind::Cursor(Box::new(statement)))
    }

    fn cursor_name(&mut self) -> Result<String> {
        if matches!(self.ahead(1).kind, Kind::Word | Kind::Quoted) {
            self.eat("GLOBAL");
        }
        self.name_or_variable()
    }
}
