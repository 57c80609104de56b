//! What the engine computes itself, an array at a time. Nothing here knows of plans that are running.

mod cast;
mod compare;
mod lenient;
mod numbers;
mod pattern;
mod search;
mod text;
mod time;

pub use compare::comparable;
pub use numbers::finite;

use crate::tree::{Expr, Op};
use crate::{OrFault, faulty};
use arrow::array::{Array, ArrayRef, AsArray, BinaryViewBuilder, Datum, UInt32Array};
use arrow::compute;
use relational::plan::Kernel;
use relational::store::Result;
use relational::{Type, Value};
use std::sync::Arc;

/// A value for each row, or one for them all.
#[derive(Clone)]
pub struct Vector {
    pub array: ArrayRef,
    pub is_constant: bool,
}

impl Vector {
    pub fn constant(value: &Value, data_type: Type) -> Result<Self> {
        Ok(Self { array: muslin_columnar::array(data_type, [value].into_iter())?, is_constant: true })
    }

    pub fn spread(self, rows: usize) -> Result<ArrayRef> {
        if !self.is_constant || rows == 1 {
            return Ok(self.array);
        }
        compute::take(&self.array, &UInt32Array::from(vec![0; rows]), None).or_fault()
    }

    /// Where its array has that row.
    pub fn place(&self, row: usize) -> usize {
        if self.is_constant { 0 } else { row }
    }
}

impl From<ArrayRef> for Vector {
    fn from(array: ArrayRef) -> Self {
        Self { array, is_constant: false }
    }
}

impl Datum for Vector {
    fn get(&self) -> (&dyn Array, bool) {
        (&self.array, self.is_constant)
    }
}

/// The expression is not a lazy one, and `args` are the values of its own.
pub fn apply(expr: &Expr, args: &[Vector]) -> Result<Vector> {
    let rows = args.iter().find(|it| !it.is_constant).map(|it| it.array.len());
    let (count, from) = (rows.unwrap_or(1), |index: usize| expr.args[index].data_type);
    let array: ArrayRef = match (&expr.op, args) {
        (Op::Not, [only]) => Arc::new(compute::not(only.array.as_boolean()).or_fault()?),
        (Op::IsNull, [only]) => Arc::new(compute::is_null(&only.array).or_fault()?),
        (Op::Compare(comparison), [left, right]) => Arc::new(compare::compare(*comparison, left, right)?),
        (Op::InList(values), [only]) => Arc::new(compare::is_in(only, from(0), values)?),
        (Op::Align, [only]) => numbers::align(&only.array, from(0), expr.data_type),
        (Op::Kernel(Kernel::Arithmetic(operation, to)), [left, right]) => {
            numbers::calculate(*operation, (left, from(0)), (right, from(1)), *to, count)?
        }
        (Op::Kernel(Kernel::Substring), [text, start, length]) => text::substring(text, start, length, count)?,
        (Op::Kernel(Kernel::Lenient(operation)), [left, right]) => lenient::calculate(*operation, left, right, count),
        (Op::Kernel(Kernel::Snap), [values, steps]) => lenient::snap(values, steps, count),
        (Op::Kernel(Kernel::Pack), _) => pack(args, count)?,
        (Op::Kernel(Kernel::Concatenate), _) => text::concatenate(args, count)?,
        (Op::Kernel(kernel), [Vector { array, .. }]) => match kernel {
            Kernel::Cast(to) => cast::cast(array, from(0), *to)?,
            Kernel::Reinterpret(to) => compute::cast(array, &muslin_columnar::arrow_type(*to)).or_fault()?,
            Kernel::Parse(to) => cast::parse(array, *to)?,
            Kernel::Print => compute::cast(array, &muslin_columnar::arrow_type(Type::Text)).or_fault()?,
            Kernel::Key(collation) => text::key(array, *collation)?,
            Kernel::Like(like) => Arc::new(pattern::like(array.as_string_view(), like)),
            Kernel::Length(unit) => text::length(array, *unit),
            Kernel::Trim { start, end } => text::trim(array, *start, *end),
            Kernel::Math(function) => lenient::math(array, *function),
            Kernel::Find(wanted) => search::find(array, wanted),
            Kernel::Matches(pattern) => search::matches(array, pattern)?,
            Kernel::Capture(pattern, group) => search::capture(array, pattern, *group as usize)?,
            Kernel::LetterCase { is_lower: true } => search::map(array, |it| Some(it.to_lowercase().into())),
            Kernel::LetterCase { .. } => search::map(array, |it| Some(it.to_uppercase().into())),
            Kernel::JsonAt(path) => search::json_at(array, path),
            Kernel::Unquote => search::map(array, relational::json::unquote),
            Kernel::DatePart(part) => time::part(array, from(0), *part),
            _ => return Err(faulty("a kernel lacks operands")),
        },
        _ => return Err(faulty("an expression has no kernel")),
    };
    Ok(Vector { array, is_constant: rows.is_none() })
}

fn pack(args: &[Vector], rows: usize) -> Result<ArrayRef> {
    let columns = args.iter().map(|it| muslin_columnar::values(&it.array)).collect::<Result<Vec<_>>>()?;
    let (mut packed, mut bytes) = (BinaryViewBuilder::with_capacity(rows), Vec::new());
    for row in 0..rows {
        bytes.clear();
        for (arg, values) in args.iter().zip(&columns) {
            bytes = relational::pack(&values[arg.place(row)], bytes).map_err(faulty)?;
        }
        packed.try_append_value(&bytes).or_fault()?;
    }
    Ok(Arc::new(packed.finish()))
}
