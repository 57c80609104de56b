//! `sp_executesql`, and the procedures with which drivers prepare statements.

use crate::arguments::{Argument, Callee, Given, not_supplied};
use crate::call::{Returned, code};
use crate::compile::Program;
use crate::flow::Flow;
use crate::scope::Scope;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use tsql_syntax::ast::{Parameter, StatementKind};
use tsql_system::Listing;
use tsql_values::{Result, SqlError, SqlType, Value};

#[derive(Default)]
pub struct Prepared {
    all: RefCell<HashMap<i64, Rc<Statement>>>,
    last_handle: Cell<i64>,
}

struct Statement {
    text: String,
    declared: String,
    parameters: Vec<Parameter>,
    program: Program,
}

fn text_at(procedure: &str, arguments: &[Argument], position: usize, parameter: &str) -> Result<String> {
    match arguments.get(position).map(|it| &it.given) {
        Some(Given::Value(SqlType::Text(text), Value::Text(value))) if text.is_unicode => Ok(value.clone()),
        Some(Given::Value(_, Value::Null)) => Ok(String::new()),
        None | Some(Given::Default) if parameter == "@params" => Ok(String::new()),
        None => Err(not_supplied(procedure, parameter)),
        Some(_) => {
            let text = format!("Procedure expects parameter '{parameter}' of type 'ntext/nchar/nvarchar'.");
            Err(SqlError::new(214, text))
        }
    }
}

fn from(arguments: &mut [Argument], position: usize) -> &mut [Argument] {
    arguments.get_mut(position..).unwrap_or_default()
}

impl Scope {
    pub fn call_dynamic(&self, procedure: &str, arguments: &mut [Argument]) -> Flow<Option<Returned>> {
        let returned = match procedure {
            "sp_executesql" => {
                let text = text_at(procedure, arguments, 0, "@statement")?;
                let declared = text_at(procedure, arguments, 1, "@params")?;
                self.execute_text(&text, &declared, from(arguments, 2))?
            }
            "sp_prepare" => {
                let statement = self.prepare(procedure, arguments)?;
                let is_one_query =
                    matches!(&statement.program.statements[..], [it] if matches!(it.kind, StatementKind::Select(_)));
                // The lowest bit of its options asks for the columns.
                if is_one_query
                    && matches!(arguments.get(3).map(|it| &it.given), Some(Given::Value(_, Value::Integer(1))))
                {
                    for columns in self.describe_text(&statement.text, &statement.declared, true)? {
                        self.state.send_listing(Listing { columns, rows: Vec::new() })?;
                    }
                }
                code(0)
            }
            "sp_prepexec" => self.execute_prepared(&*self.prepare(procedure, arguments)?, from(arguments, 3))?,
            "sp_execute" => self.execute_prepared(&self.prepared(arguments)?.1, from(arguments, 1))?,
            "sp_unprepare" => {
                let (handle, _) = self.prepared(arguments)?;
                self.state.prepared.all.borrow_mut().remove(&handle);
                code(0)
            }
            _ if procedure.starts_with("sp_cursor") || procedure == "sp_prepexecrpc" => {
                return Err(SqlError::unsupported(procedure).into());
            }
            _ => return Ok(None),
        };
        Ok(Some(returned))
    }

    fn prepare(&self, procedure: &str, arguments: &mut [Argument]) -> Result<Rc<Statement>> {
        let (declared, text) =
            (text_at(procedure, arguments, 1, "@params")?, text_at(procedure, arguments, 2, "@stmt")?);
        let (parameters, program) = self.compile_text(&text, &declared)?;
        let (statement, prepared) = (Rc::new(Statement { text, declared, parameters, program }), &self.state.prepared);
        // Drivers give a handle that they are done with, in place of a call to `sp_unprepare`.
        if let (Given::Value(_, Value::Integer(earlier)), true) = (&arguments[0].given, self.is_request.get()) {
            prepared.all.borrow_mut().remove(earlier);
        }
        prepared.last_handle.update(|it| it + 1);
        prepared.all.borrow_mut().insert(prepared.last_handle.get(), statement.clone());
        arguments[0].returned = arguments[0].is_output.then(|| (SqlType::Int, prepared.last_handle.get().into()));
        Ok(statement)
    }

    fn prepared(&self, arguments: &[Argument]) -> Result<(i64, Rc<Statement>)> {
        let handle =
            if let Some(Given::Value(_, Value::Integer(it))) = arguments.first().map(|it| &it.given) { *it } else { 0 };
        let missing = || SqlError::new(8179, format!("Could not find prepared statement with handle {handle}."));
        Ok((handle, self.state.prepared.all.borrow().get(&handle).cloned().ok_or_else(missing)?))
    }

    fn execute_prepared(&self, statement: &Statement, arguments: &mut [Argument]) -> Flow<Returned> {
        let Statement { text, declared, parameters, program } = statement;
        self.execute_program(Callee::Text(declared, text), parameters, program, arguments)
    }
}
