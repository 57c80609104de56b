//! Whether a change to a table's rows may go ahead, given its keys, the latest commit and the open transactions.

use crate::RowSet;
use crate::changes::Rows;
use crate::draft::Change;
use crate::keys::{Digest, Index};
use crate::table::{Claim, Table};
use crate::view::Found;
use relational::store::{Fault, Result};

/// What a change is judged against.
pub struct Judge<'a> {
    pub found: &'a Found,
    pub rows: &'a Rows,
    pub added: &'a RowSet,
    /// The transaction's change so far, and at each point that it can go back to.
    pub own: &'a Change,
    pub earlier: &'a dyn Fn(u64) -> bool,
    /// The latest commit, unless the table is the transaction's own.
    pub head: Option<&'a Table>,
    pub others: Vec<(u64, &'a Claim)>,
    pub waits: bool,
}

pub enum Verdict {
    /// With rows of its own, each beside another transaction and its row with the same key.
    Passed(Vec<(u64, u64, u64)>),
    Blocked(u64),
}

impl Judge<'_> {
    /// `committed` are the deleted rows that are not the transaction's own. `digests` has a list for each key.
    pub fn verdict(&self, committed: &RowSet, digests: &[Vec<(Digest, u64)>]) -> Result<Verdict> {
        if let Some(head) = self.head.filter(|_| self.waits) {
            let is_in_the_way = |claim: &Claim| self.rows.is_truncation || !claim.deleted.is_disjoint(committed);
            if let Some((other, _)) = self.others.iter().find(|(_, claim)| is_in_the_way(claim)) {
                return Ok(Verdict::Blocked(*other));
            }
            let has_moved = self.found.committed.as_ref().is_some_and(|table| table.changed != head.changed);
            if has_moved && (self.rows.is_truncation || committed.intersection_len(&head.live) < committed.len()) {
                return Err(Fault::Stale);
            }
        }
        let mut rivals = Vec::new();
        for ((name, key), digests) in self.found.shape.named_keys().zip(digests).filter(|(_, it)| !it.is_empty()) {
            let mut index = key.index.lock();
            let index = match (&mut *index, self.head) {
                (Some(index), _) => index,
                // Nobody has added a row under this key since the table was loaded.
                (none, Some(head)) if head.shape.has_key(key) => {
                    none.insert(key.build(self.found.id, name, &head.segments, &head.live)?)
                }
                _ => return Err(Fault::Stale),
            };
            self.make_room(index, digests.len());
            for (digest, row) in digests {
                let holders = index.entry(*digest).or_default();
                holders.retain(|holder| holder != row && self.is_needed(*holder));
                for holder in holders.iter().copied().filter(|holder| !self.rows.deleted.contains(*holder)) {
                    let is_committed = self.is_committed(holder) && !self.own.deleted.contains(holder);
                    let has_touched = |claim: &Claim| claim.added.contains(holder) || claim.deleted.contains(holder);
                    let other = self.others.iter().find(|(_, claim)| has_touched(claim)).map(|(other, _)| *other);
                    match other {
                        Some(other) if self.waits => return Ok(Verdict::Blocked(other)),
                        _ if is_committed || self.added.contains(holder) || self.own.added.contains(holder) => {
                            return Err(key.duplicate(self.found.id, name, &self.rows.segments, *row));
                        }
                        Some(other) if !self.is_committed(holder) => rivals.push((*row, other, holder)),
                        _ => {}
                    }
                }
                holders.push(*row);
            }
        }
        Ok(Verdict::Passed(rivals))
    }

    fn is_committed(&self, row: u64) -> bool {
        self.head.is_some_and(|head| head.live.contains(row))
    }

    /// Whether the row is in the table, or may yet be.
    fn is_needed(&self, row: u64) -> bool {
        self.is_committed(row)
            || self.added.contains(row)
            || self.own.added.contains(row)
            || self.others.iter().any(|(_, claim)| claim.added.contains(row))
            || (self.earlier)(row)
    }

    /// Before an index grows, it loses the keys that nobody has any more.
    fn make_room(&self, index: &mut Index, keys: usize) {
        if index.len() + keys > index.capacity() {
            index.retain(|_, holders| holders.iter().any(|holder| self.is_needed(*holder)));
            index.reserve(index.len().max(keys));
        }
    }
}
