//! While the repository is down nothing starts, ends or times out, and whatever waits on it says so.

use tranche_crds::{JobStatus, Phase, reapply::ReapplyState};

use super::{
    plan::{Kind, Plan},
    status::{InstanceStatus, StatusDraft, with_phase},
};
use crate::{observe::Observed, watch::Meta};

pub fn plan_outage<'a>(observed: &'a Observed, cause: &str) -> Plan<'a> {
    let mut plan = Plan::default();
    let mut plan_waiting = |kind, meta: &'a Meta, stored: &'a JobStatus, is_requested: bool| {
        let is_current = stored.observed_generation == meta.generation && !is_requested;
        let phase = match stored.summary.phase {
            phase if phase.is_active() => phase,
            _ if is_current => return,
            _ => Phase::Pending,
        };
        let message = format!("Waiting, as {cause}. No limit is spent meanwhile.");
        let status =
            InstanceStatus::warning(with_phase(stored.summary.clone(), phase, "RepositoryUnavailable", message));
        let is_template = kind == Kind::Job && observed.spec().is_some_and(|spec| spec.is_template());
        let draft = StatusDraft {
            other_fields: stored.clone(),
            is_template,
            is_unwatched: is_template && observed.spec().is_some_and(|spec| spec.inbox.is_some()),
            emits_event: kind == Kind::Job,
            ..StatusDraft::new(kind, meta, stored, status)
        };
        draft.plan_update(observed.now, &mut plan);
    };
    for instance in observed.instances.iter().filter(|instance| !instance.meta.is_deleting) {
        plan_waiting(Kind::Instance, &instance.meta, &instance.status, false);
    }
    if let Some(job) = &observed.job {
        let is_reapplied =
            job.status.summary.phase == Phase::Failed && matches!(job.reapply, ReapplyState::Reapplied(_));
        let is_overdue = job.status.schedule.iter().flat_map(|it| &it.next).any(|next| next.0 <= observed.now);
        let has_inbox = observed.spec().is_some_and(|spec| spec.inbox.is_some() && spec.suspend != Some(true));
        plan_waiting(Kind::Job, &job.meta, &job.status, is_reapplied || is_overdue || has_inbox);
    }
    plan
}
