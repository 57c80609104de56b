//! Documents to rows. Each field is cut out as text, and `convert` then gives it its type.

use super::paths::{Paths, documents_of};
use super::{DocumentField, PathStep, infer, text};
use crate::convert::{Conversion, ProjectedColumn, ValueSource, project};
use crate::formats::TextColumn;
use crate::rows::BATCH_ROWS;
use crate::types::batch_of;
use crate::{Batch, Context, DataType, Part, Rows};
use arrow::array::{StringArray, UInt64Array};
use arrow::compute::take;
use arrow::datatypes::{Field, Schema, SchemaRef};
use muslin_error::{Error, OrFail, Result};
use std::ops::Range;
use std::sync::Arc;

/// Ends a batch early, since a document's fields are repeated for each of its elements.
const BATCH_BYTES: usize = 16 << 20;

/// One row per document, or per element of the array at `collection`: none if that is empty or missing. No `fields`
/// means every top-level key of those objects. The stream's other columns follow the new ones.
///
/// Unless every field has a type, this reads the whole stream before it returns.
pub fn flatten(
    cx: &Context,
    rows: Rows,
    collection: Option<&[PathStep]>,
    fields: Option<&[DocumentField]>,
) -> Result<Rows> {
    if rows.schema.fields().first().map(|first| DataType::of(first)) != Some(DataType::Json) {
        return Err(Error::invalid("only a stream of documents can be flattened"));
    }
    let (rows, fields) = match fields {
        Some(fields) if fields.iter().all(|field| field.data_type.is_some()) => (rows, fields.to_vec()),
        _ => infer::infer(cx, rows, collection, fields)?,
    };
    let keeps_json: Vec<_> = fields.iter().map(|field| field.data_type == Some(DataType::Json)).collect();
    let cut = fields
        .iter()
        .zip(&keeps_json)
        .map(|(field, keeps_json)| if *keeps_json { DataType::Json } else { DataType::Text }.field(&field.name));
    let others = rows.schema.fields().iter().skip(1).map(|field| Ok(Field::clone(field)));
    let schema = Arc::new(Schema::new(cut.chain(others).collect::<Result<Vec<_>>>()?));
    let typed = schema.fields().iter().zip(0..).map(|(field, index)| ProjectedColumn {
        name: field.name().clone(),
        source: ValueSource::Column(index),
        types: fields.get(index as usize).and_then(|field| field.data_type.clone()).into_iter().collect(),
    });
    let typed: Vec<_> = typed.collect();
    let cutter = Arc::new(Cutter { paths: Paths::new(collection, &fields), keeps_json, schema: schema.clone() });
    let parts = rows.parts.map(move |part| {
        let (Part { bytes, batches }, cutter) = (part?, cutter.clone());
        let batches = batches.flat_map(move |batch| {
            let cutter = cutter.clone();
            Part::deferred(0, move || cutter.batches(batch?)).batches
        });
        Ok(Part { bytes, batches: Box::new(batches) })
    });
    let texts = Rows::new(schema, parts).rejecting_to(rows.bad_rows);
    project(texts, &typed, &Conversion { allow_truncation: true, ..Conversion::default() })
}

struct Cutter {
    paths: Paths,
    keeps_json: Vec<bool>,
    schema: SchemaRef,
}

/// A document's index, and where in it one element is. None for a document that is null.
type Element = (usize, Option<Range<usize>>);

impl Cutter {
    fn batches(self: Arc<Self>, batch: Batch) -> Result<impl Iterator<Item = Result<Batch>>> {
        let documents = documents_of(&batch.data)?;
        // Offsets, since the iterator cannot both own the documents and borrow from them.
        let locate = |(document, element): (usize, &str)| {
            let whole = documents.value(document).as_bytes();
            let start = element.as_bytes().first().and_then(|first| whole.element_offset(first));
            (document, start.map(|start| start..start + element.len()))
        };
        let mut elements = self.paths.elements(&documents).into_iter().map(locate).collect::<Vec<_>>().into_iter();
        Ok(std::iter::from_fn(move || (elements.len() > 0).then(|| self.batch(&batch, &documents, &mut elements))))
    }

    fn batch(
        &self,
        source: &Batch,
        documents: &StringArray,
        elements: &mut impl Iterator<Item = Element>,
    ) -> Result<Batch> {
        let mut columns: Vec<_> = self.keeps_json.iter().map(|_| TextColumn::new(0, 0)).collect();
        let (mut finder, mut sources, mut bytes) = (self.paths.finder(documents), Vec::new(), 0);
        while sources.len() < BATCH_ROWS
            && bytes < BATCH_BYTES
            && let Some((document, range)) = elements.next()
        {
            let values = finder.row(document, range.map_or("null", |range| &documents.value(document)[range]));
            let all = documents.value_data();
            for ((column, keeps_json), value) in columns.iter_mut().zip(&self.keeps_json).zip(values) {
                match value.map(|value| if *keeps_json { value.into() } else { text::unquoted(value) }) {
                    Some(text) => {
                        let inside = text.as_bytes().first().and_then(|first| all.element_offset(first));
                        column.push(inside.map_or(text.as_bytes(), |start| &all[start..]), text.len());
                    }
                    None => column.push_null(),
                }
                bytes += size_of::<i32>() + value.map_or(0, str::len);
            }
            sources.push(document);
        }
        let mut arrays: Vec<_> = columns.into_iter().map(TextColumn::finish).collect::<Result<_>>()?;
        let indices = UInt64Array::from_iter_values(sources.iter().map(|document| *document as u64));
        for other in &source.data.columns()[1..] {
            arrays.push(take(other, &indices, None).or_fail("cannot repeat a column")?);
        }
        Ok(Batch { data: batch_of(&self.schema, arrays, sources.len())?, origin: source.origin.select(sources) })
    }
}
