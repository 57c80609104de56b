//! Releases: the files that Test and Prod run, and the records of how they got there.
//!
//! Invariant: a release's row is written last, so an environment never points at files that it lacks.

pub mod diff;
mod git;
pub mod promotion;

use crate::config::meaning::digest;
use crate::config::{Files, Project};
use crate::meta::{DEPLOYMENTS, RELEASE_FILES};
use crate::site::Site;
use crate::sql;
use plugin_sdk::{Error, Result, clock, json};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Clone, Deserialize, Serialize)]
pub struct Release {
    /// A digest of `record`.
    pub release_id: String,
    /// From 1.
    pub sequence: u64,
    pub environment: String,
    pub metadata_version: String,
    /// `promote` or `rollback`.
    pub kind: String,
    pub by: String,
    pub deployed_at: String,
    pub git_commit: Option<String>,
    pub record: String,
}

#[derive(Deserialize, Serialize)]
struct KeptFile {
    metadata_version: String,
    path: String,
    sha256: String,
    content: String,
}

impl Release {
    pub fn checks_out(&self) -> bool {
        digest(&self.record).starts_with(&self.release_id)
    }

    pub fn details(&self) -> Value {
        json::parse(&self.record).unwrap_or_default()
    }
}

/// Oldest first.
pub fn all(site: &Site) -> Result<Vec<Release>> {
    let mut releases: Vec<Release> = DEPLOYMENTS.read(site, None)?;
    releases.sort_by_key(|it| it.sequence);
    Ok(releases)
}

pub fn current(site: &Site) -> Result<Project> {
    let stage = site.stage;
    let last = all(site)?.pop().ok_or_else(|| {
        Error::not_found(format!("nothing has been promoted to {stage}"))
            .with_hint(format!("run `muslin medallion promote PROJECT {stage}`"))
    })?;
    kept(site, &last.metadata_version)
}

pub fn kept(site: &Site, version: &str) -> Result<Project> {
    let files: Vec<KeptFile> = RELEASE_FILES.read(site, Some(("metadata_version", version)))?;
    let altered = files
        .iter()
        .find(|it| digest(&it.content) != it.sha256)
        .map(|it| format!("`{}` does not match its hash", it.path));
    let project = Project::read(Files::from_iter(files.into_iter().map(|it| (it.path, it.content))));
    match altered.or((project.version != version).then(|| "they do not match its hash".into())) {
        None => Ok(project),
        Some(why) => Err(Error::failed(format!(
            "the files that {} kept of version {version} have been altered: {why}",
            site.stage
        ))
        .with_hint("promote that version again")),
    }
}

/// Puts the environment on the site's project. `details` is an object, which the record includes.
fn record(site: &Site, kind: &str, by: &str, mut details: Value) -> Result<Release> {
    let (Project { files, version, .. }, stage) = (site.project, site.stage);
    let kept = files.iter().map(|(path, content)| {
        json!(KeptFile {
            metadata_version: version.clone(),
            path: path.clone(),
            sha256: digest(content),
            content: content.clone()
        })
    });
    RELEASE_FILES.write(site, &Vec::from_iter(kept))?;
    let (sequence, deployed_at) = (all(site)?.last().map_or(1, |it| it.sequence + 1), sql::iso(clock::now()));
    let common = json!({
        "kind": kind, "environment": stage, "sequence": sequence, "metadata_version": version, "by": by, "at": deployed_at,
        "engine": concat!("muslin ", env!("CARGO_PKG_VERSION")),
    });
    common.as_object().into_iter().flatten().for_each(|(key, value)| details[key] = value.clone());
    let release = Release {
        release_id: digest(&details.to_string())[..12].into(),
        sequence,
        environment: stage.to_string(),
        metadata_version: version.clone(),
        kind: kind.into(),
        by: by.into(),
        deployed_at,
        git_commit: details["git"]["commit"].as_str().map(Into::into),
        record: details.to_string(),
    };
    DEPLOYMENTS.write(site, &[json!(release)]).map(|()| release)
}
