//! The write gate. Rows that fail are copied aside as the stream passes, so good rows are read and encoded once.

use super::quarantine::FAILED_CHECKS;
use super::{AUDIT, Load, transform};
use crate::config::entity::Check;
use crate::config::{Entity, Mode, OnFail, bare};
use crate::meta::CheckRow;
use crate::sql::{self, counted, literal, quoted};
use plugin_sdk::frames::{self, Frame};
use plugin_sdk::rows::{Column, DataType, RowStream};
use plugin_sdk::{Error, Result, clock};

pub struct Checked {
    /// With the table's columns, but for those that a dimension adds.
    pub good: Frame,
    /// As the quarantine has them.
    pub bad: Frame,
}

/// A `[[check]]` has one for what a row shows by itself, and one for being unique.
pub struct Rule<'a> {
    pub name: String,
    pub check: &'a Check,
    pub is_unique: bool,
    /// The check's place in the file.
    pub index: usize,
}

pub fn rules(entity: &Entity) -> Vec<Rule<'_>> {
    let mut rules = Vec::new();
    for (index, check) in entity.check.iter().enumerate() {
        let kinds = [
            ("not_null", check.not_null),
            ("range", check.min.is_some() || check.max.is_some()),
            ("allowed", !check.allowed.is_empty()),
            ("pattern", check.pattern.is_some()),
            ("expr", check.expr.is_some()),
            (check.python.as_deref().and_then(|it| it.rsplit(':').next()).unwrap_or_default(), check.python.is_some()),
        ];
        let kinds = Vec::from_iter(kinds.iter().filter(|it| it.1).map(|it| it.0));
        let subject = if check.column.is_empty() { format!("check_{}", index + 1) } else { check.column.join("_") };
        let named = |ending: &str| check.name.clone().unwrap_or_else(|| format!("{subject}_{ending}"));
        rules.extend((!kinds.is_empty()).then(|| Rule {
            name: named(&kinds.join("_")),
            check,
            is_unique: false,
            index,
        }));
        let is_second = check.name.is_some() && !kinds.is_empty();
        let name = named("unique") + if is_second { "_unique" } else { "" };
        rules.extend(check.unique.then_some(Rule { name, check, is_unique: true, index }));
    }
    rules
}

impl Rule<'_> {
    fn flag(&self) -> String {
        format!("_failed{}", self.index)
    }

    fn verdict(&self) -> String {
        format!("_passed{}", self.index)
    }

    /// As in SQL, a null meets every condition but `not_null`. Python's verdict is left out.
    pub fn failure(&self, columns: &[Column]) -> String {
        let Check { column, not_null, min, max, allowed, pattern, expr, .. } = self.check;
        let mut conditions = Vec::from_iter(expr.clone());
        for name in column {
            let data_type = sql::type_of(columns, name).unwrap_or(DataType::Text);
            let (name, value) = (quoted(name), |it| sql::typed(&bare(it), &data_type));
            conditions.extend(not_null.then(|| format!("{name} IS NOT NULL")));
            conditions.extend(min.iter().map(|it| format!("{name} >= {}", value(it))));
            conditions.extend(max.iter().map(|it| format!("{name} <= {}", value(it))));
            let listed = Vec::from_iter(allowed.iter().map(value)).join(", ");
            conditions.extend((!allowed.is_empty()).then(|| format!("{name} IN ({listed})")));
            conditions.extend(pattern.iter().map(|it| format!("{name} ~ {}", literal(&format!("^(?:{it})$")))));
        }
        format!("{} IS FALSE", sql::all(conditions))
    }
}

impl Load<'_> {
    pub(super) fn check(&mut self, mut rows: RowStream, helpers: &[String]) -> Result<Checked> {
        let (unique, row_wise): (Vec<_>, Vec<_>) = rules(self.entity).into_iter().partition(|it| it.is_unique);
        let columns = transform::declared(self.entity, rows.columns());
        let (all, output) =
            (self.in_order(super::data_columns(columns.clone())), |it: &Column| !helpers.contains(&it.name));
        rows = sql::conform(rows, &columns)?;
        let mut flags = Vec::new();
        for rule in &row_wise {
            let mut failure = rule.failure(&columns);
            if let Some(function) = &rule.check.python {
                rows = self.call(function, &self.entity.hooks.reads, rows, Some(&rule.verdict()))?.rows()?;
                failure = format!("({failure}) OR ({} IS NOT TRUE)", rule.verdict());
            }
            flags.push((rule.flag(), failure));
        }
        let is_quarantined = |it: &&Rule| it.check.on_fail == OnFail::Quarantine;
        let set_aside = sql::any(row_wise.iter().filter(is_quarantined).map(Rule::flag));
        let (rows, failures) = frames::tap(sql::set(rows, flags)?, &sql::any(row_wise.iter().map(Rule::flag)))?;
        // Helpers stay for as long as a row may yet be set aside, or they are checked.
        let keeps_helpers =
            unique.iter().any(|it| is_quarantined(&it) || it.check.column.iter().any(|it| helpers.contains(it)));
        let selected = |columns: &mut dyn Iterator<Item = &Column>| {
            Vec::from_iter(columns.map(|it| (it.name.clone(), quoted(&it.name))))
        };
        let kept = [selected(&mut all.iter().filter(|it| keeps_helpers || output(it))), self.audit().into()].concat();
        let mut good = Frame::hold(frames::compute(rows, &kept, Some(&format!("NOT {set_aside}")))?)?;

        let as_bad = |checks: String| {
            [selected(&mut all.iter()), vec![(FAILED_CHECKS.into(), checks)], self.audit().into()].concat()
        };
        let names = row_wise
            .iter()
            .filter(is_quarantined)
            .map(|it| format!(", CASE WHEN {} THEN {} END", it.flag(), literal(&it.name)));
        let checks = format!("concat_ws(', ', ''{})", String::from_iter(names));
        let mut bad = vec![Frame::hold(frames::compute(
            failures.rows()?,
            &as_bad(format!("substr({checks}, 3)")),
            Some(&set_aside),
        )?)?];
        let (total, mut found) = (good.count() + bad[0].count(), Vec::new());
        for rule in &row_wise {
            let failed = (failures.count() > 0)
                .then(|| sql::aggregate(&failures, &format!("count(*) FILTER (WHERE {})", rule.flag())));
            let shown = Vec::from_iter(sql::names(&all).into_iter().filter(|it| self.is_telling(it, rule)));
            let failed = failed.transpose()?.flatten().unwrap_or(0);
            let example =
                (failed > 0).then(|| sql::example(sql::pick(sql::filter(failures.rows()?, &rule.flag())?, &shown)?));
            found.push((rule, failed, example.transpose()?.unwrap_or_default()));
        }
        for rule in &unique {
            let repeated = self.repeated_values(&good, &rule.check.column)?;
            if repeated.count() == 0 {
                found.push((rule, 0, String::new()));
                continue;
            }
            let failing = |names: &[String]| frames::sieve(good.read(names)?, &repeated, true);
            found.push((rule, Frame::hold(failing(&rule.check.column)?)?.count(), sql::example(repeated.rows()?)?));
            if is_quarantined(&rule) {
                bad.push(Frame::hold(frames::compute(failing(&good.names())?, &as_bad(literal(&rule.name)), None)?)?);
                good = Frame::hold(frames::sieve(good.rows()?, &repeated, false)?)?;
            }
        }
        let bad = Frame::hold(frames::concat(bad.iter().map(Frame::rows).collect::<Result<_>>()?)?)?;
        (self.report.row.rows_read, self.report.row.rows_quarantined) = (total, bad.count());
        self.judge(found, total)?;
        let names =
            Vec::from_iter(good.names().into_iter().filter(|it| !helpers.contains(it) || AUDIT.contains(&it.as_str())));
        Ok(Checked { good: if names == good.names() { good } else { Frame::hold(good.read(&names)?)? }, bad })
    }

    /// The contract's columns come first.
    fn in_order(&self, mut columns: Vec<Column>) -> Vec<Column> {
        columns.sort_by_key(|it| self.entity.contract.columns.get_index_of(&it.name).unwrap_or(usize::MAX));
        columns
    }

    /// Whether the column helps to find a row that fails.
    fn is_telling(&self, name: &String, rule: &Rule) -> bool {
        let is_used = rule.check.expr.iter().flat_map(|it| sql::words(it)).any(|it| sql::is_same_name(&it, name));
        is_used || rule.check.column.contains(name) || self.entity.contract.keys.contains(name)
    }

    /// Among the new rows, and those of the table that they leave as they are.
    fn repeated_values(&self, good: &Frame, names: &[String]) -> Result<Frame> {
        let keys = &self.entity.contract.keys;
        let is_identity = !keys.is_empty() && keys.iter().all(|it| names.contains(it));
        let has_column =
            |name: &String| self.kept_columns().iter().any(|it| good.columns().contains(it) && it.name == *name);
        if is_identity || !names.iter().chain(keys).all(has_column) {
            return frames::repeated(good.read(names)?);
        }
        let mut columns = good.columns();
        let is_scd2 = self.entity.load.mode == Mode::Scd2;
        columns.extend(is_scd2.then(|| sql::column(super::dimension::IS_CURRENT, DataType::Boolean)));
        let mut others = self.stored(&columns, Some(&Frame::hold(good.read(names)?)?))?;
        if is_scd2 {
            others = sql::filter(others, super::dimension::IS_CURRENT)?;
        }
        let others = match keys.is_empty() {
            // A row that is read again is not its own twin.
            true => super::repeats::difference(Frame::hold(others)?, good, &self.comparable(good))?.rows()?,
            false => frames::sieve(others, &Frame::hold(good.read(keys)?)?, false)?,
        };
        frames::repeated(frames::concat(vec![good.read(names)?, sql::pick(others, names)?])?)
    }

    /// Each rule comes with how many rows fail it, and one of them.
    fn judge(&mut self, found: Vec<(&Rule, u64, String)>, total: u64) -> Result<()> {
        let mut stop = None;
        for (rule, rows_failed, example) in found {
            let (on_fail, name) = (rule.check.on_fail, &rule.name);
            self.report.checks.push(CheckRow {
                run_id: self.run.id.clone(),
                entity: self.entity.name.clone(),
                check_name: name.clone(),
                on_fail,
                rows_checked: total,
                rows_failed,
                checked_at: sql::iso(clock::now()),
            });
            let example = if example.is_empty() { example } else { format!(", such as {example}") };
            let text = format!("{} failed `{name}`{example}", counted(rows_failed, "row"));
            match on_fail {
                _ if rows_failed == 0 => {}
                OnFail::Warn => self.say("warning", text),
                OnFail::Quarantine => self.say("quarantine", text),
                OnFail::Stop => stop = stop.or(Some(text)),
            }
        }
        stop.map_or(Ok(()), |text| {
            Err(Error::failed(text + ", so nothing was written")
                .with_code("CheckFailed")
                .with_hint("correct the source, or set the check's `on_fail` to `quarantine` or `warn`"))
        })
    }
}
