//! `muslin init`: writes a `muslin.toml` with the likeliest binding for everything that a check finds unbound.

mod parameters;

use super::check::{Finding, Unbound, survey};
use crate::arguments::{Init, Loading};
use crate::screen::print_line;
use crate::session::Session;
use crate::settings::Settings;
use indexmap::{IndexMap, IndexSet};
use muslin_catalog::View;
use muslin_error::{Error, OrFail, Result};
use muslin_runtime::checks::Reference;
use parameters::Meaning;
use std::io::Write;
use std::path::Path;

const FILE: &str = "muslin.toml";
const PLACES_SHOWN: usize = 5;

/// Words in the type of what uses a connection, if a folder can stand in for it.
const OF_FILES: [&str; 6] = ["blob", "s3", "ftp", "storage", "fileserver", "datalake"];

/// One table of the file.
#[derive(Default)]
struct Entry {
    places: IndexSet<String>,
    /// Aliases, or the types of a connection's users.
    words: IndexSet<String>,
}

#[derive(Default)]
struct Draft {
    workspace: Entry,
    items: IndexMap<String, Entry>,
    connections: IndexMap<String, Entry>,
    /// The keys of the items that Git lacks.
    new: IndexSet<String>,
}

pub async fn init(settings: &Settings, Init { folder, print }: Init) -> Result<()> {
    let path = folder.join(FILE);
    if path.exists() && !print {
        return Err(
            Error::invalid(format!("`{}` exists", path.display())).with_hint("`--print` shows what it still lacks")
        );
    }
    let (session, project, _scratch) = Session::throw_away(settings, &folder, &Loading::default()).await?;
    let (view, mut draft) = (session.host.catalog.view(), Draft::default());
    let (file, meanings) = parameters::read(&folder, &view)?;
    for (id, meaning) in &meanings {
        let entry = match meaning {
            Meaning::Workspace => &mut draft.workspace,
            Meaning::Item(key) => draft.items.entry(key.clone()).or_default(),
        };
        entry.note(file.clone(), id);
    }
    for (unbound, Finding { file, line, .. }) in survey(&session, &project).await?.0.unbound {
        let file = Path::new(&file).strip_prefix(&folder).map_or(file.clone(), |it| it.display().to_string());
        let place = format!("{file}:{line}");
        match unbound {
            Unbound::Workspace(id) => draft.workspace.note(place, &id),
            Unbound::Connection(name, user) => {
                draft.connections.entry(name.to_lowercase()).or_default().note(place, &user)
            }
            Unbound::Item(reference) => draft.bind(&view, &reference, place),
        }
    }
    let text = draft.text();
    if print {
        return print_line(text.trim_end());
    }
    std::fs::File::create_new(&path).and_then(|mut it| it.write_all(text.as_bytes())).or_fail(path.display())?;
    eprintln!("Wrote {}. Each binding is a guess: review it, and then run `muslin check`.", path.display());
    Ok(())
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace('\u{7f}', "\\u007f")
}

impl Entry {
    fn note(&mut self, place: String, word: &str) {
        self.places.insert(place);
        self.words.insert(word.into());
    }

    fn comment(&self, first: &str) -> String {
        let more = self.places.len().checked_sub(PLACES_SHOWN + 1).map(|it| format!("and {} more", it + 1));
        let places = self.places.iter().take(PLACES_SHOWN).cloned().chain(more).map(|it| format!("  {it}"));
        String::from_iter(
            [first.to_owned()].into_iter().chain(places).map(|it| format!("# {}\n", it.replace(char::is_control, " "))),
        )
    }

    fn aliases(&self) -> String {
        format!("aliases = [{}]", Vec::from_iter(self.words.iter().map(|it| quoted(it))).join(", "))
    }
}

impl Draft {
    /// To the item whose name is most like the one that the definition gives, or else to a new one.
    fn bind(&mut self, view: &View, Reference { item: id, item_types, name, .. }: &Reference, place: String) {
        let known =
            self.items.iter().find(|it| it.1.words.iter().any(|it| it.eq_ignore_ascii_case(id))).map(|it| it.0.clone());
        let name = name.as_ref().or(id.parse::<uuid::Uuid>().is_err().then_some(id));
        let plain = |text: &str| text.to_lowercase().replace(|it: char| !it.is_alphanumeric(), "");
        let all = Vec::from_iter(
            view.items.values().filter(|it| it.parent_id.is_none() && item_types.contains(&it.item_type)),
        );
        let is_unique = |own: &str| all.iter().filter(|it| it.to_string() == own).count() == 1;
        let scored =
            all.iter().map(|it| (name.map_or(0.0, |name| strsim::sorensen_dice(&plain(name), &plain(&it.name))), it));
        let likeliest =
            scored.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|it| it.0 >= 0.6 || name.is_none() && all.len() == 1);
        let key = known.or(likeliest.map(|it| it.1.to_string()).filter(|it| is_unique(it))).unwrap_or_else(|| {
            let name =
                name.map_or_else(|| format!("item_{id:.8}"), |it| it.replace(|it: char| !it.is_alphanumeric(), "_"));
            let key = format!("{name}.{}", item_types.first().map_or("", String::as_str));
            self.new.insert(key.clone());
            key
        });
        self.items.entry(key).or_default().note(place, id);
    }

    /// A server's address cannot be guessed, so such a binding is left as a comment.
    fn text(&self) -> String {
        let mut tables = vec!["# What the Git folder lacks. Each binding is a guess of `muslin init`.\n".to_owned()];
        if !self.workspace.words.is_empty() {
            tables.push(format!(
                "{}[[workspaces]]\n{}\n",
                self.workspace.comment("Ids of this workspace, from:"),
                self.workspace.aliases()
            ));
        }
        for (key, entry) in &self.items {
            let first = if self.new.contains(key) {
                "Git has no such item, so this makes an empty one. Used in:"
            } else {
                "Used in:"
            };
            tables.push(format!("{}[items.{}]\n{}\n", entry.comment(first), quoted(key), entry.aliases()));
        }
        for (number, (name, entry)) in (1..).zip(&self.connections) {
            let users = Vec::from_iter(entry.words.iter().map(String::as_str)).join(", ");
            let (lower, header) = (users.to_lowercase(), format!("[connections.{}]", quoted(name)));
            let binding = match () {
                () if OF_FILES.iter().any(|it| lower.contains(it)) => {
                    format!("{header}\nfolder = \"stand-ins/{number}\"")
                }
                () if lower.contains("sql") || lower.contains("script") => {
                    format!("# {header}\n# item = \"NAME\"")
                }
                () => format!("# {header}\n# url = \"https://HOST\""),
            };
            tables.push(format!("{}{binding}\n", entry.comment(&format!("Used by {users}, in:"))));
        }
        tables.join("\n")
    }
}
