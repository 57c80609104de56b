//! What `FROM` reads: tables, joins and pivots.

use super::Parser;
use crate::Result;
use crate::ast::{Alias, Call, Expr, JoinKind, JoinStep, ObjectName, TableSource};
use crate::lexer::Kind;

const UNSUPPORTED_SOURCES: [&str; 11] = [
    "CHANGETABLE (",
    "CONTAINSTABLE",
    "FREETEXTTABLE",
    "OPENDATASOURCE",
    "OPENQUERY",
    "OPENXML",
    "PREDICT (",
    "SEMANTICKEYPHRASETABLE",
    "SEMANTICSIMILARITYDETAILSTABLE",
    "SEMANTICSIMILARITYTABLE",
    "VECTOR_SEARCH (",
];

const JOIN_HINTS: [&str; 7] = ["LOOP", "HASH", "MERGE", "REMOTE", "REDUCE", "REPLICATE", "REDISTRIBUTE"];

impl Parser<'_> {
    pub(super) fn table_source(&mut self) -> Result<TableSource> {
        let first = self.table_primary()?;
        let mut rest = Vec::new();
        while let Some(step) = self.join_step()? {
            rest.push(step);
        }
        Ok(if rest.is_empty() { first } else { TableSource::Joined { first: Box::new(first), rest } })
    }

    fn join_step(&mut self) -> Result<Option<JoinStep>> {
        let starts = ["JOIN", "INNER", "LEFT", "RIGHT", "FULL", "CROSS", "OUTER APPLY", "PIVOT", "UNPIVOT"];
        let Some(start) = self.eat_any(&starts) else { return Ok(None) };
        let step = match start {
            "PIVOT" => self.pivot()?,
            "UNPIVOT" => self.unpivot()?,
            "CROSS" if self.eat("JOIN") => {
                JoinStep::Join { kind: JoinKind::Inner, source: self.table_primary()?, on: None }
            }
            "CROSS" => {
                self.expect("APPLY")?;
                JoinStep::Apply { is_outer: false, source: self.table_primary()? }
            }
            "OUTER APPLY" => JoinStep::Apply { is_outer: true, source: self.table_primary()? },
            _ => self.join(start)?,
        };
        Ok(Some(step))
    }

    fn join(&mut self, start: &str) -> Result<JoinStep> {
        let kind = match start {
            "LEFT" => JoinKind::Left,
            "RIGHT" => JoinKind::Right,
            "FULL" => JoinKind::Full,
            _ => JoinKind::Inner,
        };
        if kind != JoinKind::Inner {
            self.eat("OUTER");
        }
        if start != "JOIN" {
            self.eat_any(&JOIN_HINTS);
            self.expect("JOIN")?;
        }
        // Any joins that come before this one's `ON` are its right side.
        let source = self.nested(Self::table_source)?;
        self.expect("ON")?;
        Ok(JoinStep::Join { kind, source, on: Some(self.condition()?) })
    }

    fn pivot(&mut self) -> Result<JoinStep> {
        let (aggregate, column, values) = self.bracketed(|parser| {
            let line = parser.line();
            let name = parser.object_name()?;
            if parser.is("( *") {
                parser.advance();
                return Err(parser.unexpected());
            }
            let aggregate = *parser.call(name, line)?;
            parser.expect("FOR")?;
            let line = parser.line();
            let (table, name) = parser.column_name()?;
            parser.expect("IN")?;
            Ok((aggregate, Expr::Column { table, name, line }, parser.bracketed_list(Self::name)?))
        })?;
        Ok(JoinStep::Pivot { aggregate, column, values, alias: self.required_alias()? })
    }

    fn unpivot(&mut self) -> Result<JoinStep> {
        let (value, name, columns) = self.bracketed(|parser| {
            let value = parser.name()?;
            parser.expect("FOR")?;
            let name = parser.name()?;
            parser.expect("IN")?;
            Ok((value, name, parser.bracketed_list(|parser| Ok(parser.column_name()?.1))?))
        })?;
        Ok(JoinStep::Unpivot { value, name, columns, alias: self.required_alias()? })
    }

    fn table_primary(&mut self) -> Result<TableSource> {
        if let Some(source) = self.eat_any(&UNSUPPORTED_SOURCES) {
            return Err(self.unsupported(source.trim_end_matches(" (")));
        }
        match self.key() {
            "(" => self.bracketed_source(),
            "OPENROWSET" => self.open_rowset(),
            "{" => {
                self.expect("{ OJ")?;
                let source = self.nested(Self::table_source)?;
                self.expect("}")?;
                Ok(source)
            }
            _ => self.named_source(),
        }
    }

    fn bracketed_source(&mut self) -> Result<TableSource> {
        match self.ahead(1).key {
            _ if self.token().holds_query => {
                Ok(TableSource::Derived { query: self.subquery()?, alias: self.required_alias()? })
            }
            "VALUES" => Ok(TableSource::Values {
                rows: self.bracketed(|it| it.rows(Self::expression))?,
                alias: self.required_alias()?,
            }),
            verb @ ("INSERT" | "UPDATE" | "DELETE" | "MERGE") => {
                Err(self.unsupported(format_args!("{verb} as a table source")))
            }
            _ => self.bracketed(|parser| match parser.table_source()? {
                joined @ TableSource::Joined { .. } => Ok(joined),
                _ => Err(parser.unexpected()),
            }),
        }
    }

    pub(super) fn rows(&mut self, value: fn(&mut Self) -> Result<Expr>) -> Result<Vec<Vec<Expr>>> {
        self.expect("VALUES")?;
        self.list(|parser| parser.bracketed_list(value))
    }

    fn named_source(&mut self) -> Result<TableSource> {
        let line = self.line();
        let name = match self.after("::", Self::name)? {
            Some(name) => ObjectName { schema: Some("sys".to_owned()), ..ObjectName::bare(name) },
            None => self.table_name()?,
        };
        if self.is(".") {
            return Err(self.unsupported(format_args!("The method '{}'", self.ahead(1).text)));
        }
        // A bracket that starts with `SELECT` is the next statement.
        if self.is("(") && !self.is("( SELECT") && !self.is_bare_hint() {
            return self.function_source(name, line);
        }
        if let Some(clause) = self.eat_any(&["FOR SYSTEM_TIME", "FOR PATH"]) {
            return Err(self.unsupported(clause));
        }
        let mut hints = if self.is_bare_hint() { self.table_hints()? } else { Vec::new() };
        let alias = self.alias_name()?.map(|name| Alias { name, columns: Vec::new() });
        if self.is("TABLESAMPLE") {
            return Err(self.unsupported("TABLESAMPLE"));
        }
        if self.is("WITH") && self.ahead(1).kind == Kind::Word && self.ahead(2).key == "AS" {
            self.advance();
            let message = format!(
                "Incorrect syntax near '{}'. If this is intended to be a common table expression, you need to \
                 explicitly terminate the previous statement with a semi-colon.",
                self.near()
            );
            return Err(self.error(336, message));
        }
        if !name.name.starts_with('@') {
            hints.extend(self.table_hints()?);
        }
        Ok(TableSource::Named { name, alias, hints, line })
    }

    fn function_source(&mut self, name: ObjectName, line: u32) -> Result<TableSource> {
        let has_schema = name.is_bare() && name.name.eq_ignore_ascii_case("OPENJSON");
        let arguments = if self.eat("( )") { Vec::new() } else { self.bracketed_list(Self::expression_or_default)? };
        let call = Box::new(Call { name, arguments, line, ..Call::default() });
        let schema = if has_schema { self.schema_columns()? } else { Vec::new() };
        Ok(TableSource::Function { call, schema, alias: self.alias()? })
    }
}
