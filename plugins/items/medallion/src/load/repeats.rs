//! Rows that repeat others. They are found in a few columns, by their places, and then left out of the stream.

use crate::config::entity::Keep;
use crate::read::Readable;
use crate::sql::{self, list, quoted};
use plugin_sdk::Result;
use plugin_sdk::frames::{self, Frame};
use plugin_sdk::rows::{self, RowStream};

/// A row's place, from 1.
pub const ROW: &str = "_row";

/// The places of all rows with a repeated key but the one to keep. `None` if there are none.
pub fn losers(all: &dyn Readable, keys: &[String], keep: &Keep, nulls_match: bool) -> Result<Option<Frame>> {
    let names = Vec::from_iter(keys.iter().chain(keep.by.iter().filter(|it| !keys.contains(it))).cloned());
    let mut candidates = rows::number(all.read(&names)?, ROW)?;
    if !nulls_match {
        let repeated = frames::repeated(all.read(keys)?)?;
        if repeated.count() == 0 {
            return Ok(None);
        }
        candidates = frames::sieve(candidates, &repeated, true)?;
    }
    let direction = if keep.is_newest { "DESC" } else { "ASC" };
    let by = keep.by.iter().map(|it| format!("{} {direction} NULLS LAST, ", quoted(it)));
    let rank = format!(
        "row_number() OVER (PARTITION BY {} ORDER BY {}{ROW} {direction})",
        list("", keys),
        String::from_iter(by)
    );
    let query = format!("SELECT {ROW} FROM (SELECT {ROW}, {rank} AS _rank FROM t) WHERE _rank > 1");
    Ok(Some(frames::query(&query, &[("t", &Frame::hold(candidates)?)])?).filter(|it| it.count() > 0))
}

pub fn without_rows(all: &dyn Readable, places: Option<&Frame>) -> Result<RowStream> {
    let Some(places) = places else { return all.all() };
    sql::pick(frames::sieve(rows::number(all.all()?, ROW)?, places, false)?, &sql::names(&all.columns()))
}

/// Each row of `known` cancels one of `rows` that is the same in these columns.
pub fn difference(rows: Frame, known: &Frame, columns: &[String]) -> Result<Frame> {
    if known.count() == 0 || rows.count() == 0 {
        return Ok(rows);
    }
    let (numbered, all) = (Frame::hold(rows::number(rows.read(columns)?, ROW)?)?, list("", columns));
    let query = format!(
        "SELECT {ROW} FROM (
           SELECT {ROW}, row_number() OVER (PARTITION BY {all} ORDER BY {ROW} NULLS LAST) AS _rank,
             sum(_known) OVER (PARTITION BY {all}) AS _known
           FROM (SELECT {all}, {ROW}, 0 AS _known FROM t UNION ALL SELECT {all}, NULL, 1 FROM known))
         WHERE {ROW} IS NOT NULL AND _rank <= _known"
    );
    let cancelled = frames::query(&query, &[("t", &numbered), ("known", known)])?;
    if cancelled.count() == 0 { Ok(rows) } else { Frame::hold(without_rows(&rows, Some(&cancelled))?) }
}
