//! A queryset: tabs of queries, each against one of its data sources.

use crate::{DATABASE, results};
use kql_database::Written;
use plugin_sdk::catalog::{self, Item};
use plugin_sdk::{Error, Result, json};
use serde::Deserialize;
use serde_json::Value;

pub const FILE: &str = "RealTimeQueryset.json";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Definition {
    queryset: Queryset,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Queryset {
    data_sources: Vec<Source>,
    tabs: Vec<Tab>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Source {
    id: String,
    database_item_id: Option<String>,
    #[serde(alias = "databaseName")]
    database_item_name: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Tab {
    id: String,
    title: String,
    content: String,
    data_source_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Parameters {
    tab: Option<String>,
}

fn read(item: &Item) -> Result<Queryset> {
    Ok(item.json_part::<Definition>(FILE)?.unwrap_or_default().queryset)
}

/// A tab with no title has its id.
pub fn titles(item: &Item) -> Result<Vec<String>> {
    Ok(read(item)?.tabs.into_iter().map(|it| if it.title.is_empty() { it.id } else { it.title }).collect())
}

/// Its text, and the id and the name of its database.
pub fn tab(item: &Item, title: &str) -> Result<(String, Vec<String>)> {
    let Queryset { data_sources, tabs } = read(item)?;
    let Some(tab) = tabs.iter().find(|it| it.id == title || it.title.eq_ignore_ascii_case(title.trim())) else {
        return Err(Error::invalid(format!("`{}` has no tab `{title}`", item.name))
            .with_hint(format!("its tabs are {:?}", titles(item)?)));
    };
    let source = data_sources.iter().find(|it| tab.data_source_id.as_ref().is_none_or(|id| *id == it.id));
    let references = source.into_iter().flat_map(|it| [&it.database_item_id, &it.database_item_name]).flatten();
    Ok((tab.content.clone(), references.cloned().collect()))
}

pub fn database(references: &[String]) -> Result<Item> {
    let found = references.iter().map(|it| catalog::find(None, it, DATABASE));
    let found = found.reduce(|first, next| first.or_else(|error| next.map_err(|_| error)));
    found.unwrap_or_else(|| Err(Error::invalid("it names no database")))
}

pub fn results(item: &Item, title: &str) -> Result<Vec<Written>> {
    let (content, references) = tab(item, title)?;
    let run = |database: Item| {
        queries(&content).iter().map(|it| results::of_script(&database, it)).collect::<Result<Vec<_>>>()
    };
    Ok(database(&references)
        .and_then(run)
        .map_err(|error| error.within(format_args!("the tab `{title}`")))?
        .into_iter()
        .flatten()
        .collect())
}

/// The rows of each tab's last result, by its title.
pub fn run(item: &Item, parameters: &Value) -> Result<Value> {
    let chosen = json::read::<Parameters>(parameters)?.tab.map_or_else(|| titles(item), |it| Ok(vec![it]))?;
    chosen
        .into_iter()
        .map(|title| Ok((title.clone(), results(item, &title)?.last().map(results::objects).transpose()?)))
        .collect()
}

/// As in the editor, blank lines separate queries, unless the whole text is one.
pub fn queries(content: &str) -> Vec<String> {
    if kql_syntax::query(content).is_ok() {
        return Vec::from_iter(kql_syntax::query(content).is_ok_and(|it| !it.is_empty()).then(|| content.into()));
    }
    let (lines, mut all, mut start) = (Vec::from_iter(content.lines()), Vec::new(), 0);
    for block in lines.split(|it| it.trim().is_empty()) {
        let text = "\n".repeat(start) + &block.join("\n");
        all.extend((!kql_syntax::query(&text).is_ok_and(|it| it.is_empty())).then_some(text));
        start += block.len() + 1;
    }
    all
}
