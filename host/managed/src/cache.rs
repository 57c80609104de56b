//! Decoded columns, shared by the whole process. Those that were used longest ago make room.

use arrow::array::{Array, ArrayRef};
use muslin_engine::memory;
use parking_lot::Mutex;
use relational::store::Result;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, LazyLock};

/// A column of one row group, a batch at a time.
pub type Chunks = Arc<[ArrayRef]>;

/// A quarter of the limit, of which it gives up a byte for every two that queries hold of their half.
static CACHE: LazyLock<Mutex<Cache>> = LazyLock::new(Mutex::default);

#[derive(Default)]
struct Cache {
    limit: usize,
    bytes: usize,
    uses: u64,
    slots: BTreeMap<(u64, u32), Slot>,
}

struct Slot {
    chunks: Chunks,
    bytes: usize,
    last_use: u64,
}

/// The place of one row group in the cache, which is freed with it.
pub struct Shelf {
    number: u64,
    /// Two scans that want a column at once decode it once.
    decoding: Mutex<()>,
}

impl Default for Shelf {
    fn default() -> Self {
        Self { number: crate::unique_number(), decoding: Mutex::default() }
    }
}

impl Shelf {
    pub fn column(&self, column: u32, decode: impl FnOnce() -> Result<Vec<ArrayRef>>) -> Result<Chunks> {
        let (key, _decoding) = ((self.number, column), self.decoding.lock());
        if let Some(chunks) = CACHE.lock().get(key) {
            return Ok(chunks);
        }
        let chunks = Chunks::from(decode()?);
        let bytes = held_bytes(&chunks);
        let mut cache = CACHE.lock();
        cache.limit = (memory::limit() / 4).saturating_sub(memory::POOL.reserved() / 2);
        cache.insert(key, chunks.clone(), bytes);
        Ok(chunks)
    }
}

impl Drop for Shelf {
    fn drop(&mut self) {
        let mut cache = CACHE.lock();
        let keys = Vec::from_iter(cache.slots.range((self.number, 0)..=(self.number, u32::MAX)).map(|(key, _)| *key));
        keys.into_iter().for_each(|key| cache.remove(key));
    }
}

impl Cache {
    fn get(&mut self, key: (u64, u32)) -> Option<Chunks> {
        let slot = self.slots.get_mut(&key)?;
        self.uses += 1;
        slot.last_use = self.uses;
        Some(slot.chunks.clone())
    }

    fn insert(&mut self, key: (u64, u32), chunks: Chunks, bytes: usize) {
        self.uses += 1;
        self.bytes += bytes;
        self.slots.insert(key, Slot { chunks, bytes, last_use: self.uses });
        if self.bytes <= self.limit {
            return;
        }
        // An eighth goes at once, so that few insertions pay for a sort.
        let mut by_age = Vec::from_iter(self.slots.iter().map(|(key, slot)| (slot.last_use, *key)));
        by_age.sort_unstable();
        for (_, key) in by_age {
            if self.bytes > self.limit - self.limit / 8 {
                self.remove(key);
            }
        }
    }

    fn remove(&mut self, key: (u64, u32)) {
        self.bytes -= self.slots.remove(&key).map_or(0, |slot| slot.bytes);
    }
}

/// Batches share pages and dictionaries, which count once.
fn held_bytes(chunks: &[ArrayRef]) -> usize {
    let mut sizes = HashMap::new();
    for data in chunks.iter().map(|chunk| chunk.to_data()) {
        let buffers = data.buffers().iter().chain(data.nulls().map(|nulls| nulls.buffer()));
        sizes.extend(buffers.map(|buffer| (buffer.data_ptr(), buffer.capacity().max(buffer.len()))));
    }
    sizes.into_values().sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_used_longest_ago_makes_room() {
        let mut cache = Cache { limit: 80, ..Cache::default() };
        (0..8).for_each(|column| cache.insert((1, column), Chunks::from([]), 10));
        cache.get((1, 0));
        cache.insert((1, 8), Chunks::from([]), 10);
        assert_eq!(Vec::from_iter(cache.slots.keys().map(|key| key.1)), [0, 3, 4, 5, 6, 7, 8]);
        assert_eq!(cache.bytes, 70);
    }
}
