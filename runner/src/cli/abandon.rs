//! `tranche abandon`.

use std::{io::Write, process::ExitCode};

use tranche_crds::{InstanceId, Phase};
use tranche_repository::Execution;

use super::{Error, Result, assignment, repository, table};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The job's name, or its manifest.
    job: String,
    #[command(flatten)]
    repository: repository::Arguments,
    /// Chooses the instance by a parameter.
    #[arg(short, long = "parameter", value_name = "NAME=VALUE", value_parser = assignment)]
    parameters: Vec<(String, String)>,
    /// Chooses the instance by its `run`.
    #[arg(long)]
    run: Option<u32>,
}

pub(super) async fn run(arguments: Arguments) -> Result {
    let (opened, job) = arguments.repository.open_for(&arguments.job).await?;
    let mut candidates = opened.repository.restartable(&opened.namespace, &job).await?;
    let parameters = arguments.parameters.into_iter().collect();
    candidates.retain(|execution| execution.matches(arguments.run, &parameters));
    let describe =
        |it: &Execution| table::printable(&format!("run {} {}", it.run, table::parameters(&it.parameters)), false);
    let chosen = match &candidates[..] {
        [chosen] => chosen,
        [] => {
            return Err(Error::Usage(format!(
                "job `{job}` has no such instance that has failed or was stopped. One whose runner was killed counts as running until it is run again"
            )));
        }
        several => {
            let list: Vec<_> = several.iter().take(20).map(describe).collect();
            let count = several.len();
            return Err(Error::Usage(format!(
                "there are {count} to abandon: choose with -p or --run\n{}",
                list.join("\n")
            )));
        }
    };
    opened.repository.abandon(chosen.id).await?;
    let instance = InstanceId { namespace: opened.namespace.clone(), job, key: chosen.key.clone(), run: chosen.run };
    if !opened.repository.executions(&instance, 1).await?.iter().all(|latest| latest.phase == Phase::Abandoned) {
        return Err(Error::Other("the instance has been restarted meanwhile, and is not abandoned".to_owned()));
    }
    writeln!(std::io::stdout(), "Abandoned {}. What it committed is kept.", describe(chosen).trim_end())?;
    Ok(ExitCode::SUCCESS)
}
