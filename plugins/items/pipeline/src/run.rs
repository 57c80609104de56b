//! One run of a pipeline, as an event loop.
//!
//! A [`Frame`] is one pass through a body, and a [`Task`] is one activity of a frame that has started. A task either
//! ends at once or waits for a [`Signal`]. Events are handled first in, first out, so parallel branches and
//! iterations take turns; when none is left, the loop waits for the host's next job or timer.
//!
//! Invariants: nothing but `wait_any` blocks, and only frames and tasks that are under way take memory.

mod attempts;
mod failure;
mod for_each;
mod frame;
mod history;
mod results;
mod scope;
mod start;
mod system;
mod until;

pub use results::status_name;
pub use system::activity_run_id;

use crate::definition::{Action, Activity, Body, Definition};
use crate::parameters::{self, Caller};
use crate::variables::Variables;
use chrono::{DateTime, Utc};
use frame::{Ending, Frame, FrameId, Iteration};
use masking::{MASK, Secrets};
use plugin_sdk::catalog::Item;
use plugin_sdk::jobs::{self, Status, Step, Ticket};
use plugin_sdk::{Error, ErrorKind, Outcome, Result, clock};
use results::{Record, Results};
use serde_json::{Map, Value, json};
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

struct Run<'a> {
    definition: &'a Definition,
    /// What `pipeline()` gives.
    pipeline: Value,
    secrets: Secrets,
    variables: Variables,
    return_value: Option<Value>,
    /// Whether a secure activity set it.
    returns_securely: bool,
    /// The latest result of each activity, from whichever iteration.
    results: Results,
    frames: BTreeMap<FrameId, Frame<'a>>,
    frames_opened: FrameId,
    waiting: BTreeMap<Step, (Task<'a>, Pending<'a>)>,
    tickets: BTreeMap<Ticket, Step>,
    events: VecDeque<Event>,
}

struct Task<'a> {
    activity: &'a Activity,
    step: Step,
    frame: FrameId,
    /// Its position in the frame's body.
    position: usize,
    /// The frame of the ForEach iteration that it is in.
    iteration: Option<FrameId>,
    started: DateTime<Utc>,
    input: Value,
    attempts: u32,
}

enum Event {
    /// All that this activity depends on has ended.
    Ready(FrameId, usize),
    /// Every activity of the frame has ended.
    Drained(FrameId),
}

enum Signal {
    Job(Outcome),
    Timer,
    Body { number: Option<usize>, error: Option<Error> },
}

/// An `Err` in its place fails the activity.
enum Progress<'a> {
    Ended(Outcome),
    Waiting(Pending<'a>),
}

enum Pending<'a> {
    Branch,
    ForEach(for_each::Loop<'a>),
    Until(until::Loop<'a>),
    Job(attempts::Attempts),
}

/// Fails only if the run cannot start.
pub fn run(item: &Item, definition: &Definition, arguments: Map<String, Value>) -> Result<Outcome> {
    let (runs, trigger) = (jobs::runs(), jobs::trigger()?);
    let caller = if runs.len() > 1 || !trigger.is_null() { Caller::Pipeline } else { Caller::User };
    let (parameters, secrets) =
        parameters::bind(&definition.parameters, arguments, caller).map_err(|error| error.within(&definition.file))?;
    definition.check_runnable()?;
    let mut run = Run {
        definition,
        pipeline: system::variables(item, &runs, parameters, trigger),
        secrets,
        variables: Variables::new(&definition.variables),
        return_value: None,
        returns_securely: false,
        results: Results::new(&definition.body),
        frames: BTreeMap::new(),
        frames_opened: 0,
        waiting: BTreeMap::new(),
        tickets: BTreeMap::new(),
        events: VecDeque::new(),
    };
    let error = run.drive().unwrap_or_else(|error| Some(run.abandon(error)));
    let Run { secrets, variables, return_value, returns_securely, .. } = run;
    let Outcome { output: mut shown, error } =
        secrets.hide_in_outcome(&Outcome { output: return_value.clone().into(), error });
    if let (true, Value::Object(values)) = (returns_securely, &mut shown) {
        values.values_mut().for_each(|value| *value = MASK.into());
    }
    let variables = variables.into_values().into_iter().map(|(name, value)| (name, secrets.hide(&value)));
    let shown = report(variables.collect(), Some(shown));
    if caller == Caller::User {
        return Ok(Outcome { output: shown, error });
    }
    // The caller gets the real values, and with them the secrets that it must now hide.
    jobs::record_output(&shown)?;
    let mut output = json!({"returnValue": return_value});
    output["secrets"] = secrets.carried_by(&output["returnValue"]).into();
    Ok(Outcome { output, error })
}

/// The job's output.
pub fn report(variables: Map<String, Value>, return_value: Option<Value>) -> Value {
    json!({"variables": variables, "returnValue": return_value})
}

impl<'a> Run<'a> {
    /// Returns why the pipeline failed, if it did. An `Err` means that it was stopped before its end.
    fn drive(&mut self) -> Result<Option<Error>> {
        self.open(Frame::new(&self.definition.body, None, None, None));
        loop {
            match self.events.pop_front() {
                Some(Event::Ready(frame, position)) => self.begin(frame, position)?,
                Some(Event::Drained(id)) => {
                    let Some(frame) = self.frames.remove(&id) else { continue };
                    let error = frame.failure();
                    let Some(owner) = frame.owner else { return Ok(error) };
                    self.resume(owner, Signal::Body { number: frame.number, error })?;
                }
                None => {
                    let completion = jobs::wait_any()?;
                    if let Some(step) = self.tickets.remove(&completion.ticket) {
                        self.resume(step, completion.outcome.map_or(Signal::Timer, Signal::Job))?;
                    }
                }
            }
        }
    }

    /// Starts a pass through one of a container's bodies. `item` makes it an iteration of a ForEach.
    fn open_body(&mut self, task: &Task, body: &'a Body, number: Option<usize>, item: Option<Value>) {
        let mut frame = Frame::new(body, Some(task.step), number, task.iteration);
        if let Some(item) = item {
            frame.iteration = Some(self.frames_opened);
            frame.own = Some(Iteration { item, results: Results::new(body) });
        }
        self.open(frame);
    }

    fn open(&mut self, frame: Frame<'a>) {
        let id = self.frames_opened;
        self.frames_opened += 1;
        self.events.extend(frame.first_positions().map(|position| Event::Ready(id, position)));
        if frame.is_drained() {
            self.events.push_back(Event::Drained(id));
        }
        self.frames.insert(id, frame);
    }

    fn begin(&mut self, id: FrameId, position: usize) -> Result<()> {
        let frame = &self.frames[&id];
        let activity = &frame.body.activities[position];
        let label = frame.number.map(|number| number.to_string());
        let step = jobs::begin_step(frame.owner, &activity.name, &activity.activity_type, label.as_deref())?;
        let (iteration, may_run, started) = (frame.iteration, frame.may_run(position), clock::now());
        let mut task =
            Task { activity, step, frame: id, position, iteration, started, input: Value::Null, attempts: 0 };
        // What an earlier pass of an Until left behind must not pass for this one's.
        self.results_of(iteration).forget(activity.inner.clone());
        match activity.action {
            _ if !may_run => self.end(task, Ending::Skipped, Outcome::default()),
            Action::Inactive { mark_as } => self.end(task, Ending::Inactive(mark_as), Outcome::default()),
            _ => {
                task.attempts = 1;
                let progress = self.start(&mut task);
                self.advance(task, progress)
            }
        }
    }

    fn resume(&mut self, step: Step, signal: Signal) -> Result<()> {
        let Some((mut task, pending)) = self.waiting.remove(&step) else { return Ok(()) };
        let progress = match (pending, signal) {
            (Pending::Job(attempts), signal) => self.resume_job(&mut task, attempts, signal),
            (Pending::Until(state), signal) => self.resume_until(&task, state, signal),
            (Pending::ForEach(state), Signal::Body { number, error }) => {
                Ok(self.resume_for_each(&task, state, number.zip(error)))
            }
            (Pending::Branch, Signal::Body { error, .. }) => Ok(Progress::container_ended(error)),
            (pending, Signal::Job(_) | Signal::Timer) => Ok(Progress::Waiting(pending)),
        };
        self.advance(task, progress)
    }

    fn advance(&mut self, task: Task<'a>, progress: Result<Progress<'a>>) -> Result<()> {
        let mut outcome = match progress {
            Ok(Progress::Waiting(pending)) => {
                self.waiting.insert(task.step, (task, pending));
                return Ok(());
            }
            Ok(Progress::Ended(outcome)) => outcome,
            Err(error) => Err(error).into(),
        };
        // Here and not in the history, because the error goes on into those of its containers and of the run.
        if let Some(error) = outcome.error.as_mut().filter(|_| task.activity.privacy.secure_input) {
            let secrets = self.secrets.with_input(&task.input);
            error.message = secrets.hide_in_message(&error.message);
            error.hint = error.hint.as_deref().map(|hint| secrets.hide_in_message(hint));
        }
        match &outcome.error {
            None => self.end(task, Ending::Succeeded, outcome),
            // No failure handler may take a cancellation for its cue.
            Some(error) if error.kind == ErrorKind::Cancelled => {
                history::record(&task, Status::Cancelled, &outcome, &self.secrets)?;
                Err(error.clone())
            }
            Some(error) => self.end(task, Ending::Failed(error.clone()), outcome),
        }
    }

    fn end(&mut self, task: Task, ending: Ending, outcome: Outcome) -> Result<()> {
        history::record(&task, ending.status(), &outcome, &self.secrets)?;
        let record = Rc::new(Record::new(&task, ending.status(), outcome));
        self.results.set(task.activity.id, record.clone());
        let results = self.results_of(task.iteration);
        results.set(task.activity.id, record);
        results.skip_rest(task.activity.inner.clone(), task.started);
        if let Some(frame) = self.frames.get_mut(&task.frame) {
            let ready = frame.end(task.position, ending);
            self.events.extend(ready.into_iter().map(|position| Event::Ready(task.frame, position)));
            if frame.is_drained() {
                self.events.push_back(Event::Drained(task.frame));
            }
        }
        Ok(())
    }

    fn results_of(&mut self, iteration: Option<FrameId>) -> &mut Results {
        let own = iteration.and_then(|id| self.frames.get_mut(&id)?.own.as_mut());
        own.map_or(&mut self.results, |own| &mut own.results)
    }

    /// Closes the steps that are still open, innermost first. The host stops their jobs when this one ends.
    fn abandon(&mut self, error: Error) -> Error {
        for (task, _) in self.waiting.values().rev() {
            // The error that stopped the run matters more than one from recording it.
            history::record(task, Status::Cancelled, &Outcome::default(), &self.secrets).ok();
        }
        error
    }
}

impl Progress<'_> {
    fn container_ended(error: Option<Error>) -> Self {
        Self::Ended(Outcome { output: json!({}), error })
    }
}
