//! Job time: the real time in which it was not frozen, plus whatever has been skipped.
//!
//! The clock counts busy jobs. When none is busy, all of them are waiting on timers or on each other, so it jumps
//! to the next timer. Waiting on a file or a server counts as busy.
//!
//! Invariant: a waiter is counted busy again by whoever wakes it, under the same lock. Otherwise the clock could
//! jump between a child's end and its parent's next step, and time the parent's other work out.

use crate::job::{Completion, Ticket};
use chrono::{DateTime, TimeDelta, Utc};
use parking_lot::Mutex;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};
use tokio::sync::Notify;

/// Keeps every deadline inside the calendar.
const LONGEST_TIMER: Duration = Duration::from_secs(100 * 366 * 86_400);

#[derive(Clone)]
pub struct Clock(Arc<Shared>);

struct Shared {
    state: Mutex<State>,
    timers_changed: Arc<Notify>,
}

/// Wakes the task that keeps time, so that it ends.
impl Drop for Shared {
    fn drop(&mut self) {
        self.timers_changed.notify_one();
    }
}

#[derive(Default)]
struct State {
    skips_waits: bool,
    /// The time at which nothing had elapsed.
    epoch: DateTime<Utc>,
    /// What has elapsed, but for the real time since `running_since`.
    skipped: Duration,
    /// `None` while it is frozen.
    running_since: Option<Instant>,
    busy: usize,
    /// How many waiters each job has parked. A job with any counts as waiting.
    parked: HashMap<u64, usize>,
    timers: BTreeMap<(Duration, Ticket), u64>,
    inboxes: HashMap<u64, Queue>,
    last_inbox: u64,
}

#[derive(Default)]
struct Queue {
    job: u64,
    completions: VecDeque<Completion>,
    deadlines: HashMap<Ticket, Duration>,
    is_parked: bool,
    arrived: Arc<Notify>,
}

impl Clock {
    /// Must be called inside the Tokio runtime, which then fires the timers that are not skipped.
    pub fn start(at: DateTime<Utc>, skips_waits: bool) -> Self {
        let state =
            Mutex::new(State { skips_waits, epoch: at, running_since: Some(Instant::now()), ..State::default() });
        let clock = Self(Arc::new(Shared { state, timers_changed: Arc::default() }));
        tokio::spawn(Self::keep_time(Arc::downgrade(&clock.0), clock.0.timers_changed.clone()));
        clock
    }

    /// A clock of its own, which starts at this one's time and is frozen if this one is.
    pub fn branch(&self, skips_waits: bool) -> Self {
        let clock = Self::start(self.now(), skips_waits);
        if skips_waits && self.is_frozen() {
            clock.freeze_at(self.now());
        }
        clock
    }

    pub fn now(&self) -> DateTime<Utc> {
        let state = self.0.state.lock();
        state.time_at(state.elapsed())
    }

    /// From now on waits take real time, as a real server expects between calls.
    pub fn stop_skipping(&self) {
        if std::mem::take(&mut self.0.state.lock().skips_waits) {
            self.freeze(false);
        }
    }

    pub fn is_frozen(&self) -> bool {
        self.0.state.lock().running_since.is_none()
    }

    pub fn freeze(&self, is_frozen: bool) {
        let mut state = self.0.state.lock();
        (state.skipped, state.running_since) = (state.elapsed(), (!is_frozen).then(Instant::now));
        self.0.timers_changed.notify_one();
    }

    pub fn freeze_at(&self, time: DateTime<Utc>) {
        self.freeze(true);
        self.set(time);
    }

    /// Freezes it until the value is dropped.
    pub fn hold_still(&self) -> impl Send + use<> {
        let still = Still(self.clone(), self.is_frozen());
        self.freeze(true);
        still
    }

    /// Timers keep the time that they have left.
    pub fn set(&self, time: DateTime<Utc>) {
        let mut state = self.0.state.lock();
        let elapsed = TimeDelta::from_std(state.elapsed()).unwrap_or(TimeDelta::MAX);
        state.epoch = time.checked_sub_signed(elapsed).unwrap_or(DateTime::<Utc>::MIN_UTC);
    }

    /// Fires the timers up to that time.
    pub fn skip_to(&self, time: DateTime<Utc>) {
        let mut state = self.0.state.lock();
        let span = (time - state.time_at(state.elapsed())).to_std().unwrap_or_default();
        state.skipped += span;
        let now = state.elapsed();
        state.fire(now);
    }

    pub fn next_timer(&self) -> Option<DateTime<Utc>> {
        let state = self.0.state.lock();
        state.timers.first_key_value().map(|((deadline, _), _)| state.time_at(*deadline))
    }

    /// Whether any job is doing something other than waiting on timers and other jobs.
    pub fn is_busy(&self) -> bool {
        self.0.state.lock().busy > 0
    }

    /// Holds the clock to real time until dropped.
    pub(crate) fn busy(&self) -> Busy {
        self.0.state.lock().busy += 1;
        Busy(self.clone())
    }

    /// `job` must hold a [`Busy`] for as long as it waits on the inbox.
    pub(crate) fn inbox(&self, job: u64) -> Inbox {
        let mut state = self.0.state.lock();
        state.last_inbox += 1;
        let id = state.last_inbox;
        state.inboxes.insert(id, Queue { job, ..Queue::default() });
        Inbox { clock: self.clone(), id }
    }

    fn rest(&self, state: &mut State) {
        state.busy -= 1;
        while state.busy == 0
            && state.skips_waits
            && let Some((&(deadline, _), _)) = state.timers.first_key_value()
        {
            state.skipped += deadline.saturating_sub(state.elapsed());
            state.fire(deadline);
            self.0.timers_changed.notify_one();
        }
    }

    async fn keep_time(clock: Weak<Shared>, timers_changed: Arc<Notify>) {
        while let Some(pause) = clock.upgrade().map(|shared| Self(shared).fire_due()) {
            tokio::time::timeout(pause, timers_changed.notified()).await.ok();
        }
    }

    /// Returns how long it is until the next timer.
    fn fire_due(&self) -> Duration {
        let mut state = self.0.state.lock();
        let now = state.elapsed();
        state.fire(now);
        state
            .timers
            .first_key_value()
            .filter(|_| state.running_since.is_some())
            .map_or(LONGEST_TIMER, |((deadline, _), _)| *deadline - now)
    }
}

impl State {
    fn elapsed(&self) -> Duration {
        self.skipped + self.running_since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    fn time_at(&self, elapsed: Duration) -> DateTime<Utc> {
        let elapsed = TimeDelta::from_std(elapsed).unwrap_or(TimeDelta::MAX);
        self.epoch.checked_add_signed(elapsed).unwrap_or(DateTime::<Utc>::MAX_UTC)
    }

    fn fire(&mut self, now: Duration) {
        while let Some(timer) = self.timers.first_entry().filter(|timer| timer.key().0 <= now) {
            let ((_, ticket), inbox) = timer.remove_entry();
            self.post(inbox, Completion { ticket, outcome: None });
        }
    }

    fn post(&mut self, inbox: u64, completion: Completion) {
        let Some(queue) = self.inboxes.get_mut(&inbox) else { return };
        queue.deadlines.remove(&completion.ticket);
        queue.completions.push_back(completion);
        queue.arrived.notify_one();
        self.unpark(inbox);
    }

    fn unpark(&mut self, inbox: u64) {
        let Some(queue) = self.inboxes.get_mut(&inbox).filter(|queue| queue.is_parked) else { return };
        queue.is_parked = false;
        let parked = self.parked.entry(queue.job).or_insert(1);
        *parked -= 1;
        if *parked == 0 {
            self.parked.remove(&queue.job);
            self.busy += 1;
        }
    }
}

/// With whether the clock was frozen before.
struct Still(Clock, bool);

impl Drop for Still {
    fn drop(&mut self) {
        self.0.freeze(self.1);
    }
}

pub(crate) struct Busy(Clock);

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.rest(&mut self.0.0.state.lock());
    }
}

/// Where one waiter's timers and children report.
pub(crate) struct Inbox {
    clock: Clock,
    id: u64,
}

impl Inbox {
    pub fn post(&self, completion: Completion) {
        self.clock.0.state.lock().post(self.id, completion);
    }

    pub fn start_timer(&self, ticket: Ticket, duration: Duration) {
        let mut state = self.clock.0.state.lock();
        let deadline = state.elapsed() + duration.min(LONGEST_TIMER);
        if state.timers.first_key_value().is_none_or(|((first, _), _)| deadline < *first) {
            self.clock.0.timers_changed.notify_one();
        }
        state.timers.insert((deadline, ticket), self.id);
        state.inboxes.entry(self.id).or_default().deadlines.insert(ticket, deadline);
    }

    pub fn cancel_timer(&self, ticket: Ticket) {
        let state = &mut *self.clock.0.state.lock();
        let queue = state.inboxes.entry(self.id).or_default();
        match queue.deadlines.remove(&ticket) {
            Some(deadline) => drop(state.timers.remove(&(deadline, ticket))),
            None => queue.completions.retain(|done| done.ticket != ticket || done.outcome.is_some()),
        }
    }

    /// Its timers, and the completions that have not been taken.
    pub fn len(&self) -> usize {
        self.clock
            .0
            .state
            .lock()
            .inboxes
            .get(&self.id)
            .map_or(0, |queue| queue.deadlines.len() + queue.completions.len())
    }

    pub fn is_idle(&self) -> bool {
        let state = self.clock.0.state.lock();
        state.inboxes.get(&self.id).is_none_or(|queue| queue.completions.is_empty() && queue.deadlines.is_empty())
    }

    pub async fn next(&self) -> Completion {
        let _woken = Unpark(self);
        loop {
            match self.take_or_park() {
                Ok(completion) => return completion,
                Err(arrived) => arrived.notified().await,
            }
        }
    }

    fn take_or_park(&self) -> Result<Completion, Arc<Notify>> {
        let state = &mut *self.clock.0.state.lock();
        let queue = state.inboxes.entry(self.id).or_default();
        if let Some(completion) = queue.completions.pop_front() {
            return Ok(completion);
        }
        let arrived = queue.arrived.clone();
        if !std::mem::replace(&mut queue.is_parked, true) {
            let parked = state.parked.entry(queue.job).or_default();
            *parked += 1;
            if *parked == 1 {
                self.clock.rest(state);
            }
        }
        Err(arrived)
    }
}

impl Drop for Inbox {
    fn drop(&mut self) {
        let mut state = self.clock.0.state.lock();
        for (ticket, deadline) in state.inboxes.remove(&self.id).unwrap_or_default().deadlines {
            state.timers.remove(&(deadline, ticket));
        }
    }
}

/// A wait that is abandoned, as on cancellation, makes its job busy again.
struct Unpark<'a>(&'a Inbox);

impl Drop for Unpark<'_> {
    fn drop(&mut self) {
        self.0.clock.0.state.lock().unpark(self.0.id);
    }
}
