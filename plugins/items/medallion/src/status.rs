//! How each table stands in an environment: its last run, its promises, and the health of its files.

use crate::config::entity::{Criticality, Freshness, Objectives};
use crate::config::{Entity, Mode, Stage};
use crate::meta::{self, CheckRow, DQ_RESULTS, RUN_LOG, RunRow, Status};
use crate::site::Site;
use crate::sql::counted;
use chrono::{DateTime, FixedOffset, NaiveTime, TimeDelta, Utc};
use plugin_sdk::files::Directory;
use plugin_sdk::tables::{self, TableHealth};
use plugin_sdk::{Result, clock};
use serde::Serialize;

pub const FEWEST_RUNS: usize = 5;

const DEFAULT_RETENTION_DAYS: u32 = 7;

/// So many files under this size on average are worth joining.
const SMALL_FILES: (u64, u64) = (10, 16 << 20);

#[derive(Serialize)]
pub struct Standing {
    pub entity: String,
    pub mode: Mode,
    pub owner: Option<String>,
    pub description: Option<String>,
    pub catalog: Option<toml::Table>,
    pub reads: Vec<String>,
    pub lakehouse_id: Option<String>,
    pub workspace_id: Option<String>,
    pub last_run: Option<RunRow>,
    /// Of the last run that checked any rows.
    pub checks: Vec<CheckRow>,
    pub rows_in_quarantine: u64,
    /// Whether it promises any in this environment.
    pub has_freshness: bool,
    /// How it breaks its promise of freshness, or its objective.
    pub late: Option<String>,
    pub objective_missed: Option<String>,
    pub rows: Option<u64>,
    pub files: u64,
    pub bytes: u64,
    pub version: Option<u64>,
    pub advice: Option<String>,
}

pub fn all(site: &Site) -> Result<Vec<Standing>> {
    let (mut runs, checks): (Vec<RunRow>, Vec<CheckRow>) = (RUN_LOG.read(site, None)?, DQ_RESULTS.read(site, None)?);
    runs.sort_by_key(|it| std::cmp::Reverse(it.sequence));
    let applies =
        |stages: &Option<Vec<Stage>>| stages.as_ref().map_or(site.stage != Stage::Dev, |it| it.contains(&site.stage));
    let standing = |entity: &Entity| {
        let runs = Vec::from_iter(runs.iter().filter(|it| it.entity == entity.name));
        let own = Vec::from_iter(checks.iter().filter(|it| it.entity == entity.name));
        let checked = runs.iter().find(|run| own.iter().any(|it| it.run_id == run.run_id));
        let lakehouse = site.lakehouse_of(entity).ok();
        let health =
            |table: Result<Directory>| lakehouse.map(|_| tables::health(&table?)).transpose().map(Option::flatten);
        let (table, quarantine) = (health(site.table(entity))?, health(site.quarantine(entity))?);
        let success = runs.iter().find(|it| it.status == Status::Succeeded).and_then(|it| it.ended_at.parse().ok());
        Ok(Standing {
            entity: entity.name.clone(),
            mode: entity.load.mode,
            owner: entity.owner.clone(),
            description: entity.description.clone(),
            catalog: entity.catalog.clone(),
            reads: entity.reads().into_iter().map(|it| it.1.to_owned()).collect(),
            lakehouse_id: lakehouse.map(|it| it.id.clone()),
            workspace_id: lakehouse.map(|it| it.workspace_id.clone()),
            last_run: runs.first().map(|it| (*it).clone()),
            checks: own
                .iter()
                .filter(|it| checked.is_some_and(|run| run.run_id == it.run_id))
                .map(|it| (*it).clone())
                .collect(),
            rows_in_quarantine: quarantine.and_then(|it| it.rows).unwrap_or(0),
            has_freshness: entity.freshness.as_ref().is_some_and(|it| applies(&it.envs)),
            late: entity
                .freshness
                .as_ref()
                .filter(|it| applies(&it.envs))
                .and_then(|it| lateness(it, success, clock::now())),
            objective_missed: entity
                .objectives
                .as_ref()
                .filter(|it| applies(&it.envs))
                .and_then(|it| shortfall(it, &runs)),
            rows: table.as_ref().and_then(|it| it.rows),
            files: table.as_ref().map_or(0, |it| it.files),
            bytes: table.as_ref().map_or(0, |it| it.bytes),
            version: table.as_ref().map(|it| it.version),
            advice: table.as_ref().and_then(advice),
        })
    };
    site.project.entities.iter().map(standing).collect()
}

fn advice(table: &TableHealth) -> Option<String> {
    let is_fragmented = table.files >= SMALL_FILES.0 && table.bytes / table.files < SMALL_FILES.1;
    is_fragmented.then(|| format!("its {} files are small, and `muslin medallion compact` joins them", table.files))
}

/// Joins small files, and removes those that the layer's history no longer needs.
pub fn compact(site: &Site, entity: &Entity) -> Result<String> {
    let table = site.table(entity)?;
    if tables::describe(&table)?.is_none() {
        return Ok("not written yet".into());
    }
    let (joined, days) =
        (meta::compact(&table)?, site.project.layer(entity.layer())?.retention_days.unwrap_or(DEFAULT_RETENTION_DAYS));
    let removed = tables::vacuum(&table, u64::from(days) * 86_400)?;
    Ok(format!(
        "joined {} into {}; removed {}",
        counted(joined.files_removed, "file"),
        joined.files_added,
        counted(removed, "old file")
    ))
}

/// `07:00` in UTC, or `07:00+02:00`.
pub fn daily_time(text: &str) -> Option<(NaiveTime, FixedOffset)> {
    let (time, offset) = text.split_at(text.find(['+', '-']).unwrap_or(text.len()));
    Some((
        NaiveTime::parse_from_str(time, "%H:%M").ok()?,
        if offset.is_empty() { "+00:00" } else { offset }.parse().ok()?,
    ))
}

fn lateness(promise: &Freshness, success: Option<DateTime<Utc>>, now: DateTime<Utc>) -> Option<String> {
    let Some(success) = success else { return Some("no run has succeeded".into()) };
    if let Some(hours) = promise.within_hours.filter(|it| (now - success).as_seconds_f64() > it * 3600.0) {
        return Some(format!("no run has succeeded in the last {hours} hours"));
    }
    let (text, (time, offset)) = promise.by.as_ref().and_then(|it| Some((it, daily_time(it)?)))?;
    let local = now.with_timezone(&offset).naive_local();
    // Until today's time has come, yesterday's promise is the one that is due.
    let due = local.date() - TimeDelta::days(i64::from(local.time() < time));
    (success.with_timezone(&offset).date_naive() < due).then(|| format!("no run has succeeded for {due} by {text}"))
}

/// `runs` has the latest first.
fn shortfall(objectives: &Objectives, runs: &[&RunRow]) -> Option<String> {
    let goal = objectives.success_rate.or(match objectives.criticality.unwrap_or(Criticality::Standard) {
        Criticality::Critical => Some(99.0),
        Criticality::High => Some(95.0),
        Criticality::Standard => Some(90.0),
        Criticality::Low => None,
    })?;
    let counted = Vec::from_iter(
        runs.iter().filter(|it| it.status != Status::Skipped).take(objectives.runs.unwrap_or(20) as usize),
    );
    let (good, all) = (counted.iter().filter(|it| it.status == Status::Succeeded).count(), counted.len());
    (all >= FEWEST_RUNS && 100.0 * (good as f64) < goal * all as f64)
        .then(|| format!("{good} of the last {all} runs succeeded, and the objective is {goal}%"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_daily_promise_falls_due_at_its_time_in_its_zone() {
        let promise = Freshness { within_hours: None, by: Some("07:00+02:00".into()), envs: None };
        let is_late =
            |success: &str, now: &str| lateness(&promise, success.parse().ok(), now.parse().unwrap()).is_some();
        assert!(!is_late("2026-03-01T04:00:00Z", "2026-03-02T04:59:00Z"));
        assert!(is_late("2026-03-01T04:00:00Z", "2026-03-02T05:00:00Z"));
        assert!(!is_late("2026-03-01T22:30:00Z", "2026-03-02T05:00:00Z"));
        assert!(is_late("2026-02-28T04:00:00Z", "2026-03-02T04:00:00Z"));
        assert!(is_late("", "2026-03-02T04:00:00Z"));
    }
}
