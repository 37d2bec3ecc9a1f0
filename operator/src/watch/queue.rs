//! Wakes each job's task. A job has one task, so it is never reconciled twice at once.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use futures::FutureExt;
use tokio::sync::{Notify, mpsc};

use super::topics::{Subscription, Topic, Topics};
use crate::names::JobKey;

/// The jobs that need a task started.
pub type NewJobs = mpsc::UnboundedReceiver<(JobKey, Arc<Signals>)>;

#[derive(Default)]
pub struct Signals {
    pub changed: Notify,
    /// A running execution has committed. That can wait a moment.
    pub progressed: Notify,
}

pub struct Queue {
    jobs: Mutex<HashMap<JobKey, Arc<Signals>>>,
    new: mpsc::UnboundedSender<(JobKey, Arc<Signals>)>,
    topics: Topics,
}

impl Queue {
    pub fn new() -> (Self, NewJobs) {
        let (new, receiver) = mpsc::unbounded_channel();
        (Self { jobs: Mutex::default(), new, topics: Topics::default() }, receiver)
    }

    pub fn changed(&self, job: &JobKey) {
        let mut jobs = self.jobs();
        if let Some(signals) = jobs.get(job) {
            return signals.changed.notify_one();
        }
        let signals = jobs.entry(job.clone()).or_default();
        let _ = self.new.send((job.clone(), signals.clone()));
    }

    pub fn progressed(&self, job: &JobKey) {
        if let Some(signals) = self.jobs().get(job) {
            signals.progressed.notify_one();
        }
    }

    /// For the job's own task to call.
    pub fn subscribe(&self, job: &JobKey) -> Subscription {
        let signals = self.jobs().get(job).cloned().unwrap_or_default();
        self.topics.subscribe(signals)
    }

    pub fn announce(&self, topic: Topic) {
        self.topics.announce(topic);
    }

    /// Forgets a job that is gone, so that its task may end. Returns false if the job has changed meanwhile.
    pub fn remove(&self, job: &JobKey, signals: &Signals) -> bool {
        let mut jobs = self.jobs();
        if signals.changed.notified().now_or_never().is_some() {
            signals.changed.notify_one();
            return false;
        }
        jobs.remove(job).is_some()
    }

    fn jobs(&self) -> MutexGuard<'_, HashMap<JobKey, Arc<Signals>>> {
        self.jobs.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
