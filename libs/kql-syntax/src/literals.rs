//! Literals, types, schemas and `name=value` settings.

use crate::ast::{Options, Schema};
use crate::cursor::{Parser, is_name_part};
use kql_values::{Bag, Error, Result, Type, Value, time};

impl Parser<'_> {
    pub fn is_at_string(&self) -> bool {
        let rest = self.rest().strip_prefix(['h', 'H']).unwrap_or(self.rest());
        rest.strip_prefix('@').unwrap_or(rest).starts_with(['"', '\''])
            || rest.starts_with("```")
            || rest.starts_with("~~~")
    }

    /// Strings that follow each other are one.
    pub fn string(&mut self) -> Result<String> {
        let mut text = self.one_string()?;
        while self.is_at_string() {
            text += &self.one_string()?;
        }
        Ok(text)
    }

    pub fn one_string(&mut self) -> Result<String> {
        if !self.is_at_string() {
            return self.expected("a string");
        }
        let mut text = String::new();
        let rest = unquote(self.rest().trim_start_matches(['h', 'H']), &mut text);
        let rest = rest.ok_or_else(|| Error::syntax("The string has no closing quote").at(self.at))?;
        self.advance(self.rest().len() - rest.len());
        Ok(text)
    }

    pub fn literal(&mut self) -> Result<Option<(Value, Type)>> {
        if self.is_at_string() {
            return Ok(Some((self.string()?.into(), Type::String)));
        }
        if self.word().is_empty()
            && self.rest().strip_prefix('.').unwrap_or(self.rest()).starts_with(|it: char| it.is_ascii_digit())
        {
            return self.number().map(|it| Some((it.clone(), it.data_type())));
        }
        if let Some(word) = self.eat_any(&["true", "True", "TRUE", "false", "False", "FALSE"]) {
            return Ok(Some((word.eq_ignore_ascii_case("true").into(), Type::Bool)));
        }
        let Some(data_type) = self.attempt(|it| it.data_type().ok().filter(|_| it.is_at("("))) else { return Ok(None) };
        let value = if data_type == Type::Dynamic {
            let value = self.then("(", Self::dynamic)?;
            self.expect(")")?;
            value
        } else {
            let Some((inside, _)) = self.rest()[1..].split_once(')') else { return self.expected("a literal and ')'") };
            let text = inside.trim().trim_matches(['"', '\'']);
            let value = Value::from(text).convert(data_type);
            if value.is_null() && !["null", ""].contains(&text) {
                return Err(Error::syntax(format_args!("'{text:.60}' is not a {data_type} literal")).at(self.at));
            }
            self.advance(inside.len() + 2);
            if text == "null" { Value::null_of(data_type) } else { value }
        };
        Ok(Some((value, data_type)))
    }

    fn number(&mut self) -> Result<Value> {
        let (rest, at) = (self.rest(), self.at);
        let digits = |from: usize| from + rest[from..].bytes().take_while(u8::is_ascii_digit).count();
        let mut end = digits(0);
        if rest[end..].starts_with('.') && !rest[end..].starts_with("..") {
            end = digits(end + 1);
        }
        let exponent = end + if rest[end..].get(1..2).is_some_and(|it| "+-".contains(it)) { 2 } else { 1 };
        if rest[end..].starts_with(['e', 'E']) && digits(exponent) > exponent {
            end = digits(exponent);
        }
        let suffix = rest[end..].split(|it| !is_name_part(it)).next().unwrap_or_default();
        let text = self.advance(end + suffix.len());
        let text = text.strip_suffix(['L', 'l']).filter(|_| suffix.len() == 1).unwrap_or(text);
        let data_type = match suffix {
            "" if text.contains(['.', 'e', 'E']) => Type::Real,
            _ if time::unit(suffix).is_some() => Type::TimeSpan,
            _ => Type::Long,
        };
        let value = Some(Value::from(text).convert(data_type)).filter(|it| !it.is_null());
        value.ok_or_else(|| Error::syntax(format_args!("'{text:.60}' is not a number that fits a {data_type}")).at(at))
    }

    /// JSON, in which any literal may stand.
    fn dynamic(&mut self) -> Result<Value> {
        self.nested(|it| {
            if it.is_at("[") {
                return it.enclosed("[]", Self::dynamic).map(Value::from);
            }
            if it.is_at("{") {
                let entries = it.enclosed("{}", |it| Ok((it.string()?, it.then(":", Self::dynamic)?)))?;
                return Ok(Bag::from_iter(entries).into());
            }
            if it.eat("null") {
                return Ok(Value::Null);
            }
            let is_negative = it.eat_any(&["-", "+"]) == Some("-");
            match (it.literal()?, is_negative) {
                (Some((value, _)), false) => Ok(value),
                (Some((Value::Long(number), _)), true) => Ok(number.wrapping_neg().into()),
                (Some((Value::Real(number), _)), true) => Ok((-number).into()),
                (Some((Value::TimeSpan(ticks), _)), true) => Ok(Value::TimeSpan(ticks.wrapping_neg())),
                _ => it.expected("a literal"),
            }
        })
    }

    pub fn data_type(&mut self) -> Result<Type> {
        let word = self.word();
        let word = if word == "System" { self.run(|it| is_name_part(it) || it == '.') } else { word };
        let Some(data_type) = Type::named(word) else { return self.expected("a type") };
        self.advance(word.len());
        Ok(data_type)
    }

    pub fn column(&mut self) -> Result<(String, Type)> {
        Ok((self.name()?, self.then(":", Self::data_type)?))
    }

    pub fn schema(&mut self) -> Result<Schema> {
        self.enclosed("()", Self::column)
    }

    /// Columns among which `*` may stand, and whether it does.
    pub fn open_schema(&mut self) -> Result<(Schema, bool)> {
        let all = self.enclosed("()", |it| (!it.eat("*")).then(|| it.column()).transpose())?;
        let has_star = all.contains(&None);
        Ok((all.into_iter().flatten().collect(), has_star))
    }

    pub fn setting_name(&mut self) -> Result<String> {
        match self.run(|it| is_name_part(it) || it == '.') {
            "" if self.is_at_string() => self.string(),
            "" => self.name(),
            name => Ok(self.advance(name.len()).into()),
        }
    }

    pub fn setting_value(&mut self) -> Result<Value> {
        if let Some(value) = self.attempt(|it| it.bracketed_name().map(Value::from).or_else(|| it.dynamic().ok())) {
            return Ok(value);
        }
        match self.keyword() {
            "" => self.expected("a value"),
            word => Ok(self.advance(word.len()).into()),
        }
    }

    /// Reads the settings that are here and are hints or among `names`.
    pub fn options(&mut self, names: &[&str], options: &mut Options) -> Result<()> {
        let is_known = |name: &String| name.starts_with("hint.") || names.contains(&name.as_str());
        while let Some(name) =
            self.attempt(|it| it.setting_name().ok().filter(|name| is_known(name) && it.eat_equals()))
        {
            options.0.push((name, self.setting_value()?));
        }
        Ok(())
    }

    /// Reads any `with (name = value, ...)`. A name that has no `=` adds to the list before it.
    pub fn properties(&mut self, options: &mut Options) -> Result<()> {
        if self.attempt(|it| (it.eat("with") && it.is_at("(")).then_some(())).is_none() {
            return Ok(());
        }
        let entries = self.enclosed("()", |it| Ok((it.setting_name()?, it.after("=", Self::setting_value)?)))?;
        for (name, value) in entries {
            match (value, options.0.last_mut()) {
                (Some(value), _) => options.0.push((name, value)),
                (None, Some((_, list))) => *list = [list.elements(), &[name.into()]].concat().into(),
                (None, None) => return self.expected("'=' in the properties"),
            }
        }
        Ok(())
    }
}

/// Adds the string that `source` starts with to `text`, and gives what follows it.
fn unquote<'a>(source: &'a str, text: &mut String) -> Option<&'a str> {
    if let Some(fence) = ["```", "~~~"].into_iter().find(|it| source.starts_with(it)) {
        let (inside, rest) = source[fence.len()..].split_once(fence)?;
        text.push_str(inside);
        return Some(rest);
    }
    let is_verbatim = source.starts_with('@');
    let mut letters = source[usize::from(is_verbatim)..].chars();
    let quote = letters.next()?;
    loop {
        text.push(match letters.next()? {
            '\n' => return None,
            letter if letter == quote && is_verbatim && letters.as_str().starts_with(quote) => letters.next()?,
            letter if letter == quote => return Some(letters.as_str()),
            '\\' if !is_verbatim => match letters.next()? {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                'a' => '\u{7}',
                'b' => '\u{8}',
                'f' => '\u{c}',
                'v' => '\u{b}',
                '0' => '\0',
                mark @ ('x' | 'u' | 'U') => {
                    let count = if mark == 'x' {
                        2
                    } else if mark == 'u' {
                        4
                    } else {
                        8
                    };
                    let code = u32::from_str_radix(&String::from_iter(letters.by_ref().take(count)), 16).ok()?;
                    char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER)
                }
                other => other,
            },
            letter => letter,
        });
    }
}
