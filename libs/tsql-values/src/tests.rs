//! Properties, over values from a seeded generator. The behaviour is in `e2e/tsql/cases/values-*.slt`.

use crate::time::{DAY, MAX_OFFSET, Moment, days_of};
use crate::*;
use fastrand::Rng;
use std::rc::Rc;

const NAMES: &str = "bit tinyint smallint int bigint decimal numeric smallmoney money real float date time \
    smalldatetime datetime datetime2 datetimeoffset char varchar nchar nvarchar binary varbinary uniqueidentifier";

/// Pieces of what the functions read: numbers, dates, patterns, formats, paths and JSON.
#[rustfmt::skip]
const PIECES: &[&str] = &[
    "", " ", "0", "1", "12", "2024", "99999999999", "-", "+", ".", ",", ":", "/", "e", "T", "Z", "Jan", "PM", "$", "%",
    "_", "[", "]", "^", "\\", "{", "}", "\"", "\"a\"", "a", "*", "#", "(", ")", "u", "d", "s", "'", ";", "é", "ß", "😀",
    "\0", "\u{301}", "strict ", "append ", "2024-02-29", "23:59:59.9999999", "{\"a\":[1,{\"a\":null}]}", "$.a", "UTC",
];

const PARTS: &[&str] = &["yy", "q", "m", "dy", "d", "wk", "isowk", "dw", "hh", "mi", "s", "ms", "mcs", "ns", "tz"];

fn settings() -> Rc<Settings> {
    Rc::new(Settings::new(CollationName::SQL_DEFAULT, || 4))
}

fn pick<T: Copy>(rng: &mut Rng, all: &[T]) -> T {
    all[rng.usize(..all.len())]
}

fn any_type(rng: &mut Rng) -> SqlType {
    let names: Vec<&str> = NAMES.split_whitespace().chain(["int", "varchar", "nvarchar"].repeat(6)).collect();
    loop {
        let sizes = [0, 1].map(|_| pick(rng, &[None, Some(0), Some(1), Some(3), Some(7), Some(38), Some(4000)]));
        let collation =
            pick(rng, &[CollationName::BINARY, CollationName::CASE_INSENSITIVE, CollationName::SQL_DEFAULT]);
        if let Ok(Some(data_type)) = SqlType::named(pick(rng, &names), &sizes[..rng.usize(..3)], 30, collation) {
            return data_type;
        }
    }
}

/// It favours the ends of the type's range.
fn any_value(rng: &mut Rng, data_type: SqlType) -> Value {
    let mut between = |low: i128, high: i128| {
        let choices =
            [low, high, rng.i128(low..=high), rng.i128(-3..12).clamp(low, high), rng.i128(-3..12).clamp(low, high)];
        pick(rng, &choices)
    };
    let made = match data_type {
        SqlType::Guid => Some(rng.u128(..).to_be_bytes().to_vec().into()),
        _ if data_type.is_exact() => data_type.pack(between(data_type.limits().0, data_type.limits().1)),
        _ if data_type.is_float() => {
            data_type.pack_float(between(-999, 999) as f64 * pick(rng, &[1.0, 0.37, 1e-310, 1e18, 1e305]))
        }
        _ if data_type.is_temporal() => {
            let ticks = between((days_of(data_type).start * DAY).into(), (days_of(data_type).end * DAY - 1).into());
            Moment { ticks: ticks as i64, offset: rng.i64(-MAX_OFFSET..=MAX_OFFSET) }.to(data_type)
        }
        _ => {
            let text: String = (0..rng.usize(..7)).map(|_| pick(rng, PIECES)).collect();
            let from = SqlType::nvarchar(None, data_type.collation().unwrap_or(CollationName::BINARY));
            cast(from, text.into(), data_type, None).ok()
        }
    };
    made.unwrap_or_default()
}

fn cast(from: SqlType, value: Value, to: SqlType, style: Option<i64>) -> Result<Value> {
    let style = style.map(|style| Operand { constant: Some(style.into()), ..SqlType::Int.into() });
    let operands: Vec<Operand> = [from.into()].into_iter().chain(style).collect();
    (convert(&operands, to, Conversion::Explicit, &settings())?.run)(&[value])
}

#[test]
fn values_come_back_from_text_and_from_binary_data() {
    let (mut rng, text) = (Rng::with_seed(1), SqlType::nvarchar(None, CollationName::BINARY));
    for _ in 0..5_000 {
        let own = any_type(&mut rng);
        let value = any_value(&mut rng, own);
        let style = if own.is_float() { 3 } else { 126 };
        let is_by_text = !own.is_binary() && !own.is_text() && value != Value::Float(-0.0);
        let ways =
            [(text, Some(style), is_by_text), (SqlType::varbinary(None), None, !own.is_float() && !own.is_text())];
        for (through, style, _) in ways.into_iter().filter(|(_, _, applies)| *applies) {
            let there = cast(own, value.clone(), through, style).unwrap();
            assert_eq!(cast(through, there.clone(), own, None).as_ref(), Ok(&value), "{own} through {there:?}");
        }
    }
}

#[test]
fn collations_come_back_from_their_names() {
    for collation in CollationName::all() {
        assert_eq!(CollationName::parse(&collation.to_string().to_lowercase()), Ok(collation));
    }
}

/// Whatever the operands, the outcome is an error or a value of the result's type.
#[test]
fn nothing_panics_or_outgrows_its_type() {
    let (mut rng, settings) = (Rng::with_seed(2), settings());
    let entries: Vec<_> = library::MODULES.into_iter().flatten().collect();
    let symbols = ["+", "-", "*", "/", "%", "&", "|", "^", "~", "<<", ">>", "||", "AT TIME ZONE"];
    for _ in 0..30_000 {
        let ((name, counts, _), kind) = (pick(&mut rng, &entries), rng.u8(..12));
        let count = if kind < 6 { rng.usize(*counts.start()..=*counts.end().min(&(counts.start() + 4))) } else { 2 };
        let mut operands: Vec<Operand> = (0..count).map(|_| any_type(&mut rng).into()).collect();
        let mut values: Vec<Value> = operands.iter().map(|it| any_value(&mut rng, it.data_type)).collect();
        if kind < 6 && name.starts_with("DATE") && !name.ends_with("PARTS") {
            (operands[0], values[0]) = (SqlType::Text(settings.text()).into(), pick(&mut rng, PARTS).into());
        } else if kind == 6 || kind == 7 {
            (operands[1], values[1]) =
                (SqlType::Int.into(), pick(&mut rng, &[0, 1, 2, 9, 103, 112, 127, 130, 131]).into());
        }
        for (at, (operand, value)) in operands.iter_mut().zip(&values).enumerate() {
            operand.is_literal = rng.bool();
            operand.constant = (operand.is_literal || at == 0).then(|| value.clone());
        }
        let resolved = match kind {
            0..6 => function(name, &operands, None, &settings).map(Option::unwrap),
            6 | 7 => convert(&operands, any_type(&mut rng), Conversion::Explicit, &settings),
            8 => like(&operands, &settings),
            9 => parse(&operands[..1], any_type(&mut rng), false, &settings),
            _ => operator(pick(&mut rng, &symbols), &operands, &settings),
        };
        let Ok(resolved) = resolved else { continue };
        if let Ok(value) = (resolved.run)(&values) {
            assert!(fits(resolved.result, &value), "{kind} {name} of {operands:?} {values:?} gave {value:?}");
        }
    }
}

fn fits(data_type: SqlType, value: &Value) -> bool {
    match (data_type, value) {
        (_, Value::Null) => true,
        (SqlType::Text(kind), Value::Text(text)) => kind.encoding().size(text) <= kind.capacity(),
        (_, Value::Bytes(bytes)) => !data_type.is_text() && bytes.len() <= data_type.stored_size(),
        (_, Value::Float(float)) => data_type.pack_float(*float).as_ref() == Some(value),
        _ if data_type.is_temporal() => Moment::of(data_type, value).to(data_type).as_ref() == Some(value),
        _ => data_type.is_exact() && data_type.pack(access::Access::exact(value)).as_ref() == Some(value),
    }
}
