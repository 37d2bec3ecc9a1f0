//! Runs one execution of a job, from claiming it to recording how it ended.

mod earlier;
mod emptied;
mod flow;
mod inputs;
mod loaded;
mod non_empty;
mod notes;
mod partition;
mod row;
mod sql;
mod step;
mod tasks;
mod worker;

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use tranche_crds::Job;
use tranche_model::{Fault, Reason, Result};
use tranche_repository::{Ending, Endpoint, Execution, Repository};
use uuid::Uuid;

use self::flow::Flow;
pub(crate) use self::{flow::PAUSED, inputs::unread_input};
use crate::{
    contract::{Listener, StepContext},
    failpoint::failpoint,
    ledger::{Binding, Lease, check_bindings},
    postgres::Database,
    registry::Registry,
};

/// What a job runs with, whether in a pod or from the command line.
pub(crate) struct Runner {
    pub repository: Repository,
    pub lease: Lease,
    pub listeners: Arc<[Box<dyn Listener>]>,
    /// How the execution ends when a signal stops it.
    pub signalled: Ending,
    /// Whether its log is a pod's, which must quote no record.
    pub is_in_pod: bool,
}

/// Where a job's connections and relative paths lead.
#[derive(Clone)]
pub(crate) struct Surroundings {
    /// The endpoint of each connection, and under `None` that of the steps that have none.
    pub endpoints: BTreeMap<Option<String>, Endpoint>,
    pub folder: PathBuf,
}

impl Surroundings {
    /// The context that the job's steps share, which names no step yet.
    pub(crate) fn context(self, job: Job, instance: Uuid, attempt: u32) -> StepContext {
        let databases = self.endpoints.into_iter().map(|(name, endpoint)| {
            let label =
                name.as_ref().map_or("the repository's database".to_owned(), |name| format!("connection {name}"));
            (name, Database::new(label, endpoint, &job.time_zone))
        });
        StepContext {
            databases: Arc::new(databases.collect()),
            scope: job.scope(),
            job: Arc::new(job),
            step: String::new(),
            key: String::new(),
            logs_output: true,
            is_in_pod: false,
            instance,
            attempt,
            folder: self.folder,
            runtime: tokio::runtime::Handle::current(),
        }
    }
}

/// One execution at work.
struct Running<'a> {
    runner: &'a Runner,
    execution: &'a Execution,
    context: StepContext,
    bindings: BTreeMap<String, Binding>,
}

impl Runner {
    /// Runs an execution to its end, and returns its record. An `Err` means that this runner could not record an end.
    pub(crate) async fn run(&self, id: Uuid, surround: impl FnOnce(&Job) -> Result<Surroundings>) -> Result<Execution> {
        failpoint("before-claim");
        self.lease.beat().await?;
        let execution = self.record(id).await?;
        self.listeners.iter().for_each(|listener| listener.before_job(&execution));
        let ending = tokio::select! {
            lost = self.lease.keep() => return Err(lost),
            ending = self.run_steps(&execution, surround) => match ending {
                Err(fault) if fault.reason == Reason::Superseded => return Err(fault),
                ending => ending.unwrap_or_else(|fault| Ending::from(&fault)),
            },
        };
        failpoint("before-end");
        // False may be the answer to a repeated call whose first did land, so the record decides.
        self.lease.patiently(|| self.lease.claim().end(&ending)).await?;
        failpoint("after-end");
        let execution = self.record(id).await?;
        self.listeners.iter().for_each(|listener| listener.after_job(&execution.summary()));
        Ok(execution)
    }

    async fn record(&self, id: Uuid) -> Result<Execution> {
        let execution = self.lease.patiently(|| self.repository.execution(id)).await?;
        execution.ok_or_else(|| Fault::new(Reason::Superseded, "the execution's record is gone"))
    }

    async fn run_steps(
        &self,
        execution: &Execution,
        surround: impl FnOnce(&Job) -> Result<Surroundings>,
    ) -> Result<Ending> {
        let job = execution.to_job()?;
        notes::check(&execution.steps)?;
        let bindings = self.lease.patiently(|| self.lease.claim().bindings()).await?;
        let checked = Registry::installed().check(&job).and_then(|()| check_bindings(&job, execution, &bindings));
        let context = surround(&job)?.context(job, execution.instance_id, execution.attempt);
        let running = Running { runner: self, execution, context, bindings };
        let mut flow = Flow::new(&running);
        let ending = match checked {
            Ok(()) => flow.run_steps().await?,
            Err(fault) => Ending::from(&fault),
        };
        flow.run_finally(ending).await
    }
}
