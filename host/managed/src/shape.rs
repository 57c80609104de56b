//! A table's definition, once it is known to be sound.

use crate::fault::failed;
use crate::keys::Key;
use crate::segment::Column;
use relational::Type;
use relational::store::{Result, TableDefinition};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

pub struct Shape {
    pub record: Record,
    pub columns: Vec<Column>,
    /// One for each of the definition's.
    pub keys: Vec<Arc<Key>>,
}

/// What the log keeps of it.
#[derive(Deserialize, Serialize)]
pub struct Record {
    pub definition: TableDefinition,
    /// Old segments still hold these columns, so their ids cannot come back.
    dropped: BTreeSet<u32>,
}

impl Shape {
    /// The shape that follows `previous`, and shares the indexes of the keys that stay.
    pub fn new(definition: &TableDefinition, previous: Option<&Self>) -> Result<Arc<Self>> {
        let mut dropped = previous.map(|previous| previous.record.dropped.clone()).unwrap_or_default();
        let mut before = HashMap::<_, _>::from_iter(previous.iter().flat_map(|previous| previous.columns.clone()));
        let mut seen = BTreeSet::new();
        for column in &definition.columns {
            let fault = match column.data_type {
                Type::Decimal(precision, scale) if !(1..=38).contains(&precision) || scale > precision => {
                    "has no such type"
                }
                _ if !seen.insert(column.id) => "has the id of another",
                _ if dropped.contains(&column.id) => "has the id of one that was dropped",
                data_type if before.remove(&column.id).is_some_and(|was| was != data_type) => "cannot change its type",
                _ => continue,
            };
            return Err(failed(format!("column `{}` {fault}", column.name)));
        }
        if seen.is_empty() {
            return Err(failed("a table needs a column"));
        }
        dropped.extend(before.into_keys());
        let mut shape = Self::of(Record { definition: definition.clone(), dropped })?;
        for key in &mut shape.keys {
            if let Some(same) = previous.iter().flat_map(|previous| &previous.keys).find(|old| old.is_like(key)) {
                *key = same.clone();
            }
        }
        Ok(Arc::new(shape))
    }

    /// With keys of its own, whose indexes are not built.
    pub fn of(record: Record) -> Result<Self> {
        let columns = Vec::from_iter(record.definition.columns.iter().map(|column| (column.id, column.data_type)));
        let keys = record.definition.unique.iter().map(|key| Key::new(key, &columns)).collect::<Result<_>>()?;
        Ok(Self { record, columns, keys })
    }

    /// For another table with the same rows.
    pub fn unshared(&self) -> Result<Arc<Self>> {
        let Record { definition, dropped } = &self.record;
        Self::of(Record { definition: definition.clone(), dropped: dropped.clone() }).map(Arc::new)
    }

    pub fn has_key(&self, key: &Arc<Key>) -> bool {
        self.keys.iter().any(|ours| Arc::ptr_eq(ours, key))
    }

    pub fn named_keys(&self) -> impl Iterator<Item = (&str, &Arc<Key>)> {
        self.record.definition.unique.iter().map(|key| key.name.as_str()).zip(&self.keys)
    }
}
