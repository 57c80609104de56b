//! `parse-kv`.

use crate::expressions::Site;
use crate::{Binder, Scalar, Scope, Table};
use kql_syntax::ast::{Expr, Options, Schema};
use kql_values::{Error, Result, Type, Value};

struct Grammar {
    /// Between pairs, and between a key and its value. Without them, anything but a letter or a digit separates.
    delimiters: Option<(String, String)>,
    quotes: Vec<(char, char)>,
    escapes: Vec<char>,
    is_greedy: bool,
}

type Pairs = Vec<(String, String)>;

impl Binder<'_> {
    pub(super) fn parse_pairs(
        &mut self,
        table: &mut Table,
        subject: &Expr,
        keys: &Schema,
        options: &Options,
        scope: &Scope,
    ) -> Result<()> {
        let all = |name: &'static str| options.0.iter().filter(move |it| it.0 == name).filter_map(|it| it.1.as_str());
        let delimiter = |name| options.text(name).filter(|it| !it.is_empty()).map(String::from);
        let grammar = Grammar {
            delimiters: delimiter("pair_delimiter").zip(delimiter("kv_delimiter")),
            quotes: all("quote").filter_map(|it| it.chars().next().zip(it.chars().last())).collect(),
            escapes: all("escape").flat_map(str::chars).collect(),
            is_greedy: options.flag("greedy") == Some(true),
        };
        let regex = options.text("regex").map(kql_values::regex).transpose()?;
        if regex.as_ref().is_some_and(|it| it.captures_len() != 3) {
            return Err(Error::semantic("The regular expression must have two capturing groups"));
        }
        let (subject, wanted) = (self.scalar(subject, &mut Site::over(table, scope))?, keys.clone());
        let found = subject.map(Type::Dynamic, move |text| {
            let (text, group) =
                (text.text(), |it: Option<regex::Match>| it.map_or("", |it| it.as_str()).trim().to_owned());
            let pairs = match &regex {
                Some(regex) => regex.captures_iter(&text).map(|it| (group(it.get(1)), group(it.get(2)))).collect(),
                None => grammar.pairs(&text),
            };
            Value::array(wanted.iter().map(|key| pairs.iter().find(|it| it.0 == key.0).map(|it| it.1.as_str())))
        });
        let found = self.define(table, "", &found).scalar();
        for (position, (name, data_type)) in keys.iter().enumerate() {
            let text = found.clone().index(Scalar::of(position))?.convert(Type::String);
            let column = self.define(
                table,
                name,
                &if *data_type == Type::Dynamic { text.parse_json() } else { text.convert(*data_type) },
            );
            table.put(column);
        }
        Ok(())
    }
}

impl Grammar {
    fn pairs(&self, mut rest: &str) -> Pairs {
        let mut all = Pairs::new();
        let Some((between, within)) = &self.delimiters else {
            let mut words = Vec::new();
            while let Some(start) =
                rest.find(|it: char| it.is_alphanumeric() || self.quotes.iter().any(|quote| quote.0 == it))
            {
                rest = &rest[start..];
                words.push(self.token(&mut rest, |it| !it.starts_with(char::is_alphanumeric)));
            }
            return words.windows(2).map(|it| (it[0].clone(), it[1].clone())).collect();
        };
        while !rest.is_empty() {
            let key = self.token(&mut rest, |it| it.starts_with(between) || it.starts_with(within));
            if let Some(after) = rest.strip_prefix(within) {
                rest = after;
                all.push((key, self.token(&mut rest, |it| it.starts_with(between))));
            } else if let Some((_, value)) = all.last_mut().filter(|_| self.is_greedy) {
                *value = format!("{value}{between}{key}").trim().into();
            }
            rest = rest.split_once(between).map_or("", |it| it.1);
        }
        all
    }

    /// What is in quotes, or else all up to where it ends.
    fn token(&self, rest: &mut &str, ends: impl Fn(&str) -> bool) -> String {
        let start = if ends(rest) { *rest } else { rest.trim_start() };
        let Some((opening, closing)) = self.quotes.iter().find(|it| start.starts_with(it.0)) else {
            let word;
            (word, *rest) =
                rest.split_at(rest.char_indices().find(|it| ends(&rest[it.0..])).map_or(rest.len(), |it| it.0));
            return word.trim().into();
        };
        let (mut characters, mut content) = (start[opening.len_utf8()..].chars(), String::new());
        while let Some(character) = characters.next() {
            let is_escape = self.escapes.contains(&character)
                && (character != *closing || characters.as_str().starts_with(*closing));
            if character == *closing && !is_escape {
                break;
            }
            content.extend(if is_escape { characters.next() } else { Some(character) });
        }
        *rest = characters.as_str();
        content.trim().into()
    }
}
