//! Keeps a progress bar up to date for each running step.

use std::sync::{Mutex, MutexGuard, PoisonError};

use tranche_crds::StepStatus;
use tranche_terminal::Bars;

use crate::contract::Listener;

struct Progress(Mutex<Bars>);

/// The listener that does so, if standard error is a terminal.
pub(super) fn listener() -> Option<Box<dyn Listener>> {
    Bars::on_terminal().map(|bars| Box::new(Progress(Mutex::new(bars))) as _)
}

impl Progress {
    fn bars(&self) -> MutexGuard<'_, Bars> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Listener for Progress {
    fn before_step(&self, step: &StepStatus) {
        self.bars().show(step);
    }

    fn after_chunk(&self, step: &StepStatus) {
        self.bars().show(step);
    }

    fn after_step(&self, step: &StepStatus) {
        self.bars().remove(&step.name);
    }
}
