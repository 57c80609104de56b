//! Shared and exclusive locks, held until a transaction ends and granted in the order of asking.
//!
//! To wait for a row is to ask for the lock that its transaction holds on itself, so one search finds every deadlock.

use parking_lot::{Condvar, Mutex};
use relational::store::{Fault, Result};
use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};
use tokio_util::sync::CancellationToken;

/// How often a thread that waits looks at its cancellation.
pub const POLL: Duration = Duration::from_millis(20);

#[derive(Clone, Eq, Hash, PartialEq)]
pub enum Name {
    /// An item, and the plugin's name in it.
    Given(String, String),
    Transaction(u64),
}

pub struct Patience {
    deadline: Option<Instant>,
    cancellation: CancellationToken,
}

#[derive(Default)]
pub struct Locks {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    locks: HashMap<Name, Lock>,
    held: HashMap<u64, Vec<Name>>,
    wanted: HashMap<u64, Name>,
}

/// Transactions, and whether each is exclusive.
#[derive(Default)]
struct Lock {
    holders: HashMap<u64, bool>,
    queue: Vec<(u64, bool)>,
}

impl Patience {
    pub fn new(limit: Option<Duration>, cancellation: CancellationToken) -> Self {
        Self { deadline: limit.and_then(|limit| Instant::now().checked_add(limit)), cancellation }
    }

    /// How long to sleep before asking again.
    pub fn pause(&self) -> Result<Duration> {
        match self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now())) {
            _ if self.cancellation.is_cancelled() => Err(Fault::Cancelled),
            Some(Duration::ZERO) => Err(Fault::TimedOut),
            left => Ok(left.unwrap_or(POLL).min(POLL)),
        }
    }
}

impl Locks {
    pub fn acquire(&self, transaction: u64, name: &Name, is_exclusive: bool, patience: &Patience) -> Result<()> {
        let mut state = self.state.lock();
        state.locks.entry(name.clone()).or_default().queue.push((transaction, is_exclusive));
        state.wanted.insert(transaction, name.clone());
        let (mut outcome, mut has_waited) = (Ok(()), false);
        while outcome.is_ok() && !state.blockers(transaction).is_empty() {
            // Only a new wait can close a cycle.
            outcome = patience.pause().and_then(|pause| match !has_waited && state.is_in_cycle(transaction) {
                true => Err(Fault::Deadlock),
                false => Ok(_ = self.changed.wait_for(&mut state, pause)),
            });
            has_waited = true;
        }
        let State { locks, held, wanted } = &mut *state;
        wanted.remove(&transaction);
        let lock = locks.entry(name.clone()).or_default();
        lock.queue.retain(|(waiter, _)| *waiter != transaction);
        if outcome.is_ok() {
            if !lock.holders.contains_key(&transaction) {
                held.entry(transaction).or_default().push(name.clone());
            }
            *lock.holders.entry(transaction).or_default() |= is_exclusive;
        } else {
            state.forget_if_free(name);
            self.changed.notify_all();
        }
        outcome
    }

    pub fn release(&self, transaction: u64) {
        let mut state = self.state.lock();
        let Some(names) = state.held.remove(&transaction) else { return };
        for name in names {
            state.locks.get_mut(&name).map(|lock| lock.holders.remove(&transaction));
            state.forget_if_free(&name);
        }
        self.changed.notify_all();
    }
}

impl State {
    fn blockers(&self, transaction: u64) -> Vec<u64> {
        let Some(lock) = self.wanted.get(&transaction).and_then(|name| self.locks.get(name)) else { return Vec::new() };
        let place = lock.queue.iter().position(|(waiter, _)| *waiter == transaction).unwrap_or_default();
        let is_exclusive = lock.queue[place].1;
        // A holder goes before the queue, which is waiting for it.
        let ahead = if lock.holders.contains_key(&transaction) { &[] } else { &lock.queue[..place] };
        let others = lock.holders.iter().map(|(holder, mode)| (*holder, *mode)).chain(ahead.iter().copied());
        others
            .filter(|(other, mode)| *other != transaction && (is_exclusive || *mode))
            .map(|(other, _)| other)
            .collect()
    }

    fn is_in_cycle(&self, transaction: u64) -> bool {
        let (mut pending, mut seen) = (self.blockers(transaction), HashSet::new());
        while let Some(other) = pending.pop() {
            if other == transaction {
                return true;
            }
            if seen.insert(other) {
                pending.extend(self.blockers(other));
            }
        }
        false
    }

    fn forget_if_free(&mut self, name: &Name) {
        if self.locks.get(name).is_some_and(|lock| lock.holders.is_empty() && lock.queue.is_empty()) {
            self.locks.remove(name);
        }
    }
}
