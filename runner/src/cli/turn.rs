//! What `tranche run` checks or waits for before it launches an instance.

use std::time::Duration;

use futures::future::try_join_all;
use tranche_crds::{BatchJobSpec, Explanation, InstanceId, Job, Phase, Summary, WaitKind, WaitingFor};
use tranche_repository::Repository;

use super::{Result, launch::close_if_dead};

/// Waits until the job's `concurrency` and its semaphore have room. A dead runner loses its place.
pub(super) async fn wait_for_turn(repository: &Repository, instance: &InstanceId, spec: &BatchJobSpec) -> Result<()> {
    let (mut has_warned, concurrency) = (false, spec.concurrency());
    loop {
        let mut running = repository.executions_of_job(&instance.namespace, &instance.job, &[], 1).await?;
        running.retain(|other| other.phase.is_active() && (&other.key, other.run) != (&instance.key, instance.run));
        let (holders, limit, what) = match &spec.semaphore {
            Some(semaphore) if running.len() < concurrency as usize => (
                repository.semaphore_holders(&instance.namespace, &semaphore.name).await?,
                semaphore.limit(),
                format!("the semaphore {}, whose limit is {}", semaphore.name, semaphore.limit()),
            ),
            _ => (
                running,
                concurrency,
                format!("another instance of this job to end, as `concurrency` is {concurrency}"),
            ),
        };
        if holders.len() < limit as usize {
            return Ok(());
        }
        if !std::mem::replace(&mut has_warned, true) {
            tracing::warn!("waiting for {what}");
        }
        try_join_all(holders.iter().map(|other| close_if_dead(repository, other))).await?;
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

/// The status of an instance whose `dependsOn` is not met. Nothing here would start those jobs, so it does not wait.
pub(super) async fn unmet_dependencies(repository: &Repository, namespace: &str, job: &Job) -> Result<Option<Summary>> {
    let mut waiting_for = Vec::new();
    for (index, entry) in job.spec.depends_on.iter().enumerate() {
        let at = |fault: tranche_model::Fault| fault.at(format!("spec.dependsOn[{index}]"));
        let other = repository.last_spec(namespace, &entry.job).await?;
        let Some(other) = other.and_then(|spec| serde_json::from_value::<BatchJobSpec>(spec).ok()) else {
            let parameters = entry.values(job).map_err(at)?;
            waiting_for.push(WaitingFor { parameters, ..WaitingFor::new(WaitKind::Job, Some(&entry.job)) });
            continue;
        };
        // The stored `run` is that of one instance, and says nothing of the others.
        let prerequisite = entry.resolve(job, &BatchJobSpec { run: None, ..other }).map_err(at)?;
        let latest = repository.latest_runs(namespace, &[&prerequisite]).await?.pop().flatten();
        if latest.is_none_or(|latest| latest.phase != Phase::Completed) {
            waiting_for.push(prerequisite.waiting_for());
        }
    }
    let names: Vec<_> = waiting_for.iter().map(ToString::to_string).collect();
    let cause = format!("Nothing ran: {} must complete first.", names.join(" and "));
    let explanation = Explanation::new(cause, "Run that with the same repository, and then this again.");
    Ok((!names.is_empty())
        .then(|| Summary { waiting_for, ..Summary::default() }.with_reason("WaitingForJob", explanation)))
}
