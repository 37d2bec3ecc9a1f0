use super::*;

fn template(mut spec: Value) -> World {
    spec["parameters"] = json!([{"name": "day", "type": "date"}]);
    World::new(spec)
}

fn add(world: &mut World, day: &str) {
    world.wait(1);
    world.create_instance(&format!("n{}", world.made), json!({"job": "job", "parameters": {"day": day}}), None);
}

fn finish(world: &mut World, phase: Phase) -> String {
    world.run();
    world.end(phase);
    world.settle()
}

#[test]
#[rustfmt::skip]
fn a_template_restarts_its_failed_instances_only_for_a_new_token() {
    let failed = || {
        let mut world = template(json!({"restartToken": "a"}));
        assert_eq!(world.settle(), "=> Idle Idle");
        add(&mut world, "2027-01-01");
        assert_eq!(finish(&mut world, Phase::Failed), "=> Failed Failed");
        world
    };
    check(failed, &[
        ("edited", |w| w.edit("backoffLimit", json!(1)), "=> Failed Failed"),
        ("token removed", |w| w.edit("restartToken", Value::Null), "=> Failed Failed"),
        ("token changed", |w| w.edit("restartToken", json!("b")), "launch(2,Requested) pod => Pending Starting"),
        ("a duplicate", |w| add(w, "2027-01-01"), "=> Failed Failed"),
        ("no history", |w| w.edit("historyLimit", json!(0)), "=> Failed Failed"),
        ("two more", |w| { add(w, "2027-01-02"); add(w, "2027-01-03") }, "launch(1,Requested) pod => Failed Failed"),
        ("two more at once", |w| { w.edit("concurrency", json!(2)); add(w, "2027-01-02"); add(w, "2027-01-03") },
            "launch(1,Requested) launch(1,Requested) pod pod => Failed Failed"),
        ("its parameters no longer fit", |w| {
            w.edit("parameters", json!([{"name": "day", "type": "date"}, {"name": "region", "value": "eu"}]));
            w.edit("restartToken", json!("b"));
        }, "=> Failed InvalidSpec"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_schedule_makes_an_instance_for_each_time_that_is_due() {
    fn schedule(cron: &str, since: Option<&str>) -> Value {
        json!({"cron": cron, "parameter": "day", "since": since})
    }
    let scheduled = || {
        let mut world = template(json!({"schedule": schedule("0 6 * * *", None), "historyLimit": 0}));
        assert_eq!(world.settle(), "=> Idle Idle");
        assert_eq!(decide(&world.observed).wake, "2027-01-11T06:00:00Z".parse().ok());
        world
    };
    const DAY: i64 = 86_400;
    check(scheduled, &[
        ("two are missed", |w| w.wait(2 * DAY),
            "instance(2027-01-11) launch(1,Requested) instance(2027-01-12) pod => Pending Starting"),
        ("one has run and is removed", |w| { w.wait(DAY); finish(w, Phase::Completed); assert!(w.observed.instances.is_empty()) },
            "=> Idle Idle"),
        ("suspended", |w| { w.edit("suspend", json!(true)); w.wait(DAY) }, "=> Stopped Suspended"),
        ("suspended for a day", |w| { w.edit("suspend", json!(true)); w.wait(DAY); w.settle(); w.edit("suspend", json!(false)) },
            "instance(2027-01-11) launch(1,Requested) pod => Pending Starting"),
        ("invalid for a day", |w| { w.edit("timeZone", json!("Mars")); w.wait(DAY); w.settle(); w.edit("timeZone", Value::Null) },
            "instance(2027-01-11) launch(1,Requested) pod => Pending Starting"),
        ("moved to an hour that has passed", |w| w.edit("schedule", schedule("0 9 * * *", None)), "=> Idle Idle"),
        ("moved to an hour to come", |w| { w.edit("schedule", schedule("0 13 * * *", None)); w.settle(); w.wait(3600) },
            "instance(2027-01-10) launch(1,Requested) pod => Pending Starting"),
        ("since is added", |w| w.edit("schedule", schedule("0 6 * * *", Some("2027-01-09"))),
            "instance(2027-01-09) launch(1,Requested) instance(2027-01-10) pod => Pending Starting"),
        ("since is to come", |w| { w.edit("schedule", schedule("0 6 * * *", Some("2027-02-01"))); w.settle(); w.wait(2 * DAY) },
            "=> Idle Idle"),
    ]);
}

#[test]
fn a_long_backfill_runs_every_day_once_in_order_with_few_instances_at_a_time() {
    let schedule = json!({"cron": "@daily", "parameter": "day", "since": "2026-12-12", "inOrder": true});
    let mut world = template(json!({"schedule": schedule, "historyLimit": 2}));
    assert_eq!(finish(&mut world, Phase::Failed), "instance(2026-12-23) => Failed Failed");
    world.edit("restartToken", json!("a"));
    for _ in 0..30 {
        finish(&mut world, Phase::Completed);
        assert!(world.observed.instances.len() <= 14);
    }
    let mut days: Vec<_> = world.records().executions.iter().map(|it| it.parameters["day"].clone()).collect();
    assert_eq!((days.pop().unwrap().as_str(), days[0].as_str(), days.len()), ("2026-12-12", "2027-01-10", 30));
    assert!(days.is_sorted_by(|later, earlier| later > earlier), "{days:?}");
    assert_eq!(world.observed.instances.len(), 2);
}

/// Carries out only the last action of each plan, as when the others fail or the operator is killed among them.
fn stumble(world: &mut World) {
    while let Some((_, effect)) = {
        world.observe();
        decide(&world.observed).actions.last().map(effect)
    } {
        effect(world);
    }
}

#[test]
fn the_oldest_starts_first_whichever_writes_fail() {
    let days = ["2027-01-07", "2027-01-08", "2027-01-09"];
    let backfill = template(json!({"schedule": {"cron": "@daily", "parameter": "day", "since": days[0]}}));
    let mut by_hand = template(json!({}));
    days.iter().for_each(|day| add(&mut by_hand, day));
    for mut world in [backfill, by_hand] {
        stumble(&mut world);
        let started: Vec<_> = world.records().executions.iter().map(|it| it.parameters["day"].clone()).collect();
        assert_eq!(started, days[..1]);
    }
}

#[test]
fn an_invalid_instance_counts_as_failed_until_it_is_abandoned() {
    let mut world = template(json!({}));
    add(&mut world, "soon");
    world.settle();
    assert_eq!(world.job().status.failed_instances, Some(1));
    world.observed.instances[0].spec.as_mut().unwrap().abandon = Some(true);
    world.settle();
    assert_eq!(world.job().status.failed_instances, Some(0));
    assert_eq!(world.observed.instances[0].status.summary.phase, Phase::Abandoned);
}
