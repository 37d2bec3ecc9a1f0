//! The worker pods of a partitioned step.

use serde_json::json;
use tranche_crds::{Phase, StepStatus};
use tranche_repository::StepRecord;

use super::{Action, World, check, decide};
use crate::watch::{PodReason, PodState};

/// A step with `pods: 3` has just started.
fn started() -> World {
    let mut world = World::new(json!({}));
    world.run();
    world.latest().spec["steps"][0]["partition"] = json!({"count": 4, "pods": 3});
    world.latest().places = 3;
    let status = StepStatus { name: "a".to_owned(), phase: Phase::Running, attempt: Some(1), ..StepStatus::default() };
    world.latest().steps.push(StepRecord { status, ..StepRecord::default() });
    world.observe();
    world
}

fn end_a_worker(world: &mut World, reason: &str, seconds_later: i64) {
    world.settle();
    (world.pod().state, world.pod().is_finished) = (PodState::Ended(PodReason::new(reason, None)), true);
    world.wait(seconds_later);
}

#[test]
fn workers_come_and_go_without_ending_the_execution() {
    check(
        started,
        &[
            ("they start with the step", |_| {}, "worker worker => Running Running"),
            ("one has just failed", |world| end_a_worker(world, "Error", 1), "=> Running Running"),
            (
                "one failed a while ago",
                |world| end_a_worker(world, "Error", 31),
                "delete-pod worker => Running Running",
            ),
            ("one has no work left", |world| end_a_worker(world, "Completed", 31), "=> Running Running"),
            (
                "the step ends before they start",
                |world| {
                    world.settle();
                    world.latest().steps[0].status.phase = Phase::Completed;
                },
                "delete-pod delete-pod => Running Running",
            ),
        ],
    );
}

#[test]
fn a_worker_runs_the_version_of_its_runner_after_an_upgrade() {
    let mut world = started();
    world.pod().runner_image = Some("tranche:0.1.0".to_owned());
    let image = |action: &Action<'_>| match action {
        Action::CreatePod { worker: Some(worker), .. } => worker.runner_image.clone(),
        _ => None,
    };
    assert_eq!(decide(&world.observed).actions.iter().filter_map(image).collect::<Vec<_>>(), ["tranche:0.1.0"; 2]);
}

#[test]
fn a_job_that_is_wider_than_a_limit_gets_fewer_workers() {
    let mut world = started();
    world.latest().places = 2;
    assert_eq!(world.settle(), "worker => Running Running");
}
