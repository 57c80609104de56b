//! What a function may not do: change anything but its own variables, or talk to the client.

use super::{compile_error, first_select, has_into};
use crate::statement::verb_of;
use tsql_syntax::ast::{
    Change, ChangeAction, CursorStatement, ExecuteTarget, JoinStep, Output, SelectItem, StatementKind, TableSource,
};
use tsql_values::{Result, SqlError};

/// It may name a table variable by an alias.
fn changes_variable(change: &Change) -> bool {
    fn is_aliased(source: &TableSource, target: &str) -> bool {
        match source {
            TableSource::Named { name, alias: Some(alias), .. } => {
                name.name.starts_with('@') && alias.name.eq_ignore_ascii_case(target)
            }
            TableSource::Joined { first, rest } => {
                let joined = |it: &JoinStep| matches!(it, JoinStep::Join { source, .. } if is_aliased(source, target));
                is_aliased(first, target) || rest.iter().any(joined)
            }
            _ => false,
        }
    }
    let from = match &change.action {
        ChangeAction::Update { from, .. } | ChangeAction::Delete { from, .. } => &from[..],
        _ => &[],
    };
    let is_local = |it: &Output| it.into.as_ref().is_some_and(|(it, _)| it.name.starts_with('@'));
    (change.target.name.starts_with('@') || from.iter().any(|it| is_aliased(it, &change.target.name)))
        && change.outputs.iter().all(is_local)
}

pub fn side_effect(operator: &str) -> SqlError {
    compile_error(443, format!("Invalid use of a side-effecting operator '{operator}' within a function."))
}

pub fn allow_in_function(kind: &StatementKind) -> Result<()> {
    let returns_data =
        || compile_error(444, "Select statements included within a function cannot return data to a client.");
    match kind {
        StatementKind::Select(query) if has_into(query) => Err(side_effect("SELECT INTO")),
        StatementKind::Select(query) => match first_select(query).items.first() {
            Some(SelectItem::Assign { .. }) => Ok(()),
            _ => Err(returns_data()),
        },
        StatementKind::Change(change) if changes_variable(change) => Ok(()),
        StatementKind::Cursor(cursor) => match &**cursor {
            CursorStatement::Fetch { into, .. } if into.is_empty() => Err(returns_data()),
            _ => Ok(()),
        },
        StatementKind::Execute(call) if matches!(call.target, ExecuteTarget::Text(_)) => {
            Err(side_effect("EXECUTE STRING"))
        }
        StatementKind::InsertExecute(..) => Err(side_effect("INSERT EXEC")),
        StatementKind::Try { .. } => Err(side_effect("BEGIN TRY")),
        StatementKind::Execute(_)
        | StatementKind::Declare(_)
        | StatementKind::DeclareTable { .. }
        | StatementKind::SetVariable { .. }
        | StatementKind::Block(_)
        | StatementKind::While(..)
        | StatementKind::Break
        | StatementKind::Continue
        | StatementKind::Label(_)
        | StatementKind::Goto(_)
        | StatementKind::Return(_) => Ok(()),
        _ => Err(side_effect(verb_of(kind))),
    }
}
