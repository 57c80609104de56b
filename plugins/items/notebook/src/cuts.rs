//! `DataFrame.show`, pandas and Polars cut a long value short, which may leave the start of a secret in what they print.

use masking::Secrets;
use serde_json::Value;

const MARKS: [&str; 2] = ["...", "…"];

/// A shorter start is found before an ellipsis by chance.
const MIN_BYTES: usize = 4;

pub fn hide(secrets: &Secrets, mask: &str, text: String) -> String {
    MARKS.into_iter().fold(text, |text, mark| {
        let Some((cut, rest)) = text.rsplit_once(mark) else { return text };
        let listed = secrets.listed();
        let forms = Vec::from_iter(listed.as_array().into_iter().flatten().filter_map(Value::as_str));
        let hide_end = |part: &str| match forms.iter().filter_map(|secret| start_of(secret, part)).min() {
            Some(start) => format!("{}{mask}{mark}", &part[..start]),
            None => format!("{part}{mark}"),
        };
        cut.split(mark).map(hide_end).chain([rest.to_owned()]).collect()
    })
}

/// Where the secret begins, if `part` ends with its start.
fn start_of(secret: &str, part: &str) -> Option<usize> {
    let first = part.len().saturating_sub(secret.len());
    let is_start = |place: &usize| part.get(*place..).is_some_and(|end| secret.starts_with(end));
    (first..=part.len().checked_sub(MIN_BYTES)?).find(is_start)
}
