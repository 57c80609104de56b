//! Edits a `plugins.toml`, keeping its comments and order, and the installed packages beside it.

use muslin_catalog::database::Durability;
use muslin_error::{Error, OrFail, Result};
use muslin_runtime::{Digest, Entry, Package, PluginsFile, replace_file};
use std::fs::File;
use std::path::{Path, PathBuf};
use toml_edit::{DocumentMut, Item, Table};

pub struct Roster {
    pub path: PathBuf,
    document: DocumentMut,
    /// The text that was opened, if there was a file.
    original: Option<String>,
}

impl Roster {
    /// A file that does not exist yet starts as `default`.
    pub fn open(path: PathBuf, default: &str) -> Result<Self> {
        let original = read(&path)?;
        let text = original.as_deref().unwrap_or(default);
        PluginsFile::parse(text, &path)?;
        Ok(Self { document: text.parse().or_fail(path.display())?, original, path })
    }

    pub fn file(&self) -> Result<PluginsFile> {
        PluginsFile::parse(&self.document.to_string(), &self.path)
    }

    pub fn set(&mut self, name: &str, entry: &Entry) -> Result<()> {
        let mut table = toml_edit::ser::to_document(entry).or_fail(name)?.into_table();
        let plugins = self.plugins()?;
        match plugins.get_mut(name).and_then(Item::as_table_mut) {
            Some(old) => {
                old.clear();
                old.extend(table);
            }
            None => {
                table.set_position(None);
                table.decor_mut().set_prefix("\n");
                plugins.insert(name, Item::Table(table));
            }
        }
        Ok(())
    }

    pub fn remove(&mut self, name: &str) -> Result<()> {
        self.plugins()?.remove(name);
        Ok(())
    }

    fn plugins(&mut self) -> Result<&mut Table> {
        let plugins = self.document.entry("plugins").or_insert_with(toml_edit::table);
        *plugins =
            Item::Table(std::mem::take(plugins).into_table().map_err(|_| Error::invalid("`plugins` is no table"))?);
        let plugins = plugins.as_table_mut().ok_or_else(|| Error::invalid("`plugins` is no table"))?;
        plugins.set_implicit(true);
        Ok(plugins)
    }

    /// Puts a package where an entry with its digest looks for it.
    pub fn install(&self, package: &[u8]) -> Result<Digest> {
        let (digest, manifest) = (Digest::of(package), Package::read(package)?.manifest_text()?);
        let folder = digest.folder(&self.path);
        replace(&folder.with_file_name(".gitignore"), b"*\n")?;
        replace(&folder.join("plugin.wasm"), package)?;
        replace(&folder.join("plugin.toml"), manifest.as_bytes())?;
        Ok(digest)
    }

    /// Fails if the file has changed since it was opened, since saving would undo that change.
    pub fn save(&self) -> Result<()> {
        // The file may be a link into the user's own settings.
        let path = self.path.canonicalize().unwrap_or_else(|_| self.path.clone());
        std::fs::create_dir_all(path.with_file_name("")).or_fail(path.display())?;
        // Keeps another command from saving between the check and the write, where a folder can be locked.
        let _lock = File::open(path.with_file_name(".")).and_then(|folder| folder.lock().map(|()| folder));
        if read(&path)? != self.original {
            return Err(Error::failed(format!("{} has changed since this command read it", self.path.display()))
                .with_hint("nothing was saved, so run the command again"));
        }
        replace(&path, self.document.to_string().as_bytes())
    }
}

fn read(path: &Path) -> Result<Option<String>> {
    match std::fs::read_to_string(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
        text => text.map(Some).map_err(|error| Error::invalid(error).within(path.display())),
    }
}

/// A file that exists keeps its permissions.
fn replace(path: &Path, content: &[u8]) -> Result<()> {
    let mode = 0o644;
    #[cfg(unix)]
    let mode = path.metadata().map_or(mode, |it| std::os::unix::fs::MetadataExt::mode(&it));
    replace_file(path, content, mode, Durability::Synced)
}
