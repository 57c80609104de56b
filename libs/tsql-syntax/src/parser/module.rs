//! Views, procedures, functions and triggers: the objects that are kept as their text.

use super::Parser;
use super::definition::define;
use super::query::Place;
use crate::Result;
use crate::ast::{Definition, Expr, Module, ModuleBody, ModuleVerb, ObjectName, Parameter, StatementKind};
use crate::lexer::Kind;

const OPTIONS: [&str; 12] = [
    "SCHEMABINDING",
    "ENCRYPTION",
    "RECOMPILE",
    "VIEW_METADATA",
    "NATIVE_COMPILATION",
    "RETURNS NULL ON NULL INPUT",
    "CALLED ON NULL INPUT",
    "INLINE = ON",
    "INLINE = OFF",
    "INLINE = AUTO",
    "EXECUTE AS",
    "EXEC AS",
];

impl<'a> Parser<'a> {
    /// The verb and the kind of a module that starts here, and how many words they take.
    fn module_start(&self) -> Option<(ModuleVerb, &'a str, usize)> {
        let (verb, count) = match self.key() {
            "CREATE" if self.is("CREATE OR ALTER") => (ModuleVerb::CreateOrAlter, 3),
            "CREATE" => (ModuleVerb::Create, 1),
            "ALTER" => (ModuleVerb::Alter, 1),
            _ => return None,
        };
        let kind = self.ahead(count).key;
        matches!(kind, "VIEW" | "PROC" | "PROCEDURE" | "FUNCTION" | "TRIGGER").then_some((verb, kind, count + 1))
    }

    /// For any statement but a batch's first.
    pub(super) fn refuse_late_module(&self) -> Result<()> {
        let name = match self.module_start() {
            Some((_, "PROC" | "PROCEDURE", _)) => "CREATE/ALTER PROCEDURE".to_owned(),
            Some((_, kind, _)) => format!("{} {kind}", self.key()),
            None if self.is("CREATE SCHEMA") => "CREATE SCHEMA".to_owned(),
            None => return Ok(()),
        };
        Err(self.error(111, format_args!("'{name}' must be the first statement in a query batch.")))
    }

    /// A module that is the whole batch, if one starts here.
    pub(super) fn lone_module(&mut self) -> Result<Option<StatementKind>> {
        let module = self.module(|parser| parser.text)?;
        if module.is_some() {
            self.skip_semicolons();
            self.expect_end()?;
        }
        Ok(module)
    }

    /// `text` is asked once the module has been read.
    pub(super) fn module(&mut self, text: impl FnOnce(&Self) -> &'a str) -> Result<Option<StatementKind>> {
        let Some((verb, kind, count)) = self.module_start() else { return Ok(None) };
        self.at += count;
        let name = self.object_name()?;
        if name.database.is_some() {
            let kind = if kind == "PROC" { "PROCEDURE" } else { kind };
            let message = format!(
                "'CREATE/ALTER {kind}' does not allow specifying the database name as a prefix to the object name."
            );
            return Err(self.error(166, message));
        }
        if kind == "TRIGGER" && (self.is("ON DATABASE") || self.is("ON ALL SERVER")) {
            self.at = self.tokens.len() - 1;
            return Ok(Some(StatementKind::Unsupported("A DDL or logon trigger".to_owned())));
        }
        let (mut parameters, mut options) = (Vec::new(), Vec::new());
        let body = match kind {
            "VIEW" => self.view(&mut options)?,
            "TRIGGER" => self.trigger(&mut options)?,
            "FUNCTION" => {
                parameters = self.bracketed(Self::bare_parameters)?;
                self.function(&mut options)?
            }
            _ => {
                self.procedure_number()?;
                parameters = self.parameters()?;
                options = self.module_options()?;
                options.extend(self.eat_any(&["FOR REPLICATION"]).map(str::to_owned));
                self.body_start(true)?;
                ModuleBody::Procedure(self.statements()?)
            }
        };
        let text = text(self).to_owned();
        Ok(Some(define(Definition::Module(Module { verb, name, parameters, options, body, text }))))
    }

    /// With or without brackets.
    pub fn parameters(&mut self) -> Result<Vec<Parameter>> {
        if self.is("(") { self.bracketed(Self::bare_parameters) } else { self.bare_parameters() }
    }

    fn bare_parameters(&mut self) -> Result<Vec<Parameter>> {
        if self.kind() != Kind::Variable {
            return Ok(Vec::new());
        }
        self.list(|parser| {
            let name = parser.variable()?;
            parser.eat("AS");
            if parser.is("CURSOR") {
                return Err(parser.unsupported("A cursor parameter"));
            }
            let data_type = parser.data_type()?;
            parser.eat("NULL");
            let value =
                |parser: &mut Self| if parser.eat("DEFAULT") { Ok(Expr::Default) } else { parser.constant_or_name() };
            let default = parser.after("=", value)?.filter(|default| *default != Expr::Default);
            let is_output = parser.eat_any(&["OUTPUT", "OUT"]).is_some();
            Ok(Parameter { name, data_type, default, is_output, is_read_only: parser.eat("READONLY") })
        })
    }

    fn module_options(&mut self) -> Result<Vec<String>> {
        self.list_after("WITH", |parser| match parser.expect_any(&OPTIONS)? {
            "EXECUTE AS" | "EXEC AS" if parser.kind() == Kind::Text => {
                Ok(format!("EXECUTE AS '{}'", parser.advance().value()))
            }
            "EXECUTE AS" | "EXEC AS" => Ok(format!("EXECUTE AS {}", parser.expect_any(&["CALLER", "SELF", "OWNER"])?)),
            option => Ok(option.to_owned()),
        })
    }

    fn body_start(&mut self, needs_as: bool) -> Result<()> {
        if !self.eat("AS") && needs_as {
            return Err(self.unexpected());
        }
        if self.is("EXTERNAL NAME") { Err(self.unsupported("A CLR module")) } else { Ok(()) }
    }

    fn view(&mut self, options: &mut Vec<String>) -> Result<ModuleBody> {
        let columns = self.column_names()?;
        *options = self.module_options()?;
        self.expect("AS")?;
        let query = self.defining_query(Place::Inner)?;
        if self.eat("WITH CHECK OPTION") {
            options.push("CHECK OPTION".to_owned());
        }
        Ok(ModuleBody::View { columns, query })
    }

    fn function(&mut self, options: &mut Vec<String>) -> Result<ModuleBody> {
        self.expect("RETURNS")?;
        let mut start = |parser: &mut Self, word| {
            *options = parser.module_options()?;
            parser.body_start(false)?;
            parser.expect(word)
        };
        if self.eat("TABLE") {
            start(self, "RETURN")?;
            return self.defining_query(Place::Inner).map(ModuleBody::InlineFunction);
        }
        if self.kind() != Kind::Variable {
            let returns = self.data_type()?;
            start(self, "BEGIN")?;
            return Ok(ModuleBody::ScalarFunction { returns, body: self.block("END")? });
        }
        let variable = self.variable()?;
        self.eat("AS");
        self.expect("TABLE")?;
        let table = self.table_definition(&variable)?;
        start(self, "BEGIN")?;
        Ok(ModuleBody::TableFunction { variable, table, body: self.block("END")? })
    }

    fn trigger(&mut self, options: &mut Vec<String>) -> Result<ModuleBody> {
        self.expect("ON")?;
        let table = self.object_name()?;
        *options = self.module_options()?;
        let is_instead = self.expect_any(&["FOR", "AFTER", "INSTEAD OF"])? == "INSTEAD OF";
        let events = self.list(|parser| Ok(parser.expect_any(&["INSERT", "UPDATE", "DELETE"])?.to_owned()))?;
        self.eat("WITH APPEND");
        self.eat("NOT FOR REPLICATION");
        self.body_start(true)?;
        Ok(ModuleBody::Trigger { table, is_instead, events, body: self.statements()? })
    }

    /// `ENABLE TRIGGER` or `DISABLE TRIGGER` is next.
    pub(super) fn switch_triggers(&mut self) -> Result<StatementKind> {
        let (is_enabled, names) = self.switched_triggers()?;
        self.expect("ON")?;
        if self.eat_any(&["DATABASE", "ALL SERVER"]).is_some() {
            return Ok(StatementKind::Unsupported("A DDL or logon trigger".to_owned()));
        }
        Ok(define(Definition::SwitchTriggers { names, table: self.object_name()?, is_enabled }))
    }

    pub(super) fn switched_triggers(&mut self) -> Result<(bool, Vec<ObjectName>)> {
        let is_enabled = self.expect_any(&["ENABLE TRIGGER", "DISABLE TRIGGER"])? == "ENABLE TRIGGER";
        Ok((is_enabled, if self.eat("ALL") { Vec::new() } else { self.list(Self::object_name)? }))
    }
}
