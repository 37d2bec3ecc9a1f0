//! What the parts of a step may know of their job.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use tranche_crds::Job;
use tranche_model::{Fault, Result, Scope};
use uuid::Uuid;

use crate::database::Database;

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
}

impl StepContext {
    /// The database that a part means by its `connection`.
    pub fn database(&self, named: Option<&str>) -> Result<&Database> {
        let name = self.job.connection(named);
        self.databases.get(&name.map(str::to_owned)).ok_or_else(|| {
            Fault::invalid_spec(format!("connection `{}` is not bound", name.unwrap_or("default")))
                .with_remedy("Pass --connection NAME=URL")
        })
    }
}
