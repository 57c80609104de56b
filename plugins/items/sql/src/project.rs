//! An item's `.sql` files, which `tsql-project` reads and applies.

use crate::databases;
use crate::errors::of_sql;
use crate::platform::{Collector, Sandbox};
use plugin_sdk::catalog::{Item, Part};
use plugin_sdk::{Error, Result};
use relational::store::Space;
use serde::Deserialize;
use std::rc::Rc;
use tsql_project::{Files, Manifest, Place, Target, has_extension};
use tsql_session::Platform;
use tsql_values::CollationName;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {}

pub fn collation(item: &Item, _settings: &Settings) -> Result<Option<CollationName>> {
    let files = files(item, |path| has_extension(path, "sqlproj"))?;
    Manifest::collation(&files).map_err(|error| located(item, error))
}

pub fn apply(item: &Item, collation: CollationName) -> Result<()> {
    apply_quietly(item, collation)?.iter().for_each(|note| plugin_sdk::log!("{note}"));
    Ok(())
}

/// Returns the notes on what was left out.
pub fn apply_quietly(item: &Item, collation: CollationName) -> Result<Vec<String>> {
    deploy(item, collation, false)
}

fn deploy(item: &Item, collation: CollationName, is_rehearsal: bool) -> Result<Vec<String>> {
    if let Some(dacpac) = lone_dacpac(item)? {
        let key = format!("{}.{}", item.name, item.item_type);
        return Err(Error::unsupported(format!("{} is compiled, and Muslin needs its .sql files", item.file(&dacpac)))
            .with_hint(format!(
                "name their folder in muslin.toml:\n  [items.{key:?}]\n  source = \"PATH/TO/PROJECT\""
            )));
    }
    let (files, events) = (files(item, Files::is_wanted)?, Rc::new(Collector::default()));
    let sandbox = Sandbox::as_owner(item, events.clone())?;
    if files.is_applied(sandbox.store(), &Space::Item(item.id.clone())).map_err(|error| located(item, error))? {
        return Ok(Vec::new());
    }
    let project = files.read(&databases::name(item)).map_err(|error| located(item, error))?;
    let session = sandbox.open_unprepared(collation)?;
    // Before the transaction, which would not see what their own projects create.
    for name in project.databases() {
        sandbox.database(name).map_err(of_sql)?;
    }
    let notes =
        project.apply(&Target { session: &session, store: sandbox.store(), events: &|| events.take(), is_rehearsal });
    sandbox.check().map_err(of_sql)?;
    let notes = notes.map_err(|error| located(item, error))?;
    Ok(notes.iter().map(|(place, note)| format!("{}: {note}", shown(item, place))).collect())
}

/// A dacpac is kept as it is, and fails only when the database is used.
pub fn accept(item: &Item, collation: CollationName) -> Result<()> {
    // It may be stored with other changes, of which one is refused. The next use applies what was stored.
    if lone_dacpac(item)?.is_some() { Ok(()) } else { deploy(item, collation, true).map(drop) }
}

/// Its files, with scripts in place of the project's once the database has been changed by hand.
pub fn current(item: &Item) -> Result<Vec<Part>> {
    if lone_dacpac(item)?.is_some() {
        return item.parts(|_| true);
    }
    let sandbox = Sandbox::as_owner(item, Rc::new(Collector::default()))?;
    let session = sandbox.open(Default::default())?;
    let extracted = files(item, Files::is_wanted)?.extracted(&session, sandbox.store(), &item.name);
    let Some(Files(project)) = extracted.map_err(|error| located(item, error))? else { return item.parts(|_| true) };
    let mut parts = item.parts(|path| !Files::is_wanted(path))?;
    parts.extend(project.into_iter().map(|(path, text)| Part { path, content: text.into() }));
    Ok(parts)
}

fn lone_dacpac(item: &Item) -> Result<Option<String>> {
    let paths = item.part_paths()?;
    let has_sources = paths.iter().any(|path| Files::is_wanted(path));
    Ok(paths.into_iter().find(|path| !has_sources && has_extension(path, "dacpac")))
}

pub fn files(item: &Item, is_wanted: impl Fn(&str) -> bool) -> Result<Files> {
    let read = |path: String| item.part_text(&path).map(|text| (path, text.unwrap_or_default()));
    item.part_paths()?.into_iter().filter(|path| is_wanted(path)).map(read).collect::<Result<_>>().map(Files)
}

fn shown(item: &Item, place: &Place) -> String {
    if place.file.is_empty() { format!("`{}.{}`", item.name, item.item_type) } else { item.file(&place.to_string()) }
}

pub fn located(item: &Item, error: tsql_project::Error) -> Error {
    let hint = error.hint.map(str::to_owned);
    Error { hint, ..Error::invalid(error.message).within(shown(item, &error.place)) }
}
