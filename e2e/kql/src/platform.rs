//! A session's surroundings, straight on the engine.

use case_files::Engine;
use kql_database::{Attachment, Data, DatabaseItem, Layout, Platform, Report, Session};
use kql_values::{Error, Result, time};
use muslin_engine::formats::{self, DelimitedFormat, Format, JsonFormat, ParquetFormat};
use relational::store::Connection;

pub struct Native {
    connection: muslin_managed::Connection,
    pub(crate) engine: Engine,
    pub(crate) now: i64,
    pub(crate) current: String,
}

fn item(name: &str) -> DatabaseItem {
    DatabaseItem { id: name.into(), name: name.into() }
}

impl Native {
    pub fn new() -> case_files::Result<Self> {
        let (engine, now) = (Engine::new()?, time::iso_date_time("2026-01-15T12:00").unwrap_or_default());
        Ok(Self { connection: engine.connect().0, engine, now, current: "test".into() })
    }

    pub fn session(&self) -> Session<'_> {
        Session::new(self, item(&self.current))
    }
}

impl Platform for Native {
    fn store(&self) -> &dyn Connection {
        &self.connection
    }

    fn now(&self) -> i64 {
        self.now
    }

    fn random(&self) -> fn() -> u64 {
        || std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ())
    }

    fn principal(&self) -> String {
        "admin".into()
    }

    fn may_write(&self) -> bool {
        true
    }

    fn databases(&self) -> Result<Vec<DatabaseItem>> {
        Ok(["other", "test"].map(item).into())
    }

    fn database(&self, name: &str) -> Result<Option<DatabaseItem>> {
        Ok(self.databases()?.into_iter().find(|it| it.name == name))
    }

    fn attach_table(&self, _: &str) -> Result<Attachment> {
        Err(Error::failed("There are no Delta tables here"))
    }

    fn attach(&self, data: &Data, layout: Layout) -> Result<Attachment> {
        let file = match data {
            Data::Bytes { content, .. } => self.engine.stage("data", content),
            Data::File(location) => self.engine.file(location),
        };
        let (file, context, encoding) = (file.map_err(Error::failed)?, &self.engine.context, "UTF-8".into());
        let rows = match layout {
            Layout::Delimited { delimiter, is_quoted, fields, skips_first } => {
                let (column_delimiter, quote) = (String::from_iter(delimiter), is_quoted.then_some('"'));
                let format = DelimitedFormat {
                    column_delimiter,
                    row_delimiter: None,
                    quote,
                    escape: quote,
                    header: false,
                    null_value: String::new(),
                    encoding,
                    skip_lines: skips_first.into(),
                    quote_all_text: false,
                };
                formats::decode_fields(context, vec![file.file], &format, fields)
            }
            Layout::Json => {
                formats::decode(context, vec![file], &Format::Json(JsonFormat { encoding, as_array: false }), &[])
            }
            Layout::Parquet => {
                formats::decode(context, vec![file], &Format::Parquet(ParquetFormat { codec: "none".into() }), &[])
            }
        };
        Ok(self.connection.attach_rows(rows.map_err(|it| Error::failed(it.message))?)?)
    }

    fn show(&self, _: &[&str]) -> Result<Option<Report>> {
        Ok(None)
    }
}
