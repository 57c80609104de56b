//! `CREATE`, `ALTER` and `DROP`, and the objects with little syntax of their own.

use super::Parser;
use crate::ast::{Definition, Statement, StatementKind};
use crate::lexer::Kind;
use crate::{Result, SyntaxError};

const DROPPED_KINDS: [&str; 12] = [
    "TABLE",
    "VIEW",
    "PROCEDURE",
    "PROC",
    "FUNCTION",
    "SCHEMA",
    "TRIGGER",
    "SEQUENCE",
    "SYNONYM",
    "TYPE",
    "USER",
    "ROLE",
];

const SEQUENCE_OPTIONS: [&str; 11] = [
    "START WITH",
    "INCREMENT BY",
    "MINVALUE",
    "MAXVALUE",
    "NO MINVALUE",
    "NO MAXVALUE",
    "CYCLE",
    "NO CYCLE",
    "CACHE",
    "NO CACHE",
    "RESTART",
];

pub(super) fn define(definition: Definition) -> StatementKind {
    StatementKind::Define(Box::new(definition))
}

impl Parser<'_> {
    pub(super) fn definition(&mut self) -> Result<StatementKind> {
        self.refuse_late_module()?;
        let verb = self.advance().key;
        if let Some(kind) = self.unsupported_kind(verb) {
            return Ok(self.skip_definition(verb, kind));
        }
        if verb == "DROP" {
            return self.drop();
        }
        let start = self.at;
        match (verb, self.advance().key) {
            ("CREATE", "TABLE") => self.create_table(),
            ("ALTER", "TABLE") => self.alter_table(),
            ("ALTER", "INDEX") => self.alter_index(),
            ("CREATE", "STATISTICS") => self.create_statistics(),
            ("ALTER", "SCHEMA") => self.transfer(),
            (_, "SEQUENCE") => self.sequence(verb == "ALTER"),
            ("CREATE", "SYNONYM") => {
                let name = self.object_name()?;
                self.expect("FOR")?;
                Ok(define(Definition::CreateSynonym { name, target: self.object_name()? }))
            }
            ("CREATE", "TYPE") => self.create_type(),
            ("CREATE", "USER") => self.create_user(),
            ("CREATE", "ROLE") => Ok(define(Definition::CreateRole { name: self.name()?, owner: self.owner()? })),
            ("ALTER", "ROLE") => self.alter_role(),
            ("ALTER", "DATABASE") => self.alter_database(),
            ("CREATE", "OR") if self.eat("ALTER") => Err(self.unexpected()),
            (_, word) => {
                self.at = start;
                if verb == "CREATE" && matches!(word, "UNIQUE" | "CLUSTERED" | "NONCLUSTERED" | "COLUMNSTORE" | "INDEX")
                {
                    return self.create_index();
                }
                Err(self.unknown_kind())
            }
        }
    }

    fn unknown_kind(&self) -> SyntaxError {
        if self.kind() != Kind::Word {
            return self.unexpected();
        }
        self.error(
            343,
            format_args!("Unknown object type '{}' used in a CREATE, DROP, or ALTER statement.", self.near()),
        )
    }

    fn drop(&mut self) -> Result<StatementKind> {
        if let Some(kind) = self.eat_any(&["INDEX", "STATISTICS"]) {
            return self.drop_from_table(kind == "INDEX");
        }
        let kind = self.eat_any(&DROPPED_KINDS).ok_or_else(|| self.unknown_kind())?;
        let kind = if kind == "PROC" { "PROCEDURE" } else { kind };
        let if_exists = self.eat("IF EXISTS");
        let names = self.list(Self::object_name)?;
        if kind == "TRIGGER" && self.eat_any(&["ON DATABASE", "ON ALL SERVER"]).is_some() {
            return Ok(StatementKind::Unsupported("A DDL or logon trigger".to_owned()));
        }
        if matches!(kind, "VIEW" | "PROCEDURE" | "FUNCTION" | "TRIGGER")
            && names.iter().any(|name| name.database.is_some())
        {
            let message =
                format!("'DROP {kind}' does not allow specifying the database name as a prefix to the object name.");
            return Err(self.error(166, message));
        }
        Ok(define(Definition::Drop { kind: kind.to_owned(), names, if_exists }))
    }

    /// After `CREATE SCHEMA`. What follows with no semicolon between is made inside it.
    pub(super) fn create_schema(&mut self) -> Result<StatementKind> {
        let name = self.is_name().then(|| self.name()).transpose()?;
        let owner = self.owner()?;
        let name = name.or_else(|| owner.clone()).ok_or_else(|| self.unexpected())?;
        let mut objects = Vec::new();
        loop {
            let (start, line) = (self.at, self.line());
            if self.is("CREATE VIEW") {
                objects.extend(self.module(|parser| parser.text_from(start))?.map(|kind| Statement { kind, line }));
            } else if self.is("CREATE TABLE") || matches!(self.key(), "GRANT" | "DENY" | "REVOKE") {
                objects.push(self.statement()?);
            } else {
                return Ok(define(Definition::CreateSchema { name, owner, objects }));
            }
        }
    }

    fn transfer(&mut self) -> Result<StatementKind> {
        let schema = self.name()?;
        self.expect("TRANSFER")?;
        if let Some(class) = self.eat_any(&["TYPE ::", "XML SCHEMA COLLECTION ::"]) {
            return Ok(self.skip_rest(format_args!("ALTER SCHEMA TRANSFER {}", class.trim_end_matches(" ::"))));
        }
        self.eat("OBJECT ::");
        Ok(define(Definition::Transfer { schema, object: self.object_name()? }))
    }

    fn sequence(&mut self, is_alter: bool) -> Result<StatementKind> {
        let name = self.object_name()?;
        let (mut data_type, mut options) = (None, Vec::new());
        loop {
            if data_type.is_none() && !is_alter && self.eat("AS") {
                data_type = Some(self.data_type()?);
            }
            let Some(option) = self.eat_any(&SEQUENCE_OPTIONS) else {
                return Ok(define(Definition::Sequence { is_alter, name, data_type, options }));
            };
            let has_value = match option {
                "RESTART" => self.eat("WITH"),
                "CACHE" => self.kind() == Kind::Number,
                _ => !option.starts_with("NO ") && option != "CYCLE",
            };
            options.push((option.to_owned(), has_value.then(|| self.signed()).transpose()?));
        }
    }

    fn create_type(&mut self) -> Result<StatementKind> {
        let name = self.object_name()?;
        Ok(match self.expect_any(&["FROM", "AS TABLE", "EXTERNAL NAME"])? {
            "FROM" => {
                let base = self.data_type()?;
                let is_nullable = self.eat_any(&["NULL", "NOT NULL"]) != Some("NOT NULL");
                define(Definition::CreateAliasType { name, base, is_nullable })
            }
            "AS TABLE" => {
                let mut table = self.table_definition(&name.name)?;
                table.options = self.with_options()?;
                define(Definition::CreateTableType { name, table })
            }
            _ => self.skip_rest("A CLR type"),
        })
    }

    fn alter_database(&mut self) -> Result<StatementKind> {
        let name = if self.eat("CURRENT") { None } else { Some(self.name()?) };
        let settings = match self.eat_any(&["SET", "COLLATE"]) {
            Some("SET") => self.list(Self::database_setting)?,
            Some(_) => vec![("COLLATE".to_owned(), self.name()?)],
            None => {
                let action = self.expect_any(&["ADD", "MODIFY", "REMOVE", "FAILOVER"])?;
                return Ok(self.skip_rest(format_args!("ALTER DATABASE {action}")));
            }
        };
        if self.eat("WITH ROLLBACK AFTER") {
            self.take(Kind::Number)?;
            self.eat("SECONDS");
        }
        self.eat_any(&["WITH ROLLBACK IMMEDIATE", "WITH NO_WAIT"]);
        Ok(define(Definition::AlterDatabase { name, settings }))
    }

    fn database_setting(&mut self) -> Result<(String, String)> {
        let name = self.keyword()?;
        let start = self.at + usize::from(self.is("="));
        let is_value = self.is_optional_name() || matches!(self.key(), "ON" | "OFF" | "FULL");
        if self.eat("=") || is_value {
            let value = self.advance();
            match value.kind {
                Kind::Text | Kind::Quoted => return Ok((name, value.value())),
                Kind::Number => drop(self.eat_any(&["DAYS", "HOURS", "MINUTES", "SECONDS"])),
                _ => {}
            }
        }
        if self.is("(") && !self.token().holds_query {
            self.skip_bracket()?;
        }
        Ok((name, self.text_from(start).to_ascii_uppercase()))
    }
}
