//! The JobInstances that the operator creates: a job's own, or one for each scheduled time.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use tranche_crds::{Job, JobInstanceSpec, ScheduleStatus};
use tranche_model::Parameters;

use super::{Action, Plan, REFUSAL_RETRY, roster::Roster};
use crate::{
    names::instance_name,
    observe::{Observed, SeenJob},
    schedule::{DueTime, Progress},
};

/// A long backfill gets its JobInstances as it goes, this many more than may run.
const WAITING_AHEAD: usize = 10;

#[derive(Default)]
pub struct Created {
    pub schedule: Option<ScheduleStatus>,
    /// Why a JobInstance cannot be created.
    pub obstacle: Option<String>,
}

pub struct Creator<'a, 'b> {
    pub seen: &'a Observed,
    pub job: &'a SeenJob,
    pub roster: &'b Roster<'a>,
    pub due_times: &'a [DueTime],
    /// How many instances are running or waiting to.
    pub unfinished: usize,
}

impl<'a> Creator<'a, '_> {
    pub fn create(&self, job: &Job, plan: &mut Plan<'a>) -> Created {
        match self.job.schedule() {
            Some(schedule) => self.follow(&schedule, plan),
            None if job.spec.is_template() || self.roster.find(&job.parameters.key(), job.spec.run()).is_some() => {
                Created::default()
            }
            None => Created { schedule: None, obstacle: self.add(job.parameters.identifying(), job.spec.run, plan) },
        }
    }

    /// The stored `next` moves past a time only once that has its JobInstance, so no time is missed. A time that has had
    /// an instance gets a JobInstance of that very instance, so none is repeated.
    fn follow(&self, progress: &Progress<'_>, plan: &mut Plan<'a>) -> Created {
        let (spec, now) = (&progress.job.spec, self.seen.now);
        let may_add = self.unfinished < spec.concurrency() as usize + WAITING_AHEAD && spec.suspend != Some(true);
        let looked_up = |time| self.due_times.iter().find(|due| due.time == time);
        // One at a time: should this one fail to be created, a later one would run ahead of it.
        let next = progress.times(now).find(|&time| !looked_up(time).is_some_and(|due| self.has_instance(due)));
        let obstacle = match next.filter(|&time| plan.is_due(time, now)).map(looked_up) {
            Some(Some(due)) if may_add => match &due.recorded {
                Some(recorded) => self.add(recorded.parameters.clone(), Some(recorded.run), plan),
                None => self.add(due.parameters.clone(), spec.run, plan),
            },
            Some(None) => {
                // The next pass looks it up.
                plan.wake_at(now);
                None
            }
            _ => None,
        };
        let schedule = ScheduleStatus { next: next.map(Time), since: progress.schedule.since.clone() };
        Created { schedule: Some(schedule), obstacle }
    }

    fn has_instance(&self, due: &DueTime) -> bool {
        self.roster.members.iter().any(|member| due.is(member.scheduled_time.as_ref()))
            || due.recorded.as_ref().is_some_and(|recorded| self.roster.find(&recorded.key, recorded.run).is_some())
    }

    /// Returns why it cannot be created.
    fn add(&self, parameters: BTreeMap<String, String>, run: Option<u32>, plan: &mut Plan<'a>) -> Option<String> {
        let spec = JobInstanceSpec { job: self.seen.key.name.clone(), parameters, run, ..JobInstanceSpec::default() };
        let name = instance_name(&spec.job, &Parameters::key_of(&spec.parameters), spec.run());
        if self.seen.instances.iter().any(|instance| instance.meta.name == name) {
            return Some(format!("Waiting for an earlier JobInstance named {name} to be deleted."));
        }
        let refusal = self.seen.refusals.get(&name);
        if refusal.is_none_or(|refusal| plan.is_due(refusal.at + REFUSAL_RETRY, self.seen.now)) {
            plan.actions.push(Action::CreateInstance { job: &self.job.meta, name, spec });
        }
        refusal.map(|refusal| format!("A JobInstance cannot be created: {}", refusal.message))
    }
}
