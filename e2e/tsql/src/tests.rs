//! The files of records, and what a record cannot say: requests other than batches, and connections that race.

use crate::on_all_cores;
use crate::transcript::{Flags, transcript};
use crate::workspace::{Client, Workspace};
use relational::session::{Argument, Column, Event, Request};
use relational::{Type, Value};
use std::sync::Arc;

fn open(edition: &str, setup: &[&str]) -> (Arc<Workspace>, Client) {
    let workspace = Workspace::new().unwrap();
    workspace.add("test", edition).unwrap();
    let client = workspace.connect("test", None).unwrap();
    setup.iter().for_each(|batch| assert_eq!(lines(&client.run(batch)), ""));
    (workspace, client)
}

fn lines(events: &[Event]) -> String {
    transcript(events, Flags { has_messages: true, ..Flags::default() }).join("\n")
}

fn column(name: &str, data_type: Type, declared: &str) -> Column {
    let (name, declared) = (name.into(), declared.into());
    Column { name, data_type, declared, collation: None, is_nullable: true, is_identity: false }
}

fn argument(value: impl Into<Value>, is_output: bool) -> Argument {
    let value = value.into();
    let (data_type, declared) =
        if matches!(value, Value::Text(_)) { (Type::Text, "nvarchar(max)") } else { (Type::Int32, "int") };
    Argument { column: column("", data_type, declared), value: Some(value), is_output, table: None }
}

/// Runs each batch on a connection of its own, all at once, and gives what they said.
fn race(workspace: &Arc<Workspace>, batches: impl Iterator<Item = String>) -> String {
    let run = |batch| on_all_cores(&[batch], |it: &String| Ok(vec![lines(&workspace.connect("test", None)?.run(it))]));
    std::thread::scope(|scope| {
        let threads: Vec<_> = batches.map(|batch| scope.spawn(move || run(batch).concat().concat())).collect();
        threads.into_iter().map(|it| it.join().unwrap()).collect()
    })
}

#[test]
fn every_file_gives_its_answers() {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/cases")).unwrap();
    let files: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
    let failures = crate::records::run_files(&files, false);
    assert!(!files.is_empty() && failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn a_prepared_call_returns_its_handle_and_its_outputs() {
    let (_workspace, client) = open("warehouse", &[]);
    let texts = ["@a int, @b int OUTPUT", "SET @b = @a + 1"].map(|it| argument(it, false));
    let arguments = [&[argument(Value::Null, true)], &texts[..], &[argument(1, false), argument(0, true)]].concat();
    let output =
        |position, value: i32| Event::Output { position, column: column("", Type::Int32, "int"), value: value.into() };
    let events = client.perform(Request::Call { procedure: "sp_prepexec".into(), arguments });
    assert_eq!(events, [Event::Entered, Event::Returned(Some(0)), output(0, 1), output(4, 2)]);

    let arguments = vec![argument(1, false), argument(5, false), argument(0, true)];
    let events = client.perform(Request::Call { procedure: "[sys].sp_execute".into(), arguments });
    assert_eq!(events.last(), Some(&output(2, 6)));
}

#[test]
fn a_reset_undoes_all_that_the_session_did() {
    let used = "CREATE TABLE #t (a int) SET DATEFIRST 1 BEGIN TRANSACTION INSERT t VALUES (1)";
    let (_workspace, client) = open("warehouse", &["CREATE TABLE t (a int)", used]);
    client.perform(Request::Reset);
    let after = "CREATE TABLE #t (b int) SELECT @@TRANCOUNT, @@DATEFIRST, COUNT(*) FROM t SELECT b FROM #t";
    assert_eq!(lines(&client.run(after)), "0|7|0\n--");
}

#[test]
fn a_description_runs_nothing() {
    let procedure = "CREATE PROCEDURE p AS INSERT t VALUES (1) SELECT a AS b INTO #u FROM t SELECT 1 SELECT b FROM #u";
    let (_workspace, client) = open("warehouse", &["CREATE TABLE t (a int)", procedure]);
    let events = client.perform(Request::Describe("EXEC p".into()));
    assert_eq!(events.first(), Some(&Event::Columns(vec![column("b", Type::Int32, "int")])));
    assert_eq!(lines(&client.run("SELECT COUNT(*), OBJECT_ID('tempdb..#u') FROM t")), "0|NULL");
}

#[test]
fn a_bulk_load_keeps_identities_and_gives_nulls_their_defaults() {
    let (_workspace, client) =
        open("database", &["CREATE TABLE t (id int IDENTITY, a int DEFAULT 7)", "INSERT BULK t (id int, a int)"]);
    let columns = vec![column("id", Type::Int32, "int"), column("a", Type::Int32, "int")];
    client.perform(Request::Load { columns, rows: vec![vec![5.into(), Value::Null]] });
    assert_eq!(lines(&client.run("INSERT t VALUES (1) SELECT * FROM t ORDER BY id")), "5|7\n6|1");
}

#[test]
fn racing_statements_lose_no_update() {
    for edition in ["warehouse", "database"] {
        let (workspace, client) = open(edition, &["CREATE TABLE t (a int) INSERT t VALUES (0)"]);
        assert_eq!(race(&workspace, (0..4).map(|_| "UPDATE t SET a += 1 ".repeat(25))), "");
        assert_eq!(lines(&client.run("SELECT a FROM t")), "100");
    }
}

#[test]
fn racing_definitions_of_different_objects_all_succeed() {
    let (workspace, client) = open("warehouse", &["CREATE SCHEMA s"]);
    let swap = |n| {
        format!(
            "BEGIN TRANSACTION CREATE TABLE s.new{n} AS SELECT 1 AS a DROP TABLE IF EXISTS s.t{n} \
             EXEC sp_rename 's.new{n}', 't{n}' COMMIT EXEC ('CREATE OR ALTER VIEW s.shared AS SELECT {n} AS a') "
        )
    };
    assert_eq!(race(&workspace, (0..4).map(|n| swap(n).repeat(10))), "");
    assert_eq!(lines(&client.run("SELECT COUNT(*) FROM sys.objects WHERE schema_id = SCHEMA_ID('s')")), "5");
}

#[test]
fn racing_upserts_under_a_hint_insert_once() {
    let (workspace, client) = open("database", &["CREATE TABLE t (a int)"]);
    let upsert = |n| {
        format!(
            "BEGIN TRANSACTION IF NOT EXISTS (SELECT * FROM t WITH (UPDLOCK, HOLDLOCK) WHERE a = {n}) \
             INSERT t VALUES ({n}) COMMIT "
        )
    };
    assert_eq!(race(&workspace, (0..4).map(|_| (0..20).map(upsert).collect())), "");
    assert_eq!(lines(&client.run("SELECT COUNT(*) FROM t")), "20");
}

#[test]
fn a_deadlock_has_one_victim() {
    let (workspace, client) = open("database", &["CREATE TABLE t (a int, b int) INSERT t VALUES (0, 0), (1, 0)"]);
    let (update, other) = (|a| format!("UPDATE t SET b += 1 WHERE a = {a} "), workspace.clone());
    let both_ready = std::sync::Barrier::new(2);
    let cross = |client: &Client, a| {
        client.run(&format!("BEGIN TRANSACTION {}", update(a)));
        both_ready.wait();
        lines(&client.run(&format!("{} COMMIT", update(1 - a))))
    };
    let said = std::thread::scope(|scope| {
        let second = scope.spawn(|| cross(&other.connect("test", None).unwrap(), 1));
        cross(&client, 0) + &second.join().unwrap()
    });
    assert_eq!(said.matches("error: 1205").count(), 1, "{said}");
    assert_eq!(lines(&client.run("SELECT SUM(b), @@TRANCOUNT FROM t")), "2|0");
}
