//! The ports of sidecars. Each is on record in the data directory, as the file `sidecars/NAME/WORKSPACE`.

use super::Sidecar;
use super::process::Process;
use crate::{Host, replace_file};
use muslin_catalog::database::Durability;
use muslin_error::{OrFail, Result};
use parking_lot::Mutex;
use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, Ipv6Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;
use tokio_util::task::AbortOnDropHandle;
use uuid::Uuid;

/// A port that is free on 127.0.0.1 may be taken on ::1.
const ATTEMPTS: usize = 16;

pub struct Sidecars {
    records: PathBuf,
    by_name: Mutex<HashMap<String, Served>>,
}

struct Served {
    process: Arc<Process>,
    ports: HashMap<Uuid, Port>,
}

struct Port {
    number: u16,
    _accepting: Vec<AbortOnDropHandle<()>>,
}

impl Sidecars {
    pub fn new(data_dir: &Path) -> Self {
        Self { records: data_dir.join("sidecars"), by_name: Mutex::default() }
    }

    pub(super) fn process(&self, sidecar: &Sidecar) -> Arc<Process> {
        self.by_name.lock().entry(sidecar.name.clone()).or_insert_with(|| Served::new(sidecar)).process.clone()
    }

    pub(super) fn port(&self, host: &Arc<Host>, sidecar: &Sidecar, workspace: Uuid) -> Result<u16> {
        let mut by_name = self.by_name.lock();
        let served = by_name.entry(sidecar.name.clone()).or_insert_with(|| Served::new(sidecar));
        if let Some(port) = served.ports.get(&workspace) {
            return Ok(port.number);
        }
        let view = host.catalog.view();
        served.ports.retain(|id, _| view.workspaces.contains_key(id));

        let record = self.records.join(&sidecar.name).join(workspace.to_string());
        let recorded = read(&record);
        let mut attempts = recorded.into_iter().chain([0; ATTEMPTS]).map(|port| served.open(host, workspace, port));
        let opened = attempts.find(|it| !it.as_ref().is_err_and(|error| error.kind() == ErrorKind::AddrInUse));
        let opened = opened.unwrap_or_else(|| Err(ErrorKind::AddrInUse.into()));
        let port = opened.or_fail(format_args!("cannot open a port for the sidecar `{}`", sidecar.name))?;
        if recorded.is_none() {
            replace_file(&record, port.to_string().as_bytes(), 0o600, Durability::Unsynced)?;
        }
        Ok(port)
    }

    pub(super) fn reopen(&self, host: &Arc<Host>, is_server: bool) {
        let entries = |folder: &Path| {
            let found = folder.read_dir().into_iter().flatten().flatten();
            found.filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry.path())))
        };
        let (mut by_name, view) = (self.by_name.lock(), host.catalog.view());
        for (name, folder) in entries(&self.records) {
            let Ok(sidecar) = host.registry.sidecar(&name) else { continue };
            let served = by_name.entry(name).or_insert_with(|| Served::new(sidecar));
            for (workspace, record) in entries(&folder) {
                let (Ok(workspace), Some(port)) = (workspace.parse(), read(&record)) else { continue };
                let is_held = match served.ports.get(&workspace) {
                    Some(open) => open.number == port,
                    None => view.workspaces.contains_key(&workspace) && served.open(host, workspace, port).is_ok(),
                };
                if is_server && !is_held {
                    std::fs::remove_file(record).ok();
                }
            }
        }
    }
}

fn read(record: &Path) -> Option<u16> {
    std::fs::read_to_string(record).ok()?.parse().ok()
}

impl Served {
    fn new(sidecar: &Sidecar) -> Self {
        Self { process: Arc::new(Process::new(sidecar.clone())), ports: HashMap::new() }
    }

    /// On both addresses that `localhost` may mean, if the machine has both. Port 0 is any.
    fn open(&mut self, host: &Arc<Host>, workspace: Uuid, port: u16) -> io::Result<u16> {
        let first = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        let number = first.local_addr()?.port();
        let second = match TcpListener::bind((Ipv6Addr::LOCALHOST, number)) {
            Err(error) if error.kind() == ErrorKind::AddrInUse => return Err(error),
            bound => bound.ok(),
        };
        let accepting = [first].into_iter().chain(second).map(|listener| {
            listener.set_nonblocking(true)?;
            let listener = tokio::net::TcpListener::from_std(listener)?;
            let task = tokio::spawn(accept(listener, Arc::downgrade(host), self.process.clone(), workspace));
            Ok(AbortOnDropHandle::new(task))
        });
        self.ports.insert(workspace, Port { number, _accepting: accepting.collect::<io::Result<_>>()? });
        Ok(number)
    }
}

async fn accept(listener: tokio::net::TcpListener, host: Weak<Host>, process: Arc<Process>, workspace: Uuid) {
    loop {
        let accepted = listener.accept().await.and_then(|(socket, _)| socket.into_std());
        let Some(host) = host.upgrade() else { return };
        let handed =
            async { process.hand_connection(&host, workspace, accepted.or_fail("cannot accept a connection")?).await };
        if let Err(error) = handed.await {
            tracing::warn!("{error}");
            // Whatever the cause, it is unlikely to have passed at once.
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    }
}
