//! Fills placeholders, with the fields that an item type's manifest declares, such as `{{Sales.server}}`.

use crate::{Actor, Host};
use muslin_catalog::{Item, Scope};
use muslin_error::{Error, Result};
use serde_json::{Value, json};
use std::collections::HashMap;
use std::sync::Arc;

impl Host {
    /// Fills those that name an item of the actor's project.
    pub async fn fill(self: &Arc<Self>, actor: &Actor, value: &mut Value) -> Result<()> {
        let view = self.catalog.view();
        let describe = |item: Arc<Item>| async move { self.describe(actor, &item).await };
        self.fill_with(&view.scope(actor.project.origin.as_deref()), value, describe).await
    }

    /// `describe` is called only for the items whose properties are needed.
    pub(crate) async fn fill_with<F: Future<Output = Result<String>>>(
        &self,
        scope: &Scope<'_>,
        value: &mut Value,
        describe: impl Fn(Arc<Item>) -> F,
    ) -> Result<()> {
        let mut wanted = Vec::new();
        scope.fill(&mut value.clone(), &mut |item, field| {
            let pointer = self.registry.item_type(&item.item_type).ok()?.placeholders.get(field)?;
            wanted.push((item.clone(), field.to_owned(), pointer));
            Some(String::new())
        })?;
        let mut values = HashMap::new();
        for (item, field, pointer) in wanted {
            let mut shown = json!({"displayName": item.name});
            if shown.pointer(pointer).is_none() {
                shown["properties"] = serde_json::from_str(&describe(item.clone()).await?).map_err(Error::failed)?;
            }
            let found = shown.pointer(pointer).and_then(Value::as_str);
            let found = found.ok_or_else(|| Error::failed(format!("`{item}` has no `{field}` to fill in")))?;
            values.insert((item.id, field), found.to_owned());
        }
        scope.fill(value, &mut |item, field| values.get(&(item.id, field.to_owned())).cloned())
    }
}
