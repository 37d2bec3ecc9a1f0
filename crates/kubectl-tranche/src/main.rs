//! `kubectl tranche`. It acts with the user's own rights, and writes nothing but JobInstances, so it never fights a
//! tool that owns the BatchJob.
//!
//! `target` reads the job that is named, `selection` picks its instances, `decide` is a pure function from those to
//! what to write, `control` writes it, and `follow` waits for the result.

mod cluster;
mod complete;
mod control;
mod decide;
mod error;
mod follow;
mod history;
mod logs;
mod progress;
mod records;
mod report;
mod selection;
mod skips;
mod start;
mod target;
#[cfg(test)]
mod tests;
mod ui;
mod watch;

use std::{io::Write, process::ExitCode};

use clap::{CommandFactory, Parser};
use tranche_terminal::table::printable;

use self::{
    cluster::{Cluster, Flags},
    decide::Verb,
    error::{Error, Result},
};

const PROGRAM: &str = "kubectl-tranche";

/// Starts, stops and inspects Tranche's batch jobs, with your own Kubernetes rights.
#[derive(Parser)]
#[command(name = PROGRAM, bin_name = "kubectl tranche", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    flags: Flags,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Starts an instance of a job, or one for each day of a range, or restarts it if it failed or was stopped.
    ///
    /// Exits 0 once it has started, or if it is completed; 1 if it failed; 2 for a bad job or usage; 3 if it is
    /// stopped; 4 if it was running already. With --watch, 0 means completed.
    Start(start::Arguments),
    /// Resumes a failed, stopped or paused instance at its last commit, under the job's present spec.
    ///
    /// Exits as `start` does, but 2 if the instance is completed.
    Restart(control::Arguments),
    /// Stops an instance at its next chunk boundary. `restart` resumes it.
    Stop(control::Arguments),
    /// Gives a failed, stopped or waiting instance up for good. What it committed is kept.
    Abandon(control::Arguments),
    /// Shows each step's progress, rate and time left, until the instance has ended or stopped.
    ///
    /// Exits 0 if it is completed; 1 if it failed or was abandoned; 2 for a bad job or usage; 3 if it was stopped; 4 if
    /// it is still running after --timeout.
    Watch(watch::Arguments),
    /// Lists each scheduled time and instance of a job with its outcome, and the cause and remedy of what is unfinished.
    History(history::Arguments),
    /// Prints the logs of an attempt's runner and workers.
    Logs(logs::Arguments),
    /// Shows the records that an instance skipped, and the bad records of the chunk that failed.
    ///
    /// It needs the right to read the namespace's Secret tranche-repository.
    Skips(skips::Arguments),
    /// Serves a read-only web UI of jobs, steps, attempts and skips, on this machine only.
    Ui(ui::Arguments),
    /// Prints a shell's completions for `kubectl-tranche`.
    ///
    /// For `kubectl tranche <TAB>`, with the names of jobs, put a link to this program on PATH instead, named
    /// kubectl_complete-tranche.
    Completion { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    tranche_terminal::use_built_in_name_services();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().expect("a runtime starts");
    let result = runtime.block_on(async {
        match complete::words() {
            Some(words) => complete::run(&words).await,
            None => run(Cli::parse()).await,
        }
    });
    runtime.shutdown_background();
    result.unwrap_or_else(|error| match error {
        Error::Output(error) if error.kind() == std::io::ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        error => {
            eprintln!("error: {}", printable(&error.to_string(), true));
            error.exit_code().into()
        }
    })
}

async fn run(Cli { command, flags }: Cli) -> Result<ExitCode> {
    match command {
        Command::Start(arguments) => start::run(&flags.connect().await?, arguments).await,
        Command::Restart(arguments) => control::run(&flags.connect().await?, Verb::Restart, arguments).await,
        Command::Stop(arguments) => control::run(&flags.connect().await?, Verb::Stop, arguments).await,
        Command::Abandon(arguments) => control::run(&flags.connect().await?, Verb::Abandon, arguments).await,
        Command::Watch(arguments) => watch::run(&flags.connect().await?, arguments).await,
        Command::History(arguments) => history::run(&flags.connect().await?, arguments).await,
        Command::Logs(arguments) => logs::run(&flags.connect().await?, arguments).await,
        Command::Skips(arguments) => skips::run(&flags.connect().await?, arguments).await,
        Command::Ui(arguments) => ui::run(flags, arguments).await,
        Command::Completion { shell } => {
            // clap_complete panics if it cannot write.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), PROGRAM, &mut script);
            std::io::stdout().write_all(&script)?;
            Ok(ExitCode::SUCCESS)
        }
    }
}
