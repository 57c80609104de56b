//! Fabric's rules for the name and the place of a shortcut.

use item_folders::plain_path;
use plugin_sdk::catalog::Item;
use plugin_sdk::{Error, ErrorKind, Result, control, files, json};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
pub enum Policy {
    #[default]
    Abort,
    GenerateUniqueName,
    CreateOrOverwrite,
    OverwriteOnly,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Shortcut {
    pub name: String,
    #[serde(default)]
    pub path: String,
    pub target: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transform: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enable_query_acceleration: Option<bool>,
}

impl Shortcut {
    pub fn all(item: &Item) -> Result<Vec<Self>> {
        control::shortcuts(&item.id)?.iter().map(json::read).collect()
    }

    pub fn find(item: &Item, place: &str) -> Result<Self> {
        let found = Self::all(item)?.into_iter().find(|it| it.place().eq_ignore_ascii_case(&plain_path(place)));
        found.ok_or_else(|| Error::not_found(format!("`{}` has no shortcut at `{place}`", item.name)))
    }

    pub fn place(&self) -> String {
        plain_path(&format!("{}/{}", self.path, self.name))
    }

    /// Also says whether it is new.
    pub fn create(mut self, item: &Item, policy: Policy) -> Result<(Self, bool)> {
        self.check()?;
        let (others, wanted) = (Self::all(item)?, self.name.clone());
        if let Some(outer) =
            others.iter().find(|it| self.place().to_lowercase().starts_with(&format!("{}/", it.place().to_lowercase())))
        {
            return Err(Error::invalid(format!("`{}` is a shortcut, and holds no others", outer.place())));
        }
        let mut numbers = 1..;
        let is_new = loop {
            let old = others.iter().find(|it| it.place().eq_ignore_ascii_case(&self.place()));
            match (old, policy) {
                (Some(old), Policy::CreateOrOverwrite | Policy::OverwriteOnly) => {
                    (self.name, self.path) = (old.name.clone(), old.path.clone());
                    break false;
                }
                (None, Policy::OverwriteOnly) => {
                    return Err(Error::not_found(format!("there is no shortcut at `{}`", self.place())));
                }
                (None, _) if !self.is_in_use(item)? => break true,
                (_, Policy::GenerateUniqueName) => self.name = format!("{wanted}_{}", numbers.next().unwrap_or(0)),
                _ => return Err(Error::invalid(format!("`{}` exists", self.place())).with_code("EntityConflict")),
            }
        };
        let refusal = |error: Error| match error.kind {
            ErrorKind::NotFound | ErrorKind::Failed => {
                Error { kind: ErrorKind::Invalid, ..error }.with_code("BadRequest")
            }
            _ => error,
        };
        control::put_shortcut(&item.id, &json!(self)).map_err(refusal).map(|()| (self, is_new))
    }

    /// Also names the type of its target, and writes its path as Fabric does.
    fn check(&mut self) -> Result<()> {
        if self.name.trim().is_empty()
            || self.name.len() > 255
            || self.name.contains(|it: char| it.is_control() || "/\\%+?:\"#[]".contains(it))
        {
            return Err(Error::invalid("a shortcut's name has 1 to 255 bytes, and none of / \\ % + ? : \" # [ ]"));
        }
        self.path = format!("/{}", plain_path(&self.path));
        if self.path.starts_with("/Tables/") && self.path.matches('/').count() > 2 {
            return Err(Error::invalid("under `Tables`, a shortcut is a table or a schema"));
        }
        self.target.retain(|_, fields| fields.is_object());
        let [kind] = Vec::from_iter(self.target.keys())[..] else {
            return Err(Error::invalid("`target` has exactly one kind of target"));
        };
        let kind =
            String::from_iter(kind.chars().take(1).map(|it| it.to_ascii_uppercase()).chain(kind.chars().skip(1)));
        self.target.insert("type".into(), kind.into());
        Ok(())
    }

    /// By a file or a folder, in any letter case.
    fn is_in_use(&self, item: &Item) -> Result<bool> {
        let (root, folder) = self.path[1..].split_once('/').unwrap_or((&self.path[1..], ""));
        let root =
            files::open_item_root(&item.id, root).map_err(|error| Error { kind: ErrorKind::Invalid, ..error })?;
        Ok(root.entry(folder)?.is_some()
            && root.entries(folder, false)?.iter().any(|it| it.path.to_lowercase() == self.name.to_lowercase()))
    }
}
