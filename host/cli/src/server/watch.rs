//! `--watch`: loads the folder again once it has changed and gone quiet.

use crate::arguments::Loading;
use crate::screen::describe;
use crate::session::Session;
use muslin_catalog::Binding;
use muslin_error::{OrFail, Result};
use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

/// An editor's save or a checkout is many changes, and the folder may be broken between them.
const QUIET: Duration = Duration::from_millis(100);

pub struct Watch {
    session: Session,
    folder: PathBuf,
    loading: Loading,
    changed: Arc<Notify>,
    _watcher: RecommendedWatcher,
}

impl Watch {
    pub fn start(session: &Session, folder: &Path, loading: &Loading) -> Result<Self> {
        let subject = format!("cannot watch `{}`", folder.display());
        let real = |path: &Path| path.canonicalize().or_fail(&subject);
        let (root, config) = (real(folder)?, loading.config.as_deref().map(real).transpose()?);
        let (changed, host) = (Arc::new(Notify::new()), Arc::downgrade(&session.host));
        let (signal, data_dir, watched) =
            (changed.clone(), session.host.data_dir.clone(), (root.clone(), config.clone()));
        let matters = move |path: &PathBuf| {
            let (root, config) = &watched;
            let project = host.upgrade().map(|host| host.project()).unwrap_or_default();
            let mut bindings = project.connections.bound.iter().map(|connection| &connection.binding);
            let is_stand_in =
                bindings.any(|it| matches!(it, Ok(Binding::Folder { path: it, .. }) if path.starts_with(it)));
            let is_source = path.strip_prefix(root).is_ok_and(|inside| inside.iter().all(|name| name != ".git"));
            config.as_ref() == Some(path) || (is_source && !is_stand_in && !path.starts_with(&data_dir))
        };
        let hear = move |event: notify::Result<Event>| match event {
            Ok(event) if !event.need_rescan() && !event.paths.iter().any(&matters) => {}
            _ => signal.notify_one(),
        };
        let changes_alone =
            notify::Config::default().with_follow_symlinks(false).with_event_kinds(notify::EventKindMask::CORE);
        let mut watcher = RecommendedWatcher::new(hear, changes_alone).or_fail(&subject)?;
        // Editors replace a file when they save it, so it is the folder that is watched.
        if let Some(beside) = config.as_deref().and_then(Path::parent).filter(|beside| !beside.starts_with(&root)) {
            watcher.watch(beside, RecursiveMode::NonRecursive).or_fail(&subject)?;
        }
        watcher.watch(&root, RecursiveMode::Recursive).or_fail(&subject)?;
        Ok(Self {
            session: session.clone(),
            folder: folder.to_owned(),
            loading: loading.clone(),
            changed,
            _watcher: watcher,
        })
    }

    pub async fn follow(self, stop: CancellationToken) {
        while stop.run_until_cancelled(self.changed.notified()).await.is_some() {
            while tokio::time::timeout(QUIET, self.changed.notified()).await.is_ok() && !stop.is_cancelled() {}
            match super::load(&self.session, Some(&self.folder), &self.loading, &stop).await {
                Ok(_) => eprintln!("Loaded `{}` again.", self.folder.display()),
                Err(error) => eprintln!("{}", describe("warning", &error.within("the change was not loaded"))),
            }
        }
    }
}
