//! Finds the keys and types of documents by looking at all of them, never a sample.
//!
//! A stream can be read once, so it is spooled to a staged file as it goes by, and then read again from there.

use super::paths::{Paths, documents_of};
use super::{DocumentField, PathStep, text};
use crate::{Batch, Context, DataType, Part, Rows, parallel};
use arrow::ipc::{reader::StreamReader, writer::StreamWriter};
use dotnet_format::excerpt;
use indexmap::IndexMap;
use muslin_error::{Error, OrFail, Result};

/// Documents that use ids as keys would otherwise make a column for each.
const MAX_KEYS: usize = 10_000;

/// Enough work to be worth a thread's turn.
const SHARE_BYTES: u64 = 1 << 20;

const SPOOL: &str = "the spooled documents";

/// What a field has held so far.
#[derive(Clone, Copy, Default, PartialEq)]
enum Kind {
    #[default]
    Null,
    Boolean,
    /// A double holds it exactly.
    SmallInteger,
    Integer,
    Float,
    Nested,
    Text,
}

impl Kind {
    fn of(value: &str) -> Self {
        match value.as_bytes().first() {
            None | Some(b'n') => Self::Null,
            Some(b't' | b'f') => Self::Boolean,
            Some(b'{' | b'[') => Self::Nested,
            Some(b'"') => Self::Text,
            _ => match value.parse::<i64>() {
                Ok(integer) if integer.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS => Self::SmallInteger,
                Ok(_) => Self::Integer,
                Err(_) if value.contains(['.', 'e', 'E']) && value.parse().is_ok_and(f64::is_finite) => Self::Float,
                Err(_) => Self::Text,
            },
        }
    }

    fn widen(&mut self, other: Self) {
        *self = match (*self, other) {
            (Self::Null, kind) | (kind, Self::Null) => kind,
            (Self::SmallInteger, wider @ (Self::Integer | Self::Float))
            | (wider @ (Self::Integer | Self::Float), Self::SmallInteger) => wider,
            (one, other) if one == other => one,
            _ => Self::Text,
        };
    }

    fn data_type(self) -> DataType {
        match self {
            Self::Boolean => DataType::Boolean,
            Self::SmallInteger | Self::Integer => DataType::Int64,
            Self::Float => DataType::Float64,
            Self::Nested => DataType::Json,
            Self::Null | Self::Text => DataType::Text,
        }
    }
}

/// By field name, in the order of first sight.
#[derive(Default)]
struct Kinds(IndexMap<String, Kind, foldhash::fast::RandomState>);

impl Kinds {
    fn note(&mut self, name: &str, kind: Kind) -> Result<()> {
        if let Some(known) = self.0.get_mut(name) {
            known.widen(kind);
        } else if self.0.len() == MAX_KEYS {
            return Err(Error::denied(format!("the documents have more than the limit of {MAX_KEYS} different keys"))
                .with_hint("map the fields that you need"));
        } else {
            self.0.insert(name.to_owned(), kind);
        }
        Ok(())
    }

    /// `expected` is the place of the field that usually comes next.
    fn note_next(&mut self, expected: usize, name: &str, kind: Kind) -> Result<()> {
        match self.0.get_index_mut(expected) {
            Some((known, held)) if known == name => held.widen(kind),
            _ => self.note(name, kind)?,
        }
        Ok(())
    }

    fn survey(&mut self, batch: &Batch, paths: &Paths, fields: Option<&[DocumentField]>) -> Result<()> {
        let documents = documents_of(&batch.data)?;
        let mut finder = paths.finder(&documents);
        for (document, element) in paths.elements(&documents) {
            if let Some(fields) = fields {
                for (place, (field, value)) in fields.iter().zip(finder.row(document, element)).enumerate() {
                    self.note_next(place, &field.name, value.map_or(Kind::Null, Kind::of))?;
                }
            } else if element.starts_with('{') || element == "null" {
                for (place, (key, value)) in text::members(element).enumerate() {
                    self.note_next(place, &text::unquoted(key), Kind::of(value))?;
                }
            } else {
                let message = format!("`{}` is not an object, so it has no keys to make columns of", excerpt(element));
                return Err(Error::failed(message).within(batch.origin.place(document)).with_hint("map it by a path"));
            }
        }
        Ok(())
    }
}

/// The same stream again, and its fields, each with a type.
pub(super) fn infer(
    cx: &Context,
    rows: Rows,
    collection: Option<&[PathStep]>,
    fields: Option<&[DocumentField]>,
) -> Result<(Rows, Vec<DocumentField>)> {
    let (schema, bad_rows) = (rows.schema.clone(), rows.bad_rows.clone());
    let paths = Paths::new(collection, fields.unwrap_or_default());
    let mut spool = StreamWriter::try_new(cx.staging.create(SPOOL)?, &schema).or_fail(SPOOL)?;
    let (mut kinds, mut origins) = (Kinds::default(), Vec::new());
    let survey = |share: parallel::Share<'_>| {
        let (batches, mut kinds) = (share.collect::<Result<Vec<_>>>()?, Kinds::default());
        batches.iter().try_for_each(|batch| kinds.survey(batch, &paths, fields))?;
        Ok((batches, kinds))
    };
    parallel::drive(cx, rows, SHARE_BYTES, survey, |(batches, seen)| {
        for batch in batches {
            spool.write(&batch.data).or_fail(SPOOL)?;
            origins.push((batch.origin, documents_of(&batch.data)?.value_data().len() as u64));
        }
        seen.0.iter().try_for_each(|(name, kind)| kinds.note(name, *kind))
    })?;
    let file = spool.into_inner().or_fail(SPOOL)?.finish()?;
    let batches = StreamReader::try_new_buffered(file.open()?, None).or_fail(SPOOL)?;
    let parts = batches.zip(origins).map(move |(data, (origin, bytes))| {
        let batch = Batch { data: data.or_fail(file.label())?, origin };
        Ok(Part { bytes, batches: Box::new(std::iter::once(Ok(batch))) })
    });
    let key = |name: &String| DocumentField {
        name: name.clone(),
        path: vec![PathStep::Key(name.clone())],
        in_collection: true,
        data_type: None,
    };
    let mut fields = fields.map_or_else(|| kinds.0.keys().map(key).collect(), <[_]>::to_vec);
    for field in &mut fields {
        field.data_type.get_or_insert_with(|| kinds.0.get(&field.name).copied().unwrap_or_default().data_type());
    }
    Ok((Rows::new(schema, parts).rejecting_to(bad_rows), fields))
}
