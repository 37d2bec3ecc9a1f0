//! `tranche ui`, in Chromium and over plain HTTP.

mod history;
mod instance;

use std::{fs, process::Command};

use rustix::process::Signal;
use serde_json::json;
use tranche_tests::{Browser, Fixture, Page, Process, http, tranche_binary};

const MARKUP: &str = "<script>window.ran=1</script><img src=x onerror=window.ran=1>";
const NODES: &str = "all('.node').map((node) => node.dataset.step + ' ' + node.dataset.phase)";
const FITS_WINDOW: &str = "document.documentElement.scrollWidth <= innerWidth";

fn branching_job(limit: u32) -> String {
    format!(
        "steps:
- {{name: prepare, sql: {{query: 'create table t (id int, amount int check (amount > 0))'}}}}
- name: load
  chunkSize: 4
  reader: {{file: {{path: in.csv, delimited: {{}}}}}}
  writers: [{{postgres: {{table: t}}}}]
  skip: {{errors: [parse, constraint], limit: {limit}}}
  exitCodes: [{{if: step.skipped > 0, code: WITH SKIPS}}]
- {{name: warn, after: [{{step: load, exit: '*SKIPS'}}], wait: {{path: go}}}}
- {{name: idle, after: [{{step: load, exit: NO WORK}}], sql: {{query: select}}}}
finally:
- {{name: notify, sql: {{query: select}}}}"
    )
}

fn one_completed_job() -> Fixture {
    let fixture = Fixture::new();
    fixture.job("steps: [{name: a, sql: {query: select}}]");
    fixture.run().exits(0);
    fixture
}

#[test]
fn the_page_follows_a_job_through_its_failure_and_restart() {
    let fixture = Fixture::new();
    fixture.write("in.csv", format!("id,amount\n1,5\n2,{MARKUP}\n3,5\n4,5\n5,-1\n6,x\n7,5\n8,5\n9,5\n"));
    fixture.job(&branching_job(1));
    let page = Page::start(&mut fixture.command(&["ui"]));
    let browser = Browser::open(&page.url);
    browser.says(".empty", "There is no job here yet");

    fixture.run().failed("SkipLimitExceeded");
    browser.says(".job .why", "SkipLimitExceeded");
    browser.click(".job > a");
    browser.shows(".stack > :first-child h2", &["SkipLimitExceeded"]);
    browser.says(".notice .cause", "in.csv");
    browser.says(".notice .remedy", "raise skip.limit");
    browser
        .wait(NODES, json!(["prepare Completed", "load Failed", "warn Pending", "idle Pending", "notify Completed"]));
    browser.says(".skip-cause .badge", "1 in the failed chunk");

    // An update must leave alone what the reader has opened and focused.
    browser.evaluate("all('#steps summary')[0].focus()");
    browser.press("\n");
    fixture.job(&branching_job(5));
    let restart = fixture.start("");
    browser.shows(".node[data-phase=Running] b", &["warn"]);
    fixture.write("go", "");
    restart.wait().completed("9/6/0/3");
    browser.shows(".heading .badge", &["Completed"]);
    browser.wait("document.activeElement.matches('#steps [open] > summary')", json!(true));

    browser.command("refresh", json!({}));
    let ended = ["prepare Completed", "load Completed", "warn Completed", "idle Omitted", "notify Completed"];
    browser.wait(NODES, json!(ended));
    let taken = "all('.edge.taken').map(({dataset}) => dataset.from + ' ' + dataset.to)";
    browser.wait(taken, json!(["prepare load", "load warn", "warn notify"]));
    let layers =
        "[...Map.groupBy(all('.node'), (node) => node.getBoundingClientRect().x).values()].map((it) => it.length)";
    browser.wait(layers, json!([1, 1, 2, 1]));
    browser.shows("#counters strong", &["9", "6", "0", "3", "0"]);
    browser.shows(".attempt .state", &["Completed", "SkipLimitExceeded"]);
    browser.shows(".attempt[data-key='2'] .lane > :first-child:not([title^='('])", &["load", "warn", "notify"]);
    browser.says(".stint", "attempt 1: 4 records");
    browser.says(".stint", "attempt 2: 5 records");
    browser.shows(".skip-cause summary :is(b, strong)", &["parse.value", "2", "constraint.check", "1"]);
    browser.shows(".example pre", &[&format!("2,{MARKUP}"), "6,x", "5,-1"]);
    browser.command("window/rect", json!({"width": 500, "height": 800}));
    browser.wait(FITS_WINDOW, json!(true));

    assert_eq!(browser.evaluate("[window.ran, all('main :is(script, img)').length]"), json!([null, 0]));
    assert_eq!(browser.complaints(), [""; 0]);
    let requests = browser.requests_from(&page.url);
    assert!(requests.len() > 20, "{requests:?}");
    for request in requests {
        assert!(request["url"].as_str().unwrap().starts_with(&page.url), "{request}");
        assert!(!request["headers"].to_string().contains(&page.token), "{request}");
    }
}

#[test]
fn one_job_among_a_thousand_is_found_by_keyboard_and_an_outage_is_shown() {
    let fixture = one_completed_job();
    fixture.sql(&format!(
        "set search_path = tranche_repository;
        insert into instances (id, namespace, job, key, run, parameters)
        select gen_random_uuid(), 'bulk', case n when 1 then '{MARKUP}' else 'copy-' || n end, repeat('0', 64), 1, '{{}}'
        from generate_series(1, 999) n;
        insert into executions (id, namespace, job, instance_id, attempt, phase, cause, request, spec, parameters,
            folder, end_time)
        select gen_random_uuid(), i.namespace, i.job, i.id, 1, phase, cause, request, spec, e.parameters, folder, now()
        from instances i, executions e where i.namespace = 'bulk';
        update executions set phase = 'Failed', reason = 'SqlError', message = job, detail = job where job like '<%';
        analyze"
    ));
    let page = Page::start(&mut fixture.command(&["ui"]));
    let browser = Browser::open(&page.url);
    browser.shows(".tiles strong", &["1,000", "1", "0", "0", "0", "999", "0"]);
    browser.shows("tr:first-child .job a", &[MARKUP]);
    browser.says(".pages", "Page 1 of 10");

    browser.press("/onerror");
    browser.shows(".job a", &[MARKUP]);
    browser.command("refresh", json!({}));
    browser.shows(".job a", &[MARKUP]);
    browser.press("/\t\t\t\t\t\t\t\t\n");
    browser.shows("h1, .notice .cause, .notice pre", &[MARKUP; 3]);
    assert_eq!(browser.evaluate("[window.ran, all('main :is(script, img)').length]"), json!([null, 0]));
    assert_eq!(browser.complaints(), [""; 0]);

    fixture.postgres.crash();
    browser.says("#outage", "the repository cannot be reached");
    browser.shows("h1", &[MARKUP]);
    fixture.postgres.recover();
    browser.shows("#outage, .pulse", &["Live", ""]);
    drop(page);
    browser.says("#outage", "The command that serves this page does not answer");
}

#[test]
fn only_a_get_with_the_token_and_a_loopback_name_is_answered() {
    let fixture = one_completed_job();
    let page = Page::start(&mut fixture.command(&["ui"]));
    let ask = |host: &str, request: &str| http(page.port, host, &request.replace("TOKEN", &page.token), "").unwrap();
    let short = format!("GET /{}/api/jobs", &page.token[..31]);
    for (host, request, status) in [
        ("127.0.0.1", "GET /TOKEN/", 200),
        ("localhost", "GET /TOKEN/api/jobs", 200),
        ("localhost", "GET /TOKEN", 303),
        ("localhost", "GET /TOKEN/missing.js", 404),
        ("localhost", "GET /TOKEN/api/job?namespace=default&job=%00", 404),
        ("localhost", "GET /TOKEN/api/skips?namespace=default&job=job&instance=none", 404),
        ("localhost", "GET /", 403),
        ("localhost", "GET /api/jobs", 403),
        ("localhost", "GET //api/jobs", 403),
        ("localhost", "GET /TOKEN0/app.js", 403),
        ("localhost", &short, 403),
        ("example.com", "GET /TOKEN/api/jobs", 403),
        ("localhost.example.com", "GET /TOKEN/", 403),
        ("localhost", "POST /TOKEN/api/jobs", 405),
    ] {
        let reply = ask(host, request);
        assert_eq!(reply.status, status, "{host} {request}: {reply:?}");
        assert!(reply.head.contains("default-src 'none'") && reply.head.contains("no-referrer"), "{reply:?}");
    }

    let port = page.port.to_string();
    fixture.tranche(&["ui", "--port", &port]).exits(1).says("Choose another --port");
    let other = Page::start(&mut fixture.command(&["ui", "-n", "other"]));
    assert_ne!(other.token, page.token);
    assert_eq!(other.api("jobs").1["data"], json!([]));
    assert_eq!(other.api("job?namespace=default&job=job").0, 404);
}

#[test]
fn a_later_success_hides_neither_a_failed_instance_nor_a_dead_runner() {
    let fixture = Fixture::new();
    fixture.job(
        "parameters: [{name: divisor, type: int}, {name: by, value: me, identifying: false}]
steps: [{name: a, sql: {query: 'select 1 / $1::bigint', args: [params.divisor]}}]",
    );
    fixture.run_with(&["-p", "divisor=0"]).failed("SqlError");
    fixture.run_with(&["-p", "divisor=1"]).exits(0);
    let page = Page::start(&mut fixture.command(&["ui"]));
    let see = |topic: &str| page.api(&format!("{topic}?namespace=default&job=job")).1["data"].take();
    let seen = see("job");
    assert_eq!([&seen["job"]["summary"]["phase"], &seen["job"]["attentionCount"]], [&json!("Failed"), &json!(1)]);
    assert_eq!(seen["job"]["attention"][0]["parameters"], json!({"divisor": "0"}));

    let killed =
        Process::start(fixture.run_command(&["-p", "divisor=2"]).env("FAILPOINTS", "after-commit=return(kill)"));
    assert_eq!(killed.wait().code, None);
    fixture.sql("update tranche_repository.executions set heartbeat = now() - interval '1 minute'");
    assert_eq!(see("active")["rows"][0]["summary"]["reason"], "RunnerSilent");
}

#[test]
fn the_private_server_stays_up_between_runs_and_stops_with_the_page() {
    let folder = tempfile::tempdir().unwrap();
    let job = "{apiVersion: tranche.dev/v1alpha1, kind: BatchJob, metadata: {name: job},
        spec: {steps: [{name: a, sql: {query: select}}]}}";
    fs::write(folder.path().join("job.yaml"), job).unwrap();
    let tranche = |arguments: &[&str]| {
        let mut command = Command::new(tranche_binary());
        command.args(arguments).current_dir(&folder).env_remove("TRANCHE_REPOSITORY");
        command
    };
    let page = Page::start(&mut tranche(&["ui"]));
    let pid_file = folder.path().join(".tranche/postgres/postmaster.pid");
    let server = || fs::read_to_string(&pid_file).unwrap().lines().next().unwrap().to_owned();
    let first = server();
    Process::start(&mut tranche(&["run", "job.yaml"])).wait().exits(0);
    assert_eq!(page.api("jobs").1["data"][0]["summary"]["phase"], "Completed");
    assert_eq!(server(), first);
    page.process.signal(Signal::INT);
    page.process.wait().exits(0);
    assert!(!pid_file.exists());
}
