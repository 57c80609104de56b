//! A new project: the templates of its kind and language, under its own name, and the SDK.

use crate::embedded::{self, TEMPLATES};
use clap::ValueEnum;
use muslin_error::{Error, Result};
use muslin_runtime::Manifest;
use std::fmt;
use std::path::Path;

/// A Rust activity is a struct of its type's name, and its template would not compile with one of these.
const TAKEN_IN_RUST: [&str; 7] = ["Error", "Option", "Result", "Self", "String", "Value", "Vec"];

#[derive(Clone, Copy, ValueEnum)]
pub enum Kind {
    Activity,
    Connector,
    ItemType,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Language {
    Rust,
    Python,
    Javascript,
}

impl Language {
    /// The file that the author edits.
    pub fn source_file(self) -> &'static str {
        match self {
            Self::Rust => "src/lib.rs",
            Self::Python => "plugin.py",
            Self::Javascript => "plugin.js",
        }
    }

    pub(crate) fn of(project: &Path) -> Result<Self> {
        let marks = [("Cargo.toml", Self::Rust), ("plugin.py", Self::Python), ("plugin.js", Self::Javascript)];
        match Vec::from_iter(marks.into_iter().filter(|(file, _)| project.join(file).is_file()))[..] {
            [(_, language)] => Ok(language),
            _ => Err(Error::invalid(format!(
                "`{}` must hold just one of Cargo.toml, plugin.py and plugin.js",
                project.display()
            ))),
        }
    }
}

fn spell(value: &impl ValueEnum, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
    value.to_possible_value().map_or(Ok(()), |value| formatter.write_str(value.get_name()))
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        spell(self, formatter)
    }
}

impl fmt::Display for Language {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        spell(self, formatter)
    }
}

/// The plugin is named after `folder`. Returns the name of the type that it provides.
pub fn create(folder: &Path, kind: Kind, language: Language) -> Result<String> {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    Manifest::parse(&format!("name = {}", toml::Value::from(&*name)), format!("`{name}`"))?;
    if TEMPLATES.get_dir(format!("{kind}/{language}")).is_none() {
        return Err(
            Error::invalid(format!("the {language} SDK cannot provide an {kind}")).with_hint("use --language rust")
        );
    }
    if folder.exists() && !folder.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
        return Err(Error::invalid(format!("`{}` exists already", folder.display())).with_hint("choose another name"));
    }
    let capitalised = |word: &str| word.get(..1).unwrap_or_default().to_uppercase() + word.get(1..).unwrap_or_default();
    let type_name = String::from_iter(name.split('-').map(capitalised));
    if matches!((kind, language), (Kind::Activity, Language::Rust)) && TAKEN_IN_RUST.contains(&type_name.as_str()) {
        return Err(Error::invalid(format!(
            "the activity would be a struct `{type_name}`, a name that Rust code needs"
        ))
        .with_hint("choose another name"));
    }
    let camel_case = name[..1].to_owned() + &type_name[1..];
    let layers = ["all".to_owned(), kind.to_string()].map(|it| [format!("{it}/common"), format!("{it}/{language}")]);
    for layer in layers.iter().flatten().filter_map(|layer| TEMPLATES.get_dir(layer)) {
        for file in embedded::files(layer) {
            let text = String::from_utf8_lossy(file.contents());
            let text =
                text.replace("MyPlugin", &type_name).replace("myPlugin", &camel_case).replace("my-plugin", &name);
            embedded::write(&folder.join(file.path().strip_prefix(layer.path()).unwrap_or(file.path())), text)?;
        }
    }
    embedded::supply_sdk(folder, language).map(|()| type_name)
}
