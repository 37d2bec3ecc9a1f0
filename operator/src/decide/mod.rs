//! From what is observed of one job to a plan. Nothing here reads a clock or calls a server.

mod advice;
mod create;
mod execution;
mod history;
mod instance;
mod job;
mod outage;
mod plan;
mod request;
mod roster;
mod status;
#[cfg(test)]
mod tests;
mod workers;

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};
pub use plan::{Action, Kind, Notice, Plan, Update};
pub use request::Request;
use tranche_crds::{ExecutionStatus, Phase, Summary};
use tranche_model::Reason;
pub use workers::Worker;

use self::{
    advice::Advice,
    create::{Created, Creator},
    instance::Gate,
    request::Role,
    roster::{Member, Outsider, Roster},
    status::{Draft, Standing, restate},
};
use crate::observe::{Observed, Records};

/// How long after a refusal, such as by a quota, an object is tried again.
const REFUSAL_RETRY: SignedDuration = SignedDuration::from_secs(5);

pub fn decide(seen: &Observed) -> Plan<'_> {
    let records = match &seen.records {
        Ok(records) => records,
        Err(cause) => return outage::wait(seen, cause),
    };
    let mut plan = Plan::default();
    let roster = Roster::new(seen, records, &mut plan);
    // A JobInstance that has yet to take its place may be the very one that would be created.
    let is_settled = plan.actions.is_empty();
    execution::sweep_pods(seen, records, &mut plan);
    let standings = serve(seen, records, &roster, &mut plan);
    let count = |holds: fn(Phase) -> bool| standings.iter().filter(|standing| holds(standing.summary.phase)).count();
    let invalid = roster.outsiders.iter().filter(|outsider| matches!(outsider, Outsider::Invalid(..))).count();

    for (member, standing) in roster.members.iter().zip(&standings) {
        let mut draft = Draft::new(Kind::Instance, &member.seen.meta, &member.seen.status, standing.clone());
        draft.rest.executions = executions(seen, member, standing);
        // The job tells of its own.
        draft.is_announced = !member.is_own();
        draft.finish(seen.now, &mut plan);
    }
    for outsider in &roster.outsiders {
        outsider_draft(seen, outsider, &roster, &standings).finish(seen.now, &mut plan);
    }
    let Some(job) = &seen.job else { return plan };
    let mut created = Created { schedule: job.status.schedule.clone(), obstacle: None };
    if let (Ok(definition), true) = (&job.definition, is_settled) {
        let unfinished = count(|phase| phase.is_active() || phase == Phase::Stopped);
        let creator = Creator { seen, job, roster: &roster, due_times: &records.due_times, unfinished };
        created = creator.create(&definition.job, &mut plan);
        if created.schedule == job.status.schedule {
            history::trim(&definition.job.spec, &roster.members, &standings, &mut plan);
        } else {
            plan.wake_at(Timestamp::MIN);
        }
    }
    let failed = count(|phase| phase == Phase::Failed) + invalid;
    job::draft(seen, job, &roster.members, &standings, failed, created).finish(seen.now, &mut plan);
    plan
}

/// Tends the executions that are under way, and starts those that may. Returns each member's standing.
fn serve<'a>(seen: &'a Observed, records: &'a Records, roster: &Roster<'a>, plan: &mut Plan<'a>) -> Vec<Standing> {
    let mut obstacles = HashMap::new();
    for active in records.executions.iter().filter(|execution| execution.phase.is_active()) {
        let member = roster.find(&active.key, active.run).map(|index| &roster.members[index]);
        obstacles.insert(active.id, execution::tend(seen, records, active, member, plan));
    }
    let mut gate = Gate::new(seen, obstacles.len(), roster.newcomer);
    let standing = |member: &Member<'a>| {
        let mut standing = match member.latest().and_then(|latest| Some((latest, obstacles.remove(&latest.id)?))) {
            Some((latest, obstacle)) => instance::under_way(member, latest, obstacle),
            None => instance::at_rest(seen, member, &mut gate, plan),
        };
        if let Some(advice) = Advice::new(member, seen.spec(), standing.summary.phase) {
            advice.rewrite(&mut standing.summary.message);
        }
        gate.pass(member, &standing);
        standing
    };
    roster.members.iter().map(standing).collect()
}

fn outsider_draft<'a>(
    seen: &Observed,
    outsider: &Outsider<'a>,
    roster: &Roster<'a>,
    standings: &[Standing],
) -> Draft<'a> {
    let (instance, standing) = match *outsider {
        Outsider::Invalid(instance, ref cause) => {
            (instance, restate(Summary::default(), Phase::Failed, Reason::InvalidSpec, cause).into())
        }
        Outsider::Abandoned(instance) => {
            (instance, restate(Summary::default(), Phase::Abandoned, "Abandoned", "Abandoned before it ran.").into())
        }
        Outsider::Unidentified(instance) => (instance, instance::without_job(seen, Summary::default())),
        Outsider::Twin(instance) => {
            let index = instance.id().and_then(|(key, run)| roster.find(key, run)).expect("a twin has its member");
            let (mut standing, name) = (standings[index].clone(), &roster.members[index].seen.meta.name);
            let note = format!("This is the same instance as {name}, which is the one to restart, suspend or abandon.");
            standing.summary.message = format!("{note} {}", standing.summary.message);
            (instance, standing)
        }
    };
    Draft::new(Kind::Instance, &instance.meta, &instance.status, standing)
}

fn executions(seen: &Observed, member: &Member<'_>, standing: &Standing) -> Vec<ExecutionStatus> {
    let mut executions: Vec<_> = member.history.iter().rev().map(|execution| execution.status()).collect();
    if let Some(advice) = Advice::new(member, seen.spec(), standing.summary.phase) {
        executions.iter_mut().flat_map(|it| &mut it.failures).for_each(|failure| advice.rewrite(&mut failure.message));
    }
    executions
}
