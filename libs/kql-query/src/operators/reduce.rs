//! `reduce`: patterns of strings, with `*` for their rare terms.

use crate::{Binder, Scalar, Table};
use indexmap::IndexMap;
use kql_syntax::ast::Options;
use kql_values::{Error, Result, Type, Value};
use std::collections::{HashMap, HashSet};

impl Binder<'_> {
    pub(super) fn reduce(&mut self, table: Table, subject: Scalar, options: &Options) -> Result<Table> {
        if let Some(kind) = options.text("kind") {
            return Err(Error::unsupported(format_args!("'reduce' of the kind '{kind}'")));
        }
        let threshold = options.get("threshold").and_then(Value::as_real).unwrap_or(0.1);
        let separators = options.text("characters").unwrap_or_default().to_owned();
        let schema = [("Pattern", Type::String), ("Count", Type::Long), ("Representative", Type::String)];
        Ok(self.reshape(
            table,
            &[subject.convert(Type::String)],
            &schema.map(|it| (it.0.into(), it.1)).into(),
            move |rows, sink| {
                let is_separator = |it: char| !it.is_alphanumeric() || separators.contains(it);
                let (texts, mut counts) =
                    (Vec::from_iter(rows.iter().filter_map(|it| it[0].as_str())), HashMap::<_, f64>::new());
                texts
                    .iter()
                    .flat_map(|it| HashSet::<&str>::from_iter(it.split(is_separator)))
                    .for_each(|it| *counts.entry(it).or_default() += 1.0);
                let mut patterns = IndexMap::<String, (usize, &str)>::new();
                for text in &texts {
                    let (mut pattern, mut between) = (String::new(), "");
                    for piece in text.split_inclusive(is_separator) {
                        let (term, separator) = piece.split_at(piece.find(is_separator).unwrap_or(piece.len()));
                        if term.is_empty() || counts[term] > threshold * texts.len() as f64 {
                            pattern.extend([between, term]);
                        } else if !pattern.ends_with('*') {
                            pattern.push('*');
                        }
                        between = if pattern.ends_with('*') { "" } else { separator };
                    }
                    let entry = if pattern == "*" { ("others".into(), "") } else { (pattern + between, *text) };
                    patterns.entry(entry.0).or_insert((0, entry.1)).0 += 1;
                }
                patterns.sort_by(|_, a, _, b| b.0.cmp(&a.0));
                patterns.into_iter().try_for_each(|(pattern, (count, example))| {
                    sink.push([pattern.into(), count.into(), example.into()])
                })
            },
        ))
    }
}
