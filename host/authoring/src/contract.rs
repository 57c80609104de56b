//! What every plugin of a kind must do, whatever it is for.
//!
//! A check that needs settings that work borrows those of the first of the author's cases that is meant to succeed.

use crate::cases::{self, Case, Role};
use crate::trial::{BROKEN, address, patiently};
use crate::{Trial, Verdict};
use muslin_catalog::Item;
use muslin_error::{Error, ErrorKind, Result};
use muslin_loader::Json;
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::sync::Arc;

impl Trial<'_> {
    /// Returns whether the plugin can be called at all.
    pub(crate) async fn check_contract(&self, report: &mut impl FnMut(&str, Verdict)) -> bool {
        let loaded = self.call.load(&self.stage.manifest.name).await;
        let is_loaded = loaded.is_ok();
        report("it loads", loaded.into());
        report("its exports match its manifest", self.check_exports().into());
        for (role, name) in cases::types(&self.stage.manifest) {
            let mut report = |check: &str, verdict| report(&format!("{name}: {check}"), verdict);
            report("it has a valid schema", self.check_schema(name).into());
            let Some((index, sample)) = self.sample(role, name).filter(|_| is_loaded) else { continue };
            // Without a case, the settings are empty and may well be refused.
            let leniently = |result: Result<()>| match result {
                Err(error) if index >= self.stage.authors_cases && !is_crash(&error) => {
                    Verdict::Skipped(format!("no case has settings that work: {}", error.message))
                }
                result => result.into(),
            };
            report("bad settings fail cleanly", self.check_bad_settings(index, sample).await.into());
            match role {
                Role::Activity => {
                    report("its output is a JSON object", leniently(self.perform(index, sample).await.map(drop)))
                }
                Role::Store => {
                    report("its rows read to the end", leniently(self.perform(index, sample).await.map(drop)));
                    report(
                        "its rows can be abandoned",
                        leniently(patiently(self.call.abandon(address(index, sample))).await),
                    );
                }
                Role::Item => {
                    let admitted = patiently(async { self.admit(&self.item(index, sample)?).await.map(drop) });
                    report("it accepts, prepares and describes an item", leniently(admitted.await));
                }
            }
        }
        is_loaded
    }

    fn sample(&self, role: Role, name: &str) -> Option<(usize, &Case)> {
        let fits = |case: &Case| {
            case.role == role && case.type_name == name && !case.expects_failure() && case.write.is_none()
        };
        self.stage.cases.iter().enumerate().find(|(_, case)| fits(case))
    }

    fn check_exports(&self) -> Result<()> {
        let exported =
            self.stage.exports.iter().filter_map(|name| name.strip_prefix("muslin:plugin/")?.split('@').next());
        let (exported, needed) =
            (BTreeSet::from_iter(exported), BTreeSet::from_iter(crate::build::interfaces(&self.stage.manifest)));
        match exported == needed {
            true if needed.is_empty() => Err(Error::failed("plugin.toml provides nothing")),
            true => Ok(()),
            false => Err(Error::failed(format!("it exports {exported:?}, and plugin.toml calls for {needed:?}"))),
        }
    }

    fn check_schema(&self, name: &str) -> Result<()> {
        let schema = self.stage.manifest.settings.get(name).ok_or_else(|| {
            Error::failed("it has none").with_hint(format!("add a JSON Schema to plugin.toml, as [settings.{name}]"))
        })?;
        schema.compile().map(drop)
    }

    /// What the schema lets through reaches the plugin, which may accept it or refuse it.
    async fn check_bad_settings(&self, index: usize, sample: &Case) -> Result<()> {
        let schema = self.stage.manifest.settings.get(&sample.type_name);
        for settings in spoiled(&sample.settings.0, schema.map_or(&Value::Null, |schema| &schema.document)) {
            // An activity gets no connection, since it might change something there.
            let connection = sample.connection.clone().filter(|_| sample.role == Role::Store);
            let case = Case { settings: Json(settings.clone()), connection, ..sample.clone() };
            let result = match case.role {
                Role::Activity => self.perform(index, &case).await.map(drop),
                Role::Store => patiently(self.call.abandon(address(index, &case))).await,
                Role::Item => {
                    let settings = settings.as_object().cloned().unwrap_or_default();
                    let item = Arc::new(Item { settings, ..Item::clone(&*self.item(index, &case)?) });
                    patiently(self.call.host.prepare(&self.call.actor, &item)).await.map(drop)
                }
            };
            if let Some(crash) = result.err().filter(is_crash) {
                let hint = "refuse such settings in the schema in plugin.toml, or with an error of the SDK's";
                return Err(crash.within(format!("with the settings {settings}")).with_hint(hint));
            }
        }
        Ok(())
    }
}

fn is_crash(error: &Error) -> bool {
    error.code == BROKEN || error.code == "PluginLimitExceeded" || error.kind == ErrorKind::Cancelled
}

/// No settings at all, and the good ones with each in turn left out, null or of an unlikely type.
fn spoiled(good: &Value, schema: &Value) -> Vec<Value> {
    let good = good.as_object().cloned().unwrap_or_default();
    let declared = schema["properties"].as_object().into_iter().flat_map(|properties| properties.keys());
    let mut all = vec![json!({})];
    for key in BTreeSet::from_iter(good.keys().chain(declared)) {
        for value in [None, Some(Value::Null), Some(json!([[]]))] {
            let mut settings = good.clone();
            match value {
                Some(value) => settings.insert(key.clone(), value),
                None => settings.remove(key),
            };
            if settings != good && !settings.is_empty() {
                all.push(settings.into());
            }
        }
    }
    all
}
