//! Scripts: batches with `GO` lines between them. A `GO` inside a comment, a text or a name separates nothing.

use crate::lexer::{comment_length, count_lines, is_space, quoted_length};

/// The batches between a script's `GO` lines, each with the number of its first line. `GO 3` gives its batch three
/// times, and blank batches are left out. The repeats are not stored, since a short script can ask for millions.
pub fn split_script(text: &str) -> impl Iterator<Item = (u32, &str)> {
    let text = text.trim_start_matches('\u{feff}');
    let mut batches = Vec::new();
    let (mut start, mut at, mut line) = (0, 0, 1);
    let mut add = |batch, line, count| {
        if !str::chars(batch).all(is_space) {
            batches.push(std::iter::repeat_n((line, batch), count));
        }
    };
    while at < text.len() {
        let end = at + line_length(&text[at..]);
        if let Some(count) = separator(&text[at..end]) {
            add(&text[start..at], line, count.into());
            line += count_lines(&text[start..end]);
            start = end;
        }
        at = end;
    }
    add(&text[start..], line, 1);
    batches.into_iter().flatten()
}

/// Up to and with the first line end that is outside comments and quotes.
fn line_length(text: &str) -> usize {
    let mut at = 0;
    while let Some(found) = text[at..].find(['\n', '\'', '"', '[', '-', '/']) {
        at += found;
        let rest = &text[at..];
        at += match rest.as_bytes() {
            [b'\n', ..] => return at + 1,
            [b'-', b'-', ..] => rest.find('\n').unwrap_or(rest.len()),
            [b'/', b'*', ..] => comment_length(rest).unwrap_or(rest.len()),
            [b'-' | b'/', ..] => 1,
            _ => quoted_length(rest).unwrap_or(rest.len()),
        };
    }
    text.len()
}

/// How often the batch before this line runs, if the line is a `GO`.
fn separator(line: &str) -> Option<u16> {
    let line = skip_comments(line);
    let rest = line.get(..2).filter(|word| word.eq_ignore_ascii_case("GO")).map(|_| &line[2..])?;
    if rest.starts_with(|it: char| it.is_ascii_digit()) {
        return None;
    }
    let rest = skip_comments(rest);
    let (count, rest) = rest.split_at(rest.find(|it: char| !it.is_ascii_digit()).unwrap_or(rest.len()));
    let rest = skip_comments(rest.strip_prefix(';').unwrap_or(rest));
    if !rest.is_empty() && !rest.starts_with("--") {
        return None;
    }
    if count.is_empty() { Some(1) } else { count.parse().ok() }
}

fn skip_comments(mut text: &str) -> &str {
    loop {
        text = text.trim_start_matches(is_space);
        match text.starts_with("/*").then(|| comment_length(text)).flatten() {
            Some(length) => text = &text[length..],
            None => return text,
        }
    }
}
