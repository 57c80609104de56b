//! What `run`, `query` and `ls` share: each is performed here, or by the server that holds the data directory.

use crate::arguments::{Loading, Run, Task};
use crate::data_dir::{self, Access};
use crate::screen::{self, Message, Screen, Terminal};
use crate::session::{self, Session};
use crate::settings::Settings;
use crate::{remote, signals};
use muslin_catalog::Precedence;
use muslin_error::Result;
use muslin_jobs::{Event, History, Jobs};
use muslin_loader::{Loaded, SetupStep};
use muslin_runtime::Actor;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

/// A task, and who asks for it.
#[derive(Deserialize, Serialize)]
pub struct Errand {
    pub task: Task,
    pub principal: String,
    /// The variables that hold its secrets, when another process performs it.
    pub environment: BTreeMap<String, String>,
}

/// What a task is performed with.
pub struct Invocation {
    pub session: Session,
    pub jobs: Arc<Jobs>,
    pub screen: Arc<dyn Screen>,
    pub stop: CancellationToken,
    /// Whether the host exists for this task alone.
    pub owns_host: bool,
}

impl Errand {
    pub fn skips_waits(&self) -> bool {
        !matches!(self.task, Task::Run(Run { real_time: true, .. }))
    }
}

pub async fn perform_anywhere(settings: &Settings, mut task: Task) -> Result<()> {
    // A plugin's command may need no state, and should then leave none.
    let is_stateless = matches!(&task, Task::Contributed(it) if it.source.is_none()) && !settings.data_dir.exists();
    let scratch = is_stateless.then(|| settings.with_scratch(Path::new("."))).transpose()?;
    let settings = scratch.as_ref().map_or(settings, |(settings, _)| settings);
    match &mut task {
        Task::Query(_) => data_dir::require(&settings.data_dir)?,
        task => data_dir::create(&settings.data_dir, task.source().map(|(folder, _)| folder.as_path()))?,
    }
    let errand = Errand { task, principal: settings.principal.clone(), environment: BTreeMap::new() };
    let access = data_dir::access(&settings.data_dir).await?;
    let (terminal, stop) = (Arc::new(Terminal::default()), signals::interruption());
    let result = match access {
        Access::Server(server) => remote::ask(&server, settings, errand, &*terminal, stop).await,
        Access::Direct(_lock) => {
            let (history, shown) = (History::open(&settings.data_dir), terminal.clone());
            let show = move |event: &Event| _ = shown.show(Message::Progress(event.clone()));
            let jobs = session::jobs(
                &history,
                muslin_jobs::Clock::start(chrono::Utc::now(), errand.skips_waits()),
                &stop,
                show,
            );
            let session = Session::open(settings, history, jobs.clone(), None)?;
            Invocation { session, jobs, screen: terminal.clone(), stop, owns_host: true }.perform(errand).await
        }
    };
    terminal.finish();
    screen::unless_reader_left(result)
}

impl Invocation {
    pub async fn perform(&self, Errand { mut task, principal, environment }: Errand) -> Result<()> {
        let host = &self.session.host;
        if let Task::Contributed(command) = &mut task {
            command.widen_source(&host.catalog.view());
        }
        let (project, setup) = match task.source() {
            Some((folder, loading)) => self.load(folder, loading, environment).await?,
            None => (host.project(), Vec::new()),
        };
        let actor = Actor { principal: host.catalog.view().principal_named(&principal)?.clone(), project };
        match task {
            Task::Run(run) => self.run(&actor, setup, run).await,
            Task::Query(query) => self.query(&actor, query).await,
            Task::Contributed(command) => self.contributed(&actor, command).await,
            Task::Ls(ls) => self.ls(&actor, &ls).await,
        }
    }

    async fn load(
        &self,
        folder: &Path,
        loading: &Loading,
        environment: BTreeMap<String, String>,
    ) -> Result<(Arc<muslin_catalog::Project>, Vec<SetupStep>)> {
        let Loaded { project, setup } =
            self.session.load(Some(folder), (loading, None), Precedence::Folder, &self.stop).await?;
        let project = Arc::new(muslin_catalog::Project { environment, ..project });
        if self.owns_host {
            self.session.host.set_project(project.clone());
            self.session.host.reopen_ports(false);
        }
        Ok((project, setup))
    }
}
