//! `sp_executesql`, and the procedures with which drivers prepare statements.

use crate::arguments::{Argument, Callee, Given, not_supplied};
use crate::call::{Returned, code, no_such_procedure};
use crate::compile::Program;
use crate::flow::Flow;
use crate::scope::Scope;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use tsql_syntax::ast::{ObjectName, Parameter, StatementKind};
use tsql_system::Listing;
use tsql_values::{Result, SqlError, SqlType, Value};

#[derive(Default)]
pub struct Prepared {
    all: RefCell<HashMap<i64, Preparation>>,
    last_handle: Cell<i64>,
}

#[derive(Clone)]
enum Preparation {
    Text(Rc<Statement>),
    Call(ObjectName),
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
            "sp_prepexecrpc" => {
                let text = text_at(procedure, arguments, 1, "@RPCCall")?;
                // ODBC sends just the name.
                let name = tsql_syntax::parse_name(&text).ok_or_else(|| no_such_procedure(&text))?;
                self.keep(Preparation::Call(name.clone()), &mut arguments[0]);
                self.call(&name, from(arguments, 2))?
            }
            "sp_execute" => match self.prepared(arguments)?.1 {
                Preparation::Text(statement) => self.execute_prepared(&statement, from(arguments, 1))?,
                Preparation::Call(name) => self.call(&name, from(arguments, 1))?,
            },
            "sp_unprepare" => {
                let (handle, _) = self.prepared(arguments)?;
                self.state.prepared.all.borrow_mut().remove(&handle);
                code(0)
            }
            _ if procedure.starts_with("sp_cursor") => {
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
        let statement = Rc::new(Statement { text, declared, parameters, program });
        self.keep(Preparation::Text(statement.clone()), &mut arguments[0]);
        Ok(statement)
    }

    fn keep(&self, preparation: Preparation, handle: &mut Argument) {
        let prepared = &self.state.prepared;
        // Drivers give a handle that they are done with, in place of a call to `sp_unprepare`.
        if let (Given::Value(_, Value::Integer(earlier)), true) = (&handle.given, self.is_request.get()) {
            prepared.all.borrow_mut().remove(earlier);
        }
        prepared.last_handle.update(|it| it + 1);
        prepared.all.borrow_mut().insert(prepared.last_handle.get(), preparation);
        handle.returned = handle.is_output.then(|| (SqlType::Int, prepared.last_handle.get().into()));
    }

    fn prepared(&self, arguments: &[Argument]) -> Result<(i64, Preparation)> {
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
