//! Wakes each job's worker. A job has one worker, so it is never reconciled twice at once.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use futures::FutureExt;
use tokio::sync::{Notify, mpsc};

use crate::names::JobKey;

/// The jobs that need a worker started.
pub type NewWorkers = mpsc::UnboundedReceiver<(JobKey, Arc<Signals>)>;

#[derive(Default)]
pub struct Signals {
    pub changed: Notify,
    /// A running execution has committed. That can wait a moment.
    pub progressed: Notify,
}

pub struct Queue {
    workers: Mutex<HashMap<JobKey, Arc<Signals>>>,
    new: mpsc::UnboundedSender<(JobKey, Arc<Signals>)>,
}

impl Queue {
    pub fn new() -> (Self, NewWorkers) {
        let (new, receiver) = mpsc::unbounded_channel();
        (Self { workers: Mutex::default(), new }, receiver)
    }

    pub fn changed(&self, job: &JobKey) {
        let mut workers = self.workers();
        if let Some(signals) = workers.get(job) {
            return signals.changed.notify_one();
        }
        let signals = workers.entry(job.clone()).or_default();
        let _ = self.new.send((job.clone(), signals.clone()));
    }

    pub fn progressed(&self, job: &JobKey) {
        if let Some(signals) = self.workers().get(job) {
            signals.progressed.notify_one();
        }
    }

    /// Lets the worker of a job that is gone end, unless there is news of it.
    pub fn retire(&self, job: &JobKey, signals: &Signals) -> bool {
        let mut workers = self.workers();
        if signals.changed.notified().now_or_never().is_some() {
            signals.changed.notify_one();
            return false;
        }
        workers.remove(job).is_some()
    }

    fn workers(&self) -> MutexGuard<'_, HashMap<JobKey, Arc<Signals>>> {
        self.workers.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
