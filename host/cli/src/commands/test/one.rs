//! Runs one test, in this process.

use crate::arguments::{Query, Test};
use crate::commands::Invocation;
use crate::report::Tree;
use crate::screen::{Message, Screen};
use crate::session::{self, Session};
use crate::settings::Settings;
use muslin_catalog::{Precedence, Project};
use muslin_error::{Error, OrFail, Result};
use muslin_jobs::{Clock, Event, History, NodeId, Status};
use muslin_runtime::Actor;
use muslin_testing::{ExpectedRows, Table, TestFile, Verdict};
use parking_lot::Mutex;
use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

/// A longer input chooses no branch.
const MAX_BRANCH_INPUT: usize = 1000;

/// Keeps what a query prints, and which steps have run.
#[derive(Default)]
struct Witness {
    data: Mutex<String>,
    items: Mutex<HashMap<NodeId, String>>,
    reached: Mutex<BTreeSet<(String, String, String)>>,
}

impl Screen for Witness {
    fn show(&self, message: Message) -> Result<()> {
        if let Message::Data(text) = message {
            *self.data.lock() += &text;
        }
        Ok(())
    }
}

impl Witness {
    fn see(&self, event: &Event) {
        let mut items = self.items.lock();
        match event {
            Event::Began(node) => {
                let item =
                    node.run.as_ref().map(|it| it.item_id.to_string()).or_else(|| items.get(&node.parent?).cloned());
                items.insert(node.id, item.unwrap_or_default());
            }
            Event::Ended(node, _, ending) if node.run.is_none() && ending.status != Status::Skipped => {
                let input = Some(&ending.input).filter(|it| it.len() <= MAX_BRANCH_INPUT).cloned().unwrap_or_default();
                self.reached.lock().insert((
                    items.get(&node.id).cloned().unwrap_or_default(),
                    node.name.clone(),
                    input,
                ));
            }
            _ => {}
        }
    }
}

pub async fn run(settings: &Settings, arguments: &Test, file: &Path) -> Verdict {
    let (mut verdict, witness) = (Verdict::default(), Arc::new(Witness::default()));
    let test = TestFile::read(file);
    verdict.is_unreadable = test.is_err();
    let outcome = async { perform(settings, arguments, test?, &witness, &mut verdict).await };
    let error = outcome.await.err();
    verdict.failures.extend(error.map(|it| it.explained()));
    Verdict { reached: std::mem::take(&mut witness.reached.lock()), ..verdict }
}

async fn perform(
    settings: &Settings,
    arguments: &Test,
    mut test: TestFile,
    witness: &Arc<Witness>,
    verdict: &mut Verdict,
) -> Result<()> {
    let (settings, _scratch) = settings.with_scratch(&arguments.folder)?;
    let (history, stop, seen) = (History::open(&settings.data_dir), CancellationToken::new(), witness.clone());
    let clock = Clock::start(test.now.map_or_else(chrono::Utc::now, |it| it.0), true);
    test.now.inspect(|it| clock.freeze_at(it.0));
    let jobs = session::jobs(&history, clock, &stop, move |event| seen.see(event));
    let (session, overlay) =
        (Session::open(&settings, history, jobs.clone(), None)?, test.take_overlay(arguments.record));
    let mut loaded =
        session.load(Some(&arguments.folder), (&arguments.loading, Some(overlay)), Precedence::Folder, &stop).await?;
    loaded.project.mocks.sent = Some(Mutex::default());
    let principal =
        session.host.catalog.view().principal_named(test.principal.as_ref().unwrap_or(&settings.principal))?.clone();
    let actor = Actor { principal, project: Arc::new(loaded.project) };
    session.host.set_project(actor.project.clone());
    session.set_up(&jobs, &actor, loaded.setup).await?;
    let sent = || actor.project.mocks.sent.as_ref().map(|it| std::mem::take(&mut *it.lock())).unwrap_or_default();
    // What set-up steps send is not the test's.
    sent();
    let invocation = Invocation { session, jobs, screen: witness.clone(), stop, owns_host: true };
    if let Some(item) = &test.run {
        let parameters = test.parameters.iter().map(|(name, value)| (name.clone(), value.0.clone())).collect();
        let (id, _) = invocation.run_to_end(&actor, item, test.job.as_deref(), parameters).await?;
        let records = invocation
            .session
            .blocking(move |it| it.host.history.flush().and_then(|()| it.host.history.tree(id)))
            .await?;
        if arguments.report.is_some() {
            verdict.recording = crate::recording::whole(&invocation.session.host, &actor, &records).await;
        }
        let tree = Tree::new(&records);
        let report = serde_json::to_value(records.first().map(|root| tree.report(root))).map_err(Error::failed)?;
        verdict.failures.extend(test.expect.judge_job(&report));
    }
    verdict.failures.extend(test.expect.judge_requests(&sent()));
    // What a failed job left is not worth recording.
    let may_update = arguments.update && verdict.failures.is_empty();
    for expected in &test.expect.rows {
        let outcome = async {
            let found = invocation.rows(&actor, expected, witness).await?;
            let Some(file) = &expected.file else { return expected.judge(&test.base, &found) };
            let path = muslin_loader::own_file(&arguments.folder, &test.base.join(file), "csv")?;
            if may_update && expected.judge(&test.base, &found).is_err() {
                expected.record(&path, &found)?;
                verdict.written.push(file.display().to_string());
            }
            expected.judge(&test.base, &found)
        };
        let error = outcome.await.err();
        verdict.failures.extend(error.map(|it| it.within(expected.subject()).explained()));
    }
    verdict.failures.extend(actor.project.mocks.unused().map(|it| format!("{it} was never hit")));
    save_recordings(&actor.project, verdict)
}

fn save_recordings(project: &Project, verdict: &mut Verdict) -> Result<()> {
    for recording in project.mocks.requests.iter().filter_map(|it| it.pattern.recording.as_ref()) {
        let (exchanges, path) = (recording.exchanges.lock(), &recording.path);
        if recording.is_live && !exchanges.is_empty() {
            let text = format!("{:#}\n", serde_json::json!(*exchanges));
            std::fs::create_dir_all(path.with_file_name(""))
                .and_then(|()| std::fs::write(path, text))
                .or_fail(path.display())?;
            verdict.written.push(path.file_name().unwrap_or_default().display().to_string());
        }
    }
    Ok(())
}

impl Invocation {
    async fn rows(&self, actor: &Actor, expected: &ExpectedRows, witness: &Witness) -> Result<Table> {
        let text = match &expected.table {
            None => expected.query.clone().unwrap_or_default(),
            Some(name) => {
                let tables = self.session.host.tables(actor, &self.session.queryable(None, &expected.item)?).await?;
                let full = |it: &muslin_runtime::QueryableTable| format!("{}.{}", it.schema, it.name);
                match &Vec::from_iter(
                    tables
                        .iter()
                        .filter(|it| name.eq_ignore_ascii_case(&it.name) || name.eq_ignore_ascii_case(&full(it))),
                )[..]
                {
                    [only] => only.query.clone(),
                    [] => {
                        return Err(Error {
                            hint: muslin_loader::did_you_mean(name, tables.iter().map(|it| &*it.name)),
                            ..Error::not_found("there is no such table")
                        });
                    }
                    [first, ..] => {
                        return Err(Error::invalid("several schemas have such a table")
                            .with_hint(format!("write it as `{}`", full(first))));
                    }
                }
            }
        };
        witness.data.lock().clear();
        self.query(actor, Query { item: expected.item.clone(), text, json: true }).await?;
        Table::of_json(&witness.data.lock())
    }
}
