//! `dependsOn`, the limits that jobs share, and `autoRestart`.

use serde_json::json;
use tranche_crds::{Phase, WaitKind, WaitingFor};
use tranche_repository::Ending;

use super::{World, check};
use crate::{
    limits::Room,
    observe::{Broken, BrokenKind, Unmet},
    watch::{PodReason, PodState},
};

/// A job whose JobInstance exists, and has had no room so far.
fn queued(spec: serde_json::Value) -> World {
    let mut world = World::new(spec);
    world.records().room = Room { launches: 0, limit: WaitKind::MaxRunning };
    assert_eq!(world.settle(), "instance() => Pending Queued");
    world.records().room = Room::default();
    world
}

impl World {
    fn depend(&mut self, unmet: Result<Phase, BrokenKind>) {
        let instance = WaitingFor::new(WaitKind::Job, Some("other"));
        let unmet =
            unmet.map(|phase| vec![Unmet { instance, phase }]).map_err(|kind| Broken { job: "other".into(), kind });
        let uid = self.observed.instances[0].meta.uid.clone();
        self.records().dependencies.unmet.insert(uid, unmet);
    }

    fn fail_for(&mut self, reason: &str) {
        self.run();
        let id = self.latest().id;
        self.close(id, Ending::new(Phase::Failed, reason, "No file is there."));
        self.pod().is_finished = true;
    }

    fn lose_to(&mut self, reason: &str) {
        self.wait(60);
        self.run();
        self.pod().state = PodState::Ended(PodReason::new(reason, None));
        self.pod().is_finished = true;
        self.settle();
    }
}

#[test]
fn an_instance_gets_no_pod_until_what_it_depends_on_has_completed() {
    check(
        || queued(json!({})),
        &[
            ("it runs", |world| world.depend(Ok(Phase::Running)), "=> Pending WaitingForJob"),
            ("it has failed", |world| world.depend(Ok(Phase::Failed)), "=> Pending DependencyFailed"),
            ("it was abandoned", |world| world.depend(Ok(Phase::Abandoned)), "=> Pending DependencyWillNotRun"),
            ("it was passed over", |world| world.depend(Ok(Phase::Omitted)), "=> Pending DependencyWillNotRun"),
            ("no such job", |world| world.depend(Err(BrokenKind::NotFound)), "=> Pending DependencyNotFound"),
            ("a cycle", |world| world.depend(Err(BrokenKind::Cycle(Vec::new()))), "=> Pending DependencyCycle"),
            ("it has completed", |_| {}, "launch(1,Requested) pod => Pending Starting"),
            (
                "a lost runner is replaced whatever has happened to it",
                |world| {
                    world.run();
                    world.depend(Ok(Phase::Running));
                    world.observed.pods.clear();
                },
                "close(PodDeleted) launch(2,Resumed) pod => Pending Resuming",
            ),
        ],
    );
}

#[test]
fn a_template_says_that_its_dependency_is_broken_before_it_has_an_instance() {
    let mut world = World::new(json!({"manual": true}));
    world.records().dependencies.broken = Some(Broken { job: "other".to_owned(), kind: BrokenKind::NotFound });
    assert_eq!(world.settle(), "=> Pending DependencyNotFound");
    assert!(world.job().status.conditions.iter().any(|it| it.type_ == "Stalled" && it.status == "True"));
}

#[test]
fn the_status_names_the_limit_until_the_instance_starts_or_is_abandoned() {
    let start = || {
        let mut world = queued(json!({"semaphore": {"name": "warehouse", "limit": 4}}));
        world.records().room = Room { launches: 0, limit: WaitKind::Semaphore };
        world.settle();
        world
    };
    let mut world = start();
    assert_eq!(json!(world.job().status)["waitingFor"], json!([{"kind": "Semaphore", "name": "warehouse"}]));
    world.records().room = Room::default();
    world.settle();
    assert_eq!(world.job().status.summary.waiting_for, []);

    let mut world = start();
    world.observed.instances[0].spec.as_mut().unwrap().abandon = Some(true);
    assert!(world.settle().ends_with("=> Abandoned Abandoned"));
}

#[test]
fn auto_restart_restarts_for_its_reasons_after_its_pause_and_up_to_its_limit() {
    fn exhaust(world: &mut World) {
        for _ in 0..2 {
            world.fail_for("InputMissing");
            world.wait(600);
        }
        world.fail_for("InputMissing");
        world.wait(600);
    }
    let policy = json!({"reasons": ["InputMissing", "BackoffLimitExceeded"], "every": "10m", "limit": 2});
    check(
        || World::new(json!({"autoRestart": policy, "backoffLimit": 0})),
        &[
            ("another reason", |world| world.fail_for("BadRecord"), "arm => Failed BadRecord"),
            (
                "too early",
                |world| {
                    world.fail_for("InputMissing");
                    world.wait(599);
                },
                "arm => Pending RestartScheduled",
            ),
            (
                "in time",
                |world| {
                    world.fail_for("InputMissing");
                    world.wait(600);
                },
                "launch(2,Requested) pod => Pending Starting",
            ),
            (
                "a person does not wait for it",
                |world| {
                    world.fail_for("InputMissing");
                    world.settle();
                    world.reapply();
                },
                "launch(2,Requested) pod => Pending Starting",
            ),
            ("past the limit", exhaust, "arm => Failed InputMissing"),
            (
                "a person's restart starts the count again",
                |world| {
                    exhaust(world);
                    world.edit("restartToken", json!("1"));
                    world.fail_for("InputMissing");
                },
                "arm => Pending RestartScheduled",
            ),
            ("lost runners", |world| world.lose_to("OOMKilled"), "=> Pending RestartScheduled"),
        ],
    );
}

#[test]
fn repeated_losses_are_explained_by_their_most_frequent_cause() {
    let mut world = World::new(json!({}));
    ["OOMKilled", "OOMKilled", "OOMKilled", "Evicted"].into_iter().for_each(|reason| world.lose_to(reason));
    let summary = &world.job().status.summary;
    assert!(summary.message.contains("(OutOfMemory, OutOfMemory, OutOfMemory, PodFailed)"), "{}", summary.message);
    assert!(summary.remedy.as_ref().unwrap().starts_with("Raise `pod.resources.limits.memory`"));
}

#[test]
fn a_runner_that_the_repository_has_no_room_for_is_not_said_to_wait_for_its_pod() {
    let mut world = World::new(json!({}));
    world.settle();
    world.pod().state = PodState::Running { since: world.observed.now };
    world.records().liveness.is_full = true;
    world.wait(5);
    assert_eq!(world.settle(), "=> Pending Connecting");
}
