//! A progress bar for each running step, on standard error.

use std::{
    collections::HashMap,
    io::IsTerminal,
    time::{Duration, Instant, SystemTime},
};

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use tranche_crds::StepStatus;

use crate::{RateMeter, table::printable};

/// The bars. They leave the screen when this is dropped.
pub struct Bars {
    screen: MultiProgress,
    steps: HashMap<String, (ProgressBar, RateMeter)>,
}

impl Bars {
    /// `None` unless standard error is a terminal that can redraw a line.
    pub fn on_terminal() -> Option<Self> {
        let screen = MultiProgress::new();
        (std::io::stderr().is_terminal() && !screen.is_hidden()).then(|| Self { screen, steps: HashMap::new() })
    }

    /// Shows where a running step stands.
    pub fn show(&mut self, step: &StepStatus) {
        let (bar, rate) = self.steps.entry(step.name.clone()).or_insert_with(|| {
            let elapsed = step.start_time.as_ref().and_then(|start| SystemTime::from(start.0).elapsed().ok());
            let bar = ProgressBar::new(100)
                .with_prefix(printable(&step.name, false))
                .with_elapsed(elapsed.unwrap_or_default());
            let bar = self.screen.add(bar.with_style(style(step)).with_finish(ProgressFinish::AndClear));
            bar.enable_steady_tick(Duration::from_millis(100));
            (bar, RateMeter::default())
        });
        let now = Instant::now();
        rate.record(step, now);
        bar.set_style(style(step));
        bar.set_message(rate.describe(step, now));
        bar.set_position(step.percent.unwrap_or_default().into());
    }

    /// Removes a step's bar, if it has one.
    pub fn remove(&mut self, step: &str) {
        self.steps.remove(step);
    }

    /// Prints a line that stays, above the bars.
    pub fn print_line(&self, line: &str) {
        self.screen.suspend(|| eprintln!("{line}"));
    }
}

fn style(step: &StepStatus) -> ProgressStyle {
    let template = match step.percent {
        Some(_) => "{spinner} {prefix} [{bar:20}] {percent:>3}% {msg}",
        None => "{spinner} {prefix} {elapsed} {msg}",
    };
    ProgressStyle::with_template(template).expect("the template is valid").progress_chars("=> ")
}
