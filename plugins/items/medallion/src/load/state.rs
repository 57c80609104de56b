//! What a table's commit says of its load, and whether the next one may build on that.

use super::Load;
use crate::config::{Mode, word};
use plugin_sdk::tables::{self, Description};
use plugin_sdk::{Error, Result, clock};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

pub const NEEDS_DECISION: &str = "NeedsDecision";

const PROPERTY: &str = "medallion.state";

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct State {
    pub run_id: String,
    pub metadata_version: String,
    pub logic: String,
    pub mode: Mode,
    pub keys: Vec<String>,
    pub surrogate_key: Option<String>,
    /// The highest that was ever issued.
    pub last_surrogate: i64,
    pub watermark_column: Option<String>,
    pub watermark: Option<String>,
    /// In microseconds. It rises with every commit, even while the clock stands still.
    pub loaded_at: i64,
    /// The run that last rebuilt it. A reader that has seen another is rebuilt too.
    pub rebuilt_by: Option<String>,
    /// That of each entity that it reads.
    pub has_seen: BTreeMap<String, Option<String>>,
}

impl State {
    pub fn of(table: Option<&Description>) -> Option<Self> {
        serde_json::from_str(&table?.properties.iter().find(|it| it.0 == PROPERTY)?.1).ok()
    }

    pub fn properties(&self) -> Vec<(String, String)> {
        let all = [
            ("medallion.run_id", self.run_id.clone()),
            ("medallion.metadata_version", self.metadata_version.clone()),
            (PROPERTY, serde_json::json!(self).to_string()),
        ];
        all.map(|(name, text)| (name.to_owned(), text)).into()
    }
}

impl Load<'_> {
    /// Settles whether the table is replaced or added to, and starts the new state.
    pub(super) fn decide(&mut self) -> Result<()> {
        let (site, order, entity) = (&self.run.site, &self.run.order, self.entity);
        self.table = tables::describe(&self.directory()?)?;
        self.before = State::of(self.table.as_ref());
        let before = self.before.clone().unwrap_or_default();
        let mut has_seen = BTreeMap::new();
        for (_, name) in entity.reads() {
            let upstream = tables::describe(&site.table(site.project.entity(name)?)?)?;
            has_seen.insert(name.to_owned(), State::of(upstream.as_ref()).and_then(|it| it.rebuilt_by));
        }
        let is_outdated = |(name, now): &(&String, &Option<String>)| {
            now.is_some() && before.has_seen.get(*name).is_some_and(|then| then != *now)
        };
        let rebuilt_upstream = has_seen.iter().find(is_outdated).map(|it| it.0.clone()).filter(|_| !order.replay);
        let (mode, logic) = (entity.load.mode, self.report.row.logic.clone());
        let is_foreign = self.table.is_some() && self.before.is_none();
        let has_changed = is_foreign || self.before.is_some() && before.logic != logic;
        let is_asked =
            order.rebuild && order.entity.as_ref().map_or(has_changed, |it| it.eq_ignore_ascii_case(&entity.name));
        let is_rebuild = self.table.is_some() && (is_asked || rebuilt_upstream.is_some());
        self.is_whole = is_rebuild || self.table.is_none() || mode == Mode::Full && !order.replay;
        let watermark_column = entity.load.watermark.clone().filter(|_| mode != Mode::Full);
        self.state = State {
            run_id: self.run.id.clone(),
            metadata_version: site.project.version.clone(),
            logic,
            mode,
            keys: entity.contract.keys.clone(),
            surrogate_key: entity.surrogate_key(),
            watermark: before
                .watermark
                .clone()
                .filter(|_| !self.is_whole && before.watermark_column == watermark_column),
            watermark_column,
            loaded_at: clock::now().timestamp_micros().max(before.loaded_at + 1),
            rebuilt_by: is_rebuild.then(|| self.run.id.clone()).or(before.rebuilt_by.clone()),
            has_seen: if order.replay { before.has_seen.clone() } else { has_seen },
            last_surrogate: before.last_surrogate,
        };
        if is_rebuild {
            self.say("rebuild", rebuilt_upstream.map_or("as asked".into(), |it| format!("since `{it}` was rebuilt")));
            return Ok(());
        }
        let again = format!("run again with `--entity {}`, and", entity.name);
        let stop = |message: &str, hint: String| Err(Error::failed(message).with_code(NEEDS_DECISION).with_hint(hint));
        let rebuild = "`--rebuild` to reprocess its whole source, and then every table that reads it";
        let has_same_keys = (&before.keys, &before.surrogate_key) == (&self.state.keys, &self.state.surrogate_key);
        match (before.mode, mode) {
            _ if is_foreign => {
                stop("a table of its name exists, and no run wrote it", format!("{again} `--rebuild` to replace it"))
            }
            _ if !has_changed => Ok(()),
            (Mode::Scd1, Mode::Scd2) if has_same_keys && order.migrate => self.migrate(),
            (Mode::Scd1, Mode::Scd2) if has_same_keys => stop(
                "it was a type 1 dimension, and is now of type 2",
                format!(
                    "{again} one of:\n`--migrate` to keep its rows and keys, with history from 1900-01-01\n{rebuild}"
                ),
            ),
            (old, new) if (old.is_dimension() || new.is_dimension()) && (old != new || !has_same_keys) => stop(
                &format!("its mode or its keys have changed since it was loaded as `{}`", word(&old)),
                format!("{again} {rebuild}"),
            ),
            _ if self.is_whole || order.new_rows_only => Ok(()),
            _ => stop(
                "its logic has changed since its rows were loaded",
                format!("{again} one of:\n{rebuild}\n`--new-rows-only` to leave the loaded rows as they are"),
            ),
        }
    }

    /// A commit of its own that keeps the state's progress, so that the load after it can be repeated.
    pub(super) fn rewrite(&mut self, rows: plugin_sdk::rows::RowStream, state: State) -> Result<()> {
        self.note_columns(&rows.columns(), &crate::sql::iso(clock::now()));
        self.commit(super::Change { removed: tables::Removal::All, added: rows }, &state)?;
        (self.table, self.before) = (tables::describe(&self.directory()?)?, Some(state));
        Ok(())
    }
}
