//! A bound tabular expression, and the steps that operators are built from.
//!
//! The order of rows is a list of keys, and is only sorted by when it is needed. Kusto promises an order only for a
//! serialized table, but gives the order of ingestion for a little data, and queries come to rely on that.

use crate::running::{Callback, Sink};
use crate::scalar::or_else;
use crate::{Binder, Row, Scalar, renumber};
use kql_syntax::ast::{Options, Schema};
use kql_values::{Error, Result, Type, Value};
use relational::plan::{
    Aggregate, AggregateFunction, ColumnId, Expr, Frame, Kernel, Plan, SortKey, Window, WindowFunction,
};
use relational::store::TableId;
use std::rc::Rc;

/// Below it, a table keeps the order of its rows through every operator.
pub(crate) const SMALL_ROWS: u64 = 100_000;
const MAX_STEPS: usize = 10_000;

#[derive(Clone)]
pub struct Table {
    pub columns: Vec<Column>,
    /// What `as` or `let` calls it.
    pub name: Option<String>,
    /// The settings of `render`.
    pub rendering: Option<Options>,
    pub(crate) plan: Plan,
    pub(crate) order: Vec<SortKey>,
    pub(crate) is_serialized: bool,
    pub(crate) is_small: bool,
    pub(crate) ingested_at: Option<ColumnId>,
    /// The stored table that each row is a row of, and the column of their ids.
    pub(crate) origin: Option<(TableId, ColumnId)>,
    /// For a graph, the number of its edges' columns.
    pub(crate) graph: Option<usize>,
    pub(crate) steps: usize,
}

#[derive(Clone)]
pub struct Column {
    pub name: String,
    pub data_type: Type,
    pub(crate) id: ColumnId,
}

impl Column {
    pub fn scalar(&self) -> Scalar {
        Scalar::column(self.id, self.data_type)
    }
}

pub(crate) fn ascending(column: ColumnId) -> SortKey {
    SortKey { value: Expr::Column(column), is_descending: false }
}

pub(crate) fn aggregate(function: AggregateFunction, argument: Expr, order: Vec<SortKey>) -> Aggregate {
    Aggregate { function, arguments: vec![argument], distinct: None, order }
}

impl Table {
    pub(crate) fn new(plan: Plan, columns: Vec<Column>) -> Self {
        Self {
            columns,
            name: None,
            rendering: None,
            plan,
            order: Vec::new(),
            is_serialized: false,
            is_small: true,
            ingested_at: None,
            origin: None,
            graph: None,
            steps: 1,
        }
    }

    /// One row with no columns.
    pub(crate) fn unit() -> Self {
        Self::new(Plan::Values { columns: Vec::new(), rows: vec![Vec::new()] }, Vec::new())
    }

    pub fn schema(&self) -> Schema {
        self.columns.iter().map(|it| (it.name.clone(), it.data_type)).collect()
    }

    pub(crate) fn types(&self) -> Vec<Type> {
        self.columns.iter().map(|it| it.data_type).collect()
    }

    pub(crate) fn scalars(&self) -> Vec<Scalar> {
        self.columns.iter().map(Column::scalar).collect()
    }

    pub fn find(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|it| it.name == name)
    }

    pub(crate) fn column(&self, name: &str) -> Result<&Column> {
        self.find(name).ok_or_else(|| Error::semantic(format_args!("Failed to resolve column named '{name}'")))
    }

    /// In the place of any column of its name.
    pub(crate) fn put(&mut self, column: Column) {
        match self.columns.iter_mut().find(|it| it.name == column.name) {
            Some(old) => *old = column,
            None => self.columns.push(column),
        }
    }

    pub(crate) fn is_ordered(&self) -> bool {
        (self.is_serialized || self.is_small) && !self.order.is_empty()
    }

    /// The order that aggregates and windows see the rows in.
    pub(crate) fn kept_order(&self) -> Vec<SortKey> {
        if self.is_ordered() { self.order.clone() } else { Vec::new() }
    }

    pub(crate) fn then(&mut self, step: impl FnOnce(Box<Plan>) -> Plan) {
        let input = std::mem::replace(&mut self.plan, Plan::Series { column: 0, count: 0 });
        self.plan = step(Box::new(input));
        self.steps += 1;
    }

    pub(crate) fn bounded(self) -> Result<Self> {
        if self.steps > MAX_STEPS {
            return Err(Error::limit(format_args!("With its names written out, the query has over {MAX_STEPS} steps")));
        }
        Ok(self)
    }

    pub(crate) fn sorted(self) -> Plan {
        match self.plan {
            Plan::Limit { .. } => self.plan,
            _ if self.is_ordered() => Plan::Sort { input: Box::new(self.plan), keys: self.order },
            _ => self.plan,
        }
    }

    pub fn take(mut self, count: u64) -> Self {
        if self.is_ordered() {
            let keys = self.order.clone();
            self.then(|input| Plan::Sort { input, keys });
        } else {
            self.order.clear();
        }
        self.then(|input| Plan::Limit { input, skip: 0, take: Some(count) });
        self
    }

    pub(crate) fn keep(&mut self, condition: Expr) {
        self.then(|input| Plan::Filter { input, condition });
    }

    /// Makes it a table of groups, which has no columns yet.
    pub(crate) fn group(&mut self, groups: Vec<(ColumnId, Expr)>, aggregates: Vec<(ColumnId, Aggregate)>) {
        self.is_small |= groups.is_empty();
        self.then(|input| Plan::Aggregate { input, groups, aggregates });
        (self.columns, self.order) = (Vec::new(), Vec::new());
        (self.is_serialized, self.ingested_at, self.origin, self.graph) = (false, None, None, None);
    }
}

impl Binder<'_> {
    /// The rows' values have the schema's types.
    pub fn values(&mut self, schema: &Schema, rows: impl IntoIterator<Item = Row>) -> Table {
        let (columns, ordinal) = (self.declare(schema), self.id(relational::Type::Int64));
        let store = |(number, row): (i64, Row)| {
            row.into_iter().zip(schema).map(|(value, it)| value.store(it.1)).chain([number.into()]).collect()
        };
        let ids = columns.iter().map(|it| it.id).chain([ordinal]).map(|it| (it, self.type_of(it)));
        let plan = Plan::Values { columns: ids.collect(), rows: (0..).zip(rows).map(store).collect() };
        Table { order: vec![ascending(ordinal)], ..Table::new(plan, columns) }
    }

    pub(crate) fn declare(&mut self, schema: &Schema) -> Vec<Column> {
        schema.iter().map(|it| Column { name: it.0.clone(), data_type: it.1, id: self.id(it.1.stored()) }).collect()
    }

    pub(crate) fn compute(&mut self, table: &mut Table, mut expr: Expr, data_type: relational::Type) -> ColumnId {
        if let Expr::Column(id) = expr {
            return id;
        }
        let id = self.id(data_type);
        if let Plan::Extend { columns, .. } = &mut table.plan {
            let mut is_independent = true;
            renumber::each_use(&mut expr, &mut |used| is_independent &= columns.iter().all(|it| it.0 != *used));
            if is_independent {
                columns.push((id, expr));
                return id;
            }
        }
        table.then(|input| Plan::Extend { input, columns: vec![(id, expr)] });
        id
    }

    /// The table computes the column, and does not show it yet.
    pub fn define(&mut self, table: &mut Table, name: &str, value: &Scalar) -> Column {
        let expr = self.lower(value);
        Column {
            name: name.into(),
            data_type: value.data_type,
            id: self.compute(table, expr, value.data_type.stored()),
        }
    }

    pub fn filter(&mut self, table: &mut Table, condition: &Scalar) {
        table.keep(self.condition(condition));
    }

    pub(crate) fn fill_null_strings(&mut self, table: &mut Table, columns: &mut [Column]) {
        for column in columns.iter_mut().filter(|it| it.data_type == Type::String) {
            column.id = self.compute(table, or_else(Expr::Column(column.id), "", Type::String), relational::Type::Text);
        }
    }

    /// Over the rows up to the current one, in the table's order.
    pub(crate) fn window(
        &mut self,
        table: &mut Table,
        (function, arguments): (WindowFunction, Vec<Expr>),
        partition: Vec<Expr>,
        data_type: Type,
    ) -> ColumnId {
        let (id, frame) = (self.id(data_type.stored()), Frame { start: None, end: Some(0), has_peers: false });
        let window = Window { function, arguments, partition, order: table.order.clone(), frame };
        table.then(|input| Plan::Window { input, columns: vec![(id, window)] });
        id
    }

    /// A `long` that rises with the table's order, and is its order from now on.
    pub(crate) fn ordinal(&mut self, table: &mut Table) -> ColumnId {
        if let [SortKey { value: Expr::Column(id), is_descending: false }] = table.order[..]
            && self.type_of(id) == relational::Type::Int64
        {
            return id;
        }
        self.number(table)
    }

    /// Likewise, from 1 and with no ties or gaps.
    pub(crate) fn number(&mut self, table: &mut Table) -> ColumnId {
        let id = self.window(table, (WindowFunction::RowNumber, Vec::new()), Vec::new(), Type::Long);
        table.order = vec![ascending(id)];
        id
    }

    /// Repeats each row for each that `run` gives for it. The last of the new columns is their index.
    pub(crate) fn expand(
        &mut self,
        table: &mut Table,
        inputs: &[Scalar],
        schema: &Schema,
        run: impl Fn(&[Value], &mut Sink) -> Result<()> + 'static,
    ) -> Vec<Column> {
        let ((inputs, arguments), outputs) = (self.inputs(inputs), schema.iter().map(|it| it.1).collect());
        let function = self.register(Callback::Rows { inputs, outputs, run: Rc::new(run) });
        let (mut added, id) = (self.declare(schema), self.id(relational::Type::Int64));
        added.push(Column { name: String::new(), data_type: Type::Long, id });
        let columns = added.iter().map(|it| (it.id, it.data_type.stored())).collect();
        table.then(|input| Plan::Expand { input, function, arguments, columns });
        table.order.push(ascending(id));
        table.origin = None;
        added
    }

    /// An aggregate of all the rows' values, and the array of them, one row after another.
    pub(crate) fn gather(&mut self, values: &[Scalar], order: Vec<SortKey>) -> ((ColumnId, Aggregate), Scalar) {
        let (id, parts) = (self.id(relational::Type::Binary), values.iter().map(|it| self.lower(it)).collect());
        let all = aggregate(AggregateFunction::Concatenate(String::new()), Expr::Kernel(Kernel::Pack, parts), order);
        ((id, all), Scalar::packed(id, values.iter().map(|it| it.data_type).collect()))
    }

    /// The table that `run` makes from all the rows' values at once.
    pub(crate) fn reshape(
        &mut self,
        mut table: Table,
        values: &[Scalar],
        schema: &Schema,
        run: impl Fn(Vec<&[Value]>, &mut Sink) -> Result<()> + 'static,
    ) -> Table {
        let ((gathered, all), width) = (self.gather(values, table.kept_order()), values.len().max(1));
        table.group(Vec::new(), vec![gathered]);
        table.columns = self
            .expand(&mut table, &[all], schema, move |it, sink| run(it[0].elements().chunks(width).collect(), sink));
        table.columns.pop();
        table
    }
}
