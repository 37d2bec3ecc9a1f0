//! `make bench`: times whole processes beside their peers, and checks the rows of every run.

mod chart;
mod cobol;
mod contest;
mod excel;
mod growth;
mod history;
mod inbox;
mod interface;
mod jobs;
mod loads;
mod operator;
mod parquet;
mod parts;
mod paths;
mod peers;
mod tables;
mod trades;
mod transfer;
mod untuned;
mod waiting;
mod wide;

use std::{
    env,
    num::NonZeroU64,
    path::{Path, PathBuf},
    process::Command,
};

use clap::{Parser, ValueEnum};
use contest::Bench;
use interface::Through;

/// Prints Markdown tables of medians, ratios and peak memory.
#[derive(Parser)]
struct Arguments {
    /// The suites to run. By default, all that need no cluster.
    suites: Vec<Suite>,
    /// How Tranche's jobs are started. The suites `paths` and `transfer` need the CLI, and `growth` a local process.
    #[arg(long, default_value = "cli")]
    through: Through,
    /// How many interleaved runs each median is of.
    #[arg(long, default_value_t = 5)]
    runs: usize,
    /// Runs only the contenders whose name, or whose table's title, has this text, and each table's first.
    #[arg(long)]
    only: Option<String>,
    /// Divides the sizes of the suites `excel`, `growth`, `history`, `inbox`, `transfer` and `untuned` by this, for a quick trial.
    #[arg(long, default_value = "1")]
    shrink: NonZeroU64,
    /// Draws the first table of `loads` into this SVG file.
    #[arg(long)]
    chart: Option<PathBuf>,
    /// Runs the suite `tables` with the PostgreSQL in each of these folders, and not with the installed one.
    #[arg(long)]
    postgres: Vec<PathBuf>,
    /// Keeps the scratch folder and the server until Enter is pressed, for profiling.
    #[arg(long)]
    pause: bool,
    /// Only saves this file of trades as a workbook.
    #[arg(long, hide = true)]
    workbook_of: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Suite {
    /// Loads, upserts, a refresh and an export of a million trades, beside psql, DuckDB and dlt.
    Tables,
    /// A million trades into a table, from each format, beside psql, DuckDB and pgloader.
    Loads,
    /// A million trades from a mainframe's files, beside the same from CSV.
    Cobol,
    /// A million trades from Parquet into a table, and back, beside DuckDB.
    Parquet,
    /// Exports, file to file, small jobs, resuming, and ten million records.
    Paths,
    /// A million trades from a workbook, beside openpyxl.
    Excel,
    /// Each reader, processor and writer at two sizes.
    Parts,
    /// Inputs and settings that nothing was tuned to.
    Wide,
    /// A day replaced among many, a history, a partitioned table and a change feed, beside what psql users write.
    Untuned,
    /// CPU time and peak memory at one and ten times the files, fields, nested values and bytes.
    Growth,
    /// Downloads, uploads and an encrypted load over SFTP, beside `sftp`, `gpg` and `psql`.
    Transfer,
    /// A thousand small files through an inbox, and a look at one with many files done.
    Inbox,
    /// Pages and searches of the history of a job with 100,000 instances.
    History,
    /// The operator at a thousand jobs. It needs a cluster, which would slow the others down.
    Operator,
    /// The operator with 10,000 instances that wait. It needs a cluster too.
    Waiting,
}

fn main() {
    let Arguments { suites, through, runs, only, shrink, chart, postgres, pause, workbook_of } = Arguments::parse();
    if let Some(csv) = workbook_of {
        return excel::make_workbook(&csv);
    }
    if suites == [Suite::Operator] {
        return operator::run();
    }
    if suites == [Suite::Waiting] {
        return waiting::run();
    }
    let bench = Bench::start(through, runs, only.clone());
    for suite in Suite::value_variants().iter().filter(|suite| suites.is_empty() || suites.contains(suite)) {
        match suite {
            Suite::Tables if postgres.is_empty() => tables::run(&bench),
            Suite::Tables => postgres.iter().for_each(|folder| run_tables_with(folder, runs, only.as_deref())),
            Suite::Loads => loads::run(&bench, chart.as_deref()),
            Suite::Paths if through == Through::Cli => paths::run(&bench),
            Suite::Growth if bench.interface.is_local() => growth::run(&bench, shrink.get()),
            Suite::Inbox if through == Through::Cli => inbox::run(&bench, shrink.get()),
            Suite::Transfer if through == Through::Cli => transfer::run(&bench, shrink.get()),
            Suite::Inbox | Suite::Paths | Suite::Growth | Suite::Transfer => {}
            Suite::Cobol => cobol::run(&bench),
            Suite::History => history::run(runs, shrink.get()),
            Suite::Parquet => parquet::run(&bench),
            Suite::Excel => excel::run(&bench, shrink.get()),
            Suite::Parts => parts::run(&bench),
            Suite::Untuned => untuned::run(&bench, shrink.get()),
            Suite::Wide => wide::run(&bench),
            Suite::Operator | Suite::Waiting => {
                assert!(suites.is_empty(), "each of the operator's suites runs by itself")
            }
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

/// The environment chooses the server, so each version gets a process of its own.
fn run_tables_with(programs: &Path, runs: usize, only: Option<&str>) {
    let mut bench = Command::new(env::current_exe().unwrap());
    bench.args(["tables", "--runs", &runs.to_string()]).args(only.map(|only| format!("--only={only}")));
    bench.env("TRANCHE_POSTGRES", programs);
    assert!(bench.status().unwrap().success());
}
