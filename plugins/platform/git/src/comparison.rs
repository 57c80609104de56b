//! Pairs a workspace's items with a commit's, and tells what each side has done to them since the last sync.

use crate::link::{Base, Link};
use crate::refusal;
use item_folders::{File, Folder, OWN_WORKSPACE, Platform, digest, item_digest, relink};
use plugin_sdk::control::{self, Definition};
use plugin_sdk::{Result, tenant};
use serde::Serialize;
use serde_json::{Value, json};
use std::collections::{BTreeMap, HashMap};

#[derive(Clone, Copy, PartialEq, Serialize)]
pub enum Change {
    Added,
    Deleted,
    Modified,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
pub enum Conflict {
    None,
    #[serde(rename = "Conflict")]
    Opposed,
    SameChanges,
}

/// Each side with its digest.
#[derive(Default)]
pub struct Pair {
    pub local: Option<(Definition, String)>,
    pub remote: Option<(Folder, String)>,
    pub base: Option<Base>,
}

pub struct Comparison {
    /// By logical id.
    pub pairs: BTreeMap<String, Pair>,
    /// From the workspace's ids to Git's.
    to_git: HashMap<String, String>,
}

pub fn local_digest(it: &Definition) -> String {
    item_digest(&it.name, &it.description, &it.folders, &it.files)
}

pub fn label(name: &str, item_type: &str) -> String {
    format!("{name}.{item_type}").to_lowercase()
}

/// A folder that has no logical id gets one from its name.
pub fn logical_id(platform: &Platform) -> String {
    platform.logical_id.clone().unwrap_or_else(|| {
        let hex = digest(&[&label(&platform.name, &platform.item_type)], &[]);
        format!("{}-{}-{}-{}-{}", &hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..])
    })
}

impl Comparison {
    pub fn new(workspace: &str, bases: BTreeMap<String, Base>, folders: Vec<Folder>) -> Result<Self> {
        let known = HashMap::<_, _>::from_iter(bases.iter().map(|(key, it)| (it.item_id.clone(), key.clone())));
        let mut pairs =
            BTreeMap::from_iter(bases.into_iter().map(|(key, it)| (key, Pair { base: Some(it), ..Pair::default() })));
        let mut named = HashMap::new();
        for folder in folders {
            let (key, Folder { platform, above, files, .. }) = (logical_id(&folder.platform), &folder);
            let (digest, pair) = (
                item_digest(&platform.name, &platform.description, above, files),
                pairs.entry(key.clone()).or_default(),
            );
            if let Some((other, _)) = &pair.remote {
                let message = format!("`{}` and `{}` have the same logical id", other.path, folder.path);
                return Err(
                    refusal("GitSyncFailed", message).with_hint("give one a new `logicalId` in its `.platform`")
                );
            }
            named.extend(pair.base.is_none().then(|| (label(&platform.name, &platform.item_type), key)));
            pair.remote = Some((folder, digest));
        }
        let (mut definitions, mut to_git) = (control::definitions(workspace)?, HashMap::new());
        // The surer a match, the sooner it is made.
        definitions.sort_by_key(|it| (!known.contains_key(&it.id), !pairs.contains_key(&it.logical_id)));
        for it in definitions {
            let by_id = Some(&it.logical_id).filter(|key| pairs.contains_key(*key));
            let keys = [known.get(&it.id), by_id, named.get(&label(&it.name, &it.item_type)), Some(&it.logical_id)];
            let is_free = |key: &&String| pairs.get(*key).is_none_or(|pair| pair.local.is_none());
            let (key, digest) = (keys.into_iter().flatten().find(is_free).unwrap_or(&it.id).clone(), local_digest(&it));
            to_git.extend(it.aliases.iter().chain([&it.id]).map(|id| (id.to_lowercase(), key.clone())));
            pairs.entry(key).or_default().local = Some((it, digest));
        }
        let own = tenant::all_workspaces()?.into_iter().filter(|it| it.id == workspace);
        to_git.extend(
            own.flat_map(|it| it.aliases)
                .chain([workspace.to_owned()])
                .map(|it| (it.to_lowercase(), OWN_WORKSPACE.to_owned())),
        );
        Ok(Self { pairs, to_git })
    }

    /// The item's files as Git is to have them, and their digest.
    pub fn for_git(&self, key: &str, it: &Definition) -> (Vec<File>, String) {
        let (mut files, Definition { item_type, name, description, .. }) = (it.files.clone(), it);
        relink(&mut files, &self.to_git);
        let (item_type, name, description) = (item_type.clone(), name.clone(), description.clone());
        Platform { item_type, name, description, logical_id: Some(key.to_owned()) }.write_to(&mut files);
        let digest = item_digest(&it.name, &it.description, &it.folders, &files);
        (files, digest)
    }

    pub fn conflict(&self, key: &str, pair: &Pair) -> Conflict {
        match (&pair.local, &pair.remote) {
            _ if pair.local_change().is_none() || pair.remote_change().is_none() => Conflict::None,
            (None, None) => Conflict::SameChanges,
            (Some((local, _)), Some((_, digest))) if self.for_git(key, local).1 == *digest => Conflict::SameChanges,
            _ => Conflict::Opposed,
        }
    }

    /// Takes the items that both sides have changed alike as synced.
    pub fn accept_same_changes(&mut self) {
        let same = self.pairs.iter().filter(|(key, pair)| self.conflict(key, pair) == Conflict::SameChanges);
        for key in Vec::from_iter(same.map(|it| it.0.clone())) {
            self.pairs.entry(key).and_modify(Pair::rebase);
        }
    }

    pub fn changes(&self) -> Vec<Value> {
        let changed = self.pairs.iter().filter(|(_, it)| it.local_change().or(it.remote_change()).is_some());
        let change = |(key, pair): (&String, &Pair)| {
            let (name, item_type) = pair.name_and_type();
            let identifier = json!({"objectId": pair.local.as_ref().map(|it| &it.0.id), "logicalId": key});
            json!({
                "itemMetadata": {"itemIdentifier": identifier, "itemType": item_type, "displayName": name},
                "workspaceChange": pair.local_change(),
                "remoteChange": pair.remote_change(),
                "conflictType": self.conflict(key, pair),
            })
        };
        changed.map(change).collect()
    }

    pub fn store_in(self, link: &mut Link) {
        link.bases = self.pairs.into_iter().filter_map(|(key, pair)| Some((key, pair.base?))).collect();
    }
}

fn change(base: Option<&String>, now: Option<&String>) -> Option<Change> {
    match (base, now) {
        _ if base == now => None,
        (None, _) => Some(Change::Added),
        (_, None) => Some(Change::Deleted),
        _ => Some(Change::Modified),
    }
}

impl Pair {
    pub fn local_change(&self) -> Option<Change> {
        let now = self.local.as_ref().map(|it| &it.1);
        change(self.base.as_ref().map(|it| it.local.as_ref().or(now).unwrap_or(&it.remote)), now)
    }

    pub fn remote_change(&self) -> Option<Change> {
        change(self.base.as_ref().map(|it| &it.remote), self.remote.as_ref().map(|it| &it.1))
    }

    pub fn name_and_type(&self) -> (String, String) {
        let local = self.local.as_ref().map(|(it, _)| (&it.name, &it.item_type));
        let remote = self.remote.as_ref().map(|(it, _)| (&it.platform.name, &it.platform.item_type));
        let found = local.or(remote).or(self.base.as_ref().map(|it| (&it.name, &it.item_type)));
        found.map(|(name, item_type)| (name.clone(), item_type.clone())).unwrap_or_default()
    }

    /// Takes both sides as they are now for the base. One that Git lacks has none.
    pub fn rebase(&mut self) {
        let ((name, item_type), local) = (self.name_and_type(), self.local.as_ref());
        let (item_id, local) = local.map(|(it, digest)| (it.id.clone(), digest.clone())).unwrap_or_default();
        self.base =
            self.remote.as_ref().map(|it| Base { item_id, name, item_type, local: Some(local), remote: it.1.clone() });
    }

    /// Settles a conflict, so that only the preferred side counts as changed.
    pub fn prefer(&mut self, is_remote: bool) {
        self.rebase();
        match &mut self.base {
            Some(base) if is_remote => base.remote.clear(),
            Some(base) => base.local = Some(String::new()),
            None => {}
        }
    }
}
