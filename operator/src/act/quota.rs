//! Makes room under a quota on `count/pods`, which also counts the finished pods that are kept for their logs.

use std::{collections::HashSet, time::Duration};

use k8s_openapi::api::core::v1::Pod;

use super::api::{delete_params, was_current};
use crate::{context::Context, error::Error, watch::PodState};

/// About how long Kubernetes takes to count a quota again. If it takes longer, the pod is tried again later.
pub const RECOUNT: Duration = Duration::from_millis(500);

/// Whether the API server's message is that of such a quota. A quota on `pods` leaves finished ones out.
pub fn counts_finished_pods(refusal: &str) -> bool {
    refusal.contains("exceeded quota") && refusal.contains("count/pods")
}

/// Deletes the namespace's oldest finished runner pod, one that ended well if there is any. False if there is none.
pub async fn delete_finished_pod(context: &Context, namespace: &str) -> Result<bool, Error> {
    let mut pods = context.cache.pods.all();
    pods.retain(|pod| pod.job.namespace == namespace && pod.is_finished && !pod.meta.is_deleting);
    // The pod of an execution that is not closed yet is all that tells why its runner died.
    let active = context.repository.heartbeats().await.map_err(Error::repository("read the heartbeats"))?;
    let active: HashSet<_> = active.executions.iter().map(|it| it.execution).collect();
    let spare = pods.iter().filter(|pod| pod.execution.is_some_and(|execution| !active.contains(&execution)));
    let has_failed = |state: &PodState| !matches!(state, PodState::Ended(end) if end.reason == "Completed");
    let Some(pod) = spare.min_by_key(|pod| (has_failed(&pod.state), pod.meta.created)) else { return Ok(false) };
    let deleted = context.api::<Pod>(namespace).delete(&pod.meta.name, &delete_params(&pod.meta)).await;
    was_current(deleted, "delete a pod")?;
    tracing::info!(namespace, pod = pod.meta.name, "deleted a finished pod, to make room under a quota");
    context.cache.pods.wait_for_change(&pod.meta.uid, Some(&pod.meta.version)).await;
    Ok(true)
}
