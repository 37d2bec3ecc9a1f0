//! Keeps one watcher pod alive for a job with an inbox, and says when its files are not being taken.

use jiff::SignedDuration;
use tranche_crds::{BatchJobSpec, Phase};

use super::{
    helper_pod::{REPLACE_ENDED_AFTER, next_name, plan_only, short_digest},
    plan::{Action, Plan},
};
use crate::{
    observe::{Observed, Records, SLOW_START},
    watch::{PodState, RunnerPod},
};

/// Nothing tells of a watcher that has gone silent, and notifications do not cross a pooler.
const POLL_INTERVAL: SignedDuration = SignedDuration::from_secs(10);
const SILENT_AFTER: SignedDuration = SignedDuration::from_secs(20);
const REPLACE_SILENT_AFTER: SignedDuration = SignedDuration::from_secs(60);
const LONGEST_PROBLEM: usize = 2000;

/// Why the inbox's files are not being taken. The job's status shows it in place of an instance's phase.
pub struct Unwatched {
    pub phase: Phase,
    pub reason: String,
    pub message: String,
    /// Whether it may last until a person acts.
    pub is_warning: bool,
}

impl Unwatched {
    fn new(phase: Phase, reason: &str, message: impl ToString) -> Self {
        Self { phase, reason: reason.to_owned(), message: message.to_string(), is_warning: true }
    }

    fn starting() -> Self {
        let message = "The inbox is not watched until a new watcher pod has looked at it. No file is missed.";
        Self { is_warning: false, ..Self::new(Phase::Pending, "WatcherStarting", message) }
    }

    fn pod_cannot_start(reason: &str, cause: &str) -> Self {
        Self::new(Phase::Pending, reason, format!("The inbox's watcher pod cannot start: {cause}. No file is missed."))
    }
}

/// `None` for a job whose inbox is being watched, or that has none.
pub fn plan_watcher<'a>(observed: &'a Observed, records: &Records, plan: &mut Plan<'a>) -> Option<Unwatched> {
    let spec = observed.spec().and_then(BatchJobSpec::for_watcher);
    let is_suspended = observed.spec().is_some_and(|spec| spec.suspend == Some(true));
    let digest = spec.as_ref().zip(observed.job.as_ref()).filter(|_| !is_suspended).map(|(spec, job)| {
        short_digest([&job.meta.uid, &observed.runner_image, &serde_json::to_string(spec).expect("a spec serializes")])
    });
    let current = plan_only(&observed.watchers, |pod| digest.is_some() && pod.watcher == digest, plan);
    let (spec, job) = spec.zip(observed.job.as_ref())?;
    let Some(digest) = digest else {
        let message = "The inbox is not watched. Set `suspend` to false to go on.";
        return Some(Unwatched { is_warning: false, ..Unwatched::new(Phase::Stopped, "Suspended", message) });
    };
    plan.wake_at(observed.now + POLL_INTERVAL);
    if let Some(pod) = current {
        return plan_supervision(observed, records, pod, plan);
    }
    let name = next_name(observed, "inbox", &observed.watchers, &digest);
    let refusal = observed.refusals.get(&name);
    if plan.may_create_or_wake(observed, &name) {
        plan.actions.push(Action::CreateWatcher { job: &job.meta, name, digest, spec: Box::new(spec) });
    }
    Some(
        refusal.map_or_else(Unwatched::starting, |refusal| Unwatched::pod_cannot_start("PodRefused", &refusal.message)),
    )
}

fn plan_supervision<'a>(
    observed: &Observed,
    records: &Records,
    pod: &'a RunnerPod,
    plan: &mut Plan<'a>,
) -> Option<Unwatched> {
    let (now, name) = (observed.now, &pod.meta.name);
    let since = match &pod.state {
        PodState::Running { since } => *since,
        PodState::Starting(Some(cause)) => return Some(Unwatched::pod_cannot_start(&cause.reason, &cause.message)),
        PodState::Starting(None) => {
            plan.is_due_or_wake(pod.meta.created + SLOW_START, now);
            return Some(Unwatched::starting());
        }
        PodState::Ended(end) => {
            if plan.is_due_or_wake(pod.meta.created + REPLACE_ENDED_AFTER, now) {
                plan.actions.push(Action::DeletePod(&pod.meta));
            }
            let message = format!(
                "The inbox's watcher pod {name} has ended: {} ({}). Another takes its place, and no file is missed.",
                end.message, end.reason
            );
            return Some(Unwatched::new(Phase::Failed, "WatcherLost", message));
        }
    };
    let record = records.watcher.as_ref().filter(|record| record.watcher == pod.meta.uid);
    // Time in which the repository was out of reach does not count.
    let silence = now.duration_since(since.max(records.liveness.reachable_since));
    let silence = record.map_or(silence, |record| silence.min(SignedDuration::from_secs(record.age)));
    if silence >= REPLACE_SILENT_AFTER {
        plan.actions.push(Action::DeletePod(&pod.meta));
    }
    if silence >= SILENT_AFTER {
        let message = format!(
            "The inbox's watcher pod {name} is silent: it is frozen, its node is lost, or network policies keep it from \
            the repository. Another takes its place, and no file is missed."
        );
        return Some(Unwatched::new(Phase::Failed, "WatcherLost", message));
    }
    match record.map(|record| (&record.report.problem, record.report.has_looked)) {
        Some((Some(problem), _)) => {
            let problem = &problem[..problem.floor_char_boundary(LONGEST_PROBLEM)];
            let message =
                format!("The inbox has a problem: {problem}. The watcher keeps trying, and no file is missed.");
            Some(Unwatched::new(Phase::Failed, "InboxFailed", message))
        }
        Some((None, true)) => None,
        _ => Some(Unwatched::starting()),
    }
}
