//! A socket that acknowledges what it has read at once.
//!
//! Python's HTTP clients turn Nagle's algorithm on behind a proxy, and write a request's headers and body apart. The
//! body then waits for the headers' acknowledgement, which Linux holds back for 40 ms.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

struct Acknowledging<R>(R);

pub(crate) fn promptly(socket: TcpStream) -> impl AsyncRead + AsyncWrite + Send + Unpin {
    let (reader, writer) = socket.into_split();
    tokio::io::join(Acknowledging(reader), writer)
}

impl<R: AsyncRead + AsRef<TcpStream> + Unpin> AsyncRead for Acknowledging<R> {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let outcome = Pin::new(&mut self.0).poll_read(context, buffer);
        // The option does not last, so it is set before each wait.
        if outcome.is_pending() {
            self.0.as_ref().set_quickack(true)?;
        }
        outcome
    }
}
