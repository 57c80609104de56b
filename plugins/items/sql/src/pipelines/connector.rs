//! A SQL item as a source and as a sink.

use super::local::Local;
use super::target::Store;
use plugin_sdk::connectors::Request;
use plugin_sdk::json::Value;
use plugin_sdk::rows::{Column, RowStream};
use plugin_sdk::{Connector, Result};
use sql_transfer::{Dataset, Loader, SinkSettings, SourceSettings};
use std::time::Duration;

pub struct Items;

impl Connector for Items {
    fn read(request: &Request) -> Result<()> {
        let (settings, dataset) = (request.settings::<SourceSettings>()?, Dataset::of(request)?);
        settings.read(&open(request, &dataset, settings.timeout()?)?, &dataset, &request.store_type)
    }

    fn sink_columns(request: &Request) -> Result<Option<Vec<Column>>> {
        load(request, |loader| loader.columns())
    }

    fn write(request: &Request, rows: RowStream) -> Result<Value> {
        Ok(serde_json::json!({"rowsCopied": load(request, |loader| loader.write(rows))?}))
    }
}

fn open(request: &Request, dataset: &Dataset, timeout: Duration) -> Result<Local> {
    Local::open(&request.dataset::<Store>()?.item(&dataset.database)?, timeout)
}

fn load<T>(request: &Request, work: impl FnOnce(Loader) -> Result<T>) -> Result<T> {
    let (settings, dataset) = (&request.settings::<SinkSettings>()?, &Dataset::of(request)?);
    work(Loader { server: &open(request, dataset, settings.timeout()?)?, settings, dataset })
}
