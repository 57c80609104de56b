//! The built-in functions. Each module lists its own, with how many arguments they take.

mod bits;
mod characters;
mod date_arithmetic;
mod date_building;
mod date_parts;
mod digests;
mod formatting;
mod joining;
mod likeness;
mod math;
mod message;
mod regex;
mod searching;
mod slicing;
mod values;

pub(crate) use bits::shift;
pub(crate) use date_building::at_time_zone;
pub use formatting::parse;
pub use message::format_message;

use crate::error::bad_argument;
use crate::inputs::Inputs;
use crate::operator::printed_length;
use crate::unify::collate;
use crate::{Function, JsonColumn, Operand, Result, Settings, SqlError, SqlType, TableFunction, TextType, Value, json};
use std::ops::RangeInclusive;
use std::rc::Rc;

/// The name, the number of arguments, and what resolves it once that number is right.
pub(crate) type Entry = (&'static str, RangeInclusive<usize>, fn(&Call) -> Result<Function>);

pub(crate) const MODULES: [&[Entry]; 16] = [
    slicing::FUNCTIONS,
    date_parts::FUNCTIONS,
    date_arithmetic::FUNCTIONS,
    date_building::FUNCTIONS,
    characters::FUNCTIONS,
    joining::FUNCTIONS,
    searching::FUNCTIONS,
    math::FUNCTIONS,
    values::FUNCTIONS,
    formatting::FUNCTIONS,
    json::FUNCTIONS,
    digests::FUNCTIONS,
    bits::FUNCTIONS,
    likeness::FUNCTIONS,
    message::FUNCTIONS,
    regex::FUNCTIONS,
];

/// The bytes that SQL Server declares for each character of a result in UTF-8.
const UTF8_ROOM: usize = 8;

/// They are all held at once, and must fit in the plugin's memory.
const MAX_ROWS: usize = 2_000_000;

/// SQL Server has these, and Muslin does not.
const MISSING: &str = "AI_GENERATE_CHUNKS AI_GENERATE_EMBEDDINGS ASYMKEY_ID CERTENCODED CERTPRIVATEKEY CERT_ID \
    DECRYPTBYASYMKEY DECRYPTBYCERT DECRYPTBYKEY DECRYPTBYPASSPHRASE ENCRYPTBYASYMKEY ENCRYPTBYCERT ENCRYPTBYKEY \
    ENCRYPTBYPASSPHRASE JSON_CONTAINS KEY_GUID KEY_ID KEY_NAME PWDCOMPARE PWDENCRYPT SIGNBYASYMKEY SIGNBYCERT TEXTPTR \
    TEXTVALID VECTORPROPERTY VECTOR_DISTANCE VECTOR_NORM VECTOR_NORMALIZE VERIFYSIGNEDBYASYMKEY VERIFYSIGNEDBYCERT";

/// By its name in capitals. `COALESCE`, `ISNULL`, `NULLIF` and `CHOOSE` are lazy, so they are the binder's.
pub fn function(
    name: &str,
    operands: &[Operand],
    skips_nulls: Option<bool>,
    settings: &Rc<Settings>,
) -> Result<Option<Function>> {
    let Some((_, counts, resolve)) = MODULES.into_iter().flatten().find(|(known, ..)| *known == name) else {
        let is_missing = MISSING.split(' ').any(|known| known == name);
        return if is_missing { Err(SqlError::unsupported(format_args!("The function {name}"))) } else { Ok(None) };
    };
    let call = Call { name, operands, skips_nulls, settings };
    let error = match (counts.start(), counts.end()) {
        _ if counts.contains(&operands.len()) => return resolve(&call).map(Some),
        (least, most) if least == most => error!(174, "The {} function requires {least} argument(s).", call.title()),
        (least, most) => error!(189, "The {} function requires {least} to {most} arguments.", call.title()),
    };
    Err(error.with_severity(15))
}

/// By its name in capitals. `GENERATE_SERIES` is the binder's.
pub fn table_function(
    name: &str,
    operands: &[Operand],
    schema: &[JsonColumn],
    settings: &Rc<Settings>,
) -> Result<Option<TableFunction>> {
    let call = Call { name, operands, skips_nulls: None, settings };
    let least = match name {
        "OPENJSON" => 1,
        "STRING_SPLIT" | "REGEXP_MATCHES" | "REGEXP_SPLIT_TO_TABLE" => 2,
        _ => return Ok(None),
    };
    match name {
        _ if operands.len() < least => {
            Err(error!(313, "An insufficient number of arguments were supplied for the procedure or function {name}."))
        }
        _ if operands.len() > least + 1 => {
            Err(error!(8144, "Procedure or function {name} has too many arguments specified."))
        }
        "OPENJSON" => json::open(&call, schema),
        "STRING_SPLIT" => searching::split(&call),
        "REGEXP_MATCHES" => regex::matches(&call),
        _ => regex::split(&call),
    }
    .map(Some)
}

/// A use of a function, as it is bound.
pub(crate) struct Call<'a> {
    pub name: &'a str,
    pub operands: &'a [Operand],
    pub skips_nulls: Option<bool>,
    pub settings: &'a Rc<Settings>,
}

impl Call<'_> {
    /// As errors name it.
    pub fn title(&self) -> String {
        match self.name {
            "AT TIME ZONE" => self.name.into(),
            "TRIM" => "Trim".into(),
            "COMPRESS" => "Compress".into(),
            "DECOMPRESS" => "Decompress".into(),
            "DATE_BUCKET" => "Date_Bucket".into(),
            _ => self.name.to_lowercase(),
        }
    }

    /// An argument that is left out is `Null`.
    pub fn data_type(&self, index: usize) -> SqlType {
        self.operands.get(index).map_or(SqlType::Null, |operand| operand.data_type)
    }

    pub fn types(&self) -> impl Iterator<Item = SqlType> {
        self.operands.iter().map(|operand| operand.data_type)
    }

    pub fn takes(&self, types: impl IntoIterator<Item = SqlType>) -> Result<Inputs> {
        Inputs::new(self.operands, types, self.settings)
    }

    pub fn as_given(&self) -> Result<Inputs> {
        self.takes(self.types())
    }

    pub fn bad(&self, index: usize) -> SqlError {
        bad_argument(self.data_type(index), index, &self.title())
    }

    /// Fails unless each of these arguments is accepted, is a bare `NULL`, or is left out.
    pub fn require(&self, indexes: impl IntoIterator<Item = usize>, accepts: impl Fn(SqlType) -> bool) -> Result<()> {
        let is_bad = |index: &usize| self.data_type(*index) != SqlType::Null && !accepts(self.data_type(*index));
        indexes.into_iter().find(is_bad).map_or(Ok(()), |index| Err(self.bad(index)))
    }

    /// Likewise, but a bare `NULL` too must be accepted.
    pub fn insist(&self, index: usize, accepts: impl Fn(SqlType) -> bool) -> Result<SqlType> {
        Some(self.data_type(index)).filter(|it| accepts(*it)).ok_or_else(|| self.bad(index))
    }

    /// An integer that is known now.
    pub fn constant(&self, index: usize) -> Option<i64> {
        let operand = self.operands.get(index).filter(|operand| operand.data_type.is_integer())?;
        if let Some(Value::Integer(value)) = operand.constant { Some(value) } else { None }
    }

    /// One that is written out, so that the result's type may depend on it.
    pub fn literal(&self, index: usize) -> Option<i64> {
        self.constant(index).filter(|_| self.operands[index].is_literal)
    }

    /// The varying text that the argument is, or that it becomes.
    pub fn text(&self, index: usize) -> TextType {
        let data_type = self.data_type(index);
        data_type.as_text().unwrap_or(self.settings.text()).sized(printed_length(data_type))
    }

    /// The `max` type in which these arguments are compared with each other.
    pub fn collate(&self, indexes: impl IntoIterator<Item = usize>) -> Result<TextType> {
        collate(self.settings.text(), indexes.into_iter().map(|index| self.data_type(index)), &self.title())
    }

    pub fn varchar(&self, length: Option<u16>) -> TextType {
        TextType::new(length, false, self.settings.collation)
    }

    pub fn nvarchar(&self, length: Option<u16>) -> TextType {
        TextType::new(length, true, self.settings.collation)
    }

    /// The type of a position in this argument.
    pub fn position(&self, index: usize) -> SqlType {
        if self.data_type(index).is_max() { SqlType::BigInt } else { SqlType::Int }
    }

    /// A result as long as any can be, which is `max` only if this argument is.
    pub fn widest(&self, kind: TextType, index: usize) -> TextType {
        kind.varying((!self.data_type(index).is_max()).then_some(kind.longest()))
    }
}

/// Collects what a table function gives for one value.
pub(crate) fn rows(rows: impl IntoIterator<Item = Result<Vec<Value>>>) -> Result<Vec<Vec<Value>>> {
    let too_many = || SqlError::unsupported(format_args!("Making more than {MAX_ROWS} rows of one value"));
    rows.into_iter().enumerate().map(|(at, row)| if at < MAX_ROWS { row } else { Err(too_many()) }).collect()
}

/// Each part of a text, and with a `width` of 2 its place.
fn numbered<'a>(parts: impl IntoIterator<Item = &'a str>, width: usize) -> Result<Vec<Vec<Value>>> {
    rows(
        parts
            .into_iter()
            .zip(1..)
            .map(|(part, at)| Ok([part.into(), Value::Integer(at)].into_iter().take(width).collect())),
    )
}

pub(crate) fn is_string(data_type: SqlType) -> bool {
    data_type.is_text() || data_type.is_binary()
}

fn is_whole_or_decimal(data_type: SqlType) -> bool {
    data_type.is_integer() || matches!(data_type, SqlType::Decimal { .. })
}
