//! `kubectl tranche watch`.

use std::process::ExitCode;

use tranche_crds::{BatchJob, JobInstance};

use crate::{
    Cluster, Result,
    follow::{Follower, Until},
    report,
    screen::Screen,
    subject::{Subject, foremost},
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
    let mut subject = target.require(cluster).await?;
    if subject.spec.is_some() && subject.choice.instance.is_none() {
        // Just after `kubectl apply`, the status and the instances are still those of before.
        let answer = jobs.follow(&subject.job, Until::Answered).await?;
        if answer.is_overdue {
            return Ok(report.print(&[answer], false));
        }
        subject = target.require(cluster).await?;
    }
    let until = Until::AtRest(Screen::new(None));
    let end = match speaks_for_itself(&subject)? {
        true => jobs.follow(&subject.job, until).await?,
        false => instances.follow(&subject.foremost()?.name, until).await?,
    };
    Ok(report.print(&[end], true))
}

/// Only the job's status tells of a spec that is invalid, or that a completed instance has not run.
pub fn speaks_for_itself(subject: &Subject) -> Result<bool> {
    let is_shown = foremost(subject.meant()?).is_none_or(|it| Some(&it.name) == subject.status.instance.as_ref());
    Ok(match &subject.spec {
        Some(Ok(spec)) if !subject.choice.is_made() => !spec.is_template() && is_shown,
        Some(Err(_)) => !subject.choice.is_made(),
        _ => false,
    })
}
