//! What runner, watcher and notifier pods run. None calls a Kubernetes API: a runner's spec is in its execution's record,
//! and a watcher's in its environment.

use std::{
    collections::BTreeMap,
    env,
    io::ErrorKind,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Command, ExitCode},
    time::Duration,
};

use tranche_crds::{
    Connection, Job, Phase, SECRETS_FOLDER,
    names::{WATCHER_NAME_VARIABLE, WATCHER_SPEC_VARIABLE},
};
use tranche_model::{Fault, Reason};
use tranche_repository::{Claim, Ending, Repository};
use uuid::Uuid;

use super::{Error, Result, launch::stop_on_signal, owner, pod_log::PodLog};
use crate::{
    contract::{Environment, StepContext},
    inbox::{self, Inbox},
    job::{Lease, Runner, Stop},
    notifier::Notifier,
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

#[derive(clap::Args)]
pub(super) struct NotifierArguments {
    #[arg(long)]
    namespace: String,
    #[arg(long)]
    job: String,
    #[arg(long = "webhook", value_name = "NAME/KEY")]
    webhooks: Vec<String>,
    #[arg(long, default_value = SECRETS_FOLDER)]
    secrets: PathBuf,
    /// How long a webhook may take to answer.
    #[arg(long, value_name = "SECONDS", default_value_t = 15)]
    timeout: u64,
    #[command(flatten)]
    pub pod: PodArguments,
}

/// Exits 1 after a failure, so that the pod does not look completed. The operator goes by the records.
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
        listeners: [Box::new(PodLog::default()) as _].into_iter().chain(Registry::installed().listeners()).collect(),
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
            None => runner.run(execution, environment).await.map(|ended| match ended.phase {
                Phase::Completed | Phase::Stopped => ExitCode::SUCCESS,
                _ => ExitCode::FAILURE,
            }),
            Some(step) => runner.run_worker(execution, step, environment).await.map(|()| ExitCode::SUCCESS),
        }
    };
    tokio::select! {
        biased;
        error = stop_on_signal(|| runner.lease.request_stop(Stop::Signalled)) => Err(error),
        ended = work => Ok(ended?),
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
    until_signal(async { match inbox::watch(inbox(), &arrivals, &name).await {} }).await
}

/// Ends at the first signal: what is not recorded as sent, the next notifier sends.
pub(super) async fn notify(arguments: NotifierArguments) -> Result {
    let NotifierArguments { namespace, job, webhooks, secrets, timeout, pod } = arguments;
    let (secrets, timeout) = (Secrets(Some(secrets)), Duration::from_secs(timeout));
    let notifier = Notifier { repository: pod.repository.parse()?, namespace, job, webhooks, secrets, timeout };
    until_signal(async { notifier.run().await.map_err(|error| Error::Other(error.to_string())) }).await
}

async fn until_signal(work: impl Future<Output = Result<()>>) -> Result {
    let signalled = tokio::sync::Notify::new();
    tokio::select! {
        error = stop_on_signal(|| signalled.notify_one()) => Err(error),
        () = signalled.notified() => Ok(ExitCode::SUCCESS),
        ended = work => ended.map(|()| ExitCode::SUCCESS),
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
