//! Dimensions. Only the members that have arrived are read, and only the versions that change are written.
//!
//! Invariant: a surrogate key means one member, or one version of it, for good.

use super::merge::Change;
use super::repeats::ROW;
use super::{Load, State, data_columns};
use crate::config::Mode;
use crate::sql::{self, list, quoted, same_keys};
use plugin_sdk::Result;
use plugin_sdk::frames::{self, Frame};
use plugin_sdk::rows::{self, Column, DataType, RowStream};
use plugin_sdk::tables::Removal;
use serde_json::{Map, json};

pub const VALID_FROM: &str = "valid_from";
pub const VALID_TO: &str = "valid_to";
pub const IS_CURRENT: &str = "is_current";
pub const HISTORY: [&str; 3] = [VALID_FROM, VALID_TO, IS_CURRENT];

pub const UNKNOWN: i64 = -1;
const START: &str = "1900-01-01T00:00:00Z";
pub const END: &str = "9999-12-31T00:00:00Z";

fn time(text: &str) -> String {
    sql::typed(text, &DataType::Timestamp)
}

fn history_columns() -> [Column; 3] {
    [(VALID_FROM, DataType::Timestamp), (VALID_TO, DataType::Timestamp), (IS_CURRENT, DataType::Boolean)]
        .map(|it| sql::column(it.0, it.1))
}

fn as_only_version(rows: RowStream) -> Result<RowStream> {
    sql::set(rows, HISTORY.map(String::from).into_iter().zip([time(START), time(END), "true".into()]))
}

/// The parts that a dimension's columns play.
struct Roles {
    surrogate: Column,
    keys: Vec<String>,
    /// Without the surrogate key, the history and the audit columns.
    data: Vec<Column>,
    tracked: Vec<String>,
    /// A change to one of these goes to every version.
    overwritten: Vec<String>,
    effective: Option<String>,
    /// The table's, without the audit columns.
    all: Vec<Column>,
}

impl Load<'_> {
    /// With none, a version starts when it is loaded.
    pub(super) fn effective_column(&self, rows: &Frame) -> Option<String> {
        let is_time =
            |it: &String| matches!(sql::type_of(&rows.columns(), it), Some(DataType::Date | DataType::Timestamp));
        let column = self.entity.load.effective.clone().or_else(|| self.age_column(rows).filter(is_time));
        column.filter(|_| self.entity.load.mode == Mode::Scd2)
    }

    fn roles(&self, rows: &Frame) -> Roles {
        let (name, keys) = (self.state.surrogate_key.clone().unwrap_or_default(), self.entity.contract.keys.clone());
        let surrogate = super::transform::declared(self.entity, vec![sql::column(&name, DataType::Int64)]).remove(0);
        let history = Vec::from_iter(history_columns().into_iter().filter(|_| self.entity.load.mode == Mode::Scd2));
        let (given, effective) = (data_columns(rows.columns()), self.effective_column(rows));
        let is_gone =
            |it: &Column| it.name != name && !history.contains(it) && sql::type_of(&given, &it.name).is_none();
        let data = [given.clone(), data_columns(self.kept_columns()).into_iter().filter(is_gone).collect()].concat();
        let is_time = |it: &String| [&effective, &self.entity.load.watermark].contains(&&Some(it.clone()));
        let values = sql::names(&given).into_iter().filter(|it| !keys.contains(it) && !is_time(it));
        let (tracked, overwritten) =
            values.partition(|it| self.entity.load.track.as_ref().is_none_or(|all| all.contains(it)));
        let all = [vec![surrogate.clone()], data.clone(), history].concat();
        Roles { surrogate, keys, data, tracked, overwritten, effective, all }
    }

    pub(super) fn merge_dimension(&mut self, rows: Frame) -> Result<Option<Change>> {
        let (roles, is_scd2) = (self.roles(&rows), self.entity.load.mode == Mode::Scd2);
        let existing = self.members(&roles, &rows)?;
        let surrogate = [roles.surrogate.name.clone()];
        let keyed = |rows, on: &[String], known: &Frame| {
            let known = Frame::hold(known.read(&[on, &surrogate].concat())?)?;
            frames::look_up(rows, &known, on, None)
        };
        let versions = match is_scd2 {
            false if self.is_whole => keyed(rows.rows()?, &roles.keys, &existing)?,
            false => keyed(self.changed(rows, &existing)?.0.rows()?, &roles.keys, &existing)?,
            true if existing.count() == 0 && frames::repeated(rows.read(&roles.keys)?)?.count() == 0 => {
                as_only_version(rows.rows()?)?
            }
            true if self.is_whole => {
                let versions = self.versions(&roles, &rows, &existing)?;
                let names = Vec::from_iter(versions.names().into_iter().filter(|it| *it != surrogate[0]));
                keyed(versions.read(&names)?, &[roles.keys.clone(), vec![VALID_FROM.into()]].concat(), &existing)?
            }
            true => self.versions(&roles, &rows, &existing)?.rows()?,
        };
        let (name, last) = (quoted(&surrogate[0]), self.state.last_surrogate);
        let mut new = sql::conform(versions, &roles.all)?;
        let mut old = existing;
        let known = old.count();
        // With no members yet, all are new, and need not be held to be told apart.
        if known > 0 {
            let versions = Frame::hold(new)?;
            old = Frame::hold(sql::filter(versions.rows()?, &format!("{name} IS NOT NULL"))?)?;
            new = sql::filter(versions.rows()?, &format!("{name} IS NULL"))?;
        }
        let new = sql::set(rows::number(new, ROW)?, [(surrogate[0].clone(), format!("{last} + {ROW}"))])?;
        let unknown = self.is_whole.then(|| unknown_member(&roles)).transpose()?;
        let all = unknown.into_iter().chain([old.rows()?, sql::conform(new, &roles.all)?]);
        let added = Frame::hold(self.stamped(frames::concat(all.collect())?)?)?;
        let issued = added.count() - old.count() - u64::from(self.is_whole);
        self.state.last_surrogate += issued as i64;
        let noun = if is_scd2 { "new version" } else { "new member" };
        let text = format!(
            "{}, {} updated; read {} of the table",
            sql::counted(issued, noun),
            old.count(),
            sql::counted(known, "row")
        );
        let removed = if self.is_whole { Removal::All } else { Removal::Matching(old.read(&surrogate)?) };
        self.written(removed, &added, text)
    }

    /// The table's rows for the keys that have arrived. A rebuild takes them from whatever dimension it was before.
    fn members(&self, roles: &Roles, rows: &Frame) -> Result<Frame> {
        let keys = || Frame::hold(rows.read(&roles.keys)?);
        if !self.is_whole {
            return Frame::hold(self.stored(&roles.all, Some(&keys()?))?);
        }
        let is_same = |it: &&State| (&it.keys, &it.surrogate_key) == (&self.state.keys, &self.state.surrogate_key);
        let Some(before) = self.before.as_ref().filter(is_same) else {
            return Frame::hold(sql::rows_of(&[], &roles.all)?);
        };
        let identity = roles.all.iter().filter(|it| **it == roles.surrogate || roles.keys.contains(&it.name)).cloned();
        let identity = Vec::from_iter(identity.chain(history_columns()));
        let members = match (before.mode, self.state.mode) {
            (Mode::Scd2, Mode::Scd2) => self.stored(&roles.all, None)?,
            (Mode::Scd2, _) => sql::filter(self.stored(&identity, None)?, IS_CURRENT)?,
            _ => as_only_version(self.stored(&identity, None)?)?,
        };
        Frame::hold(sql::conform(frames::sieve(members, &keys()?, true)?, &roles.all)?)
    }

    /// The versions that are new, with no surrogate key, and those that change. A rebuild gives all.
    fn versions(&mut self, roles: &Roles, rows: &Frame, existing: &Frame) -> Result<Frame> {
        let Roles { keys, tracked, overwritten, effective, .. } = roles;
        let (data, sk) = (sql::names(&roles.data), quoted(&roles.surrogate.name));
        let (columns, key_list, start, end) = (list("", &data), list("", keys), time(START), time(END));
        let effective = sql::cast(&effective.as_deref().map_or("NULL".into(), quoted), &DataType::Timestamp);
        let (now, began) = (self.audit()[1].1.clone(), format!("greatest({effective}, {VALID_FROM})"));
        let arrived = sql::set(
            sql::conform(rows.rows()?, &roles.data)?,
            [("_at".into(), format!("coalesce({effective}, {now})"))],
        )?;
        let arrived = Frame::hold(rows::number(arrived, ROW)?)?;

        // A rebuild keeps the history from before the source's first row, which nothing could bring back.
        let has_history = self.before.as_ref().is_some_and(|it| it.mode == Mode::Scd2);
        let is_last =
            format!("lead({VALID_FROM}) OVER (PARTITION BY {} ORDER BY {VALID_FROM}) IS NULL", list("e.", keys));
        let earlier = format!(
            "SELECT {sk}, {}, {VALID_FROM}, {VALID_TO}, {is_last} AS {IS_CURRENT}
             FROM (SELECT {key_list}, min(_at) AS _first FROM a GROUP BY {key_list}) f JOIN e ON {} WHERE {has_history} AND {began} <= _first",
            list("e.", &data), same_keys("f", "e", keys)
        );
        let earlier =
            self.is_whole.then(|| frames::query(&earlier, &[("a", &arrived), ("e", existing)])).transpose()?;
        let existing = earlier.as_ref().unwrap_or(existing);

        // A row of the current version's own time corrects that version.
        let current = format!("(SELECT *, {began} AS _at FROM e WHERE {IS_CURRENT})");
        let fresh = format!(
            "SELECT {}, a.{ROW}, a._at, CASE WHEN a._at = c._at THEN c.{sk} END AS {sk},
               CASE WHEN a._at = c._at THEN c.{VALID_FROM}
                 WHEN c._at IS NULL AND a._at = min(a._at) OVER (PARTITION BY {}) THEN {start} ELSE a._at END AS {VALID_FROM}
             FROM {current} c RIGHT JOIN a ON {} WHERE c._at IS NULL OR a._at >= c._at",
            list("a.", &data), list("a.", keys), same_keys("c", "a", keys)
        );
        let fresh = frames::query(&fresh, &[("a", &arrived), ("e", existing)])?;
        if fresh.count() < arrived.count() {
            self.say(
                "merge",
                format!(
                    "{} skipped, as older than the current version",
                    sql::counted(arrived.count() - fresh.count(), "row")
                ),
            );
        }
        let in_time = format!("OVER (PARTITION BY {key_list} ORDER BY _at)");
        let changes = sql::any(tracked.iter().map(|it| format!("{0} IS DISTINCT FROM lag({0}) {in_time}", quoted(it))));
        let shown =
            data.iter().map(|it| format!("{}.{}", if overwritten.contains(it) { "l" } else { "v" }, quoted(it)));
        let query = format!(
            "WITH line AS (
               SELECT {columns}, {ROW}, _at, {sk}, {VALID_FROM} FROM fresh UNION ALL
               SELECT {columns}, 0, _at, {sk}, {VALID_FROM} FROM fresh RIGHT ANTI JOIN {current} c ON fresh.{sk} = c.{sk}
             ), marked AS (SELECT *, lag(_at) {in_time} IS NULL OR {changes} AS _starts FROM line),
             v AS (
               SELECT {columns}, {ROW}, {sk}, {VALID_FROM}, coalesce(lead({VALID_FROM}) {in_time}, {end}) AS {VALID_TO}
               FROM marked WHERE _starts
               UNION ALL SELECT {columns}, 0, {sk}, {VALID_FROM}, {VALID_TO} FROM e WHERE NOT {IS_CURRENT}
             ), l AS (SELECT * FROM (SELECT *, lead(_at) {in_time} IS NULL AS _is_last FROM fresh) WHERE _is_last),
             n AS (
               SELECT v.{sk}, {shown}, v.{VALID_FROM}, v.{VALID_TO}, v.{VALID_TO} = {end} AS {IS_CURRENT}, v.{ROW}
               FROM l JOIN v ON {same_member}
             )
             SELECT {all} FROM e RIGHT JOIN n ON e.{sk} = n.{sk} WHERE {is_whole} OR {differs} ORDER BY n.{ROW}, n.{sk}",
            shown = Vec::from_iter(shown).join(", "),
            same_member = same_keys("l", "v", keys),
            all = list("n.", &sql::names(&roles.all)),
            is_whole = self.is_whole,
            differs = sql::differ("e", "n", &sql::names(&roles.all)),
        );
        frames::query(&query, &[("fresh", &fresh), ("e", existing)])
    }

    /// From type 1 to type 2.
    pub(super) fn migrate(&mut self) -> Result<()> {
        self.say("migrate", "every row keeps its key, and its history starts at 1900-01-01");
        let rows = as_only_version(self.stored(&self.kept_columns(), None)?)?;
        let before = self.before.clone().unwrap_or_default();
        self.rewrite(rows, State { mode: Mode::Scd2, logic: self.state.logic.clone(), ..before })
    }
}

fn unknown_member(roles: &Roles) -> Result<RowStream> {
    let texts = roles.data.iter().filter(|it| it.data_type == DataType::Text && !roles.keys.contains(&it.name));
    let mut member = Map::from_iter(texts.map(|it| (it.name.clone(), json!("Unknown"))));
    member.insert(roles.surrogate.name.clone(), json!(UNKNOWN));
    member.extend(HISTORY.map(String::from).into_iter().zip([json!(START), json!(END), json!(true)]));
    let is_flat = |it: &&Column| !matches!(it.data_type, DataType::Other(_));
    sql::conform(
        sql::rows_of(&[member.into()], &Vec::from_iter(roles.all.iter().filter(is_flat).cloned()))?,
        &roles.all,
    )
}
