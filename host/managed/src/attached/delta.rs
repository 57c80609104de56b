//! Delta tables. The latest version of each is remembered, so its log is replayed and its columns decoded once.

use super::Readable;
use crate::cache::{Chunks, Shelf};
use crate::fault::of_error;
use crate::scan::{Piece, Scan, Slice};
use crate::segment::Column;
use crate::statistics::Summaries;
use crate::{RowSet, outside};
use muslin_columnar::Source;
use muslin_engine::Context;
use muslin_engine::delta::{RowGroup, Snapshot};
use muslin_lake::Directory;
use parking_lot::Mutex;
use relational::store::Result;
use std::collections::VecDeque;
use std::sync::Arc;

/// Each holds a list of files, and the descriptor of a folder.
const REMEMBERED: usize = 128;

/// By label, with the latest to be used first.
#[derive(Default)]
pub struct Deltas(Mutex<VecDeque<(String, Arc<Table>)>>);

pub struct Table {
    pub(super) readable: Readable,
    snapshot: Arc<Snapshot>,
    /// Once a plan has read it.
    scan: Mutex<Option<Arc<Scan>>>,
}

struct Group {
    snapshot: Arc<Snapshot>,
    group: RowGroup,
    places: Arc<[usize]>,
    shelf: Shelf,
    summaries: Summaries,
}

impl Deltas {
    pub fn open(&self, cx: &Context, directory: &Directory) -> Result<Arc<Table>> {
        let label = directory.label("");
        let known = self.0.lock().iter().find(|(other, _)| *other == label).map(|(_, table)| table.clone());
        let table = match known.filter(|table| table.snapshot.is_latest_of(directory)) {
            Some(table) => table,
            None => {
                let snapshot = Arc::new(Snapshot::latest(cx, directory).map_err(of_error)?);
                Arc::new(Table { readable: Readable::of(snapshot.schema()), snapshot, scan: Mutex::default() })
            }
        };
        let mut all = self.0.lock();
        all.retain(|(other, _)| *other != label);
        all.push_front((label, table.clone()));
        all.truncate(REMEMBERED);
        Ok(table)
    }
}

impl Table {
    pub fn source(&self, cx: &Context) -> Result<Arc<dyn Source>> {
        let mut scan = self.scan.lock();
        if let Some(scan) = &*scan {
            return Ok(scan.clone());
        }
        let _runtime = cx.runtime.enter();
        let places = Arc::<[usize]>::from(&self.readable.places[..]);
        let slices = self.snapshot.row_groups(cx).map_err(of_error)?.into_iter().map(|group| {
            let (snapshot, places) = (self.snapshot.clone(), places.clone());
            let (shelf, summaries) = Default::default();
            Slice::whole(Arc::new(Group { snapshot, group, places, shelf, summaries }))
        });
        Ok(scan.insert(Arc::new(Scan::new(slices, self.readable.columns.clone()))).clone())
    }
}

impl Piece for Group {
    fn rows(&self) -> u64 {
        self.group.rows
    }

    fn ids(&self) -> Option<&RowSet> {
        None
    }

    fn column(&self, (id, data_type): Column) -> Result<Chunks> {
        self.shelf.column(id, || {
            let chunks = self.snapshot.read(&self.group, self.places[id as usize]).map_err(of_error)?;
            chunks.iter().map(|chunk| outside::inward(chunk, data_type)).collect()
        })
    }

    fn summaries(&self) -> &Summaries {
        &self.summaries
    }
}
