//! The subcommands of `muslin` that manifests declare.

use crate::bindings::call;
use crate::bindings::exports::command;
use crate::instance::{Caller, Instance};
use crate::{Actor, Host};
use muslin_error::{Error, OrFail, Result};
use muslin_lake::Directory;
use serde::Deserialize;
use serde_json::{Map, Value};
use std::path::Path;
use std::sync::Arc;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Command {
    /// One with a space is a subcommand of the command that its first word names.
    pub name: String,
    pub about: String,
    #[serde(default)]
    pub arguments: Vec<Argument>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Argument {
    pub name: String,
    pub about: String,
    #[serde(default)]
    pub form: ArgumentForm,
    /// The plugin is handed the folder that it names.
    pub folder: Option<FolderUse>,
    /// It names the folder of an item of this type, which has a `marker`. The host loads that folder, and the plugin is
    /// handed the item's id.
    pub item: Option<String>,
}

#[derive(Clone, Copy, Default, Deserialize, Eq, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum ArgumentForm {
    #[default]
    Required,
    Optional,
    /// `--name VALUE`.
    Named,
    /// `--name`, which gives true or false.
    Flag,
}

#[derive(Clone, Copy, Deserialize, Eq, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum FolderUse {
    /// If there is such a folder.
    Read,
    /// It is created if need be.
    Write,
}

impl Host {
    /// Returns the text for standard output, and how it ended. `base` is where the user typed the command.
    pub async fn command(
        self: &Arc<Self>,
        actor: &Actor,
        (name, mut arguments): (String, Map<String, Value>),
        base: &Path,
    ) -> Result<(String, Option<Error>)> {
        let found = self.registry.commands().find(|(_, it)| it.name == name);
        let (plugin, declared) = found.ok_or_else(|| Error::invalid(format!("no plugin has the command `{name}`")))?;
        let (plugin, mut folders) = (plugin.clone(), Vec::new());
        for Argument { name, folder, .. } in &declared.arguments {
            let Some((typed, folder)) = arguments.get(name).and_then(Value::as_str).zip(*folder) else { continue };
            let path = base.join(typed);
            if folder == FolderUse::Write {
                std::fs::create_dir_all(&path).or_fail(typed)?;
            }
            if path.is_dir() {
                let opened = Directory::open(&path, typed.trim_end_matches('/'), self.lake.staging())?;
                let refusal = Error::denied(format!("`{typed}` was given only to be read"));
                folders
                    .push((name.clone(), if folder == FolderUse::Read { opened.read_only(refusal) } else { opened }));
            }
        }
        let (view, mut subject) = (self.catalog.view(), crate::stand_in_for(None));
        for Argument { name, item, .. } in &declared.arguments {
            let Some((typed, item_type)) = arguments.get(name).and_then(Value::as_str).zip(item.as_ref()) else {
                continue;
            };
            let (home, scope) = (base.join(typed).canonicalize().ok(), view.scope(actor.project.origin.as_deref()));
            let found = scope.items().find(|it| it.item_type == *item_type && home.is_some() && it.home == home);
            subject =
                found.ok_or_else(|| Error::invalid(format!("`{typed}` was not loaded as a {item_type}")))?.clone();
            arguments.insert(name.clone(), subject.id.to_string().into());
        }
        let run = |caller: Caller| async move {
            let mut instance = Instance::new(&caller, &plugin).await?;
            let handles = folders.into_iter().map(|(name, it)| Ok((name, instance.store.data_mut().give(it)?)));
            let (handles, arguments) = (handles.collect::<Result<Vec<_>>>()?, Value::from(arguments).to_string());
            let ending = call!(instance, command.call_run(&name, &arguments, &handles))?;
            Ok((ending.text, ending.error.map(Into::into)))
        };
        self.visit(actor, &subject, run).await
    }
}
