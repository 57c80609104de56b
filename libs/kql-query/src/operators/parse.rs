//! `parse` and `parse-where`, as one regular expression.

use crate::expressions::{Site, call};
use crate::{Binder, Scalar, Scope, Table};
use kql_syntax::ast::{Expr, Options, Piece};
use kql_values::{Error, Result, Type};

impl Binder<'_> {
    pub(super) fn parse(
        &mut self,
        table: &mut Table,
        subject: &Expr,
        pieces: &[Piece],
        is_filter: bool,
        options: &Options,
        scope: &Scope,
    ) -> Result<()> {
        let kind = options.text("kind").unwrap_or("simple");
        let pattern = pattern(pieces, kind, options.text("flags").unwrap_or_default())?;
        let regex = kql_values::regex(&pattern)?;
        let subject = self.scalar(subject, &mut Site::over(table, scope))?.convert(Type::String);
        let subject = self.define(table, "", &subject).scalar();
        let (mut columns, mut are_typed) = (Vec::new(), Vec::new());
        for (position, piece) in pieces.iter().enumerate() {
            let Piece::Column(name, data_type) = piece else { continue };
            let group = regex.capture_names().position(|it| it == Some(&format!("piece{position}")));
            let text = call("extract", vec![Scalar::of(pattern.as_str()), Scalar::of(group), subject.clone()])?;
            let column = self.define(
                table,
                name,
                &if *data_type == Type::Dynamic { text.parse_json() } else { text.convert(*data_type) },
            );
            are_typed.extend(
                (kind != "relaxed" && *data_type != Type::String).then(|| column.scalar().null_test().negated()),
            );
            columns.push(column);
        }
        let is_whole = Scalar::connect(are_typed, false);
        if is_filter {
            self.filter(table, &Scalar::connect(vec![subject.matches(Scalar::of(pattern))?, is_whole.clone()], false));
        }
        for column in columns {
            let value = Scalar::case(vec![(is_whole.clone(), column.scalar())], Scalar::null(column.data_type));
            let column = self.define(table, &column.name, &value);
            table.put(column);
        }
        Ok(())
    }
}

fn pattern(pieces: &[Piece], kind: &str, flags: &str) -> Result<String> {
    let mut pattern = match kind {
        "simple" | "relaxed" => "(?s)^".to_owned(),
        "regex" if flags.is_empty() => String::new(),
        "regex" => format!("(?{flags})"),
        other => return Err(Error::semantic(format_args!("There is no kind of parse '{other}'"))),
    };
    for (position, piece) in pieces.iter().enumerate() {
        let next = pieces.get(position + 1);
        pattern += &match piece {
            Piece::Anything => ".*?".into(),
            Piece::Text(text) if kind == "regex" => format!("(?:{text})"),
            Piece::Text(text) => regex::escape(text),
            Piece::Column(_, data_type) => {
                let is_delimited = kind != "regex" && matches!(next, Some(Piece::Text(_)));
                let content = match data_type {
                    _ if is_delimited => ".*?",
                    Type::Int | Type::Long => r"(?-U:-?\d+)",
                    Type::Real | Type::Decimal => r"(?-U:[-+]?\d*\.?\d+(?:[eE][-+]?\d+)?)",
                    Type::Bool => "(?i:true|false|0|1)",
                    Type::Guid => "[0-9a-fA-F-]{36}",
                    Type::TimeSpan => r"(?-U:-?[\d.:]+[a-z]*)",
                    Type::DateTime if matches!(next, Some(Piece::Anything)) => r"(?-U:[\d/-]+(?:[T ][\d:.]+Z?)?)",
                    _ if next.is_none() => "(?-U:.*)",
                    _ if kind == "regex" => ".*",
                    _ => ".*?",
                };
                let is_optional = kind == "relaxed" && !is_delimited;
                format!("(?P<piece{position}>{content}){}", if is_optional { "?" } else { "" })
            }
        };
    }
    Ok(pattern)
}
