//! Shows an active instance's progress: bars on a terminal, and otherwise a line now and then.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use tranche_crds::{Phase, StepStatus, Summary};
use tranche_terminal::{
    Bars, RateMeter,
    table::{outcome, printable},
};

const LINE_INTERVAL: Duration = Duration::from_secs(5);

pub struct ProgressView {
    bars: Option<Bars>,
    prefix: String,
    headline: String,
    running: HashMap<String, Running>,
}

#[derive(Default)]
struct Running {
    rate: RateMeter,
    /// When its last line was printed, and how much it had read.
    printed: Option<(Instant, u64)>,
}

impl ProgressView {
    /// With a name, it is one of several, and prints lines that begin with that.
    pub fn new(name: Option<&String>) -> Self {
        let (bars, prefix) =
            name.map_or_else(|| (Bars::on_terminal(), String::new()), |name| (None, format!("[{name}] ")));
        Self { bars, prefix, headline: String::new(), running: HashMap::new() }
    }

    pub fn print_line(&self, line: &str) {
        match &self.bars {
            Some(bars) => bars.print_line(line),
            None => eprintln!("{}{line}", self.prefix),
        }
    }

    pub fn show(&mut self, summary: &Summary) {
        let headline = outcome(summary);
        if headline != self.headline {
            self.print_line(&headline);
            self.headline = headline;
        }
        for step in &summary.steps {
            if step.phase == Phase::Running {
                self.progress(step);
            } else if self.running.remove(&step.name).is_some() {
                self.bars.iter_mut().for_each(|bars| bars.remove(&step.name));
                self.print_line(&line(
                    step,
                    step.phase.to_string(),
                    RateMeter::default().describe(step, Instant::now()),
                ));
            }
        }
    }

    fn progress(&mut self, step: &StepStatus) {
        let (Running { rate, printed }, now) = (self.running.entry(step.name.clone()).or_default(), Instant::now());
        if let Some(bars) = &mut self.bars {
            return bars.show(step);
        }
        rate.record(step, now);
        if printed.is_none_or(|(time, read)| now - time >= LINE_INTERVAL && read != step.counters.read) {
            *printed = Some((now, step.counters.read));
            let state = step.percent.map_or("Running".to_owned(), |percent| format!("{percent}%"));
            let line = line(step, state, rate.describe(step, now));
            self.print_line(&line);
        }
    }
}

fn line(step: &StepStatus, state: String, details: String) -> String {
    let comma = if details.is_empty() { "" } else { ", " };
    format!("{}: {state}{comma}{details}", printable(&step.name, false))
}
