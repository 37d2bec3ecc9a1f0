//! Launches an instance in this process, and runs it.

use std::time::{Duration, Instant};

use futures::FutureExt;
use tokio::signal::unix::{SignalKind, signal};
use tranche_crds::{Explanation, InstanceId, Job, Phase, Summary};
use tranche_model::Reason;
use tranche_repository::{
    Arrival, Cause, Claim, Ending, Execution, HEARTBEAT_LAPSE, Hold, Launch, PAUSED, Repository, Verdict,
};
use uuid::Uuid;

use super::{Error, Result, owner, progress, turn};
use crate::{
    contract::{Environment, StepContext},
    job::{Lease, Runner, Stop, unread_input, with_instance},
    registry::Registry,
};

pub(super) struct Launcher {
    pub repository: Repository,
    pub environment: Environment,
    /// The name of this process.
    pub owner: String,
}

/// Who asks for an instance.
#[derive(Clone, Copy)]
pub(super) enum Asker<'a> {
    /// A person names it. With `again`, the next `run` is meant.
    Person {
        again: bool,
    },
    Inbox(&'a Arrival),
}

impl Launcher {
    /// Runs an execution that [`Self::launch`] has recorded. Once `stop` is ready, it stops at the next checkpoint.
    pub(super) async fn run(&self, id: Uuid, stop: impl Future<Output = ()>) -> Result<Summary> {
        let runner = Runner {
            lease: Lease::new(Claim::new(self.repository.clone(), id, self.owner.clone())),
            repository: self.repository.clone(),
            listeners: progress::listener().into_iter().chain(Registry::installed().listeners()).collect(),
            is_in_pod: false,
            signalled: Ending::new(
                Phase::Stopped,
                Phase::Stopped,
                Explanation::new("Stopped at a checkpoint.", "Run it again to go on."),
            ),
        };
        let pass_stop_on = async {
            stop.await;
            runner.lease.request_stop(Stop::Signalled);
            std::future::pending().await
        };
        let ended = tokio::select! {
            biased;
            never = pass_stop_on => never,
            ended = runner.run(id, |_| Ok(self.environment.clone())).boxed_local() => ended,
        };
        match ended {
            Err(fault) if fault.reason == Reason::Superseded => {
                let execution = self.repository.execution(id).await?;
                Ok(execution.map(|it| it.summary()).unwrap_or_default().with_reason("Superseded", &fault))
            }
            ended => Ok(ended?.summary()),
        }
    }

    /// Records a new execution, or says why there is to be none.
    pub(super) async fn launch(
        &self,
        mut instance: InstanceId,
        mut job: Job,
        asker: Asker<'_>,
    ) -> Result<std::result::Result<Uuid, Summary>> {
        let Self { repository, environment, owner } = self;
        let (mut refused_attempt, mut again) = (None, matches!(asker, Asker::Person { again: true }));
        loop {
            let latest = repository.executions(&instance, 1).await?.pop();
            let summary = latest.as_ref().map(Execution::summary).unwrap_or_default();
            let summary = match (Verdict::of(&job, latest.as_ref()), &latest) {
                (Verdict::InProgress, Some(latest)) if close_if_dead(repository, latest).await? => continue,
                (Verdict::InProgress, _) => summary.with_reason("AlreadyRunning", "This instance is running already."),
                _ if std::mem::take(&mut again) => {
                    instance.run += 1;
                    continue;
                }
                // Another process has got there first, or the instance is not the inbox's to restart.
                (_, Some(latest))
                    if let Asker::Inbox(arrival) = asker
                        && (matches!(latest.phase, Phase::Completed | Phase::Abandoned)
                            || arrival.needs_person_after(latest)) =>
                {
                    summary
                }
                (Verdict::Completed(message), latest) => {
                    let latest = latest.as_ref().expect("a completed instance has an execution");
                    let previous = repository.previous(latest.instance_id).await?;
                    let job = with_instance(job, latest.instance_id, latest.run, previous.as_ref());
                    let context = StepContext::new(job, latest.instance_id, latest.attempt, environment.clone());
                    match unread_input(repository, latest, context).await? {
                        None => summary.with_reason("Completed", message + " Here, --again does that."),
                        Some(unread) => summary.with_reason(
                            "AlreadyCompleted",
                            format!(
                                "Nothing ran: this instance has completed, and {unread}. To load the files that are there now, pass --again."
                            ),
                        ),
                    }
                }
                (Verdict::AlreadyCompleted(message), _) => summary.with_reason("AlreadyCompleted", message),
                (Verdict::NotRestartable(message), _) => summary.with_reason("NotRestartable", message),
                (Verdict::MayStart, _) if job.spec.suspend == Some(true) => {
                    Summary { phase: Phase::Stopped, ..summary }.with_reason("Suspended", "`suspend` is true.")
                }
                // Another launcher has made the attempt that this one asked for.
                (Verdict::MayStart, Some(latest))
                    if refused_attempt.is_some_and(|refused| latest.attempt >= refused) && !latest.lost =>
                {
                    summary
                }
                (Verdict::MayStart, _) => {
                    if let Some(unmet) = turn::unmet_dependencies(repository, &instance.namespace, &job).await? {
                        return Ok(Err(unmet));
                    }
                    job.spec.run = Some(instance.run);
                    let cause =
                        if latest.as_ref().is_some_and(was_interrupted) { Cause::Resumed } else { Cause::Requested };
                    let (attempt, request) = (latest.map_or(1, |latest| latest.attempt + 1), serde_json::Value::Null);
                    let scheduled_time = job.scheduled_time();
                    let launch = Launch {
                        instance: &instance,
                        job: &job,
                        attempt,
                        cause,
                        request,
                        owner: Some(owner),
                        scheduled_time: scheduled_time.as_deref(),
                        concurrency: Some(job.spec.concurrency()),
                    };
                    let hold = Hold { places: 0, semaphore: job.spec.semaphore.clone() };
                    match repository.launch_holding(launch, &hold, None).await? {
                        Some(id) => return Ok(Ok(id)),
                        None => refused_attempt = Some(attempt),
                    }
                    turn::wait_for_turn(repository, &instance, &job.spec).await?;
                    continue;
                }
            };
            return Ok(Err(summary));
        }
    }
}

/// Running such an execution's job again goes on with it, as the operator would by itself.
fn was_interrupted(execution: &Execution) -> bool {
    execution.lost || (execution.phase == Phase::Stopped && execution.reason.as_deref() != Some(PAUSED))
}

/// Watches an execution's heartbeat. Returns false if that advances, and true once the execution has completed, or
/// has been closed here because its runner is dead or frozen.
pub(super) async fn close_if_dead(repository: &Repository, execution: &Execution) -> Result<bool> {
    // Without an owner, it is waiting for the operator's pod.
    let Some(owner) = &execution.owner else { return Ok(false) };
    let watched = Instant::now();
    while !owner::is_gone(owner) && watched.elapsed() < HEARTBEAT_LAPSE {
        tokio::time::sleep(Duration::from_millis(100)).await;
        match repository.execution(execution.id).await? {
            Some(now) if now.phase == Phase::Completed => return Ok(true),
            Some(now) if now.heartbeat == execution.heartbeat && now.phase.is_active() => {}
            _ => return Ok(false),
        }
    }
    repository
        .close(execution, &Ending::lost("RunnerLost", "The runner died or froze, and another took over."))
        .await?;
    Ok(true)
}

/// The first signal calls `stop`, which is to end the work at the next chunk boundary; the second gives up at once.
pub(super) async fn stop_on_signal(stop: impl FnOnce()) -> Error {
    let (Ok(mut interrupt), Ok(mut terminate)) = (signal(SignalKind::interrupt()), signal(SignalKind::terminate()))
    else {
        return Error::Other("cannot listen for signals".to_owned());
    };
    let mut next = async || tokio::select! { _ = interrupt.recv() => (), _ = terminate.recv() => () };
    next().await;
    tracing::info!("stopping at the next checkpoint");
    stop();
    next().await;
    Error::Interrupted
}
