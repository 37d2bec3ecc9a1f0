//! The source for runs without a cluster: the repository itself.

use jiff::Timestamp;
use tranche_crds::{Explanation, Summary};
use tranche_repository::{Execution, HEARTBEAT_LAPSE, Repository, SkipCause};

use crate::{Error, Instance, InstanceRow, JobRow, Result, Source};

const LISTED_INSTANCES: u32 = 100;

/// The jobs that have run against a repository.
#[derive(Debug)]
pub struct RepositorySource {
    /// The repository.
    pub repository: Repository,
    /// The one namespace to show, or `None` for all that the login may read.
    pub namespace: Option<String>,
    /// See [`Source::name`].
    pub name: String,
}

impl RepositorySource {
    fn check_shown(&self, namespace: &str, job: &str) -> Result<()> {
        let is_shown = self.namespace.as_deref().is_none_or(|shown| shown == namespace);
        // PostgreSQL refuses text with a NUL, which would pass for an outage.
        let is_text = !namespace.contains('\0') && !job.contains('\0');
        if is_shown && is_text { Ok(()) } else { Err(Error::no_job(namespace, job)) }
    }

    async fn latest_execution(&self, namespace: &str, job: &str, id: &str) -> Result<Execution> {
        self.check_shown(namespace, job)?;
        let latest = self.repository.latest_execution(id.parse().map_err(|_| Error::no_instance(job))?).await?;
        latest.filter(|latest| latest.namespace == namespace && latest.job == job).ok_or(Error::no_instance(job))
    }
}

impl Source for RepositorySource {
    fn name(&self) -> String {
        self.name.clone()
    }

    async fn jobs(&self) -> Result<Vec<JobRow>> {
        Ok(self.repository.jobs(self.namespace.as_deref(), None).await?.into_iter().map(job_row).collect())
    }

    async fn job(&self, namespace: &str, job: &str) -> Result<(JobRow, Vec<InstanceRow>)> {
        self.check_shown(namespace, job)?;
        let found = self.repository.jobs(Some(namespace), Some(job)).await?.pop();
        let row = job_row(found.ok_or(Error::no_job(namespace, job))?);
        let instances = self.repository.instances(namespace, job, LISTED_INSTANCES).await?;
        Ok((row, instances.into_iter().map(instance_row).collect()))
    }

    async fn instance(&self, namespace: &str, job: &str, id: &str) -> Result<Instance> {
        let latest = self.latest_execution(namespace, job, id).await?;
        let timeline = self.repository.timeline(latest.instance_id).await?;
        Ok(Instance { row: instance_row(latest), timeline, withheld: None, restart: None })
    }

    async fn skips(&self, namespace: &str, job: &str, id: &str) -> Result<Vec<SkipCause>> {
        let latest = self.latest_execution(namespace, job, id).await?;
        Ok(self.repository.skip_causes(latest.instance_id).await?)
    }
}

impl From<tranche_repository::Error> for Error {
    fn from(error: tranche_repository::Error) -> Self {
        Self::Unavailable(error.to_string())
    }
}

fn job_row((latest, failed_instances): (Execution, u32)) -> JobRow {
    JobRow {
        summary: summary(&latest),
        instance: Some(latest.instance_id.to_string()),
        failed_instances,
        next: None,
        updated: Some(latest.last_updated),
        namespace: latest.namespace,
        name: latest.job,
    }
}

fn instance_row(latest: Execution) -> InstanceRow {
    let (summary, mut parameters) = (summary(&latest), latest.parameters);
    let declared = || latest.spec["parameters"].as_array().into_iter().flatten();
    parameters.retain(|name, _| !declared().any(|known| known["name"] == **name && known["identifying"] == false));
    let (id, updated) = (latest.instance_id.to_string(), Some(latest.last_updated));
    InstanceRow { id, parameters, run: latest.run, summary, updated }
}

/// Without an operator, the records of a runner that was killed say `Running` until the next one takes over.
fn summary(latest: &Execution) -> Summary {
    let summary = latest.summary();
    match latest.heartbeat {
        Some(heartbeat) if latest.phase.is_active() && heartbeat + HEARTBEAT_LAPSE < Timestamp::now() => {
            let cause =
                format!("The runner has sent no heartbeat since {}.", heartbeat.strftime("%Y-%m-%d %H:%M:%S UTC"));
            summary.with_reason("RunnerSilent", Explanation::new(cause, "If it has died, run the job again."))
        }
        _ => summary,
    }
}
