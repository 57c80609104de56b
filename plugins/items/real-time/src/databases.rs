//! A KQL database as an item: its parent, and the schema that its definition holds.

use crate::errors::of_kql;
use crate::platform::Sandbox;
use crate::{EVENTHOUSE, eventhouse, results};
use plugin_sdk::catalog::{self, Change, Item, Part};
use plugin_sdk::{Error, ErrorKind, Result, json};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

const PROPERTIES: &str = "DatabaseProperties.json";
const SCHEMA: &str = "DatabaseSchema.kql";
const APPLIED: &str = "applied";

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Payload {
    database_type: DatabaseType,
    parent_eventhouse_item_id: String,
    source_cluster_uri: Option<String>,
    source_database_name: Option<String>,
    invitation_token: Option<String>,
}

#[derive(Deserialize, Serialize)]
enum DatabaseType {
    ReadWrite,
    Shortcut,
}

/// What a client has set, or else the definition's. One that cannot be read has none, so that its item can be listed.
fn property(item: &Item, name: &str) -> Option<String> {
    let text = |all: Option<Value>| Some(all?.get(name)?.as_str()?.to_owned());
    text(item.state().ok()).or_else(|| text(item.json_part(PROPERTIES).ok()?))
}

/// Its eventhouse, or itself if it has none.
pub fn house(item: &Item) -> Item {
    let parent = property(item, "parentEventhouseItemId");
    parent.and_then(|it| catalog::find(Some(&item.workspace_id), &it, EVENTHOUSE).ok()).unwrap_or_else(|| item.clone())
}

/// The id of the eventhouse that its definition names. One that arrives in the same change cannot be found yet.
fn declared_parent(item: &Item) -> Result<Option<String>> {
    let named = declared(item)?.get("parentEventhouseItemId").map(json::text).unwrap_or_default();
    let found = catalog::find(Some(&item.workspace_id), &named, EVENTHOUSE).map(|it| it.id);
    Ok(found.or_else(|_| plugin_sdk::guid(&named)).ok())
}

fn declared(item: &Item) -> Result<serde_json::Map<String, Value>> {
    let read = |text: String| json::read(&json::parse(&text)?);
    item.part_text(PROPERTIES)?.map_or(Ok(Default::default()), read).map_err(|it| it.within(item.file(PROPERTIES)))
}

/// Fails if the definition could not take effect. One that only Muslin cannot run still deploys, and says why when
/// it is used.
pub fn rehearse(item: &Item) -> Result<()> {
    declared(item)?;
    match run_definition(item, true) {
        Err(error) if error.kind == ErrorKind::Unsupported => Ok(()),
        Err(error) if error.kind == ErrorKind::Failed => Err(Error::invalid(error.message)),
        outcome => outcome,
    }
}

pub fn state_after(item: &Item, change: &Change) -> Result<Option<Value>> {
    let Change::Created(given @ Value::Object(_)) = change else {
        change.refuse_payload(item)?;
        let schema = item.part_text(SCHEMA)?.unwrap_or_default();
        if let Some(error) = kql_syntax::script(&schema).err().filter(|it| it.kind == kql_values::ErrorKind::Syntax) {
            return Err(Error::invalid(error.located(&schema)).within(item.file(SCHEMA)));
        }
        let (mut state, house) = (item.state::<serde_json::Map<_, _>>()?, house(item));
        let parent = match change {
            _ if house.id != item.id => Some(house.id),
            Change::Updated(_) => None,
            _ => declared_parent(item)?,
        };
        state.extend(parent.map(|id| ("parentEventhouseItemId".into(), id.into())));
        return Ok(Some(state.into()));
    };
    let mut payload: Payload = json::read(given).map_err(|error| error.within("`creationPayload`"))?;
    if payload.invitation_token.is_some() {
        return Err(Error::unsupported("`invitationToken` is not supported"));
    }
    let id = &payload.parent_eventhouse_item_id;
    let parent = catalog::find(Some(&item.workspace_id), id, EVENTHOUSE).map_err(|error| match error.kind {
        ErrorKind::Denied => error,
        _ => Error::invalid(format!("the workspace has no Eventhouse with the id `{id}`")).with_hint("create it first"),
    })?;
    payload.parent_eventhouse_item_id = parent.id;
    Ok(Some(json!(payload)))
}

pub fn describe(item: &Item) -> Result<Value> {
    let house = house(item);
    let mut properties = eventhouse::addresses(&house);
    properties["databaseType"] = property(item, "databaseType").unwrap_or_else(|| "ReadWrite".into()).into();
    if let Some(parent) =
        Some(house.id).filter(|it| *it != item.id).or_else(|| property(item, "parentEventhouseItemId"))
    {
        properties["parentEventhouseItemId"] = parent.into();
    }
    Ok(properties)
}

/// With its parent, and the schema that commands have given it since.
pub fn current_definition(item: &Item) -> Result<Vec<Part>> {
    let (mut properties, described) = (declared(item)?, describe(item)?);
    let known = ["databaseType", "parentEventhouseItemId"].into_iter();
    properties.extend(known.filter_map(|key| Some((key.to_owned(), described.get(key)?.clone()))));
    let mut fresh = vec![(PROPERTIES, format!("{:#}", Value::from(properties)))];
    // A shortcut has no schema of its own.
    if described["databaseType"] == "ReadWrite" {
        let shown = results::of_script(item, ".show database schema as csl script")?;
        let rows = shown.iter().map(|it| json::read::<Vec<[String; 1]>>(&json::parse(&it.rows)?));
        let commands = rows.collect::<Result<Vec<_>>>()?.concat();
        fresh.push((SCHEMA, commands.iter().map(|[command]| format!("{command}\n\n")).collect()));
    }
    let mut parts = item.parts(|path| fresh.iter().all(|it| it.0 != path))?;
    parts.extend(fresh.into_iter().map(|(path, text)| Part { path: path.into(), content: text.into() }));
    Ok(parts)
}

/// Runs the schema's commands if they have changed, so that what a user has done since stays.
pub fn apply_definition(item: &Item) -> Result<()> {
    run_definition(item, false)
}

fn run_definition(item: &Item, is_rehearsal: bool) -> Result<()> {
    if property(item, "databaseType").is_some_and(|it| it != "ReadWrite") {
        return Err(Error::unsupported(format!(
            "`{}` is a shortcut to another database, and that is not supported",
            item.name
        )));
    }
    let period = property(item, "oneLakeStandardStoragePeriod");
    let days =
        period.as_deref().map(|it| it.strip_prefix('P').and_then(|it| it.strip_suffix('D')?.parse::<u32>().ok()));
    let days = days.map(|it| {
        it.ok_or_else(|| {
            Error::invalid("`oneLakeStandardStoragePeriod` must be in days, as `P365D` is")
                .within(item.file(PROPERTIES))
        })
    });
    let retention = days
        .transpose()?
        .map(|it| format!(".alter-merge database policy retention softdelete = {it}d"))
        .unwrap_or_default();
    let schema = item.part_text(SCHEMA)?.unwrap_or_default();
    if schema.is_empty() && retention.is_empty() {
        return Ok(());
    }
    let sandbox = if is_rehearsal { Sandbox::rehearsing(item) } else { Sandbox::preparing(item) }?;
    let (session, digest) = (sandbox.session(item), hex::encode(Sha256::digest(format!("{retention}{schema}"))));
    let apply = || match session.note::<String>(APPLIED)? {
        Some(applied) if applied == digest => Ok(()),
        _ => session
            .apply(&retention)
            .and_then(|()| session.apply(&schema))
            .and_then(|()| session.set_note(APPLIED, &digest)),
    };
    let outcome = if is_rehearsal { session.rehearsing(apply) } else { session.writing(apply) };
    outcome.map_err(|error| of_kql(error).within(item.file(SCHEMA)))
}
