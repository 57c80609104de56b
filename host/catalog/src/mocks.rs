//! Answers that a project gives in place of an activity or a server.

use muslin_error::Error;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

#[derive(Default)]
pub struct Mocks {
    /// The first that matches answers.
    pub activities: Vec<Mock<ActivityPattern, Result<Value, Error>>>,
    pub requests: Vec<Mock<RequestPattern, Response>>,
    /// Plugins' requests, without their secrets. Only a test keeps them.
    pub sent: Option<Mutex<Vec<Sent>>>,
}

pub struct Mock<P, A> {
    pub pattern: P,
    /// In turn, and then the last one again.
    pub answers: Vec<A>,
    /// Where it was declared, and for what.
    pub label: String,
    /// A mock of a test has to be used. One of `muslin.toml` need not be, by every test.
    pub is_required: bool,
    pub hits: AtomicUsize,
}

pub struct ActivityPattern {
    pub name: Option<String>,
    pub activity_type: Option<String>,
}

pub struct RequestPattern {
    pub method: Option<String>,
    pub url: String,
    /// It has one in place of answers.
    pub recording: Option<Recording>,
}

pub struct Recording {
    pub path: std::path::PathBuf,
    /// Whether requests reach the real server, and are added to `exchanges`. Otherwise those are replayed.
    pub is_live: bool,
    pub exchanges: Mutex<Vec<Exchange>>,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Exchange {
    pub method: String,
    pub url: String,
    pub response: Response,
    #[serde(skip)]
    pub is_replayed: bool,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Response {
    pub status: u16,
    pub headers: BTreeMap<String, String>,
    pub body: String,
    /// Whether the body is no text, and so is in Base64.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub base64: bool,
}

pub struct Sent {
    pub method: String,
    pub url: String,
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

impl<P, A> Mock<P, A> {
    /// Counts as a hit.
    pub fn next_answer(&self) -> Option<&A> {
        self.answers.get(self.hits.fetch_add(1, Relaxed)).or(self.answers.last())
    }

    fn unused(&self) -> Option<&str> {
        (self.is_required && self.hits.load(Relaxed) == 0).then_some(&self.label)
    }
}

impl Mocks {
    pub fn of_activity(&self, name: &str, activity_type: &str) -> Option<&Result<Value, Error>> {
        let fits = |pattern: &Option<String>, text| pattern.as_ref().is_none_or(|it| fits_pattern(it, text));
        let mut all = self.activities.iter();
        all.find(|it| fits(&it.pattern.name, name) && fits(&it.pattern.activity_type, activity_type))?.next_answer()
    }

    /// The labels of those that had to be used, and were not.
    pub fn unused(&self) -> impl Iterator<Item = &str> {
        self.activities.iter().filter_map(Mock::unused).chain(self.requests.iter().filter_map(Mock::unused))
    }
}

/// Whether a request has this method, if one is given, and this URL. A pattern with no `?` ignores the query.
pub fn fits_request((method, pattern): (Option<&str>, &str), (sent_method, url): (&str, &str)) -> bool {
    let url = if pattern.contains('?') { url } else { url.split('?').next().unwrap_or(url) };
    method.is_none_or(|it| it.eq_ignore_ascii_case(sent_method))
        && fits_pattern(pattern.trim_end_matches('/'), url.trim_end_matches('/'))
}

/// `*` stands for any text, and letter case is ignored.
fn fits_pattern(pattern: &str, text: &str) -> bool {
    let (pattern, text) = (pattern.to_lowercase(), text.to_lowercase());
    let Some((start, last)) = pattern.rsplit_once('*') else { return pattern == text };
    let mut pieces = start.split('*');
    let middle = pieces.next().and_then(|first| text.strip_prefix(first)?.strip_suffix(last));
    middle.and_then(|it| pieces.try_fold(it, |rest, piece| Some(rest.split_once(piece)?.1))).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stands_for_any_text_and_the_rest_is_exact() {
        for (pattern, text) in [("a*c", "ABC"), ("*", ""), ("a*b*c", "abbc"), ("a**", "a")] {
            assert!(fits_pattern(pattern, text), "{pattern}");
        }
        for (pattern, text) in [("ab", "abc"), ("ab*bc", "abc"), ("a*c*b", "abc"), ("", "a")] {
            assert!(!fits_pattern(pattern, text), "{pattern}");
        }
    }
}
