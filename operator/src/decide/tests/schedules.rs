//! A scheduled time that has had an instance never gets another from the schedule.

use super::*;

const DAYS: [&str; 3] = ["2027-01-08", "2027-01-09", "2027-01-10"];

fn parameters(region: &str) -> Value {
    json!([{"name": "day", "type": "date"}, {"name": "region", "value": region}])
}

fn schedule(parameter: &str, since: &str) -> Value {
    json!({"cron": "@daily", "parameter": parameter, "since": since})
}

fn scheduled() -> World {
    World::new(json!({"parameters": parameters("eu"), "schedule": schedule("day", DAYS[0]), "historyLimit": 1}))
}

/// Runs the executions that follow, each to its phase.
fn finish(world: &mut World, phases: &[Phase]) {
    for &phase in phases {
        world.run();
        world.end(phase);
    }
    world.settle();
}

fn delete_and_apply(world: &mut World) {
    world.observed.instances.clear();
    world.observed.pods.clear();
    world.wait(1);
    world.create_job();
}

/// Each execution, oldest first, as its values and its run.
fn launches(world: &mut World) -> Vec<String> {
    world.settle();
    let words = |it: &Execution| format!("{} run={}", tranche_terminal::table::parameters(&it.parameters), it.run);
    world.records().executions.iter().rev().map(words).collect()
}

type Change = (&'static str, fn(&mut World));

#[test]
#[rustfmt::skip]
fn no_edit_or_deletion_runs_a_completed_time_again() {
    let edits: [Change; 7] = [
        ("nothing is edited", |_| {}),
        ("run is raised", |w| w.edit("run", json!(2))),
        ("a default is edited", |w| w.edit("parameters", parameters("us"))),
        ("a parameter is removed", |w| w.edit("parameters", json!([{"name": "day", "type": "date"}]))),
        ("a parameter is added", |w| w.edit("parameters",
            json!([{"name": "day", "type": "date"}, {"name": "region", "value": "eu"}, {"name": "book", "value": "a"}]))),
        ("the time's parameter is renamed", |w| {
            w.edit("parameters", json!([{"name": "date", "type": "date"}, {"name": "region", "value": "eu"}]));
            w.edit("schedule", schedule("date", DAYS[0]));
        }),
        ("it becomes a timestamp", |w| w.edit("parameters",
            json!([{"name": "day", "type": "timestamp"}, {"name": "region", "value": "eu"}]))),
    ];
    let replays: [Change; 3] = [
        ("the job is deleted and applied", delete_and_apply),
        ("since is edited", |w| {
            let parameter = w.spec["schedule"]["parameter"].as_str().unwrap().to_owned();
            w.edit("schedule", schedule(&parameter, "2027-01-07T12:00:00Z"));
        }),
        ("its status is lost", |w| w.job().status = JobStatus::default()),
    ];
    for ((edit, apply_edit), (replay, apply_replay)) in edits.iter().flat_map(|edit| replays.map(|it| (edit, it))) {
        let mut world = scheduled();
        finish(&mut world, &[Phase::Completed; 3]);
        apply_edit(&mut world);
        world.settle();
        apply_replay(&mut world);
        assert!(world.settle().ends_with("=> Completed Completed"), "{edit}, and {replay}");
        assert_eq!(launches(&mut world), DAYS.map(|day| format!("day={day} region=eu run=1")), "{edit}, and {replay}");
        world.wait(86_400);
        let launches = launches(&mut world);
        assert!(launches.len() == 4 && launches[3].contains("=2027-01-11"), "{edit}, and {replay}: {launches:?}");
    }
}

#[test]
fn a_failed_time_goes_on_as_the_instance_that_it_was_and_new_times_get_the_new_values() {
    let mut world = scheduled();
    finish(&mut world, &[Phase::Completed, Phase::Failed, Phase::Completed]);
    world.edit("run", json!(2));
    world.edit("parameters", parameters("us"));
    world.wait(86_400);
    delete_and_apply(&mut world);
    finish(&mut world, &[Phase::Completed; 2]);
    assert_eq!(launches(&mut world)[3..], ["day=2027-01-09 region=eu run=1", "day=2027-01-11 region=us run=2"]);
}

#[test]
fn a_failed_time_that_the_parameters_no_longer_fit_is_shown_and_not_begun_anew() {
    let mut world = scheduled();
    finish(&mut world, &[Phase::Completed, Phase::Failed, Phase::Completed]);
    world.edit("parameters", json!([{"name": "day", "type": "date"}]));
    delete_and_apply(&mut world);
    assert_eq!((launches(&mut world).len(), world.job().status.failed_instances), (3, Some(1)));
}

#[test]
fn a_time_that_waited_while_a_default_was_edited_counts_as_the_schedules() {
    let mut world = scheduled();
    world.run();
    world.edit("parameters", parameters("us"));
    finish(&mut world, &[Phase::Completed; 3]);
    delete_and_apply(&mut world);
    assert_eq!(launches(&mut world), DAYS.map(|day| format!("day={day} region=eu run=1")));
}

#[test]
fn a_person_can_run_a_time_again_and_another_region_does_not_take_its_place() {
    let mut world = scheduled();
    finish(&mut world, &[Phase::Completed; 3]);
    for (name, parameters, run) in
        [("again", json!({"day": DAYS[0]}), 2), ("early", json!({"day": "2027-01-11", "region": "us"}), 1)]
    {
        world.create_instance(name, json!({"job": "job", "parameters": parameters, "run": run}), None);
        finish(&mut world, &[Phase::Completed]);
    }
    world.wait(86_400);
    let expected =
        ["day=2027-01-08 region=eu run=2", "day=2027-01-11 region=us run=1", "day=2027-01-11 region=eu run=1"];
    assert_eq!(launches(&mut world)[3..], expected);
}

#[test]
fn the_status_advises_naming_the_time_and_never_raising_run() {
    let mut world = scheduled();
    world.edit("parameters", parameters("new york"));
    finish(&mut world, &[Phase::Completed; 3]);
    let command = "use `kubectl tranche start job -p day=2027-01-10 -p region='new york' --again`";
    let message = &world.job().status.summary.message;
    assert!(message.ends_with(&format!("To run it again from the beginning, {command}.")), "{message}");

    world.latest().phase = Phase::Failed;
    world.latest().message =
        Some("It was emptied. Raise `run` (or pass --again) to load from the beginning".to_owned());
    world.settle();
    let status = &world.job().status;
    let expected = format!("It was emptied. Abandon this instance and {command} to load from the beginning");
    assert_eq!(status.executions[0].failures[0].message, expected);
    assert_eq!(status.summary.message, format!("day=2027-01-10 region=new york: {expected}"));

    world.latest().message = Some("`tranche history` has the details".to_owned());
    world.settle();
    let expected = "`kubectl tranche history job -p day=2027-01-10 -p region='new york'` has the details";
    assert_eq!(world.job().status.summary.message, format!("day=2027-01-10 region=new york: {expected}"));
}
