//! Counters, which are outside transactions. One that has moved is written with the next commit, whoever makes it.

use crate::log::Edit;
use relational::Type;
use relational::store::{Fault, Result};
use std::collections::{HashMap, HashSet};

/// By an item's id and a name.
#[derive(Default)]
pub struct Counters {
    next: HashMap<(String, String), i64>,
    unwritten: HashSet<(String, String)>,
}

/// What a counter gives after `count` numbers from `first`.
pub fn after(first: i64, count: u64) -> Result<i64> {
    first.checked_add_unsigned(count).ok_or(Fault::Overflow(Type::Int64))
}

impl Counters {
    pub fn reserve(&mut self, item: &str, name: &str, count: u64) -> Result<i64> {
        let first = self.next.get(&(item.to_owned(), name.to_owned())).copied().unwrap_or(0);
        if count > 0 {
            self.set(item, name, Some(after(first, count)?));
        }
        Ok(first)
    }

    pub fn set(&mut self, item: &str, name: &str, next: Option<i64>) {
        self.unwritten.insert((item.to_owned(), name.to_owned()));
        self.load(item, name, next);
    }

    /// Takes a value that the log has.
    pub fn load(&mut self, item: &str, name: &str, next: Option<i64>) {
        let key = (item.to_owned(), name.to_owned());
        _ = match next {
            Some(next) => self.next.insert(key, next),
            None => self.next.remove(&key),
        };
    }

    pub fn forget(&mut self, item: &str) {
        self.next.retain(|(owner, _), _| owner != item);
        self.unwritten.retain(|(owner, _)| owner != item);
    }

    pub fn has_unwritten(&self) -> bool {
        !self.unwritten.is_empty()
    }

    pub fn take_unwritten(&mut self) -> Vec<Edit> {
        let edit =
            |key: (String, String)| Edit::Counter { next: self.next.get(&key).copied(), item: key.0, name: key.1 };
        std::mem::take(&mut self.unwritten).into_iter().map(edit).collect()
    }

    /// For edits that failed.
    pub fn put_back(&mut self, edits: &[Edit]) {
        for edit in edits {
            if let Edit::Counter { item, name, .. } = edit {
                self.unwritten.insert((item.clone(), name.clone()));
            }
        }
    }
}
