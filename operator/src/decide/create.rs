//! The JobInstances that the operator creates: a job's own, or one for each scheduled time.

use std::collections::BTreeMap;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use tranche_crds::{Job, JobInstanceSpec, Schedule, ScheduleStatus, Timetable};

use super::{Action, Plan, REFUSAL_RETRY, roster::Roster};
use crate::{
    names::instance_name,
    observe::{Definition, Observed, SeenJob},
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
    /// How many instances are running or waiting to.
    pub unfinished: usize,
}

impl<'a> Creator<'a, '_> {
    pub fn create(&self, Definition { job, timetable }: &Definition, plan: &mut Plan<'a>) -> Created {
        match job.spec.schedule.as_ref().zip(timetable.as_ref()) {
            Some((schedule, timetable)) => self.follow(job, schedule, timetable, plan),
            None if job.spec.is_template() || self.exists(job) => Created::default(),
            None => Created { schedule: None, obstacle: self.add(job, plan) },
        }
    }

    /// The stored `next` moves past a time only once that has its JobInstance, so no time is missed. Nothing is removed
    /// from the history until it has, so none is repeated.
    fn follow(&self, job: &Job, schedule: &Schedule, timetable: &Timetable, plan: &mut Plan<'a>) -> Created {
        let has_room = self.unfinished < job.spec.concurrency.unwrap_or(1) as usize + WAITING_AHEAD;
        let (mut next, mut obstacle) = (None, None);
        for time in timetable.from(self.start(schedule, timetable)) {
            let values = BTreeMap::from([(schedule.parameter.clone(), timetable.value_of(time))]);
            let is_due = plan.is_due(time, self.seen.now);
            let job = Job::unchecked(job.spec.clone(), &values).ok().filter(|_| is_due);
            if job.as_ref().is_some_and(|job| self.exists(job)) {
                continue;
            }
            next = Some(Time(time));
            obstacle =
                job.filter(|job| has_room && job.spec.suspend != Some(true)).and_then(|job| self.add(&job, plan));
            // One at a time: should this one fail to be created, a later one would run ahead of it.
            break;
        }
        Created { schedule: Some(ScheduleStatus { next, since: schedule.since.clone() }), obstacle }
    }

    fn start(&self, schedule: &Schedule, timetable: &Timetable) -> Timestamp {
        let now = self.seen.now;
        match (&self.job.status.schedule, timetable.since) {
            (Some(stored), since) if since.is_none() || stored.since == schedule.since => {
                // Not from a `next` that is still to come: the cron may have been edited.
                let start = stored.next.as_ref().map_or(now, |next| next.0.min(now));
                since.map_or(start, |since| since.max(start))
            }
            (_, Some(since)) => since,
            // A schedule that an edit has added counts from when it is first seen.
            (_, None) if self.job.meta.generation > 1 => now,
            (_, None) => self.job.meta.created,
        }
    }

    fn exists(&self, job: &Job) -> bool {
        self.roster.find(&job.parameters.key(), job.spec.run()).is_some()
    }

    fn add(&self, job: &Job, plan: &mut Plan<'a>) -> Option<String> {
        let name = instance_name(&self.seen.key.name, &job.parameters.key(), job.spec.run());
        if self.seen.instances.iter().any(|instance| instance.meta.name == name) {
            return Some(format!("Waiting for an earlier JobInstance named {name} to be deleted."));
        }
        let refusal = self.seen.refusals.get(&name);
        if refusal.is_none_or(|refusal| plan.is_due(refusal.at + REFUSAL_RETRY, self.seen.now)) {
            let spec = JobInstanceSpec {
                job: self.seen.key.name.clone(),
                parameters: job.parameters.identifying(),
                run: job.spec.run,
                ..JobInstanceSpec::default()
            };
            plan.actions.push(Action::CreateInstance { job: &self.job.meta, name, spec });
        }
        refusal.map(|refusal| format!("A JobInstance cannot be created: {}", refusal.message))
    }
}
