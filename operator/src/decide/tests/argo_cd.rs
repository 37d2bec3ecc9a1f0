//! Argo CD's health check, run by Lua on the statuses that the operator makes.

use std::process::Command;

use super::*;

fn as_lua(value: &Value) -> String {
    let table = |entries: Vec<String>| format!("{{{}}}", entries.join(","));
    match value {
        Value::Null => "nil".to_owned(),
        Value::Array(items) => table(items.iter().map(as_lua).collect()),
        Value::Object(fields) => table(fields.iter().map(|(key, it)| format!("[{key:?}]={}", as_lua(it))).collect()),
        plain => plain.to_string(),
    }
}

/// The script gets `obj` and no library, as in Argo CD.
fn health(meta: &Meta, status: Value) -> String {
    let object = as_lua(&json!({"metadata": {"generation": meta.generation}, "status": status}));
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../charts/argocd/health.lua");
    let program = format!(
        "local it = setfenv(assert(loadfile({path:?})), {{obj = {object}, ipairs = ipairs}})()
        io.write(it.status .. ' ' .. it.message)"
    );
    let output = Command::new("lua").args(["-e", &program]).output().expect("`make test` installs lua");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn assert_health(world: &mut World, of_job: &str, of_last_instance: &str) {
    world.settle();
    let (job, instance) = (world.observed.job.as_ref().unwrap(), world.observed.instances.last());
    let of_instance = instance.map(|it| health(&it.meta, json!(it.status))).unwrap_or_default();
    for (found, wanted) in [(health(&job.meta, json!(job.status)), of_job), (of_instance, of_last_instance)] {
        assert!(found.starts_with(wanted), "`{found}` is not {wanted}");
    }
}

#[test]
fn a_job_is_healthy_only_once_its_present_spec_has_completed() {
    let mut world = World::new(json!({"suspend": true}));
    assert!(health(&world.job().meta, Value::Null).starts_with("Progressing"));
    assert_health(&mut world, "Suspended Suspended: Set `suspend`", "Suspended");
    world.edit("suspend", json!(false));
    assert_health(&mut world, "Progressing Starting", "Progressing");
    world.run();
    assert_health(&mut world, "Progressing Running", "Progressing");
    world.end(Phase::Failed);
    assert_health(&mut world, "Degraded", "Degraded");

    world.edit("restartToken", json!("1"));
    let job = world.job();
    assert!(health(&job.meta, json!(job.status)).starts_with("Progressing"), "the failure is of the spec before");
    world.run();
    world.end(Phase::Completed);
    assert_health(&mut world, "Healthy Completed: Completed at", "Healthy");
    world.edit("steps", json!([{"name": "other", "sql": {"query": "select"}}]));
    assert_health(&mut world, "Degraded AlreadyCompleted", "Healthy");
}

#[test]
fn a_template_is_healthy_while_it_runs_and_degraded_by_any_failed_instance() {
    let mut world = World::new(json!({"parameters": [{"name": "n"}]}));
    assert_health(&mut world, "Healthy Idle", "");
    for (name, end) in [("1", Phase::Failed), ("2", Phase::Completed)] {
        world.create_instance(name, json!({"job": "job", "parameters": {"n": name}}), None);
        world.run();
        assert_health(&mut world, if name == "1" { "Healthy" } else { "Degraded" }, "Progressing");
        world.end(end);
    }
    assert_health(&mut world, "Degraded FailedInstances", "Healthy");
    world.observed.instances[0].spec.as_mut().unwrap().abandon = Some(true);
    assert_health(&mut world, "Healthy", "Healthy");
}

#[test]
fn a_schedule_is_degraded_while_a_day_is_late_and_says_that_it_is_suspended() {
    let schedule = json!({"cron": "@daily", "parameter": "day", "since": "2027-01-10", "dueWithin": "1h"});
    let mut world = World::new(json!({"parameters": [{"name": "day", "type": "date"}], "schedule": schedule}));
    world.run();
    assert_health(&mut world, "Degraded Late: Late instances: 1. day=2027-01-10 was due at", "Degraded Late");
    world.end(Phase::Completed);
    assert_health(&mut world, "Healthy", "Healthy");
    world.edit("suspend", json!(true));
    assert_health(&mut world, "Suspended", "Healthy");
}
