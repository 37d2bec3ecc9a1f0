//! A program's `rate`, and the `retryAfter` of its results.

use rustix::process::Signal;
use tranche_tests::{Fixture, Process, wait_for};

use crate::items::{csv, fixture, load, rows};

/// Notes the time and the number of each item in the file `seen`. The first item ever gets the argument as its answer.
const PROGRAM: &str = r#"
import json, os, sys, time
seen = open("seen", "a")
for line in sys.stdin:
    now, items = time.time(), json.loads(line)["items"]
    is_first = os.path.getsize("seen") == 0
    seen.write("".join(f"{now} {item['n']}\n" for item in items))
    seen.flush()
    answer = {"results": [{"item": item} for item in items]}
    if is_first and len(sys.argv) > 1:
        first = json.loads(sys.argv[1])
        answer = first if "failure" in first else {"results": [first] + answer["results"][1:]}
    print(json.dumps(answer), flush=True)
"#;

fn numbers(count: usize) -> String {
    (1..=count).map(|n| n.to_string()).collect::<Vec<_>>().join(" ")
}

fn with_program(count: usize) -> Fixture {
    let fixture = fixture(&numbers(count), "");
    fixture.write("program.py", PROGRAM);
    fixture
}

/// A job whose program, with these settings, is a processor or else a writer.
fn job(fixture: &Fixture, is_writer: bool, exec: &str, settings: &str) {
    let spec = match is_writer {
        true => load(settings).replace("writers: [", &format!("writers: [{{exec: {{{exec}}}}}, ")),
        false => load(&format!("processors: [{{exec: {{{exec}}}}}], {settings}")),
    };
    fixture.job(&spec);
}

/// The shortest time in which the program got more than so many items.
fn shortest_time(fixture: &Fixture, items: usize) -> f64 {
    times(fixture).windows(items + 1).map(|some| some[items] - some[0]).reduce(f64::min).unwrap()
}

/// When the program got each item, in order.
fn times(fixture: &Fixture) -> Vec<f64> {
    let mut times: Vec<f64> =
        fixture.read("seen").lines().map(|line| line.split(' ').next().unwrap().parse().unwrap()).collect();
    times.sort_by(f64::total_cmp);
    times
}

#[test]
fn all_partitions_together_keep_to_the_rate() {
    const RATE: usize = 50;
    for is_writer in [false, true] {
        let fixture = with_program(3 * RATE);
        job(&fixture, is_writer, &format!("command: [python3, program.py], rate: {RATE}"), "partition: {count: 3}");
        fixture.run().completed("150/150/0/0");
        assert_eq!(times(&fixture).len(), 3 * RATE);
        // A program that is slow to start or to wake notes its one open request, of two items, later than it was sent.
        assert!(shortest_time(&fixture, RATE + 3 * 2) >= 1.0);
    }
}

#[test]
fn worker_pods_share_the_rate_the_instance_and_the_totals() {
    let fixture = with_program(2);
    fixture.sql("alter table items add id uuid, add before int, add pod int default pg_backend_pid()");
    let spec = |rate: u32| {
        let program = format!("{{exec: {{command: [python3, program.py], rate: {rate}}}}}");
        let stamp = "{set: {id: instance.id, before: previous.steps.load.outputs.high}}";
        let totals = "totals: {high: max(int(item.n))}, assert: [{rule: 'totals.high in [2, 80]'}], atomic: false";
        load(&format!("partition: {{count: 2, pods: 2}}, processors: [{program}, {stamp}], {totals}"))
    };
    fixture.job(&spec(1_000));
    fixture.run().completed("2/2/0/0");
    fixture.sql("truncate items");
    fixture.write("seen", "");
    fixture.write("in.csv", csv(&numbers(80)));

    fixture.job(&format!("run: 2\n{}", spec(20)));
    // `tranche run` would take both partitions as threads, so it only launches the execution.
    assert_eq!(fixture.start("before-claim=return(kill)").wait().code, None);
    let unclaim = "update tranche_repository.executions set owner = null where end_time is null returning id";
    let execution = fixture.sql(unclaim).remove(0);
    let runner = Process::start(&mut fixture.command(&["runner", "--execution", &execution]));
    wait_for("the runner to begin", || !fixture.read("seen").is_empty());
    fixture.tranche(&["runner", "--execution", &execution, "--worker", "load"]).exits(0);
    runner.wait().exits(0).says("Completed");

    let stamps = "select count(*), count(distinct pod), count(distinct id), min(before), count(before) from items";
    assert_eq!(fixture.sql(stamps), ["80|2|1|2|80"]);
    assert_eq!(fixture.sql("select count(worker) from tranche_repository.partitions"), ["1"]);
    // Each pod's program may note one item late.
    assert!(shortest_time(&fixture, 20 + 2) >= 1.0);
}

#[test]
fn under_a_low_rate_a_crash_repeats_only_a_seconds_calls_and_a_restart_may_raise_it() {
    let fixture = with_program(2_000);
    job(&fixture, true, "command: [python3, program.py], rate: 10", "");
    assert_eq!(fixture.start("before-commit=1*off->return(kill)").wait().code, None);
    assert_eq!((rows(&fixture), times(&fixture).len()), (numbers(10), 20));
    job(&fixture, true, "command: [python3, program.py], rate: 100000", "");
    fixture.run().completed("2000/2000/0/0");
    assert_eq!((rows(&fixture), times(&fixture).len()), (numbers(2_000), 2_010));
}

#[test]
fn nothing_is_sent_before_retry_after_has_passed() {
    let (error, failure) =
        (r#"{"error": "transient", "retryAfter": 0.8}"#, r#"{"failure": "transient", "retryAfter": 0.8}"#);
    for (is_writer, answer) in [(false, error), (true, error), (true, failure)] {
        // A processor has its second request ready when the first is answered.
        let (fixture, first_request) = (with_program(300), if is_writer { 300 } else { 250 });
        job(
            &fixture,
            is_writer,
            &format!("command: [python3, program.py, '{answer}']"),
            "retry: {backoff: {initial: 1ms}}",
        );
        assert_eq!(fixture.run().completed("300/300/0/0").json()["retries"], 1);
        let times = times(&fixture);
        assert!(times[first_request] - times[0] >= 0.8, "{answer}: {}", times[first_request] - times[0]);
    }
}

#[test]
fn a_stop_does_not_wait_for_retry_after() {
    for is_writer in [false, true] {
        let fixture = with_program(3);
        job(&fixture, is_writer, r#"command: [python3, program.py, '{"error": "transient", "retryAfter": 3600}']"#, "");
        let runner = fixture.start("");
        wait_for("the retry", || {
            let counted = fixture.postgres.client().try_sql("select retries from tranche_repository.step_history");
            counted.is_ok_and(|retries| retries == ["1"])
        });
        runner.signal(Signal::TERM);
        wait_for("the stop", || runner.has_ended());
        runner.wait().exits(3).counts("0/0/0/0");
        fixture.run().completed("3/3/0/0");
        assert_eq!(rows(&fixture), "1 2 3");
    }
}

#[test]
fn records_that_do_not_reach_the_program_go_in_chunks_of_the_usual_size() {
    let fixture = with_program(5_000);
    let filter = "processors: [{filter: item.n % 1000 == 0}]";
    job(&fixture, true, "command: [python3, program.py], rate: 10", filter);
    fixture.run().completed("5000/5/4995/0");
    assert_eq!(fixture.sql("select commits < 20 from tranche_repository.step_executions"), ["t"]);
}

#[test]
fn a_retry_after_that_cannot_be_meant_fails_the_step() {
    let fixture = with_program(1);
    job(&fixture, false, r#"command: [python3, program.py, '{"error": "transient", "retryAfter": 1800000000}']"#, "");
    fixture.run().failed("ProgramFailed").says("`retryAfter` of more than a day");
}

#[test]
fn a_readers_records_are_taken_at_the_rate() {
    let fixture = with_program(0);
    fixture.write("in.jsonl", (1..=21).map(|n| format!("{{\"item\": {{\"n\": {n}}}}}\n")).collect::<String>());
    fixture.job(
        "steps: [{name: a, reader: {exec: {command: [cat, in.jsonl], rate: 20}}, writers: [{postgres: {table: items}}]}]",
    );
    fixture.run().completed("21/21/0/0");
    assert_eq!(fixture.sql("select end_time - start_time >= '1s' from tranche_repository.step_history"), ["t"]);
}

#[test]
fn a_rate_that_cannot_be_kept_is_refused() {
    let fixture = Fixture::new();
    fixture.write("in.csv", csv(""));
    for (rate, problem) in [("0", "rate: must be at least 0.001"), ("2", "must be at least `pods`")] {
        job(&fixture, false, &format!("command: [cat], rate: {rate}"), "partition: {count: 4, pods: 3}");
        fixture.tranche(&["validate", "job.yaml"]).exits(2).says(problem);
    }
}
