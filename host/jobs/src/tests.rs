use crate::*;
use std::sync::Arc;
use std::time::Duration;

const HOUR: Duration = Duration::from_secs(3600);

fn run() -> Subject {
    Subject::Run(Arc::default(), "Job".into())
}

async fn check<F: Future<Output = ()> + Send + 'static>(body: impl FnOnce(Arc<Job>, Clock) -> F) {
    let clock = Clock::start(chrono::Utc::now(), true);
    let started = Jobs::new(clock.clone(), drop).start(run(), |job| {
        let body = body(job, clock);
        async {
            body.await;
            Ok(()).into()
        }
    });
    assert_eq!(started.unwrap().1.await.unwrap().error, None);
}

fn sleeper(job: &Arc<Job>, duration: Duration) -> Ticket {
    job.start_child(run(), false, |child| async move { child.sleep(duration).await.into() }).unwrap().0
}

#[tokio::test(flavor = "multi_thread")]
async fn concurrent_waits_are_skipped_together_and_end_in_order() {
    check(|job, clock| async move {
        let (long, short) = (sleeper(&job, 2 * HOUR), sleeper(&job, HOUR));
        assert_eq!(job.wait_any().await.unwrap().ticket, short);
        assert_eq!(job.wait_any().await.unwrap().ticket, long);
        assert_eq!((clock.now() - job.started).num_hours(), 2);
        assert!(job.wait_any().await.is_err());
    })
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn the_clock_does_not_jump_past_a_busy_job() {
    check(|job, _| async move {
        for _ in 0..500 {
            let timeout = job.start_timer(HOUR);
            let work = |_| async {
                tokio::task::yield_now().await;
                Ok(()).into()
            };
            let (child, _) = job.start_child(run(), false, work).unwrap();
            assert_eq!(job.wait_any().await.unwrap().ticket, child);
            job.cancel(timeout);
        }
    })
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_cancelled_child_completes_as_cancelled_before_the_clock_moves() {
    check(|job, clock| async move {
        let child = sleeper(&job, 10 * HOUR);
        let timeout = job.start_timer(HOUR);
        assert_eq!(job.wait_any().await.unwrap().ticket, timeout);
        job.cancel(child);
        assert_eq!(job.wait_any().await.unwrap().outcome.unwrap().status(), Status::Cancelled);
        assert_eq!((clock.now() - job.started).num_hours(), 1);
    })
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn history_holds_steps_in_starting_order_and_closes_those_left_open() {
    let folder = tempfile::tempdir().unwrap();
    let history = History::open(folder.path());
    let recorder = history.clone();
    let jobs = Jobs::new(Clock::start(chrono::Utc::now(), true), move |event| recorder.record(event));
    let started = jobs.start(run(), |job| async move {
        let outer = job.begin_step(None, "outer".into(), "Loop".into(), None).unwrap();
        let inner = job.begin_step(Some(outer), "inner".into(), "Step".into(), None).unwrap();
        job.end_step(inner, Outcome::from(Ok(())).into()).into()
    });
    let (id, task) = started.unwrap();
    task.await.unwrap();
    let records = history.tree(id).unwrap();
    let seen: Vec<_> =
        records.iter().map(|record| (record.node.name.as_str(), record.end.as_ref().unwrap().1.status)).collect();
    assert_eq!(seen, [("", Status::Succeeded), ("outer", Status::Cancelled), ("inner", Status::Succeeded)]);
}
