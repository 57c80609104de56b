//! The rows that a plugin holds, for the sidecar that it has handed their ticket.

use crate::call::Call;
use crate::encoding::{self, Messages};
use crate::status::status;
use arrow_flight::FlightData;
use arrow_flight::decode::{DecodedPayload, FlightDataDecoder};
use futures::{StreamExt, TryStreamExt, stream};
use muslin_engine::delta::Frame;
use muslin_engine::{Context, Rows};
use muslin_error::{Error, Result};
use muslin_runtime::TICKET_PREFIX;
use tokio::task::spawn_blocking;
use tonic::Streaming;

/// `None` if the bytes are no such ticket.
pub fn redeem(call: &Call, bytes: &[u8]) -> Result<Option<Frame>> {
    let ticket = str::from_utf8(bytes).ok().filter(|it| it.starts_with(TICKET_PREFIX));
    ticket.map(|it| call.host.tickets.redeem(call.actor.principal.id, it)).transpose()
}

fn context(call: &Call) -> Context {
    let (staging, runtime) = (call.host.lake.staging().clone(), tokio::runtime::Handle::current());
    Context { staging, runtime, cancellation: Default::default() }
}

pub fn get(call: &Call, frame: &Frame) -> Result<Messages> {
    let (header, batches) = (encoding::header(&frame.schema()), frame.rows(&context(call))?.into_batches());
    let messages = stream::try_unfold(batches, |mut batches| async {
        let next = spawn_blocking(move || {
            let (Some(batch), mut messages) = (batches.next(), Vec::new()) else { return Ok::<_, Error>(None) };
            encoding::send(&batch?.data, &mut |message| {
                messages.push(Ok(message));
                Ok(())
            })?;
            Ok(Some((stream::iter(messages), batches)))
        });
        next.await.map_err(Error::failed)?
    });
    Ok(stream::iter([Ok(header)]).chain(messages.try_flatten().map_err(status)).boxed())
}

/// The frame changes only once all rows have come.
pub async fn put(call: &Call, frame: Frame, first: FlightData, rest: Streaming<FlightData>) -> Result<()> {
    let messages = stream::iter([Ok(first)]).chain(rest).map_err(Into::into);
    let mut payloads = FlightDataDecoder::new(messages).map_ok(|it| it.payload).map_err(Error::invalid);
    let schema = loop {
        match payloads.try_next().await? {
            Some(DecodedPayload::Schema(schema)) => break schema,
            Some(DecodedPayload::None) => {}
            _ => return Err(Error::invalid("the rows do not start with their schema")),
        }
    };
    let (cx, expected) = (context(call), schema.clone());
    let runtime = cx.runtime.clone();
    let batches = std::iter::from_fn(move || runtime.block_on(payloads.next())).filter_map(move |it| match it {
        Ok(DecodedPayload::RecordBatch(batch)) if *batch.schema_ref() == expected => Some(Ok(batch)),
        Ok(DecodedPayload::None) => None,
        other => Some(Err(other.err().unwrap_or_else(|| Error::invalid("the columns change midway")))),
    });
    let held = spawn_blocking(move || Frame::hold(&cx, Rows::from_batches(schema, "the rows that were sent", batches)));
    frame.replace(&held.await.map_err(Error::failed)??);
    Ok(())
}
