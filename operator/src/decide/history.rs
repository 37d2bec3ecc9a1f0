//! Keeps the finished JobInstances within `historyLimit`. Their records stay in the repository.

use tranche_crds::{BatchJobSpec, Phase};
use tranche_repository::Execution;

use super::{Action, Plan, roster::Member, status::Standing};

const DEFAULT_LIMIT: u32 = 10;

pub fn trim<'a>(spec: &BatchJobSpec, members: &[Member<'a>], standings: &[Standing], plan: &mut Plan<'a>) {
    let has_run = |latest: &Execution| latest.start_time.is_some();
    let is_finished = |(member, standing): &(&Member<'a>, &Standing)| match standing.summary.phase {
        Phase::Completed | Phase::Abandoned => true,
        Phase::Failed => spec.restartable == Some(false) && member.latest().is_some_and(has_run),
        _ => false,
    };
    let mut finished: Vec<_> = members.iter().zip(standings).filter(is_finished).collect();
    finished.sort_by_key(|(member, _)| {
        (member.is_own(), member.latest().and_then(|latest| latest.end_time).unwrap_or(member.seen.meta.created))
    });
    let excess = finished.len().saturating_sub(spec.history_limit.unwrap_or(DEFAULT_LIMIT) as usize);
    for (member, standing) in finished[..excess].iter().filter(|(member, _)| !member.is_own()) {
        // Whoever waits for it must see it end first.
        if member.seen.status.summary.phase == standing.summary.phase {
            plan.actions.push(Action::DeleteInstance(&member.seen.meta));
        } else {
            plan.wake_at(jiff::Timestamp::MIN);
        }
    }
}
