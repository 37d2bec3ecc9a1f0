//! Gathers all that is known of one job: its resources first, and then its records, so that the records are never the older.

mod backlog;
mod dependencies;
mod memory;
mod notifications;
mod schedule;
mod specs;
mod upstream;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::{Event, Pod};
use kube::{Api, api::ListParams};
use serde::Deserialize;
use tranche_crds::{
    BatchJobSpec, Definition, Explanation, Identity, JobInstanceSpec, JobStatus, ScheduleStatus, reapply::ReapplyState,
};
use tranche_model::Parameters;
use tranche_repository::{Arrival, Execution, RecordedUntil, TimeRecords, Unsent, WatcherRecord};
use uuid::Uuid;

pub use self::{
    dependencies::{Dependencies, Unmet},
    memory::Memory,
    notifications::NotifySpec,
    schedule::{DueTime, ScheduleCursor},
    specs::{ExecutionSpec, SpecCache},
    upstream::{Broken, BrokenKind},
};
use crate::{
    context::Context,
    error::{Error, Refusals},
    limits::Room,
    names::{JobKey, instance_name, runner_pod_name},
    watch::{CachedResource, Liveness, Meta, PodReason, PodState, RunnerPod},
};

/// A pod that takes longer than this to start has its Events read.
pub const SLOW_START: SignedDuration = SignedDuration::from_secs(3);

#[derive(Debug)]
pub struct Observed {
    pub key: JobKey,
    pub now: Timestamp,
    /// `None` from the moment that it is being deleted.
    pub job: Option<ObservedJob>,
    pub instances: Vec<ObservedInstance>,
    pub pods: Vec<RunnerPod>,
    /// The pods that watch its inbox, and the image that a new one would have.
    pub watchers: Vec<RunnerPod>,
    pub runner_image: String,
    /// The pods that send its notifications.
    pub notifiers: Vec<RunnerPod>,
    /// The records, or why the repository does not answer.
    pub records: Result<Records, String>,
    pub refusals: Refusals,
}

#[derive(Debug)]
pub struct ObservedJob {
    pub meta: Meta,
    pub reapply: ReapplyState,
    /// The checked job, or what is wrong with it.
    pub definition: Result<Arc<Definition>, Explanation>,
    pub notify: NotifySpec,
    pub status: JobStatus,
}

#[derive(Debug)]
pub struct ObservedInstance {
    pub meta: Meta,
    pub owner: Option<String>,
    /// Whether the operator created it, and no person.
    pub is_controlled: bool,
    pub spec: Result<JobInstanceSpec, String>,
    pub status: JobStatus,
}

#[derive(Debug, Default)]
pub struct Records {
    /// Newest first.
    pub executions: Vec<Execution>,
    /// The specs of the executions that are active or lost.
    pub specs: HashMap<Uuid, ExecutionSpec>,
    pub due_times: Vec<DueTime>,
    pub times: TimeRecords,
    /// The open arrivals of its JobInstances, and the oldest that has none. Oldest first.
    pub arrivals: Vec<Arrival>,
    pub watcher: Option<WatcherRecord>,
    /// What each webhook is to get next.
    pub unsent: Vec<Unsent>,
    pub liveness: Liveness,
    pub dependencies: Dependencies,
    pub room: Room,
}

impl Observed {
    pub fn definition(&self) -> Option<&Definition> {
        self.job.as_ref()?.definition.as_deref().ok()
    }

    pub fn spec(&self) -> Option<&BatchJobSpec> {
        self.definition().map(|definition| &definition.job.spec)
    }

    pub fn has_active_execution(&self) -> bool {
        self.records.iter().flat_map(|records| &records.executions).any(|execution| execution.phase.is_active())
    }

    /// Whether nothing is left of the job, in the cluster or running.
    pub fn is_gone(&self) -> bool {
        let is_empty = |records: &Records| records.executions.is_empty();
        self.job.is_none()
            && self.instances.is_empty()
            && self.pods.is_empty()
            && self.watchers.is_empty()
            && self.notifiers.is_empty()
            && self.records.as_ref().map_or(true, is_empty)
    }
}

impl ObservedJob {
    fn new(stored: &CachedResource, specs: &mut SpecCache) -> Result<Self, Error> {
        let (definition, status) = (specs.definition(stored), read_status(&stored.meta, &stored.status)?);
        Ok(Self {
            meta: stored.meta.clone(),
            reapply: stored.reapply,
            definition,
            notify: NotifySpec::of(stored),
            status,
        })
    }

    /// `None` unless the job is valid and has a schedule.
    pub fn schedule(&self) -> Option<ScheduleCursor<'_>> {
        let Definition { job, cron } = self.definition.as_deref().ok()?;
        let (schedule, cron) = job.spec.schedule.as_ref().zip(cron.as_ref())?;
        Some(ScheduleCursor { job, meta: &self.meta, schedule, cron, stored: self.status.schedule.as_ref() })
    }
}

impl ObservedInstance {
    fn new(stored: &CachedResource) -> Result<Self, Error> {
        Ok(Self {
            meta: stored.meta.clone(),
            owner: stored.owner.clone(),
            is_controlled: stored.is_controlled,
            spec: serde_json::from_str(&stored.spec).map_err(|error| format!("spec: {error}")),
            status: read_status(&stored.meta, &stored.status)?,
        }
        .identified_by_name())
    }

    /// The operator gives a JobInstance all of its identifying values, and may be bringing back an instance from before an
    /// edit of the job's parameters. No edit can change which that is, so it may run before its identity is stored.
    pub fn identified_by_name(mut self) -> Self {
        if let (None, true, Ok(spec)) = (&self.status.identity, self.is_controlled, &self.spec) {
            let key = Parameters::key_of(&spec.parameters);
            if self.meta.name == instance_name(&spec.job, &key, spec.run()) {
                self.status.identity = Some(Identity { parameters: spec.parameters.clone(), key });
            }
        }
        self
    }

    /// The key and the run by which the repository knows it.
    pub fn id(&self) -> Option<(&str, u32)> {
        Some((&self.status.identity.as_ref()?.key, self.spec.as_ref().ok()?.run()))
    }
}

/// Most of a status follows from the records, and is rewritten if it cannot be read. Its `identity` and `schedule`
/// do not: without them an instance could become another, or times be missed.
fn read_status(meta: &Meta, text: &str) -> Result<JobStatus, Error> {
    #[derive(Deserialize)]
    struct State {
        identity: Option<Identity>,
        schedule: Option<ScheduleStatus>,
    }
    serde_json::from_str::<Option<JobStatus>>(text).map(Option::unwrap_or_default).or_else(|error| {
        let State { identity, schedule } =
            serde_json::from_str(text).map_err(|source| Error::Status { name: meta.name.clone(), source })?;
        tracing::warn!(object = meta.name, "the status cannot be read, and is rewritten: {error}");
        Ok(JobStatus { identity, schedule, ..JobStatus::default() })
    })
}

pub async fn observe(
    context: &Context,
    key: &JobKey,
    refusals: Refusals,
    memory: &mut Memory,
) -> Result<Observed, Error> {
    let liveness = context.monitor.current().await;
    let cache = &context.cache;
    let all_instances = cache.instances.of(key);
    let jobs = cache.jobs.of(key);
    let job = jobs
        .iter()
        .rfind(|stored| !stored.meta.is_deleting)
        .map(|stored| ObservedJob::new(stored, &mut memory.specs))
        .transpose()?;
    let mut pods: Vec<_> = cache.pods.of(key).iter().map(|pod| RunnerPod::clone(pod)).collect();
    memory.refresh(context, key, job.as_ref(), liveness.is_ok());
    let mut running = HashSet::new();
    let (instances, executions) = loop {
        let selected = memory.select(&all_instances, job.as_ref(), &pods, &running);
        let instances = selected.iter().map(|stored| ObservedInstance::new(stored)).collect::<Result<Vec<_>, _>>()?;
        if liveness.is_err() {
            break (instances, Vec::new());
        }
        let ids: Vec<_> = instances.iter().filter_map(ObservedInstance::id).collect();
        let executions = context.executions.read(&context.repository, key, &ids).await;
        let executions = executions.map_err(Error::repository("read the records"))?;
        // An execution whose JobInstance was left out would be taken for an orphan, and stopped.
        let known = running.len();
        running.extend(executions.iter().filter(|it| !ids.contains(&(&it.key, it.run))).map(|it| it.key.clone()));
        if running.len() == known || selected.len() == all_instances.len() {
            break (instances, executions);
        }
    };
    let records = match liveness {
        Ok(liveness) => {
            let ids: Vec<_> = instances.iter().filter_map(ObservedInstance::id).collect();
            let dependencies = match &memory.upstream {
                Some(upstream) => upstream.observe(context, key, &instances, &executions, &mut memory.backlog).await?,
                None => Dependencies::default(),
            };
            add_unseen_pods(context, &executions, &mut pods).await?;
            let (arrivals, watcher) = inbox(context, key, job.as_ref(), &ids).await?;
            let times = times(context, key, job.as_ref(), &instances).await?;
            Ok(Records {
                arrivals,
                watcher,
                unsent: match &job {
                    Some(job) => job.notify.unsent(context, key).await?,
                    None => Vec::new(),
                },
                specs: memory.specs.executions(&executions),
                executions,
                due_times: due_times(context, key, job.as_ref(), times.until.as_ref()).await?,
                times,
                liveness,
                dependencies,
                room: Room::default(),
            })
        }
        Err(outage) => Err(outage),
    };
    let now = Timestamp::now();
    let is_slow = |pod: &RunnerPod| pod.state == PodState::Starting(None) && pod.meta.created + SLOW_START <= now;
    for pod in pods.iter_mut().filter(|pod| pod.has_node && is_slow(pod)) {
        pod.state = PodState::Starting(latest_warning(context, pod).await);
    }
    let notifiers = pods.extract_if(.., |pod| pod.notifier.is_some()).collect();
    let (watchers, pods) = pods.into_iter().partition(|pod| pod.watcher.is_some());
    let runner_image = context.settings.runner_image.clone();
    Ok(Observed { key: key.clone(), now, job, instances, pods, watchers, runner_image, notifiers, records, refusals })
}

async fn inbox(
    context: &Context,
    key: &JobKey,
    job: Option<&ObservedJob>,
    instances: &[(&str, u32)],
) -> Result<(Vec<Arrival>, Option<WatcherRecord>), Error> {
    if job.and_then(|job| job.definition.as_ref().ok()).is_none_or(|definition| definition.job.spec.inbox.is_none()) {
        return Ok(Default::default());
    }
    let arrivals = context.repository.arrivals(&key.namespace, &key.name);
    let read = async { Ok((arrivals.open_among(instances).await?, arrivals.watcher().await?)) };
    read.await.map_err(Error::repository("read the inbox's records"))
}

/// They are read for a valid job that has a schedule, or has just lost it.
async fn times(
    context: &Context,
    key: &JobKey,
    job: Option<&ObservedJob>,
    instances: &[ObservedInstance],
) -> Result<TimeRecords, Error> {
    let Some(job) = job.filter(|job| job.definition.is_ok()) else { return Ok(TimeRecords::default()) };
    let parameter = job.schedule().map(|cursor| &cursor.schedule.parameter);
    if parameter.is_none() && job.status.schedule.is_none() {
        return Ok(TimeRecords::default());
    }
    let values = instances.iter().filter_map(|instance| instance.status.identity.as_ref()?.parameters.get(parameter?));
    let values: Vec<_> = values.map(String::as_str).collect();
    let read = context.repository.time_records(&key.namespace, &key.name, &values, Timestamp::now()).await;
    read.map_err(Error::repository("read the scheduled times"))
}

async fn due_times(
    context: &Context,
    key: &JobKey,
    job: Option<&ObservedJob>,
    until: Option<&RecordedUntil>,
) -> Result<Vec<DueTime>, Error> {
    let mut due =
        job.and_then(ObservedJob::schedule).map_or_else(Vec::new, |schedule| schedule.due(Timestamp::now(), until));
    if !due.is_empty() {
        let times: Vec<_> = due.iter().flat_map(|due| &due.values).map(String::as_str).collect();
        let keys: Vec<_> = due.iter().map(|due| due.key.as_str()).collect();
        let instances = context.repository.scheduled_instances(&key.namespace, &key.name, &times, &keys).await;
        let instances = instances.map_err(Error::repository("look the scheduled times up"))?;
        due.iter_mut().for_each(|due| due.find_among(&instances));
    }
    Ok(due)
}

/// A runner is given up for dead when its pod is gone, so that is not taken from the cache, which may be behind.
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
async fn latest_warning(context: &Context, pod: &RunnerPod) -> Option<PodReason> {
    let warnings = ListParams::default().fields(&format!("involvedObject.uid={},type=Warning", pod.meta.uid));
    let events = Api::<Event>::namespaced(context.client.clone(), &pod.job.namespace).list(&warnings).await;
    let events = events.inspect_err(|error| tracing::warn!(pod = pod.meta.name, "cannot read Events: {error}")).ok()?;
    let of_kubelet = events.into_iter().filter(|event| event.reason.as_deref() != Some("FailedScheduling"));
    let latest = of_kubelet.max_by_key(|event| event.last_timestamp.clone())?;
    Some(PodReason::new(&latest.reason?, latest.message.as_deref()))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn a_status_that_cannot_be_read_keeps_its_identity_and_its_place_in_the_schedule_or_is_an_error() {
        let read = |status: Value| read_status(&Meta::default(), &status.to_string());
        assert_eq!(read(Value::Null).unwrap(), JobStatus::default());
        let next = "2027-01-04T00:00:00Z";
        let status = read(json!({"phase": "Late", "identity": {"key": "k"}, "schedule": {"next": next}})).unwrap();
        assert_eq!(json!([status.identity.unwrap().key, status.schedule.unwrap().next]), json!(["k", next]));
        for status in [json!({"schedule": {"next": "soon"}}), json!({"identity": {}})] {
            assert!(matches!(read(status), Err(Error::Status { .. })));
        }
    }
}
