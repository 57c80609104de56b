//! The routes that show tables and the results of queries. A result is computed only as fast as its client reads.

use super::controls::{Controls, Reply};
use crate::session::Session;
use arrow::array::{Array, RecordBatch};
use arrow::util::display::{ArrayFormatter, FormatOptions};
use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use futures::{FutureExt, StreamExt, stream};
use muslin_catalog::Item;
use muslin_engine::{Column, Context, Rows, delta, query};
use muslin_error::{Error, Result};
use muslin_lake::Directory;
use relational::session::Client;
use serde::Deserialize;
use serde_json::{Value, json};
use std::sync::Arc;
use tokio::sync::{Semaphore, mpsc};
use tokio_util::sync::CancellationToken;

const ROWS_PER_LINE: usize = 250;

/// Each holds one of the runtime's blocking threads for as long as its client takes to read.
const MAX_OPEN_RESULTS: usize = 64;
static OPEN_RESULTS: Semaphore = Semaphore::const_new(MAX_OPEN_RESULTS);

/// A text may print without end, and nothing makes it wait.
const MAX_MESSAGES: usize = 1000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Order {
    item: String,
    /// In the item's language, or over a `table` in the engine's SQL.
    text: Option<String>,
    /// The path of a Delta table, which the text calls `t`.
    table: Option<String>,
    #[serde(default)]
    columns_only: bool,
}

#[derive(Deserialize)]
struct Place {
    path: String,
}

pub fn router() -> Router<Controls> {
    Router::new()
        .route("/_muslin/items/{id}/table", get(table))
        .route("/_muslin/items/{id}/tables", get(tables))
        .route("/_muslin/rows", post(rows))
}

impl Controls {
    /// Dropping the future stops the work.
    async fn in_folder<T: Send + 'static>(
        &self,
        (item, path): (Arc<Item>, String),
        work: impl FnOnce(&Context, Directory) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (actor, cancellation) = (self.actor(), CancellationToken::new());
        let _stop_at_end = cancellation.clone().drop_guard();
        let work = move |Session { host, .. }: &Session| {
            let (root, rest) = path.split_once('/').unwrap_or((&path, ""));
            let cx = Context {
                staging: host.lake.staging().clone(),
                cancellation,
                runtime: tokio::runtime::Handle::current(),
            };
            work(&cx, host.item_root(&actor, &item, root)?.child(rest)?)
        };
        self.session.blocking(work).await
    }

    async fn perform(self, order: Order, lines: mpsc::Sender<Value>) -> Result<()> {
        let busy = |_| Error::failed(format!("{MAX_OPEN_RESULTS} results are open")).with_hint("close one first");
        let turn = OPEN_RESULTS.try_acquire().map_err(busy)?;
        let (Order { item, text, table, columns_only }, host) = (order, &self.session.host);
        let (item, actor, sender) = (self.item(&item)?, self.actor(), lines.clone());
        let send = move |rows: Rows| {
            let _turn = turn;
            send_rows(rows, columns_only, &|line| sender.blocking_send(line).map_err(|_| Error::cancelled()))
        };
        match (table, text) {
            (Some(path), text) => self.in_folder((item, path), move |cx, table| send(of_table(cx, table, text)?)).await,
            (None, None) => Err(Error::invalid("give a `text` or a `table`")),
            (None, Some(text)) if !host.has_sessions(&item) => {
                host.query(&actor, &item, text, |_, rows| send(rows)).await
            }
            (None, Some(text)) => {
                let (client, mut notes) =
                    (Client { application: "muslin portal".into(), ..Client::default() }, Vec::new());
                let result = match columns_only {
                    true => host.describe_script(&actor, &item, text).await,
                    false => {
                        let keep = |note| notes.extend((notes.len() < MAX_MESSAGES).then_some(note));
                        crate::commands::run_script(host, (&actor, &item), client, text, keep).await.map(
                            |(result, warning)| {
                                notes.extend(warning.map(|it| it.explained()));
                                result
                            },
                        )
                    }
                };
                for note in notes {
                    lines.send(json!({"message": note})).await.map_err(|_| Error::cancelled())?;
                }
                self.session.blocking(move |_| send(result?.into_rows()?)).await
            }
        }
    }
}

fn of_table(cx: &Context, table: Directory, text: Option<String>) -> Result<Rows> {
    match text {
        None => delta::scan(cx, &table, delta::Version::Latest),
        Some(text) => query::run(cx, &text, &[query::NamedTable { schema: None, name: "t".into(), table }], &|_| {}),
    }
}

fn shown(columns: &[Column]) -> Value {
    columns.iter().map(|it| json!({"name": it.name, "type": it.data_type.to_string().to_lowercase()})).collect()
}

fn send_rows(rows: Rows, columns_only: bool, send: &dyn Fn(Value) -> Result<()>) -> Result<()> {
    send(json!({"columns": shown(&rows.columns())}))?;
    for batch in if columns_only { None } else { Some(rows.into_batches()) }.into_iter().flatten() {
        let data = batch?.data;
        for start in (0..data.num_rows()).step_by(ROWS_PER_LINE) {
            send(json!({"rows": texts(&data.slice(start, ROWS_PER_LINE.min(data.num_rows() - start)))?}))?;
        }
    }
    Ok(())
}

/// A browser's numbers would lose digits.
fn texts(batch: &RecordBatch) -> Result<Vec<Vec<Option<String>>>> {
    let (options, mut rows) = (FormatOptions::new(), vec![Vec::new(); batch.num_rows()]);
    for column in batch.columns() {
        let (formatter, nulls) =
            (ArrayFormatter::try_new(column, &options).map_err(Error::failed)?, column.logical_nulls());
        for (place, row) in rows.iter_mut().enumerate() {
            row.push(nulls.as_ref().is_none_or(|it| it.is_valid(place)).then(|| formatter.value(place).to_string()));
        }
    }
    Ok(rows)
}

/// Lines of JSON. The response owns the work, so hanging up stops it.
async fn rows(State(controls): State<Controls>, Json(order): Json<Order>) -> Response {
    let (sender, mut receiver) = mpsc::channel(2);
    let work = async move {
        if let Err(error) = controls.perform(order, sender.clone()).await {
            sender.send(json!({"error": error.explained()})).await.ok();
        }
        stream::empty()
    };
    let lines = stream::select(stream::poll_fn(move |cx| receiver.poll_recv(cx)), work.flatten_stream());
    let body = Body::from_stream(lines.map(|line| Ok::<_, Error>(format!("{line}\n"))));
    ([(header::CONTENT_TYPE, "application/x-ndjson")], body).into_response()
}

/// Null if the folder is no table.
async fn table(State(controls): State<Controls>, Path(id): Path<String>, Query(Place { path }): Query<Place>) -> Reply {
    let describe = |cx: &Context, table| {
        let found = delta::describe(cx, &table)?.zip(delta::health(cx, &table)?);
        Ok(found.map(|(described, delta::Health { version, rows, files, bytes })| {
            let (columns, partitions) = (shown(&described.columns), described.partition_columns);
            json!({"version": version, "columns": columns, "partitionColumns": partitions, "rows": rows, "files": files, "bytes": bytes})
        }))
    };
    Ok(Json(controls.in_folder((controls.item(&id)?, path), describe).await?.into()))
}

async fn tables(State(controls): State<Controls>, Path(id): Path<String>) -> Reply {
    let tables = controls.session.host.tables(&controls.actor(), &controls.item(&id)?).await?;
    Ok(Json(tables.iter().map(|it| json!({"schema": it.schema, "name": it.name, "query": it.query})).collect()))
}
