//! A table as a source, as it is now or as it was.

use crate::layout::is_table;
use crate::{dataset, given};
use dotnet_format::{Culture, DateTime};
use plugin_sdk::connectors::Request;
use plugin_sdk::tables::{self, Version};
use plugin_sdk::{Error, Result, rows};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Settings {
    version_as_of: Option<String>,
    timestamp_as_of: Option<String>,
    query: Option<String>,
}

pub fn read(request: &Request) -> Result<()> {
    let settings: Settings = request.settings()?;
    if given(&settings.query).is_some() {
        return Err(Error::unsupported("`query` is not supported on a lakehouse")
            .with_hint("read the table by its name, or put T-SQL in `sqlReaderQuery`"));
    }
    let version = settings.version()?;
    let table = dataset::table(request)?;
    if !is_table(&table.directory)? {
        return Err(Error::not_found(format!("{} does not exist", table.label))
            .with_hint("check its name, or first run the pipeline that writes it"));
    }
    rows::send_rows(tables::scan(&table.directory, version)?)
}

impl Settings {
    /// Fabric's own example gives both settings. The version is the more exact, so it wins.
    fn version(&self) -> Result<Version> {
        if let Some(text) = given(&self.version_as_of) {
            let invalid =
                |_| Error::invalid(format!("`versionAsOf` is `{text}`, but must be a whole number from 0 up"));
            return text.trim().parse().map(Version::Number).map_err(invalid);
        }
        let Some(text) = given(&self.timestamp_as_of) else { return Ok(Version::Latest) };
        let time = DateTime::parse(text, Culture::invariant())
            .map_err(|error| Error::invalid(error).within("`timestampAsOf`"))?;
        Ok(Version::AsOf(time.to_utc().and_utc().timestamp_micros()))
    }
}
