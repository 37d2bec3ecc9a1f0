//! Where each instance stands, and which of them start now.

use jiff::Timestamp;
use tranche_crds::{BatchJobSpec, Job, Phase, Summary};
use tranche_model::Reason;
use tranche_repository::{Cause, Execution, Verdict};

use super::{
    Action, Plan, Request,
    request::{Wish, wish},
    roster::Member,
    status::{Standing, restate},
};
use crate::{observe::Observed, watch::Obstacle};

/// Admits instances, which are put to it in order.
pub struct Gate<'a> {
    concurrency: usize,
    running: usize,
    is_in_order: bool,
    held_by: Option<&'a str>,
    newcomer: Option<&'a str>,
}

impl<'a> Gate<'a> {
    pub fn new(seen: &Observed, running: usize, newcomer: Option<&'a str>) -> Self {
        let concurrency = seen.spec().map_or(1, BatchJobSpec::concurrency) as usize;
        let is_in_order = seen.spec().and_then(|spec| spec.schedule.as_ref()?.in_order) == Some(true);
        Self { concurrency, running, is_in_order, held_by: None, newcomer }
    }

    /// Takes a place, or says what to wait for.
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

    pub fn pass(&mut self, member: &Member<'a>, standing: &Standing) {
        if self.is_in_order && matches!(standing.summary.phase, Phase::Failed | Phase::Stopped) {
            self.held_by.get_or_insert(&member.seen.meta.name);
        }
    }
}

/// Of an instance whose latest execution is under way.
pub fn under_way(member: &Member<'_>, latest: &Execution, obstacle: Option<Obstacle>) -> Standing {
    let summary = latest.summary();
    let lost = member.history.get(1).filter(|_| matches!(Request::of(latest), Some(Ok(request)) if request.losses > 0));
    match (latest.phase, obstacle, lost) {
        (Phase::Pending, Some(Obstacle { reason, message }), _) => {
            let message = format!("The runner pod cannot start: {message}. A corrected spec replaces it.");
            Standing::troubled(restate(summary, Phase::Pending, reason, message))
        }
        (Phase::Pending, None, Some(lost)) => {
            let message = format!("Resuming at the last commit. {}", loss(lost));
            Standing::troubled(restate(summary, Phase::Pending, "Resuming", message))
        }
        (Phase::Pending, ..) => {
            restate(summary, Phase::Pending, "Starting", "Waiting for the runner pod to start.").into()
        }
        _ => summary.into(),
    }
}

/// Of an instance with no execution under way. Launches one if it should have one.
pub fn at_rest<'a>(seen: &'a Observed, member: &Member<'a>, gate: &mut Gate<'a>, plan: &mut Plan<'a>) -> Standing {
    let latest = member.latest();
    let summary = latest.map(Execution::summary).unwrap_or_default();
    if let Some(done) = latest.filter(|latest| latest.phase == Phase::Completed) {
        return match done.to_job().map(|job| Verdict::of(&job, latest)) {
            Ok(Verdict::Completed(message)) => Summary { message, ..summary },
            _ => summary,
        }
        .into();
    }
    if member.is_abandoned() || summary.phase == Phase::Abandoned {
        abandon(seen, member, plan);
        let message = "Abandoned. What it committed is kept. To start from the beginning, raise `run`.";
        return restate(summary, Phase::Abandoned, "Abandoned", message).into();
    }
    let asked = member.asked(seen);
    let (job, cause, losses, at) = match (wish(member, asked.as_ref()), latest) {
        (Wish::Rest, _) => return rest(seen, member, summary, plan),
        (Wish::Unknown(cause), _) => {
            let message = format!(
                "The record of what was last asked of this instance cannot be read: {cause}. To go on from its last \
                commit, delete the JobInstance {} and create it again. It ended so: {}",
                member.seen.meta.name, summary.message
            );
            return restate(summary, Phase::Failed, "RecordUnreadable", message).into();
        }
        (Wish::GiveUp { losses }, _) => {
            let message = format!(
                "{} Runners lost in a row without a commit: {losses}, which is more than `backoffLimit` allows. \
                Remove the cause and apply the job again.",
                summary.message
            );
            return rest(seen, member, restate(summary, Phase::Failed, "BackoffLimitExceeded", message), plan);
        }
        _ if member.is_suspended(seen) => {
            return restate(summary, Phase::Stopped, "Suspended", "Set `suspend` to false to go on.").into();
        }
        (Wish::Resume { cause, losses, at }, Some(lost)) if seen.job.is_some() => {
            (lost.to_job().map_err(|fault| fault.to_string()), cause, losses, at)
        }
        (Wish::Start(cause), _) if let Some(definition) = seen.definition() => {
            (member.job(definition), cause, 0, Timestamp::MIN)
        }
        _ => return without_job(seen, summary),
    };
    let job = match job {
        Ok(job) => job,
        Err(cause) => return restate(summary, Phase::Failed, Reason::InvalidSpec, cause).into(),
    };
    if let Verdict::NotRestartable(refusal) = Verdict::of(&job, latest) {
        let (phase, message) = (summary.phase, format!("{refusal} It ended so: {}", summary.message));
        return restate(summary, phase, "NotRestartable", message).into();
    }
    if let Err((reason, message)) = gate.admit() {
        return restate(summary, Phase::Pending, reason, message).into();
    }
    if let (false, Some(lost)) = (plan.is_due(at, seen.now), latest) {
        let message = format!("Resuming at {}. {}", at.strftime("%H:%M:%S UTC"), loss(lost));
        return Standing::troubled(restate(summary, Phase::Pending, "BackingOff", message));
    }
    launch(member, job, cause, Request { losses, ..request(member, asked) }, plan);
    restate(summary, Phase::Pending, "Starting", "Recording the execution.").into()
}

/// Of an instance that cannot start until its job exists and is valid.
pub fn without_job(seen: &Observed, summary: Summary) -> Standing {
    let (reason, state) = if seen.job.is_none() { ("JobNotFound", "created") } else { ("JobInvalid", "corrected") };
    let message = format!("Waiting for the BatchJob {} to be {state}.", seen.key.name);
    Standing::troubled(restate(summary, Phase::Pending, reason, message))
}

/// It waits for a person, whose apply must then be seen.
fn rest<'a>(seen: &'a Observed, member: &Member<'a>, summary: Summary, plan: &mut Plan<'a>) -> Standing {
    if let (true, Some(job), Some(latest)) = (member.is_own(), &seen.job, member.latest())
        && job.reapply.needs_arming(latest.id)
    {
        plan.actions.push(Action::Arm { job: &job.meta, execution: latest.id });
    }
    summary.into()
}

/// The records must say so, or the instance would run once its JobInstance is gone. One that has never run gets an
/// execution to say it with, which is stopped before it has a pod.
fn abandon<'a>(seen: &Observed, member: &Member<'a>, plan: &mut Plan<'a>) {
    match member.latest() {
        Some(latest) if latest.phase == Phase::Abandoned => {}
        Some(latest) => plan.actions.push(Action::Abandon(latest.id)),
        None => {
            if let Some(Ok(job)) = seen.definition().map(|definition| member.job(definition)) {
                launch(member, job, Cause::Requested, request(member, member.asked(seen)), plan);
            }
        }
    }
}

fn request(member: &Member<'_>, asked: Option<Request>) -> Request {
    let asked = asked.or_else(|| Request::of(member.latest()?)?.ok()).unwrap_or_default();
    let commits = member.latest().map_or(0, Execution::commits);
    Request { instance_uid: member.seen.meta.uid.clone(), is_withdrawn: false, commits, ..asked }
}

fn launch(member: &Member<'_>, job: Job, cause: Cause, request: Request, plan: &mut Plan<'_>) {
    let attempt = member.latest().map_or(1, |latest| latest.attempt + 1);
    let scheduled_time = member.scheduled_time.clone();
    plan.actions.push(Action::Launch { job: Box::new(job), attempt, cause, request, scheduled_time });
}

fn loss(lost: &Execution) -> String {
    let Summary { attempt, reason, message, .. } = lost.summary();
    format!("Attempt {attempt} was lost ({reason}): {message}")
}
