use crate::*;
use serde_json::Value;
use std::sync::Arc;
use uuid::Uuid;

fn draft(name: &str, logical_id: &str) -> ItemDraft {
    let item = Item {
        name: name.into(),
        item_type: "Lakehouse".into(),
        logical_id: logical_id.parse().ok(),
        ..Item::default()
    };
    ItemDraft { item, ..ItemDraft::default() }
}

fn load_into(catalog: &Catalog, items: Vec<ItemDraft>, precedence: Precedence) -> Arc<View> {
    let workspace = WorkspaceDraft { id: Some(Uuid::from_u128(1)), name: "w".into(), items, ..Default::default() };
    let draft = Draft { origin: "/w".into(), workspaces: vec![workspace], ..Draft::default() };
    catalog.change(|change| change.load(draft, precedence)).unwrap();
    catalog.view()
}

fn load(data_dir: &tempfile::TempDir, items: Vec<ItemDraft>) -> Scope<'static> {
    let view = load_into(&Catalog::open(data_dir.path()).unwrap(), items, Precedence::Folder);
    Box::leak(Box::new(view)).scope(Some("/w"))
}

fn with_part(text: &str) -> Vec<ItemDraft> {
    vec![ItemDraft { parts: Parts::from([("a".into(), Some(text.into()))]), ..draft("LH", "") }]
}

const LOGICAL_ID: &str = "54a6a75f-8983-ae4c-406d-59d7d58f4f2d";

#[test]
fn a_logical_id_resolves_in_either_byte_order() {
    let catalog = load(&tempfile::tempdir().unwrap(), vec![draft("LH", LOGICAL_ID), draft("Other", "")]);
    for reference in [LOGICAL_ID, "D58F4F2D-59D7-406D-AE4C-898354A6A75F", "lh"] {
        assert_eq!(catalog.find(Uuid::from_u128(1), reference, "Lakehouse").unwrap().name, "LH");
    }
    let error = catalog.find(Uuid::from_u128(1), &Uuid::nil().to_string(), "Lakehouse").unwrap_err();
    assert!(error.hint.unwrap().contains("aliases = [\"00000000-"));
}

#[test]
fn a_shared_logical_id_is_never_guessed() {
    let catalog = load(&tempfile::tempdir().unwrap(), vec![draft("A", LOGICAL_ID), draft("B", LOGICAL_ID)]);
    let error = catalog.find(Uuid::from_u128(1), LOGICAL_ID, "Lakehouse").unwrap_err();
    assert!(error.message.contains("`A.Lakehouse`") && error.message.contains("`B.Lakehouse`"));
    assert_ne!(catalog.named("A").unwrap().id, catalog.named("B").unwrap().id);
}

#[test]
fn a_renamed_item_keeps_its_id_and_a_new_one_with_its_old_name_gets_another() {
    let data_dir = tempfile::tempdir().unwrap();
    let id = load(&data_dir, vec![draft("Old", LOGICAL_ID)]).named("Old").unwrap().id;
    let catalog = load(&data_dir, vec![draft("Old", ""), draft("New", LOGICAL_ID)]);
    assert_eq!(catalog.named("New").unwrap().id, id);
    assert_ne!(catalog.named("Old").unwrap().id, id);
    load(&data_dir, Vec::new());
    assert!(Catalog::open(data_dir.path()).unwrap().view().items.is_empty());
    assert_eq!(load(&data_dir, vec![draft("New", LOGICAL_ID)]).named("New").unwrap().id, id);
}

#[test]
fn only_known_placeholders_are_filled() {
    let catalog = load(&tempfile::tempdir().unwrap(), vec![draft("LH", "")]);
    let mut value = serde_json::json!(["a/{{LH.id}}/b", "{{name}} {{", r#"{"a":{"b":1}}"#]);
    catalog.fill(&mut value, &mut |_, _| None).unwrap();
    let id = catalog.named("LH").unwrap().id;
    assert_eq!(value, serde_json::json!([format!("a/{id}/b"), "{{name}} {{", r#"{"a":{"b":1}}"#]));
    let mut template = Value::from("Hello {{user.id}}");
    catalog.fill(&mut template, &mut |_, _| None).unwrap();
    assert_eq!(template, "Hello {{user.id}}");
}

#[test]
fn hosts_past_loopback_need_a_binding_or_a_listing() {
    let binding =
        Ok(Binding::Url { url: "https://api.example/v1".parse().unwrap(), credentials: Credentials::Anonymous });
    let connections = Connections {
        bound: vec![Connection { names: Vec::new(), binding }],
        allowed_hosts: vec!["*.cdn.example".into()],
    };
    let permitted = |url: &str| connections.permit(&url.parse().unwrap()).is_ok();
    for url in
        ["http://127.0.0.9:1/", "http://[::1]/", "http://localhost/", "https://API.example/x", "https://a.cdn.example"]
    {
        assert!(permitted(url), "{url}");
    }
    for url in [
        "https://other.example",
        "https://api.example.other.example",
        "https://acdn.example",
        "http://localhost@other.example",
    ] {
        assert!(!permitted(url), "{url}");
    }
}

#[test]
fn a_file_from_a_newer_version_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let open = |migrations| database::open(&folder.path().join("a.db"), migrations, database::Durability::Synced);
    open(&["CREATE TABLE a (x)"]).unwrap();
    open(&["CREATE TABLE a (x)", "ALTER TABLE a ADD y"]).unwrap().execute("INSERT INTO a VALUES (1, 2)", []).unwrap();
    assert!(open(&["CREATE TABLE a (x)"]).unwrap_err().message.contains("newer Muslin"));
}

#[test]
fn a_clients_edit_lasts_until_the_folder_changes_or_is_run() {
    let data_dir = tempfile::tempdir().unwrap();
    let catalog = Catalog::open(data_dir.path()).unwrap();
    let edit = || {
        let proposed_parts = Some(Arc::new(with_part("client").remove(0).parts));
        let item = Item { name: "Renamed".into(), proposed_parts, ..Item::clone(&catalog.view().items[0]) };
        catalog.change(|change| change.put_item(item, &[])).unwrap();
    };
    let after_loading = |text, precedence| {
        let view = load_into(&catalog, with_part(text), precedence);
        assert_eq!(view.items.len(), 1);
        String::from_utf8(catalog.part(&view.items[0], "a").unwrap().unwrap()).unwrap()
    };
    assert_eq!(after_loading("first", Precedence::Latest), "first");
    edit();
    assert_eq!(after_loading("first", Precedence::Latest), "client");
    assert_eq!(after_loading("second", Precedence::Latest), "second");
    edit();
    assert_eq!(after_loading("second", Precedence::Folder), "second");
}

#[test]
fn loading_keeps_what_a_client_created_and_does_not_bring_back_what_it_deleted() {
    let data_dir = tempfile::tempdir().unwrap();
    let catalog = Catalog::open(data_dir.path()).unwrap();
    let loaded = load_into(&catalog, with_part("x"), Precedence::Latest).items[0].clone();
    let made = Item { id: Uuid::new_v4(), workspace_id: loaded.workspace_id, ..draft("Made", "").item };
    catalog.change(|change| change.put_item(made, &["Endpoint".into()]).and(change.remove_item(loaded.id))).unwrap();
    let view = load_into(&Catalog::open(data_dir.path()).unwrap(), with_part("x"), Precedence::Latest);
    assert_eq!(Vec::from_iter(view.items.values().map(ToString::to_string)), ["Made.Endpoint", "Made.Lakehouse"]);
    assert_eq!(view.scope(None).named("made").unwrap().item_type, "Lakehouse");
}

#[test]
fn a_change_sees_what_another_process_stored_and_a_failed_one_leaves_nothing() {
    let data_dir = tempfile::tempdir().unwrap();
    let (ours, theirs) = (Catalog::open(data_dir.path()).unwrap(), Catalog::open(data_dir.path()).unwrap());
    let id = load_into(&theirs, with_part("x"), Precedence::Folder).items[0].id;
    let failing = |change: &mut Change| change.remove_item(id).and(Err::<(), _>(muslin_error::Error::failed("no")));
    assert!(ours.change(failing).is_err());
    let item = ours.change(|change| change.item(&id.to_string()).cloned()).unwrap();
    assert_eq!(ours.part_paths(&item).unwrap(), ["a"]);
}

#[test]
fn a_logical_id_does_not_reach_into_an_unrelated_workspace() {
    let data_dir = tempfile::tempdir().unwrap();
    let view = load_into(&Catalog::open(data_dir.path()).unwrap(), vec![draft("LH", LOGICAL_ID)], Precedence::Folder);
    let (elsewhere, id) = (Uuid::from_u128(2), view.items[0].id.to_string());
    assert!(view.scope_around(elsewhere).find(elsewhere, LOGICAL_ID, "Lakehouse").is_err());
    assert_eq!(view.scope_around(elsewhere).find(elsewhere, &id, "Lakehouse").unwrap().name, "LH");
}
