//! One version of a table, ready to be scanned.

use arrow::array::RecordBatch;
use relational::plan::Field;
use relational::store::Result;
use relational::{Type, Value};

/// Lazy: the work happens on the thread that pulls it, which may block.
pub type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

pub trait Source: Send + Sync {
    /// An estimate will do.
    fn rows(&self) -> u64;

    /// May read the column, if the answer is then kept with it.
    fn statistics(&self, field: Field) -> Result<ColumnStatistics>;

    /// The rows in order, in consecutive parts that threads can read at once. The columns have the types' Arrow forms.
    /// With no columns, a batch still has its length. It may be called more than once.
    fn scan(&self, columns: &[(Field, Type)]) -> Result<Vec<Batches>>;
}

/// The default says nothing.
#[derive(Clone, Debug, Default)]
pub struct ColumnStatistics {
    /// An estimate.
    pub distinct: Option<u64>,
    /// No value is outside it.
    pub range: Option<(Value, Value)>,
    pub has_no_nulls: bool,
    /// No text ends in a space.
    pub is_trimmed: bool,
}
