//! Looks into texts: for a needle, a regular expression or a JSON value.

use crate::faulty;
use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, StringViewBuilder};
use regex::Regex;
use relational::json::{self, JsonStep};
use relational::search::Search;
use relational::store::Result;
use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

const MAX_KEPT_PATTERNS: usize = 64;

thread_local! {
    /// Each thread has its own, since threads that share one wait for its scratch space.
    static PATTERNS: RefCell<HashMap<String, Arc<Regex>>> = RefCell::default();
}

pub fn find(array: &ArrayRef, search: &Search) -> ArrayRef {
    let mut searcher = search.clone().searcher();
    Arc::new(BooleanArray::from_unary(array.as_string_view(), |text| searcher.is_in(text)))
}

pub fn matches(array: &ArrayRef, pattern: &str) -> Result<ArrayRef> {
    let regex = compiled(pattern)?;
    Ok(Arc::new(BooleanArray::from_unary(array.as_string_view(), |text| regex.is_match(text))))
}

pub fn capture(array: &ArrayRef, pattern: &str, group: usize) -> Result<ArrayRef> {
    let regex = compiled(pattern)?;
    let mut groups = regex.capture_locations();
    Ok(map(array, |text| {
        regex.captures_read(&mut groups, text)?;
        groups.get(group).map(|(start, end)| text[start..end].into())
    }))
}

pub fn json_at(array: &ArrayRef, path: &[JsonStep]) -> ArrayRef {
    map(array, |text| json::at(text, path).map(Cow::from))
}

pub fn map(array: &ArrayRef, mut change: impl FnMut(&str) -> Option<Cow<'_, str>>) -> ArrayRef {
    let mut changed = StringViewBuilder::with_capacity(array.len());
    array.as_string_view().iter().for_each(|text| changed.append_option(text.and_then(&mut change)));
    Arc::new(changed.finish())
}

fn compiled(pattern: &str) -> Result<Arc<Regex>> {
    PATTERNS.with_borrow_mut(|kept| {
        if !kept.contains_key(pattern) {
            if kept.len() >= MAX_KEPT_PATTERNS {
                kept.clear();
            }
            kept.insert(pattern.to_owned(), Arc::new(Regex::new(pattern).map_err(faulty)?));
        }
        Ok(kept[pattern].clone())
    })
}
