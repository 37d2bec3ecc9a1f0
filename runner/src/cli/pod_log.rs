//! A runner pod's log, which holds no value of any record.

use std::{
    collections::HashMap,
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use tranche_crds::{Counters, Phase, StepStatus, Summary};
use tranche_model::Fault;
use tranche_repository::Execution;

use crate::contract::Listener;

const PROGRESS_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct PodLog {
    /// When each step's counters were last written.
    written: Mutex<HashMap<String, Instant>>,
}

impl Listener for PodLog {
    fn before_job(&self, execution: &Execution) {
        let Execution { job, run, attempt, .. } = execution;
        let parameters = serde_json::json!(execution.parameters);
        tracing::info!(job, %parameters, run, attempt, "execution starts");
    }

    fn before_step(&self, step: &StepStatus) {
        tracing::info!(step = step.name, read = step.counters.read, "step starts");
    }

    fn after_chunk(&self, step: &StepStatus) {
        let mut steps = self.written.lock().unwrap_or_else(PoisonError::into_inner);
        if steps.get(&step.name).is_none_or(|written| written.elapsed() >= PROGRESS_INTERVAL) {
            steps.insert(step.name.clone(), Instant::now());
            let Counters { read, written, filtered, skipped, .. } = step.counters;
            tracing::info!(step = step.name, percent = step.percent, read, written, filtered, skipped, "progress");
        }
    }

    fn on_retry(&self, step: &str, fault: &Fault) {
        tracing::warn!(step, "retrying after: {fault}");
    }

    fn after_step(&self, step: &StepStatus) {
        let Counters { read, written, filtered, skipped, .. } = step.counters;
        tracing::info!(step = step.name, phase = %step.phase, read, written, filtered, skipped, "step ends");
    }

    fn after_job(&self, Summary { phase, reason, message, .. }: &Summary) {
        // Whoever reads a pod's log has the plugin, and no URL of the repository.
        let message = message.replace("`tranche ", "`kubectl tranche ");
        match phase {
            Phase::Completed => tracing::info!(%phase, reason, "{message}"),
            Phase::Stopped => tracing::warn!(%phase, reason, "{message}"),
            _ => tracing::error!(%phase, reason, "{message}"),
        }
    }
}
