//! `kubectl tranche watch`.

use std::process::ExitCode;

use tranche_crds::{BatchJob, JobInstance};

use crate::{
    Cluster, Result,
    follow::{Follower, Until},
    progress::ProgressView,
    report,
    selection::{Selection, current},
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
    let mut selection = target.require(cluster).await?;
    if selection.spec.is_some() && selection.selector.instance.is_none() {
        // Just after `kubectl apply`, the status and the instances are still those of before.
        let answer = jobs.follow(&selection.job, Until::Observed).await?;
        if answer.is_timed_out {
            return Ok(report.print(&[answer], false));
        }
        selection = target.require(cluster).await?;
    }
    let until = Until::Finished(ProgressView::new(None));
    let end = match follows_job_status(&selection)? {
        true => jobs.follow(&selection.job, until).await?,
        false => instances.follow(&selection.current()?.name, until).await?,
    };
    Ok(report.print(&[end], true))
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
