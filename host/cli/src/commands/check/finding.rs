//! One thing that a check has found, and where.

use muslin_catalog::Item;
use muslin_error::{Error, ErrorKind};
use muslin_runtime::checks;
use std::fmt::Display;

/// They sort by place.
#[derive(Clone, Eq, Ord, PartialEq, PartialOrd)]
pub struct Finding {
    pub file: String,
    pub line: u32,
    pub code: String,
    pub message: String,
    pub fix: String,
    /// Whether Fabric would fail.
    pub is_error: bool,
}

impl Finding {
    pub fn error(code: &str, message: impl Display, fix: impl Display) -> Self {
        let (code, message, fix) = (code.into(), message.to_string(), fix.to_string());
        Self { file: String::new(), line: 1, code, message, fix, is_error: true }
    }

    pub fn warning(code: &str, message: impl Display, fix: impl Display) -> Self {
        Self { is_error: false, ..Self::error(code, message, fix) }
    }

    /// With no path, it is of the item's folder.
    pub fn at(self, item: &Item, path: &str, line: u32) -> Self {
        let file = if path.is_empty() { item.source.clone() } else { format!("{}/{path}", item.source) };
        let rest = self.message.strip_prefix(&file).and_then(|it| it.split_once(": ")).map(|it| it.1.to_owned());
        Self {
            message: rest.unwrap_or(self.message),
            file: file.trim_start_matches("./").into(),
            line: line.max(1),
            ..self
        }
    }

    /// `paths` are those of the item's files.
    pub fn of_plugin(item: &Item, paths: &[String], found: checks::Finding) -> Self {
        let checks::Finding { is_error, code, place, message, fix } = found;
        let finding = Self { is_error, ..Self::error(&code, message, fix) };
        if place.path.is_empty() { finding.placed(item, paths) } else { finding.at(item, &place.path, place.line) }
    }

    pub fn of_error(item: &Item, paths: &[String], Error { kind, message, hint, .. }: Error) -> Self {
        let fix = |usual: &str| hint.unwrap_or_else(|| usual.into());
        let finding = match kind {
            ErrorKind::Unsupported => Self::warning("unsupported", message, fix("test this item on Fabric")),
            ErrorKind::Denied => Self::warning("not-checked", message, fix("allow it, and check again")),
            _ => Self::error("invalid-definition", message, fix("correct it, since Fabric would refuse it")),
        };
        finding.placed(item, paths)
    }

    /// At the file that its message names, and the first line that it gives after that.
    fn placed(self, item: &Item, paths: &[String]) -> Self {
        let after = |path: &String| Some(self.message.split_once(&format!("{}/{path}", item.source))?.1);
        let named = paths.iter().filter_map(|it| Some((it, after(it)?))).max_by_key(|it| it.0.len());
        let Some((path, rest)) = named else { return self.at(item, paths.first().map_or("", String::as_str), 1) };
        let number = |it: &str| it.split(|it: char| !it.is_ascii_digit()).next()?.parse().ok();
        let line = ["position=", "line "].iter().find_map(|mark| rest.split(mark).skip(1).find_map(number));
        self.at(item, path, line.unwrap_or(1))
    }
}
