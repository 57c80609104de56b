//! Grouping.

use super::columns::named;
use crate::aggregates::{Grouping, comparable};
use crate::expressions::Site;
use crate::naming::{default_name, unique};
use crate::table::{aggregate, ascending};
use crate::{Binder, Column, Scalar, Scope, Table};
use kql_syntax::ast::{self, Named};
use kql_values::{Error, Result, Type};
use relational::plan::{Aggregate, AggregateFunction, Expr};

pub(super) type Outputs = Vec<(Option<String>, Scalar)>;

impl Binder<'_> {
    pub(super) fn summarize_by(
        &mut self,
        mut table: Table,
        aggregates: &[Named],
        by: &[Named],
        scope: &Scope,
    ) -> Result<Table> {
        let keys = self.keys(&mut table, by, scope)?;
        let (grouping, outputs) = self.aggregates(&mut table, &keys, aggregates, scope)?;
        if let Some(item) = aggregates.first().filter(|_| grouping.aggregates.is_empty()) {
            return Err(Error::semantic("An aggregation function is expected here").at(item.value.at));
        }
        Ok(self.summarize(table, keys, grouping, outputs))
    }

    /// The table computes them, and shows what it did before.
    pub(super) fn keys(&mut self, table: &mut Table, by: &[Named], scope: &Scope) -> Result<Vec<Column>> {
        let shown = table.columns.clone();
        let keys = self.computed(table, by, false, scope)?;
        table.columns = shown;
        for (position, key) in keys.iter().enumerate() {
            let at = by.get(position).or(by.last()).map_or(0, |it| it.value.at);
            comparable(key.scalar()).map_err(|it| it.within(format_args!("The group key '{}'", key.name)).at(at))?;
        }
        Ok(keys)
    }

    pub(super) fn aggregates<'a>(
        &mut self,
        table: &mut Table,
        keys: &[Column],
        items: impl IntoIterator<Item = &'a Named>,
        scope: &Scope,
    ) -> Result<(Grouping, Outputs)> {
        let (mut grouping, mut outputs) =
            (Grouping { keys: keys.iter().map(|it| it.name.clone()).collect(), ..Grouping::default() }, Vec::new());
        for item in items {
            let bound =
                self.bind(&item.value, &mut Site { grouping: Some(&mut grouping), ..Site::over(table, scope) })?;
            for (name, value) in named(item, bound, aggregate_name(&item.value))? {
                grouping.results.extend(name.clone().map(|it| (it, value.clone())));
                outputs.push((name, value));
            }
        }
        Ok((grouping, outputs))
    }

    /// Groups of a small table are in the order in which they first appear.
    pub(crate) fn summarize(
        &mut self,
        mut table: Table,
        mut keys: Vec<Column>,
        mut grouping: Grouping,
        outputs: Outputs,
    ) -> Table {
        let mut order = Vec::new();
        if table.is_small && table.is_ordered() && !keys.is_empty() && !self.is_in_view {
            let (ordinal, first) = (self.ordinal(&mut table), self.id(relational::Type::Int64));
            grouping.aggregates.push((first, aggregate(AggregateFunction::Min, Expr::Column(ordinal), Vec::new())));
            order.push(ascending(first));
        }
        let groups = keys.iter_mut().map(|key| {
            let source = std::mem::replace(&mut key.id, self.id(key.data_type.stored()));
            (key.id, Expr::Column(source))
        });
        table.group(groups.collect(), grouping.aggregates);
        (table.columns, table.order) = (keys, order);
        for (name, value) in outputs {
            let name = unique(name.as_deref(), &table.columns);
            let column = self.define(&mut table, &name, &value);
            table.columns.push(column);
        }
        table
    }

    pub fn count_rows(&mut self, mut table: Table, name: &str) -> Table {
        let id = self.id(relational::Type::Int64);
        table.group(
            Vec::new(),
            vec![(
                id,
                Aggregate {
                    function: AggregateFunction::Count,
                    arguments: Vec::new(),
                    distinct: None,
                    order: Vec::new(),
                },
            )],
        );
        Table { columns: vec![Column { name: name.into(), data_type: Type::Long, id }], ..table }
    }

    pub(super) fn top_hitters(
        &mut self,
        mut table: Table,
        count: &ast::Expr,
        of: &Named,
        by: Option<&Named>,
        scope: &Scope,
    ) -> Result<Table> {
        let key = self.keys(&mut table, std::slice::from_ref(of), scope)?.remove(0);
        let mut weight = self
            .keys(&mut table, by.map_or(&[], std::slice::from_ref), scope)?
            .pop()
            .unwrap_or_else(|| self.define(&mut table, "", &Scalar::of(1)));
        let label = if by.is_some() {
            format!("approximate_sum_{}", weight.name)
        } else {
            format!("approximate_count_{}", key.name)
        };
        weight.name = "weight".into();
        table.columns = vec![Column { name: "key".into(), ..key.clone() }, weight];
        let text = format!("T | summarize weight = sum(weight) by key | top {} by weight", self.count(count, scope)?);
        let mut top = self.template(&text, &scope.with("T", table))?;
        (top.columns[0].name, top.columns[1].name) = (key.name, label);
        Ok(top)
    }
}

/// Of an expression over aggregates, such as `round(avg(x), 2)`, which is `avg_x`.
fn aggregate_name(expr: &ast::Expr) -> Option<String> {
    let ast::Kind::Call(name, arguments) = &expr.kind else { return None };
    let first = arguments.first().map(|it| &it.value);
    match name.as_str() {
        "count" | "sum" | "avg" | "min" | "max" | "dcount" | "stdev" | "hll" | "tdigest" => {
            Some(format!("{name}_{}", first.and_then(default_name).unwrap_or_default()))
        }
        _ => crate::naming::derived_name(name, aggregate_name(first?)?),
    }
}
