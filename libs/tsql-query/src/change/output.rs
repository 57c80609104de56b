//! `OUTPUT`, and the variables that an `UPDATE` sets.

use super::{Edit, Verb};
use crate::binder::{Binder, fail};
use crate::lowering::one_row;
use crate::prepared::result_columns;
use crate::query::{Base, Bound};
use crate::scope::{Clause, Named, Visible};
use crate::typed::Typed;
use relational::plan::Plan;
use tsql_catalog::Column;
use tsql_syntax::ast::Change;
use tsql_values::Result;

pub(super) struct Output {
    /// Each as the column that will hold it, and as it is computed.
    pub values: Vec<(Named, Typed)>,
    recipient: Recipient,
}

enum Recipient {
    Client,
    Table(Box<Edit>),
    Variables,
}

impl Edit {
    /// Of its `OUTPUT` to the client.
    pub fn result_columns(&self) -> Result<Option<Vec<Column>>> {
        let output = self.outputs.iter().find(|output| matches!(output.recipient, Recipient::Client));
        output.map(|output| result_columns(&output.columns())).transpose()
    }
}

impl Output {
    fn columns(&self) -> Vec<Named> {
        self.values.iter().map(|(column, _)| column.clone()).collect()
    }
}

impl Binder {
    fn output(&mut self, columns: Vec<Named>, recipient: Recipient) -> Output {
        let held = |Named { name, value }| (Named { name, value: value.held_in(self.new_id()) }, value);
        Output { values: columns.into_iter().map(held).collect(), recipient }
    }

    pub(super) fn output_to_variables(&mut self, variables: Vec<Named>) -> Output {
        self.output(variables, Recipient::Variables)
    }

    /// `others` are the statement's tables, without its target.
    pub(super) fn bind_outputs(
        &mut self,
        edit: &mut Edit,
        change: &Change,
        target: &Visible,
        mut others: Vec<Visible>,
    ) -> Result<()> {
        if change.outputs.is_empty() {
            return Ok(());
        }
        self.require_sql_database("The OUTPUT clause")?;
        let (is_merge, base) = (edit.statement == "MERGE", &edit.base);
        let nothing = Vec::from_iter(base.stored.iter().map(|own| Typed::null(own.data_type)));
        if is_merge || edit.has_old_rows() {
            let values =
                base.stored.iter().map(|own| Typed { is_nullable: own.is_nullable || is_merge, ..own.clone() });
            others.push(self.version("deleted", target, base, &Vec::from_iter(values))?);
        }
        if is_merge || !edit.does(Verb::Delete) {
            others.push(self.version(
                "inserted",
                target,
                base,
                &if edit.new.is_empty() { nothing } else { edit.inserted() },
            )?);
        }
        if is_merge {
            let text = self.nvarchar(Some(10));
            let words = edit.verbs.iter().map(|verb| (edit.is(&[*verb]), Typed::constant(text, verb.word())));
            let columns = vec![Named {
                name: "$action".to_owned(),
                value: Typed::case(words.collect(), Typed::constant(text, "")),
            }];
            others.push(Visible {
                alias: None,
                written: None,
                collation: tsql_values::CollationName::SQL_DEFAULT,
                columns,
                ..target.clone()
            });
        }
        for written in &change.outputs {
            let columns = self.over(&mut others, Clause::Plain, |binder| binder.items(&written.items, false))?;
            let mut output = self.output(columns, Recipient::Client);
            match &written.into {
                Some((name, list)) => {
                    let table = self.plain_target(name, None, &[Verb::Insert])?.tables.swap_remove(0);
                    let filled = self.filled(&table, list, false, &[Verb::Insert])?;
                    output.recipient =
                        Recipient::Table(self.insert_from(&filled, Bound::new(one_row(), output.columns()))?.into());
                }
                None if !edit.triggered().is_empty() => {
                    let rule = "cannot have any enabled triggers if the statement contains an OUTPUT clause without INTO clause";
                    return fail(
                        334,
                        format_args!("The target table '{}' of the DML statement {rule}.", change.target),
                    );
                }
                None => {}
            }
            edit.outputs.push(output);
        }
        Ok(())
    }

    /// The target's columns, for a row whose stored ones have these values.
    fn version(&mut self, name: &str, target: &Visible, base: &Base, values: &[Typed]) -> Result<Visible> {
        let row = self.row_of(base, values)?;
        let column = |Named { name, value }: &Named| {
            let computed = || row.iter().find(|it| it.name == *name).map(|it| it.value.clone());
            Some(Named { name: name.clone(), value: base.holds(value).map(|it| values[it].clone()).or_else(computed)? })
        };
        let columns = target.columns.iter().filter_map(column).collect();
        Ok(Visible { alias: Some(name.to_owned()), written: None, columns, bases: Vec::new(), ..target.clone() })
    }

    /// The plan holds the output's columns.
    pub(super) fn deliver(&mut self, output: Output, plan: Plan) -> Result<u64> {
        let bound = Bound::new(plan, output.columns());
        match output.recipient {
            Recipient::Client => self.send(&result_columns(&bound.columns)?, bound),
            Recipient::Variables => self.assign_rows(bound),
            Recipient::Table(edit) => self.apply(Edit { plan: bound.plan, ..*edit }),
        }
    }
}
