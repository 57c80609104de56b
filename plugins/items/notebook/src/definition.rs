//! A notebook's definition.
//!
//! ```text
//! notebook-content.py ◀──source──▶ Notebook ◀──ipynb──▶ notebook-content.ipynb
//! ```
//!
//! It is stored in the format that it came in, so asking for that one returns it byte for byte.

use crate::notebook::{Kind, Language, Metadata, Notebook};
use crate::{ipynb, source};
use plugin_sdk::catalog::{Amendment, Change, Item, Part};
use plugin_sdk::{Error, Result};
use serde::{Deserialize, Serialize};

const STEM: &str = "notebook-content";

/// What it takes to run a notebook, whatever its format.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Properties {
    pub language: String,
    /// Not so for a Python notebook, whose kernel is Jupyter's.
    pub uses_spark: bool,
    pub metadata: Metadata,
    pub cells: Vec<CodeCell>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CodeCell {
    /// From 1, among the cells of every kind.
    pub number: usize,
    pub text: String,
    pub holds_parameters: bool,
    pub metadata: Metadata,
}

/// The file of a definition that holds the cells.
struct Content {
    path: String,
    /// `None` for Jupyter's format.
    language: Option<Language>,
}

impl Content {
    fn find(item: &Item) -> Result<Option<Self>> {
        let content = |path: String| {
            let extension = path.rsplit_once('.').filter(|_| !path.contains('/'))?.1.to_ascii_lowercase();
            let language = if extension == "ipynb" { None } else { Some(Language::of_extension(&extension)?) };
            Some(Self { path, language })
        };
        let found = item.part_paths()?.into_iter().filter_map(content);
        Ok(found.min_by_key(|content| !content.path.starts_with(STEM)))
    }

    fn read(&self, item: &Item) -> Result<Notebook> {
        let text = item.part_text(&self.path)?.unwrap_or_default();
        let notebook = self.language.map_or_else(|| ipynb::read(&text), |language| source::read(&text, language));
        notebook.map_err(|error| error.within(item.file(&self.path)))
    }
}

/// Of the file that holds the cells.
pub fn path(item: &Item) -> Result<Option<String>> {
    Ok(Content::find(item)?.map(|it| it.path))
}

pub fn no_cells(item: &Item) -> Error {
    Error::invalid(format!("the definition of notebook `{}` has no cells", item.name))
        .with_hint(format!("they belong in {STEM}.py, .sql, .scala, .r or .ipynb"))
}

/// A frozen cell is left out, since Fabric does not run it. A folder with no cells is listed, and cannot run.
pub fn properties(item: &Item) -> Result<Option<Properties>> {
    let Some(content) = Content::find(item)? else { return Ok(None) };
    let Notebook { language, metadata, cells } = content.read(item)?;
    let cells = cells.into_iter().zip(1..).filter_map(|(cell, number)| {
        let runs = cell.kind == Kind::Code && cell.metadata.get("frozen").is_none_or(|frozen| frozen != true);
        runs.then_some(CodeCell {
            number,
            text: cell.text,
            holds_parameters: cell.holds_parameters,
            metadata: cell.metadata,
        })
    });
    let uses_spark = metadata.get("kernel_info").is_none_or(|kernel| kernel["name"] != "jupyter");
    Ok(Some(Properties { language: language.name.to_owned(), uses_spark, metadata, cells: cells.collect() }))
}

pub fn accept(item: &Item, change: Change) -> Result<Amendment> {
    change.refuse_payload(item)?;
    match (change, Content::find(item)?) {
        (Change::Updated(_), _) => Ok(Amendment::default()),
        (_, Some(content)) => content.read(item).map(|_| Amendment::default()),
        (Change::Created(_), None) if item.is_blank()? => {
            Ok(Amendment { state: None, parts: vec![source_part(&Notebook::blank())] })
        }
        (_, None) => Err(no_cells(item)),
    }
}

pub fn convert(item: &Item, format: &str) -> Result<Vec<Part>> {
    let wants_ipynb = format.eq_ignore_ascii_case("ipynb");
    if !wants_ipynb && !format.eq_ignore_ascii_case("fabricGitSource") {
        return Err(item.unknown_format(format).with_hint("ask for `ipynb` or `fabricGitSource`"));
    }
    let Some(content) = Content::find(item)?.filter(|content| content.language.is_some() == wants_ipynb) else {
        return item.parts(|_| true);
    };
    let notebook = content.read(item)?;
    let converted = match wants_ipynb {
        true => Part::json(&format!("{STEM}.ipynb"), &ipynb::write(notebook)),
        false => source_part(&notebook),
    };
    let others = item.parts(|path| path != content.path && path != converted.path)?;
    Ok([converted].into_iter().chain(others).collect())
}

fn source_part(notebook: &Notebook) -> Part {
    Part::new(&format!("{STEM}.{}", notebook.language.extension), source::write(notebook))
}
