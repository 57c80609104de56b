//! What SQL Server finds before a batch or a module runs at all, and the variables that it has throughout.

mod effects;

use crate::environment::undeclared;
use crate::modules::body_of;
use crate::relations::undeclared_table;
use crate::scope::fold;
use crate::walk::{self, Mention};
use effects::{allow_in_function, side_effect};
use std::collections::HashSet;
use std::rc::Rc;
use tsql_syntax::SyntaxError;
use tsql_syntax::ast::{
    Module, ModuleBody, Query, QueryBody, Select, Statement, StatementKind, TableDefinition, TypeName,
};
use tsql_values::{Result, SqlError};

#[derive(Default)]
pub struct Declarations {
    /// Each with its line.
    pub variables: Vec<(String, TypeName, u32)>,
    pub tables: Vec<(String, Rc<TableDefinition>)>,
}

pub struct Program {
    pub statements: Vec<Statement>,
    pub declarations: Declarations,
}

#[derive(Clone, Copy, Default, Eq, PartialEq)]
enum Place {
    #[default]
    Batch,
    Procedure,
    Trigger,
    ScalarFunction,
    TableFunction,
}

#[derive(Default)]
struct Checker<'a> {
    place: Place,
    known: HashSet<String>,
    declarations: Declarations,
    labels: HashSet<String>,
    jumps: Vec<(&'a str, u32)>,
    loops: u32,
    handlers: u32,
}

pub fn syntax_error(error: SyntaxError) -> SqlError {
    compile_error(error.number, &error.message).with_severity(error.severity()).at(error.line)
}

fn compile_error(number: i32, text: impl std::fmt::Display) -> SqlError {
    let severity = if number < 200 || matches!(number, 319 | 1000..1100 | 10_704 | 10_713) { 15 } else { 16 };
    SqlError { is_from_binding: true, ..SqlError::new(number, text).with_severity(severity) }
}

/// `given` are the variables that it starts with.
pub fn compile(text: &str, quoted_identifiers: bool, given: impl IntoIterator<Item = String>) -> Result<Program> {
    let statements = tsql_syntax::parse_batch(text, quoted_identifiers).map_err(syntax_error)?;
    let checker = Checker { known: given.into_iter().map(|it| fold(&it)).collect(), ..Checker::default() };
    let declarations = checker.check(&statements)?;
    Ok(Program { statements, declarations })
}

/// One statement that the session has written itself.
pub fn generated(text: &str) -> Result<StatementKind> {
    let statement = tsql_syntax::parse_batch(text, true).map_err(|it| SqlError::new(it.number, it.message))?.pop();
    Ok(statement.map_or(StatementKind::Block(Vec::new()), |it| it.kind))
}

pub fn check_module(module: &Module) -> Result<Declarations> {
    let mut checker = Checker::default();
    module.parameters.iter().try_for_each(|it| checker.introduce(&it.name))?;
    let body = body_of(module);
    checker.place = match &module.body {
        ModuleBody::View { query, .. } | ModuleBody::InlineFunction(query) => {
            checker.place = Place::TableFunction;
            checker.mentions(|visit| walk::query(query, visit), true)?;
            return Ok(Declarations::default());
        }
        ModuleBody::Procedure(_) => Place::Procedure,
        ModuleBody::Trigger { .. } => Place::Trigger,
        ModuleBody::ScalarFunction { .. } => Place::ScalarFunction,
        ModuleBody::TableFunction { variable, table, .. } => {
            checker.introduce(variable)?;
            checker.declarations.tables.push((variable.clone(), Rc::new(table.clone())));
            Place::TableFunction
        }
    };
    let is_function = checker.is_function();
    let declarations = checker.check(body)?;
    if is_function && !ends_in_return(body) {
        let text = "The last statement included within a function must be a return statement.";
        return Err(compile_error(455, text).at(body.last().map_or(1, |it| it.line)));
    }
    Ok(declarations)
}

fn ends_in_return(statements: &[Statement]) -> bool {
    match statements.last().map(|it| &it.kind) {
        Some(StatementKind::Return(_)) => true,
        Some(StatementKind::Block(inner)) => ends_in_return(inner),
        _ => false,
    }
}

fn first_select(query: &Query) -> &Select {
    let mut body = &query.body;
    loop {
        body = match body {
            QueryBody::Select(select) => return select,
            QueryBody::Set { first, .. } => first,
            QueryBody::Nested(inner) => &inner.body,
        }
    }
}

pub fn has_into(query: &Query) -> bool {
    first_select(query).into.is_some()
}

impl<'a> Checker<'a> {
    fn check(mut self, statements: &'a [Statement]) -> Result<Declarations> {
        self.all(statements)?;
        if let Some((label, line)) = self.jumps.iter().find(|(label, _)| !self.labels.contains(&fold(label))) {
            let text = format!("A GOTO statement references the label '{label}' but the label has not been declared.");
            return Err(compile_error(133, text).at(*line));
        }
        Ok(self.declarations)
    }

    fn is_function(&self) -> bool {
        matches!(self.place, Place::ScalarFunction | Place::TableFunction)
    }

    fn introduce(&mut self, variable: &str) -> Result<()> {
        if self.known.insert(fold(variable)) {
            return Ok(());
        }
        let text = format!(
            "The variable name '{variable}' has already been declared. Variable names must be unique within a query \
             batch or stored procedure."
        );
        Err(compile_error(134, text))
    }

    fn all(&mut self, statements: impl IntoIterator<Item = &'a Statement>) -> Result<()> {
        statements.into_iter().try_for_each(|it| self.one(it).map_err(|error| error.at(it.line)))
    }

    fn one(&mut self, statement: &'a Statement) -> Result<()> {
        let kind = &statement.kind;
        // The conditions of later branches may use what earlier branches declare.
        if let StatementKind::If { branches, otherwise } = kind {
            for (condition, branch) in branches {
                self.mentions(|visit| walk::condition(condition, visit), false)?;
                self.all([branch])?;
            }
            return self.all(otherwise.as_deref());
        }
        self.mentions(|visit| walk::statement(kind, visit), false)?;
        if self.is_function() {
            allow_in_function(kind)?;
        }
        match kind {
            StatementKind::Block(statements) => self.all(statements),
            StatementKind::While(_, body) => {
                self.loops += 1;
                self.all([&**body])?;
                self.loops -= 1;
                Ok(())
            }
            StatementKind::Try { body, handler } => {
                self.all(body)?;
                self.handlers += 1;
                self.all(handler)?;
                self.handlers -= 1;
                Ok(())
            }
            _ => self.simple(statement),
        }
    }

    fn simple(&mut self, statement: &'a Statement) -> Result<()> {
        let fail = |number, text: &str| Err(compile_error(number, text));
        match &statement.kind {
            StatementKind::Declare(declarations) => {
                for it in declarations {
                    self.introduce(&it.variable)?;
                    self.declarations.variables.push((it.variable.clone(), it.data_type.clone(), statement.line));
                }
            }
            StatementKind::DeclareTable { variable, table } => {
                self.introduce(variable)?;
                self.declarations.tables.push((variable.clone(), Rc::new((**table).clone())));
            }
            StatementKind::Label(label) if !self.labels.insert(fold(label)) => {
                let text = format!(
                    "The label '{label}' has already been declared. Label names must be unique within a query batch \
                     or stored procedure."
                );
                return fail(132, &text);
            }
            StatementKind::Goto(label) => self.jumps.push((label, statement.line)),
            StatementKind::Break if self.loops == 0 => {
                return fail(135, "Cannot use a BREAK statement outside the scope of a WHILE statement.");
            }
            StatementKind::Continue if self.loops == 0 => {
                return fail(136, "Cannot use a CONTINUE statement outside the scope of a WHILE statement.");
            }
            StatementKind::Throw(None) if self.handlers == 0 => {
                let text = "To rethrow an error, a THROW statement must be used inside a CATCH block. Insert the \
                            THROW statement inside a CATCH block, or add error parameters to the THROW statement.";
                return fail(10_704, text);
            }
            StatementKind::Return(Some(_)) if !matches!(self.place, Place::Procedure | Place::ScalarFunction) => {
                return fail(178, "A RETURN statement with a return value cannot be used in this context.");
            }
            StatementKind::Return(None) if self.place == Place::ScalarFunction => {
                return fail(1075, "RETURN statements in scalar valued functions must include an argument.");
            }
            StatementKind::Use(_) if self.place != Place::Batch => {
                return fail(154, "a USE database statement is not allowed in a procedure, function or trigger.");
            }
            _ => {}
        }
        Ok(())
    }

    /// A view may use `NEWID` and its kin.
    fn mentions<'m>(&self, walk: impl FnOnce(walk::Visit<'_, 'm>), is_query: bool) -> Result<()> {
        let mut first = None;
        walk(&mut |mention| {
            let is_unknown = |name: &str| !name.starts_with("@@") && !self.known.contains(&fold(name));
            let error = match mention {
                _ if first.is_some() => return,
                Mention::Variable(name) if is_unknown(name) => undeclared(name),
                Mention::Table(name, _) if name.name.starts_with('@') && is_unknown(&name.name) => {
                    undeclared_table(&name.name)
                }
                _ if !self.is_function() => return,
                Mention::Table(name, _) if name.name.starts_with('#') && is_query => compile_error(
                    4508,
                    "Views or functions are not allowed on temporary tables. Table names that begin with '#' denote \
                     temporary tables.",
                ),
                Mention::Table(name, _) if name.name.starts_with('#') => {
                    compile_error(2772, "Cannot access temporary tables from within a function.")
                }
                Mention::Function(name) if !is_query && name.is_bare() => match fold(&name.name).as_str() {
                    name @ ("newid" | "rand" | "newsequentialid") => side_effect(name),
                    _ => return,
                },
                Mention::Sequence => compile_error(
                    11_719,
                    "NEXT VALUE FOR function is not allowed in check constraints, default objects, computed columns, \
                     views, user-defined functions, user-defined aggregates, user-defined table types, sub-queries, \
                     common table expressions, derived tables or return statements.",
                ),
                _ => return,
            };
            first = Some(error);
        });
        first.map_or(Ok(()), Err)
    }
}
