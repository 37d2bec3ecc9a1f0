//! Shares out the places under the chart's limits and the semaphores, among all jobs.
//!
//! This only decides whose turn it is. What is held is in the repository, which checks each launch against the limits
//! too, so neither a restart nor a second leader can exceed them.

mod defaults;
mod line;
#[cfg(test)]
mod tests;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use defaults::Configured;
use jiff::Timestamp;
pub use line::{Ask, Held, Line, Room};
use tranche_repository::{Heartbeats, Limits};

use crate::names::JobKey;

/// The [`Line`] as the operator's tasks share it. Each method calls `wake` for the other jobs whose turn has come.
pub struct Limiter {
    configured: Configured,
    line: Mutex<Line>,
}

impl Limiter {
    pub fn new(configured: Configured) -> Self {
        Self { configured, line: Mutex::new(Line::new(configured.limits(0, 0))) }
    }

    pub fn limits(&self) -> Limits {
        self.line().limits()
    }

    /// Takes in a poll of the repository, with the number of watcher pods.
    pub fn follow(&self, poll: &Heartbeats, watchers: u32, wake: impl Fn(&JobKey)) {
        let limits = self.configured.limits(poll.connections, watchers);
        if limits != self.limits() {
            tracing::info!(max_running = limits.total, max_running_per_namespace = limits.per_namespace, "limits");
        }
        let held = poll.executions.iter().map(|it| {
            let job = JobKey { namespace: it.namespace.clone(), name: it.job.clone() };
            (job, Held { places: it.places, semaphore: it.semaphore.clone() })
        });
        let woken = self.line().follow(limits, held, Timestamp::now());
        woken.iter().for_each(wake);
    }

    /// See [`Line::ask`].
    pub fn ask(&self, job: &JobKey, held: Vec<Held>, asks: Vec<Ask>, wake: impl Fn(&JobKey)) -> Room {
        let (room, woken) = self.line().ask(job, held, asks, Timestamp::now());
        woken.iter().for_each(wake);
        room
    }

    /// See [`Line::leave`].
    pub fn leave(&self, job: &JobKey, wake: impl Fn(&JobKey)) {
        let woken = self.line().leave(job, Timestamp::now());
        woken.iter().for_each(wake);
    }

    fn line(&self) -> MutexGuard<'_, Line> {
        self.line.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
