//! The rows that failed a check wait in `LH_Meta`, with every column that the checks saw.

use super::checks::Checked;
use super::{Load, data_columns, repeats};
use crate::sql;
use plugin_sdk::Result;
use plugin_sdk::frames::{self, Frame};
use plugin_sdk::rows::RowStream;
use plugin_sdk::tables::{self, Version};

pub const FAILED_CHECKS: &str = "_failed_checks";

impl Load<'_> {
    pub(super) fn quarantined(&self) -> Result<Option<Frame>> {
        let table = self.run.site.quarantine(self.entity)?;
        table_folders::is_table(&table)?.then(|| Frame::hold(tables::scan(&table, Version::Latest)?)).transpose()
    }

    /// All that will wait after this load, if that changes. A row stops waiting once its key has come again.
    pub(super) fn next_quarantine(
        &mut self,
        old: Option<Frame>,
        Checked { good, bad }: &Checked,
    ) -> Result<Option<Frame>> {
        let Some(old) = old.filter(|it| it.count() > 0 && !self.is_whole) else {
            let is_kept = !self.entity.check.iter().all(|it| it.on_fail != crate::config::OnFail::Quarantine);
            let exists = table_folders::is_table(&self.run.site.quarantine(self.entity)?)?;
            let changes = bad.count() > 0 || if exists { self.is_whole } else { is_kept };
            return changes.then(|| Frame::hold(bad.rows()?)).transpose();
        };
        let gone = old.columns().into_iter().filter(|it| sql::type_of(&bad.columns(), &it.name).is_none());
        let columns = [bad.columns(), gone.collect()].concat();
        let (old, bad) =
            (Frame::hold(sql::conform(old.rows()?, &columns)?)?, Frame::hold(sql::conform(bad.rows()?, &columns)?)?);
        let (keys, compared) = (&self.entity.contract.keys, self.comparable(good));
        let staying = match keys.is_empty() {
            true => repeats::difference(Frame::hold(old.rows()?)?, good, &compared)?,
            false => {
                let arrived = Frame::hold(frames::concat(vec![good.read(keys)?, bad.read(keys)?])?)?;
                Frame::hold(frames::sieve(old.rows()?, &arrived, false)?)?
            }
        };
        let new = repeats::difference(Frame::hold(bad.rows()?)?, &staying, &compared)?;
        let next = Frame::hold(frames::concat(vec![staying.rows()?, new.rows()?])?)?;
        self.report.row.rows_quarantined = repeats::difference(bad, &old, &sql::names(&data_columns(columns)))?.count();
        Ok((self.report.row.rows_quarantined > 0 || next.count() != old.count()).then_some(next))
    }

    /// The waiting rows as the lookups take them, and those of their columns that the table lacks.
    pub(super) fn replayed(&self, waiting: &Frame) -> Result<(RowStream, Vec<String>)> {
        let mut names = sql::names(&data_columns(waiting.columns()));
        names.retain(|it| it != FAILED_CHECKS);
        let own = sql::names(&self.kept_columns());
        Ok((waiting.read(&names)?, names.into_iter().filter(|it| !own.contains(it)).collect()))
    }
}
