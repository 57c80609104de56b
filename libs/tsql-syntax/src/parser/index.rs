//! Indexes, statistics, and the options that say how rows are stored.

use super::Parser;
use super::definition::define;
use crate::Result;
use crate::ast::{Definition, Index, StatementKind, TableOption};
use crate::lexer::Kind;

/// The options that old scripts write without brackets.
const BARE_OPTIONS: [&str; 6] =
    ["DROP_EXISTING", "FILLFACTOR", "IGNORE_DUP_KEY", "PAD_INDEX", "SORT_IN_TEMPDB", "STATISTICS_NORECOMPUTE"];

impl Parser<'_> {
    pub(super) fn clustering(&mut self) -> Option<bool> {
        self.eat_any(&["CLUSTERED", "NONCLUSTERED"]).map(|word| word == "CLUSTERED")
    }

    /// Those in brackets, or else the column that the key is written on.
    pub(super) fn key_columns(&mut self, column: Option<&str>) -> Result<Vec<(String, bool)>> {
        match column {
            Some(column) if !self.is("(") => Ok(vec![(column.to_owned(), false)]),
            _ => self.bracketed_list(|parser| Ok((parser.name()?, parser.is_descending()))),
        }
    }

    fn index_kind(&mut self) -> Index {
        let (is_unique, is_clustered) = (self.eat("UNIQUE"), self.clustering() == Some(true));
        Index { is_unique, is_clustered, is_columnstore: self.eat("COLUMNSTORE"), ..Index::default() }
    }

    /// After `CREATE`.
    pub(super) fn create_index(&mut self) -> Result<StatementKind> {
        let mut index = self.index_kind();
        self.expect("INDEX")?;
        index.name = self.name()?;
        self.expect("ON")?;
        let table = self.object_name()?;
        Ok(define(Definition::CreateIndex { table, index: self.index_body(index, None)? }))
    }

    /// `INDEX` is next.
    pub(super) fn inline_index(&mut self, column: Option<&str>) -> Result<Index> {
        self.advance();
        let name = self.name()?;
        let index = Index { name, ..self.index_kind() };
        self.eat("HASH");
        self.index_body(index, column)
    }

    fn index_body(&mut self, mut index: Index, column: Option<&str>) -> Result<Index> {
        if !(index.is_columnstore && index.is_clustered) {
            index.columns = self.key_columns(column)?;
        }
        if index.is_columnstore && self.eat("ORDER") {
            self.key_columns(None)?;
        }
        index.included = self.after("INCLUDE", |parser| parser.bracketed_list(Self::name))?.unwrap_or_default();
        index.filter = self.after("WHERE", |parser| parser.written(Self::condition))?;
        index.options = self.with_options()?;
        self.storage()?;
        Ok(index)
    }

    /// Passes the filegroups, which change no result.
    pub(super) fn storage(&mut self) -> Result<()> {
        while self.eat_any(&["ON", "TEXTIMAGE_ON", "FILESTREAM_ON"]).is_some() {
            if !self.eat("PRIMARY") {
                self.name_or_text()?;
            }
            if self.is("(") && !self.token().holds_query {
                return Err(self.unsupported("A partition scheme"));
            }
        }
        Ok(())
    }

    /// Empty unless they are next.
    pub(super) fn with_options(&mut self) -> Result<Vec<TableOption>> {
        if self.is("WITH") && BARE_OPTIONS.contains(&self.ahead(1).key) {
            return self.list_after("WITH", |parser| {
                let name = parser.expect_any(&BARE_OPTIONS)?.to_owned();
                let value = if parser.eat("=") { parser.advance().text.to_ascii_uppercase() } else { "ON".to_owned() };
                Ok(TableOption { name, values: vec![value] })
            });
        }
        if self.is("WITH (") && self.eat("WITH") { self.bracketed_list(Self::table_option) } else { Ok(Vec::new()) }
    }

    /// The words before any `=` or bracket are its name. Its values are the words and constants after them, in
    /// capitals unless they are in brackets.
    fn table_option(&mut self) -> Result<TableOption> {
        let mut name = self.keyword()?;
        while self.is_word() {
            name = name + " " + self.advance().key;
        }
        let (mut values, mut bracket_end) = (Vec::new(), 0);
        while self.kind() != Kind::End && (self.at <= bracket_end || !matches!(self.key(), "," | ")")) {
            bracket_end = bracket_end.max(self.token().partner);
            if self.kind() != Kind::Symbol {
                let is_keyword = self.is_word() && self.at > bracket_end;
                values.push(if is_keyword { self.key().to_owned() } else { self.token().value() });
            }
            self.advance();
        }
        Ok(TableOption { name, values })
    }

    /// For options that the tree has no place for. Only one changes a result.
    pub(super) fn check_dropped(&self, options: &[TableOption]) -> Result<()> {
        let ignores_duplicates =
            options.iter().any(|option| option.name == "IGNORE_DUP_KEY" && option.values != ["OFF"]);
        if ignores_duplicates { Err(self.unsupported("IGNORE_DUP_KEY")) } else { Ok(()) }
    }

    pub(super) fn alter_index(&mut self) -> Result<StatementKind> {
        let name = if self.eat("ALL") { None } else { Some(self.name()?) };
        self.expect("ON")?;
        let table = self.object_name()?;
        let action = self.expect_any(&["REBUILD", "REORGANIZE", "DISABLE", "SET", "RESUME", "PAUSE", "ABORT"])?;
        if matches!(action, "RESUME" | "PAUSE" | "ABORT") {
            return Ok(self.skip_rest(format_args!("ALTER INDEX {action}")));
        }
        if self.eat("PARTITION =") && !self.eat("ALL") {
            self.constant()?;
        }
        let options = if action == "SET" { self.bracketed_list(Self::table_option)? } else { self.with_options()? };
        self.check_dropped(&options)?;
        Ok(define(Definition::AlterIndex { name, table, action: action.to_owned() }))
    }

    pub(super) fn create_statistics(&mut self) -> Result<StatementKind> {
        let name = self.name()?;
        self.expect("ON")?;
        let (table, columns) = (self.object_name()?, self.bracketed_list(Self::name)?);
        self.after("WHERE", Self::condition)?;
        self.statistics_options()?;
        Ok(define(Definition::CreateStatistics { name, table, columns }))
    }

    pub(super) fn update_statistics(&mut self) -> Result<StatementKind> {
        let table = self.object_name()?;
        let names = if self.is_optional_name() { vec![self.name()?] } else { self.column_names()? };
        self.statistics_options()?;
        Ok(define(Definition::UpdateStatistics { table, names }))
    }

    fn statistics_options(&mut self) -> Result<()> {
        let option = |parser: &mut Self| {
            if parser.keyword()? == "SAMPLE" {
                parser.take(Kind::Number)?;
                parser.expect_any(&["PERCENT", "ROWS"])?;
            } else if parser.eat("=") && parser.eat_any(&["ON", "OFF"]).is_none() {
                parser.literal()?;
            }
            Ok(())
        };
        self.list_after("WITH", option).map(drop)
    }

    /// Each is `name ON table`, or `table.name`.
    pub(super) fn drop_from_table(&mut self, is_index: bool) -> Result<StatementKind> {
        let if_exists = self.eat("IF EXISTS");
        let names = self.list(|parser| match parser.column_name()? {
            (Some(table), name) => Ok((table, name)),
            (None, name) if is_index && parser.eat("ON") => {
                let table = parser.object_name()?;
                parser.with_options()?;
                Ok((table, name))
            }
            _ if is_index => {
                Err(parser.error(159, "Must specify the table name and index name for the DROP INDEX statement."))
            }
            _ => {
                let message = "For DROP STATISTICS, you must provide both the object (table or view) name and the \
                               statistics name, in the form \"objectname.statisticsname\".";
                Err(parser.error(1053, message))
            }
        })?;
        Ok(define(Definition::DropFromTable { is_index, names, if_exists }))
    }
}
