//! `make bench`: times whole processes beside their peers, and checks the rows of every run.

mod chart;
mod contest;
mod growth;
mod interface;
mod jobs;
mod loads;
mod operator;
mod parts;
mod paths;
mod peers;
mod trades;
mod wide;

use std::{num::NonZeroU64, path::PathBuf};

use clap::{Parser, ValueEnum};
use contest::Bench;
use interface::Through;

/// Prints Markdown tables of medians, ratios and peak memory.
#[derive(Parser)]
struct Arguments {
    /// The suites to run. By default, all that need no cluster.
    suites: Vec<Suite>,
    /// How Tranche's jobs are started. The suite `paths` needs the CLI, and `growth` a local process.
    #[arg(long, default_value = "cli")]
    through: Through,
    /// How many interleaved runs each median is of.
    #[arg(long, default_value_t = 5)]
    runs: usize,
    /// Runs only the contenders whose name, or whose table's title, has this text, and each table's first.
    #[arg(long)]
    only: Option<String>,
    /// Divides the sizes of the suite `growth` by this, for a quick trial.
    #[arg(long, default_value = "1")]
    shrink: NonZeroU64,
    /// Draws the first table of `loads` into this SVG file.
    #[arg(long)]
    chart: Option<PathBuf>,
    /// Keeps the scratch folder and the server until Enter is pressed, for profiling.
    #[arg(long)]
    pause: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Suite {
    /// A million trades into a table, from each format, beside psql, DuckDB and pgloader.
    Loads,
    /// Exports, upserts, a change feed, file to file, small jobs, resuming, and ten million records.
    Paths,
    /// Each reader, processor and writer at two sizes.
    Parts,
    /// Inputs and settings that nothing was tuned to.
    Wide,
    /// CPU time and peak memory at one and ten times the files, fields, nested values and bytes.
    Growth,
    /// The operator at a thousand jobs. It needs a cluster, which would slow the others down.
    Operator,
}

fn main() {
    let Arguments { suites, through, runs, only, shrink, chart, pause } = Arguments::parse();
    if suites == [Suite::Operator] {
        return operator::run();
    }
    let bench = Bench::start(through, runs, only);
    for suite in Suite::value_variants().iter().filter(|suite| suites.is_empty() || suites.contains(suite)) {
        match suite {
            Suite::Loads => loads::run(&bench, chart.as_deref()),
            Suite::Paths if through == Through::Cli => paths::run(&bench),
            Suite::Growth if bench.interface.is_local() => growth::run(&bench, shrink.get()),
            Suite::Paths | Suite::Growth => {}
            Suite::Parts => parts::run(&bench),
            Suite::Wide => wide::run(&bench),
            Suite::Operator => assert!(suites.is_empty(), "the operator's suite runs by itself"),
        }
    }
    if pause {
        eprintln!(
            "cd {}; export TRANCHE_REPOSITORY={}",
            bench.fixture.path("").display(),
            bench.fixture.postgres.url()
        );
        let _ = std::io::stdin().read_line(&mut String::new());
    }
}
