//! Random models and queries, and their text.

use super::reference::{Argument, Column, LINKS, LOOSE, Model, Query, SENT, Scalar, TABLES, Table, columns};
use fastrand::Rng;
use std::fmt::{Display, Formatter, Result};

/// Half of them have blanks, and keys with no match.
pub fn model(choose: &mut Rng) -> Model {
    let is_dirty = choose.bool();
    let mut rows = |(table, names): (&'static str, &[&str])| {
        let count = if names[0] == "id" { 4 } else { choose.i64(5..14) };
        let mut cell = |row, name| match name {
            "id" => Some(row),
            _ if is_dirty && choose.u8(..8) == 0 => choose.bool().then_some(7),
            _ => Some(choose.i64(0..4)),
        };
        (table, (0..count).map(|row| names.iter().map(|it| cell(row, *it)).collect()).collect())
    };
    Model {
        rows: TABLES.into_iter().map(&mut rows).collect(),
        two_way: (0..LINKS.len()).filter(|_| choose.u8(..5) == 0).collect(),
    }
}

pub fn tmdl(model: &Model) -> String {
    let table = |(table, names): &(&str, &[&str])| {
        let row = |row: &Vec<Option<i64>>| {
            format!(
                "{{{}}}",
                Vec::from_iter(row.iter().map(|it| it.map_or("BLANK()".into(), |it| it.to_string()))).join(", ")
            )
        };
        let (header, rows) = (
            String::from_iter(names.iter().map(|it| format!("\"{it}\", INTEGER, "))),
            Vec::from_iter(model.rows[table].iter().map(row)),
        );
        format!(
            "table {table}\n\tpartition all = calculated\n\t\tsource = DATATABLE({header}{{{}}})\n",
            rows.join(", ")
        )
    };
    let link = |(id, ((from, near), (to, far))): (usize, &(Column, Column))| {
        let (side, way) = (
            if id == LOOSE { "many" } else { "one" },
            if model.two_way.contains(&id) { "bothDirections" } else { "oneDirection" },
        );
        let ends = format!("relationship r{id}\n\tfromColumn: {from}.{near}\n\ttoColumn: {to}.{far}\n");
        format!("{ends}\ttoCardinality: {side}\n\tcrossFilteringBehavior: {way}\n\tisActive: {}\n", id != SENT)
    };
    TABLES.iter().map(table).chain(LINKS.iter().enumerate().map(link)).collect()
}

pub fn query(choose: &mut Rng) -> Query {
    let columns = std::collections::BTreeSet::from_iter((0..choose.u8(..4)).map(|_| column(choose)));
    Query { columns: Vec::from_iter(columns), value: scalar(choose, 3) }
}

fn column(choose: &mut Rng) -> Column {
    let table = choose.choice(TABLES).unwrap().0;
    choose.choice(columns(table)).unwrap()
}

fn scalar(choose: &mut Rng, depth: u8) -> Scalar {
    let inner = |choose: &mut Rng| Box::new(scalar(choose, depth - 1));
    match if depth == 0 { choose.u8(..5) } else { choose.u8(4..13) } {
        0 | 1 => Scalar::Sum(column(choose)),
        2 => Scalar::Max(column(choose)),
        3 => Scalar::DistinctCount(column(choose)),
        4 => Scalar::CountRows(table(choose, depth)),
        5 => Scalar::Add(inner(choose), inner(choose)),
        6 => Scalar::IfOneValue(column(choose), inner(choose)),
        7 | 8 => Scalar::SumX(table(choose, depth - 1), inner(choose)),
        _ => Scalar::Calculate(inner(choose), (0..choose.u8(1..3)).map(|_| argument(choose, depth - 1)).collect()),
    }
}

fn table(choose: &mut Rng, depth: u8) -> Table {
    let column = column(choose);
    let source = match choose.u8(..5) {
        0 => Table::Whole(column.0),
        1 => Table::AllRows(column.0),
        2 => Table::Values(column),
        3 => Table::Distinct(column),
        _ => Table::AllValues(column),
    };
    match choose.u8(..4) {
        0 | 1 => Table::Above(source.into(), column, choose.i64(-1..3)),
        2 if depth > 0 => Table::Having(source.into(), scalar(choose, 0).into(), choose.i64(0..4)),
        _ => source,
    }
}

fn argument(choose: &mut Rng, depth: u8) -> Argument {
    match choose.u8(..11) {
        // At the top of a filter, ALL is a modifier.
        kind @ 0..4 => match table(choose, depth) {
            Table::AllRows(table) => Argument::RemoveTable(table),
            Table::AllValues(column) => Argument::RemoveColumn(column),
            table if kind == 0 => Argument::Keep(table),
            table => Argument::Filter(table),
        },
        4 | 5 => Argument::Equal(column(choose), choose.i64(0..4)),
        6 => Argument::RemoveColumn(column(choose)),
        7 => Argument::RemoveTable(column(choose).0),
        8 => Argument::AllExcept(column(choose)),
        9 => Argument::UseSent,
        _ => Argument::TwoWay(choose.usize(..LINKS.len())),
    }
}

fn name((table, column): &Column) -> String {
    format!("{table}[{column}]")
}

impl Display for Query {
    fn fmt(&self, out: &mut Formatter) -> Result {
        write!(
            out,
            "EVALUATE SUMMARIZECOLUMNS({}\"v\", {})",
            String::from_iter(self.columns.iter().map(|it| name(it) + ", ")),
            self.value
        )
    }
}

impl Display for Scalar {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match self {
            Self::Sum(it) => write!(out, "SUM({})", name(it)),
            Self::Max(it) => write!(out, "MAX({})", name(it)),
            Self::DistinctCount(it) => write!(out, "DISTINCTCOUNT({})", name(it)),
            Self::CountRows(it) => write!(out, "COUNTROWS({it})"),
            Self::Add(a, b) => write!(out, "({a} + {b})"),
            Self::IfOneValue(it, value) => write!(out, "IF(HASONEVALUE({}), {value})", name(it)),
            Self::Calculate(value, all) => {
                write!(out, "CALCULATE({value}{})", String::from_iter(all.iter().map(|it| format!(", {it}"))))
            }
            Self::SumX(table, value) => write!(out, "SUMX({table}, CALCULATE({value}))"),
        }
    }
}

impl Display for Table {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match self {
            Self::Whole(it) => write!(out, "{it}"),
            Self::AllRows(it) => write!(out, "ALL({it})"),
            Self::Values(it) => write!(out, "VALUES({})", name(it)),
            Self::Distinct(it) => write!(out, "DISTINCT({})", name(it)),
            Self::AllValues(it) => write!(out, "ALL({})", name(it)),
            Self::Above(table, it, limit) => write!(out, "FILTER({table}, {} > {limit})", name(it)),
            Self::Having(table, value, limit) => write!(out, "FILTER({table}, CALCULATE({value}) > {limit})"),
        }
    }
}

impl Display for Argument {
    fn fmt(&self, out: &mut Formatter) -> Result {
        let ends = |link: usize| format!("{}, {}", name(&LINKS[link].0), name(&LINKS[link].1));
        match self {
            Self::Filter(it) => write!(out, "{it}"),
            Self::Keep(it) => write!(out, "KEEPFILTERS({it})"),
            Self::Equal(it, value) => write!(out, "{} = {value}", name(it)),
            Self::RemoveColumn(it) => write!(out, "REMOVEFILTERS({})", name(it)),
            Self::RemoveTable(it) => write!(out, "ALL({it})"),
            Self::AllExcept(it) => write!(out, "ALLEXCEPT({}, {})", it.0, name(it)),
            Self::UseSent => write!(out, "USERELATIONSHIP({})", ends(SENT)),
            Self::TwoWay(link) => write!(out, "CROSSFILTER({}, BOTH)", ends(*link)),
        }
    }
}
