//! Programs as readers, processors and writers.

use std::{collections::BTreeSet, net::TcpStream, path::Path, process::Command};

use rustix::process::Signal;
use tranche_tests::{Fixture, Process, checkout, free_port, wait_for};

/// Answers each item with what the argument, a Python expression, makes of `n`, `item` and `tries`. It notes each item
/// and its key in the file `seen`.
const ANSWER: &str = r#"
import collections, json, sys
calls, seen = collections.Counter(), open("seen", "a")
for line in sys.stdin:
    request, results = json.loads(line), []
    for item, key in zip(request["items"], request["keys"]):
        calls[key] += 1
        print(item["n"], key, file=seen, flush=True)
        results.append(eval(sys.argv[1], {"item": item, "n": int(item["n"]), "tries": calls[key]}))
    print(json.dumps({"results": results}), flush=True)
"#;

const READER: &str = "reader: {file: {path: items.csv, delimited: {}}}";
const TABLE: &str = "{postgres: {table: items}}";

fn answering(expression: &str) -> String {
    format!("{{exec: {{command: [python3, answer.py, \"{expression}\"]}}}}")
}

fn fixture_with(items: &str, step: &str) -> Fixture {
    let fixture = Fixture::new();
    fixture.sql("create table items (n int)");
    fixture.write("answer.py", ANSWER);
    fixture.write("items.csv", format!("n\n{}\n", items.replace(' ', "\n")));
    write_job(&fixture, step);
    fixture
}

fn write_job(fixture: &Fixture, step: &str) {
    fixture.job(&format!("steps: [{{name: load, {step}}}]"));
}

fn rows(fixture: &Fixture) -> String {
    fixture.sql("select n from items order by n").join(" ")
}

fn seen(fixture: &Fixture) -> String {
    fixture.read("seen").lines().map(|line| line.split(' ').next().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_processor_sees_each_item_once_although_the_chunk_is_scanned() {
    let processor = answering("{'item': item}");
    let step = format!(
        "chunkSize: 30, {READER}, processors: [{processor}], writers: [{TABLE}], skip: {{errors: [constraint]}}"
    );
    let fixture = fixture_with("1 2 3 4 5", &step);
    fixture.sql("alter table items add check (n not in (2, 4))");
    fixture.run().completed("5/3/0/2");
    assert_eq!([rows(&fixture), seen(&fixture)], ["1 3 5", "1 2 3 4 5"]);
}

#[test]
fn a_processor_gets_only_its_failures_again() {
    let processor =
        answering("{'error': 'transient'} if n == 2 and tries < 3 else {'filter': True} if n == 3 else {'item': item}");
    let fixture = fixture_with(
        "1 2 3",
        &format!("{READER}, processors: [{processor}], writers: [{TABLE}], retry: {{maxAttempts: 3}}"),
    );
    assert_eq!(fixture.run().completed("3/2/1/0").json()["retries"], 2);
    assert_eq!([rows(&fixture), seen(&fixture)], ["1 2", "1 2 3 2 2"]);
}

#[test]
fn an_error_that_is_neither_retried_nor_skipped_fails_after_one_call_and_quotes_nothing() {
    let processor = answering("{'error': 'custom.odd', 'message': 'bad ' + item['n']}");
    let fixture = fixture_with("4711", &format!("{READER}, processors: [{processor}], writers: [{TABLE}]"));
    let outcome = fixture.run().failed("BadRecord").says("items.csv line 2: the program rejected it (custom.odd)");
    assert!(!format!("{outcome:?}").contains("bad 4711"));
    assert_eq!(seen(&fixture), "4711");
    fixture.tranche(&["skips", "job.yaml"]).says("bad 4711");
}

#[test]
fn numbers_and_dates_pass_exactly_through_a_program_that_takes_no_care() {
    let fields = "[{name: 'n', type: int}, {name: amount, type: decimal}, {name: day, type: date}]";
    let step = format!(
        "reader: {{file: {{path: items.csv, delimited: {{}}, fields: {fields}}}}}, writers: [{TABLE}], \
        processors: [{}, {{set: {{amount: item.amount + item.extra, day: item.day.addDays(1)}}}}, {{unset: [extra]}}]",
        answering("{'item': {**item, 'extra': 0.5}}")
    );
    let fixture = fixture_with("", &step);
    fixture.write("items.csv", "n,amount,day\n9007199254740993,12345678901234567890.123456789010,2027-02-28\n");
    fixture.sql("drop table items; create table items (n bigint, amount numeric, day date)");
    fixture.run().completed("1/1/0/0");
    assert_eq!(fixture.sql("table items"), ["9007199254740993|12345678901234567890.623456789010|2027-03-01"]);
}

#[test]
fn a_record_that_a_writer_rejects_is_retried_alone_and_stays_in_no_table() {
    let writer = answering("{'error': 'transient'} if n == 2 or (n == 3 and tries == 1) else {}");
    for atomic in [false, true] {
        let step = format!(
            "chunkSize: 4, atomic: {atomic}, {READER}, writers: [{writer}, {TABLE}], \
            retry: {{backoff: {{initial: 1ms}}}}, skip: {{errors: [transient, constraint]}}"
        );
        let fixture = fixture_with("0 10 20 30 1 2 3 4 5", &step);
        fixture.sql("alter table items add check (n <> 4)");
        fixture.run().completed("9/7/0/2");
        assert_eq!([rows(&fixture), seen(&fixture)], ["0 1 3 5 10 20 30", "0 10 20 30 1 2 3 2 3 2 5"]);
        assert_eq!(fixture.skipped(), ["7 write transient", "9 write constraint.check"]);
    }
}

#[test]
fn a_duplicate_of_a_record_that_a_writer_rejects_takes_its_place() {
    let writer = answering("{'error': 'custom.no'} if n == 1 else {}");
    let fixture = fixture_with(
        "1 11",
        &format!("{READER}, writers: [{TABLE}, {writer}], skip: {{errors: [custom, constraint]}}"),
    );
    fixture.sql("create unique index on items ((n % 10))");
    fixture.run().completed("2/1/0/1");
    assert_eq!([rows(&fixture), seen(&fixture)], ["11", "1 11"]);
}

#[test]
fn a_writers_error_that_is_not_skipped_rolls_the_chunk_back() {
    for (class, reason) in [("custom.no", "BadRecord"), ("transient", "RetriesExhausted")] {
        let writer = answering(&format!("{{'error': '{class}'}} if n == 3 else {{}}"));
        let fixture = fixture_with("1 2 3 4", &format!("chunkSize: 2, {READER}, writers: [{TABLE}, {writer}]"));
        fixture.run().failed(reason).says("items.csv line 4").counts("2/2/0/0");
        assert_eq!(rows(&fixture), "1 2");
    }
}

#[test]
fn skips_can_be_sent_to_a_program() {
    let writer = "{exec: {command: [sh, -c, 'read -r line; echo \"$line\" >sent; echo ''{\"results\": [{}]}''']}}";
    let fixture =
        fixture_with("1 x", &format!("{READER}, writers: [{TABLE}], skip: {{errors: [parse], writers: [{writer}]}}"));
    fixture.run().completed("2/1/0/1");
    assert!(fixture.read("sent").contains(r#""line":3,"phase":"read""#));
}

#[test]
fn a_records_key_is_the_same_however_chunks_fall_and_no_other_records() {
    let program = answering("{'item': item}");
    for parts in [format!("processors: [{program}], writers: [{TABLE}]"), format!("writers: [{program}]")] {
        let fixture = fixture_with("1 2 3 3 5 6 7", &format!("chunkSize: 2, {READER}, {parts}"));
        assert_eq!(fixture.start("before-commit=1*off->return(kill)").wait().code, None);
        fixture.write("items.csv", "n\n1\n2\n3\n3\n5\n6\n7\n");
        write_job(&fixture, &format!("chunkSize: 3, {READER}, {parts}"));
        fixture.run().completed("7/7/0/0");
        let seen = fixture.read("seen");
        let keys: BTreeSet<_> = seen.lines().map(|line| line.split_once(' ').unwrap().1).collect();
        assert!(seen.lines().count() >= 9 && keys.len() == 7, "{seen}");
    }
}

#[test]
fn a_reader_goes_on_from_its_last_state_and_must_repeat_what_came_after_it() {
    let step = format!(
        "chunkSize: 3, reader: {{exec: {{command: [sh, read.sh]}}}}, writers: [{TABLE}], skip: {{errors: [parse]}}"
    );
    let fixture = fixture_with("", &step);
    let lines = |third: &str| {
        format!(
            r#"read -r state; echo "$state" >>states
        case $state in *null*) echo '{{"item": {{"n": 1}}}}'; echo '{{"error": "parse", "item": "two"}}'; esac
        case $state in *null*) echo '{{"state": 0.10000000000000000001}}'; esac
        echo '{{"item": {{"n": {third}}}}}'; printf '{{"items": [{{"n": 4}}]}}'"#
        )
    };
    fixture.write("read.sh", lines("3"));
    fixture.run_and_kill_after(1);
    fixture.write("read.sh", lines("33"));
    fixture.run().failed("InputChanged");
    fixture.write("read.sh", lines("3"));
    fixture.run().completed("4/3/0/1");
    assert_eq!(rows(&fixture), "1 3 4");
    assert_eq!(fixture.read("states").lines().last(), Some(r#"{"state":0.10000000000000000001}"#));
    assert_eq!(fixture.tranche(&["skips", "job.yaml", "-o", "raw"]).stdout, "\"two\"\n");
}

/// Starts a child, and a daemon in a session of its own, and notes the ids of all three.
const FAMILY: &str = "sleep 600 & echo $$ $! >pids.new; (setsid sleep 600 & echo $! >>pids.new); mv pids.new pids\n";

fn survivors(fixture: &Fixture) -> usize {
    let pids = fixture.read("pids");
    assert_eq!(pids.split_whitespace().count(), 3);
    pids.split_whitespace().filter(|pid| Path::new("/proc").join(pid).exists()).count()
}

/// Runs a job for each script, as the part that `parts` puts `PROGRAM` in.
fn misbehave(parts: &str, cases: &[(&str, &str)]) {
    let fixture = fixture_with("1 2", "");
    for (run, (script, cause)) in (1..).zip(cases) {
        let timeout = if cause.contains("timeout") { "2s" } else { "1m" };
        let parts = parts.replace("PROGRAM", &format!("{{exec: {{command: [sh, bad.sh], timeout: {timeout}}}}}"));
        fixture
            .job(&format!("run: {run}\nsteps: [{{name: load, logOutput: false, retry: {{maxAttempts: 1}}, {parts}}}]"));
        fixture.write("bad.sh", format!("{FAMILY}read -r line; {script}"));
        let outcome =
            fixture.run().failed("ProgramFailed").says("step load: program `sh`").says(cause).counts("0/0/0/0");
        assert!(!format!("{outcome:?}").contains("marker"), "{outcome:?}");
        wait_for(&format!("the processes of `{script}` to end"), || survivors(&fixture) == 0);
        assert_eq!(rows(&fixture), "");
    }
}

const ANY_PART: [(&str, &str); 9] = [
    ("echo marker >&2; exit 3", "ended with exit code 3"),
    ("printf '{\"ite'; kill -SEGV $$", "signal 11 killed it"),
    ("sleep 600", "within its timeout of 2s"),
    ("yes marker >&2", "within its timeout of 2s"),
    ("cat /dev/zero", "printed a line of more than 16 MiB"),
    ("yes marker", "printed a line that is not JSON"),
    ("printf '\\377\\n'; sleep 600", "printed a line that is not JSON"),
    ("echo '{\"marker\": 1}'; sleep 600", "printed JSON that the protocol does not have"),
    ("echo '{\"failure\": \"custom.down\", \"message\": \"marker\"}'", "reported a failure (custom.down)"),
];

const ANSWERS: [(&str, &str); 7] = [
    ("exit 0", "ended without an answer"),
    ("echo '{}'", "printed a line without `results`"),
    ("echo '{\"results\": [{\"filter\": true}]}'", "printed 1 results for 2 items"),
    ("echo '{\"results\": [{\"error\": \"marker\"}, {\"filter\": true}]}'", "an error class that does not exist"),
    ("echo '{\"results\": [{\"item\": {}, \"filter\": true}, {\"filter\": true}]}'", "a result that is not one of"),
    ("yes '{\"results\": [{\"filter\": true}, {\"filter\": true}]}'", "more than one line for a request"),
    ("echo '{\"results\": [{\"filter\": true}, {\"filter\": true}]}'; cat; exit 4", "ended with exit code 4"),
];

#[test]
fn a_reader_that_misbehaves_fails_its_step_and_leaves_no_process() {
    let own = [
        ("echo '{\"item\": 1}'", "an item that is not an object"),
        ("echo '{}'", "a line that is not one of"),
        ("echo '{\"item\": {\"n\": 1}}'; exit 1", "ended with exit code 1"),
    ];
    misbehave(&format!("reader: PROGRAM, writers: [{TABLE}]"), &[&ANY_PART[..], &own].concat());
}

#[test]
fn a_processor_that_misbehaves_fails_its_step_and_leaves_no_process() {
    let own = [("echo '{\"results\": [{}, {\"item\": 1}]}'", "`item` is not an object")];
    misbehave(
        &format!("{READER}, processors: [PROGRAM], writers: [{TABLE}]"),
        &[&ANY_PART[..], &ANSWERS, &own].concat(),
    );
}

#[test]
fn a_writer_that_misbehaves_fails_its_step_and_leaves_no_process() {
    misbehave(&format!("{READER}, writers: [{TABLE}, PROGRAM]"), &[&ANY_PART[..], &ANSWERS].concat());
}

#[test]
fn no_process_outlives_a_command_a_deadline_or_a_killed_runner() {
    let fixture = fixture_with("1", "command: [sh, family.sh]");
    fixture.write("family.sh", FAMILY);
    fixture.run().exits(0);
    assert_eq!(survivors(&fixture), 0);

    fixture.write("family.sh", format!("{FAMILY}trap '' TERM HUP; sleep 600"));
    fixture.job("run: 2\nactiveDeadlineSeconds: 2\nsteps: [{name: a, command: [sh, family.sh]}]");
    fixture.run().failed("DeadlineExceeded");
    wait_for("the processes to end", || survivors(&fixture) == 0);

    std::fs::remove_file(fixture.path("pids")).unwrap();
    fixture.job(&format!(
        "run: 3\nsteps: [{{name: a, reader: {{exec: {{command: [sh, family.sh]}}}}, writers: [{TABLE}]}}]"
    ));
    let runner = fixture.start("");
    wait_for("the processes to start", || fixture.path("pids").exists());
    assert_eq!(survivors(&fixture), 3);
    runner.signal(Signal::KILL);
    wait_for("the processes to end", || survivors(&fixture) == 0);
}

#[test]
fn the_rest_example_resumes_from_its_watermark() {
    let (fixture, port, example) = (Fixture::new(), free_port(), checkout().join("examples/rest"));
    let server = Process::start(Command::new("python3").arg(example.join("server.py")).arg(port.to_string()));
    wait_for("the API", || TcpStream::connect(("127.0.0.1", port)).is_ok());
    let (job, api) = (example.join("job.yaml"), format!("api=http://127.0.0.1:{port}"));
    let run = |failpoints| {
        let mut command = fixture.command(&["run", job.to_str().unwrap(), "-o", "json", "-p", &api]);
        Process::start(command.env("FAILPOINTS", failpoints).env("no_proxy", "127.0.0.1")).wait()
    };
    assert_eq!(run("after-commit=1*off->return(kill)").code, None);
    run("").completed("250/250/0/0");
    assert_eq!(fixture.sql("select count(distinct id), sum(amount) from orders"), ["250|31400.00"]);
    assert_eq!(fixture.sql("select euros from orders where id = 100"), ["8.63"]);
    server.signal(Signal::TERM);
    let requests = server.wait().stderr;
    assert_eq!(["after=0 ", "after=40 ", "after=80 "].map(|page| requests.matches(page).count()), [1, 1, 2]);
}

#[test]
fn a_programs_own_decimal_has_a_point_whatever_the_file_has() {
    let fixture = fixture_with("", "");
    fixture.sql("alter table items add amount numeric");
    fixture.write("items.csv", "n;betrag\n1;1.250\n");
    let run = |amount: &str| {
        let processor = answering(&format!("dict(item=dict(n=n, amount={amount}))"));
        write_job(&fixture, &format!("{READER}, processors: [{processor}], writers: [{TABLE}]"));
        fixture.run()
    };
    run("item['betrag']").failed("AmbiguousInput");
    run("'2.125'").completed("1/1/0/0");
    assert_eq!(fixture.sql("select amount from items"), ["2.125"]);
}

#[test]
fn a_step_has_ended_only_when_its_programs_have() {
    let fixture = Fixture::new();
    fixture.sql("create table items (n int check (n > 1))");
    fixture.write("in.csv", "n\n1\n2\n");
    let answer_once = r#"read request; echo '{"results": [{"item": {"n": 1}}]}'; read request"#;
    let cases = [
        ("reader: {exec: {command: [sh, part.sh]}}", r#"echo '{"item": {"n": 1}}'"#),
        ("reader: {file: {path: in.csv, delimited: {}}}, processors: [{exec: {command: [sh, part.sh]}}]", answer_once),
    ];
    for (run, (parts, script)) in (1..).zip(cases) {
        fixture.write("part.sh", format!("echo $$ >pid; {script}; exec sleep 600"));
        fixture.job(&format!(
            "run: {run}\nsteps: [{{name: load, chunkSize: 1, {parts}, writers: [{{postgres: {{table: items}}}}]}}]
finally: [{{name: look, command: [sh, -c, 'test ! -e /proc/`cat pid`']}}]"
        ));
        assert_eq!(fixture.run().failed("BadRecord").json()["steps"][1]["phase"], "Completed", "{parts}");
    }
}
