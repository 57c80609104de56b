//! `PIVOT` is a grouping by the columns that it does not use, and `UNPIVOT` a join with the columns' names.

use super::{Bound, Sources};
use crate::binder::{Binder, fail};
use crate::scalar::{Extent, is_aggregate};
use crate::scope::{Clause, Level, Named};
use crate::typed::{Node, Typed};
use relational::plan::{Comparison, JoinKind};
use tsql_catalog::Column;
use tsql_syntax::ast::{Call, Expr, ObjectName};
use tsql_values::{Conversion, Result};

impl Binder {
    pub(super) fn pivot(
        &mut self,
        Sources { mut plan, tables, .. }: Sources,
        call: &Call,
        column: &Expr,
        names: &[String],
    ) -> Result<Bound> {
        let function = call.name.name.to_uppercase();
        if !is_aggregate(&function) {
            return crate::binder::malformed(
                195,
                format_args!("'{}' is not a recognized aggregate function.", call.name),
            );
        }
        let (columns, mut level) = self.within(Level::of(tables, Clause::Plain), |binder| {
            let (arguments, column) = (binder.aggregate_arguments(&function, call)?, binder.value(column)?);
            let Some(argument) = arguments.first() else {
                return crate::binder::malformed(102, "Incorrect syntax near '*'.");
            };
            let is_used = |named: &Named| {
                [argument, &column]
                    .iter()
                    .any(|it| it.has(&|node| matches!(node, Node::Column(id) if named.value.column_id() == Some(*id))))
            };
            let mut columns = binder.star(None).unwrap_or_default();
            columns.retain(|named| !is_used(named));
            if !columns.is_empty() {
                binder.set_groups(
                    columns.iter().map(|it| it.value.clone()).collect(),
                    vec![(0..columns.len()).collect()],
                );
            }
            for Named { value, .. } in &mut columns {
                *value = binder.level().regroup(value)?;
            }
            let over = Extent::Group { level: binder.names.levels.len() - 1, is_distinct: false, order: Vec::new() };
            for name in names {
                let wanted = binder.convert(binder.text(name), column.data_type, Conversion::Explicit)?;
                if let Node::Failure(error) = &*wanted.node {
                    return Err(error.clone());
                }
                let is_wanted = binder.compare(column.clone(), Comparison::Equal, wanted)?;
                let arguments = [&[argument.clone().only_if(is_wanted)], &arguments[1..]].concat();
                columns.push(Named { name: name.clone(), value: binder.aggregate(&function, arguments, None, &over)? });
            }
            Ok(columns)
        })?;
        self.aggregate_rows(&mut plan, &mut level)?;
        Ok(Bound::new(plan, columns))
    }

    pub(super) fn unpivot(
        &mut self,
        Sources { plan, mut tables, .. }: Sources,
        value: &str,
        name: &str,
        list: &[String],
    ) -> Result<Bound> {
        let (listed, mut columns) = self.over(&mut tables, Clause::Plain, |binder| {
            Ok((list.iter().map(|name| binder.column(None, name)).collect::<Result<Vec<_>>>()?, binder.star(None)?))
        })?;
        let own_name = |value: &Typed| columns.iter().find(|it| it.value.is_same(value)).map(|it| it.name.clone());
        let rows = Vec::from_iter(listed.iter().map(|value| vec![own_name(value).into()]));
        columns.retain(|column| !listed.iter().any(|value| value.is_same(&column.value)));
        if let Some((_, odd)) =
            listed.iter().zip(list).find(|(value, _)| value.data_type.to_string() != listed[0].data_type.to_string())
        {
            let others = "the type of other columns specified in the UNPIVOT list";
            return fail(8167, format_args!("The type of column \"{odd}\" conflicts with {others}."));
        }
        let labels = crate::Relation::Rows(vec![Column::new(1, name, self.nvarchar(Some(128)), true)], rows.clone());
        let Bound { plan: labels, columns: label, .. } = self.relation(labels, &ObjectName::bare(name), Vec::new())?;
        let mut plan = self.join(JoinKind::Inner, plan, labels, &Typed::truth(true));
        let otherwise = Typed::null(listed[0].data_type);
        let branches = rows.into_iter().map(|row| label[0].value.clone().among(row)).zip(listed);
        let mut picked = Typed::case(branches.collect(), otherwise);
        self.hold(&mut plan, [&mut picked]);
        self.filter(&mut plan, &picked.is_missing().negated());
        columns.push(Named { name: value.to_owned(), value: picked });
        columns.extend(label);
        Ok(Bound::new(plan, columns))
    }
}
