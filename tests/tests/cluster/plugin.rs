//! Starting, steering and following jobs with `kubectl tranche`, with no more than the built-in roles.

use serde_json::{Value, json};
use tranche_tests::{
    Process, checkout,
    cluster::{Load, Plugin, Space, eventually},
};

/// A template that notes each day that it runs for, and fails for a day in the table `broken`.
fn daily(space: &Space, name: &str, mut settings: Value) -> Value {
    space.sql("create table done (day date, fine bool check (fine)); create table broken (day date)");
    let query = "insert into done select $1::date, $1::date not in (table broken)";
    settings["parameters"] = json!([{"name": "day", "type": "date"}]);
    settings["steps"] = json!([{"name": "note", "sql": {"query": query, "args": ["params.day"]}}]);
    space.job(name, settings)
}

#[test]
fn start_runs_a_template_once_for_each_value_and_again_only_when_asked() {
    let space = Space::new();
    space.apply(&daily(&space, "daily", json!({"historyLimit": 1})));
    let plugin = Plugin::new(&space, "edit");
    plugin.run("watch daily").exits(2).says("has no instance");
    plugin.run("start daily").exits(2).says("pass -p day=VALUE");
    plugin.run("start dialy").exits(2).says(&format!("no job or instance `dialy` in namespace `{}`", space.name));

    let first = plugin.run("start daily -p day=2027-01-04 --wait -o json").exits(0).json();
    assert_eq!((&first["phase"], &first["steps"][0]["name"]), (&json!("Completed"), &json!("note")));
    plugin.run("start daily -p day=2027-01-04").exits(0).says("Completed at").says("--again");
    plugin.run(&format!("restart {}", first["instance"].as_str().unwrap())).exits(2).says("never restarted");

    let second = plugin.run("start daily -p day=2027-01-05 -o name").exits(0).stdout;
    plugin.run(&format!("watch {} -o yaml", second.trim())).exits(0).says("phase: Completed");
    eventually("the first to be removed", || space.list("jobinstances").len(), |&count| count == 1);
    plugin.run("watch daily -p day=2027-01-04").exits(0).says("day=2027-01-04 completed at");
    plugin.run("start daily -p day=2027-01-04").exits(0).says("Nothing ran");
    plugin.run("restart daily -p day=2027-01-04").exits(2).says("completed at").says("--again");

    space.kubectl(&["delete", "secret", "tranche-repository"]).exits(0);
    plugin.run("history daily").exits(0).says("day=2027-01-05").says("only what the cluster still has");
    plugin.run("start daily -p day=2027-01-04 --again --watch").exits(0);
    assert_eq!(space.sql("select day from done order by 1"), ["2027-01-04", "2027-01-04", "2027-01-05"]);
}

#[test]
fn a_range_runs_the_days_that_are_left_in_order_and_their_objects_can_be_selected() {
    let space = Space::new();
    let mut job = daily(&space, "daily", json!({}));
    job["metadata"]["labels"] = json!({"team": "payments"});
    space.sql("insert into broken values ('2027-01-06')");
    space.apply(&job);
    let (plugin, viewer) = (Plugin::new(&space, "edit"), Plugin::new(&space, "view"));
    plugin.run("start daily -p day=2027-01-05 --watch").exits(0);
    plugin.run("start daily --from 2027-01-04 --to 2027-01-07").exits(0).says("leave: Completed");
    viewer.run("watch daily").exits(1).says("day=2027-01-06");
    assert_eq!(space.sql("select day from done"), ["2027-01-05", "2027-01-04", "2027-01-07"]);
    viewer.run("history daily --failed").exits(0).says("day=2027-01-06: Failed, SqlError").says("secrets");
    plugin.run("history daily --search sqlerror").exits(0).says("day=2027-01-06: Failed").says("Detail:");

    let failed = space.kubectl(&["get", "jobinstances", "--field-selector", "spec.job=daily,status.phase=Failed"]);
    let table = failed.exits(0).says("RUN").says("ENDED").says("2027-01-06").stdout;
    assert_eq!(table.lines().count(), 2, "{table}");
    let labelled = space.kubectl(&["get", "jobinstances,pods", "-l", "team=payments", "-o", "name"]).exits(0).stdout;
    assert!(labelled.matches("jobinstance.").count() == 4 && labelled.contains("pod/"), "{labelled}");
}

#[test]
fn failed_instances_of_a_schedule_are_restarted_or_abandoned_but_never_guessed() {
    let space = Space::new();
    let schedule = json!({"cron": "0 0 29 2 *", "parameter": "day"});
    let mut job = daily(&space, "daily", json!({"schedule": schedule, "concurrency": 3}));
    job["metadata"]["annotations"] = json!({"argocd.argoproj.io/tracking-id": "nightly"});
    space.sql("insert into broken values ('2001-01-01'), ('2001-01-02'), ('2001-01-03')");
    space.apply(&job);
    let plugin = Plugin::new(&space, "edit");
    for day in 1..=3 {
        plugin.run(&format!("start daily -p day=2001-01-0{day} -w")).exits(1).says("Failed (attempt 1");
    }
    plugin.run("start daily -p day=2996-02-29").exits(2).says("--early");
    plugin.run("restart daily").exits(2).says("3 instances").says("day=2001-01-02");
    plugin.run("abandon daily -p day=2001-01-02").exits(0).says("Abandoned");
    plugin.run("restart daily -p day=2001-01-02").exits(1).says("was abandoned");

    space.sql("truncate broken");
    plugin.run("restart daily --all --wait").exits(0).says("Completed (attempt 2)");
    assert_eq!(space.sql("select day from done order by 1"), ["2001-01-01", "2001-01-03"]);
    assert_eq!(space.get("batchjobs", "daily")["metadata"]["generation"], 1, "the job belongs to its manifest");
}

#[test]
fn a_running_job_is_watched_stopped_and_resumed() {
    let space = Space::new();
    let load = Load::new(&space, "trades", 1000);
    load.start_held(json!({}), 300);
    let (plugin, viewer) = (Plugin::new(&space, "edit"), Plugin::new(&space, "view"));
    plugin.run("start trades").exits(4).says("running already");
    plugin.run("abandon trades").exits(4).says("`stop` this instance first");
    viewer.run("watch trades --timeout 1s").exits(4);
    viewer.run("stop trades").exits(1).says("cannot patch resource \"jobinstances\"");

    let watched = viewer.during("kubectl tranche watch trades", |sees| {
        sees("300 read, 300 written, 0 skipped");
        load.hold_after(600);
        sees(" left");
        load.running(1, 600);
        plugin.run("stop trades").exits(0).says("Stopping");
        // The runner hears of it with its next heartbeat, which it must not outrun.
        space.sql("update trades_gate set pause = 4");
        load.hold_after(2000);
    });
    watched.exits(3).says("records/s").says("Stopped (attempt 1").says("`kubectl tranche restart` resumes it");
    plugin.run("stop trades --wait").exits(0).says("nothing to stop");

    load.release();
    plugin.run("restart trades --watch").exits(0).says("Completed (attempt 2)");
    assert_eq!(load.completes(), 2);
}

#[test]
fn watch_reports_the_apply_that_came_before_it() {
    let space = Space::new();
    let (load, viewer) = (Load::new(&space, "trades", 200), Plugin::new(&space, "view"));
    let mut job = load.job(json!({}));
    load.write(Some(150));
    space.apply(&job);
    viewer.run("watch trades").exits(1).says("trades.csv");

    load.write(None);
    space.apply(&job);
    viewer.run("watch trades -o json").completed("200/200/0/0");

    job["spec"]["steps"][0]["reader"]["file"]["path"] = json!("other.csv");
    space.apply(&job);
    viewer.run("watch trades").exits(2).says("AlreadyCompleted");
}

#[test]
fn logs_finds_the_runner_and_the_workers_of_an_attempt() {
    let space = Space::new();
    let (load, plugin) = (Load::new(&space, "trades", 1000), Plugin::new(&space, "view"));
    load.hold_after(0);
    let mut job = load.job(json!({}));
    job["spec"]["steps"][0]["partition"] = json!({"count": 2, "pods": 2});
    job["spec"]["steps"].as_array_mut().unwrap().push(json!({"name": "check", "sql": {"query": "select from late"}}));
    space.apply(&job);
    space.wait("trades", json!({"attempt": 1}));
    let followed = plugin.during("kubectl tranche logs trades -f", |sees| {
        sees("[w0-1] ");
        load.release();
    });
    followed.exits(0).says("phase=Failed");

    space.wait("trades", json!({"phase": "Failed"}));
    space.sql("create table late ()");
    job["spec"]["restartToken"] = json!("1");
    space.apply(&job);
    space.wait("trades", json!({"attempt": 2}));
    plugin.run("logs trades --follow").exits(0).says("Attempt 2, pod trades-2-");
    let pod = space.pods("trades").into_iter().map(|pod| pod["metadata"]["name"].as_str().unwrap().to_owned()).min();
    let own = space.log(&pod.unwrap());
    assert!(!own.is_empty() && plugin.run("logs trades --attempt 1").exits(0).stdout.starts_with(&own), "{own}");
    plugin.run("logs trades --attempt 3").exits(1).says("has no attempt 3");
}

#[test]
fn the_manuals_commands_run_and_kubectl_completes_them() {
    let space = Space::new();
    space.apply(&daily(&space, "import-trades", json!({})));
    let plugin = Plugin::new(&space, "edit");
    let page = std::fs::read_to_string(checkout().join("docs/command-line.md")).unwrap();
    let script = page.split("```sh\n").find(|block| block.starts_with("kubectl tranche")).unwrap().split("```").next();
    Process::start(plugin.program("sh").args(["-ec", script.unwrap()])).wait().exits(0).says("No record was skipped");

    let complete =
        |words: &[&str]| Process::start(plugin.kubectl(&["__complete", "tranche"]).args(words)).wait().stdout;
    assert!(complete(&["res"]).starts_with("restart\t"));
    assert_eq!(complete(&["watch", "imp"]), "import-trades\n:4\n");
    assert_eq!(complete(&["watch", "-n", "default", "imp"]), ":4\n");

    plugin.run("watch import-trades --context nowhere").exits(2).says("nowhere");
    plugin.run_as_administrator(&format!("watch import-trades -n {}", space.name)).exits(0);
    plugin
        .run_as_administrator(&format!("watch import-trades -n {} --as nobody", space.name))
        .exits(1)
        .says("\"nobody\" cannot get");
}
