//! `INSERT`, `UPDATE`, `DELETE`, `MERGE` and `COPY INTO`.
//!
//! Each is bound to one [`Edit`]: a plan with a row for each row that it touches, which says what happens to that row
//! and what it becomes. Constraints, `OUTPUT`, foreign keys and triggers then work on that, whatever the statement.

mod apply;
mod copy;
mod foreign_keys;
mod identity;
mod insert;
mod merge;
mod output;
mod scratch;
mod target;
mod update;

pub(crate) use identity::Numbering;

use crate::Relation;
use crate::binder::Binder;
use crate::query::Base;
use crate::typed::Typed;
use output::Output;
use relational::plan::Plan;
use tsql_syntax::ast::{Assignment, Change, ChangeAction, Expr, Top};
use tsql_values::{Result, SqlType, Value};

#[derive(Clone, Copy, Eq, PartialEq)]
pub(crate) enum Verb {
    Insert,
    Update,
    Delete,
}

pub(crate) struct Edit {
    /// Its row ids and stored values are the plan's, unless the statement only inserts.
    base: Base,
    plan: Plan,
    /// The rows of `VALUES`, which are computed into the plan when the statement runs.
    listed: Vec<Vec<Typed>>,
    /// That of an `INSERT`, which applies once they are in it.
    top: Option<Top>,
    /// As messages call it.
    statement: &'static str,
    verbs: Vec<Verb>,
    /// The number of each row's [`Verb`].
    verb: Typed,
    /// For each stored column: the column that will hold its new value, and that value. Empty if rows are only deleted.
    new: Vec<(Typed, Typed)>,
    /// The positions of the stored columns that it gives values to.
    set: Vec<usize>,
    gives_identity: bool,
    outputs: Vec<Output>,
}

impl Verb {
    fn word(self) -> &'static str {
        match self {
            Self::Insert => "INSERT",
            Self::Update => "UPDATE",
            Self::Delete => "DELETE",
        }
    }

    fn number(self) -> Typed {
        Typed::constant(SqlType::Int, self as i64)
    }
}

impl Edit {
    fn new(base: Base, plan: Plan, verb: Verb) -> Self {
        let (listed, top, new, set, outputs) = Default::default();
        let (statement, verbs) = (verb.word(), vec![verb]);
        Self {
            base,
            plan,
            listed,
            top,
            statement,
            verbs,
            verb: verb.number(),
            new,
            set,
            gives_identity: false,
            outputs,
        }
    }

    fn does(&self, verb: Verb) -> bool {
        self.verbs.contains(&verb)
    }

    fn has_old_rows(&self) -> bool {
        self.verbs != [Verb::Insert]
    }

    /// Whether a row's verb is one of these.
    fn is(&self, verbs: &[Verb]) -> Typed {
        self.verb.clone().among(verbs.iter().map(|verb| Value::Integer(*verb as i64)).collect())
    }

    fn inserted(&self) -> Vec<Typed> {
        self.new.iter().map(|(column, _)| column.clone()).collect()
    }
}

/// Whether what it does, or says, can depend on the target's values.
fn reads_target(change: &Change) -> bool {
    let is_given = |it: &Assignment| {
        it.operator.is_none() && matches!(it.value, Expr::Literal(_) | Expr::Variable(_) | Expr::Default)
    };
    !change.outputs.is_empty()
        || match &change.action {
            ChangeAction::Insert { .. } => false,
            ChangeAction::Update { assignments, filter, .. } => filter.is_some() || !assignments.iter().all(is_given),
            ChangeAction::Delete { filter, .. } => filter.is_some(),
            ChangeAction::Merge { .. } => true,
        }
}

impl Binder {
    pub fn change(&mut self, change: &Change, executed: Option<Relation>) -> Result<Edit> {
        self.set_options(&change.options)?;
        if self.as_of.is_some() {
            return Err(tsql_values::SqlError::refused("FOR TIMESTAMP AS OF in a statement that is not a SELECT"));
        }
        self.with_common_tables(&change.with, |binder| {
            let edit = match &change.action {
                ChangeAction::Insert { columns, rows } => binder.insert(change, columns, rows, executed),
                ChangeAction::Update { assignments, from, filter } => {
                    binder.update(change, assignments, from, filter.as_ref())
                }
                ChangeAction::Delete { from, filter } => binder.delete(change, from, filter.as_ref()),
                ChangeAction::Merge { alias, source, on, clauses } => {
                    binder.merge(change, alias.as_deref(), source, on, clauses)
                }
            }?;
            // Under any other name it was found in `FROM` or `WITH`, and so for reading.
            let (env, name) = edit.base.views.last().unwrap_or(&edit.base.origin);
            if reads_target(change) && *name == change.target {
                env.relation(name, &["SELECT"])?;
            }
            Ok(edit)
        })
    }

    /// Gives the edit its new values, which are in the order of the stored columns.
    fn set_values(&mut self, edit: &mut Edit, values: Vec<Typed>) {
        let is_deleting = edit.does(Verb::Delete);
        let held = |(own, value): (&Typed, Typed)| {
            (Typed { is_nullable: own.is_nullable || is_deleting, ..own.held_in(self.new_id()) }, value)
        };
        edit.new = edit.base.stored.iter().zip(values).map(held).collect();
    }
}
