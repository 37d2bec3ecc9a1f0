//! The extra pods of a step with `partition.pods`. They only speed it up: the runner takes over whatever they leave, so
//! nothing that happens to one ends the execution.

use jiff::SignedDuration;
use tranche_crds::{BatchJobSpec, Phase};
use tranche_repository::Execution;

use super::plan::{Action, Plan, WorkerPod};
use crate::{
    names::runner_pod_name,
    observe::Observed,
    watch::{Meta, PodState},
};

/// How old a worker pod that has failed must be before another takes its place.
const REPLACE_AFTER: SignedDuration = SignedDuration::from_secs(30);

pub fn plan_workers<'a>(
    observed: &'a Observed,
    execution: &'a Execution,
    spec: &'a BatchJobSpec,
    instance: &'a Meta,
    plan: &mut Plan<'a>,
) {
    let runner = runner_pod_name(execution);
    let image = observed.pods.iter().find(|pod| pod.meta.name == runner).and_then(|pod| pod.runner_image.as_deref());
    let wanted = wanted(execution, spec, image);
    let pods = observed.pods.iter().filter(|pod| pod.execution == Some(execution.id) && pod.meta.name != runner);
    for pod in pods.filter(|pod| !pod.meta.is_deleting) {
        let is_wanted = wanted.iter().any(|worker| worker.name == pod.meta.name);
        let is_obsolete = match &pod.state {
            // One that is at work ends by itself, at a chunk boundary.
            PodState::Running { .. } => false,
            PodState::Starting(_) => !is_wanted,
            PodState::Ended(end) if end.reason == "Completed" => !is_wanted && !pod.is_finished,
            PodState::Ended(_) => is_wanted && plan.is_due_or_wake(pod.meta.created + REPLACE_AFTER, observed.now),
        };
        if is_obsolete {
            plan.actions.push(Action::DeletePod(&pod.meta));
        }
    }
    for worker in wanted.into_iter().filter(|worker| !observed.pods.iter().any(|pod| pod.meta.name == worker.name)) {
        if plan.may_create_or_wake(observed, &worker.name) {
            plan.actions.push(Action::CreatePod { instance, execution, spec, worker: Some(worker) });
        }
    }
}

fn wanted(execution: &Execution, spec: &BatchJobSpec, runner_image: Option<&str>) -> Vec<WorkerPod> {
    let is_running = |name: &str| {
        let status = execution.step(name).map(|record| (record.status.phase, record.status.attempt));
        execution.phase == Phase::Running && status == Some((Phase::Running, Some(execution.attempt)))
    };
    let mut workers = Vec::new();
    for (index, step) in spec.steps.iter().enumerate().filter(|(_, step)| is_running(&step.name)) {
        let worker = |number| WorkerPod {
            name: format!("{}-w{index}-{number}", runner_pod_name(execution)),
            step: step.name.clone(),
            runner_image: runner_image.map(str::to_owned),
        };
        workers.extend((1..step.partition.as_ref().and_then(|partition| partition.pods).unwrap_or(1)).map(worker));
    }
    workers.truncate(execution.places.saturating_sub(1) as usize);
    workers
}
