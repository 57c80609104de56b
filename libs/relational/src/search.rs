//! Looks for one text in others: anywhere, at an end, or as a term, which is a whole run of letters and digits.

use memchr::memmem::Finder;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub struct Search {
    pub needle: String,
    /// Where a match must start.
    pub start: Edge,
    pub end: Edge,
    pub ignores_case: bool,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub enum Edge {
    Anywhere,
    /// Not between two letters or digits.
    Term,
    Text,
}

pub struct Searcher {
    search: Search,
    finder: Finder<'static>,
    is_ascii: bool,
    lowered: String,
}

impl Search {
    pub fn searcher(mut self) -> Searcher {
        if self.ignores_case {
            self.needle = self.needle.chars().flat_map(char::to_lowercase).collect();
        }
        let (finder, is_ascii) = (Finder::new(&self.needle).into_owned(), self.needle.is_ascii());
        Searcher { search: self, finder, is_ascii, lowered: String::new() }
    }
}

impl Searcher {
    pub fn is_in(&mut self, text: &str) -> bool {
        let Search { needle, start, end, ignores_case } = &self.search;
        let text = match ignores_case {
            false => text,
            true if self.is_ascii && text.len() < needle.len() => return false,
            true => {
                self.lowered.clear();
                if self.is_ascii {
                    self.lowered.push_str(text);
                    self.lowered.make_ascii_lowercase();
                } else {
                    self.lowered.extend(text.chars().flat_map(char::to_lowercase));
                }
                &self.lowered
            }
        };
        let fits = |at: usize| start.is_at(text, at, 0) && end.is_at(text, at + needle.len(), text.len());
        match (start, end) {
            (Edge::Text, _) => text.starts_with(needle.as_str()) && fits(0),
            (_, Edge::Text) => text.ends_with(needle.as_str()) && fits(text.len() - needle.len()),
            _ => {
                // Matches may overlap, and only a later one may have the right edges.
                let mut from = 0;
                while let Some(at) = text.as_bytes().get(from..).and_then(|rest| self.finder.find(rest)) {
                    if fits(from + at) {
                        return true;
                    }
                    from += at + 1;
                }
                false
            }
        }
    }
}

impl Edge {
    fn is_at(self, text: &str, place: usize, limit: usize) -> bool {
        match self {
            Self::Anywhere => true,
            Self::Text => place == limit,
            Self::Term => text.split_at_checked(place).is_some_and(|(before, after)| {
                !(before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric))
            }),
        }
    }
}
