//! The views of the history, and pruning it.

use tranche_repository::{Cause, Launch, Repository};
use tranche_tests::{Client, Fixture, Outcome, Process, block_on, wait_for};

use crate::{
    items::{SKIP, csv, fixture, load, rows},
    manual::blocks,
};

fn prune(fixture: &Fixture, more: &[&str]) -> Outcome {
    fixture.tranche(&[&["prune", "--before", "2999-01-01"], more].concat())
}

fn repository(fixture: &Fixture) -> Repository {
    Repository::new(fixture.postgres.url().parse().unwrap())
}

/// How many rows each table has that grows with the history.
fn sizes(fixture: &Fixture) -> String {
    let tables = ["executions", "step_executions", "step_bindings", "partitions", "skips", "skip_sources"];
    let counts = tables.map(|table| format!("(select count(*) from tranche_repository.{table})")).join(", ");
    fixture.sql(&format!("select {counts}, (select count(*) from tranche_checkpoint)")).remove(0)
}

#[test]
fn a_pruned_instance_stays_completed_with_its_counters_and_leaves_nothing_else() {
    let fixture = fixture("1 x 3 4 5", "");
    fixture.job(&load(&format!("chunkSize: 2, {SKIP}, partition: {{count: 2}}")));
    fixture.run_and_kill_after(2);
    let before = fixture.run().completed("5/4/0/1").json();
    fixture.tranche(&["prune", "--before", "2020-01-01"]).exits(0).says("Instances: 0.");
    prune(&fixture, &["--dry-run"]).exits(0).says("Instances: 1. Executions: 2. Skips: 1.");
    prune(&fixture, &[]).exits(0).says("Instances: 1. Executions: 2. Skips: 1.");
    assert_eq!(sizes(&fixture), "0|0|0|0|0|0|0");

    let after = fixture.run().completed("5/4/0/1").says("have been pruned").json();
    assert_eq!([&after["steps"], &after["attempt"]], [&before["steps"], &before["attempt"]]);
    assert_eq!((rows(&fixture), sizes(&fixture)), ("1 3 4 5".into(), "0|0|0|0|0|0|0".into()));
    fixture.tranche(&["skips", "job"]).exits(1).says("pruned");
    let view = "select phase, attempts, is_pruned, end_time is not null from tranche_repository.instance_history";
    assert_eq!(fixture.sql(view), ["Completed|2|t|t"]);

    fixture.job(&load(SKIP).replace("in.csv", "other.csv"));
    fixture.run().exits(2).says("AlreadyCompleted");
    fixture.write("other.csv", csv("6"));
    fixture.run_with(&["--again"]).completed("1/1/0/0");
}

#[test]
fn a_failed_instance_keeps_all_that_it_needs_until_it_is_abandoned() {
    let fixture = fixture("1 x 3 y z", "");
    fixture.job(&load(&format!("chunkSize: 2, {SKIP}")));
    fixture.run().failed("SkipLimitExceeded");
    let before = sizes(&fixture);
    prune(&fixture, &[]).exits(0).says("Instances: 0.");
    assert_eq!(sizes(&fixture), before);
    fixture.write("in.csv", csv("1 x 3 y 5"));
    fixture.run().completed("5/3/0/2");

    fixture.named_job("given-up", &load(""));
    fixture.run().failed("BadRecord");
    let failed = block_on(repository(&fixture).history("default", "given-up", 1)).unwrap();
    block_on(repository(&fixture).abandon(failed[0].id)).unwrap();
    prune(&fixture, &["given-up"]).exits(0).says("Instances: 1. Executions: 1. Skips: 2.");
    fixture.run().failed("NotRestartable");
    assert_eq!(fixture.tranche(&["skips", "job", "-o", "json"]).json().as_array().unwrap().len(), 2);
}

#[test]
fn a_launcher_that_looked_before_the_instance_completed_cannot_start_it_after_pruning() {
    let fixture = fixture("1", "");
    fixture.job(&load(""));
    fixture.run().completed("1/1/0/0");
    let done = block_on(repository(&fixture).history("default", "job", 1)).unwrap().remove(0);
    prune(&fixture, &[]).exits(0);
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
    assert_eq!(block_on(repository(&fixture).launch(launch)).unwrap(), None);
}

#[test]
fn a_frozen_runner_that_wakes_after_its_checkpoints_are_pruned_writes_nothing() {
    let fixture = fixture("1 2 3 4", "");
    fixture.job(&load("chunkSize: 2"));
    let frozen = fixture.start("before-takeover=1*return(freeze)");
    wait_for("the runner to freeze", || frozen.is_frozen());
    let lost = block_on(repository(&fixture).history("default", "job", 1)).unwrap().remove(0);
    block_on(repository(&fixture).close(&lost, &tranche_repository::Ending::lost("RunnerLost", ""))).unwrap();
    fixture.run().completed("4/4/0/0");
    prune(&fixture, &[]).exits(0);
    frozen.signal(rustix::process::Signal::CONT);
    frozen.wait().failed("Superseded");
    assert_eq!(rows(&fixture), "1 2 3 4");
}

#[test]
fn a_long_history_goes_in_batches_up_to_the_date_and_shares_its_spec() {
    let fixture = fixture("1 x", "");
    fixture.job(&load(SKIP));
    fixture.run().completed("2/1/0/1");
    fixture.sql(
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
    let pruned = fixture.tranche(&["prune", "--before", "2020-01-02"]).exits(0);
    pruned.says("Instances: 1440. Executions: 1440. Skips: 12000.").says("checkpoints: 1440.");
    assert_eq!(fixture.sql("select count(*) from tranche_repository.pruned_specs"), ["1"]);
    fixture.tranche(&["prune", "--before", "2020-01-02T01:10:00+01:00"]).exits(0).says("Instances: 10.");
    for unclear in ["01/02/2020", "2020-01-02T06:00", "20-01-02", "90d"] {
        fixture.tranche(&["prune", "--before", unclear]).exits(2).says("expected a day");
    }
}

#[test]
fn pruning_keeps_to_its_namespace_and_reaches_a_connection_only_when_told() {
    let fixture = fixture("1", "");
    fixture.sql("create database warehouse");
    let warehouse = format!("{}/warehouse", fixture.postgres.url().rsplit_once('/').unwrap().0);
    let step = "steps: [{name: a, sql: {query: select}}]";
    fixture.job(&format!("connections: [{{name: db, secretKeyRef: {{name: a, key: b}}}}]\n{step}"));
    fixture.run_with(&["-n", "one", "--connection", &format!("db={warehouse}")]).exits(0);
    let login = block_on(repository(&fixture).provision("two")).unwrap();
    fixture.job(step);
    fixture.run_with(&["-n", "two"]).exits(0);

    prune(&fixture, &["--repository", &login.expose_url()]).exits(1).says("may not remove records");
    prune(&fixture, &["-n", "one"]).exits(0).says("Instances: 1.").says("checkpoints: 0.");
    prune(&fixture, &["-A", "--target", &warehouse]).exits(0).says("Instances: 1.").says("checkpoints: 4.");
    assert_eq!(Client::connect(&warehouse).unwrap().sql("select count(*) from tranche_checkpoint"), ["0"]);
}

#[test]
fn the_manuals_queries_and_commands_run_and_the_views_have_the_columns_that_it_lists() {
    let fixture = fixture("1 x 3", "");
    fixture.named_job("import-trades", &load(""));
    fixture.run().failed("BadRecord");
    fixture.named_job("import-trades", &load(SKIP));
    fixture.run().completed("3/2/0/1");
    fixture.named_job("settle", &load(""));
    fixture.run().failed("BadRecord");
    let [setup, queries @ ..] = &blocks("docs/operating.md#views", "sql")[..] else { panic!("no examples") };
    fixture.sql(setup);
    let mut reader = Client::connect(&fixture.postgres.url_as("reporting")).unwrap();
    let answers: Vec<_> = queries.iter().map(|query| reader.sql(query).join(" ")).collect();
    let expected = ["settle|{}|1|BadRecord", "|3|2|1", "parse.value|n|1|x"];
    assert!(answers.len() == 3 && answers.iter().zip(expected).all(|(it, end)| it.ends_with(end)), "{answers:?}");

    let page = std::fs::read_to_string(tranche_tests::checkout().join("docs/operating.md")).unwrap();
    let columns = "select table_name, column_name from information_schema.views join information_schema.columns
        using (table_schema, table_name) where table_schema = 'tranche_repository'";
    for (view, column) in fixture.sql(columns).iter().filter_map(|row| row.split_once('|')) {
        let mut lines =
            page.lines().filter(|line| line.starts_with(&format!("| `{view}`")) || line.starts_with("All "));
        assert!(lines.any(|line| line.contains(&format!("`{column}`"))), "{view}.{column}");
    }
    for line in blocks("docs/operating.md#pruning", "sh")[0].lines() {
        let line = line.replace("\"$WAREHOUSE_URL\"", &fixture.postgres.url());
        Process::start(&mut fixture.command(&line.split_whitespace().skip(1).collect::<Vec<_>>())).wait().exits(0);
    }
}
