//! A server on a data directory, from loading its folder to shutting down.

mod controls;
mod portal;
mod rows;
mod views;
mod watch;

pub use controls::ClockChange;
pub use portal::{Portal, bearer};

use crate::arguments::{Loading, Serving};
use crate::data_dir::{Claim, ServerInfo};
use crate::remote::Performer;
use crate::session::{self, Session};
use crate::settings::Settings;
use muslin_catalog::{Precedence, Principal, Project};
use muslin_error::{Error, OrFail, Result};
use muslin_jobs::{Clock, Event, History};
use muslin_runtime::Actor;
use std::net::Ipv4Addr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

/// How long commands that run through the server get to wind up, when it stops. One may be stuck on its reader.
const TASKS_PATIENCE: Duration = Duration::from_secs(5);

pub struct Server {
    pub info: ServerInfo,
    pub portal: Arc<Portal>,
    session: Session,
    stop: CancellationToken,
    tasks: TaskTracker,
    claim: Claim,
}

impl Server {
    /// Returns once clients can call it. The flag beside the folder says whether to watch it.
    pub async fn start(
        settings: &Settings,
        claim: Claim,
        (folder, is_watched): (Option<&Path>, bool),
        Serving { page_size, now, frozen, loading }: &Serving,
        port: u16,
        stop: CancellationToken,
    ) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(|error| {
            Error::invalid(format!("cannot listen on port {port}: {error}")).with_hint("`--port 0` picks a free one")
        })?;
        let address = listener.local_addr().or_fail("the port")?;
        let history = History::open(&settings.data_dir);
        let now = now.unwrap_or_else(chrono::Utc::now);
        let clock = Clock::start(now, false);
        if *frozen {
            clock.freeze_at(now);
        }
        let jobs = session::jobs(&history, clock, &stop, print_logs);
        let session = Session::open(settings, history, jobs, page_size.map(usize::from))?;
        // Watching starts first, so that no change falls between the load and the watch.
        let watch =
            folder.filter(|_| is_watched).map(|folder| watch::Watch::start(&session, folder, loading)).transpose()?;
        let loaded = async {
            session.blocking(|session| session.host.history.end_abandoned()).await?;
            if folder.is_some() || loading.config.is_some() {
                load(&session, folder, loading, &stop).await.map(drop)
            } else {
                Ok(())
            }
        };
        let (info, loaded) = tokio::join!(session.blocking(move |session| describe(session, address)), loaded);
        let (info, tasks) = (loaded.and(info)?, TaskTracker::new());

        let performer = Performer {
            session: session.clone(),
            administrator_secret: info.client_secret.clone(),
            plugins: settings.chosen_plugins(),
            served: folder.and_then(|folder| Some((folder.canonicalize().ok()?, loading.clone()))),
            stop: stop.clone(),
            tasks: tasks.clone(),
        };
        let (scheduler, served) = (muslin_api::Scheduler::new(session.host.clone()), performer.served.clone());
        tokio::spawn(stop.clone().run_until_cancelled_owned(scheduler.clone().follow()));
        let (portal, settings) = (Portal::new(&info.url), Arc::new(settings.clone()));
        let controls = controls::Controls {
            session: session.clone(),
            settings,
            scheduler,
            portal: portal.clone(),
            served,
            stop: stop.clone(),
        };
        let routes = performer.router(controls.router(), portal.clone()).merge(portal.router());
        tokio::spawn(stop.clone().run_until_cancelled_owned(session.gateway.clone().serve(listener, routes)));
        if let Some(watch) = watch {
            tasks.spawn(watch.follow(stop.clone()));
        }
        session.host.reactions.forget();
        tokio::spawn(
            stop.clone().run_until_cancelled_owned(session.host.clone().react_always(session.host.jobs.clone())),
        );
        session.host.reopen_ports(true);
        claim.announce(&info)?;
        // The first token would wait for its key, so that is made meanwhile.
        let host = session.host.clone();
        tasks.spawn_blocking(move || host.identity.public_keys());
        Ok(Self { info, portal, session, stop, tasks, claim })
    }

    /// Cancels what is running, and waits for it to be recorded.
    pub async fn shut_down(self) -> Result<()> {
        self.claim.withdraw();
        self.stop.cancel();
        self.tasks.close();
        tokio::time::timeout(TASKS_PATIENCE, self.tasks.wait()).await.ok();
        tokio::time::timeout(TASKS_PATIENCE, self.session.host.jobs.settle()).await.ok();
        self.session.host.history.flush()
    }
}

/// What clients have changed stays, unless the folder has changed it too. Set-up steps skip their waits.
async fn load(
    session: &Session,
    folder: Option<&Path>,
    loading: &Loading,
    stop: &CancellationToken,
) -> Result<Arc<Project>> {
    let loaded = session.load(folder, (loading, None), Precedence::Latest, stop).await?;
    let actor = Actor { principal: Principal::administrator().clone(), project: Arc::new(loaded.project) };
    if loading.copy.is_none() {
        session.host.set_project(actor.project.clone());
    }
    let (done, history) = (stop.child_token(), &session.host.history);
    let _at_end = done.clone().drop_guard();
    session
        .set_up(
            &session::jobs(history, session.host.jobs.clock().branch(true), &done, print_logs),
            &actor,
            loaded.setup,
        )
        .await?;
    Ok(actor.project)
}

/// Nobody watches the server's own jobs, so what their plugins print goes to its log.
fn print_logs(event: &Event) {
    if let Event::Logged { plugin, line } = event {
        eprintln!("{}", crate::progress::logged(plugin, line));
    }
}

/// Writes the bundle of certificates, and gathers what a client needs.
fn describe(session: &Session, address: std::net::SocketAddr) -> Result<ServerInfo> {
    let (identity, administrator) = (&session.host.identity, Principal::administrator());
    Ok(ServerInfo {
        url: format!("http://{address}"),
        proxy: format!("http://{address}"),
        flight: format!("grpc://{address}"),
        ca_bundle: session.host.ca_bundle()?.to_owned(),
        tenant_id: identity.tenant_id()?,
        client_id: identity.client_id(administrator)?,
        client_secret: identity.client_secret(administrator)?,
        pid: std::process::id(),
    })
}
