//! The items and connections that an activity's settings name outright. One that an expression gives is unknown.

use crate::definition::Activity;
use crate::setting::Setting;
use plugin_sdk::checks::{Need, Reference, Report, Source};

/// A setting that names an item, and that item's type. Such an activity's connection only says who runs the item.
const CALLEES: [(&[&str], &str); 7] = [
    (&["copyJobId"], "CopyJob"),
    (&["dataflowId"], "Dataflow"),
    (&["datasetId"], "SemanticModel"),
    (&["notebookId"], "Notebook"),
    (&["pipeline", "referenceName"], "DataPipeline"),
    (&["pipelineId"], "DataPipeline"),
    (&["sparkJobDefinitionId"], "SparkJobDefinition"),
];

/// A setting that holds text for a store, and what goes before that.
const QUERIES: [(&str, &str); 6] = [
    ("command", ""),
    ("preCopyScript", ""),
    ("query", ""),
    ("sqlReaderQuery", ""),
    ("sqlReaderStoredProcedureName", "EXEC "),
    ("storedProcedureName", "EXEC "),
];

const SERVICES: [&str; 2] = ["linkedService", "connectionSettings"];

impl Setting {
    fn get(&self, path: &[&str]) -> Option<&Self> {
        path.iter().try_fold(self, |setting, key| match setting {
            Self::Object(fields) => fields.iter().find(|it| it.0.eq_ignore_ascii_case(key)).map(|it| &it.1),
            _ => None,
        })
    }

    fn text(&self, path: &[&str]) -> Option<&str> {
        if let Self::Constant(value) = self.get(path)? { value.as_str() } else { None }
    }
}

/// `at` is the activity's offset in the source.
pub fn of_activity(activity: &Activity, settings: &Setting, (source, at): (&Source, usize), report: &mut Report) {
    report.needs.push((source.at(at), Need::Activity(activity.activity_type.clone())));
    if plugin_sdk::jobs::traits_of(&activity.activity_type).ignores_connection {
        return;
    }
    let Some((path, item_type)) = CALLEES.iter().find(|it| settings.get(it.0).is_some()) else {
        return of_stores(settings, (&activity.activity_type, &[]), (source, at), report);
    };
    if let Some((id, workspace)) = settings.text(path).zip(workspace(settings)) {
        report.needs_item(source.near(at, id), workspace, id, &[item_type], Some(&activity.name));
    }
}

/// `None` if an expression gives it.
fn workspace(holder: &Setting) -> Option<Option<&str>> {
    let key = ["workspaceId", "groupId"].into_iter().find(|it| holder.get(&[it]).is_some());
    key.map_or(Some(None), |key| holder.text(&[key]).map(Some))
}

fn item_types(store_type: &str) -> &'static [&'static str] {
    match store_type.to_ascii_lowercase().as_str() {
        "lakehouse" => &["Lakehouse"],
        "fabricsqldatabase" => &["SQLDatabase"],
        kind if kind.contains("kusto") => &["KQLDatabase"],
        _ => &["Warehouse", "SQLDatabase", "SQLEndpoint", "Lakehouse"],
    }
}

/// The text that these settings send to their store, each after the name of its setting. A script with parameters
/// would not bind alone.
fn queries(holder: &Setting) -> Vec<(&'static str, String)> {
    let mut all = Vec::new();
    for settings in
        [Some(holder), holder.get(&["source"]).filter(|_| holder.get(&["sink"]).is_none())].into_iter().flatten()
    {
        all.extend(QUERIES.iter().filter_map(|(key, verb)| {
            Some((*key, format!("{verb}{}", settings.text(&[key]).filter(|it| !it.trim().is_empty())?)))
        }));
    }
    if let Some(Setting::Array(scripts)) = holder.get(&["scripts"]) {
        let plain = scripts.iter().filter(|it| it.get(&["parameters"]).is_none());
        all.extend(plain.filter_map(|it| Some(("scripts", it.text(&["text"])?.to_owned()))));
    }
    all
}

/// At any depth. `user` is the type of the nearest dataset, or else of the activity. `sent` are the queries above it.
fn of_stores(
    holder: &Setting,
    (user, sent): (&str, &[(&'static str, String)]),
    (source, at): (&Source, usize),
    report: &mut Report,
) {
    let Setting::Object(fields) = holder else { return };
    let user = holder.text(&["typeProperties", "location", "type"]).or(holder.text(&["type"])).unwrap_or(user);
    let own = queries(holder);
    let service = SERVICES.iter().find_map(|it| holder.get(&[it]));
    let inside = |path: &[&str]| service.and_then(|it| it.text(path));
    match service
        .and_then(|it| it.get(&["properties", "typeProperties"]))
        .filter(|it| it.get(&["artifactId"]).is_some())
    {
        Some(item) => {
            if let Some((id, workspace)) = item.text(&["artifactId"]).zip(workspace(item)) {
                let types = item_types(inside(&["properties", "type"]).unwrap_or_default());
                report.needs_item(source.near(at, id), workspace, id, types, inside(&["name"]));
                let item_types = Vec::from_iter(types.iter().map(|it| (*it).to_owned()));
                let target =
                    Reference { workspace: workspace.map(Into::into), item: id.into(), item_types, name: None };
                let need =
                    |(key, text): &(&str, String)| (source.near(at, key), Need::Query((target.clone(), text.clone())));
                report.needs.extend(sent.iter().chain(&own).map(need));
            }
        }
        None => {
            let named = holder.text(&["externalReferences", "connection"]);
            let named = named.or(holder.text(&["linkedServiceName", "referenceName"]));
            let named = named.or(inside(&["properties", "externalReferences", "connection"])).or(inside(&["name"]));
            let need = |name: &str| (source.near(at, name), Need::Connection((name.into(), user.into())));
            report.needs.extend(named.filter(|it| !it.is_empty()).map(need));
        }
    }
    for (key, inner) in fields.iter().filter(|it| !SERVICES.contains(&it.0.as_str()) && it.0 != "body") {
        of_stores(inner, (user, if key == "datasetSettings" { &own } else { &[] }), (source, at), report);
    }
}
