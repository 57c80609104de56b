//! Runs a file of records.

use crate::transcript::{Flags, transcript};
use crate::workspace::{Client, Workspace};
use case_files::{Record, Result};
use relational::session::{Event, Message};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

struct Run {
    clients: HashMap<String, Client>,
    current: String,
    workspace: Arc<Workspace>,
}

/// Gives the failures.
pub fn run_files(files: &[PathBuf], fills: bool) -> Vec<String> {
    case_files::run_files(files, |file| run_file(file, fills))
}

fn run_file(file: &Path, fills: bool) -> Result<Vec<String>> {
    let text = std::fs::read_to_string(file)?;
    let mut run = Run { clients: HashMap::new(), current: "main".into(), workspace: Workspace::new()? };
    let edition =
        text.lines().find(|it| !it.is_empty() && !it.starts_with('#')).and_then(|it| it.strip_prefix("edition "));
    run.workspace.add("test", edition.unwrap_or("warehouse"))?;
    run.connect("main", &[])?;
    case_files::each_record(file, fills, |record| match record.words[..] {
        ["query", ..] => run.query(record),
        _ => run.other(&record.words, &record.body),
    })
}

pub fn first_error(events: &[Event]) -> Option<&Message> {
    events.iter().find_map(|it| if let Event::Error(message) = it { Some(message) } else { None })
}

impl Run {
    fn connect(&mut self, name: &str, words: &[&str]) -> Result<()> {
        if !self.clients.contains_key(name) {
            let database = words.iter().find(|it| **it != "viewer").unwrap_or(&"test");
            self.clients
                .insert(name.into(), self.workspace.connect(database, words.contains(&"viewer").then_some(name))?);
        }
        self.current = name.into();
        Ok(())
    }

    fn send(&self, batch: &str) -> Vec<Event> {
        self.clients.get(&self.current).map(|it| it.run(batch)).unwrap_or_default()
    }

    fn query(&self, record: &mut Record) -> Result<()> {
        let mut flags = Flags::default();
        for word in &record.words[1..] {
            *match *word {
                "sorted" => &mut flags.is_sorted,
                "names" => &mut flags.has_names,
                "types" => &mut flags.has_types,
                "counts" => &mut flags.has_counts,
                "messages" => &mut flags.has_messages,
                other => return Err(format!("there is no flag `{other}`").into()),
            } = true;
        }
        let events = self.send(&record.body);
        let error = first_error(&events).map(|it| format!("\n({it})")).unwrap_or_default();
        record.expect(transcript(&events, flags)).map_err(|it| format!("{it}{error}").into())
    }

    fn other(&mut self, words: &[&str], body: &str) -> Result<()> {
        let head = words.join(" ");
        match words {
            ["edition", _] => Ok(()),
            ["database", name, edition] => self.workspace.add(name, edition),
            ["connection", name, rest @ ..] => self.connect(name, rest),
            ["file", name] => {
                self.workspace.engine.files.lock().insert(name.to_string(), format!("{body}\n").into());
                Ok(())
            }
            ["ok"] => first_error(&self.send(body)).map_or(Ok(()), |it| Err(format!("-- failed\n{it}").into())),
            ["error", number, rest @ ..] => {
                let (line, text) = match rest {
                    ["line", line, text @ ..] => (Some(line.parse::<u32>()?), text.join(" ")),
                    text => (None, text.join(" ")),
                };
                match first_error(&self.send(body)) {
                    Some(it)
                        if it.number == number.parse::<i32>()?
                            && line.is_none_or(|line| line == it.line)
                            && it.text.contains(&text) =>
                    {
                        Ok(())
                    }
                    Some(it) => Err(format!("-- expected {head}\n-- but got {it}").into()),
                    None => Err(format!("-- expected {head}\n-- but it succeeded").into()),
                }
            }
            _ => Err(format!("`{head}` is neither a record nor a directive").into()),
        }
    }
}
