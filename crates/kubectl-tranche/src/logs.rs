//! `kubectl tranche logs`.

use std::{collections::HashSet, io::Write, pin::pin, process::ExitCode, time::Duration};

use futures::{AsyncBufReadExt, StreamExt, stream::FuturesUnordered};
use k8s_openapi::api::core::v1::Pod;
use kube::{
    ResourceExt,
    api::{ListParams, LogParams},
};
use tranche_crds::{
    JobInstance, Summary,
    names::{INSTANCE_LABEL, RUNNER_CONTAINER, parse_pod_name},
};
use tranche_terminal::table::{outcome, printable};

use crate::{Cluster, Error, Result, history::or_absence, selection::Instance, target::Target};

const POLL_INTERVAL: Duration = Duration::from_secs(1);
const KUBELET_POLLS: u32 = 60;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    target: Target,
    /// Which attempt. By default the latest.
    #[arg(long)]
    attempt: Option<u32>,
    /// Waits for the pods, and goes on with those that replace them, until the instance has ended or stopped.
    #[arg(short, long)]
    follow: bool,
    /// Prints only this many of each pod's last lines.
    #[arg(long, value_name = "LINES")]
    tail: Option<u32>,
    /// Puts the kubelet's time in front of each line.
    #[arg(long)]
    timestamps: bool,
}

/// A pod whose runner has started, and so has a log.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Source {
    attempt: u32,
    worker: Option<String>,
    pod: String,
    uid: Option<String>,
}

pub async fn run(cluster: &Cluster, arguments: Arguments) -> Result<ExitCode> {
    let selection = arguments.target.require(cluster).await?;
    let mut instance = or_absence(cluster, &selection, selection.current()).await?.clone();
    let latest = instance.status.summary.attempt;
    // A restart that waits for its turn has no attempt yet, and the last one's log is not the one to follow.
    let has_ended = instance.status.executions.last().is_some_and(|last| !last.phase.is_active());
    let is_awaited = arguments.follow && instance.phase().is_active() && has_ended;
    let first = arguments.attempt.unwrap_or(latest + u32::from(is_awaited));
    let wanted = first..=if arguments.follow && arguments.attempt.is_none() { u32::MAX } else { first };
    let (mut started, mut copies) = (HashSet::new(), FuturesUnordered::new());
    loop {
        let Summary { phase, attempt, .. } = instance.status.summary;
        let is_last_poll = !arguments.follow || !phase.is_active() || attempt > *wanted.end();
        for source in sources(cluster, &instance).await? {
            if wanted.contains(&source.attempt) && started.insert(source.uid.clone()) {
                let copy = copy(cluster, source, &arguments);
                if is_last_poll && copies.is_empty() { copy.await? } else { copies.push(copy) }
            }
        }
        let mut pause = pin!(tokio::time::sleep(POLL_INTERVAL));
        loop {
            tokio::select! {
                Some(copied) = copies.next() => copied?,
                () = &mut pause, if !is_last_poll => break,
                else => return if started.is_empty() { Err(no_log(&instance, first)) } else { Ok(ExitCode::SUCCESS) },
            }
        }
        instance =
            cluster.api::<JobInstance>().get(&instance.name).await.map_err(Error::api("read the JobInstance"))?.into();
    }
}

/// Oldest attempt first, and each runner before its workers.
async fn sources(cluster: &Cluster, instance: &Instance) -> Result<Vec<Source>> {
    let own = ListParams::default().labels(&format!("{INSTANCE_LABEL}={}", instance.name));
    // A runner records its start, and even its end, before the kubelet has reported that it runs.
    let is_behind = |pod: &Pod| {
        let Some((attempt, None)) = parse_pod_name(&instance.spec.job, pod.metadata.name.as_ref()?) else {
            return None;
        };
        let execution = instance.status.executions.last().filter(|latest| latest.attempt == attempt)?;
        Some(execution.start_time.is_some() && pod.metadata.deletion_timestamp.is_none() && !has_started(pod))
    };
    let mut polls = 0..KUBELET_POLLS;
    let pods = loop {
        let pods = cluster.api::<Pod>().list(&own).await.map_err(Error::api("list the pods"))?;
        if !pods.iter().any(|pod| is_behind(pod) == Some(true)) || polls.next().is_none() {
            break pods;
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    };
    let source = |pod: &Pod| {
        let name = pod.name_any();
        let (attempt, worker) = parse_pod_name(&instance.spec.job, &name)?;
        Some(Source { attempt, worker: worker.map(str::to_owned), uid: pod.uid(), pod: name })
    };
    let mut sources: Vec<_> = pods.iter().filter(|pod| has_started(pod)).filter_map(source).collect();
    sources.sort();
    Ok(sources)
}

fn has_started(pod: &Pod) -> bool {
    let containers = pod.status.iter().flat_map(|status| status.container_statuses.iter().flatten());
    let mut states = containers.filter(|it| it.name == RUNNER_CONTAINER).filter_map(|it| it.state.as_ref());
    states.any(|state| state.running.is_some() || state.terminated.is_some())
}

async fn copy(cluster: &Cluster, source: Source, arguments: &Arguments) -> Result<()> {
    let params = LogParams {
        container: Some(RUNNER_CONTAINER.to_owned()),
        follow: arguments.follow,
        tail_lines: arguments.tail.map(i64::from),
        timestamps: arguments.timestamps,
        ..LogParams::default()
    };
    eprintln!("Attempt {}, pod {}", source.attempt, source.pod);
    match print(cluster, source, &params).await {
        // The pod or its node has gone, which must not hide the log of the one that replaces it.
        Err(Error::Other(cause)) if arguments.follow => {
            eprintln!("note: {}", printable(&cause, false));
            Ok(())
        }
        printed => printed,
    }
}

async fn print(cluster: &Cluster, source: Source, params: &LogParams) -> Result<()> {
    let mut log = pin!(cluster.api::<Pod>().log_stream(&source.pod, params).await.map_err(Error::api("read the log"))?);
    let prefix = source.worker.map_or(String::new(), |worker| format!("[{worker}] "));
    let broken = |error| Error::Other(format!("the log of {} broke off: {error}", source.pod));
    let mut line = Vec::new();
    while log.read_until(b'\n', &mut line).await.map_err(broken)? > 0 {
        std::io::stdout().write_all(&[prefix.as_bytes(), line.strip_suffix(b"\n").unwrap_or(&line), b"\n"].concat())?;
        line.clear();
    }
    Ok(())
}

fn no_log(instance: &Instance, attempt: u32) -> Error {
    let (name, summary) = (&instance.name, &instance.status.summary);
    Error::Other(match attempt {
        _ if attempt > summary.attempt => format!("{name} has no attempt {attempt}. It is {}", outcome(summary)),
        _ if attempt == summary.attempt && (summary.phase.is_active() || attempt == 0) => {
            format!("no runner of {name} has started; -f waits for one. It is {}", outcome(summary))
        }
        _ => format!(
            "attempt {attempt} of {name} has no log: its pod never started, or is gone. It is {}",
            outcome(summary)
        ),
    })
}
