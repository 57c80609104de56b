//! Flight's remote procedures. Each authenticates first, even one that is then refused.

use crate::actions::{self, Answer};
use crate::call::Call;
use crate::commands::decode;
use crate::status::{status, unsupported};
use crate::{encoding, frames};
use arrow_flight::flight_service_server::FlightService;
use arrow_flight::sql::Command;
use arrow_flight::{
    Action, ActionType, Criteria, Empty, FlightData, FlightDescriptor, FlightInfo, HandshakeRequest, HandshakeResponse,
    PollInfo, PutResult, SchemaResult, Ticket,
};
use futures::stream::{self, BoxStream, StreamExt};
use muslin_runtime::Host;
use prost::Message;
use std::sync::Arc;
use tokio::sync::Semaphore;
use tonic::{Request, Response, Status, Streaming};

/// Each holds one of the runtime's 512 blocking threads for as long as its client takes to read.
const MAX_OPEN_RESULTS: usize = 128;

type Reply<T> = Result<Response<T>, Status>;
type Stream<T> = BoxStream<'static, Result<T, Status>>;

pub struct Service {
    host: Arc<Host>,
    open_results: Arc<Semaphore>,
}

impl Service {
    pub fn new(host: Arc<Host>) -> Self {
        Self { host, open_results: Arc::new(Semaphore::new(MAX_OPEN_RESULTS)) }
    }

    fn admit<T>(&self, request: Request<T>) -> Result<(Call, T), Status> {
        Ok((Call::admit(&self.host, request.metadata())?, request.into_inner()))
    }

    fn refuse<T, U>(&self, request: Request<T>, procedure: &str) -> Reply<U> {
        self.admit(request).and(Err(status(unsupported(format_args!("`{procedure}`")))))
    }
}

fn all_of<T: Send + 'static>(values: impl IntoIterator<Item = T>) -> Response<Stream<T>> {
    Response::new(stream::iter(Vec::from_iter(values)).map(Ok).boxed())
}

#[tonic::async_trait]
impl FlightService for Service {
    type HandshakeStream = Stream<HandshakeResponse>;
    type ListFlightsStream = Stream<FlightInfo>;
    type DoGetStream = Stream<FlightData>;
    type DoPutStream = Stream<PutResult>;
    type DoExchangeStream = Stream<FlightData>;
    type DoActionStream = Stream<arrow_flight::Result>;
    type ListActionsStream = Stream<ActionType>;

    async fn handshake(&self, request: Request<Streaming<HandshakeRequest>>) -> Reply<Self::HandshakeStream> {
        self.admit(request).map(|_| all_of([HandshakeResponse::default()]))
    }

    async fn get_flight_info(&self, request: Request<FlightDescriptor>) -> Reply<FlightInfo> {
        let (call, descriptor) = self.admit(request)?;
        call.flight_info(descriptor).await.map(Response::new).map_err(status)
    }

    /// Nothing runs before `DoGet`, so the first poll is also the last.
    async fn poll_flight_info(&self, request: Request<FlightDescriptor>) -> Reply<PollInfo> {
        Ok(self.get_flight_info(request).await?.map(|info| PollInfo::new().with_info(info)))
    }

    async fn get_schema(&self, request: Request<FlightDescriptor>) -> Reply<SchemaResult> {
        let (call, descriptor) = self.admit(request)?;
        let schema = call.schema(decode(&descriptor.cmd).map_err(status)?).await.map_err(status)?;
        Ok(Response::new(SchemaResult { schema: encoding::schema_bytes(&schema).map_err(status)? }))
    }

    async fn do_get(&self, request: Request<Ticket>) -> Reply<Self::DoGetStream> {
        let (call, Ticket { ticket }) = self.admit(request)?;
        if let Some(frame) = frames::redeem(&call, &ticket).map_err(status)? {
            return frames::get(&call, &frame).map(Response::new).map_err(status);
        }
        let command = decode(&ticket).map_err(status)?;
        let Some(statement) = call.statement(&command).map_err(status)? else {
            let batch = call.metadata(command).await.map_err(status)?;
            return encoding::messages(&batch).map(Response::new).map_err(status);
        };
        let turn = self.open_results.clone().try_acquire_owned().map_err(|_| {
            Status::resource_exhausted(format!("{MAX_OPEN_RESULTS} results are open; read or close one first"))
        })?;
        Ok(Response::new(statement.run(call, turn)))
    }

    async fn do_put(&self, request: Request<Streaming<FlightData>>) -> Reply<Self::DoPutStream> {
        let (call, mut messages) = self.admit(request)?;
        let first = messages.message().await?.unwrap_or_default();
        let descriptor = first.flight_descriptor.clone().unwrap_or_default();
        if let Some(frame) = frames::redeem(&call, &descriptor.cmd).map_err(status)? {
            return frames::put(&call, frame, first, messages).await.map(|()| all_of([])).map_err(status);
        }
        let command = decode(&descriptor.cmd).map_err(status)?;
        // A client that binds no parameters may still send an empty batch.
        if matches!(command, Command::CommandPreparedStatementUpdate(_) | Command::CommandStatementUpdate(_)) {
            while let Some(message) = messages.message().await? {
                if !message.data_body.is_empty() {
                    return Err(status(unsupported("parameters")));
                }
            }
        }
        let result = call.update(&command).await.map_err(status)?;
        Ok(all_of([PutResult { app_metadata: result.encode_to_vec().into() }]))
    }

    async fn do_action(&self, request: Request<Action>) -> Reply<Self::DoActionStream> {
        let (call, action) = self.admit(request)?;
        let Answer { body, cookie } = call.act(action).await.map_err(status)?;
        let mut response = all_of(body.map(arrow_flight::Result::new));
        if let Some(cookie) = cookie.and_then(|cookie| cookie.parse().ok()) {
            response.metadata_mut().insert("set-cookie", cookie);
        }
        Ok(response)
    }

    async fn list_actions(&self, request: Request<Empty>) -> Reply<Self::ListActionsStream> {
        self.admit(request).map(|_| all_of(actions::all()))
    }

    async fn list_flights(&self, request: Request<Criteria>) -> Reply<Self::ListFlightsStream> {
        self.refuse(request, "ListFlights")
    }

    async fn do_exchange(&self, request: Request<Streaming<FlightData>>) -> Reply<Self::DoExchangeStream> {
        crate::exchange::open(&self.host, request).await.map(Response::new)
    }
}
