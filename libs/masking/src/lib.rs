//! Secrets, such as the values of SecureString parameters, which are blanked wherever they would leave a run.
//!
//! They are found by their text, so a secret stays hidden after it passes through variables and `concat`.

use plugin_sdk::{Error, Outcome};
use serde_json::{Value, json};

/// What a pipeline shows in place of a secret.
pub const MASK: &str = "**********";

/// A secure input holds ordinary words too. Blanking the short ones would leave a message unreadable.
const MIN_INPUT_BYTES: usize = 6;

/// A line of a secret that is shorter, such as a lone brace, is found in any text.
const MIN_LINE_BYTES: usize = 8;

#[derive(Clone)]
pub struct Secrets {
    mask: &'static str,
    /// Longest first, so that a secret inside another does not leave the rest of that one showing.
    forms: Vec<String>,
}

impl Default for Secrets {
    fn default() -> Self {
        Self::shown_as(MASK)
    }
}

impl Secrets {
    pub fn shown_as(mask: &'static str) -> Self {
        Self { mask, forms: Vec::new() }
    }

    /// For output that arrives a line at a time, where a secret of several lines is never seen whole.
    pub fn add_lines(&mut self) {
        let lines = self.iter().flat_map(str::lines).map(str::trim).filter(|line| line.len() >= MIN_LINE_BYTES);
        Vec::from_iter(lines.map(str::to_owned)).into_iter().for_each(|line| self.insert(line));
    }

    /// For [`Self::adopt`].
    pub fn listed(&self) -> Value {
        json!(self.forms)
    }

    pub fn add(&mut self, secret: &str) {
        // `string()` of an object that holds the secret escapes it, and a URL encodes it.
        for form in [secret.to_owned(), escaped(secret), pipeline_expression::to_uri_component(secret)] {
            self.insert(form);
        }
    }

    fn insert(&mut self, form: String) {
        let found = self.forms.binary_search_by(|known| (form.len(), &form).cmp(&(known.len(), known)));
        if let (Err(position), false) = (found, form.is_empty()) {
            self.forms.insert(position, form);
        }
    }

    /// Adds another run's list. It has every form already, and escaping again would double it at each level of calls.
    pub fn adopt(&mut self, forms: &Value) {
        forms.as_array().into_iter().flatten().filter_map(Value::as_str).for_each(|form| self.insert(form.to_owned()));
    }

    /// Adds each `{"type": "SecureString", "value": ...}` in `value`, at any depth.
    pub fn add_marked(&mut self, value: &Value) {
        match (unmark(value), value) {
            (Some(secret), _) => {
                self.adopt(&value["secrets"]);
                self.add(secret);
            }
            (_, Value::Array(items)) => items.iter().for_each(|item| self.add_marked(item)),
            (_, Value::Object(fields)) => fields.values().for_each(|field| self.add_marked(field)),
            _ => {}
        }
    }

    /// These, and the texts in the input of an activity that has `secureInput`.
    pub fn with_input(&self, input: &Value) -> Self {
        let (mut secrets, mut values) = (self.clone(), vec![input]);
        while let Some(value) = values.pop() {
            match value {
                Value::String(text) if text.len() >= MIN_INPUT_BYTES => secrets.add(text),
                Value::Array(items) => values.extend(items),
                Value::Object(fields) => {
                    values.extend(fields.iter().filter(|(key, _)| *key != "type").map(|(_, field)| field));
                }
                _ => {}
            }
        }
        secrets
    }

    /// For [`Self::adopt`]: all of them if `value` holds any, since each has several forms.
    pub fn carried_by(&self, value: &Value) -> Vec<String> {
        if self.hide(value) == *value { Vec::new() } else { self.forms.clone() }
    }

    fn iter(&self) -> impl Iterator<Item = &str> {
        self.forms.iter().map(String::as_str)
    }

    pub fn is_empty(&self) -> bool {
        self.forms.is_empty()
    }

    pub fn appear_in(&self, text: &str) -> bool {
        self.forms.iter().any(|secret| text.contains(secret))
    }

    pub fn hide_in_text(&self, text: &str) -> String {
        let present = self.iter().filter(|secret| text.contains(secret));
        present.fold(text.to_owned(), |text, secret| text.replace(secret, self.mask))
    }

    /// A message cuts a long value short with `…`, which may leave the start of a secret.
    pub fn hide_in_message(&self, message: &str) -> String {
        let hide_end = |part: &str| {
            let quoted = part.strip_suffix('…')?;
            let starts = self.iter().flat_map(|secret| (1..secret.len()).filter_map(|end| secret.get(..end)));
            let start = starts.filter(|start| quoted.ends_with(start)).max_by_key(|start| start.len())?;
            Some(format!("{}{}…", quoted.strip_suffix(start)?, self.mask))
        };
        let message = self.hide_in_text(message);
        message.split_inclusive('…').map(|part| hide_end(part).unwrap_or_else(|| part.to_owned())).collect()
    }

    pub fn hide(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.hide_in_text(text).into(),
            Value::Array(items) => items.iter().map(|item| self.hide(item)).collect(),
            Value::Object(fields) => {
                fields.iter().map(|(key, field)| (self.hide_in_text(key), self.hide(field))).collect()
            }
            Value::Number(number) if self.forms.contains(&number.to_string()) => self.mask.into(),
            other => other.clone(),
        }
    }

    pub fn hide_in_outcome(&self, outcome: &Outcome) -> Outcome {
        let hide_in_error = |error: &Error| Error {
            kind: error.kind,
            code: self.hide_in_text(&error.code),
            message: self.hide_in_message(&error.message),
            hint: error.hint.as_deref().map(|hint| self.hide_in_message(hint)),
        };
        Outcome { output: self.hide(&outcome.output), error: outcome.error.as_ref().map(hide_in_error) }
    }

    /// Marks the arguments of a child pipeline that hold a secret, so that the child hides it whatever type it
    /// declares. `secrets` lets it recognise one that is only part of the argument.
    pub fn mark(&self, arguments: &mut Value) {
        for argument in arguments.as_object_mut().into_iter().flat_map(|arguments| arguments.values_mut()) {
            let text = pipeline_expression::to_text(argument);
            if unmark(argument).is_none() && self.appear_in(&text) {
                *argument = json!({"type": "SecureString", "value": text, "secrets": self.forms});
            }
        }
    }
}

/// How `text` is written inside a JSON string.
fn escaped(text: &str) -> String {
    let quoted = Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

/// The text in Fabric's `{"type": "SecureString", "value": ...}`.
pub fn unmark(value: &Value) -> Option<&str> {
    let is_secure = value.get("type")?.as_str()?.eq_ignore_ascii_case("SecureString");
    value.get("value")?.as_str().filter(|_| is_secure)
}
