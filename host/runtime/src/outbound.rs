//! One HTTP exchange on a plugin's behalf. Each needs the plugin's grant, and a host that both its entry and the
//! project allow.
//!
//! Redirects are never followed here, so the request to the new address passes the same checks. The hosts that
//! Muslin answers for are served in this process, with no socket.

use crate::credentials::service;
use crate::given::Given;
use crate::instance::Caller;
use crate::{Capability, Plugin};
use bytes::Bytes;
use futures::future::BoxFuture;
use futures::{StreamExt, stream};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Limited};
use muslin_catalog::{Binding, Connections, Credentials};
use muslin_error::{Error, Result};
use muslin_identity::Service;
use parking_lot::Mutex;
use reqwest::Client;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::timeout;
use url::Url;
use wasmtime_wasi_http::{Error as HttpError, RequestOptions, WasiBody, WasiHttpHooks};

/// For a request through `wasi:http` that sets no timeout of its own.
const DEFAULT_PATIENCE: Duration = Duration::from_secs(600);

/// A body that sends nothing for this long, or for the request's timeout if that is longer, has stalled.
const STALL: Duration = Duration::from_secs(300);

type Pending<T> = Box<dyn Future<Output = Result<T, HttpError>> + Send>;

pub type EmulatedBody = UnsyncBoxBody<Bytes, Box<dyn std::error::Error + Send + Sync>>;

pub type Body = UnsyncBoxBody<Bytes, Error>;

/// Answers for the cloud's own hosts.
pub trait Emulator: Send + Sync {
    fn answer(&self, service: Service, request: http::Request<Bytes>) -> BoxFuture<'_, http::Response<EmulatedBody>>;

    /// Where a request reaches the host's [`Callbacks`](crate::Callbacks) with this token.
    fn callback_url(&self, token: &str) -> Result<String>;

    /// Where sidecars call. It is there with no server too.
    fn private_url(&self) -> Result<String>;
}

#[derive(Clone)]
pub(crate) struct Outbound {
    pub caller: Caller,
    pub plugin: Arc<Plugin>,
    pub given: Option<Arc<Given>>,
}

/// Built on first need, by whether they call loopback and whether they need the system's certificates.
#[derive(Default)]
pub(crate) struct Clients(Mutex<HashMap<(bool, bool), Client>>);

impl Clients {
    pub fn for_url(&self, url: &Url) -> reqwest::Result<Client> {
        let key @ (is_loopback, is_secure) = (Connections::is_loopback(url), url.scheme() == "https");
        let mut clients = self.0.lock();
        if let Some(client) = clients.get(&key) {
            return Ok(client.clone());
        }
        let builder = Client::builder().redirect(reqwest::redirect::Policy::none());
        let builder = if is_loopback { builder.no_proxy() } else { builder };
        let client = if is_secure { builder } else { builder.tls_certs_only([]) }.build()?;
        Ok(clients.entry(key).or_insert(client).clone())
    }
}

impl Outbound {
    /// `patience` is how long the response may take to begin.
    pub async fn exchange(
        &self,
        url: &Url,
        request: http::Request<Bytes>,
        patience: Duration,
    ) -> Result<http::Response<Body>> {
        self.plugin.require(Capability::Http)?;
        self.plugin.permit(url, self.given.as_deref().and_then(Given::url))?;
        self.caller.exchange(url, request, patience).await
    }
}

impl Caller {
    /// Fails unless the project allows the URL's host. Calling one beyond loopback ends the skipping of waits.
    pub fn reach(&self, url: &Url) -> Result<()> {
        self.actor.project.connections.permit(url)?;
        if !Connections::is_loopback(url) {
            self.job.clock().stop_skipping();
        }
        Ok(())
    }

    /// For the host's own requests, which no plugin's grant limits. `url` replaces the request's own.
    pub async fn exchange(
        &self,
        url: &Url,
        request: http::Request<Bytes>,
        patience: Duration,
    ) -> Result<http::Response<Body>> {
        self.unless_mocked(url, request, |request| self.send(url, request, patience)).await
    }

    async fn send(
        &self,
        url: &Url,
        mut request: http::Request<Bytes>,
        patience: Duration,
    ) -> Result<http::Response<Body>> {
        let (connections, shown) = (&self.actor.project.connections, label(url));
        let failed = |cause| Error::failed(format!("the request to `{shown}` failed: {cause}"));
        let answering = async {
            if let Some(service) = service(url).filter(|it| *it != Service::SignIn || !signs_in_outside(connections)) {
                *request.uri_mut() = url[..url::Position::AfterQuery].parse().map_err(Error::invalid)?;
                return self.emulate(service, request).await;
            }
            self.reach(url)?;
            let (client, (head, body)) = (self.host.clients.for_url(url), request.into_parts());
            let sending =
                async { client?.request(head.method, url.clone()).headers(head.headers).body(body).send().await };
            let response = http::Response::from(sending.await.map_err(|error| failed(cause(error)))?);
            Ok(response.map(|body| body.map_err(|error| Error::failed(cause(error))).boxed_unsync()))
        };
        let response = timeout(patience, answering).await.map_err(|_| {
            Error::failed(format!("`{shown}` did not answer within {} s", patience.as_secs_f64()))
                .with_code("HttpRequestTimedOut")
                .with_hint("check the server, or raise the request's timeout")
        })??;
        Ok(response.map(|body| watched(body, shown, patience.max(STALL))))
    }

    async fn emulate(&self, service: Service, mut request: http::Request<Bytes>) -> Result<http::Response<Body>> {
        // What the request starts runs on the host's clock, which must not be left behind.
        if !self.job.is_one_of(&self.host.jobs) {
            self.job.clock().stop_skipping();
        }
        // A job that runs through a server may have other vaults than the server's own folder declares.
        request.extensions_mut().insert(self.actor.project.clone());
        let emulator = self.host.emulator.get().and_then(std::sync::Weak::upgrade);
        let response = emulator.ok_or_else(Error::cancelled)?.answer(service, request).await;
        Ok(response.map(|body| body.map_err(Error::failed).boxed_unsync()))
    }
}

/// A body that breaks off or stalls ends in an error that says so.
fn watched(body: Body, shown: String, stall: Duration) -> Body {
    let frames = stream::unfold((body, shown), move |(mut body, shown)| async move {
        let stalled = |_| Some(Err(Error::failed(format!("nothing came for {} s", stall.as_secs()))));
        let frame = timeout(stall, body.frame()).await.unwrap_or_else(stalled)?;
        Some((frame.map_err(|error| error.within(format!("the response from `{shown}` was cut short"))), (body, shown)))
    });
    http_body_util::StreamBody::new(frames.fuse()).boxed_unsync()
}

impl WasiHttpHooks for Outbound {
    fn send_request(
        &mut self,
        request: http::Request<WasiBody>,
        options: Option<RequestOptions>,
        _consumed: Pending<()>,
    ) -> Pending<(http::Response<WasiBody>, Pending<()>)> {
        let outbound = self.clone();
        Box::new(async move {
            let url = Url::parse(&request.uri().to_string()).map_err(|_| HttpError::HttpRequestUriInvalid)?;
            let (mut head, body) = request.into_parts();
            head.headers.remove(http::header::HOST);
            // It is held whole, so that it is sent with a length.
            let body = Limited::new(body, (outbound.plugin.limits.output_mb as usize) << 20).collect().await;
            let body = body.map_err(|error| HttpError::InternalError(Some(format!("the request's body: {error}"))))?;
            let patience = options.and_then(|options| options.first_byte_timeout).unwrap_or(DEFAULT_PATIENCE);
            let response = outbound.exchange(&url, http::Request::from_parts(head, body.to_bytes()), patience).await;
            // Some languages' libraries drop the text of a failure, so a refusal is also logged.
            let refused = |error: &Error| outbound.caller.job.log(&outbound.plugin.manifest.name, error.to_string());
            let response = response.inspect_err(refused).map_err(for_wasi)?;
            Ok((response.map(|body| body.map_err(for_wasi).boxed_unsync()), Box::new(async { Ok(()) }) as Pending<()>))
        })
    }
}

fn for_wasi(error: Error) -> HttpError {
    HttpError::InternalError(Some(error.message))
}

/// Whether a connection to a real server gets its tokens from the real Entra.
fn signs_in_outside(connections: &Connections) -> bool {
    connections.bound.iter().any(|connection| match &connection.binding {
        Ok(Binding::Url { url, credentials: Credentials::Client { token_url, .. } }) => {
            service(url).is_none() && service(token_url) == Some(Service::SignIn)
        }
        _ => false,
    })
}

/// How messages name a URL: without its user, password and query, which may hold a key or a signature.
pub(crate) fn label(url: &Url) -> String {
    format!("{}://{}", url.scheme(), &url[url::Position::BeforeHost..url::Position::AfterPath])
}

/// The innermost one, without the URL, whose query may hold a secret.
pub(crate) fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}
