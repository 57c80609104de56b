//! Batches set aside in numbered buckets, to be read back a bucket at a time.
//!
//! All buckets share one staged file, so any number of them take one descriptor and next to no memory.

use arrow::array::RecordBatch;
use arrow::ipc::MetadataVersion;
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::{IpcWriteOptions, StreamWriter};
use muslin_error::{OrFail, Result};
use muslin_lake::{File, FileWriter, Staging};
use std::io::{Read, Seek, SeekFrom, Write};
use std::ops::Range;

const SPILLING: &str = "cannot set rows aside";

/// An encoded batch. Encoding is apart from writing so that any thread can do it.
pub(crate) struct Piece(Vec<u8>);

impl Piece {
    pub fn new(batch: &RecordBatch) -> Result<Self> {
        // The least alignment, since thousands of partitions make pieces of a few rows.
        let options = IpcWriteOptions::try_new(8, false, MetadataVersion::V5).or_fail(SPILLING)?;
        let mut writer =
            StreamWriter::try_new_with_options(Vec::new(), batch.schema_ref(), options).or_fail(SPILLING)?;
        writer.write(batch).or_fail(SPILLING)?;
        writer.into_inner().map(Self).or_fail(SPILLING)
    }
}

pub(crate) struct SpillWriter {
    output: FileWriter,
    size: u64,
    buckets: Vec<Vec<Range<u64>>>,
}

impl SpillWriter {
    pub fn new(staging: &Staging) -> Result<Self> {
        Ok(Self { output: staging.create("rows set aside")?, size: 0, buckets: Vec::new() })
    }

    pub fn push(&mut self, bucket: usize, Piece(bytes): Piece) -> Result<()> {
        self.output.write_all(&bytes).or_fail(SPILLING)?;
        self.buckets.resize_with(self.buckets.len().max(bucket + 1), Vec::new);
        let start = self.size;
        self.size += bytes.len() as u64;
        self.buckets[bucket].push(start..self.size);
        Ok(())
    }

    pub fn finish(self) -> Result<Vec<Bucket>> {
        let file = self.output.finish()?;
        Ok(self.buckets.into_iter().map(|pieces| Bucket { file: file.clone(), pieces }).collect())
    }
}

#[derive(Clone)]
pub(crate) struct Bucket {
    file: File,
    pieces: Vec<Range<u64>>,
}

impl Bucket {
    pub fn size(&self) -> u64 {
        self.pieces.iter().map(|piece| piece.end - piece.start).sum()
    }

    /// Cuts it into buckets of about `bytes` each.
    pub fn split(self, bytes: u64) -> Vec<Self> {
        let (mut cuts, mut filled) = (Vec::<Self>::new(), 0);
        for piece in self.pieces {
            let size = piece.end - piece.start;
            match cuts.last_mut() {
                Some(cut) if filled < bytes => cut.pieces.push(piece),
                _ => {
                    cuts.push(Self { file: self.file.clone(), pieces: vec![piece] });
                    filled = 0;
                }
            }
            filled += size;
        }
        cuts
    }

    /// The batches, in the order in which they were pushed.
    pub fn read(&self) -> Result<Vec<RecordBatch>> {
        let mut input = self.file.open()?;
        let mut batches = Vec::with_capacity(self.pieces.len());
        for piece in &self.pieces {
            input.seek(SeekFrom::Start(piece.start)).or_fail(SPILLING)?;
            for batch in
                StreamReader::try_new_buffered((&mut input).take(piece.end - piece.start), None).or_fail(SPILLING)?
            {
                batches.push(batch.or_fail(SPILLING)?);
            }
        }
        Ok(batches)
    }
}
