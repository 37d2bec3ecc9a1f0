//! Gathers all that is known of one job: its resources first, and then its records, which are thus never older.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::{Event, Pod};
use kube::{Api, api::ListParams};
use serde_json::Value;
use tranche_crds::{BatchJobSpec, Job, JobInstanceSpec, JobStatus, Timetable, read_spec};
use tranche_model::Fault;
use tranche_repository::Execution;

use crate::{
    arming::Arming,
    context::Context,
    names::{JobKey, runner_pod_name},
    setback::{Error, Refusals},
    watch::{Contact, Meta, Obstacle, PodState, RunnerPod, Stored},
};

/// How many of an instance's executions its status lists. Their pods are kept, for their logs.
const LISTED_EXECUTIONS: u32 = 5;
/// A pod that takes longer than this to start has its Events read.
pub const SLOW_START: SignedDuration = SignedDuration::from_secs(3);

#[derive(Debug)]
pub struct Observed {
    pub key: JobKey,
    pub now: Timestamp,
    /// `None` from the moment that it is being deleted.
    pub job: Option<SeenJob>,
    pub instances: Vec<SeenInstance>,
    pub pods: Vec<RunnerPod>,
    /// The records, or why the repository does not answer.
    pub records: Result<Records, String>,
    pub refusals: Refusals,
}

#[derive(Debug)]
pub struct SeenJob {
    pub meta: Meta,
    pub arming: Arming,
    /// The checked job, or what is wrong with it.
    pub definition: Result<Definition, String>,
    pub status: JobStatus,
}

#[derive(Debug)]
pub struct Definition {
    /// With stand-ins for the unset parameters of a template.
    pub job: Job,
    pub timetable: Option<Timetable>,
}

#[derive(Debug)]
pub struct SeenInstance {
    pub meta: Meta,
    pub owner: Option<String>,
    pub spec: Result<JobInstanceSpec, String>,
    pub status: JobStatus,
}

#[derive(Debug, Default)]
pub struct Records {
    /// Newest first.
    pub executions: Vec<Execution>,
    pub contact: Contact,
}

impl Observed {
    pub fn definition(&self) -> Option<&Definition> {
        self.job.as_ref()?.definition.as_ref().ok()
    }

    pub fn spec(&self) -> Option<&BatchJobSpec> {
        self.definition().map(|definition| &definition.job.spec)
    }

    pub fn is_nothing(&self) -> bool {
        let is_at_rest = |records: &Records| records.executions.is_empty();
        self.job.is_none()
            && self.instances.is_empty()
            && self.pods.is_empty()
            && self.records.as_ref().map_or(true, is_at_rest)
    }
}

impl Definition {
    pub fn read(spec: Value) -> Result<Self, String> {
        let read = || {
            let job = Job::with_stand_ins(read_spec(spec)?, &BTreeMap::new())?;
            Ok(Self { timetable: Timetable::of(&job)?, job })
        };
        read().map_err(|fault: Fault| fault.to_string())
    }
}

impl SeenJob {
    fn new(stored: &Stored) -> Self {
        let definition = Definition::read(serde_json::from_str(&stored.spec).unwrap_or_default());
        Self { meta: stored.meta.clone(), arming: stored.arming, definition, status: status(stored) }
    }
}

impl SeenInstance {
    fn new(stored: &Stored) -> Self {
        let spec = serde_json::from_str(&stored.spec).map_err(|error| format!("spec: {error}"));
        Self { meta: stored.meta.clone(), owner: stored.owner.clone(), spec, status: status(stored) }
    }

    /// The key and the run by which the repository knows it.
    pub fn id(&self) -> Option<(&str, u32)> {
        Some((&self.status.identity.as_ref()?.key, self.spec.as_ref().ok()?.run()))
    }
}

/// One that cannot be read is written anew.
fn status(stored: &Stored) -> JobStatus {
    serde_json::from_str(&stored.status).unwrap_or_default()
}

pub async fn observe(context: &Context, key: &JobKey, refusals: Refusals) -> Result<Observed, Error> {
    let contact = context.monitor.contact().await;
    let cache = &context.cache;
    let instances: Vec<_> = cache.instances.of(key).iter().map(|stored| SeenInstance::new(stored)).collect();
    let jobs = cache.jobs.of(key);
    let job = jobs.iter().rfind(|stored| !stored.meta.is_deleting).map(|stored| SeenJob::new(stored));
    let mut pods: Vec<_> = cache.pods.of(key).iter().map(|pod| RunnerPod::clone(pod)).collect();
    let records = match contact {
        Ok(contact) => {
            let ids: Vec<_> = instances.iter().filter_map(SeenInstance::id).collect();
            let executions = context.repository.executions_of_job(&key.namespace, &key.name, &ids, LISTED_EXECUTIONS);
            let executions = executions.await.map_err(Error::repository("read the records"))?;
            add_unseen_pods(context, &executions, &mut pods).await?;
            Ok(Records { executions, contact })
        }
        Err(outage) => Err(outage),
    };
    let now = Timestamp::now();
    for pod in
        pods.iter_mut().filter(|pod| pod.state == PodState::Starting(None) && pod.meta.created + SLOW_START <= now)
    {
        pod.state = PodState::Starting(latest_warning(context, pod).await);
    }
    Ok(Observed { key: key.clone(), now, job, instances, pods, records, refusals })
}

/// A runner is given up for dead when its pod is gone, so that is not taken from a copy, which may be behind.
async fn add_unseen_pods(context: &Context, executions: &[Execution], pods: &mut Vec<RunnerPod>) -> Result<(), Error> {
    for execution in executions.iter().filter(|execution| execution.phase.is_active() && execution.owner.is_some()) {
        let name = runner_pod_name(execution);
        if !pods.iter().any(|pod| pod.meta.name == name) {
            let api = Api::<Pod>::namespaced(context.client.clone(), &execution.namespace);
            pods.extend(api.get_opt(&name).await.map_err(Error::api("read a pod"))?.as_ref().map(RunnerPod::new));
        }
    }
    Ok(())
}

/// Only an Event tells why a volume cannot be mounted or a sandbox not made.
async fn latest_warning(context: &Context, pod: &RunnerPod) -> Option<Obstacle> {
    let warnings = ListParams::default().fields(&format!("involvedObject.uid={},type=Warning", pod.meta.uid));
    let events = Api::<Event>::namespaced(context.client.clone(), &pod.job.namespace).list(&warnings).await.ok()?;
    let of_kubelet = events.into_iter().filter(|event| event.reason.as_deref() != Some("FailedScheduling"));
    let latest = of_kubelet.max_by_key(|event| event.last_timestamp.clone())?;
    Some(Obstacle::new(&latest.reason?, latest.message.as_deref()))
}
