//! OneLake as plain files, and the one gate to them and to the folders that stand in for outside stores.
//!
//! Every write is staged in the data directory, synced and then renamed into place, so a reader never sees half
//! a file and a killed process leaves nothing in view.
//!
//! Invariant: a [`Directory`] is a `cap-std` capability, so no path or symbolic link leads out of it.

mod copying;
mod directory;
mod draft;
mod edit;
mod events;
mod file;
mod links;
mod listing;
mod names;
mod node;
mod path;
mod publish;
mod recent;
mod remote;
mod reserved;
mod staging;
mod store;
mod system;

pub use copying::copy_folder;
pub use directory::{Directory, Entry};
pub use draft::Draft;
pub use edit::Edit;
pub use events::{Event, EventKind, Observer};
pub use file::File;
pub use links::{Linker, Place, Sight, within};
pub use listing::Keys;
pub use node::{Node, Note};
pub use remote::{Object, Remote};
pub use reserved::Reserved;
pub use staging::{FileWriter, Staging};

use muslin_error::{OrFail, Result};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use uuid::Uuid;

pub struct Lake {
    root: PathBuf,
    staging: Staging,
    observer: Observer,
    shared: Arc<directory::Shared>,
    /// What has been read through shortcuts.
    downloads: Arc<remote::Downloads>,
}

impl Lake {
    pub fn open(data_dir: &Path, observer: Observer) -> Result<Self> {
        let staging = Staging::open(&data_dir.join("staging"))?;
        Ok(Self {
            root: data_dir.join("onelake"),
            staging,
            observer,
            shared: Arc::default(),
            downloads: Arc::default(),
        })
    }

    pub fn folder(&self) -> &Path {
        &self.root
    }

    pub fn staging(&self) -> &Staging {
        &self.staging
    }

    /// One storage root of an item, which is created on first use. `item_label` names the item in messages.
    pub fn item_root(
        &self,
        workspace: Uuid,
        item: Uuid,
        item_label: &str,
        root: &str,
        chain: Option<(Uuid, u32)>,
    ) -> Result<Directory> {
        let relative = format!("{workspace}/{item}/{}", path::normalize(root)?);
        let path = self.root.join(&relative);
        if !path.is_dir() {
            self.whole()?.create(&relative)?;
        }
        let source = events::Source {
            workspace_id: workspace,
            item_id: item,
            root: root.to_owned(),
            chain,
            observer: self.observer.clone(),
        };
        Directory::reporting(&path, &format!("{item_label}/{root}"), self, source)
    }

    /// The top of a store that is on a server. With `shares`, its downloads outlast it.
    pub fn remote(&self, remote: Box<dyn Remote>, label: &str, shares: bool) -> Result<Directory> {
        let downloads = if shares { self.downloads.clone() } else { Arc::default() };
        Directory::remote(remote::Backing { remote, downloads }, label, &self.staging)
    }

    pub fn forget_downloads(&self) {
        self.downloads.clear();
    }

    /// The storage roots that an item has on disk, sorted.
    pub fn existing_roots(&self, workspace: Uuid, item: Uuid) -> Vec<String> {
        let entries = self.whole().and_then(|lake| lake.entries(&format!("{workspace}/{item}"), false));
        entries.into_iter().flatten().filter(|entry| entry.is_directory).map(|entry| entry.path).collect()
    }

    /// Removes the data of one item, or else of the whole workspace.
    pub fn remove(&self, workspace: Uuid, item: Option<Uuid>) -> Result<()> {
        let (whole, folder) = (self.whole()?, workspace.to_string());
        let stored = whole.child(&folder)?.keys(chrono::Utc::now())?;
        let stored = stored.iter().filter_map(|name| Uuid::try_parse(name).ok());
        for id in stored.filter(|id| item.is_none_or(|item| item == *id)) {
            // Seen as a root with no name, the item reports the deletion of each of its real ones.
            self.item_root(workspace, id, &id.to_string(), "", None)?.remove(&[""])?;
        }
        whole.remove(&[item.map_or(folder, |item| format!("{workspace}/{item}"))])
    }

    fn whole(&self) -> Result<Directory> {
        std::fs::create_dir_all(&self.root).or_fail(self.root.display())?;
        Directory::open(&self.root, "OneLake", &self.staging)
    }
}

#[cfg(test)]
mod tests;
