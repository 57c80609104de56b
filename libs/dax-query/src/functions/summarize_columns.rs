//! `SUMMARIZECOLUMNS`: the combinations that exist within each table, crossed between tables, less the blank rows.

use super::calculate::Arguments;
use super::summarize::{before_names, rolled_together};
use super::{ANY, Entry, named_pairs, text_literal};
use crate::binder::Binder;
use crate::bound::{Field, Held, Scalar, Support, Table, either, evaluate_all};
use crate::context::{Context, Mark};
use crate::engine::Engine;
use crate::filters::{Columns, Filter, Filters, Row, Tuples};
use crate::lists::{Map, Set, each_combination, picked, product};
use crate::scans::{BlankRow, Want};
use crate::schema::{ColumnId, TableId};
use dax_syntax::ast::{Expr, Kind};
use dax_values::{Error, ErrorKind, Result, Value};
use std::rc::Rc;

pub const TABLES: &[Entry<Table>] =
    &[("SUMMARIZECOLUMNS", 1, ANY, bind), ("ADDMISSINGITEMS", 2, ANY, add_missing_items)];

#[derive(Default)]
struct Summary {
    columns: Vec<ColumnId>,
    /// For each `ROLLUPADDISSUBTOTAL`, its levels: each with the name of its flag, and its columns.
    rollups: Vec<Vec<(String, Vec<ColumnId>)>>,
    filters: Arguments,
    /// Whether each filter reaches the values, as all but `NONVISUAL` do.
    is_visual: Vec<bool>,
    values: Vec<Scalar>,
    /// The values that keep a row when they are not BLANK.
    deciding: Vec<usize>,
    support: Support,
}

/// For one outer context.
struct Setting {
    /// In which the values are evaluated, once a cell's own filters are added.
    context: Context,
    explicit: Vec<Filter>,
    /// What the explicit filters leave of the outer ones.
    outer: Filters,
}

/// The grouping columns of one table.
struct Axis {
    table: TableId,
    columns: Columns,
    /// For each setting.
    tuples: Vec<Held>,
}

fn parse(binder: &mut Binder, arguments: &[Expr]) -> Result<Summary> {
    let mut summary = Summary::default();
    for argument in arguments {
        if let Some(levels) = argument.arguments_of("ROLLUPADDISSUBTOTAL") {
            let mut rollup = Vec::new();
            for level in levels.split_inclusive(|it| text_literal(it).is_some()) {
                let (Some(name), [columns, _]) = (level.last().and_then(text_literal), level) else {
                    return Err(Error::unsupported("a filter within ROLLUPADDISSUBTOTAL").at(level[0].at));
                };
                rollup.push((
                    name.to_owned(),
                    rolled_together(columns).iter().map(|it| binder.column(it)).collect::<Result<Vec<_>>>()?,
                ));
            }
            summary.columns.extend(rollup.iter().flat_map(|it| &it.1));
            summary.rollups.push(rollup);
        } else if let Kind::Member(..) = argument.kind {
            summary.columns.push(binder.column(argument)?);
        } else {
            let hidden = argument.arguments_of("NONVISUAL").and_then(<[_]>::first);
            let filter = hidden.unwrap_or(argument);
            let table = if filter.arguments_of("TREATAS").is_some() {
                binder.filter_argument(filter)
            } else {
                binder.table(filter)
            }?;
            summary.filters.0.push(table);
            summary.is_visual.push(hidden.is_none());
        }
    }
    Ok(summary)
}

fn bind(binder: &mut Binder, arguments: &[Expr]) -> Result<Table> {
    let (grouping, named) = before_names(arguments);
    let (mut summary, pairs) = (parse(binder, grouping)?, named_pairs(named)?);
    for (at, (_, value)) in pairs.iter().enumerate() {
        let ignored = value.arguments_of("IGNORE").and_then(<[_]>::first);
        summary.values.push(binder.scalar(ignored.unwrap_or(value))?);
        summary.deciding.extend(ignored.is_none().then_some(at));
    }
    summary.support = either(summary.deciding.iter().map(|it| summary.values[*it].support.clone()))
        .filter(|_| !summary.deciding.is_empty());
    let added = summary.rollups.iter().flatten().map(|it| it.0.as_str()).chain(pairs.iter().map(|it| it.0));
    let shape = binder.shape(
        summary.columns.iter().map(|it| Field::of(binder.schema, *it)).chain(added.map(Field::named)).collect(),
    )?;
    binder.frame.reads_filters = true;
    Ok(Table::holding(shape, move |engine, contexts| summary.evaluate(engine, contexts)))
}

impl Summary {
    fn evaluate(&self, engine: &Engine, contexts: &[Context]) -> Result<Vec<Held>> {
        let settings = contexts
            .iter()
            .zip(self.filters.filters(engine, contexts)?)
            .map(|(context, explicit)| self.setting(engine, context, explicit));
        let (settings, mut results, mut depths) =
            (settings.collect::<Result<Vec<_>>>()?, vec![Vec::new(); contexts.len()], Vec::new());
        each_combination(&Vec::from_iter(self.rollups.iter().map(|it| it.len() + 1)), |it| depths.push(it.to_vec()));
        for depths in depths {
            let levels = self.rollups.iter().zip(depths).flat_map(|(levels, depth)| {
                (0..levels.len()).map(move |at| (at + depth >= levels.len(), &levels[at].1))
            });
            let rolled = Vec::from_iter(levels.clone().filter(|it| it.0).flat_map(|it| it.1));
            let (active, flags) = (
                Vec::from_iter(self.columns.iter().copied().filter(|it| !rolled.contains(&it))),
                Vec::from_iter(levels.map(|it| it.0.into())),
            );
            // A blank row is taken to exist until it has a value. If that fails a calculation, it may not exist at all.
            let blank_row = if self.deciding.is_empty() { BlankRow::IfAny } else { BlankRow::Assumed };
            let level = match self.level(engine, &settings, &active, &flags, blank_row) {
                Err(error) if error.kind == ErrorKind::Value => {
                    self.level(engine, &settings, &active, &flags, BlankRow::IfAny)
                }
                outcome => outcome,
            };
            results.iter_mut().zip(level?).for_each(|(all, rows)| all.extend(rows));
        }
        Ok(results.into_iter().map(Rc::new).collect())
    }

    fn setting(&self, engine: &Engine, context: &Context, explicit: Vec<Filter>) -> Result<Setting> {
        let outer = self.filters.clear(engine, &context.filters, &explicit);
        let visual = explicit.iter().zip(&self.is_visual).filter(|it| *it.1).filter_map(|it| it.0.only(|_| true));
        let mut context = context.under(outer.with(coalesced(engine, &outer, visual.collect())?));
        if engine.program.has_shadows {
            context.trail = context.trail.with(Mark::Grouped(self.columns[..].into(), context.filters.clone()));
        }
        Ok(Setting { context, explicit: explicit.iter().filter_map(|it| it.only(|_| true)).collect(), outer })
    }

    fn level(
        &self,
        engine: &Engine,
        settings: &[Setting],
        active: &[ColumnId],
        flags: &[Value],
        blank_row: BlankRow,
    ) -> Result<Vec<Vec<Row>>> {
        let axes = axes(engine, settings, active, blank_row)?;
        let (candidates, mut cells) = (self.candidates(engine, settings, &axes)?, Vec::new());
        for (at, setting) in settings.iter().enumerate() {
            let of_axis = |axis: &Axis| {
                Vec::from_iter(
                    axis.tuples[at].iter().map(|it| Filter::of_row(axis.columns.clone(), it.clone()).in_scope()),
                )
            };
            let (filters, context) = (Vec::from_iter(axes.iter().map(of_axis)), &setting.context);
            let cell = |chosen: &Vec<usize>| {
                context.under(context.filters.with(filters.iter().zip(chosen).map(|(all, at)| all[*at].clone())))
            };
            cells.extend(candidates[at].iter().filter(|_| !self.values.is_empty()).map(cell));
            crate::check_size(cells.len())?;
        }
        let (mut values, mut exact) = (evaluate_all(&self.values, engine, &cells)?.into_iter(), Map::default());
        let place = |column| {
            axes.iter().enumerate().find_map(|(axis, it)| Some((axis, it.columns.iter().position(|it| it == column)?)))
        };
        let (places, mut results) = (Vec::from_iter(self.columns.iter().map(place)), vec![Vec::new(); settings.len()]);
        for (at, chosen) in candidates.iter().enumerate().flat_map(|(at, all)| all.iter().map(move |it| (at, it))) {
            let (values, tuple) =
                (values.next().unwrap_or_default(), |axis: usize| &axes[axis].tuples[at][chosen[axis]]);
            let mut is_kept = self.deciding.is_empty() || self.deciding.iter().any(|it| !values[*it].is_blank());
            for axis in 0..axes.len() {
                if is_kept && blank_row == BlankRow::Assumed && tuple(axis).iter().all(Value::is_blank) {
                    if !exact.contains_key(&axis) {
                        exact.insert(
                            axis,
                            self::axes(engine, settings, &axes[axis].columns, BlankRow::IfAny)?.remove(0),
                        );
                    }
                    is_kept = exact[&axis].tuples[at].first() == Some(tuple(axis));
                }
            }
            let keys = places.iter().map(|it| it.map_or(Value::Blank, |(axis, field)| tuple(axis)[field].clone()));
            results[at].extend(is_kept.then(|| keys.chain(flags.iter().chain(&*values).cloned()).collect()));
        }
        Ok(results)
    }

    /// For each setting, its cells: the position of each on every axis.
    fn candidates(&self, engine: &Engine, settings: &[Setting], axes: &[Axis]) -> Result<Vec<Set<Vec<usize>>>> {
        let sizes = |at: usize| Vec::from_iter(axes.iter().map(|it| it.tuples[at].len()));
        let mut cells = vec![Set::default(); settings.len()];
        let mut add = |at: usize, known: &[Option<usize>]| {
            let open = Vec::from_iter(
                sizes(at).into_iter().zip(known).map(|(size, known)| if known.is_some() { 1 } else { size }),
            );
            crate::check_size(product(&open).saturating_add(cells[at].len()))?;
            each_combination(&open, |chosen| {
                cells[at].extend([known.iter().zip(chosen).map(|(known, it)| known.unwrap_or(*it)).collect()])
            });
            Ok(())
        };
        let total = (0..settings.len()).fold(0, |sum, at| product(&sizes(at)).saturating_add(sum));
        let Some(support) = self
            .support
            .as_ref()
            .filter(|_| total > engine.database.max_unpruned && axes.len() > 1 && engine.program.groups.is_empty())
        else {
            return (0..settings.len()).try_for_each(|at| add(at, &vec![None; axes.len()])).map(|()| cells);
        };
        for (table, lifted) in Set::from_iter(support) {
            let mut covered = Vec::from_iter(0..axes.len());
            for setting in settings {
                let reach = engine.reach(*table, &setting.context.filters)?;
                let is_joined = |it: &Axis| matches!(reach.filtering(engine.schema, it.table), Ok(Some(hops)) if hops.iter().all(|it| it.is_far_one));
                covered.retain(|it| is_joined(&axes[*it]) && axes[*it].columns.iter().all(|it| !lifted.contains(it)));
            }
            let columns = Vec::from_iter(covered.iter().flat_map(|it| axes[*it].columns.iter().copied()));
            let filters = Vec::from_iter(settings.iter().map(|it| it.context.filters.without(lifted)));
            let found = if covered.is_empty() {
                settings.iter().map(|_| Rc::new(vec![Row::default()])).collect()
            } else {
                engine.scan(*table, &filters, Want::groups(&columns), BlankRow::Never)?
            };
            for (at, row) in found.iter().enumerate().flat_map(|(at, rows)| rows.iter().map(move |it| (at, it))) {
                let (mut known, mut rest) = (vec![None; axes.len()], &row[..]);
                for axis in &covered {
                    let tuple = rest.split_off(..axes[*axis].columns.len()).unwrap_or_default();
                    known[*axis] = axes[*axis].tuples[at].binary_search_by(|it| it[..].cmp(tuple)).ok();
                }
                if covered.iter().all(|it| known[*it].is_some()) {
                    add(at, &known)?;
                }
            }
        }
        Ok(cells)
    }
}

/// Of the outer filters, only those on its own table narrow an axis.
fn axes(engine: &Engine, settings: &[Setting], columns: &[ColumnId], blank_row: BlankRow) -> Result<Vec<Axis>> {
    let axis = |table: TableId| {
        let columns = Columns::from_iter(columns.iter().copied().filter(|it| engine.schema.owner(*it) == table));
        let filters =
            settings.iter().map(|it| it.outer.only(|it| engine.schema.owner(it) == table).with(it.explicit.clone()));
        Ok(Axis {
            table,
            tuples: engine.scan(table, &Vec::from_iter(filters), Want::groups(&columns), blank_row)?,
            columns,
        })
    };
    Set::from_iter(columns.iter().map(|it| engine.schema.owner(*it))).into_iter().map(axis).collect()
}

/// Auto-exist: the filters on the columns of one table become one, of the combinations that exist.
fn coalesced(engine: &Engine, under: &Filters, filters: Vec<Filter>) -> Result<Vec<Filter>> {
    let (mut clusters, schema) = (Map::<Option<TableId>, Vec<Filter>>::default(), engine.schema);
    for filter in filters {
        let is_plain = matches!(filter.allowed, crate::filters::Allowed::Tuples(_))
            && !schema.model.value_filter_behavior.is("independent");
        let table = Some(schema.owner(filter.columns[0]))
            .filter(|table| is_plain && filter.columns.iter().all(|it| schema.owner(*it) == *table));
        clusters.entry(table).or_default().push(filter);
    }
    let merge = |(table, filters): (Option<TableId>, Vec<Filter>)| {
        let Some(table) = table.filter(|_| filters.len() > 1) else { return Ok(filters) };
        let columns = Columns::from_iter(Set::from_iter(filters.iter().flat_map(|it| it.columns.iter().copied())));
        let rows = engine.scan(table, &[under.replaced(filters)], Want::groups(&columns), BlankRow::Assumed)?;
        Ok(vec![Filter::new(columns, Tuples::new(rows[0].iter().cloned()))])
    };
    Ok(clusters.into_iter().map(merge).collect::<Result<Vec<_>>>()?.concat())
}

/// Only where every grouping column is to show all its values.
fn add_missing_items(binder: &mut Binder, arguments: &[Expr]) -> Result<Table> {
    let shown = arguments.iter().take_while(|it| matches!(it.kind, Kind::Member(..))).count();
    let table = binder.table(arguments.get(shown).ok_or_else(|| Error::invalid("ADDMISSINGITEMS needs a table."))?)?;
    let (summary, shown) = (parse(binder, &arguments[shown + 1..])?, parse(binder, &arguments[..shown])?.columns);
    let fields = summary
        .columns
        .iter()
        .map(|column| table.shape.fields.iter().position(|it| it.lineage == Some(*column)))
        .collect::<Option<Vec<_>>>();
    let is_one_table = Set::from_iter(shown.iter().map(|it| binder.schema.owner(*it))).len() == 1;
    let Some(fields) = fields.filter(|_| is_one_table && Set::from_iter(&shown) == Set::from_iter(&summary.columns))
    else {
        return Err(Error::unsupported(
            "ADDMISSINGITEMS, unless it shows all its grouping columns, and they are of one table",
        ));
    };
    let (shape, width) = (table.shape.clone(), table.shape.fields.len());
    let all = Table::holding(shape.clone(), move |engine, contexts| summary.evaluate(engine, contexts));
    Ok(super::sets::combined(shape, vec![table, all], move |both| {
        let present = Set::from_iter(both[0].iter().map(|it| picked(it, &fields)));
        let padded = |key: &Row| {
            (0..width)
                .map(|at| fields.iter().position(|it| *it == at).map_or(Value::Blank, |it| key[it].clone()))
                .collect()
        };
        Ok(both[0].iter().cloned().chain(both[1].iter().filter(|it| !present.contains(&it[..])).map(padded)).collect())
    }))
}
