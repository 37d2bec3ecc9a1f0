//! Upgrading from 0.1.0: its jobs must show what they showed, and finish with each row once.

mod jobs;
mod stored;

use std::{env, process::Command};

use serde_json::json;
use tranche_tests::{
    Outcome, checkout,
    cluster::{Load, OPERATOR, Space, eventually, kubectl, name, repository_sql, state},
};

/// The repository knows a namespace by its name, so the fixture needs this one.
const NAMESPACE: &str = "upgrade";

#[test]
fn the_resources_and_records_that_0_1_0_stored_open_and_finish() {
    // An earlier run's may still be on its way out.
    kubectl(&["delete", "--ignore-not-found", "namespace,persistentvolume", NAMESPACE], "").exits(0);
    let space = Space::named(NAMESPACE.to_owned());
    OPERATOR.scale(0);
    let before = stored::restore(&space);
    jobs::write_files(&space);
    OPERATOR.scale(1);
    // The fixture has no pods, as if the running job's had been lost during the upgrade.
    jobs::finish(&space, &before, 2);
}

#[test]
#[ignore = "it needs a cluster that runs 0.1.0: `make test-upgrade`"]
fn helm_upgrades_0_1_0_during_a_load() {
    let binaries = env::var_os("TRANCHE_UPGRADE_TO").expect("TRANCHE_UPGRADE_TO names the folder of today's binaries");
    let version = || repository_sql("select max(version) from tranche_repository.migrations").remove(0);
    let space = Space::named(NAMESPACE.to_owned());
    jobs::begin(&space);
    assert_eq!(version(), "1");
    let before = stored::save(&space);

    // This one goes on committing, while `running` waits in a transaction.
    let busy = Load::new(&space, "busy", 100_000);
    busy.slow_down(0.5);
    space.apply(&busy.job(json!({"backoffLimit": 0})));
    let (pod, old_image) = (space.runner("busy", 1), OPERATOR.image());
    let install = Command::new(checkout().join("tests/cluster/install.sh"))
        .arg(state())
        .arg(binaries)
        .env_remove("TRANCHE_CHART")
        .output();
    Outcome::from(install.unwrap()).exits(0);
    eventually("the migration", version, |version| version != "1");
    let written = || space.wait("busy", json!({"phase": "Running"}))["written"].as_u64();
    let at_migration = written();
    eventually("the old runner to go on", written, |now| *now > at_migration);
    assert_ne!(OPERATOR.image(), old_image);
    assert_eq!(space.get("pods", name(&pod))["spec"]["containers"][0]["image"], old_image);
    busy.release();
    assert_eq!(busy.completes(), 1);
    jobs::finish(&space, &before, 1);
}
