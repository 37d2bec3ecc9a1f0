//! The status of the BatchJob itself.

use tranche_crds::{BatchJobSpec, JobStatus, Phase, Summary};
use tranche_model::Reason;
use tranche_repository::Verdict;

use super::{
    advice::executions,
    create::Created,
    instances::Instance,
    plan::Kind,
    status::{InstanceStatus, StatusDraft, with_phase},
    watcher::Unwatched,
};
use crate::observe::{Observed, ObservedJob};

pub fn draft<'a>(
    observed: &Observed,
    job: &'a ObservedJob,
    usable: &[Instance<'a>],
    statuses: &[InstanceStatus],
    failed: usize,
    created: Created,
    unwatched: Option<Unwatched>,
) -> StatusDraft<'a> {
    let all = || usable.iter().zip(statuses);
    let is_template = job.definition.as_ref().is_ok_and(|definition| definition.job.spec.is_template());
    let shown = match &job.definition {
        Ok(_) if !is_template => all().find(|(instance, _)| instance.is_own()),
        _ => all()
            .max_by_key(|(instance, _)| instance.latest().map(|latest| (latest.phase.is_active(), latest.create_time))),
    };
    let summary = shown.map(|(_, status)| status.summary.clone()).unwrap_or_default();
    let status: InstanceStatus = match (&job.definition, created.error, shown) {
        (Err(cause), ..) => with_phase(summary, Phase::Failed, Reason::InvalidSpec, cause).into(),
        (_, Some(error), _) => {
            InstanceStatus::warning(with_phase(summary, Phase::Pending, "InstanceNotCreated", error))
        }
        (Ok(definition), _, Some((instance, status))) => {
            match instance.is_own().then(|| Verdict::of(&definition.job, instance.latest())) {
                Some(Verdict::AlreadyCompleted(message)) => {
                    with_phase(summary, Phase::Failed, "AlreadyCompleted", message).into()
                }
                _ => status.clone(),
            }
        }
        _ if is_template => idle(observed.spec()).into(),
        _ => with_phase(summary, Phase::Pending, "Starting", "Creating the JobInstance.").into(),
    };
    // A suspended job shows its runners until they have stopped.
    let unwatched = unwatched.filter(|it| it.phase != Phase::Stopped || !status.summary.phase.is_active());
    let is_unwatched = unwatched.is_some();
    let status = match unwatched {
        Some(Unwatched { phase, reason, message, is_warning }) => {
            InstanceStatus { summary: with_phase(status.summary, phase, reason, message), is_warning }
        }
        None => status,
    };
    let other_fields = JobStatus {
        instance: shown.map(|(instance, _)| instance.resource.meta.name.clone()),
        executions: shown.map(|(instance, status)| executions(observed, instance, status)).unwrap_or_default(),
        failed_instances: Some(failed as u32),
        // The times that pass while the spec is invalid are missed ones, and run once it is corrected.
        schedule: if job.definition.is_ok() { created.schedule } else { job.status.schedule.clone() },
        ..JobStatus::default()
    };
    StatusDraft {
        other_fields,
        is_template,
        is_unwatched,
        ..StatusDraft::new(Kind::Job, &job.meta, &job.status, status)
    }
}

fn idle(spec: Option<&BatchJobSpec>) -> Summary {
    let message = match spec {
        Some(spec) if spec.schedule.is_some() => "Waiting for a scheduled time.",
        Some(spec) if spec.inbox.is_some() => "Waiting for a file.",
        _ => "A template: create a JobInstance to run it.",
    };
    with_phase(Summary::default(), Phase::Idle, "Idle", message)
}
