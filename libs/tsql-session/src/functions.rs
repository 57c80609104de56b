//! The user's functions. A running plan calls them, and their statements are a part of the one that holds the plan.

use crate::compile::generated;
use crate::flow::Jump;
use crate::modules::{Parsed, body_of};
use crate::names::Found;
use crate::scope::{Kind, Scope};
use std::rc::Rc;
use tsql_catalog::{Module, ModuleKind};
use tsql_query::{Environment, Relation, View};
use tsql_syntax::ast::{ModuleBody, ObjectName, StatementKind};
use tsql_values::{Conversion, Function, Operand, Precedence, Result, SqlError, SqlType, TableFunction, Timing, Value};

/// A function and the types of one place's arguments.
struct Invocation {
    caller: Rc<Scope>,
    found: Found,
    parsed: Rc<Parsed>,
    parameters: Vec<(SqlType, Passed)>,
}

enum Passed {
    Default(Value),
    Converted(Function),
}

impl Scope {
    pub fn scalar_function(&self, name: &ObjectName, operands: &[Operand]) -> Result<Option<Function>> {
        let Some((found, _)) = self.find_through_synonym(name)? else { return Ok(None) };
        let Some(Module { kind: ModuleKind::ScalarFunction(returns), .. }) = found.object.module() else {
            return Ok(None);
        };
        let returns = returns.with_precedence(Precedence::Default);
        self.require(&found, "EXECUTE")?;
        let invocation = self.invocation(name, found, operands)?;
        let skips_nulls = invocation.parsed.has_option("RETURNS NULL ON NULL INPUT");
        let run = move |values: &[Value]| {
            let is_null = |(value, (_, passed)): (&Value, &(SqlType, Passed))| match passed {
                Passed::Default(default) => default.is_null(),
                Passed::Converted(_) => value.is_null(),
            };
            if skips_nulls && values.iter().zip(&invocation.parameters).any(is_null) {
                return Ok(Value::Null);
            }
            invocation.run(Kind::Function(Some(returns)), values, |scope| Ok(scope.returned.take().unwrap_or_default()))
        };
        Ok(Some(Function { timing: Timing::Late, ..Function::new(returns, run) }))
    }

    pub fn user_table_function(&self, name: &ObjectName, operands: &[Operand]) -> Result<Option<Relation>> {
        let Some((found, _)) = self.find_through_synonym(name)? else { return Ok(None) };
        let columns = match found.object.module() {
            Some(Module { kind: ModuleKind::InlineFunction | ModuleKind::TableFunction, columns, .. }) => {
                columns.clone()
            }
            Some(Module { kind: ModuleKind::ScalarFunction(_), .. }) => return Ok(None),
            _ => {
                let text = format!(
                    "Parameters supplied for object '{name}' which is not a function. If the parameters are intended \
                     as a table hint, a WITH keyword is required."
                );
                return Err(SqlError::new(215, text));
            }
        };
        self.require(&found, "SELECT")?;
        let invocation = self.invocation(name, found, operands)?;
        if let Some(query) = invocation.parsed.query.clone() {
            let declared = invocation.parsed.syntax.parameters.iter().zip(invocation.parameters);
            let parameters = declared.map(|(it, (data_type, passed))| {
                (it.name.clone(), data_type, if let Passed::Default(value) = passed { value } else { Value::Null })
            });
            let (name, parameters) = (invocation.found.object.name.clone(), parameters.collect());
            let environment = self.child(Kind::View, Some(&invocation.found))?;
            return Ok(Some(Relation::View(View { name, query, columns: Vec::new(), parameters, environment })));
        }
        let ModuleBody::TableFunction { variable, .. } = &invocation.parsed.syntax.body else { return Ok(None) };
        let StatementKind::Select(all) = generated(&format!("SELECT * FROM {variable}"))? else { return Ok(None) };
        let run = move |values: &[Value]| {
            let read = |scope: &Scope| tsql_query::prepare(&scope.env(), &all, false)?.collect();
            invocation.run(Kind::Function(None), values, read)
        };
        let columns = columns.into_iter().map(|it| (it.name, it.data_type)).collect();
        Ok(Some(Relation::Function(TableFunction { columns, run: Rc::new(run) })))
    }

    fn invocation(&self, name: &ObjectName, found: Found, operands: &[Operand]) -> Result<Invocation> {
        let parsed = self.state.modules.parsed(&found)?;
        let declared = &parsed.syntax.parameters;
        if operands.len() < declared.len() {
            let text =
                format!("An insufficient number of arguments were supplied for the procedure or function {name}.");
            return Err(SqlError::new(313, text));
        }
        if operands.len() > declared.len() {
            return Err(SqlError::new(8144, format!("Procedure or function {name} has too many arguments specified.")));
        }
        let types = found.object.module().into_iter().flat_map(|it| &it.parameters).map(|it| it.data_type);
        let parameters = declared.iter().zip(types).zip(operands).map(|((parameter, data_type), operand)| {
            let to = data_type.ok_or_else(|| SqlError::unsupported("A table as the argument of a function"))?;
            let passed = if operand.is_default {
                Passed::Default(self.default_of(parameter, to)?.unwrap_or_default())
            } else {
                let operand = std::slice::from_ref(operand);
                Passed::Converted(tsql_values::convert(operand, to, Conversion::Implicit, &self.settings())?)
            };
            Ok((to, passed))
        });
        let parameters = parameters.collect::<Result<_>>()?;
        Ok(Invocation { caller: self.shared(), found, parsed, parameters })
    }
}

impl Invocation {
    fn run<T>(&self, kind: Kind, values: &[Value], finish: impl FnOnce(&Scope) -> Result<T>) -> Result<T> {
        let scope = self.caller.child(kind, Some(&self.found))?;
        let declared = self.parsed.syntax.parameters.iter().zip(&self.parameters);
        for ((parameter, (data_type, passed)), value) in declared.zip(values) {
            let value = match passed {
                Passed::Default(default) => default.clone(),
                Passed::Converted(convert) => (convert.run)(std::slice::from_ref(value))?,
            };
            scope.define_variable(&parameter.name, *data_type, value);
        }
        let registers = &scope.state.registers;
        let (row_count, error) = (registers.row_count.get(), registers.error.get());
        let outcome = match scope.run_all(&self.parsed.declarations, body_of(&self.parsed.syntax)) {
            // The statement that called it has failed, and it is that one's line that is reported.
            Err(Jump::Failed(mut error)) => {
                error.message.line = 0;
                Err(error)
            }
            _ => finish(&scope),
        };
        scope.leave();
        registers.row_count.set(row_count);
        registers.error.set(error);
        outcome
    }
}
