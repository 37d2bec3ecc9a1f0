//! The example's job, run by the example's runner.

use std::{path::Path, process::Command};

use tranche_tests::{Fixture, Outcome, Process};

const RUNNER: &str = env!("CARGO_BIN_EXE_tranche-runner");

fn run(fixture: &Fixture, log: &str) -> Outcome {
    fixture.write("job.yaml", include_str!("../job.yaml"));
    fixture.write("meters.log", log);
    Process::start(&mut fixture.command_of(Path::new(RUNNER), &["run", "job.yaml", "-o", "json"])).wait()
}

#[test]
fn a_bad_value_is_skipped_and_reported_but_a_line_without_a_meter_fails() {
    let (fixture, log) = (Fixture::new(), include_str!("../meters.log"));
    run(&fixture, &format!("{log}7 kWh\n")).failed("BadRecord").says("meters.log line 4, field meter: is missing");
    run(&fixture, log).completed("3/2/0/1").says("step load skipped line 2 of meters.log");
    assert_eq!(fixture.sql("table readings"), ["north|12.5", "east|0.125"]);
    fixture.run().exits(2).says("this runner has no such part as `meter-log`");
}

#[test]
fn a_pod_hands_over_to_the_runner_on_its_path() {
    let mut pod = Command::new(tranche_tests::tranche_binary());
    pod.args(["runner", "--help"]).env("PATH", Path::new(RUNNER).with_file_name(""));
    Process::start(&mut pod).wait().exits(0).says("Usage: tranche-runner runner");
}
