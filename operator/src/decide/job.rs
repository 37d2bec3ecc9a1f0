//! The status of the BatchJob itself.

use tranche_crds::{BatchJobSpec, Explanation, JobStatus, Phase, Summary};
use tranche_model::Reason;
use tranche_repository::Verdict;

use super::{
    advice::executions,
    attention::{Needs, rank},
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
    needs: Needs,
    created: Created,
    unwatched: Option<Unwatched>,
) -> StatusDraft<'a> {
    let all = || usable.iter().zip(statuses);
    let is_template = job.definition.as_ref().is_ok_and(|definition| definition.job.spec.is_template());
    let shown = match &job.definition {
        Ok(_) if !is_template => all().find(|(instance, _)| instance.is_own()),
        _ => {
            let current = || all().filter(|(instance, _)| !instance.is_redone());
            let ranked =
                current().filter_map(|(instance, status)| Some((rank(status.summary.phase)?, (instance, status))));
            // Of those that are pending, one that has been launched says more than one that waits behind it.
            let is_launched = |instance: &Instance<'_>| instance.latest().is_some_and(|it| it.phase.is_active());
            let worst = ranked.min_by_key(|(rank, (instance, _))| (*rank, !is_launched(instance)));
            let latest = || current().max_by_key(|(instance, _)| instance.latest().map(|latest| latest.create_time));
            worst.map(|(_, shown)| shown).or_else(latest)
        }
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
    let status = match observed.spec().filter(|_| is_template) {
        Some(spec) => of_template(spec, status, shown.map(|(instance, _)| instance), &needs),
        None => status,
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
    let has_due_times = observed.spec().is_some_and(|spec| spec.schedule.iter().any(|it| it.due_within.is_some()));
    let other_fields = JobStatus {
        instance: shown.map(|(instance, _)| instance.resource.meta.name.clone()),
        executions: shown.map(|(instance, status)| executions(observed, instance, status)).unwrap_or_default(),
        failed_instances: Some(needs.failed),
        late_instances: (needs.late > 0 || has_due_times).then_some(needs.late),
        attention_count: Some(needs.count),
        attention: needs.listed,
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

/// A template says which instance is failed or stopped, and is never better off than one that it cannot show.
fn of_template(
    spec: &BatchJobSpec,
    status: InstanceStatus,
    shown: Option<&Instance<'_>>,
    needs: &Needs,
) -> InstanceStatus {
    let InstanceStatus { summary, .. } = &status;
    let is_runner_at_work = shown.and_then(Instance::latest).is_some_and(|latest| latest.phase.is_active());
    let is_suspended = spec.suspend == Some(true) && spec.schedule.is_some() && !is_runner_at_work;
    let worst = needs.listed.first().filter(|worst| matches!(worst.phase, Phase::Failed | Phase::Stopped));
    match worst {
        Some(worst) if worst.phase == Phase::Failed || !is_suspended => {
            let is_shown =
                summary.phase == worst.phase && worst.instance.as_ref() == shown.map(|it| &it.resource.meta.name);
            let (summary, explanation) = match is_shown {
                true => (summary.clone(), summary.explanation()),
                false => (Summary::default(), Explanation { cause: worst.cause.clone(), remedy: worst.remedy.clone() }),
            };
            let explanation = match worst.label() {
                label if label.is_empty() => explanation,
                label => explanation.after(&format!("{label}:")),
            };
            with_phase(summary, worst.phase, &worst.reason, explanation).into()
        }
        _ if is_suspended => {
            let explanation = Explanation::new("The schedule is suspended.", "Set `suspend` to false to go on.");
            with_phase(status.summary, Phase::Stopped, "Suspended", explanation).into()
        }
        _ => status,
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
