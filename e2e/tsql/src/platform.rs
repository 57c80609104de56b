//! A session's surroundings, straight on the engine.

use crate::workspace::Workspace;
use case_files::Mailbox;
use muslin_engine::formats::{self, DelimitedFormat, Format, ParquetFormat};
use muslin_managed::Holder;
use relational::session::Event;
use relational::store::Connection;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;
use tsql_catalog::Edition;
use tsql_session::{Attachment, DatabaseItem, Login, Platform};
use tsql_syntax::ast::BulkFiles;
use tsql_values::{CollationName, Result, SqlError};

pub struct Native {
    pub connection: muslin_managed::Connection,
    pub mailbox: Arc<Mailbox>,
    pub login: Login,
    pub edition: Edition,
    pub workspace: Arc<Workspace>,
}

fn unreadable(problem: impl std::fmt::Display) -> SqlError {
    SqlError::new(13_807, problem)
}

impl Platform for Native {
    fn store(&self) -> &dyn Connection {
        &self.connection
    }

    fn emit(&self, event: Event) -> Result<()> {
        self.mailbox.events.lock().push(event);
        Ok(())
    }

    fn streams_rows(&self) -> bool {
        true
    }

    fn check(&self) -> Result<()> {
        Ok(())
    }

    fn now(&self) -> i64 {
        self.mailbox.now() * 10
    }

    fn sleep(&self, ticks: i64) -> Result<()> {
        std::thread::sleep(Duration::from_micros(ticks as u64 / 10));
        Ok(())
    }

    fn random(&self) -> fn() -> u64 {
        || RandomState::new().hash_one(())
    }

    fn login(&self) -> Login {
        self.login.clone()
    }

    fn database(&self, name: &str) -> Result<Option<DatabaseItem>> {
        Ok(self.databases()?.into_iter().find(|it| it.name.eq_ignore_ascii_case(name)))
    }

    fn databases(&self) -> Result<Vec<DatabaseItem>> {
        let seen = |item: DatabaseItem| match item.edition {
            Edition::SqlDatabase if self.edition != Edition::SqlDatabase => DatabaseItem {
                id: format!("{}-endpoint", item.id),
                edition: Edition::Endpoint,
                collation: CollationName::BINARY,
                mirrors: Some(item.id),
                name: item.name,
            },
            _ => item,
        };
        Ok(self.workspace.databases.lock().iter().cloned().map(seen).collect())
    }

    fn open_tables(&self, _: &DatabaseItem) -> Result<Vec<(String, String)>> {
        Ok(Vec::new())
    }

    fn attach_table(&self, _: &DatabaseItem, _: &str, _: &str) -> Result<Attachment> {
        Err(unreadable("There are no Delta tables here."))
    }

    /// Parquet, or delimited text with no types inferred.
    fn attach_files(&self, bulk: &BulkFiles, is_copy: bool) -> Result<Attachment> {
        let option = |name: &str| bulk.options.iter().find(|(it, _)| it == name).map(|(_, it)| it.clone());
        let header = option("HEADER_ROW").map_or(!is_copy, |it| it.eq_ignore_ascii_case("true"));
        let first_row = option("FIRSTROW").and_then(|it| it.parse().ok()).unwrap_or(1_u32);
        let delimited = Format::Delimited(DelimitedFormat {
            column_delimiter: option("FIELDTERMINATOR").unwrap_or_else(|| ",".into()),
            row_delimiter: None,
            quote: Some('"'),
            escape: Some('"'),
            header,
            null_value: String::new(),
            encoding: "UTF-8".into(),
            skip_lines: if header { 0 } else { first_row.saturating_sub(1) },
            quote_all_text: false,
        });
        let is_parquet = bulk.locations.iter().all(|it| it.ends_with(".parquet"));
        let format = if is_parquet { Format::Parquet(ParquetFormat { codec: "snappy".into() }) } else { delimited };
        let files = bulk
            .locations
            .iter()
            .map(|it| self.workspace.engine.file(it).map_err(unreadable))
            .collect::<Result<_>>()?;
        let rows = formats::decode(&self.workspace.engine.context, files, &format, &[])
            .map_err(|it| unreadable(it.message))?;
        let (id, mut columns) = self.connection.attach_rows(rows)?;
        (1..)
            .zip(&mut columns)
            .filter(|_| !header && !is_parquet)
            .for_each(|(number, (name, _))| *name = format!("C{number}"));
        Ok(Attachment { id, columns })
    }

    fn detach(&self, id: u32) {
        self.connection.detach(id);
    }
}
