//! Constants, tests of type, and conversions.

use super::{ANY, Arguments, Function, function, some};
use crate::{Error, Result, Type, Value};
use std::cmp::Ordering;

macro_rules! is {
    ($name:literal, $pattern:pat) => {
        function($name, 1, 1, |a| some(matches!(a.value(0), $pattern)))
    };
}

pub const ALL: &[Function] = &[
    function("TRUE", 0, 0, |_| some(true)),
    function("FALSE", 0, 0, |_| some(false)),
    function("BLANK", 0, 0, |_| some(Value::Blank)),
    function("NOT", 1, 1, |a| some(!a.flag(0)?)),
    function("ERROR", 1, 1, |a| Err(Error::value(a.text(0)))),
    is!("ISBLANK", Value::Blank),
    is!("ISBOOLEAN", Value::Boolean(_)),
    is!("ISLOGICAL", Value::Boolean(_)),
    is!("ISCURRENCY", Value::Currency(_)),
    is!("ISDECIMAL", Value::Currency(_)),
    is!("ISDATETIME", Value::Date(_)),
    is!("ISDOUBLE", Value::Real(_)),
    is!("ISINT64", Value::Integer(_)),
    is!("ISINTEGER", Value::Integer(_)),
    is!("ISSTRING", Value::Text(_)),
    is!("ISTEXT", Value::Text(_)),
    function("ISNONTEXT", 1, 1, |a| some(a.value(0).data_type() != Some(Type::Text))),
    function("ISNUMBER", 1, 1, |a| some(a.value(0).as_number().is_some())),
    function("ISNUMERIC", 1, 1, |a| some(a.value(0).as_number().is_some())),
    function("ISEVEN", 1, 1, |a| some(a.integer(0)? % 2 == 0)),
    function("ISODD", 1, 1, |a| some(a.integer(0)? % 2 != 0)),
    function("CURRENCY", 1, 1, |a| some(a.value(0).convert(Type::Currency)?)),
    function("VALUE", 1, 1, |a| some(a.real(0)?)).keeping_blank(),
    function("CONVERT", 2, 2, |a| Type::named(&a.text(1)).map(|it| a.value(0).convert(it)).transpose()),
    function("MAX", 2, 2, |a| some(a.value(a.value(0).compare(a.value(1))?.is_lt().into()).clone())),
    function("MIN", 2, 2, |a| some(a.value(a.value(0).compare(a.value(1))?.is_gt().into()).clone())),
    function("ISAFTER", 2, ANY, |a| some(order(a)?.is_gt())),
    function("ISONORAFTER", 2, ANY, |a| some(order(a)?.is_ge())),
];

/// Of a row against another. Each three arguments are a value of both, and a direction.
fn order(a: &Arguments) -> Result<Ordering> {
    for start in (0..a.0.len()).step_by(3) {
        let order = a.value(start).compare(a.value(start + 1))?;
        if order.is_ne() {
            let is_descending = ["DESC", "0", "FALSE"].contains(&a.text(start + 2).as_ref());
            return Ok(if is_descending { order.reverse() } else { order });
        }
    }
    Ok(Ordering::Equal)
}
