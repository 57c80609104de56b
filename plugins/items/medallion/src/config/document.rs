//! One file of a project, in which a fault can be given its line.

use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fmt::{self, Display};
use toml::de::{DeTable, DeValue};

#[derive(Clone, Default)]
pub struct Document {
    /// From the project's folder.
    pub path: String,
    pub text: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Problem {
    /// `error` or `warning`.
    pub severity: &'static str,
    pub file: String,
    pub line: u32,
    pub message: String,
    pub fix: String,
}

impl Document {
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        toml::from_str(&self.text).map_err(|error| {
            // serde puts what it found, and then what it would take, in backticks.
            let mut words = error.message().split('`').skip(1).step_by(2);
            let nearest = words.next().and_then(|found| nearest(found, words));
            let fix = nearest.map_or("correct this line".into(), |it| format!("did you mean `{it}`?"));
            self.problem_at(error.span().map_or(0, |it| it.start), error.message(), fix)
        })
    }

    /// `place` is keys and indices, such as `check/2/column`. As much of it counts as the file has.
    pub fn problem(&self, place: &str, message: impl Display, fix: impl Display) -> Problem {
        let root = DeTable::parse(&self.text).ok().map(|it| DeValue::Table(it.into_inner()));
        let (mut value, mut offset) = (root.as_ref(), 0);
        for step in place.split('/') {
            let next = value.and_then(|it| step.parse::<usize>().map_or_else(|_| it.get(step), |index| it.get(index)));
            offset = next.map_or(offset, |it| it.span().start);
            value = next.map(|it| it.get_ref());
        }
        self.problem_at(offset, message, fix)
    }

    fn problem_at(&self, offset: usize, message: impl Display, fix: impl Display) -> Problem {
        let line = self.text.bytes().take(offset).filter(|it| *it == b'\n').count() as u32 + 1;
        Problem { severity: "error", file: self.path.clone(), line, message: message.to_string(), fix: fix.to_string() }
    }
}

impl Problem {
    pub fn into_warning(self) -> Self {
        Self { severity: "warning", ..self }
    }

    pub fn is_error(&self) -> bool {
        self.severity == "error"
    }
}

impl Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { severity, file, line, message, fix } = self;
        write!(formatter, "{file}:{line}: {severity}: {message}\n  fix: {fix}")
    }
}

fn nearest<'a>(found: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let scored = known.map(|it| (strsim::jaro_winkler(&found.to_lowercase(), &it.to_lowercase()), it));
    scored.filter(|it| it.0 > 0.85).max_by(|a, b| a.0.total_cmp(&b.0)).map(|it| it.1)
}

/// The fix for a name that is not one of these.
pub fn choose(found: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let known = Vec::from_iter(known.into_iter().map(|it| it.as_ref().to_owned()));
    match nearest(found, known.iter().map(String::as_str)) {
        Some(name) => format!("did you mean `{name}`?"),
        None if known.is_empty() => "add it first".into(),
        None => format!("use one of {}", listed(&known)),
    }
}

pub fn listed(names: impl IntoIterator<Item = impl Display>) -> String {
    Vec::from_iter(names.into_iter().map(|it| format!("`{it}`"))).join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_place_has_the_line_of_as_much_of_it_as_is_written() {
        let text = "name = 'a'\n\n[[check]]\ncolumn = 'x'\n\n[[check]]\n# why\ncolumn = 'y'\n[load]\nmode = 'full'\n";
        let document = Document { path: "a.toml".into(), text: text.into() };
        let lines = ["name", "check/1/column", "check/1/absent", "load/mode", "absent"];
        assert_eq!(lines.map(|place| document.problem(place, "", "").line), [1, 8, 6, 10, 1]);
    }
}
