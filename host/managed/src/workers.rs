//! Threads that are kept for a while after their job, since starting one costs more than a small query does.

use crate::fault::failed;
use parking_lot::{Condvar, Mutex, MutexGuard};
use relational::store::Result;
use std::collections::VecDeque;
use std::time::Duration;

/// The planner recurses over plans that are nested to their limit. Only what is touched takes memory.
const STACK_BYTES: usize = 256 << 20;

const KEEP_ALIVE: Duration = Duration::from_secs(10);

struct Pool {
    jobs: VecDeque<Box<dyn FnOnce() + Send>>,
    idle: usize,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { jobs: VecDeque::new(), idle: 0 });
static OFFERED: Condvar = Condvar::new();

/// Starts at once, however many are running, since a job may be waiting for a later one.
pub fn run(job: impl FnOnce() + Send + 'static) -> Result<()> {
    let mut pool = POOL.lock();
    if pool.idle > pool.jobs.len() {
        pool.jobs.push_back(Box::new(job));
        drop(pool);
        OFFERED.notify_one();
        return Ok(());
    }
    drop(pool);
    let thread = std::thread::Builder::new().name("managed".into()).stack_size(STACK_BYTES).spawn(|| {
        job();
        serve();
    });
    thread.map(drop).map_err(|error| failed(format!("cannot start a thread: {error}")))
}

fn serve() {
    let (mut pool, mut has_timed_out) = (POOL.lock(), false);
    loop {
        if let Some(job) = pool.jobs.pop_front() {
            MutexGuard::unlocked(&mut pool, job);
            has_timed_out = false;
        } else if has_timed_out {
            return;
        } else {
            pool.idle += 1;
            has_timed_out = OFFERED.wait_for(&mut pool, KEEP_ALIVE).timed_out();
            pool.idle -= 1;
        }
    }
}
