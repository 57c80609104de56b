//! `OPENROWSET`, `COPY INTO`, `INSERT BULK`, and the columns that `OPENJSON` is given.

use super::Parser;
use crate::Result;
use crate::ast::{BulkFiles, CopyColumn, CopyInto, SchemaColumn, StatementKind, TableSource};
use crate::lexer::Kind;

impl Parser<'_> {
    pub(super) fn open_rowset(&mut self) -> Result<TableSource> {
        self.advance();
        if self.is("(") && !self.is("( BULK") {
            return Err(self.unsupported("OPENROWSET without BULK"));
        }
        let (locations, options) = self.bracketed(|parser| {
            parser.expect("BULK")?;
            let location = |parser: &mut Self| parser.take(Kind::Text);
            let locations = if parser.is("(") { parser.bracketed_list(location)? } else { vec![location(parser)?] };
            Ok((locations, parser.list_after(",", Self::file_option)?))
        })?;
        let files = Box::new(BulkFiles { locations, options, schema: self.schema_columns()?, fields: None });
        Ok(TableSource::Files { files, alias: self.alias()? })
    }

    fn file_option(&mut self) -> Result<(String, String)> {
        let name = self.keyword()?;
        let has_value = self.eat("=");
        let value = match self.kind() {
            _ if self.is("(") => self.skip_bracket()?.to_owned(),
            _ if !has_value => String::new(),
            Kind::Symbol | Kind::Variable | Kind::End => return Err(self.unexpected()),
            _ => self.advance().value(),
        };
        Ok((name, value))
    }

    /// Empty unless `WITH (` is next.
    pub(super) fn schema_columns(&mut self) -> Result<Vec<SchemaColumn>> {
        if !(self.is("WITH (") && self.eat("WITH")) {
            return Ok(Vec::new());
        }
        self.bracketed_list(|parser| {
            let (name, data_type, collation) = (parser.name()?, parser.data_type()?, parser.collation()?);
            let path = (parser.kind() == Kind::Text).then(|| parser.advance().value());
            let ordinal = parser.optional_number()?;
            Ok(SchemaColumn { name, data_type, collation, path, ordinal, as_json: parser.eat("AS JSON") })
        })
    }

    fn optional_number(&mut self) -> Result<Option<u32>> {
        (self.kind() == Kind::Number).then(|| self.integer()).transpose()
    }

    /// After `COPY INTO`.
    pub(super) fn copy_into(&mut self) -> Result<StatementKind> {
        let table = self.object_name()?;
        let column = |parser: &mut Self| {
            let (name, default) = (parser.name()?, parser.after("DEFAULT", Self::constant)?);
            Ok(CopyColumn { name, default, field: parser.optional_number()? })
        };
        let columns = if self.is("(") { self.bracketed_list(column)? } else { Vec::new() };
        self.expect("FROM")?;
        let locations = self.list(|parser| parser.take(Kind::Text))?;
        let options = self.after("WITH", |parser| parser.bracketed_list(Self::file_option))?.unwrap_or_default();
        self.query_options()?;
        let files = BulkFiles { locations, options, schema: Vec::new(), fields: None };
        Ok(StatementKind::CopyInto(Box::new(CopyInto { table, columns, files })))
    }

    /// After `INSERT BULK`. The columns' types come again with the rows.
    pub(super) fn insert_bulk(&mut self) -> Result<StatementKind> {
        let table = self.object_name()?;
        let column = |parser: &mut Self| {
            let name = parser.name()?;
            parser.data_type()?;
            parser.collation()?;
            parser.eat_any(&["NULL", "NOT NULL"]);
            Ok(name)
        };
        let columns = if self.is("(") { self.bracketed_list(column)? } else { Vec::new() };
        let options = self.after("WITH", |parser| parser.bracketed_list(|parser| Ok(parser.file_option()?.0)))?;
        Ok(StatementKind::InsertBulk { table, columns, options: options.unwrap_or_default() })
    }
}
