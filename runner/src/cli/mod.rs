//! The `tranche` command line.

mod abandon;
mod history;
mod inbox;
mod init;
mod launch;
mod manifest;
mod owner;
mod pod;
mod pod_log;
mod preview;
mod private_server;
mod progress;
mod prune;
mod repository;
mod run;
mod skips;
mod sql;
mod turn;
mod ui;

use std::{io::IsTerminal, path::PathBuf, process::ExitCode};

use clap::Parser;
use tranche_model::{Fault, Reason};
use tranche_terminal::{assignment, table};

/// Restartable batch jobs. None of these commands needs a cluster.
#[derive(Parser)]
#[command(name = "tranche", version)]
enum Command {
    /// Runs a job, or restarts it where it stopped. For a job with an inbox, it does so for each file that is ready.
    ///
    /// Exits 0 if the job is completed, now or before; 1 if it failed; 2 for a bad manifest or usage; 3 if it was
    /// stopped; 4 if it is running already.
    Run(run::Arguments),
    /// Gives up an instance that has failed or was stopped, for good. What it committed is kept.
    Abandon(abandon::Arguments),
    /// Checks manifests, without touching their files or databases. Exits 2 if any is invalid.
    Validate(manifest::ValidateArguments),
    /// Shows a step's first items after its processors, and writes nothing.
    Preview(preview::Arguments),
    /// Writes a manifest that creates a table and loads a file into it, with the types inferred from the file.
    Init(Box<init::Arguments>),
    /// Lists a job's executions.
    History(history::Arguments),
    /// Shows the records that an instance skipped, and the bad records of the chunk that failed.
    Skips(skips::Arguments),
    /// Removes the executions and skips of old instances that are completed or abandoned. They stay so.
    Prune(prune::Arguments),
    /// Runs SQL in the database of the steps that name no connection.
    Sql(sql::Arguments),
    /// Serves a read-only web UI of jobs, steps, attempts and skips, on this machine only.
    Ui(ui::Arguments),
    /// Runs an execution that the operator has launched.
    #[command(hide = true)]
    Runner(pod::Arguments),
    /// Watches a job's inbox for the operator.
    #[command(hide = true)]
    Watcher(pod::WatcherArguments),
    /// Sends a job's notifications for the operator.
    #[command(hide = true)]
    Notifier(pod::NotifierArguments),
    /// Copies this program into a folder, for a pod with an image of the user's. Only a static build runs in any image.
    #[command(hide = true)]
    InstallRunner { folder: PathBuf },
}

/// Why a command gives up.
#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("{0}")]
    Usage(String),
    #[error(transparent)]
    Fault(#[from] Fault),
    #[error(transparent)]
    Repository(#[from] tranche_repository::Error),
    #[error("interrupted; what was committed is kept, and the next run goes on from there")]
    Interrupted,
    #[error("{0}")]
    Other(String),
    #[error(transparent)]
    Output(#[from] std::io::Error),
}

type Result<T = ExitCode> = std::result::Result<T, Error>;

impl From<tranche_terminal::Error> for Error {
    fn from(error: tranche_terminal::Error) -> Self {
        match error {
            tranche_terminal::Error::Usage(message) => Self::Usage(message),
            tranche_terminal::Error::Output(error) => Self::Output(error),
        }
    }
}

impl Error {
    fn report(&self) -> ExitCode {
        eprintln!("error: {}", table::printable(&self.to_string(), true));
        ExitCode::from(if self.is_usage() { 2 } else { 1 })
    }

    fn is_usage(&self) -> bool {
        match self {
            Self::Fault(fault) => fault.reason == Reason::InvalidSpec,
            error => matches!(error, Self::Usage(_) | Self::Repository(tranche_repository::Error::Url(_))),
        }
    }
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    pod::hand_over().unwrap_or_else(run_command)
}

pub(crate) fn run_command() -> ExitCode {
    tranche_terminal::use_built_in_name_services();
    if let Some(code) = crate::exec::supervise_if_asked() {
        return code;
    }
    crate::memory::release_large_buffers();
    let command = Command::parse();
    let logs = tracing_subscriber::fmt().with_writer(std::io::stderr).with_target(false);
    let is_json = match &command {
        Command::Runner(pod::Arguments { pod, .. })
        | Command::Watcher(pod::WatcherArguments { pod, .. })
        | Command::Notifier(pod::NotifierArguments { pod, .. }) => pod.log_format == "json",
        _ => false,
    };
    if is_json {
        logs.json().flatten_event(true).init()
    } else if std::io::stderr().is_terminal() {
        logs.without_time().init()
    } else {
        logs.init()
    }
    // One thread is enough to wait on the databases; readers have threads of their own.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().expect("a runtime starts");
    let result = runtime.block_on(async {
        match command {
            Command::Run(arguments) => run::run(arguments).await,
            Command::Abandon(arguments) => abandon::run(arguments).await,
            Command::Validate(arguments) => manifest::validate(arguments),
            Command::Preview(arguments) => preview::run(arguments).await,
            Command::Init(arguments) => init::run(&arguments),
            Command::History(arguments) => history::run(arguments).await,
            Command::Skips(arguments) => skips::run(arguments).await,
            Command::Prune(arguments) => prune::run(arguments).await,
            Command::Sql(arguments) => sql::run(arguments).await,
            Command::Ui(arguments) => ui::run(arguments).await,
            Command::Runner(arguments) => pod::run(arguments).await,
            Command::Watcher(arguments) => pod::watch(arguments).await,
            Command::Notifier(arguments) => pod::notify(arguments).await,
            Command::InstallRunner { folder } => pod::install(&folder),
        }
    });
    runtime.shutdown_background();
    result.unwrap_or_else(|error| match error {
        Error::Output(error) if error.kind() == std::io::ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        error if is_json => {
            tracing::error!("{error}");
            ExitCode::FAILURE
        }
        error => error.report(),
    })
}
