//! `kubectl tranche watch`.

use std::process::ExitCode;

use jiff::Timestamp;
use tranche_crds::{Attention, BatchJob, BatchJobSpec, JobInstance, JobStatus, Phase};
use tranche_repository::Outcome;

use crate::{
    Cluster, Error, Result,
    follow::{Follower, Until},
    history::{absence, absent_entry},
    progress::ProgressView,
    report::{self, Report},
    selection::{Instance, Selection, current},
    target::Target,
};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    report: report::Options,
}

pub async fn run(cluster: &Cluster, Arguments { target, report }: Arguments) -> Result<ExitCode> {
    let (jobs, instances) =
        (Follower::of::<BatchJob>(cluster, report.timeout), Follower::of::<JobInstance>(cluster, report.timeout));
    let started = Timestamp::now();
    let mut selection = target.require(cluster).await?;
    if selection.spec.is_some() && selection.selector.instance.is_none() {
        // Just after `kubectl apply`, the status and the instances are still those of before.
        let answer = jobs.follow(&selection.job, Until::Observed).await?;
        if answer.is_timed_out {
            return Ok(report.print(&[answer], false));
        }
        selection = target.require(cluster).await?;
    }
    let finished = || Until::Finished(ProgressView::new(None));
    if follows_job_status(&selection)? {
        return Ok(report.print(&[jobs.follow(&selection.job, finished()).await?], true));
    }
    let is_whole = !selection.selector.is_given() && selection.valid_spec().is_some_and(BatchJobSpec::is_template);
    let mut end = match selection.current() {
        Ok(instance) => instances.follow(&instance.name, finished()).await?,
        Err(_) if is_whole && needs_person(&selection.status) => {
            Report::new("batchjob", &selection.job, selection.status.clone())
        }
        Err(error) => match absent_entry(cluster, &selection).await {
            Some(entry) if entry.outcome == Outcome::Completed => Report::of_entry(&selection.job, &entry),
            Some(entry) => return Err(Error::NotFound(absence(&selection.job, &entry))),
            None => return Err(error),
        },
    };
    while is_whole && !end.is_timed_out {
        selection = target.require(cluster).await?;
        let Some(next) = next_to_watch(&selection, started) else { break };
        end = instances.follow(&next.name, finished()).await?;
    }
    // The job's status is written after those of its instances, and may still count one that has just completed.
    let is_still_so = |worst: &Attention| {
        selection.instances.iter().all(|it| Some(&it.name) != worst.instance.as_ref() || it.phase() == worst.phase)
    };
    if is_whole
        && end.code == 0
        && needs_person(&selection.status)
        && selection.status.attention.first().is_none_or(is_still_so)
    {
        end = Report::new("batchjob", &selection.job, selection.status.clone());
    }
    Ok(report.print(&[end], true))
}

fn needs_person(status: &JobStatus) -> bool {
    matches!(status.summary.phase, Phase::Failed | Phase::Stopped)
}

/// Of the work that a template had at `started`, the instance to follow next. What waits for a person never ends.
pub fn next_to_watch(selection: &Selection, started: Timestamp) -> Option<&Instance> {
    let was_there =
        |it: &&Instance| it.status.scheduled_time.as_ref().map_or(it.created, |time| time.0.min(it.created)) <= started;
    let is_under_way = |it: &&Instance| it.phase().is_active() && it.status.summary.reason != "HeldBack";
    current(selection.instances.iter().filter(was_there).filter(is_under_way).collect())
}

/// Whether to follow the BatchJob. Only its status reports an invalid spec, or that a completed instance was not rerun.
pub fn follows_job_status(selection: &Selection) -> Result<bool> {
    let is_shown = current(selection.selected()?).is_none_or(|it| Some(&it.name) == selection.status.instance.as_ref());
    Ok(match &selection.spec {
        Some(Ok(spec)) if !selection.selector.is_given() => !spec.is_template() && is_shown,
        Some(Err(_)) => !selection.selector.is_given(),
        _ => false,
    })
}
