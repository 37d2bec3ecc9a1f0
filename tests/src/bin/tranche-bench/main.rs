//! `make bench`: times whole processes beside their peers, and checks the rows of every run.

mod chart;
mod contest;
mod interface;
mod jobs;
mod loads;
mod operator;
mod parts;
mod paths;
mod peers;
mod trades;
mod wide;

use std::path::PathBuf;

use clap::{Parser, ValueEnum};
use contest::Bench;
use interface::Through;

/// Prints Markdown tables of medians, ratios and peak memory.
#[derive(Parser)]
struct Arguments {
    /// The suites to run. By default, all that need no cluster.
    suites: Vec<Suite>,
    /// How Tranche's jobs are started. The suite `paths` has commands of the CLI's alone.
    #[arg(long, default_value = "cli")]
    through: Through,
    /// How many interleaved runs each median is of.
    #[arg(long, default_value_t = 5)]
    runs: usize,
    /// Runs only the contenders whose name, or whose table's title, has this text, and each table's first.
    #[arg(long)]
    only: Option<String>,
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
    /// Exports, upserts, file to file, small jobs, resuming, and ten million records.
    Paths,
    /// Each reader, processor and writer at two sizes.
    Parts,
    /// Inputs and settings that nothing was tuned to.
    Wide,
    /// The operator at a thousand jobs. It needs a cluster, which would slow the others down.
    Operator,
}

fn main() {
    let Arguments { suites, through, runs, only, chart, pause } = Arguments::parse();
    if suites == [Suite::Operator] {
        return operator::run();
    }
    let bench = Bench::start(through, runs, only);
    for suite in Suite::value_variants().iter().filter(|suite| suites.is_empty() || suites.contains(suite)) {
        match suite {
            Suite::Loads => loads::run(&bench, chart.as_deref()),
            Suite::Paths if through == Through::Cli => paths::run(&bench),
            Suite::Paths => {}
            Suite::Parts => parts::run(&bench),
            Suite::Wide => wide::run(&bench),
            Suite::Operator => assert!(suites.is_empty(), "the operator's suite runs by itself"),
        }
    }
    if pause {
        eprintln!("cd {}; export TRANCHE_REPOSITORY={}", bench.scene.path("").display(), bench.scene.postgres.url());
        let _ = std::io::stdin().read_line(&mut String::new());
    }
}
