//! `tranche prune`.

use std::{io::Write, process::ExitCode};

use jiff::{Timestamp, civil::Date, tz::TimeZone};
use tranche_repository::{Endpoint, Prune, Pruned};

use super::{Error, Result, repository};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Only this job: its name, or its manifest. By default all of the namespace's.
    job: Option<String>,
    /// Prunes what ended before this day begins in UTC (2027-01-31), or before this time (2027-01-31T06:00:00+01:00).
    #[arg(long, value_name = "DATE", value_parser = day_or_time)]
    before: Timestamp,
    #[command(flatten)]
    repository: repository::Arguments,
    /// Prunes every namespace.
    #[arg(short = 'A', long, conflicts_with_all = ["namespace", "job"])]
    all_namespaces: bool,
    /// The PostgreSQL URL of a job's connection, to remove the pruned instances' checkpoints there too.
    #[arg(long = "target", value_name = "URL")]
    targets: Vec<String>,
    /// Says what would be removed, and removes nothing.
    #[arg(long)]
    dry_run: bool,
}

pub(super) async fn run(arguments: Arguments) -> Result {
    let targets = arguments.targets.iter().map(|url| url.parse::<Endpoint>());
    let mut targets = targets.collect::<std::result::Result<Vec<_>, _>>()?;
    let (opened, job) = arguments.repository.open_for(arguments.job.as_deref().unwrap_or_default()).await?;
    let repository = &opened.repository;
    let namespaces = if arguments.all_namespaces { Vec::new() } else { vec![opened.namespace.clone()] };
    let prune = Prune { before: arguments.before, namespaces: &namespaces, job: arguments.job.and(Some(&job)) };
    let place = namespaces.first().map_or("all namespaces".to_owned(), |name| format!("namespace {name}"));
    let mut out = std::io::stdout();
    if arguments.dry_run {
        writeln!(out, "Would prune in {place}. {}", counts(&repository.prunable(&prune).await?))?;
        return Ok(ExitCode::SUCCESS);
    }
    if repository.own_namespace().await?.is_some() {
        return Err(Error::Other("a namespace's login may not remove records: use the operator's".to_owned()));
    }

    let mut pruned = repository.prune(&prune).await?;
    writeln!(out, "Pruned in {place}. {}", counts(&pruned))?;
    pruned.namespaces.extend(namespaces);
    for namespace in &pruned.namespaces {
        targets.push(repository.default_target(namespace).await?);
    }
    let mut rows = 0;
    for target in &targets {
        let failed = |error| Error::Other(format!("cannot remove the checkpoints at {target:?}: {error}"));
        rows += repository.prune_checkpoints(target).await.map_err(failed)?;
    }
    writeln!(out, "Rows of checkpoints: {rows}.")?;
    Ok(ExitCode::SUCCESS)
}

fn counts(Pruned { instances, executions, skips, .. }: &Pruned) -> String {
    format!("Instances: {instances}. Executions: {executions}. Skips: {skips}.")
}

fn day_or_time(text: &str) -> std::result::Result<Timestamp, &'static str> {
    // A date would also be read from the start of a time that lacks its offset.
    let day = || Date::strptime("%Y-%m-%d", text).ok().filter(|day| day.to_string() == text);
    let time = text.parse().ok().or_else(|| Some(day()?.to_zoned(TimeZone::UTC).ok()?.timestamp()));
    time.ok_or("expected a day such as 2027-01-31, or a time with its offset such as 2027-01-31T06:00:00Z")
}
