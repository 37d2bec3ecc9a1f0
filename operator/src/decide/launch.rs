//! Each instance's status, and which of them are launched now.

use jiff::Timestamp;
use tranche_crds::{Explanation, Job, Phase, Summary};
use tranche_model::Reason;
use tranche_repository::{Cause, Execution, Verdict};

use super::{
    admission::Admission,
    auto_restart::Restart,
    dependencies::wait_for_jobs,
    diagnosis::{CONNECTING, pod_remedy, repeated_losses},
    instances::Instance,
    plan::{Action, Plan},
    request::Request,
    restart::{RestartDecision, decide_restart},
    status::{InstanceStatus, with_phase},
};
use crate::{
    limits::Ask,
    observe::{Observed, Records},
    watch::PodReason,
};

/// The status of an instance whose latest execution is active.
pub fn active_status(instance: &Instance<'_>, latest: &Execution, pod_reason: Option<PodReason>) -> InstanceStatus {
    let summary = latest.summary();
    let lost =
        instance.history.get(1).filter(|_| matches!(Request::of(latest), Some(Ok(request)) if request.losses > 0));
    match (latest.phase, pod_reason, lost) {
        (Phase::Pending, Some(cause), _) => {
            let subject =
                if cause.reason == CONNECTING { "The runner pod runs, but" } else { "The runner pod cannot start:" };
            let message = Explanation::new(format!("{subject} {}.", cause.message), pod_remedy(&cause));
            InstanceStatus::warning(with_phase(summary, Phase::Pending, cause.reason, message))
        }
        (Phase::Pending, None, Some(lost)) => {
            let message = format!("Resuming at the last commit. {}", describe_loss(lost));
            InstanceStatus::warning(with_phase(summary, Phase::Pending, "Resuming", message))
        }
        (Phase::Pending, ..) => {
            with_phase(summary, Phase::Pending, "Starting", "Waiting for the runner pod to start.").into()
        }
        _ => summary.into(),
    }
}

/// Launches an execution for an instance that has no active one, if it should have one. Returns its status.
pub fn plan_inactive<'a>(
    observed: &'a Observed,
    records: &Records,
    instance: &Instance<'a>,
    admission: &mut Admission<'a>,
    plan: &mut Plan<'a>,
) -> InstanceStatus {
    let latest = instance.latest();
    let summary = latest.map(Execution::summary).unwrap_or_default();
    if let Some(done) = latest.filter(|latest| latest.phase == Phase::Completed) {
        return Summary { message: done.completed_message(), ..summary }.into();
    }
    // The runner has rejected its file, and the reason must stay in sight.
    if summary.phase == Phase::Abandoned
        && !instance.is_abandoned()
        && latest.is_some_and(|it| it.spec["inbox"].is_object())
    {
        return InstanceStatus::warning(summary);
    }
    if instance.is_abandoned() || summary.phase == Phase::Abandoned {
        plan_abandon(observed, instance, plan);
        let message = "Abandoned. What it committed is kept. To start from the beginning, raise `run`.";
        return with_phase(summary, Phase::Abandoned, "Abandoned", message).into();
    }
    let requested = instance.requested(observed);
    let mut decision = decide_restart(records, instance, requested.as_ref());
    let summary = match decision {
        RestartDecision::GiveUp { losses } => {
            let lost = &instance.history[..instance.history.len().min(losses as usize)];
            with_phase(summary, Phase::Failed, "BackoffLimitExceeded", repeated_losses(lost, losses))
        }
        _ => summary,
    };
    let policy = observed.spec().and_then(|spec| spec.auto_restart.as_ref());
    let restart =
        policy.zip(latest).and_then(|(policy, latest)| Restart::instead_of(&decision, policy, instance, latest));
    if let Some(restart) = &restart {
        if !instance.is_suspended(observed) && !plan.is_due_or_wake(restart.at, observed.now) {
            let summary = plan_wait_for_user(observed, instance, summary, plan).summary;
            return restart.wait(&summary).status(summary);
        }
        decision = RestartDecision::Start(Cause::Requested);
    }
    let is_successor = matches!(decision, RestartDecision::Resume { .. });
    let (job, cause, losses, at) = match (decision, latest) {
        (RestartDecision::Wait | RestartDecision::GiveUp { .. }, _) => {
            return plan_wait_for_user(observed, instance, summary, plan);
        }
        (RestartDecision::Unknown(cause), _) => {
            let message = Explanation::new(
                format!(
                    "The record of what was last asked of this instance cannot be read: {cause}. It ended so: {}",
                    summary.message
                ),
                format!(
                    "To go on from its last commit, delete the JobInstance {} and create it again.",
                    instance.resource.meta.name
                ),
            );
            return with_phase(summary, Phase::Failed, "RecordUnreadable", message).into();
        }
        _ if instance.spec.suspend == Some(true) => {
            let remedy = "Set its `suspend` to false to go on, as `kubectl tranche restart` does.";
            let explanation = Explanation::new("The JobInstance is suspended.", remedy);
            return with_phase(summary, Phase::Stopped, "Suspended", explanation).into();
        }
        _ if instance.is_suspended(observed) => {
            return with_phase(summary, Phase::Stopped, "Suspended", "Set `suspend` to false to go on.").into();
        }
        (RestartDecision::Resume { cause, losses, at }, Some(lost)) if observed.job.is_some() => {
            (lost.to_job().map_err(|fault| Explanation::from(&fault)), cause, losses, at)
        }
        (RestartDecision::Start(cause), _) if let Some(definition) = observed.definition() => {
            (instance.job(definition), cause, 0, Timestamp::MIN)
        }
        _ => return without_job(observed, summary),
    };
    let job = match job {
        Ok(job) => job,
        Err(cause) => return with_phase(summary, Phase::Failed, Reason::InvalidSpec, cause).into(),
    };
    if let Verdict::NotRestartable(refusal) = Verdict::of(&job, latest) {
        let (phase, message) = (summary.phase, format!("{refusal} It ended so: {}", summary.message));
        return with_phase(summary, phase, "NotRestartable", message).into();
    }
    // What a lost runner had begun is finished, even if what it depended on is being run again.
    let unmet = if is_successor { None } else { wait_for_jobs(records, instance) };
    if let Some(wait) = unmet.or_else(|| admission.admit().err()) {
        return wait.status(summary);
    }
    if let (false, Some(lost)) = (plan.is_due_or_wake(at, observed.now), latest) {
        let message = format!("Resuming at {}. {}", at.strftime("%H:%M:%S UTC"), describe_loss(lost));
        return InstanceStatus::warning(with_phase(summary, Phase::Pending, "BackingOff", message));
    }
    let ask = match admission.take_room(instance, &job, is_successor) {
        Ok(ask) => ask,
        Err(wait) => return wait.status(summary),
    };
    let so_far = latest.filter(|_| is_successor).and_then(|lost| Request::of(lost)?.ok()).map_or(0, |it| it.restarts);
    let restarts = restart.map_or(so_far, |restart| restart.number);
    plan_launch(
        instance,
        job,
        cause,
        Request { losses, restarts, ..new_request(instance, requested) },
        Some(ask),
        plan,
    );
    with_phase(summary, Phase::Pending, "Starting", "Recording the execution.").into()
}

/// The status of an instance that cannot start until its job exists and is valid.
pub fn without_job(observed: &Observed, summary: Summary) -> InstanceStatus {
    let (reason, state) = if observed.job.is_none() { ("JobNotFound", "created") } else { ("JobInvalid", "corrected") };
    let message = format!("Waiting for the BatchJob {} to be {state}.", observed.key.name);
    InstanceStatus::warning(with_phase(summary, Phase::Pending, reason, message))
}

/// The instance waits for the user, so arm the job to notice the next apply.
fn plan_wait_for_user<'a>(
    observed: &'a Observed,
    instance: &Instance<'a>,
    summary: Summary,
    plan: &mut Plan<'a>,
) -> InstanceStatus {
    if let (true, Some(job), Some(latest)) = (instance.is_own(), &observed.job, instance.latest())
        && job.reapply.needs_arming(latest.id)
    {
        plan.actions.push(Action::Arm { job: &job.meta, execution: latest.id });
    }
    summary.into()
}

/// The records must say so, or the instance would run once its JobInstance is gone. One that has never run gets an
/// execution to say it with, which is stopped before it has a pod.
fn plan_abandon<'a>(observed: &Observed, instance: &Instance<'a>, plan: &mut Plan<'a>) {
    match instance.latest() {
        Some(latest) if latest.phase == Phase::Abandoned => {}
        Some(latest) => plan.actions.push(Action::Abandon(latest.id)),
        None => {
            if let Some(Ok(job)) = observed.definition().map(|definition| instance.job(definition)) {
                plan_launch(
                    instance,
                    job,
                    Cause::Requested,
                    new_request(instance, instance.requested(observed)),
                    None,
                    plan,
                );
            }
        }
    }
}

fn new_request(instance: &Instance<'_>, requested: Option<Request>) -> Request {
    let requested = requested.or_else(|| Request::of(instance.latest()?)?.ok()).unwrap_or_default();
    let commits = instance.latest().map_or(0, Execution::commits);
    Request { instance_uid: instance.resource.meta.uid.clone(), is_withdrawn: false, commits, ..requested }
}

fn plan_launch(
    instance: &Instance<'_>,
    job: Job,
    cause: Cause,
    request: Request,
    ask: Option<Ask>,
    plan: &mut Plan<'_>,
) {
    let attempt = instance.latest().map_or(1, |latest| latest.attempt + 1);
    let scheduled_time = instance.scheduled_time.clone();
    plan.actions.push(Action::Launch { job: Box::new(job), attempt, cause, request, scheduled_time, ask });
}

fn describe_loss(lost: &Execution) -> String {
    let Summary { attempt, reason, message, .. } = lost.summary();
    format!("Attempt {attempt} was lost ({reason}): {message}")
}
