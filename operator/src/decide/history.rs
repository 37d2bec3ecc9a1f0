//! Keeps the finished JobInstances within `historyLimit`. Their records stay in the repository.

use tranche_crds::{BatchJobSpec, Phase};
use tranche_repository::Execution;

use super::{
    instances::Instance,
    plan::{Action, Plan},
    status::InstanceStatus,
};

const DEFAULT_LIMIT: u32 = 10;

pub fn plan_trim<'a>(spec: &BatchJobSpec, usable: &[Instance<'a>], statuses: &[InstanceStatus], plan: &mut Plan<'a>) {
    let has_run = |latest: &Execution| latest.start_time.is_some();
    let is_finished = |(instance, status): &(&Instance<'a>, &InstanceStatus)| match status.summary.phase {
        // Its arrival or its scheduled time would bring it back.
        _ if instance.arrival.is_some() || instance.time.is_some_and(|time| time.is_open) => false,
        Phase::Completed | Phase::Abandoned => true,
        Phase::Failed | Phase::Stopped if instance.is_redone() => true,
        Phase::Failed => spec.restartable == Some(false) && instance.latest().is_some_and(has_run),
        _ => false,
    };
    let mut finished: Vec<_> = usable.iter().zip(statuses).filter(is_finished).collect();
    finished.sort_by_key(|(instance, _)| {
        (
            instance.is_own(),
            instance.latest().and_then(|latest| latest.end_time).unwrap_or(instance.resource.meta.created),
        )
    });
    let excess = finished.len().saturating_sub(spec.history_limit.unwrap_or(DEFAULT_LIMIT) as usize);
    for (instance, status) in finished[..excess].iter().filter(|(instance, _)| !instance.is_own()) {
        // Whoever waits for it must see it end first.
        if instance.resource.status.summary.phase == status.summary.phase {
            plan.actions.push(Action::DeleteInstance(&instance.resource.meta));
        } else {
            plan.wake_at(jiff::Timestamp::MIN);
        }
    }
}
