//! The host's side of a connection: one session, over a Flight `DoExchange`. Dropping it rolls back.

use crate::fault::{Fault, Result};
use arrow::array::RecordBatch;
use arrow::datatypes::{Schema, SchemaRef};
use arrow_flight::FlightData;
use arrow_flight::flight_service_client::FlightServiceClient;
use arrow_flight::utils::flight_data_to_arrow_batch;
use futures::channel::mpsc;
use relational::exchange::{Down, MAX_MESSAGE_BYTES, Up};
use relational::session::Event;
use std::collections::HashMap;
use std::sync::Arc;
use tonic::transport::Endpoint;
use tonic::{Request, Status, Streaming};

/// How far the host may run ahead of a client that reads slowly.
const WINDOW_BYTES: u32 = 4 << 20;
const FRAME_BYTES: u32 = 1 << 20;

pub enum Received {
    Event(Event),
    Rows(RecordBatch),
    End,
}

pub struct Exchange {
    up: mpsc::UnboundedSender<FlightData>,
    down: Streaming<FlightData>,
    schema: SchemaRef,
}

impl Exchange {
    pub async fn open(url: &str, token: &str, opening: &Up) -> Result<Self, Status> {
        let (up, messages) = mpsc::unbounded();
        send(&up, opening);
        let mut request = Request::new(messages);
        let bearer = format!("Bearer {token}").parse().map_err(|_| Status::unauthenticated("that is not a token"))?;
        request.metadata_mut().insert("authorization", bearer);

        let unreachable = |error| Status::unavailable(format!("the host cannot be reached: {error}"));
        let endpoint = Endpoint::from_shared(url.to_owned()).map_err(unreachable)?.max_frame_size(FRAME_BYTES);
        let endpoint = endpoint.initial_stream_window_size(WINDOW_BYTES).initial_connection_window_size(WINDOW_BYTES);
        let client = FlightServiceClient::new(endpoint.connect().await.map_err(unreachable)?);
        let down = client.max_decoding_message_size(MAX_MESSAGE_BYTES).do_exchange(request).await?.into_inner();
        Ok(Self { up, down, schema: Arc::new(Schema::empty()) })
    }

    /// If the host has gone, [`Self::next`] says so.
    pub fn send(&self, message: &Up) {
        send(&self.up, message);
    }

    /// Dropping the future loses nothing.
    pub async fn next(&mut self) -> Result<Received> {
        loop {
            let message = self.down.message().await.map_err(|status| Fault::session_over(status.message()))?;
            let message = message.ok_or_else(|| Fault::session_over("the host has closed it"))?;
            if !message.app_metadata.is_empty() {
                return match relational::decode(&message.app_metadata).map_err(Fault::session_over)? {
                    Down::Event(event) => Ok(Received::Event(event)),
                    Down::End => Ok(Received::End),
                };
            }
            let header = arrow::ipc::root_as_message(&message.data_header).map_err(Fault::session_over)?;
            if header.header_as_schema().is_none() {
                let batch = flight_data_to_arrow_batch(&message, self.schema.clone(), &HashMap::new());
                return batch.map(Received::Rows).map_err(Fault::session_over);
            }
            self.schema = Arc::new(Schema::try_from(&message).map_err(Fault::session_over)?);
        }
    }
}

fn send(up: &mpsc::UnboundedSender<FlightData>, message: &Up) {
    match relational::encode(message) {
        Ok(bytes) => _ = up.unbounded_send(FlightData::new().with_app_metadata(bytes)),
        Err(_) => up.close_channel(),
    }
}
