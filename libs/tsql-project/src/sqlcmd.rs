//! SQLCMD's additions to a script: `$(variables)`, `:setvar`, `:r` and `GO`.

use crate::manifest::steps;
use crate::unit::Batch;
use crate::{Files, Place, Result};
use std::collections::BTreeMap;

/// Of files that one script may include, at any depth. It ends a file that includes itself.
const MAX_INCLUSIONS: usize = 1000;

const MAX_DEPTH: usize = 32;

struct Expansion<'a> {
    files: &'a Files,
    variables: BTreeMap<String, String>,
    batches: Vec<Batch>,
    inclusions: usize,
}

/// What a piece of a script is inside of.
#[derive(Clone, Copy, PartialEq)]
enum Inside {
    Code,
    Quotes(char),
    /// They nest.
    Comments(u32),
}

pub fn batches(files: &Files, path: &str, database: &str, variables: &BTreeMap<String, String>) -> Result<Vec<Batch>> {
    let mut variables = variables.clone();
    variables.entry("databasename".to_owned()).or_insert_with(|| database.to_owned());
    let mut expansion = Expansion { files, variables, batches: Vec::new(), inclusions: 0 };
    expansion.file(path, 0).map(|()| expansion.batches)
}

impl Expansion<'_> {
    fn file(&mut self, path: &str, depth: usize) -> Result<()> {
        let source = self.files.0.get(path).map_or("", String::as_str);
        // The editors of old Macs end a line with a carriage return alone.
        let source = if source.contains('\n') { source.to_owned() } else { source.replace('\r', "\n") };
        let (mut text, mut inside, mut start) = (String::new(), Inside::Code, Place { file: path.to_owned(), line: 1 });
        for (number, line) in (1..).zip(source.split_inclusive('\n')) {
            let place = || Place { file: path.to_owned(), line: number };
            let is_command = inside == Inside::Code && line.trim_start().strip_prefix(':').is_some_and(starts_command);
            let line = self.substituted(line, &mut inside).map_err(|name| {
                place()
                    .error(format_args!("the SQLCMD variable `{name}` has no value"))
                    .with_hint("give it a <SqlCmdVariable> with a <DefaultValue> in the .sqlproj, or a `:setvar` line")
            })?;
            if !is_command {
                text += &line;
                continue;
            }
            inside = Inside::Code;
            let (command, argument) = first_word(line.trim());
            match command.to_ascii_lowercase().as_str() {
                ":setvar" => {
                    let (name, value) = first_word(argument);
                    self.variables.insert(name.to_lowercase(), unquoted(value));
                }
                ":r" => {
                    self.add(&std::mem::take(&mut text), &std::mem::replace(&mut start, place()));
                    self.include(&unquoted(argument), &place(), depth)?;
                }
                ":on" if argument.to_ascii_lowercase().split_whitespace().eq(["error", "exit"]) => {}
                _ => return Err(place().error(format_args!("the SQLCMD command `{command}` is not supported"))),
            }
            text.push('\n');
        }
        self.add(&text, &start);
        Ok(())
    }

    fn include(&mut self, written: &str, place: &Place, depth: usize) -> Result<()> {
        let wanted = steps(&format!("{}/../{written}", place.file));
        let found = self.files.0.keys().find(|path| steps(path) == wanted);
        let found = found.ok_or_else(|| place.error(format_args!("the project has no file `{written}`")))?;
        self.inclusions += 1;
        if depth >= MAX_DEPTH || self.inclusions > MAX_INCLUSIONS {
            return Err(
                place.error(format_args!("`:r` goes over {MAX_DEPTH} files deep, or over {MAX_INCLUSIONS} in all"))
            );
        }
        self.file(found, depth + 1)
    }

    fn add(&mut self, text: &str, start: &Place) {
        let batches = tsql_syntax::split_script(text);
        self.batches.extend(batches.map(|(line, text)| Batch { place: start.down(line), text: text.to_owned() }));
    }

    /// Variables count inside quotes, and not in comments. The error is the name of one that is unknown.
    fn substituted(&self, line: &str, inside: &mut Inside) -> std::result::Result<String, String> {
        let (mut done, mut rest) = (String::new(), line);
        while let Some(first) = rest.chars().next() {
            let mut length = first.len_utf8();
            match (*inside, first) {
                (Inside::Code, '-') if rest.starts_with("--") => length = rest.len(),
                (Inside::Code, '/') if rest.starts_with("/*") => (*inside, length) = (Inside::Comments(1), 2),
                (Inside::Comments(depth), '/') if rest.starts_with("/*") => {
                    (*inside, length) = (Inside::Comments(depth + 1), 2)
                }
                (Inside::Comments(1), '*') if rest.starts_with("*/") => (*inside, length) = (Inside::Code, 2),
                (Inside::Comments(depth), '*') if rest.starts_with("*/") => {
                    (*inside, length) = (Inside::Comments(depth - 1), 2)
                }
                (Inside::Code, '\'' | '"') => *inside = Inside::Quotes(first),
                (Inside::Code, '[') => *inside = Inside::Quotes(']'),
                (Inside::Quotes(']'), ']') if rest.starts_with("]]") => length = 2,
                (Inside::Quotes(mark), _) if mark == first => *inside = Inside::Code,
                (Inside::Code | Inside::Quotes(_), '$') => {
                    if let Some((name, after)) = variable(rest) {
                        done += self.variables.get(&name.to_lowercase()).ok_or(name)?;
                        rest = after;
                        continue;
                    }
                }
                _ => {}
            }
            done += &rest[..length];
            rest = &rest[length..];
        }
        Ok(done)
    }
}

/// A line of `JSON_OBJECT` may start with a colon too.
fn starts_command(text: &str) -> bool {
    let commands = ["r", "setvar", "on", "connect", "out", "error", "exit", "quit", "reset", "list", "listvar", "xml"];
    commands.iter().any(|command| command.eq_ignore_ascii_case(first_word(text).0))
}

/// The name in a leading `$(name)`, and what follows it.
fn variable(text: &str) -> Option<(&str, &str)> {
    let inner = text.strip_prefix("$(")?;
    let (name, rest) = inner.split_at(inner.find(|it: char| !it.is_alphanumeric() && !"_-".contains(it))?);
    Some((name, rest.strip_prefix(')')?)).filter(|_| name.starts_with(|it: char| it.is_alphabetic() || it == '_'))
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim()))
}

fn unquoted(text: &str) -> String {
    let inner = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inner.map_or_else(|| text.to_owned(), |inner| inner.replace("\"\"", "\""))
}
