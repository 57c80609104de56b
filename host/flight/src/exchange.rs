//! `DoExchange`: one session, for as long as the stream lasts. [`relational::exchange`] has its messages.
//!
//! Invariant: the answering stream owns the session, so however the call ends, what is open rolls back.

use crate::encoding::{self, Messages};
use crate::status::{status, with_code};
use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use arrow_flight::FlightData;
use futures::{StreamExt, TryStreamExt, stream};
use muslin_catalog::Role;
use muslin_error::{Error, ErrorKind, OrFail, Result};
use muslin_identity::Audience;
use muslin_runtime::{Host, Response, Responses, Session};
use relational::exchange::{Down, Up};
use std::sync::Arc;
use tonic::{Code, Request, Status, Streaming};

struct Exchange {
    session: Session,
    incoming: Streaming<FlightData>,
    answer: Option<Responses>,
    /// The one that was sent last.
    schema: Option<SchemaRef>,
}

pub async fn open(host: &Arc<Host>, request: Request<Streaming<FlightData>>) -> Result<Messages, Status> {
    let (metadata, _, mut incoming) = request.into_parts();
    // Fabric's SQL servers take a token for Power BI too.
    let audiences = [Audience::Database, Audience::Fabric];
    let actor = host.authenticate(&metadata.into_headers(), &audiences).map_err(|error| match error.kind {
        ErrorKind::Denied => with_code(Code::Unauthenticated, error),
        _ => status(error),
    })?;
    let opening = async {
        let Some(Up::Open { workspace_id, database, client }) = receive(&mut incoming).await? else {
            return Err(Error::invalid("an exchange starts by naming a workspace and a database"));
        };
        let workspace = workspace_id.parse().map_err(|_| Error::invalid(format!("`{workspace_id}` is not an id")))?;
        host.catalog.view().require(&actor.principal, workspace, Role::Viewer)?;
        let item = host.database(&actor.principal, Some(workspace), &database)?;
        let (session, events) = host.open_session(&actor, &item, client).await?;
        let greeting = events.into_iter().map(Down::Event).chain([Down::End]);
        Ok((session, greeting.map(|down| message(&down)).collect::<Result<Vec<_>>>()?))
    };
    let (session, greeting) = opening.await.map_err(status)?;
    let answers = stream::try_unfold(Exchange { session, incoming, answer: None, schema: None }, |mut it| async {
        Ok(it.next().await?.map(|messages| (messages, it)))
    });
    let all = stream::iter([Ok::<Vec<FlightData>, Error>(greeting)]).chain(answers);
    Ok(all.map_ok(|messages| stream::iter(messages).map(Ok)).try_flatten().map_err(status).boxed())
}

impl Exchange {
    /// `None` once the client has gone.
    async fn next(&mut self) -> Result<Option<Vec<FlightData>>> {
        loop {
            let answer = async {
                match &mut self.answer {
                    Some(answer) => answer.next().await,
                    None => std::future::pending().await,
                }
            };
            tokio::select! {
                biased;
                up = receive(&mut self.incoming) => match up? {
                    None => return Ok(None),
                    Some(Up::Cancel) => self.session.cancel(),
                    Some(Up::Request(it)) if self.answer.is_none() => self.answer = Some(self.session.perform(it)),
                    Some(_) => return Err(Error::invalid("a message of the exchange came out of turn")),
                },
                response = answer => return self.messages(response.transpose()?).map(Some),
            }
        }
    }

    fn messages(&mut self, response: Option<Response>) -> Result<Vec<FlightData>> {
        let down = match response {
            Some(Response::Batch(batch)) => return self.rows(&batch),
            Some(Response::Event(event)) => Down::Event(event),
            None => {
                self.answer = None;
                Down::End
            }
        };
        Ok(vec![message(&down)?])
    }

    fn rows(&mut self, batch: &RecordBatch) -> Result<Vec<FlightData>> {
        let (schema, mut messages) = (encoding::plain(batch.schema_ref()), Vec::new());
        if self.schema.replace(schema.clone()).is_none_or(|sent| sent != schema) {
            messages.push(encoding::header(&schema));
        }
        encoding::send(&encoding::cast(batch, &schema)?, &mut |message| {
            messages.push(message);
            Ok(())
        })?;
        Ok(messages)
    }
}

async fn receive(incoming: &mut Streaming<FlightData>) -> Result<Option<Up>> {
    let message = incoming.message().await.map_err(|status| Error::invalid(status.message()))?;
    let up = message.map(|it| relational::decode(&it.app_metadata)).transpose();
    up.map_err(|error| Error::invalid(format!("a message of the exchange cannot be read: {error}")))
}

fn message(down: &Down) -> Result<FlightData> {
    Ok(FlightData::new().with_app_metadata(relational::encode(down).or_fail("cannot encode an event")?))
}
