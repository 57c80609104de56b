//! `output`: how a connector or a language hands rows to whoever called it.
//!
//! The producer runs as a task of its own and pushes. A short queue makes it wait for a slow reader.
//!
//! Invariant: a stream ends well only if its producer returned without error.

use super::RowStream;
use crate::bindings::wit::output::Host;
use crate::instance::{Instance, State};
use crate::sessions::{Outbox, Response};
use arrow::array::RecordBatch;
use muslin_engine::formats::ipc;
use muslin_engine::{Rows, documents};
use muslin_error::{Error, Result};
use relational::Type;
use std::sync::Arc;
use tokio::sync::mpsc;
use wasmtime::component::Resource;

#[derive(Clone)]
pub(crate) enum Output {
    Closed,
    Open(mpsc::Sender<Message>),
    Session(Arc<Outbox>),
}

pub(crate) enum Message {
    Rows(Rows),
    Documents(String, String),
    Arrow(ipc::Piece),
    /// Of the batches that follow, which have the forms of `muslin_columnar`.
    Columns(Vec<(String, Type)>),
    Batch(RecordBatch),
    End(Result<()>),
}

impl Output {
    /// Starts `produce`, and returns the stream that it sends.
    pub async fn receive<F>(mut instance: Instance, produce: impl FnOnce(Instance) -> F) -> Result<Rows>
    where
        F: Future<Output = Result<()>> + Send + 'static,
    {
        let (sender, mut messages) = mpsc::channel(2);
        let state = instance.store.data_mut();
        state.direct_to(Self::Open(sender.clone()));
        let (cancellation, plugin) = (state.caller.job.cancellation.clone(), state.plugin.to_string());
        let mixed = Error::failed(format!("{plugin} sent more than one stream of rows"));
        let producer = produce(instance);
        tokio::spawn(cancellation.run_until_cancelled_owned(async move {
            sender.send(Message::End(producer.await)).await.ok();
        }));
        match messages.recv().await.ok_or_else(Error::cancelled)? {
            Message::Rows(rows) => match messages.recv().await.ok_or_else(Error::cancelled)? {
                Message::End(result) => result.map(|()| rows),
                _ => Err(mixed),
            },
            Message::Documents(origin, text) => {
                let pick =
                    |message| if let Message::Documents(origin, text) = message { Some((origin, text)) } else { None };
                Ok(documents::from_texts(std::iter::once(Ok((origin, text))).chain(following(messages, pick, mixed))))
            }
            Message::Arrow(first) => {
                let pick = |message| if let Message::Arrow(piece) = message { Some(piece) } else { None };
                Ok(ipc::rows(&format!("the rows of {plugin}"), first, following(messages, pick, mixed)))
            }
            Message::Columns(columns) => {
                let pick = |message| if let Message::Batch(batch) = message { Some(batch) } else { None };
                muslin_managed::outside_rows(&columns, following(messages, pick, mixed))
            }
            Message::Batch(_) => Err(Error::failed(format!("{plugin} sent rows before their columns"))),
            Message::End(result) => result.map(|()| documents::from_texts(std::iter::empty())),
        }
    }

    pub(super) async fn send_batch(&self, batch: RecordBatch) -> Result<()> {
        match self {
            Self::Session(outbox) => {
                let bytes = batch.get_array_memory_size();
                outbox.push(Response::Batch(batch), bytes).await
            }
            _ => self.send(Message::Batch(batch)).await,
        }
    }

    pub(super) fn send(&self, message: Message) -> impl Future<Output = Result<()>> + Send + use<> {
        let sender = match self {
            Self::Open(sender) => Ok(sender.clone()),
            Self::Closed | Self::Session(_) => Err(Error::failed("this call has nowhere to send rows")),
        };
        async { sender?.send(message).await.map_err(|_| Error::cancelled()) }
    }
}

/// The rest of a stream, whose messages must all be of the kind that `pick` takes. It blocks.
fn following<T>(
    mut messages: mpsc::Receiver<Message>,
    pick: fn(Message) -> Option<T>,
    mixed: Error,
) -> impl Iterator<Item = Result<T>> + Send {
    let next = move || match messages.blocking_recv() {
        Some(Message::End(result)) => result.err().map(Err),
        Some(message) => Some(pick(message).ok_or_else(|| mixed.clone())),
        None => Some(Err(Error::cancelled())),
    };
    std::iter::from_fn(next).fuse()
}

impl Host for State {
    async fn send_rows(&mut self, rows: Resource<RowStream>) -> Result<()> {
        let rows = self.take(rows)?.into_rows()?;
        self.output.send(Message::Rows(rows)).await
    }

    async fn send_documents(&mut self, origin: String, text: String) -> Result<()> {
        self.meter.made_progress();
        // A fault in the text comes out later, where only the origin says whose it was.
        let origin = if self.plugin.is_built_in() {
            origin
        } else {
            format!("{origin}, from plugin {}", self.plugin.manifest.name)
        };
        self.output.send(Message::Documents(origin, text)).await
    }

    async fn send_arrow(&mut self, stream: Vec<u8>) -> Result<()> {
        self.meter.made_progress();
        let piece = self.caller.blocking(|_| ipc::Piece::read(stream)).await;
        match piece.map_err(|error| error.within(format!("{} sent Arrow that cannot be used", self.plugin))) {
            Ok(piece) => self.output.send(Message::Arrow(piece)).await,
            // The stream fails too, so that a plugin which ignores the error cannot deliver only part of its rows.
            Err(error) => self.output.send(Message::End(Err(error.clone()))).await.and(Err(error)),
        }
    }
}
