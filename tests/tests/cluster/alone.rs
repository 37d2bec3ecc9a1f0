//! Tests that disturb what all the others share. `.config/nextest.toml` runs each by itself.

mod chart;
mod fortnight;
mod limits;
mod managed;
mod nodes;
mod upgrade;

use jiff::{Timestamp, ToSpan};
use serde_json::{Value, json};
use tranche_tests::cluster::{
    Load, OPERATOR, POSTGRESQL, SYSTEM, Space, eventually, kubectl, list, name, signal, soak,
};

use crate::{assert_says, sql};

#[test]
fn every_kind_of_fault_leaves_each_row_once() {
    let report = soak(10, 1);
    println!("{report}");
    assert_eq!(report.faults.len(), 5);
}

#[test]
fn what_happens_while_the_operator_is_away_is_acted_on_once() {
    let space = Space::new();
    let (healthy, killed) = (Load::new(&space, "healthy", 1000), Load::new(&space, "killed", 1000));
    let failing = space.job("failing", json!({"steps": sql("select 1 / 0")}));
    space.apply(&failing);
    healthy.start_held(json!({}), 300);
    let pod = killed.start_held(json!({}), 300);
    space.wait("failing", json!({"phase": "Failed"}));

    OPERATOR.scale(0);
    space.apply(&failing);
    assert!(signal(&pod, "SIGKILL"));
    space.apply(&space.job("new", json!({"steps": sql("select")})));
    OPERATOR.scale(1);
    // Wherever in its work each of these falls, the outcome must be the same.
    (0..2).for_each(|_| OPERATOR.kill());
    space.wait("failing", json!({"phase": "Failed", "attempt": 2}));
    space.wait("new", json!({"phase": "Completed", "attempt": 1}));
    healthy.release();
    killed.release();
    assert_eq!([healthy.completes(), killed.completes()], [1, 2]);
    assert_eq!(["failing", "new", "healthy"].map(|job| space.pods(job).len()), [2, 1, 1]);

    let versions = || ["batchjobs", "jobinstances"].map(|kind| space.list(kind));
    let before = versions();
    OPERATOR.kill();
    space.settle();
    let after = versions();
    assert!(
        before.iter().zip(&after).all(|(before, after)| before.iter().all(|object| after.contains(object))),
        "an idle job was written"
    );
}

#[test]
fn a_standby_takes_over_from_a_frozen_leader_which_then_steps_down() {
    let space = Space::new();
    let leases = format!("/apis/coordination.k8s.io/v1/namespaces/{SYSTEM}/leases");
    let leader = || list(&leases)[0]["spec"]["holderIdentity"].clone();
    let first = OPERATOR.pods().remove(0);
    eventually("a leader", leader, |leader| leader == name(&first));
    OPERATOR.scale(2);
    assert!(signal(&first, "SIGSTOP"));
    space.apply(&space.job("job", json!({"steps": sql("select")})));
    space.wait("job", json!({"phase": "Completed", "attempt": 1}));
    assert_ne!(leader(), name(&first));

    assert!(signal(&first, "SIGCONT"));
    let restarts = |pod: &Value| pod["status"]["containerStatuses"][0]["restartCount"].as_u64();
    let has_restarted = |pod: &Value| name(pod) == name(&first) && restarts(pod) > restarts(&first);
    eventually("the old leader to exit", || OPERATOR.pods(), |pods| pods.iter().any(has_restarted));
    OPERATOR.scale(1);
    assert_eq!(space.executions("job"), ["Completed"]);
}

/// It is timed, so other tests must not hold up its pods.
#[test]
fn a_frozen_runner_is_taken_over_within_half_a_minute() {
    let space = Space::new();
    let load = Load::new(&space, "trades", 1000);
    let frozen = load.start_held(json!({}), 300);
    assert!(signal(&frozen, "SIGSTOP"));
    load.release();
    assert_eq!(load.completes(), 2);
    assert_eq!(space.executions("trades"), ["Failed RunnerSilent", "Completed"]);
    let takeover =
        "select max(start_time) - min(heartbeat) < '30s' from tranche_repository.executions where job = 'trades'";
    assert_eq!(space.sql(takeover), ["t"]);
    eventually("the frozen pod to go", || space.get("pods", name(&frozen)), Value::is_null);
}

#[test]
fn a_repository_outage_makes_everything_wait_and_spends_no_limit() {
    let space = Space::new();
    let load = Load::new(&space, "trades", 1000);
    load.start_held(json!({"backoffLimit": 0}), 300);
    POSTGRESQL.scale(0);
    let lapsed = Timestamp::now() + 18.seconds();
    space.apply(&space.job("new", json!({"steps": sql("select"), "backoffLimit": 0, "pendingTimeout": "15s"})));
    space.wait("trades", json!({"phase": "Running", "reason": "RepositoryUnavailable", "written": 300}));
    let status = space.wait("new", json!({"phase": "Pending", "reason": "RepositoryUnavailable"}));
    assert_says(&status, &["repository cannot be reached"]);
    eventually("the outage to outlast a heartbeat's lapse", Timestamp::now, |&now| now > lapsed);

    POSTGRESQL.scale(1);
    space.wait("new", json!({"phase": "Completed", "attempt": 1}));
    load.release();
    assert_eq!(load.completes(), 1);
}

#[test]
fn a_schedule_neither_misses_nor_repeats_a_time_across_restarts() {
    let space = Space::new();
    let schedule = json!({"cron": "*/3 * * * * *", "parameter": "at"});
    let parameters = json!([{"name": "at", "type": "timestamp"}]);
    let spec = json!({"schedule": schedule, "parameters": parameters, "historyLimit": 0, "concurrency": 3, "steps": sql("select")});
    space.apply(&space.job("tick", spec));
    let trimmed = || space.list("events").iter().filter(|event| event["reason"] == "Completed").count();
    eventually("some times to run", trimmed, |&completed| completed >= 2);

    OPERATOR.scale(0);
    let missed = Timestamp::now() + 6.seconds();
    eventually("two times to be missed", Timestamp::now, |&now| now > missed);
    OPERATOR.scale(1);
    OPERATOR.kill();
    let times =
        "select extract(epoch from (parameters ->> 'at')::timestamptz)::bigint from tranche_repository.executions
        where job = 'tick' order by create_time";
    let see = || space.sql(times).iter().map(|time| time.parse().unwrap()).collect::<Vec<i64>>();
    let times = eventually("the schedule to catch up", see, |times| times.last() > Some(&missed.as_second()));
    assert!(times.windows(2).all(|pair| pair[1] - pair[0] == 3), "{times:?}");
    let created: Timestamp =
        space.get("batchjobs", "tick")["metadata"]["creationTimestamp"].as_str().unwrap().parse().unwrap();
    assert!((0..3).contains(&(times[0] - created.as_second())), "{times:?} from {created}");

    let mut uids = std::collections::BTreeMap::new();
    for object in
        space.list("events").iter().map(|event| &event["involvedObject"]).filter(|it| it["kind"] == "JobInstance")
    {
        let first = uids.entry(object["name"].to_string()).or_insert(object["uid"].clone());
        assert_eq!(*first, object["uid"], "{} was created twice", object["name"]);
    }
    space.kubectl(&["delete", "batchjob/tick"]).exits(0);
}

#[test]
fn a_stored_job_that_fits_no_type_fails_alone() {
    let space = Space::new();
    let set_minimum = |minimum: i32| {
        let path = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/backoffLimit/minimum";
        let patch = json!([{"op": "replace", "path": path, "value": minimum}]).to_string();
        kubectl(&["patch", "crd/batchjobs.tranche.dev", "--type=json", "-p", &patch], "").exits(0);
    };
    let old = |name: &str| space.job(name, json!({"steps": sql("select"), "backoffLimit": -1}));
    OPERATOR.scale(0);
    set_minimum(-1);
    eventually("the older schema", || space.submit(&["apply"], &old("old")).code, |&code| code == Some(0));
    set_minimum(0);
    eventually(
        "today's schema",
        || space.submit(&["apply", "--dry-run=server"], &old("other")).code,
        |&code| code == Some(1),
    );
    OPERATOR.scale(1);

    space.apply(&space.job("sound", json!({"steps": sql("select")})));
    space.wait("sound", json!({"phase": "Completed"}));
    assert_says(&space.wait("old", json!({"phase": "Failed", "reason": "InvalidSpec"})), &["spec.backoffLimit"]);
}
