//! Unique keys. A key's index is built by the first write that needs it, and all transactions share it.
//!
//! It maps a key to every row that has had it, committed or not, and whoever looks one up judges which of them count.
//! So neither deleting nor rolling back has to touch it.

use crate::fault::failed;
use crate::scan::{Piece, Slice};
use crate::segment::{Column, Segment};
use crate::{RowSet, arrays};
use parking_lot::Mutex;
use relational::collation::Collation;
use relational::plan::Field;
use relational::store::{Fault, Result, TableId, UniqueKey};
use relational::{Type, Value};
use smallvec::SmallVec;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, LazyLock};

/// Stands for a key: 128 bits under a secret seed, so no two keys are ever alike in it, by chance or by design.
pub type Digest = [u64; 2];

pub type Index = foldhash::HashMap<Digest, SmallVec<[u64; 1]>>;

static SEEDS: LazyLock<[RandomState; 2]> = LazyLock::new(Default::default);

pub struct Key {
    columns: Vec<(Column, Option<Collation>)>,
    skips_nulls: bool,
    pub index: Mutex<Option<Index>>,
}

impl Key {
    pub fn new(key: &UniqueKey, columns: &[Column]) -> Result<Arc<Self>> {
        let found = key
            .columns
            .iter()
            .map(|(id, collation)| columns.iter().find(|column| column.0 == *id).map(|column| (*column, *collation)));
        let columns = found.collect::<Option<Vec<_>>>().filter(|columns| !columns.is_empty());
        let columns = columns.ok_or_else(|| failed(format!("the key `{}` needs columns of its table", key.name)))?;
        Ok(Arc::new(Self { columns, skips_nulls: key.skips_nulls, index: Mutex::default() }))
    }

    pub fn is_like(&self, other: &Self) -> bool {
        (&self.columns, self.skips_nulls) == (&other.columns, other.skips_nulls)
    }

    /// Of each of these rows that the key covers, with its id.
    pub fn digests(&self, segments: &[Arc<Segment>], rows: &RowSet) -> Result<Vec<(Digest, u64)>> {
        let (mut digests, mut bytes) = (Vec::new(), Vec::new());
        for segment in segments.iter().filter(|segment| !segment.ids.is_disjoint(rows)) {
            let columns = self.columns.iter().map(|(column, _)| segment.column(*column)).collect::<Result<Vec<_>>>()?;
            let mut ids = segment.ids.iter();
            for (number, (_, length)) in arrays::strides(segment.ids.len() as usize).enumerate() {
                let values = columns.iter().map(|chunks| muslin_columnar::values(&chunks[number]));
                let values = values.collect::<Result<Vec<_>>>()?;
                for (row, id) in (0..length).zip(&mut ids).filter(|(_, id)| rows.contains(*id)) {
                    if self.skips_nulls && values.iter().any(|column| column[row].is_null()) {
                        continue;
                    }
                    bytes.clear();
                    self.columns
                        .iter()
                        .zip(&values)
                        .for_each(|(column, values)| push(column, &values[row], &mut bytes));
                    digests.push((SEEDS.each_ref().map(|seed| seed.hash_one(&bytes)), id));
                }
            }
        }
        Ok(digests)
    }

    /// An index of these rows. It fails if two of them are alike.
    pub fn build(&self, table: TableId, name: &str, segments: &[Arc<Segment>], rows: &RowSet) -> Result<Index> {
        let digests = self.digests(segments, rows)?;
        let mut index = Index::with_capacity_and_hasher(digests.len(), Default::default());
        for (digest, id) in digests {
            if index.insert(digest, SmallVec::from_buf([id])).is_some() {
                return Err(self.duplicate(table, name, segments, id));
            }
        }
        Ok(index)
    }

    pub fn duplicate(&self, table: TableId, name: &str, segments: &[Arc<Segment>], row: u64) -> Fault {
        let fields = Arc::<[_]>::from_iter(self.columns.iter().map(|((id, it), _)| (Field::Stored(*id), *it)));
        let (schema, only) = (arrays::schema(fields.iter().map(|field| field.1)), Arc::new(RowSet::from([row])));
        let slices = segments.iter().map(|segment| Slice::of(segment, &only)).filter(|slice| slice.rows > 0);
        let batch = slices.flat_map(|slice| slice.batches(fields.clone(), schema.clone())).next().transpose();
        match batch.and_then(|batch| batch.as_ref().map_or(Ok(Vec::new()), muslin_columnar::rows)) {
            Ok(mut rows) => Fault::Duplicate { table, key: name.to_owned(), values: rows.pop().unwrap_or_default() },
            Err(fault) => fault,
        }
    }
}

/// Each value ends with its length, so that no two lists of values run together alike.
fn push(((_, data_type), collation): &(Column, Option<Collation>), value: &Value, bytes: &mut Vec<u8>) {
    let start = bytes.len();
    match (value, collation) {
        (Value::Null, _) => return bytes.extend(usize::MAX.to_le_bytes()),
        (Value::Boolean(flag), _) => bytes.push(u8::from(*flag)),
        (Value::Integer(number), _) => bytes.extend(number.to_le_bytes()),
        // Adding zero makes the two zeros one.
        (Value::Float(number), _) => bytes.extend((number + 0.0).to_le_bytes()),
        (Value::Wide(packed), _) if *data_type == Type::OffsetTimestamp => {
            bytes.extend(Value::split_offset_timestamp(*packed).0.to_le_bytes());
        }
        (Value::Wide(number), _) => bytes.extend(number.to_le_bytes()),
        (Value::Text(text), Some(collation)) => collation.key(text, bytes),
        (Value::Text(text), None) => bytes.extend(text.as_bytes()),
        (Value::Bytes(value), _) => bytes.extend(value),
    }
    bytes.extend((bytes.len() - start).to_le_bytes());
}
