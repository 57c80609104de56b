//! What the formula engine needs from around it, in terms of the host's capabilities.

use crate::definition::{Prepared, Settings};
use crate::errors::{of_dax, to_dax};
use dax_query::{Database, Opened, Platform};
use plugin_data::Store;
use plugin_sdk::catalog::Item;
use plugin_sdk::{Error, Result, client, clock};
use relational::store::{Connection, Fault, Space};
use tabular_model::{Model, Table, same_name};

pub struct Sandbox<'a> {
    pub item: &'a Item,
    pub model: &'a Model,
    pub settings: &'a Settings,
    pub store: Store,
}

/// In one transaction. Also says whether it was committed: it is not if another has loaded the same tables meanwhile.
pub fn with_database<T>(
    item: &Item,
    prepared: &Prepared,
    work: impl FnOnce(&Database) -> dax_values::Result<T>,
) -> Result<(T, bool)> {
    let failed = |fault: Fault| Error::failed(format!("the model's store failed: {fault:?}"));
    let sandbox = Sandbox::new(item, &prepared.model, &prepared.settings)?;
    sandbox.store.begin().map_err(failed)?;
    let database = Database::new(prepared.model.clone(), &sandbox).map_err(of_dax)?;
    let result = database.adopt(&prepared.digest).and_then(|()| work(&database)).map_err(of_dax)?;
    match sandbox.store.commit() {
        Err(Fault::Conflict { .. }) => Ok((result, false)),
        outcome => outcome.map(|()| (result, true)).map_err(failed),
    }
}

impl<'a> Sandbox<'a> {
    pub fn new(item: &'a Item, model: &'a Model, settings: &'a Settings) -> Result<Self> {
        Ok(Self { item, model, settings, store: Store::connect()? })
    }

    pub fn binding(&self, table: &Table) -> Option<&str> {
        self.settings.tables.iter().find(|it| same_name(it.0, &table.name)).map(|it| it.1.as_str())
    }
}

impl Platform for Sandbox<'_> {
    fn store(&self) -> &dyn Connection {
        &self.store
    }

    fn space(&self) -> Space {
        Space::Item(self.item.id.clone())
    }

    fn is_live(&self, table: &Table) -> bool {
        let mode = self.model.mode(table);
        let follows = mode.is("directQuery") || mode.is("directLake") && self.settings.automatic_updates != Some(false);
        follows && table.formula().is_none() && table.calculation_group.is_none()
    }

    fn open(&self, table: &Table) -> dax_values::Result<Vec<Opened>> {
        self.partitions(table).map_err(|it| to_dax(it.within(format!("the table `{}`", table.name))))
    }

    fn now(&self) -> i64 {
        dax_values::calendar::ticks(clock::now().naive_utc())
    }

    fn random(&self) -> u64 {
        plugin_sdk::random()
    }

    fn is_cancelled(&self) -> bool {
        client::is_cancelled()
    }
}
