use super::*;
use crate::{error::Refusal, watch::PodReason};

fn starting() -> World {
    let mut world = World::new(json!({"activeDeadlineSeconds": 100}));
    assert_eq!(world.settle(), "instance() launch(1,Requested) pod => Pending Starting");
    world
}

fn running() -> World {
    let mut world = starting();
    world.run();
    world
}

fn exit(world: &mut World, reason: &str) {
    world.pod().state = PodState::Ended(PodReason::new(reason, None));
    world.pod().is_finished = true;
}

fn silence(world: &mut World) {
    let id = world.latest().id;
    world.records().liveness.silent.insert(id, None);
}

fn refuse(world: &mut World, is_invalid: bool) {
    let name = world.observed.pods.remove(0).meta.name;
    world.observed.refusals.insert(name, Refusal { message: "no".to_owned(), at: world.observed.now, is_invalid });
}

#[test]
#[rustfmt::skip]
fn a_pod_that_has_not_started_is_waited_for_replaced_or_given_up() {
    check(starting, &[
        ("no image", |w| w.pod().state = PodState::Starting(Some(PodReason::new("ErrImagePull", None))), "=> Pending ErrImagePull"),
        ("gone unseen", |w| w.observed.pods.clear(), "pod => Pending Starting"),
        ("over quota", |w| refuse(w, false), "=> Pending PodRefused"),
        ("over quota a while ago", |w| { refuse(w, false); w.wait(5) }, "pod => Pending Starting"),
        ("invalid", |w| refuse(w, true), "close(InvalidSpec) arm => Failed InvalidSpec"),
        ("nearly too late", |w| w.wait(599), "=> Pending Starting"),
        ("too late", |w| w.wait(601), "close(PendingTimeout) delete-pod arm => Failed PendingTimeout"),
        ("late through an outage", |w| { w.wait(700); w.records().liveness.reachable_since = w.observed.now }, "=> Pending Starting"),
        ("corrected", |w| w.edit("pod", json!({"image": "b"})),
            "stop close(Stopped) delete-pod launch(2,Requested) pod => Pending Starting"),
        ("only the token changed", |w| w.edit("restartToken", json!("a")), "=> Pending Starting"),
        ("suspended", |w| w.edit("suspend", json!(true)), "stop close(Stopped) delete-pod => Stopped Suspended"),
        ("frozen before it claims", |w| { w.pod().state = PodState::Running { since: w.observed.now }; w.wait(15) },
            "close(RunnerSilent) delete-pod launch(2,Requested) pod => Pending Resuming"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_runner_is_left_alone_unless_it_is_lost_or_unwanted() {
    check(running, &[
        ("edited", |w| w.edit("pod", json!({"image": "b"})), "=> Running Running"),
        ("edited into nonsense", |w| w.edit("timeZone", json!("Mars")), "=> Failed InvalidSpec"),
        ("pod terminating", |w| w.pod().meta.is_deleting = true, "=> Running Running"),
        ("pod gone", |w| w.observed.pods.clear(), "close(PodDeleted) launch(2,Resumed) pod => Pending Resuming"),
        ("out of memory", |w| exit(w, "OOMKilled"), "close(OutOfMemory) launch(2,Resumed) pod => Pending Resuming"),
        ("frozen", silence, "close(RunnerSilent) delete-pod launch(2,Resumed) pod => Pending Resuming"),
        ("woke in time", |w| { silence(w); w.latest().heartbeat = Some(w.observed.now) }, "=> Running Running"),
        ("ignores its deadline", |w| w.wait(110), "close(DeadlineExceeded) arm => Failed DeadlineExceeded"),
        ("suspended", |w| w.edit("suspend", json!(true)), "stop => Stopping Stopping"),
        ("dies while stopping", |w| { w.edit("suspend", json!(true)); exit(w, "Error") }, "stop close(Stopped) => Stopped Suspended"),
        ("job deleted", |w| w.observed.job = None, "stop"),
        ("job and pod deleted", |w| { w.observed.job = None; w.observed.pods.clear() }, "stop close(Stopped)"),
        ("job created anew", World::create_job, "delete-instance stop instance() => Stopping Stopping"),
        ("outage", |w| { w.observed.pods.clear(); w.observed.records = Err(String::new()) }, "=> Running RepositoryUnavailable"),
        ("ends", |w| w.end(Phase::Completed), "=> Completed Completed"),
        ("ends beside a sidecar", |w| { w.end(Phase::Completed); w.pod().is_finished = false; w.wait(10) },
            "delete-pod => Completed Completed"),
        ("is `tranche run`", |w| { w.latest().request = Value::Null; w.observed.pods.clear() }, "=> Running Running"),
    ]);
}

#[test]
fn losses_in_a_row_back_off_until_the_limit_and_a_commit_starts_the_count_again() {
    let lose = |world: &mut World, commits: u64| {
        world.run();
        let step = json!({"name": "a", "phase": "Running", "commits": commits, "context": {}});
        world.latest().steps = vec![serde_json::from_value(step).unwrap()];
        exit(world, "Error");
        world.settle()
    };
    let mut world = starting();
    assert!(lose(&mut world, 0).ends_with("Resuming"));
    for (commits, backoff) in [(0, 2), (0, 4), (1, 0), (1, 2), (1, 4)] {
        let outcome = lose(&mut world, commits);
        assert_eq!(
            decide(&world.observed).wake.filter(|_| backoff > 0),
            (backoff > 0).then(|| world.observed.now + SignedDuration::from_secs(backoff))
        );
        assert!(outcome.ends_with(if backoff > 0 { "BackingOff" } else { "Resuming" }), "{outcome}");
        world.wait(backoff);
    }
    assert_eq!(lose(&mut world, 1), "close(PodFailed) arm => Failed BackoffLimitExceeded");
    world.reapply();
    assert_eq!(world.settle(), "launch(8,Requested) pod => Pending Starting");
}

#[test]
fn a_lost_runner_is_resumed_under_its_own_spec() {
    let mut world = running();
    world.edit("activeDeadlineSeconds", json!(5));
    world.settle();
    exit(&mut world, "Error");
    world.settle();
    assert_eq!((world.latest().attempt, world.latest().spec["activeDeadlineSeconds"].clone()), (2, json!(100)));
}

#[test]
fn a_failures_detail_reaches_no_status_and_no_event() {
    let mut world = running();
    world.end(Phase::Failed);
    world.latest().detail = Some("4111111111111111".to_owned());
    let updates = format!("{:?}", decide(&world.observed).updates);
    assert!(updates.contains("Failed") && !updates.contains("4111"), "{updates}");
}

#[test]
#[rustfmt::skip]
fn the_steps_of_finally_get_their_own_time_after_the_deadline() {
    let with_finally = || {
        let finally = json!([{"name": "notify", "sql": {"query": "select"}}]);
        let mut world = World::new(json!({"activeDeadlineSeconds": 100, "finally": finally}));
        world.run();
        world
    };
    check(with_finally, &[
        ("the other steps' time is up", |w| w.wait(110), "=> Running Running"),
        ("their own is just up", |w| w.wait(209), "=> Running Running"),
        ("they ignore that", |w| w.wait(210), "close(DeadlineExceeded) arm => Failed DeadlineExceeded"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_record_that_cannot_be_read_is_reported_and_restarts_nothing_unasked() {
    fn damage(world: &mut World) {
        world.latest().request["generation"] = json!("one");
    }
    check(running, &[
        ("a failed execution's request", |w| { w.end(Phase::Failed); w.settle(); damage(w) }, "=> Failed RecordUnreadable"),
        ("a running one's", damage, "close(RecordUnreadable) => Failed RecordUnreadable"),
        ("its JobInstance is then deleted", |w| { damage(w); w.settle(); w.wait(1); w.observed.instances.clear(); w.observed.pods.clear() },
            "instance() launch(2,Requested) pod => Pending Starting"),
    ]);
    check(starting, &[
        ("a spec", |w| w.latest().spec["pendingTimeout"] = json!("soon"),
            "close(RecordUnreadable) delete-pod arm => Failed RecordUnreadable"),
        ("it is applied again", |w| { w.latest().spec["pendingTimeout"] = json!("soon"); w.settle(); w.reapply() },
            "launch(2,Requested) pod => Pending Starting"),
    ]);
}
