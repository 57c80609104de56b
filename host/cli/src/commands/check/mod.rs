//! `muslin check`: has each item's plugin examine its definition, in a throw-away data directory.
//!
//! Invariant: plugins get a project with no connection and no vault, so nothing is reached and no secret is read.

mod finding;
mod folder;
mod needs;
mod output;

pub use finding::Finding;
pub use needs::Unbound;
pub use output::json as findings_json;

use crate::arguments::Check;
use crate::screen::print_line;
use crate::session::Session;
use crate::settings::Settings;
use futures::StreamExt;
use muslin_catalog::{Item, Principal, Project};
use muslin_error::{Error, Result};
use muslin_runtime::checks::{self, Need};
use muslin_runtime::{Actor, ItemChange};
use std::sync::Arc;

#[derive(Default)]
pub struct Survey {
    pub findings: Vec<Finding>,
    /// Each with the finding that reports it.
    pub unbound: Vec<(Unbound, Finding)>,
}

pub async fn check(settings: &Settings, arguments: Check) -> Result<()> {
    let (session, project, _scratch) = Session::throw_away(settings, &arguments.folder, &arguments.loading).await?;
    let (Survey { findings, .. }, items) = survey(&session, &project).await?;
    if items == 0 {
        return Err(Error::invalid(format!("`{}` holds no Fabric item", arguments.folder.display())));
    }
    let errors = findings.iter().filter(|it| it.is_error).count();
    match arguments {
        Check { json: true, .. } => print_line(format!("{:#}", output::json(&findings)))?,
        Check { sarif: true, .. } => print_line(format!("{:#}", output::sarif(&findings)))?,
        _ => findings.iter().try_for_each(|it| print_line(output::text(it)))?,
    }
    let summary = format!("items: {items}, errors: {errors}, warnings: {}", findings.len() - errors);
    if errors > 0 || arguments.strict && !findings.is_empty() {
        return Err(Error::failed(format!("the check failed ({summary})")));
    }
    eprintln!("{summary}");
    Ok(())
}

/// With the number of items.
pub async fn survey(session: &Session, project: &Project) -> Result<(Survey, usize)> {
    let sealed = Arc::new(Project { origin: project.origin.clone(), ..Project::default() });
    let (actor, view) =
        (Actor { principal: Principal::administrator().clone(), project: sealed }, session.host.catalog.view());
    let items = Vec::from_iter(view.items.values().filter(|it| it.parent_id.is_none()).cloned());
    let mut survey = Survey { findings: folder::twins(&items), ..Survey::default() };
    // A database is checked before whatever would prepare it, and so take its notes.
    let (databases, others): (Vec<_>, Vec<_>) = items.iter().partition(|it| session.host.has_sessions(it));
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    for (items, at_once) in [(databases, 1), (others, 2 * cores)] {
        let examining = Vec::from_iter(items.into_iter().map(|it| examine(session, (&actor, project), it)));
        let mut all = futures::stream::iter(examining).buffered(at_once);
        while let Some(Survey { findings, unbound }) = all.next().await.transpose()? {
            survey.findings.extend(findings);
            survey.unbound.extend(unbound);
        }
    }
    survey.findings.sort();
    survey.findings.dedup();
    Ok((survey, items.len()))
}

async fn examine(session: &Session, (actor, project): (&Actor, &Project), item: &Arc<Item>) -> Result<Survey> {
    let (host, paths) = (&session.host, session.host.catalog.part_paths(item)?);
    let mut survey = Survey { findings: folder::files(host, item, &paths), ..Survey::default() };
    let examined = async {
        item.fault.clone().map_or(Ok(()), Err)?;
        // One that only muslin.toml declares has no definition to check.
        if paths.is_empty() && !std::path::Path::new(&item.source).is_dir() {
            return Ok(());
        }
        if !host.registry.item_type(&item.item_type)?.checks {
            host.prepare(actor, item).await?;
            return host.accept(actor, Item::clone(item), ItemChange::Redefined).await.map(drop);
        }
        let report = host.check(actor, item).await?;
        survey.findings.extend(report.findings.into_iter().map(|it| Finding::of_plugin(item, &paths, it)));
        for (place, need) in report.needs {
            if let Need::Query(query) = &need {
                for found in needs::judge_query(host, actor, item, query).await {
                    survey.findings.push(Finding::of_plugin(
                        item,
                        &paths,
                        checks::Finding { place: place.clone(), ..found },
                    ));
                }
            }
            let Some((unbound, finding)) = needs::judge(host, project, item, need) else { continue };
            let finding = finding.at(item, &place.path, place.line);
            survey.unbound.extend(unbound.map(|it| (it, finding.clone())));
            survey.findings.push(finding);
        }
        Ok(())
    };
    if let Err(error) = examined.await {
        survey.findings.push(Finding::of_error(item, &paths, error));
    }
    Ok(survey)
}
