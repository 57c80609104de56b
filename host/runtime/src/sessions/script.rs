//! One text in a session of its own, for the clients that take one result: the command line and Flight SQL.
//!
//! Only the end tells which result is the last, so each is kept until the next begins, on disk if it is large.

use super::{Response, Responses, Session, Work, batch_of};
use crate::{Actor, Host};
use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::DataType;
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use futures::TryStreamExt;
use muslin_catalog::Item;
use muslin_engine::Rows;
use muslin_error::{Error, OrFail, Result};
use relational::Type;
use relational::session::{Client, Column, Event, Request};
use std::io::Seek;
use std::sync::Arc;
use tempfile::SpooledTempFile;

/// The code of the error that holds a text's own errors.
pub const SCRIPT_FAILED: &str = "QueryFailed";

const MAX_BYTES_IN_MEMORY: usize = 32 << 20;

const SUBJECT: &str = "cannot keep the result";

#[derive(Default)]
pub struct LastResult {
    /// Empty if the text has no result.
    pub columns: Vec<Column>,
    rows: Option<StreamWriter<SpooledTempFile>>,
}

impl Host {
    /// `observe` sees every event but results and errors.
    pub async fn run_script(
        self: &Arc<Self>,
        actor: &Actor,
        item: &Arc<Item>,
        client: Client,
        text: String,
        observe: impl FnMut(Event),
    ) -> Result<LastResult> {
        let (session, _) = self.open_session(actor, item, client).await?;
        let responses = session.order(Work::RunScript(text));
        finish(session, responses, observe).await
    }

    /// The result that the text would have, without rows. It runs nothing.
    pub async fn describe_script(
        self: &Arc<Self>,
        actor: &Actor,
        item: &Arc<Item>,
        text: String,
    ) -> Result<LastResult> {
        let (session, _) = self.open_session(actor, item, Client::default()).await?;
        let responses = session.perform(Request::Describe(text));
        finish(session, responses, drop).await
    }
}

async fn finish(session: Session, mut responses: Responses, mut observe: impl FnMut(Event)) -> Result<LastResult> {
    let (mut last, mut errors) = (LastResult::default(), Vec::new());
    while let Some(response) = responses.try_next().await? {
        match response {
            Response::Event(Event::Columns(columns)) => last = LastResult { columns, rows: None },
            Response::Event(Event::Error(message)) => errors.push(message.to_string()),
            Response::Event(Event::Rows(rows)) => last.push(&batch_of(&last.types(), &rows)?)?,
            Response::Batch(batch) => last.push(&batch)?,
            Response::Event(event) => observe(event),
        }
    }
    session.close().await;
    if errors.is_empty() { Ok(last) } else { Err(Error::failed(errors.join("\n")).with_code(SCRIPT_FAILED)) }
}

impl LastResult {
    pub fn types(&self) -> Vec<Type> {
        self.columns.iter().map(|column| column.data_type).collect()
    }

    fn push(&mut self, batch: &RecordBatch) -> Result<()> {
        let schema = batch_of(&self.types(), &[])?.schema();
        let batch = RecordBatch::try_new(schema, batch.columns().iter().map(compacted).collect()).or_fail(SUBJECT)?;
        let writer = match &mut self.rows {
            Some(writer) => writer,
            None => {
                let file = SpooledTempFile::new(MAX_BYTES_IN_MEMORY);
                self.rows.insert(StreamWriter::try_new(file, batch.schema_ref()).or_fail(SUBJECT)?)
            }
        };
        writer.write(&batch).or_fail(SUBJECT)
    }

    /// In the forms of `muslin_columnar`. Pulling them may block.
    pub fn batches(self) -> Result<impl Iterator<Item = Result<RecordBatch>> + Send + use<>> {
        let reader = self.rows.map(|writer| {
            let mut file = writer.into_inner().or_fail(SUBJECT)?;
            file.rewind().or_fail(SUBJECT)?;
            StreamReader::try_new_buffered(file, None).or_fail(SUBJECT)
        });
        Ok(reader.transpose()?.into_iter().flatten().map(|batch| batch.or_fail(SUBJECT)))
    }

    /// One for each column, and no two alike. A column without a name is `column3`, and a second `id` is `id_2`.
    pub fn names(&self) -> Vec<String> {
        let mut taken = std::collections::HashSet::new();
        let name = |(column, number): (&Column, usize)| {
            let stem = if column.name.is_empty() { format!("column{number}") } else { column.name.clone() };
            let mut names = std::iter::once(stem.clone()).chain((2..).map(|repeat| format!("{stem}_{repeat}")));
            names.find(|name| taken.insert(name.clone())).unwrap_or_default()
        };
        self.columns.iter().zip(1..).map(name).collect()
    }

    /// As the rest of the engine holds rows.
    pub fn into_rows(self) -> Result<Rows> {
        let columns = Vec::from_iter(self.names().into_iter().zip(self.types()));
        muslin_managed::outside_rows(&columns, self.batches()?)
    }
}

/// A few views would else be written with all of the buffers that they point into.
fn compacted(array: &ArrayRef) -> ArrayRef {
    match array.data_type() {
        DataType::Utf8View => Arc::new(array.as_string_view().gc()),
        DataType::BinaryView => Arc::new(array.as_binary_view().gc()),
        _ => array.clone(),
    }
}
