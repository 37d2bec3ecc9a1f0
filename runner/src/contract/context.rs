//! What the parts of a step may know of their job.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use sha2::{Digest, Sha256};
use tranche_crds::{Job, Step};
use tranche_model::{Fault, Result, Scope};
use uuid::Uuid;

use crate::postgres::Database;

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
    pub(crate) databases: Arc<BTreeMap<Option<String>, Database>>,
    pub(crate) key: String,
    /// Whether what the user's programs print may be shown.
    pub(crate) logs_output: bool,
    /// Whether other pods can be had.
    pub(crate) is_in_pod: bool,
}

impl StepContext {
    /// The context of a step of this job. `round` tells apart the times that it starts over.
    pub(crate) fn for_step(&self, step: &str, round: u32, scope: Scope) -> Self {
        let key = hex::encode(&Sha256::digest(format!("{}/{step}/{round}", self.instance))[..12]);
        Self { step: step.to_owned(), scope, key, ..self.clone() }
    }

    pub(crate) fn spec(&self) -> &Step {
        self.job.spec.all_steps().find(|step| step.name == self.step).expect("a context is of one of its job's steps")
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

    /// The database that a part means by its `connection`.
    pub fn database(&self, named: Option<&str>) -> Result<&Database> {
        let name = self.job.connection(named);
        self.databases.get(&name.map(str::to_owned)).ok_or_else(|| match name {
            Some(name) => Fault::invalid_spec(format!("connection `{name}` is not bound"))
                .with_remedy("Pass --connection NAME=URL"),
            None => Fault::invalid_spec("there is no database yet")
                .with_remedy("Pass --repository URL, or make the tables with `tranche sql`"),
        })
    }
}
