//! `CAST`, `CONVERT`, and the conversions that happen unasked.

mod bytes;
mod from_text;
mod native;
mod numbers;
mod to_text;

pub(crate) use bytes::to_bytes;
pub(crate) use from_text::{Numeral, read_float, read_money};
pub(crate) use numbers::{number_to_number, significant};
pub(crate) use to_text::{print, scientific};

use crate::access::{Access, Memo};
use crate::error::{bad_argument, overflow};
use crate::time::{Moment, Reader};
use crate::{
    Conversion, Function, LANGUAGES, Native, Nulls, Operand, Result, Settings, SqlError, SqlType, TextType, Value,
    lower,
};
use relational::plan::Expr;
use std::rc::Rc;

/// The operands are the value, and perhaps a style. An explicit conversion of text to text keeps the operand's
/// collation and precedence; any other gives exactly `to`.
pub fn convert(operands: &[Operand], to: SqlType, how: Conversion, settings: &Rc<Settings>) -> Result<Function> {
    let from = operands.first().map_or(SqlType::Null, |operand| operand.data_type);
    let is_explicit = matches!(how, Conversion::Explicit | Conversion::Try);
    let to = match (from, to) {
        (SqlType::Text(TextType { collation, precedence, .. }), SqlType::Text(to)) if is_explicit => {
            SqlType::Text(TextType { collation, precedence, ..to })
        }
        _ => to,
    };
    let nulls = if is_explicit { Nulls::Always } else { Nulls::IfAnOperandIs };
    let style = match operands.get(1) {
        None => None,
        Some(style) if !style.data_type.is_integer() && style.data_type != SqlType::Null => {
            return Err(bad_argument(style.data_type, 2, "convert"));
        }
        Some(Operand { constant: Some(Value::Integer(style)), .. }) => Some(*style),
        Some(_) => {
            check_allowed(from, to, is_explicit)?;
            let (memo, settings) = (Memo::new(), settings.clone());
            return Ok(Function::new(to, move |values| match values {
                [value, Value::Integer(style)] => {
                    memo.get(&values[1..], || Cast::new(from, to, &how, Some(*style), &settings))?.apply(value)
                }
                _ => Ok(Value::Null),
            }));
        }
    };
    let cast = Cast::new(from, to, &how, style, settings)?;
    let native = cast.native.clone();
    Ok(Function {
        native,
        nulls,
        ..Function::new(to, move |values| cast.apply(values.first().unwrap_or(&Value::Null)))
    })
}

/// The value as an error message shows it.
pub fn show(data_type: SqlType, value: &Value) -> String {
    match value {
        Value::Null => "<NULL>".into(),
        Value::Text(text) => text.clone(),
        Value::Bytes(bytes) if data_type.is_binary() => format!("0x{}", hex::encode(bytes)),
        _ if data_type == SqlType::Guid => to_text::guid(value.bytes()).to_lowercase(),
        _ => print(data_type, value, None, data_type, &LANGUAGES[0]).unwrap_or_default(),
    }
}

/// Of a value that is not null.
type Step = Rc<dyn Fn(&Value) -> Result<Value>>;

fn step(step: impl Fn(&Value) -> Result<Value> + 'static) -> Option<Step> {
    Some(Rc::new(step))
}

/// One conversion, between known types.
#[derive(Clone)]
pub(crate) struct Cast {
    /// None if every value stays as it is.
    step: Option<Step>,
    pub native: Option<Native>,
}

impl Cast {
    pub fn new(from: SqlType, to: SqlType, how: &Conversion, style: Option<i64>, settings: &Settings) -> Result<Self> {
        check_allowed(from, to, matches!(how, Conversion::Explicit | Conversion::Try))?;
        if from == SqlType::Null || to == SqlType::Null {
            return Ok(Self { step: None, native: None }.folded(Value::Null, to));
        }
        if keeps_values(from, to) {
            return Ok(Self {
                step: None,
                native: lower::exact(move |it| lower::cast(it, from.physical(), to.physical())),
            });
        }
        let is_try = *how == Conversion::Try;
        let (mut convert, native) =
            (choose(from, to, how, style, settings), native::lower(from, to, is_try, style, settings));
        if let Some(inner) = convert.clone().filter(|_| is_try) {
            convert = step(move |value| Ok(inner(value).unwrap_or_default()));
        }
        Ok(Self { step: convert, native })
    }

    /// For an operand that is a constant, whose converted value this is.
    pub fn folded(self, value: Value, to: SqlType) -> Self {
        let literal = Expr::Literal(value.clone(), to.physical());
        Self { step: self.step.and(step(move |_| Ok(value.clone()))), native: lower::exact(move |_| literal.clone()) }
    }

    pub fn is_identity(&self) -> bool {
        self.step.is_none()
    }

    pub fn apply(&self, value: &Value) -> Result<Value> {
        match &self.step {
            Some(step) if !value.is_null() => step(value),
            _ => Ok(value.clone()),
        }
    }
}

/// Whether every value of `from` is, as it stands, the same value of `to`.
fn keeps_values(from: SqlType, to: SqlType) -> bool {
    match (from, to) {
        _ if from == to => true,
        (SqlType::Text(from), SqlType::Text(to)) => to_text::holds(from, to),
        (SqlType::Binary { length, .. }, SqlType::Binary { length: most, is_fixed: false }) => {
            most.is_none() || length.is_some_and(|length| Some(length) <= most)
        }
        (SqlType::SmallDateTime, SqlType::DateTime | SqlType::DateTime2(_)) | (SqlType::Real, SqlType::Float) => true,
        (SqlType::Time(from), SqlType::Time(to))
        | (SqlType::DateTime2(from), SqlType::DateTime2(to))
        | (SqlType::DateTimeOffset(from), SqlType::DateTimeOffset(to)) => from <= to,
        _ if from.is_integer() && to.is_integer() => from.precision() <= to.precision(),
        _ => {
            from.is_decimal_or_money()
                && to.is_decimal_or_money()
                && from.scale() == to.scale()
                && numbers::always_fits(from, to)
        }
    }
}

fn choose(from: SqlType, to: SqlType, how: &Conversion, style: Option<i64>, settings: &Settings) -> Option<Step> {
    let (how, language) = (how.clone(), settings.names());
    match (from, to) {
        (_, SqlType::Text(to)) => step(move |value| to_text::convert(from, value, style, to, &how, language)),
        (_, SqlType::Binary { .. }) => step(move |value| bytes::convert(from, value, style, to, &how)),
        (SqlType::Binary { .. }, _) => step(move |value| bytes::from_bytes(value.bytes(), to)),
        (SqlType::Text(_), _) if to.is_temporal() => {
            let reader = Reader::new(from, to, style, settings);
            step(move |value| reader.read(value.text()))
        }
        (SqlType::Text(_), _) => step(move |value| from_text::convert(from, value.text(), to)),
        _ if from.is_temporal() && to.is_temporal() => step(move |value| {
            let moment = Moment::of(from, value);
            // Style 1 asks for UTC.
            let moment =
                if style == Some(1) && !matches!(to, SqlType::DateTimeOffset(_)) { moment.shown_at(0) } else { moment };
            moment.to(to).ok_or_else(|| out_of_range(from, to))
        }),
        _ if from.is_temporal() => step(move |value| numbers::time_to_number(Moment::of(from, value), to)),
        _ if to.is_temporal() => {
            step(move |value| numbers::number_to_time(from, value, to).ok_or_else(|| overflow("expression", to)))
        }
        _ => step(move |value| number_to_number(from, value, to)),
    }
}

/// SQL Server's chart of conversions.
pub(crate) fn check_allowed(from: SqlType, to: SqlType, is_explicit: bool) -> Result<()> {
    // None where there is no conversion at all.
    let is_implicit = match (from, to) {
        (SqlType::Null, _) | (_, SqlType::Null | SqlType::Text(_)) => Some(true),
        (_, SqlType::Binary { .. }) => Some(!from.is_text() && !from.is_temporal()),
        (SqlType::Text(_), _) | (SqlType::Guid, SqlType::Guid) => Some(true),
        (SqlType::Binary { .. }, _) => (!to.is_float()).then_some(!to.is_temporal() || to.is_legacy_time()),
        (SqlType::Date, SqlType::Time(_)) | (SqlType::Time(_), SqlType::Date) => None,
        _ if from.is_number() => (to.is_number() || to.is_legacy_time()).then_some(true),
        _ if from.is_legacy_time() && to.is_number() => Some(false),
        _ => (from.is_temporal() && to.is_temporal()).then_some(true),
    };
    if is_implicit.is_some_and(|is_implicit| is_implicit || is_explicit) {
        return Ok(());
    }
    let (from, to) = (from.label(), to.label());
    Err(match is_implicit {
        None if is_explicit => {
            error!(529, "Explicit conversion from data type {from} to {to} is not allowed.").with_state(2)
        }
        None => error!(206, "Operand type clash: {from} is incompatible with {to}").with_state(2),
        Some(_) => error!(
            257,
            "Implicit conversion from data type {from} to {to} is not allowed. Use the CONVERT function to run this \
             query."
        )
        .with_state(3),
    })
}

pub(crate) fn cannot_convert(from: SqlType, to: SqlType) -> SqlError {
    error!(8114, "Error converting data type {} to {}.", from.kind(), to.kind()).with_state(5)
}

pub(crate) fn out_of_range(from: SqlType, to: SqlType) -> SqlError {
    let (from, to) = (from.kind(), to.kind());
    error!(242, "The conversion of a {from} data type to a {to} data type resulted in an out-of-range value.")
        .with_state(3)
}

pub(crate) fn unknown_style(style: i64, from: SqlType, to: SqlType) -> SqlError {
    error!(9809, "The style {style} is not supported for conversions from {} to {}.", from.kind(), to.kind())
}

/// Fails if this is a column that would lose data.
fn check_not_stored(how: &Conversion, kept: &str) -> Result<()> {
    let Conversion::Store { table, column } = how else { return Ok(()) };
    let kept = crate::text::split_at(kept, 100).0;
    Err(error!(
        2628,
        "String or binary data would be truncated in table '{table}', column '{column}'. Truncated value: '{kept}'."
    ))
}
