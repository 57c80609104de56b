//! What holds of the keys of relationships. Each finding is kept for as long as its tables are unchanged.

use super::encoding::keyed;
use super::{Database, Reading, fault};
use crate::schema::{ColumnId, TableId};
use dax_values::{Error, Result, Type};
use relational::plan::{Aggregate, AggregateFunction, Comparison, Expr, JoinKind, Plan};

pub(super) const FINDING: &str = "finding ";

impl Database<'_> {
    fn finding(&self, name: &str, tables: &[TableId], find: impl FnOnce() -> Result<bool>) -> Result<bool> {
        if let Some(known) = self.findings.borrow().get(name) {
            return Ok(*known);
        }
        let stamps = tables.iter().map(|it| Ok(self.table(*it)?.stamp.clone())).collect::<Result<Option<Vec<_>>>>()?;
        let (store, space, key) = (self.platform.store(), self.platform.space(), format!("{FINDING}{name}"));
        let kept = store.get(&space, std::slice::from_ref(&key)).map_err(fault)?.remove(0);
        let entry = |found: bool| stamps.as_ref().map(|it| format!("{found} {it:?}"));
        let found = match [true, false].into_iter().find(|it| kept.is_some() && entry(*it) == kept) {
            Some(found) => found,
            None => {
                let found = find()?;
                entry(found).map_or(Ok(()), |it| store.put(&space, &key, Some(&it))).map_err(fault)?;
                found
            }
        };
        self.findings.borrow_mut().insert(name.into(), found);
        Ok(found)
    }

    pub(crate) fn check_key(&self, column: ColumnId) -> Result<()> {
        let table = self.schema.owner(column);
        let repeated = || {
            let mut reading = Reading::new(self);
            let (value, [key, count, sample]) = (reading.column(column)?, [(); 3].map(|()| reading.id()));
            let aggregate = |function, arguments| Aggregate { function, arguments, distinct: None, order: Vec::new() };
            let aggregates = vec![
                (count, aggregate(AggregateFunction::Count, Vec::new())),
                (sample, aggregate(AggregateFunction::First, vec![value.0.clone()])),
            ];
            let input = Plan::Aggregate {
                input: reading.scan(table)?.into(),
                groups: vec![(key, keyed(value.clone()).0)],
                aggregates,
            };
            let input = Plan::Filter {
                input: input.into(),
                condition: Expr::Column(count).compare(Comparison::Greater, Expr::int64(1)),
            };
            self.read(Plan::Limit { input: input.into(), skip: 0, take: Some(1) }, &[(sample, value.1)])
        };
        if self.finding(&format!("unique {column}"), &[table], || Ok(repeated()?.is_empty()))? {
            return Ok(());
        }
        Err(Error::invalid(format_args!(
            "Column '{}' in Table '{}' contains a duplicate value '{}' and this is not allowed for columns on the one \
             side of a many-to-one relationship.",
            self.schema.column(column).name,
            self.schema.table(table).name,
            repeated()?.first().map(|it| it[0].text()).unwrap_or_default(),
        )))
    }

    /// A table has one if a key that points to it has no match, even through an inactive relationship, or if a table
    /// that points to it has one.
    pub(crate) fn has_blank_row(&self, table: TableId) -> Result<bool> {
        let (mut tables, mut next) = (crate::lists::Set::from_iter([table]), 0);
        while let Some(one) = tables.get_index(next).copied() {
            for (id, link) in self.schema.links.iter().enumerate() {
                for (many, key, is_one) in
                    [(link.from, link.to, link.is_to_one), (link.to, link.from, link.is_from_one)]
                {
                    let many = self.schema.owner(many);
                    if is_one && self.schema.owner(key) == one && (next == 0 || many != table) {
                        if self.finding(&format!("unmatched {id} {many}"), &[many, one], || {
                            self.has_unmatched(id, many, one)
                        })? {
                            return Ok(true);
                        }
                        tables.insert(many);
                    }
                }
            }
            next += 1;
        }
        Ok(false)
    }

    fn has_unmatched(&self, link: usize, many: TableId, one: TableId) -> Result<bool> {
        let mut reading = Reading::new(self);
        let (on, found) = (reading.matching(link)?, reading.id());
        let input =
            Plan::Join { kind: JoinKind::Anti, left: reading.scan(many)?.into(), right: reading.scan(one)?.into(), on };
        let input = Plan::Limit { input: input.into(), skip: 0, take: Some(1) };
        let plan = Plan::Extend { input: input.into(), columns: vec![(found, Expr::TRUE)] };
        Ok(!self.read(plan, &[(found, Type::Boolean)])?.is_empty())
    }
}
