//! One entity's part of a run.
//!
//! ```text
//! decide ▶ read ▶ step ▶ contract ▶ clean ▶ keys ▶ hook ▶ derive ▶ lookups ▶ hook ▶ checks ▶ merge ▶ note ▶ commit
//! ```
//!
//! The steps are stages of one stream in the host, which is held once, as the table's own files, when it is checked.
//!
//! Invariant: a load changes its table in one commit, which also holds its [`State`].

pub mod checks;
pub mod clean;
mod dimension;
pub mod keys;
mod lookups;
mod merge;
mod quarantine;
mod repeats;
mod state;
mod transform;

pub use dimension::HISTORY;
pub use state::{NEEDS_DECISION, State};
pub use transform::derived;

use crate::config::{Entity, Mode, meaning, type_name};
use crate::journal::Note;
use crate::meta::{self, CheckRow, LoadedFile, RunRow, Watermark};
use crate::read::source::{self, Arrival, Progress};
use crate::read::{Readable, Wanted};
use crate::run::Run;
use crate::sql::{self, counted, quoted};
use checks::Checked;
use merge::Change;
use plugin_sdk::files::Directory;
use plugin_sdk::frames::Frame;
use plugin_sdk::rows::{Column, DataType, RowStream};
use plugin_sdk::tables::{self, Description, Removal, Version};
use plugin_sdk::{Result, clock, lineage};
use serde::{Deserialize, Serialize};
use serde_json::json;

pub const RUN_ID: &str = "_run_id";
pub const LOADED_AT: &str = "_loaded_at";
pub const AUDIT: [&str; 2] = [RUN_ID, LOADED_AT];

#[derive(Default, Deserialize, Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub row: RunRow,
    pub hint: Option<String>,
    pub checks: Vec<CheckRow>,
}

pub struct Load<'a> {
    run: &'a Run<'a>,
    entity: &'a Entity,
    pub report: Report,
    /// The table as it is.
    table: Option<Description>,
    /// What its last commit says, and what this one will.
    before: Option<State>,
    state: State,
    /// Whether the table is replaced.
    is_whole: bool,
    note: Note,
}

impl<'a> Load<'a> {
    pub fn new(run: &'a Run<'a>, entity: &'a Entity) -> Self {
        let (logic, started_at) = (meaning::logic(run.site.project, entity), sql::iso(clock::now()));
        let row = RunRow { entity: entity.name.clone(), logic, started_at, ..run.row.clone() };
        let (table, before, state, note) = Default::default();
        Self { run, entity, report: Report { row, ..Report::default() }, table, before, state, is_whole: true, note }
    }

    pub fn perform(&mut self) -> Result<()> {
        let (site, entity) = (&self.run.site, self.entity);
        self.decide()?;
        let waiting = self.quarantined()?;
        if self.run.order.replay {
            return self.replay(waiting);
        }
        let own = Some(("entity", entity.name.as_str()));
        let has_files = entity.source.files.is_some() || entity.source.landing.is_some();
        let loaded = if has_files && !self.is_whole { meta::LOADED_FILES.read(site, own)? } else { Vec::new() };
        self.catch_up_watermark()?;
        lineage::forget_reads()?;
        lineage::pause(false)?;

        let wanted = match entity.step.custom {
            Some(_) => Wanted::of_step(entity),
            None => Wanted::of_contract(site.project, entity, &self.kept_columns()),
        };
        let progress =
            Progress { watermark: self.state.watermark.as_deref(), files: &loaded, has_begun: !self.is_whole };
        let Arrival { rows, is_empty, may_repeat, files, note } = source::read(site, entity, &wanted, &progress)?;
        self.say("read", note);
        self.note_files(loaded, files);
        if is_empty {
            return self.finish(None, None);
        }
        // The watermark is taken from the rows that pass, where it can be, so that a bad date holds nothing up.
        let watermark = entity.load.watermark.as_ref().filter(|_| entity.load.mode != Mode::Full);
        let is_carried = watermark.is_some_and(|it| self.carries(it) && !rows.helpers.contains(it));
        let since = self.state.watermark.clone().filter(|_| is_carried);
        if let Some(column) = watermark.filter(|_| !is_carried) {
            self.advance(column, &Frame::hold(rows.read(std::slice::from_ref(column))?)?)?;
        }
        let (rows, helpers) = self.transform(rows)?;
        let checked = self.check(rows, &helpers)?;
        if let Some(column) = watermark.filter(|_| is_carried) {
            self.advance(column, &checked.good)?;
        }
        let quarantine = self.next_quarantine(waiting, &checked)?;
        let change = self.merge(checked.good, may_repeat, since.as_deref())?;
        self.finish(change, quarantine)
    }

    fn replay(&mut self, waiting: Option<Frame>) -> Result<()> {
        let Some(waiting) = waiting.filter(|it| it.count() > 0 && self.table.is_some()) else {
            self.say("replay", "no rows are in quarantine");
            return self.finish(None, None);
        };
        self.say("replay", counted(waiting.count(), "row"));
        let (rows, helpers) = self.replayed(&waiting)?;
        let rows = self.look_up(rows)?;
        let Checked { good, bad } = self.check(rows, &helpers)?;
        let change = self.merge(good, false, None)?;
        self.finish(change, Some(bad))
    }

    fn say(&mut self, step: &str, text: impl std::fmt::Display) {
        let steps = &mut self.report.row.steps;
        *steps += &format!("{}{step}: {text}", if steps.is_empty() { "" } else { "\n" });
    }

    fn directory(&self) -> Result<Directory> {
        self.run.site.table(self.entity)
    }

    /// Those of the table that the rows will join.
    fn kept_columns(&self) -> Vec<Column> {
        self.table.iter().filter(|_| !self.is_whole).flat_map(|it| it.columns.clone()).collect()
    }

    /// Whether the column reaches the table as it was read.
    fn carries(&self, column: &str) -> bool {
        let is_cleaned = self.entity.clean.iter().any(|it| it.column.iter().any(|it| it == column));
        !self.entity.is_opaque() && !is_cleaned && self.entity.derive.iter().all(|it| it.column != column)
    }

    /// The table's rows that have one of these keys, or all, in these columns and types.
    fn stored(&self, columns: &[Column], keys: Option<&Frame>) -> Result<RowStream> {
        let Some(table) = &self.table else { return sql::rows_of(&[], columns) };
        let mut names = sql::names(&table.columns);
        names.retain(|name| columns.iter().any(|it| sql::is_same_name(&it.name, name)));
        sql::conform(tables::select(&self.directory()?, Version::Number(table.version), &names, keys)?, columns)
    }

    fn stamped(&self, rows: RowStream) -> Result<RowStream> {
        sql::set(rows, self.audit())
    }

    fn audit(&self) -> [(String, String); 2] {
        let time = sql::typed(&sql::iso(clock::from_instant(self.state.loaded_at)), &DataType::Timestamp);
        [(RUN_ID.into(), sql::literal(&self.run.id)), (LOADED_AT.into(), time)]
    }

    fn catch_up_watermark(&mut self) -> Result<()> {
        let Some(before) = self.before.as_ref().filter(|it| !self.is_whole && it.watermark_column.is_some()) else {
            return Ok(());
        };
        let rows: Vec<Watermark> = meta::WATERMARKS.read(&self.run.site, Some(("entity", &self.entity.name)))?;
        let is_current = |it: &Watermark| {
            it.table_run_id == before.run_id && Some(&it.column_name) == self.state.watermark_column.as_ref()
        };
        self.state.watermark = rows.into_iter().find(is_current).map(|it| it.watermark).or(self.state.watermark.take());
        Ok(())
    }

    /// The rows are none of them older than the watermark.
    fn advance(&mut self, column: &str, rows: &Frame) -> Result<()> {
        let latest = sql::aggregate(rows, &sql::cast(&format!("max({})", quoted(column)), &DataType::Text))?;
        self.state.watermark = latest.or(self.state.watermark.take());
        Ok(())
    }

    fn note_files(&mut self, mut loaded: Vec<LoadedFile>, read: Vec<plugin_sdk::files::Entry>) {
        if read.is_empty() || self.entity.load.mode == Mode::Full {
            return;
        }
        let paths = std::collections::HashSet::<_>::from_iter(read.iter().map(|it| &it.path));
        loaded.retain(|it| !paths.contains(&it.path));
        loaded.extend(read.into_iter().map(|it| LoadedFile {
            entity: self.entity.name.clone(),
            path: it.path,
            size: it.size,
            modified_micros: it.modified,
            run_id: self.run.id.clone(),
        }));
        self.note.add(&meta::LOADED_FILES, loaded);
    }

    /// `quarantine` is all that it will hold, if that changes.
    fn finish(&mut self, change: Option<Change>, quarantine: Option<Frame>) -> Result<()> {
        // A decision is recorded even if no row comes with it.
        let change = match (change, &self.table) {
            (None, Some(table)) if self.before.as_ref().is_some_and(|it| it.logic != self.state.logic) => {
                Some(Change { removed: Removal::Nothing, added: sql::rows_of(&[], &table.columns)? })
            }
            (change, _) => change,
        };
        let (site, now) = (&self.run.site, sql::iso(clock::now()));
        let table_run_id = change.as_ref().map(|_| &self.state).or(self.before.as_ref()).map(|it| it.run_id.clone());
        if let (Some(column), Some(watermark), Some(table_run_id)) =
            (&self.state.watermark_column, &self.state.watermark, &table_run_id)
        {
            let (entity, run_id) = (self.entity.name.clone(), self.run.id.clone());
            let (column_name, watermark, table_run_id) = (column.clone(), watermark.clone(), table_run_id.clone());
            self.note.add(
                &meta::WATERMARKS,
                [Watermark { entity, column_name, watermark, run_id, table_run_id, updated_at: now.clone() }],
            );
        }
        change.iter().for_each(|it| self.note_columns(&it.added.columns(), &now));
        self.report.row.ended_at = now;
        self.note.add(&meta::RUN_LOG, [&self.report.row]);
        self.note.add(&meta::DQ_RESULTS, &self.report.checks);
        self.note.table_run_id = table_run_id;
        lineage::pause(true)?;
        std::mem::take(&mut self.note).keep(site, self.entity, quarantine.as_ref())?;
        lineage::pause(false)?;
        change.map_or(Ok(()), |it| self.commit(it, &self.state))
    }

    fn commit(&self, Change { removed, added }: Change, state: &State) -> Result<()> {
        meta::commit(&self.directory()?, self.table.as_ref(), removed, added, state.properties()).map(drop)
    }

    fn note_columns(&mut self, new: &[Column], now: &str) {
        let old = self.table.as_ref().map(|it| it.columns.clone()).unwrap_or_default();
        let changed = new.iter().filter(|it| !old.contains(it));
        let changed = changed.map(|it| (if sql::type_of(&old, &it.name).is_some() { "retyped" } else { "added" }, it));
        let removed =
            old.iter().filter(|it| self.is_whole && sql::type_of(new, &it.name).is_none()).map(|it| ("removed", it));
        let rows = changed.chain(removed).map(|(change, column)| {
            json!({
                "run_id": self.run.id, "entity": self.entity.name, "change": change, "column_name": column.name,
                "data_type": type_name(&column.data_type), "changed_at": now,
            })
        });
        self.note.add(&meta::SCHEMA_HISTORY, Vec::from_iter(rows));
    }
}

/// Without the audit columns.
fn data_columns(columns: Vec<Column>) -> Vec<Column> {
    columns.into_iter().filter(|it| !AUDIT.contains(&it.name.as_str())).collect()
}
