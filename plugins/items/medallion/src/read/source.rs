//! Where an entity's rows are in one environment, and which of them a run has yet to see.

use super::{Fitted, Origin, Piece, Readable, Wanted, files};
use crate::config::Entity;
use crate::load::LOADED_AT;
use crate::meta::LoadedFile;
use crate::site::Site;
use crate::sql::{self, counted, quoted};
use plugin_sdk::files::{Directory, Entry};
use plugin_sdk::frames::Frame;
use plugin_sdk::rows::DataType;
use plugin_sdk::tables::{self, NamedTable};
use plugin_sdk::{Error, Result};
use std::collections::HashSet;

pub enum Place {
    /// With the pattern.
    Files(Directory, String),
    /// With what messages call it.
    Table(Directory, String),
}

/// What earlier runs have loaded.
#[derive(Default)]
pub struct Progress<'a> {
    pub watermark: Option<&'a str>,
    pub files: &'a [LoadedFile],
    /// Whether the table is there, so that finding nothing is no fault.
    pub has_begun: bool,
}

pub struct Arrival {
    pub rows: Fitted,
    pub is_empty: bool,
    /// Whether an earlier run may have loaded some of the rows.
    pub may_repeat: bool,
    /// Those that were read.
    pub files: Vec<Entry>,
    pub note: String,
}

pub fn locate(site: &Site, entity: &Entity) -> Result<Place> {
    let (source, here) = (&entity.source, |text: &String| text.replace("{env}", &site.stage.to_string()));
    if let Some(name) = &source.entity {
        return Ok(Place::Table(site.table(site.project.entity(name)?)?, name.clone()));
    }
    if let Some(address) = source.table.as_ref().map(here) {
        let (root, path) = plugin_data::locate(&site.home.item, &address)
            .unwrap_or_else(|| Ok((site.home.folder.child("")?, address.clone())))?;
        return Ok(Place::Table(root.child(&path)?, address));
    }
    Ok(match &source.landing {
        Some(pattern) => Place::Files(site.landing()?, here(pattern)),
        None => Place::Files(site.home.folder.child("")?, source.files.as_ref().map(here).unwrap_or_default()),
    })
}

pub fn read(site: &Site, entity: &Entity, wanted: &Wanted, progress: &Progress) -> Result<Arrival> {
    let mut arrival = match locate(site, entity)? {
        Place::Files(root, pattern) => from_files(&root, &pattern, entity, wanted, progress)?,
        Place::Table(table, label) => from_table(table, label, entity, wanted, progress)?,
    };
    let Some(column) = entity.load.watermark.as_ref().filter(|_| !arrival.is_empty) else { return Ok(arrival) };
    let data_type = sql::type_of(&arrival.rows.columns(), column)
        .ok_or_else(|| Error::failed(format!("the source has no column `{column}`, which is the watermark")))?;
    if let Some(mark) = progress.watermark {
        let condition = newer(column, mark, &data_type);
        arrival.note +=
            &format!("; only rows with {column} {} {mark}", if column == LOADED_AT { "after" } else { "from" });
        // Nobody expects a file that has just come to be passed over.
        if !arrival.files.is_empty() {
            let older = sql::filter(arrival.rows.read(std::slice::from_ref(column))?, &format!("NOT ({condition})"))?;
            arrival.note += &format!(", which leaves out {}", counted(Frame::hold(older)?.count(), "row"));
        }
        arrival.rows.filter = Some((column.clone(), condition));
        let upstream = entity.source.entity.as_ref().map(|it| site.project.entity(it)).transpose()?;
        arrival.may_repeat = column != LOADED_AT || upstream.is_none_or(|it| it.load.mode == crate::config::Mode::Full);
    }
    Ok(arrival)
}

/// More rows may come with the watermark's own value, or with none, so those are read again. All the rows with one
/// `_loaded_at` came in one commit.
pub fn newer(column: &str, mark: &str, data_type: &DataType) -> String {
    let (name, mark) = (quoted(column), sql::typed(mark, data_type));
    if column == LOADED_AT { format!("{name} > {mark}") } else { format!("{name} >= {mark} OR {name} IS NULL") }
}

fn from_files(
    root: &Directory,
    pattern: &str,
    entity: &Entity,
    wanted: &Wanted,
    progress: &Progress,
) -> Result<Arrival> {
    let mut entries = files::matching(root, pattern)?;
    let (total, skips_loaded) = (entries.len(), progress.has_begun && entity.source.new_files_only != Some(false));
    if total == 0 && !progress.has_begun {
        return Err(Error::failed(format!("no file matches `{}`", root.label(pattern)))
            .with_hint("put the files there, or correct the pattern under [source]"));
    }
    let loaded = HashSet::<_>::from_iter(progress.files.iter().map(|it| (&it.path, it.size, it.modified_micros)));
    entries.retain(|it| !skips_loaded || !loaded.contains(&(&it.path, it.size, it.modified)));
    let paths = HashSet::<_>::from_iter(progress.files.iter().map(|it| &it.path));
    let may_repeat = paths.is_empty() || entries.iter().any(|it| paths.contains(&it.path));
    let pieces = files::pieces(root, &entries, &entity.source, wanted)?;
    if pieces.is_empty() && !progress.has_begun {
        return Err(Error::failed(format!("every file that matches `{}` is empty", root.label(pattern))));
    }
    let note = match entries.len() {
        0 => "no new files".into(),
        read if skips_loaded => format!("{} of {total}", counted(read, "new file")),
        read => counted(read, "file"),
    };
    Ok(Arrival { is_empty: pieces.is_empty(), rows: Fitted::new(pieces, wanted)?, may_repeat, files: entries, note })
}

fn from_table(
    table: Directory,
    label: String,
    entity: &Entity,
    wanted: &Wanted,
    progress: &Progress,
) -> Result<Arrival> {
    let described = tables::describe(&table)?.ok_or_else(|| match entity.source.entity {
        Some(_) => Error::failed(format!("`{label}` has not been loaded yet")).with_hint("run it first"),
        None => Error::failed(format!("`{label}` is not a Delta table")),
    })?;
    let origin = Origin::Table(table.child("")?, described.version);
    let piece = Piece::typed(label.clone(), origin, described.columns.clone(), &entity.source);
    let names = wanted.names_for(&piece.headings());
    let mut rows = Fitted::new(vec![piece], wanted)?;
    let columns = rows.columns();
    let read = described.columns.iter().zip(&names).filter_map(|(own, name)| Some((own, name.as_ref()?)));
    let read = Vec::from_iter(read.filter(|(_, name)| sql::type_of(&columns, name).is_some()));
    let note = format!("{} of {} of `{label}`", read.len(), counted(described.columns.len(), "column"));
    // The table's own statistics can skip files only if they order the values as the contract's type does.
    let pushed = read.iter().find(|(own, name)| {
        let is_text = |it: &DataType| *it == DataType::Text;
        let target = sql::type_of(&columns, name);
        entity.load.watermark.as_ref() == Some(name) && target.is_some_and(|it| is_text(&it) == is_text(&own.data_type))
    });
    let mut is_empty = false;
    if let Some(((own, name), mark)) = pushed.zip(progress.watermark) {
        let condition = newer(&own.name, mark, &sql::type_of(&columns, name).unwrap_or(DataType::Text));
        let selected = sql::list("", &Vec::from_iter(read.iter().map(|it| it.0.name.clone())));
        let named = [NamedTable { schema: None, name: "t".into(), table: &table }];
        let frame = Frame::hold(tables::query(&format!("SELECT {selected} FROM t WHERE {condition}"), &named)?)?;
        is_empty = frame.count() == 0;
        rows =
            Fitted { ignored: rows.ignored, ..Fitted::new(vec![Piece::held(label, frame, &entity.source)], wanted)? };
    }
    let note = if is_empty { "no new rows".into() } else { note };
    Ok(Arrival { rows, is_empty, may_repeat: true, files: Vec::new(), note })
}
