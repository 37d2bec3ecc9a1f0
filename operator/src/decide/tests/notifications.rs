//! What webhooks are told of, and the pod that tells them. Only the repository leaves out a recovery from nothing.

use tranche_repository::Unsent;

use super::*;
use crate::watch::PodReason;

fn notifying(mut spec: Value, events: Value) -> World {
    spec["notify"] = json!([{"events": events, "webhook": {"secretKeyRef": {"name": "chat", "key": "url"}}}]);
    World::new(spec)
}

fn running(events: Value) -> World {
    let mut world = notifying(json!({"parameters": [{"name": "file", "value": "<!channel> @all [a](b).csv"}]}), events);
    world.run();
    world
}

fn refuse_pod(world: &mut World) {
    world.settle();
    world.pod().state = PodState::Starting(Some(PodReason::new("FailedMount", None)));
    world.wait(601);
}

#[test]
fn each_end_is_told_once() {
    let all = || json!(["Failed", "Late", "Stopped", "Completed", "Recovered"]);
    check(
        || running(all()),
        &[
            ("running", |_| {}, "=> Running Running"),
            ("failed", |world| world.end(Phase::Failed), "arm tell(Failed) => Failed Failed"),
            (
                "completed",
                |world| world.end(Phase::Completed),
                "tell(Completed) tell(Recovered) => Completed Completed",
            ),
            (
                "suspended",
                |world| {
                    world.edit("suspend", json!(true));
                    world.settle();
                    world.end(Phase::Stopped);
                },
                "tell(Stopped) => Stopped Suspended",
            ),
            (
                "a lost runner that is replaced",
                |world| world.observed.pods.clear(),
                "close(PodDeleted) launch(2,Resumed) pod => Pending Resuming",
            ),
            (
                "told already",
                |world| {
                    world.end(Phase::Failed);
                    world.settle();
                    world.wait(60);
                },
                "=> Failed Failed",
            ),
            (
                "completed before its JobInstance was made",
                |world| {
                    world.end(Phase::Completed);
                    world.settle();
                    world.wait(60);
                    world.observed.instances.clear();
                },
                "instance(<!channel> @all [a](b).csv) => Completed Completed",
            ),
        ],
    );
    check(
        || running(Value::Null),
        &[("by default", |world| world.end(Phase::Completed), "tell(Recovered) => Completed Completed")],
    );
}

#[test]
fn failures_without_a_runner_are_told() {
    check(
        || notifying(json!({}), Value::Null),
        &[
            ("no pod", refuse_pod, "close(PendingTimeout) delete-pod arm tell(Failed) => Failed PendingTimeout"),
            (
                "a bad cron",
                |world| world.edit("schedule", json!({"cron": "x", "parameter": "day"})),
                "tell(Failed) => Failed InvalidSpec",
            ),
            (
                "corrected",
                |world| {
                    world.edit("timeZone", json!("Nowhere"));
                    world.settle();
                    world.edit("timeZone", json!("UTC"));
                    world.edit("manual", json!(true));
                },
                "tell(Recovered) => Idle Idle",
            ),
            (
                "an invalid JobInstance",
                |world| {
                    world.edit("manual", json!(true));
                    world.create_instance("mine", json!({"job": "job", "parameters": {"unknown": "1"}}), None);
                },
                "tell(Failed) => Failed InvalidSpec",
            ),
        ],
    );
}

#[test]
fn a_day_that_is_late_without_a_jobinstance_is_told() {
    let schedule = json!({"cron": "@daily", "parameter": "day", "since": "2027-01-10", "dueWithin": "13h"});
    let spec = json!({"parameters": [{"name": "day", "type": "date"}], "schedule": schedule, "suspend": true});
    let mut world = notifying(spec, Value::Null);
    assert_eq!(world.settle(), "=> Stopped Suspended");
    world.wait(3600);
    assert_eq!(world.settle(), "tell(Late) => Stopped Suspended");
    let text = "ns/job day=2027-01-10 is late (Suspended). The job is suspended. Set its `suspend` to false.";
    assert_eq!((&world.told[0]["text"], &world.told[0]["parameters"]["day"]), (&json!(text), &json!("2027-01-10")));
}

#[test]
fn a_day_that_became_late_during_an_outage_is_told_after_it() {
    let schedule = json!({"cron": "@daily", "parameter": "day", "since": "2027-01-10", "dueWithin": "13h"});
    let mut world =
        notifying(json!({"parameters": [{"name": "day", "type": "date"}], "schedule": schedule}), Value::Null);
    world.run();
    let records = std::mem::replace(&mut world.observed.records, Err("it is down".to_owned()));
    world.wait(3600);
    assert_eq!(world.settle(), "=> Running RepositoryUnavailable");
    world.observed.records = records;
    assert_eq!(world.settle(), "tell(Late) => Running Running");
}

#[test]
fn a_files_name_is_no_markup() {
    let mut world = running(Value::Null);
    world.end(Phase::Failed);
    world.settle();
    let [told] = &world.told[..] else { panic!("{:?}", world.told) };
    assert_eq!(told["text"], "ns/job file=&lt;!channel&gt; @\u{200b}all [a]\u{200b}(b).csv has failed (Failed).");
    assert_eq!(told["parameters"], json!({"file": "<!channel> @all [a](b).csv"}));
}

#[test]
fn a_notifier_lives_while_something_is_unsent() {
    fn unsent() -> World {
        let mut world = notifying(json!({"manual": true}), Value::Null);
        world.records().unsent = vec![Unsent { webhook: "chat/url".to_owned(), count: 2, ..Unsent::default() }];
        assert_eq!(world.settle(), "notifier => Idle Idle");
        world.observed.notifiers[0].state = PodState::Running { since: world.observed.now };
        world
    }
    fn end(world: &mut World, reason: &str) {
        world.observed.notifiers[0].state = PodState::Ended(PodReason::new(reason, None));
    }
    check(
        unsent,
        &[
            ("all is sent", |world| world.records().unsent.clear(), "delete-pod => Idle Idle"),
            ("it ended as another came", |world| end(world, "Completed"), "delete-pod notifier => Idle Idle"),
            ("it has just crashed", |world| end(world, "Error"), "=> Idle Idle"),
            (
                "it crashed a while ago",
                |world| (end(world, "Error"), world.wait(15)).0,
                "delete-pod notifier => Idle Idle",
            ),
            ("it pauses", |world| world.wait(600), "=> Idle Idle"),
            (
                "it is frozen",
                |world| (world.records().unsent[0].due_in = -60.0, world.wait(60)).0,
                "delete-pod notifier => Idle Idle",
            ),
        ],
    );
    let mut world = unsent();
    assert_eq!(world.job().status.undelivered_notifications, None);
    world.records().unsent[0].problem = Some("it answers 404 Not Found".to_owned());
    world.settle();
    let shown = world.job().status.undelivered_notifications.clone().unwrap();
    assert!(shown.count == 2 && shown.message.contains("chat/url has not taken a notification: it answers 404"));
}
