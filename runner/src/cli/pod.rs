//! What a runner pod and a watcher pod run. Neither calls a Kubernetes API: a runner's spec is in its execution's record,
//! and a watcher's in its environment.

use std::{
    collections::BTreeMap,
    env,
    io::ErrorKind,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Command, ExitCode},
};

use tranche_crds::{
    Connection, Job, SECRETS_FOLDER, StepStatus, Summary,
    names::{WATCHER_NAME_VARIABLE, WATCHER_SPEC_VARIABLE},
};
use tranche_model::{Fault, Reason};
use tranche_repository::{Claim, Ending, Execution, Repository};
use uuid::Uuid;

use super::{Error, Result, launch::stop_on_signal, owner};
use crate::{
    contract::{Environment, Listener, StepContext},
    inbox::{self, Inbox},
    job::{Lease, Runner, Stop},
    registry::Registry,
    secrets::Secrets,
};

#[derive(clap::Args)]
pub(super) struct PodArguments {
    #[arg(long, env = "TRANCHE_REPOSITORY", hide_env_values = true)]
    repository: String,
    #[arg(long, env = "TRANCHE_LOG_FORMAT", default_value = "text", value_parser = ["text", "json"])]
    pub log_format: String,
}

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[arg(long)]
    execution: Uuid,
    /// Helps the execution's runner with this step's partitions.
    #[arg(long, value_name = "STEP")]
    worker: Option<String>,
    #[command(flatten)]
    pub pod: PodArguments,
}

#[derive(clap::Args)]
pub(super) struct WatcherArguments {
    #[arg(long)]
    namespace: String,
    #[arg(long)]
    job: String,
    /// What tells this watcher from all others.
    #[arg(long, env = WATCHER_NAME_VARIABLE)]
    name: String,
    /// The parts of the job's spec that a watcher needs, as JSON.
    #[arg(long, env = WATCHER_SPEC_VARIABLE)]
    spec: String,
    #[arg(long, default_value = SECRETS_FOLDER)]
    secrets: PathBuf,
    #[command(flatten)]
    pub pod: PodArguments,
}

/// Exits 0 once it has recorded an end, whichever that is.
pub(super) async fn run(Arguments { execution, worker, pod }: Arguments) -> Result {
    let repository = Repository::new(pod.repository.parse()?);
    let claim = match &worker {
        None => Claim::new(repository.clone(), execution, owner::this_process()),
        Some(step) => {
            let runner = repository.execution(execution).await?.and_then(|execution| execution.owner);
            let runner = runner.ok_or_else(|| Error::Other("the execution has no runner to help".to_owned()))?;
            Claim::new(repository.clone(), execution, runner).for_worker(step, owner::this_process())
        }
    };
    let runner = Runner {
        lease: Lease::new(claim),
        repository: repository.clone(),
        listeners: [Box::new(Log) as _].into_iter().chain(Registry::installed().listeners()).collect(),
        is_in_pod: true,
        signalled: Ending::lost("Interrupted", "The runner pod was told to end, and stopped at a checkpoint."),
    };
    let environment = |job: &Job| {
        let mut endpoints = BTreeMap::from([(None, repository.endpoint().clone())]);
        for (index, (name, _)) in job.spec.databases().enumerate() {
            let endpoint = env::var(Connection::variable(index)).unwrap_or_default().parse().map_err(|error| {
                Fault::new(Reason::ConnectionFailed, format!("connection {name}: {error}"))
                    .with_remedy("Fix its Secret, and restart")
            })?;
            endpoints.insert(Some(name.to_owned()), endpoint);
        }
        let secrets = Secrets(Some(SECRETS_FOLDER.into()));
        Ok(Environment { endpoints, folder: env::current_dir().unwrap_or_default(), secrets })
    };
    let work = async {
        match &worker {
            None => runner.run(execution, environment).await.map(drop),
            Some(step) => runner.run_worker(execution, step, environment).await,
        }
    };
    tokio::select! {
        biased;
        error = stop_on_signal(|| runner.lease.request_stop(Stop::Signalled)) => Err(error),
        ended = work => Ok(ended.map(|()| ExitCode::SUCCESS)?),
    }
}

/// Ends at the first signal: whatever it is doing, the next watcher finishes.
pub(super) async fn watch(arguments: WatcherArguments) -> Result {
    let WatcherArguments { namespace, job, name, spec, secrets, pod } = arguments;
    let arrivals = Repository::new(pod.repository.parse()?).arrivals(&namespace, &job);
    let inbox = || {
        let spec = serde_json::from_str(&spec).map_err(|error| Fault::invalid_spec(error.to_string()))?;
        let (folder, secrets) = (env::current_dir().unwrap_or_default(), Secrets(Some(secrets)));
        let environment = Environment { folder, secrets, ..Environment::default() };
        Inbox::new(StepContext::new(Job::of_watcher(spec)?, Uuid::nil(), 0, environment), arrivals.clone())
    };
    let signalled = tokio::sync::Notify::new();
    tokio::select! {
        error = stop_on_signal(|| signalled.notify_one()) => Err(error),
        () = signalled.notified() => Ok(ExitCode::SUCCESS),
        never = inbox::watch(inbox(), &arrivals, &name) => match never {},
    }
}

/// In a pod whose image has a runner of the user's own, becomes that program. `None` if there is none to become.
pub(super) fn hand_over() -> Option<ExitCode> {
    const OWN_RUNNER: &str = "tranche-runner";
    // The user's runner may be no more than a link to this one.
    const HANDED_OVER: &str = "TRANCHE_HANDED_OVER";
    if env::args_os().nth(1)? != "runner" || env::var_os(HANDED_OVER).is_some() {
        return None;
    }
    let program =
        env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(OWN_RUNNER)).find(|path| path.is_file())?;
    let error = Command::new(&program).args(env::args_os().skip(1)).env(HANDED_OVER, "1").exec();
    let hint = if error.kind() == ErrorKind::NotFound { "; the image may lack its C library" } else { "" };
    eprintln!("error: cannot run {}: {error}{hint}", program.display());
    Some(ExitCode::FAILURE)
}

pub(super) fn install(folder: &Path) -> Result {
    let copied = env::current_exe().and_then(|program| std::fs::copy(program, folder.join("tranche")));
    copied.map_err(|error| Error::Other(format!("cannot copy the runner to {}: {error}", folder.display())))?;
    Ok(ExitCode::SUCCESS)
}

/// Writes the pod's log, which holds no value of any record.
struct Log;

impl Listener for Log {
    fn before_job(&self, execution: &Execution) {
        tracing::info!(job = execution.job, attempt = execution.attempt, "execution starts");
    }

    fn before_step(&self, step: &StepStatus) {
        tracing::info!(step = step.name, read = step.counters.read, "step starts");
    }

    fn on_retry(&self, step: &str, fault: &Fault) {
        tracing::warn!(step, "retrying after: {fault}");
    }

    fn after_step(&self, step: &StepStatus) {
        let counters = step.counters;
        let (read, written, filtered, skipped) = (counters.read, counters.written, counters.filtered, counters.skipped);
        tracing::info!(step = step.name, phase = %step.phase, read, written, filtered, skipped, "step ends");
    }

    fn after_job(&self, summary: &Summary) {
        tracing::info!(phase = %summary.phase, reason = summary.reason, "{}", summary.message);
    }
}
