//! `tranche run`.

use std::io::Write;

use tokio::sync::watch;
use tranche_crds::{Explanation, InstanceId, Job, Phase, Summary};
use tranche_model::Reason;
use tranche_terminal::exit_code;

use super::{
    Error, Result,
    inbox::{InboxRun, Report, stopped},
    launch::{Asker, Launcher, stop_on_signal},
    manifest, owner, repository, table,
};
use crate::contract::Environment;

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    manifest: manifest::Arguments,
    #[command(flatten)]
    connections: manifest::Connections,
    #[command(flatten)]
    repository: repository::Arguments,
    /// Does the same work again from the beginning, as the next `run`.
    #[arg(long)]
    again: bool,
    /// Goes on taking the files that arrive in the job's inbox, until Ctrl-C or SIGTERM.
    #[arg(long, conflicts_with = "again")]
    watch: bool,
    /// How to print the result.
    #[arg(short, long, default_value = "table")]
    output: table::Format,
}

pub(super) async fn run(arguments: Arguments) -> Result {
    let (code, report) = match open_and_run(&arguments).await {
        Ok(None) => return Ok(std::process::ExitCode::SUCCESS),
        // The manifest passed its checks and an execution ran, so this is a failure and no usage error.
        Ok(Some(report)) if report.summary.reason == Reason::InvalidSpec.to_string() => (1, report),
        Ok(Some(report)) => (exit_code(&report.summary), report),
        Err(error) if arguments.output == table::Format::Json => {
            let reason = match &error {
                _ if error.is_usage() => Reason::InvalidSpec.to_string(),
                Error::Fault(fault) => fault.reason.to_string(),
                Error::Interrupted => "Interrupted".to_owned(),
                _ => Reason::ConnectionFailed.to_string(),
            };
            let explanation: Explanation = match &error {
                Error::Fault(fault) => fault.into(),
                error => error.to_string().into(),
            };
            let summary = Summary { phase: Phase::Failed, ..Summary::default() }.with_reason(reason, explanation);
            (exit_code(&summary), Report { summary, files: None })
        }
        Err(error) => return Err(error),
    };
    let text = match arguments.output {
        table::Format::Json => serde_json::to_string_pretty(&report).expect("a summary serializes"),
        table::Format::Table if report.files.is_some() => table::printable(&report.summary.message, true),
        table::Format::Table => table::of_summary(&report.summary),
    };
    // The exit code must tell how the job ended, even if no one reads on.
    let _ = writeln!(std::io::stdout(), "{text}");
    Ok(code.into())
}

/// A watch has printed all as it went, and has no report.
async fn open_and_run(arguments: &Arguments) -> Result<Option<Report>> {
    let (manifest, mut job, is_of_inbox) = arguments.manifest.load_for_run()?;
    if arguments.watch && !is_of_inbox {
        return Err(Error::Usage("--watch needs a job with an `inbox`, and no -p that names one file".to_owned()));
    }
    if let (true, Some(inbox)) = (arguments.again && is_of_inbox, &job.spec.inbox) {
        return Err(Error::Usage(format!("--again needs the file to load again: pass -p {}=PATH", inbox.parameter)));
    }
    let mut endpoints = arguments.connections.all(&job)?;
    let mut opened = arguments.repository.open(Some(&manifest)).await?;
    let repository = opened.repository.clone();
    if opened.private.is_none() {
        job.folder = manifest.folder.display().to_string();
    }
    endpoints.insert(None, repository.default_target(&opened.namespace).await?);
    let instance = job.instance(&opened.namespace, manifest.name());
    let environment = Environment { endpoints, folder: manifest.folder, secrets: arguments.connections.secrets() };
    let launcher = Launcher { repository, environment, owner: owner::this_process() };
    let work = async {
        match is_of_inbox {
            true => run_inbox(&launcher, &instance, &job, arguments).await,
            false => {
                Ok(Some(Report { summary: run_instance(&launcher, instance, &job, arguments).await?, files: None }))
            }
        }
    };
    tokio::select! {
        biased;
        error = opened.keep_running() => Err(error),
        report = work => report,
    }
}

async fn run_instance(
    launcher: &Launcher,
    mut instance: InstanceId,
    job: &Job,
    arguments: &Arguments,
) -> Result<Summary> {
    let last_run = launcher.repository.last_run(&instance).await?;
    if job.spec.run.is_none() || arguments.again || job.spec.inbox.is_some() {
        // A plain `run` after a failed `--again` restarts that run, and does not report the success of the first.
        // An inbox gives each file of one name the next `run`.
        instance.run = if job.spec.inbox.is_some() && last_run > 0 { last_run } else { instance.run.max(last_run) };
    }
    let asker = Asker::Person { again: arguments.again && instance.run == last_run };
    let id = match launcher.launch(instance.clone(), job.clone(), asker).await? {
        Ok(id) => id,
        Err(summary) => return Ok(summary),
    };
    until_signal(async |stop| {
        let summary = launcher.run(id, stopped(stop.clone())).await?;
        if job.spec.inbox.is_some()
            && let Err(error) = InboxRun::new(launcher, job, &instance, arguments.output, stop)?.move_files().await
        {
            tracing::warn!("{}", table::printable(&error.to_string(), false));
        }
        Ok(summary)
    })
    .await
}

async fn run_inbox(launcher: &Launcher, id: &InstanceId, job: &Job, arguments: &Arguments) -> Result<Option<Report>> {
    if job.spec.suspend == Some(true) {
        let (reason, message) = ("Suspended".to_owned(), "`suspend` is true.".to_owned());
        let summary = Summary { phase: Phase::Stopped, reason, message, ..Summary::default() };
        return Ok(Some(Report { summary, files: Some(Vec::new()) }));
    }
    until_signal(async |stop| {
        let run = InboxRun::new(launcher, job, id, arguments.output, stop)?;
        if arguments.watch {
            run.watch().await;
            return Ok(None);
        }
        run.once().await.map(Some)
    })
    .await
}

/// `work` is told of the first signal, and dropped at the second.
async fn until_signal<T>(work: impl AsyncFnOnce(watch::Receiver<bool>) -> Result<T>) -> Result<T> {
    let (sender, stop) = watch::channel(false);
    tokio::select! {
        biased;
        error = stop_on_signal(|| _ = sender.send_replace(true)) => Err(error),
        done = work(stop) => done,
    }
}
