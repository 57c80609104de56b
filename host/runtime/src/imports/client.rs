//! `client`: the events of a session's request, or of the one result that a connector's `read` gives.

use super::Output;
use super::output::Message;
use crate::bindings::wit::client::Host;
use crate::instance::State;
use crate::sessions::{Response, batch_of};
use muslin_error::{Error, Result};
use relational::session::Event;

impl Host for State {
    async fn emit(&mut self, event: Vec<u8>) -> Result<()> {
        self.meter.made_progress();
        let malformed = |_| Error::failed(format!("{} sent an event that is malformed", self.plugin));
        match (&self.output, relational::decode(&event).map_err(malformed)?) {
            (Output::Session(outbox), decoded) => outbox.push(Response::Event(decoded), event.len()).await,
            (output, Event::Columns(columns)) => {
                self.result_types = columns.iter().map(|column| column.data_type).collect();
                output.send(Message::Columns(columns.into_iter().map(|it| (it.name, it.data_type)).collect())).await
            }
            (output, Event::Rows(rows)) => output.send_batch(batch_of(&self.result_types, &rows)?).await,
            _ => Ok(()),
        }
    }

    async fn is_cancelled(&mut self) -> wasmtime::Result<bool> {
        Ok(self.caller.job.cancellation.is_cancelled())
    }
}
