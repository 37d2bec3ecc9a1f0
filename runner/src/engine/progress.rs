//! Copies a step's progress to the repository, and tells the listeners, without holding up its commits.

use std::{sync::Arc, time::Duration};

use serde_json::json;
use tokio::sync::watch;
use tranche_crds::{Counters, Phase, StepStatus};
use tranche_model::{Constant, Fault, Result};
use tranche_repository::{ClassCounts, StepRecord};

use super::{Checkpoint, JobRepository};
use crate::{contract::Listener, failpoint::failpoint};

const LEAST_INTERVAL: Duration = Duration::from_millis(100);
/// The key in a record's context of how many records the open transaction has read.
const UNCOMMITTED: &str = "uncommitted";

#[derive(Clone)]
pub(crate) struct ProgressReporter {
    record: watch::Sender<StepRecord>,
    listeners: Arc<[Box<dyn Listener>]>,
    /// False for a partition, whose chunks the listeners hear of as part of the step's sum.
    reports_chunks: bool,
}

impl ProgressReporter {
    /// Starts from the step's record in an earlier execution, if it has one.
    pub(crate) fn new(name: &str, earlier: Option<&StepRecord>, listeners: Arc<[Box<dyn Listener>]>) -> Self {
        let mut record = earlier.cloned().unwrap_or_default();
        record.context.remove(UNCOMMITTED);
        let StepStatus { percent, counters, .. } = record.status;
        record.status =
            StepStatus { name: name.to_owned(), phase: Phase::Running, percent, counters, ..StepStatus::default() };
        listeners.iter().for_each(|listener| listener.before_step(&record.status));
        Self { record: watch::Sender::new(record), listeners, reports_chunks: true }
    }

    /// A reporter for one of the step's partitions. It is never published.
    pub(super) fn for_partition(&self) -> Self {
        let status = StepStatus { name: self.record().status.name, ..StepStatus::default() };
        let record = watch::Sender::new(StepRecord { status, ..StepRecord::default() });
        Self { record, listeners: Arc::clone(&self.listeners), reports_chunks: false }
    }

    pub(crate) fn add_retries(&self, retries: &ClassCounts) {
        self.record.send_modify(|record| {
            record.status.counters.retries += retries.total();
            record.errors.retries += retries;
        });
    }

    pub(crate) fn listeners(&self) -> &[Box<dyn Listener>] {
        &self.listeners
    }

    pub(crate) fn record(&self) -> StepRecord {
        self.record.borrow().clone()
    }

    /// Shows a checkpoint that is known to be committed.
    pub(crate) fn show(&self, checkpoint: &Checkpoint) {
        let is_news = checkpoint.sequence != self.record.borrow().commits;
        self.record.send_modify(|record| {
            // Retries of work that never committed count too, so the checkpoint does not hold them.
            record.status.counters = Counters { retries: record.status.counters.retries, ..checkpoint.counters };
            (record.errors.skips, record.errors.exhausted) = (checkpoint.skips.clone(), checkpoint.exhausted.clone());
            record.status.percent = percent(checkpoint);
            record.commits = checkpoint.sequence;
            record.context.remove(UNCOMMITTED);
            if !checkpoint.totals.is_empty() {
                record.context.insert("totals".to_owned(), json!(checkpoint.totals));
            }
            record.status.changes = checkpoint.changes;
            if let Some(changes) = checkpoint.changes {
                record.context.insert("changes".to_owned(), json!(changes));
            }
            if let Some(content) = &checkpoint.content {
                record.context.insert("content".to_owned(), json!(content));
            }
            if checkpoint.outputs != Constant::Null {
                record.context.insert("outputs".to_owned(), json!(checkpoint.outputs));
            }
        });
        if is_news && self.reports_chunks {
            let status = self.record().status;
            self.listeners.iter().for_each(|listener| listener.after_chunk(&status));
        }
    }

    /// Shows how far an open transaction has come, while its counters stay those that are committed.
    pub(crate) fn show_percent(&self, checkpoint: &Checkpoint) {
        self.record.send_modify(|record| {
            record.status.percent = percent(checkpoint);
            let uncommitted = checkpoint.counters.read.saturating_sub(record.status.counters.read);
            record.context.insert(UNCOMMITTED.to_owned(), uncommitted.into());
        });
    }

    pub(crate) fn count_retry(&self, fault: &Fault) {
        let mut retry = ClassCounts::default();
        retry.count(fault);
        self.add_retries(&retry);
        let name = self.record.borrow().status.name.clone();
        self.listeners.iter().for_each(|listener| listener.on_retry(&name, fault));
    }

    /// `amend` adds what must be stored together with the end.
    pub(crate) fn end(&self, phase: Phase, amend: impl FnOnce(&mut StepRecord)) {
        self.record.send_modify(|record| {
            (record.status.phase, record.status.exit_code) = (phase, phase.exit_code());
            if phase == Phase::Completed {
                record.status.percent = Some(100);
            }
            amend(record);
        });
        let status = self.record().status;
        self.listeners.iter().for_each(|listener| listener.after_step(&status));
    }

    /// Writes the latest record now, and returns its phase.
    pub(crate) async fn store(&self, repository: &dyn JobRepository) -> Result<Phase> {
        let record = self.record();
        failpoint("before-mirror");
        repository.record_step(&record).await?;
        failpoint("after-mirror");
        Ok(record.status.phase)
    }

    /// Writes the latest record whenever it changes, and returns once that of the step's end is stored.
    pub(crate) async fn publish(&self, repository: &dyn JobRepository) -> Result<()> {
        let mut changes = self.record.subscribe();
        changes.mark_changed();
        loop {
            let mut ends = self.record.subscribe();
            let _ = tokio::time::timeout(LEAST_INTERVAL, ends.wait_for(|now| now.status.phase != Phase::Running)).await;
            let _ = changes.changed().await;
            if self.store(repository).await? != Phase::Running {
                return Ok(());
            }
        }
    }
}

fn percent(checkpoint: &Checkpoint) -> Option<u8> {
    checkpoint.progress.map(|progress| ((progress * 100.0) as u8).min(99))
}
