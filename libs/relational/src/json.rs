//! Finds a value in JSON text, and builds no tree. Text that is not JSON gives some answer or none, and never a panic.

use serde::{Deserialize, Serialize};
use std::borrow::Cow;

#[derive(Clone, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub enum JsonStep {
    /// Of two alike, the first.
    Key(String),
    /// From the end if negative.
    Index(i64),
}

/// `None` for a path that leads nowhere, or to `null`.
pub fn at<'a>(text: &'a str, path: &[JsonStep]) -> Option<&'a str> {
    let mut members = Members::default();
    let found = path.iter().try_fold(text.trim_ascii(), |text, step| {
        members = Members { text, place: 1 };
        match (step, text.as_bytes().first()?) {
            (JsonStep::Key(key), b'{') => loop {
                let (name, value) = (members.next()?, members.next()?);
                if is_named(name, key) {
                    break Some(value);
                }
            },
            (JsonStep::Index(index), b'[') => {
                let count = if *index < 0 { members.clone().count() as i64 } else { 0 };
                members.nth(usize::try_from(index + count).ok()?)
            }
            _ => None,
        }
    });
    found.filter(|it| *it != "null")
}

/// The content of a string, or a whole number or a boolean as it is written. `None` for anything else.
pub fn unquote(text: &str) -> Option<Cow<'_, str>> {
    let is_whole = |digits: &str| (1..19).contains(&digits.len()) && digits.bytes().all(|it| it.is_ascii_digit());
    match text.strip_prefix('"').and_then(|it| it.strip_suffix('"')) {
        Some(content) if !content.contains('\\') => Some(content.into()),
        Some(_) => serde_json::from_str::<String>(text).ok().map(Cow::Owned),
        None if matches!(text, "true" | "false") || is_whole(text.strip_prefix('-').unwrap_or(text)) => {
            Some(text.into())
        }
        None => None,
    }
}

fn is_named(name: &str, key: &str) -> bool {
    match name.len().checked_sub(key.len() + 2) {
        Some(0) => name.as_bytes()[1..=key.len()] == *key.as_bytes() && !key.contains('\\'),
        Some(_) => name.bytes().any(|it| it == b'\\') && unquote(name).is_some_and(|it| it == key),
        None => false,
    }
}

/// The elements of an array, or the names and values of an object by turns.
#[derive(Clone, Default)]
struct Members<'a> {
    text: &'a str,
    place: usize,
}

impl<'a> Iterator for Members<'a> {
    type Item = &'a str;

    #[inline]
    fn next(&mut self) -> Option<&'a str> {
        let (bytes, mut place, mut depth) = (self.text.as_bytes(), self.place, 0_usize);
        while matches!(bytes.get(place)?, b',' | b':' | ..=b' ') {
            place += 1;
        }
        let start = place;
        loop {
            let byte = *bytes.get(place)?;
            place += 1;
            match byte {
                b'"' => loop {
                    let byte = *bytes.get(place)?;
                    place += 1 + usize::from(byte == b'\\');
                    if byte == b'"' {
                        break;
                    }
                },
                b'[' | b'{' => depth += 1,
                b']' | b'}' => depth = depth.checked_sub(1)?,
                _ => {
                    while !matches!(bytes.get(place)?, b',' | b']' | b'}' | b'"' | b'[' | b'{' | ..=b' ') {
                        place += 1;
                    }
                }
            }
            if depth == 0 {
                self.place = place;
                return self.text.get(start..place);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::JsonStep::{Index, Key};
    use super::*;

    #[test]
    fn steps_pass_over_nested_values_and_escapes() {
        let text = r#" { "a" : [1, {"b":"]\""}, null, [2.5]], "\u00e9": true, "c":{} } "#;
        let a = |index| at(text, &[Key("a".into()), Index(index)]);
        assert_eq!([a(0), a(1), a(2), a(-1)], [Some("1"), Some(r#"{"b":"]\""}"#), None, Some("[2.5]")]);
        assert_eq!([a(4), a(-5), at(text, &[Key("b".into())])], [None; 3]);
        assert_eq!(at(text, &[Key("é".into())]), Some("true"));
        for end in 0..text.len() {
            assert!(at(&text[..end], &[Key("c".into()), Key("d".into())]).is_none());
        }
    }
}
