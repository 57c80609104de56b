//! A query in one item. The same bytes are its prepared statement's handle and its ticket's.

use crate::call::Call;
use crate::encoding::{self, Messages};
use crate::status::{status, unsupported};
use arrow::datatypes::SchemaRef;
use bytes::Bytes;
use futures::{FutureExt, StreamExt, stream};
use muslin_catalog::Item;
use muslin_error::{Error, Result};
use muslin_runtime::SCRIPT_FAILED;
use relational::session::{Client, Event};
use std::sync::Arc;
use tokio::sync::{OwnedSemaphorePermit, mpsc};

/// A ticket holds the text, and must fit in gRPC's 4 MB with the descriptor that holds it too.
const MAX_TEXT_BYTES: usize = 1 << 20;

/// How many encoded messages may wait for a slow client.
const MESSAGES_AHEAD: usize = 2;

pub struct Statement {
    pub item: Arc<Item>,
    pub text: String,
}

impl Statement {
    /// In the call's current catalog.
    pub fn new(call: &Call, text: String, transaction: Option<Bytes>) -> Result<Self> {
        if transaction.is_some_and(|id| !id.is_empty()) {
            return Err(unsupported("transactions"));
        }
        Self::within_limit(call.current()?, text)
    }

    pub fn of_handle(call: &Call, handle: &[u8]) -> Result<Self> {
        let parts = str::from_utf8(handle).ok().and_then(|handle| handle.split_once('\n'));
        let (id, text) = parts.ok_or_else(|| Error::invalid("the ticket or handle did not come from this server"))?;
        Self::within_limit(call.catalog(id)?, text.to_owned())
    }

    fn within_limit(item: Arc<Item>, text: String) -> Result<Self> {
        match text.len() {
            ..=MAX_TEXT_BYTES => Ok(Self { item, text }),
            _ => Err(Error::invalid(format!("the query is over {} MB", MAX_TEXT_BYTES >> 20))),
        }
    }

    pub fn handle(&self) -> Bytes {
        format!("{}\n{}", self.item.id, self.text).into()
    }

    /// It runs nothing: a session describes the text, and any other rows are lazy.
    pub async fn schema(&self, call: &Call) -> Result<SchemaRef> {
        if call.host.has_sessions(&self.item) {
            let result = call.host.describe_script(&call.actor, &self.item, self.text.clone()).await?;
            return Ok(encoding::plain(&result.into_rows()?.schema));
        }
        call.host.query(&call.actor, &self.item, self.text.clone(), |_, rows| Ok(encoding::plain(&rows.schema))).await
    }

    /// The schema that a client is told beforehand. It is empty where only running the text will tell, as when the
    /// text reads a table that it creates.
    pub async fn announced_schema(&self, call: &Call) -> Result<Bytes> {
        match self.schema(call).await {
            Err(error) if error.code == SCRIPT_FAILED => Ok(Bytes::new()),
            Ok(schema) if schema.fields().is_empty() && call.host.has_sessions(&self.item) => Ok(Bytes::new()),
            schema => encoding::schema_bytes(&*schema?),
        }
    }

    /// Runs it for its effects, and counts the rows of all its statements. It is -1 if none has a count.
    pub async fn update(self, call: &Call) -> Result<i64> {
        let mut total = None;
        let count = |event| {
            if let Event::Done { count: Some(count), .. } = event {
                *total.get_or_insert(0) += count;
            }
        };
        call.host.run_script(&call.actor, &self.item, Client::default(), self.text, count).await?;
        Ok(total.map_or(-1, u64::cast_signed))
    }

    /// The stream owns the query, so dropping it cancels the work. `turn` is held until the work stops.
    pub fn run(self, call: Call, turn: OwnedSemaphorePermit) -> Messages {
        let (sender, mut receiver) = mpsc::channel(MESSAGES_AHEAD);
        let query = async move {
            let query = call.host.query(&call.actor, &self.item, self.text, move |cx, rows| {
                let _turn = turn;
                let mut send = |message| {
                    let sent = cx.runtime.block_on(cx.cancellation.run_until_cancelled(sender.send(message)));
                    sent.and_then(Result::ok).ok_or_else(Error::cancelled)
                };
                let schema = encoding::plain(&rows.schema);
                send(encoding::header(&schema))?;
                rows.into_batches()
                    .try_for_each(|batch| encoding::send(&encoding::cast(&batch?.data, &schema)?, &mut send))
            });
            query.await.err().map(|error| Err(status(error)))
        };
        let messages = stream::poll_fn(move |cx| receiver.poll_recv(cx)).map(Ok);
        stream::select(messages, query.map(stream::iter).flatten_stream()).boxed()
    }
}
