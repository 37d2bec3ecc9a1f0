//! The extra pods of a step with `partition.pods`. They only speed it up: the runner takes over whatever they leave, so
//! nothing that happens to one ends the execution.

use jiff::SignedDuration;
use tranche_crds::Phase;
use tranche_repository::Execution;

use super::{Action, Plan, REFUSAL_RETRY};
use crate::{
    names::runner_pod_name,
    observe::Observed,
    watch::{Meta, PodState},
};

/// How old a worker pod that has failed must be before another takes its place.
const REPLACEMENT: SignedDuration = SignedDuration::from_secs(30);

/// A pod that helps with a step's partitions.
#[derive(Clone, Debug)]
pub struct Worker {
    pub name: String,
    pub step: String,
    /// That of the execution's runner. It shares checkpoints with its workers, so an upgrade must not come between them.
    pub runner_image: Option<String>,
}

pub fn tend<'a>(seen: &'a Observed, execution: &'a Execution, instance: &'a Meta, plan: &mut Plan<'a>) {
    let runner = runner_pod_name(execution);
    let image = seen.pods.iter().find(|pod| pod.meta.name == runner).and_then(|pod| pod.runner_image.as_deref());
    let wanted = wanted(execution, image);
    let pods = seen.pods.iter().filter(|pod| pod.execution == Some(execution.id) && pod.meta.name != runner);
    for pod in pods.filter(|pod| !pod.meta.is_deleting) {
        let is_wanted = wanted.iter().any(|worker| worker.name == pod.meta.name);
        let is_spent = match &pod.state {
            // One that is at work ends by itself, at a chunk boundary.
            PodState::Running { .. } => false,
            PodState::Starting(_) => !is_wanted,
            PodState::Ended(end) if end.reason == "Completed" => !is_wanted && !pod.is_finished,
            PodState::Ended(_) => is_wanted && plan.is_due(pod.meta.created + REPLACEMENT, seen.now),
        };
        if is_spent {
            plan.actions.push(Action::DeletePod(&pod.meta));
        }
    }
    for worker in wanted.into_iter().filter(|worker| !seen.pods.iter().any(|pod| pod.meta.name == worker.name)) {
        if seen.refusals.get(&worker.name).is_none_or(|refusal| plan.is_due(refusal.at + REFUSAL_RETRY, seen.now)) {
            plan.actions.push(Action::CreatePod { instance, execution, worker: Some(worker) });
        }
    }
}

fn wanted(execution: &Execution, runner_image: Option<&str>) -> Vec<Worker> {
    let is_running = |name: &str| {
        let status = execution.step(name).map(|record| (record.status.phase, record.status.attempt));
        execution.phase == Phase::Running && status == Some((Phase::Running, Some(execution.attempt)))
    };
    let mut workers = Vec::new();
    for (index, step) in execution.spec["steps"].as_array().into_iter().flatten().enumerate() {
        let Some(name) = step["name"].as_str().filter(|name| is_running(name)) else { continue };
        let worker = |number| Worker {
            name: format!("{}-w{index}-{number}", runner_pod_name(execution)),
            step: name.to_owned(),
            runner_image: runner_image.map(str::to_owned),
        };
        workers.extend((1..step["partition"]["pods"].as_u64().unwrap_or(1)).map(worker));
    }
    workers
}
