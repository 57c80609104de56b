//! Example questions with their queries. A query is checked against the source each time that it is shown.

use crate::sources::Source;
use crate::stage::document;
use plugin_sdk::json::without_nulls;
use plugin_sdk::routes::{Reply, Request};
use plugin_sdk::{Error, Result, json, queries};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const MAX_FEWSHOTS: usize = 100;

#[derive(Default, Deserialize, Serialize)]
struct Fewshot {
    id: String,
    question: String,
    query: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Update {
    question: Option<String>,
    query: Option<String>,
}

fn invalid(message: impl std::fmt::Display) -> Error {
    Error::invalid(message).with_code("InvalidRequest")
}

impl Fewshot {
    fn update(&mut self, Update { question, query }: Update) -> Result<()> {
        self.question = question.unwrap_or(std::mem::take(&mut self.question));
        self.query = query.or(self.query.take());
        if self.question.trim().is_empty() { Err(invalid("an example needs a `question`")) } else { Ok(()) }
    }

    /// Binds the query, and changes no data whatever its text.
    fn check(&self, source: &Source) -> Result<()> {
        let query =
            self.query.as_deref().filter(|it| !it.trim().is_empty()).ok_or_else(|| invalid("it has no query"))?;
        require_examples(source)?;
        let item = item_schema::endpoint(&source.item()?)?;
        if item.item_type == "KQLDatabase" {
            if kql_syntax::is_command(query) {
                return Err(invalid("it is a command, and not a query"));
            }
            return queries::run(&item.id, &format!("{}\n| take 0", query.trim_end().trim_end_matches(';'))).map(drop);
        }
        let text = format!("EXEC sp_describe_first_result_set N'{}'", query.replace('\'', "''"));
        match queries::run(&item.id, &text)?.pages::<Value>().next().transpose()?.is_some_and(|it| !it.is_empty()) {
            true => Ok(()),
            false => Err(invalid("it has no result")),
        }
    }

    fn shown(&self, source: &Source) -> Value {
        let status = match self.check(source) {
            Ok(()) => json!({"value": "Valid"}),
            Err(error) => json!({"value": "Invalid", "reason": error.message}),
        };
        without_nulls(
            json!({"id": self.id, "question": self.question, "query": self.query, "validationStatus": status}),
        )
    }
}

fn require_examples(source: &Source) -> Result<()> {
    match source.kind()?.0 {
        "SemanticModel" => Err(invalid("a semantic model takes no example queries")),
        item_type if item_schema::has_tables(item_type) => Ok(()),
        item_type => {
            Err(Error::unsupported(format!("example queries for the item type {item_type} are not supported")))
        }
    }
}

pub fn handle(route: &str, request: &Request, source: &Source) -> Result<Reply> {
    let path = format!("{}fewshots.json", source.folder);
    let mut saved = source.stage.read(&path)?.unwrap_or_else(|| document("fewShots/1.0.0", json!({})));
    let mut all =
        json::read::<Option<Vec<Fewshot>>>(&saved["fewShots"]).map_err(|it| it.within(&path))?.unwrap_or_default();
    let place = |all: &[Fewshot]| {
        let id = request.id("fewshot")?;
        let missing = || Error::not_found(format!("the data source has no example `{id}`")).with_code("ItemNotFound");
        all.iter().position(|it| it.id.eq_ignore_ascii_case(&id)).ok_or_else(missing)
    };
    let changed = match route {
        "fewshots" => return Ok(Reply::list(all.iter().map(|it| it.shown(source)))),
        "fewshot" => return Ok(Reply::of(all[place(&all)?].shown(source))),
        "add-fewshot" if all.len() >= MAX_FEWSHOTS => {
            return Err(invalid(format!("a data source has up to {MAX_FEWSHOTS} examples")));
        }
        "add-fewshot" => {
            require_examples(source)?;
            all.push(Fewshot { id: plugin_sdk::new_guid(), ..Fewshot::default() });
            all.last_mut()
        }
        "update-fewshot" => place(&all).map(|at| all.get_mut(at))?,
        "delete-fewshot" => {
            all.remove(place(&all)?);
            None
        }
        "delete-fewshots" => {
            all.clear();
            None
        }
        _ => return Err(request.unknown_route()),
    };
    let shown = changed.map(|it| it.update(request.read()?).map(|()| it.shown(source))).transpose()?;
    saved["fewShots"] = json!(all);
    source.stage.write(&path, &saved).map(|()| Reply::of(shown))
}
