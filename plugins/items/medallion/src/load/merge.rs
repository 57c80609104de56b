//! What the rows that have passed change in the table.

use super::{Load, data_columns, repeats};
use crate::config::entity::Keep;
use crate::config::{Mode, listed};
use crate::read::source::newer;
use crate::sql::{self, counted, list, quoted};
use plugin_sdk::frames::{self, Frame};
use plugin_sdk::rows::RowStream;
use plugin_sdk::tables::{self, NamedTable, Removal};
use plugin_sdk::{Error, Result};

pub struct Change {
    pub removed: Removal,
    pub added: RowStream,
}

impl Load<'_> {
    /// `None` if nothing changes. `since` is the watermark that the rows were read from, if they still have it.
    pub(super) fn merge(&mut self, rows: Frame, may_repeat: bool, since: Option<&str>) -> Result<Option<Change>> {
        let (mode, has_keys) = (self.entity.load.mode, !self.entity.contract.keys.is_empty());
        self.retype(&rows)?;
        let rows = if has_keys && mode != Mode::Full { self.latest_of_each_key(rows)? } else { rows };
        if mode.is_dimension() {
            return self.merge_dimension(rows);
        }
        if self.is_whole {
            return self.written(
                Removal::All,
                &rows,
                format!("replaced the table with {}", counted(rows.count(), "row")),
            );
        }
        if !has_keys || mode == Mode::Full {
            let (arrived, new) = (rows.count(), if may_repeat { self.unseen(rows, since)? } else { rows });
            let text =
                format!("appended {}; {} were there already", counted(new.count(), "row"), arrived - new.count());
            return self.written(Removal::Nothing, &new, text);
        }
        let keys = &self.entity.contract.keys;
        let existing = Frame::hold(self.stored(&data_columns(rows.columns()), Some(&Frame::hold(rows.read(keys)?)?))?)?;
        let (changed, unchanged) = self.changed(rows, &existing)?;
        let updated = existing.count().saturating_sub(unchanged).min(changed.count());
        let text = format!(
            "merged on {}: {updated} updated, {} new, {unchanged} unchanged",
            listed(keys),
            changed.count() - updated
        );
        self.written(
            if updated > 0 { Removal::Matching(changed.read(keys)?) } else { Removal::Nothing },
            &changed,
            text,
        )
    }

    pub(super) fn written(&mut self, removed: Removal, added: &Frame, text: String) -> Result<Option<Change>> {
        let is_idle = added.count() == 0 && !self.is_whole;
        self.say("write", if is_idle { "nothing changed".into() } else { text });
        self.report.row.rows_written = added.count();
        (!is_idle).then(|| Ok(Change { removed, added: added.rows()? })).transpose()
    }

    /// Gives the table the types that the rows have.
    fn retype(&mut self, rows: &Frame) -> Result<()> {
        let (old, given) = (self.kept_columns(), rows.columns());
        let new =
            old.iter().map(|it| sql::column(&it.name, sql::type_of(&given, &it.name).unwrap_or(it.data_type.clone())));
        let new = super::transform::declared(self.entity, new.collect());
        let Some(before) = self.before.clone().filter(|_| new != old) else { return Ok(()) };
        let names = listed(new.iter().filter(|it| !old.contains(it)).map(|it| &it.name));
        self.say("rewrite", format!("the whole table, since {names} changed type"));
        self.rewrite(self.stored(&new, None)?, before)
    }

    /// The column that says which of two rows is later.
    pub(super) fn age_column(&self, rows: &Frame) -> Option<String> {
        self.entity
            .load
            .watermark
            .clone()
            .filter(|it| self.carries(it) && sql::type_of(&data_columns(rows.columns()), it).is_some())
    }

    /// So rows end the same whether they come in one run or in several.
    fn latest_of_each_key(&mut self, rows: Frame) -> Result<Frame> {
        let mut keys = self.entity.contract.keys.clone();
        let keyless =
            sql::filter(rows.read(&keys)?, &sql::any(keys.iter().map(|it| format!("{} IS NULL", quoted(it)))))?;
        let keyless = Frame::hold(keyless)?.count();
        if keyless > 0 {
            return Err(Error::failed(format!(
                "{} cannot be merged, for a null in {}",
                counted(keyless, "row"),
                listed(&keys)
            ))
            .with_hint("add a check with `not_null = true` and `on_fail = \"quarantine\"`"));
        }
        keys.extend(self.effective_column(&rows));
        let keep = Keep { is_newest: true, by: self.age_column(&rows) };
        let Some(losers) = repeats::losers(&rows, &keys, &keep, false)? else { return Ok(rows) };
        self.say("merge", format!("{} gave way to a later one with the same key", counted(losers.count(), "row")));
        Frame::hold(repeats::without_rows(&rows, Some(&losers))?)
    }

    /// Without the rows that the table has as they are, or has in a later form. Also gives how many those are.
    pub(super) fn changed(&self, rows: Frame, existing: &Frame) -> Result<(Frame, u64)> {
        if existing.count() == 0 {
            return Ok((rows, 0));
        }
        let keys = &self.entity.contract.keys;
        let differs = sql::differ("a", "e", &sql::names(&data_columns(rows.columns())));
        let is_older = sql::any(self.age_column(&rows).map(|it| format!("a.{0} < e.{0}", quoted(&it))));
        let query = format!(
            "SELECT {} FROM e JOIN a ON {} WHERE NOT {differs} OR {is_older}",
            list("a.", keys),
            sql::same_keys("e", "a", keys)
        );
        let idle = frames::query(&query, &[("a", &rows), ("e", existing)])?;
        Ok((
            if idle.count() == 0 { rows } else { Frame::hold(frames::sieve(rows.rows()?, &idle, false)?)? },
            idle.count(),
        ))
    }

    /// The columns that a row has again when it is read again.
    pub(super) fn comparable(&self, rows: &Frame) -> Vec<String> {
        let (project, all) = (self.run.site.project, sql::names(&data_columns(rows.columns())));
        let looked_up = self.entity.lookup.iter().map(|it| project.lookup_columns(it).1);
        let is_volatile = |it: &&crate::config::entity::Derive| !sql::words(&it.expr).contains(&it.column);
        let made =
            Vec::from_iter(looked_up.chain(self.entity.derive.iter().filter(is_volatile).map(|it| it.column.clone())));
        Some(Vec::from_iter(all.iter().filter(|it| !made.contains(it)).cloned()))
            .filter(|it| !it.is_empty())
            .unwrap_or(all)
    }

    /// Without keys, a row that is read again is known by its values.
    fn unseen(&self, rows: Frame, since: Option<&str>) -> Result<Frame> {
        let (compared, table) = (self.comparable(&rows), self.directory()?);
        let columns = Vec::from_iter(rows.columns().into_iter().filter(|it| compared.contains(&it.name)));
        let typed = self.age_column(&rows).and_then(|name| Some((sql::type_of(&self.kept_columns(), &name)?, name)));
        let known = match typed.zip(since) {
            Some(((data_type, column), mark)) => {
                let query = format!("SELECT * FROM t WHERE {}", newer(&column, mark, &data_type));
                sql::conform(
                    tables::query(&query, &[NamedTable { schema: None, name: "t".into(), table: &table }])?,
                    &columns,
                )?
            }
            None => self.stored(&columns, None)?,
        };
        repeats::difference(rows, &Frame::hold(known)?, &compared)
    }
}
