//! `notify`, against a receiver of the test's own.

use serde_json::{Value, json};
use tranche_tests::{
    Webhook,
    cluster::{Space, eventually, kubectl, matches, name},
    manual,
};

use crate::sql;

#[track_caller]
fn wait_for_events(webhook: &Webhook, expected: &[&str]) -> Vec<Value> {
    eventually("the notifications", || webhook.taken(), |taken| taken.iter().map(|it| &it["event"]).eq(expected))
}

#[test]
fn the_manuals_job_tells_of_its_failure_after_an_outage_of_the_receiver_and_of_its_recovery() {
    let space = Space::new();
    let (webhook, relay) = Webhook::for_pods(&space);
    relay.set_reachable(false);
    let [job, request] =
        ["yaml", "json"].map(|language| manual::blocks("docs/monitoring.md#notifications", language).remove(0));
    let apply = || kubectl(&["-n", &space.name, "apply", "-f", "-"], &job).exits(0);
    apply();
    let status = space.wait("close-day", json!({"phase": "Failed", "undeliveredNotifications": {"count": 1}}));
    let problem = status["undeliveredNotifications"]["message"].as_str().unwrap();
    assert!(problem.contains("chat/url has not taken") && !problem.contains(Webhook::TOKEN), "{problem}");

    let has_failed = |pod: &Value| pod["status"]["phase"] == "Failed";
    let pod = eventually("the pod's end", || space.pods("close-day").into_iter().find(has_failed), Option::is_some);
    let log = space.log(name(&pod.unwrap()));
    assert!(log.contains("ERROR") && log.contains(r#"{"day":"2027-01-04"}"#) && log.contains("run=1"), "{log}");

    relay.set_reachable(true);
    let failed = wait_for_events(&webhook, &["Failed"]).remove(0);
    let shown: Value = serde_json::from_str(&request).unwrap();
    let keys = |body: &Value| body.as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    assert_eq!(keys(&failed), keys(&shown));
    assert!(["job", "parameters", "reason", "attempt"].iter().all(|key| failed[key] == shown[key]), "{failed}");
    assert_eq!(failed["message"], status["message"]);

    space.sql("create table closed_days (day date)");
    apply();
    assert_eq!(wait_for_events(&webhook, &["Failed", "Recovered"])[1]["attempt"], 2);
    eventually(
        "the status",
        || space.get("batchjobs", "close-day"),
        |job| job["status"]["undeliveredNotifications"].is_null(),
    );
    let is_notifier = |pod: &Value| pod["metadata"]["labels"]["tranche.dev/notifier"].is_string();
    eventually("the notifier to go", || space.list("pods"), |pods| !pods.iter().any(is_notifier));
}

#[test]
fn a_job_whose_pod_cannot_start_or_whose_spec_is_invalid_tells_so() {
    let space = Space::new();
    let (webhook, _relay) = Webhook::for_pods(&space);
    let hook = |secret| json!({"webhook": {"secretKeyRef": {"name": secret, "key": "url"}}});
    let pod = json!({
        "image": "localhost/absent:1", "nodeSelector": {"absent": "true"},
        "volumes": [{"name": "absent", "persistentVolumeClaim": {"claimName": "absent"}}],
        "envFrom": [{"secretRef": {"name": "absent"}}],
    });
    let notify = json!([hook("absent"), hook("chat")]);
    space.apply(
        &space.job("job", json!({"steps": sql("select"), "pendingTimeout": "1s", "pod": pod, "notify": notify})),
    );
    let told = wait_for_events(&webhook, &["Failed"]);
    assert!(matches(&told[0], &json!({"reason": "PendingTimeout", "namespace": space.name})), "{told:?}");
    let status = space.wait("job", json!({"undeliveredNotifications": {"count": 1}}));
    assert!(status["undeliveredNotifications"]["message"].as_str().unwrap().contains("the Secret absent is missing"));

    space.edit("batchjob/job", json!({"timeZone": "Nowhere"}));
    assert_eq!(wait_for_events(&webhook, &["Failed", "Failed"])[1]["reason"], "InvalidSpec");
}
