//! The assembled host, and what a command or a request can ask of it.

use crate::instance::Caller;
use crate::lineage::{Dataset, Trail};
use crate::outbound::{Clients, Emulator};
use crate::reruns::Start;
use crate::{
    Compiler, ItemChange, Plugin, QueryableTable, Registry, Reply, RouteRequest, ServiceRequest, ServiceResponse,
};
use muslin_catalog::database::Durability;
use muslin_catalog::{Catalog, Item, Principal, Project, Schedule};
use muslin_engine::{Context, Rows};
use muslin_error::{Error, Result};
use muslin_identity::{Audience, Identity};
use muslin_jobs::{Events, History, Jobs, Outcome, Subject};
use muslin_lake::Lake;
use parking_lot::{Mutex, RwLock};
use serde_json::Value;
use std::collections::{HashMap, HashSet};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock, Weak};
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

pub struct Services {
    /// Both are full paths, since sidecars are told them.
    pub data_dir: PathBuf,
    pub cache_dir: PathBuf,
    pub registry: Registry,
    pub compiler: Arc<Compiler>,
    pub catalog: Catalog,
    pub identity: Identity,
    pub lake: Lake,
    pub managed: Arc<muslin_managed::Store>,
    pub sidecars: crate::Sidecars,
    pub history: History,
    pub events: Arc<Events>,
    pub reactions: Arc<crate::Reactions>,
    /// Where jobs run that bring no clock of their own.
    pub jobs: Arc<Jobs>,
    pub control: &'static dyn crate::ControlPlane,
}

pub struct Host {
    services: Services,
    project: RwLock<Arc<Project>>,
    /// The projects of the folder's copies, by their origins.
    pub copies: RwLock<HashMap<String, Arc<Project>>>,
    /// By job id: the item that it runs, and how to stop it.
    pub(crate) running: Mutex<HashMap<Uuid, (Uuid, CancellationToken)>>,
    pub callbacks: Arc<crate::Callbacks>,
    pub(crate) clients: Clients,
    pub(crate) emulator: OnceLock<Weak<dyn Emulator>>,
    pub(crate) runtime: Handle,
    ca_bundle: once_cell::sync::OnceCell<PathBuf>,
    /// One for each session that may yet be opened.
    pub(crate) sessions: Arc<Semaphore>,
    /// Is held while items with sessions are prepared, since each may prepare others while it holds locks.
    pub(crate) preparing: tokio::sync::Mutex<()>,
    /// Of the jobs whose sidecars work with their token, by the job's id.
    pub(crate) trails: Mutex<HashMap<Uuid, Weak<Trail>>>,
    /// Each item that shows another's table, with that table.
    pub(crate) consumed: Mutex<HashSet<(Uuid, Dataset)>>,
    pub(crate) locks: crate::imports::Locks,
    pub(crate) starts: crate::reruns::Starts,
    pub tickets: crate::imports::Tickets,
}

/// On whose behalf a job runs, and what its connections are bound to. Its children inherit both.
#[derive(Clone)]
pub struct Actor {
    pub principal: Arc<Principal>,
    pub project: Arc<Project>,
}

impl Deref for Host {
    type Target = Services;

    fn deref(&self) -> &Services {
        &self.services
    }
}

impl Host {
    /// Must be called inside the Tokio runtime.
    pub fn new(services: Services) -> Arc<Self> {
        let (project, copies, running, callbacks, clients, emulator, ca_bundle, preparing) = Default::default();
        let (runtime, sessions) = (Handle::current(), Arc::new(Semaphore::new(crate::MAX_SESSIONS)));
        Arc::new(Self {
            services,
            project,
            copies,
            running,
            callbacks,
            clients,
            emulator,
            runtime,
            ca_bundle,
            sessions,
            preparing,
            trails: Mutex::default(),
            consumed: Mutex::default(),
            locks: Default::default(),
            starts: Default::default(),
            tickets: Default::default(),
        })
    }

    /// The file of certificates that clients trust, which the first call writes. It blocks.
    pub fn ca_bundle(&self) -> Result<&Path> {
        let write = || {
            let (path, bundle) = (self.data_dir.join("ca-bundle.pem"), self.identity.authority()?.bundle());
            crate::replace_file(&path, bundle.as_bytes(), 0o600, Durability::Unsynced).map(|()| path)
        };
        Ok(self.ca_bundle.get_or_try_init(write)?)
    }

    pub(crate) fn private_url(&self) -> Result<String> {
        self.emulator.get().and_then(Weak::upgrade).ok_or_else(Error::cancelled)?.private_url()
    }

    /// The project that this process was started on.
    pub fn project(&self) -> Arc<Project> {
        self.project.read().clone()
    }

    /// What acts under the host's own project acts, on an item of a copy, under that copy's.
    pub(crate) fn actor_at(&self, actor: Actor, item: &Item) -> Actor {
        let copies = self.copies.read();
        if copies.is_empty() || !Arc::ptr_eq(&actor.project, &self.project()) {
            return actor;
        }
        let project =
            self.catalog.view().workspaces.get(&item.workspace_id).and_then(|it| copies.get(it.origin()?).cloned());
        Actor { project: project.unwrap_or(actor.project), ..actor }
    }

    pub fn set_project(&self, project: Arc<Project>) {
        *self.project.write() = project;
    }

    /// Says what answers plugins' requests to the cloud's own hosts.
    pub fn set_emulator(&self, emulator: Weak<dyn Emulator>) {
        self.emulator.get_or_init(|| emulator);
    }

    /// Whoever sent a request with these headers.
    pub fn authenticate(&self, headers: &http::HeaderMap, accepted: &[Audience]) -> Result<Actor> {
        let header = headers.get(http::header::AUTHORIZATION).map(http::HeaderValue::as_bytes);
        let principal = self.identity.authenticate(&self.catalog.view(), header, accepted)?;
        Ok(Actor { principal, project: self.project() })
    }

    /// Starts a job of the item, or else its default one. Whatever stops it from running is its outcome.
    pub fn start(
        self: &Arc<Self>,
        jobs: &Arc<Jobs>,
        actor: &Actor,
        item: &Arc<Item>,
        job_type: Option<&str>,
        parameters: &Value,
    ) -> Result<(Uuid, JoinHandle<Outcome>)> {
        let job_type = job_type.map_or_else(|| self.registry.default_job(item), str::to_owned);
        jobs.start(Subject::Run(item.clone(), job_type.clone()), |job| {
            let (actor, parameters) = (actor.clone(), parameters.to_string());
            let start = Start { job: job.id, actor, item: item.id, job_type, parameters };
            self.starts.keep(start.clone());
            Caller::new(self.clone(), start.actor, job).run_item(start.job_type, start.parameters)
        })
    }

    /// `order` has who runs the job and its parameters, or else why it fails.
    pub fn start_scheduled(
        self: &Arc<Self>,
        item: &Arc<Item>,
        schedule: &Schedule,
        order: Result<(Actor, Value)>,
    ) -> Result<()> {
        let job_type =
            self.registry.job(&item.item_type, &schedule.job_type).map_or(&schedule.job_type, |it| &it.1.name);
        let trigger =
            Some(serde_json::json!({"TriggerType": "ScheduleTrigger", "TriggerName": schedule.id}).to_string());
        let started = self.jobs.start(Subject::Scheduled(item.clone(), job_type.clone()), |job| {
            let run = order.map(|(actor, parameters)| {
                Caller { trigger, ..Caller::new(self.clone(), actor, job) }
                    .run_item(job_type.clone(), parameters.to_string())
            });
            async {
                match run {
                    Ok(run) => run.await,
                    Err(error) => Err(error).into(),
                }
            }
        });
        started.map(drop)
    }

    /// Stops the running jobs for which `is_meant` accepts the job's id and the item's.
    pub fn cancel(&self, is_meant: impl Fn(Uuid, Uuid) -> bool) {
        let running = self.running.lock();
        running.iter().filter(|(job, (item, _))| is_meant(**job, *item)).for_each(|(_, (_, stop))| stop.cancel());
    }

    /// Has the item's plugin read its definition. Returns its properties as JSON text, or what is wrong with it.
    pub async fn prepare(self: &Arc<Self>, actor: &Actor, item: &Arc<Item>) -> Result<String> {
        self.visit(actor, item, |caller| async move { caller.properties(&caller.job.item).await }).await
    }

    /// Puts a changed item, which is not stored yet, before its plugin. Returns it with the plugin's amendments.
    pub async fn accept(self: &Arc<Self>, actor: &Actor, proposed: Item, change: ItemChange) -> Result<Item> {
        self.visit(actor, &Arc::new(proposed), |caller| caller.accept(change)).await
    }

    /// The `properties` that Fabric's API shows of the item, as JSON text.
    pub async fn describe(self: &Arc<Self>, actor: &Actor, item: &Arc<Item>) -> Result<String> {
        match item.answers.described.get() {
            Some(description) => Ok(description.clone()),
            None => self.visit(actor, item, Caller::describe).await,
        }
    }

    /// The item's definition in another format.
    pub async fn convert(
        self: &Arc<Self>,
        actor: &Actor,
        item: &Arc<Item>,
        format: &str,
    ) -> Result<Vec<(String, Vec<u8>)>> {
        self.visit(actor, item, |caller| caller.convert(format.to_owned())).await
    }

    /// Likewise, as the item is now. `None` if its stored definition has not taken effect, and so is the latest.
    pub async fn export(
        self: &Arc<Self>,
        actor: &Actor,
        item: &Arc<Item>,
        format: &str,
    ) -> Result<Option<Vec<(String, Vec<u8>)>>> {
        let format = format.to_owned();
        let export = |caller: Caller| async move {
            match caller.clone().convert(format).await {
                Err(error) if error.kind == muslin_error::ErrorKind::Cancelled => Err(error),
                Err(_) if caller.properties(&caller.job.item).await.is_err() => Ok(None),
                converted => converted.map(Some),
            }
        };
        self.visit(actor, item, export).await
    }

    /// Calls a plugin's route. The caller checks the route's role.
    pub async fn handle(
        self: &Arc<Self>,
        actor: &Actor,
        item: &Arc<Item>,
        plugin: Arc<Plugin>,
        request: RouteRequest,
    ) -> Result<Reply> {
        self.visit(actor, item, |caller| caller.handle(plugin, request)).await
    }

    /// Calls a plugin's service. The caller checks that the actor is a Viewer.
    pub async fn serve(
        self: &Arc<Self>,
        actor: &Actor,
        item: &Arc<Item>,
        request: ServiceRequest,
    ) -> Result<ServiceResponse> {
        let response = self.visit(actor, item, |caller| caller.serve(request)).await?;
        if response.wakes {
            self.wake(item).await;
        }
        Ok(response)
    }

    /// The tables that a query of the item can name.
    pub async fn tables(self: &Arc<Self>, actor: &Actor, item: &Arc<Item>) -> Result<Vec<QueryableTable>> {
        self.visit(actor, item, Caller::tables).await
    }

    /// Runs `text` in the item's language. `consume` gets the rows of its last result, on a blocking thread.
    pub async fn query<T: Send + 'static>(
        self: &Arc<Self>,
        actor: &Actor,
        item: &Arc<Item>,
        text: String,
        consume: impl FnOnce(&Context, Rows) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.visit(actor, item, |caller| async move {
            let rows = caller.query_of(&caller.job.item, text).await?;
            caller.blocking(|cx| consume(cx, rows)).await
        })
        .await
    }

    /// Dropping the future cancels the work.
    pub(crate) async fn visit<T, F>(
        self: &Arc<Self>,
        actor: &Actor,
        item: &Arc<Item>,
        work: impl FnOnce(Caller) -> F,
    ) -> Result<T>
    where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let (sender, answer) = tokio::sync::oneshot::channel();
        let mut cancel_on_drop = None;
        let (_, task) = self.jobs.start(Subject::Visit(item.clone()), |job| {
            cancel_on_drop = Some(job.cancellation.clone().drop_guard());
            let caller = Caller::new(self.clone(), actor.clone(), job);
            let work = work(caller.clone());
            async move {
                let done = work.await;
                caller.publish_trail();
                done.map(|value| _ = sender.send(value)).into()
            }
        })?;
        task.await.map_err(Error::failed)?.error.map_or(Ok(()), Err)?;
        answer.await.map_err(Error::failed)
    }
}
