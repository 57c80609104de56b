//! The promote gate, and going back to an earlier release. Configuration moves: rows and keys never do.

use super::git::Standing;
use super::{Release, diff};
use crate::config::{Project, Stage, listed, meaning};
use crate::meta::{RUN_LOG, RunRow, Status};
use crate::site::{Home, META, Site};
use crate::{gate, python, sources};
use plugin_sdk::workspaces::{self, Role};
use plugin_sdk::{Error, Result, json, records};
use serde_json::json;

pub struct Moved {
    pub release: Release,
    /// By meaning, a line for each.
    pub changes: Vec<String>,
    pub remark: Option<String>,
}

fn refusal(message: String, hint: impl std::fmt::Display) -> Error {
    Error::failed(message).with_code("PromotionRefused").with_hint(hint)
}

/// Gives the caller's name.
fn authorise(site: &Site) -> Result<String> {
    for lakehouse in site.lakehouses() {
        let caller = workspaces::caller(&lakehouse.workspace_id)?;
        if caller.role < Some(Role::Contributor) {
            let message = format!("`{}` is a Viewer of a workspace that {} uses", caller.name, site.stage);
            return Err(refusal(message, "ask one of its Admins for the Contributor role"));
        }
    }
    records::lock(&format!("release {} {}", site.home.item.name, site.stage))?;
    Ok(workspaces::caller(&site.home.item.workspace_id)?.name)
}

pub fn promote(home: &Home, target: Stage) -> Result<Moved> {
    let origin = target.before().ok_or_else(|| Error::invalid("Dev runs the folder, so nothing is promoted to it"))?;
    let (project, rules) = (home.project_in(origin)?, home.environment(target));
    gate::require(home, &project, origin)?;
    let (from, to) = (Site::find(home, &project, origin)?, Site::find(home, &project, target)?);
    let by = authorise(&to)?;
    let runs: Vec<RunRow> = RUN_LOG.read(&from, None)?;
    let is_green = |name: &String| {
        let last = runs.iter().filter(|it| it.entity == *name).max_by_key(|it| it.sequence);
        last.is_some_and(|it| it.status == Status::Succeeded && it.metadata_version == project.version)
    };
    let unproven = Vec::from_iter(project.entities.iter().map(|it| &it.name).filter(|it| !is_green(it)));
    if !unproven.is_empty() || !from.exists() {
        let message =
            format!("the last run in {origin} of {} did not succeed on version {}", listed(unproven), project.version);
        return Err(refusal(message, format!("run `muslin medallion run PROJECT --env {origin}` first")));
    }
    // Test's files are those of the commit that was promoted there.
    let released =
        super::all(&from)?.into_iter().rfind(|it| it.kind == "promote" && it.metadata_version == project.version);
    let is_folder = home.project()?.version == project.version;
    let git = if is_folder {
        Standing::of(home)
    } else {
        json::read::<Option<_>>(&released.as_ref().map(Release::details).unwrap_or_default()["git"])?
            .unwrap_or_default()
    };
    let remark = git.shortfall().map(|why| format!("no pushed commit names these files: {why}"));
    if let Some(remark) = remark.clone().filter(|_| rules.require_commit) {
        return Err(refusal(remark, format!("commit and push them, since {target} has `require_commit`")));
    }
    if rules.separate_promoter && released.is_some_and(|it| it.by == by) {
        let message = format!("`{by}` promoted version {} to {origin}", project.version);
        return Err(refusal(message, format!("have somebody else promote it, since {target} has `separate_promoter`")));
    }
    let tests = python::test(&from).map_err(|error| error.within("the project's tests"))?;
    let previous = super::all(&to)?.pop().and_then(|it| super::kept(&to, &it.metadata_version).ok());
    let logic = serde_json::Map::from_iter(
        project.entities.iter().map(|it| (it.name.clone(), meaning::logic(&project, it).into())),
    );
    let details = json!({"from": origin, "git": git, "tests_passed": tests, "logic": logic});
    let release = super::record(&release_to(home, &project, target)?, "promote", &by, details)?;
    Ok(Moved { release, changes: diff::between(&previous.unwrap_or_default(), &project), remark })
}

fn release_to<'a>(home: &'a Home, project: &'a Project, stage: Stage) -> Result<Site<'a>> {
    let site = Site::prepare(home, project, stage)?;
    sources::publish(&site).map(|()| site)
}

/// `wanted` starts a release's id or a version. With none, it is the release that the current files replaced.
pub fn roll_back(home: &Home, stage: Stage, wanted: Option<&str>) -> Result<Moved> {
    if stage == Stage::Dev {
        return Err(Error::invalid("Dev runs the folder, so it has no releases").with_hint("use Git"));
    }
    let blank = Project::default();
    let site = Site::find(home, &blank, stage)?;
    site.lakehouse(META)?;
    let (by, releases) = (authorise(&site)?, super::all(&site)?);
    let last = releases.last().ok_or_else(|| Error::not_found(format!("nothing has been promoted to {stage}")))?;
    // Rolling back twice goes further back, and not to where it started.
    let returned_to =
        |release: &Release| releases.iter().find(|it| release.details()["rollback"]["to"] == it.release_id);
    let since = std::iter::successors(Some(last), |it| returned_to(it)).last().map_or(0, |it| it.sequence);
    let is_meant = |it: &&Release| match wanted {
        Some(start) => {
            !start.is_empty() && (it.release_id.starts_with(start) || it.metadata_version.starts_with(start))
        }
        None => it.sequence < since && it.metadata_version != last.metadata_version,
    };
    let earlier = releases.iter().rfind(is_meant).ok_or_else(|| {
        let message =
            wanted.map_or(format!("{stage} has no earlier release"), |it| format!("{stage} has no release `{it}`"));
        refusal(message, format!("`muslin medallion history PROJECT --env {stage}` lists them"))
    })?;
    let (project, previous) =
        (super::kept(&site, &earlier.metadata_version)?, super::kept(&site, &last.metadata_version).ok());
    authorise(&Site::find(home, &project, stage)?)?;
    let details =
        json!({"git": earlier.details()["git"], "rollback": {"from": last.release_id, "to": earlier.release_id}});
    let release = super::record(&release_to(home, &project, stage)?, "rollback", &by, details)?;
    Ok(Moved { release, changes: diff::between(&previous.unwrap_or_default(), &project), remark: None })
}
