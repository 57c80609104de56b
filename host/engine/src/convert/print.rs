//! Values as text, the way .NET writes them. Conversions, delimited files and messages all use this.

use super::dates::MICROS_PER_DAY;
use super::style::Pattern;
use super::{Style, canonical};
use crate::DataType;
use arrow::array::{Array, ArrayRef, AsArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{
    ArrowPrimitiveType, DataType as Arrow, Date32Type, Decimal128Type, Field, Float32Type, Float64Type, Int64Type,
    Time64MicrosecondType, TimestampMicrosecondType,
};
use arrow::util::display::array_value_to_string;
use base64::prelude::{BASE64_STANDARD, Engine};
use dotnet_format::{DateTime, Zone, format_single, write_double};
use muslin_error::{Error, Result};

pub(super) type Print = Box<dyn Fn(usize, &mut String) -> Result<()>>;

/// Writes the values of one array.
pub(crate) struct Printer {
    nulls: Option<NullBuffer>,
    print: Print,
}

impl Printer {
    pub fn text(array: &ArrayRef, style: &Style) -> Result<Self> {
        Ok(Self::new(array, text(array, style)?))
    }

    pub(super) fn new(array: &ArrayRef, print: Print) -> Self {
        Self { nulls: array.logical_nulls(), print }
    }

    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    /// Appends a value that is not null.
    pub fn print(&self, row: usize, out: &mut String) -> Result<()> {
        (self.print)(row, out)
    }

    /// A value for a message.
    pub(super) fn show(&self, row: usize) -> String {
        let mut text = String::new();
        if !self.is_null(row) && self.print(row, &mut text).is_err() {
            text.push('?');
        }
        text
    }
}

pub(super) fn type_of(array: &ArrayRef) -> DataType {
    DataType::of(&Field::new("", array.data_type().clone(), true))
}

pub(super) fn text(array: &ArrayRef, style: &Style) -> Result<Print> {
    let data_type = type_of(array);
    let array = match data_type {
        DataType::Other(_) => array.clone(),
        DataType::Int8 | DataType::Int16 | DataType::Int32 => canonical(array, &Arrow::Int64)?,
        _ => canonical(array, data_type.field("")?.data_type())?,
    };
    let point = style.culture.decimal_separator();
    let respell = move |start: usize, out: &mut String| {
        if point != '.'
            && let Some(at) = out[start..].find('.')
        {
            out.replace_range(start + at..=start + at, point.encode_utf8(&mut [0; 4]));
        }
    };
    Ok(match data_type {
        DataType::Boolean => {
            let words = if style.boolean_as_number { ["0", "1"] } else { ["False", "True"] };
            let array = array.as_boolean().clone();
            infallible(move |row, out| out.push_str(words[usize::from(array.value(row))]))
        }
        DataType::Int8 | DataType::Int16 | DataType::Int32 | DataType::Int64 => {
            each::<Int64Type>(&array, |value, out| out.push_str(itoa::Buffer::new().format(value)))
        }
        DataType::Float32 => each::<Float32Type>(&array, move |value, out| {
            let start = out.len();
            out.push_str(&format_single(value));
            respell(start, out);
        }),
        DataType::Float64 => each::<Float64Type>(&array, move |value, out| {
            let start = out.len();
            write_double(value, out);
            respell(start, out);
        }),
        DataType::Decimal(_, scale) => each::<Decimal128Type>(&array, move |units, out| {
            let mut digits = itoa::Buffer::new();
            let digits = digits.format(units.unsigned_abs());
            out.extend((units < 0).then_some('-'));
            out.extend(std::iter::repeat_n('0', (usize::from(scale) + 1).saturating_sub(digits.len())));
            out.push_str(digits);
            if scale > 0 {
                out.insert(out.len() - usize::from(scale), point);
            }
        }),
        DataType::Text | DataType::Json => {
            let array = array.as_string::<i32>().clone();
            infallible(move |row, out| out.push_str(array.value(row)))
        }
        DataType::Binary => {
            let array = array.as_binary::<i32>().clone();
            infallible(move |row, out| BASE64_STANDARD.encode_string(array.value(row), out))
        }
        DataType::Date => instants::<Date32Type>(&array, MICROS_PER_DAY, &style.date),
        DataType::Time => instants::<Time64MicrosecondType>(&array, 1, &style.time),
        DataType::Timestamp => instants::<TimestampMicrosecondType>(&array, 1, &style.timestamp),
        DataType::Other(_) => match super::json::nested(&array)? {
            Some(print) => print,
            None => Box::new(move |row, out| {
                array_value_to_string(&array, row).map(|text| out.push_str(&text)).map_err(Error::failed)
            }),
        },
    })
}

pub(super) fn infallible(print: impl Fn(usize, &mut String) + 'static) -> Print {
    Box::new(move |row, out| {
        print(row, out);
        Ok(())
    })
}

fn each<T: ArrowPrimitiveType>(array: &ArrayRef, print: impl Fn(T::Native, &mut String) + 'static) -> Print {
    let array = array.as_primitive::<T>().clone();
    infallible(move |row, out| print(array.value(row), out))
}

fn instants<T: ArrowPrimitiveType<Native: Into<i64>>>(array: &ArrayRef, micros_each: i64, pattern: &Pattern) -> Print {
    let (array, format) = (array.as_primitive::<T>().clone(), pattern.format.clone());
    Box::new(move |row, out| {
        let micros = array.value(row).into().checked_mul(micros_each);
        let time = micros.and_then(chrono::DateTime::from_timestamp_micros);
        let time = time.map(|time| DateTime { local: time.naive_utc(), zone: Zone::Utc }).filter(DateTime::is_in_range);
        format.write(&time.ok_or_else(|| Error::failed("the date is outside the years 1 to 9999"))?, out);
        Ok(())
    })
}
