//! The two stages, each a folder of the definition.

use crate::assign;
use plugin_sdk::catalog::{Item, Part};
use plugin_sdk::json::without_nulls;
use plugin_sdk::{Error, Result, control};
use serde::Deserialize;
use serde_json::{Map, Value, json};

pub const CONFIG: &str = "Files/Config/";
pub const PUBLISH_INFO: &str = "Files/Config/publish_info.json";
const DRAFT: &str = "Files/Config/draft/";
const PUBLISHED: &str = "Files/Config/published/";
const MAX_INSTRUCTION_CHARACTERS: usize = 15_000;

pub struct Stage<'a> {
    pub agent: &'a Item,
    pub folder: &'static str,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Settings {
    ai_instructions: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Publication {
    published_description: Option<String>,
}

/// A new file of the definition.
pub fn document(schema: &str, mut fields: Value) -> Value {
    let root = "https://developer.microsoft.com/json-schemas/fabric/item/dataAgent/definition";
    if let Some(fields) = fields.as_object_mut() {
        fields.shift_insert(0, "$schema".into(), format!("{root}/{schema}/schema.json").into());
    }
    fields
}

pub fn blank_settings() -> Value {
    document("stageConfiguration/1.0.0", json!({"aiInstructions": null}))
}

impl<'a> Stage<'a> {
    pub fn draft(agent: &'a Item) -> Self {
        Self { agent, folder: DRAFT }
    }

    pub fn published(agent: &'a Item) -> Result<Self> {
        if paths(agent, PUBLISHED)?.is_empty() && agent.part(PUBLISH_INFO)?.is_none() {
            let error = Error::not_found(format!("the data agent `{}` has not been published", agent.name));
            return Err(error.with_code("ItemNotFound").with_hint("publish it, or read its `staging` routes"));
        }
        Ok(Self { agent, folder: PUBLISHED })
    }

    pub fn settings_path(&self) -> String {
        format!("{}stage_config.json", self.folder)
    }

    /// It is an object.
    pub fn read(&self, path: &str) -> Result<Option<Value>> {
        Ok(self.agent.json_part::<Map<String, Value>>(path)?.map(Value::Object))
    }

    pub fn write(&self, path: &str, content: &Value) -> Result<()> {
        control::amend(&self.agent.id, &[file(path, content)], &[])
    }

    pub fn remove(&self, folder: &str) -> Result<()> {
        control::amend(&self.agent.id, &[], &paths(self.agent, folder)?)
    }

    pub fn settings(&self) -> Result<Value> {
        let saved = self.read(&self.settings_path())?.unwrap_or_default();
        Ok(without_nulls(json!({"aiInstructions": saved["aiInstructions"]})))
    }

    pub fn update_settings(&self, Settings { ai_instructions }: Settings) -> Result<Value> {
        if ai_instructions.as_ref().is_some_and(|it| it.chars().count() > MAX_INSTRUCTION_CHARACTERS) {
            let message = format!("`aiInstructions` may have up to {MAX_INSTRUCTION_CHARACTERS} characters");
            return Err(Error::invalid(message).with_code("InvalidRequest"));
        }
        let mut saved = self.read(&self.settings_path())?.unwrap_or_else(blank_settings);
        assign(&mut saved["aiInstructions"], ai_instructions);
        self.write(&self.settings_path(), &saved)?;
        self.settings()
    }
}

pub fn publish(agent: &Item, Publication { published_description }: Publication) -> Result<Value> {
    let blank = || document("publishInfo/1.0.0", json!({"description": ""}));
    let mut info = Stage::draft(agent).read(PUBLISH_INFO)?.unwrap_or_else(blank);
    assign(&mut info["description"], published_description);
    replace(agent, PUBLISHED, DRAFT, Some(file(PUBLISH_INFO, &info)))?;
    Ok(without_nulls(json!({"publishedDescription": info["description"]})))
}

/// The draft of an agent that was never published becomes blank.
pub fn reset(agent: &Item) -> Result<()> {
    let is_unpublished = paths(agent, PUBLISHED)?.is_empty();
    let blank = is_unpublished.then(|| file(&Stage::draft(agent).settings_path(), &blank_settings()));
    replace(agent, DRAFT, PUBLISHED, blank)
}

/// Makes one stage a copy of the other.
fn replace(agent: &Item, target: &str, source: &str, more: Option<control::File>) -> Result<()> {
    let moved = |Part { path, content }| (path.replacen(source, target, 1), content);
    let put = Vec::from_iter(agent.parts(|it| it.starts_with(source))?.into_iter().map(moved).chain(more));
    control::amend(&agent.id, &put, &paths(agent, target)?)
}

fn paths(agent: &Item, folder: &str) -> Result<Vec<String>> {
    Ok(agent.part_paths()?.into_iter().filter(|it| it.starts_with(folder)).collect())
}

fn file(path: &str, content: &Value) -> control::File {
    let Part { path, content } = Part::json(path, content);
    (path, content)
}
