//! Picks, renames and converts columns, by .NET's rules.
//!
//! Each column's chain of types is compiled once to `Step`s, so a pair of types that has no conversion is refused
//! before a row is read. A step turns a whole array, and notes the rows that it could not turn.
//!
//! Invariant: no value changes silently. Overflow always fails, and a lost fraction or time needs `allow_truncation`.

mod dates;
mod infer;
mod json;
mod numbers;
mod print;
mod step;
mod style;
#[cfg(test)]
mod tests;

pub use infer::{infer_types, without_blanks};
pub(crate) use json::push_json_string;
pub(crate) use print::Printer;
pub(crate) use step::canonical;
pub(crate) use style::Style;

use crate::rows::BadRows;
use crate::types::{batch_of, repeated_name};
use crate::{Batch, DataType, Rows, SkippedRow};
use arrow::array::{ArrayRef, BooleanArray, StringArray};
use arrow::compute::filter_record_batch;
use arrow::datatypes::{Field, Schema, SchemaRef};
use dotnet_format::excerpt;
use muslin_error::{Error, OrFail, Result};
use std::collections::BTreeMap;
use std::sync::Arc;
use step::Step;

/// How values change type. The formats are .NET's.
#[derive(Clone, Debug, Default)]
pub struct Conversion {
    pub allow_truncation: bool,
    pub boolean_as_number: bool,
    pub date_time_format: Option<String>,
    pub date_format: Option<String>,
    pub time_format: Option<String>,
    pub culture: Option<String>,
}

#[derive(Clone, Debug)]
pub enum ValueSource {
    Column(u32),
    Constant(Option<String>),
}

#[derive(Clone, Debug)]
pub struct ProjectedColumn {
    pub name: String,
    pub source: ValueSource,
    /// The value is converted to each of these types in turn.
    pub types: Vec<DataType>,
}

/// Why a value has no counterpart in another type.
#[derive(Clone, Copy, Debug)]
enum Fault {
    Malformed,
    Overflow,
    Truncation,
}

pub fn project(rows: Rows, columns: &[ProjectedColumn], conversion: &Conversion) -> Result<Rows> {
    if let Some(name) = repeated_name(columns.iter().map(|column| &column.name)) {
        return Err(Error::failed(format!("two columns would be named `{name}`")));
    }
    let style = Arc::new(Style::new(conversion)?);
    let plans = columns.iter().map(|column| Plan::new(&rows.schema, column, &style));
    let (plans, fields): (Vec<_>, Vec<_>) = plans.collect::<Result<_>>()?;
    let schema = Arc::new(Schema::new(fields));
    let projection = Projection { plans, schema: schema.clone(), bad_rows: rows.bad_rows.clone() };
    Ok(rows.map(schema, move |batch| projection.apply(batch)))
}

/// With each column in the one Arrow type of its [`DataType`].
pub(crate) fn plain(rows: Rows) -> Result<Rows> {
    let field = |field: &Arc<Field>| match DataType::of(field) {
        DataType::Other(_) => Ok(Field::new(field.name(), field.data_type().clone(), true)),
        known => known.field(field.name()),
    };
    let schema = Arc::new(Schema::new(rows.schema.fields().iter().map(field).collect::<Result<Vec<_>>>()?));
    if schema == rows.schema {
        return Ok(rows);
    }
    Ok(rows.map(schema.clone(), move |Batch { data, origin }| {
        let arrays = data.columns().iter().zip(schema.fields()).map(|(array, to)| canonical(array, to.data_type()));
        Ok(Batch { data: batch_of(&schema, arrays.collect::<Result<_>>()?, data.num_rows())?, origin })
    }))
}

struct Plan {
    source: ValueSource,
    /// The source's name for the column, which is the one to look for in the file.
    name: String,
    steps: Vec<(Step, DataType)>,
}

impl Plan {
    fn new(schema: &Schema, column: &ProjectedColumn, style: &Arc<Style>) -> Result<(Self, Field)> {
        let mut field = match column.source {
            ValueSource::Constant(_) => DataType::Text.field(&column.name)?,
            ValueSource::Column(index) => Field::clone(schema.fields().get(index as usize).ok_or_else(|| {
                Error::failed(format!("column `{}`: the source has no column at index {index}", column.name))
            })?),
        };
        let (name, mut steps) = (field.name().clone(), Vec::new());
        for target in &column.types {
            let is_same_nested = matches!(target, DataType::Other(_)) && DataType::of(&field) == *target;
            let next = if is_same_nested { field.clone() } else { target.field(&name)? };
            steps.push((step::between(&field, &next, style)?, target.clone()));
            field = next;
        }
        Ok((Self { source: column.source.clone(), name, steps }, field.with_name(&column.name)))
    }

    /// Adds the rows that fail to `reasons`, where the first reason for a row stands.
    fn apply(&self, batch: &Batch, reasons: &mut BTreeMap<usize, String>) -> Result<ArrayRef> {
        let mut array = match &self.source {
            ValueSource::Column(index) => batch.data.column(*index as usize).clone(),
            ValueSource::Constant(value) => {
                Arc::new(StringArray::from_iter(std::iter::repeat_n(value.as_deref(), batch.data.num_rows())))
            }
        };
        for (step, target) in &self.steps {
            let mut faults = Vec::new();
            let converted = step(&array, &mut faults)
                .map_err(|error| error.within(format_args!("`{}`, column `{}`", batch.origin.label(), self.name)))?;
            if !faults.is_empty() {
                let printer = Printer::text(&array, &Style::standard()?)?;
                for (row, fault) in faults {
                    reasons.entry(row).or_insert_with(|| self.reason(&printer.show(row), target, fault));
                }
            }
            array = converted;
        }
        Ok(array)
    }

    fn reason(&self, value: &str, target: &DataType, fault: Fault) -> String {
        let why = match fault {
            Fault::Malformed => "",
            Fault::Overflow => ": it is out of range",
            Fault::Truncation => " without truncating it",
        };
        format!("column `{}`: cannot convert `{}` to {target}{why}", self.name, excerpt(value))
    }
}

struct Projection {
    plans: Vec<Plan>,
    schema: SchemaRef,
    bad_rows: BadRows,
}

impl Projection {
    fn apply(&self, batch: Batch) -> Result<Batch> {
        let (mut reasons, rows) = (BTreeMap::new(), batch.data.num_rows());
        let arrays = self.plans.iter().map(|plan| plan.apply(&batch, &mut reasons)).collect::<Result<_>>()?;
        let data = batch_of(&self.schema, arrays, rows)?;
        if reasons.is_empty() {
            return Ok(Batch { data, origin: batch.origin });
        }
        let style = Style::standard()?;
        let printers = batch.data.columns().iter().map(|array| Printer::text(array, &style));
        let printers = printers.collect::<Result<Vec<_>>>()?;
        let mut keep = vec![true; rows];
        for (index, reason) in reasons {
            let values = printers.iter().map(|printer| printer.show(index)).collect::<Vec<_>>().join(",");
            let (origin, row) = (batch.origin.label().to_string(), batch.origin.row(index));
            self.bad_rows.reject("TypeConversionFailure", SkippedRow { origin, row, values, reason })?;
            keep[index] = false;
        }
        let origin = batch.origin.select((0..rows).filter(|index| keep[*index]));
        Ok(Batch { data: filter_record_batch(&data, &BooleanArray::from(keep)).or_fail("cannot drop rows")?, origin })
    }
}
