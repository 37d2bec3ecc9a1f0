//! Runs one execution of a job, from claiming it to recording how it ended.

mod arrival;
mod data_flow;
mod earlier;
mod emptied;
mod flow;
mod inputs;
mod lease;
mod loaded;
mod non_empty;
mod partition;
mod replace;
mod shared_files;
mod sql;
mod step;
mod step_state;
mod tasks;
mod variables;
mod worker;

use std::{collections::BTreeMap, sync::Arc};

use tranche_crds::Job;
use tranche_model::{Fault, Reason, Result};
use tranche_repository::{Ending, Execution, Repository};
use uuid::Uuid;

use self::flow::Flow;
pub(crate) use self::{
    inputs::unread_input,
    lease::{Lease, Stop},
    variables::with_instance,
};
use crate::{
    contract::{Environment, Listener, StepContext},
    engine::{Binding, JobRepository, check_bindings},
    failpoint::failpoint,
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

/// One execution at work.
struct Running<'a> {
    runner: &'a Runner,
    execution: &'a Execution,
    context: StepContext,
    bindings: BTreeMap<String, Binding>,
    leftovers: replace::Leftovers,
}

impl Runner {
    /// Runs an execution to its end, and returns its record. An `Err` means that this runner could not record an end.
    pub(crate) async fn run(
        &self,
        id: Uuid,
        environment: impl FnOnce(&Job) -> Result<Environment>,
    ) -> Result<Execution> {
        failpoint("before-claim");
        self.lease.heartbeat().await?;
        let execution = self.record(id).await?;
        self.listeners.iter().for_each(|listener| listener.before_job(&execution));
        let ending = tokio::select! {
            lost = self.lease.keep_alive() => return Err(lost),
            ending = self.run_steps(&execution, environment) => match ending {
                Err(fault) if fault.reason == Reason::Superseded => return Err(fault),
                ending => ending.unwrap_or_else(|fault| Ending::from(&fault)),
            },
        };
        failpoint("before-end");
        // False may be the answer to a repeated call whose first did land, so the record decides.
        self.lease.call(|| self.lease.claim().end(&ending)).await?;
        failpoint("after-end");
        let execution = self.record(id).await?;
        self.listeners.iter().for_each(|listener| listener.after_job(&execution.summary()));
        Ok(execution)
    }

    async fn record(&self, id: Uuid) -> Result<Execution> {
        let execution = self.lease.call(|| self.repository.execution(id)).await?;
        execution.ok_or_else(|| Fault::new(Reason::Superseded, "the execution's record is gone"))
    }

    async fn run_steps(
        &self,
        execution: &Execution,
        environment: impl FnOnce(&Job) -> Result<Environment>,
    ) -> Result<Ending> {
        let job = self.job_of(execution).await?;
        step_state::check(&execution.steps)?;
        let bindings = self.lease.call(|| self.lease.claim().bindings()).await?;
        let checked = Registry::installed().check(&job).and_then(|()| check_bindings(&job, execution, &bindings));
        let environment = environment(&job)?;
        let mut context = StepContext::new(job, execution.instance_id, execution.attempt, environment);
        let arrival = self.pin_arrival(execution, &mut context).await?;
        let running = Running { runner: self, execution, context, bindings, leftovers: Default::default() };
        let checked = match (checked, &arrival) {
            (Ok(()), Some(arrival)) => running.admit(arrival).await,
            (checked, _) => checked,
        };
        let mut flow = Flow::new(&running);
        let ending = match checked {
            Ok(()) => flow.run_steps().await?,
            Err(fault) => Ending::from(&fault),
        };
        let ending = flow.run_finally(ending).await?;
        let ending = running.reject_if_bad(ending, flow.step_records()).await?;
        running.leftovers.drop(&running.context, &self.repository, ending.phase).await;
        Ok(ending)
    }
}
