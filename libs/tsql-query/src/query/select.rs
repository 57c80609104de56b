//! One `SELECT`, clause by clause in the order in which they take effect.

use super::ordering::{OrderedBy, Tail};
use super::{Bound, Sources};
use crate::binder::{Binder, fail};
use crate::lowering::wrap;
use crate::scalar::symbol;
use crate::scope::{Clause, Level, Named};
use crate::typed::Typed;
use relational::plan::Plan;
use tsql_syntax::ast::{BinaryOperator, Condition, Expr, OrderKey, Select, SelectItem};
use tsql_values::Result;

const MAX_ITEMS: usize = 4096;

impl Binder {
    pub(super) fn select(&mut self, select: &Select, tail: &Tail) -> Result<Bound> {
        let (mut bound, order) = self.unordered(select, tail.order)?;
        self.arrange(&mut bound, order, select.top.as_ref(), tail)?;
        Ok(bound)
    }

    /// All but `TOP`. It binds `order` too, since that may use the tables.
    pub(super) fn unordered(&mut self, select: &Select, order: &[OrderKey]) -> Result<(Bound, Vec<OrderedBy>)> {
        let Sources { mut plan, tables, round } = self.sources(&select.from)?;
        let level = Level { named_windows: select.windows.clone(), ..Level::of(tables, Clause::Where) };
        let ((columns, having, qualify, order), mut level) = self.within(level, |binder| {
            let filter = binder.condition_or_true(select.filter.as_ref())?;
            binder.filter(&mut plan, &filter);
            binder.group_by(&select.group)?;
            binder.level().clause = Clause::Having;
            let having = binder.condition_or_true(select.having.as_ref())?;
            let having = binder.regrouped(having)?;
            binder.level().clause = Clause::Select;
            let columns = binder.items(&select.items, select.into.is_some())?;
            let qualify = select.qualify.as_ref().map(|it| binder.qualify(it, &columns)).transpose()?;
            binder.level().clause = Clause::OrderBy;
            let order = binder.order_by(order, &columns)?;
            Ok((columns, having, qualify, order))
        })?;

        let mut bound = Bound::new(plan, columns);
        if level.groups.is_some() || select.having.is_some() || !level.aggregates.is_empty() {
            level.ungrouped.take().map_or(Ok(()), Err)?;
            self.aggregate_rows(&mut bound.plan, &mut level)?;
            self.filter(&mut bound.plan, &having);
        } else if !select.is_distinct {
            bound.bases = level.tables.into_iter().flat_map(|table| table.bases).collect();
            bound.round = round;
        }
        for columns in level.windows.into_iter().filter(|columns| !columns.is_empty()) {
            wrap(&mut bound.plan, |input| Plan::Window { input, columns });
        }
        if let Some(qualify) = qualify {
            self.filter(&mut bound.plan, &qualify);
        }
        if select.is_distinct {
            if order.iter().any(|key| key.position().is_none()) {
                return crate::binder::malformed(
                    145,
                    "ORDER BY items must appear in the select list if SELECT DISTINCT is specified.",
                );
            }
            self.distinct(&mut bound)?;
        }
        Ok((bound, order))
    }

    fn qualify(&mut self, condition: &Condition, columns: &[Named]) -> Result<Typed> {
        self.require_warehouse("QUALIFY")?;
        self.level().aliases = columns.to_vec();
        let condition = self.condition(condition)?;
        self.regrouped(condition)
    }

    /// A list of `SELECT` or of `OUTPUT`. An assignment is named after its variable, and has that one's type.
    pub fn items(&mut self, items: &[SelectItem], allows_identity: bool) -> Result<Vec<Named>> {
        let mut columns = Vec::new();
        for item in items {
            match item {
                SelectItem::Star(qualifier) => columns.extend(self.star(qualifier.as_ref())?),
                SelectItem::Value { value: Expr::Identity { data_type, .. }, alias } if allows_identity => {
                    let value = Typed { is_nullable: false, ..Typed::null(self.names.env.data_type(data_type, 1)?) };
                    columns.push(Named { name: alias.clone().unwrap_or_default(), value });
                }
                SelectItem::Value { value, alias } => {
                    let name = match (alias, value) {
                        (Some(name), _) | (None, Expr::Column { name, .. }) => name.clone(),
                        _ => String::new(),
                    };
                    columns.push(Named { name, value: self.value(value)? });
                }
                SelectItem::Assign { variable, operator, value } => {
                    let own = self.assigned_in(items);
                    let outer = std::mem::replace(&mut self.names.assigned, own);
                    let value = self.assignment(variable, *operator, value);
                    self.names.assigned = outer;
                    columns.push(Named { name: variable.clone(), value: value? });
                }
            }
        }
        if columns.len() > MAX_ITEMS {
            let limit = format_args!("exceeds the maximum allowed number of {MAX_ITEMS} elements");
            return fail(1056, format_args!("The number of elements in the select list {limit}."));
        }
        columns.into_iter().map(|Named { name, value }| Ok(Named { name, value: self.regrouped(value)? })).collect()
    }

    fn assigned_in(&self, items: &[SelectItem]) -> Vec<String> {
        let variable = |item: &SelectItem| {
            if let SelectItem::Assign { variable, .. } = item { Some(variable.clone()) } else { None }
        };
        items.iter().filter_map(variable).collect()
    }

    pub fn assignment(&mut self, variable: &str, operator: Option<BinaryOperator>, value: &Expr) -> Result<Typed> {
        let (before, mut value) = (self.variable(variable)?, self.value(value)?);
        let data_type = before.data_type;
        if let Some(operator) = operator {
            value = self.operator(symbol(operator), vec![before, value])?;
        }
        self.implicit(value, data_type)
    }
}
