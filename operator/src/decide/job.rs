//! The status of the BatchJob itself.

use tranche_crds::{JobStatus, Phase, Summary};
use tranche_model::Reason;
use tranche_repository::Verdict;

use super::{
    Kind,
    create::Created,
    executions,
    roster::Member,
    status::{Draft, Standing, restate},
};
use crate::observe::{Observed, SeenJob};

pub fn draft<'a>(
    seen: &Observed,
    job: &'a SeenJob,
    members: &[Member<'a>],
    standings: &[Standing],
    failed: usize,
    created: Created,
) -> Draft<'a> {
    let all = || members.iter().zip(standings);
    let is_template = job.definition.as_ref().is_ok_and(|definition| definition.job.spec.is_template());
    let shown = match &job.definition {
        Ok(_) if !is_template => all().find(|(member, _)| member.is_own()),
        _ => {
            all().max_by_key(|(member, _)| member.latest().map(|latest| (latest.phase.is_active(), latest.create_time)))
        }
    };
    let summary = shown.map(|(_, standing)| standing.summary.clone()).unwrap_or_default();
    let standing = match (&job.definition, created.obstacle, shown) {
        (Err(cause), ..) => restate(summary, Phase::Failed, Reason::InvalidSpec, cause).into(),
        (_, Some(obstacle), _) => Standing::troubled(restate(summary, Phase::Pending, "InstanceNotCreated", obstacle)),
        (Ok(definition), _, Some((member, standing))) => {
            match member.is_own().then(|| Verdict::of(&definition.job, member.latest())) {
                Some(Verdict::AlreadyCompleted(message)) => {
                    restate(summary, Phase::Failed, "AlreadyCompleted", message).into()
                }
                _ => standing.clone(),
            }
        }
        _ if is_template => idle(created.schedule.is_some()).into(),
        _ => restate(summary, Phase::Pending, "Starting", "Creating the JobInstance.").into(),
    };
    let rest = JobStatus {
        instance: shown.map(|(member, _)| member.seen.meta.name.clone()),
        executions: shown.map(|(member, standing)| executions(seen, member, standing)).unwrap_or_default(),
        failed_instances: Some(failed as u32),
        // The times that pass while the spec is invalid are missed ones, and run once it is corrected.
        schedule: if job.definition.is_ok() { created.schedule } else { job.status.schedule.clone() },
        ..JobStatus::default()
    };
    Draft { rest, is_template, ..Draft::new(Kind::Job, &job.meta, &job.status, standing) }
}

fn idle(is_scheduled: bool) -> Summary {
    let message =
        if is_scheduled { "Waiting for a scheduled time." } else { "A template: create a JobInstance to run it." };
    restate(Summary::default(), Phase::Idle, "Idle", message)
}
