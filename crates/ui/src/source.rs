//! Where the page's data comes from.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;
use tranche_crds::{Attention, InstanceId, Summary};
use tranche_repository::{DayQuery, HistoryDays, HistoryPage, HistoryQuery, InboxFiles, SkipCause, Timeline};

/// A result whose error the page shows.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a source has no answer, in words for the user.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// There is no such job or instance.
    #[error("{0}")]
    NotFound(String),
    /// The user may not see this.
    #[error("{0}")]
    Forbidden(String),
    /// The source failed to answer.
    #[error("{0}")]
    Unavailable(String),
}

impl Error {
    /// There is no such job.
    pub fn no_job(namespace: &str, job: &str) -> Self {
        Self::NotFound(format!("There is no job `{job}` in namespace `{namespace}`."))
    }

    /// The job has no such instance.
    pub fn no_instance(job: &str) -> Self {
        Self::NotFound(format!("Job `{job}` has no such instance. Its history lists those that it has."))
    }
}

/// Jobs and their records. Every name that a method is given comes from the browser, and may be any text.
pub trait Source: Send + Sync + 'static {
    /// What the page calls it. It holds no password.
    fn name(&self) -> String;

    /// Every job, in any order.
    fn jobs(&self) -> impl Future<Output = Result<Vec<JobRow>>> + Send;

    /// One job, and its spec.
    fn job(&self, namespace: &str, job: &str) -> impl Future<Output = Result<(JobRow, Value)>> + Send;

    /// A job's instances that are running or waiting to, in the order of their turns.
    fn active(&self, namespace: &str, job: &str) -> impl Future<Output = Result<Vec<InstanceRow>>> + Send;

    /// A page of a job's history.
    fn history(
        &self,
        namespace: &str,
        job: &str,
        query: &HistoryQuery,
    ) -> impl Future<Output = Result<Recorded<HistoryPage>>> + Send;

    /// A job's history by day.
    fn days(
        &self,
        namespace: &str,
        job: &str,
        query: &DayQuery,
    ) -> impl Future<Output = Result<Recorded<HistoryDays>>> + Send;

    /// The files in a job's inbox.
    fn inbox(&self, namespace: &str, job: &str) -> impl Future<Output = Result<InboxFiles>> + Send;

    /// The instance that has this [`InstanceRow::id`].
    fn instance(&self, namespace: &str, job: &str, id: &str) -> impl Future<Output = Result<Instance>> + Send;

    /// That instance's bad records.
    fn skips(&self, namespace: &str, job: &str, id: &str) -> impl Future<Output = Result<Vec<SkipCause>>> + Send;
}

/// What the records say or, where they cannot be read, as much of it as the resources in the cluster do.
#[derive(Clone, Debug)]
pub struct Recorded<T> {
    /// The answer.
    pub found: T,
    /// Why it is not from the records, if it is not.
    pub withheld: Option<String>,
}

impl<T> From<T> for Recorded<T> {
    fn from(found: T) -> Self {
        Self { found, withheld: None }
    }
}

/// What the page's address names an instance by. It outlasts the JobInstance, and pruning.
pub fn instance_id(key: &str, run: u32) -> String {
    format!("{key}.{run}")
}

/// The instance that an [`instance_id`] names. `None` for any other text, such as the name of a JobInstance.
pub fn parse_instance_id(namespace: &str, job: &str, id: &str) -> Option<InstanceId> {
    let (key, run) = id.split_once('.')?;
    let run = run.parse::<i32>().ok()?.try_into().ok()?;
    let is_digest = key.len() == 64 && key.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_digest.then(|| InstanceId { namespace: namespace.to_owned(), job: job.to_owned(), key: key.to_owned(), run })
}

/// A job, as it is listed.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct JobRow {
    /// Its namespace.
    pub namespace: String,
    /// Its name.
    pub name: String,
    /// Where it stands.
    pub summary: Summary,
    /// The id of the instance that `summary` is about.
    pub instance: Option<String>,
    /// The first of its instances and times that are failed, stopped or late. Each `instance` is an id.
    pub attention: Vec<Attention>,
    /// How many such there are.
    pub attention_count: u32,
    /// Whether it has, or is made to have, more than one instance.
    pub has_several: bool,
    /// Whether its `suspend` is set.
    pub is_suspended: bool,
    /// When its schedule next starts an instance.
    pub next: Option<Timestamp>,
    /// When it last changed.
    pub updated: Option<Timestamp>,
}

/// An instance, as it is listed.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct InstanceRow {
    /// What the source finds it by: its [`instance_id`], or the name of a JobInstance that has no identity.
    pub id: String,
    /// Its identifying parameters.
    pub parameters: BTreeMap<String, String>,
    /// Its `run`.
    pub run: u32,
    /// Where it stands.
    pub summary: Summary,
    /// When it is late, unless it has completed.
    pub due_time: Option<Timestamp>,
    /// When it last changed.
    pub updated: Option<Timestamp>,
}

/// An instance in full.
#[derive(Clone, Debug)]
pub struct Instance {
    /// Where it stands.
    pub row: InstanceRow,
    /// How it got there.
    pub timeline: Recorded<Timeline>,
    /// The command that restarts it, where the source knows one.
    pub restart: Option<String>,
}
