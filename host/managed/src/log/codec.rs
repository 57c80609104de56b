//! Sets of rows, and the values of inline segments, as the log holds them.

use super::{Attempt, Failure};
use crate::RowSet;
use crate::fault::failed;
use crate::segment::{Column, Segment};
use arrow::array::ArrayRef;
use relational::Value;
use std::sync::Arc;

/// In Roaring's portable format, or no bytes for no rows.
pub fn encode_rows(rows: &RowSet) -> Attempt<Vec<u8>> {
    let (mut bytes, mut rows) = (Vec::new(), rows.clone());
    if !rows.is_empty() {
        rows.optimize();
        rows.serialize_into(&mut bytes)?;
    }
    Ok(bytes)
}

pub fn decode_rows(bytes: &[u8]) -> Attempt<RowSet> {
    Ok(if bytes.is_empty() { RowSet::new() } else { RowSet::deserialize_from(bytes)? })
}

/// In postcard's encoding, which for a row or two is a fraction of Arrow's.
pub fn encode_values(columns: &[(Column, ArrayRef)]) -> Attempt<Vec<u8>> {
    let values = columns.iter().map(|(column, array)| Ok((*column, muslin_columnar::values(array).map_err(Failure)?)));
    Ok(relational::encode(&values.collect::<Attempt<Vec<_>>>()?)?)
}

pub fn decode_values(ids: RowSet, bytes: &[u8]) -> Attempt<Arc<Segment>> {
    let (columns, values): (Vec<Column>, Vec<Vec<Value>>) =
        relational::decode::<Vec<(Column, Vec<Value>)>>(bytes)?.into_iter().unzip();
    if values.iter().any(|values| values.len() as u64 != ids.len()) {
        return Err(Failure(failed(format!("`{}` is damaged", super::FILE))));
    }
    let arrays = columns.iter().zip(&values).map(|(column, values)| muslin_columnar::array(column.1, values.iter()));
    let arrays = arrays.collect::<Result<_, _>>().map_err(Failure)?;
    Ok(Segment::in_memory(ids, &columns, arrays))
}

#[cfg(test)]
mod tests {
    use super::*;
    use relational::Type::*;

    /// Data directories hold these bytes. If `Type` or `Value` is reordered, they need a migration.
    #[test]
    fn the_encoding_of_values_is_stable() {
        let types = (Boolean, UInt8, Int16, Int32, Int64, Float32, Float64, Decimal(9, 2));
        let types = (types, Text, Binary, Guid, Date, Time, Timestamp, OffsetTimestamp);
        assert_eq!(relational::encode(&types).unwrap(), [0, 1, 2, 3, 4, 5, 6, 7, 9, 2, 8, 9, 10, 11, 12, 13, 14]);
        let values = [Value::Null, true.into(), 1.into(), 0.0.into(), Value::Wide(1), "a".into(), vec![7].into()];
        let expected = [0, 1, 1, 2, 2, 3, 0, 0, 0, 0, 0, 0, 0, 0, 4, 2, 5, 1, 97, 6, 1, 7];
        assert_eq!(relational::encode(&values).unwrap(), expected);
    }
}
