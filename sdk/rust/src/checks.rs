//! What a [`Checker`](crate::Checker) reports of a definition.

use crate::bindings::checker::exports::muslin::plugin::checker as wit;
use crate::catalog::Item;
use crate::{Error, ErrorKind, Result};
use std::fmt::Display;

pub use wit::{Branch, Finding, Need, Place, Reference, Report, Step};

/// One file of a definition, in which places are found by their text.
pub struct Source {
    pub path: String,
    pub text: String,
}

impl Source {
    /// A file that is missing is empty.
    pub fn read(item: &Item, path: &str) -> Result<Self> {
        Ok(Self { path: path.into(), text: item.part_text(path)?.unwrap_or_default() })
    }

    pub fn at(&self, offset: usize) -> Place {
        let before = self.text.get(..offset).unwrap_or_default();
        Place { path: self.path.clone(), line: before.matches('\n').count() as u32 + 1 }
    }

    /// Where `text` next occurs from an offset on, or else that offset.
    pub fn near(&self, offset: usize, text: &str) -> Place {
        self.at(offset + self.text.get(offset..).and_then(|rest| rest.find(text)).unwrap_or(0))
    }

    /// The offset of a JSON field that has this text as its value, or else 0.
    pub fn field(&self, key: &str, value: &str) -> usize {
        let (key, value) = (format!("\"{key}\""), serde_json::Value::from(value).to_string());
        let has_key = |at: &usize| self.text[..*at].trim_end_matches([' ', '\t', '\r', '\n', ':']).ends_with(&key);
        self.text.match_indices(&value).map(|it| it.0).find(has_key).unwrap_or(0)
    }
}

impl Place {
    /// For a message that names its own file and line.
    pub const IN_MESSAGE: Self = Self { path: String::new(), line: 0 };
}

impl Report {
    pub(crate) const EMPTY: Self = Self { findings: Vec::new(), needs: Vec::new() };

    /// Fabric would fail.
    pub fn error(&mut self, code: &str, place: Place, message: impl Display, fix: impl Display) {
        let (code, message, fix) = (code.into(), message.to_string(), fix.to_string());
        self.findings.push(Finding { is_error: true, code, place, message, fix });
    }

    pub fn warning(&mut self, code: &str, place: Place, message: impl Display, fix: impl Display) {
        self.error(code, place, message, fix);
        self.findings.last_mut().into_iter().for_each(|it| it.is_error = false);
    }

    /// What is only unsupported here is a warning. `fix` stands in for a missing hint.
    pub fn failure(&mut self, code: &str, place: Place, error: Error, fix: &str) {
        let Error { kind, message, hint, .. } = error;
        match kind {
            ErrorKind::Unsupported => {
                self.warning("unsupported", place, message, hint.unwrap_or("test this part on Fabric".into()));
            }
            _ => self.error(code, place, message, hint.unwrap_or(fix.into())),
        }
    }

    /// An empty reference is none.
    pub fn needs_item(
        &mut self,
        place: Place,
        workspace: Option<&str>,
        item: &str,
        types: &[&str],
        name: Option<&str>,
    ) {
        let (workspace, name) = (workspace.map(Into::into), name.map(Into::into));
        let reference =
            Reference { workspace, item: item.into(), item_types: types.iter().map(|it| (*it).into()).collect(), name };
        self.needs.extend((!item.trim().is_empty()).then_some((place, Need::Item(reference))));
    }
}
