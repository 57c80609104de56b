//! Queued ingestion. A message is carried out before it is acknowledged, so none waits and none is lost.

use super::{blobs, in_database, queues};
use crate::eventhouse::{INGESTION_PREFIX, SERVICE};
use base64::prelude::{BASE64_STANDARD, Engine};
use kql_database::{Data, Report};
use kql_syntax::ast::Options;
use plugin_sdk::catalog::Item;
use plugin_sdk::services::{self, Request, Response};
use plugin_sdk::{Error, Result, clock, workspaces};
use serde::Deserialize;
use serde_json::json;

/// Kusto's numbers for which ingestions a client wants reports of.
const FAILURES_ONLY: u8 = 0;
const FAILURES_AND_SUCCESSES: u8 = 2;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Envelope {
    message_text: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Message {
    id: String,
    blob_path: String,
    database_name: String,
    table_name: String,
    report_level: u8,
    additional_properties: kql_values::Value,
}

/// The answers that tell a client where to upload and to queue.
pub fn ingestion_report(house: impl Fn() -> Item, words: &[&str]) -> Result<Option<Report>> {
    Ok(Some(match words {
        ["ingestion", "resources"] => {
            let house = house();
            let (host, (name, key)) =
                (services::host(&house, INGESTION_PREFIX, SERVICE), workspaces::shared_key(&house.id)?);
            let resources = [
                ("SecuredReadyForAggregationQueue", "ready"),
                ("TempStorage", "blobs"),
                ("FailedIngestionsQueue", queues::FAILED),
                ("SuccessfulIngestionsQueue", queues::SUCCEEDED),
                ("IngestionsStatusTable", "statuses"),
            ];
            Report::new(
                "ResourceTypeName StorageRoot",
                resources
                    .map(|(kind, path)| vec![kind.into(), format!("https://{host}/{path}?sig={name}.{key}").into()]),
            )
        }
        // The signature already says who is ingesting.
        ["kusto", "identity", "token"] => {
            Report::new("AuthorizationContext", [vec![workspaces::caller(&house().workspace_id)?.id.into()]])
        }
        _ => return Ok(None),
    }))
}

pub fn ingest(request: &Request) -> Result<Response> {
    let (house, envelope) =
        (&request.item, quick_xml::de::from_reader::<_, Envelope>(&request.body[..]).map_err(Error::invalid)?);
    blobs::root(house)?;
    let message: Message =
        serde_json::from_slice(&BASE64_STANDARD.decode(envelope.message_text).map_err(Error::invalid)?)
            .map_err(Error::invalid)?;
    let options = Options(message.additional_properties.as_bag().cloned().unwrap_or_default().into_iter().collect());
    let ingest = |session: &kql_database::Session| {
        session.writing(|| session.ingest(&message.table_name, &[Data::File(&message.blob_path)], &options))
    };
    let outcome = in_database(house, &message.database_name, ingest);
    let (path, time, id) =
        (plugin_data::without_query(&message.blob_path), clock::timestamp(clock::now()), plugin_sdk::new_guid());
    let mut report = json!({
        "OperationId": id, "RootActivityId": id, "Database": message.database_name, "Table": message.table_name,
        "IngestionSourceId": message.id, "IngestionSourcePath": path,
    });
    match outcome {
        Err(error) if error.kind == kql_values::ErrorKind::Cancelled => return Err(crate::errors::of_kql(error)),
        Err(error) if [FAILURES_ONLY, FAILURES_AND_SUCCESSES].contains(&message.report_level) => {
            let code = if error.kind == kql_values::ErrorKind::NotFound {
                "BadRequest_EntityNotFound"
            } else {
                "BadRequest_InvalidBlob"
            };
            let details = [
                ("FailedOn", time),
                ("Details", error.to_string()),
                ("ErrorCode", code.into()),
                ("FailureStatus", "Permanent".into()),
            ];
            details.into_iter().for_each(|(name, text)| report[name] = text.into());
            report["ShouldRetry"] = false.into();
            queues::post(house, queues::FAILED, &report)?;
        }
        Ok(_) if message.report_level == FAILURES_AND_SUCCESSES => {
            report["SucceededOn"] = time.into();
            queues::post(house, queues::SUCCEEDED, &report)?;
        }
        _ => {}
    }
    if let Some((folder, name)) = blobs::uploaded(house, path).transpose()? {
        folder.remove(&[name])?;
    }
    Ok(queues::listing(201, &[(String::new(), id)]))
}
