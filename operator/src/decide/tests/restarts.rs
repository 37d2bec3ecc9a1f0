use super::*;

const RESTARTED: &str = "launch(2,Requested) pod => Pending Starting";

fn ended(phase: Phase) -> World {
    let mut world = World::new(json!({"parameters": [{"name": "p", "value": "1"}], "restartToken": "a"}));
    world.run();
    world.end(phase);
    world.settle();
    world
}

#[test]
#[rustfmt::skip]
fn a_failed_job_waits_for_a_person() {
    check(|| ended(Phase::Failed), &[
        ("left alone", |w| w.wait(86_400), "=> Failed Failed"),
        ("applied again", World::reapply, RESTARTED),
        ("edited", |w| w.edit("backoffLimit", json!(1)), RESTARTED),
        ("edited by an apply", |w| { w.edit("backoffLimit", json!(1)); w.reapply() }, RESTARTED),
        ("its instance gets a token", |w| w.observed.instances[0].spec.as_mut().unwrap().restart_token = Some("a".into()), RESTARTED),
        ("created anew", World::create_job, "delete-instance instance(1) launch(2,Requested) pod => Pending Starting"),
        ("its JobInstance is deleted", |w| { w.observed.instances.clear() }, "instance(1) => Failed Failed"),
        ("its annotation is removed", |w| w.job().reapply = ReapplyState::Unarmed, "arm => Failed Failed"),
        ("not kubectl's", |w| w.job().reapply = ReapplyState::Unsupported, "=> Failed Failed"),
        ("a stale marker", |w| w.job().reapply = ReapplyState::Reapplied(Uuid::nil()), "arm => Failed Failed"),
        ("applied during an outage", |w| { w.reapply(); w.observed.records = Err(String::new()) }, "=> Pending RepositoryUnavailable"),
        ("applied suspended", |w| w.edit("suspend", json!(true)), "=> Stopped Suspended"),
        ("not restartable", |w| w.edit("restartable", json!(false)), "=> Failed NotRestartable"),
        ("other parameters", |w| w.edit("parameters", json!([{"name": "p", "value": "2"}])),
            "instance(2) launch(1,Requested) pod => Pending Starting"),
        ("abandoned", |w| { w.observed.instances[0].spec.as_mut().unwrap().abandon = Some(true); w.reapply() },
            "abandon => Abandoned Abandoned"),
        ("fails again", |w| { w.reapply(); w.run(); w.end(Phase::Failed) }, "arm => Failed Failed"),
        ("edited while it ran again", |w| { w.reapply(); w.run(); w.edit("backoffLimit", json!(1)); w.settle(); w.end(Phase::Failed) },
            "arm => Failed Failed"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_completed_job_stays_completed() {
    check(|| ended(Phase::Completed), &[
        ("tuned", |w| w.edit("backoffLimit", json!(1)), "=> Completed Completed"),
        ("a new token", |w| w.edit("restartToken", json!("b")), "=> Completed Completed"),
        ("created anew", World::create_job, "delete-instance instance(1) => Completed Completed"),
        ("other steps", |w| w.edit("steps", json!([{"name": "b", "sql": {"query": "select"}}])), "=> Failed AlreadyCompleted"),
        ("an outage", |w| w.observed.records = Err(String::new()), "=> Completed Completed"),
        ("no history", |w| w.edit("historyLimit", json!(0)), "=> Completed Completed"),
        ("another run", |w| w.edit("run", json!(2)), "instance(1) launch(1,Requested) pod => Pending Starting"),
        ("a new parameter", |w| w.edit("parameters", json!([{"name": "p", "value": "1"}, {"name": "q", "value": "2"}])),
            "instance(1,2) launch(1,Requested) pod => Pending Starting"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_runner_that_stopped_by_itself_waits_for_a_person_too() {
    check(|| ended(Phase::Stopped), &[
        ("left alone", |_| {}, "=> Stopped Stopped"),
        ("applied again", World::reapply, RESTARTED),
    ]);
}
