//! Sorts a job's JobInstances: which are usable, which instance each is, and in what order they run.

use std::collections::{BTreeMap, HashMap, HashSet};

use tranche_crds::{
    BatchJobSpec, Definition, Explanation, Identity, Job, JobInstanceSpec, Phase, reapply::ReapplyState,
};
use tranche_repository::{Arrival, Execution, TimeRecord};

use super::{
    record::{Fate, fate},
    request::{Request, Role},
};
use crate::{
    observe::{Observed, ObservedInstance, Records},
    watch::Meta,
};

/// A valid JobInstance whose identity is stored.
pub struct Instance<'a> {
    pub resource: &'a ObservedInstance,
    pub spec: &'a JobInstanceSpec,
    pub identity: &'a Identity,
    /// Newest first.
    pub history: Vec<&'a Execution>,
    pub role: Role,
    /// The value of the schedule's parameter, if it does that time's work.
    pub scheduled_time: Option<String>,
    /// Its record among the scheduled times, or before its first launch that of the time itself.
    pub time: Option<&'a TimeRecord>,
    /// Its file in the job's inbox, until it is completed or abandoned.
    pub arrival: Option<&'a Arrival>,
}

/// A JobInstance that cannot run.
pub enum Unusable<'a> {
    Invalid(&'a ObservedInstance, String),
    /// It is invalid, and has been given up.
    Abandoned(&'a ObservedInstance),
    /// It cannot be identified until its job exists and is valid.
    Unidentified(&'a ObservedInstance),
    /// An older JobInstance is the same instance.
    Duplicate(&'a ObservedInstance),
}

#[derive(Default)]
pub struct Instances<'a> {
    /// Oldest first, or by scheduled time, or in the order in which their files arrived.
    pub usable: Vec<Instance<'a>>,
    pub unusable: Vec<Unusable<'a>>,
    /// Those of an earlier job of the same name. Their names may be needed.
    pub stale: Vec<&'a Meta>,
    /// Those that a user has created, and that the job does not own yet.
    pub unowned: Vec<&'a Meta>,
    /// Those whose identity has yet to be stored, which must happen before they run.
    pub new: Vec<(&'a Meta, Identity)>,
    /// The open scheduled times that have no JobInstance, oldest first.
    pub missing: Vec<(&'a TimeRecord, Fate)>,
}

impl<'a> Instances<'a> {
    pub fn new(observed: &'a Observed, records: &'a Records) -> Self {
        let (mut all, mut owned, mut ids) = (Self::default(), Vec::new(), HashSet::new());
        for resource in observed.instances.iter().filter(|resource| !resource.meta.is_deleting) {
            match (&resource.owner, &observed.job) {
                // The garbage collector is about to delete it.
                (Some(_), None) => {}
                (Some(owner), Some(job)) if *owner != job.meta.uid => all.stale.push(&resource.meta),
                (None, Some(_)) => {
                    all.unowned.push(&resource.meta);
                    owned.extend(resource.status.identity.is_some().then_some(resource));
                }
                _ => owned.push(resource),
            }
        }
        owned.sort_by_key(|resource| (resource.meta.created, &resource.meta.name));
        for resource in owned {
            match (&resource.spec, &resource.status.identity, observed.definition()) {
                (Err(cause), ..) => all.unusable.push(Unusable::Invalid(resource, cause.clone())),
                (Ok(_), Some(_), _) if !ids.insert(resource.id()) => all.unusable.push(Unusable::Duplicate(resource)),
                (Ok(spec), Some(identity), _) => {
                    all.usable.push(Instance::new(observed, records, resource, spec, identity))
                }
                (Ok(_), None, None) => all.unusable.push(Unusable::Unidentified(resource)),
                (Ok(spec), None, Some(definition)) => match identity_under(&definition.job.spec, spec) {
                    Ok(identity) => all.new.push((&resource.meta, identity)),
                    Err(_) if spec.abandon == Some(true) => all.unusable.push(Unusable::Abandoned(resource)),
                    Err(cause) => all.unusable.push(Unusable::Invalid(resource, cause)),
                },
            }
        }
        // A creation time has whole seconds, and the days of a range are created within one.
        all.usable.sort_by_key(|instance| (instance.resource.meta.created, &instance.identity.parameters));
        if let Some(Definition { job, cron: Some(cron) }) = observed.definition() {
            let parameter = job.spec.schedule.as_ref().map(|schedule| &schedule.parameter);
            let time = |instance: &Instance<'_>| cron.time_of(instance.identity.parameters.get(parameter?)?);
            all.usable.sort_by_cached_key(time);
        }
        all.usable.sort_by_key(|instance| instance.arrival.map(|arrival| arrival.id));
        all.match_times(observed, records);
        all
    }

    /// Gives each instance the record of its time, and finds the open times that are left without an instance.
    fn match_times(&mut self, observed: &'a Observed, records: &'a Records) {
        let (launched, gaps): (Vec<_>, Vec<_>) = records.times.times.iter().partition(|record| record.attempt > 0);
        let mut launched: HashMap<_, _> = launched.into_iter().map(|it| ((it.key.as_str(), it.run), it)).collect();
        let mut gaps: HashMap<_, _> = gaps.into_iter().map(|record| (record.value.as_str(), record)).collect();
        for instance in &mut self.usable {
            let own = launched.remove(&(instance.identity.key.as_str(), instance.spec.run()));
            instance.time = own.or_else(|| gaps.remove(instance.scheduled_time.as_deref()?));
        }
        let unmatched: HashSet<_> = launched.values().chain(gaps.values()).map(|record| record.id).collect();
        let cursor = observed.job.as_ref().and_then(|job| job.schedule());
        let missing = records.times.times.iter().filter(|record| record.is_open && unmatched.contains(&record.id));
        self.missing = missing.map(|it| (it, fate(it, cursor.as_ref(), &records.times, observed.now))).collect();
    }

    /// The oldest scheduled time whose JobInstance has been deleted.
    pub fn to_bring_back(&self) -> Option<&'a TimeRecord> {
        self.missing.iter().find(|(_, fate)| *fate == Fate::BroughtBack).map(|(record, _)| *record)
    }

    /// The name of a JobInstance that is about to become usable, and may then be first in line. Under `inOrder`, it
    /// may be the value of a time that is about to get its JobInstance back.
    pub fn newcomer(&self, observed: &Observed) -> Option<&'a str> {
        let is_usable = |meta: &Meta| self.usable.iter().any(|instance| instance.resource.meta.name == meta.name);
        let unowned = self.unowned.iter().copied().filter(|meta| !is_usable(meta));
        let named = unowned.chain(self.new.iter().map(|(meta, _)| *meta)).next().map(|meta| meta.name.as_str());
        let is_in_order = observed.spec().and_then(|spec| spec.schedule.as_ref()?.in_order) == Some(true);
        named.or(self.to_bring_back().filter(|_| is_in_order).map(|record| record.value.as_str()))
    }

    pub fn find(&self, key: &str, run: u32) -> Option<usize> {
        self.usable.iter().position(|instance| instance.resource.id() == Some((key, run)))
    }
}

fn identity_under(declared: &BatchJobSpec, spec: &JobInstanceSpec) -> Result<Identity, String> {
    if let Some(unset) =
        declared.parameters.iter().find(|it| it.value.is_none() && !spec.parameters.contains_key(&it.name))
    {
        return Err(format!("spec.parameters: `{}` is needed, as the job gives it no value", unset.name));
    }
    let job = Job::unchecked(declared.clone(), &spec.parameters).map_err(|fault| fault.to_string())?;
    Ok(Identity { parameters: job.parameters.identifying(), key: job.parameters.key() })
}

/// A person's instance with other values than the job's, such as another region, does other work than the schedule's.
fn scheduled_time(job: &Job, resource: &ObservedInstance, identity: &Identity) -> Option<String> {
    let name = &job.spec.schedule.as_ref()?.parameter;
    let time = identity.parameters.get(name)?;
    let mut defaults = job.parameters.identifying();
    defaults.insert(name.clone(), time.clone());
    (resource.is_controlled || identity.parameters == defaults).then(|| time.clone())
}

impl<'a> Instance<'a> {
    fn new(
        observed: &Observed,
        records: &'a Records,
        resource: &'a ObservedInstance,
        spec: &'a JobInstanceSpec,
        identity: &'a Identity,
    ) -> Self {
        let is_own = |execution: &&Execution| resource.id() == Some((&execution.key, execution.run));
        let history: Vec<_> = records.executions.iter().filter(is_own).collect();
        let scheduled_time =
            observed.definition().and_then(|definition| scheduled_time(&definition.job, resource, identity));
        let role = match observed.job.as_ref().zip(observed.definition()) {
            // Its work has been done again, so a token that is meant for all failures must not resume it.
            Some((_, Definition { job, .. }))
                if job.spec.is_template() && history.first().is_some_and(|it| it.is_redone) =>
            {
                Role::Other
            }
            Some((_, Definition { cron: Some(cron), .. })) if resource.is_controlled => {
                // Only a failed or stopped instance has a use for this, and it is slow to tell.
                let is_unfinished =
                    history.first().is_some_and(|it| matches!(it.phase, Phase::Failed | Phase::Stopped));
                let time = scheduled_time.as_deref().filter(|_| is_unfinished);
                let time = time.and_then(|value| cron.time_for(value).or(cron.time_of(value)));
                Role::OfSchedule { is_since: cron.since.is_some_and(|since| time.is_none_or(|time| since <= time)) }
            }
            Some((_, Definition { job, .. })) if job.spec.is_template() => Role::OfTemplate,
            Some((stored, Definition { job, .. }))
                if resource.id() == Some((&job.parameters.key(), job.spec.run())) =>
            {
                Role::Own {
                    is_reapplied: history
                        .first()
                        .is_some_and(|latest| stored.reapply == ReapplyState::Reapplied(latest.id)),
                }
            }
            _ => Role::Other,
        };
        let arrival = records.arrivals.iter().find(|arrival| resource.id() == Some((&arrival.key, arrival.run)));
        Self { resource, spec, identity, history, role, scheduled_time, time: None, arrival }
    }

    pub fn latest(&self) -> Option<&'a Execution> {
        self.history.first().copied()
    }

    pub fn is_own(&self) -> bool {
        matches!(self.role, Role::Own { .. })
    }

    /// Whether a higher run of the same work has been launched, and this one is at rest.
    pub fn is_redone(&self) -> bool {
        !self.is_own() && self.latest().is_some_and(|latest| latest.is_redone && !latest.phase.is_active())
    }

    pub fn is_abandoned(&self) -> bool {
        self.spec.abandon == Some(true)
    }

    pub fn is_suspended(&self, observed: &Observed) -> bool {
        self.spec.suspend == Some(true) || observed.spec().is_some_and(|spec| spec.suspend == Some(true))
    }

    /// What the resources ask of it now, if the job is valid.
    pub fn requested(&self, observed: &Observed) -> Option<Request> {
        let (job, spec) = (observed.job.as_ref()?, observed.spec()?);
        Some(Request {
            job_uid: job.meta.uid.clone(),
            generation: job.meta.generation,
            job_token: spec.restart_token.clone(),
            instance_uid: self.resource.meta.uid.clone(),
            instance_token: self.spec.restart_token.clone(),
            ..Request::default()
        })
    }

    /// This instance under the job's present spec.
    pub fn job(&self, definition: &Definition) -> Result<Job, Explanation> {
        let mut spec = definition.job.spec.clone();
        spec.run = self.spec.run;
        let mut values = BTreeMap::new();
        // The job's own values are used as they are written: the identity has 1.1 for 1.10.
        if !self.is_own() {
            values.extend(self.identity.parameters.clone());
            values.extend(self.spec.parameters.clone());
        }
        let job = Job::new(spec, &values).map_err(|fault| Explanation::from(&fault))?;
        if job.parameters.key() != self.identity.key {
            return Err(Explanation::new(
                "the job's identifying parameters are no longer those of this instance",
                "Put them back, or abandon it and create another JobInstance",
            ));
        }
        job.check_for_pod().map_err(|fault| Explanation::from(&fault))?;
        Ok(job)
    }
}
