//! The views of the history, and pruning it.

use tranche_repository::{Cause, Launch, Repository};
use tranche_tests::{Client, Outcome, Process, Scene, block_on, wait_for};

use crate::{
    items::{SKIP, csv, load, rows, scene},
    manual::blocks,
};

fn prune(scene: &Scene, more: &[&str]) -> Outcome {
    scene.tranche(&[&["prune", "--before", "2999-01-01"], more].concat())
}

fn repository(scene: &Scene) -> Repository {
    Repository::new(scene.postgres.url().parse().unwrap())
}

/// How many rows each table has that grows with the history.
fn sizes(scene: &Scene) -> String {
    let tables = ["executions", "step_executions", "step_bindings", "partitions", "skips", "skip_sources"];
    let counts = tables.map(|table| format!("(select count(*) from tranche_repository.{table})")).join(", ");
    scene.sql(&format!("select {counts}, (select count(*) from tranche_checkpoint)")).remove(0)
}

#[test]
fn a_pruned_instance_stays_completed_with_its_counters_and_leaves_nothing_else() {
    let scene = scene("1 x 3 4 5", "");
    scene.job(&load(&format!("chunkSize: 2, {SKIP}, partition: {{count: 2}}")));
    scene.run_and_kill_after(2);
    let before = scene.run().completed("5/4/0/1").json();
    scene.tranche(&["prune", "--before", "2020-01-01"]).exits(0).says("Instances: 0.");
    prune(&scene, &["--dry-run"]).exits(0).says("Instances: 1. Executions: 2. Skips: 1.");
    prune(&scene, &[]).exits(0).says("Instances: 1. Executions: 2. Skips: 1.");
    assert_eq!(sizes(&scene), "0|0|0|0|0|0|0");

    let after = scene.run().completed("5/4/0/1").says("have been pruned").json();
    assert_eq!([&after["steps"], &after["attempt"]], [&before["steps"], &before["attempt"]]);
    assert_eq!((rows(&scene), sizes(&scene)), ("1 3 4 5".into(), "0|0|0|0|0|0|0".into()));
    scene.tranche(&["skips", "job"]).exits(1).says("pruned");
    let view = "select phase, attempts, is_pruned, end_time is not null from tranche_repository.instance_history";
    assert_eq!(scene.sql(view), ["Completed|2|t|t"]);

    scene.job(&load(SKIP).replace("in.csv", "other.csv"));
    scene.run().exits(2).says("AlreadyCompleted");
    scene.write("other.csv", csv("6"));
    scene.run_with(&["--again"]).completed("1/1/0/0");
}

#[test]
fn a_failed_instance_keeps_all_that_it_needs_until_it_is_abandoned() {
    let scene = scene("1 x 3 y z", "");
    scene.job(&load(&format!("chunkSize: 2, {SKIP}")));
    scene.run().failed("SkipLimitExceeded");
    let before = sizes(&scene);
    prune(&scene, &[]).exits(0).says("Instances: 0.");
    assert_eq!(sizes(&scene), before);
    scene.write("in.csv", csv("1 x 3 y 5"));
    scene.run().completed("5/3/0/2");

    scene.named_job("given-up", &load(""));
    scene.run().failed("BadRecord");
    let failed = block_on(repository(&scene).history("default", "given-up", 1)).unwrap();
    block_on(repository(&scene).abandon(failed[0].id)).unwrap();
    prune(&scene, &["given-up"]).exits(0).says("Instances: 1. Executions: 1. Skips: 2.");
    scene.run().failed("NotRestartable");
    assert_eq!(scene.tranche(&["skips", "job", "-o", "json"]).json().as_array().unwrap().len(), 2);
}

#[test]
fn a_launcher_that_looked_before_the_instance_completed_cannot_start_it_after_pruning() {
    let scene = scene("1", "");
    scene.job(&load(""));
    scene.run().completed("1/1/0/0");
    let done = block_on(repository(&scene).history("default", "job", 1)).unwrap().remove(0);
    prune(&scene, &[]).exits(0);
    let job = &done.to_job().unwrap();
    let instance = &job.instance("default", "job");
    let launch = Launch {
        instance,
        job,
        attempt: 1,
        cause: Cause::Requested,
        request: ().into(),
        owner: None,
        scheduled_time: None,
        concurrency: None,
    };
    assert_eq!(block_on(repository(&scene).launch(launch)).unwrap(), None);
}

#[test]
fn a_frozen_runner_that_wakes_after_its_checkpoints_are_pruned_writes_nothing() {
    let scene = scene("1 2 3 4", "");
    scene.job(&load("chunkSize: 2"));
    let frozen = scene.start("before-takeover=1*return(freeze)");
    wait_for("the runner to freeze", || frozen.is_frozen());
    let lost = block_on(repository(&scene).history("default", "job", 1)).unwrap().remove(0);
    block_on(repository(&scene).close(&lost, &tranche_repository::Ending::lost("RunnerLost", ""))).unwrap();
    scene.run().completed("4/4/0/0");
    prune(&scene, &[]).exits(0);
    frozen.signal(rustix::process::Signal::CONT);
    frozen.wait().failed("Superseded");
    assert_eq!(rows(&scene), "1 2 3 4");
}

#[test]
fn a_long_history_goes_in_batches_up_to_the_date_and_shares_its_spec() {
    let scene = scene("1 x", "");
    scene.job(&load(SKIP));
    scene.run().completed("2/1/0/1");
    scene.sql(
        "set search_path = tranche_repository, public;
        create temp table past as select gen_random_uuid() as id, n,
            timestamptz '2020-01-01Z' + n * interval '1 minute' as time from generate_series(0, 1499) n;
        insert into instances select id, 'default', 'job', n, 1, '{}', time from past;
        insert into executions (id, namespace, job, instance_id, attempt, phase, cause, request, spec, parameters,
            folder, end_time, last_updated)
        select past.id, namespace, job, past.id, 1, phase, cause, request, spec, '{}', '', time, time from past, executions;
        insert into skip_sources select 'default', id, 'load', 'in.csv', '{}' from past where n = 0;
        insert into skips select 'default', id, 'load', true, line, 1, 'in.csv', line, 'read', 'data', null, '', null, ''
        from past, generate_series(1, 12000) line where n = 0;
        insert into tranche_checkpoint select id, '', 'epoch', 0, 1 from past",
    );
    let pruned = scene.tranche(&["prune", "--before", "2020-01-02"]).exits(0);
    pruned.says("Instances: 1440. Executions: 1440. Skips: 12000.").says("checkpoints: 1440.");
    assert_eq!(scene.sql("select count(*) from tranche_repository.pruned_specs"), ["1"]);
    scene.tranche(&["prune", "--before", "2020-01-02T01:10:00+01:00"]).exits(0).says("Instances: 10.");
    for unclear in ["01/02/2020", "2020-01-02T06:00", "20-01-02", "90d"] {
        scene.tranche(&["prune", "--before", unclear]).exits(2).says("expected a day");
    }
}

#[test]
fn pruning_keeps_to_its_namespace_and_reaches_a_connection_only_when_told() {
    let scene = scene("1", "");
    scene.sql("create database warehouse");
    let warehouse = format!("{}/warehouse", scene.postgres.url().rsplit_once('/').unwrap().0);
    let step = "steps: [{name: a, sql: {query: select}}]";
    scene.job(&format!("connections: [{{name: db, secretKeyRef: {{name: a, key: b}}}}]\n{step}"));
    scene.run_with(&["-n", "one", "--connection", &format!("db={warehouse}")]).exits(0);
    let login = block_on(repository(&scene).provision("two")).unwrap();
    scene.job(step);
    scene.run_with(&["-n", "two"]).exits(0);

    prune(&scene, &["--repository", login.expose_url()]).exits(1).says("may not remove records");
    prune(&scene, &["-n", "one"]).exits(0).says("Instances: 1.").says("checkpoints: 0.");
    prune(&scene, &["-A", "--target", &warehouse]).exits(0).says("Instances: 1.").says("checkpoints: 4.");
    assert_eq!(Client::connect(&warehouse).unwrap().sql("select count(*) from tranche_checkpoint"), ["0"]);
}

#[test]
fn the_manuals_queries_and_commands_run_and_the_views_have_the_columns_that_it_lists() {
    let scene = scene("1 x 3", "");
    scene.named_job("import-trades", &load(""));
    scene.run().failed("BadRecord");
    scene.named_job("import-trades", &load(SKIP));
    scene.run().completed("3/2/0/1");
    scene.named_job("settle", &load(""));
    scene.run().failed("BadRecord");
    let [setup, queries @ ..] = &blocks("docs/history.md", "sql")[..] else { panic!("no examples") };
    scene.sql(setup);
    let mut reader = Client::connect(&scene.postgres.url_as("reporting")).unwrap();
    let answers: Vec<_> = queries.iter().map(|query| reader.sql(query).join(" ")).collect();
    let expected = ["settle|{}|1|BadRecord", "|3|2|1", "parse.value|n|1|x"];
    assert!(answers.len() == 3 && answers.iter().zip(expected).all(|(it, end)| it.ends_with(end)), "{answers:?}");

    let page = std::fs::read_to_string(tranche_tests::checkout().join("docs/history.md")).unwrap();
    let columns = "select table_name, column_name from information_schema.views join information_schema.columns
        using (table_schema, table_name) where table_schema = 'tranche_repository'";
    for (view, column) in scene.sql(columns).iter().filter_map(|row| row.split_once('|')) {
        let mut lines =
            page.lines().filter(|line| line.starts_with(&format!("| `{view}`")) || line.starts_with("All "));
        assert!(lines.any(|line| line.contains(&format!("`{column}`"))), "{view}.{column}");
    }
    for line in blocks("docs/history.md", "sh")[0].lines() {
        let line = line.replace("\"$WAREHOUSE_URL\"", &scene.postgres.url());
        Process::start(&mut scene.command(&line.split_whitespace().skip(1).collect::<Vec<_>>())).wait().exits(0);
    }
}
