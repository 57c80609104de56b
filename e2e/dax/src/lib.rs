//! Runs DAX natively, on the engine itself, with no plugin and no server.
//!
//! A file in `cases/` is a list of records with a blank line after each. It runs at 2026-01-15 12:00 UTC. A line that
//! starts with `#` between records is a comment.
//!
//! | Record | Does |
//! | --- | --- |
//! | `model NAME` | Adds the TMDL file of that name in `models/` to the model |
//! | `file NAME` | Adds the lines after it to the model, as a TMDL file |
//! | `as [USER ROLE...]` | Asks the queries after it as that reader |
//! | `query` | The lines after it must give those after `----`: each result's column names, and then its rows |
//! | `error TEXT` | They must fail with a message that contains TEXT |
//!
//! Cells stand between `|`, as the REST API writes them. `dax-cases [--fill] FILE...` runs files, and with `--fill` it
//! writes what each `query` gave after its `----`, for review.

use case_files::{Engine, Record, Result};
use dax_query::{Answer, Database, Opened, Platform, Reader};
use dax_values::Value;
use relational::store::{Connection, Space};
use std::path::{Path, PathBuf};
use tabular_model::{Model, Table};

pub struct Native {
    connection: muslin_managed::Connection,
    _engine: Engine,
    files: Vec<(String, String)>,
    user: Vec<String>,
    pub max_unpruned: Option<usize>,
}

/// Gives the failures.
pub fn run_files(files: &[PathBuf], fills: bool) -> Vec<String> {
    case_files::run_files(files, |file: &Path| {
        let mut native = Native::new()?;
        case_files::each_record(file, fills, |record| native.run(record))
    })
}

impl Native {
    pub fn new() -> Result<Self> {
        let engine = Engine::new()?;
        let connection = engine.connect().0;
        connection.begin().map_err(|it| format!("{it:?}"))?;
        Ok(Self { connection, _engine: engine, files: Vec::new(), user: Vec::new(), max_unpruned: None })
    }

    pub fn add(&mut self, name: &str, tmdl: String) {
        self.files.push((name.into(), tmdl));
    }

    pub fn query(&self, text: &str) -> Result<Vec<Answer>> {
        let model: Model = serde_json::from_value(tabular_model::from_tmdl(&self.files)?["model"].take())?;
        let roles = (0..model.roles.len()).filter(|it| self.user.contains(&model.roles[*it].name)).collect();
        let reader = Reader { name: self.user.first().cloned().unwrap_or_default(), id: String::new(), roles };
        let mut database = Database::new(Database::new(model, self)?.complete()?, self)?;
        database.max_unpruned = self.max_unpruned.unwrap_or(database.max_unpruned);
        database.adopt(&self.files.len().to_string())?;
        Ok(database.query(text, &reader)?)
    }

    fn run(&mut self, record: &mut Record) -> Result<()> {
        match &record.words[..] {
            ["model", name] => self
                .add(name, std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("models").join(name))?),
            ["file", name] => self.add(name, record.body.clone()),
            ["as", user @ ..] => self.user = user.iter().map(|it| it.to_string()).collect(),
            ["query"] => record.expect(self.query(&record.body)?.iter().flat_map(lines).collect())?,
            ["error", words @ ..] => match self.query(&record.body).map(|it| Vec::from_iter(it.iter().flat_map(lines)))
            {
                Err(error) if error.to_string().contains(&words.join(" ")) => {}
                other => return Err(format!("-- expected the error {}\n-- but got {other:?}", words.join(" ")).into()),
            },
            _ => return Err("that is not a record".into()),
        }
        Ok(())
    }
}

fn lines(answer: &Answer) -> Vec<String> {
    let cell = |value: &Value| match dax_query::json(value) {
        serde_json::Value::String(text) if !text.is_empty() => text.replace("T00:00:00", ""),
        other => other.to_string(),
    };
    let rows = answer.rows.iter().map(|row| Vec::from_iter(row.iter().map(cell)).join("|"));
    [answer.columns.join("|")].into_iter().chain(rows).collect()
}

impl Platform for Native {
    fn store(&self) -> &dyn Connection {
        &self.connection
    }

    fn space(&self) -> Space {
        Space::Temporary
    }

    fn is_live(&self, _: &Table) -> bool {
        false
    }

    fn open(&self, table: &Table) -> dax_values::Result<Vec<Opened>> {
        Err(dax_values::Error::failed(format_args!("'{}' must be a calculated table here.", table.name)))
    }

    fn now(&self) -> i64 {
        1_768_478_400 * relational::TICKS_PER_SECOND
    }

    fn random(&self) -> u64 {
        std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), 0)
    }

    fn is_cancelled(&self) -> bool {
        false
    }
}

#[cfg(test)]
mod tests;
