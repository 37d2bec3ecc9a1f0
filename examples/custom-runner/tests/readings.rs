//! The example's job, run by the example's runner.

use std::{path::Path, process::Command};

use tranche_tests::{Outcome, Process, Scene};

const RUNNER: &str = env!("CARGO_BIN_EXE_tranche-runner");

fn run(scene: &Scene, log: &str) -> Outcome {
    scene.write("job.yaml", include_str!("../job.yaml"));
    scene.write("meters.log", log);
    Process::start(&mut scene.command_of(Path::new(RUNNER), &["run", "job.yaml", "-o", "json"])).wait()
}

#[test]
fn a_bad_value_is_skipped_and_reported_but_a_line_without_a_meter_fails() {
    let (scene, log) = (Scene::new(), include_str!("../meters.log"));
    run(&scene, &format!("{log}7 kWh\n")).failed("BadRecord").says("meters.log line 4, field meter: is missing");
    run(&scene, log).completed("3/2/0/1").says("step load skipped line 2 of meters.log");
    assert_eq!(scene.sql("table readings"), ["north|12.5", "east|0.125"]);
    scene.run().exits(2).says("this runner has no such part as `meter-log`");
}

#[test]
fn a_pod_hands_over_to_the_runner_on_its_path() {
    let mut pod = Command::new(tranche_tests::tranche_binary());
    pod.args(["runner", "--help"]).env("PATH", Path::new(RUNNER).with_file_name(""));
    Process::start(&mut pod).wait().exits(0).says("Usage: tranche-runner runner");
}
