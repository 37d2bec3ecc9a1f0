//! The source for runs without a cluster: the repository itself.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use serde_json::Value;
use tranche_crds::{Attention, Explanation, Phase, Summary};
use tranche_repository::{
    DayQuery, Execution, HEARTBEAT_LAPSE, HistoryDays, HistoryEntry, HistoryPage, HistoryQuery, InboxFiles,
    JobOverview, Outcome, Repository, SkipCause,
};

use crate::{Error, Instance, InstanceRow, JobRow, Recorded, Result, Source, instance_id, parse_instance_id, view};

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
    /// The repository, if the job may be shown.
    fn records(&self, namespace: &str, job: &str) -> Result<&Repository> {
        let is_shown = self.namespace.as_deref().is_none_or(|shown| shown == namespace);
        // PostgreSQL refuses text with a NUL, which would pass for an outage.
        let is_text = !namespace.contains('\0') && !job.contains('\0');
        if is_shown && is_text { Ok(&self.repository) } else { Err(Error::no_job(namespace, job)) }
    }

    async fn latest_execution(&self, namespace: &str, job: &str, id: &str) -> Result<Execution> {
        let records = self.records(namespace, job)?;
        let instance = parse_instance_id(namespace, job, id).ok_or(Error::no_instance(job))?;
        records.executions(&instance, 1).await?.pop().ok_or(Error::no_instance(job))
    }
}

impl Source for RepositorySource {
    fn name(&self) -> String {
        self.name.clone()
    }

    async fn jobs(&self) -> Result<Vec<JobRow>> {
        Ok(self.repository.jobs(self.namespace.as_deref(), None).await?.iter().map(job_row).collect())
    }

    async fn job(&self, namespace: &str, job: &str) -> Result<(JobRow, Value)> {
        let found = self.records(namespace, job)?.jobs(Some(namespace), Some(job)).await?.pop();
        let found = found.ok_or(Error::no_job(namespace, job))?;
        // The instance that is shown may be an old one, which ran under another schedule.
        let (row, newest) = (job_row(&found), self.repository.history(namespace, job, 1).await?.pop());
        Ok((row, newest.or(found.shown).map(|execution| execution.spec).unwrap_or_default()))
    }

    async fn active(&self, namespace: &str, job: &str) -> Result<Vec<InstanceRow>> {
        let mut active = self.records(namespace, job)?.executions_of_job(namespace, job, &[], 1).await?;
        active.sort_by_key(|execution| execution.create_time);
        Ok(active.iter().map(InstanceRow::from).collect())
    }

    async fn history(&self, namespace: &str, job: &str, query: &HistoryQuery) -> Result<Recorded<HistoryPage>> {
        Ok(self.records(namespace, job)?.job_history(namespace, job, query).await?.into())
    }

    async fn days(&self, namespace: &str, job: &str, query: &DayQuery) -> Result<Recorded<HistoryDays>> {
        Ok(self.records(namespace, job)?.history_days(namespace, job, query).await?.into())
    }

    async fn inbox(&self, namespace: &str, job: &str) -> Result<InboxFiles> {
        Ok(self.records(namespace, job)?.inbox_files(namespace, job).await?)
    }

    async fn instance(&self, namespace: &str, job: &str, id: &str) -> Result<Instance> {
        let latest = self.latest_execution(namespace, job, id).await?;
        let timeline = self.repository.timeline(latest.instance_id).await?.into();
        Ok(Instance { row: (&latest).into(), timeline, restart: None })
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

fn job_row(job: &JobOverview) -> JobRow {
    let shown = job.shown.as_ref();
    let is_made_for_several = |it: &Execution| it.spec["schedule"].is_object() || it.spec["inbox"].is_object();
    JobRow {
        namespace: job.namespace.clone(),
        name: job.job.clone(),
        summary: shown.map_or_else(|| Summary { phase: Phase::Idle, ..Summary::default() }, summary),
        instance: shown.map(|shown| instance_id(&shown.key, shown.run)),
        attention: job.attention.iter().map(attention).collect(),
        attention_count: job.attention_count,
        has_several: job.has_several || shown.is_none_or(is_made_for_several),
        updated: shown.map(|shown| shown.last_updated),
        ..JobRow::default()
    }
}

fn attention(entry: &HistoryEntry) -> Attention {
    let explanation = entry.explanation();
    Attention {
        instance: view::id_of(&entry.key, entry.run, entry.outcome),
        parameters: entry.parameters.clone(),
        run: entry.run,
        phase: match entry.outcome {
            Outcome::Failed => Phase::Failed,
            Outcome::Stopped => Phase::Stopped,
            Outcome::Running | Outcome::Stopping => Phase::Running,
            _ => Phase::Pending,
        },
        reason: entry.reason.clone().unwrap_or_else(|| entry.outcome.to_string()),
        cause: explanation.cause_sentence(),
        remedy: explanation.remedy,
        late_since: entry.late_seconds.and(entry.due_time).map(Time),
    }
}

/// An instance as of its latest execution.
impl From<&Execution> for InstanceRow {
    fn from(latest: &Execution) -> Self {
        let mut parameters = latest.parameters.clone();
        let declared = || latest.spec["parameters"].as_array().into_iter().flatten();
        parameters.retain(|name, _| !declared().any(|known| known["name"] == **name && known["identifying"] == false));
        let (id, updated) = (instance_id(&latest.key, latest.run), Some(latest.last_updated));
        Self { id, parameters, run: latest.run, summary: summary(latest), due_time: None, updated }
    }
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
