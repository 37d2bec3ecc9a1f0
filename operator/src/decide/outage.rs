//! While the repository is down nothing starts, ends or times out, and whatever waits on it says so.

use tranche_crds::{JobStatus, Phase, reapply::ReapplyState};

use super::{
    Kind, Plan,
    status::{Draft, Standing, restate},
};
use crate::{observe::Observed, watch::Meta};

pub fn wait<'a>(seen: &'a Observed, cause: &str) -> Plan<'a> {
    let mut plan = Plan::default();
    let mut tell = |kind, meta: &'a Meta, stored: &'a JobStatus, is_asked: bool| {
        let is_current = stored.observed_generation == meta.generation && !is_asked;
        let phase = match stored.summary.phase {
            phase if phase.is_active() => phase,
            _ if is_current => return,
            _ => Phase::Pending,
        };
        let message = format!("Waiting, as {cause}. No limit is spent meanwhile.");
        let standing = Standing::troubled(restate(stored.summary.clone(), phase, "RepositoryUnavailable", message));
        let is_template = kind == Kind::Job && seen.spec().is_some_and(|spec| spec.is_template());
        let draft = Draft {
            rest: stored.clone(),
            is_template,
            is_announced: kind == Kind::Job,
            ..Draft::new(kind, meta, stored, standing)
        };
        draft.finish(seen.now, &mut plan);
    };
    for instance in seen.instances.iter().filter(|instance| !instance.meta.is_deleting) {
        tell(Kind::Instance, &instance.meta, &instance.status, false);
    }
    if let Some(job) = &seen.job {
        let is_reapplied =
            job.status.summary.phase == Phase::Failed && matches!(job.reapply, ReapplyState::Reapplied(_));
        let is_overdue = job.status.schedule.iter().flat_map(|it| &it.next).any(|next| next.0 <= seen.now);
        tell(Kind::Job, &job.meta, &job.status, is_reapplied || is_overdue);
    }
    plan
}
