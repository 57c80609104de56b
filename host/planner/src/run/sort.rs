//! Sorts with DataFusion. Rows that tie keep their order, so that a query's answer is the same each time.

use super::flow::{Flow, Part};
use super::{Batch, fusion, positions};
use crate::kernels::comparable;
use crate::tree::Order;
use arrow::array::{UInt64Array, new_empty_array};
use arrow::compute::SortOptions;
use arrow::datatypes::{DataType, Field, Schema};
use datafusion::physical_expr::{LexOrdering, PhysicalSortExpr};
use datafusion::physical_plan::sorts::sort::SortExec;
use relational::store::Result;
use std::sync::Arc;

/// For more rows than this, a heap is slower than sorting them all.
const MAX_HEAP_ROWS: u64 = 100_000;

pub fn options(order: &Order) -> SortOptions {
    SortOptions { descending: order.is_descending, nulls_first: !order.is_descending }
}

/// With `first`, it may leave out the rows after so many.
pub fn sort(mut input: Flow, order: &[Order], first: Option<u64>) -> Result<Flow> {
    let first = first.filter(|it| (1..=MAX_HEAP_ROWS).contains(it)).map(|it| it as usize);
    if input.parts.len() > 1 && first.is_some() {
        input = sort_parts(input, order, first)?;
    }
    sort_parts(input.gathered(), order, first)
}

pub fn sort_parts(input: Flow, order: &[Order], first: Option<usize>) -> Result<Flow> {
    let (job, columns, schema) = (input.job.clone(), input.columns.clone(), input.schema());
    let mut keys = positions(&columns, order.iter().map(|it| it.column))?;
    let mut types = Vec::from_iter(schema.fields().iter().map(|it| it.data_type().clone()));
    // The two zeros of a float tie, so it is sorted by a copy that has one.
    let floats = Vec::from_iter(keys.iter().copied().filter(|it| types[*it].is_floating()));
    for key in keys.iter_mut().filter(|it| floats.contains(it)) {
        types.push(comparable(&new_empty_array(&types[*key])).data_type().clone());
        *key = types.len() - 1;
    }
    types.push(DataType::UInt64);
    let keys = keys.into_iter().zip(order).map(|(place, it)| PhysicalSortExpr::new(fusion::column(place), options(it)));
    let keys = keys.chain([PhysicalSortExpr::new_default(fusion::column(types.len() - 1))]);
    let keys = LexOrdering::new(keys).ok_or_else(|| crate::faulty("a sort has no keys"))?;

    let numbered = input.map(Vec::new(), || {
        let (floats, mut count) = (floats.clone(), 0);
        move |batch: Batch| {
            let mut batch = batch.compact()?;
            floats.iter().for_each(|it| batch.arrays.push(comparable(&batch.arrays[*it])));
            batch.arrays.push(Arc::new(UInt64Array::from_iter_values(count..count + batch.rows as u64)));
            count += batch.rows as u64;
            Ok(batch)
        }
    });
    let fields = types.into_iter().enumerate().map(|(place, it)| Field::new(place.to_string(), it, true));
    let schema = Arc::new(Schema::new(Vec::from_iter(fields)));
    // Each part has a sort of its own: those of one would share a bound, which our row numbers would upset.
    let sorted = |part: Part| {
        let sort = SortExec::new(keys.clone(), fusion::feed(&job, &schema, vec![part], false)?);
        Ok(fusion::parts(&job, Arc::new(sort.with_fetch(first))).swap_remove(0))
    };
    let (parts, width) = (numbered.parts.into_iter().map(sorted).collect::<Result<_>>()?, columns.len());
    Ok(Flow { job, columns: Vec::new(), parts }.map(columns, || {
        move |mut batch: Batch| {
            batch.arrays.truncate(width);
            Ok(batch)
        }
    }))
}
