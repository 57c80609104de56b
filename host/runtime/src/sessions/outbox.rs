//! Carries one request's responses from the session's thread to its client.
//!
//! They go in bursts, so that a short request wakes its client once. A short queue makes the plugin wait for a slow
//! client. The last burst has a place kept for it, so that ending a request never waits.

use arrow::array::RecordBatch;
use futures::Stream;
use muslin_error::{Error, Result};
use parking_lot::Mutex;
use relational::session::Event;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::{CancellationToken, DropGuard};

/// About what a client's socket takes at once.
const BURST_BYTES: usize = 32 << 10;

const BURSTS_AHEAD: usize = 2;

/// What a plugin may still say after its request is cancelled, if the client is not reading.
const MAX_HELD_BYTES: usize = 256 << 20;

#[derive(Debug)]
pub enum Response {
    Event(Event),
    /// Rows under the last `Columns`, in the forms of `muslin_columnar`.
    Batch(RecordBatch),
}

pub(crate) struct Outbox {
    sender: mpsc::Sender<Vec<Response>>,
    /// With its size.
    held: Mutex<(Vec<Response>, usize)>,
    cancellation: CancellationToken,
}

/// The session's end of a request.
pub(super) struct Ending {
    outbox: Arc<Outbox>,
    last: oneshot::Sender<(Vec<Response>, Result<()>)>,
}

/// Ends when the request does. An error comes last, and means that the session is over.
pub struct Responses {
    bursts: mpsc::Receiver<Vec<Response>>,
    last: Option<oneshot::Receiver<(Vec<Response>, Result<()>)>>,
    ready: std::collections::VecDeque<Result<Response>>,
    _cancel_on_drop: DropGuard,
}

pub(super) fn open(cancellation: CancellationToken) -> (Ending, Responses) {
    let ((sender, bursts), (last, ended)) = (mpsc::channel(BURSTS_AHEAD), oneshot::channel());
    let _cancel_on_drop = cancellation.clone().drop_guard();
    let outbox = Arc::new(Outbox { sender, held: Mutex::default(), cancellation });
    (Ending { outbox, last }, Responses { bursts, last: Some(ended), ready: Default::default(), _cancel_on_drop })
}

impl Outbox {
    pub async fn push(&self, response: Response, bytes: usize) -> Result<()> {
        // A message may report the progress of something long.
        let is_urgent = matches!(response, Response::Event(Event::Info(_)));
        let held_bytes = {
            let (responses, size) = &mut *self.held.lock();
            responses.push(response);
            *size += bytes + size_of::<Response>();
            *size
        };
        if held_bytes < BURST_BYTES && !is_urgent {
            return Ok(());
        }
        tokio::select! {
            biased;
            place = self.sender.reserve() => {
                let burst = self.take();
                place.map(|place| place.send(burst)).ok();
                Ok(())
            }
            () = self.cancellation.cancelled() => {
                if held_bytes < MAX_HELD_BYTES { Ok(()) } else { Err(Error::cancelled()) }
            }
        }
    }

    fn take(&self) -> Vec<Response> {
        std::mem::take(&mut *self.held.lock()).0
    }
}

impl Ending {
    pub fn outbox(&self) -> Arc<Outbox> {
        self.outbox.clone()
    }

    pub fn send(self, result: Result<()>) {
        self.last.send((self.outbox.take(), result)).ok();
    }
}

impl Responses {
    pub(super) fn failed(error: Error) -> Self {
        let (ending, responses) = open(CancellationToken::new());
        ending.send(Err(error));
        responses
    }
}

impl Stream for Responses {
    type Item = Result<Response>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let Self { bursts, last, ready, .. } = self.get_mut();
        while ready.is_empty()
            && let Some(ending) = last
        {
            if let Poll::Ready(Some(burst)) = bursts.poll_recv(cx) {
                ready.extend(burst.into_iter().map(Ok));
                continue;
            }
            let ended = ready!(Pin::new(ending).poll(cx));
            let (burst, result) = ended.unwrap_or_else(|_| (Vec::new(), Err(Error::failed("the session has ended"))));
            let earlier = std::iter::from_fn(|| bursts.try_recv().ok()).flatten();
            ready.extend(earlier.chain(burst).map(Ok).chain(result.err().map(Err)));
            *last = None;
        }
        Poll::Ready(ready.pop_front())
    }
}
