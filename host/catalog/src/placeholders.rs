//! `{{Sales.id}}` and its kin: how `--param` and `muslin.toml` name what only Muslin knows.

use crate::{Item, Scope};
use muslin_error::Result;
use serde_json::Value;
use std::sync::Arc;

/// Gives a field that only some types of item have, or `None` if this one lacks it.
type Extra<'a> = dyn FnMut(&Arc<Item>, &str) -> Option<String> + 'a;

impl Scope<'_> {
    /// Fills the placeholders in every string of `value`. Text in double braces that names no item stays.
    pub fn fill(&self, value: &mut Value, extra: &mut Extra) -> Result<()> {
        match value {
            Value::String(text) => *text = self.fill_text(text, extra)?,
            Value::Array(values) => values.iter_mut().try_for_each(|value| self.fill(value, extra))?,
            Value::Object(fields) => fields.values_mut().try_for_each(|value| self.fill(value, extra))?,
            _ => {}
        }
        Ok(())
    }

    fn fill_text(&self, text: &str, extra: &mut Extra) -> Result<String> {
        let mut pieces = text.split("{{");
        let mut filled = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (inside, rest) = piece.split_once("}}").unwrap_or_default();
            let (name, field) = inside.trim().rsplit_once('.').unwrap_or_default();
            let mut value_of = |item: &Arc<Item>| match field {
                "id" => Some(item.id.to_string()),
                "workspaceId" => Some(item.workspace_id.to_string()),
                _ => extra(item, field),
            };
            match self.all_named(name).into_iter().find_map(&mut value_of) {
                Some(value) => {
                    self.named(name).map_err(|it| it.within(format_args!("the placeholder `{{{{{inside}}}}}`")))?;
                    filled += &format!("{value}{rest}");
                }
                None => filled += &format!("{{{{{piece}"),
            }
        }
        Ok(filled)
    }
}
