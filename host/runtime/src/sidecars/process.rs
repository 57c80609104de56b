//! A sidecar's process, which starts when a connection finds none running.
//!
//! Its standard input is a Unix socket. For each connection the host sends four bytes of length, with the socket
//! attached, and then a [`Handover`] as JSON. The program answers with one byte, and exits when its input ends,
//! which it does however the host dies.
//!
//! Invariant: it is given no secret but the key of its own certificate.

use super::Sidecar;
use crate::Host;
use muslin_error::{Error, OrFail, Result};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags};
use serde::Serialize;
use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::net::TcpStream;
use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::{Duration, SystemTime};
use tokio::io::{AsyncReadExt, AsyncWriteExt, Interest};
use tokio::net::UnixStream;
use tokio::process::Command;
use tokio::sync::Mutex;
use tokio_util::task::AbortOnDropHandle;
use uuid::Uuid;

/// All that it inherits of the environment.
const VARIABLES: [&str; 8] = ["HOME", "LANG", "LC_ALL", "MUSLIN_LOG", "PATH", "RUST_BACKTRACE", "TMPDIR", "TZ"];

/// How long it may take to start and accept a connection.
const PATIENCE: Duration = Duration::from_secs(60);

/// Well within a certificate's life, however long the host runs.
const RENEWAL: Duration = Duration::from_secs(24 * 3600);

#[derive(Serialize)]
struct Handover<'a> {
    workspace_id: Uuid,
    host: &'a Description,
}

#[derive(Serialize)]
struct Description {
    /// Serves Flight, sign-in and the other APIs, to whoever has a token.
    url: String,
    tenant_id: Uuid,
    /// For `localhost` and 127.0.0.1, in PEM, as is its key.
    certificate: String,
    key: String,
    #[serde(skip)]
    made: SystemTime,
}

pub struct Process {
    sidecar: Sidecar,
    state: Mutex<(Option<Description>, Option<Running>)>,
}

/// Dropping it kills the process.
struct Running {
    input: UnixStream,
    _watching: AbortOnDropHandle<()>,
}

impl Process {
    pub fn new(sidecar: Sidecar) -> Self {
        Self { sidecar, state: Mutex::default() }
    }

    pub async fn hand(&self, host: &Arc<Host>, workspace_id: Uuid, socket: TcpStream) -> Result<()> {
        let subject = format!("the sidecar `{}` took no connection", self.sidecar.name);
        let (description, running) = &mut *self.state.lock().await;
        let description = match description.take().filter(|it| it.made.elapsed().is_ok_and(|age| age < RENEWAL)) {
            Some(fresh) => description.insert(fresh),
            None => description.insert(describe(host)?),
        };
        let handover = serde_json::to_vec(&Handover { workspace_id, host: description }).or_fail(&subject)?;
        socket.set_nonblocking(false).or_fail(&subject)?;
        if let Some(mut earlier) = running.take()
            && earlier.hand(&handover, &socket).await.is_ok()
        {
            *running = Some(earlier);
            return Ok(());
        }
        let mut started = self.start().or_fail(format_args!("cannot start {:?}", self.sidecar.command))?;
        started.hand(&handover, &socket).await.or_fail(&subject)?;
        *running = Some(started);
        Ok(())
    }

    fn start(&self) -> io::Result<Running> {
        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        let mut words = self.sidecar.command.iter().map(String::as_str);
        let program = words.next().unwrap_or_default();
        let mut command = Command::new(if program == "muslin" { this_binary()? } else { program.into() });
        let inherited = VARIABLES.iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
        command.args(words).env_clear().envs(inherited).stdin(OwnedFd::from(theirs)).stdout(io::stderr());
        // In a group of its own, a Ctrl-C that is meant for a client in the same terminal passes it by.
        let mut child = command.process_group(0).kill_on_drop(true).spawn()?;
        let name = self.sidecar.name.clone();
        let watching = tokio::spawn(async move {
            if let Ok(status) = child.wait().await {
                tracing::warn!("the sidecar `{name}` ended ({status}); the next connection starts it again");
            }
        });
        Ok(Running { input: UnixStream::from_std(ours)?, _watching: AbortOnDropHandle::new(watching) })
    }
}

impl Running {
    async fn hand(&mut self, handover: &[u8], socket: &TcpStream) -> io::Result<()> {
        let message = [&(handover.len() as u32).to_le_bytes(), handover].concat();
        let send_with_socket = |input: &UnixStream| {
            let (mut space, sockets) = ([MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))], [socket.as_fd()]);
            let mut attached = SendAncillaryBuffer::new(&mut space);
            attached.push(SendAncillaryMessage::ScmRights(&sockets));
            Ok(rustix::net::sendmsg(input, &[IoSlice::new(&message)], &mut attached, SendFlags::empty())?)
        };
        let exchange = async {
            let sent = self.input.async_io(Interest::WRITABLE, || send_with_socket(&self.input)).await?;
            self.input.write_all(&message[sent..]).await?;
            self.input.read_u8().await.map(drop)
        };
        tokio::time::timeout(PATIENCE, exchange).await?
    }
}

fn describe(host: &Host) -> Result<Description> {
    let emulator = host.emulator.get().and_then(Weak::upgrade).ok_or_else(Error::cancelled)?;
    let (certificate, key) = host.identity.authority()?.certify(&["localhost", "127.0.0.1"])?;
    let pem = |label, content: &[u8]| pem::encode(&pem::Pem::new(label, content));
    Ok(Description {
        url: emulator.private_url()?,
        tenant_id: host.identity.tenant_id()?,
        certificate: pem("CERTIFICATE", &certificate),
        key: pem("PRIVATE KEY", key.secret_der()),
        made: SystemTime::now(),
    })
}

/// Linux can still run it after an upgrade has replaced its file.
fn this_binary() -> io::Result<PathBuf> {
    std::env::current_exe().map(|path| if path.exists() { path } else { "/proc/self/exe".into() })
}
