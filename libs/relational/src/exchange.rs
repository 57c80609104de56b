//! A session over one Flight `DoExchange`: what each message holds as its `app_metadata`.
//!
//! A message that comes down without any is Arrow's own: a schema, or rows of the last `Columns` event.

use crate::session::{Client, Event, Request};
use serde::{Deserialize, Serialize};

/// The most that one message may hold, either way.
pub const MAX_MESSAGE_BYTES: usize = 512 << 20;

#[derive(Debug, Deserialize, Serialize)]
pub enum Up {
    /// The first, and only then.
    Open { workspace_id: String, database: String, client: Client },
    /// Only once the one before has ended.
    Request(Request),
    /// The request still has to be read to its end.
    Cancel,
}

#[derive(Debug, Deserialize, Serialize)]
pub enum Down {
    Event(Event),
    /// Of the answer to `Open` or to a request.
    End,
}
