//! `files`, `lake` and `stand-ins`: directories and files behind handles.

use crate::Capability::{Engine, Folder, Lake};
use crate::bindings::wit;
use crate::bindings::wit::files::{ArchiveFormat, Codec, Entry, HostDirectory, HostFile, HostFileWriter, Level};
use crate::instance::State;
use crate::lineage::Dataset;
use muslin_catalog::{Binding, Role};
use muslin_engine::{Context, archive};
use muslin_error::{Error, OrFail, Result};
use muslin_lake::{Directory, File, FileWriter};
use std::io::Write;
use wasmtime::component::Resource;

impl State {
    /// Runs `work` on what a handle holds, on a blocking thread.
    pub(super) async fn with<H, T, F>(&mut self, handle: &Resource<H>, work: F) -> Result<T>
    where
        H: Clone + Send + Sync + 'static,
        T: Send + 'static,
        F: FnOnce(&Context, &H) -> Result<T> + Send + 'static,
    {
        let held = self.get(handle)?.clone();
        self.granted(Engine)?.blocking(move |cx| work(cx, &held)).await
    }

    /// A look at one path, which needs a blocking thread only if it waits for a server.
    async fn look<T, F>(&mut self, handle: &Resource<Directory>, work: F) -> Result<T>
    where
        T: Send + 'static,
        F: FnOnce(&Directory) -> Result<T> + Send + 'static,
    {
        let directory = self.get(handle)?.clone();
        if directory.may_block() { self.caller.blocking(move |_| work(&directory)).await } else { work(&directory) }
    }

    fn named_files(&mut self, files: Vec<(String, Resource<File>)>) -> Result<Vec<(String, File)>> {
        files.into_iter().map(|(path, file)| Ok((path, self.get(&file)?.clone()))).collect()
    }
}

impl wit::lake::Host for State {
    async fn open(&mut self, item_id: String, root: String) -> Result<Resource<Directory>> {
        let caller = self.granted(Lake)?;
        let item = caller.item(&item_id, Role::Viewer)?;
        let visited = Some(&caller.job.item).filter(|_| caller.job.runs().next().is_none());
        let reserved = caller.host.reserved(&item, &root, Some(&self.plugin.manifest.name));
        match caller.require(&item, Role::Contributor) {
            Ok(()) if caller.require_provider(&item, &self.plugin).is_ok() => {
                self.give(caller.item_root(&item, &root).await?.with_reserved(reserved))
            }
            // A Viewer may look at rows, as through a SQL endpoint, and no job of theirs may touch files.
            Err(refusal) if visited.is_some_and(|it| it.parent_id.unwrap_or(it.id) == item.id) => {
                self.give(caller.item_root(&item, &root).await?.read_only(refusal))
            }
            Err(refusal) if !caller.host.has_grant(&caller.actor, &item) => Err(refusal),
            _ => {
                let whole = caller.item_root(&item, &root).await?;
                self.give(caller.host.as_roles_allow(&caller.actor, &item, &root, whole)?.with_reserved(reserved))
            }
        }
    }
}

impl wit::stand_ins::Host for State {
    async fn open(&mut self) -> Result<Resource<Directory>> {
        let caller = self.granted(Folder)?;
        let Some(Binding::Folder { path, label }) = self.connection().await?.map(|given| given.binding.clone()) else {
            return Err(Error::denied(format!("{} was given no local folder", self.plugin)));
        };
        // Git cannot hold an empty folder, so that of a sink may be missing.
        std::fs::create_dir_all(&path).or_fail(&label)?;
        self.give(Directory::open(&path, &label, caller.host.lake.staging())?)
    }

    async fn home(&mut self, item_id: String) -> Result<(Resource<Directory>, String)> {
        let caller = self.granted(Folder)?;
        let item = caller.item(&item_id, Role::Contributor)?;
        caller.require_provider(&item, &self.plugin)?;
        let path = item.home.as_ref().ok_or_else(|| Error::not_found(format!("`{item}` is not a local folder")))?;
        let folder = Directory::open(path, &item.source, caller.host.lake.staging())?;
        let refusal = Error::denied(format!("`{}` was given only to be read", item.source));
        Ok((self.give(folder.read_only(refusal))?, path.display().to_string()))
    }
}

impl wit::files::Host for State {
    async fn scratch(&mut self, label: String) -> Result<Resource<Directory>> {
        self.give(self.granted(Engine)?.host.lake.staging().scratch(&label)?)
    }

    async fn pack(
        &mut self,
        files: Vec<(String, Resource<File>)>,
        format: ArchiveFormat,
        level: Level,
    ) -> Result<Resource<File>> {
        let files = self.named_files(files)?;
        let packed = self.granted(Engine)?.blocking(move |cx| archive::pack(cx, &files, format.into(), level.into()));
        self.give(packed.await?)
    }
}

impl HostFile for State {
    async fn label(&mut self, file: Resource<File>) -> wasmtime::Result<String> {
        Ok(self.get(&file)?.label().to_owned())
    }

    async fn size(&mut self, file: Resource<File>) -> wasmtime::Result<u64> {
        Ok(self.get(&file)?.size())
    }

    async fn read(&mut self, file: Resource<File>, limit: u64) -> Result<Vec<u8>> {
        // No instance has room for more.
        self.with(&file, move |_, file| file.read(limit.min(1 << 30))).await
    }

    async fn md5(&mut self, file: Resource<File>) -> Result<Vec<u8>> {
        self.with(&file, archive::md5).await
    }

    async fn compress(&mut self, file: Resource<File>, codec: Codec, level: Level) -> Result<Resource<File>> {
        let file = self.with(&file, move |cx, file| archive::compress(cx, file, codec.into(), level.into())).await?;
        self.give(file)
    }

    async fn decompress(&mut self, file: Resource<File>, codec: Codec) -> Result<Resource<File>> {
        let file = self.with(&file, move |cx, file| archive::decompress(cx, file, codec.into())).await?;
        self.give(file)
    }

    async fn unpack(&mut self, file: Resource<File>, format: ArchiveFormat) -> Result<Vec<(String, Resource<File>)>> {
        let members = self.with(&file, move |cx, file| archive::unpack(cx, file, format.into())).await?;
        members.into_iter().map(|(path, file)| Ok((path, self.give(file)?))).collect()
    }

    async fn drop(&mut self, file: Resource<File>) -> wasmtime::Result<()> {
        self.release(file)
    }
}

impl HostFileWriter for State {
    async fn create(&mut self, label: String) -> Result<Resource<FileWriter>> {
        self.give(self.granted(Engine)?.host.lake.staging().create(&label)?)
    }

    async fn write(&mut self, writer: Resource<FileWriter>, bytes: Vec<u8>) -> Result<()> {
        self.meter.stage(bytes.len())?;
        self.get(&writer)?.write_all(&bytes).or_fail("cannot write a staged file")
    }

    async fn finish(&mut self, writer: Resource<FileWriter>) -> Result<Resource<File>> {
        let file = self.take(writer)?.finish()?;
        self.give(file)
    }

    async fn drop(&mut self, writer: Resource<FileWriter>) -> wasmtime::Result<()> {
        self.release(writer)
    }
}

impl HostDirectory for State {
    async fn label(&mut self, directory: Resource<Directory>, path: String) -> wasmtime::Result<String> {
        Ok(self.get(&directory)?.label(&path))
    }

    async fn child(&mut self, directory: Resource<Directory>, path: String) -> Result<Resource<Directory>> {
        let child = self.look(&directory, move |directory| directory.child(&path)).await?;
        self.give(child)
    }

    async fn entry(&mut self, directory: Resource<Directory>, path: String) -> Result<Option<Entry>> {
        Ok(self.look(&directory, move |directory| directory.entry(&path)).await?.map(entry))
    }

    async fn entries(&mut self, directory: Resource<Directory>, path: String, recursive: bool) -> Result<Vec<Entry>> {
        let entries = self.with(&directory, move |_, directory| directory.entries(&path, recursive)).await?;
        Ok(entries.into_iter().map(entry).collect())
    }

    async fn open(&mut self, directory: Resource<Directory>, path: String) -> Result<Resource<File>> {
        let place = self.get(&directory)?.place(&path);
        let file = self.look(&directory, move |directory| directory.file(&path)).await?;
        place.into_iter().for_each(|it| self.caller.trail.read(Dataset::new(it, false)));
        self.give(file)
    }

    async fn shortcuts(&mut self, directory: Resource<Directory>) -> wasmtime::Result<Vec<String>> {
        Ok(self.get(&directory)?.shortcuts())
    }

    async fn publish(&mut self, directory: Resource<Directory>, files: Vec<(String, Resource<File>)>) -> Result<()> {
        let (files, trail) = (self.named_files(files)?, self.caller.trail.clone());
        self.with(&directory, move |cx, directory| {
            directory.publish(&files, &|| cx.check())?;
            files
                .iter()
                .filter_map(|(path, _)| directory.place(path))
                .for_each(|it| trail.wrote(Dataset::new(it, false)));
            Ok(())
        })
        .await
    }

    async fn remove(&mut self, directory: Resource<Directory>, paths: Vec<String>) -> Result<()> {
        self.with(&directory, move |_, directory| directory.remove(&paths)).await
    }

    async fn drop(&mut self, directory: Resource<Directory>) -> wasmtime::Result<()> {
        self.release(directory)
    }
}

fn entry(entry: muslin_lake::Entry) -> Entry {
    let muslin_lake::Entry { path, is_directory, size, modified, created, .. } = entry;
    Entry { path, is_directory, size, modified: modified.timestamp_micros(), created: created.timestamp_micros() }
}
