use serde_json::{Value, json};
use tranche_tests::cluster::{Load, OPERATOR, SYSTEM, Space, eventually, kubectl, matches, name};

use crate::sql;

#[test]
fn a_runner_has_no_token_and_the_operator_can_read_no_secret() {
    let space = Space::new();
    space.apply(&space.job("job", json!({"steps": sql("select"), "pod": {"labels": {"tranche.dev/job": "forged"}}})));
    space.wait("job", json!({"phase": "Completed"}));
    let pod = &space.pods("job")[0]["spec"];
    assert!(matches(pod, &json!({"automountServiceAccountToken": false, "enableServiceLinks": false})), "{pod}");
    assert!(pod["volumes"].as_array().unwrap().iter().all(|volume| volume["projected"].is_null()), "{pod}");
    let operator = format!("--as=system:serviceaccount:{SYSTEM}:tranche-operator");
    for (verb, secret) in [("get", "secret/tranche-repository"), ("list", "secrets"), ("patch", "secret/other")] {
        space.kubectl(&["auth", "can-i", verb, secret, &operator]).exits(1).says("no");
    }
}

#[test]
fn one_namespaces_credentials_neither_read_nor_change_anothers_records() {
    let (victim, intruder) = (Space::new(), Space::new());
    victim.apply(&victim.job("old", json!({"steps": sql("select")})));
    victim.wait("old", json!({"phase": "Completed"}));
    let prune = ["tranche", "prune", "--before", "2999-01-01", "-n", &victim.name];
    kubectl(&[&["-n", SYSTEM, "exec", "deploy/tranche-operator", "--"][..], &prune].concat(), "").exits(0);
    let done = Load::new(&victim, "done", 3);
    done.write(None);
    let mut job = done.job(json!({}));
    job["spec"]["steps"][0]["writers"] = json!([{"file": {"path": "copy.csv", "delimited": {}}}]);
    job["spec"]["notify"] =
        json!([{"events": ["Completed"], "webhook": {"secretKeyRef": {"name": "absent", "key": "url"}}}]);
    victim.apply(&job);
    victim.wait("done", json!({"phase": "Completed"}));
    victim.write("in/a.csv", "id\n");
    let (inbox, read) = (
        json!({"path": "in/*", "parameter": "file", "unchangedFor": "0s"}),
        json!({"file": {"path": "$(params.file)", "delimited": {}}}),
    );
    let steps = json!([{"name": "load", "reader": read, "writers": [{"postgres": {"table": "done"}}]}]);
    victim.apply(&victim.job("inbox", json!({"parameters": [{"name": "file"}], "inbox": inbox, "steps": steps})));
    victim.wait("inbox", json!({"phase": "Completed"}));
    let schedule = json!({"cron": "@yearly", "parameter": "day", "since": "2020-01-01"});
    let yearly = json!({"parameters": [{"name": "day", "type": "date"}], "schedule": schedule, "suspend": true, "steps": sql("select")});
    victim.apply(&victim.job("yearly", yearly));
    eventually("its times", || victim.sql("select job from tranche_repository.schedules").len(), |&rows| rows == 1);
    let inbox = format!("'{}', 'inbox'", victim.name);
    let arrival = victim.sql("select id || ', ' || revision from tranche_repository.arrivals").remove(0);
    let unsent = "select number from tranche_repository.notifications where body is not null";
    let notification = victim.sql(unsent).remove(0);
    let load = Load::new(&victim, "trades", 1000);
    load.write(Some(50));
    load.hold_after(300);
    let mut job = load.job(json!({}));
    job["spec"]["steps"][0]["skip"] = json!({"errors": ["parse", "data"]});
    job["spec"]["steps"][0]["partition"] = json!({"count": 1});
    victim.apply(&job);
    victim.wait("trades", json!({"phase": "Running", "read": 300, "skipped": 1}));
    let claim = "select format('%L, %L', id, owner) from tranche_repository.executions where job = 'trades'";
    let (claim, role) = (victim.sql(claim).remove(0), victim.sql("select current_user").remove(0));
    let run = |script: &str| intruder.try_sql(&format!("set search_path = tranche_repository; {script}"));

    let relations = "select relname from pg_class where relnamespace = 'tranche_repository'::regnamespace and relkind in ('r', 'v')";
    for table in intruder.sql(relations) {
        let privileges = "insert, update, delete, truncate, references, trigger";
        assert_eq!(
            run(&format!("select has_table_privilege('{table}', '{privileges}')")).exits(0).stdout,
            "f\n",
            "{table}"
        );
        let read = run(&format!("select * from {table}"));
        assert!(!read.stdout.contains(&victim.name) && !read.stdout.contains("oops"), "{table}: {}", read.stdout);
        match table.as_str() {
            "namespaces" | "origin" => drop(read.says("permission denied")),
            "migrations" => {}
            _ => assert_ne!(victim.sql(&format!("select count(*) from tranche_repository.{table}")), ["0"], "{table}"),
        }
    }

    let record = r#"{"name": "load", "phase": "Completed", "commits": 9, "read": 9, "written": 9, "filtered": 0,
        "skipped": 0, "retries": 0, "context": {}}"#;
    let calls = [
        ("add_arrival", format!(r#"{inbox}, '{{"path": "x"}}', null, null"#), "f\n"),
        ("bind_step", format!("{claim}, 'load', null"), "f\n"),
        ("end_execution", format!(r#"{claim}, '{{"phase": "Completed", "lost": false}}'"#), "f\n"),
        ("end_partition", format!("{claim}, 'load', 0, 1, '{{}}'"), "f\n"),
        ("fix_previous", claim.clone(), "f\n"),
        ("forget_arrivals", format!("{inbox}, '[]'"), "f\n"),
        ("heartbeat", format!("{claim}, 'forged'"), "\n"),
        ("offer_partitions", format!("{claim}, 'load', 9"), "f\n"),
        ("own_namespace", String::new(), &format!("{}\n", intruder.name)),
        ("record_delivery", format!("{claim}, 'sender', 'name', '{{}}'"), "f\n"),
        ("record_step", format!("{claim}, '{record}'"), "f\n"),
        ("record_try", format!("{notification}, null, null"), "\n"),
        ("reopen_partition", format!("{claim}, 'load', 0"), "f\n"),
        ("report_inbox", format!("{inbox}, 'forged', '{{}}'"), "f\n"),
        ("rewind_skips", format!("{claim}, 'load', 0, 0, 999"), "f\n"),
        ("store_journal", format!("{claim}, 'load', 0, ''"), "f\n"),
        ("store_skips", format!("{claim}, 'load', false{}", ", '{}'".repeat(12)), "f\n"),
        ("take_partition", format!("{claim}, 'load', null, 0, '0s'"), "\n"),
        ("update_arrival", format!("{inbox}, {arrival}, '{{}}'"), "f\n"),
        ("worker_heartbeat", format!("{claim}, 'load', 'forged'"), "\n"),
    ];
    let callable = "select proname from pg_proc where pronamespace = 'tranche_repository'::regnamespace
        and has_function_privilege(oid, 'execute') order by 1";
    assert_eq!(intruder.sql(callable), calls.each_ref().map(|call| call.0), "every function must be tried");
    let disguise = format!("create temp table namespaces as select '{}' as name, session_user as role", victim.name);
    for (function, arguments, answer) in &calls {
        assert_eq!(run(&format!("{disguise}; select {function}({arguments})")).exits(0).stdout, *answer, "{function}");
    }
    assert_eq!(victim.sql(unsent), [notification]);
    for script in [
        format!("select held_execution({claim})"),
        format!("select held_inbox({inbox})"),
        "select add_to_totals('trades', null, null)".to_owned(),
        format!("select has_room('{}', 'trades', 1)", victim.name),
        format!("select * from {role}.trades"),
        format!("create table {role}.planted ()"),
        "create table tranche_repository.planted ()".to_owned(),
        format!("set role {role}"),
        format!("alter role {role} password 'x'"),
        format!("select pg_terminate_backend(pid) from pg_stat_activity where usename = '{role}'"),
    ] {
        run(&script).exits(3).says("permission denied");
    }
    load.release();
    victim.wait("trades", json!({"phase": "Completed", "attempt": 1, "written": 999, "skipped": 1}));
}

#[test]
fn no_password_and_no_value_of_a_record_reaches_status_events_or_logs() {
    const PASSWORD: &str = "hunter2-planted";
    const MARKER: &str = "marker-4111111111111111";
    let space = Space::new();
    space.sql(&format!(
        "create table numbers (value int); create table short (value varchar(3));
        create table keyed (value text primary key); insert into keyed values ('{MARKER}');
        create table guarded (value text);
        create function refuse() returns trigger language plpgsql as $$ begin raise 'refused %', new.value; end $$;
        create trigger refuse before insert on guarded for each row execute function refuse()"
    ));
    space.write("in.csv", format!("value\n{MARKER}\n"));
    space.write("wide.csv", format!("value\na,{MARKER}\n"));
    let (login, address) = space.url().rsplit_once('@').unwrap();
    let (role, own_password) = login.rsplit_once(':').unwrap();
    let urls =
        json!({"wrong": format!("{role}:{PASSWORD}@{address}"), "garbled": format!("host=db password={PASSWORD}")});
    space.apply(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}, "stringData": urls}));

    let load = |file: &str, table: &str| {
        let reader = json!({"file": {"path": file, "delimited": {}}});
        json!({"steps": [{"name": "load", "reader": reader, "writers": [{"postgres": {"table": table}}]}]})
    };
    let connect = |key: &str| json!({"steps": sql("select"), "connections": [{"name": "db", "secretKeyRef": {"name": "db", "key": key}}]});
    let mut over_limit = load("in.csv", "keyed");
    over_limit["steps"][0]["skip"] = json!({"errors": ["constraint"], "limit": 0});
    let jobs = [
        ("unparsable", load("in.csv", "numbers")),
        ("too-long", load("in.csv", "short")),
        ("duplicate", load("in.csv", "keyed")),
        ("raised", load("in.csv", "guarded")),
        ("wide", load("wide.csv", "keyed")),
        ("over-limit", over_limit),
        ("cast", json!({"steps": sql("select value::int from keyed")})),
        ("wrong-password", connect("wrong")),
        ("garbled-url", connect("garbled")),
    ];
    jobs.iter().for_each(|(name, spec)| space.apply(&space.job(name, spec.clone())));
    for (name, _) in &jobs {
        space.wait(name, json!({"phase": "Failed", "attempt": 1}));
    }
    let details = format!("select count(*) > 0 from tranche_repository.executions where detail like '%{MARKER}%'");
    assert_eq!(space.sql(&details), ["t"], "the marker was never met");

    let objects = ["batchjobs", "jobinstances", "pods", "events"].map(|kind| Value::from(space.list(kind)).to_string());
    let logs = jobs.iter().map(|(job, _)| space.log(name(&space.pods(job)[0])));
    for text in objects.into_iter().chain(logs).chain([OPERATOR.log()]) {
        for secret in [PASSWORD, MARKER, own_password] {
            assert!(!text.contains(secret), "{secret} is in {text}");
        }
    }
}
