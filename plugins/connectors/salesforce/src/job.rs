//! One Bulk API 2.0 job, from its creation to its end.
//!
//! Invariant: a job that has not ended is aborted when its copy fails or is cancelled. Otherwise it would go on
//! using the org's quota, or write rows after the copy has reported that it failed.

use crate::org;
use plugin_sdk::files::{Codec, File, FileWriter};
use plugin_sdk::http::{self, Request};
use plugin_sdk::{Error, Result, clock};
use serde::Deserialize;
use serde_json::{Value, json};
use std::time::Duration;

/// The pause between polls doubles from the first of these to the second.
const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// A hundred megabytes may have to go up before the answer begins.
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(1800);

const ABORT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Deserialize)]
struct Created {
    id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    state: String,
    error_message: Option<String>,
    pub number_records_processed: Option<u64>,
    #[serde(default)]
    pub number_records_failed: u64,
}

pub struct Job {
    pub id: String,
    path: String,
    has_ended: bool,
}

impl Job {
    /// `kind` is `query` or `ingest`.
    pub fn create(kind: &str, definition: &Value) -> Result<Self> {
        let Created { id } = org::request("POST", &format!("jobs/{kind}"))?.with_json(definition)?.send()?.json()?;
        let job = Self { path: format!("jobs/{kind}/{}", http::encode(&id)), id, has_ended: false };
        job.abortion()?.send_if_cancelled()?;
        Ok(job)
    }

    /// Gives an ingest job its rows, and tells the org to start on them.
    pub fn upload(&self, csv: Vec<u8>) -> Result<()> {
        let mut request = org::request("PUT", &format!("{}/batches", self.path))?;
        request.headers.set("Content-Type", "text/csv");
        Request { body: csv, timeout: UPLOAD_TIMEOUT, ..request }.send()?;
        self.change("UploadComplete")?.send().map(drop)
    }

    /// Fails unless the job completes.
    pub fn wait(&mut self) -> Result<Status> {
        let (request, mut pause) = (org::request("GET", &self.path)?, SHORTEST_PAUSE);
        loop {
            let status: Status = request.send()?.json()?;
            self.has_ended = matches!(status.state.as_str(), "JobComplete" | "Failed" | "Aborted");
            match status.state.as_str() {
                "JobComplete" => return Ok(status),
                "Open" | "UploadComplete" | "InProgress" => clock::sleep(pause)?,
                state => {
                    let reason =
                        status.error_message.as_ref().map(|text| format!(": {}", http::excerpt(text.as_bytes())));
                    let message = format!("the Salesforce job `{}` is {state}{}", self.id, reason.unwrap_or_default());
                    return Err(self.stopped(message, &status));
                }
            }
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// An ingest job commits as it goes, so one that stops early may have written some of its records.
    fn stopped(&self, message: String, status: &Status) -> Error {
        let written = status.number_records_processed.unwrap_or_default().saturating_sub(status.number_records_failed);
        if written == 0 || !self.path.starts_with("jobs/ingest/") {
            return Error::failed(message);
        }
        Error::failed(format!("{message}; {written} of its records were written"))
            .with_hint("the job's `failedResults` and `unprocessedrecords` in the org have the others")
    }

    /// Stages one of the job's CSV resources. Also returns the locator of the next page, if there is one.
    pub fn download(&self, resource: &str) -> Result<(File, Option<String>)> {
        let mut request = org::request("GET", &format!("{}/{resource}", self.path))?;
        request.headers.set("Accept", "text/csv");
        let mut response = request.send()?;
        let writer = FileWriter::create(&http::label(&request.url))?;
        while let Some(chunk) = response.chunk()? {
            writer.write(&chunk)?;
        }
        let locator = response.headers.get("Sforce-Locator").filter(|locator| !matches!(*locator, "" | "null"));
        let mut file = FileWriter::finish(writer)?;
        // Salesforce's guide says both that results are compressed on request, and that they always are.
        if response.headers.get("Content-Encoding").is_some_and(|name| name.eq_ignore_ascii_case("gzip")) {
            file = file.decompress(Codec::Gzip)?;
        }
        Ok((file, locator.map(str::to_owned)))
    }

    fn change(&self, state: &str) -> Result<Request> {
        org::request("PATCH", &self.path)?.with_json(&json!({"state": state}))
    }

    fn abortion(&self) -> Result<Request> {
        Ok(Request { timeout: ABORT_TIMEOUT, ..self.change("Aborted")? })
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        // If the copy is cancelled, the host has sent the abortion.
        if http::send_nothing_if_cancelled().is_ok() && !self.has_ended {
            self.abortion().and_then(|request| request.send()).ok();
        }
    }
}
