//! The order of creation.

use crate::unit::{Unit, meanings};
use std::collections::HashMap;
use tsql_catalog::Database;

/// Each comes after what it needs. In a cycle, what a table needs comes first, since a module can be bound later.
pub fn sorted(mut units: Vec<Unit>, database: &Database) -> Vec<Unit> {
    units.sort_by_key(|unit| unit.kind.rank());
    let objects = units.iter().enumerate().filter(|(_, unit)| unit.kind.is_object());
    let positions: HashMap<_, _> = objects.map(|(index, unit)| (unit.name_key(database), index)).collect();
    let needs = |unit: &Unit| {
        let keys = unit.needs.iter().flat_map(|name| meanings(database, &unit.schema, name));
        Vec::from_iter(keys.filter_map(|key| positions.get(&key).copied()))
    };
    let mut waiting = Vec::from_iter(units.into_iter().map(Some));
    let (mut sorted, mut path) = (Vec::new(), Vec::new());
    for first in 0..waiting.len() {
        path.extend(waiting[first].take().map(|unit| (needs(&unit), unit)));
        while let Some((needed, _)) = path.last_mut() {
            match needed.pop() {
                Some(next) => path.extend(waiting[next].take().map(|unit| (needs(&unit), unit))),
                None => sorted.extend(path.pop().map(|(_, unit)| unit)),
            }
        }
    }
    sorted
}
