//! A slow and obvious evaluator: one context at a time, and a filter is a plain set of expanded rows.

use std::collections::{BTreeMap, BTreeSet};

pub type Cell = Option<i64>;
/// A table and one of its columns.
pub type Column = (&'static str, &'static str);
type Row = BTreeMap<Column, Cell>;

pub const TABLES: [(&str, &[&str]); 6] = [
    ("Kind", &["id", "rank"]),
    ("Item", &["id", "kind", "hue", "size"]),
    ("Period", &["id", "season"]),
    ("Sale", &["item", "sold", "sent", "units"]),
    ("Stock", &["item", "units"]),
    ("Goal", &["season", "units"]),
];

/// Each from the many side. Only one of the two to `Period` is active, and the last is many-to-many.
pub const LINKS: [(Column, Column); 6] = [
    (("Item", "kind"), ("Kind", "id")),
    (("Sale", "item"), ("Item", "id")),
    (("Stock", "item"), ("Item", "id")),
    (("Sale", "sold"), ("Period", "id")),
    (("Sale", "sent"), ("Period", "id")),
    (("Goal", "season"), ("Period", "season")),
];
pub const SOLD: usize = 3;
pub const SENT: usize = 4;
pub const LOOSE: usize = 5;

pub struct Model {
    pub rows: BTreeMap<&'static str, Vec<Vec<Cell>>>,
    pub two_way: BTreeSet<usize>,
}

pub enum Scalar {
    Sum(Column),
    Max(Column),
    DistinctCount(Column),
    CountRows(Table),
    Add(Box<Scalar>, Box<Scalar>),
    IfOneValue(Column, Box<Scalar>),
    Calculate(Box<Scalar>, Vec<Argument>),
    /// With a context transition.
    SumX(Table, Box<Scalar>),
}

pub enum Table {
    Whole(&'static str),
    AllRows(&'static str),
    Values(Column),
    Distinct(Column),
    AllValues(Column),
    Above(Box<Table>, Column, i64),
    /// With a context transition.
    Having(Box<Table>, Box<Scalar>, i64),
}

pub enum Argument {
    Filter(Table),
    Keep(Table),
    Equal(Column, i64),
    RemoveColumn(Column),
    RemoveTable(&'static str),
    AllExcept(Column),
    UseSent,
    TwoWay(usize),
}

pub struct Query {
    pub columns: Vec<Column>,
    pub value: Scalar,
}

#[derive(Clone)]
struct Filter {
    columns: BTreeSet<Column>,
    rows: Vec<Row>,
}

#[derive(Clone)]
struct Context {
    filters: Vec<Filter>,
    inactive: usize,
    two_way: BTreeSet<usize>,
}

pub fn columns(table: &'static str) -> Vec<Column> {
    TABLES.iter().filter(|it| it.0 == table).flat_map(|it| it.1).map(|it| (table, *it)).collect()
}

fn expanded(table: &'static str) -> BTreeSet<Column> {
    let inner = LINKS[..LOOSE].iter().filter(|it| it.0.0 == table).flat_map(|it| expanded(it.1.0));
    inner.chain(columns(table)).collect()
}

fn add(a: Cell, b: Cell) -> Cell {
    a.or(b).map(|_| a.unwrap_or(0) + b.unwrap_or(0))
}

impl Context {
    fn only(&self, is_kept: impl Fn(&Column) -> bool) -> Self {
        let filters = self
            .filters
            .iter()
            .map(|it| Filter { columns: it.columns.iter().copied().filter(&is_kept).collect(), ..it.clone() });
        Self { filters: filters.filter(|it| !it.columns.is_empty()).collect(), ..self.clone() }
    }

    fn replacing(&self, columns: &BTreeSet<Column>, row: &Row) -> Self {
        let mut context = self.only(|it| !columns.contains(it));
        context.filters.push(Filter { columns: columns.clone(), rows: vec![row.clone()] });
        context
    }

    /// Each as the column that is filtered, the column that filters it, and the link.
    fn edges(&self) -> Vec<(Column, Column, usize)> {
        let active = LINKS.iter().enumerate().filter(|it| it.0 != self.inactive);
        active
            .flat_map(|(id, it)| [Some((it.0, it.1, id)), self.two_way.contains(&id).then_some((it.1, it.0, id))])
            .flatten()
            .collect()
    }

    fn upstream(&self, table: &'static str, by: usize) -> BTreeSet<&'static str> {
        self.edges()
            .into_iter()
            .filter(|it| it.0.0 == table && it.2 != by)
            .flat_map(|it| self.upstream(it.1.0, it.2))
            .chain([table])
            .collect()
    }
}

impl Model {
    fn own(&self, table: &'static str) -> Vec<Row> {
        self.rows[table].iter().map(|it| columns(table).into_iter().zip(it.iter().copied()).collect()).collect()
    }

    fn expand(&self, table: &'static str, mut row: Row, context: &Context) -> Row {
        for (_, (from, to)) in
            LINKS[..LOOSE].iter().enumerate().filter(|it| it.1.0.0 == table && it.0 != context.inactive)
        {
            let related = self.own(to.0).into_iter().find(|it| it[to] == row[from]);
            row.extend(self.expand(
                to.0,
                related.unwrap_or(columns(to.0).into_iter().map(|it| (it, None)).collect()),
                context,
            ));
        }
        row
    }

    fn has_blank_row(&self, table: &str) -> bool {
        let is_unmatched = |(from, to): &(Column, Column)| {
            self.own(from.0).iter().any(|row| self.own(to.0).iter().all(|it| it[to] != row[from]))
        };
        LINKS[..LOOSE].iter().any(|it| it.1.0 == table && (is_unmatched(it) || self.has_blank_row(it.0.0)))
    }

    fn visible(&self, table: &'static str, has_blank_row: bool, context: &Context) -> Vec<Row> {
        let blank = (has_blank_row && self.has_blank_row(table))
            .then(|| columns(table).into_iter().map(|it| (it, None)).collect());
        let (mut rows, inside) = (
            Vec::from_iter(self.own(table).into_iter().chain(blank).map(|it| self.expand(table, it, context))),
            expanded(table),
        );
        for filter in context.only(|it| inside.contains(it)).filters {
            rows.retain(|row| filter.rows.iter().any(|allowed| filter.columns.iter().all(|it| allowed[it] == row[it])));
        }
        for (near, far, link) in
            context.edges().into_iter().filter(|it| inside.contains(&it.0) && !inside.contains(&it.1))
        {
            let tables = context.upstream(far.0, link);
            let beyond = context.only(|it| tables.contains(it.0));
            if !beyond.filters.is_empty() {
                let keys = Vec::from_iter(
                    self.visible(far.0, false, &beyond).iter().map(|it| it[if link == LOOSE { &far } else { &near }]),
                );
                rows.retain(|it| keys.contains(&it[&near]));
            }
        }
        rows
    }

    fn values(&self, columns: &[Column], has_blank_row: bool, context: &Context) -> Filter {
        let rows = self
            .visible(columns[0].0, has_blank_row, context)
            .into_iter()
            .map(|row| columns.iter().map(|it| (*it, row[it])).collect());
        Filter { columns: columns.iter().copied().collect(), rows: BTreeSet::from_iter(rows).into_iter().collect() }
    }

    fn table(&self, table: &Table, context: &Context) -> Filter {
        let keeping = |inner, is_kept: &dyn Fn(&BTreeSet<Column>, &Row) -> bool| {
            let Filter { columns, rows } = self.table(inner, context);
            Filter { rows: rows.into_iter().filter(|it| is_kept(&columns, it)).collect(), columns }
        };
        match table {
            Table::Whole(name) => Filter { columns: expanded(name), rows: self.visible(name, false, context) },
            Table::AllRows(name) => {
                Filter { columns: expanded(name), rows: self.visible(name, true, &context.only(|_| false)) }
            }
            Table::Values(column) => self.values(&[*column], true, context),
            Table::Distinct(column) => self.values(&[*column], false, context),
            Table::AllValues(column) => self.values(&[*column], true, &context.only(|_| false)),
            Table::Above(inner, column, limit) => keeping(inner, &|_, row| row[column].unwrap_or(0) > *limit),
            Table::Having(inner, value, limit) => keeping(inner, &|columns, row| {
                self.scalar(value, &context.replacing(columns, row)).unwrap_or(0) > *limit
            }),
        }
    }

    fn scalar(&self, scalar: &Scalar, context: &Context) -> Cell {
        let cells =
            |column: &Column| Vec::from_iter(self.visible(column.0, false, context).iter().map(|it| it[column]));
        let count = |count: usize| (count > 0).then_some(count as i64);
        match scalar {
            Scalar::Sum(column) => cells(column).into_iter().fold(None, add),
            Scalar::Max(column) => cells(column).into_iter().max().flatten(),
            Scalar::DistinctCount(column) => count(BTreeSet::from_iter(cells(column)).len()),
            Scalar::CountRows(table) => count(self.table(table, context).rows.len()),
            Scalar::Add(a, b) => add(self.scalar(a, context), self.scalar(b, context)),
            Scalar::IfOneValue(column, value) => {
                self.scalar(value, context).filter(|_| self.values(&[*column], true, context).rows.len() == 1)
            }
            Scalar::SumX(table, value) => {
                let Filter { columns, rows } = self.table(table, context);
                rows.iter().map(|it| self.scalar(value, &context.replacing(&columns, it))).fold(None, add)
            }
            Scalar::Calculate(value, arguments) => self.scalar(value, &self.modified(arguments, context)),
        }
    }

    fn modified(&self, arguments: &[Argument], outer: &Context) -> Context {
        let (mut context, mut lifted, mut added) = (outer.clone(), BTreeSet::new(), Vec::new());
        for argument in arguments {
            match argument {
                Argument::Filter(table) | Argument::Keep(table) => added.push(self.table(table, outer)),
                Argument::Equal(column, value) => {
                    let values = [Some(*value), Some(*value).filter(|it| *it != 0)];
                    added.push(Filter {
                        columns: [*column].into(),
                        rows: values.map(|it| [(*column, it)].into()).into(),
                    });
                }
                Argument::RemoveColumn(column) => lifted.extend([*column]),
                Argument::RemoveTable(table) => lifted.extend(expanded(table)),
                Argument::AllExcept(column) => lifted.extend(expanded(column.0).into_iter().filter(|it| it != column)),
                Argument::UseSent => context.inactive = SOLD,
                Argument::TwoWay(link) => context.two_way.extend([*link]),
            }
            if let Argument::Filter(_) | Argument::Equal(..) = argument {
                lifted.extend(added.last().into_iter().flat_map(|it| &it.columns));
            }
        }
        context = context.only(|it| !lifted.contains(it));
        context.filters.extend(added);
        context
    }

    pub fn answer(&self, query: &Query) -> BTreeSet<Vec<Cell>> {
        let whole = Context { filters: Vec::new(), inactive: SENT, two_way: self.two_way.clone() };
        let mut cells = vec![(Row::new(), whole.clone())];
        for table in BTreeSet::from_iter(query.columns.iter().map(|it| it.0)) {
            let axis =
                self.values(&Vec::from_iter(query.columns.iter().copied().filter(|it| it.0 == table)), true, &whole);
            let cell = |(key, context): &(Row, Context), row: &Row| {
                (key.clone().into_iter().chain(row.clone()).collect(), context.replacing(&axis.columns, row))
            };
            cells = cells.iter().flat_map(|outer| axis.rows.iter().map(|it| cell(outer, it))).collect();
        }
        let row = |(key, context): &(Row, Context)| {
            Some(query.columns.iter().map(|it| key[it]).chain([Some(self.scalar(&query.value, context)?)]).collect())
        };
        cells.iter().filter_map(row).collect()
    }
}
