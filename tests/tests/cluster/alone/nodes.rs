//! The loss of a node under a load whose partitions run on two.

use serde_json::{Value, json};
use tranche_tests::cluster::{Load, Space, control, eventually, kubectl};

const SPARE: &str = "spare";
const FIRST: &str = "!spare";

/// Starts the load with its runner on the node of this selector and its worker on the other, cuts the spare node off
/// while both write, and returns the executions once each row is there once.
fn lose_the_spare_node(runners_node: &str) -> Vec<String> {
    let space = Space::new();
    let load = Load::new(&space, "trades", 40_000);
    load.slow_down(1.0);
    let mut job = load.job(json!({"pod": {"tolerations": [{"key": "spare", "operator": "Exists"}]}}));
    job["spec"]["steps"][0]["partition"] = json!({"count": 4, "pods": 2});
    job["spec"]["steps"].as_array_mut().unwrap().insert(0, json!({"name": "gate", "wait": {"path": "open"}}));

    control("add-spare", &[]).exits(0);
    let other_node = if runners_node == SPARE { FIRST } else { SPARE };
    kubectl(&["cordon", "--selector", other_node], "").exits(0);
    space.apply(&job);
    space.wait("trades", json!({"phase": "Running"}));
    kubectl(&["uncordon", "--selector", other_node], "").exits(0);
    space.write("open", "");

    let running = || space.pods("trades").into_iter().filter(|pod| pod["status"]["phase"] == "Running").collect();
    let pods: Vec<Value> = eventually("the worker to run", running, |pods: &Vec<_>| pods.len() == 2);
    assert_ne!(pods[0]["spec"]["nodeName"], pods[1]["spec"]["nodeName"]);
    let writers =
        "select count(distinct client_addr) from pg_stat_activity where usename = user and wait_event = 'PgSleep'";
    eventually("both pods to write", || space.sql(writers), |count| count == &["2"]);

    control("lose-spare", &[]).exits(0);
    load.release();
    load.completes();
    let executions = space.executions("trades");
    // Without its Node, the pods that were on it are removed, and the namespace can go.
    kubectl(&["delete", "node", "--selector", SPARE], "").exits(0);
    executions
}

#[test]
fn the_runner_takes_over_the_partitions_of_a_worker_whose_node_is_lost() {
    assert_eq!(lose_the_spare_node(FIRST), ["Completed"]);
}

#[test]
fn a_runner_whose_node_is_lost_is_replaced_on_another_at_once() {
    assert_eq!(lose_the_spare_node(SPARE), ["Failed RunnerSilent", "Completed"]);
}
