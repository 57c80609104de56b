//! `EXECUTE`.

use super::Parser;
use crate::Result;
use crate::ast::{Execute, ExecuteArgument, ExecuteTarget, Expr, StatementKind};
use crate::lexer::Kind;

impl Parser<'_> {
    /// After `EXEC`, if that is written.
    pub(super) fn execute(&mut self) -> Result<Box<Execute>> {
        let execute = if self.is("(") { self.execute_text()? } else { self.execute_procedure()? };
        if matches!(self.ahead(1).key, "RECOMPILE" | "RESULT") {
            self.list_after("WITH", |parser| {
                match parser.expect_any(&["RECOMPILE", "RESULT SETS UNDEFINED", "RESULT SETS"])? {
                    "RESULT SETS" => Err(parser.unsupported("WITH RESULT SETS")),
                    _ => Ok(()),
                }
            })?;
        }
        Ok(Box::new(execute))
    }

    fn execute_text(&mut self) -> Result<Execute> {
        let pieces = self.bracketed(|parser| {
            let mut pieces = Vec::new();
            while pieces.is_empty() || parser.eat("+") {
                if !matches!(parser.kind(), Kind::Text | Kind::Variable) {
                    return Err(parser.unexpected());
                }
                pieces.push(parser.constant()?);
            }
            if parser.is(",") { Err(parser.unsupported("EXECUTE AT a linked server")) } else { Ok(pieces) }
        })?;
        if let Some(clause) = self.eat_any(&["AS USER", "AS LOGIN", "AT"]) {
            return Err(self.unsupported(format_args!("EXECUTE (...) {clause}")));
        }
        Ok(Execute { target: ExecuteTarget::Text(pieces), return_to: None, arguments: Vec::new() })
    }

    fn execute_procedure(&mut self) -> Result<Execute> {
        let return_to = self.assigned_variable();
        let target = match self.kind() {
            Kind::Variable => ExecuteTarget::Variable(self.variable()?),
            _ => ExecuteTarget::Procedure(self.table_name()?),
        };
        self.procedure_number()?;
        let has_arguments = self.is("DEFAULT") || (self.starts_expression() && !self.is("("));
        Ok(Execute { target, return_to, arguments: if has_arguments { self.execute_arguments()? } else { Vec::new() } })
    }

    /// `p;1` is `p`.
    pub(super) fn procedure_number(&mut self) -> Result<()> {
        if self.ahead(1).kind == Kind::Number && self.eat(";") && self.advance().text != "1" {
            return Err(self.unsupported("A numbered procedure"));
        }
        Ok(())
    }

    /// `@name =`, if that is next.
    fn assigned_variable(&mut self) -> Option<String> {
        if self.kind() != Kind::Variable || self.ahead(1).key != "=" {
            return None;
        }
        let name = self.advance().value();
        self.advance();
        Some(name)
    }

    fn execute_arguments(&mut self) -> Result<Vec<ExecuteArgument>> {
        let (mut position, mut follows_named) = (0, false);
        self.list(|parser| {
            position += 1;
            let name = parser.assigned_variable();
            let value = if parser.eat("DEFAULT") { Expr::Default } else { parser.constant_or_name()? };
            if follows_named && name.is_none() {
                let message = format!(
                    "Must pass parameter number {position} and subsequent parameters as '@name = value'. After the form \
                     '@name = value' has been used, all subsequent parameters must be passed in the form '@name = value'."
                );
                return Err(parser.error(119, message));
            }
            follows_named = name.is_some();
            let is_output = parser.eat_any(&["OUTPUT", "OUT"]).is_some();
            if is_output && !matches!(value, Expr::Variable(_)) {
                return Err(parser.error(179, "Cannot use the OUTPUT option when passing a constant to a stored procedure."));
            }
            Ok(ExecuteArgument { name, value, is_output })
        })
    }

    /// `{call p(1, 2)}`.
    pub(super) fn odbc_call(&mut self) -> Result<StatementKind> {
        self.expect("{")?;
        let return_to = self.assigned_variable();
        self.expect("CALL")?;
        let target = ExecuteTarget::Procedure(self.object_name()?);
        let has_arguments = !self.eat("( )") && self.is("(");
        let arguments = if has_arguments { self.bracketed(Self::execute_arguments)? } else { Vec::new() };
        self.expect("}")?;
        Ok(StatementKind::Execute(Box::new(Execute { target, return_to, arguments })))
    }

    /// After `EXECUTE AS`.
    pub(super) fn impersonate(&mut self) -> Result<StatementKind> {
        let who = self.expect_any(&["USER", "LOGIN", "CALLER"])?;
        if who != "USER" {
            return Ok(self.skip_rest(format_args!("EXECUTE AS {who}")));
        }
        self.expect("=")?;
        let user = self.expression()?;
        Ok(match self.eat_any(&["WITH NO REVERT", "WITH COOKIE"]) {
            Some(clause) => self.skip_rest(format_args!("EXECUTE AS {clause}")),
            None => StatementKind::Impersonate(user),
        })
    }
}
