//! Statements, and the functions that hold them.

use crate::ast::{Expr, Function, Kind, Parameter, ParameterKind, PatternCase, Statement};
use crate::cursor::Parser;
use kql_values::{Error, Result};
use std::rc::Rc;

impl Parser<'_> {
    pub fn statements(&mut self) -> Result<Vec<Statement>> {
        let mut all = Vec::new();
        loop {
            while self.eat(";") {}
            if self.is_at_next_command() || self.is_at("}") {
                return Ok(all);
            }
            all.push(self.statement()?);
            if !self.is_at(";") {
                return Ok(all);
            }
        }
    }

    fn statement(&mut self) -> Result<Statement> {
        let words = ["let", "set", "declare", "alias", "restrict"];
        let is_followed = |it: &Self| !it.word().is_empty() || it.is_at("[");
        Ok(match self.attempt(|it| it.eat_any(&words).filter(|_| is_followed(it))) {
            Some("let") => Statement::Let(self.name()?, self.then("=", Self::definition)?),
            Some("set") => Statement::Set(self.name()?, self.after("=", Self::setting_value)?.unwrap_or(true.into())),
            Some("declare") if self.eat("query_parameters") => Statement::Parameters(self.parameters()?),
            Some("declare") => Statement::Pattern(self.then("pattern", Self::name)?, Rc::new(self.pattern_cases()?)),
            Some("alias") => Statement::Alias(self.then("database", Self::name)?, self.then("=", Self::expression)?),
            Some(_) => return Err(Error::unsupported("the restrict statement")),
            None => Statement::Expression(self.pipeline()?),
        })
    }

    fn definition(&mut self) -> Result<Expr> {
        let mut ahead = self.clone();
        ahead.eat("view");
        if ahead.eat("(") && (ahead.eat(")") || ahead.name().is_ok() && ahead.eat(":")) {
            return Ok(Expr { at: self.at, kind: Kind::Function(Rc::new(self.function()?)) });
        }
        self.pipeline()
    }

    pub fn function(&mut self) -> Result<Function> {
        Ok(Function { is_view: self.eat("view"), parameters: self.parameters()?, body: self.block()? })
    }

    pub fn block(&mut self) -> Result<Vec<Statement>> {
        let is_script = std::mem::take(&mut self.is_script);
        let body = self.then("{", |it| it.nested(Self::statements))?;
        self.is_script = is_script;
        self.expect("}")?;
        Ok(body)
    }

    pub fn parameters(&mut self) -> Result<Vec<Parameter>> {
        self.enclosed("()", |it| {
            let name = it.name()?;
            it.expect(":")?;
            let kind = if it.is_at("(") {
                ParameterKind::Table(it.open_schema()?.0)
            } else {
                ParameterKind::Scalar(it.data_type()?)
            };
            Ok(Parameter { name, kind, default: it.after("=", Self::expression)? })
        })
    }

    fn pattern_cases(&mut self) -> Result<Vec<PatternCase>> {
        let mut cases = Vec::new();
        if self.after("=", Self::schema)?.is_none() {
            return Ok(cases);
        }
        if self.is_at("[") {
            self.enclosed("[]", Self::column)?;
        }
        self.expect("{")?;
        while !self.eat("}") {
            let mut keys = self.enclosed("()", Self::string)?;
            keys.extend(self.after(".", Self::name)?);
            cases.push(PatternCase { keys, body: self.then("=", Self::block)? });
            self.eat(";");
        }
        Ok(cases)
    }
}
