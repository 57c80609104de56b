//! The proxy. It answers for the cloud's names itself, and passes bytes on only to hosts of `muslin.toml`.
//!
//! Invariant: it adds nothing to what it passes on, least of all credentials.

use crate::guard::refusal;
use crate::listener::{Entrance, Listener};
use axum::body::Body;
use axum::response::Response;
use http::{Request, StatusCode, Version, header};
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use muslin_catalog::LOOPBACK_NAMES;
use muslin_identity::Service;
use std::sync::Arc;
use std::time::Duration;
use tokio::net::TcpStream;
use url::{Position, Url};

const CONNECT_PATIENCE: Duration = Duration::from_secs(30);

impl Listener {
    pub(crate) async fn tunnel(self: Arc<Self>, request: Request<Incoming>) -> Response {
        let target = request.uri().authority().and_then(|target| Url::parse(&format!("https://{target}")).ok());
        let Some((url, host)) = target.and_then(|url| Some((url.clone(), url.host_str()?.to_owned()))) else {
            return refusal(StatusCode::BAD_REQUEST, "InvalidHost", "CONNECT needs a host and a port");
        };
        let upgrade = hyper::upgrade::on(request);
        if Service::at(&host).is_some() {
            tokio::spawn(async move {
                if let Ok(client) = upgrade.await {
                    self.secure(TokioIo::new(client), Entrance::Tunnel(host.into())).await;
                }
            });
            return Response::default();
        }
        match self.connect(&url).await {
            Ok(mut server) => {
                tokio::spawn(async move {
                    if let Ok(client) = upgrade.await {
                        tokio::io::copy_bidirectional(&mut TokioIo::new(client), &mut server).await.ok();
                    }
                });
                Response::default()
            }
            Err(refused) => *refused,
        }
    }

    /// Passes on a request for an `http:` address, which clients send whole instead of asking for a tunnel.
    pub(crate) async fn forward(&self, url: Url, mut request: Request<Incoming>) -> Response {
        let server = match self.connect(&url).await {
            Ok(server) => server,
            Err(refused) => return *refused,
        };
        let exchange = async {
            *request.uri_mut() = url[Position::BeforePath..Position::AfterQuery].parse()?;
            // The server must be asked for the host that was allowed, whatever the client wrote.
            request.headers_mut().insert(header::HOST, url[Position::BeforeHost..Position::AfterPort].parse()?);
            for name in ["proxy-authorization", "proxy-connection"] {
                request.headers_mut().remove(name);
            }
            let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(server)).await?;
            tokio::spawn(connection);
            Ok::<_, axum::BoxError>(sender.send_request(request).await?.map(Body::new))
        };
        exchange.await.unwrap_or_else(|error| refusal(StatusCode::BAD_GATEWAY, "HostUnreachable", error))
    }

    async fn connect(&self, url: &Url) -> Result<TcpStream, Box<Response>> {
        let host = url.host_str().unwrap_or_default();
        // Even loopback must be named: clients reach it without the proxy, so a tunnel there is somebody's detour.
        if self.gateway.host.project().connections.permit_named(url).is_err() {
            // Clients show only the status of a refused CONNECT.
            let message = format!("the proxy refused `{host}`; to allow it, add it to `allowed_hosts` in muslin.toml");
            tracing::warn!("{message}");
            return Err(refusal(StatusCode::FORBIDDEN, "HostNotAllowed", message).into());
        }
        let address = format!("{host}:{}", url.port_or_known_default().unwrap_or_default());
        let connected = tokio::time::timeout(CONNECT_PATIENCE, TcpStream::connect(&address)).await;
        let unreachable = |error| refusal(StatusCode::BAD_GATEWAY, "HostUnreachable", format!("{address}: {error}"));
        connected.unwrap_or_else(|elapsed| Err(elapsed.into())).map_err(|error| unreachable(error).into())
    }
}

/// The address of a request that is meant for another server. HTTP/1 names a host in its first line only to a proxy.
pub(crate) fn destination<B>(request: &Request<B>) -> Option<Url> {
    let host = request.uri().host().filter(|_| request.version() < Version::HTTP_2)?;
    let is_ours = Service::at(host).is_some() || LOOPBACK_NAMES.iter().any(|name| name.eq_ignore_ascii_case(host));
    Url::parse(&request.uri().to_string()).ok().filter(|url| !is_ours && url.scheme() == "http")
}
