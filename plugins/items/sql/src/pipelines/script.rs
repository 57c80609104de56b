//! The Script activity: runs blocks of T-SQL in one session, and merges what they return.

use super::target::{Service, Store};
use plugin_sdk::connectors::{Address, Purpose};
use plugin_sdk::files::FileWriter;
use plugin_sdk::json::{self, Value};
use plugin_sdk::{Activity, Error, Result, clock};
use serde::{Deserialize, Serialize};
use serde_json::json;
use sql_transfer::{Argument, Direction, Reply, Row, given};
use std::time::Duration;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(2 * 60 * 60);

/// Fabric's limits on the whole output. Past them it is cut short, and says so.
const MAX_ROWS: u32 = 5000;
const MAX_BYTES: usize = 4 * 1024 * 1024;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Script {
    scripts: Vec<Block>,
    script_reference: Option<Value>,
    script_block_execution_timeout: String,
    log_settings: Option<LogSettings>,
    database: String,
    linked_service: Service,
    connection_settings: Service,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Block {
    text: String,
    r#type: BlockType,
    parameters: Vec<Argument>,
}

#[derive(Default, Deserialize, PartialEq)]
enum BlockType {
    #[default]
    Query,
    NonQuery,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct LogSettings {
    log_destination: LogDestination,
    log_location_settings: Row,
}

#[derive(Default, Deserialize, PartialEq)]
enum LogDestination {
    #[default]
    ActivityOutput,
    ExternalStore,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Output {
    result_set_count: usize,
    records_affected: u64,
    result_sets: Vec<ResultSet>,
    output_parameters: Row,
    output_logs: String,
    output_logs_location: String,
    output_truncated: bool,
    execution_duration: i64,
    #[serde(skip)]
    rows: u32,
    #[serde(skip)]
    bytes: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ResultSet {
    row_count: usize,
    rows: Vec<Row>,
}

impl Activity for Script {
    fn run(self) -> Result<Value> {
        if self.script_reference.is_some() {
            return Err(Error::unsupported("`scriptReference` is not supported").with_hint("put the text in `scripts`"));
        }
        if self.scripts.is_empty() || self.scripts.iter().any(|block| given(&block.text).is_none()) {
            return Err(Error::invalid("`scripts` needs at least one block, and each needs `text`"));
        }
        let batches = self.scripts.iter().map(|block| sql_transfer::with_parameters(&block.text, &block.parameters));
        let (batches, started) = (batches.collect::<Result<Vec<_>>>()?, clock::now());
        let timeout = &self.script_block_execution_timeout;
        let timeout = sql_transfer::timeout("scriptBlockExecutionTimeout", timeout, DEFAULT_TIMEOUT)?;
        let store = Store { linked_service: self.linked_service, connection_settings: self.connection_settings };
        let (server, mut output, mut log) = (store.open(&self.database, timeout)?, Output::default(), String::new());
        let destination = self.log_settings.as_ref().map(|settings| &settings.log_destination);
        for (index, (block, sql)) in self.scripts.iter().zip(batches).enumerate() {
            // One more than fits shows whether any were left out.
            let reply = server.run(&sql, MAX_ROWS - output.rows + 1).map_err(|error| match self.scripts.len() {
                1 => super::coded(error, "2011"),
                _ => super::coded(error, "2011").within(format_args!("block {}", index + 1)),
            })?;
            let printed = String::from_iter(reply.messages.iter().map(|message| format!("{message}\r\n")));
            output.add(block, reply);
            match destination {
                Some(LogDestination::ActivityOutput) if output.has_room(printed.len()) => {
                    output.output_logs += &printed
                }
                Some(LogDestination::ExternalStore) => log += &printed,
                _ => {}
            }
        }
        // As in Fabric, a log that cannot be written fails nothing.
        match self
            .log_settings
            .filter(|it| it.log_destination == LogDestination::ExternalStore)
            .map(|it| it.write(&log))
        {
            Some(Ok(path)) => output.output_logs_location = path,
            Some(Err(error)) => plugin_sdk::log!("the script's log was not written: {}", error.message),
            None => {}
        }
        Ok(json!(Output { execution_duration: (clock::now() - started).num_seconds(), ..output }))
    }
}

impl Output {
    /// Rows come before parameters, when not all fit.
    fn add(&mut self, block: &Block, mut reply: Reply) {
        let has_outputs = block.parameters.iter().any(|parameter| parameter.direction != Direction::Input);
        let parameters = reply.results.pop_if(|_| has_outputs).and_then(|mut rows| rows.pop()).unwrap_or_default();
        if block.r#type == BlockType::NonQuery {
            self.records_affected += reply.affected;
            reply.results.clear();
        }
        for result in reply.results {
            let rows = Vec::from_iter(result.into_iter().take_while(|row| self.takes_row(row)));
            self.result_sets.push(ResultSet { row_count: rows.len(), rows });
            self.result_set_count += 1;
        }
        for (name, value) in parameters {
            if self.has_room(name.len() + value.to_string().len()) {
                self.output_parameters.insert(name, value);
            }
        }
    }

    fn takes_row(&mut self, row: &Row) -> bool {
        self.output_truncated |= self.rows == MAX_ROWS;
        let is_taken = self.rows < MAX_ROWS && self.has_room(json!(row).to_string().len());
        self.rows += u32::from(is_taken);
        is_taken
    }

    fn has_room(&mut self, bytes: usize) -> bool {
        let fits = self.bytes + bytes <= MAX_BYTES;
        self.bytes += if fits { bytes } else { 0 };
        self.output_truncated |= !fits;
        fits
    }
}

impl LogSettings {
    /// To a lakehouse or to Blob storage. Returns the file's path.
    fn write(self, log: &str) -> Result<String> {
        let mut dataset = Value::Object(self.log_location_settings);
        let path = json::text(&dataset["path"]).trim_matches('/').to_owned();
        let connection = [&dataset["externalReferences"]["connection"], &dataset["linkedServiceName"]["referenceName"]];
        let connection = connection.into_iter().find_map(Value::as_str).map(str::to_owned);
        let (container, folder) = path.split_once('/').unwrap_or((&path, ""));
        let (store_type, location) = match connection {
            Some(_) => ("AzureBlobStorage", json!({"container": container, "folderPath": folder})),
            None => ("Lakehouse", json!({"folderPath": path})),
        };
        dataset["typeProperties"] = json!({"location": location});
        let place = Address::new(store_type, connection.as_deref(), &dataset, &json!({})).locate(Purpose::Write)?;
        let name = format!("{}.txt", plugin_sdk::new_guid());
        let under = |folder: &str| format!("{folder}/{name}").trim_start_matches('/').to_owned();
        let writer = FileWriter::create(&name)?;
        writer.write(log.as_bytes())?;
        place.root.publish(&[(under(&place.folder), &FileWriter::finish(writer)?)]).map(|()| under(&path))
    }
}
