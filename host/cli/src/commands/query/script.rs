//! A query of an item that has sessions: its messages and counts as they come, and then its last result.

use super::{TABLE_ROWS, cells};
use crate::screen::{Message, Screen};
use arrow::array::{ArrayRef, RecordBatch, StringArray};
use arrow::datatypes::{DataType, Field, Schema};
use muslin_catalog::Item;
use muslin_engine::Rows;
use muslin_engine::query::render_table;
use muslin_error::{Error, Result};
use muslin_runtime::{Actor, Host, LastResult};
use relational::Value;
use relational::session::{Client, Event, TransactionChange};
use std::sync::Arc;

/// `tell` hears each message and count. A warning may come with the result.
pub async fn run(
    host: &Arc<Host>,
    (actor, item): (&Actor, &Arc<Item>),
    client: Client,
    text: String,
    mut tell: impl FnMut(String),
) -> Result<(LastResult, Option<Error>)> {
    let mut is_in_transaction = false;
    let observe = |event| match event {
        Event::Info(message) => tell(message.text),
        Event::Done { count: Some(1), .. } => tell("(1 row affected)".to_owned()),
        Event::Done { count: Some(count), .. } => tell(format!("({count} rows affected)")),
        Event::Transaction(change) => is_in_transaction = change == TransactionChange::Began,
        _ => {}
    };
    let result = host.run_script(actor, item, client, text, observe).await?;
    let warning = Error::failed("the text left a transaction open, so it was rolled back");
    Ok((result, is_in_transaction.then(|| warning.with_hint("commit it in the same text"))))
}

pub fn print_table(screen: &dyn Screen, result: LastResult) -> Result<()> {
    if result.columns.is_empty() {
        return Ok(());
    }
    let fields = result.columns.iter().map(|column| Field::new(&column.name, DataType::Utf8, true));
    let (schema, types) = (Arc::new(Schema::new(Vec::from_iter(fields))), result.types());
    let of_text = schema.clone();
    let batches = result.batches()?.map(move |batch| {
        let batch = batch?;
        let columns = batch.columns().iter().zip(&types).map(|(column, data_type)| {
            let texts = values(column)?.into_iter().map(|value| cells::text(*data_type, &value));
            Ok(Arc::new(StringArray::from_iter(texts)) as ArrayRef)
        });
        RecordBatch::try_new(of_text.clone(), columns.collect::<Result<_>>()?).map_err(Error::failed)
    });
    let table = render_table(Rows::from_batches(schema, "the result", batches), TABLE_ROWS)?;
    screen.show(Message::Data(format!("{}\n", table.trim_end())))
}

pub fn print_array(screen: &dyn Screen, result: LastResult) -> Result<()> {
    let keys = Vec::from_iter(result.names().into_iter().map(serde_json::Value::from));
    let (types, mut separator) = (result.types(), '[');
    for batch in result.batches()? {
        let (batch, mut page) = (batch?, String::new());
        let columns = batch.columns().iter().map(values).collect::<Result<Vec<_>>>()?;
        for row in 0..batch.num_rows() {
            let fields = keys.iter().zip(&types).zip(&columns);
            let fields =
                fields.map(|((key, data_type), column)| format!("{key}:{}", cells::json(*data_type, &column[row])));
            page += &format!("{separator}{{{}}}", Vec::from_iter(fields).join(","));
            separator = ',';
        }
        screen.wait_for_reader();
        screen.show(Message::Data(page))?;
    }
    screen.show(Message::Data(if separator == '[' { "[]\n" } else { "]\n" }.to_owned()))
}

fn values(column: &ArrayRef) -> Result<Vec<Value>> {
    muslin_columnar::values(column).map_err(|fault| Error::failed(format!("cannot print a column: {fault:?}")))
}
