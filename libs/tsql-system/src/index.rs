//! A table's keys and indexes as one numbered list.

use crate::item::Item;
use tsql_catalog::{Constraint, Index, Rule};

#[derive(Default)]
pub struct IndexFacts<'a> {
    /// 0 for the heap, 1 for a clustered index, and from 2 for the others.
    pub id: u32,
    pub name: Option<&'a str>,
    pub is_clustered: bool,
    pub is_columnstore: bool,
    pub is_unique: bool,
    pub is_primary: bool,
    /// The constraint that it stands for.
    pub key: Option<&'a Constraint>,
    /// Each says whether it descends.
    pub columns: &'a [(u32, bool)],
    pub included: &'a [u32],
    pub filter: Option<&'a str>,
}

impl<'a> IndexFacts<'a> {
    fn of_key(constraint: &'a Constraint) -> Option<Self> {
        let Rule::Key { is_primary, is_clustered, ref columns } = constraint.rule else { return None };
        let (name, key) = (Some(constraint.name.as_str()), Some(constraint));
        Some(Self { name, is_clustered, is_unique: true, is_primary, key, columns, ..Self::default() })
    }

    fn of_index(index: &'a Index) -> Self {
        let Index { is_clustered, is_columnstore, is_unique, ref columns, ref included, .. } = *index;
        let (name, filter) = (Some(index.name.as_str()), index.filter.as_deref());
        Self { name, is_clustered, is_columnstore, is_unique, columns, included, filter, ..Self::default() }
    }

    pub fn kind(&self) -> (u8, &'static str) {
        match (self.is_clustered, self.is_columnstore) {
            _ if self.id == 0 => (0, "HEAP"),
            (true, false) => (1, "CLUSTERED"),
            (false, false) => (2, "NONCLUSTERED"),
            (true, true) => (5, "CLUSTERED COLUMNSTORE"),
            (false, true) => (6, "NONCLUSTERED COLUMNSTORE"),
        }
    }
}

impl Item {
    /// By id. Empty for anything but a table.
    pub fn indexes(&self) -> Vec<IndexFacts<'_>> {
        if !self.is(&["U", "TT"]) {
            return Vec::new();
        }
        let keys = self.table().into_iter().flat_map(|table| &table.constraints).filter_map(IndexFacts::of_key);
        let others = self.table().into_iter().flat_map(|table| &table.indexes).map(IndexFacts::of_index);
        let (clustered, others): (Vec<_>, Vec<_>) = keys.chain(others).partition(|index| index.is_clustered);
        let first = clustered.into_iter().next().map(|index| IndexFacts { id: 1, ..index }).unwrap_or_default();
        [first].into_iter().chain(others.into_iter().zip(2..).map(|(index, id)| IndexFacts { id, ..index })).collect()
    }

    /// The unique index that has just these columns, which a foreign key refers to.
    pub fn unique_index(&self, columns: &[u32]) -> Option<IndexFacts<'_>> {
        let has_them = |index: &IndexFacts| {
            index.columns.len() == columns.len() && index.columns.iter().all(|(id, _)| columns.contains(id))
        };
        self.indexes().into_iter().find(|index| index.is_unique && index.filter.is_none() && has_them(index))
    }

    /// The id, name and columns of each: those of the indexes, and then those that the user made, which say so.
    pub fn statistics(&self) -> Vec<(u32, &str, Vec<u32>, bool)> {
        let indexes = self.indexes();
        let next = indexes.last().map_or(0, |index| index.id).max(1) + 1;
        let own =
            indexes.iter().filter_map(|it| Some((it.id, it.name?, it.columns.iter().map(|it| it.0).collect(), false)));
        let made = self.table().into_iter().flat_map(|table| &table.statistics).zip(next..);
        own.chain(made.map(|((name, columns), id)| (id, name.as_str(), columns.clone(), true))).collect()
    }
}
