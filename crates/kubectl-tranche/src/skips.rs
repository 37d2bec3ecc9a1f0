//! `kubectl tranche skips`.

use std::process::ExitCode;

use tranche_crds::InstanceId;
use tranche_repository::Execution;
use tranche_terminal::{SkipListing, table};

use crate::{
    Cluster, Error, Result,
    records::Records,
    selection::{Selection, current},
    target::Target,
};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    listing: SkipListing,
}

pub async fn run(cluster: &Cluster, Arguments { target, listing }: Arguments) -> Result<ExitCode> {
    let selection = target.find(cluster).await?;
    let never_ran = || match selection.exists() {
        true => Error::NotFound(format!("no such instance of the job {} has run", selection.job)),
        false => target.not_found(cluster),
    };
    let records = match Records::open(cluster).await {
        Err(Error::Forbidden { .. }) if !selection.exists() => return Err(never_ran()),
        Err(error @ Error::Forbidden { .. }) => return Err(with_counts(error, &selection)),
        records => records?.ok_or_else(never_ran)?,
    };
    let execution = latest_execution(cluster, &records, &selection).await?.ok_or_else(never_ran)?;
    if execution.is_pruned {
        return Err(Error::Other(format!("the skips of this instance of the job {} have been pruned", selection.job)));
    }
    listing.print(&execution, async |step, after| records.skips(execution.instance_id, step, after).await).await?;
    Ok(ExitCode::SUCCESS)
}

/// The records outlive the JobInstance and the job.
async fn latest_execution(cluster: &Cluster, records: &Records, selection: &Selection) -> Result<Option<Execution>> {
    let (selector, mut instances) = (&selection.selector, selection.selected()?);
    instances.retain(|instance| instance.status.summary.attempt > 0);
    let (key, run) = match (current(instances), selection.launch()) {
        (Some(instance), _) => (instance.key().unwrap_or_default().to_owned(), instance.run()),
        _ if selector.instance.is_some() => return Ok(None),
        (None, Ok(job)) if selector.is_given() || !job.spec.is_template() => {
            let key = job.parameters.key();
            let last = records.last_run(&selection.job, &key).await?;
            (key, selector.run.unwrap_or(last))
        }
        (None, _) => {
            let fits = |execution: &Execution| execution.matches(selector.run, &selector.parameters);
            return Ok(records.history(&selection.job).await?.into_iter().find(fits));
        }
    };
    let instance = InstanceId { namespace: cluster.namespace.clone(), job: selection.job.clone(), key, run };
    Ok(records.executions(&instance, 1).await?.pop())
}

/// What anyone who may read the status can be told.
fn with_counts(error: Error, selection: &Selection) -> Error {
    let Ok(instance) = selection.current() else { return error };
    let rows =
        instance.status.summary.steps.iter().map(|step| vec![step.name.clone(), step.counters.skipped.to_string()]);
    let (name, counts) = (&instance.name, table::render(["STEP", "SKIPPED"], rows));
    Error::Other(format!(
        "{error}\nSkipped records hold data, so without it you see only the counts of {name}:\n{counts}"
    ))
}
