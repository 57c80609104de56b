//! Takes connections from the host, as every sidecar does: through the Unix socket that is its standard input.

use crate::connection;
use crate::tls::Acceptors;
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags};
use serde::Deserialize;
use std::io::{self, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::net::TcpStream;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::Arc;

/// Above the host's limit on sessions, so that its plainer refusal comes first.
const MAX_CONNECTIONS: usize = 1_500;

#[derive(Deserialize)]
struct Handover {
    workspace_id: String,
    host: Description,
}

#[derive(Deserialize, PartialEq)]
pub struct Description {
    pub url: String,
    pub tenant_id: String,
    pub certificate: String,
    pub key: String,
}

pub struct Host {
    pub description: Description,
    pub tls: Acceptors,
}

/// Returns when the host has gone. The process must then exit, whatever its connections are doing.
pub fn serve() -> io::Result<()> {
    let mut input = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    // Each connection holds a reference, so they can be counted.
    let (mut known, census) = (None::<Arc<Host>>, Arc::new(()));
    while let Some((Handover { workspace_id, host: description }, socket)) = receive(&mut input)? {
        let host = match known.take().filter(|host| host.description == description) {
            Some(same) => same,
            None => Arc::new(Host { tls: Acceptors::new(&description)?, description }),
        };
        let (host, counted) = (known.insert(host).clone(), census.clone());
        input.write_all(&[0])?;
        let Some(socket) = socket.filter(|_| Arc::strong_count(&census) <= MAX_CONNECTIONS) else {
            tracing::warn!("a TDS connection was closed, because too many are open");
            continue;
        };
        let spawned = std::thread::Builder::new().spawn(move || {
            let _counted = counted;
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.map(|runtime| runtime.block_on(connection::serve(socket, &host, workspace_id)))
        });
        if let Err(error) = spawned {
            tracing::warn!("a TDS connection was closed: {error}");
        }
    }
    Ok(())
}

/// The socket is missing if this process is out of descriptors.
fn receive(input: &mut UnixStream) -> io::Result<Option<(Handover, Option<TcpStream>)>> {
    let (mut length, mut space) = ([0; 4], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))]);
    let mut attached = RecvAncillaryBuffer::new(&mut space);
    let receive =
        || rustix::net::recvmsg(&*input, &mut [IoSliceMut::new(&mut length)], &mut attached, RecvFlags::empty());
    let received = match rustix::io::retry_on_intr(receive) {
        Err(rustix::io::Errno::CONNRESET) => 0,
        received => received?.bytes,
    };
    if received == 0 {
        return Ok(None);
    }
    let socket = attached.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut sockets) => sockets.next(),
        _ => None,
    });
    input.read_exact(&mut length[received..])?;
    let mut text = vec![0; u32::from_le_bytes(length) as usize];
    input.read_exact(&mut text)?;
    Ok(Some((serde_json::from_slice(&text)?, socket.map(TcpStream::from))))
}
