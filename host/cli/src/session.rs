//! Assembles a host on a data directory, for the length of one command or one server.

use crate::arguments::Loading;
use crate::settings::Settings;
use chrono::Utc;
use muslin_catalog::{Catalog, Item, Precedence, Principal, Project};
use muslin_engine::Context;
use muslin_error::{Error, OrFail, Result};
use muslin_gateway::Gateway;
use muslin_identity::Identity;
use muslin_jobs::{Clock, Event, Events, History, Jobs, Outcome};
use muslin_lake::Lake;
use muslin_loader::{KnownType, Loaded, Overlay, Request, SetupStep, SetupWork};
use muslin_runtime::{Actor, Compiler, Host, Services};
use serde_json::{Map, Value};
use std::path::Path;
use std::sync::Arc;
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

#[derive(Clone)]
pub struct Session {
    pub host: Arc<Host>,
    pub gateway: Arc<Gateway>,
}

/// Jobs with a clock of their own, which are recorded, shown, and cancelled with `stop`.
pub fn jobs(
    history: &History,
    clock: Clock,
    stop: &CancellationToken,
    show: impl Fn(&Event) + Send + Sync + 'static,
) -> Arc<Jobs> {
    let history = history.clone();
    let jobs = Jobs::new(clock, move |event| {
        show(&event);
        history.record(event);
    });
    let (stop, stopped) = (stop.clone(), Arc::downgrade(&jobs));
    tokio::spawn(async move {
        stop.cancelled().await;
        stopped.upgrade().inspect(|jobs| jobs.cancel_all());
    });
    jobs
}

impl Session {
    pub fn open(settings: &Settings, history: History, jobs: Arc<Jobs>, page_size: Option<usize>) -> Result<Self> {
        let data_dir = settings.data_dir.canonicalize().or_fail(settings.data_dir.display())?;
        let (cache_dir, registry) =
            (std::path::absolute(&settings.cache_dir).or_fail("the cache")?, settings.registry()?);
        let events = Arc::new(Events::open(&data_dir));
        let reactions = Arc::new(muslin_runtime::Reactions::default());
        let (log, listeners) = (events.clone(), reactions.clone());
        let lake = Lake::open(
            &data_dir,
            Arc::new(move |writes| muslin_runtime::log_writes(&log, writes).map(|()| listeners.hear(writes))),
        )?;
        let (catalog, compiler) = std::thread::scope(|scope| {
            let opening = scope.spawn(|| Catalog::open(&data_dir));
            let compiler = Compiler::new(&settings.cache_dir);
            (opening.join().unwrap_or_else(|_| Err(Error::failed("the catalog crashed"))), compiler)
        });
        let (catalog, compiler, identity) = (catalog?, compiler?, Identity::new(&data_dir));
        let sidecars = muslin_runtime::Sidecars::new(&data_dir);
        let managed = muslin_managed::Store::new(&data_dir);
        let host = Host::new(Services {
            data_dir,
            cache_dir,
            registry,
            sidecars,
            managed,
            compiler,
            catalog,
            identity,
            lake,
            history,
            events,
            reactions,
            jobs,
            control: &muslin_api::Control,
        });
        Ok(Self { gateway: Gateway::new(host.clone(), page_size), host })
    }

    /// With the folder loaded into a data directory that lasts as long as the last value.
    pub async fn throw_away(settings: &Settings, folder: &Path, loading: &Loading) -> Result<(Self, Project, TempDir)> {
        let (settings, scratch) = settings.with_scratch(folder)?;
        let (history, stop) = (History::open(&settings.data_dir), CancellationToken::new());
        let session = Self::open(
            &settings,
            history.clone(),
            jobs(&history, Clock::start(Utc::now(), true), &stop, |_| {}),
            None,
        )?;
        let Loaded { project, .. } = session.load(Some(folder), (loading, None), Precedence::Folder, &stop).await?;
        Ok((session, project, scratch))
    }

    /// Does blocking work without holding up a server's other requests.
    pub async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let session = self.clone();
        tokio::task::spawn_blocking(move || work(&session)).await.map_err(Error::failed)?
    }

    pub async fn load(
        &self,
        folder: Option<&Path>,
        (loading, overlay): (&Loading, Option<Overlay>),
        precedence: Precedence,
        stop: &CancellationToken,
    ) -> Result<Loaded> {
        let staging = self.host.lake.staging().clone();
        let cx = Context { staging, cancellation: stop.clone(), runtime: tokio::runtime::Handle::current() };
        let (folder, loading) = (folder.map(Path::to_owned), loading.clone());
        self.blocking(move |Self { host, .. }| {
            let types = host.registry.recognised_types().map(|known| KnownType {
                name: known.name.clone(),
                aliases: known.aliases.clone(),
                marker: known.marker.clone(),
                // Nothing is seeded into the managed root, and a definition may have a folder of its name.
                storage_roots: Vec::from_iter(
                    known.storage_roots.iter().filter(|it| Some(*it) != known.managed_root.as_ref()).cloned(),
                ),
                companions: known.companions.clone(),
            });
            let request = Request {
                folder: folder.as_deref(),
                config: loading.config.as_deref(),
                allowed_folders: &loading.allowed_folders,
                data_dir: &host.data_dir,
                types: &Vec::from_iter(types),
                precedence,
                copy: loading.copy.as_deref(),
            };
            muslin_loader::load(&request, overlay, &host.catalog, &host.lake, &cx)
        })
        .await
    }

    /// An item may share its name with one that cannot be queried, such as its owner.
    pub fn queryable(&self, origin: Option<&str>, name: &str) -> Result<Arc<Item>> {
        let (view, registry) = (self.host.catalog.view(), &self.host.registry);
        let is_queryable =
            |it: &&Arc<Item>| registry.item_type(&it.item_type).is_ok_and(|it| it.queryable || it.sessions);
        let found = Vec::from_iter(view.scope(origin).all_named(name).into_iter().filter(is_queryable));
        // Later stages repeat the names of a folder's own workspace.
        let is_own = |it: &&&Arc<Item>| view.workspaces.get(&it.workspace_id).is_some_and(|it| it.origin().is_some());
        match (&found[..], &Vec::from_iter(found.iter().filter(is_own))[..]) {
            (&[only], _) | (_, &[&only]) => Ok(only.clone()),
            _ => view.scope(origin).named(name).cloned(),
        }
    }

    /// Runs a job of the item that a user names, by default its default one, and any that it leaves running.
    pub async fn run(
        &self,
        jobs: &Arc<Jobs>,
        actor: &Actor,
        item: &str,
        job_type: Option<&str>,
        parameters: Map<String, Value>,
    ) -> Result<(Uuid, Outcome)> {
        let (view, mut parameters) = (self.host.catalog.view(), Value::Object(parameters));
        self.host.fill(actor, &mut parameters).await?;
        let scope = view.scope(actor.project.origin.as_deref());
        let (id, task) = self.host.start(jobs, actor, scope.named(item)?, job_type, &parameters)?;
        let outcome = task.await.map_err(Error::failed)?;
        jobs.settle().await;
        Ok((id, outcome))
    }

    /// Runs, as the administrator, each step that has not yet succeeded in this data directory.
    pub async fn set_up(&self, jobs: &Arc<Jobs>, actor: &Actor, steps: Vec<SetupStep>) -> Result<()> {
        let (catalog, actor) =
            (&self.host.catalog, Actor { principal: Principal::administrator().clone(), ..actor.clone() });
        for SetupStep { item, work } in steps {
            let (name, key) = match &work {
                SetupWork::Job(parameters) => (item.clone(), serde_json::to_string(parameters).or_fail("set-up")?),
                SetupWork::Text { file, .. } => (file.clone(), file.clone()),
            };
            let failed = |error: Error| error.within(format!("the set-up step `{name}`"));
            let found = catalog.view().scope(actor.project.origin.as_deref()).named(&item).map_err(failed)?.clone();
            let task = format!("set up {} {key}", found.id);
            if catalog.is_done(&task)? {
                continue;
            }
            let done = match work {
                SetupWork::Job(parameters) => {
                    self.run(jobs, &actor, &item, None, parameters).await?.1.error.map_or(Ok(()), Err)
                }
                SetupWork::Text { text, .. } => self.execute(&actor, &found, text.map_err(failed)?).await,
            };
            done.map_err(failed)?;
            catalog.mark_done(&task)?;
        }
        Ok(())
    }

    /// Runs text in an item's own language, for its effects.
    async fn execute(&self, actor: &Actor, item: &Arc<Item>, text: String) -> Result<()> {
        let mut text = Value::String(text);
        self.host.fill(actor, &mut text).await?;
        let text = text.as_str().unwrap_or_default().to_owned();
        self.host.query(actor, item, text, |_, rows| rows.into_batches().try_for_each(|batch| batch.map(drop))).await
    }
}
