//! Each instance's status, and which of them are launched now.

use jiff::Timestamp;
use tranche_crds::{BatchJobSpec, Explanation, Job, Phase, Summary};
use tranche_model::Reason;
use tranche_repository::{Cause, Execution, Verdict};

use super::{
    instances::Instance,
    plan::{Action, Plan},
    request::Request,
    restart::{RestartDecision, decide_restart},
    status::{InstanceStatus, with_phase},
};
use crate::{
    observe::{Observed, Records},
    watch::PodReason,
};

/// Enforces `concurrency` and `inOrder`. Instances must be offered to it oldest first.
pub struct Admission<'a> {
    concurrency: usize,
    running: usize,
    is_in_order: bool,
    held_by: Option<&'a str>,
    newcomer: Option<&'a str>,
}

impl<'a> Admission<'a> {
    pub fn new(observed: &Observed, running: usize, newcomer: Option<&'a str>) -> Self {
        let concurrency = observed.spec().map_or(1, BatchJobSpec::concurrency) as usize;
        let is_in_order = observed.spec().and_then(|spec| spec.schedule.as_ref()?.in_order) == Some(true);
        Self { concurrency, running, is_in_order, held_by: None, newcomer }
    }

    /// Takes a slot, or returns the reason and the message for waiting.
    fn admit(&mut self) -> Result<(), (&'static str, String)> {
        if let Some(earlier) = self.held_by {
            return Err((
                "HeldBack",
                format!("Waiting for {earlier} to be restarted or abandoned, as `inOrder` is set."),
            ));
        }
        if self.running >= self.concurrency {
            return Err(("Queued", format!("Waiting for its turn, as `concurrency` is {}.", self.concurrency)));
        }
        if let Some(newcomer) = self.newcomer {
            return Err(("Queued", format!("Waiting for {newcomer} to take its place in line.")));
        }
        self.running += 1;
        Ok(())
    }

    /// Under `inOrder`, a failed or stopped instance holds the later ones back.
    pub fn record(&mut self, instance: &Instance<'a>, status: &InstanceStatus) {
        if self.is_in_order && matches!(status.summary.phase, Phase::Failed | Phase::Stopped) {
            self.held_by.get_or_insert(&instance.resource.meta.name);
        }
    }
}

/// The status of an instance whose latest execution is active.
pub fn active_status(instance: &Instance<'_>, latest: &Execution, pod_reason: Option<PodReason>) -> InstanceStatus {
    let summary = latest.summary();
    let lost =
        instance.history.get(1).filter(|_| matches!(Request::of(latest), Some(Ok(request)) if request.losses > 0));
    match (latest.phase, pod_reason, lost) {
        (Phase::Pending, Some(PodReason { reason, message }), _) => {
            let message = format!("The runner pod cannot start: {message}. A corrected spec replaces it.");
            InstanceStatus::warning(with_phase(summary, Phase::Pending, reason, message))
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
    let (job, cause, losses, at) = match (decide_restart(records, instance, requested.as_ref()), latest) {
        (RestartDecision::Wait, _) => return plan_wait_for_user(observed, instance, summary, plan),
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
        (RestartDecision::GiveUp { losses }, _) => {
            let Explanation { cause, remedy } = summary.explanation();
            let remedy = remedy.map(|remedy| remedy + " ").unwrap_or_default();
            let message = Explanation::new(
                format!(
                    "{cause} Runners lost in a row without a commit: {losses}, which is more than `backoffLimit` allows."
                ),
                remedy + "Remove the cause and apply the job again.",
            );
            return plan_wait_for_user(
                observed,
                instance,
                with_phase(summary, Phase::Failed, "BackoffLimitExceeded", message),
                plan,
            );
        }
        _ if instance.is_suspended(observed) => {
            return with_phase(summary, Phase::Stopped, "Suspended", "Set `suspend` to false to go on.").into();
        }
        (RestartDecision::Resume { cause, losses, at }, Some(lost)) if observed.job.is_some() => {
            (lost.to_job().map_err(|fault| fault.to_string()), cause, losses, at)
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
    if let Err((reason, message)) = admission.admit() {
        return with_phase(summary, Phase::Pending, reason, message).into();
    }
    if let (false, Some(lost)) = (plan.is_due_or_wake(at, observed.now), latest) {
        let message = format!("Resuming at {}. {}", at.strftime("%H:%M:%S UTC"), describe_loss(lost));
        return InstanceStatus::warning(with_phase(summary, Phase::Pending, "BackingOff", message));
    }
    plan_launch(instance, job, cause, Request { losses, ..new_request(instance, requested) }, plan);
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
                plan_launch(instance, job, Cause::Requested, new_request(instance, instance.requested(observed)), plan);
            }
        }
    }
}

fn new_request(instance: &Instance<'_>, requested: Option<Request>) -> Request {
    let requested = requested.or_else(|| Request::of(instance.latest()?)?.ok()).unwrap_or_default();
    let commits = instance.latest().map_or(0, Execution::commits);
    Request { instance_uid: instance.resource.meta.uid.clone(), is_withdrawn: false, commits, ..requested }
}

fn plan_launch(instance: &Instance<'_>, job: Job, cause: Cause, request: Request, plan: &mut Plan<'_>) {
    let attempt = instance.latest().map_or(1, |latest| latest.attempt + 1);
    let scheduled_time = instance.scheduled_time.clone();
    plan.actions.push(Action::Launch { job: Box::new(job), attempt, cause, request, scheduled_time });
}

fn describe_loss(lost: &Execution) -> String {
    let Summary { attempt, reason, message, .. } = lost.summary();
    format!("Attempt {attempt} was lost ({reason}): {message}")
}
