//! Keeps a panic in a user's listener from reaching the job.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use tranche_crds::{StepStatus, Summary};
use tranche_model::Fault;
use tranche_repository::Execution;

use crate::contract::{Listener, Skip};

pub(super) struct Guarded(pub Arc<dyn Listener>);

impl Guarded {
    fn call(&self, event: &str, hear: impl FnOnce(&dyn Listener)) {
        if catch_unwind(AssertUnwindSafe(|| hear(&*self.0))).is_err() {
            tracing::warn!("a listener panicked in {event}; the job goes on");
        }
    }
}

impl Listener for Guarded {
    fn before_job(&self, execution: &Execution) {
        self.call("before_job", |listener| listener.before_job(execution));
    }

    fn after_job(&self, summary: &Summary) {
        self.call("after_job", |listener| listener.after_job(summary));
    }

    fn before_step(&self, step: &StepStatus) {
        self.call("before_step", |listener| listener.before_step(step));
    }

    fn after_chunk(&self, step: &StepStatus) {
        self.call("after_chunk", |listener| listener.after_chunk(step));
    }

    fn after_step(&self, step: &StepStatus) {
        self.call("after_step", |listener| listener.after_step(step));
    }

    fn on_retry(&self, step: &str, fault: &Fault) {
        self.call("on_retry", |listener| listener.on_retry(step, fault));
    }

    fn on_skip(&self, step: &str, skip: &Skip) {
        self.call("on_skip", |listener| listener.on_skip(step, skip));
    }
}
