//! Counts what one instance uses, against its plugin's limits.

use crate::Plugin;
use crate::compiler::TICK;
use muslin_error::{Error, Result};
use std::sync::Arc;
use std::time::Duration;
use wasmtime::ResourceLimiter;

/// Each memory reserves gigabytes of address space, however small it is. Python's components have one.
const MAX_MEMORIES: usize = 8;

pub(crate) struct Meter {
    plugin: Arc<Plugin>,
    memory_bytes: usize,
    /// What it had before its first call.
    initial_bytes: usize,
    staged_bytes: u64,
    ticks: u32,
}

impl Meter {
    pub fn new(plugin: Arc<Plugin>) -> Self {
        Self { plugin, memory_bytes: 0, initial_bytes: 0, staged_bytes: 0, ticks: 0 }
    }

    /// The plugin has waited for a job or passed rows on, so it is not merely spinning.
    pub fn made_progress(&mut self) {
        self.ticks = 0;
    }

    /// Its limits count afresh for the next call.
    pub fn restart(&mut self) {
        (self.ticks, self.staged_bytes) = (0, 0);
    }

    pub fn mark_start(&mut self) {
        self.initial_bytes = self.memory_bytes;
    }

    /// So little that what earlier calls leaked cannot be what takes a later one over its limit.
    pub fn has_barely_grown(&self) -> bool {
        self.memory_bytes - self.initial_bytes <= 1 << 20
    }

    pub fn tick(&mut self) -> Result<()> {
        self.ticks += 1;
        let limit = self.plugin.limits.cpu_seconds;
        self.check(TICK * self.ticks > Duration::from_secs(limit.into()), "computed for longer", "cpu_seconds", limit)
    }

    pub fn stage(&mut self, bytes: usize) -> Result<()> {
        self.made_progress();
        self.staged_bytes += bytes as u64;
        let limit = self.plugin.limits.staging_mb;
        self.check(self.staged_bytes > u64::from(limit) << 20, "staged more", "staging_mb", limit)
    }

    pub fn too_many_handles(&self) -> Error {
        self.plugin.over_limit("holds more handles", "handles", self.plugin.limits.handles)
    }

    pub fn too_much_output(&self) -> Error {
        self.plugin.over_limit("handed over more at once", "output_mb", self.plugin.limits.output_mb)
    }

    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        self.memory_bytes = self.memory_bytes.saturating_add(bytes);
        let limit = self.plugin.limits.memory_mb;
        self.check(self.memory_bytes > (limit as usize) << 20, "needs more memory", "memory_mb", limit)?;
        Ok(true)
    }

    fn check(&self, is_over: bool, what: &str, key: &str, limit: u32) -> Result<()> {
        if is_over { Err(self.plugin.over_limit(what, key, limit)) } else { Ok(()) }
    }
}

impl ResourceLimiter for Meter {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.grow(desired.saturating_sub(current))
    }

    fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.grow(desired.saturating_sub(current).saturating_mul(size_of::<usize>()))
    }

    fn memories(&self) -> usize {
        MAX_MEMORIES
    }
}
