//! `rows`: streams that a plugin steers and the engine runs.

use crate::Capability::Engine;
use crate::bindings::all_into;
use crate::bindings::wit::rows::{
    Column, Conversion, DataType, DelimitedFormat, DocumentField, Encoded, Format, Host, HostRowStream, HostTally,
    PathStep, ProjectedColumn, SkippedRow, SourceFile,
};
use crate::instance::State;
use muslin_engine::delta::Frame;
use muslin_engine::formats::{self, JsonPager};
use muslin_engine::{Context, Rows, Tally, convert, documents};
use muslin_error::{Error, Result};
use muslin_lake::File;
use wasmtime::component::Resource;

pub struct RowStream {
    columns: Vec<muslin_engine::Column>,
    progress: Progress,
    /// The frame that it reads, with every column.
    pub(super) whole: Option<Frame>,
}

enum Progress {
    Untouched(Rows),
    Paging(Box<JsonPager>),
    Failed,
}

impl From<Rows> for RowStream {
    fn from(rows: Rows) -> Self {
        Self { columns: rows.columns(), progress: Progress::Untouched(rows), whole: None }
    }
}

impl RowStream {
    pub(super) fn into_rows(self) -> Result<Rows> {
        match self.progress {
            Progress::Untouched(rows) => Ok(rows),
            _ => Err(Error::failed("the stream has been read from, so it cannot be passed on")),
        }
    }
}

impl State {
    /// Makes a stream on a blocking thread, and gives the plugin its handle.
    pub(super) async fn stream<F>(&mut self, make: F) -> Result<Resource<RowStream>>
    where
        F: FnOnce(&Context) -> Result<Rows> + Send + 'static,
    {
        let rows = self.granted(Engine)?.blocking(make).await?;
        self.give(rows.into())
    }
}

impl Host for State {
    async fn decode(
        &mut self,
        files: Vec<SourceFile>,
        format: Format,
        extra_columns: Vec<String>,
    ) -> Result<Resource<RowStream>> {
        let files = files.into_iter().map(|SourceFile { file, extra_values }| {
            Ok(formats::SourceFile { file: self.get(&file)?.clone(), extra_values })
        });
        let files = files.collect::<Result<_>>()?;
        self.stream(move |cx| formats::decode(cx, files, &format.into(), &extra_columns)).await
    }

    async fn decode_fields(
        &mut self,
        files: Vec<Resource<File>>,
        format: DelimitedFormat,
        count: u16,
    ) -> Result<Resource<RowStream>> {
        let files = files.iter().map(|file| self.get(file).cloned()).collect::<Result<_>>()?;
        self.stream(move |cx| formats::decode_fields(cx, files, &format.into(), count)).await
    }

    async fn count(&mut self, rows: Resource<RowStream>, tally: Resource<Tally>) -> Result<Resource<RowStream>> {
        let job = self.granted(Engine)?.job;
        let rows = self.take(rows)?.into_rows()?.counted(self.get(&tally)?, move |rows| job.add_rows(rows));
        self.give(rows.into())
    }

    async fn project(
        &mut self,
        rows: Resource<RowStream>,
        columns: Vec<ProjectedColumn>,
        conversion: Conversion,
    ) -> Result<Resource<RowStream>> {
        self.granted(Engine)?;
        let columns = columns.into_iter().map(|ProjectedColumn { name, source, types }| convert::ProjectedColumn {
            name,
            source: source.into(),
            types: all_into(types),
        });
        let rows = convert::project(self.take(rows)?.into_rows()?, &Vec::from_iter(columns), &conversion.into())?;
        self.give(rows.into())
    }

    async fn infer_types(&mut self, rows: Resource<RowStream>) -> Result<Vec<DataType>> {
        let rows = self.take(rows)?.into_rows()?;
        self.granted(Engine)?.blocking(|cx| convert::infer_types(cx, rows)).await.map(all_into)
    }

    async fn without_blanks(
        &mut self,
        rows: Resource<RowStream>,
        drops_empty_rows: bool,
    ) -> Result<Resource<RowStream>> {
        self.granted(Engine)?;
        let rows = convert::without_blanks(self.take(rows)?.into_rows()?, drops_empty_rows);
        self.give(rows.into())
    }

    async fn flatten(
        &mut self,
        documents: Resource<RowStream>,
        collection: Option<Vec<PathStep>>,
        fields: Option<Vec<DocumentField>>,
    ) -> Result<Resource<RowStream>> {
        let field = |DocumentField { name, path, in_collection, data_type }| documents::DocumentField {
            name,
            path: all_into(path),
            in_collection,
            data_type: data_type.map(Into::into),
        };
        let fields: Option<Vec<_>> = fields.map(|fields| fields.into_iter().map(field).collect());
        let (rows, collection) = (self.take(documents)?.into_rows()?, collection.map(all_into));
        self.stream(move |cx| documents::flatten(cx, rows, collection.as_deref(), fields.as_deref())).await
    }

    async fn number(&mut self, rows: Resource<RowStream>, name: String) -> Result<Resource<RowStream>> {
        self.granted(Engine)?;
        let rows = self.take(rows)?.into_rows()?.numbered(&name);
        self.give(rows.into())
    }

    async fn nest(&mut self, rows: Resource<RowStream>, paths: Vec<Vec<String>>) -> Result<Resource<RowStream>> {
        self.granted(Engine)?;
        let rows = documents::nest(self.take(rows)?.into_rows()?, &paths)?;
        self.give(rows.into())
    }

    async fn encode(
        &mut self,
        rows: Resource<RowStream>,
        format: Format,
        max_rows_per_file: Option<u64>,
    ) -> Result<Vec<Encoded>> {
        let rows = self.take(rows)?.into_rows()?;
        let files =
            self.granted(Engine)?.blocking(move |cx| formats::encode(cx, rows, &format.into(), max_rows_per_file));
        let files = files.await?.into_iter();
        files.map(|formats::Encoded { file, rows }| Ok(Encoded { file: self.give(file)?, rows })).collect()
    }
}

impl HostRowStream for State {
    async fn columns(&mut self, rows: Resource<RowStream>) -> wasmtime::Result<Vec<Column>> {
        Ok(all_into(self.get(&rows)?.columns.clone()))
    }

    async fn next_json(
        &mut self,
        rows: Resource<RowStream>,
        max_rows: u32,
        max_bytes: u64,
    ) -> Result<Option<(String, u32)>> {
        self.meter.made_progress();
        let mut pager = match std::mem::replace(&mut self.get(&rows)?.progress, Progress::Failed) {
            Progress::Untouched(rows) => Box::new(JsonPager::new(rows)),
            Progress::Paging(pager) => pager,
            Progress::Failed => return Err(Error::failed("the stream has already failed")),
        };
        let reading = self.granted(Engine)?.blocking(move |cx| Ok((pager.next(cx, max_rows, max_bytes)?, pager)));
        let (page, pager) = reading.await?;
        self.get(&rows)?.progress = Progress::Paging(pager);
        Ok(page)
    }

    async fn drop(&mut self, rows: Resource<RowStream>) -> wasmtime::Result<()> {
        self.release(rows)
    }
}

impl HostTally for State {
    async fn new(&mut self, skip_bad_rows: bool) -> wasmtime::Result<Resource<Tally>> {
        Ok(self.give(Tally::new(skip_bad_rows))?)
    }

    async fn rows_read(&mut self, tally: Resource<Tally>) -> wasmtime::Result<u64> {
        Ok(self.get(&tally)?.rows_read())
    }

    async fn bytes_read(&mut self, tally: Resource<Tally>) -> wasmtime::Result<u64> {
        Ok(self.get(&tally)?.bytes_read())
    }

    async fn rows_skipped(&mut self, tally: Resource<Tally>) -> wasmtime::Result<u64> {
        Ok(self.get(&tally)?.rows_skipped())
    }

    async fn skipped(&mut self, tally: Resource<Tally>) -> wasmtime::Result<Vec<SkippedRow>> {
        Ok(all_into(self.get(&tally)?.skipped()))
    }

    async fn drop(&mut self, tally: Resource<Tally>) -> wasmtime::Result<()> {
        self.release(tally)
    }
}
