//! Runs contenders in turn, and prints how they did.

use std::{
    fs::File,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use tranche_tests::Fixture;
use wait4::{ResourceUsage, Wait4};

use crate::interface::{Interface, Through};

/// A folder, and a server with PostgreSQL's default settings.
pub struct Bench {
    pub fixture: Fixture,
    pub interface: Interface,
    runs: usize,
    only: Option<String>,
}

type Step<'a, T> = Box<dyn Fn() -> T + 'a>;

/// One way to do a piece of work.
pub struct Contender<'a> {
    name: String,
    /// Makes the command, and whatever it needs. It is not timed.
    command: Step<'a, Command>,
    check: Step<'a, ()>,
    records: Option<u64>,
    runs_once: bool,
}

/// How a contender did.
pub struct Timing {
    pub name: String,
    /// The median.
    pub seconds: f64,
    pub peak_mib: u64,
    records: Option<u64>,
}

impl<'a> Contender<'a> {
    /// `check` panics unless a run has done its work right.
    pub fn new(name: impl Into<String>, command: impl Fn() -> Command + 'a, check: impl Fn() + 'a) -> Self {
        Self { name: name.into(), command: Box::new(command), check: Box::new(check), records: None, runs_once: false }
    }

    /// For a slow peer, whose time is no baseline.
    pub fn once(self) -> Self {
        Self { runs_once: true, ..self }
    }

    /// Says how many records it reads, for its rate.
    pub fn of(self, records: u64) -> Self {
        Self { records: Some(records), ..self }
    }
}

impl Bench {
    pub fn start(through: Through, runs: usize, only: Option<String>) -> Self {
        let (interface, fixture) = Interface::start(through);
        let cores = std::thread::available_parallelism().unwrap();
        let version = fixture.sql("show server_version").remove(0);
        println!("PostgreSQL {version}, {cores} cores, medians of {runs} runs, through {through:?}");
        fixture.tranche(&["sql", "select"]).exits(0);
        Self { fixture, interface, runs, only }
    }

    /// Times the contenders, prints their table, and returns each one's name and its time ÷ the first one's.
    pub fn contest<'a>(
        &self,
        title: &str,
        reset: &str,
        contenders: impl IntoIterator<Item = Contender<'a>>,
    ) -> Vec<(String, f64)> {
        let timings = self.time(title, &[reset], contenders);
        let Some(baseline) = timings.first().map(|timing| timing.seconds) else { return Vec::new() };
        println!("\n| {title} | Seconds | ÷ first row | Records a second | Peak MiB |\n|---|--:|--:|--:|--:|");
        for Timing { name, seconds, peak_mib, records } in &timings {
            let rate = records.map_or(String::new(), |records| format!("{:.0}k", records as f64 / seconds / 1e3));
            let memory = if self.interface.is_local() { peak_mib.to_string() } else { String::new() };
            println!("| {name} | {seconds:.3} | {:.2} | {rate} | {memory} |", seconds / baseline);
        }
        timings.into_iter().map(|timing| (timing.name, timing.seconds / baseline)).collect()
    }

    /// Times each contender that is chosen in turn, again and again, after running the `reset` scripts.
    pub fn time<'a>(
        &self,
        title: &str,
        reset: &[&str],
        contenders: impl IntoIterator<Item = Contender<'a>>,
    ) -> Vec<Timing> {
        let is_chosen = |name: &str| self.is_chosen(title, name);
        let mut contenders: Vec<_> = contenders.into_iter().collect();
        if !contenders.iter().any(|contender| is_chosen(&contender.name)) {
            return Vec::new();
        }
        let first = contenders[0].name.clone();
        contenders.retain(|contender| contender.name == first || is_chosen(&contender.name));
        let mut results = vec![(Vec::new(), 0); contenders.len()];
        for run in 0..self.runs {
            for (contender, (times, memory)) in contenders.iter().zip(&mut results) {
                if contender.runs_once && run > 0 {
                    continue;
                }
                reset.iter().for_each(|script| _ = self.fixture.sql(script));
                let command = (contender.command)();
                // No run pays for writing out what the one before left in memory.
                self.fixture.sql("checkpoint");
                let (time, usage) = self.measure(&contender.name, command);
                (contender.check)();
                times.push(time);
                *memory = usage.maxrss.max(*memory);
            }
        }
        let timing = |(Contender { name, records, .. }, (mut times, memory)): (Contender<'_>, (Vec<_>, u64))| Timing {
            name,
            seconds: median(&mut times),
            peak_mib: memory.div_ceil(1 << 20),
            records,
        };
        contenders.into_iter().zip(results).map(timing).collect()
    }

    /// Whether `--only` lets this row of this table run.
    pub fn is_chosen(&self, title: &str, name: &str) -> bool {
        self.only.as_ref().is_none_or(|only| name.contains(only) || title.contains(only))
    }

    /// Runs a command, which must succeed, and returns how long it took and what it used.
    pub fn measure(&self, name: &str, mut command: Command) -> (Duration, ResourceUsage) {
        let log = File::create(self.fixture.path("log")).unwrap();
        command.current_dir(self.fixture.path("")).stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log);
        let started = Instant::now();
        let usage = command.spawn().unwrap().wait4().unwrap();
        let elapsed = started.elapsed();
        assert!(usage.status.success(), "{name}: {}", self.fixture.read("log"));
        (elapsed, usage.rusage)
    }

    /// A digest of the rows of a table or a subquery, in any order.
    pub fn digest(&self, rows: &str) -> String {
        self.fixture.sql(&format!("select count(*), sum(hash_record_extended(t, 0)) from {rows} t")).remove(0)
    }

    /// A check that a table has the same rows as another, or as a subquery.
    pub fn holds(&self, table: &'static str, expected: &str) -> impl Fn() + Clone + use<'_> {
        let expected = self.digest(expected);
        move || assert_eq!(self.digest(table), expected, "{table} does not hold the input's rows")
    }
}

fn median(times: &mut [Duration]) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64()
}
