//! `kubectl tranche ui`: the web UI, on what the user's own rights let them see of a cluster.

mod rows;

use std::{
    collections::HashMap,
    process::ExitCode,
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use kube::{
    Api,
    api::{ApiResource, DynamicObject, ListParams},
};
use serde_json::Value;
use tranche_crds::{
    BatchJob, InstanceId, JobInstance,
    names::{JOB_LABEL, instance_name, instance_options},
};
use tranche_repository::{
    Attempt, DayQuery, ENTRIES_PER_PAGE, HistoryDays, HistoryEntry, HistoryPage, HistoryQuery, InboxFiles, SkipCause,
    Timeline,
};
use tranche_ui::{self as page, InstanceRow, JobRow, Recorded, Source, parse_instance_id};

use self::rows::{instance_row, job_row};
use crate::{
    Cluster, Error, Flags, Result, cluster::check_name, history, records::Records, selection::Instance, target::Target,
};

/// The page asks every second, and each read of a Secret is a line in someone's audit log.
const LOGIN_TTL: Duration = Duration::from_secs(30);
/// An operator that is down must not hold up what the status can tell.
const RECORDS_TIMEOUT: Duration = Duration::from_secs(5);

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

    async fn job(&self, namespace: &str, job: &str) -> page::Result<(JobRow, Value)> {
        let object = read_job(&self.within(namespace, job)?, job).await?;
        let mut object = object.ok_or(page::Error::no_job(namespace, job))?;
        Ok((job_row(&object), object.data["spec"].take()))
    }

    async fn active(&self, namespace: &str, job: &str) -> page::Result<Vec<InstanceRow>> {
        let instances = list_instances(&self.within(namespace, job)?, job).await?;
        Ok(instances.iter().filter(|instance| instance.phase().is_active()).map(instance_row).collect())
    }

    async fn history(&self, namespace: &str, job: &str, query: &HistoryQuery) -> page::Result<Recorded<HistoryPage>> {
        let cluster = self.within(namespace, job)?;
        let withheld = match in_time(async { Ok(self.login(&cluster).await?.job_history(job, query).await?) }).await {
            Ok(page) => return Ok(page.into()),
            Err(error) => Some(error.to_string()),
        };
        let mut entries = entries_of_cluster(&cluster, job, query).await?;
        let total = entries.len() as u64;
        entries.truncate(ENTRIES_PER_PAGE as usize);
        Ok(Recorded { found: HistoryPage { entries, total, next: None }, withheld })
    }

    async fn days(&self, namespace: &str, job: &str, query: &DayQuery) -> page::Result<Recorded<HistoryDays>> {
        let cluster = self.within(namespace, job)?;
        let withheld = match in_time(async { Ok(self.login(&cluster).await?.history_days(job, query).await?) }).await {
            Ok(days) => return Ok(days.into()),
            Err(error) => Some(error.to_string()),
        };
        let entries = entries_of_cluster(&cluster, job, &HistoryQuery::default()).await?;
        Ok(Recorded { found: HistoryDays::of(&entries, query), withheld })
    }

    async fn inbox(&self, namespace: &str, job: &str) -> page::Result<InboxFiles> {
        let cluster = self.within(namespace, job)?;
        in_time(async { Ok(self.login(&cluster).await?.inbox_files(job).await?) }).await
    }

    async fn instance(&self, namespace: &str, job: &str, id: &str) -> page::Result<page::Instance> {
        let cluster = self.within(namespace, job)?;
        let (resource, identity) = find_instance(&cluster, job, id).await?;
        let recorded = in_time(async {
            let Some(identity) = &identity else { return Ok(None) };
            let records = self.login(&cluster).await?;
            let Some(latest) = records.executions(identity, 1).await?.pop() else { return Ok(None) };
            Ok(Some((records.timeline(latest.instance_id).await?, latest)))
        });
        let recorded = recorded.await;
        let Some(instance) = resource else {
            let gone = |error| page::Error::NotFound(format!("This instance has no JobInstance. {error}"));
            let (timeline, latest) = recorded.map_err(gone)?.ok_or(page::Error::no_instance(job))?;
            let row = InstanceRow::from(&latest);
            let options = format!("{} --run {}", instance_options(&row.parameters), row.run);
            let restart = format!("kubectl tranche start {job}{options} -n {namespace}{}", self.cluster_flags);
            return Ok(page::Instance { row, timeline: timeline.into(), restart: Some(restart) });
        };
        let timeline = match recorded {
            Ok(Some((timeline, _))) => timeline.into(),
            without => Recorded {
                found: Timeline {
                    spec: read_job(&cluster, job).await?.map(|mut job| job.data["spec"].take()).unwrap_or_default(),
                    parameters: instance.spec.parameters.clone(),
                    attempts: instance.status.executions.iter().cloned().map(Attempt::from).collect(),
                    ..Timeline::default()
                },
                withheld: without.err().map(|error| error.to_string()),
            },
        };
        let restart = format!("kubectl tranche restart {} -n {namespace}{}", instance.name, self.cluster_flags);
        Ok(page::Instance { row: instance_row(&instance), timeline, restart: Some(restart) })
    }

    async fn skips(&self, namespace: &str, job: &str, id: &str) -> page::Result<Vec<SkipCause>> {
        let cluster = self.within(namespace, job)?;
        let (_, Some(identity)) = find_instance(&cluster, job, id).await? else { return Ok(Vec::new()) };
        let records = self.login(&cluster).await?;
        match records.executions(&identity, 1).await?.pop() {
            Some(latest) => Ok(records.skip_causes(latest.instance_id).await?),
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

async fn in_time<T>(read: impl Future<Output = page::Result<T>>) -> page::Result<T> {
    let slow = |_| Err(page::Error::Unavailable("The operator is slow to send the records.".to_owned()));
    tokio::time::timeout(RECORDS_TIMEOUT, read).await.unwrap_or_else(slow)
}

async fn read_job(cluster: &Cluster, job: &str) -> Result<Option<DynamicObject>> {
    cluster.untyped::<BatchJob>().get_opt(job).await.map_err(Error::api("read the job"))
}

/// Oldest first.
async fn list_instances(cluster: &Cluster, job: &str) -> Result<Vec<Instance>> {
    let of_job = ListParams::default().labels(&format!("{JOB_LABEL}={job}")).match_any();
    let listed = cluster.api::<JobInstance>().list(&of_job).await.map_err(Error::api("list the job's instances"))?;
    let mut instances: Vec<_> = listed.into_iter().map(Instance::from).collect();
    // Those of a backfill are made within one second.
    instances.sort_by(|a, b| (a.created, a.parameters()).cmp(&(b.created, b.parameters())));
    Ok(instances)
}

/// The history that the job's JobInstances and its status can tell, the latest first.
async fn entries_of_cluster(cluster: &Cluster, job: &str, query: &HistoryQuery) -> Result<Vec<HistoryEntry>> {
    Ok(history::without_records(&Target::job(job).find(cluster).await?, query))
}

/// The JobInstance that an id or a name stands for, if it is still there, and the instance if it may have records.
async fn find_instance(cluster: &Cluster, job: &str, id: &str) -> page::Result<(Option<Instance>, Option<InstanceId>)> {
    let named = parse_instance_id(&cluster.namespace, job, id);
    let name = named.as_ref().map_or_else(|| id.to_owned(), |it| instance_name(job, &it.key, it.run));
    check_name(&name).map_err(|_| page::Error::no_instance(job))?;
    let found = cluster.api::<JobInstance>().get_opt(&name).await.map_err(Error::api("read the JobInstance"))?;
    let instance = match (found.filter(|found| found.spec.job == job), named) {
        (Some(found), _) => Instance::from(found),
        (None, None) => return Err(page::Error::no_instance(job)),
        // A person may have given it another name.
        (None, Some(named)) => {
            let is_it = |it: &Instance| (it.key(), it.run()) == (Some(named.key.as_str()), named.run);
            match list_instances(cluster, job).await?.into_iter().find(is_it) {
                Some(found) => found,
                None => return Ok((None, Some(named))),
            }
        }
    };
    let identity = instance.key().filter(|_| instance.status.summary.attempt > 0).map(|key| InstanceId {
        namespace: cluster.namespace.clone(),
        job: job.to_owned(),
        key: key.to_owned(),
        run: instance.run(),
    });
    Ok((Some(instance), identity))
}
