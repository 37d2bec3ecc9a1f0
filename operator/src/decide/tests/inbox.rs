//! An inbox has one watcher, and each arrival one instance.

use tranche_model::Parameters;
use tranche_repository::{Arrival, WatcherRecord, WatcherReport};

use super::*;
use crate::watch::PodReason;

fn unwatched() -> World {
    let inbox = json!({"path": "s3://bucket/*.csv", "parameter": "file"});
    let mut world = World::new(json!({"parameters": [{"name": "file"}], "inbox": inbox, "historyLimit": 0}));
    world.edit("steps", json!([{"name": "a", "command": ["load", "$(params.file)"]}]));
    world
}

fn watched() -> World {
    let mut world = unwatched();
    assert_eq!(world.settle(), "watcher => Pending WatcherStarting");
    watcher(&mut world).state = PodState::Running { since: world.observed.now };
    let (watcher, report) =
        (watcher(&mut world).meta.uid.clone(), WatcherReport { has_looked: true, ..WatcherReport::default() });
    world.records().watcher = Some(WatcherRecord { watcher, age: 0, report });
    assert_eq!(world.settle(), "=> Idle Idle");
    world
}

fn watcher(world: &mut World) -> &mut RunnerPod {
    world.observed.watchers.last_mut().unwrap()
}

fn record(world: &mut World) -> &mut WatcherRecord {
    world.records().watcher.as_mut().unwrap()
}

fn silence(world: &mut World, seconds: i64) {
    world.wait(seconds);
    record(world).age = seconds;
}

fn kill(world: &mut World) {
    watcher(world).state = PodState::Ended(PodReason::new("Error", None));
}

fn arrive(world: &mut World, path: &str, run: u32) {
    let (parameters, arrivals) = ([("file".to_owned(), path.to_owned())].into(), &mut world.records().arrivals);
    let (id, key) = (arrivals.len() as i64 + 1, Parameters::key_of(&parameters));
    arrivals.push(Arrival { id, path: path.to_owned(), parameters, key, run, ..Arrival::default() });
}

fn holds(world: &mut World, kind: &str) -> bool {
    world.settle();
    world.job().status.conditions.iter().any(|condition| condition.type_ == kind && condition.status == "True")
}

#[test]
#[rustfmt::skip]
fn one_watcher_is_kept_alive_and_its_trouble_shows() {
    check(watched, &[
        ("time passes", |w| w.wait(3600), "=> Idle Idle"),
        ("a setting that it does not use", |w| w.edit("concurrency", json!(2)), "=> Idle Idle"),
        ("its path", |w| w.edit("inbox", json!({"path": "s3://b/*", "parameter": "file"})), "delete-pod watcher => Pending WatcherStarting"),
        ("an upgrade", |w| w.observed.runner_image += "2", "delete-pod watcher => Pending WatcherStarting"),
        ("suspended", |w| w.edit("suspend", json!(true)), "delete-pod => Stopped Suspended"),
        ("invalid", |w| w.edit("manual", json!(true)), "delete-pod => Failed InvalidSpec"),
        ("the job is deleted", |w| w.observed.job = None, "delete-pod"),
        ("it is deleted", |w| watcher(w).meta.is_deleting = true, "watcher => Pending WatcherStarting"),
        ("there are two", |w| { let mut twin = watcher(w).clone(); twin.meta.uid += "b"; w.observed.watchers.insert(0, twin) }, "delete-pod => Idle Idle"),
        ("it dies at once", kill, "=> Failed WatcherLost"),
        ("it dies later", |w| { w.wait(15); kill(w) }, "delete-pod watcher => Pending WatcherStarting"),
        ("it is silent", |w| silence(w, 20), "=> Failed WatcherLost"),
        ("it stays silent", |w| silence(w, 60), "delete-pod watcher => Pending WatcherStarting"),
        ("the repository was down", |w| { silence(w, 60); w.records().liveness.reachable_since = w.observed.now }, "=> Idle Idle"),
        ("the repository is down", |w| w.observed.records = Err("down".to_owned()), "=> Pending RepositoryUnavailable"),
        ("it cannot reach the place", |w| record(w).report.problem = Some("no route".to_owned()), "=> Failed InboxFailed"),
        ("the report is an earlier pod's", |w| record(w).watcher += "x", "=> Pending WatcherStarting"),
        ("it lacks a volume", |w| watcher(w).state = PodState::Starting(Some(PodReason::new("FailedMount", None))), "=> Pending FailedMount"),
    ]);
}

#[test]
fn a_job_is_ready_only_while_its_inbox_is_watched() {
    assert!(holds(&mut watched(), "Ready") && !holds(&mut unwatched(), "Ready") && !holds(&mut unwatched(), "Stalled"));
    let mut world = watched();
    arrive(&mut world, "a", 1);
    world.run();
    record(&mut world).report.problem = Some("no route".to_owned());
    assert!(holds(&mut world, "Stalled") && !holds(&mut world, "Ready"), "a running instance hides nothing");
    assert!(world.job().status.summary.message.contains("no route"));
}

#[test]
fn arrivals_run_oldest_first_within_concurrency_and_past_a_failure() {
    let mut world = watched();
    let files = ["z", "m", "a", "q", "b"];
    files.iter().for_each(|file| arrive(&mut world, file, 1));
    for _ in files {
        world.run();
        assert_eq!(world.records().executions.iter().filter(|it| it.phase.is_active()).count(), 1);
        world.end(Phase::Failed);
    }
    let order: Vec<_> = world.records().executions.iter().rev().map(|it| it.parameters["file"].clone()).collect();
    assert_eq!(order, files);
}

#[test]
fn a_backlog_gets_its_job_instances_as_it_goes() {
    let mut world = watched();
    (0..30).for_each(|number| arrive(&mut world, &number.to_string(), 1));
    world.settle();
    assert_eq!(world.observed.instances.len(), 11);
}

fn ended(phase: Phase, reason: &str) -> World {
    let mut world = watched();
    arrive(&mut world, "a", 3);
    world.run();
    world.end(phase);
    world.latest().reason = Some(reason.to_owned());
    world.settle();
    assert_eq!(world.latest().run, 3);
    world
}

fn set_token(world: &mut World) {
    world.observed.instances[0].spec.as_mut().unwrap().restart_token = Some("1".to_owned());
}

const RESTARTS: &str = "launch(2,Requested) pod => Pending Starting";

#[test]
#[rustfmt::skip]
fn a_failed_file_is_restarted_by_a_change_or_by_any_request() {
    check(|| ended(Phase::Failed, "BadRecord"), &[
        ("nothing", |w| w.wait(60), "=> Failed BadRecord"),
        ("the file changes", |w| w.records().arrivals[0].changed_after = 1, RESTARTS),
        ("the job's token", |w| w.edit("restartToken", json!("1")), RESTARTS),
        ("its JobInstance is deleted", |w| w.observed.instances.clear(), "instance(a) launch(2,Requested) pod => Pending Starting"),
        ("it may not be restarted, and is not trimmed", |w| w.edit("restartable", json!(false)), "=> Failed BadRecord"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_duplicate_or_a_pause_is_passed_only_by_naming_its_instance() {
    check(|| ended(Phase::Failed, "DuplicateFile"), &[
        ("the job's token", |w| w.edit("restartToken", json!("1")), "=> Failed DuplicateFile"),
        ("its JobInstance is deleted", |w| w.observed.instances.clear(), "instance(a) => Failed DuplicateFile"),
        ("its own token", set_token, RESTARTS),
        ("the file changes", |w| w.records().arrivals[0].changed_after = 1, RESTARTS),
    ]);
    check(|| ended(Phase::Stopped, "Paused"), &[
        ("the file changes", |w| w.records().arrivals[0].changed_after = 1, "=> Stopped Paused"),
        ("its JobInstance is deleted", |w| w.observed.instances.clear(), "instance(a) => Stopped Paused"),
        ("its own token", set_token, RESTARTS),
    ]);
}

#[test]
fn a_rejected_file_keeps_its_reason() {
    assert_eq!(ended(Phase::Abandoned, "BadRecord").settle(), "=> Abandoned BadRecord");
}
