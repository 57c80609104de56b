//! One request, from its arrival to its last event.

use crate::arguments::{Argument, Given};
use crate::call::no_such_procedure;
use crate::flow::{Flow, Jump};
use crate::output::wire_column;
use crate::scope::Scope;
use crate::state::State;
use crate::transaction::Work;
use relational::session::{self, Event, Request};
use std::rc::Rc;
use tsql_system::Listing;
use tsql_values::{Result, SqlError};

pub fn is_reset(request: &Request) -> bool {
    matches!(request, Request::Call { procedure, .. } if procedure.to_lowercase().ends_with("sp_reset_connection"))
}

pub fn perform(state: &Rc<State>, request: Request) {
    state.catalog.items.take();
    state.has_control.set(state.platform.login().has_control);
    let (scope, announced) = (Scope::batch(state), state.bulk_insert.take());
    scope.identity.set(state.registers.batch_identity.get());
    let (flow, verb) = match request {
        Request::Run(text) => (scope.run_batch(&text), "EXECUTE"),
        Request::Describe(text) => (scope.describe_last(&text).map_err(Jump::from), "SELECT"),
        Request::Call { procedure, arguments } => (scope.call_remotely(&procedure, &arguments), "EXECUTE"),
        Request::Load { columns, rows } => (scope.load(announced, &columns, rows).map_err(Jump::from), "INSERT"),
        Request::Reset => return,
    };
    if let Err(Jump::Failed(error)) = flow {
        let _ = scope.fail(error.at(1), verb);
    }
    state.registers.batch_identity.set(scope.identity.get());
    scope.leave();
    if state.transaction.is_doomed.get() {
        let _ = state.roll_back_all();
        let text = "Uncommittable transaction is detected at the end of the batch. The transaction is rolled back.";
        state.report(&SqlError::new(3998, text).at(1), "ROLLBACK");
    }
}

impl Scope {
    fn run_batch(&self, text: &str) -> Flow {
        let (_, program) = self.compile_text(text, "").map_err(|error| self.fail_to_compile(error.at(1)))?;
        self.run_all(&program.declarations, &program.statements)
    }

    fn describe_last(&self, text: &str) -> Result<()> {
        let columns = self.describe_text(text, "", false)?.pop();
        columns.map_or(Ok(()), |columns| self.state.send_listing(Listing { columns, rows: Vec::new() }))
    }

    fn call_remotely(&self, procedure: &str, sent: &[session::Argument]) -> Flow {
        self.is_request.set(true);
        let mut arguments = Vec::new();
        self.announced(|| {
            let mut call = || {
                let name = tsql_syntax::parse_name(procedure).ok_or_else(|| no_such_procedure(procedure))?;
                arguments = self.state.atomically(Work::Read, || sent.iter().map(|it| self.received(it)).collect())?;
                self.call(&name, &mut arguments)
            };
            match call() {
                Err(Jump::Failed(error)) => self.fail(error.at(1), "EXECUTE").map(|()| None),
                flow => flow,
            }
        })?;
        for ((position, sent), argument) in (0..).zip(sent).zip(arguments) {
            let Some((from, value)) = argument.returned else { continue };
            // An untyped null says nothing of the type that its sender expects back.
            let to = match argument.given {
                Given::Value(to, ref given) if !(given.is_null() && sent.column.declared == "nvarchar(1)") => to,
                _ => from,
            };
            let (column, value) = (wire_column(&sent.column.name, to, true), self.convert(from, value, to)?);
            self.state.emit(Event::Output { position, column, value })?;
        }
        Ok(())
    }

    fn received(&self, sent: &session::Argument) -> Result<Argument> {
        let given = match (&sent.value, &sent.table) {
            (_, Some(table)) => Given::Rows(Rc::new(table.clone())),
            (Some(value), _) => Given::Value(self.parse_type(&sent.column.declared)?, value.clone()),
            (None, None) => Given::Default,
        };
        let name = match sent.column.name.as_str() {
            "" => None,
            name if name.starts_with('@') => Some(name.into()),
            name => Some(format!("@{name}")),
        };
        Ok(Argument { name, given, is_output: sent.is_output, returned: None })
    }
}
