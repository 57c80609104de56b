//! Starts the jobs that schedules make due, as the clock runs or is advanced.
//!
//! Invariant: what was due while no server ran, or in time that the clock was set past, is not made up for.

use crate::job_parameters;
use chrono::{DateTime, Utc};
use muslin_catalog::{Principal, Schedule};
use muslin_error::{Error, Result};
use muslin_runtime::{Actor, Host};
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::Mutex;

const TICK: Duration = Duration::from_millis(250);

/// That one advance may start.
const MAX_OCCURRENCES: usize = 10_000;

/// How long an advance waits at one moment for jobs that are at work.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Scheduler {
    host: Arc<Host>,
    /// Everything that was due up to this time has been started.
    reached: Mutex<DateTime<Utc>>,
}

impl Scheduler {
    pub fn new(host: Arc<Host>) -> Arc<Self> {
        Arc::new(Self { reached: host.jobs.now().into(), host })
    }

    /// Never ends.
    pub async fn follow(self: Arc<Self>) {
        loop {
            tokio::time::sleep(TICK).await;
            self.start_due(&mut *self.reached.lock().await);
        }
    }

    fn enabled(&self) -> Vec<Arc<Schedule>> {
        self.host.catalog.view().schedules.values().filter(|it| it.enabled).cloned().collect()
    }

    fn start_due(&self, reached: &mut DateTime<Utc>) {
        let now = self.host.jobs.now();
        for schedule in self.enabled() {
            let after = schedule.created.filter(|it| *it <= now).map_or(*reached, |created| created.max(*reached));
            if schedule.configuration.next_after(after).is_some_and(|due| due <= now) {
                start(&self.host, &schedule);
            }
        }
        *reached = now;
    }

    /// Waits that are under way last as long as they would have.
    pub async fn set(&self, time: DateTime<Utc>) {
        let mut reached = self.reached.lock().await;
        self.host.jobs.clock().set(time);
        *reached = time;
    }

    /// Stops at each timer and each due schedule, until the jobs have done all that they can. Says whether they did.
    pub async fn advance(&self, span: Duration) -> Result<bool> {
        let (mut reached, clock) = (self.reached.lock().await, self.host.jobs.clock());
        let end = clock.now() + span;
        let schedules = self.enabled();
        let times = schedules.iter().flat_map(|it| {
            std::iter::successors(Some(*reached), |time| it.configuration.next_after(*time))
                .skip(1)
                .take_while(|time| *time <= end)
        });
        if times.take(MAX_OCCURRENCES + 1).count() > MAX_OCCURRENCES {
            return Err(Error::invalid(format!("that would start more than {MAX_OCCURRENCES} scheduled jobs"))
                .with_hint("advance by less, or set the time, which starts none"));
        }
        let (_held, mut is_settled) = (clock.hold_still(), true);
        loop {
            self.start_due(&mut reached);
            is_settled = is_settled && self.settle().await;
            if *reached >= end {
                return Ok(is_settled);
            }
            let due = self.enabled().into_iter().filter_map(|it| it.configuration.next_after(*reached));
            clock.skip_to(due.chain(clock.next_timer()).fold(end, DateTime::min));
        }
    }

    async fn settle(&self) -> bool {
        let (jobs, started) = (&self.host.jobs, Instant::now());
        while jobs.clock().is_busy() || self.host.react(jobs).await || jobs.clock().is_busy() {
            if started.elapsed() > PATIENCE {
                return false;
            }
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        true
    }
}

/// What stops the job from starting is recorded as its failure.
pub(super) fn start(host: &Arc<Host>, schedule: &Schedule) {
    let view = host.catalog.view();
    let Some(item) = view.items.get(&schedule.item_id) else { return };
    let order = || {
        let owner = schedule.owner_id.map_or(Some(Principal::administrator()), |id| view.principal(id));
        let principal = owner.ok_or_else(|| Error::denied("the schedule's owner no longer exists"))?.clone();
        let (_, job_type) = host.registry.job(&item.item_type, &schedule.job_type)?;
        let parameters =
            job_parameters::read(schedule.request.clone(), job_type).map_err(|it| Error::invalid(it.message()))?;
        Ok((Actor { principal, project: host.project() }, parameters))
    };
    if let Err(error) = host.start_scheduled(item, schedule, order()) {
        tracing::warn!("a schedule of `{item}` started no job: {error}");
    }
}
