//! The key tables of `LH_Keys`, which give each business key one number for good.
//!
//! Invariant: new keys are committed on the version that they were worked out from, or are worked out again.

use super::dimension::UNKNOWN;
use crate::config::entity::Keys;
use crate::meta;
use crate::read::Readable;
use crate::site::{KEYS, Site};
use crate::sql::{self, quoted};
use plugin_sdk::files::Directory;
use plugin_sdk::frames::{self, Frame};
use plugin_sdk::rows::{Column, DataType, RowStream};
use plugin_sdk::tables::{self, Removal, Version};
use plugin_sdk::{Error, Result, clock};

/// The highest that was ever issued, even if its row is gone.
const LAST_KEY: &str = "medallion.last_key";

const KEY: &str = "_business_key";

fn columns(name: &str) -> [Column; 3] {
    let column = |ending, data_type| sql::column(&format!("{name}_{ending}"), data_type);
    [column("sk", DataType::Int32), column("bk", DataType::Text), sql::column("create_date", DataType::Timestamp)]
}

fn table(site: &Site, name: &str) -> Result<Directory> {
    site.table_in(KEYS, &format!("sk/{name}"))
}

pub fn create_tables(site: &Site) -> Result<()> {
    site.project.key_tables.keys().try_for_each(|name| {
        let table = table(site, name)?;
        meta::until_committed(&table, |known| match known {
            Some(_) => Ok(()),
            None => {
                meta::commit(&table, None, Removal::Nothing, sql::rows_of(&[], &columns(name))?, Vec::new()).map(drop)
            }
        })
    })
}

fn parts(block: &Keys) -> Vec<String> {
    block.business_key.iter().map(|it| sql::cast(&quoted(it), &DataType::Text)).collect()
}

/// Null if it is empty, or any part is null.
fn business_key(block: &Keys) -> String {
    format!("nullif({}, '')", parts(block).join(" || '||' || "))
}

/// Gives the key of each business key of the rows, and how many are new.
pub fn issue(site: &Site, block: &Keys, rows: &dyn Readable) -> Result<(Frame, u64)> {
    if block.business_key.len() > 1 {
        let blurs = parts(block).into_iter().map(|it| format!("contains('|' || {it} || '|', '||') AND {it} <> ''"));
        let blurred = sql::example(sql::filter(rows.read(&block.business_key)?, &sql::any(blurs))?)?;
        if !blurred.is_empty() {
            return Err(Error::failed(format!(
                "the business key {blurred} cannot be told from others once `||` joins its parts"
            ))
            .with_hint("take the `|` out in a [[clean]] block"));
        }
    }
    let seen =
        Frame::hold(frames::compute(rows.read(&block.business_key)?, &[(KEY.into(), business_key(block))], None)?)?;
    let seen = frames::query(&format!("SELECT DISTINCT {KEY} FROM t WHERE {KEY} IS NOT NULL"), &[("t", &seen)])?;
    let (table, columns) = (table(site, &block.table)?, columns(&block.table));
    let (surrogate, business) = (quoted(&columns[0].name), quoted(&columns[1].name));
    let as_lookup = [(KEY.to_owned(), business.clone()), (columns[0].name.clone(), surrogate.clone())];
    meta::until_committed(&table, |known| {
        let all = Frame::hold(match known {
            Some(it) => tables::select(&table, Version::Number(it.version), &sql::names(&columns[..2]), None)?,
            None => sql::rows_of(&[], &columns[..2])?,
        })?;
        for name in all.names() {
            let twice = frames::repeated(all.read(&[name])?)?;
            if twice.count() > 0 {
                return Err(Error::failed(format!("sk.{} has {} twice", block.table, sql::example(twice.rows()?)?)));
            }
        }
        let old = Frame::hold(frames::sieve(frames::compute(all.rows()?, &as_lookup, None)?, &seen, true)?)?;
        if old.count() == seen.count() {
            return Ok((old, 0));
        }
        let unseen = Frame::hold(frames::sieve(seen.rows()?, &Frame::hold(old.read(&[KEY.into()])?)?, false)?)?;
        let noted = known.and_then(|it| it.properties.iter().find(|it| it.0 == LAST_KEY)?.1.parse().ok());
        let last = sql::aggregate::<i64>(&all, &format!("max({surrogate})"))?.max(noted).unwrap_or(0).max(0);
        // Shorter ones first puts numbers in their order.
        let number =
            sql::cast(&format!("{last} + row_number() OVER (ORDER BY length({KEY}), {KEY})"), &DataType::Int32);
        let now = sql::typed(&sql::iso(clock::now()), &DataType::Timestamp);
        let query = format!("SELECT {number} AS {surrogate}, {KEY} AS {business}, {now} AS create_date FROM t");
        let new = frames::query(&query, &[("t", &unseen)])?;
        let properties = vec![(LAST_KEY.into(), (last + new.count() as i64).to_string())];
        meta::commit(&table, known, Removal::Nothing, new.rows()?, properties)?;
        let both = frames::concat(vec![old.rows()?, frames::compute(new.rows()?, &as_lookup, None)?])?;
        Ok((Frame::hold(both)?, new.count()))
    })
}

pub fn attach(rows: RowStream, block: &Keys, issued: &Frame) -> Result<RowStream> {
    let (mut names, column) = (rows.names(), block.column());
    let rows = frames::look_up(sql::set(rows, [(KEY.into(), business_key(block))])?, issued, &[KEY.into()], None)?;
    let known = sql::cast(&format!("coalesce({}, {UNKNOWN})", quoted(&column)), &DataType::Int32);
    names.push(column.clone());
    sql::pick(sql::set(rows, [(column, known)])?, &names)
}
