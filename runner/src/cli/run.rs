//! `tranche run`.

use std::{
    io::Write,
    time::{Duration, Instant},
};

use futures::future::try_join_all;
use tokio::signal::unix::{SignalKind, signal};
use tranche_crds::{InstanceId, Job, Phase, Summary};
use tranche_model::Reason;
use tranche_repository::{Cause, Claim, Ending, Execution, HEARTBEAT_LAPSE, Launch, Repository, Verdict};
use tranche_terminal::exit_code;
use uuid::Uuid;

use super::{Error, Result, manifest, owner, progress, repository, table};
use crate::{
    contract::{Environment, StepContext},
    job::{Lease, PAUSED, Runner, Stop, unread_input, with_instance},
    registry::Registry,
};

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
    /// How to print the result.
    #[arg(short, long, default_value = "table")]
    output: table::Format,
}

pub(super) async fn run(arguments: Arguments) -> Result {
    let (code, summary) = match launch_and_run(&arguments).await {
        // The manifest passed its checks and an execution ran, so this is a failure and no usage error.
        Ok(summary) if summary.reason == Reason::InvalidSpec.to_string() => (1, summary),
        Ok(summary) => (exit_code(&summary), summary),
        Err(error) if arguments.output == table::Format::Json => {
            let reason = match &error {
                _ if error.is_usage() => Reason::InvalidSpec.to_string(),
                Error::Fault(fault) => fault.reason.to_string(),
                Error::Interrupted => "Interrupted".to_owned(),
                _ => Reason::ConnectionFailed.to_string(),
            };
            let summary = Summary { phase: Phase::Failed, reason, message: error.to_string(), ..Summary::default() };
            (exit_code(&summary), summary)
        }
        Err(error) => return Err(error),
    };
    let text = match arguments.output {
        table::Format::Json => serde_json::to_string_pretty(&summary).expect("a summary serializes"),
        table::Format::Table => table::of_summary(&summary),
    };
    // The exit code must tell how the job ended, even if no one reads on.
    let _ = writeln!(std::io::stdout(), "{text}");
    Ok(code.into())
}

fn with_reason(summary: Summary, reason: &str, message: impl Into<String>) -> Summary {
    Summary { reason: reason.to_owned(), message: message.into(), ..summary }
}

async fn launch_and_run(arguments: &Arguments) -> Result<Summary> {
    let (manifest, mut job) = arguments.manifest.load()?;
    let mut endpoints = arguments.connections.all(&job)?;
    let mut opened = arguments.repository.open(Some(&manifest)).await?;
    let repository = opened.repository.clone();
    if opened.private.is_none() {
        job.folder = manifest.folder.display().to_string();
    }
    endpoints.insert(None, repository.default_target(&opened.namespace).await?);

    let mut instance = job.instance(&opened.namespace, manifest.name());
    let last_run = repository.last_run(&instance).await?;
    if job.spec.run.is_none() || arguments.again {
        // A plain `run` after a failed `--again` restarts that run, and does not report the success of the first.
        instance.run = instance.run.max(last_run);
    }
    let owner = owner::this_process();
    let again = arguments.again && instance.run == last_run;
    let environment = Environment { endpoints, folder: manifest.folder, secrets: arguments.connections.secrets() };
    let launched = tokio::select! {
        launched = launch(&repository, instance, job, again, &owner, &environment) => launched?,
        error = opened.keep_running() => return Err(error),
    };
    let id = match launched {
        Ok(id) => id,
        Err(summary) => return Ok(summary),
    };

    let runner = Runner {
        lease: Lease::new(Claim::new(repository.clone(), id, owner)),
        repository: repository.clone(),
        listeners: progress::listener().into_iter().chain(Registry::installed().listeners()).collect(),
        is_in_pod: false,
        signalled: Ending::new(Phase::Stopped, Phase::Stopped, "Stopped at a checkpoint. Run it again to go on."),
    };
    tokio::select! {
        biased;
        error = stop_on_signal(&runner.lease) => Err(error),
        error = opened.keep_running() => Err(error),
        ended = runner.run(id, |_| Ok(environment)) => match ended {
            Err(fault) if fault.reason == Reason::Superseded => {
                let summary = repository.execution(id).await?.map(|execution| execution.summary()).unwrap_or_default();
                Ok(with_reason(summary, "Superseded", fault.to_string()))
            }
            ended => Ok(ended?.summary()),
        },
    }
}

/// Records a new execution, or says why there is to be none.
async fn launch(
    repository: &Repository,
    mut instance: InstanceId,
    mut job: Job,
    mut again: bool,
    owner: &str,
    environment: &Environment,
) -> Result<std::result::Result<Uuid, Summary>> {
    let mut refused_attempt = None;
    loop {
        let latest = repository.executions(&instance, 1).await?.pop();
        let summary = latest.as_ref().map(Execution::summary).unwrap_or_default();
        let summary = match (Verdict::of(&job, latest.as_ref()), &latest) {
            (Verdict::InProgress, Some(latest)) if close_if_dead(repository, latest).await? => continue,
            (Verdict::InProgress, _) => with_reason(summary, "AlreadyRunning", "This instance is running already."),
            _ if std::mem::take(&mut again) => {
                instance.run += 1;
                continue;
            }
            (Verdict::Completed(message), latest) => {
                let latest = latest.as_ref().expect("a completed instance has an execution");
                let previous = repository.previous(latest.instance_id).await?;
                let job = with_instance(job, latest.instance_id, latest.run, previous.as_ref());
                let context = StepContext::new(job, latest.instance_id, latest.attempt, environment.clone());
                match unread_input(repository, latest, context).await? {
                    None => with_reason(summary, "Completed", message + " Here, --again does that."),
                    Some(unread) => with_reason(
                        summary,
                        "AlreadyCompleted",
                        format!(
                            "Nothing ran: this instance has completed, and {unread}. To load the files that are there now, pass --again."
                        ),
                    ),
                }
            }
            (Verdict::AlreadyCompleted(message), _) => with_reason(summary, "AlreadyCompleted", message),
            (Verdict::NotRestartable(message), _) => with_reason(summary, "NotRestartable", message),
            (Verdict::MayStart, _) if job.spec.suspend == Some(true) => {
                with_reason(Summary { phase: Phase::Stopped, ..summary }, "Suspended", "`suspend` is true.")
            }
            // Another launcher has made the attempt that this one asked for.
            (Verdict::MayStart, Some(latest))
                if refused_attempt.is_some_and(|refused| latest.attempt >= refused) && !latest.lost =>
            {
                summary
            }
            (Verdict::MayStart, _) => {
                job.spec.run = Some(instance.run);
                let cause =
                    if latest.as_ref().is_some_and(was_interrupted) { Cause::Resumed } else { Cause::Requested };
                let (attempt, request) = (latest.map_or(1, |latest| latest.attempt + 1), serde_json::Value::Null);
                let scheduled_time = job.scheduled_time();
                let launch = Launch {
                    instance: &instance,
                    job: &job,
                    attempt,
                    cause,
                    request,
                    owner: Some(owner),
                    scheduled_time: scheduled_time.as_deref(),
                    concurrency: Some(job.spec.concurrency()),
                };
                match repository.launch(launch).await? {
                    Some(id) => return Ok(Ok(id)),
                    None => refused_attempt = Some(attempt),
                }
                wait_for_slot(repository, &instance, job.spec.concurrency()).await?;
                continue;
            }
        };
        return Ok(Err(summary));
    }
}

/// Waits until fewer than `concurrency` of the job's other instances are running. A dead runner loses its slot.
async fn wait_for_slot(repository: &Repository, instance: &InstanceId, concurrency: u32) -> Result<()> {
    let mut has_warned = false;
    loop {
        let mut running = repository.executions_of_job(&instance.namespace, &instance.job, &[], 1).await?;
        running.retain(|other| other.phase.is_active() && (&other.key, other.run) != (&instance.key, instance.run));
        if running.len() < concurrency as usize {
            return Ok(());
        }
        if !std::mem::replace(&mut has_warned, true) {
            tracing::warn!("waiting for another instance of this job to end, as `concurrency` is {concurrency}");
        }
        try_join_all(running.iter().map(|other| close_if_dead(repository, other))).await?;
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

/// Running such an execution's job again goes on with it, as the operator would by itself.
fn was_interrupted(execution: &Execution) -> bool {
    execution.lost || (execution.phase == Phase::Stopped && execution.reason.as_deref() != Some(PAUSED))
}

/// Watches an execution's heartbeat. Returns false if that advances, and true once the execution has completed, or
/// has been closed here because its runner is dead or frozen.
async fn close_if_dead(repository: &Repository, execution: &Execution) -> Result<bool> {
    // Without an owner, it is waiting for the operator's pod.
    let Some(owner) = &execution.owner else { return Ok(false) };
    let watched = Instant::now();
    while !owner::is_gone(owner) && watched.elapsed() < HEARTBEAT_LAPSE {
        tokio::time::sleep(Duration::from_millis(100)).await;
        match repository.execution(execution.id).await? {
            Some(now) if now.phase == Phase::Completed => return Ok(true),
            Some(now) if now.heartbeat == execution.heartbeat && now.phase.is_active() => {}
            _ => return Ok(false),
        }
    }
    repository
        .close(execution, &Ending::lost("RunnerLost", "The runner died or froze, and another took over."))
        .await?;
    Ok(true)
}

/// The first signal stops the job at the next chunk boundary; the second gives up at once.
pub(super) async fn stop_on_signal(lease: &Lease) -> Error {
    let (Ok(mut interrupt), Ok(mut terminate)) = (signal(SignalKind::interrupt()), signal(SignalKind::terminate()))
    else {
        return Error::Other("cannot listen for signals".to_owned());
    };
    let mut next = async || tokio::select! { _ = interrupt.recv() => (), _ = terminate.recv() => () };
    next().await;
    tracing::info!("stopping at the next checkpoint");
    lease.request_stop(Stop::Signalled);
    next().await;
    Error::Interrupted
}
