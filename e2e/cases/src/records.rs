//! A file is records with a blank line after each. `ok`, `error`, `query` and `file` have a body, and others are a line.

use crate::{Result, on_all_cores};
use std::path::{Path, PathBuf};

pub struct Record<'a> {
    /// Of its first line.
    pub words: Vec<&'a str>,
    /// Up to any `----`.
    pub body: String,
    answer: Vec<String>,
    fills: bool,
}

impl Record<'_> {
    /// Checks what a `query` gave, or else keeps it to be written into the file.
    pub fn expect(&mut self, given: Vec<String>) -> Result<()> {
        if !self.fills && given != self.answer {
            return Err(format!("-- expected\n{}\n-- but got\n{}", self.answer.join("\n"), given.join("\n")).into());
        }
        self.answer = given;
        Ok(())
    }
}

/// Gives the failures.
pub fn run_files(files: &[PathBuf], run: impl Fn(&Path) -> Result<Vec<String>> + Sync) -> Vec<String> {
    let failures = files.iter().zip(on_all_cores(files, |file| run(file)));
    failures.flat_map(|(file, all)| all.into_iter().map(move |it| format!("{}:{it}", file.display()))).collect()
}

/// Gives the failures. With `fills`, it writes each answer into the file.
pub fn each_record(file: &Path, fills: bool, mut run: impl FnMut(&mut Record) -> Result<()>) -> Result<Vec<String>> {
    let text = std::fs::read_to_string(file)?;
    let lines: Vec<_> = text.lines().collect();
    let (mut failures, mut filled, mut start) = (Vec::new(), Vec::<String>::new(), 0);
    while let Some(head) = lines.get(start) {
        let words: Vec<_> = head.split_whitespace().collect();
        let has_body = matches!(words.first(), Some(&("ok" | "error" | "query" | "file")));
        let length = if has_body { lines[start + 1..].iter().take_while(|it| !it.is_empty()).count() } else { 0 };
        let body = &lines[start + 1..][..length];
        let (batch, expected) = body.split_at(body.iter().position(|it| *it == "----").unwrap_or(length));
        let answer = expected.iter().skip(1).map(|it| it.to_string()).collect();
        let mut record = Record { words, body: batch.join("\n"), answer, fills };
        if !record.words.is_empty() && !head.starts_with('#') {
            failures.extend(run(&mut record).err().map(|it| format!("{}: {}\n{it}\n", start + 1, record.body)));
        }
        filled.extend([head].into_iter().chain(batch).map(|it| it.to_string()));
        filled.extend(
            ["----".into()].into_iter().chain(record.answer).filter(|_| record.words.first() == Some(&"query")),
        );
        start += 1 + length;
    }
    if fills {
        std::fs::write(file, filled.join("\n") + "\n")?;
    }
    Ok(failures)
}
