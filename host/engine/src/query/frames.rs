//! One statement over rows that are held.

use super::{config, execute, failed, limits, parse, read_only};
use crate::delta::{Frame, session};
use crate::{Context, Rows};
use arrow::datatypes::SchemaRef;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::TableReference;
use datafusion::error::DataFusionError;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, TableType};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::tokenizer::Tokenizer;
use muslin_error::{Error, Result};
use std::fmt;
use std::sync::Arc;

/// Below this, sharing the rows out among the cores costs more than it saves.
const PARALLEL_ROWS: u64 = 100_000;

pub fn over_frames(cx: &Context, sql: &str, frames: Vec<(String, Frame)>) -> Result<Rows> {
    let tokens = Tokenizer::new(&GenericDialect {}, sql).tokenize_with_location().map_err(Error::invalid)?;
    limits::check_tokens(&tokens)?;
    let statement = parse(tokens)?;
    limits::check_tree(read_only(&statement).ok_or_else(|| Error::denied("only a query can run here"))?)?;
    let is_small = frames.iter().all(|(_, frame)| frame.count() < PARALLEL_ROWS);
    let spill = (!is_small).then(|| cx.staging.temporary_folder()).transpose()?;
    let config = if is_small { config().with_target_partitions(1) } else { config() };
    let session = session::new(config, spill.as_ref().map(|it| it.path()))?;
    for (name, frame) in frames {
        let table = Columns { cx: cx.clone(), schema: frame.schema(), picked: None, frame };
        session.register_table(TableReference::bare(name), Arc::new(table)).map_err(failed)?;
    }
    Ok(execute(cx, &session, statement, &[])?.keeping(spill))
}

#[derive(Clone)]
struct Columns {
    cx: Context,
    frame: Frame,
    schema: SchemaRef,
    picked: Option<Vec<usize>>,
}

impl fmt::Debug for Columns {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.schema.fmt(formatter)
    }
}

#[async_trait::async_trait]
impl TableProvider for Columns {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Temporary
    }

    async fn scan(
        &self,
        _: &dyn Session,
        picked: Option<&Vec<usize>>,
        _: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>, DataFusionError> {
        let schema = picked.map_or(Ok(self.schema.clone()), |it| self.schema.project(it).map(Arc::new))?;
        let source = Arc::new(Self { schema: schema.clone(), picked: picked.cloned(), ..self.clone() });
        Ok(Arc::new(StreamingTableExec::try_new(schema, vec![source], None, [], false, limit)?))
    }
}

impl PartitionStream for Columns {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let rows = self.picked.as_ref().map_or_else(|| self.frame.rows(&self.cx), |it| self.frame.read(&self.cx, it));
        let batches = rows.map_or_else(|error| Box::new(std::iter::once(Err(error))) as _, Rows::into_batches);
        let batches = batches.map(|it| it.map(|it| it.data).map_err(|it| DataFusionError::Execution(it.message)));
        Box::pin(RecordBatchStreamAdapter::new(self.schema.clone(), futures::stream::iter(batches)))
    }
}
