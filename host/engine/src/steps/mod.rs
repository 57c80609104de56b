//! Steps that match rows by key. Each keeps its stream's order, and runs on whichever thread pulls a batch.

mod index;
mod repeated;

pub(crate) use index::Index;
pub use repeated::repeated;

use crate::convert::plain;
use crate::delta::Frame;
use crate::types::{batch_of, repeated_name};
use crate::{Batch, Context, Rows};
use arrow::array::{Array, UInt32Array, make_comparator, new_null_array};
use arrow::compute::{SortOptions, take};
use arrow::datatypes::Schema;
use muslin_error::{Error, OrFail, Result};
use std::sync::Arc;

const MATCHING: &str = "cannot match rows by key";

pub fn positions(schema: &Schema, names: &[String]) -> Result<Vec<usize>> {
    let absent = |name| Error::failed(format!("there is no column `{name}`"));
    names.iter().map(|name| schema.index_of(name).map_err(|_| absent(name))).collect()
}

pub fn concat(streams: Vec<Rows>) -> Result<Rows> {
    let streams = streams.into_iter().map(plain).collect::<Result<Vec<_>>>()?;
    let schema = streams.first().ok_or_else(|| Error::invalid("there is no stream to read"))?.schema.clone();
    if streams.iter().any(|it| it.schema != schema) {
        return Err(Error::failed("the streams have different columns"));
    }
    Ok(Rows::new(schema, streams.into_iter().flat_map(|it| it.parts)))
}

pub fn sieve(cx: &Context, rows: Rows, keys: &Frame, keeps_matches: bool) -> Result<Rows> {
    Arc::new(Index::new(keys.in_memory(cx)?)?).sieve(plain(rows)?, keeps_matches)
}

/// See `look-up` in the WIT.
pub fn look_up(cx: &Context, rows: Rows, other: &Frame, keys: &[String], as_of: Option<String>) -> Result<Rows> {
    let (rows, other) = (plain(rows)?, other.in_memory(cx)?);
    let mut used = positions(other.schema_ref(), keys)?;
    let index = Index::new(other.project(&used).or_fail(MATCHING)?)?;
    let own_keys = index.positions(&rows.schema)?;
    let position = |schema| Ok::<_, Error>(positions(schema, as_of.as_slice())?.pop());
    let times = position(&rows.schema)?.zip(position(other.schema_ref())?);
    used.extend(times.map(|it| it.1));
    let added = Vec::from_iter((0..other.num_columns()).filter(|it| !used.contains(it)));
    let fields =
        rows.schema.fields().iter().cloned().chain(added.iter().map(|it| other.schema().fields()[*it].clone()));
    let schema = Arc::new(Schema::new(Vec::from_iter(fields)));
    if let Some(name) = repeated_name(schema.fields().iter().map(|it| it.name())) {
        return Err(Error::failed(format!("two columns would be named `{name}`")));
    }
    Ok(rows.map(schema.clone(), move |Batch { data, origin }| {
        let probe = index.probe(data.project(&own_keys).or_fail(MATCHING)?.columns())?;
        let found: UInt32Array = match times {
            None => (0..data.num_rows()).map(|row| probe.candidates(row).next()).collect(),
            Some((own, theirs)) => {
                let (own, theirs) = (data.column(own), other.column(theirs));
                let compare = |left| make_comparator(left, theirs, SortOptions::default()).or_fail(MATCHING);
                let (against, among) = (compare(own)?, compare(theirs)?);
                let latest = |row| {
                    let earlier = probe.candidates(row).filter(|it| against(row, *it as usize).is_ge());
                    earlier.max_by(|a, b| among(*a as usize, *b as usize))
                };
                (0..data.num_rows()).map(latest).collect()
            }
        };
        let mut columns = data.columns().to_vec();
        for column in added.iter().map(|it| other.column(*it)) {
            // `take` may look at the slot under a null index, and an empty column has none.
            columns.push(match column.is_empty() {
                true => new_null_array(column.data_type(), found.len()),
                false => take(column, &found, None).or_fail(MATCHING)?,
            });
        }
        Ok(Batch { data: batch_of(&schema, columns, data.num_rows())?, origin })
    }))
}
