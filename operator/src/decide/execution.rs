//! Looks after an execution that is under way: gives it a pod, stops it, or ends it for a runner that cannot.

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::{Value, json};
use tranche_crds::{BatchJobSpec, Duration, Phase};
use tranche_model::Reason;
use tranche_repository::{Ending, Execution, HEARTBEAT_LAPSE};

use super::{Action, Plan, REFUSAL_RETRY, Request, roster::Member, workers};
use crate::{
    names::runner_pod_name,
    observe::{Observed, Records, SLOW_START},
    watch::{Obstacle, PodState, RunnerPod},
};

const DEFAULT_PENDING_TIMEOUT: Duration = Duration(std::time::Duration::from_secs(600));
/// How long a runner gets to end by itself: after its deadline, and after it has recorded its end.
const GRACE: SignedDuration = SignedDuration::from_secs(10);

/// Returns what keeps its pod from starting. `member` is `None` once the execution's JobInstance is gone.
pub fn tend<'a>(
    seen: &'a Observed,
    records: &Records,
    execution: &'a Execution,
    member: Option<&Member<'a>>,
    plan: &mut Plan<'a>,
) -> Option<Obstacle> {
    let is_silent = records.contact.silent.get(&execution.id) == Some(&execution.heartbeat);
    let Some(noted) = Request::of(execution) else {
        // It is `tranche run`'s, and matters here only if it is dead and in a job's way.
        if is_silent && seen.job.is_some() {
            plan.actions.push(Action::Close { execution, ending: silence() });
        }
        return None;
    };
    // Without its request the execution cannot be steered.
    let noted = match noted {
        Ok(noted) => noted,
        Err(error) => {
            plan.actions.push(Action::Close { execution, ending: unreadable("request", &error, "") });
            return None;
        }
    };
    let request = renewed(seen, execution, member, &noted);
    if request != noted {
        plan.actions.push(Action::Note { execution: execution.id, request });
        return None;
    }
    let name = runner_pod_name(execution);
    let pod = seen.pods.iter().find(|pod| pod.meta.name == name);
    let watch = Watch { seen, execution, pod, steady_since: records.contact.steady_since };
    let is_stopping = execution.phase == Phase::Stopping;
    let outcome = match (&execution.owner, member) {
        (Some(_), _) => watch.running(is_silent, plan).map(|()| {
            member.iter().for_each(|member| workers::tend(seen, execution, &member.seen.meta, plan));
            None
        }),
        (None, Some(member)) if !is_stopping => watch.starting(member, name, plan),
        (None, _) => Err(stopped()),
    };
    outcome.unwrap_or_else(|ending| {
        let ending = if is_stopping && ending.lost { stopped() } else { ending };
        plan.actions.push(Action::Close { execution, ending });
        None
    })
}

/// The request as it should be stored now.
fn renewed(seen: &Observed, execution: &Execution, member: Option<&Member<'_>>, noted: &Request) -> Request {
    let withdrawn = Request { is_withdrawn: true, ..noted.clone() };
    let Some(member) = member.filter(|member| member.seen.meta.uid == noted.instance_uid) else { return withdrawn };
    let asked = member.asked(seen).map_or_else(|| noted.clone(), |asked| asked.in_place_of(noted));
    let is_corrected = || seen.spec().is_some_and(|spec| essence(json!(spec)) != essence(execution.spec.clone()));
    let is_replaced = execution.owner.is_none() && asked.generation != noted.generation && is_corrected();
    let is_unwanted = member.is_suspended(seen) || member.is_abandoned();
    Request { is_withdrawn: noted.is_withdrawn || is_replaced || is_unwanted, ..asked }
}

/// A spec without what a pod that is starting need not be replaced for.
fn essence(mut spec: Value) -> Value {
    for field in ["run", "suspend", "restartToken", "manual", "schedule", "concurrency", "historyLimit"] {
        spec[field] = Value::Null;
    }
    spec
}

struct Watch<'a> {
    seen: &'a Observed,
    execution: &'a Execution,
    pod: Option<&'a RunnerPod>,
    steady_since: Timestamp,
}

impl<'a> Watch<'a> {
    /// Before a runner has claimed the execution.
    fn starting(&self, member: &Member<'a>, name: String, plan: &mut Plan<'a>) -> Result<Option<Obstacle>, Ending> {
        let (execution, now) = (self.execution, self.seen.now);
        let timeout = self.spec()?.pending_timeout.unwrap_or(DEFAULT_PENDING_TIMEOUT);
        let refusal = self.seen.refusals.get(&name);
        let obstacle = match self.pod.map(|pod| (pod, &pod.state)) {
            None => match refusal {
                Some(refusal) if refusal.is_invalid => {
                    let message = format!("spec.pod: {}. Correct the spec and apply it again.", refusal.message);
                    return Err(Ending::new(Phase::Failed, Reason::InvalidSpec, message));
                }
                _ => refusal.map(|refusal| Obstacle::new("PodRefused", Some(&refusal.message))),
            },
            Some((pod, _)) if pod.meta.is_deleting => return Err(deleted()),
            Some((pod, PodState::Ended(end))) => return Err(ended(pod, end)),
            Some((pod, PodState::Running { since })) => {
                if self.has_passed(*since, signed(HEARTBEAT_LAPSE), plan) {
                    let message = format!(
                        "The runner in pod {} never reached the repository. Check that network policies let it.",
                        pod.meta.name
                    );
                    return Err(Ending::lost("RunnerSilent", message));
                }
                return Ok(None);
            }
            Some((pod, PodState::Starting(obstacle))) => {
                // Events are not watched, so they are read again, less and less often.
                let age = now.duration_since(pod.meta.created);
                plan.wake_at(now + (age / 2).clamp(SLOW_START, SignedDuration::from_secs(60)));
                obstacle.clone()
            }
        };
        if self.has_passed(execution.create_time, signed(timeout.0), plan) {
            let timeout = String::from(timeout);
            let cause = obstacle.map(|it| format!(": {} ({})", it.message, it.reason)).unwrap_or_default();
            let remedy = "Correct `pod` or what it names, or raise `pendingTimeout`, and apply the job again.";
            let message = format!("The runner pod did not start within {timeout}{cause}. {remedy}");
            return Err(Ending::new(Phase::Failed, "PendingTimeout", message));
        }
        if self.pod.is_none() && refusal.is_none_or(|refusal| plan.is_due(refusal.at + REFUSAL_RETRY, now)) {
            plan.actions.push(Action::CreatePod { instance: &member.seen.meta, execution, worker: None });
        }
        Ok(obstacle)
    }

    fn running(&self, is_silent: bool, plan: &mut Plan<'a>) -> Result<(), Ending> {
        let pod = self.pod.ok_or_else(deleted)?;
        if let PodState::Ended(end) = &pod.state {
            return Err(ended(pod, end));
        }
        if is_silent {
            return Err(silence());
        }
        match self.spec()?.time_limits().zip(self.execution.start_time) {
            Some((limits, start)) if self.has_passed(start + limits.total(), GRACE, plan) => {
                let seconds = limits.total().as_secs();
                let message = format!(
                    "The execution ran for more than {seconds} seconds. What it committed is kept: apply the job \
                    again, with a higher `activeDeadlineSeconds` if need be."
                );
                Err(Ending::new(Phase::Failed, Reason::DeadlineExceeded, message))
            }
            _ => Ok(()),
        }
    }

    fn spec(&self) -> Result<BatchJobSpec, Ending> {
        BatchJobSpec::deserialize(&self.execution.spec)
            .map_err(|error| unreadable("spec", &error, " Restart it to go on."))
    }

    /// Time in which the repository was out of reach does not count.
    fn has_passed(&self, start: Timestamp, length: SignedDuration, plan: &mut Plan<'a>) -> bool {
        let end = start.max(self.steady_since).saturating_add(length).unwrap_or(Timestamp::MAX);
        plan.is_due(end, self.seen.now)
    }
}

fn signed(length: std::time::Duration) -> SignedDuration {
    length.try_into().unwrap_or(SignedDuration::MAX)
}

fn unreadable(part: &str, error: &serde_json::Error, remedy: &str) -> Ending {
    Ending::new(
        Phase::Failed,
        "RecordUnreadable",
        format!("The execution's stored {part} cannot be read: {error}.{remedy}"),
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
        format!("The runner was silent for {seconds} seconds: it is frozen or its node is lost."),
    )
}

fn ended(pod: &RunnerPod, end: &Obstacle) -> Ending {
    let name = &pod.meta.name;
    match end.reason.as_str() {
        "OOMKilled" => {
            let remedy = "Raise `pod.resources.limits.memory`, or lower `chunkSize`.";
            Ending::lost("OutOfMemory", format!("Pod {name} ran out of memory (OOMKilled). {remedy}"))
        }
        _ if pod.meta.is_deleting => deleted(),
        reason => {
            Ending::lost("PodFailed", format!("Pod {name}: {} ({reason}). See `kubectl logs {name}`.", end.message))
        }
    }
}

/// Deletes the pods, of any number for one execution, that have outlived it. Those that ended are kept for their logs.
pub fn sweep_pods<'a>(seen: &'a Observed, records: &Records, plan: &mut Plan<'a>) {
    for pod in seen.pods.iter().filter(|pod| !pod.meta.is_deleting) {
        let is_spent = match records.executions.iter().find(|execution| Some(execution.id) == pod.execution) {
            None => true,
            Some(execution) => match (execution.end_time, &pod.state) {
                (None, _) => false,
                _ if pod.is_finished => false,
                (_, PodState::Running { .. } | PodState::Starting(_))
                    if execution.lost || execution.owner.is_none() =>
                {
                    true
                }
                (Some(end), _) => plan.is_due(end + GRACE, seen.now),
            },
        };
        if is_spent {
            plan.actions.push(Action::DeletePod(&pod.meta));
        }
    }
}
