//! Drives a stream on every core and hands over the results in the stream's order.
//!
//! Invariant: each thread holds one share at a time, and only a few results may wait for a slower one before them,
//! so memory is bounded by the number of cores and not by the input. The first error in stream order is reported.

use crate::{Batch, Context, Part, Rows};
use muslin_error::{Error, Result};
use parking_lot::{Condvar, Mutex};
use std::collections::BTreeMap;
use std::iter::Peekable;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// More threads than this add memory faster than speed, since the source is read by one at a time.
const MAX_THREADS: usize = 8;

/// How far a result may be ahead of its turn before its thread waits. With none, every thread runs at the pace of
/// the slowest, and they all meet at the source.
const MAX_LEAD: u64 = 3;

/// The batches of one thread's share.
pub type Share<'a> = &'a mut dyn Iterator<Item = Result<Batch>>;

/// Calls `work` on shares of at least `share_bytes`, concurrently, and `deliver` on each result, in order.
pub fn drive<T: Send>(
    cx: &Context,
    rows: Rows,
    share_bytes: u64,
    work: impl Fn(Share<'_>) -> Result<T> + Sync,
    deliver: impl FnMut(T) -> Result<()> + Send,
) -> Result<()> {
    let source = Mutex::new((0_u64, rows.parts.fuse().peekable()));
    let sink = Mutex::new((Ok::<u64, Error>(0), BTreeMap::new(), deliver));
    let turn_changed = Condvar::new();
    // Does one share, and says whether there may be more.
    let step = |on_more: &mut dyn FnMut()| {
        let (number, parts) = {
            let (taken, parts) = &mut *source.lock();
            let share = guarded(|| Ok(take_share(parts, share_bytes))).unwrap_or_else(|crash| vec![Err(crash)]);
            if share.is_empty() {
                return false;
            }
            if *taken == 0 && share.iter().all(Result::is_ok) && parts.peek().is_some() {
                on_more();
            }
            *taken += 1;
            (*taken - 1, share)
        };
        let mut batches = Part::chain(parts.into_iter()).map(|batch| cx.check().and(batch));
        let result = guarded(|| work(&mut batches));
        let mut sink = sink.lock();
        turn_changed.wait_while(&mut sink, |(turn, ..)| turn.as_ref().is_ok_and(|turn| number > turn + MAX_LEAD));
        let (turn, early, deliver) = &mut *sink;
        let has_failed = result.is_err();
        early.insert(number, result);
        while let Ok(due) = *turn
            && let Some(result) = early.remove(&due)
        {
            *turn = result.and_then(|value| guarded(|| deliver(value))).map(|()| due + 1);
        }
        turn_changed.notify_all();
        turn.is_ok() && !has_failed
    };
    std::thread::scope(|scope| {
        // A stream of one share, the usual small file, starts no thread.
        let mut start_threads = || {
            for _ in 1..std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS) {
                scope.spawn(|| while step(&mut || {}) {});
            }
        };
        while step(&mut start_threads) {}
    });
    sink.into_inner().0.map(drop)
}

fn take_share(parts: &mut Peekable<impl Iterator<Item = Result<Part>>>, share_bytes: u64) -> Vec<Result<Part>> {
    let (mut share, mut bytes) = (Vec::new(), 0_u64);
    while bytes < share_bytes.max(1)
        && let Some(part) = parts.next()
    {
        bytes = part.as_ref().map_or(u64::MAX, |part| bytes.saturating_add(part.bytes));
        share.push(part);
    }
    share
}

/// A library that panics on a corrupt file fails the job, and leaves no thread waiting for its turn.
fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Error::failed("the engine crashed on this input")))
}
