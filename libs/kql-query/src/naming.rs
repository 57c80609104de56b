//! The names that Kusto gives to columns that have none.

use crate::Column;
use kql_syntax::ast::{Expr, Kind};

/// Their result is named as their first argument is.
const TRANSPARENT: &str = "abs acos asin atan bin bin_at bin_auto binary_and binary_not binary_or binary_shift_left \
    binary_shift_right binary_xor ceiling cos cot exp exp10 exp2 floor format_bytes format_datetime format_timespan log \
    log10 log2 parse_csv parse_json parse_xml pow round series_fill_backward series_fill_const series_fill_forward \
    series_fill_linear series_fir series_iir series_outliers sin split sqrt startofday startofmonth startofweek \
    startofyear tan tobool toboolean todatetime todecimal todouble todynamic toguid tohex toint tolong toreal tostring \
    totimespan";
/// Their result is named with a prefix before their first argument's name.
const PREFIXED: [(&str, &str); 6] = [
    ("strlen", "strlen"),
    ("string_size", "string_size"),
    ("dcount_hll", "dcount_hll"),
    ("percentile_tdigest", "percentile_tdigest"),
    ("repeat", "repeat"),
    ("treepath", "tree"),
];

pub fn default_name(expr: &Expr) -> Option<String> {
    match &expr.kind {
        Kind::Name(name) => Some(name.clone()),
        Kind::Member(owner, key) => Some(format!("{}_{}", default_name(owner)?, key.name()?)),
        Kind::Index(owner, key) => match &key.kind {
            Kind::Literal(key, _) => Some(format!("{}_{}", default_name(owner)?, key.text())),
            _ => default_name(owner),
        },
        Kind::Call(name, _) if name == "ingestion_time" => Some("$IngestionTime".into()),
        Kind::Call(name, arguments) => match &arguments.first()?.value {
            Expr { kind: Kind::Literal(column, _), .. } if name == "column_ifexists" => Some(column.text().into()),
            first => derived_name(name, default_name(first)?),
        },
        _ => None,
    }
}

/// Of a function's result, from that of its first argument.
pub fn derived_name(function: &str, first: String) -> Option<String> {
    let prefixed = PREFIXED.iter().find(|it| it.0 == function).map(|it| format!("{}_{first}", it.1));
    prefixed.or(TRANSPARENT.split(' ').any(|it| it == function).then_some(first))
}

/// The name, or else it with the lowest number that is free. No name gives `Column1` and so on.
pub fn unique(name: Option<&str>, taken: &[Column]) -> String {
    let numbered = (1..).map(|it| format!("{}{it}", name.unwrap_or("Column")));
    name.map(Into::into)
        .into_iter()
        .chain(numbered)
        .find(|name| taken.iter().all(|it| it.name != *name))
        .unwrap_or_default()
}

/// `*` stands for any text.
pub fn is_like(name: &str, pattern: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return name == pattern };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = name.strip_prefix(start).and_then(|it| it.strip_suffix(end));
    inner.and_then(|inner| middle.split('*').try_fold(inner, |left, piece| Some(left.split_once(piece)?.1))).is_some()
}
