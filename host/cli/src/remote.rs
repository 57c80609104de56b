//! Has the server that holds the data directory perform a task: one request, with lines of JSON each way.
//!
//! The request's body is the order, and stays open after it. Its end cancels the task, so Ctrl-C and a killed
//! command do alike. The response is the task's messages.

use crate::arguments::{Loading, Run, Task};
use crate::commands::{Errand, Invocation};
use crate::data_dir::ServerInfo;
use crate::screen::{self, Message, Screen};
use crate::server::{Portal, bearer};
use crate::session::{self, Session};
use crate::settings::Settings;
use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use futures::{Stream, StreamExt, TryStreamExt, stream};
use muslin_error::{Error, OrFail, Result};
use muslin_gateway::refusal;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use tokio_util::codec::{FramedRead, LinesCodec};
use tokio_util::io::StreamReader;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

const PATH: &str = "/_muslin/tasks";

/// More than an operating system lets a command line and its environment hold.
const MAX_ORDER_BYTES: usize = 16 << 20;

const SUBJECT: &str = "the server that holds the data directory";

#[derive(Deserialize, Serialize)]
struct Order {
    version: String,
    plugins: Option<PathBuf>,
    errand: Errand,
}

/// The command's side.
pub async fn ask(
    server: &ServerInfo,
    settings: &Settings,
    mut errand: Errand,
    screen: &dyn Screen,
    stop: CancellationToken,
) -> Result<()> {
    if let Some((folder, loading)) = errand.task.source() {
        for name in muslin_loader::variables(folder, loading.config.as_deref())? {
            errand.environment.extend(std::env::var(&name).map(|value| (name, value)));
        }
        for path in [folder].into_iter().chain(&mut loading.config).chain(&mut loading.allowed_folders) {
            *path = std::path::absolute(&*path).or_fail(path.display())?;
        }
    }
    if let Task::Run(Run { report: Some(path), .. }) = &mut errand.task {
        *path = std::path::absolute(&*path).or_fail(path.display())?;
    }
    let is_query = matches!(errand.task, Task::Query(_));
    let order = Order { version: env!("CARGO_PKG_VERSION").into(), plugins: settings.chosen_plugins(), errand };
    let order = serde_json::to_string(&order).or_fail(SUBJECT)? + "\n";
    let body = stream::iter([Ok::<_, Error>(order)]).chain(stream::pending()).take_until(stop.cancelled_owned());
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().or_fail(SUBJECT)?;
    let request = client.post(format!("{}{PATH}", server.url)).bearer_auth(&server.client_secret);
    let response = request.body(reqwest::Body::wrap_stream(body)).send().await;
    let mut messages =
        lines(response.and_then(|it| it.error_for_status()).or_fail(SUBJECT)?.bytes_stream(), usize::MAX);
    while let Some(Ok(line)) = messages.next().await {
        match serde_json::from_str(&line).or_fail(SUBJECT)? {
            Message::End(result) => return result,
            message if is_query => screen.show(message)?,
            // The outcome of a run still counts when its report finds no reader.
            message => screen::unless_reader_left(screen.show(message))?,
        }
    }
    Err(Error::failed("it stopped before the command was done").within(SUBJECT))
}

fn lines<E: std::error::Error + Send + Sync + 'static>(
    bytes: impl Stream<Item = Result<bytes::Bytes, E>> + Send + Unpin,
    limit: usize,
) -> impl Stream<Item = Result<String>> + Send + Unpin {
    let reader = StreamReader::new(bytes.map_err(std::io::Error::other));
    FramedRead::new(reader, LinesCodec::new_with_max_length(limit)).map_err(Error::failed)
}

/// The server's side.
#[derive(Clone)]
pub struct Performer {
    pub session: Session,
    pub administrator_secret: String,
    pub plugins: Option<PathBuf>,
    /// The server's own folder, without links, and how it was loaded.
    pub served: Option<(PathBuf, Loading)>,
    pub stop: CancellationToken,
    pub tasks: TaskTracker,
}

enum Frame {
    Line(String),
    /// Is dropped once the reader has come this far.
    Mark(#[expect(dead_code)] mpsc::Sender<()>),
}

struct Relay(futures::channel::mpsc::UnboundedSender<Frame>);

impl Screen for Relay {
    fn show(&self, message: Message) -> Result<()> {
        let line = serde_json::to_string(&message).map_err(Error::failed)? + "\n";
        self.0.unbounded_send(Frame::Line(line)).map_err(|_| Error::cancelled())
    }

    fn wait_for_reader(&self) {
        let (mark, passed) = mpsc::channel();
        self.0.unbounded_send(Frame::Mark(mark)).ok();
        passed.recv().ok();
    }
}

impl Performer {
    /// The administrator's secret opens its route and those of `others`. A key of the portal's opens only those.
    pub fn router(self, others: Router, portal: Arc<Portal>) -> Router {
        let guard = |portal| from_fn_with_state((self.administrator_secret.clone(), portal), admit);
        let (own, others) =
            (Router::new().route(PATH, post(accept)).route_layer(guard(None)), others.route_layer(guard(Some(portal))));
        own.with_state(self).merge(others)
    }

    async fn perform(self, order: Result<String>, screen: Arc<Relay>, stop: CancellationToken) -> Result<()> {
        let order = serde_json::from_str::<Order>(&order?).ok().filter(|it| it.version == env!("CARGO_PKG_VERSION"));
        let refuse =
            |problem| Error::invalid(problem).within(SUBJECT).with_hint("restart it, or pass another --data-dir");
        let Order { plugins, mut errand, .. } = order.ok_or_else(|| refuse("it is another version of Muslin"))?;
        if plugins.is_some() && plugins != self.plugins {
            return Err(refuse("it was started with other plugins"));
        }
        // Loading it without the server's `--config` would take that file's users and aliases from under its clients.
        if let (Some((folder, loading)), Some((served, own))) = (errand.task.source(), self.served)
            && loading.config.is_none()
            && own.config.is_some()
            && folder.canonicalize().is_ok_and(|folder| folder == served)
        {
            loading.config = own.config;
            loading.allowed_folders.extend(own.allowed_folders);
        }
        let shown = screen.clone();
        let show = move |event: &muslin_jobs::Event| _ = shown.show(Message::Progress(event.clone()));
        let host = &self.session.host;
        let jobs = session::jobs(&host.history, host.jobs.clock().branch(errand.skips_waits()), &stop, show);
        Invocation { session: self.session, jobs, screen, stop, owns_host: false }.perform(errand).await
    }
}

async fn admit(
    State((secret, portal)): State<(String, Option<Arc<Portal>>)>,
    request: Request,
    next: Next,
) -> Response {
    let headers = request.headers();
    if !muslin_identity::is_same_secret(bearer(headers), secret.as_bytes())
        && !portal.is_some_and(|it| it.admits(headers))
    {
        return refusal(StatusCode::UNAUTHORIZED, "Unauthorized", "this route is for Muslin's own commands");
    }
    next.run(request).await
}

async fn accept(State(performer): State<Performer>, request: Request) -> Response {
    let mut body = lines(request.into_body().into_data_stream(), MAX_ORDER_BYTES);
    let order = body.next().await.unwrap_or_else(|| Err(Error::cancelled()));
    let (stop, (sender, frames)) = (performer.stop.child_token(), futures::channel::mpsc::unbounded());
    let stop_at_end = stop.clone().drop_guard();
    // A server that stops waits for this too, since the command hangs up only once it has its last message.
    performer.tasks.spawn(async move {
        body.next().await;
        drop(stop_at_end);
    });
    performer.tasks.clone().spawn(async move {
        let screen = Arc::new(Relay(sender));
        screen.show(Message::End(performer.perform(order, screen.clone(), stop).await)).ok();
        screen.0.close_channel();
    });
    let lines =
        frames.filter_map(async |frame| if let Frame::Line(line) = frame { Some(Ok::<_, Error>(line)) } else { None });
    Body::from_stream(lines).into_response()
}
