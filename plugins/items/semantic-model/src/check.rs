//! What is wrong with a model: formulas that do not bind, and sources that lack its columns.

use crate::definition::Prepared;
use crate::errors::of_dax;
use crate::sandbox::Sandbox;
use dax_query::Database;
use plugin_sdk::catalog::Item;
use plugin_sdk::checks::{Place, Report, Source};
use plugin_sdk::{ErrorKind, Result};
use relational::store::Connection;
use tabular_model::{Table, same_name};

pub fn check(item: &Item, report: &mut Report) -> Result<()> {
    let Prepared { model, settings, .. } = item.properties()?;
    let sandbox = Sandbox::new(item, &model, &settings)?;
    sandbox.store.begin().map_err(crate::sources::failed)?;
    for fault in Database::new(model.clone(), &sandbox).map_err(of_dax)?.faults() {
        report.failure(
            "bad-dax",
            Place::IN_MESSAGE,
            of_dax(fault),
            "correct the formula, since Power BI would refuse it",
        );
    }
    let paths = item.part_paths()?.into_iter().filter(|it| it.ends_with(".tmdl") || it.ends_with(".bim"));
    let files = paths.map(|it| Source::read(item, &it)).collect::<Result<Vec<_>>>()?;
    for table in model.tables.iter().filter(|it| it.formula().is_none() && it.calculation_group.is_none()) {
        check_source(&sandbox, table, &files, report);
    }
    Ok(())
}

/// At `then`, after the earliest of `first` that any file has.
fn place(files: &[Source], first: &[String], then: &str) -> Place {
    let found = first.iter().find_map(|it| files.iter().find_map(|file| Some((file, file.text.find(it)?))));
    found.map_or(Place::IN_MESSAGE, |(file, at)| file.near(at, then))
}

/// A lakehouse's table that is not there may be one that only a run makes.
fn check_source(sandbox: &Sandbox, table: &Table, files: &[Source], report: &mut Report) {
    let name = &table.name;
    let heads =
        [format!("partition {name} "), format!("partition '{name}"), format!("table {name}"), format!("\"{name}\"")];
    let (here, subject) = (place(files, &heads, ""), format!("the table `{name}`"));
    for location in table.partitions.iter().filter_map(|it| sandbox.location(table, &it.source).ok()) {
        let location = location.by_ids();
        let (workspace, id) = (location.workspace.as_deref().or(location.server.as_deref()), location.item.as_deref());
        if let (Some(id), None, Err(_)) = (id, sandbox.binding(table), sandbox.database(&location)) {
            let types = ["Lakehouse", "Warehouse", "SQLDatabase"];
            return report.needs_item(place(files, &[id.into()], ""), workspace, id, &types, None);
        }
    }
    let fix = "correct `sourceColumn`, or add the column to the source";
    match sandbox.partitions(table) {
        Ok(opened) => {
            let stored = table.columns.iter().filter(|it| it.expression.is_none() && !it.kind.is("rowNumber"));
            let is_lacking = |name: &&str| opened.iter().any(|it| it.columns.iter().all(|it| !same_name(&it.0, name)));
            for column in stored.map(|it| it.source()).filter(is_lacking) {
                let own = files
                    .iter()
                    .find(|it| it.path == here.path)
                    .map(|it| it.near(0, &format!("sourceColumn: {column}")));
                report.error(
                    "missing-column",
                    own.unwrap_or(here.clone()),
                    format!("the source of {subject} has no column `{column}`"),
                    fix,
                );
            }
        }
        Err(error) if error.code == crate::sources::MISSING_COLUMN => {
            report.failure("missing-column", here, error.within(subject), fix)
        }
        Err(error) if error.kind == ErrorKind::Unsupported => {
            report.failure("unsupported", here, error.within(subject), "")
        }
        Err(error) if sandbox.reads_warehouse(table) && !misses_foreign_table(&error.message) => {
            report.failure(
                "missing-table",
                here,
                error.within(subject),
                "correct the partition, or add the table to its source",
            );
        }
        Err(_) => {}
    }
}

/// One of another database, which only a run may make.
fn misses_foreign_table(message: &str) -> bool {
    let name = message.split_once("Invalid object name '").and_then(|it| it.1.split('\'').next());
    name.is_some_and(|it| it.matches('.').count() > 1)
}
