//! `muslin export` and `muslin diff`.

use crate::comparison::{Comparison, label, logical_id};
use crate::repository::in_items;
use item_folders::{Folder, PLATFORM, Platform, differences, folder_path, relink};
use plugin_sdk::commands::Invocation;
use plugin_sdk::files::{Directory, FileWriter};
use plugin_sdk::{Error, Result, control};
use std::collections::{HashMap, HashSet};

/// That of one file of a definition.
const MAX_FILE_BYTES: u64 = 32 << 20;

/// As a commit would have them.
fn items_of_workspace(name: &str) -> Result<Vec<Folder>> {
    let all = control::list("/v1/workspaces")?;
    let is_meant = |it: &&serde_json::Value| {
        ["id", "displayName"]
            .iter()
            .any(|key| it[key].as_str().is_some_and(|it| it.to_lowercase() == name.to_lowercase()))
    };
    let id = match Vec::from_iter(all.iter().filter(is_meant))[..] {
        [only] => only["id"].as_str().unwrap_or_default(),
        [] => return Err(Error::invalid(format!("there is no workspace `{name}`")).with_hint("`muslin ls` lists them")),
        _ => return Err(Error::invalid(format!("several workspaces are named `{name}`")).with_hint("give its id")),
    };
    let (comparison, mut folders, mut taken) =
        (Comparison::new(id, Default::default(), Vec::new())?, Vec::new(), HashSet::new());
    for (key, (it, _)) in comparison.pairs.iter().filter_map(|(key, pair)| Some((key, pair.local.as_ref()?))) {
        it.check_exported()?;
        let mut paths = [&it.name, key].into_iter().map(|name| folder_path(&it.folders, name, &it.item_type));
        let (path, files) =
            (paths.find(|it| taken.insert(it.to_lowercase())).unwrap_or_default(), comparison.for_git(key, it).0);
        let (item_type, name, description) = (it.item_type.clone(), it.name.clone(), it.description.clone());
        let platform = Platform { item_type, name, description, logical_id: Some(key.clone()) };
        folders.push(Folder { path, above: it.folders.clone(), platform, files });
    }
    Ok(folders)
}

fn items_of_folder(folder: &Directory) -> Result<Vec<Folder>> {
    let mut paths = Vec::new();
    let mut pending = vec![String::new()];
    while let Some(parent) = pending.pop() {
        for entry in folder.entries(&parent, false)? {
            match entry.is_directory {
                true if [".git", ".muslin", ".venv", "node_modules"].contains(&entry.path.as_str()) => {}
                true => pending.push(format!("{parent}{}/", entry.path)),
                false => paths.push(format!("{parent}{}", entry.path)),
            }
        }
    }
    if paths.iter().any(|it| it == PLATFORM) {
        return Err(Error::invalid(format!("`{}` is one item's folder", folder.label("")))
            .with_hint("give the folder above it"));
    }
    let is_of_item = in_items(paths.iter().map(String::as_str));
    let files = paths
        .iter()
        .filter(|it| is_of_item(it))
        .map(|path| Ok((path.clone(), folder.open(path)?.read(MAX_FILE_BYTES)?)));
    Ok(item_folders::sort(files.collect::<Result<_>>()?).map_err(Error::invalid)?.0)
}

pub fn export(invocation: &mut Invocation) -> Result<()> {
    let items = items_of_workspace(invocation.text("workspace").unwrap_or_default())?;
    let target = invocation.folder("folder").ok_or_else(|| Error::invalid("there is no folder to write to"))?;
    if !invocation.flag("force") && target.entries("", false)?.iter().any(|it| it.path != ".git") {
        return Err(
            Error::invalid(format!("`{}` is not empty", target.label(""))).with_hint("choose another, or pass --force")
        );
    }
    let stage = |root: &str, (path, content): &item_folders::File| {
        let writer = FileWriter::create(path)?;
        writer.write(content)?;
        Ok((format!("{root}/{path}"), FileWriter::finish(writer)?))
    };
    let files =
        items.iter().flat_map(|it| it.files.iter().map(|file| stage(&it.path, file))).collect::<Result<Vec<_>>>()?;
    target.publish(&Vec::from_iter(files.iter().map(|(path, file)| (path.clone(), file))))?;
    invocation.print(format!("wrote {} items to {}", items.len(), target.label("")));
    Ok(())
}

/// With each reference as the name of its item, so that ids do not count.
fn side(invocation: &Invocation, argument: &str) -> Result<Vec<Folder>> {
    let mut items = match invocation.folder(argument) {
        Some(folder) => items_of_folder(folder)?,
        None => items_of_workspace(invocation.text(argument).unwrap_or_default())
            .map_err(|it| it.within("it is no folder"))?,
    };
    let names = HashMap::from_iter(items.iter().map(|it| (logical_id(&it.platform), shown(it))));
    items.iter_mut().for_each(|it| relink(&mut it.files, &names));
    items.sort_by_key(shown);
    Ok(items)
}

fn shown(it: &Folder) -> String {
    format!("{}.{}", it.platform.name, it.platform.item_type)
}

pub fn diff(invocation: &mut Invocation) -> Result<()> {
    let (old, mut new, mut count) = (side(invocation, "old")?, side(invocation, "new")?, 0);
    let name_of = |it: &Folder| label(&it.platform.name, &it.platform.item_type);
    let old_ids = HashSet::<_>::from_iter(old.iter().map(|it| logical_id(&it.platform)));
    for before in &old {
        let (id, name) = (logical_id(&before.platform), name_of(before));
        let by_name = || new.iter().position(|it| name_of(it) == name && !old_ids.contains(&logical_id(&it.platform)));
        let Some(after) =
            new.iter().position(|it| logical_id(&it.platform) == id).or_else(by_name).map(|at| new.remove(at))
        else {
            invocation.print(format!("- {}", shown(before)));
            count += 1;
            continue;
        };
        let labels = |it: &Folder| {
            [
                ("name", it.platform.name.clone()),
                ("description", it.platform.description.clone()),
                ("folder", it.above.join("/")),
            ]
        };
        let changed = labels(before).into_iter().zip(labels(&after)).filter(|(old, new)| old != new);
        let lines = changed.map(|((what, old), (_, new))| format!("{what}: {old:?} -> {new:?}"));
        let lines = Vec::from_iter(lines.chain(differences(&before.files, &after.files)));
        if !lines.is_empty() {
            invocation.print(format!("~ {}\n    {}", shown(&after), lines.join("\n    ")));
            count += 1;
        }
    }
    new.iter().for_each(|added| invocation.print(format!("+ {}", shown(added))));
    match count + new.len() {
        0 => Ok(()),
        count => Err(Error::failed(format!("items that differ: {count}"))),
    }
}
