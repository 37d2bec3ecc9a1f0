//! `tranche skips`.

use std::process::ExitCode;

use tranche_terminal::SkipListing;

use super::{Error, Result, assignment, history::never_ran, repository};

/// How far back to look for the instance that the options describe.
const SEARCHED_EXECUTIONS: u32 = 1_000;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The job's name, or its manifest.
    job: String,
    #[command(flatten)]
    repository: repository::Arguments,
    /// Chooses the instance by a parameter. By default it is the one that ran last.
    #[arg(short, long = "parameter", value_name = "NAME=VALUE", value_parser = assignment)]
    parameters: Vec<(String, String)>,
    /// Chooses the instance by its `run`.
    #[arg(long)]
    run: Option<u32>,
    #[command(flatten)]
    listing: SkipListing,
}

pub(super) async fn run(arguments: Arguments) -> Result {
    let (opened, job) = arguments.repository.open_for(&arguments.job).await?;
    let is_filtered = arguments.run.is_some() || !arguments.parameters.is_empty();
    let history =
        opened.repository.history(&opened.namespace, &job, if is_filtered { SEARCHED_EXECUTIONS } else { 1 }).await?;
    let parameters = arguments.parameters.into_iter().collect();
    let matching = || history.iter().filter(|execution| execution.matches(arguments.run, &parameters));
    // The same -p means what it does to `run`, if that instance has run.
    let execution =
        matching().find(|it| !parameters.is_empty() && it.is_launched_by(&parameters)).or(matching().next());
    let execution = execution.ok_or_else(|| never_ran(&job, &opened.namespace))?;
    let page =
        async |step: &str, after| Ok::<_, Error>(opened.repository.skips(execution.instance_id, step, after).await?);
    arguments.listing.print(execution, page).await?;
    Ok(ExitCode::SUCCESS)
}
