//! Hands a request to the service that it is for.

use crate::guard::{self, Address, refusal};
use crate::listener::Entrance;
use crate::requests::Arrival;
use crate::{Gateway, item_services, sign_in, vault};
use axum::Router;
use axum::body::Body;
use axum::response::Response;
use bytes::Bytes;
use futures::future::BoxFuture;
use http::{Request, StatusCode, Uri, header};
use http_body_util::BodyExt;
use muslin_identity::{BaseUrl, Service};
use muslin_runtime::{EmulatedBody, Emulator};
use tower::ServiceExt;

pub(crate) struct Routers {
    sign_in: Router,
    api: Router,
    storage: Router,
    vault: Router,
    flight: Router,
}

impl Gateway {
    fn routers(&self) -> &Routers {
        self.routers.get_or_init(|| Routers {
            sign_in: sign_in::router(self.host.clone()),
            api: muslin_api::router(self.host.clone(), self.page_size),
            storage: muslin_onelake::router(self.host.clone(), self.page_size),
            vault: vault::router(self.host.clone(), self.page_size),
            flight: muslin_flight::router(self.host.clone()),
        })
    }

    pub(crate) async fn route(&self, entrance: &Entrance, own_routes: &Router, request: Request<Body>) -> Response {
        let arrival = Arrival::of(&request).filter(|_| !request.uri().path().starts_with("/_muslin/"));
        let response = self.admit(entrance, own_routes, request).await;
        arrival.into_iter().for_each(|it| self.requests.add(it, &response));
        response
    }

    async fn admit(&self, entrance: &Entrance, own_routes: &Router, request: Request<Body>) -> Response {
        let Address { origin, service } = match guard::admit(entrance, &request) {
            Ok(address) => address,
            Err(refused) => return *refused,
        };
        let content_type = request.headers().get(header::CONTENT_TYPE);
        if content_type.is_some_and(|kind| kind.as_bytes().starts_with(b"application/grpc"))
            && request.uri().path().starts_with("/arrow.flight.")
        {
            return call(&self.routers().flight, request).await;
        }
        match service {
            None | Some(Service::Api) if is_own(request.uri().path()) => call(own_routes, request).await,
            Some(service) => self.deliver(service, &origin, "", request).await,
            None => {
                let (service, prefix) = service_of_path(request.uri().path());
                self.deliver(service, &origin, &prefix, request).await
            }
        }
    }

    /// The service sees the path without `prefix`, and so as it would be on its own host.
    async fn deliver(&self, service: Service, origin: &str, prefix: &str, mut request: Request<Body>) -> Response {
        let target = request.uri().path_and_query().and_then(|target| target.as_str().strip_prefix(prefix));
        let target = target.unwrap_or_default();
        let Ok(uri) = Uri::try_from(format!("/{}", target.strip_prefix('/').unwrap_or(target))) else {
            return refusal(StatusCode::BAD_REQUEST, "InvalidUri", "the request's path cannot be read");
        };
        let (method, target) = (request.method().clone(), uri.path_and_query().map_or("", |it| it.as_str()));
        if let Some(response) = self.faults.answer(&method, target).await {
            return response;
        }
        *request.uri_mut() = uri;
        let routers = self.routers();
        let router = match &service {
            Service::OfItem(name, host) => return item_services::answer(&self.host, name, host, request).await,
            Service::SignIn => &routers.sign_in,
            Service::Api => &routers.api,
            Service::Dfs | Service::Blob | Service::Storage => &routers.storage,
            Service::Vault(_) => &routers.vault,
        };
        request.extensions_mut().insert(service);
        request.extensions_mut().insert(BaseUrl(format!("{origin}{prefix}")));
        call(router, request).await
    }
}

/// What Muslin adds under a workspace is served with the rest of the API.
fn is_own(path: &str) -> bool {
    path.strip_prefix("/_muslin/").is_some_and(|rest| !rest.starts_with("workspaces/"))
}

/// On loopback every service shares one host. Returns the one that a path means, and the prefix that said so.
fn service_of_path(path: &str) -> (Service, String) {
    let mut segments = path.split('/').skip(1);
    match (segments.next(), segments.next()) {
        // Hadoop puts the account's name first, and finds none in OneLake's host.
        (Some(account @ ("onelake" | "null")), _) => (Service::Storage, format!("/{account}")),
        (Some("vaults"), Some(name)) => (Service::Vault(name.to_ascii_lowercase()), format!("/vaults/{name}")),
        (_, Some("oauth2" | "v2.0" | "discovery" | ".well-known")) => (Service::SignIn, String::new()),
        _ => (Service::Api, String::new()),
    }
}

async fn call(router: &Router, request: Request<Body>) -> Response {
    router.clone().oneshot(request).await.unwrap_or_else(|never| match never {})
}

impl Emulator for Gateway {
    fn callback_url(&self, token: &str) -> muslin_error::Result<String> {
        self.url_of_callback(token)
    }

    fn private_url(&self) -> muslin_error::Result<String> {
        self.this.upgrade().ok_or_else(muslin_error::Error::cancelled)?.serve_privately()
    }

    fn answer(&self, service: Service, mut request: Request<Bytes>) -> BoxFuture<'_, http::Response<EmulatedBody>> {
        let origin = format!("https://{}", request.uri().host().unwrap_or_default());
        let length = request.body().len().into();
        request.headers_mut().insert(header::CONTENT_LENGTH, length);
        Box::pin(async move {
            let response = self.deliver(service, &origin, "", request.map(Body::from)).await;
            response.map(|body| body.map_err(axum::Error::into_inner).boxed_unsync())
        })
    }
}
