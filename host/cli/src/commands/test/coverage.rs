//! Which steps of the folder's items, and which of their branches, no test has reached.

use crate::arguments::Test;
use crate::session::Session;
use crate::settings::Settings;
use muslin_catalog::{Item, Principal};
use muslin_error::Result;
use muslin_runtime::Actor;
use muslin_runtime::checks::Step;
use muslin_testing::Verdict;
use serde_json::Value;
use std::collections::HashMap;
use std::sync::Arc;

/// An item whose definition cannot be read has none. It fails the tests that run it.
pub async fn steps(settings: &Settings, arguments: &Test) -> Result<Vec<(Arc<Item>, Step)>> {
    let (session, project, _scratch) = Session::throw_away(settings, &arguments.folder, &arguments.loading).await?;
    let (host, mut all) = (&session.host, Vec::new());
    let actor = Actor { principal: Principal::administrator().clone(), project: Arc::new(project) };
    let has_steps =
        |it: &&Arc<Item>| host.registry.item_type(&it.item_type).is_ok_and(|it| it.checks && !it.jobs.is_empty());
    for item in host.catalog.view().items.values().filter(has_steps) {
        all.extend(host.steps(&actor, item).await.into_iter().flatten().map(|step| (item.clone(), step)));
    }
    Ok(all)
}

/// How many steps and branches there are, and a line for each that was not reached.
pub fn unreached(steps: &[(Arc<Item>, Step)], verdicts: &[Verdict]) -> (usize, Vec<String>) {
    let (mut inputs, parsed) =
        (HashMap::<_, Vec<Value>>::new(), |text: &str| serde_json::from_str(text).unwrap_or_default());
    for (item, name, input) in verdicts.iter().flat_map(|it| &it.reached) {
        inputs.entry((item.clone(), name)).or_default().push(parsed(input));
    }
    let mut lines = Vec::new();
    for (item, Step { name, place, branches }) in steps {
        let (seen, at) =
            (inputs.get(&(item.id.to_string(), name)), format!("{}/{}:{}", item.source, place.path, place.line));
        let (named, at) = (
            Vec::from_iter(branches.iter().filter_map(|it| it.input.as_deref()).map(parsed)),
            at.trim_start_matches("./"),
        );
        lines.extend(seen.is_none().then(|| format!("{at}: no test reaches `{name}`")));
        for branch in branches {
            let took = |input: &Value| {
                branch
                    .input
                    .as_ref()
                    .map_or_else(|| !input.is_null() && !named.contains(input), |it| parsed(it) == *input)
            };
            let is_taken = seen.is_some_and(|all| all.iter().any(took));
            lines.extend((!is_taken).then(|| format!("{at}: no test takes the branch `{}` of `{name}`", branch.name)));
        }
    }
    (steps.iter().map(|it| 1 + it.1.branches.len()).sum(), lines)
}
