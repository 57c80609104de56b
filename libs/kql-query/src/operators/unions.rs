//! `union`.

use crate::naming::unique;
use crate::table::ascending;
use crate::{Binder, Column, Scalar, Scope, Table};
use indexmap::IndexMap;
use kql_syntax::ast::{Expr, Options};
use kql_values::{Error, Result, Type};
use relational::plan::Plan;

impl Binder<'_> {
    pub(super) fn union_of(
        &mut self,
        first: Option<Table>,
        rest: &[Expr],
        options: &Options,
        scope: &Scope,
    ) -> Result<Table> {
        let mut legs = Vec::from_iter(first);
        legs.extend(self.tables(rest, scope, options.flag("isfuzzy") == Some(true))?);
        if let Some(name) = options.text("withsource") {
            self.label(&mut legs, name, "union_arg");
        }
        match options.text("kind") {
            None | Some("outer") => self.union(legs, false),
            Some("inner") => self.union(legs, true),
            Some(other) => Err(Error::semantic(format_args!("There is no kind of union '{other}'"))),
        }
    }

    /// Gives each a first column with its name.
    pub(super) fn label(&mut self, legs: &mut [Table], name: &str, unnamed: &str) {
        for (position, leg) in legs.iter_mut().enumerate() {
            let label = Scalar::of(leg.name.clone().unwrap_or_else(|| format!("{unnamed}{position}")));
            let column = self.define(leg, name, &label);
            leg.columns.retain(|it| it.name != name);
            leg.columns.insert(0, column);
        }
    }

    /// With `is_inner`, only the columns that all have.
    pub fn union(&mut self, legs: Vec<Table>, is_inner: bool) -> Result<Table> {
        if legs.is_empty() {
            return Err(Error::semantic("Failed to resolve any table for the operator"));
        }
        let mut types = IndexMap::<&str, Vec<Type>>::new();
        for column in legs.iter().flat_map(|it| &it.columns) {
            let is_shared =
                legs.iter().all(|it| it.find(&column.name).is_some_and(|it| it.data_type == column.data_type));
            let known = types.entry(&column.name).or_default();
            known.extend((!known.contains(&column.data_type) && (is_shared || !is_inner)).then_some(column.data_type));
        }
        let wanted = Vec::from_iter(types.iter().flat_map(|(name, all)| all.iter().map(|it| (name.to_string(), *it))));
        let mut columns = self.declare(&wanted);
        for position in (0..columns.len()).filter(|it| types[wanted[*it].0.as_str()].len() > 1) {
            columns[position].name = unique(Some(&format!("{}_{}", wanted[position].0, wanted[position].1)), &columns);
        }
        let is_small = legs.iter().all(|it| it.is_small);
        let hidden = [Type::DateTime, Type::Long, Type::Long].map(|it| self.id(it.stored()));
        let (mut inputs, mut steps) = (Vec::new(), 1);
        for (position, leg) in legs.into_iter().enumerate() {
            let mut leg = leg.without_graph()?;
            let value = |(name, data_type): &(String, Type)| {
                leg.find(name).filter(|it| it.data_type == *data_type).map_or(Scalar::null(*data_type), Column::scalar)
            };
            let mut values = Vec::from_iter(wanted.iter().map(value));
            values.extend([
                leg.ingested_at.map_or(Scalar::null(Type::DateTime), |it| Scalar::column(it, Type::DateTime)),
                Scalar::of(position),
            ]);
            values.push(if is_small && leg.is_ordered() {
                Scalar::column(self.ordinal(&mut leg), Type::Long)
            } else {
                Scalar::of(0)
            });
            let listed = values.iter().map(|it| self.define(&mut leg, "", it).id).collect();
            steps += leg.steps;
            inputs.push((leg.plan, listed));
        }
        let plan = Plan::Union { columns: columns.iter().map(|it| it.id).chain(hidden).collect(), inputs };
        let order = hidden[1..].iter().filter(|_| is_small).map(|it| ascending(*it)).collect();
        Ok(Table { order, is_small, steps, ingested_at: Some(hidden[0]), ..Table::new(plan, columns) })
    }
}
