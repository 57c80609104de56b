//! Binds the statements of a procedure or a batch and runs none, to find what would fail.

use crate::call::no_such_procedure;
use crate::compile::Declarations;
use crate::modules::body_of;
use crate::names::is_temporary;
use crate::scope::{Kind, Scope};
use crate::walk;
use tsql_syntax::ast::{Definition, Execute, ExecuteTarget, ObjectName, Statement, StatementKind};
use tsql_values::{Result, SqlError};

const MISSING_OBJECT: i32 = 208;

#[derive(Default)]
struct Examination {
    faults: Vec<SqlError>,
    /// A statement so far may have made objects that do not exist now.
    may_have_created: bool,
    /// One may have changed an object, so nothing after it can be judged.
    may_have_changed: bool,
}

impl Scope {
    pub fn examine_procedure(&self, name: &ObjectName) -> Result<Vec<SqlError>> {
        let Some(found) = self.find(name)? else { return Ok(Vec::new()) };
        let (parsed, scope) = (self.state.modules.parsed(&found)?, self.child(Kind::Call, Some(&found))?);
        scope.declare_parameters(&parsed.syntax.parameters)?;
        scope.examine_all(&parsed.declarations, body_of(&parsed.syntax))
    }

    pub fn examine_text(&self, text: &str) -> Result<Vec<SqlError>> {
        let (_, program) = self.compile_text(text, "")?;
        self.child(Kind::Call, None)?.examine_all(&program.declarations, &program.statements)
    }

    fn examine_all(&self, declarations: &Declarations, statements: &[Statement]) -> Result<Vec<SqlError>> {
        self.declare(declarations)?;
        let mut examination = Examination::default();
        statements.iter().for_each(|it| self.examine(it, &mut examination));
        self.leave();
        Ok(examination.faults)
    }

    /// One that a variable names, or that may be the system's, is taken to exist.
    fn examine_call(&self, call: &Execute) -> Result<()> {
        let ExecuteTarget::Procedure(name) = &call.target else { return Ok(()) };
        let may_be_own = name.name.to_lowercase().starts_with("sp_")
            && name.schema.as_deref().is_none_or(|it| it.eq_ignore_ascii_case("sys"));
        if may_be_own || self.find_through_synonym(name)?.is_some() { Ok(()) } else { Err(no_such_procedure(name)) }
    }

    fn examine(&self, statement: &Statement, examination: &mut Examination) {
        let outcome = match &statement.kind {
            _ if examination.may_have_changed => return,
            StatementKind::Change(change) => tsql_query::describe_change(&self.env(), change).map(drop),
            StatementKind::Select(query) => {
                let into = tsql_query::prepare(&self.env(), query, false).map(|it| it.into);
                examination.may_have_changed |= matches!(&into, Ok(Some(name)) if !is_temporary(name));
                self.make_temporary(statement)
            }
            StatementKind::Define(definition) => {
                examination.may_have_changed = match &**definition {
                    Definition::CreateTable { name, .. } | Definition::CreateTableAs { name, .. } => {
                        !is_temporary(name) || !matches!(self.find(name), Ok(None))
                    }
                    other => !matches!(other, Definition::Drop { .. }),
                };
                self.make_temporary(statement)
            }
            StatementKind::Execute(call) => {
                let is_first = !std::mem::replace(&mut examination.may_have_created, true);
                if is_first { self.examine_call(call) } else { Ok(()) }
            }
            other => return walk::children(other).into_iter().for_each(|it| self.examine(it, examination)),
        };
        // A temporary table may be the caller's.
        let is_excused = |it: &SqlError| {
            it.message.number == MISSING_OBJECT && (examination.may_have_created || it.message.text.contains('#'))
        };
        examination.faults.extend(outcome.err().filter(|it| !is_excused(it)).map(|it| it.at(statement.line)));
    }
}
