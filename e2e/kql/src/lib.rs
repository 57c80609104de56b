//! Runs KQL natively, on the engine itself, with no plugin and no server.
//!
//! A file in `cases/` is a list of records with a blank line after each. It runs in a new database named `test`, beside
//! one named `other`, at 2026-01-15 12:00 UTC. A line that starts with `#` between records is a comment.
//!
//! | Record | Does |
//! | --- | --- |
//! | `ok` | Runs the lines after it, which must succeed |
//! | `error TEXT` | Likewise, and they must fail with a message that contains TEXT |
//! | `query [types]` | They must give the lines after `----`: each result's column names, and then its rows |
//! | `file NAME` | Writes the lines after it to a file that is found by a location that ends in NAME |
//! | `advance SPAN` | Moves the clock |
//! | `use NAME` | Sends the records after it to that database |
//!
//! Cells stand between `|`. A string is bare, and any other value is as the REST API writes it.
//!
//! | Command | Does |
//! | --- | --- |
//! | `kql-cases FILE...` | Runs these files |
//! | `kql-cases --fill FILE...` | Also writes what each `query` gave after its `----`, for review |
//! | `kql-cases --lines` | Answers each line of standard input, a request as a JSON string, with a line of REST v1 |

mod platform;

use case_files::{Record, Result};
use kql_database::{Request, Version};
use kql_values::{Type, time};
pub use platform::Native;
use std::path::{Path, PathBuf};

/// Gives the failures.
pub fn run_files(files: &[PathBuf], fills: bool) -> Vec<String> {
    case_files::run_files(files, |file: &Path| {
        let mut native = Native::new()?;
        case_files::each_record(file, fills, |record| native.run(record))
    })
}

impl Native {
    fn run(&mut self, record: &mut Record) -> Result<()> {
        match &record.words[..] {
            ["ok"] => drop(self.lines(&record.body, false)?),
            ["query", flags @ ..] => record.expect(self.lines(&record.body, flags == ["types"])?)?,
            ["error", words @ ..] => match self.lines(&record.body, false) {
                Err(error) if error.to_string().contains(&words.join(" ")) => {}
                other => return Err(format!("-- expected the error {}\n-- but got {other:?}", words.join(" ")).into()),
            },
            ["file", name] => {
                drop(self.engine.files.lock().insert(name.to_string(), format!("{}\n", record.body).into()))
            }
            ["advance", span] => self.now += time::parse_span(span).ok_or("that is not a timespan")?,
            ["use", name] => self.current = name.to_string(),
            _ => return Err("that is not a record".into()),
        }
        Ok(())
    }

    pub fn lines(&self, text: &str, has_types: bool) -> Result<Vec<String>> {
        let (request, mut lines) = (Request { text: text.into(), ..Request::default() }, Vec::new());
        for result in self.session().results(&request, Version::Two).map_err(|it| it.to_string())? {
            let title = |it: &(String, Type)| if has_types { format!("{}:{}", it.0, it.1) } else { it.0.clone() };
            lines.push(Vec::from_iter(result.columns.iter().map(title)).join("|"));
            for row in serde_json::from_str::<Vec<Vec<Box<serde_json::value::RawValue>>>>(&result.rows)? {
                let cells = row.iter().zip(&result.columns).map(|(cell, column)| {
                    match serde_json::from_str::<String>(cell.get()) {
                        Ok(text) if column.1 != Type::Dynamic && !text.is_empty() => text.replace('\n', "⏎"),
                        _ => cell.get().into(),
                    }
                });
                lines.push(Vec::from_iter(cells).join("|"));
            }
        }
        Ok(lines)
    }
}

#[cfg(test)]
mod tests;
