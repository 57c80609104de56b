//! `EXECUTE`, of procedures and of text.

use crate::arguments::{Argument, Callee, Given};
use crate::compile::{self, Program, syntax_error};
use crate::failure::Reach;
use crate::flow::{Flow, Jump};
use crate::modules::body_of;
use crate::names::Found;
use crate::scope::{Kind, Scope, fold};
use crate::transaction::Work;
use relational::session::Event;
use tsql_catalog::ModuleKind;
use tsql_query::Environment;
use tsql_syntax::ast::{Execute, ExecuteArgument, ExecuteTarget, Expr, ObjectName, Parameter};
use tsql_values::{Result, SqlError, SqlType, Value};

/// What a call returned, unless it was aborted.
pub type Returned = Option<(SqlType, Value)>;

pub fn code(number: i32) -> Returned {
    Some((SqlType::Int, number.into()))
}

pub fn no_such_procedure(name: impl std::fmt::Display) -> SqlError {
    SqlError::new(2812, format!("Could not find stored procedure '{name}'."))
}

/// Fabric has these system procedures, so they are refused and not said to be missing.
const LACKING: &str = "sp_autostats sp_createstats sp_depends sp_invoke_external_rest_endpoint sp_lock sp_recompile \
    sp_sequence_get_range sp_settriggerorder sp_spaceused sp_tableoption sp_updatestats sp_who";

fn not_found(name: &ObjectName, is_system: bool) -> SqlError {
    if is_system && LACKING.split(' ').any(|it| it.eq_ignore_ascii_case(&name.name)) {
        return SqlError::unsupported(format_args!("The procedure '{name}'"));
    }
    no_such_procedure(name)
}

impl Scope {
    pub fn execute(&self, call: &Execute) -> Flow {
        let mut arguments = call.arguments.iter().map(|it| self.argument(it)).collect::<Result<Vec<_>>>()?;
        let returned = match &call.target {
            ExecuteTarget::Text(pieces) => {
                let pieces = pieces.iter().map(|it| Ok(self.text_of(it)?.unwrap_or_default()));
                let text = pieces.collect::<Result<String>>()?;
                self.announced(|| self.execute_text(&text, "", &mut []))?
            }
            target => {
                let name = self.procedure_name(target)?;
                self.announced(|| self.call(&name, &mut arguments))?
            }
        };
        for (written, argument) in call.arguments.iter().zip(arguments) {
            if let (Expr::Variable(variable), Some((data_type, value))) = (&written.value, argument.returned) {
                self.store_in(variable, data_type, value)?;
            }
        }
        if let (Some(variable), Some((data_type, value))) = (&call.return_to, returned) {
            self.store_in(variable, data_type, value)?;
        }
        Ok(())
    }

    pub fn procedure_name(&self, target: &ExecuteTarget) -> Result<ObjectName> {
        let text = match target {
            ExecuteTarget::Procedure(name) => return Ok(name.clone()),
            ExecuteTarget::Variable(variable) => self.text_of(&Expr::Variable(variable.clone()))?.unwrap_or_default(),
            ExecuteTarget::Text(_) => String::new(),
        };
        tsql_syntax::parse_name(&text).ok_or_else(|| no_such_procedure(text))
    }

    /// Tells the client of a call that its request makes itself.
    pub fn announced(&self, call: impl FnOnce() -> Flow<Returned>) -> Flow<Returned> {
        if self.kind != Kind::Batch || self.state.output.is_capturing() {
            return call();
        }
        self.state.emit(Event::Entered)?;
        let flow = call();
        let code = if let Ok(Some((_, Value::Integer(code)))) = flow { i32::try_from(code).ok() } else { None };
        self.state.emit(Event::Returned(code))?;
        flow
    }

    fn argument(&self, written: &ExecuteArgument) -> Result<Argument> {
        let table = match &written.value {
            Expr::Variable(name) if self.tables.borrow().contains_key(&fold(name)) => {
                self.state.atomically(Work::Read, || self.table_variable(name))?
            }
            _ => None,
        };
        let given = match (&written.value, table) {
            (Expr::Default, _) => Given::Default,
            (_, Some((relation, _))) => Given::Table(relation),
            (value, None) => self.evaluate(value).map(|(data_type, value)| Given::Value(data_type, value))?,
        };
        if written.is_output && !matches!(written.value, Expr::Variable(_)) {
            let text = "Cannot use the OUTPUT option when passing a constant to a stored procedure.";
            return Err(SqlError::new(179, text).with_severity(15));
        }
        Ok(Argument { name: written.name.clone(), given, is_output: written.is_output, returned: None })
    }

    pub fn call(&self, name: &ObjectName, arguments: &mut [Argument]) -> Flow<Returned> {
        self.poll()?;
        if self.state.is_in_function() && !self.names_function(name)? {
            let text = "Only functions and some extended stored procedures can be executed from within a function.";
            return Err(SqlError::new(557, text).into());
        }
        let is_system = name.schema.as_deref().is_none_or(|it| ["sys", "dbo"].contains(&fold(it).as_str()));
        if is_system && let Some(returned) = self.call_system(name, arguments)? {
            return Ok(returned);
        }
        let found = self.state.atomically(Work::Read, || {
            let (found, _) = self.find_through_synonym(name)?.ok_or_else(|| not_found(name, is_system))?;
            self.require(&found, "EXECUTE")?;
            Ok(found)
        })?;
        let kind = match found.object.module().map(|it| &it.kind) {
            Some(ModuleKind::Procedure) => Kind::Call,
            Some(ModuleKind::ScalarFunction(returns)) => Kind::Function(Some(*returns)),
            _ => {
                let (name, kind) = (&found.object.name, crate::define::kind_of(&found.object));
                let text = format!("The request for procedure '{name}' failed because '{name}' is a {kind} object.");
                return Err(SqlError::new(2809, text).with_severity(18).into());
            }
        };
        self.call_module(&found, kind, arguments)
    }

    fn names_function(&self, name: &ObjectName) -> Result<bool> {
        let found = self.find_through_synonym(name)?;
        Ok(found.is_some_and(|(it, _)| it.object.module().is_some_and(|it| it.kind != ModuleKind::Procedure)))
    }

    fn call_module(&self, found: &Found, kind: Kind, arguments: &mut [Argument]) -> Flow<Returned> {
        let (parsed, scope) = (self.state.modules.parsed(found)?, self.child(kind, Some(found))?);
        let (name, parameters) = (&found.object.name, &parsed.syntax.parameters);
        let run = || scope.run_all(&parsed.declarations, body_of(&parsed.syntax));
        if !self.enter(&scope, Callee::Procedure(name), parameters, arguments, run)? {
            return Ok(None);
        }
        Ok(match (&scope.kind, scope.returned.take()) {
            (Kind::Function(Some(returns)), value) => Some((*returns, value.unwrap_or_default())),
            (_, Some(value)) => Some((SqlType::Int, value)),
            // With no code of its own, one that has had an error says how bad that was.
            (_, None) => code((10 - i32::from(scope.worst_severity.get())).min(0)),
        })
    }

    pub fn execute_text(&self, text: &str, declared: &str, arguments: &mut [Argument]) -> Flow<Returned> {
        match self.compile_text(text, declared) {
            Ok((parameters, program)) => {
                self.execute_program(Callee::Text(declared, text), &parameters, &program, arguments)
            }
            Err(error) => self.left(Err(self.child(Kind::Call, None)?.fail_to_compile(error.at(1)))).map(|_| None),
        }
    }

    pub fn compile_text(&self, text: &str, declared: &str) -> Result<(Vec<Parameter>, Program)> {
        let parameters = match declared.trim() {
            "" => Vec::new(),
            declared => tsql_syntax::parse_parameters(declared).map_err(syntax_error)?,
        };
        let offered: Vec<_> = self.state.offered.borrow().keys().cloned().collect();
        let given = parameters.iter().map(|it| it.name.clone()).chain(offered);
        let program = compile::compile(text, self.state.options.borrow().quoted_identifiers, given)?;
        Ok((parameters, program))
    }

    pub fn execute_program(
        &self,
        callee: Callee,
        parameters: &[Parameter],
        program: &Program,
        arguments: &mut [Argument],
    ) -> Flow<Returned> {
        let scope = self.child(Kind::Call, None)?;
        let run = || scope.run_all(&program.declarations, &program.statements);
        let has_ended = self.enter(&scope, callee, parameters, arguments, run)?;
        Ok(code(self.state.registers.error.get()).filter(|_| has_ended))
    }

    /// Says whether the call came to its end.
    fn enter(
        &self,
        scope: &Scope,
        callee: Callee,
        parameters: &[Parameter],
        arguments: &mut [Argument],
        run: impl FnOnce() -> Flow,
    ) -> Flow<bool> {
        let state = &self.state;
        let procedure = if let Callee::Procedure(name) = callee { Some(name.to_owned()) } else { None };
        let fail = |mut error: SqlError, reach| {
            error.message.procedure.clone_from(&procedure);
            if state.is_in_function() { Err(error.into()) } else { self.raise(error, reach, "EXECUTE") }
        };
        let matched = match state.atomically(Work::Read, || scope.receive(&callee, parameters, arguments)) {
            Ok(matched) => matched,
            Err(error) => return fail(state.explain(error), Reach::Statement).map(|()| false),
        };
        let count = state.transaction.count.get();
        let flow = state.keeping_options(run);
        scope.leave();
        let has_ended = self.left(flow)?;
        for (parameter, position) in parameters.iter().zip(matched).filter(|_| has_ended) {
            if let Some(argument) = position.map(|it| &mut arguments[it]).filter(|it| it.is_output) {
                argument.returned = Some(scope.variable(&parameter.name)?);
            }
        }
        // Drivers send whole batches as text with parameters, and those may begin or end a transaction.
        let is_request = self.is_request.get() && procedure.is_none();
        let now = state.transaction.count.get();
        if now != count && !is_request && !state.options.borrow().implicit_transactions {
            let text = format!(
                "Transaction count after EXECUTE indicates a mismatching number of BEGIN and COMMIT statements. \
                 Previous count = {count}, current count = {now}."
            );
            fail(SqlError::new(266, text), Reach::Message)?;
        }
        Ok(has_ended)
    }

    /// What the end of an inner scope means to this one.
    fn left(&self, flow: Flow) -> Flow<bool> {
        match flow {
            Ok(()) => Ok(true),
            Err(Jump::EndScope) => Ok(false),
            Err(Jump::CaughtOutside(error)) => Err(Jump::Caught(error)),
            Err(jump) => Err(jump),
        }
    }
}
