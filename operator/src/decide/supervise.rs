//! Supervises an active execution: gives it a pod, stops it, or ends it for a runner that cannot.

use jiff::{SignedDuration, Timestamp};
use tranche_crds::{BatchJobSpec, Duration, Explanation, Phase};
use tranche_model::Reason;
use tranche_repository::{Ending, Execution, HEARTBEAT_LAPSE};

use super::{
    diagnosis::{CONNECTING, pod_remedy},
    instances::Instance,
    plan::{Action, Plan},
    request::Request,
    workers::plan_workers,
};
use crate::{
    names::runner_pod_name,
    observe::{ExecutionSpec, Observed, Records, SLOW_START},
    watch::{Liveness, PodReason, PodState, RunnerPod},
};

const DEFAULT_PENDING_TIMEOUT: Duration = Duration(std::time::Duration::from_secs(600));
/// How long a runner gets to end by itself: after its deadline, and after it has recorded its end.
const GRACE: SignedDuration = SignedDuration::from_secs(10);

/// Returns what keeps its pod from starting. `instance` is `None` once the execution's JobInstance is gone.
pub fn plan_supervision<'a>(
    observed: &'a Observed,
    records: &'a Records,
    execution: &'a Execution,
    instance: Option<&Instance<'a>>,
    plan: &mut Plan<'a>,
) -> Option<PodReason> {
    let is_silent = records.liveness.silent.get(&execution.id) == Some(&execution.heartbeat);
    let Some(stored) = Request::of(execution) else {
        // It is `tranche run`'s, and matters here only if it is dead and in a job's way.
        if is_silent && (observed.job.is_some() || execution.semaphore.is_some()) {
            plan.actions.push(Action::Close { execution, ending: silence() });
        }
        return None;
    };
    // Without its request the execution can be neither stopped nor resumed.
    let stored = match stored {
        Ok(stored) => stored,
        Err(error) => {
            plan.actions.push(Action::Close { execution, ending: unreadable("request", &error, None) });
            return None;
        }
    };
    let spec = &records.specs[&execution.id];
    let request = updated_request(observed, execution, spec, instance, &stored);
    if request != stored {
        plan.actions.push(Action::UpdateRequest { execution: execution.id, request });
        return None;
    }
    let name = runner_pod_name(execution);
    let pod = observed.pods.iter().find(|pod| pod.meta.name == name);
    let supervisor = Supervisor { observed, execution, spec, pod, liveness: &records.liveness };
    let is_stopping = execution.phase == Phase::Stopping;
    let outcome = match (&execution.owner, instance) {
        (Some(_), _) => supervisor.plan_running(instance, is_silent, plan).map(|()| None),
        (None, Some(instance)) if !is_stopping => supervisor.plan_starting(instance, name, plan),
        (None, _) => Err(stopped()),
    };
    outcome.unwrap_or_else(|ending| {
        let ending = if is_stopping && ending.lost { stopped() } else { ending };
        plan.actions.push(Action::Close { execution, ending });
        None
    })
}

/// The request as it should be stored now.
fn updated_request(
    observed: &Observed,
    execution: &Execution,
    spec: &ExecutionSpec,
    instance: Option<&Instance<'_>>,
    stored: &Request,
) -> Request {
    let Some(instance) = instance.filter(|instance| instance.resource.meta.uid == stored.instance_uid) else {
        return Request {
            is_withdrawn: true,
            is_orphaned: stored.is_orphaned || !stored.is_withdrawn,
            ..stored.clone()
        };
    };
    let requested =
        instance.requested(observed).map_or_else(|| stored.clone(), |requested| requested.replacing(stored));
    let is_corrected = || observed.spec().is_some_and(|new| !spec.as_ref().is_ok_and(|old| starts_same_pod(old, new)));
    let is_replaced = execution.owner.is_none() && requested.generation != stored.generation && is_corrected();
    let is_unwanted = instance.is_suspended(observed) || instance.is_abandoned();
    Request { is_withdrawn: stored.is_withdrawn || is_replaced || is_unwanted, ..requested }
}

/// Whether two specs differ only in settings that need no new pod.
fn starts_same_pod(old: &BatchJobSpec, new: &BatchJobSpec) -> bool {
    let for_pod = |spec: &BatchJobSpec| BatchJobSpec {
        run: None,
        suspend: None,
        restart_token: None,
        manual: None,
        schedule: None,
        inbox: None,
        concurrency: None,
        history_limit: None,
        notify: Vec::new(),
        auto_restart: None,
        ..spec.clone()
    };
    for_pod(old) == for_pod(new)
}

/// An active execution and its runner pod. A method's `Err` is the ending to close the execution with.
struct Supervisor<'a> {
    observed: &'a Observed,
    execution: &'a Execution,
    spec: &'a ExecutionSpec,
    pod: Option<&'a RunnerPod>,
    liveness: &'a Liveness,
}

impl<'a> Supervisor<'a> {
    /// Before a runner has claimed the execution.
    fn plan_starting(
        &self,
        instance: &Instance<'a>,
        name: String,
        plan: &mut Plan<'a>,
    ) -> Result<Option<PodReason>, Ending> {
        let (execution, now) = (self.execution, self.observed.now);
        let spec = self.spec()?;
        let timeout = spec.pending_timeout.unwrap_or(DEFAULT_PENDING_TIMEOUT);
        let refusal = self.observed.refusals.get(&name);
        let pod_reason = match self.pod.map(|pod| (pod, &pod.state)) {
            None => match refusal {
                Some(refusal) if refusal.is_invalid => {
                    let message = Explanation::new(
                        format!("spec.pod: {}", refusal.message),
                        "Correct the spec and apply it again.",
                    );
                    return Err(Ending::new(Phase::Failed, Reason::InvalidSpec, message));
                }
                _ => refusal.map(|refusal| PodReason::new("PodRefused", Some(&refusal.message))),
            },
            Some((pod, _)) if pod.meta.is_deleting => return Err(deleted()),
            Some((pod, PodState::Ended(end))) => return Err(ended(pod, end)),
            Some((pod, PodState::Running { since })) => {
                if self.has_passed_or_wake(*since, signed(HEARTBEAT_LAPSE), plan) {
                    let message = Explanation::new(
                        format!("The runner in pod {} never reached the repository.", pod.meta.name),
                        "Check that network policies let it.",
                    );
                    return Err(Ending::lost("RunnerSilent", message));
                }
                let is_turned_away = plan.is_due_or_wake(*since + SLOW_START, now) && self.liveness.is_full;
                return Ok(is_turned_away
                    .then(|| PodReason::new(CONNECTING, Some("the repository has no connection to spare"))));
            }
            Some((pod, PodState::Starting(pod_reason))) => {
                // Events are not watched, so they are read again, less and less often.
                let age = now.duration_since(pod.meta.created);
                if pod.has_node {
                    plan.wake_at(now + (age / 2).clamp(SLOW_START, SignedDuration::from_secs(60)));
                }
                pod_reason.clone()
            }
        };
        if self.has_passed_or_wake(execution.create_time, signed(timeout.0), plan) {
            let timeout = String::from(timeout);
            let remedy = pod_reason.as_ref().map_or("Look at the pod's Events.", pod_remedy);
            let remedy = format!("{remedy} If it only needs longer, raise `pendingTimeout`. Then apply the job again.");
            let cause = pod_reason.map(|it| format!(": {} ({})", it.message, it.reason)).unwrap_or_default();
            let message = Explanation::new(format!("The runner pod did not start within {timeout}{cause}."), remedy);
            return Err(Ending::new(Phase::Failed, "PendingTimeout", message));
        }
        if self.pod.is_none() && plan.may_create_or_wake(self.observed, &name) {
            plan.actions.push(Action::CreatePod { instance: &instance.resource.meta, execution, spec, worker: None });
        }
        Ok(pod_reason)
    }

    /// Once a runner has claimed it.
    fn plan_running(
        &self,
        instance: Option<&Instance<'a>>,
        is_silent: bool,
        plan: &mut Plan<'a>,
    ) -> Result<(), Ending> {
        let pod = self.pod.ok_or_else(deleted)?;
        if let PodState::Ended(end) = &pod.state {
            return Err(ended(pod, end));
        }
        if is_silent {
            return Err(silence());
        }
        let spec = self.spec()?;
        match spec.time_limits().zip(self.execution.start_time) {
            Some((limits, start)) if self.has_passed_or_wake(start + limits.total(), GRACE, plan) => {
                let seconds = limits.total().as_secs();
                let message = Explanation::new(
                    format!("The execution ran for more than {seconds} seconds."),
                    "What it committed is kept: apply the job again, with a higher `activeDeadlineSeconds` if need be.",
                );
                Err(Ending::new(Phase::Failed, Reason::DeadlineExceeded, message))
            }
            _ => {
                instance.iter().for_each(|instance| {
                    plan_workers(self.observed, self.execution, spec, &instance.resource.meta, plan)
                });
                Ok(())
            }
        }
    }

    fn spec(&self) -> Result<&'a BatchJobSpec, Ending> {
        self.spec.as_deref().map_err(|error| unreadable("spec", error, Some("Restart it to go on.")))
    }

    /// Time in which the repository was out of reach does not count.
    fn has_passed_or_wake(&self, start: Timestamp, length: SignedDuration, plan: &mut Plan<'a>) -> bool {
        let end = start.max(self.liveness.reachable_since).saturating_add(length).unwrap_or(Timestamp::MAX);
        plan.is_due_or_wake(end, self.observed.now)
    }
}

fn signed(length: std::time::Duration) -> SignedDuration {
    length.try_into().unwrap_or(SignedDuration::MAX)
}

fn unreadable(part: &str, error: &impl std::fmt::Display, remedy: Option<&str>) -> Ending {
    Ending::new(
        Phase::Failed,
        "RecordUnreadable",
        Explanation {
            cause: format!("The execution's stored {part} cannot be read: {error}."),
            remedy: remedy.map(str::to_owned),
        },
    )
}

fn stopped() -> Ending {
    Ending::new(Phase::Stopped, "Stopped", "Stopped at the last commit.")
}

fn deleted() -> Ending {
    Ending::lost("PodDeleted", "The runner pod was deleted.")
}

fn silence() -> Ending {
    let seconds = HEARTBEAT_LAPSE.as_secs();
    Ending::lost(
        "RunnerSilent",
        Explanation::new(
            format!(
                "The runner was silent for {seconds} seconds: it is frozen, short of memory or CPU, or its node is lost."
            ),
            "Look at the pod's Events and its node, and at `pod.resources`.",
        ),
    )
}

fn ended(pod: &RunnerPod, end: &PodReason) -> Ending {
    let name = &pod.meta.name;
    match end.reason.as_str() {
        "OOMKilled" => {
            let remedy = "Raise `pod.resources.limits.memory`, or lower `chunkSize`.";
            Ending::lost("OutOfMemory", Explanation::new(format!("Pod {name} ran out of memory (OOMKilled)."), remedy))
        }
        _ if pod.meta.is_deleting => deleted(),
        reason => {
            let cause = format!("Pod {name}: {} ({reason}).", end.message);
            Ending::lost("PodFailed", Explanation::new(cause, format!("See `kubectl logs {name}`.")))
        }
    }
}

/// Deletes the pods, of any number for one execution, that have outlived it. Those that ended are kept for their logs.
pub fn plan_pod_cleanup<'a>(observed: &'a Observed, records: &Records, plan: &mut Plan<'a>) {
    for pod in observed.pods.iter().filter(|pod| !pod.meta.is_deleting) {
        let is_obsolete = match records.executions.iter().find(|execution| Some(execution.id) == pod.execution) {
            None => true,
            Some(execution) => match (execution.end_time, &pod.state) {
                (None, _) => false,
                _ if pod.is_finished => false,
                (_, PodState::Running { .. } | PodState::Starting(_))
                    if execution.lost || execution.owner.is_none() =>
                {
                    true
                }
                (Some(end), _) => plan.is_due_or_wake(end + GRACE, observed.now),
            },
        };
        if is_obsolete {
            plan.actions.push(Action::DeletePod(&pod.meta));
        }
    }
}
