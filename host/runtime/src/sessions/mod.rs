//! Sessions: one instance of a plugin that answers a client's requests, in order, for as long as the client stays.
//!
//! Each has a thread of its own. So the plugin's calls may wait for a lock or a disk without changing threads, and no
//! number of waiting sessions can use up the threads that others need.
//!
//! Invariant: a session is a job only while it performs a request. An idle one holds up neither the clock nor a
//! shutdown, and none is recorded.

mod outbox;
mod script;

pub(crate) use outbox::Outbox;
pub use outbox::{Response, Responses};
pub use script::{LastResult, SCRIPT_FAILED};

use crate::bindings::call;
use crate::bindings::exports::sessions;
use crate::imports::Output;
use crate::instance::{Caller, Instance};
use crate::{Actor, Host};
use arrow::array::RecordBatch;
use futures::TryStreamExt;
use muslin_catalog::{Item, Role};
use muslin_error::{Error, OrFail, Result};
use muslin_jobs::Attendance;
use outbox::Ending;
use parking_lot::Mutex;
use relational::session::{Client, Event, Request};
use relational::{Type, Value};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

/// Each holds a thread and an instance. The next one fails and does not queue.
pub const MAX_SESSIONS: usize = 1_000;

/// How long a plugin has to end a cancelled request, before its whole session is ended.
const WIND_UP: Duration = Duration::from_secs(5);

/// Plans are dropped on it, and they are deep.
const THREAD_STACK_BYTES: usize = 16 << 20;

/// Dropping it cancels its requests, and rolls back.
pub struct Session {
    host: Arc<Host>,
    item: Arc<Item>,
    orders: mpsc::UnboundedSender<Order>,
    /// Stop the requests that have not ended.
    pending: Mutex<Vec<CancellationToken>>,
    /// Is cancelled once the instance is gone.
    ended: CancellationToken,
}

enum Work {
    Open(Client),
    Perform(Request),
    RunScript(String),
}

struct Order {
    work: Work,
    attendance: Attendance,
    ending: Ending,
}

impl Host {
    /// Also gives what the session says as it opens.
    pub async fn open_session(
        self: &Arc<Self>,
        actor: &Actor,
        item: &Arc<Item>,
        client: Client,
    ) -> Result<(Session, Vec<Event>)> {
        let place = self.sessions.clone().try_acquire_owned().map_err(|_| {
            Error::denied(format!("{MAX_SESSIONS} sessions are open already")).with_hint("close one, and try again")
        })?;
        let ((orders, queue), ended) = (mpsc::unbounded_channel(), CancellationToken::new());
        let (host, actor, on_exit) = (self.clone(), actor.clone(), ended.clone().drop_guard());
        let thread = std::thread::Builder::new().name("session".to_owned()).stack_size(THREAD_STACK_BYTES);
        let run = move || {
            let _held = (place, on_exit);
            host.runtime.block_on(serve(&host, &actor, queue));
        };
        thread.spawn(run).or_fail("cannot open a session")?;
        let session = Session { host: self.clone(), item: item.clone(), orders, pending: Mutex::default(), ended };
        let events = session.order(Work::Open(client)).try_filter_map(async |response| {
            Ok(if let Response::Event(event) = response { Some(event) } else { None })
        });
        let events = events.try_collect().await?;
        Ok((session, events))
    }
}

impl Session {
    /// Dropping the responses before their end cancels the request.
    pub fn perform(&self, request: Request) -> Responses {
        self.order(Work::Perform(request))
    }

    /// Cancels the requests that it has been given. Their responses still come to an end, and the session goes on.
    pub fn cancel(&self) {
        self.pending.lock().drain(..).for_each(|request| request.cancel());
    }

    /// Drops it, and waits until it has rolled back.
    pub async fn close(self) {
        let ended = self.ended.clone();
        drop(self);
        ended.cancelled().await;
    }

    fn order(&self, work: Work) -> Responses {
        let attendance = match self.host.jobs.attend(self.item.clone()) {
            Ok(attendance) => attendance,
            Err(error) => return Responses::failed(error),
        };
        let cancellation = attendance.job.cancellation.clone();
        let (ending, responses) = outbox::open(cancellation.clone());
        let mut pending = self.pending.lock();
        pending.retain(|request| !request.is_cancelled());
        pending.push(cancellation);
        // If the session is over, the order is dropped, and its responses say so.
        self.orders.send(Order { work, attendance, ending }).ok();
        responses
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.cancel();
    }
}

async fn serve(host: &Arc<Host>, actor: &Actor, mut orders: mpsc::UnboundedReceiver<Order>) {
    let mut instance = None;
    while let Some(Order { work, attendance, ending }) = orders.recv().await {
        let caller = Caller::new(host.clone(), actor.clone(), attendance.job.clone());
        let overdue = async {
            caller.job.cancellation.cancelled().await;
            tokio::time::sleep(WIND_UP).await;
        };
        let result = tokio::select! {
            biased;
            result = perform(&caller, &mut instance, work, ending.outbox()) => result,
            () = overdue => Err(Error::failed("the session was ended, since its request went on after being cancelled")),
        };
        if result.is_err() {
            // Rolls back before the client hears of it.
            drop(instance);
            return ending.send(result);
        }
        ending.send(result);
    }
}

async fn perform(caller: &Caller, kept: &mut Option<Instance>, work: Work, outbox: Arc<Outbox>) -> Result<()> {
    let item = &*caller.job.item;
    let instance = match kept {
        Some(instance) => instance,
        None => kept.insert(caller.session_instance().await?),
    };
    instance.reassign(caller);
    instance.store.data_mut().direct_to(Output::Session(outbox));
    match work {
        Work::Open(client) => {
            let client = relational::encode(&client).map_err(Error::failed)?;
            call!(instance, sessions.call_open(&item.into(), &client))??;
        }
        Work::Perform(request) => {
            let request = relational::encode(&request).map_err(Error::failed)?;
            call!(instance, sessions.call_perform(&request))??;
        }
        Work::RunScript(text) => call!(instance, sessions.call_run_script(&text))??,
    }
    Ok(())
}

impl Caller {
    pub(crate) async fn session_instance(&self) -> Result<Instance> {
        let item = &*self.job.item;
        self.require(item, Role::Viewer)?;
        let (plugin, known) = self.host.registry.provider(&item.item_type)?;
        if !known.sessions {
            return Err(Error::invalid(format!("`{item}` has no sessions")));
        }
        self.properties(item).await?;
        Instance::new(self, plugin).await
    }
}

/// Rows that came from a plugin.
pub(crate) fn batch_of(types: &[Type], rows: &[Vec<Value>]) -> Result<RecordBatch> {
    muslin_columnar::batch(types, rows)
        .map_err(|fault| Error::failed(format!("a plugin sent rows that do not fit their columns: {fault:?}")))
}
