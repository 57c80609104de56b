//! Matches texts against `%` and `_`. Each run between two `%` is taken at its first place, so nothing backtracks.

use arrow::array::{BooleanArray, StringViewArray};
use memchr::memmem::Finder;

/// Characters, with `None` for `_`.
type Run = Vec<Option<char>>;

pub fn like(texts: &StringViewArray, pattern: &str) -> BooleanArray {
    let (mut runs, mut run, mut characters) = (Vec::new(), Run::new(), pattern.chars());
    while let Some(character) = characters.next() {
        match character {
            '%' => runs.push(std::mem::take(&mut run)),
            '_' => run.push(None),
            '\\' => run.push(characters.next().or(Some('\\'))),
            _ => run.push(Some(character)),
        }
    }
    let Some((first, middle)) = runs.split_first() else {
        return BooleanArray::from_unary(texts, |text| after(text, &run) == Some(""));
    };
    let plain = |run: &Run| run.iter().copied().collect::<Option<String>>();
    let finders = Vec::from_iter(middle.iter().map(|it| plain(it).map(|it| Finder::new(&it).into_owned())));
    BooleanArray::from_unary(texts, |text| {
        let between = after(text, first).and_then(|rest| before(rest, &run));
        let find = |rest, (run, finder)| after_first(rest, run, finder);
        between.and_then(|rest| middle.iter().zip(&finders).try_fold(rest, find)).is_some()
    })
}

fn after<'a>(text: &'a str, run: &Run) -> Option<&'a str> {
    let mut rest = text.chars();
    run.iter().all(|wanted| fits(*wanted, rest.next())).then_some(rest.as_str())
}

fn before<'a>(text: &'a str, run: &Run) -> Option<&'a str> {
    let mut rest = text.chars();
    run.iter().rev().all(|wanted| fits(*wanted, rest.next_back())).then_some(rest.as_str())
}

fn fits(wanted: Option<char>, found: Option<char>) -> bool {
    found.is_some() && (wanted.is_none() || wanted == found)
}

fn after_first<'a>(text: &'a str, run: &Run, finder: &Option<Finder>) -> Option<&'a str> {
    match finder {
        Some(finder) => text.get(finder.find(text.as_bytes())? + finder.needle().len()..),
        None => text.char_indices().find_map(|(start, _)| after(&text[start..], run)),
    }
}
