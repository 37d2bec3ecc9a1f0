//! A job with its instances, and which of them a command means. Nothing here calls a server.

use std::collections::{BTreeMap, HashSet};

use jiff::Timestamp;
use kube::ResourceExt;
use tranche_crds::{BatchJobSpec, Job, JobInstance, JobInstanceSpec, JobStatus, Phase};

use crate::{Error, Result};

#[derive(Clone, Debug, Default)]
pub struct Instance {
    pub name: String,
    pub created: Timestamp,
    pub spec: JobInstanceSpec,
    pub status: JobStatus,
}

impl From<JobInstance> for Instance {
    fn from(object: JobInstance) -> Self {
        let (name, created) = (object.name_any(), object.creation_timestamp().map(|time| time.0).unwrap_or_default());
        Self { name, created, spec: object.spec, status: object.status.unwrap_or_default() }
    }
}

impl Instance {
    pub fn phase(&self) -> Phase {
        self.status.summary.phase
    }

    pub fn run(&self) -> u32 {
        self.spec.run()
    }

    /// `None` until the operator has found it valid.
    pub fn key(&self) -> Option<&str> {
        self.status.identity.as_ref().map(|identity| identity.key.as_str())
    }

    pub fn parameters(&self) -> &BTreeMap<String, String> {
        self.status.identity.as_ref().map_or(&self.spec.parameters, |identity| &identity.parameters)
    }

    fn last_launched(&self) -> Timestamp {
        self.status.executions.last().and_then(|latest| latest.create_time.as_ref()).map_or(self.created, |time| time.0)
    }
}

/// The options that select an instance.
#[derive(Default)]
pub struct Selector {
    pub parameters: BTreeMap<String, String>,
    pub run: Option<u32>,
    pub instance: Option<String>,
}

impl Selector {
    pub fn is_given(&self) -> bool {
        !self.parameters.is_empty() || self.run.is_some() || self.instance.is_some()
    }
}

pub struct Selection {
    pub job: String,
    /// The job's spec, or what is wrong with it. `None` if there is no such BatchJob.
    pub spec: Option<Result<BatchJobSpec, String>>,
    pub status: JobStatus,
    /// Oldest first.
    pub instances: Vec<Instance>,
    pub selector: Selector,
}

impl Selection {
    /// Of two JobInstances that are the same instance, only the older one is in charge, so that stands for both.
    pub fn new(
        job: String,
        spec: Option<Result<BatchJobSpec, String>>,
        status: JobStatus,
        mut instances: Vec<Instance>,
        named: Option<Instance>,
        mut selector: Selector,
    ) -> Self {
        // It has no label until the operator has adopted it.
        instances.extend(named.clone().filter(|named| instances.iter().all(|listed| listed.name != named.name)));
        instances.retain(|instance| instance.spec.job == job);
        instances.sort_by(|a, b| (a.created, &a.name).cmp(&(b.created, &b.name)));
        let mut ids = HashSet::new();
        instances.retain(|instance| instance.key().is_none_or(|key| ids.insert((key.to_owned(), instance.run()))));
        selector.instance = named.map(|named| {
            let is_same =
                |other: &&Instance| named.key().is_some() && (other.key(), other.run()) == (named.key(), named.run());
            instances.iter().find(is_same).unwrap_or(&named).name.clone()
        });
        Self { job, spec, status, instances, selector }
    }

    pub fn exists(&self) -> bool {
        self.spec.is_some() || !self.instances.is_empty()
    }

    pub fn valid_spec(&self) -> Option<&BatchJobSpec> {
        self.spec.as_ref()?.as_ref().ok()
    }

    /// The job's spec, which must be there and valid.
    pub fn require_spec(&self) -> Result<&BatchJobSpec> {
        match &self.spec {
            None => Err(Error::NotFound(format!("there is no BatchJob {}", self.job))),
            Some(Err(cause)) => Err(Error::Usage(format!("the job {} is invalid: {cause}", self.job))),
            Some(Ok(spec)) => Ok(spec),
        }
    }

    /// The job with the parameters that were given, and its own values for the others.
    pub fn launch(&self) -> Result<Job> {
        Job::new(self.require_spec()?.clone(), &self.selector.parameters)
            .map_err(|fault| Error::Usage(fault.to_string()))
    }

    /// The JobInstance that the command has named.
    pub fn named(&self) -> Option<&Instance> {
        self.instances.iter().find(|instance| Some(&instance.name) == self.selector.instance.as_ref())
    }

    /// The instances that match the selector.
    pub fn matching(&self) -> Result<Vec<&Instance>> {
        let Selector { parameters, run, instance } = &self.selector;
        // An identity holds each value in its normal form, such as 1 for 01.
        let job = self.valid_spec().map(|spec| Job::with_placeholders(spec.clone(), parameters)).transpose();
        let normalized = job.map_err(|fault| Error::Usage(fault.to_string()))?.map(|job| job.parameters.identifying());
        let has = |it: &Instance, (name, value): (&String, &String)| {
            let normalized = normalized.as_ref().and_then(|normalized| normalized.get(name)).unwrap_or(value);
            it.parameters().get(name) == Some(normalized) || it.spec.parameters.get(name) == Some(value)
        };
        let fits = |it: &&Instance| {
            instance.as_ref().is_none_or(|name| *name == it.name)
                && run.is_none_or(|run| run == it.run())
                && parameters.iter().all(|given| has(it, given))
        };
        Ok(self.instances.iter().filter(fits).collect())
    }

    /// As [`Self::matching`]. The bare name of a job that is no template means the parameters that it has now.
    pub fn selected(&self) -> Result<Vec<&Instance>> {
        let mut matching = self.matching()?;
        let is_bare = self.selector.parameters.is_empty() && self.selector.instance.is_none();
        if is_bare && self.valid_spec().is_some_and(|spec| !spec.is_template()) {
            let key = self.launch()?.parameters.key();
            matching.retain(|instance| instance.key() == Some(&key));
        }
        Ok(matching)
    }

    /// The instance to look at.
    pub fn current(&self) -> Result<&Instance> {
        current(self.selected()?).ok_or_else(|| self.no_instance())
    }

    pub fn no_instance(&self) -> Error {
        Error::NotFound(match self.selector.is_given() {
            true => format!("the job {} has no such instance. `kubectl tranche history` lists them", self.job),
            false => format!("the job {} has no instance. `kubectl tranche start` makes one", self.job),
        })
    }
}

/// The one that is running, or else the next to run, or else the last that ran.
pub fn current(oldest_first: Vec<&Instance>) -> Option<&Instance> {
    let all = || oldest_first.iter().copied();
    (all().find(|it| matches!(it.phase(), Phase::Running | Phase::Stopping)))
        .or_else(|| all().find(|it| it.phase().is_active()))
        .or_else(|| all().max_by_key(|it| (it.last_launched(), it.run())))
}
