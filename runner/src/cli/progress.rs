//! A progress bar for each running step.

use std::{collections::HashMap, io::IsTerminal, sync::Mutex, time::Duration};

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use tranche_crds::StepStatus;

use crate::contract::Listener;

#[derive(Default)]
struct Bars {
    screen: MultiProgress,
    steps: Mutex<HashMap<String, ProgressBar>>,
}

/// The listener that draws them, if standard error is a terminal.
pub(super) fn listener() -> Option<Box<dyn Listener>> {
    std::io::stderr().is_terminal().then(|| Box::new(Bars::default()) as _)
}

impl Bars {
    fn steps(&self) -> std::sync::MutexGuard<'_, HashMap<String, ProgressBar>> {
        self.steps.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is valid").progress_chars("=> ")
}

impl Listener for Bars {
    fn before_step(&self, step: &StepStatus) {
        let bar = ProgressBar::new(100)
            .with_prefix(step.name.clone())
            .with_style(style("{spinner} {prefix} {elapsed} {msg}"));
        let bar = self.screen.add(bar.with_position(step.percent.unwrap_or_default().into()));
        bar.enable_steady_tick(Duration::from_millis(100));
        self.steps().insert(step.name.clone(), bar);
    }

    fn after_chunk(&self, step: &StepStatus) {
        let Some(bar) = self.steps().get(&step.name).cloned() else { return };
        let counters = step.counters;
        bar.set_message(format!("{} read, {} written, {} skipped", counters.read, counters.written, counters.skipped));
        if let Some(percent) = step.percent {
            bar.set_style(style("{spinner} {prefix} [{bar:24}] {percent:>3}% {msg}, {eta} left"));
            bar.set_position(percent.into());
        }
    }

    fn after_step(&self, step: &StepStatus) {
        if let Some(bar) = self.steps().remove(&step.name) {
            bar.finish_and_clear();
        }
    }
}
