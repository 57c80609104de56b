//! Giving a call's arguments to its parameters.

use crate::names::{Declared, numbered};
use crate::scope::{Scope, fold};
use tsql_query::Relation;
use tsql_syntax::ast::Parameter;
use tsql_values::{Result, SqlError, SqlType, Value};

pub struct Argument {
    pub name: Option<String>,
    pub given: Given,
    pub is_output: bool,
    /// What the call left in its parameter.
    pub returned: Option<(SqlType, Value)>,
}

#[derive(Clone)]
pub enum Given {
    Default,
    Value(SqlType, Value),
    Table(Relation),
    /// A client's table-valued parameter.
    Rows(std::rc::Rc<relational::session::TableArgument>),
}

/// Who takes the arguments, for messages.
pub enum Callee<'a> {
    Procedure(&'a str),
    /// Its parameters as they were declared, and its text.
    Text(&'a str, &'a str),
}

/// The argument that each parameter gets, by its position.
pub fn match_arguments<'a>(
    procedure: &str,
    parameters: impl ExactSizeIterator<Item = &'a str>,
    arguments: &[Argument],
) -> Result<Vec<Option<usize>>> {
    let mut matched = vec![None; parameters.len()];
    if arguments.len() > matched.len() {
        return Err(SqlError::new(
            8144,
            format!("Procedure or function {procedure} has too many arguments specified."),
        ));
    }
    let places: std::collections::HashMap<_, _> = parameters.map(fold).zip(0..).collect();
    for (position, argument) in arguments.iter().enumerate() {
        let place = match &argument.name {
            None => position,
            Some(name) => *places
                .get(&fold(name))
                .ok_or_else(|| SqlError::new(8145, format!("{name} is not a parameter for procedure {procedure}.")))?,
        };
        if matched[place].replace(position).is_some() {
            let name = argument.name.as_deref().unwrap_or_default();
            return Err(SqlError::new(8143, format!("Parameter '{name}' was supplied multiple times.")));
        }
    }
    Ok(matched)
}

pub fn not_supplied(procedure: &str, parameter: &str) -> SqlError {
    let text = format!("Procedure or function '{procedure}' expects parameter '{parameter}', which was not supplied.");
    SqlError::new(201, text)
}

impl Scope {
    pub fn receive(
        &self,
        callee: &Callee,
        parameters: &[Parameter],
        arguments: &[Argument],
    ) -> Result<Vec<Option<usize>>> {
        let procedure = if let Callee::Procedure(name) = callee { name } else { "" };
        let matched = match_arguments(procedure, parameters.iter().map(|it| it.name.as_str()), arguments)?;
        for (number, (parameter, position)) in (1..).zip(parameters.iter().zip(&matched)) {
            let (name, argument) = (&parameter.name, position.map(|it| &arguments[it]));
            if argument.is_some_and(|it| it.is_output) && !parameter.is_output {
                let text = format!(
                    "The formal parameter \"{name}\" was not declared as an OUTPUT parameter, but the actual \
                     parameter passed in requested output."
                );
                return Err(SqlError::new(8162, text));
            }
            let declared = self.resolve_type(&parameter.data_type, 1).map_err(|it| numbered(it, number))?;
            let clash = |from: &str| {
                let to = &parameter.data_type.name;
                SqlError::new(206, format!("Operand type clash: {from} is incompatible with {to}"))
            };
            match (argument.map_or(&Given::Default, |it| &it.given), declared.scalar(), declared) {
                (Given::Default, Some(to), _) => {
                    let value = self.default_of(parameter, to)?.ok_or_else(|| missing(callee, name))?;
                    self.define_variable(name, to, value);
                }
                (Given::Value(from, value), Some(to), _) => {
                    self.define_variable(name, to, self.pass(*from, value, to)?)
                }
                (Given::Value(from, _), None, _) => return Err(clash(from.name())),
                (Given::Table(relation @ Relation::Table(_, given)), _, Declared::Table(wanted))
                    if given.table().is_some_and(|it| it.columns == wanted.columns) =>
                {
                    self.provide(name, relation.clone(), true);
                }
                (Given::Rows(sent), _, Declared::Table(wanted)) => self.receive_rows(parameter, &wanted, sent)?,
                (Given::Table(_) | Given::Rows(_), ..) => return Err(clash("table")),
                (Given::Default, None, _) => self.declare_parameters(std::slice::from_ref(parameter))?,
            }
        }
        Ok(matched)
    }

    fn pass(&self, from: SqlType, value: &Value, to: SqlType) -> Result<Value> {
        // A driver gives a null whatever type it likes.
        if value.is_null() {
            return Ok(Value::Null);
        }
        self.convert(from, value.clone(), to).map_err(|error| match error.number() {
            206 | 257 | 529 => error,
            _ => SqlError::new(8114, format!("Error converting data type {} to {}.", from.name(), to.name())),
        })
    }
}

fn missing(callee: &Callee, parameter: &str) -> SqlError {
    match callee {
        Callee::Procedure(name) => not_supplied(name, parameter),
        Callee::Text(declared, text) => {
            let query: String = format!("({declared}){text}").chars().take(64).collect();
            let text = format!(
                "The parameterized query '{query}' expects the parameter '{parameter}', which was not supplied."
            );
            SqlError::new(8178, text)
        }
    }
}
