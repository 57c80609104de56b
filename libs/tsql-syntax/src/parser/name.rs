//! Names, aliases and types.

use super::Parser;
use crate::ast::{Alias, ObjectName, Size, TypeName};
use crate::lexer::{Kind, check_name};
use crate::{Result, SyntaxError};

const TYPES_OF_SEVERAL_WORDS: [&str; 10] = [
    "DOUBLE PRECISION",
    "BINARY VARYING",
    "CHAR VARYING",
    "CHARACTER VARYING",
    "NCHAR VARYING",
    "NATIONAL CHAR VARYING",
    "NATIONAL CHARACTER VARYING",
    "NATIONAL CHAR",
    "NATIONAL CHARACTER",
    "NATIONAL TEXT",
];

impl Parser<'_> {
    pub(super) fn is_name(&self) -> bool {
        matches!(self.kind(), Kind::Word | Kind::Quoted)
    }

    /// Whether a name is next that belongs to this statement, where the statement could also end.
    pub(super) fn is_optional_name(&self) -> bool {
        let starts_statement =
            || self.is_label() || ["COPY INTO", "ENABLE TRIGGER", "DISABLE TRIGGER"].iter().any(|it| self.is(it));
        self.kind() == Kind::Quoted || (self.kind() == Kind::Word && !starts_statement())
    }

    pub(super) fn is_label(&self) -> bool {
        self.kind() == Kind::Word && self.ahead(1).key == ":"
    }

    pub(super) fn name(&mut self) -> Result<String> {
        if self.is_name() { self.name_or_text() } else { Err(self.unexpected()) }
    }

    pub(super) fn name_or_text(&mut self) -> Result<String> {
        if !self.is_name() && self.kind() != Kind::Text {
            return Err(self.unexpected());
        }
        let name = self.token().value();
        if name.is_empty() {
            let message = "An object or column name is missing or empty. For SELECT INTO statements, verify each column \
                           has a name. For other statements, look for empty alias names. Aliases defined as \"\" or [] \
                           are not allowed. Change the alias to a valid name.";
            return Err(self.error(1038, message));
        }
        check_name(&name, self.advance().line)?;
        Ok(name)
    }

    pub(super) fn variable(&mut self) -> Result<String> {
        self.take(Kind::Variable)
    }

    pub(super) fn name_or_variable(&mut self) -> Result<String> {
        if self.kind() == Kind::Variable { self.variable() } else { self.name() }
    }

    /// Empty unless a bracket is next.
    pub(super) fn column_names(&mut self) -> Result<Vec<String>> {
        if self.is("(") && !self.token().holds_query { self.bracketed_list(Self::name) } else { Ok(Vec::new()) }
    }

    /// Stops before a dot that no name follows, as in `t.*`.
    pub(super) fn name_parts(&mut self) -> Result<Vec<String>> {
        let mut parts = Vec::new();
        loop {
            parts.push(if self.is(".") { String::new() } else { self.name()? });
            let next = self.ahead(1);
            if !self.is(".") || next.key == "*" || next.kind == Kind::Pseudo || next.key == "IDENTITYCOL" {
                return Ok(parts);
            }
            self.advance();
        }
    }

    pub(super) fn object_name(&mut self) -> Result<ObjectName> {
        let parts = self.name_parts()?;
        self.name_from(parts)
    }

    pub(super) fn name_from(&self, parts: Vec<String>) -> Result<ObjectName> {
        if parts.len() > 4 {
            let message = format!(
                "The object name '{}' contains more than the maximum number of prefixes. The maximum is 3.",
                parts.join(".")
            );
            return Err(SyntaxError::new(117, message, self.previous().line));
        }
        ObjectName::from_parts(parts).ok_or_else(|| self.unexpected())
    }

    /// The last part, and those before it if there are any.
    pub(super) fn split_last(&self, mut parts: Vec<String>) -> Result<(Option<ObjectName>, String)> {
        let last = parts.pop().filter(|last| !last.is_empty()).ok_or_else(|| self.unexpected())?;
        Ok((if parts.is_empty() { None } else { Some(self.name_from(parts)?) }, last))
    }

    pub(super) fn column_name(&mut self) -> Result<(Option<ObjectName>, String)> {
        let parts = self.name_parts()?;
        self.split_last(parts)
    }

    /// Also a table variable.
    pub(super) fn table_name(&mut self) -> Result<ObjectName> {
        match self.key() {
            "OPENQUERY" | "OPENROWSET" | "OPENDATASOURCE" => Err(self.unsupported(self.key())),
            _ if self.kind() == Kind::Variable => self.variable().map(ObjectName::bare),
            _ => self.object_name(),
        }
    }

    /// Whether an alias without `AS` is next. The words that start these clauses are not reserved.
    pub(super) fn is_bare_alias(&self) -> bool {
        let starts_clause = match self.key() {
            "WINDOW" => self.ahead(2).key == "AS" && self.ahead(3).key == "(",
            "QUALIFY" => matches!(self.ahead(1).kind, Kind::Word | Kind::Number),
            _ => false,
        };
        !starts_clause && self.is_optional_name()
    }

    pub(super) fn alias_name(&mut self) -> Result<Option<String>> {
        if self.eat("AS") || self.is_bare_alias() { self.name().map(Some) } else { Ok(None) }
    }

    pub(super) fn alias(&mut self) -> Result<Option<Alias>> {
        let Some(name) = self.alias_name()? else { return Ok(None) };
        Ok(Some(Alias { name, columns: self.column_names()? }))
    }

    pub(super) fn required_alias(&mut self) -> Result<Alias> {
        self.alias()?.ok_or_else(|| self.unexpected())
    }

    pub(super) fn collation(&mut self) -> Result<Option<String>> {
        self.after("COLLATE", Self::name)
    }

    pub fn data_type(&mut self) -> Result<TypeName> {
        let (schema, name) = match self.eat_any(&TYPES_OF_SEVERAL_WORDS) {
            Some(words) => (None, words.to_ascii_lowercase()),
            None => {
                let first = self.name()?;
                match self.after(".", Self::name)? {
                    Some(second) => (Some(first), second),
                    None => (None, first),
                }
            }
        };
        if !self.is("(") || self.token().holds_query {
            return Ok(TypeName { schema, name, sizes: Vec::new() });
        }
        if ["xml", "vector"].iter().any(|it| name.eq_ignore_ascii_case(it)) {
            return Err(self.unsupported(format_args!("The data type {name}")));
        }
        let sizes = self.bracketed(|parser| {
            if parser.eat("MAX") {
                return Ok(vec![Size::Max]);
            }
            let first = parser.integer()?;
            Ok([Some(first), parser.after(",", Self::integer)?].into_iter().flatten().map(Size::Number).collect())
        })?;
        Ok(TypeName { schema, name, sizes })
    }
}
