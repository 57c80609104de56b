//! How much memory the process may use, and the part of it that queries share.

use datafusion::execution::memory_pool::{GreedyMemoryPool, MemoryPool};
use std::sync::{Arc, LazyLock, OnceLock};

static LIMIT: OnceLock<usize> = OnceLock::new();

/// What the sorts, joins and groupings of all sessions may hold together. Past it one spills or fails, and not the
/// process.
pub static POOL: LazyLock<Arc<dyn MemoryPool>> = LazyLock::new(|| Arc::new(GreedyMemoryPool::new(limit() / 2)));

/// Only before the first query.
pub fn set_limit(bytes: usize) {
    LIMIT.get_or_init(|| bytes);
}

/// Unless it was set, Linux says how much there is, and how much a container may use. Elsewhere it is 16 GB.
pub fn limit() -> usize {
    *LIMIT.get_or_init(|| {
        let number =
            |path| std::fs::read_to_string(path).ok()?.split_whitespace().find_map(|it| it.parse::<usize>().ok());
        let sizes = [number("/proc/meminfo").map(|kilobytes| kilobytes << 10), number("/sys/fs/cgroup/memory.max")];
        sizes.into_iter().flatten().min().unwrap_or(16 << 30)
    })
}
