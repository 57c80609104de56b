//! Plugins' requests that a project's mocks answer, record or replay.

mod redaction;

use crate::instance::Caller;
use crate::outbound::{Body, label};
use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use muslin_catalog::mocks::{Exchange, Recording, Response, Sent, fits_request};
use muslin_error::{Error, Result};
use redaction::Redaction;
use url::Url;

const MAX_RECORDED_BYTES: usize = 32 << 20;

/// The only headers of a response that are recorded. A secret can go by any other name.
const RECORDED_HEADERS: [&str; 8] =
    ["content-encoding", "content-range", "content-type", "etag", "last-modified", "link", "location", "retry-after"];

impl Caller {
    /// `send` asks the real server.
    pub(crate) async fn unless_mocked<F: Future<Output = Result<http::Response<Body>>>>(
        &self,
        url: &Url,
        request: http::Request<Bytes>,
        send: impl FnOnce(http::Request<Bytes>) -> F,
    ) -> Result<http::Response<Body>> {
        let (mocks, method) = (&self.actor.project.mocks, request.method().to_string());
        let mut all = mocks.requests.iter();
        let mock =
            all.find(|it| fits_request((it.pattern.method.as_deref(), &it.pattern.url), (&method, url.as_str())));
        if mock.is_none() && mocks.sent.is_none() {
            return send(request).await;
        }
        let hidden = Redaction::new(&self.actor.project, url, request.headers());
        let shown = hidden.text(url.as_str());
        if let Some(sent) = &mocks.sent {
            let body = hidden.text(&String::from_utf8_lossy(request.body()));
            let headers = hidden.headers(request.headers()).collect();
            sent.lock().push(Sent { method: method.clone(), url: shown.clone(), headers, body });
        }
        let Some(mock) = mock else { return send(request).await };
        let response = match (mock.next_answer(), &mock.pattern.recording) {
            (_, Some(Recording { is_live: true, exchanges, .. })) => {
                let (head, body) = send(request).await?.into_parts();
                let body = Limited::new(body, MAX_RECORDED_BYTES).collect().await;
                let body = body.map_err(|it| Error::failed(it).within("the response cannot be recorded"))?.to_bytes();
                let response = recorded(&head, &body, &hidden);
                exchanges.lock().push(Exchange { method, url: shown, response, is_replayed: false });
                return Ok(http::Response::from_parts(head, whole(body)));
            }
            (_, Some(recording)) => replayed(recording, &method, &shown),
            (answer, None) => answer.cloned(),
        };
        let Response { status, headers, body, base64 } = response.ok_or_else(|| {
            Error::failed(format!("{} has no recording of {method} `{}` with this query", mock.label, label(url)))
                .with_hint("`muslin test --record` makes the recording anew")
        })?;
        self.job.mark_mocked();
        let body = if base64 { BASE64.decode(body).map_err(Error::invalid)? } else { body.into_bytes() };
        let head = http::Response::builder().status(status).header(http::header::CONTENT_LENGTH, body.len());
        let head = headers.into_iter().fold(head, |head, (name, value)| head.header(name, value));
        head.body(whole(body.into())).map_err(|it| Error::invalid(it).within(&mock.label))
    }
}

fn whole(body: Bytes) -> Body {
    Full::new(body).map_err(|never| match never {}).boxed_unsync()
}

fn recorded(head: &http::response::Parts, body: &[u8], hidden: &Redaction) -> Response {
    let headers = hidden.headers(&head.headers).filter(|it| RECORDED_HEADERS.contains(&it.0.as_str())).collect();
    let (body, base64) =
        str::from_utf8(body).map_or_else(|_| (BASE64.encode(body), true), |it| (hidden.text(it), false));
    Response { status: head.status.as_u16(), headers, body, base64 }
}

/// Repeats of one request get its recorded responses in turn, and then the last one again.
fn replayed(recording: &Recording, method: &str, url: &str) -> Option<Response> {
    let mut last = None;
    for exchange in recording.exchanges.lock().iter_mut().filter(|it| it.method == method && it.url == url) {
        last = Some(exchange.response.clone());
        if !std::mem::replace(&mut exchange.is_replayed, true) {
            break;
        }
    }
    last
}
