//! Finds what is wrong with a pipeline without running it, and lists its steps.

mod needs;

use crate::definition::{Action, Activity, ActivityId, Body, Definition, FILE};
use crate::names;
use crate::setting::{INVALID_TEMPLATE, Setting};
use crate::value_type::ValueType;
use pipeline_expression::Reference;
use plugin_sdk::catalog::{self, Item};
use plugin_sdk::checks::{Branch, Report, Source, Step};
use plugin_sdk::{Error, ErrorKind, Result};
use serde_json::json;
use std::collections::HashSet;

/// Fabric's, with those inside containers.
const MAX_ACTIVITIES: usize = 120;

struct Walk<'a> {
    definition: &'a Definition,
    source: &'a Source,
    report: &'a mut Report,
}

pub fn check(item: &Item, report: &mut Report) -> Result<()> {
    let source = Source::read(item, FILE)?;
    let definition = match Definition::load(item) {
        Err(error) if error.kind == ErrorKind::Invalid => return Err(error),
        Err(error) => {
            refused(&source, error, report);
            return Ok(());
        }
        Ok(definition) => definition,
    };
    if let Err(error) = definition.check_runnable() {
        refused(&source, error, report);
    }
    if definition.body.ids.len() > MAX_ACTIVITIES {
        let message = format!("it has {} activities, and Fabric allows {MAX_ACTIVITIES}", definition.body.ids.len());
        report.error("too-many-activities", source.at(0), message, "move some into a child pipeline");
    }
    for (alias, variable) in &definition.library_variables {
        let place = source.near(source.text.find("\"libraryVariables\": ").unwrap_or(0), &format!("\"{alias}\""));
        let library = catalog::find(None, &variable.library_name, "VariableLibrary");
        match (library.and_then(|it| it.properties::<serde_json::Value>()), variable.value()) {
            (Ok(_), Err(error)) => report.failure("bad-library-variable", place, error, "correct it, or the library"),
            _ => report.needs_item(place, None, &variable.library_name, &["VariableLibrary"], None),
        }
    }
    Walk { definition: &definition, source: &source, report }.body(&definition.body, &HashSet::new(), false);
    Ok(())
}

/// It is placed at the innermost activity that its message names.
fn refused(source: &Source, error: Error, report: &mut Report) {
    const CODES: [(&str, &str); 4] = [
        ("forms a cycle", "dependency-cycle"),
        ("cannot be nested", "nesting-limit"),
        ("has the same name", "duplicate-activity"),
        ("no activity beside it", "unknown-activity"),
    ];
    let known = CODES.iter().find(|it| error.message.contains(it.0)).map_or("invalid-definition", |it| it.1);
    let code = if error.code == INVALID_TEMPLATE { "bad-expression" } else { known };
    let after = error.message.split_once("a cycle: `").or(error.message.rsplit_once(": activity `"));
    let name = after.and_then(|it| it.1.split('`').next()).unwrap_or_default();
    report.failure(
        code,
        source.at(source.field("name", name)),
        error,
        "correct it, since Fabric would refuse to save it",
    );
}

impl Action {
    fn settings(&self) -> Vec<&Setting> {
        match self {
            Self::Inactive { .. } => Vec::new(),
            Self::SetVariable { value, .. } | Self::AppendVariable { value, .. } => vec![value],
            Self::SetReturnValue { entries: only } | Self::ForEach { items: only, .. } => vec![only],
            Self::If { condition: only, .. } | Self::Switch { on: only, .. } => vec![only],
            Self::Filter { items: first, condition: second }
            | Self::Until { condition: first, timeout: second, .. }
            | Self::Job { settings: first, policy: second } => vec![first, second],
        }
    }

    fn bodies(&self) -> Vec<&Body> {
        match self {
            Self::If { if_true, if_false, .. } => vec![if_true, if_false],
            Self::Switch { cases, default, .. } => cases.values().chain([default]).collect(),
            Self::ForEach { body, .. } | Self::Until { body, .. } => vec![body],
            _ => Vec::new(),
        }
    }
}

/// Those of its body that it waits for, however indirectly, and all that they contain.
fn ancestors(body: &Body, activity: &Activity) -> HashSet<ActivityId> {
    let (mut found, mut open) = (HashSet::new(), vec![activity]);
    while let Some(next) = open.pop() {
        for before in next.dependencies.iter().map(|it| &body.activities[it.on]) {
            if found.insert(before.id) {
                found.extend(before.inner.clone());
                open.push(before);
            }
        }
    }
    found
}

impl Walk<'_> {
    /// `ended` are those that have ended before the body starts.
    fn body(&mut self, body: &Body, ended: &HashSet<ActivityId>, has_item: bool) {
        for activity in &body.activities {
            let (at, mut ended) = (self.source.field("name", &activity.name), ended | &ancestors(body, activity));
            for inner in activity.action.bodies() {
                self.body(inner, &ended, has_item || matches!(activity.action, Action::ForEach { .. }));
            }
            match &activity.action {
                Action::Until { .. } => ended.extend(activity.inner.clone()),
                Action::SetVariable { name, .. } => {
                    self.reference(activity, at, Reference::Variable(name.clone()), &ended)
                }
                Action::AppendVariable { name, .. } => self.appended(activity, at, name),
                Action::Job { settings, .. } => needs::of_activity(activity, settings, (self.source, at), self.report),
                _ => {}
            }
            let has_item = has_item || matches!(activity.action, Action::Filter { .. });
            for reference in activity.action.settings().into_iter().flat_map(Setting::references) {
                if reference != Reference::Item || !has_item {
                    self.reference(activity, at, reference, &ended);
                }
            }
        }
    }

    fn appended(&mut self, activity: &Activity, at: usize, name: &str) {
        match names::find(&self.definition.variables, "variable", name) {
            Ok((_, declared)) if declared.value_type != ValueType::Array => {
                let message = format!("activity `{}` appends to `{name}`, which is no Array", activity.name);
                self.report.error("wrong-variable-type", self.source.at(at), message, "declare it as an Array");
            }
            _ => self.reference(activity, at, Reference::Variable(name.into()), &HashSet::new()),
        }
    }

    fn reference(&mut self, activity: &Activity, at: usize, reference: Reference, ended: &HashSet<ActivityId>) {
        let Definition { parameters, variables, library_variables, .. } = self.definition;
        let declare = "correct the name, or declare it";
        let (code, name, problem, fix) = match &reference {
            Reference::Parameter(name) => {
                ("unknown-parameter", &name[..], names::find(parameters, "parameter", name).err(), declare)
            }
            Reference::Variable(name) => {
                ("unknown-variable", &name[..], names::find(variables, "variable", name).err(), declare)
            }
            Reference::LibraryVariable(name) => {
                let problem = names::find(library_variables, "library variable", name).err();
                ("unknown-library-variable", &name[..], problem, declare)
            }
            Reference::Item => {
                let problem = "item() has a value only inside a ForEach, or in a Filter's condition";
                ("item-outside-loop", "item()", Some(problem.into()), "move the activity into a ForEach")
            }
            Reference::Activity(name) => match self.definition.activity_id(name) {
                None => {
                    ("unknown-activity", &name[..], Some(format!("there is no activity `{name}`")), "correct the name")
                }
                Some(id) => {
                    let problem =
                        (!ended.contains(&id)).then(|| format!("it reads `{name}`, which is not its ancestor"));
                    ("not-an-ancestor", &name[..], problem, "make it depend on that activity")
                }
            },
        };
        if let Some(problem) = problem {
            let message = format!("activity `{}`: {problem}", activity.name);
            self.report.error(code, self.source.near(at + activity.name.len(), name), message, fix);
        }
    }
}

/// An inactive activity can never be reached, and is left out.
pub fn steps(item: &Item) -> Result<Vec<Step>> {
    let (definition, source, mut steps) = (Definition::load(item)?, Source::read(item, FILE)?, Vec::new());
    let mut open = Vec::from_iter(definition.body.activities.iter().rev());
    while let Some(Activity { name, action, .. }) = open.pop() {
        let branch = |name: String, input: serde_json::Value| Branch { name, input: Some(input.to_string()) };
        let branches = match action {
            Action::Inactive { .. } => continue,
            Action::If { .. } => Vec::from([true, false].map(|it| branch(it.to_string(), json!({"expression": it})))),
            Action::Switch { cases, .. } => {
                let cases = cases.keys().map(|it| branch(it.clone(), json!({"on": it})));
                cases.chain([Branch { name: "default".into(), input: None }]).collect()
            }
            _ => Vec::new(),
        };
        steps.push(Step { name: name.clone(), place: source.at(source.field("name", name)), branches });
        open.extend(action.bodies().into_iter().flat_map(|it| &it.activities).rev());
    }
    Ok(steps)
}
