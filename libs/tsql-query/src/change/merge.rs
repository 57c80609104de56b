//! `MERGE`: one outer join, in which each row takes the first clause that fits it.

use super::update::row_id;
use super::{Edit, Verb};
use crate::binder::{Binder, fail, malformed};
use crate::query::Base;
use crate::scope::{Clause, Visible};
use crate::typed::Typed;
use relational::plan::{AggregateFunction, Comparison, WindowFunction};
use tsql_syntax::ast::{Change, Condition, JoinKind, MergeAction, MergeClause, MergeMatch, TableSource};
use tsql_values::{Result, SqlError, SqlType, Value};

/// What one clause does to the rows that take it.
struct Effect {
    base: Base,
    /// Empty for a deletion.
    values: Vec<Typed>,
    set: Vec<usize>,
    gives_identity: bool,
}

fn verb_of(clause: &MergeClause) -> Verb {
    match clause.action {
        MergeAction::Insert { .. } => Verb::Insert,
        MergeAction::Update(_) => Verb::Update,
        MergeAction::Delete => Verb::Delete,
    }
}

impl Binder {
    pub(super) fn merge(
        &mut self,
        change: &Change,
        alias: Option<&str>,
        source: &TableSource,
        on: &Condition,
        clauses: &[MergeClause],
    ) -> Result<Edit> {
        check_clauses(clauses)?;
        let verbs = [Verb::Insert, Verb::Update, Verb::Delete].into_iter();
        let verbs = Vec::from_iter(verbs.filter(|verb| clauses.iter().any(|clause| verb_of(clause) == *verb)));
        let (target, mut source) = (self.plain_target(&change.target, alias, &verbs)?, self.source(source)?);
        let mut has_source = Typed::truth(true);
        self.hold(&mut source.plan, [&mut has_source]);
        let has = |when| clauses.iter().any(|clause| clause.when == when);
        let kind = match (has(MergeMatch::NotMatchedBySource), has(MergeMatch::NotMatchedByTarget)) {
            (false, false) => JoinKind::Inner,
            (true, false) => JoinKind::Left,
            (false, true) => JoinKind::Right,
            (true, true) => JoinKind::Full,
        };
        let joined = self.joined(kind, target, source, Some(on))?;
        let (mut plan, tables) = (joined.plan, joined.tables);

        let (mut choices, mut effects) = (Vec::new(), Vec::new());
        for (number, clause) in (0..).zip(clauses) {
            let mut seen = match clause.when {
                MergeMatch::Matched => tables.clone(),
                MergeMatch::NotMatchedByTarget => tables[1..].to_vec(),
                MergeMatch::NotMatchedBySource => tables[..1].to_vec(),
            };
            let (condition, effect) = self.over(&mut seen, Clause::Plain, |binder| {
                Ok((
                    binder.condition_or_true(clause.condition.as_ref())?,
                    binder.effect(&tables[0], &clause.action, &verbs)?,
                ))
            })?;
            let (no_target, no_source) = (row_id(&effect.base).is_missing(), has_source.is_missing());
            let fits = match clause.when {
                MergeMatch::Matched => Typed::or(vec![no_target, no_source]).negated(),
                MergeMatch::NotMatchedByTarget => no_target,
                MergeMatch::NotMatchedBySource => no_source,
            };
            choices.push((Typed::and(vec![fits, condition]), Typed::constant(SqlType::Int, number)));
            effects.push(effect);
        }
        let Some(base) = effects.first().map(|effect| effect.base.clone()) else {
            return malformed(102, "Incorrect syntax near ';'.");
        };
        if effects.iter().any(|effect| effect.base.row_id != base.row_id) {
            return fail(
                4405,
                format_args!(
                    "View or function '{}' is not updatable because the modification affects multiple base tables.",
                    change.target
                ),
            );
        }
        let mut choice = Typed::case(choices, Typed::null(SqlType::Int));
        self.hold(&mut plan, [&mut choice]);
        self.filter(&mut plan, &choice.is_missing().negated());
        let by_clause = |value: &dyn Fn(usize) -> Option<Typed>, data_type| {
            let branches = (0..clauses.len())
                .filter_map(|it| Some((choice.clone().among(vec![Value::Integer(it as i64)]), value(it)?)));
            Typed::case(branches.collect(), Typed::null(data_type))
        };

        let mut edit = Edit { statement: "MERGE", ..Edit::new(base.clone(), plan, verbs[0]) };
        if verbs.len() > 1 {
            edit.verb = by_clause(&|clause| Some(verb_of(&clauses[clause]).number()), SqlType::Int);
            self.hold(&mut edit.plan, [&mut edit.verb]);
        }
        edit.verbs = verbs;
        edit.set =
            (0..base.stored.len()).filter(|position| effects.iter().any(|it| it.set.contains(position))).collect();
        edit.gives_identity = effects.iter().any(|effect| effect.gives_identity);
        if !edit.set.is_empty() {
            let column = |(position, own): (usize, &Typed)| {
                by_clause(&|clause| effects[clause].values.get(position).cloned(), own.data_type)
            };
            self.set_values(&mut edit, base.stored.iter().enumerate().map(column).collect());
        }
        if has(MergeMatch::Matched) {
            self.touch_once(&mut edit)?;
        }
        if let Some(top) = &change.top {
            self.top(&mut edit.plan, &[], top)?;
        }
        self.bind_outputs(&mut edit, change, &tables[0], tables[1..].to_vec()).map(|()| edit)
    }

    fn effect(&mut self, target: &Visible, action: &MergeAction, verbs: &[Verb]) -> Result<Effect> {
        Ok(match action {
            MergeAction::Delete => Effect {
                base: self.base_of(target, &[], verbs)?.0,
                values: Vec::new(),
                set: Vec::new(),
                gives_identity: false,
            },
            MergeAction::Update(list) if list.iter().any(|it| it.variable.is_some()) => {
                return Err(SqlError::unsupported("Setting a variable in MERGE"));
            }
            MergeAction::Update(list) => {
                let (base, set) = self.assigned_columns(target, list, verbs)?;
                Effect { values: self.updated_row(&base, &set, list)?, base, set, gives_identity: false }
            }
            MergeAction::Insert { columns, values } => {
                let filled = self.filled(target, columns, values.is_empty(), verbs)?;
                filled.check_count(values.len(), true)?;
                let values = filled
                    .positions
                    .iter()
                    .zip(values)
                    .map(|(position, value)| self.written_value(&filled.base, *position, value));
                let values = values.collect::<Result<_>>()?;
                let values = self.new_row(&filled, values)?;
                Effect {
                    set: (0..values.len()).collect(),
                    values,
                    gives_identity: filled.gives_identity(),
                    base: filled.base,
                }
            }
        })
    }

    /// Several source rows may delete one target row, but none of them may update it.
    fn touch_once(&mut self, edit: &mut Edit) -> Result<()> {
        let (count, updating) =
            (WindowFunction::Aggregate(AggregateFunction::Count), Typed::truth(true).only_if(edit.is(&[Verb::Update])));
        let number = self.per_row(&mut edit.plan, &edit.base, WindowFunction::RowNumber, None);
        let updates = self.per_row(&mut edit.plan, &edit.base, count, Some(&updating));
        let is_first = Typed::or(vec![row_id(&edit.base).is_missing(), number.among(vec![Value::Integer(1)])]);
        let is_updated = self.compare(updates, Comparison::Greater, Typed::big(0))?;
        let error = SqlError::new(
            8672,
            "The MERGE statement attempted to UPDATE or DELETE the same row more than once. This happens when a target \
             row matches more than one source row. A MERGE statement cannot UPDATE/DELETE the same row of the target \
             table multiple times. Refine the ON clause to ensure a target row matches at most one source row, or use \
             the GROUP BY clause to group the source rows.",
        );
        let branches = vec![(is_first, Typed::truth(true)), (is_updated, Typed::failure(error, SqlType::Bit))];
        self.filter(&mut edit.plan, &Typed::case(branches, Typed::truth(false)));
        Ok(())
    }
}

fn check_clauses(clauses: &[MergeClause]) -> Result<()> {
    for (position, clause) in clauses.iter().enumerate() {
        let (verb, when) = (
            verb_of(clause).word(),
            match clause.when {
                MergeMatch::Matched => "WHEN MATCHED",
                MergeMatch::NotMatchedByTarget => "WHEN NOT MATCHED",
                MergeMatch::NotMatchedBySource => "WHEN NOT MATCHED BY SOURCE",
            },
        );
        if (verb_of(clause) == Verb::Insert) != (clause.when == MergeMatch::NotMatchedByTarget) {
            return malformed(
                10711,
                format_args!("An action of type '{verb}' is not allowed in the '{when}' clause of a MERGE statement."),
            );
        }
        for earlier in clauses[..position].iter().filter(|earlier| earlier.when == clause.when) {
            if verb_of(earlier) == verb_of(clause) {
                return malformed(
                    10714,
                    format_args!(
                        "An action of type '{when}' cannot appear more than once in a '{verb}' clause of a MERGE statement."
                    ),
                );
            }
            if earlier.condition.is_none() {
                let place = format_args!("after a '{when}' clause with no search condition");
                return fail(
                    5324,
                    format_args!(
                        "In a MERGE statement, a '{when}' clause with a search condition cannot appear {place}."
                    ),
                );
            }
        }
    }
    Ok(())
}
