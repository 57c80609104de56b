//! The throw-away folder that a test runs in: the built plugin, its grants, and a workspace for its cases.
//!
//! Invariant: the plugin gets what its manifest asks for and no more, and a stand-in folder is a private copy.

use crate::cases::{self, Case, Cases, Role};
use crate::embedded::write;
use muslin_error::{Error, OrFail, Result};
use muslin_lake::copy_folder;
use muslin_loader::Json;
use muslin_runtime::{Entry, Manifest, Package};
use serde_json::{Value, json};
use std::path::{Component, Path, PathBuf};
use tempfile::TempDir;

/// The item whose job a call of an activity or a connector belongs to.
pub(crate) const OWNER: &str = "test.PluginTest";

pub struct Stage {
    root: TempDir,
    pub(crate) manifest: Manifest,
    pub(crate) entry: Entry,
    pub(crate) exports: Vec<String>,
    /// The author's, and then a blank one for each type.
    pub(crate) cases: Vec<Case>,
    pub(crate) authors_cases: usize,
}

impl Stage {
    /// `others` is the text of a `plugins.toml` with the plugins that exist beside this one.
    pub fn new(project: &Path, cases_file: Option<&Path>, others: &str) -> Result<Self> {
        let ((manifest, text), file) = (crate::build::read_manifest(project)?, project.join("plugin.wasm"));
        let rebuild = |error: Error| error.within(file.display()).with_hint("run `muslin plugin build` first");
        let bytes = std::fs::read(&file).map_err(Error::invalid).map_err(rebuild)?;
        let package = Package::read(&bytes).map_err(|error| error.within(file.display()))?;
        if package.manifest_text().map_err(rebuild)? != text {
            return Err(rebuild(Error::invalid("plugin.toml has changed since it was built")));
        }
        let Cases { allowed_hosts, mut cases } = Cases::read(project, cases_file, &manifest)?;
        let authors_cases = cases.len();
        cases.extend(cases::types(&manifest).into_iter().map(|(role, name)| Case {
            role,
            type_name: name.clone(),
            ..Case::default()
        }));
        let entry = Entry {
            path: Some("plugin".into()),
            grants: manifest.capabilities(),
            allowed_hosts: Some(manifest.hosts.clone()),
            limits: manifest.limits,
            replaces: manifest.provisions().map(|it| it.name.to_owned()).collect(),
            ..Entry::default()
        };
        let (root, exports) = (
            tempfile::tempdir().or_fail("cannot make a temporary folder")?,
            package.exports.iter().map(|&it| it.into()),
        );
        let stage = Self { root, manifest, entry, exports: exports.collect(), cases, authors_cases };
        write(&stage.root.path().join("plugin/plugin.toml"), text)?;
        write(&stage.root.path().join("plugin/plugin.wasm"), &bytes)?;
        stage.write_plugins(others)?;
        stage.write_workspace(cases_file.and_then(Path::parent).unwrap_or(project), allowed_hosts)?;
        Ok(stage)
    }

    pub fn plugins_file(&self) -> PathBuf {
        self.root.path().join("plugins.toml")
    }

    pub fn workspace(&self) -> PathBuf {
        self.root.path().join("test")
    }

    pub fn data_dir(&self) -> PathBuf {
        self.root.path().join("data")
    }

    fn write_plugins(&self, others: &str) -> Result<()> {
        let mut file = others.parse::<toml::Table>().or_fail("plugins.toml")?;
        if let Some(plugins) = file.entry("plugins").or_insert(toml::Table::new().into()).as_table_mut() {
            plugins.insert(self.manifest.name.clone(), toml::Value::try_from(&self.entry).or_fail("plugins.toml")?);
        }
        write(&self.plugins_file(), file.to_string())
    }

    /// `base` is where the cases' paths start.
    fn write_workspace(&self, base: &Path, allowed_hosts: Vec<String>) -> Result<()> {
        let mut config = json!({"allowed_hosts": allowed_hosts, "items": {OWNER: {}}});
        for (index, case) in self.cases.iter().enumerate() {
            let (name, in_case) = (case_name(index), |error: Error| error.within(format!("the case `{}`", case.name)));
            if let Some(mut connection) = case.connection.clone() {
                if let Some(toml::Value::String(folder)) = connection.get_mut("folder") {
                    copy_folder(&base.join(&*folder), &self.workspace().join(&name), &|_| false).map_err(in_case)?;
                    folder.clone_from(&name);
                }
                config["connections"][&name] = json!(connection);
            }
            if case.role == Role::Item {
                let (item, Json(settings)) = (format!("{name}.{}", case.type_name), &case.settings);
                self.write_item(&item, case).map_err(in_case)?;
                config["items"][item] = json!({"settings": settings});
            }
        }
        write(&self.workspace().join("muslin.toml"), toml::to_string::<Value>(&config).or_fail("muslin.toml")?)
    }

    fn write_item(&self, item: &str, case: &Case) -> Result<()> {
        for (path, text) in &case.parts {
            if !Path::new(path).components().all(|step| matches!(step, Component::Normal(_))) {
                return Err(Error::invalid(format!("the part `{path}` is outside its item")));
            }
            write(&self.workspace().join(item).join(path), text)?;
        }
        Ok(())
    }
}

/// That of its connection, or its item.
pub(crate) fn case_name(index: usize) -> String {
    format!("case{}", index + 1)
}
