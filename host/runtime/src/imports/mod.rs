//! The WIT's imports, one module for each interface.
//!
//! Invariant: a call that reaches anything of the host's goes through [`State::granted`] first.

mod callbacks;
mod catalog;
mod client;
mod connection;
mod connectors;
mod control;
mod databases;
mod files;
mod flows;
mod frames;
mod holder;
mod http;
mod jobs;
mod managed;
mod output;
mod queries;
mod records;
mod rows;
mod sidecars;
mod tables;
mod tenant;
mod workspaces;

pub use callbacks::{Callback, Callbacks};
pub use databases::DatabaseSession;
pub use frames::{TICKET_PREFIX, Tickets};
pub(crate) use holder::Holder;
pub use http::ResponseBody;
pub(crate) use http::Session as HttpSession;
pub(crate) use output::Output;
pub(crate) use records::Locks;
pub use rows::RowStream;
pub use sidecars::Channel;

use crate::bindings::wit;
use crate::instance::State;

impl wit::types::Host for State {
    fn convert_error(&mut self, error: muslin_error::Error) -> wasmtime::Result<wit::types::Error> {
        Ok(error.into())
    }
}
