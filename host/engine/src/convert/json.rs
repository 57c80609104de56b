//! Values as JSON. What JSON has no type for is a string: times in ISO 8601, bytes in base64, `NaN` and `Infinity`.

use super::print::{self, Print, infallible, type_of};
use super::{Printer, Style, canonical};
use crate::DataType;
use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::DataType as Arrow;
use muslin_error::Result;
use std::fmt::Write;
use std::sync::LazyLock;

static STYLE: LazyLock<Result<Style>> = LazyLock::new(Style::iso_8601);

impl Printer {
    pub fn json(array: &ArrayRef, data_type: &DataType) -> Result<Self> {
        let text = || print::text(array, STYLE.as_ref().map_err(Clone::clone)?);
        let print = match data_type {
            DataType::Boolean => {
                let array = canonical(array, &Arrow::Boolean)?.as_boolean().clone();
                infallible(move |row, out| out.push_str(if array.value(row) { "true" } else { "false" }))
            }
            DataType::Text => {
                let array = canonical(array, &Arrow::Utf8)?.as_string::<i32>().clone();
                infallible(move |row, out| push_json_string(array.value(row), out))
            }
            DataType::Float32 | DataType::Float64 => quoted_if(text()?, |text| text.ends_with(char::is_alphabetic)),
            // None of their characters needs an escape.
            DataType::Binary | DataType::Date | DataType::Time | DataType::Timestamp => {
                let print = text()?;
                Box::new(move |row, out: &mut String| {
                    out.push('"');
                    print(row, out).map(|()| out.push('"'))
                })
            }
            DataType::Other(_) => match nested(array)? {
                Some(print) => print,
                None => quoted_if(text()?, |_| true),
            },
            _ => text()?,
        };
        Ok(Self::new(array, print))
    }

    /// Appends a value, or `null`.
    pub fn print_or_null(&self, row: usize, out: &mut String) -> Result<()> {
        if self.is_null(row) {
            out.push_str("null");
            return Ok(());
        }
        self.print(row, out)
    }
}

fn quoted_if(print: Print, is_string: fn(&str) -> bool) -> Print {
    Box::new(move |row, out| {
        let start = out.len();
        print(row, out)?;
        if is_string(&out[start..]) {
            push_json_string(&out.split_off(start), out);
        }
        Ok(())
    })
}

/// None unless the array holds lists, maps or structs.
pub(super) fn nested(array: &ArrayRef) -> Result<Option<Print>> {
    let child = |array: &ArrayRef| Printer::json(array, &type_of(array));
    Ok(Some(match array.data_type() {
        Arrow::Struct(fields) => {
            let (fields, values) = (fields.clone(), array.as_struct().columns().iter().map(child));
            let values = values.collect::<Result<Vec<_>>>()?;
            Box::new(move |row, out| {
                enclose(['{', '}'], 0..fields.len(), out, |index, out| {
                    push_json_string(fields[index].name(), out);
                    out.push(':');
                    values[index].print_or_null(row, out)
                })
            })
        }
        Arrow::Map(..) => {
            let map = array.as_map().clone();
            let keys = print::text(map.keys(), STYLE.as_ref().map_err(Clone::clone)?)?;
            let (keys, values) = (quoted_if(keys, |_| true), child(map.values())?);
            Box::new(move |row, out| {
                enclose(['{', '}'], map.offsets()[row] as usize..map.offsets()[row + 1] as usize, out, |index, out| {
                    keys(index, out)?;
                    out.push(':');
                    values.print_or_null(index, out)
                })
            })
        }
        Arrow::List(item)
        | Arrow::LargeList(item)
        | Arrow::FixedSizeList(item, _)
        | Arrow::ListView(item)
        | Arrow::LargeListView(item) => {
            let list = canonical(array, &Arrow::LargeList(item.clone()))?.as_list::<i64>().clone();
            let values = child(list.values())?;
            Box::new(move |row, out| {
                let items = list.offsets()[row] as usize..list.offsets()[row + 1] as usize;
                enclose(['[', ']'], items, out, |index, out| values.print_or_null(index, out))
            })
        }
        _ => return Ok(None),
    }))
}

fn enclose(
    [open, close]: [char; 2],
    items: std::ops::Range<usize>,
    out: &mut String,
    print: impl Fn(usize, &mut String) -> Result<()>,
) -> Result<()> {
    out.push(open);
    for index in items.clone() {
        if index > items.start {
            out.push(',');
        }
        print(index, out)?;
    }
    out.push(close);
    Ok(())
}

pub(crate) fn push_json_string(mut text: &str, out: &mut String) {
    out.push('"');
    while let Some(at) = text.bytes().position(|byte| matches!(byte, b'"' | b'\\' | ..b' ')) {
        out.push_str(&text[..at]);
        match text.as_bytes()[at] {
            b'"' => out.push_str("\\\""),
            b'\\' => out.push_str("\\\\"),
            b'\n' => out.push_str("\\n"),
            b'\r' => out.push_str("\\r"),
            b'\t' => out.push_str("\\t"),
            control => _ = write!(out, "\\u{control:04x}"),
        }
        text = &text[at + 1..];
    }
    out.push_str(text);
    out.push('"');
}
