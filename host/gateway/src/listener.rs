//! Accepts connections, and serves HTTP/1 or HTTP/2 on each.

use crate::tls::Certificates;
use crate::{Gateway, callbacks, draining, events, proxy};
use axum::Router;
use axum::response::Response;
use futures::FutureExt;
use futures::future::BoxFuture;
use http::{Method, Request};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto::Builder;
use muslin_error::{OrFail, Result};
use std::convert::Infallible;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};

/// The first byte of a TLS handshake. No HTTP request starts with it.
const HANDSHAKE: u8 = 0x16;

/// A connection's read buffer, and so the most that a request's line and headers may take.
const BUFFER_BYTES: usize = 256 << 10;

/// How a connection reached us.
#[derive(Clone)]
pub(crate) enum Entrance {
    Plain,
    Secure,
    /// Through the proxy, to this host.
    Tunnel(Arc<str>),
}

/// What the connections of one port share.
pub(crate) struct Listener {
    pub gateway: Arc<Gateway>,
    pub certificates: Certificates,
    own_routes: Router,
}

impl Gateway {
    /// Never returns. `own_routes` are served under `/_muslin/`, beside the gateway's.
    pub async fn serve(self: Arc<Self>, port: TcpListener, own_routes: Router) {
        let own_routes = own_routes.merge(events::router(self.host.clone()));
        let own_routes = own_routes.merge(callbacks::router(self.host.callbacks.clone()));
        *self.address.lock() = port.local_addr().ok();
        self.accept_all(port, own_routes).await;
    }

    /// Opens a port that has none of the server's own routes, unless it is open, and returns its URL.
    pub(crate) fn serve_privately(self: Arc<Self>) -> Result<String> {
        let mut known = self.private_address.lock();
        let address = match *known {
            Some(address) => address,
            None => {
                let (address, port) = any_port().or_fail("a port for sidecars")?;
                tokio::spawn(self.clone().accept_all(port, Router::new()));
                *known.insert(address)
            }
        };
        Ok(format!("http://{address}"))
    }

    async fn accept_all(self: Arc<Self>, port: TcpListener, own_routes: Router) {
        let listener = Arc::new(Listener { gateway: self, certificates: Certificates::default(), own_routes });
        loop {
            tokio::spawn(listener.clone().greet(accept(&port).await));
        }
    }
}

pub(crate) fn any_port() -> std::io::Result<(SocketAddr, TcpListener)> {
    let port = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    port.set_nonblocking(true)?;
    Ok((port.local_addr()?, TcpListener::from_std(port)?))
}

pub(crate) async fn accept(port: &TcpListener) -> TcpStream {
    loop {
        match port.accept().await {
            Ok((socket, _)) => return socket,
            // Most likely the process is out of descriptors, until some connection closes.
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
        }
    }
}

impl Listener {
    async fn greet(self: Arc<Self>, socket: TcpStream) {
        socket.set_nodelay(true).ok();
        let mut first = [0];
        match socket.peek(&mut first).await {
            Ok(1) if first == [HANDSHAKE] => self.secure(socket, Entrance::Secure).await,
            // The start of CONNECT.
            #[cfg(target_os = "linux")]
            Ok(1) if first == *b"C" => self.converse(crate::acknowledging::promptly(socket), Entrance::Plain).await,
            _ => self.converse(socket, Entrance::Plain).await,
        }
    }

    /// Boxed, because a tunnel is a conversation inside a conversation.
    pub(crate) fn converse(
        self: Arc<Self>,
        stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
        entrance: Entrance,
    ) -> BoxFuture<'static, ()> {
        let service =
            service_fn(move |request| self.clone().respond(entrance.clone(), request).map(Ok::<_, Infallible>));
        Box::pin(async move {
            let mut builder = Builder::new(TokioExecutor::new());
            builder.http1().max_buf_size(BUFFER_BYTES);
            if let Err(error) = builder.serve_connection_with_upgrades(TokioIo::new(stream), service).await {
                tracing::debug!("a connection broke: {error}");
            }
        })
    }

    async fn respond(self: Arc<Self>, entrance: Entrance, request: Request<Incoming>) -> Response {
        // A query may hold a signature, so only the path is logged.
        let (method, target) = (request.method().clone(), request.uri().clone());
        let mut response = match entrance {
            Entrance::Plain if method == Method::CONNECT => self.tunnel(request).await,
            Entrance::Plain if let Some(url) = proxy::destination(&request) => self.forward(url, request).await,
            _ => self.gateway.route(&entrance, &self.own_routes, draining::drained(request)).await,
        };
        crate::spelling::respell(&mut response).await;
        tracing::debug!("{} {method} {}{}", response.status().as_u16(), target.host().unwrap_or(""), target.path());
        response
    }
}
