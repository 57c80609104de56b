//! The functions that combine whole tables.

use super::ordering::{Blanks, sort_keys};
use super::tables::joined;
use super::{ANY, Entry, text_literal, unified};
use crate::binder::Binder;
use crate::bound::{Field, Held, Shape, Table};
use crate::filters::Row;
use crate::lists::{Map, Set, each_combination, once_each, picked, product};
use dax_syntax::ast::Expr;
use dax_values::{Error, Result, Value};
use std::rc::Rc;

pub const TABLES: &[Entry<Table>] = &[
    ("UNION", 2, ANY, |b, a| {
        let tables = alike(b, a)?;
        let field = |(at, it): (usize, &Field)| {
            let lineage =
                it.lineage.filter(|_| tables.iter().all(|other| other.shape.fields[at].lineage == it.lineage));
            Field { lineage, is_whole: tables.iter().all(|it| it.shape.fields[at].is_whole), ..it.clone() }
        };
        let shape = Shape::new(b.schema, tables[0].shape.fields.iter().enumerate().map(field).collect());
        Ok(combined(shape, tables, |all| unified(all.iter().flat_map(|it| it.iter().cloned()).collect())))
    }),
    ("INTERSECT", 2, 2, |b, a| semi_join(b, a, true)),
    ("EXCEPT", 2, 2, |b, a| semi_join(b, a, false)),
    ("CROSSJOIN", 2, ANY, |b, a| {
        let tables = a.iter().map(|it| b.table(it)).collect::<Result<Vec<_>>>()?;
        Ok(combined(b.shape(tables.iter().flat_map(|it| it.shape.fields.clone()).collect())?, tables, crossed))
    }),
    ("NATURALINNERJOIN", 2, 2, |b, a| natural_join(b, a, false)),
    ("NATURALLEFTOUTERJOIN", 2, 2, |b, a| natural_join(b, a, true)),
    ("SUBSTITUTEWITHINDEX", 4, ANY, substitute_with_index),
];

pub(super) fn combined(
    shape: Rc<Shape>,
    tables: Vec<Table>,
    combine: impl Fn(&[Held]) -> Result<Vec<Row>> + 'static,
) -> Table {
    Table::holding(shape, move |engine, contexts| {
        let columns = tables.iter().map(|it| it.held(engine, contexts)).collect::<Result<Vec<_>>>()?;
        let all = Vec::from_iter((0..contexts.len()).map(|at| Vec::from_iter(columns.iter().map(|it| it[at].clone()))));
        let combine =
            |it: &Vec<Held>| combine(it).and_then(|rows| crate::check_size(rows.len()).map(|()| Rc::new(rows)));
        once_each(&all, |it| Vec::from_iter(it.iter().map(Rc::as_ptr)), |all| all.into_iter().map(combine).collect())
    })
}

pub(super) fn crossed(tables: &[Held]) -> Result<Vec<Row>> {
    let (sizes, mut rows) = (Vec::from_iter(tables.iter().map(|it| it.len())), Vec::new());
    crate::check_size(product(&sizes))?;
    each_combination(&sizes, |chosen| {
        rows.push(tables.iter().zip(chosen).flat_map(|(table, at)| table[*at].iter().cloned()).collect())
    });
    Ok(rows)
}

pub(super) fn distinct(table: Table) -> Table {
    let support = table.support.clone();
    combined(table.shape.clone(), vec![table], |it| Ok(Set::from_iter(it[0].iter()).into_iter().cloned().collect()))
        .supported(support)
}

fn alike(binder: &mut Binder, arguments: &[Expr]) -> Result<Vec<Table>> {
    let tables = arguments.iter().map(|it| binder.table(it)).collect::<Result<Vec<_>>>()?;
    match tables.iter().all(|it| it.shape.fields.len() == tables[0].shape.fields.len()) {
        true => Ok(tables),
        false => Err(Error::invalid("Each table must have the same number of columns.")),
    }
}

fn semi_join(binder: &mut Binder, arguments: &[Expr], keeps_matches: bool) -> Result<Table> {
    let tables = alike(binder, arguments)?;
    Ok(combined(tables[0].shape.clone(), tables, move |both| {
        let other = Set::from_iter(both[1].iter());
        Ok(both[0].iter().filter(|it| other.contains(it) == keeps_matches).cloned().collect())
    }))
}

/// The positions of the fields that the two have in common, on each side.
fn common(left: &Shape, right: &Shape, is_same: impl Fn(&Field, &Field) -> bool) -> Result<(Vec<usize>, Vec<usize>)> {
    let pairs = left
        .fields
        .iter()
        .enumerate()
        .filter_map(|(at, it)| Some((at, right.fields.iter().position(|other| is_same(it, other))?)));
    Some(pairs.unzip())
        .filter(|it: &(Vec<_>, _)| !it.0.is_empty())
        .ok_or_else(|| Error::invalid("The tables have no column in common."))
}

fn others(shape: &Shape, these: &[usize]) -> Vec<usize> {
    (0..shape.fields.len()).filter(|it| !these.contains(it)).collect()
}

/// Columns match by name, and must have one lineage.
fn natural_join(binder: &mut Binder, arguments: &[Expr], keeps_unmatched: bool) -> Result<Table> {
    let (left, right) = (binder.table(&arguments[0])?, binder.table(&arguments[1])?);
    let (ours, theirs) = common(&left.shape, &right.shape, |a, b| tabular_model::same_name(&a.name, &b.name))?;
    if let Some((at, _)) =
        ours.iter().zip(&theirs).find(|(a, b)| left.shape.fields[**a].lineage != right.shape.fields[**b].lineage)
    {
        return Err(Error::unsupported(format_args!(
            "a natural join on {}, whose lineage differs between the tables",
            left.shape.fields[*at].title()
        )));
    }
    let added = others(&right.shape, &theirs);
    let shape = binder.shape([left.shape.fields.clone(), picked(&right.shape.fields, &added)].concat())?;
    Ok(combined(shape, vec![left, right], move |both| {
        let (mut index, mut rows) = (Map::<_, Vec<_>>::default(), Vec::new());
        both[1].iter().for_each(|it| index.entry(picked(it, &theirs)).or_default().push(picked(it, &added)));
        let unmatched = Vec::from_iter(keeps_unmatched.then(|| vec![Value::Blank; added.len()]));
        for row in both[0].iter() {
            rows.extend(index.get(&picked(row, &ours)).unwrap_or(&unmatched).iter().map(|it| joined(row, it)));
            crate::check_size(rows.len())?;
        }
        Ok(rows)
    }))
}

fn substitute_with_index(binder: &mut Binder, arguments: &[Expr]) -> Result<Table> {
    let (table, index) = (binder.table(&arguments[0])?, binder.table(&arguments[2])?);
    let name = text_literal(&arguments[1])
        .ok_or_else(|| Error::invalid("A name in quotes is expected here.").at(arguments[1].at))?;
    let (ours, theirs) = common(&table.shape, &index.shape, |a, b| tabular_model::same_name(&a.name, &b.name))?;
    let (kept, (keys, order), index_shape) =
        (others(&table.shape, &ours), sort_keys(&arguments[3..], true, Blanks::Lowest)?, index.shape.clone());
    let shape = binder.shape([picked(&table.shape.fields, &kept), vec![Field::named(name)]].concat())?;
    let each = binder.over(index, |binder| keys.iter().map(|it| binder.scalar(it)).collect::<Result<Vec<_>>>())?;
    let sorted = Table::holding(index_shape, move |engine, contexts| {
        each.map(engine, contexts, |it| Ok(Rc::new(picked(&it.rows, &order.sorted(&it.results)))))
    });
    Ok(combined(shape, vec![table, sorted], move |both| {
        let index = Set::from_iter(both[1].iter().map(|it| picked(it, &theirs)));
        Ok(both[0]
            .iter()
            .filter_map(|it| Some(joined(&picked(it, &kept), &[index.get_index_of(&picked(it, &ours))?.into()])))
            .collect())
    }))
}
