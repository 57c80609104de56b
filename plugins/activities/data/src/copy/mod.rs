//! The Copy activity: moves files as they are ([`binary`]), or rows through the translator ([`tabular`]).
//!
//! Invariant: a copy writes its sink once, with one `publish` or one connector `write`, after every setting has been
//! checked. So a failure leaves the sink as it was.

mod binary;
mod file_sink;
mod report;
mod session_log;
mod tabular;

use crate::dataset::Dataset;
use crate::format::FileKind;
use crate::source::Source;
use crate::translator::Translator;
use file_sink::SinkSettings;
use plugin_sdk::json::{self, Value};
use plugin_sdk::{Activity, Error, Result, clock};
use serde::Deserialize;
use session_log::{LogSettings, SessionLog};

/// The stores that Fabric cannot verify a copy from or to.
const UNVERIFIABLE_STORES: [&str; 3] = ["FtpServer", "HttpServer", "Sftp"];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Copy {
    source: Value,
    sink: Value,
    translator: Value,
    enable_skip_incompatible_row: bool,
    skip_error_file: binary::SkipErrorFile,
    validate_data_consistency: bool,
    /// Staging changes the route that data takes through Fabric, and not what arrives.
    enable_staging: bool,
    log_settings: LogSettings,
    log_storage_settings: Option<Value>,
    redirect_incompatible_row_settings: Option<Value>,
    preserve: Vec<Value>,
}

/// A Copy whose settings have been read.
struct Transfer {
    source: Source,
    sink: Dataset,
    sink_settings: SinkSettings,
    translator: Translator,
    verify: bool,
}

impl Activity for Copy {
    fn run(self) -> Result<Value> {
        let started = clock::now();
        self.refuse_absent_features()?;
        let transfer = self.transfer()?;
        let mut log = SessionLog::open(&self.log_settings)?;
        let mut report = match (transfer.source.dataset.is(FileKind::Binary), transfer.sink.is(FileKind::Binary)) {
            (true, true) => binary::copy(&transfer, &self.skip_error_file, &mut log)?,
            (false, false) => tabular::copy(&transfer, self.enable_skip_incompatible_row, &mut log)?,
            _ => {
                let (from, to) = (&transfer.source.dataset.type_name, &transfer.sink.type_name);
                return Err(Error::invalid(format!("a {from} dataset cannot be copied to a {to} dataset"))
                    .with_hint("make both Binary to copy files as they are, or give both their formats"));
            }
        };
        report.log_file_path = log.write()?;
        Ok(report.into_output(&transfer, self.validate_data_consistency, started))
    }
}

impl Copy {
    fn transfer(&self) -> Result<Transfer> {
        let source = Dataset::inside(&self.source)
            .and_then(|dataset| Ok(Source { dataset, settings: json::read(&self.source)? }))
            .map_err(|error| error.within("source"))?;
        let (sink, sink_settings) = Dataset::inside(&self.sink)
            .and_then(|dataset| Ok((dataset, SinkSettings::read(&self.sink)?)))
            .map_err(|error| error.within("sink"))?;
        let translator = Translator::read(&self.translator).map_err(|error| error.within("translator"))?;
        let sink = sink.telling_database("mappedColumns", translator.sink_columns());
        let can_verify = |dataset: &Dataset| !UNVERIFIABLE_STORES.contains(&dataset.store_type.as_str());
        let verify =
            self.validate_data_consistency && !self.enable_staging && can_verify(&source.dataset) && can_verify(&sink);
        Ok(Transfer { source, sink, sink_settings, translator, verify })
    }

    fn refuse_absent_features(&self) -> Result<()> {
        let older_logs = [
            ("logStorageSettings", &self.log_storage_settings),
            ("redirectIncompatibleRowSettings", &self.redirect_incompatible_row_settings),
        ];
        if let Some((setting, _)) = older_logs.iter().find(|(_, given)| given.is_some()) {
            return Err(Error::unsupported(format!("`{setting}` is not supported on a Copy"))
                .with_hint("use `logSettings`, which replaced it"));
        }
        if !self.preserve.is_empty() {
            return Err(Error::unsupported("`preserve` is not supported: files here have no attributes or ACLs"));
        }
        Ok(())
    }
}
