//! From what is observed of one job to a plan. Nothing here reads a clock or calls a server.
//!
//! Only functions named `plan_*` add an action or an update to the plan, and only they and `*_or_wake` set its timer.

mod admission;
mod advice;
mod attention;
mod auto_restart;
mod create;
mod dependencies;
mod diagnosis;
mod helper_pod;
mod history;
mod instances;
mod job;
mod late;
mod launch;
mod notifications;
mod notifier;
mod outage;
mod plan;
mod record;
mod request;
mod restart;
mod status;
mod supervise;
#[cfg(test)]
mod tests;
mod watcher;
mod workers;

use std::collections::HashMap;

use jiff::Timestamp;
pub use plan::{Action, Kind, NewEvent, Plan, Update, WorkerPod};
use tranche_crds::{JobStatus, Phase, Summary};
use tranche_model::Reason;

use self::{
    admission::Admission,
    advice::{Advice, executions},
    attention::Needs,
    create::{Created, Creator},
    instances::{Instance, Instances, Unusable},
    status::{InstanceStatus, StatusDraft, with_phase},
};
use crate::observe::{Observed, Records};

pub fn decide(observed: &Observed) -> Plan<'_> {
    let records = match &observed.records {
        Ok(records) => records,
        Err(cause) => return outage::plan_outage(observed, cause),
    };
    let mut plan = Plan::default();
    let instances = Instances::new(observed, records);
    plan_ownership(observed, &instances, &mut plan);
    // A JobInstance that is not yet adopted or identified may be the very one that would be created.
    let is_settled = plan.actions.is_empty();
    supervise::plan_pod_cleanup(observed, records, &mut plan);
    let unwatched = watcher::plan_watcher(observed, records, &mut plan);
    let undelivered = notifier::plan_notifier(observed, records, &mut plan);
    let statuses = plan_executions(observed, records, &instances, &mut plan);
    let count = |holds: fn(Phase) -> bool| statuses.iter().filter(|status| holds(status.summary.phase)).count();
    let unwatched = unwatched.or_else(|| dependencies::broken_template(observed, records, &statuses));

    for (instance, status) in instances.usable.iter().zip(&statuses) {
        let mut draft =
            StatusDraft::new(Kind::Instance, &instance.resource.meta, &instance.resource.status, status.clone());
        draft.other_fields.executions = executions(observed, instance, status);
        attention::add_times(observed, instance, status.summary.phase, &mut draft.other_fields);
        // The job's own instance gets its Events on the BatchJob.
        draft.emits_event = !instance.is_own();
        draft.plan_update(observed.now, &mut plan);
    }
    for unusable in &instances.unusable {
        unusable_draft(observed, unusable, &instances, &statuses).plan_update(observed.now, &mut plan);
    }
    let Some(job) = &observed.job else { return plan };
    let mut created = Created { schedule: job.status.schedule.clone(), error: None };
    if let (Ok(definition), true) = (&job.definition, is_settled) {
        // A file that waits for a person holds up no other.
        let stopped = if definition.job.spec.inbox.is_some() { 0 } else { count(|phase| phase == Phase::Stopped) };
        // Nor does an instance that waits for a person in another job, unless the later ones must wait for it anyway.
        let is_in_order = definition.job.spec.schedule.as_ref().is_some_and(|it| it.in_order == Some(true));
        let blocked = statuses.iter().filter(|it| !is_in_order && dependencies::is_blocked(&it.summary)).count();
        let unfinished = count(Phase::is_active) + stopped - blocked;
        let creator = Creator { observed, job, instances: &instances, records, unfinished };
        created = creator.plan_instances(&definition.job, &mut plan);
        record::plan_upkeep(observed, &records.times, &instances, &statuses, &mut plan);
        if created.schedule == job.status.schedule {
            history::plan_trim(&definition.job.spec, &instances.usable, &statuses, &mut plan);
        } else {
            plan.wake_at(Timestamp::MIN);
        }
    }
    let needs = Needs::gather_or_wake(observed, &records.times, &instances, &statuses, &mut plan);
    let mut draft = job::draft(observed, job, &instances.usable, &statuses, needs, created, unwatched);
    draft.other_fields.undelivered_notifications = undelivered;
    draft.plan_update(observed.now, &mut plan);
    notifications::plan_notifications(observed, &instances, &mut plan);
    plan
}

/// Deletes stale JobInstances, adopts those of users, and stores the identity of new ones.
fn plan_ownership<'a>(observed: &'a Observed, instances: &Instances<'a>, plan: &mut Plan<'a>) {
    let Some(job) = &observed.job else { return };
    plan.actions.extend(instances.stale.iter().map(|meta| Action::DeleteInstance(meta)));
    plan.actions.extend(instances.unowned.iter().map(|meta| Action::Adopt { job: &job.meta, instance: meta }));
    for (meta, identity) in &instances.new {
        let status = JobStatus { observed_generation: -1, identity: Some(identity.clone()), ..JobStatus::default() };
        plan.actions.push(Action::Identify(Box::new(Update {
            kind: Kind::Instance,
            meta,
            status,
            events: Vec::new(),
        })));
    }
}

/// Supervises the active executions, and launches those that may start. Returns each usable instance's status.
fn plan_executions<'a>(
    observed: &'a Observed,
    records: &'a Records,
    instances: &Instances<'a>,
    plan: &mut Plan<'a>,
) -> Vec<InstanceStatus> {
    let mut pod_reasons = HashMap::new();
    for active in records.executions.iter().filter(|execution| execution.phase.is_active()) {
        let instance = instances.find(&active.key, active.run).map(|index| &instances.usable[index]);
        pod_reasons.insert(active.id, supervise::plan_supervision(observed, records, active, instance, plan));
    }
    let mut admission = Admission::new(observed, records, pod_reasons.len(), instances.newcomer(observed));
    let status = |instance: &Instance<'a>| {
        let mut status = match instance.latest().and_then(|latest| Some((latest, pod_reasons.remove(&latest.id)?))) {
            Some((latest, pod_reason)) => launch::active_status(instance, latest, pod_reason),
            None => launch::plan_inactive(observed, records, instance, &mut admission, plan),
        };
        Advice::new(instance, observed.spec(), status.summary.phase).rewrite(&mut status.summary);
        admission.record(instance, &status);
        status
    };
    instances.usable.iter().map(status).collect()
}

fn unusable_draft<'a>(
    observed: &Observed,
    unusable: &Unusable<'a>,
    instances: &Instances<'a>,
    statuses: &[InstanceStatus],
) -> StatusDraft<'a> {
    let (instance, status) = match *unusable {
        Unusable::Invalid(instance, ref cause) => {
            (instance, with_phase(Summary::default(), Phase::Failed, Reason::InvalidSpec, cause).into())
        }
        Unusable::Abandoned(instance) => {
            (instance, with_phase(Summary::default(), Phase::Abandoned, "Abandoned", "Abandoned before it ran.").into())
        }
        Unusable::Unidentified(instance) => (instance, launch::without_job(observed, Summary::default())),
        Unusable::Duplicate(instance) => {
            let index =
                instance.id().and_then(|(key, run)| instances.find(key, run)).expect("a duplicate has an original");
            let (mut status, name) = (statuses[index].clone(), &instances.usable[index].resource.meta.name);
            let note = format!("This is the same instance as {name}, which is the one to restart, suspend or abandon.");
            status.summary.explain(status.summary.explanation().after(&note));
            (instance, status)
        }
    };
    StatusDraft::new(Kind::Instance, &instance.meta, &instance.status, status)
}
