//! Sorts a job's JobInstances: which are usable, which instance each is, and in what order they run.

use std::collections::{BTreeMap, HashSet};

use tranche_crds::{BatchJobSpec, Definition, Identity, Job, JobInstanceSpec, reapply::ReapplyState};
use tranche_repository::{Arrival, Execution};

use super::request::{Request, Role};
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
        if let Some(Definition { job, cron: Some(cron) }) = observed.definition() {
            let parameter = job.spec.schedule.as_ref().map(|schedule| &schedule.parameter);
            let time = |instance: &Instance<'_>| cron.time_of(instance.identity.parameters.get(parameter?)?);
            all.usable.sort_by_cached_key(time);
        }
        all.usable.sort_by_key(|instance| instance.arrival.map(|arrival| arrival.id));
        all
    }

    /// The name of a JobInstance that is about to become usable, and may then be first in line.
    pub fn newcomer(&self) -> Option<&'a str> {
        let is_usable = |meta: &Meta| self.usable.iter().any(|instance| instance.resource.meta.name == meta.name);
        let unowned = self.unowned.iter().copied().filter(|meta| !is_usable(meta));
        unowned.chain(self.new.iter().map(|(meta, _)| *meta)).next().map(|meta| meta.name.as_str())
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
        let role = match observed.job.as_ref().zip(observed.definition()) {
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
        let scheduled_time =
            observed.definition().and_then(|definition| scheduled_time(&definition.job, resource, identity));
        let arrival = records.arrivals.iter().find(|arrival| resource.id() == Some((&arrival.key, arrival.run)));
        Self { resource, spec, identity, history, role, scheduled_time, arrival }
    }

    pub fn latest(&self) -> Option<&'a Execution> {
        self.history.first().copied()
    }

    pub fn is_own(&self) -> bool {
        matches!(self.role, Role::Own { .. })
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
    pub fn job(&self, definition: &Definition) -> Result<Job, String> {
        let mut spec = definition.job.spec.clone();
        spec.run = self.spec.run;
        let mut values = BTreeMap::new();
        // The job's own values are used as they are written: the identity has 1.1 for 1.10.
        if !self.is_own() {
            values.extend(self.identity.parameters.clone());
            values.extend(self.spec.parameters.clone());
        }
        let job = Job::new(spec, &values).map_err(|fault| fault.to_string())?;
        if job.parameters.key() != self.identity.key {
            return Err("the job's identifying parameters are no longer those of this instance. Put them back, or \
                abandon it and create another JobInstance"
                .to_owned());
        }
        job.check_for_pod().map_err(|fault| fault.to_string())?;
        Ok(job)
    }
}
