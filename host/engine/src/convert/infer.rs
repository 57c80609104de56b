//! Finding the types of columns of text, as Spark does when it reads a CSV file.
//!
//! Invariant: [`super::project`], with truncation allowed, converts every value to the type that is found for it.

use super::{Style, dates};
use crate::formats::PART_BYTES;
use crate::types::batch_of;
use crate::{Batch, Context, DataType, Rows, parallel};
use arrow::array::{ArrayRef, AsArray, StringArray};
use arrow::compute::kernels::cmp::eq;
use arrow::compute::{filter_record_batch, is_not_null, nullif};
use muslin_error::{OrFail, Result};

const MAX_DIGITS: u8 = 38;

#[derive(Clone, Copy, PartialEq)]
enum Guess {
    Nothing,
    /// The bits of the integer that it needs, and its digits.
    Whole(u8, u8),
    Double,
    Date,
    Timestamp,
    Boolean,
    Text,
}

impl Guess {
    fn of(text: &str, style: &Style) -> Self {
        let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
        if (1..=usize::from(MAX_DIGITS)).contains(&digits.len()) && digits.bytes().all(|byte| byte.is_ascii_digit()) {
            let bits = text.parse::<i64>().map_or(128, |number| if i32::try_from(number).is_ok() { 32 } else { 64 });
            return Self::Whole(bits, digits.len() as u8);
        }
        if text.trim().parse().is_ok_and(f64::is_finite) || matches!(text, "NaN" | "Infinity" | "-Infinity") {
            return Self::Double;
        }
        // Only ISO 8601 counts, since no file says whether `01/02/2024` is in January.
        match text.as_bytes() {
            [_, _, _, _, b'-', _, _, b'-', _, _] if dates::parse_date(text, style).is_ok() => Self::Date,
            [b'0'..=b'9', _, _, _, b'-', _, _, b'-', _, _, b'T' | b' ', _, _, b':', ..]
                if dates::parse_timestamp(text, style).is_ok() =>
            {
                Self::Timestamp
            }
            _ if text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false") => Self::Boolean,
            _ => Self::Text,
        }
    }

    /// The narrowest that holds both.
    fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Nothing, only) | (only, Self::Nothing) => only,
            (Self::Whole(bits, digits), Self::Whole(b, d)) => Self::Whole(bits.max(b), digits.max(d)),
            (Self::Whole(..) | Self::Double, Self::Whole(..) | Self::Double) => Self::Double,
            _ if self == other => self,
            (Self::Date | Self::Timestamp, Self::Date | Self::Timestamp) => Self::Timestamp,
            _ => Self::Text,
        }
    }

    fn widen(mut self, values: &StringArray, style: &Style) -> Self {
        let mut values = values.iter().flatten();
        while self != Self::Text
            && let Some(text) = values.next()
        {
            self = self.join(Self::of(text, style));
        }
        self
    }

    fn data_type(self) -> DataType {
        match self {
            Self::Whole(32, _) => DataType::Int32,
            Self::Whole(64, _) => DataType::Int64,
            Self::Whole(_, digits) => DataType::Decimal(digits, 0),
            Self::Double => DataType::Float64,
            Self::Date => DataType::Date,
            Self::Timestamp => DataType::Timestamp,
            Self::Boolean => DataType::Boolean,
            Self::Nothing | Self::Text => DataType::Text,
        }
    }
}

/// Reads the whole stream. A column that is not text keeps its type.
pub fn infer_types(cx: &Context, rows: Rows) -> Result<Vec<DataType>> {
    let (columns, style) = (rows.columns(), Style { allow_truncation: true, ..Style::standard()? });
    let mut found = vec![Guess::Nothing; columns.len()];
    let work = |share: parallel::Share<'_>| {
        let mut guesses = vec![Guess::Nothing; columns.len()];
        for batch in share {
            for (guess, values) in guesses.iter_mut().zip(batch?.data.columns()) {
                *guess = values.as_string_opt().map_or(*guess, |values| guess.widen(values, &style));
            }
        }
        Ok(guesses)
    };
    parallel::drive(cx, rows, PART_BYTES as u64, work, |guesses| {
        found.iter_mut().zip(guesses).for_each(|(all, guess)| *all = all.join(guess));
        Ok(())
    })?;
    let settle = |(column, guess): (crate::Column, Guess)| match column.data_type {
        DataType::Text => guess.data_type(),
        other => other,
    };
    Ok(columns.into_iter().zip(found).map(settle).collect())
}

/// Makes empty text null. In a stream of one column, a row that was null already is a blank line, and is dropped.
/// With `drops_empty_rows`, so is a row of several nulls.
pub fn without_blanks(rows: Rows, drops_empty_rows: bool) -> Rows {
    const CLEARING: &str = "cannot clear blank values";
    let schema = rows.schema.clone();
    rows.map(schema.clone(), move |Batch { mut data, mut origin }| {
        if let [first, rest @ ..] = data.columns()
            && (rest.is_empty() || drops_empty_rows)
        {
            let keep = is_not_null(first).and_then(|keep| {
                rest.iter().try_fold(keep, |keep, next| arrow::compute::or(&keep, &is_not_null(next)?))
            });
            let keep = keep.or_fail(CLEARING)?;
            origin = origin.select(keep.values().set_indices());
            data = filter_record_batch(&data, &keep).or_fail(CLEARING)?;
        }
        let clear = |values: &ArrayRef| match values.as_string_opt::<i32>() {
            Some(texts) => eq(texts, &StringArray::new_scalar("")).and_then(|is_empty| nullif(texts, &is_empty)),
            None => Ok(values.clone()),
        };
        let columns = data.columns().iter().map(|values| clear(values).or_fail(CLEARING)).collect::<Result<_>>()?;
        Ok(Batch { data: batch_of(&schema, columns, data.num_rows())?, origin })
    })
}
