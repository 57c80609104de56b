//! One sandboxed instance of a plugin: its limits, its handles and what it may reach.

use crate::bindings::{World, wit};
use crate::given::Assignment;
use crate::imports::{Holder, HttpSession, Output};
use crate::log::Log;
use crate::meter::Meter;
use crate::outbound::Outbound;
use crate::spares::Spares;
use crate::{Actor, Capability, Host, Plugin};
use muslin_catalog::{Item, Role};
use muslin_engine::Context;
use muslin_error::{Error, Result};
use muslin_jobs::{Job, Outcome};
use std::cell::Cell;
use std::sync::Arc;
use uuid::Uuid;
use wasmtime::component::{HasSelf, InstancePre, Linker, Resource, ResourceTable, ResourceTableError};
use wasmtime::{Engine, Store, UpdateDeadline};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

/// How many instances may be nested in one job, as when an activity's connector asks for an item's properties.
const MAX_NESTING: usize = 8;

/// Where a call comes from.
#[derive(Clone)]
pub(crate) struct Caller {
    pub host: Arc<Host>,
    pub actor: Actor,
    pub job: Arc<Job>,
    /// Whether the job's item is a change that is not stored yet.
    pub is_proposal: bool,
    /// `None` unless the job is an activity.
    pub assignment: Option<Arc<Assignment>>,
    /// The items with sessions whose `prepare` this call is part of.
    pub preparing: Vec<Uuid>,
    /// What the item that started the job on an event said of it, as JSON.
    pub trigger: Option<String>,
    pub nesting: usize,
    pub trail: Arc<crate::lineage::Trail>,
}

impl Caller {
    pub fn new(host: Arc<Host>, actor: Actor, job: Arc<Job>) -> Self {
        Self {
            actor: host.actor_at(actor, &job.item),
            host,
            job,
            is_proposal: false,
            assignment: None,
            preparing: Vec::new(),
            trigger: None,
            nesting: 0,
            trail: Arc::default(),
        }
    }

    /// Fails unless the job's principal has this role where the item is.
    pub fn require(&self, item: &Item, role: Role) -> Result<()> {
        self.host.catalog.view().require(&self.actor.principal, item.workspace_id, role).map(drop)
    }

    pub fn require_provider(&self, item: &Item, plugin: &Arc<Plugin>) -> Result<()> {
        if Arc::ptr_eq(self.host.registry.provider(&item.item_type)?.0, plugin) {
            return Ok(());
        }
        Err(Error::denied(format!("{plugin} does not provide `{item}`")))
    }

    /// Reads a workspace's id, if the job's principal has this role there.
    pub fn workspace(&self, id: &str, role: Role) -> Result<Uuid> {
        let id = id.parse().map_err(|_| Error::not_found(format!("no workspace has the id `{id}`")))?;
        self.host.catalog.view().require(&self.actor.principal, id, role).map(|_| id)
    }

    /// An item by its id, if the job's principal has this role where it is.
    pub fn item(&self, id: &str, role: Role) -> Result<Arc<Item>> {
        let item = match self.is_proposal && id.parse() == Ok(self.job.item.id) {
            true => self.job.item.clone(),
            false => self.host.catalog.view().item(id)?.clone(),
        };
        self.require(&item, role).map(|()| item)
    }

    pub fn context(&self) -> Context {
        let (staging, cancellation) = (self.host.lake.staging().clone(), self.job.cancellation.clone());
        Context { staging, cancellation, runtime: self.host.runtime.clone() }
    }

    /// Runs engine or lake work on a blocking thread. Cancellation waits for it to stop by itself.
    pub fn blocking<T, F>(&self, work: F) -> impl Future<Output = Result<T>> + Send + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&Context) -> Result<T> + Send + 'static,
    {
        let (hold, cx) = (self.job.hold(), self.context());
        async move {
            let _hold = hold;
            cx.check()?;
            let task = tokio::task::spawn_blocking(move || work(&cx));
            task.await.map_err(|crash| Error::failed(format!("the engine crashed: {crash}")))?
        }
    }
}

pub(crate) struct State {
    pub caller: Caller,
    pub plugin: Arc<Plugin>,
    /// Whether this call is the activity that the job runs.
    pub is_activity: bool,
    pub output: Output,
    /// Of the result that it is sending to a reader.
    pub result_types: Vec<relational::Type>,
    /// `None` until it connects to the managed tables.
    pub holder: Option<Arc<Holder>>,
    pub meter: Meter,
    pub outbound: Outbound,
    pub session: HttpSession,
    pub spares: Arc<Spares>,
    pub locks: Vec<(tokio::sync::OwnedMutexGuard<()>, std::fs::File)>,
    /// Whether it has used any capability but the clock.
    has_reached_out: Cell<bool>,
    log: Log,
    table: ResourceTable,
    wasi: WasiCtx,
    http: WasiHttpCtx,
}

impl State {
    pub fn linker(engine: &Engine) -> wasmtime::Result<Linker<Self>> {
        let mut linker = Linker::new(engine);
        wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
        wasmtime_wasi_http::p2::add_only_http_to_linker_async(&mut linker)?;
        World::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)?;
        Ok(linker)
    }

    /// The way to the host's services, if the plugin holds the grant.
    pub fn granted(&self, capability: Capability) -> Result<Caller> {
        self.has_reached_out.update(|before| before || capability != Capability::Clock);
        self.plugin.require(capability).map(|()| self.caller.clone())
    }

    pub fn get<T: 'static>(&mut self, handle: &Resource<T>) -> Result<&mut T> {
        self.table.get_mut(handle).map_err(Error::failed)
    }

    pub fn take<T: 'static>(&mut self, handle: Resource<T>) -> Result<T> {
        self.table.delete(handle).map_err(Error::failed)
    }

    pub fn give<T: Send + 'static>(&mut self, value: T) -> Result<Resource<T>> {
        self.table.push(value).map_err(|_| self.meter.too_many_handles())
    }

    pub fn release<T: 'static>(&mut self, handle: Resource<T>) -> wasmtime::Result<()> {
        Ok(self.take(handle).map(drop)?)
    }
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

impl WasiHttpView for State {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        WasiHttpCtxView { hooks: &mut self.outbound, table: &mut self.table, ctx: &mut self.http }
    }
}

pub(crate) struct Instance {
    pub store: Store<State>,
    pub component: InstancePre<State>,
    pub instance: wasmtime::component::Instance,
}

impl Instance {
    pub async fn new(caller: &Caller, plugin: &Arc<Plugin>) -> Result<Self> {
        if caller.nesting >= MAX_NESTING {
            return Err(Error::denied(format!(
                "calls between plugins are nested more than {MAX_NESTING} deep, at {plugin}"
            )));
        }
        let component = caller.host.compiler.ready(plugin).await?.clone();
        let (log, limits, mut table) =
            (Log::new(caller.job.clone(), plugin.clone()), plugin.limits, ResourceTable::new());
        table.set_max_capacity(limits.handles as usize);
        // WASI gets no files, environment or sockets.
        let wasi = WasiCtx::builder().stdout(log.clone()).stderr(log.clone()).allow_tcp(false).allow_udp(false).build();
        let state = State {
            caller: Caller { nesting: caller.nesting + 1, ..caller.clone() },
            plugin: plugin.clone(),
            is_activity: false,
            output: Output::Closed,
            result_types: Vec::new(),
            holder: None,
            meter: Meter::new(plugin.clone()),
            outbound: Outbound { caller: caller.clone(), plugin: plugin.clone(), given: None },
            session: HttpSession::default(),
            spares: Arc::default(),
            locks: Vec::new(),
            has_reached_out: Cell::new(false),
            log,
            table,
            wasi,
            http: WasiHttpCtx::new(),
        };
        let mut store = Store::new(component.engine(), state);
        store.limiter(|state| &mut state.meter);
        store.set_hostcall_fuel((limits.output_mb as usize) << 20);
        // Above the table's, so that the table's plainer error comes first.
        store.set_max_component_handles(limits.handles as usize + 1);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|mut store| {
            store.data_mut().meter.tick()?;
            Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())))
        });
        match component.instantiate_async(&mut store).await {
            Ok(instance) => {
                store.data_mut().meter.mark_start();
                Ok(Self { store, component, instance })
            }
            Err(trap) => Err(store.data().crash(&trap)),
        }
    }

    pub fn is_of(&self, plugin: &Arc<Plugin>) -> bool {
        Arc::ptr_eq(&self.store.data().plugin, plugin)
    }

    /// One that may use `wasi:http` never is, since that passes by [`State::granted`].
    pub fn is_like_new(&self) -> bool {
        let state = self.store.data();
        let may_call = state.plugin.grants.contains(&Capability::Http) || state.outbound.given.is_some();
        !may_call && !state.has_reached_out.get() && state.meter.has_barely_grown() && state.log.is_empty()
    }

    pub fn reassign(&mut self, caller: &Caller) {
        let state = self.store.data_mut();
        state.caller = Caller { nesting: caller.nesting + 1, ..caller.clone() };
        state.outbound.caller = caller.clone();
        state.meter.restart();
    }

    /// Turns a trap into an error that names the plugin.
    pub fn survived<T>(&self, result: wasmtime::Result<T>) -> Result<T> {
        result.map_err(|trap| self.store.data().crash(&trap))
    }

    pub fn json(&self, text: String) -> Result<String> {
        self.store.data().json(text)
    }

    pub fn outcome(&self, outcome: wit::types::Outcome) -> Outcome {
        self.store.data().outcome(outcome)
    }
}

impl State {
    /// What a plugin calls JSON goes into history and reports as it is, so it has to be JSON.
    pub fn json(&self, text: String) -> Result<String> {
        match serde_json::from_str::<serde::de::IgnoredAny>(&text) {
            Ok(_) => Ok(text),
            Err(error) => Err(Error::failed(format!("{} returned text that is not JSON: {error}", self.plugin))),
        }
    }

    pub fn outcome(&self, outcome: wit::types::Outcome) -> Outcome {
        match self.json(outcome.output) {
            Ok(output) => Outcome { output, error: outcome.error.map(Into::into) },
            Err(error) => Err(error).into(),
        }
    }

    /// Timers and steps are no resources of the WIT, but the host holds them all the same.
    pub fn check_held(&self) -> Result<()> {
        if self.caller.job.held() < self.plugin.limits.handles as usize {
            Ok(())
        } else {
            Err(self.meter.too_many_handles())
        }
    }

    fn crash(&self, trap: &wasmtime::Error) -> Error {
        tracing::debug!("{trap:?}");
        let cause = trap.root_cause().to_string();
        // Wasmtime has no public types for the limits that it enforces itself.
        match trap.downcast_ref::<Error>() {
            Some(refusal) if refusal.message.contains(&self.plugin.to_string()) => refusal.clone(),
            _ if matches!(trap.downcast_ref(), Some(ResourceTableError::Full)) => self.meter.too_many_handles(),
            _ if cause.contains("too much data is being copied") => self.meter.too_much_output(),
            _ => {
                let message = format!("{} stopped: {cause}\n{}", self.plugin, self.log.tail());
                Error::failed(message.trim_end()).with_code("PluginFailed")
            }
        }
    }
}
