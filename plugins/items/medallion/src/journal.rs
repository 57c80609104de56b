//! What follows a table's commit is noted before it, so that a run which dies in between loses nothing.
//!
//! Invariant: a note counts if, and only if, the table's last commit is the one that it names.

use crate::config::Entity;
use crate::load::State;
use crate::meta;
use crate::site::Site;
use plugin_sdk::frames::Frame;
use plugin_sdk::rows::{self, Format, ParquetFormat};
use plugin_sdk::{Error, Result, tables};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::BTreeMap;

#[derive(Default, Deserialize, Serialize)]
pub struct Note {
    /// The run that made the table's commit.
    pub table_run_id: Option<String>,
    /// By the name of a table in `meta`.
    rows: BTreeMap<String, Vec<Value>>,
    /// Whether a Parquet file beside it holds all that is then in quarantine.
    has_quarantine: bool,
}

fn parquet() -> Format {
    Format::Parquet(ParquetFormat { codec: "snappy".into() })
}

fn paths(entity: &Entity) -> [String; 2] {
    ["json", "parquet"].map(|ending| format!("{}.{ending}", entity.name))
}

impl Note {
    pub fn add(&mut self, table: &meta::Table, rows: impl IntoIterator<Item = impl Serialize>) {
        self.rows.entry(table.name.into()).or_default().extend(rows.into_iter().map(|it| json!(it)));
    }

    pub fn keep(mut self, site: &Site, entity: &Entity, quarantine: Option<&Frame>) -> Result<()> {
        let (pending, [note, quarantined]) = (site.pending()?, paths(entity));
        for encoded in
            quarantine.map(|it| rows::encode(it.rows()?, &parquet(), None)).transpose()?.into_iter().flatten()
        {
            pending.publish(&[(quarantined.clone(), &encoded.file)])?;
            self.has_quarantine = true;
        }
        let file = plugin_data::staged(&note, json!(self).to_string().as_bytes())?;
        pending.publish(&[(note, &file)])
    }
}

/// Carries out the notes of these entities, whose locks the caller holds, and writes the rows of `rest` with them.
pub fn settle(site: &Site, entities: &[&Entity], mut rest: Note) -> Result<()> {
    let (pending, mut done) = (site.pending()?, Vec::new());
    for entity in entities {
        let [path, quarantined] = paths(entity);
        if pending.entry(&path)?.is_none() {
            continue;
        }
        let note: Note = serde_json::from_slice(&pending.open(&path)?.read(u64::MAX)?).map_err(Error::failed)?;
        if State::of(tables::describe(&site.table(entity)?)?.as_ref()).map(|it| it.run_id) == note.table_run_id {
            if note.has_quarantine {
                meta::replace(
                    &site.quarantine(entity)?,
                    plugin_data::decode(&pending.open(&quarantined)?, &parquet())?,
                )?;
            }
            for (table, rows) in note.rows {
                let all = rest.rows.entry(table).or_default();
                // A commit can report a failure after it has landed.
                all.retain(|it| it["entity"] != entity.name);
                all.extend(rows);
            }
        }
        // A note goes before the file that it names.
        done.extend([path, quarantined]);
    }
    for table in &meta::OF_RUNS {
        rest.rows.get(table.name).filter(|it| !it.is_empty()).map_or(Ok(()), |rows| table.write(site, rows))?;
    }
    if done.is_empty() { Ok(()) } else { pending.remove(&done) }
}
