//! `queries`: another item, in its own language.

use super::RowStream;
use crate::Capability::Queries;
use crate::bindings::wit::queries::{Host, Table};
use crate::instance::State;
use muslin_catalog::Role::Viewer;
use muslin_error::Result;
use wasmtime::component::Resource;

impl Host for State {
    async fn tables_of(&mut self, item_id: String) -> Result<Vec<Table>> {
        let caller = self.granted(Queries)?;
        let tables = caller.host.tables(&caller.actor, &caller.item(&item_id, Viewer)?).await?;
        Ok(tables.into_iter().map(|it| Table { schema: it.schema, name: it.name, query: it.query }).collect())
    }

    async fn run(&mut self, item_id: String, text: String) -> Result<Resource<RowStream>> {
        let caller = self.granted(Queries)?;
        let rows = caller.query_of(&caller.item(&item_id, Viewer)?, text).await?;
        self.give(rows.into())
    }
}
