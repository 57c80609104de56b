//! Settings of the host itself. A flag outranks a `MUSLIN_*` variable, which outranks the default.

use crate::arguments::Shared;
use muslin_distribution::Roster;
use muslin_error::{Error, OrFail, Result};
use muslin_runtime::{BuiltIn, PluginsFile, Registry};
use std::path::{Path, PathBuf};
use tempfile::TempDir;

pub const DEFAULT_PLUGINS: &str = include_str!("../../../plugins.toml");

pub static BUILT_INS: &[BuiltIn] = include!(concat!(env!("OUT_DIR"), "/built_ins.rs"));

#[derive(Clone, serde::Deserialize)]
pub struct Settings {
    pub data_dir: PathBuf,
    /// Holds the plugins' machine code.
    pub cache_dir: PathBuf,
    /// A `tracing` filter.
    pub log: String,
    /// Who commands act as.
    #[serde(rename = "as")]
    pub principal: String,
    plugins: Option<PathBuf>,
    memory_limit: Option<String>,
}

impl Settings {
    pub fn read(Shared { data_dir, plugins, principal }: Shared) -> Result<Self> {
        let read = || {
            let mut layers = config::Config::builder();
            if let Some(cache) = dirs::cache_dir() {
                layers = layers.set_default("cache_dir", cache.join("muslin").to_string_lossy().as_ref())?;
            }
            layers
                .set_default("data_dir", ".muslin")?
                .set_default("log", "muslin=warn")?
                .set_default("as", muslin_catalog::Principal::administrator().name.as_str())?
                .add_source(config::Environment::with_prefix("MUSLIN").ignore_empty(true))
                .set_override_option("data_dir", data_dir)?
                .set_override_option("plugins", plugins)?
                .set_override_option("as", principal)?
                .build()?
                .try_deserialize()
        };
        read().map_err(Error::invalid)
    }

    /// In bytes.
    pub fn memory_limit(&self) -> Result<Option<usize>> {
        let Some(text) = &self.memory_limit else { return Ok(None) };
        let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
        let units = [("MB", 1e6), ("GB", 1e9), ("MiB", f64::from(1 << 20)), ("GiB", f64::from(1 << 30))];
        let unit = units.iter().find(|it| it.0.eq_ignore_ascii_case(unit.trim()));
        let bytes = number.trim().parse::<f64>().ok().zip(unit).map(|(number, unit)| number * unit.1);
        let unreadable = || {
            Error::invalid(format!("MUSLIN_MEMORY_LIMIT is `{text}`")).with_hint("give a size such as 4GB or 512MiB")
        };
        bytes.filter(|it| *it >= 1e6).map(|it| Some(it as usize)).ok_or_else(unreadable)
    }

    /// With a new data directory, which lasts as long as the second value.
    pub fn with_scratch(&self, folder: &Path) -> Result<(Self, TempDir)> {
        let scratch = TempDir::new().or_fail("a temporary folder")?;
        crate::data_dir::create(scratch.path(), Some(folder))?;
        Ok((Self { data_dir: scratch.path().to_owned(), ..self.clone() }, scratch))
    }

    /// The file that a flag or a variable names, in a form that another process can compare.
    pub fn chosen_plugins(&self) -> Option<PathBuf> {
        self.plugins.as_ref().map(|path| path.canonicalize().unwrap_or_else(|_| path.clone()))
    }

    /// The plugins of the chosen file, else of the user's own, else the built-in ones. Never those of a loaded folder.
    pub fn plugins_file(&self) -> Result<(PathBuf, PluginsFile)> {
        let (path, text) = match self.plugins.clone().or_else(|| users_plugins().filter(|path| path.exists())) {
            Some(path) => {
                let text =
                    std::fs::read_to_string(&path).map_err(|error| Error::invalid(error).within(path.display()))?;
                (path, text)
            }
            None => ("plugins.toml".into(), DEFAULT_PLUGINS.to_owned()),
        };
        PluginsFile::parse(&text, &path).map(|file| (path, file))
    }

    pub fn registry(&self) -> Result<Registry> {
        let (path, file) = self.plugins_file()?;
        Registry::new(file, &path, BUILT_INS)
    }

    /// The same file, to be edited. If there is none yet, it starts with the built-in plugins.
    pub fn roster(&self) -> Result<Roster> {
        let path = self.plugins.clone().or_else(users_plugins);
        Roster::open(
            path.ok_or_else(|| Error::invalid("this user has no configuration directory; pass --plugins FILE"))?,
            DEFAULT_PLUGINS,
        )
    }
}

fn users_plugins() -> Option<PathBuf> {
    dirs::config_dir().map(|folder| folder.join("muslin/plugins.toml"))
}
