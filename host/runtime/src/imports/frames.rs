//! `frames`: steps of a transformation, and the rows that they hold.

use super::RowStream;
use crate::Capability::Engine;
use crate::bindings::all_into;
use crate::bindings::wit::frames::{Host, HostFrame};
use crate::bindings::wit::rows::Column;
use crate::instance::State;
use muslin_engine::delta::{Frame, WeakFrame};
use muslin_engine::{query, steps};
use muslin_error::{Error, Result};
use parking_lot::Mutex;
use std::collections::HashMap;
use uuid::Uuid;
use wasmtime::component::Resource;

type Stream = Resource<RowStream>;

pub const TICKET_PREFIX: &str = "frame:";

/// By ticket, each with the principal who may use it.
#[derive(Default)]
pub struct Tickets(Mutex<HashMap<String, (Uuid, WeakFrame)>>);

impl Tickets {
    pub fn redeem(&self, principal: Uuid, ticket: &str) -> Result<Frame> {
        let frame = self.0.lock().get(ticket).filter(|it| it.0 == principal).and_then(|it| it.1.upgrade());
        frame.ok_or_else(|| Error::not_found("the ticket's rows are gone, or are somebody else's"))
    }
}

impl Host for State {
    async fn compute(&mut self, rows: Stream, columns: Vec<(String, String)>, only: Option<String>) -> Result<Stream> {
        let rows = self.take(rows)?.into_rows()?;
        self.stream(move |cx| query::compute(cx, rows, &columns, only.as_deref())).await
    }

    async fn tap(&mut self, rows: Stream, condition: String) -> Result<(Stream, Resource<Frame>)> {
        let rows = self.take(rows)?.into_rows()?;
        let (rows, frame) = self.granted(Engine)?.blocking(move |cx| query::tap(cx, rows, &condition)).await?;
        Ok((self.give(rows.into())?, self.give(frame)?))
    }

    async fn concat(&mut self, streams: Vec<Stream>) -> Result<Stream> {
        self.granted(Engine)?;
        let streams = streams.into_iter().map(|it| self.take(it)?.into_rows()).collect::<Result<_>>()?;
        self.give(steps::concat(streams)?.into())
    }

    async fn sieve(&mut self, rows: Stream, keys: Resource<Frame>, keeps_matches: bool) -> Result<Stream> {
        let (rows, keys) = (self.take(rows)?.into_rows()?, self.get(&keys)?.clone());
        self.stream(move |cx| steps::sieve(cx, rows, &keys, keeps_matches)).await
    }

    async fn look_up(
        &mut self,
        rows: Stream,
        other: Resource<Frame>,
        keys: Vec<String>,
        as_of: Option<String>,
    ) -> Result<Stream> {
        let (rows, other) = (self.take(rows)?.into_rows()?, self.get(&other)?.clone());
        self.stream(move |cx| steps::look_up(cx, rows, &other, &keys, as_of)).await
    }

    async fn repeated(&mut self, rows: Stream) -> Result<Resource<Frame>> {
        let rows = self.take(rows)?.into_rows()?;
        let frame = self.granted(Engine)?.blocking(|cx| steps::repeated(cx, rows)).await?;
        self.give(frame)
    }

    async fn query(&mut self, sql: String, frames: Vec<(String, Resource<Frame>)>) -> Result<Stream> {
        let frames = frames.into_iter().map(|(name, it)| Ok((name, self.get(&it)?.clone()))).collect::<Result<_>>()?;
        self.stream(move |cx| query::over_frames(cx, &sql, frames)).await
    }
}

impl HostFrame for State {
    async fn hold(&mut self, rows: Stream) -> Result<Resource<Frame>> {
        self.meter.made_progress();
        let rows = self.take(rows)?.into_rows()?;
        let frame = self.granted(Engine)?.blocking(|cx| Frame::hold(cx, rows)).await?;
        self.give(frame)
    }

    async fn count(&mut self, frame: Resource<Frame>) -> wasmtime::Result<u64> {
        Ok(self.get(&frame)?.count())
    }

    async fn columns(&mut self, frame: Resource<Frame>) -> wasmtime::Result<Vec<Column>> {
        Ok(all_into(muslin_engine::Column::all(&self.get(&frame)?.schema())))
    }

    async fn read(&mut self, frame: Resource<Frame>, columns: Vec<String>) -> Result<Stream> {
        let frame = self.get(&frame)?.clone();
        let (schema, held) = (frame.schema(), frame.clone());
        let columns = steps::positions(&schema, &columns)?;
        let is_whole = columns.iter().copied().eq(0..schema.fields().len());
        let stream = self.stream(move |cx| frame.read(cx, &columns)).await?;
        self.get(&stream)?.whole = is_whole.then_some(held);
        Ok(stream)
    }

    async fn ticket(&mut self, frame: Resource<Frame>) -> Result<String> {
        let (caller, frame) = (self.granted(Engine)?, self.get(&frame)?.downgrade());
        let (ticket, mut all) = (format!("{TICKET_PREFIX}{}", Uuid::new_v4()), caller.host.tickets.0.lock());
        all.retain(|_, (_, frame)| frame.upgrade().is_some());
        all.insert(ticket.clone(), (caller.actor.principal.id, frame));
        Ok(ticket)
    }

    async fn drop(&mut self, frame: Resource<Frame>) -> wasmtime::Result<()> {
        self.release(frame)
    }
}
