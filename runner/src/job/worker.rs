//! A worker pod, which helps the runner with the partitions of one step.

use std::{sync::Arc, time::Duration};

use tranche_crds::Job;
use tranche_model::{Reason, Result};
use uuid::Uuid;

use super::{Runner, Running, Surroundings, flow::Flow, notes::Notes, partition};
use crate::{ledger::Mirror, registry};

impl Runner {
    /// Works until the step has no partition left, or is no longer running. The lease must be a worker's.
    pub(crate) async fn help(
        &self,
        id: Uuid,
        step: &str,
        surround: impl FnOnce(&Job) -> Result<Surroundings>,
    ) -> Result<()> {
        let result = tokio::select! {
            lost = self.lease.keep() => Err(lost),
            result = self.work_on_partitions(id, step, surround) => result,
        };
        result.or_else(|fault| if fault.reason == Reason::Superseded { Ok(()) } else { Err(fault) })
    }

    async fn work_on_partitions(
        &self,
        id: Uuid,
        name: &str,
        surround: impl FnOnce(&Job) -> Result<Surroundings>,
    ) -> Result<()> {
        let claim = self.lease.claim();
        self.lease.beat().await?;
        while self.lease.patiently(|| claim.partitions(name)).await?.is_empty() && self.lease.stop().is_none() {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        let (execution, bindings) = (self.record(id).await?, self.lease.patiently(|| claim.bindings()).await?);
        let job = execution.to_job()?;
        let context = surround(&job)?.context(job, execution.instance_id, execution.attempt);
        let running = Running { runner: self, execution: &execution, context, bindings };
        let (step, scope) = Flow::new(&running).find(name)?;
        let Some(settings) = &step.partition else { return Ok(()) };
        let round = execution.step(name).map_or(0, |record| Notes::of(record).round);
        let mirror = Mirror::new(name, None, Arc::clone(&self.listeners));
        let run =
            running.step_run(step, round, scope, &self.lease, mirror, registry::retry_policy(step.retry.as_ref())?)?;
        partition::work_off(step, settings, &run).await
    }
}
