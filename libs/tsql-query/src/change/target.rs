//! Which stored table a statement changes, and which of its columns a name means.

use super::Verb;
use crate::Relation;
use crate::binder::{Binder, fail, stored};
use crate::query::{Base, Sources};
use crate::scope::{Visible, no_column};
use crate::typed::Typed;
use relational::store::Fault;
use tsql_catalog::Column;
use tsql_syntax::ast::{self, Alias, Change, Expr, ObjectName, TableSource};
use tsql_values::{Conversion, Result};

impl Binder {
    pub(super) fn plain_target(&mut self, name: &ObjectName, alias: Option<&str>, verbs: &[Verb]) -> Result<Sources> {
        let alias = alias.map(|name| Alias { name: name.to_owned(), columns: Vec::new() });
        self.named(name, alias.as_ref(), &Vec::from_iter(verbs.iter().map(|verb| verb.word())))
    }

    /// The tables of an `UPDATE` or a `DELETE`, and which of them is its target.
    pub(super) fn target_among(
        &mut self,
        change: &Change,
        from: &[TableSource],
        verb: Verb,
    ) -> Result<(Sources, usize)> {
        let name = &change.target;
        if from.is_empty() {
            return Ok((self.plain_target(name, None, &[verb])?, 0));
        }
        let sources = self.sources(from)?;
        let is_exposed = |table: &Visible| self.is_named(table, name);
        let is_behind_alias = |table: &Visible| self.is_named(&Visible { alias: None, ..table.clone() }, name);
        let matching = |is_meant: &dyn Fn(&Visible) -> bool| {
            Vec::from_iter(
                sources.tables.iter().enumerate().filter(|(_, table)| is_meant(table)).map(|(position, _)| position),
            )
        };
        let position = match (&matching(&is_exposed)[..], &matching(&is_behind_alias)[..]) {
            (&[position], _) | ([], &[position]) => position,
            ([], []) => {
                let target = self.plain_target(name, None, &[verb])?;
                return Ok((self.joined(ast::JoinKind::Inner, target, sources, None)?, 0));
            }
            _ => return fail(8154, format_args!("The table '{name}' is ambiguous.")),
        };
        let written = sources.tables[position].written.as_ref();
        if let Some(written) = written.filter(|it| !(it.is_bare() && self.is_common_table(&it.name))) {
            self.names.env.permit_change(written, &[verb.word()])?;
        }
        Ok((sources, position))
    }

    /// The table that has the columns with these names, and their positions among its stored ones.
    pub(super) fn base_of(&self, target: &Visible, names: &[&str], verbs: &[Verb]) -> Result<(Base, Vec<usize>)> {
        let shown = target.written.as_ref().map_or_else(|| target.name().to_owned(), ToString::to_string);
        let several = || {
            fail(
                4405,
                format_args!(
                    "View or function '{shown}' is not updatable because the modification affects multiple base tables."
                ),
            )
        };
        let (mut chosen, mut positions) = (None::<&Base>, Vec::new());
        for name in names {
            let column = target.find(name).next().ok_or_else(|| no_column(name))?;
            let Some((base, position)) = target.bases.iter().find_map(|base| Some((base, base.holds(&column.value)?)))
            else {
                let is_computed = |it: &Column| it.computed.is_some() && it.name == column.name;
                return match target.bases.iter().any(|base| base.table().columns.iter().any(is_computed)) {
                    true => fail(
                        271,
                        format_args!(
                            "The column \"{name}\" cannot be modified because it is either a computed column or is the result of a UNION operator."
                        ),
                    ),
                    false if target.bases.is_empty() => not_updatable(&shown),
                    false => fail(
                        4406,
                        format_args!(
                            "Update or insert of view or function '{shown}' failed because it contains a derived or constant field."
                        ),
                    ),
                };
            };
            if chosen.replace(base).is_some_and(|earlier| earlier.row_id != base.row_id) {
                return several();
            }
            if positions.contains(&position) {
                return fail(
                    264,
                    format_args!(
                        "The column name '{name}' is specified more than once in the SET clause or column list of an \
                         INSERT. A column cannot be assigned more than one value in the same clause."
                    ),
                );
            }
            positions.push(position);
        }
        let base = match (chosen, &target.bases[..]) {
            (Some(base), _) | (None, [base]) => base,
            (None, []) => return not_updatable(&shown),
            (None, _) => return several(),
        };
        // It may have been found through a view or a common table, and so only for reading.
        let ((env, name), verbs) = (&base.origin, Vec::from_iter(verbs.iter().map(|verb| verb.word())));
        base.views.iter().rev().try_for_each(|(env, view)| env.permit_change(view, &verbs))?;
        match env.relation(name, &verbs)? {
            Relation::Table(_, object) if object == base.object => Ok((base.clone(), positions)),
            _ => Err(Fault::Stale.into()),
        }
    }

    /// What is written for a column, as that column stores it.
    pub(super) fn written_value(&mut self, base: &Base, position: usize, value: &Expr) -> Result<Typed> {
        match value {
            Expr::Default => self.default_value(base, position),
            _ => self.value(value).and_then(|value| self.storable(base, position, value)),
        }
    }

    pub(super) fn storable(&mut self, base: &Base, position: usize, value: Typed) -> Result<Typed> {
        let column = base.table().stored().nth(position).map(|column| column.name.clone()).unwrap_or_default();
        self.convert(value, base.stored[position].data_type, Conversion::Store { table: base.full_name(), column })
    }

    pub(super) fn default_value(&mut self, base: &Base, position: usize) -> Result<Typed> {
        let Some(text) = base.table().stored().nth(position).and_then(|column| base.table().default_of(column.id))
        else {
            return Ok(Typed::null(base.stored[position].data_type));
        };
        let written = stored(tsql_syntax::parse_expression(text))?;
        let value = self.over_row(&base.origin.0, Vec::new(), |binder| binder.value(&written))?;
        self.storable(base, position, value)
    }
}

fn not_updatable<T>(name: &str) -> Result<T> {
    let causes = "aggregates, or a DISTINCT or GROUP BY clause, or PIVOT or UNPIVOT operator";
    fail(4403, format_args!("Cannot update the view or function '{name}' because it contains {causes}."))
}
