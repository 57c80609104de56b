//! The job of a high-concurrency session. It finds room in a shared session, and keeps a channel to it open.
//!
//! Invariant: the REPL lives as long as that channel, so the end of either job reaches the other.

use super::activity::{self, Activity, START};
use super::{PAUSE, SHARED_SESSION, Submission, patiently};
use crate::kernel;
use plugin_sdk::catalog::Item;
use plugin_sdk::sidecars::Channel;
use plugin_sdk::{Error, Result, clock, jobs};
use serde_json::{Value, json};

pub fn hold(item: &Item, submission: &Submission) -> Result<()> {
    let repl = jobs::runs().into_iter().next().map(|run| run.id);
    let question = json!({"verb": "acquire", "repl": repl, "application": submission.application});
    let mut candidates = alike(item, submission)?;
    let (session, channel) = loop {
        let (session, is_new) = match candidates.pop() {
            Some(session) => (session, false),
            None => (submission.start(item, SHARED_SESSION)?, true),
        };
        match acquire(item, &session, &question)? {
            Some(channel) => break (session, channel),
            // Others may have filled even a new one.
            None if is_new => fail_with(item, &session)?,
            None => {}
        }
    };
    activity::record(START, json!({"sessionId": session}))?;
    channel.receive::<Value>()?;
    patiently(|| activity::find_run(item, &session, SHARED_SESSION), |run| run.end.is_some())?;
    fail_with(item, &session)
}

/// The running sessions with the same owner and tag, newest first.
fn alike(item: &Item, Submission { label, .. }: &Submission) -> Result<Vec<String>> {
    let mut found = Vec::new();
    let runs = if label.session_tag.is_some() { jobs::runs_of(&item.id)? } else { Vec::new() };
    for run in runs.into_iter().filter(|run| run.job_type == SHARED_SESSION && run.end.is_none()) {
        let is_labelled = |it: &Activity| it.run.end.is_some() || !it.label.submitter_id.is_empty();
        let other = patiently(|| Activity::find(item, &run.id, SHARED_SESSION), is_labelled)?.label;
        if other.session_tag == label.session_tag && other.submitter_id == label.submitter_id {
            found.push(run.id);
        }
    }
    Ok(found)
}

/// `None` if the session is full, has other settings, or has ended.
fn acquire(item: &Item, session: &str, question: &Value) -> Result<Option<Channel>> {
    while activity::find_run(item, session, SHARED_SESSION)?.end.is_none() {
        match kernel::ask(session, question)? {
            Some((channel, answer)) => return Ok((answer["content"] == true).then_some(channel)),
            None => clock::sleep(PAUSE)?,
        }
    }
    Ok(None)
}

/// Unless the session is running, or has ended well.
fn fail_with(item: &Item, session: &str) -> Result<()> {
    let error: Option<Error> = activity::find_run(item, session, SHARED_SESSION)?.end.and_then(|it| it.outcome.error);
    error.map_or(Ok(()), Err)
}
