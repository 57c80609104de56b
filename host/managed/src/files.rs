//! The Parquet files of segments. Each is one row group, whose columns are named by their ids.
//!
//! Invariant: a file is removed once the log does not name it and no snapshot holds it, or else by the next process.

use crate::cache::{Chunks, Shelf};
use crate::fault::{failed, of_error};
use arrow::array::{ArrayRef, new_null_array};
use arrow::datatypes::{DataType, Field, Schema};
use muslin_engine::{BATCH_ROWS, Context};
use muslin_lake::{Directory, File};
use parking_lot::Mutex;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use relational::Type;
use relational::store::Result;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, Weak};
use uuid::Uuid;

/// In the data directory.
const FOLDER: &str = "managed";

pub struct Files {
    data_dir: PathBuf,
    held: Mutex<HashMap<Uuid, Weak<DataFile>>>,
}

pub struct DataFile {
    pub name: Uuid,
    place: Mutex<Place>,
    is_logged: AtomicBool,
    footer: OnceLock<ArrowReaderMetadata>,
    shelf: Shelf,
}

enum Place {
    Staged(File),
    Kept(PathBuf),
}

impl Files {
    pub fn new(data_dir: &Path) -> Self {
        Self { data_dir: data_dir.to_owned(), held: Mutex::default() }
    }

    /// One that the log names.
    pub fn get(&self, name: Uuid) -> Arc<DataFile> {
        let mut held = self.held.lock();
        held.get(&name).and_then(Weak::upgrade).unwrap_or_else(|| {
            let file = DataFile::new(name, Place::Kept(self.path(name)));
            file.set_logged(true);
            held.insert(name, Arc::downgrade(&file));
            file
        })
    }

    /// Syncs those that are only staged, all at once, and puts them in the folder.
    pub fn keep<'a>(&self, cx: &Context, files: impl Iterator<Item = &'a Arc<DataFile>>) -> Result<()> {
        let staged = HashMap::<_, _>::from_iter(files.filter_map(|file| match &*file.place.lock() {
            Place::Staged(staged) => Some((file.name, (file, staged.clone()))),
            Place::Kept(_) => None,
        }));
        if staged.is_empty() {
            return Ok(());
        }
        let placed = Vec::from_iter(staged.iter().map(|(name, (_, staged))| (relative(*name), staged.clone())));
        let directory = Directory::open(&self.data_dir, "the data directory", &cx.staging);
        directory.and_then(|directory| directory.publish(&placed, &|| Ok(()))).map_err(of_error)?;
        let mut held = self.held.lock();
        held.retain(|_, file| file.strong_count() > 0);
        for (name, (file, _)) in staged {
            *file.place.lock() = Place::Kept(self.path(name));
            held.insert(name, Arc::downgrade(file));
        }
        Ok(())
    }

    /// Removes what a killed process left.
    pub fn sweep(&self, logged: &HashSet<Uuid>) {
        for entry in self.data_dir.join(FOLDER).read_dir().into_iter().flatten().flatten() {
            let path = entry.path();
            let name = path.file_stem().and_then(|stem| Uuid::try_parse(stem.to_str()?).ok());
            if name.is_some_and(|name| !logged.contains(&name)) {
                std::fs::remove_file(path).ok();
            }
        }
    }

    fn path(&self, name: Uuid) -> PathBuf {
        self.data_dir.join(relative(name))
    }
}

fn relative(name: Uuid) -> String {
    format!("{FOLDER}/{name}.parquet")
}

impl DataFile {
    pub fn staged(file: File) -> Arc<Self> {
        Self::new(Uuid::new_v4(), Place::Staged(file))
    }

    fn new(name: Uuid, place: Place) -> Arc<Self> {
        let place = Mutex::new(place);
        Arc::new(Self { name, place, is_logged: false.into(), footer: OnceLock::new(), shelf: Shelf::default() })
    }

    pub fn set_logged(&self, is_logged: bool) {
        self.is_logged.store(is_logged, Ordering::Relaxed);
    }

    /// Nulls, if it is from before the column was added.
    pub fn column(&self, id: u32, data_type: Type) -> Result<Chunks> {
        let read = || self.read(id, &muslin_columnar::arrow_type(data_type));
        self.shelf.column(id, || read().map_err(|error| failed(format!("`{}`: {error}", relative(self.name)))))
    }

    fn read(&self, id: u32, data_type: &DataType) -> std::result::Result<Vec<ArrayRef>, Box<dyn std::error::Error>> {
        let file = match &*self.place.lock() {
            Place::Staged(file) => file.open()?,
            Place::Kept(path) => std::fs::File::open(path)?,
        };
        let footer = match self.footer.get() {
            Some(footer) => footer.clone(),
            None => footer(&file).inspect(|footer| _ = self.footer.set(footer.clone()))?,
        };
        let Some((position, _)) = footer.schema().fields().find(&id.to_string()) else {
            let strides = crate::arrays::strides(footer.metadata().file_metadata().num_rows() as usize);
            return Ok(strides.map(|(_, rows)| new_null_array(data_type, rows)).collect());
        };
        let mask = ProjectionMask::roots(footer.parquet_schema(), [position]);
        let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(file, footer).with_projection(mask);
        let batches = reader.with_batch_size(BATCH_ROWS).build()?;
        batches.map(|batch| Ok(arrow::compute::cast(batch?.column(0), data_type)?)).collect()
    }
}

impl Drop for DataFile {
    fn drop(&mut self) {
        if let (Place::Kept(path), false) = (self.place.get_mut(), *self.is_logged.get_mut()) {
            std::fs::remove_file(path).ok();
        }
    }
}

/// Has text and bytes decoded straight into views.
fn footer(file: &std::fs::File) -> parquet::errors::Result<ArrowReaderMetadata> {
    let plain = ArrowReaderMetadata::load(file, ArrowReaderOptions::new())?;
    let fields = plain.schema().fields().iter().map(|field| match field.data_type() {
        DataType::Utf8 => Field::clone(field).with_data_type(DataType::Utf8View),
        DataType::Binary => Field::clone(field).with_data_type(DataType::BinaryView),
        _ => Field::clone(field),
    });
    let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(Vec::from_iter(fields))));
    ArrowReaderMetadata::try_new(plain.metadata().clone(), options)
}
