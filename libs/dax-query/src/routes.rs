//! Which tables a table expands to, and by which path each other table filters it.
//!
//! Of several paths, Power BI takes the one of the best tier, and then the one that `USERELATIONSHIP` favours most.

use crate::schema::{ColumnId, Schema, TableId};
use dax_values::{Error, Result};
use std::cmp::Reverse;
use std::rc::Rc;

/// So that a model full of two-way cycles is refused, and not searched for ever.
const MAX_PATHS: usize = 200_000;

/// To links, from the outermost `CALCULATE` on.
pub type Changes = Rc<Vec<(usize, Change)>>;

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Change {
    Use,
    /// Whether `to` filters `from`, and whether `from` filters `to`.
    Directions(bool, bool),
}

/// A step away from the table that is being read.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub struct Hop {
    pub link: usize,
    pub near: ColumnId,
    pub far: ColumnId,
    pub is_near_one: bool,
    /// Then the step is one of expansion.
    pub is_far_one: bool,
}

/// With its weight.
type Edge = (Hop, usize);

struct Path {
    hops: Vec<Hop>,
    is_tied: bool,
}

pub struct Reach {
    pub table: TableId,
    expansions: Vec<Option<Path>>,
    filterings: Vec<Option<Path>>,
    /// Of every table that it expands to, and its own.
    pub columns: Rc<[ColumnId]>,
}

impl Reach {
    pub fn new(schema: &Schema, table: TableId, changes: &Changes) -> Result<Self> {
        let pair = |link: usize| {
            let (a, b) = (schema.owner(schema.links[link].from), schema.owner(schema.links[link].to));
            (a.min(b), a.max(b))
        };
        let (mut expanding, mut filtering) = (Vec::new(), Vec::new());
        for (id, link) in schema.links.iter().enumerate() {
            let used = changes.iter().rposition(|it| it.1 == Change::Use && pair(it.0) == pair(id));
            if !used.map_or(link.is_active, |at| changes[at].0 == id) {
                continue;
            }
            let directions = changes.iter().rev().find_map(|it| match it.1 {
                Change::Directions(forward, back) if it.0 == id => Some([forward, back]),
                _ => None,
            });
            let ends = [(link.from, link.is_from_one), (link.to, link.is_to_one)];
            for (side, filters) in directions.unwrap_or([true, link.is_two_way]).into_iter().enumerate() {
                let ((near, is_near_one), (far, is_far_one)) = (ends[side], ends[1 - side]);
                let edge = (Hop { link: id, near, far, is_near_one, is_far_one }, used.map_or(0, |it| it + 1));
                expanding.extend(is_far_one.then_some(edge));
                filtering.extend(filters.then_some(edge));
            }
        }
        let expansions = best_paths(schema, table, &expanding)?;
        let columns =
            schema.tables().filter(|it| expansions[*it].is_some()).flat_map(|it| schema.columns(it)).collect();
        Ok(Self { table, expansions, filterings: best_paths(schema, table, &filtering)?, columns })
    }

    pub fn expansion(&self, schema: &Schema, to: TableId) -> Result<Option<&[Hop]>> {
        self.only(schema, &self.expansions[to], to)
    }

    pub fn filtering(&self, schema: &Schema, from: TableId) -> Result<Option<&[Hop]>> {
        self.only(schema, &self.filterings[from], from)
    }

    fn only<'a>(&self, schema: &Schema, path: &'a Option<Path>, other: TableId) -> Result<Option<&'a [Hop]>> {
        if path.as_ref().is_some_and(|it| it.is_tied) {
            let [one, other] = [self.table, other].map(|it| &schema.table(it).name);
            return Err(Error::invalid(format_args!("There are ambiguous paths between '{one}' and '{other}'.")));
        }
        Ok(path.as_ref().map(|it| &it.hops[..]))
    }
}

fn best_paths(schema: &Schema, start: TableId, edges: &[Edge]) -> Result<Vec<Option<Path>>> {
    let (mut all, mut open) = (vec![Vec::new(); schema.tables().len()], vec![(start, Vec::<Edge>::new())]);
    for _ in 0..MAX_PATHS {
        let Some((table, path)) = open.pop() else { return Ok(all.iter().map(|it| best(it)).collect()) };
        for edge in edges.iter().filter(|it| schema.owner(it.0.near) == table) {
            let next = schema.owner(edge.0.far);
            if next != table && path.iter().all(|it| schema.owner(it.0.near) != next) {
                open.push((next, [&path[..], &[*edge]].concat()));
            }
        }
        all[table].push(path);
    }
    Err(Error::unsupported(format_args!("more than {MAX_PATHS} paths of relationships to a table")))
}

/// A relationship that is in all the paths does not count.
fn best(paths: &[Vec<Edge>]) -> Option<Path> {
    let shared = Vec::from_iter(paths.first()?.iter().filter(|edge| paths.iter().all(|it| it.contains(edge))));
    let rank = |path: &Vec<Edge>| {
        let (hops, weights): (Vec<_>, Vec<_>) = path.iter().filter(|it| !shared.contains(it)).copied().unzip();
        (tier(&hops), Reverse(weights.into_iter().max()))
    };
    let ranks = Vec::from_iter(paths.iter().map(rank));
    let (least, path) = ranks.iter().zip(paths).min_by_key(|it| it.0)?;
    let is_tied = ranks.iter().filter(|it| *it == least).count() > 1;
    Some(Path { hops: path.iter().map(|it| it.0).collect(), is_tied })
}

/// A filter travels against the hops: down from a one side, or up to one.
fn tier(hops: &[Hop]) -> u8 {
    let (is_down, is_up) = (|it: &Hop| it.is_far_one, |it: &Hop| it.is_near_one);
    let (is_not_up, is_not_down) =
        (|it: &Hop| it.is_far_one || !it.is_near_one, |it: &Hop| it.is_near_one || !it.is_far_one);
    let tiers = [
        hops.iter().all(is_down),
        hops.iter().all(is_not_up),
        hops.iter().all(is_up),
        hops.iter().skip_while(|it| is_up(it)).all(is_down),
        hops.iter().skip_while(|it| is_not_down(it)).all(is_not_up),
    ];
    tiers.iter().take_while(|it| !**it).count() as u8
}
