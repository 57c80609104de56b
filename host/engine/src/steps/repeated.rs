//! Finds the rows that occur more than once. Many rows are set aside in buckets by their hash, and searched a bucket
//! at a time.

use super::MATCHING;
use super::index::{self, Index};
use crate::convert::plain;
use crate::delta::Frame;
use crate::delta::spill::{Piece, SpillWriter};
use crate::formats::parquet_writer::SHARE_BYTES;
use crate::{Batch, Context, Origin, Part, Rows, parallel};
use arrow::array::{BooleanArray, RecordBatch, UInt32Array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::{concat_batches, filter_record_batch, take_record_batch};
use muslin_error::{OrFail, Result};

/// The hash's top byte.
const BUCKETS: usize = 256;

pub fn repeated(cx: &Context, rows: Rows) -> Result<Frame> {
    let (is_small, rows) = plain(rows)?.weigh(SHARE_BYTES)?;
    let schema = rows.schema.clone();
    if is_small {
        return Ok(Frame::of(schema, vec![repeats(Frame::hold(cx, rows)?.in_memory(cx)?)?]));
    }
    let mut spill = SpillWriter::new(&cx.staging)?;
    let work = |share: parallel::Share<'_>| {
        let batches = share.map(|batch| Ok(batch?.data)).collect::<Result<Vec<_>>>()?;
        scatter(&concat_batches(&schema, &batches).or_fail(MATCHING)?)
    };
    parallel::drive(cx, rows, SHARE_BYTES, work, |pieces| {
        pieces.into_iter().enumerate().try_for_each(|(bucket, piece)| spill.push(bucket, piece))
    })?;
    let columns = schema.clone();
    let parts = spill.finish()?.into_iter().map(move |bucket| {
        let (schema, origin) = (columns.clone(), Origin::Consecutive { label: "the keys".into(), first_row: 1 });
        Ok(Part::deferred(bucket.size(), move || {
            let data = repeats(concat_batches(&schema, &bucket.read()?).or_fail(MATCHING)?)?;
            Ok(std::iter::once(Ok(Batch { data, origin })))
        }))
    });
    Frame::hold(cx, Rows::new(schema, parts))
}

fn scatter(rows: &RecordBatch) -> Result<Vec<Piece>> {
    let mut buckets = vec![Vec::new(); BUCKETS];
    (0..)
        .zip(index::hashes(rows.columns())?)
        .for_each(|(row, hash): (u32, _)| buckets[(hash >> 56) as usize].push(row));
    let piece = |picked| Piece::new(&take_record_batch(rows, &UInt32Array::from(picked)).or_fail(MATCHING)?);
    buckets.into_iter().map(piece).collect()
}

fn repeats(rows: RecordBatch) -> Result<RecordBatch> {
    let rows = filter_record_batch(&rows, &share_a_slot(&index::hashes(rows.columns())?)).or_fail(MATCHING)?;
    let index = Index::new(rows.clone())?;
    let mut is_repeated = vec![false; rows.num_rows()];
    index.repeats()?.for_each(|(first, _)| is_repeated[first as usize] = true);
    filter_record_batch(&rows, &BooleanArray::from(is_repeated)).or_fail(MATCHING)
}

/// Rules out most rows that occur once, with no branch and a table that fits the cache.
fn share_a_slot(hashes: &[u64]) -> BooleanArray {
    let mut words = vec![(0_u32, 0_u32); hashes.len().next_power_of_two().div_ceil(2)];
    let mask = words.len() - 1;
    let slot = |hash: u64| ((hash >> 5) as usize & mask, 1 << (hash & 31));
    for (word, bit) in hashes.iter().copied().map(slot) {
        let (once, twice) = &mut words[word];
        *twice |= *once & bit;
        *once |= bit;
    }
    let is_shared = |(word, bit): (usize, u32)| words[word].1 & bit != 0;
    BooleanBuffer::collect_bool(hashes.len(), |row| is_shared(slot(hashes[row]))).into()
}
