//! Control flow. Whatever leaves the straight line is a [`Jump`], which unwinds to the statement that wants it.

use crate::compile::Declarations;
use crate::scope::{Kind, Scope, fold};
use crate::statement::verb_of;
use crate::transaction::Work;
use crate::walk;
use tsql_syntax::ast::{Condition, Expr, Statement, StatementKind};
use tsql_values::{SqlError, SqlType, Value};

pub type Flow<T = ()> = Result<T, Jump>;

pub enum Jump {
    Break,
    Continue,
    Goto(String),
    Return,
    /// Nothing has been done about it yet. It leaves a function as it is.
    Failed(SqlError),
    /// On its way to the nearest `CATCH`.
    Caught(SqlError),
    /// Likewise, once it has left its scope.
    CaughtOutside(SqlError),
    /// The error has been reported, as it has for the next one.
    EndScope,
    EndBatch,
}

impl From<SqlError> for Jump {
    fn from(error: SqlError) -> Self {
        Self::Failed(error)
    }
}

fn holds_label(statement: &Statement, label: &str) -> bool {
    match &statement.kind {
        StatementKind::Label(it) => fold(it) == label,
        kind => walk::children(kind).into_iter().any(|it| holds_label(it, label)),
    }
}

impl Scope {
    /// Runs the whole of a batch or a module.
    pub fn run_all(&self, declarations: &Declarations, statements: &[Statement]) -> Flow {
        if let Err(error) = self.declare(declarations) {
            return Err(self.fail_to_compile(error));
        }
        match self.block(statements, None) {
            Err(Jump::Return) => Ok(()),
            flow => flow,
        }
    }

    /// With a label, it starts there.
    fn block(&self, statements: &[Statement], label: Option<&str>) -> Flow {
        let place_of = |label: &str| statements.iter().position(|it| holds_label(it, label));
        let (mut next, mut label) = (label.and_then(place_of).unwrap_or(0), label.map(str::to_owned));
        while let Some(statement) = statements.get(next) {
            match self.step(statement, label.take().as_deref()) {
                Ok(()) => next += 1,
                Err(Jump::Goto(target)) => match place_of(&target) {
                    Some(place) => (next, label) = (place, Some(target)),
                    None => return Err(Jump::Goto(target)),
                },
                Err(jump) => return Err(jump),
            }
        }
        Ok(())
    }

    fn step(&self, statement: &Statement, label: Option<&str>) -> Flow {
        let flow = match &statement.kind {
            _ if self.state.options.borrow().is_dry() && !self.state.is_in_function() => self.rehearse(statement),
            StatementKind::Block(statements) => self.block(statements, label),
            StatementKind::If { branches, otherwise } => self.choose(statement, branches, otherwise.as_deref(), label),
            StatementKind::While(condition, body) => self.repeat(statement, condition, body, label),
            StatementKind::Try { body, handler } => self.attempt(body, handler, label),
            StatementKind::Break => Err(Jump::Break),
            StatementKind::Continue => Err(Jump::Continue),
            StatementKind::Label(_) => Ok(()),
            StatementKind::Goto(label) => Err(self.poll().err().unwrap_or_else(|| Jump::Goto(fold(label)))),
            StatementKind::Return(value) => self.give_back(value.as_ref()),
            _ => self.perform(statement),
        };
        match flow {
            Err(Jump::Failed(error)) => self.fail(error.at(statement.line), verb_of(&statement.kind)),
            flow => flow,
        }
    }

    pub fn poll(&self) -> Flow {
        Ok(self.state.platform.check()?)
    }

    fn test(&self, statement: &Statement, condition: &Condition) -> Flow<bool> {
        let is_true = self.state.atomically(Work::Read, || {
            self.lock_as_hinted(&statement.kind)?;
            tsql_query::is_true(&self.env(), condition)
        })?;
        self.succeed(0);
        Ok(is_true)
    }

    fn choose(
        &self,
        statement: &Statement,
        branches: &[(Condition, Statement)],
        otherwise: Option<&Statement>,
        label: Option<&str>,
    ) -> Flow {
        for (condition, branch) in branches {
            let is_taken = match label {
                Some(label) => holds_label(branch, label),
                None => self.test(statement, condition)?,
            };
            if is_taken {
                return self.step(branch, label);
            }
        }
        otherwise.map_or(Ok(()), |it| self.step(it, label))
    }

    fn repeat(&self, statement: &Statement, condition: &Condition, body: &Statement, mut label: Option<&str>) -> Flow {
        while label.is_some() || self.test(statement, condition)? {
            match self.step(body, label.take()) {
                Ok(()) | Err(Jump::Continue) => self.poll()?,
                Err(Jump::Break) => break,
                Err(jump) => return Err(jump),
            }
        }
        Ok(())
    }

    fn attempt(&self, body: &[Statement], handler: &[Statement], label: Option<&str>) -> Flow {
        if label.is_some() {
            let error = SqlError::new(1026, "GOTO cannot be used to jump into a TRY or CATCH scope.");
            return Err(SqlError { is_from_binding: true, ..error.with_severity(15) }.into());
        }
        let registers = &self.state.registers;
        let counts = [&self.tries, &registers.tries];
        counts.iter().for_each(|count| count.update(|it| it + 1));
        let flow = self.block(body, None);
        counts.iter().for_each(|count| count.update(|it| it - 1));
        let Err(Jump::Caught(error)) = flow else { return flow };
        registers.error.set(error.number());
        registers.caught.borrow_mut().push(error);
        let flow = self.block(handler, None);
        registers.caught.borrow_mut().pop();
        if flow.is_ok() {
            self.succeed(0);
        }
        flow
    }

    fn give_back(&self, value: Option<&Expr>) -> Flow {
        let Some(value) = value else {
            self.state.registers.error.set(0);
            return Err(Jump::Return);
        };
        let data_type = if let Kind::Function(Some(it)) = self.kind { it } else { SqlType::Int };
        let mut value = self.evaluate_as(value, data_type)?;
        if let (Value::Null, Kind::Call, Some(module)) = (&value, &self.kind, &self.module) {
            let text = format!(
                "The '{}' procedure attempted to return a status of NULL, which is not allowed. A status of 0 will \
                 be returned instead.",
                module.object.name
            );
            self.state.inform(282, text)?;
            value = 0.into();
        }
        self.returned.replace(Some(value));
        self.succeed(1);
        Err(Jump::Return)
    }

    pub fn succeed(&self, row_count: u64) {
        self.state.registers.error.set(0);
        self.state.registers.row_count.set(row_count);
    }
}
