//! Initialise, status, commit and update.

use crate::comparison::{Change, Comparison, Conflict, Pair, local_digest};
use crate::link::{Base, KEY, Link};
use crate::refusal;
use crate::repository::{Commit, Repository};
use item_folders::{Folder, folder_path, quoted_ids};
use plugin_sdk::control::{self, Batch, Definition};
use plugin_sdk::records::{self, Transaction};
use plugin_sdk::routes::Reply;
use plugin_sdk::{Error, Result, clock, workspaces};
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::HashMap;

const MAX_COMMENT_LENGTH: usize = 300;

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
enum Preference {
    #[default]
    None,
    PreferRemote,
    PreferWorkspace,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Initialization {
    initialization_strategy: Preference,
}

#[derive(Deserialize, PartialEq)]
enum Mode {
    All,
    Selective,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Committing {
    mode: Mode,
    workspace_head: Option<String>,
    comment: Option<String>,
    #[serde(default)]
    items: Vec<Chosen>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Chosen {
    object_id: Option<String>,
    logical_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Updating {
    workspace_head: Option<String>,
    remote_commit_hash: String,
    #[serde(default)]
    conflict_resolution: Resolution,
    #[serde(default)]
    options: Options,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Resolution {
    conflict_resolution_policy: Preference,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Options {
    allow_override_items: bool,
}

impl Link {
    fn head(&self) -> Option<&str> {
        self.head.as_ref().map(|it| it.0.as_str())
    }

    fn move_to(&mut self, commit: Option<String>) {
        self.head = commit.map(|it| (it, clock::timestamp(clock::now())));
    }

    /// With a commit, or else the tip.
    fn compare(&mut self, workspace: &str, commit: Option<&str>) -> Result<(Repository, Comparison)> {
        let repository = self.repository(workspace)?;
        let folders = repository.items(commit.or(repository.tip.as_deref()))?;
        Ok((repository, Comparison::new(workspace, std::mem::take(&mut self.bases), folders)?))
    }
}

/// `claimed` is the head that the client believes it to have.
fn initialized(workspace: &str, claimed: Option<&str>) -> Result<Link> {
    match Link::of(workspace)? {
        link if !link.is_initialized => {
            Err(refusal("WorkspaceGitConnectionNotInitialized", "call `initializeConnection` first"))
        }
        link if claimed.is_some_and(|it| !it.is_empty() && Some(it) != link.head()) => Err(refusal(
            "WorkspaceHeadMismatch",
            format!("the workspace's head is {}", link.head().unwrap_or("not set")),
        )),
        link => Ok(link),
    }
}

fn names<'a>(pairs: impl Iterator<Item = &'a Pair>) -> String {
    Vec::from_iter(pairs.take(10).map(Pair::name_and_type).map(|(name, item_type)| format!("`{name}.{item_type}`")))
        .join(", ")
}

pub fn initialize(
    workspace: &str,
    Initialization { initialization_strategy: strategy }: Initialization,
) -> Result<Reply> {
    let mut link = Link::of(workspace)?;
    if link.is_initialized {
        return Err(refusal("WorkspaceGitConnectionAlreadyInitialized", "the connection is initialized already"));
    }
    let (repository, mut comparison) = link.compare(workspace, None)?;
    comparison.accept_same_changes();
    let has = |side: fn(&Pair) -> Option<Change>| comparison.pairs.values().any(|it| side(it).is_some());
    let action = match (has(Pair::local_change), has(Pair::remote_change), strategy) {
        (false, false, _) => "None",
        (true, false, _) | (true, true, Preference::PreferWorkspace) => "CommitToGit",
        (false, true, _) | (true, true, Preference::PreferRemote) => "UpdateFromGit",
        (true, true, Preference::None) => {
            let error = refusal("MissingInitializationPolicy", "both the workspace and the branch have items");
            return Err(error.with_hint("set `initializationStrategy` to PreferRemote or PreferWorkspace"));
        }
    };
    let on_both_sides = comparison.pairs.values_mut().filter(|it| it.local_change().and(it.remote_change()).is_some());
    on_both_sides.for_each(|pair| pair.prefer(strategy == Preference::PreferRemote));
    link.is_initialized = true;
    link.move_to(repository.tip.clone().filter(|_| action != "UpdateFromGit"));
    comparison.store_in(&mut link);
    records::put(workspace, KEY, &link)?;
    Ok(Reply::of(json!({"requiredAction": action, "workspaceHead": link.head(), "remoteCommitHash": repository.tip})))
}

pub fn status(workspace: &str) -> Result<Reply> {
    let mut link = initialized(workspace, None)?;
    let (repository, comparison) = link.compare(workspace, None)?;
    Ok(Reply::of(
        json!({"workspaceHead": link.head(), "remoteCommitHash": repository.tip, "changes": comparison.changes()}),
    ))
}

pub fn commit(workspace: &str, Committing { mode, workspace_head, comment, items }: Committing) -> Result<Reply> {
    if comment.as_ref().is_some_and(|it| it.chars().count() > MAX_COMMENT_LENGTH) {
        return Err(Error::invalid(format!("a comment has at most {MAX_COMMENT_LENGTH} characters")));
    }
    let mut link = initialized(workspace, workspace_head.as_deref())?;
    let (repository, mut comparison) = link.compare(workspace, None)?;
    comparison.accept_same_changes();
    let incoming = names(comparison.pairs.values().filter(|it| it.remote_change().is_some()));
    if !incoming.is_empty() && repository.tip.as_deref() != link.head() {
        return Err(refusal("WorkspaceHeadMismatch", format!("the branch has changed {incoming}"))
            .with_hint("update from Git first"));
    }
    let means = |chosen: &Chosen, key: &str, pair: &Pair| {
        let is = |given: &Option<String>, id: &str| given.as_ref().is_some_and(|it| it.eq_ignore_ascii_case(id));
        let id = pair.local.as_ref().map(|it| &it.0.id).or(pair.base.as_ref().map(|it| &it.item_id));
        is(&chosen.logical_id, key) || id.is_some_and(|id| is(&chosen.object_id, id))
    };
    let changed = || comparison.pairs.iter().filter(|(_, pair)| pair.local_change().is_some());
    if mode == Mode::Selective && items.iter().any(|it| !changed().any(|(key, pair)| means(it, key, pair))) {
        return Err(refusal("ItemNotFound", "one of the chosen items has no change to commit"));
    }
    let (mut removed, mut written, mut bases) = (Vec::new(), Vec::new(), HashMap::new());
    for (key, pair) in changed().filter(|(key, pair)| mode == Mode::All || items.iter().any(|it| means(it, key, pair)))
    {
        pair.local.iter().try_for_each(|it| it.0.check_exported())?;
        let old = pair.remote.as_ref().map(|it| &it.0);
        removed.extend(old.iter().flat_map(|it| it.files.iter().map(|(path, _)| format!("{}/{path}", it.path))));
        let base = pair.local.as_ref().map(|(it, local)| {
            let ((files, remote), root) = (comparison.for_git(key, it), place(&comparison, key, it, old));
            written.extend(files.into_iter().map(|(path, content)| (format!("{root}/{path}"), content)));
            Base {
                item_id: it.id.clone(),
                name: it.name.clone(),
                item_type: it.item_type.clone(),
                local: Some(local.clone()),
                remote,
            }
        });
        bases.insert(key.clone(), base);
    }
    if bases.is_empty() {
        return Err(refusal("NoChangesToCommit", "the workspace has no change to commit"));
    }
    let (author, count) = (workspaces::caller(workspace)?.name, bases.len());
    let message = comment
        .filter(|it| !it.is_empty())
        .unwrap_or_else(|| format!("Commit {count} items from workspace {workspace}"));
    link.move_to(Some(repository.push(Commit { author: &author, message: &message, removed, written })?));
    for (key, base) in bases {
        comparison.pairs.entry(key).or_default().base = base;
    }
    comparison.store_in(&mut link);
    let mut change = Transaction::default();
    change.put(workspace, KEY, &link).audit("CommitToGit", json!({ "WorkspaceId": workspace })).commit()?;
    Ok(Reply::finished(Value::Null))
}

/// As on Fabric, a renamed item keeps its folder's name, so a new one of its old name needs another.
fn place(comparison: &Comparison, key: &str, it: &Definition, old: Option<&Folder>) -> String {
    if let Some(old) = old.filter(|old| old.above == it.folders) {
        return old.path.clone();
    }
    let wanted = folder_path(&it.folders, &it.name, &it.item_type);
    let is_taken = |pair: &Pair| pair.remote.as_ref().is_some_and(|other| other.0.path.eq_ignore_ascii_case(&wanted));
    match comparison.pairs.values().any(is_taken) || it.name.contains(['/', '\\', ':', '*', '?', '"', '<', '>', '|']) {
        true => folder_path(&it.folders, key, &it.item_type),
        false => wanted,
    }
}

pub fn update(workspace: &str, request: Updating) -> Result<Reply> {
    let mut link = initialized(workspace, request.workspace_head.as_deref())?;
    let (_, mut comparison) = link.compare(workspace, Some(&request.remote_commit_hash))?;
    comparison.accept_same_changes();
    let conflicts = comparison.pairs.iter().filter(|(key, pair)| comparison.conflict(key, pair) == Conflict::Opposed);
    let keys = Vec::from_iter(conflicts.clone().map(|it| it.0.clone()));
    match request.conflict_resolution.conflict_resolution_policy {
        Preference::None if !keys.is_empty() => {
            let error = refusal(
                "MissingWorkspaceConflictResolution",
                format!("both sides changed {}", names(conflicts.map(|it| it.1))),
            );
            return Err(error.with_hint("set `conflictResolution.conflictResolutionPolicy`"));
        }
        Preference::PreferWorkspace => {
            keys.into_iter().for_each(|key| comparison.pairs.entry(key).or_default().prefer(false))
        }
        _ => {}
    }
    let overridden = names(comparison.pairs.values().filter(|it| it.local.is_some() && it.remote_change().is_some()));
    if !overridden.is_empty() && !request.options.allow_override_items {
        let error = refusal("OverrideItemsNotAllowed", format!("the update would replace or delete {overridden}"));
        return Err(error.with_hint("set `options.allowOverrideItems`"));
    }
    let mut batch = incoming(&mut comparison)?;
    link.move_to(Some(request.remote_commit_hash));
    comparison.store_in(&mut link);
    batch.transaction.put(workspace, KEY, &link).audit("UpdateFromGit", json!({ "WorkspaceId": workspace }));
    batch.apply(workspace)?;
    let stored = HashMap::<_, _>::from_iter(control::definitions(workspace)?.into_iter().map(|it| (it.id.clone(), it)));
    for base in link.bases.values_mut().filter(|it| it.local.is_none()) {
        base.local = stored.get(&base.item_id).map(local_digest);
    }
    records::put(workspace, KEY, &link).map(|()| Reply::finished(Value::Null))
}

/// Also moves the bases to where the batch will leave them.
fn incoming(comparison: &mut Comparison) -> Result<Batch> {
    let (mut batch, mut gone) = (Batch::default(), HashMap::new());
    for (key, pair) in &mut comparison.pairs {
        let (id, is_changed) = (pair.local.as_ref().map(|it| it.0.id.clone()), pair.remote_change().is_some());
        if !is_changed {
            batch.references.extend(id.map(|id| (key.clone(), id)));
            continue;
        }
        let (name, _) = pair.name_and_type();
        (pair.local, pair.base) = (None, None);
        let Some((Folder { above, platform, files, .. }, remote)) = pair.remote.take() else {
            gone.extend(id.iter().chain([key]).filter(|_| id.is_some()).map(|id| (id.clone(), name.clone())));
            batch.remove.extend(id);
            continue;
        };
        let (id, item_type, name) = (id.unwrap_or_else(plugin_sdk::new_guid), platform.item_type, platform.name);
        batch.references.push((key.clone(), id.clone()));
        pair.base =
            Some(Base { item_id: id.clone(), name: name.clone(), item_type: item_type.clone(), local: None, remote });
        let (logical_id, description) = (key.clone(), platform.description);
        batch.put.push(Definition {
            id,
            logical_id,
            item_type,
            name,
            description,
            folders: above,
            files,
            companion_ids: Vec::new(),
            aliases: Vec::new(),
            fault: None,
        });
    }
    let staying = comparison.pairs.values().filter_map(|it| Some(&it.local.as_ref()?.0)).chain(&batch.put);
    for user in staying.filter(|_| !gone.is_empty()) {
        if let Some(name) = quoted_ids(&user.files).find_map(|id| gone.get(&id)) {
            return Err(refusal(
                "DependencyDeletionFailed",
                format!("the update would delete `{name}`, which `{}` uses", user.name),
            ));
        }
    }
    Ok(batch)
}
