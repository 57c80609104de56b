//! One connection, from its first byte to its last: a request, its response, and so on.
//!
//! The client is listened to all the while, so that an attention cancels at once and a hang-up rolls back at once.

use crate::exchange::{Exchange, Received};
use crate::fault::{Fault, Result};
use crate::handover::Host;
use crate::packets::{Message, kind, status};
use crate::response::{Form, Response};
use crate::tls::Secure;
use crate::{requests, sign_in};
use futures::FutureExt;
use relational::exchange::Up;
use relational::session::{Event, Request};
use std::time::Duration;
use tokio::net::TcpStream;
use tokio::time::{Instant, timeout_at};

/// It covers a client's fetching its token, and the first use of a database.
const LOGIN_PATIENCE: Duration = Duration::from_secs(60);

const MAX_REQUEST_BYTES: usize = 128 << 20;

pub async fn serve(socket: std::net::TcpStream, host: &Host, workspace_id: String) {
    let deadline = Instant::now() + LOGIN_PATIENCE;
    let late = |_| Err(Fault::Broken("the login took too long".into()));
    let securing = async {
        socket.set_nodelay(true)?;
        socket.set_nonblocking(true)?;
        host.tls.secure(TcpStream::from_std(socket)?).await
    };
    let mut wire = match timeout_at(deadline, securing).await.unwrap_or_else(late) {
        Ok(wire) => wire,
        Err(fault) => return tracing::debug!("a TDS connection ended before its login: {fault}"),
    };
    let mut response = Response::default();
    let Err(fault) = async {
        let signing_in = sign_in::sign_in(&mut wire, &mut response, &host.description, workspace_id);
        let exchange = timeout_at(deadline, signing_in).await.map_err(|it| Fault::Broken(it.to_string()))??;
        wire.max_message_bytes = MAX_REQUEST_BYTES;
        Connection { wire: &mut wire, exchange, response: &mut response }.converse().await
    }
    .await;
    tracing::debug!("a TDS connection ended: {fault}");
    if let Fault::Fatal(message) | Fault::Refused(message) = fault {
        response.fail(&message);
        if timeout_at(Instant::now() + LOGIN_PATIENCE, wire.respond(&response.finish())).await.is_ok() {
            wire.close().await;
        }
    }
}

struct Connection<'a> {
    wire: &'a mut Secure,
    exchange: Exchange,
    response: &'a mut Response,
}

impl Connection<'_> {
    async fn converse(mut self) -> Result<std::convert::Infallible> {
        loop {
            let message = tokio::select! {
                biased;
                message = self.wire.receive() => message?,
                // Between requests a client reads nothing, and learns most from a closed socket.
                _ = self.exchange.next() => return Err(Fault::Broken("the session has ended".into())),
            };
            match self.answer(message).await {
                Err(Fault::Refused(message)) => self.response.fail(&message),
                other => other?,
            }
            self.wire.respond(&self.response.finish()).await?;
        }
    }

    async fn answer(&mut self, Message { kind, status, body }: Message) -> Result<()> {
        self.response.begin(match kind {
            kind::CALLS if status & status::IGNORE == 0 => Form::Calls,
            kind::TRANSACTION => Form::Silent,
            _ => Form::Batch,
        });
        if kind == kind::ATTENTION {
            self.response.cancel();
            return Ok(());
        }
        if status & status::IGNORE != 0 {
            self.response.abandon();
            return Ok(());
        }
        if status & (status::RESET | status::RESET_BUT_TRANSACTION) != 0 {
            self.reset(status & status::RESET == 0).await?;
        }
        let requests = requests::read(kind, &body, self.response.dialect)?;
        drop(body);
        for request in requests {
            if self.response.is_cancelled() {
                break;
            }
            self.response.begin_call();
            self.exchange.send(&Up::Request(request));
            self.relay().await?;
            self.response.end_call();
        }
        Ok(())
    }

    async fn reset(&mut self, keeps_transaction: bool) -> Result<()> {
        if keeps_transaction && self.response.is_in_transaction() {
            return Err(Fault::unsupported("Resetting a connection while keeping its transaction"));
        }
        self.exchange.send(&Up::Request(Request::Reset));
        loop {
            match self.exchange.next().await? {
                Received::Event(event @ (Event::Transaction(_) | Event::Database { .. })) => {
                    self.response.event(event)?
                }
                Received::Event(Event::Error(message)) => return Err(Fault::Fatal(message)),
                Received::End => break,
                _ => {}
            }
        }
        self.response.tokens().connection_reset();
        Ok(())
    }

    /// Passes on the answer to one request.
    async fn relay(&mut self) -> Result<()> {
        let mut has_news = false;
        loop {
            let received = match has_news.then(|| self.exchange.next().now_or_never()) {
                Some(Some(received)) => received?,
                pause => {
                    // A message that nothing follows for now is shown at once, as `WITH NOWAIT` asks.
                    if pause.is_some() {
                        self.wire.send(kind::RESPONSE, &std::mem::take(self.response.written()), false).await?;
                    }
                    self.next().await?
                }
            };
            has_news = matches!(received, Received::Event(Event::Info(_)));
            match received {
                Received::Event(event) => self.response.event(event)?,
                Received::Rows(batch) => self.response.batch(&batch)?,
                Received::End => return Ok(()),
            }
            self.wire.send_full_packets(self.response.written()).await?;
        }
    }

    async fn next(&mut self) -> Result<Received> {
        loop {
            tokio::select! {
                biased;
                message = self.wire.expect(kind::ATTENTION) => {
                    message?;
                    self.response.cancel();
                    self.exchange.send(&Up::Cancel);
                }
                received = self.exchange.next() => return received,
            }
        }
    }
}
