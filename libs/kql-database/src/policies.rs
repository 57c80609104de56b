//! Policies. Retention, update and streaming ingestion take effect. Those that only tune a cluster are kept and shown.

use crate::catalog::{Body, Entity};
use crate::{Report, Session};
use kql_syntax::ast::Options;
use kql_syntax::command::{Class, Verb};
use kql_values::{Error, Result, Type, Value, time};
use serde_json::{Value as Json, json};

/// Each with the name that Kusto shows.
const POLICIES: [(&str, &str); 13] = [
    ("retention", "RetentionPolicy"),
    ("update", "UpdatePolicy"),
    ("streamingingestion", "StreamingIngestionPolicy"),
    ("caching", "CachingPolicy"),
    ("ingestionbatching", "IngestionBatchingPolicy"),
    ("ingestiontime", "IngestionTimePolicy"),
    ("encoding", "EncodingPolicy"),
    ("merge", "ExtentsMergePolicy"),
    ("mirroring", "MirroringPolicy"),
    ("partitioning", "DataPartitioningPolicy"),
    ("query_acceleration", "QueryAccelerationPolicy"),
    ("roworder", "RowOrderPolicy"),
    ("sharding", "DataShardingPolicy"),
];

pub struct Update {
    pub source: String,
    pub query: String,
    pub is_transactional: bool,
}

/// Those that are enabled.
pub fn updates(target: &Entity) -> Vec<Update> {
    let update = |policy: &Json| {
        let (text, flag) = (
            |name| setting(policy, name).text().into_owned(),
            |name| setting(policy, name).convert(Type::Bool) == true.into(),
        );
        flag("IsEnabled").then(|| Update {
            source: text("Source"),
            query: text("Query"),
            is_transactional: flag("IsTransactional"),
        })
    };
    target.policies.get("update").and_then(Json::as_array).into_iter().flatten().filter_map(update).collect()
}

fn setting(policy: &Json, name: &str) -> Value {
    let found = policy.as_object().into_iter().flatten().find(|it| it.0.eq_ignore_ascii_case(name));
    found.and_then(|it| serde_json::from_value(it.1.clone()).ok()).unwrap_or_default()
}

pub fn shown_name(policy: &str) -> Result<&'static str> {
    let found = POLICIES.iter().find(|it| it.0.eq_ignore_ascii_case(policy));
    Ok(found.ok_or_else(|| Error::unsupported(format_args!("the policy '{policy}'")))?.1)
}

/// Of a policy that is written as settings, such as `softdelete = 30d`.
fn from_settings(settings: &Options) -> Json {
    let entries = settings.0.iter().flat_map(|(name, value)| match name.as_str() {
        "softdelete" => vec![("SoftDeletePeriod", json!(value))],
        "recoverability" => vec![(
            "Recoverability",
            json!(if value.text().eq_ignore_ascii_case("enabled") { "Enabled" } else { "Disabled" }),
        )],
        "hot" => vec![("DataHotSpan", json!({ "Value": value })), ("IndexHotSpan", json!({ "Value": value }))],
        "hotdata" => vec![("DataHotSpan", json!({ "Value": value }))],
        "hotindex" => vec![("IndexHotSpan", json!({ "Value": value }))],
        "enable" | "true" | "disable" | "false" => {
            vec![("IsEnabled", json!(["enable", "true"].contains(&name.as_str())))]
        }
        other => vec![(other, json!(value))],
    });
    Json::from_iter(entries)
}

impl Session<'_> {
    /// The entity that holds a policy, and the policy's key there.
    fn holder(&self, class: Class, name: &str, policy: &str) -> Result<(Entity, String)> {
        shown_name(policy)?;
        match name.split_once('.').filter(|_| class == Class::Column) {
            Some((table, column)) => {
                let mut entity = self.get(Class::Table, table)?;
                entity.table_mut()?.column_mut(column)?;
                Ok((entity, format!("{policy}.{column}")))
            }
            None => Ok((self.get(class, name)?, policy.to_lowercase())),
        }
    }

    pub(crate) fn set_policy(
        &self,
        verb: Verb,
        (class, name): (Class, &str),
        policy: &str,
        text: Option<&str>,
        settings: &Options,
    ) -> Result<Report> {
        let (mut entity, key) = self.holder(class, name, policy)?;
        let parse = |text| {
            serde_json::from_str(text).map_err(|error| Error::semantic(format_args!("The policy is not JSON: {error}")))
        };
        let given = text.map_or_else(|| Ok(from_settings(settings)), parse)?;
        match (entity.policies.get_mut(&key).filter(|_| verb == Verb::AlterMerge), given) {
            (Some(Json::Object(old)), Json::Object(new)) => old.extend(new),
            (Some(Json::Array(old)), Json::Array(new)) => old.extend(new),
            (_, given) => drop(entity.policies.insert(key.clone(), given)),
        }
        let period = setting(&entity.policies[&key], "SoftDeletePeriod");
        if key == "update" {
            self.check_updates(&entity)?;
        } else if !period.is_null() && period.convert(Type::TimeSpan).as_long().is_none_or(|it| it < 0) {
            return Err(Error::semantic("SoftDeletePeriod must be a timespan of zero or more"));
        }
        self.save(&entity)?;
        self.show_policy(class, name, policy)
    }

    fn check_updates(&self, target: &Entity) -> Result<()> {
        let is_whole = |it: &Json| ["Source", "Query"].iter().all(|name| !setting(it, name).is_empty());
        if !target.policies["update"].as_array().is_some_and(|all| all.iter().all(is_whole)) {
            return Err(Error::semantic("An update policy is an array of objects, each with a Source and a Query"));
        }
        let (mut pending, mut seen) = (updates(target), Vec::new());
        for Update { query, .. } in &pending {
            let mut binder = self.binder();
            binder.is_dry = true;
            self.policy_rows(&mut binder, target, query).err().filter(|_| !binder.is_guessing).map_or(Ok(()), Err)?;
        }
        while let Some(Update { source, .. }) = pending.pop() {
            if source == target.name {
                return Err(Error::semantic(format_args!("The update policies of '{source}' would form a circle")));
            }
            if !seen.contains(&source) {
                pending.extend(updates(&self.get(Class::Table, &source)?));
                seen.push(source);
            }
        }
        Ok(())
    }

    pub(crate) fn delete_policy(&self, class: Class, name: &str, policy: &str) -> Result<Report> {
        let (mut entity, key) = self.holder(class, name, policy)?;
        entity.policies.remove(&key);
        self.save(&entity)?;
        self.show_policy(class, name, policy)
    }

    pub(crate) fn show_policy(&self, class: Class, pattern: &str, policy: &str) -> Result<Report> {
        let names = if pattern.contains('*') {
            self.all(class)?.into_iter().map(|it| it.name).filter(|it| kql_query::is_like(it, pattern)).collect()
        } else {
            vec![pattern.to_owned()]
        };
        let row = |name: &String| {
            let (entity, key) = self.holder(class, name, policy)?;
            let own = if class == Class::Database { String::new() } else { format!(".[{}]", name.replace('.', "].[")) };
            let text = entity.policies.get(&key).map_or("null".into(), |it| format!("{it:#}"));
            Ok(vec![
                shown_name(policy)?.into(),
                format!("[{}]{own}", self.database.name).into(),
                text.into(),
                "".into(),
                format!("{class:?}").into(),
            ])
        };
        Ok(Report::new(
            "PolicyName EntityName Policy ChildEntities EntityType",
            names.iter().map(row).collect::<Result<Vec<_>>>()?,
        ))
    }

    /// The entity's own, or else its database's.
    pub(crate) fn policy(&self, database: &str, entity: &Entity, name: &str) -> Result<Option<Json>> {
        let inherited = || Ok(self.lookup(database, Class::Database, "")?.and_then(|mut it| it.policies.remove(name)));
        entity.policies.get(name).map_or_else(inherited, |it| Ok(Some(it.clone())))
    }

    /// The earliest ingestion time that a table still shows.
    pub(crate) fn kept_since(&self, database: &str, table: &Entity) -> Result<Option<i64>> {
        let period = self
            .policy(database, table, "retention")?
            .and_then(|it| setting(&it, "SoftDeletePeriod").convert(Type::TimeSpan).as_long());
        Ok(period.map(|it| self.platform.now().saturating_sub(it) + 1).filter(|it| *it > -time::EPOCH))
    }

    /// Once a day, frees the rows that retention hides.
    pub(crate) fn purge(&self, entity: &mut Entity) -> Result<()> {
        let (since, now) = (self.kept_since(&self.database.id, entity)?, self.platform.now());
        let (Some(since), Body::Table(table)) = (since, &mut entity.body) else { return Ok(()) };
        if now - table.purged_at < time::DAY {
            return Ok(());
        }
        let (mut binder, query) =
            (self.binder(), format!("T | where ingestion_time() < datetime({})", time::date_time_text(since)));
        let all = binder.read(&self.relation(table, None)?)?;
        let old = binder.template(&query, &self.scope().with_table("T", all))?;
        binder.delete(old, table.id)?;
        table.purged_at = now;
        self.save(entity)
    }
}
