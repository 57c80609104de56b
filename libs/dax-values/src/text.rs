//! A text that compares by the model's collation.

use crate::Locale;
use std::cell::OnceCell;

#[derive(Debug)]
pub struct Text {
    text: Box<str>,
    key: OnceCell<Box<[u8]>>,
}

impl Text {
    pub fn new(text: impl Into<Box<str>>) -> Self {
        Self { text: text.into(), key: OnceCell::new() }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Unlike a stored text, one in a formula keeps its trailing spaces, and they count.
    pub fn key(&self) -> &[u8] {
        self.key.get_or_init(|| {
            let mut key = Locale::current().collation.key_of(&self.text);
            key.resize(key.len() + self.text.len() - self.text.trim_end_matches(' ').len(), 0);
            key.into()
        })
    }
}
