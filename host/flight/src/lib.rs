//! Flight SQL over every item that can be queried. To the protocol, each such item is a catalog.
//!
//! ```text
//! prepare, GetSchema ──▶ plan the query, for its columns
//! GetFlightInfo ───────▶ a ticket that holds the item's id and the text
//! DoGet ───────────────▶ run it
//! DoExchange ──────────▶ a session, for as long as the call lasts
//! ```
//!
//! Invariant: the server keeps nothing between calls. A ticket or handle grants nothing, so each call checks the
//! token and the role again.

mod actions;
mod call;
mod commands;
mod encoding;
mod exchange;
mod frames;
mod metadata;
mod service;
mod session;
mod statement;
mod status;

use arrow_flight::flight_service_server::FlightServiceServer;
use muslin_runtime::Host;
use std::sync::Arc;

pub fn router(host: Arc<Host>) -> axum::Router {
    let server = FlightServiceServer::new(service::Service::new(host));
    // Only here is the token checked before a message is read, so only here may one be large.
    let exchanges = server.clone().max_decoding_message_size(relational::exchange::MAX_MESSAGE_BYTES);
    let router = axum::Router::new().route_service("/arrow.flight.protocol.FlightService/DoExchange", exchanges);
    router.fallback_service(server)
}
