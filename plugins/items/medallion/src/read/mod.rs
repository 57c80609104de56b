//! From a source to rows under the contract's names and types.
//!
//! ```text
//! files, a table or a frame ──▶ pieces ──▶ Fitted (names, drift, types, watermark) ──▶ any of its columns, lazily
//! ```

mod delimited;
pub mod files;
pub mod source;
mod spelling;
mod wanted;

pub use wanted::Wanted;

use crate::config::entity::Source;
use crate::config::{Drift, listed};
use crate::sql::{self, quoted};
use plugin_sdk::files::{Directory, File};
use plugin_sdk::frames::{self, Frame};
use plugin_sdk::rows::{
    self, Column, Conversion, DataType, Format, ProjectedColumn, RowStream, SourceFile, ValueSource,
};
use plugin_sdk::tables::{self, Version};
use plugin_sdk::{Error, Result};
use spelling::Spelling;

/// Rows that can be read again, in the same order, a few columns at a time.
pub trait Readable {
    fn columns(&self) -> Vec<Column>;

    fn read(&self, names: &[String]) -> Result<RowStream>;

    fn all(&self) -> Result<RowStream> {
        self.read(&sql::names(&self.columns()))
    }
}

impl Readable for Frame {
    fn columns(&self) -> Vec<Column> {
        Self::columns(self)
    }

    fn read(&self, names: &[String]) -> Result<RowStream> {
        Self::read(self, names)
    }
}

pub enum Origin {
    Files(Vec<File>, Format),
    Table(Directory, u64),
    Held(Frame),
}

/// A part of a source whose columns are alike throughout.
pub struct Piece {
    pub label: String,
    pub origin: Origin,
    /// Each heading with its type, which in a text file is what its first values have.
    pub columns: Vec<(String, Option<DataType>)>,
    pub spelling: Spelling,
}

impl Piece {
    pub fn typed(label: String, origin: Origin, columns: Vec<Column>, source: &Source) -> Self {
        let Source { decimal, date_order, date_format, .. } = source.clone();
        let storable = |it| if it == DataType::Json { DataType::Text } else { it };
        let columns = columns.into_iter().map(|it| (it.name, Some(storable(it.data_type)))).collect();
        Self { label, origin, columns, spelling: Spelling { decimal, has_spaces: false, date_order, date_format } }
    }

    pub fn held(label: String, frame: Frame, source: &Source) -> Self {
        let columns = frame.columns();
        Self::typed(label, Origin::Held(frame), columns, source)
    }

    pub fn headings(&self) -> Vec<String> {
        self.columns.iter().map(|it| it.0.clone()).collect()
    }

    /// The rows, and where they have the columns that the piece has at these places.
    fn open(&self, places: &[usize]) -> Result<(RowStream, Vec<usize>)> {
        // A stream needs a column to have rows.
        let names =
            Vec::from_iter(if places.is_empty() { &[0] } else { places }.iter().map(|at| self.columns[*at].0.clone()));
        let rows = match &self.origin {
            Origin::Table(table, version) => tables::select(table, Version::Number(*version), &names, None)?,
            Origin::Held(frame) => frame.read(&names)?,
            Origin::Files(files, format) => {
                let files = Vec::from_iter(files.iter().map(|file| SourceFile { file, extra_values: Vec::new() }));
                let rows = rows::decode(&files, format, &[])?;
                let is_text = matches!(format, Format::Delimited(_));
                return Ok((if is_text { rows::without_blanks(rows, true)? } else { rows }, places.to_vec()));
            }
        };
        Ok((rows, (0..places.len()).collect()))
    }
}

/// A source, as the entity sees it.
pub struct Fitted {
    /// Each with the names of its columns.
    pieces: Vec<(Piece, Vec<Option<String>>)>,
    columns: Vec<Column>,
    /// Those of them that steps use and the table does not get.
    pub helpers: Vec<String>,
    /// The source's columns that are not read.
    pub ignored: Vec<String>,
    /// The whole numbers whose type nobody declared.
    guessed: Vec<String>,
    /// A column, and the condition on it that rows must meet.
    pub filter: Option<(String, String)>,
}

impl Fitted {
    pub fn new(pieces: Vec<Piece>, wanted: &Wanted) -> Result<Self> {
        let pieces = Vec::from_iter(pieces.into_iter().map(|it| {
            let names = wanted.names_for(&it.headings());
            (it, names)
        }));
        let (mut others, mut ignored) = (Vec::<(String, Option<DataType>)>::new(), Vec::new());
        for (piece, names) in &pieces {
            check(piece, names, wanted)?;
            for (name, (_, found)) in names.iter().zip(&piece.columns) {
                let Some(name) = name.as_ref().filter(|it| sql::type_of(&wanted.declared, it).is_none()) else {
                    continue;
                };
                match others
                    .iter_mut()
                    .find(|it| wanted::loose(&it.0) == wanted::loose(name) && is_one(&it.0, name, names))
                {
                    Some((_, known)) => *known = known.take().into_iter().chain(found.clone()).reduce(spelling::wider),
                    None if wanted.drift == Drift::Evolve || wanted.is_used(name) => {
                        others.push((name.clone(), found.clone()))
                    }
                    None => ignored.extend((!ignored.contains(name)).then(|| name.clone())),
                }
            }
        }
        let helpers = others.iter().map(|it| it.0.clone());
        let helpers =
            helpers.filter(|it| wanted.drift != Drift::Evolve || crate::load::AUDIT.contains(&it.as_str())).collect();
        let others = others.into_iter().map(|(name, found)| {
            let data_type = wanted.type_of(&name).or(found).unwrap_or(DataType::Text);
            Column { name, data_type }
        });
        let others = Vec::from_iter(others);
        let guessed = others.iter().filter(|it| it.data_type == DataType::Int64).map(|it| it.name.clone()).collect();
        Ok(Self {
            pieces,
            columns: [wanted.declared.clone(), others].concat(),
            helpers,
            ignored,
            guessed,
            filter: None,
        })
    }

    fn read_piece(&self, (piece, names): &(Piece, Vec<Option<String>>), columns: &[Column]) -> Result<RowStream> {
        let place = |column: &Column| {
            let is_near =
                |it: &String| wanted::loose(it) == wanted::loose(&column.name) && is_one(&column.name, it, names);
            names.iter().position(|it| it.as_ref().is_some_and(is_near))
        };
        let present = Vec::from_iter(columns.iter().filter_map(|it| Some((it, place(it)?))));
        let (rows, places) = piece.open(&Vec::from_iter(present.iter().map(|it| it.1)))?;
        let named = present.iter().zip(places).map(|((column, _), at)| ProjectedColumn {
            name: column.name.clone(),
            source: ValueSource::Column(at as u32),
            types: Vec::new(),
        });
        let mut rows = rows::project(rows, &Vec::from_iter(named), &sql::exact())?;
        let texts = sql::names(&Vec::from_iter(rows.columns().into_iter().filter(|it| it.data_type == DataType::Text)));
        let guarded = self.guessed.iter().filter(|it| texts.contains(it)).map(|name| {
            let column = quoted(name);
            (name.clone(), format!("CASE WHEN starts_with({column}, '0') AND {column} <> '0' THEN {column} || ' (with a leading zero)' ELSE {column} END"))
        });
        rows = sql::set(rows, guarded)?;
        // Numbers, dates and times each have a conversion of their own.
        let mut pending =
            Vec::from_iter(columns.iter().filter(|it| it.data_type != DataType::Text && texts.contains(&it.name)));
        while let Some(style) = pending.first().map(|it| conversion(&piece.spelling, &it.data_type)) {
            let now = Vec::from_iter(pending.extract_if(.., |it| conversion(&piece.spelling, &it.data_type) == style));
            let projected = (0..).zip(rows.names()).map(|(at, name)| {
                let types = now.iter().filter(|it| it.name == name).map(|it| it.data_type.clone()).collect();
                ProjectedColumn { name, source: ValueSource::Column(at), types }
            });
            rows = rows::project(rows, &Vec::from_iter(projected), &style)?;
        }
        sql::conform(rows, columns)
    }
}

impl Readable for Fitted {
    fn columns(&self) -> Vec<Column> {
        self.columns.clone()
    }

    fn read(&self, names: &[String]) -> Result<RowStream> {
        let is_needed =
            |it: &&Column| names.contains(&it.name) || self.filter.as_ref().is_some_and(|own| own.0 == it.name);
        let columns = Vec::from_iter(self.columns.iter().filter(is_needed).cloned());
        if let Some(name) = names.iter().find(|it| sql::type_of(&columns, it).is_none()) {
            return Err(Error::failed(format!("the source has no column `{name}`")));
        }
        let rows = match &self.pieces[..] {
            [] => sql::rows_of(&[], &columns)?,
            all => frames::concat(all.iter().map(|it| self.read_piece(it, &columns)).collect::<Result<_>>()?)?,
        };
        sql::pick(if let Some((_, condition)) = &self.filter { sql::filter(rows, condition)? } else { rows }, names)
    }
}

/// Whether a piece's `name` is the column `known`, which it resembles. It is not if the piece has both.
fn is_one(known: &str, name: &str, all: &[Option<String>]) -> bool {
    known == name || all.iter().flatten().all(|it| it != known)
}

/// Only a time's seventh digit is cut.
fn conversion(spelling: &Spelling, data_type: &DataType) -> Conversion {
    let format = spelling.date_format.clone().filter(|_| matches!(data_type, DataType::Date | DataType::Timestamp));
    let (culture, allow_truncation) = (Some(spelling.culture(data_type).into()), *data_type == DataType::Timestamp);
    Conversion { culture, allow_truncation, date_format: format, ..sql::exact() }
}

fn check(piece: &Piece, names: &[Option<String>], wanted: &Wanted) -> Result<()> {
    let (label, names) = (&piece.label, Vec::from_iter(names.iter().flatten()));
    let lacking =
        wanted.declared.iter().map(|it| &it.name).filter(|it| !names.contains(it) && !wanted.optional.contains(it));
    let lacking = Vec::from_iter(lacking);
    if !lacking.is_empty() {
        let message = format!("`{label}` lacks {}; it has {:.400}", listed(&lacking), listed(piece.headings()));
        return Err(Error::failed(message).with_hint(match piece.origin {
            Origin::Files(_, Format::Delimited(_)) if lacking.len() == wanted.declared.len() => {
                "it needs a header. If it has one, set `header_row` or `delimiter` under [source]"
            }
            _ => "give its name for the column in `rename` under [source], or list the column in `optional` under [contract]",
        }));
    }
    let is_new = |name: &str| sql::type_of(&wanted.declared, name).is_none() && !wanted.is_used(name);
    let new = Vec::from_iter(names.iter().filter(|it| is_new(it)));
    if wanted.drift == Drift::Strict && !new.is_empty() {
        return Err(Error::failed(format!(
            "`{label}` has {}, which the contract lacks, and its drift is `strict`",
            listed(new)
        ))
        .with_hint("add to [contract.columns], or set `drift = \"ignore_new\"` under [contract]"));
    }
    let is_read = |name: &str| wanted.drift == Drift::Evolve || !is_new(name);
    let is_twice = |at: &usize| is_read(names[*at]) && names[..*at].iter().any(|it| sql::is_same_name(it, names[*at]));
    (0..names.len()).find(is_twice).map_or(Ok(()), |at| {
        Err(Error::failed(format!("two columns of `{label}` would be named `{}`", names[at]))
            .with_hint("give one another name in `rename` under [source]"))
    })
}
