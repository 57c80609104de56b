//! Tables: their columns and constraints, and `ALTER TABLE`.

use super::Parser;
use super::definition::define;
use super::query::Place;
use crate::Result;
use crate::ast::{
    AlterTable, ColumnDefinition, Constraint, Definition, DroppedPart, Rule, StatementKind, TableDefinition, TypeName,
};
use crate::lexer::Kind;

const ATTRIBUTES: [&str; 6] =
    ["PERSISTED", "SPARSE", "ROWGUIDCOL", "FILESTREAM", "HIDDEN", "COLUMN_SET FOR ALL_SPARSE_COLUMNS"];

impl Parser<'_> {
    pub(super) fn create_table(&mut self) -> Result<StatementKind> {
        let name = self.object_name()?;
        if self.eat("AS CLONE OF") {
            let source = self.object_name()?;
            let at = self.after("AT", |parser| parser.take(Kind::Text))?;
            return Ok(define(Definition::CloneTable { name, source, at }));
        }
        let lists_names = matches!(self.ahead(2).key, "," | ")") && matches!(self.after_bracket().key, "AS" | "WITH");
        if !self.is("(") || lists_names {
            let (columns, options) = (self.column_names()?, self.with_options()?);
            self.refuse_special_table()?;
            self.expect("AS")?;
            let mut query = self.defining_query(Place::Rows)?;
            query.options = self.query_options()?;
            return Ok(define(Definition::CreateTableAs { name, columns, options, query }));
        }
        let mut table = self.table_definition(&name.name)?;
        self.refuse_special_table()?;
        self.storage()?;
        table.options = self.with_options()?;
        Ok(define(Definition::CreateTable { name, table }))
    }

    fn refuse_special_table(&mut self) -> Result<()> {
        match self.eat_any(&["AS NODE", "AS EDGE", "AS FILETABLE"]) {
            Some(kind) => Err(self.unsupported(format_args!("CREATE TABLE {kind}"))),
            None => Ok(()),
        }
    }

    /// With its brackets. A table that is not a variable may have a comma at the end.
    pub(super) fn table_definition(&mut self, name: &str) -> Result<TableDefinition> {
        let mut table = TableDefinition::default();
        self.bracketed(|parser| {
            loop {
                parser.table_part(name, &mut table)?;
                if !parser.eat(",") || (parser.is(")") && !name.starts_with('@')) {
                    return Ok(());
                }
            }
        })?;
        Ok(table)
    }

    /// The constraints of a table variable have no names.
    fn refuse_named_constraint(&self, table: &str) -> Result<()> {
        if self.is("CONSTRAINT") && table.starts_with('@') { Err(self.unexpected()) } else { Ok(()) }
    }

    fn table_part(&mut self, name: &str, table: &mut TableDefinition) -> Result<()> {
        self.refuse_named_constraint(name)?;
        if self.is("PERIOD FOR") {
            return Err(self.unsupported("PERIOD FOR SYSTEM_TIME"));
        }
        if self.is("INDEX") {
            table.indexes.push(self.inline_index(None)?);
        } else if self.is_name() {
            let column = self.column_definition(name, table)?;
            table.columns.push(column);
        } else {
            table.constraints.push(self.constraint(None)?);
        }
        Ok(())
    }

    /// Adds its constraints and indexes to the table.
    fn column_definition(&mut self, table_name: &str, table: &mut TableDefinition) -> Result<ColumnDefinition> {
        let is_timestamp = self.is("TIMESTAMP");
        let mut column = ColumnDefinition { name: self.name()?, ..ColumnDefinition::default() };
        if self.eat("AS") {
            column.computed = Some(self.written(Self::expression)?);
        } else if is_timestamp && !self.is_name() {
            column.data_type = Some(TypeName { schema: None, name: "timestamp".to_owned(), sizes: Vec::new() });
        } else if matches!(self.key(), "," | ")") {
            return Err(
                self.error(173, format_args!("The definition for column '{}' must include a data type.", column.name))
            );
        } else {
            column.data_type = Some(self.data_type()?);
        }
        loop {
            self.refuse_named_constraint(table_name)?;
            match self.key() {
                "COLLATE" => column.collation = self.collation()?,
                "NOT" if self.eat("NOT FOR REPLICATION") => {}
                "NOT" | "NULL" => {
                    let is_nullable = !self.eat("NOT");
                    self.expect("NULL")?;
                    if column.is_nullable.replace(is_nullable).is_some() {
                        let name = &column.name;
                        let message = format!(
                            "Multiple NULL constraints were specified for column '{name}', table '{table_name}'."
                        );
                        return Err(self.error(8150, message));
                    }
                }
                "IDENTITY" => {
                    self.advance();
                    column.identity = Some(self.is("(").then(|| self.bracketed(Self::seed_and_step)).transpose()?);
                }
                "INDEX" => table.indexes.push(self.inline_index(Some(&column.name))?),
                "CONSTRAINT" if matches!(self.ahead(2).key, "NULL" | "NOT") => self.at += 2,
                "CONSTRAINT" | "PRIMARY" | "UNIQUE" | "FOREIGN" | "REFERENCES" | "CHECK" | "DEFAULT" => {
                    table.constraints.push(self.constraint(Some(&column.name))?);
                }
                "WITH" if self.eat("WITH VALUES") => {
                    for constraint in &mut table.constraints {
                        if let Rule::Default { column: name, with_values, .. } = &mut constraint.rule {
                            *with_values |= *name == column.name;
                        }
                    }
                }
                _ => match self.attribute()? {
                    Some(attribute) => column.attributes.push(attribute.to_owned()),
                    None => return Ok(column),
                },
            }
        }
    }

    fn attribute(&mut self) -> Result<Option<&'static str>> {
        if let Some(attribute) = self.eat_any(&["MASKED", "ENCRYPTED"]) {
            self.expect("WITH")?;
            self.skip_bracket()?;
            return Ok(Some(attribute));
        }
        if self.eat("GENERATED ALWAYS AS") {
            self.keyword()?;
            self.expect_any(&["START", "END"])?;
            return Ok(Some("GENERATED ALWAYS"));
        }
        Ok(self.eat_any(&ATTRIBUTES))
    }

    /// `column` is the one that it is written on.
    fn constraint(&mut self, column: Option<&str>) -> Result<Constraint> {
        let name = self.after("CONSTRAINT", Self::name)?;
        let rule = match self.key() {
            "FOREIGN" | "REFERENCES" => self.foreign_key(column)?,
            _ => match self.expect_any(&["PRIMARY KEY", "UNIQUE", "CHECK", "DEFAULT"])? {
                "CHECK" => {
                    self.eat("NOT FOR REPLICATION");
                    Rule::Check(self.bracketed(|parser| parser.written(Self::condition))?)
                }
                "DEFAULT" => {
                    let value = self.written(Self::expression)?;
                    let column = match column {
                        Some(column) => column.to_owned(),
                        None => self.expect("FOR").and_then(|()| self.name())?,
                    };
                    Rule::Default { column, value, with_values: self.eat("WITH VALUES") }
                }
                key => self.key_rule(key == "PRIMARY KEY", column)?,
            },
        };
        Ok(Constraint { name, rule, is_enforced: !self.eat("NOT ENFORCED") })
    }

    fn key_rule(&mut self, is_primary: bool, column: Option<&str>) -> Result<Rule> {
        let is_clustered = self.clustering();
        self.eat("HASH");
        let columns = self.key_columns(column)?;
        let options = self.with_options()?;
        self.check_dropped(&options)?;
        self.storage()?;
        Ok(Rule::Key { is_primary, columns, is_clustered })
    }

    fn foreign_key(&mut self, column: Option<&str>) -> Result<Rule> {
        let has_words = self.eat("FOREIGN KEY");
        let columns = match column {
            Some(column) if !has_words || !self.is("(") => vec![column.to_owned()],
            _ => self.bracketed_list(Self::name)?,
        };
        self.expect("REFERENCES")?;
        let (table, referenced) = (self.object_name()?, self.column_names()?);
        let (mut on_delete, mut on_update) = ("NO ACTION", "NO ACTION");
        while let Some(event) = self.eat_any(&["ON DELETE", "ON UPDATE"]) {
            let action = self.expect_any(&["NO ACTION", "CASCADE", "SET NULL", "SET DEFAULT"])?;
            *(if event == "ON DELETE" { &mut on_delete } else { &mut on_update }) = action;
        }
        self.eat("NOT FOR REPLICATION");
        Ok(Rule::Foreign {
            columns,
            table,
            referenced,
            on_delete: on_delete.to_owned(),
            on_update: on_update.to_owned(),
        })
    }

    pub(super) fn alter_table(&mut self) -> Result<StatementKind> {
        let name = self.object_name()?;
        let checks = self.eat_any(&["WITH CHECK", "WITH NOCHECK"]).map(|words| words == "WITH CHECK");
        if self.ahead(1).key == "TRIGGER" {
            let (is_enabled, names) = self.switched_triggers()?;
            return Ok(define(Definition::SwitchTriggers { names, table: name, is_enabled }));
        }
        if let Some(action) = self.eat_any(&["SET", "REBUILD", "SWITCH", "ENABLE", "DISABLE", "DROP PERIOD FOR"]) {
            return Ok(self.skip_rest(format_args!("ALTER TABLE {action}")));
        }
        let action =
            match self.expect_any(&["ADD", "ALTER COLUMN", "DROP", "CHECK CONSTRAINT", "NOCHECK CONSTRAINT"])? {
                "ADD" => {
                    let mut table = TableDefinition::default();
                    self.list(|parser| parser.table_part(&name.name, &mut table))?;
                    AlterTable::Add { table, checks_rows: checks.unwrap_or(true) }
                }
                "ALTER COLUMN" if matches!(self.ahead(1).key, "ADD" | "DROP") => {
                    let words = format!("ALTER COLUMN {} {}", self.ahead(1).key, self.ahead(2).key);
                    self.name()?;
                    self.advance();
                    return Ok(self.skip_rest(words));
                }
                "ALTER COLUMN" => self.alter_column()?,
                "DROP" => self.dropped_parts()?,
                words => {
                    let names = if self.eat("ALL") { Vec::new() } else { self.list(Self::name)? };
                    let is_enabled = words == "CHECK CONSTRAINT";
                    AlterTable::SwitchConstraints { names, is_enabled, checks_rows: checks.unwrap_or(false) }
                }
            };
        Ok(define(Definition::AlterTable { name, action }))
    }

    fn alter_column(&mut self) -> Result<AlterTable> {
        let (name, data_type, collation) = (self.name()?, Some(self.data_type()?), self.collation()?);
        let mut attributes: Vec<_> = self.attribute()?.map(str::to_owned).into_iter().collect();
        let is_nullable = self.eat_any(&["NULL", "NOT NULL"]).map(|words| words == "NULL");
        attributes.extend(self.attribute()?.map(str::to_owned));
        self.with_options()?;
        let column =
            ColumnDefinition { name, data_type, collation, is_nullable, attributes, ..ColumnDefinition::default() };
        Ok(AlterTable::AlterColumn(column))
    }

    /// `COLUMN`, `CONSTRAINT` and `IF EXISTS` hold for the names that follow, until they are written again.
    fn dropped_parts(&mut self) -> Result<AlterTable> {
        let (mut is_column, mut if_exists) = (false, false);
        let parts = self.list(|parser| {
            if let Some(kind) = parser.eat_any(&["COLUMN", "CONSTRAINT"]) {
                (is_column, if_exists) = (kind == "COLUMN", false);
            }
            if_exists |= parser.eat("IF EXISTS");
            let name = parser.name()?;
            parser.with_options()?;
            Ok(DroppedPart { is_column, name, if_exists })
        });
        parts.map(AlterTable::Drop)
    }
}
