//! The JobInstances that the operator creates: a job's own, or one for each scheduled time or arriving file.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use tranche_crds::{BatchJobSpec, Job, JobInstanceSpec, ScheduleStatus};
use tranche_model::Parameters;
use tranche_repository::{Outcome, PAUSED, TimeRecord};

use super::{
    instances::Instances,
    plan::{Action, Plan},
    record,
};
use crate::{
    names::instance_name,
    observe::{DueTime, Observed, ObservedJob, Records, ScheduleCursor},
};

/// A long backfill gets its JobInstances as it goes, this many more than may run.
const WAITING_AHEAD: usize = 10;

#[derive(Default)]
pub struct Created {
    pub schedule: Option<ScheduleStatus>,
    /// Why a JobInstance cannot be created.
    pub error: Option<String>,
}

pub struct Creator<'a, 'b> {
    pub observed: &'a Observed,
    pub job: &'a ObservedJob,
    pub instances: &'b Instances<'a>,
    pub records: &'a Records,
    /// How many instances are running or waiting to.
    pub unfinished: usize,
}

impl<'a> Creator<'a, '_> {
    pub fn plan_instances(&self, job: &Job, plan: &mut Plan<'a>) -> Created {
        match self.job.schedule() {
            Some(schedule) => self.plan_scheduled(&schedule, plan),
            None if job.spec.inbox.is_some() => Created { schedule: None, error: self.plan_arrived(&job.spec, plan) },
            None if job.spec.is_template() || self.instances.find(&job.parameters.key(), job.spec.run()).is_some() => {
                Created::default()
            }
            None => {
                Created { schedule: None, error: self.plan_instance(job.parameters.identifying(), job.spec.run, plan) }
            }
        }
    }

    /// The stored `next` moves past a time only once that is recorded and has its JobInstance, so no time is missed. A
    /// time that has had an instance gets a JobInstance of that very instance, so none is repeated.
    fn plan_scheduled(&self, cursor: &ScheduleCursor<'_>, plan: &mut Plan<'a>) -> Created {
        let (spec, now, times) = (&cursor.job.spec, self.observed.now, &self.records.times);
        let unrecorded = cursor.first_unrecorded(now, times.until.as_ref());
        let looked_up = |time| self.records.due_times.iter().find(|due| due.time == time);
        let is_settled = |time| time < unrecorded && looked_up(time).is_some_and(|due| self.has_instance(due));
        // One at a time: should this one fail to be created, a later one would run ahead of it.
        let next = cursor.times(now, times.until.as_ref()).find(|&time| !is_settled(time));
        record::plan_record(cursor, times, next >= Some(unrecorded), now, plan);
        let due = next.filter(|&time| plan.is_due_or_wake(time, now) && time < unrecorded);
        let error = match (self.instances.to_bring_back(), due.map(looked_up)) {
            (Some(record), _) => self.plan_brought_back(cursor, record, plan),
            (_, Some(Some(due))) if self.may_add(spec) => match &due.recorded {
                Some(recorded) => self.plan_instance(recorded.parameters.clone(), Some(recorded.run), plan),
                None => self.plan_instance(due.parameters.clone(), spec.run, plan),
            },
            (_, Some(None)) => {
                // The next pass looks it up.
                plan.wake_at(now);
                None
            }
            _ => None,
        };
        let owed = self.instances.missing.iter().filter(|(record, _)| record.phase == Outcome::Owed).count();
        let owed = Some(owed as u32 + times.more_owed).filter(|&owed| owed > 0);
        let next_value = next.map(|time| cursor.cron.value_of(time));
        let schedule = ScheduleStatus { next: next.map(Time), next_value, since: cursor.schedule.since.clone(), owed };
        Created { schedule: Some(schedule), error }
    }

    /// It comes back as it was: deleting a JobInstance neither hides its time nor resumes it.
    fn plan_brought_back(
        &self,
        cursor: &ScheduleCursor<'_>,
        record: &TimeRecord,
        plan: &mut Plan<'a>,
    ) -> Option<String> {
        let was_stopped =
            record.phase == Outcome::Stopped && record.reason.as_deref() != Some(PAUSED) && !record.is_orphaned;
        let suspend = record.hold.as_ref().map_or(was_stopped, |hold| hold.suspend).then_some(true);
        let (parameters, run) = match record.phase {
            Outcome::Owed => (cursor.parameters_for(&record.value), cursor.job.spec.run),
            _ => (record.parameters.clone(), Some(record.run)),
        };
        self.plan_spec(JobInstanceSpec { parameters, run, suspend, ..JobInstanceSpec::default() }, plan)
    }

    /// An arrival is open until its instance is completed or abandoned, so a JobInstance that is deleted before then
    /// comes back. Returns why one cannot be created.
    fn plan_arrived(&self, spec: &BatchJobSpec, plan: &mut Plan<'a>) -> Option<String> {
        let mut arrivals = self.records.arrivals.iter().filter(|_| self.may_add(spec));
        let next = arrivals.find(|arrival| self.instances.find(&arrival.key, arrival.run).is_none())?;
        self.plan_instance(next.parameters.clone(), Some(next.run), plan)
    }

    fn may_add(&self, spec: &BatchJobSpec) -> bool {
        self.unfinished < spec.concurrency() as usize + WAITING_AHEAD && spec.suspend != Some(true)
    }

    fn has_instance(&self, due: &DueTime) -> bool {
        self.instances.usable.iter().any(|instance| due.is(instance.scheduled_time.as_ref()))
            || due.recorded.as_ref().is_some_and(|recorded| self.instances.find(&recorded.key, recorded.run).is_some())
    }

    /// Returns why it cannot be created.
    fn plan_instance(
        &self,
        parameters: BTreeMap<String, String>,
        run: Option<u32>,
        plan: &mut Plan<'a>,
    ) -> Option<String> {
        self.plan_spec(JobInstanceSpec { parameters, run, ..JobInstanceSpec::default() }, plan)
    }

    fn plan_spec(&self, spec: JobInstanceSpec, plan: &mut Plan<'a>) -> Option<String> {
        let spec = JobInstanceSpec { job: self.observed.key.name.clone(), ..spec };
        let name = instance_name(&spec.job, &Parameters::key_of(&spec.parameters), spec.run());
        if self.observed.instances.iter().any(|instance| instance.meta.name == name) {
            return Some(format!("Waiting for an earlier JobInstance named {name} to be deleted."));
        }
        let refusal = self.observed.refusals.get(&name);
        if plan.may_create_or_wake(self.observed, &name) {
            plan.actions.push(Action::CreateInstance { job: &self.job.meta, name, spec });
        }
        refusal.map(|refusal| format!("A JobInstance cannot be created: {}", refusal.message))
    }
}
