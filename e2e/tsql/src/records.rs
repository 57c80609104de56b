//! Runs a file of records.

use crate::transcript::{Flags, transcript};
use crate::workspace::{Client, Workspace};
use crate::{Result, on_all_cores};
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
    let failures = files.iter().zip(on_all_cores(files, |file| run_file(file, fills)));
    failures.flat_map(|(file, all)| all.into_iter().map(move |it| format!("{}:{it}", file.display()))).collect()
}

fn run_file(file: &Path, fills: bool) -> Result<Vec<String>> {
    let text = std::fs::read_to_string(file)?;
    let lines: Vec<_> = text.lines().collect();
    let mut run = Run { clients: HashMap::new(), current: "main".into(), workspace: Workspace::new()? };
    let edition =
        lines.iter().find(|it| !it.is_empty() && !it.starts_with('#')).and_then(|it| it.strip_prefix("edition "));
    run.workspace.add("test", edition.unwrap_or("warehouse"))?;
    run.connect("main", &[])?;

    let (mut failures, mut filled, mut start) = (Vec::new(), Vec::<String>::new(), 0);
    while let Some(head) = lines.get(start) {
        let words: Vec<_> = head.split_whitespace().collect();
        let has_body = matches!(words.first(), Some(&("ok" | "error" | "query" | "file")));
        let length = if has_body { lines[start + 1..].iter().take_while(|it| !it.is_empty()).count() } else { 0 };
        let body = &lines[start + 1..][..length];
        let (batch, expected) = body.split_at(body.iter().position(|it| *it == "----").unwrap_or(length));
        let mut answer: Vec<_> = expected.iter().skip(1).map(|it| it.to_string()).collect();
        let outcome = match &words[..] {
            ["query", flags @ ..] => run.query(flags, &batch.join("\n"), &mut answer, fills),
            _ => run.other(head, &words, &batch.join("\n")),
        };
        failures.extend(outcome.err().map(|it| format!("{}: {}\n{it}\n", start + 1, batch.join("\n"))));
        filled.extend([head].into_iter().chain(batch).map(|it| it.to_string()));
        filled.extend(["----".into()].into_iter().chain(answer).filter(|_| words.first() == Some(&"query")));
        start += 1 + length;
    }
    if fills {
        std::fs::write(file, filled.join("\n") + "\n")?;
    }
    Ok(failures)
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

    fn query(&self, words: &[&str], batch: &str, answer: &mut Vec<String>, fills: bool) -> Result<()> {
        let mut flags = Flags::default();
        for word in words {
            *match *word {
                "sorted" => &mut flags.is_sorted,
                "names" => &mut flags.has_names,
                "types" => &mut flags.has_types,
                "counts" => &mut flags.has_counts,
                "messages" => &mut flags.has_messages,
                other => return Err(format!("there is no flag `{other}`").into()),
            } = true;
        }
        let events = self.send(batch);
        let given = transcript(&events, flags);
        if fills {
            *answer = given;
        } else if given != *answer {
            let error = first_error(&events).map(|it| format!("\n({it})")).unwrap_or_default();
            return Err(format!("-- expected\n{}\n-- but got\n{}{error}", answer.join("\n"), given.join("\n")).into());
        }
        Ok(())
    }

    fn other(&mut self, head: &str, words: &[&str], body: &str) -> Result<()> {
        match words {
            [] | ["edition", _] => Ok(()),
            _ if head.starts_with('#') => Ok(()),
            ["database", name, edition] => self.workspace.add(name, edition),
            ["connection", name, rest @ ..] => self.connect(name, rest),
            ["file", name] => {
                self.workspace.files.lock().insert(name.to_string(), format!("{body}\n").into());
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
