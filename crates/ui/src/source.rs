//! Where the page's data comes from.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;
use tranche_crds::Summary;
use tranche_repository::{SkipCause, Timeline};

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
        Self::NotFound(format!("Job `{job}` has no such instance. It may have been pruned or deleted."))
    }
}

/// Jobs and their records. Every name that a method is given comes from the browser, and may be any text.
pub trait Source: Send + Sync + 'static {
    /// What the page calls it. It holds no password.
    fn name(&self) -> String;

    /// Every job, in any order.
    fn jobs(&self) -> impl Future<Output = Result<Vec<JobRow>>> + Send;

    /// One job, and its instances, newest first.
    fn job(&self, namespace: &str, job: &str) -> impl Future<Output = Result<(JobRow, Vec<InstanceRow>)>> + Send;

    /// The instance that has this [`InstanceRow::id`].
    fn instance(&self, namespace: &str, job: &str, id: &str) -> impl Future<Output = Result<Instance>> + Send;

    /// That instance's bad records.
    fn skips(&self, namespace: &str, job: &str, id: &str) -> impl Future<Output = Result<Vec<SkipCause>>> + Send;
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
    /// How many of its instances have failed, and are neither restarted nor abandoned.
    pub failed_instances: u32,
    /// When its schedule next starts an instance.
    pub next: Option<Timestamp>,
    /// When it last changed.
    pub updated: Option<Timestamp>,
}

/// An instance, as it is listed.
#[derive(Clone, Debug, Serialize)]
pub struct InstanceRow {
    /// What the source finds it by.
    pub id: String,
    /// Its identifying parameters.
    pub parameters: BTreeMap<String, String>,
    /// Its `run`.
    pub run: u32,
    /// Where it stands.
    pub summary: Summary,
    /// When it last changed.
    pub updated: Option<Timestamp>,
}

/// An instance in full.
#[derive(Clone, Debug)]
pub struct Instance {
    /// Where it stands.
    pub row: InstanceRow,
    /// How it got there.
    pub timeline: Timeline,
    /// Why the timeline has only what a status shows, if that is so.
    pub withheld: Option<String>,
    /// The command that restarts it, where the source knows one.
    pub restart: Option<String>,
}
