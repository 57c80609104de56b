//! What the languages' files of cases share: the engine with no plugin and no server, and the form of a file.

mod engine;
mod records;

pub use engine::{Engine, Mailbox};
pub use records::{Record, each_record, run_files};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// The deepest nesting that a language allows needs this much in an unoptimised build.
const STACK_BYTES: usize = 256 << 20;

/// Runs `check` on each, on every core, and gives what they say in order. One that panics says so.
pub fn on_all_cores<T: Sync>(all: &[T], check: impl Fn(&T) -> Result<Vec<String>> + Sync) -> Vec<Vec<String>> {
    use std::panic::{AssertUnwindSafe, catch_unwind};
    let (left, said) =
        (parking_lot::Mutex::new(all.iter().enumerate()), parking_lot::Mutex::new(vec![Vec::new(); all.len()]));
    let next = || left.lock().next();
    let work = || {
        while let Some((position, one)) = next() {
            let outcome = catch_unwind(AssertUnwindSafe(|| check(one))).unwrap_or_else(|_| Err("it panicked".into()));
            said.lock()[position] = outcome.unwrap_or_else(|error| vec![error.to_string()]);
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from).min(all.len()) {
            if std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).is_err() {
                work();
            }
        }
    });
    said.into_inner()
}
