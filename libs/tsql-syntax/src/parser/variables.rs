//! `DECLARE` and `SET`.

use super::Parser;
use crate::Result;
use crate::ast::{Declaration, SetOption, Statement, StatementKind};
use crate::lexer::Kind;

const ISOLATION_LEVELS: [&str; 5] =
    ["READ UNCOMMITTED", "READ COMMITTED", "REPEATABLE READ", "SNAPSHOT", "SERIALIZABLE"];

impl Parser<'_> {
    pub(super) fn declare(&mut self) -> Result<StatementKind> {
        if self.is_name() {
            return self.declare_cursor();
        }
        let mut declarations = Vec::new();
        loop {
            let variable = self.variable()?;
            self.eat("AS");
            if declarations.is_empty() && self.eat("TABLE") {
                let table = Box::new(self.table_definition(&variable)?);
                return Ok(StatementKind::DeclareTable { variable, table });
            }
            // A cursor variable is a cursor of that name, from when it is set.
            if !self.eat("CURSOR") {
                let data_type = self.data_type()?;
                declarations.push(Declaration { variable, data_type, value: self.after("=", Self::expression)? });
            }
            if !self.eat(",") {
                return Ok(StatementKind::Declare(declarations));
            }
        }
    }

    pub(super) fn set(&mut self) -> Result<StatementKind> {
        if self.kind() == Kind::Variable {
            return self.set_variable();
        }
        let option = if self.eat_any(&["TRANSACTION", "TRAN"]).is_some() {
            self.expect("ISOLATION LEVEL")?;
            SetOption::Isolation(self.expect_any(&ISOLATION_LEVELS)?.to_owned())
        } else if self.eat("IDENTITY_INSERT") {
            SetOption::IdentityInsert(self.object_name()?, self.is_on()?)
        } else if self.eat("STATISTICS") {
            SetOption::Switches(self.list(|parser| Ok(format!("STATISTICS {}", parser.keyword()?)))?, self.is_on()?)
        } else if self.is("OFFSETS") {
            return Ok(self.skip_rest("SET OFFSETS"));
        } else if matches!(self.ahead(1).key, "," | "ON" | "OFF") {
            SetOption::Switches(self.list(Self::keyword)?, self.is_on()?)
        } else {
            return self.set_values();
        };
        Ok(StatementKind::Set(option))
    }

    fn is_on(&mut self) -> Result<bool> {
        Ok(self.expect_any(&["ON", "OFF"])? == "ON")
    }

    fn set_variable(&mut self) -> Result<StatementKind> {
        let variable = self.variable()?;
        if self.is(".") {
            return Err(self.unsupported(format_args!("The method or property '{}'", self.ahead(1).text)));
        }
        let operator = self.assignment_operator()?;
        if self.is("CURSOR") {
            return self.cursor_definition(variable);
        }
        Ok(StatementKind::SetVariable { variable, operator, value: self.expression()? })
    }

    /// `SET DATEFIRST 1, DATEFORMAT dmy` is a block of two.
    fn set_values(&mut self) -> Result<StatementKind> {
        let line = self.line();
        let mut statements = self.list(|parser| {
            let kind = StatementKind::Set(SetOption::Value(parser.keyword()?, parser.constant_or_name()?));
            Ok(Statement { kind, line })
        })?;
        Ok(if statements.len() == 1 { statements.remove(0).kind } else { StatementKind::Block(statements) })
    }
}
