//! Builds the plan of one scan: a table, the joins that its columns need, a condition and a grouping.

use super::Want;
use crate::filters::{Constraint, Tuples};
use crate::lists::Map;
use crate::routes::{Hop, Reach};
use crate::schema::{ColumnId, TableId};
use crate::storage::encoding::{Typed, key_of, key_type, keyed, stored, stored_type};
use crate::storage::{Database, Reading};
use dax_values::{Error, Operator, Result, Type, Value};
use relational::plan::{self, Aggregate, AggregateFunction, Arithmetic, Comparison, Expr, JoinKind, Kernel, Plan};
use std::rc::Rc;

/// Of the columns of one expanded table.
#[derive(Clone, Eq, PartialEq)]
pub enum RowExpr {
    Column(ColumnId),
    /// The type tells 1 from 1.0.
    Constant(Value, Type),
    Binary(Operator, Rc<[RowExpr; 2]>),
}

#[derive(Clone, Eq, PartialEq)]
pub enum Total {
    Rows,
    Count(RowExpr),
    Sum(RowExpr),
    Min(RowExpr),
    Max(RowExpr),
    /// Of the values that are not BLANK.
    Distinct(ColumnId),
}

pub struct Planner<'a> {
    database: &'a Database<'a>,
    reach: Rc<Reach>,
    reading: Reading<'a>,
    /// Each comes after the table that leads to it.
    joins: Map<TableId, Join>,
    sets: Vec<(Plan, Expr)>,
    conditions: Vec<Expr>,
}

struct Join {
    on: Expr,
    /// Whether the condition fails a row that has no match.
    is_required: bool,
}

impl RowExpr {
    /// `None` if the engine cannot compute it as DAX does.
    fn data_type(&self, database: &Database) -> Result<Option<Type>> {
        use Type::{Currency, Integer, Real};
        Ok(match self {
            Self::Column(column) => Some(database.column(*column)?.data_type),
            Self::Constant(_, data_type) => Some(*data_type),
            Self::Binary(operator, both) => {
                match (*operator, both[0].data_type(database)?, both[1].data_type(database)?) {
                    (Operator::Add | Operator::Subtract | Operator::Multiply, Some(a), Some(b)) => match (a, b) {
                        (Integer, Integer) => Some(Integer),
                        (Integer | Real, Integer | Real) => Some(Real),
                        (Currency, Integer) | (Integer, Currency) => Some(Currency),
                        (Currency, Currency) if *operator != Operator::Multiply => Some(Currency),
                        _ => None,
                    },
                    _ => None,
                }
            }
        })
    }

    pub fn all_columns(&self, is_meant: &impl Fn(ColumnId) -> bool) -> bool {
        match self {
            Self::Column(column) => is_meant(*column),
            Self::Constant(..) => true,
            Self::Binary(_, both) => both.iter().all(|it| it.all_columns(is_meant)),
        }
    }
}

impl Total {
    /// Whether the engine can compute it.
    pub fn is_native(&self, database: &Database) -> Result<bool> {
        Ok(match self {
            Self::Rows | Self::Distinct(_) => true,
            Self::Count(it) => it.data_type(database)?.is_some(),
            Self::Sum(it) => it.data_type(database)?.is_some_and(|it| it.is_number() && it != Type::Date),
            Self::Min(it) | Self::Max(it) => it.data_type(database)?.is_some_and(Type::is_number),
        })
    }
}

impl<'a> Planner<'a> {
    pub fn new(database: &'a Database<'a>, reach: Rc<Reach>) -> Self {
        let (joins, sets, conditions) = Default::default();
        Self { database, reach, reading: Reading::new(database), joins, sets, conditions }
    }

    fn path(&self, column: ColumnId) -> Result<Vec<Hop>> {
        let schema = &self.database.schema;
        let unrelated = || {
            let table = &schema.table(self.reach.table).name;
            Error::invalid(format_args!(
                "The column {} has no relationship to the table '{table}'.",
                schema.label(column)
            ))
        };
        Ok(self.reach.expansion(schema, schema.owner(column))?.ok_or_else(unrelated)?.to_vec())
    }

    pub fn column(&mut self, column: ColumnId) -> Result<Typed> {
        for hop in self.path(column)? {
            let table = self.database.schema.owner(hop.far);
            if !self.joins.contains_key(&table) {
                self.database.check_key(hop.far)?;
                self.joins.insert(table, Join { on: self.reading.matching(hop.link)?, is_required: false });
            }
        }
        self.reading.column(column)
    }

    /// The keys of the columns, and the tuples that can match them, in the same form.
    fn keys(&mut self, columns: &[ColumnId], tuples: &Tuples) -> Result<(Vec<Typed>, Vec<Vec<relational::Value>>)> {
        let keys = columns.iter().map(|it| Ok(keyed(self.column(*it)?))).collect::<Result<Vec<_>>>()?;
        let row =
            |row: &[Value]| row.iter().zip(&keys).map(|(value, key)| key_of(value, key.1)).collect::<Option<Vec<_>>>();
        let rows = tuples.rows.iter().filter_map(|it| row(it)).collect();
        Ok((keys, rows))
    }

    fn condition(&mut self, Constraint { columns, tuples }: &Constraint) -> Result<Expr> {
        let (keys, rows) = self.keys(columns, tuples)?;
        let mut all = Vec::new();
        for (position, (key, _)) in keys.iter().enumerate() {
            let mut values = crate::lists::Set::from_iter(rows.iter().map(|it| it[position].clone()));
            let blank = values.shift_remove(&relational::Value::Null).then(|| Expr::IsNull(key.clone().into()));
            let listed = (!values.is_empty()).then(|| Expr::InList(key.clone().into(), Vec::from_iter(values)));
            all.push(joined(listed.into_iter().chain(blank).collect(), false));
        }
        if keys.len() > 1 && rows.len() > 1 {
            let pack = |row: &Vec<_>| row.iter().try_fold(Vec::new(), |bytes, it| relational::pack(it, bytes));
            let packed =
                rows.iter().map(|it| pack(it).map(Into::into).map_err(Error::failed)).collect::<Result<_>>()?;
            all.push(Expr::InList(
                Expr::Kernel(Kernel::Pack, keys.into_iter().map(|it| it.0).collect()).into(),
                packed,
            ));
        }
        Ok(joined(all, true))
    }

    pub fn require(&mut self, constraint: &Constraint) -> Result<()> {
        let condition = self.condition(constraint)?;
        self.conditions.push(condition);
        for (position, column) in constraint.columns.iter().enumerate() {
            if constraint.tuples.rows.iter().all(|it| !it[position].is_blank()) {
                for hop in self.path(*column)? {
                    self.joins[&self.database.schema.owner(hop.far)].is_required = true;
                }
            }
        }
        Ok(())
    }

    pub fn secure(&mut self, roles: &[Vec<Constraint>]) -> Result<()> {
        let role =
            |all: &Vec<Constraint>| Ok(joined(all.iter().map(|it| self.condition(it)).collect::<Result<_>>()?, true));
        let condition = joined(roles.iter().map(role).collect::<Result<_>>()?, false);
        self.conditions.push(condition);
        Ok(())
    }

    /// Repeats each row for each set that holds it, and gives that set's number.
    pub fn join_sets(&mut self, columns: &[ColumnId], sets: &[&Rc<Tuples>]) -> Result<Typed> {
        let (mut keys, mut rows) = (Vec::new(), Vec::new());
        for (number, set) in (0..).zip(sets) {
            let own;
            (keys, own) = self.keys(columns, set)?;
            rows.extend(own.into_iter().map(|row| [row, vec![relational::Value::Integer(number)]].concat()));
        }
        let (list, on, number) = self.reading.lookup(keys, rows, Type::Integer);
        self.sets.push((list, on));
        Ok((Expr::Column(number), Type::Integer))
    }

    fn value(&mut self, expr: &RowExpr) -> Result<Typed> {
        let data_type =
            expr.data_type(self.database)?.ok_or_else(|| Error::failed("The engine cannot compute this."))?;
        let (operator, both) = match expr {
            RowExpr::Column(column) => return self.column(*column),
            RowExpr::Constant(value, _) => {
                return Ok((Expr::Literal(stored(value), stored_type(data_type)), data_type));
            }
            RowExpr::Binary(operator, both) => (*operator, both),
        };
        let result = stored_type(data_type);
        let cast = |(expr, own): Typed| if own == data_type { expr } else { expr.through(Kernel::Cast(result)) };
        let (a, b) = (cast(self.value(&both[0])?), cast(self.value(&both[1])?));
        let calculate = |operation, a: &Expr, b: &Expr| {
            Expr::Kernel(Kernel::Arithmetic(operation, result), vec![a.clone(), b.clone()])
        };
        let zero = Expr::Literal(stored(&data_type.zero()), result);
        let expr = match operator {
            Operator::Add => Expr::Coalesce(vec![calculate(Arithmetic::Add, &a, &b), a, b]),
            Operator::Subtract => Expr::Coalesce(vec![
                calculate(Arithmetic::Subtract, &a, &b),
                a,
                calculate(Arithmetic::Subtract, &zero, &b),
            ]),
            _ => calculate(Arithmetic::Multiply, &a, &b),
        };
        // Each level repeats its operands, so they are computed once, in columns.
        Ok((self.reading.computed(expr), data_type))
    }

    fn aggregate(&mut self, total: &Total) -> Result<(Aggregate, Type)> {
        let (function, argument) = match total {
            Total::Rows => (AggregateFunction::Count, None),
            Total::Count(it) => (AggregateFunction::Count, Some(self.value(it)?)),
            Total::Sum(it) => (AggregateFunction::Sum, Some(self.value(it)?)),
            Total::Min(it) => (AggregateFunction::Min, Some(self.value(it)?)),
            Total::Max(it) => (AggregateFunction::Max, Some(self.value(it)?)),
            Total::Distinct(column) => (AggregateFunction::Count, Some(keyed(self.column(*column)?))),
        };
        let data_type =
            argument.as_ref().filter(|_| function != AggregateFunction::Count).map_or(Type::Integer, |it| it.1);
        let argument = argument.map(|it| it.0);
        let distinct = argument.clone().filter(|_| matches!(total, Total::Distinct(_)));
        Ok((Aggregate { function, arguments: Vec::from_iter(argument), distinct, order: Vec::new() }, data_type))
    }

    /// With the columns to read: those given, and then the totals.
    pub fn finish(mut self, columns: Vec<Typed>, want: Want) -> Result<(Plan, Vec<(plan::ColumnId, Type)>)> {
        let totals = want.totals.iter().map(|it| self.aggregate(it)).collect::<Result<Vec<_>>>()?;
        let mut plan = self.reading.scan(self.reach.table)?;
        for (table, Join { on, is_required }) in self.joins {
            let kind = if is_required { JoinKind::Inner } else { JoinKind::Left };
            plan = Plan::Join { kind, left: plan.into(), right: self.reading.scan(table)?.into(), on };
        }
        if !self.conditions.is_empty() {
            plan = Plan::Filter { input: plan.into(), condition: joined(self.conditions, true) };
        }
        for (list, on) in self.sets {
            plan = Plan::Join { kind: JoinKind::Inner, left: plan.into(), right: list.into(), on };
        }
        let (input, mut outputs) = (self.reading.extended(plan).into(), Vec::new());
        let mut output = |data_type| {
            outputs.push((self.reading.id(), data_type));
            outputs[outputs.len() - 1].0
        };
        let groups = Vec::from_iter(columns.into_iter().map(|it| (output(it.1), it.0)));
        let aggregates = Vec::from_iter(totals.into_iter().map(|it| (output(it.1), it.0)));
        let plan = match want.is_grouped {
            true => Plan::Aggregate { input, groups, aggregates },
            false => Plan::Extend { input, columns: groups },
        };
        Ok((plan, outputs))
    }
}

/// By `And`, or else by `Or`.
pub fn joined(mut conditions: Vec<Expr>, is_all: bool) -> Expr {
    match conditions.len() {
        0 => Expr::Literal(is_all.into(), relational::Type::Boolean),
        1 => conditions.remove(0),
        _ if is_all => Expr::And(conditions),
        _ => Expr::Or(conditions),
    }
}

impl Reading<'_> {
    /// A list of rows of keys and one more value, the condition on which to join it, and that value's column.
    pub fn lookup(
        &mut self,
        keys: Vec<Typed>,
        rows: Vec<Vec<relational::Value>>,
        value: Type,
    ) -> (Plan, Expr, plan::ColumnId) {
        let mut columns = Vec::from_iter(keys.iter().map(|it| (self.id(), key_type(it.1))));
        let has_null = |position: usize| rows.iter().any(|it| it[position].is_null());
        let on = keys.into_iter().zip(&columns).enumerate().map(|(position, (key, own))| {
            key.0.compare(if has_null(position) { Comparison::Same } else { Comparison::Equal }, Expr::Column(own.0))
        });
        let (on, id) = (joined(on.collect(), true), self.id());
        columns.push((id, stored_type(value)));
        (Plan::Values { columns, rows }, on, id)
    }
}
