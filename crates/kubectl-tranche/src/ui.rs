//! `kubectl tranche ui`: the web UI, on what the user's own rights let them see of a cluster.

use std::{
    collections::HashMap,
    process::ExitCode,
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use jiff::Timestamp;
use kube::{
    Api, ResourceExt,
    api::{ApiResource, DynamicObject, ListParams},
};
use tranche_crds::{BatchJob, InstanceId, JobInstance, JobStatus, Summary, names::JOB_LABEL};
use tranche_repository::{Attempt, SkipCause, Timeline};
use tranche_ui::{self as page, InstanceRow, JobRow, Source};
use uuid::Uuid;

use crate::{
    Cluster, Error, Flags, Result, cluster::check_name, follow::status_of, records::Records, selection::Instance,
};

/// The page asks every second, and each read of a Secret is a line in someone's audit log.
const LOGIN_TTL: Duration = Duration::from_secs(30);
/// An operator that is down must not hold up what the status can tell.
const TIMELINE_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Arguments {
    /// Shows the jobs of every namespace.
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    #[command(flatten)]
    page: page::Options,
}

pub async fn run(flags: Flags, arguments: Arguments) -> Result<ExitCode> {
    let (cluster_flags, cluster) = (flags.for_shell(), flags.connect().await?);
    let source =
        ClusterSource { cluster, cluster_flags, all_namespaces: arguments.all_namespaces, logins: Mutex::default() };
    // Report a missing right here, before the user opens the address.
    source.list_jobs(&ListParams::default().limit(1)).await?;
    page::serve(source, &arguments.page).await?;
    Ok(ExitCode::SUCCESS)
}

/// The client for a namespace's records, or why the user may not read them.
type Login = Result<Records, String>;

struct ClusterSource {
    cluster: Cluster,
    cluster_flags: String,
    all_namespaces: bool,
    /// By namespace, with when each was read.
    logins: Mutex<HashMap<String, (Instant, Login)>>,
}

impl Source for ClusterSource {
    fn name(&self) -> String {
        let Cluster { namespace, server, .. } = &self.cluster;
        if self.all_namespaces { format!("all namespaces at {server}") } else { format!("{namespace} at {server}") }
    }

    async fn jobs(&self) -> page::Result<Vec<JobRow>> {
        // Any version will do, so the API server answers from its cache.
        Ok(self.list_jobs(&ListParams::default().match_any()).await?.iter().map(job_row).collect())
    }

    async fn job(&self, namespace: &str, job: &str) -> page::Result<(JobRow, Vec<InstanceRow>)> {
        let cluster = self.within(namespace, job)?;
        let object = read_job(&cluster, job).await?.ok_or(page::Error::no_job(namespace, job))?;
        let listed =
            cluster.api::<JobInstance>().list(&ListParams::default().labels(&format!("{JOB_LABEL}={job}"))).await;
        let mut instances: Vec<_> =
            listed.map_err(Error::api("list the job's instances"))?.into_iter().map(Instance::from).collect();
        // Those of a backfill are made within one second.
        instances.sort_by(|a, b| (b.created, b.parameters()).cmp(&(a.created, a.parameters())));
        Ok((job_row(&object), instances.iter().map(instance_row).collect()))
    }

    async fn instance(&self, namespace: &str, job: &str, id: &str) -> page::Result<page::Instance> {
        let cluster = self.within(namespace, job)?;
        let instance = read_instance(&cluster, job, id).await?;
        let recorded = tokio::time::timeout(TIMELINE_TIMEOUT, async {
            let Some((records, id)) = self.records_of(&cluster, &instance).await? else { return Ok(None) };
            page::Result::Ok(Some(records.timeline(id).await?))
        });
        let slow = |_| Err(page::Error::Unavailable("The operator is slow to send the records.".to_owned()));
        let (recorded, withheld) = match recorded.await.unwrap_or_else(slow) {
            Ok(recorded) => (recorded, None),
            Err(error) => (None, Some(error.to_string())),
        };
        // The status may outlive records that were pruned.
        let timeline = match recorded.filter(|timeline| !timeline.attempts.is_empty()) {
            Some(timeline) => timeline,
            None => Timeline {
                spec: read_job(&cluster, job).await?.map(|mut job| job.data["spec"].take()).unwrap_or_default(),
                parameters: instance.spec.parameters.clone(),
                attempts: instance.status.executions.iter().cloned().map(Attempt::from).collect(),
            },
        };
        let restart = format!("kubectl tranche restart {id} -n {namespace}{}", self.cluster_flags);
        Ok(page::Instance { row: instance_row(&instance), timeline, withheld, restart: Some(restart) })
    }

    async fn skips(&self, namespace: &str, job: &str, id: &str) -> page::Result<Vec<SkipCause>> {
        let cluster = self.within(namespace, job)?;
        match self.records_of(&cluster, &read_instance(&cluster, job, id).await?).await? {
            Some((records, id)) => Ok(records.skip_causes(id).await?),
            None => Ok(Vec::new()),
        }
    }
}

impl ClusterSource {
    async fn list_jobs(&self, which: &ListParams) -> Result<Vec<DynamicObject>> {
        let jobs = match self.all_namespaces {
            true => Api::all_with(self.cluster.client.clone(), &ApiResource::erase::<BatchJob>(&())),
            false => self.cluster.untyped::<BatchJob>(),
        };
        Ok(jobs.list(which).await.map_err(Error::api("list the jobs"))?.items)
    }

    /// The cluster in a job's namespace, if that is one which the command was asked to show.
    fn within(&self, namespace: &str, job: &str) -> page::Result<Cluster> {
        let is_shown = self.all_namespaces || namespace == self.cluster.namespace;
        if !is_shown || check_name(namespace).and(check_name(job)).is_err() {
            return Err(page::Error::no_job(namespace, job));
        }
        Ok(Cluster { namespace: namespace.to_owned(), ..self.cluster.clone() })
    }

    /// The records, and the instance's id in them. `None` if it has no execution.
    async fn records_of(&self, cluster: &Cluster, instance: &Instance) -> page::Result<Option<(Records, Uuid)>> {
        let Some(key) = instance.key().filter(|_| instance.status.summary.attempt > 0) else { return Ok(None) };
        let records = self.login(cluster).await?;
        let (namespace, job) = (cluster.namespace.clone(), instance.spec.job.clone());
        let id = InstanceId { namespace, job, key: key.to_owned(), run: instance.run() };
        Ok(records.executions(&id, 1).await?.pop().map(|latest| (records, latest.instance_id)))
    }

    async fn login(&self, cluster: &Cluster) -> page::Result<Records> {
        let logins = || self.logins.lock().unwrap_or_else(PoisonError::into_inner);
        let known = logins().get(&cluster.namespace).filter(|(time, _)| time.elapsed() < LOGIN_TTL).cloned();
        if let Some((_, login)) = known {
            return login.map_err(page::Error::Forbidden);
        }
        let no_secret = "The records open once the operator has started a pod in this namespace.";
        let login = match Records::open(cluster).await {
            Err(error @ Error::Forbidden { .. }) => Err(format!("The records hold data and are hidden, as {error}.")),
            opened => Ok(opened?.ok_or(page::Error::Unavailable(no_secret.to_owned()))?),
        };
        logins().insert(cluster.namespace.clone(), (Instant::now(), login.clone()));
        login.map_err(page::Error::Forbidden)
    }
}

impl From<Error> for page::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Forbidden { .. } => Self::Forbidden(error.to_string()),
            _ => Self::Unavailable(error.to_string()),
        }
    }
}

async fn read_job(cluster: &Cluster, job: &str) -> Result<Option<DynamicObject>> {
    cluster.untyped::<BatchJob>().get_opt(job).await.map_err(Error::api("read the job"))
}

async fn read_instance(cluster: &Cluster, job: &str, name: &str) -> page::Result<Instance> {
    check_name(name).map_err(|_| page::Error::no_instance(job))?;
    let found = cluster.api::<JobInstance>().get_opt(name).await.map_err(Error::api("read the JobInstance"))?;
    found.filter(|found| found.spec.job == job).map(Instance::from).ok_or(page::Error::no_instance(job))
}

fn job_row(job: &DynamicObject) -> JobRow {
    // One such job must not take the list of the others with it.
    let status = status_of(job).unwrap_or_else(|error| {
        let (reason, message) = ("StatusUnreadable".to_owned(), error.to_string());
        JobStatus { summary: Summary { reason, message, ..Summary::default() }, ..JobStatus::default() }
    });
    JobRow {
        namespace: job.namespace().unwrap_or_default(),
        name: job.name_any(),
        updated: last_change(&status),
        summary: status.summary,
        instance: status.instance,
        failed_instances: status.failed_instances.unwrap_or(0),
        next: status.schedule.and_then(|schedule| schedule.next).map(|time| time.0),
    }
}

fn instance_row(instance: &Instance) -> InstanceRow {
    InstanceRow {
        id: instance.name.clone(),
        parameters: instance.parameters().clone(),
        run: instance.run(),
        summary: instance.status.summary.clone(),
        updated: last_change(&instance.status),
    }
}

fn last_change(status: &JobStatus) -> Option<Timestamp> {
    let recorded = status.executions.last().and_then(|latest| latest.last_updated.as_ref());
    let transitions = status.conditions.iter().map(|condition| &condition.last_transition_time);
    transitions.chain(recorded).map(|time| time.0).max()
}
