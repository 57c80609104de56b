//! The rows that a client sends: a bulk load, or a table-valued parameter.

use crate::collation::Dialect;
use crate::decoding;
use crate::fault::{Fault, Result};
use crate::reading::Reader;
use crate::tokens::token;
use crate::types::{Framing, WireType, id};
use relational::Value;
use relational::session::{Column, Request, TableArgument};

/// A null may be one bit on the wire and is 32 bytes here, so the size of a message is too weak a limit.
const MAX_VALUES: usize = 8_000_000;

/// A column's flag, in a parameter.
const TAKES_DEFAULT: u16 = 0x200;

/// The tokens of a parameter.
const END: u8 = 0x00;
const ROW: u8 = 0x01;
const KEYS: u8 = 0x10;
const ORDER: u8 = 0x11;

struct Sent {
    column: Column,
    flags: u16,
    wire_type: WireType,
    framing: Framing,
}

impl Sent {
    fn read(input: &mut Reader, dialect: Dialect) -> Result<Self> {
        let (_user_type, flags, id) = (input.u32()?, input.u16()?, input.u8()?);
        if [id::VARIANT, id::TEXT, id::NTEXT, id::IMAGE].contains(&id) {
            return Err(Fault::unsupported("Sending a column of sql_variant, text, ntext or image"));
        }
        let (wire_type, framing) = WireType::read(id, input, dialect)?;
        Ok(Self { column: wire_type.column(input.short_text()?), flags, wire_type, framing })
    }

    fn value(&self, input: &mut Reader) -> Result<Value> {
        decoding::value(input, self.wire_type, self.framing, &self.column.name)
    }
}

pub fn within_limit(values: usize) -> Result<()> {
    match values {
        ..=MAX_VALUES => Ok(()),
        _ => Err(Fault::unsupported(format_args!("A request of over {MAX_VALUES} values"))),
    }
}

pub fn load(input: &mut Reader, dialect: Dialect) -> Result<Request> {
    input.skip_any(&[token::COLUMNS]).ok_or_else(|| Fault::malformed("a bulk load does not start with its columns"))?;
    let columns = (0..input.u16()?).map(|_| Sent::read(input, dialect)).collect::<Result<Vec<_>>>()?;
    let mut rows = Vec::new();
    while let Some(row) = input.skip_any(&[token::ROW, token::SPARSE_ROW]) {
        within_limit((rows.len() + 1) * columns.len().max(1))?;
        let nulls = input.bytes(if row == token::SPARSE_ROW { columns.len().div_ceil(8) } else { 0 })?;
        let values = columns.iter().enumerate().map(|(index, column)| match nulls.get(index / 8) {
            Some(bits) if bits >> (index % 8) & 1 == 1 => Ok(Value::Null),
            _ => column.value(input),
        });
        rows.push(values.collect::<Result<_>>()?);
    }
    match input.0 {
        [] | [token::DONE, ..] => {
            Ok(Request::Load { columns: columns.into_iter().map(|it| it.column).collect(), rows })
        }
        _ => Err(Fault::malformed("a bulk load holds something other than rows")),
    }
}

/// `None` for one that has no columns, and so is the default: an empty table.
pub fn parameter(input: &mut Reader, dialect: Dialect) -> Result<Option<TableArgument>> {
    // The three parts of its type's name, which the parameter's declaration has too.
    (0..3).try_for_each(|_| input.short_text().map(drop))?;
    let count = Some(input.u16()?).filter(|count| *count != u16::MAX).unwrap_or(0);
    let columns = (0..count).map(|_| Sent::read(input, dialect)).collect::<Result<Vec<_>>>()?;
    if input.skip_any(&[KEYS]).is_some() {
        let count = input.u16()?;
        input.bytes(3 * usize::from(count))?;
    }
    if input.skip_any(&[ORDER]).is_some() {
        return Err(Fault::unsupported("A table-valued parameter whose columns come in another order"));
    }
    let end = |input: &mut Reader| input.skip_any(&[END]).ok_or_else(|| Fault::malformed("a table has no end"));
    end(input)?;
    let (given, mut rows) = (Vec::from_iter(columns.iter().filter(|it| it.flags & TAKES_DEFAULT == 0)), Vec::new());
    while input.skip_any(&[ROW]).is_some() {
        within_limit((rows.len() + 1) * given.len().max(1))?;
        rows.push(given.iter().map(|column| column.value(input)).collect::<Result<_>>()?);
    }
    end(input)?;
    let columns = Vec::from_iter(columns.into_iter().map(|it| (it.flags & TAKES_DEFAULT == 0).then_some(it.column)));
    Ok((count > 0).then_some(TableArgument { columns, rows }))
}
