//! What Git says of a project's files. It never fetches, and no remote's address is read.

use crate::config::VERSIONED;
use crate::site::Home;
use plugin_sdk::sidecars::{self, Order};
use serde::{Deserialize, Serialize};

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Standing {
    pub commit: Option<String>,
    pub branch: Option<String>,
    pub has_changes: bool,
    /// `None` without an upstream branch.
    pub commits_not_pushed: Option<u32>,
    pub commits_behind: Option<u32>,
}

impl Standing {
    /// Without Git, or outside a repository, there is no commit.
    pub fn of(home: &Home) -> Self {
        let options = ["-C", &home.path, "-c", "core.fsmonitor=false", "--no-optional-locks"];
        let status = ["status", "--porcelain=v2", "--branch", "--untracked-files=all", "--ignored=matching", "--"];
        let exit = sidecars::run(&Order::new("project-git", options.into_iter().chain(status).chain(VERSIONED)));
        Self::read(
            &exit
                .ok()
                .filter(|it| it.code == Some(0))
                .map(|it| String::from_utf8_lossy(&it.output).into_owned())
                .unwrap_or_default(),
        )
    }

    fn read(status: &str) -> Self {
        let header = |name: &str| {
            status
                .lines()
                .find_map(|it| it.strip_prefix("# branch.")?.strip_prefix(name))
                .filter(|it| !it.starts_with('('))
        };
        let count = |sign: char| header("ab ")?.split(' ').find_map(|it| it.strip_prefix(sign)?.parse().ok());
        let is_versioned = |line: &str| !line.contains("__pycache__") && !line.contains("/.");
        Self {
            commit: header("oid ").map(Into::into),
            branch: header("head ").map(Into::into),
            has_changes: status.lines().any(|it| !it.starts_with('#') && is_versioned(it)),
            commits_not_pushed: count('+'),
            commits_behind: count('-'),
        }
    }

    /// Why no pushed commit names the files.
    pub fn shortfall(&self) -> Option<&'static str> {
        match self {
            Self { commit: None, .. } => Some("they are in no Git commit"),
            Self { has_changes: true, .. } => Some("they have uncommitted changes"),
            Self { commits_not_pushed: None, .. } => Some("their branch has no upstream"),
            Self { commits_not_pushed: Some(1..), .. } => Some("their commit is not pushed"),
            _ => None,
        }
    }
}
