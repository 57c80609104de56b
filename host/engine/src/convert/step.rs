//! Which types convert to which, and the loops that do it.
//!
//! Numbers and booleans convert among themselves, and so do dates and times. Everything converts to and from text,
//! except that nothing becomes a list, map or struct.

use super::dates::{self, MICROS_PER_DAY};
use super::numbers::{self, Exact, Number};
use super::{Fault, Printer, Style};
use crate::{DataType, documents};
use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, BooleanArray, BooleanBufferBuilder, PrimitiveArray};
use arrow::array::{StringArray, StringBuilder};
use arrow::buffer::NullBuffer;
use arrow::compute::{CastOptions, can_cast_types, cast_with_options};
use arrow::datatypes::{
    ArrowPrimitiveType, DataType as Arrow, Date32Type, Decimal128Type, Field, Float32Type, Float64Type, Int8Type,
    Int16Type, Int32Type, Int64Type, Time64MicrosecondType, TimeUnit, TimestampMicrosecondType,
};
use base64::prelude::{BASE64_STANDARD, Engine};
use muslin_error::{Error, Result};
use std::sync::Arc;

type Faults = Vec<(usize, Fault)>;

/// Converts an array. A row that fails becomes null and is added to the faults.
pub(super) type Step = Box<dyn Fn(&ArrayRef, &mut Faults) -> Result<ArrayRef> + Send + Sync>;

pub(super) fn between(from: &Field, to: &Field, style: &Arc<Style>) -> Result<Step> {
    use DataType::{Boolean, Date, Json, Other, Text, Time, Timestamp};
    let (source, target, arrow) = (DataType::of(from), DataType::of(to), to.data_type().clone());
    let refusal = Error::failed(format!("column `{}`: {source} cannot be converted to {target}", from.name()))
        .with_code("TypeConversionNotSupported");
    let style = style.clone();
    Ok(match (&source, &target) {
        _ if source == target => Box::new(move |array, _| canonical(array, &arrow)),
        (Json, Text) => Box::new(move |array, _| canonical(array, &arrow)),
        (Other(_), Other(_)) if can_cast_types(from.data_type(), &arrow) => {
            Box::new(move |array, _| canonical(array, &arrow))
        }
        (_, Other(_)) => return Err(refusal),
        (Text, _) => Box::new(move |array, faults| {
            Ok(from_text(canonical(array, &Arrow::Utf8)?.as_string(), &target, &style, faults))
        }),
        (_, Text) => Box::new(move |array, faults| Ok(printed(array, &Printer::text(array, &style)?, faults))),
        (_, Json) => Box::new(move |array, faults| Ok(printed(array, &Printer::json(array, &source)?, faults))),
        (Boolean, _) if is_numeric(&target) && !style.boolean_as_number => {
            return Err(refusal.with_hint("turn on the setting that treats booleans as numbers"));
        }
        _ if is_numeric(&source) && is_numeric(&target) => {
            Box::new(move |array, faults| from_number(array, &source, &target, &style, faults))
        }
        (Date, Timestamp) | (Timestamp, Date | Time) => {
            Box::new(move |array, faults| from_instant(array, &target, &style, faults))
        }
        _ => return Err(refusal),
    })
}

/// Changes how Arrow holds the values, not what they are. A timestamp with no zone counts as UTC.
pub(crate) fn canonical(array: &ArrayRef, arrow: &Arrow) -> Result<ArrayRef> {
    let cast = |arrow: &Arrow| {
        cast_with_options(array, arrow, &CastOptions { safe: false, ..CastOptions::default() }).map_err(Error::failed)
    };
    match (array.data_type(), arrow) {
        (held, wanted) if held == wanted => Ok(array.clone()),
        (Arrow::Timestamp(_, held), Arrow::Timestamp(TimeUnit::Microsecond, zone)) => {
            let micros = cast(&Arrow::Timestamp(TimeUnit::Microsecond, held.clone()))?;
            Ok(Arc::new(micros.as_primitive::<TimestampMicrosecondType>().clone().with_timezone_opt(zone.clone())))
        }
        _ => cast(arrow),
    }
}

fn is_numeric(data_type: &DataType) -> bool {
    use DataType::{Boolean, Decimal, Float32, Float64, Int8, Int16, Int32, Int64};
    matches!(data_type, Boolean | Int8 | Int16 | Int32 | Int64 | Float32 | Float64 | Decimal(..))
}

fn printed(array: &ArrayRef, printer: &Printer, faults: &mut Faults) -> ArrayRef {
    let (mut texts, mut text) = (StringBuilder::with_capacity(array.len(), array.len() * 8), String::new());
    for row in 0..array.len() {
        text.clear();
        let has_text = !printer.is_null(row)
            && printer.print(row, &mut text).inspect_err(|_| faults.push((row, Fault::Overflow))).is_ok();
        texts.append_option(has_text.then_some(&text));
    }
    Arc::new(texts.finish())
}

/// Empty text is null in every other type, so a file that quotes all its values can have gaps.
fn from_text(array: &StringArray, target: &DataType, style: &Style, faults: &mut Faults) -> ArrayRef {
    let get = |row| array.is_valid(row).then(|| array.value(row)).filter(|text| !text.is_empty());
    let values = Values { rows: array.len(), faults, get };
    let integer = |text| numbers::parse_integer(text, style);
    match *target {
        DataType::Boolean => values.booleans(|text| numbers::parse_boolean(text, style)),
        DataType::Int8 => values.array::<Int8Type>(|text| narrow(integer(text)?)),
        DataType::Int16 => values.array::<Int16Type>(|text| narrow(integer(text)?)),
        DataType::Int32 => values.array::<Int32Type>(|text| narrow(integer(text)?)),
        DataType::Int64 => values.array::<Int64Type>(integer),
        DataType::Float32 => values.array::<Float32Type>(|text| numbers::parse_float(text, style)),
        DataType::Float64 => values.array::<Float64Type>(|text| numbers::parse_double(text, style)),
        DataType::Decimal(precision, scale) => {
            values.decimals(precision, scale, |text| numbers::parse_decimal(text, scale, style))
        }
        DataType::Date => values.array::<Date32Type>(|text| dates::parse_date(text, style)),
        DataType::Time => values.array::<Time64MicrosecondType>(|text| dates::parse_time(text, style)),
        DataType::Timestamp => values.timestamps(|text| dates::parse_timestamp(text, style)),
        DataType::Binary => {
            values.collect::<_, BinaryArray>(|text| BASE64_STANDARD.decode(text.trim()).or(Err(Fault::Malformed)))
        }
        DataType::Json => values.collect::<_, StringArray>(|text| documents::compacted(text).ok_or(Fault::Malformed)),
        DataType::Text | DataType::Other(_) => Arc::new(array.clone()),
    }
}

fn from_number(
    array: &ArrayRef,
    source: &DataType,
    target: &DataType,
    style: &Style,
    faults: &mut Faults,
) -> Result<ArrayRef> {
    let numbers = match *source {
        DataType::Float32 => read::<Float32Type>(array, &Arrow::Float32, Number::Single)?,
        DataType::Float64 => read::<Float64Type>(array, &Arrow::Float64, Number::Double)?,
        DataType::Decimal(_, scale) => {
            read::<Decimal128Type>(array, source.field("")?.data_type(), |units| Number::Exact(Exact { units, scale }))?
        }
        _ => read::<Int64Type>(array, &Arrow::Int64, |units| Number::Exact(Exact { units: units.into(), scale: 0 }))?,
    };
    let values = Values { rows: numbers.len(), faults, get: |row: usize| numbers[row] };
    let integer = |number: Number| number.to_integer(style);
    Ok(match *target {
        DataType::Int8 => values.array::<Int8Type>(|number| narrow(integer(number)?)),
        DataType::Int16 => values.array::<Int16Type>(|number| narrow(integer(number)?)),
        DataType::Int32 => values.array::<Int32Type>(|number| narrow(integer(number)?)),
        DataType::Int64 => values.array::<Int64Type>(|number| narrow(integer(number)?)),
        DataType::Float32 => values.array::<Float32Type>(Number::to_single),
        DataType::Float64 => values.array::<Float64Type>(Number::to_double),
        DataType::Decimal(precision, scale) => {
            values.decimals(precision, scale, |number| number.to_units(scale, style))
        }
        _ => values.booleans(|number| Ok(number.to_double()? != 0.0)),
    })
}

fn read<T: ArrowPrimitiveType>(
    array: &ArrayRef,
    arrow: &Arrow,
    number: impl Fn(T::Native) -> Number,
) -> Result<Vec<Option<Number>>> {
    Ok(canonical(array, arrow)?.as_primitive::<T>().iter().map(|value| value.map(&number)).collect())
}

fn from_instant(array: &ArrayRef, target: &DataType, style: &Style, faults: &mut Faults) -> Result<ArrayRef> {
    let rows = array.len();
    if *target == DataType::Timestamp {
        let days = canonical(array, &Arrow::Date32)?;
        let days = days.as_primitive::<Date32Type>();
        let values = Values { rows, faults, get: |row| days.is_valid(row).then(|| i64::from(days.value(row))) };
        return Ok(values.timestamps(|days| days.checked_mul(MICROS_PER_DAY).ok_or(Fault::Overflow)));
    }
    let micros = canonical(array, DataType::Timestamp.field("")?.data_type())?;
    let micros = micros.as_primitive::<TimestampMicrosecondType>();
    let values = Values { rows, faults, get: |row| micros.is_valid(row).then(|| micros.value(row)) };
    Ok(match target {
        DataType::Date => values.array::<Date32Type>(|micros| dates::day_of(micros, style)),
        _ => values.array::<Time64MicrosecondType>(|micros| {
            style.allow_truncation.then(|| micros.rem_euclid(MICROS_PER_DAY)).ok_or(Fault::Truncation)
        }),
    })
}

fn narrow<T: TryFrom<W>, W>(wide: W) -> Result<T, Fault> {
    T::try_from(wide).or(Err(Fault::Overflow))
}

/// The values to convert: `get` gives None for a null.
struct Values<'a, G> {
    rows: usize,
    get: G,
    faults: &'a mut Faults,
}

impl<V, G: Fn(usize) -> Option<V>> Values<'_, G> {
    fn primitive<T: ArrowPrimitiveType>(self, convert: impl Fn(V) -> Result<T::Native, Fault>) -> PrimitiveArray<T> {
        let (mut values, mut valid) = (vec![T::Native::default(); self.rows], BooleanBufferBuilder::new(self.rows));
        valid.append_n(self.rows, true);
        for (row, slot) in values.iter_mut().enumerate() {
            match (self.get)(row).map(&convert) {
                Some(Ok(value)) => *slot = value,
                other => {
                    valid.set_bit(row, false);
                    self.faults.extend(other.and_then(Result::err).map(|fault| (row, fault)));
                }
            }
        }
        PrimitiveArray::new(values.into(), Some(NullBuffer::new(valid.finish())).filter(|nulls| nulls.null_count() > 0))
    }

    fn array<T: ArrowPrimitiveType>(self, convert: impl Fn(V) -> Result<T::Native, Fault>) -> ArrayRef {
        Arc::new(self.primitive::<T>(convert))
    }

    fn booleans(self, convert: impl Fn(V) -> Result<bool, Fault>) -> ArrayRef {
        let bytes = self.primitive::<Int8Type>(|value| convert(value).map(i8::from));
        Arc::new(BooleanArray::from_unary(&bytes, |it| it != 0))
    }

    fn timestamps(self, convert: impl Fn(V) -> Result<i64, Fault>) -> ArrayRef {
        Arc::new(self.primitive::<TimestampMicrosecondType>(convert).with_timezone("UTC"))
    }

    fn decimals(self, precision: u8, scale: u8, convert: impl Fn(V) -> Result<i128, Fault>) -> ArrayRef {
        let limit = 10_u128.pow(precision.into());
        let fit = |units: i128| if units.unsigned_abs() < limit { Ok(units) } else { Err(Fault::Overflow) };
        let array = self.primitive::<Decimal128Type>(|value| fit(convert(value)?));
        Arc::new(array.with_data_type(Arrow::Decimal128(precision, scale.cast_signed())))
    }

    fn collect<T, A>(self, convert: impl Fn(V) -> Result<T, Fault>) -> ArrayRef
    where
        A: Array + FromIterator<Option<T>> + 'static,
    {
        let value = |row| convert((self.get)(row)?).map_err(|fault| self.faults.push((row, fault))).ok();
        Arc::new((0..self.rows).map(value).collect::<A>())
    }
}
