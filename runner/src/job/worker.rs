//! A worker pod, which helps the runner with the partitions of one step.

use std::{sync::Arc, time::Duration};

use tranche_crds::Job;
use tranche_model::{Reason, Result};
use uuid::Uuid;

use super::{Runner, Running, flow::Flow, partition, step_state::StepState};
use crate::{
    contract::{Environment, StepContext},
    engine::{JobRepository, ProgressReporter},
    registry,
};

impl Runner {
    /// Works until the step has no partition left, or is no longer running. The lease must be a worker's.
    pub(crate) async fn run_worker(
        &self,
        id: Uuid,
        step: &str,
        environment: impl FnOnce(&Job) -> Result<Environment>,
    ) -> Result<()> {
        let result = tokio::select! {
            lost = self.lease.keep_alive() => Err(lost),
            result = self.work_on_partitions(id, step, environment) => result,
        };
        result.or_else(|fault| if fault.reason == Reason::Superseded { Ok(()) } else { Err(fault) })
    }

    async fn work_on_partitions(
        &self,
        id: Uuid,
        name: &str,
        environment: impl FnOnce(&Job) -> Result<Environment>,
    ) -> Result<()> {
        let claim = self.lease.claim();
        self.lease.heartbeat().await?;
        while self.lease.call(|| claim.partitions(name)).await?.is_empty() && self.lease.stop().is_none() {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        let (execution, bindings) = (self.record(id).await?, self.lease.call(|| claim.bindings()).await?);
        let job = self.job_of(&execution).await?;
        let environment = environment(&job)?;
        let mut context = StepContext::new(job, execution.instance_id, execution.attempt, environment);
        self.pin_arrival(&execution, &mut context).await?;
        let running = Running { runner: self, execution: &execution, context, bindings, leftovers: Default::default() };
        let (step, scope) = Flow::new(&running).find(name)?;
        let Some(settings) = &step.partition else { return Ok(()) };
        let round = execution.step(name).map_or(0, |record| StepState::of(record).round);
        let progress = ProgressReporter::new(name, None, Arc::clone(&self.listeners));
        let run = running.step_run(
            step,
            round,
            scope,
            &self.lease,
            progress,
            registry::retry_policy(step.retry.as_ref())?,
        )?;
        partition::run_partitions(step, settings, &run).await
    }
}
