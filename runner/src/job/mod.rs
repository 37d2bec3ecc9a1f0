//! Runs one execution of a job, from claiming it to recording how it ended.

mod sql;
mod step;

use std::{collections::BTreeMap, path::PathBuf, sync::Arc, time::Duration};

use tokio::sync::watch;
use tranche_crds::{Job, Phase};
use tranche_model::{Fault, Reason, Result};
use tranche_repository::{Ending, Endpoint, Execution, Repository};
use uuid::Uuid;

use crate::{
    contract::{Listener, StepContext},
    database::Database,
    failpoint::failpoint,
    ledger::{Binding, Lease, Outcome, Stop, check_bindings},
};

/// What a job runs with, whether in a pod or from the command line.
pub(crate) struct Runner {
    pub repository: Repository,
    pub lease: Lease,
    pub listeners: Arc<[Box<dyn Listener>]>,
    /// How the execution ends when a signal stops it.
    pub signalled: Ending,
}

/// Where a job's connections and relative paths lead.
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
    /// Set when the steps must end at once, without waiting for a chunk boundary.
    abort: watch::Receiver<Option<Fault>>,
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
            outcome = self.run_steps(&execution, surround) => match outcome {
                Ok(Outcome::Completed) => Ending::new(Phase::Completed, Phase::Completed, "Every step has completed."),
                Ok(Outcome::Stopped) if self.lease.stop() == Some(Stop::Signalled) => self.signalled.clone(),
                Ok(Outcome::Stopped) => Ending::new(Phase::Stopped, Phase::Stopped, "Stopped at a checkpoint, as asked."),
                Err(fault) => Ending::from(&fault),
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
    ) -> Result<Outcome> {
        let job = execution.to_job()?;
        let bindings = self.lease.patiently(|| self.lease.claim().bindings()).await?;
        check_bindings(&job, execution, &bindings)?;
        let (abort_sender, abort) = watch::channel(None);
        let deadline = job.spec.active_deadline_seconds;
        let context = surround(&job)?.context(job, execution.instance_id, execution.attempt);
        let running = Running { runner: self, execution, context, bindings, abort };
        let expiry = async {
            if let Some(seconds) = deadline {
                tokio::time::sleep(Duration::from_secs(seconds.into())).await;
                let fault = Fault::new(Reason::DeadlineExceeded, format!("the execution ran for {seconds} seconds"));
                abort_sender
                    .send_replace(Some(fault.with_remedy("Restart it to go on, or raise activeDeadlineSeconds")));
            }
            std::future::pending().await
        };
        tokio::select! {
            outcome = running.run_in_order() => outcome,
            never = expiry => never,
        }
    }
}

impl Running<'_> {
    async fn run_in_order(&self) -> Result<Outcome> {
        for step in &self.context.job.spec.steps {
            if self.execution.step(&step.name).is_some_and(|record| record.status.phase == Phase::Completed) {
                continue;
            }
            if self.runner.lease.stop().is_some() || self.run_step(step).await? == Outcome::Stopped {
                return Ok(Outcome::Stopped);
            }
        }
        Ok(Outcome::Completed)
    }
}
