//! What a pod's status says about the runner in it. Other containers, such as an injected sidecar, do not count.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{ContainerStateTerminated, Pod, PodSpec, PodStatus};
use kube::ResourceExt;
use uuid::Uuid;

use super::table::{Entry, Meta};
use crate::names::{
    EXECUTION_LABEL, INSTALL_CONTAINER, INSTANCE_LABEL, JOB_LABEL, JobKey, NO_EXECUTION, NOTIFIER_LABEL,
    RUNNER_CONTAINER, WATCHER_LABEL,
};

/// Why a pod has not started, or has ended, as Kubernetes reports it.
#[derive(Clone, Debug, PartialEq)]
pub struct PodReason {
    pub reason: String,
    pub message: String,
}

impl PodReason {
    pub fn new(reason: &str, message: Option<&str>) -> Self {
        Self { reason: reason.to_owned(), message: message.unwrap_or(reason).trim().trim_end_matches('.').to_owned() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum PodState {
    Starting(Option<PodReason>),
    Running { since: Timestamp },
    Ended(PodReason),
}

impl Default for PodState {
    fn default() -> Self {
        Self::Starting(None)
    }
}

#[derive(Clone, Debug, Default)]
pub struct RunnerPod {
    pub job: JobKey,
    pub meta: Meta,
    pub execution: Option<Uuid>,
    /// The name of its JobInstance.
    pub instance: String,
    pub has_node: bool,
    /// Of an inbox's watcher: the digest of what it was made from.
    pub watcher: Option<String>,
    /// The same of a notifier.
    pub notifier: Option<String>,
    /// The image that its runner comes from.
    pub runner_image: Option<String>,
    pub state: PodState,
    /// Whether all of its containers have ended.
    pub is_finished: bool,
}

impl RunnerPod {
    pub fn new(pod: &Pod) -> Self {
        let label = |key| pod.labels().get(key).cloned().unwrap_or_default();
        let digest = |key| pod.labels().get(key).filter(|_| label(EXECUTION_LABEL) == NO_EXECUTION).cloned();
        let status = pod.status.as_ref();
        let is_finished = matches!(status.and_then(|status| status.phase.as_deref()), Some("Succeeded" | "Failed"));
        Self {
            job: JobKey { namespace: pod.namespace().unwrap_or_default(), name: label(JOB_LABEL) },
            meta: (&pod.metadata).into(),
            execution: label(EXECUTION_LABEL).parse().ok(),
            watcher: digest(WATCHER_LABEL),
            notifier: digest(NOTIFIER_LABEL),
            instance: label(INSTANCE_LABEL),
            has_node: pod.spec.as_ref().is_some_and(|spec| spec.node_name.is_some()),
            runner_image: pod.spec.as_ref().and_then(runner_image),
            state: status.map_or(PodState::Starting(None), |status| state(status, is_finished)),
            is_finished,
        }
    }
}

fn runner_image(spec: &PodSpec) -> Option<String> {
    let mut containers = spec.init_containers.iter().flatten().chain(&spec.containers);
    containers.find(|container| [INSTALL_CONTAINER, RUNNER_CONTAINER].contains(&container.name.as_str()))?.image.clone()
}

fn state(status: &PodStatus, is_finished: bool) -> PodState {
    if let (true, Some(reason)) = (is_finished, &status.reason) {
        return PodState::Ended(PodReason::new(reason, status.message.as_deref()));
    }
    let containers = status.init_container_statuses.iter().chain(&status.container_statuses).flatten();
    let mut pod_reason = None;
    for (name, state) in containers.filter_map(|container| Some((container.name.as_str(), container.state.as_ref()?))) {
        match (name, &state.terminated, &state.running) {
            (RUNNER_CONTAINER, Some(end), _) => return PodState::Ended(exit(end)),
            (INSTALL_CONTAINER, Some(end), _) if end.exit_code != 0 => return PodState::Ended(exit(end)),
            (RUNNER_CONTAINER, _, Some(running)) => {
                return PodState::Running { since: running.started_at.as_ref().map(|time| time.0).unwrap_or_default() };
            }
            _ => {}
        }
        pod_reason = pod_reason.or_else(|| {
            let waiting = state.waiting.as_ref()?;
            let reason = waiting
                .reason
                .as_deref()
                .filter(|&reason| !matches!(reason, "ContainerCreating" | "PodInitializing"))?;
            Some(PodReason::new(reason, waiting.message.as_deref()))
        });
    }
    if is_finished {
        let failed = status.init_container_statuses.iter().flatten().rev().find_map(|container| {
            let end = container.state.as_ref()?.terminated.as_ref().filter(|end| end.exit_code != 0)?;
            Some(format!("its init container {} exited with code {}", container.name, end.exit_code))
        });
        return PodState::Ended(PodReason::new(
            "Error",
            failed.as_deref().or(Some("it ended before the runner started")),
        ));
    }
    let mut conditions = status.conditions.iter().flatten();
    let unscheduled = conditions.find(|condition| condition.type_ == "PodScheduled" && condition.status == "False");
    PodState::Starting(pod_reason.or_else(|| Some(PodReason::new("Unschedulable", unscheduled?.message.as_deref()))))
}

fn exit(end: &ContainerStateTerminated) -> PodReason {
    match end.reason.as_deref().unwrap_or("Error") {
        reason @ ("StartError" | "ContainerCannotRun") => PodReason::new(reason, end.message.as_deref()),
        // Any other message was written inside the container, and may quote the user's data.
        reason => PodReason::new(reason, Some(&format!("the runner exited with code {}", end.exit_code))),
    }
}

impl Entry for RunnerPod {
    fn job(&self) -> &JobKey {
        &self.job
    }

    fn meta(&self) -> &Meta {
        &self.meta
    }

    fn needs_reconcile(&self, old: &Self) -> bool {
        (&self.state, self.is_finished, self.meta.is_deleting) != (&old.state, old.is_finished, old.meta.is_deleting)
            || self.has_node != old.has_node
    }
}
