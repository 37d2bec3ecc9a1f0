//! `restart`, `stop` and `abandon`, and the writes of `start`: each writes a JobInstance, and reports what the operator makes of that.

use std::{process::ExitCode, time::Duration};

use futures::future::join_all;
use jiff::Timestamp;
use kube::{
    ResourceExt,
    api::{Patch, PatchParams, PostParams},
};
use serde_json::json;
use tranche_crds::{JobInstance, JobInstanceSpec, Phase, names::JOB_LABEL};

use crate::{
    Cluster, Error, PROGRAM, Result,
    decide::{self, Action, Verb, with_again},
    follow::{Follower, Until},
    history::or_absence,
    progress::ProgressView,
    report::{self, Report},
    selection::{Instance, Selection},
    target::Target,
};

/// How long the operator gets to answer, unless the user has asked to wait.
pub const OPERATOR_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    #[command(flatten)]
    target: Target,
    /// Takes every instance of the job that this applies to, or every one that -p chooses.
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    waiting: Waiting,
}

#[derive(clap::Args)]
pub struct Waiting {
    /// Shows the progress until the instance has ended or stopped.
    #[arg(short, long, visible_alias = "wait")]
    watch: bool,
    #[command(flatten)]
    report: report::Options,
}

pub async fn run(cluster: &Cluster, verb: Verb, Arguments { target, all, waiting }: Arguments) -> Result<ExitCode> {
    let selection = target.require(cluster).await?;
    let actions = or_absence(cluster, &selection, decide::control(&selection, verb, all)).await?;
    if actions.is_empty() {
        eprintln!("The job {} has no instance to {}.", selection.job, verb.name());
    }
    perform(cluster, &selection, actions, &waiting).await
}

/// Writes in order, so that the oldest instance restarts first, and then follows them all at once.
pub async fn perform(
    cluster: &Cluster,
    selection: &Selection,
    actions: Vec<Action<'_>>,
    waiting: &Waiting,
) -> Result<ExitCode> {
    let (mut reports, mut written, is_alone) = (Vec::new(), Vec::new(), actions.len() == 1);
    for action in actions {
        match action {
            Action::Leave(instance, refusal) => reports.push(Report::refused(selection, instance, refusal)),
            Action::Done(entry) => reports.push(Report::of_entry(&selection.job, &entry)),
            Action::Create { name, spec } => written.push((create(cluster, &name, spec).await?, None)),
            Action::Edit(instance, verb) => written.push((edit(cluster, instance, verb).await?, Some(verb))),
        }
    }
    written.iter().filter_map(|(_, verb)| note(selection, *verb)).take(1).for_each(|note| eprintln!("note: {note}"));
    let follower =
        Follower::of::<JobInstance>(cluster, waiting.report.timeout.or((!waiting.watch).then_some(OPERATOR_TIMEOUT)));
    let follow = async |(name, verb): &(String, Option<Verb>)| {
        let until = if waiting.watch {
            Until::Finished(ProgressView::new((!is_alone).then_some(name)))
        } else {
            Until::Observed
        };
        let mut report = follower.follow(name, until).await?;
        let summary = &mut report.status.summary;
        let is_meant_to_end = matches!(verb, Some(Verb::Stop | Verb::Abandon));
        if *verb == Some(Verb::Abandon) && summary.phase == Phase::Completed {
            summary.message += " It completed before it could be abandoned.";
            report.code = 2;
        } else if !report.is_timed_out && (is_meant_to_end || summary.phase.is_active()) {
            report.code = 0;
        } else if summary.phase == Phase::Completed {
            summary.message = with_again(&summary.message);
        }
        Ok::<_, Error>(report)
    };
    let mut errors = Vec::new();
    for report in join_all(written.iter().map(follow)).await {
        match report {
            Ok(report) => reports.push(report),
            Err(error) => errors.push(error),
        }
    }
    // One instance's error must hide neither the outcome nor the error of another.
    let code = waiting.report.print(&reports, waiting.watch);
    match errors.len() {
        0 => Ok(code),
        1 => Err(errors.remove(0)),
        _ => Err(Error::Other(errors.iter().map(Error::to_string).collect::<Vec<_>>().join("\n"))),
    }
}

/// What the user might not expect.
fn note(selection: &Selection, verb: Option<Verb>) -> Option<&'static str> {
    let spec = selection.valid_spec()?;
    match verb {
        None if !spec.is_template() => Some("the BatchJob's own status goes on showing the instance of its manifest."),
        Some(Verb::Stop) if spec.restartable == Some(false) => Some("`restartable` is false, so it cannot be resumed."),
        Some(Verb::Stop) if spec.schedule.is_some() => {
            Some("the schedule goes on. `suspend: true` on the job halts it.")
        }
        _ => None,
    }
}

async fn create(cluster: &Cluster, name: &str, spec: JobInstanceSpec) -> Result<String> {
    let mut instance = JobInstance::new(name, spec.clone());
    instance.labels_mut().insert(JOB_LABEL.to_owned(), spec.job);
    let params = PostParams { field_manager: Some(PROGRAM.to_owned()), ..PostParams::default() };
    match cluster.api::<JobInstance>().create(&params, &instance).await {
        // Its name follows from the work, so someone has just asked for the same.
        Err(kube::Error::Api(status)) if status.is_already_exists() => eprintln!("jobinstance/{name} exists already"),
        created => {
            created.map(|_| eprintln!("jobinstance/{name} created")).map_err(Error::api("create a JobInstance"))?
        }
    }
    Ok(name.to_owned())
}

async fn edit(cluster: &Cluster, instance: &Instance, verb: Verb) -> Result<String> {
    let spec = match verb {
        Verb::Restart => json!({"suspend": null, "restartToken": Timestamp::now()}),
        Verb::Stop => json!({"suspend": true}),
        Verb::Abandon => json!({"abandon": true}),
    };
    let params = PatchParams { field_manager: Some(PROGRAM.to_owned()), ..PatchParams::default() };
    let patched =
        cluster.api::<JobInstance>().patch(&instance.name, &params, &Patch::Merge(json!({"spec": spec}))).await;
    patched.map_err(Error::api("change the JobInstance"))?;
    eprintln!("jobinstance/{}: {} requested", instance.name, verb.name());
    Ok(instance.name.clone())
}
