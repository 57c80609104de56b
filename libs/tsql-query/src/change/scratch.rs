//! Rows that a statement sets aside, to read them more than once.

use crate::Env;
use crate::binder::Binder;
use crate::typed::Typed;
use relational::plan::{Field, Plan, Source};
use relational::store::{Contention, Destination, Space, StoredColumn, TableDefinition, TableId, Write};
use tsql_values::Result;

/// A table that goes when this does.
pub(super) struct Scratch {
    env: Env,
    pub id: TableId,
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // It fails only if a trigger has ended the transaction, and the table then goes with the session.
        self.env.store().drop_table(self.id).ok();
    }
}

impl Binder {
    /// Each value goes into the column that has the id beside it.
    pub(super) fn set_aside(&mut self, mut plan: Plan, mut values: Vec<(u32, Typed)>) -> Result<(Scratch, u64)> {
        let column = |(id, value): &(u32, Typed)| StoredColumn {
            id: *id,
            name: id.to_string(),
            data_type: value.data_type.physical(),
        };
        let columns = values.iter().map(column).collect();
        let definition =
            TableDefinition { columns, unique: Vec::new(), contention: Contention::Table, published_as: None };
        let env = self.names.env.clone();
        let scratch = Scratch { id: env.store().create_table(&Space::Scratch, &definition)?, env };
        let insert = self.hold(&mut plan, values.iter_mut().map(|(_, value)| value));
        let write = Write { table: scratch.id, delete: None, insert, insert_if: None };
        self.execute(plan, Destination::Table(write), |_| Ok(())).map(|count| (scratch, count))
    }

    /// Runs the plan now, and makes it one that reads the result. Of its columns, only those among `kept` are left.
    pub(super) fn freeze(&mut self, plan: &mut Plan, kept: Vec<Typed>) -> Result<Option<Scratch>> {
        if matches!(plan, Plan::Values { .. }) {
            return Ok(None);
        }
        let kept = std::collections::BTreeMap::from_iter(
            kept.into_iter().filter_map(|value| Some((value.column_id()?, value))),
        );
        let columns = kept.iter().map(|(id, value)| (*id, Field::Stored(*id), value.data_type.physical())).collect();
        let (scratch, _) =
            self.set_aside(std::mem::replace(plan, crate::lowering::one_row()), kept.into_iter().collect())?;
        *plan = Plan::Scan { source: Source::Managed { table: scratch.id, as_of: None }, columns };
        Ok(Some(scratch))
    }
}
