//! Runs one plan for contexts of one shape, and gives each its share of the result.

use super::Want;
use super::planner::{Planner, Total};
use super::propagation::Visible;
use crate::bound::Held;
use crate::engine::Engine;
use crate::filters::{Constraint, Filters, Row, Tuples};
use crate::lists::{Map, distinct, each_combination, product};
use crate::schema::TableId;
use dax_values::{Operator, Result, Value};
use relational::plan::Expr;
use std::rc::Rc;

/// Past this, a list of all the values that the contexts want costs more than the rows that it spares.
const MAX_LISTED: usize = 20_000;

impl Engine<'_> {
    pub(super) fn gather(
        &self,
        table: TableId,
        under: &Filters,
        all: &[&Visible],
        want: Want,
    ) -> Result<Vec<Vec<Row>>> {
        let mut planner = Planner::new(self.database, self.reach(table, under)?);
        if let Some(roles) = self.security(table, &under.changes)? {
            planner.secure(&roles)?;
        }
        // Distinct counts cannot be added up, so the engine groups them by the number of each context's set.
        let is_by_sets = want.totals.iter().any(|it| matches!(it, Total::Distinct(_)));
        let (mut groups, mut allowed) = (Vec::<(Expr, _)>::new(), Vec::<Vec<Rc<Tuples>>>::new());
        for (position, first @ Constraint { columns, .. }) in all[0].constraints.iter().enumerate() {
            let (sets, places) = distinct(all.iter().map(|it| &it.constraints[position].tuples));
            if sets.len() == 1 {
                planner.require(first)?;
            } else if is_by_sets {
                groups.push(planner.join_sets(columns, &Vec::from_iter(sets))?);
                allowed.push(places.into_iter().map(|it| Tuples::new([Row::from([it.into()])])).collect());
            } else {
                if !sets.iter().any(|it| it.has_blank())
                    && sets.iter().map(|it| it.rows.len()).sum::<usize>() <= MAX_LISTED
                {
                    let tuples = Tuples::new(sets.iter().flat_map(|it| it.rows.iter().cloned()));
                    planner.require(&Constraint { columns: columns.clone(), tuples })?;
                }
                groups.extend(columns.iter().map(|it| planner.column(*it)).collect::<Result<Vec<_>>>()?);
                allowed.push(places.into_iter().map(|it| sets[it].clone()).collect());
            }
        }
        let width = groups.len();
        groups.extend(want.columns.iter().map(|it| planner.column(*it)).collect::<Result<Vec<_>>>()?);
        let (plan, outputs) = planner.finish(groups, want)?;
        let known = self.results.borrow().get(&plan).cloned();
        let rows: Held = known.map_or_else(|| self.database.read(plan.clone(), &outputs).map(Rc::new), Ok)?;
        self.results.borrow_mut().insert(plan, rows.clone());

        let mut index = Map::<&[Value], Vec<usize>>::default();
        rows.iter().enumerate().for_each(|(at, row)| index.entry(&row[..width]).or_default().push(at));
        let share = |context: usize| {
            let mut found = matches(&index, &Vec::from_iter(allowed.iter().map(|it| &*it[context])));
            found.sort_unstable();
            let found = found.into_iter().map(|at| &rows[at]);
            match want.is_grouped {
                true => merged(found.collect(), width, want),
                false => Ok(found.map(|it| tail(it, width)).collect()),
            }
        };
        (0..all.len()).map(share).collect()
    }
}

fn tail(row: &Row, width: usize) -> Row {
    if width == 0 { row.clone() } else { row[width..].into() }
}

/// By looking up each allowed combination, or by testing each that there is, whichever are fewer.
fn matches(index: &Map<&[Value], Vec<usize>>, allowed: &[&Tuples]) -> Vec<usize> {
    let (sizes, mut found, mut key) = (Vec::from_iter(allowed.iter().map(|it| it.rows.len())), Vec::new(), Vec::new());
    if product(&sizes) > index.len() {
        let passes = |mut key: &[Value]| {
            allowed.iter().all(|it| key.split_off(..it.rows[0].len()).is_some_and(|own| it.contains(own)))
        };
        return index.iter().filter(|it| passes(it.0)).flat_map(|it| it.1).copied().collect();
    }
    each_combination(&sizes, |chosen| {
        key.clear();
        allowed.iter().zip(chosen).for_each(|(tuples, at)| key.extend_from_slice(&tuples.rows[*at]));
        found.extend(index.get(&key[..]).into_iter().flatten());
    });
    found
}

/// One row for each group, in order. Of spellings that the collation takes for one, the lowest stands.
fn merged(mut rows: Vec<&Row>, width: usize, want: Want) -> Result<Vec<Row>> {
    let group = width..width + want.columns.len();
    let spelling = |row: &Row| {
        Vec::from_iter(
            row[group.clone()].iter().filter(|it| matches!(it, Value::Text(_))).map(|it| it.text().into_owned()),
        )
    };
    if !group.is_empty() {
        rows.sort_by(|a, b| a[group.clone()].cmp(&b[group.clone()]));
    }
    let merge = |alike: &[&Row]| {
        if let [only] = alike {
            return Ok(tail(only, width));
        }
        let mut row = alike.iter().min_by_key(|it| spelling(it)).unwrap_or(&alike[0])[group.clone()].to_vec();
        for (position, total) in (group.end..).zip(want.totals) {
            let mut parts = alike.iter().map(|it| &it[position]).filter(|it| !it.is_blank());
            row.push(match total {
                Total::Min(_) => parts.min().cloned().unwrap_or_default(),
                Total::Max(_) => parts.max().cloned().unwrap_or_default(),
                _ => parts.try_fold(Value::Blank, |sum, it| Operator::Add.apply(&sum, it))?,
            });
        }
        Ok(row.into())
    };
    rows.chunk_by(|a, b| a[group.clone()] == b[group.clone()]).map(merge).collect()
}
