//! What the parts of a step may know of their job.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    fmt,
    path::PathBuf,
    sync::{Arc, Mutex},
};

use async_trait::async_trait;
use serde_json::Value;
use sha2::{Digest, Sha256};
use tranche_crds::{Exec, Job, Step};
use tranche_model::{Result, Scope};
use tranche_repository::Endpoint;
use uuid::Uuid;

use super::QueryColumns;
use crate::{
    secrets::Secrets,
    throttle::{Throttle, Throttles},
};

/// Where a job's connections, relative paths and Secrets lead.
#[derive(Clone, Default)]
pub(crate) struct Environment {
    pub endpoints: BTreeMap<Option<String>, Endpoint>,
    pub folder: PathBuf,
    pub secrets: Secrets,
}

/// The durable records of an instance's outgoing files. Only the execution's runner can change them.
#[async_trait]
pub(crate) trait DeliveryLog: Send + Sync {
    /// The record of the sender's file with this name, or without a name that of any that is past the stage `Hidden`.
    async fn delivery(&self, instance: Uuid, sender: &str, name: Option<&str>) -> Result<Option<Value>>;

    /// The record of a file with this name that another `run` may have sent, unless the user has asked for it again.
    async fn delivery_of_other_run(&self, instance: Uuid, name: &str) -> Result<Option<Value>>;

    /// Replaces a file's record, or with `None` removes it.
    async fn record_delivery(&self, sender: &str, name: &str, record: Option<&Value>) -> Result<()>;
}

impl fmt::Debug for dyn DeliveryLog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("DeliveryLog")
    }
}

/// The file that an inbox has started an instance for, as it was when the execution began.
#[derive(Debug)]
pub(crate) struct ArrivedFile {
    pub path: String,
    pub digest: String,
    pub version: Option<String>,
    /// The steps that read it.
    pub readers: BTreeSet<String>,
    /// The version under which this process has found it to have that digest.
    pub verified: Mutex<Option<String>>,
}

/// The job, execution and step that a part is built for.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StepContext {
    /// The job.
    pub job: Arc<Job>,
    /// What the step's expressions may name, before any item is in scope.
    pub scope: Scope,
    /// The step's name.
    pub step: String,
    /// The instance's id, which is the same in all of its executions.
    pub instance: Uuid,
    /// The execution's number.
    pub attempt: u32,
    /// The folder that relative paths are taken from.
    pub folder: PathBuf,
    /// The runtime on which a reader or a processor, which have a thread of their own, may block.
    pub runtime: tokio::runtime::Handle,
    /// The endpoint of each connection, and under `None` that of the steps that have none.
    pub(crate) endpoints: Arc<BTreeMap<Option<String>, Endpoint>>,
    pub(crate) secrets: Secrets,
    /// `None` outside an execution, as in a preview.
    pub(crate) deliveries: Option<Arc<dyn DeliveryLog>>,
    pub(crate) arrival: Option<Arc<ArrivedFile>>,
    pub(crate) key: String,
    /// Whether what the user's programs print may be shown.
    pub(crate) logs_output: bool,
    /// Whether other pods can be had.
    pub(crate) is_in_pod: bool,
    pub(crate) throttles: Arc<Throttles>,
    /// For each file that the step writes, the `path` of its writer.
    pub(crate) written_files: Arc<Mutex<HashMap<String, Arc<str>>>>,
    pub(crate) query_columns: Arc<QueryColumns>,
}

impl StepContext {
    /// The context that a job's steps share, which names no step yet.
    pub(crate) fn new(job: Job, instance: Uuid, attempt: u32, environment: Environment) -> Self {
        let Environment { endpoints, folder, secrets } = environment;
        Self {
            endpoints: Arc::new(endpoints),
            scope: job.scope(),
            job: Arc::new(job),
            step: String::new(),
            deliveries: None,
            arrival: None,
            key: String::new(),
            logs_output: true,
            is_in_pod: false,
            throttles: Arc::default(),
            written_files: Arc::default(),
            query_columns: Arc::default(),
            instance,
            attempt,
            folder,
            secrets,
            runtime: tokio::runtime::Handle::current(),
        }
    }

    /// The context of a step of this job. `round` tells apart the times that it starts over.
    pub(crate) fn for_step(&self, step: &str, round: u32, scope: Scope) -> Self {
        let key = hex::encode(&Sha256::digest(format!("{}/{step}/{round}", self.instance))[..12]);
        Self {
            step: step.to_owned(),
            scope,
            key,
            throttles: Arc::default(),
            written_files: Arc::default(),
            query_columns: Arc::default(),
            ..self.clone()
        }
    }

    pub(crate) fn spec(&self) -> &Step {
        self.job.spec.all_steps().find(|step| step.name == self.step).expect("a context is of one of its job's steps")
    }

    /// The inbox's file, if this step reads it.
    pub(crate) fn arrival_read(&self) -> Option<&ArrivedFile> {
        self.arrival.as_deref().filter(|arrival| arrival.readers.contains(&self.step))
    }

    /// How many processes share the step's work.
    pub(crate) fn pods(&self) -> u32 {
        self.spec().partition.as_ref().and_then(|partition| partition.pods).filter(|_| self.is_in_pod).unwrap_or(1)
    }

    /// The throttle of the program at this place in the step. Each pod has an equal part of its rate.
    pub(crate) fn throttle(&self, place: &str, program: &Exec) -> Arc<Throttle> {
        self.throttles.get(place, program.rate.map(|rate| rate / f64::from(self.pods())))
    }

    /// The step's idempotency key. It stays the same when the step is resumed or retried, and differs for another
    /// instance, or when a completed step runs again.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// Appends the idempotency key of the record with this [ordinal](super::Batch::ordinal) and
    /// [text](super::Origin::raw). With the text in it, a record that an edit of the input has moved to another's
    /// place is not taken for that one.
    pub fn write_record_key(&self, ordinal: u64, raw: &[u8], out: &mut String) {
        let (mut checksum, mut digits) = (flate2::Crc::new(), itoa::Buffer::new());
        checksum.update(raw.trim_ascii_end());
        out.extend([&self.key, "-", digits.format(ordinal), "-"]);
        out.push_str(digits.format(checksum.sum()));
    }
}
