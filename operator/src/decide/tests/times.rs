//! No scheduled time fails, stalls or goes missing unseen. It is noon on Sunday, 10 January.

use tranche_crds::{WaitKind, WaitingFor};

use super::*;
use crate::{limits::Room, observe::Unmet};

const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;

/// Every day at six from the 8th, with these settings on top.
fn daily(settings: Value) -> World {
    let mut schedule = json!({"cron": "0 6 * * *", "parameter": "day", "since": "2027-01-08"});
    schedule.as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
    World::new(json!({"parameters": [{"name": "day", "type": "date"}], "schedule": schedule}))
}

fn finish(world: &mut World, phases: &[Phase]) {
    for &phase in phases {
        world.run();
        world.end(phase);
    }
    world.settle();
}

fn reschedule(world: &mut World, field: &str, value: Value) {
    let mut schedule = world.spec["schedule"].clone();
    schedule[field] = value;
    schedule.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    world.edit("schedule", schedule);
}

fn place(world: &World, day: &str) -> usize {
    world.observed.instances.iter().position(|it| it.spec.as_ref().unwrap().parameters["day"].ends_with(day)).unwrap()
}

fn spec_of<'a>(world: &'a mut World, day: &str) -> &'a mut tranche_crds::JobInstanceSpec {
    let place = place(world, day);
    world.observed.instances[place].spec.as_mut().unwrap()
}

fn delete(world: &mut World, day: &str) {
    world.settle();
    let place = place(world, day);
    world.observed.instances.remove(place);
}

/// The record, and then the job's phase and each day that needs attention, with `!` if it is late.
fn seen(world: &mut World) -> String {
    world.settle();
    let status = world.job().status.clone();
    let day = |it: &tranche_crds::Attention| {
        format!(" {}:{}{}", &it.parameters["day"][8..], it.reason, if it.late_since.is_some() { "!" } else { "" })
    };
    assert_eq!(status.attention_count, Some(status.attention.len() as u32));
    assert_eq!(status.is_late(), status.attention.iter().any(|it| it.late_since.is_some()));
    format!(
        "{} => {}{}",
        world.times.outcomes(),
        status.summary.phase,
        status.attention.iter().map(day).collect::<String>()
    )
}

#[track_caller]
fn check_seen(start: impl Fn() -> World, cases: &[Case]) {
    for (name, change, expected) in cases {
        let mut world = start();
        change(&mut world);
        assert_eq!(seen(&mut world), *expected, "{name}");
    }
}

#[test]
#[rustfmt::skip]
fn a_failed_day_shows_until_it_is_dealt_with() {
    let failed = || {
        let mut world = daily(json!({}));
        finish(&mut world, &[Phase::Completed, Phase::Failed, Phase::Completed]);
        assert!(world.job().status.summary.message.starts_with("day=2027-01-09:"));
        world
    };
    const UNCHANGED: &str = "08:Completed 09:Failed 10:Completed => Failed 09:Failed";
    check_seen(failed, &[
        ("later days complete", |_| {}, UNCHANGED),
        ("its JobInstance is deleted", |w| { delete(w, "09"); w.settle(); place(w, "09"); }, UNCHANGED),
        ("the job is suspended", |w| w.edit("suspend", json!(true)), UNCHANGED),
        ("it may not be restarted, and no history is kept",
            |w| { w.edit("restartable", json!(false)); w.edit("historyLimit", json!(0)) }, UNCHANGED),
        ("the job is applied anew to begin later", |w| {
            reschedule(w, "since", Value::Null);
            w.observed.instances.clear();
            w.create_job();
        }, UNCHANGED),
        ("it is restarted after a deletion", |w| { delete(w, "09"); w.settle(); spec_of(w, "09").restart_token = Some("a".into()) },
            "08:Completed 09:Pending 10:Completed => Pending"),
        ("it is abandoned", |w| spec_of(w, "09").abandon = Some(true), "08:Completed 09:Abandoned 10:Completed => Completed"),
        ("it is done again, and then all failures are restarted", |w| {
            w.create_instance("again", json!({"job": "job", "parameters": {"day": "2027-01-09"}, "run": 2}), None);
            finish(w, &[Phase::Completed]);
            w.edit("restartToken", json!("a"));
        }, "08:Completed 09:Failed 09:Completed 10:Completed => Completed"),
        ("it is done again, and that JobInstance is deleted", |w| {
            w.create_instance("again", json!({"job": "job", "parameters": {"day": "2027-01-09"}, "run": 2}), None);
            finish(w, &[Phase::Completed]);
            w.observed.instances.retain(|it| it.status.summary.phase == Phase::Failed);
        }, "08:Completed 09:Failed 09:Completed 10:Completed => Idle"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_day_that_waits_is_never_lost() {
    let queued = || {
        let mut world = daily(json!({}));
        world.run();
        world
    };
    check_seen(queued, &[
        ("its JobInstance is deleted", |w| { delete(w, "09"); finish(w, &[Phase::Completed; 3]) },
            "08:Completed 09:Completed 10:Completed => Completed"),
        ("it is stopped", |w| { spec_of(w, "09").suspend = Some(true); finish(w, &[Phase::Completed; 2]) },
            "08:Completed 09:Stopped 10:Completed => Stopped 09:Suspended"),
        ("it is stopped and deleted", |w| { spec_of(w, "09").suspend = Some(true); delete(w, "09"); finish(w, &[Phase::Completed; 2]) },
            "08:Completed 09:Stopped 10:Completed => Stopped 09:Suspended"),
        ("it is stopped and resumed", |w| { spec_of(w, "09").suspend = Some(true); w.settle(); spec_of(w, "09").suspend = None },
            "08:Running 09:Owed 10:Owed => Running"),
        ("the running one is deleted", |w| { delete(w, "08"); w.settle(); w.end(Phase::Stopped) },
            "08:Pending 09:Owed 10:Owed => Pending"),
        ("the running one has stopped before it is gone", |w| {
            w.observed.instances[0].meta.is_deleting = true;
            w.settle();
            w.end(Phase::Stopped);
            delete(w, "08");
            finish(w, &[Phase::Completed; 3]);
        }, "08:Completed 09:Completed 10:Completed => Completed"),
    ]);
}

#[test]
fn an_edit_that_gives_the_next_day_a_past_time_runs_it_at_once() {
    let cases = [
        (json!({"cron": "0 18 * * *"}), 2, ("cron", json!("0 6 * * *")), "08:Completed 09:Completed 10:Pending"),
        (
            json!({"cron": "0 6 * * MON-FRI", "offset": -1}),
            1,
            ("cron", json!("0 6 * * *")),
            "07:Completed 08:Pending 09:Owed",
        ),
        (
            json!({"cron": "0 18 * * *", "offset": -1, "except": ["2027-01-09"]}),
            1,
            ("except", Value::Null),
            "07:Completed 08:Pending",
        ),
    ];
    for (schedule, completed, (field, value), expected) in cases {
        let mut world = daily(schedule);
        finish(&mut world, &vec![Phase::Completed; completed]);
        reschedule(&mut world, field, value);
        assert_eq!(seen(&mut world), format!("{expected} => Pending"));
    }
}

#[test]
fn days_that_wait_for_what_will_not_run_need_attention_and_hold_up_no_other() {
    let mut world = daily(json!({"since": "2026-12-29"}));
    world.records().room = Room { launches: 0, limit: WaitKind::MaxRunning };
    world.settle();
    let uids: Vec<_> = world.observed.instances.iter().map(|it| it.meta.uid.clone()).collect();
    for uid in uids {
        let unmet = Unmet { instance: WaitingFor::new(WaitKind::Job, Some("other")), phase: Phase::Omitted };
        world.records().dependencies.unmet.insert(uid, Ok(vec![unmet]));
    }
    world.records().room = Room::default();
    finish(&mut world, &[Phase::Completed; 2]);
    assert!(world.times.outcomes().ends_with("08:Owed 09:Completed 10:Completed"), "{}", world.times.outcomes());
    assert_eq!(world.job().status.attention_count, Some(11));
}

#[test]
fn deleting_a_failed_day_does_not_release_those_that_it_holds_back() {
    let mut world = daily(json!({"inOrder": true}));
    finish(&mut world, &[Phase::Failed]);
    delete(&mut world, "08");
    assert_eq!(seen(&mut world), "08:Failed 09:Owed 10:Owed => Failed 08:Failed");
}

#[test]
#[rustfmt::skip]
fn the_times_of_a_suspended_schedule_are_owed_until_they_run_or_an_edit_passes_them_over() {
    let suspended = || {
        let mut world = daily(json!({}));
        world.edit("suspend", json!(true));
        assert_eq!(seen(&mut world), "08:Owed 09:Owed 10:Owed => Stopped");
        assert_eq!(world.job().status.schedule.as_ref().unwrap().owed, Some(3));
        world
    };
    check_seen(suspended, &[
        ("another comes", |w| w.wait(DAY), "08:Owed 09:Owed 10:Owed 11:Owed => Stopped"),
        ("it is resumed", |w| w.edit("suspend", json!(false)), "08:Pending 09:Owed 10:Owed => Pending"),
        ("they become due", |w| reschedule(w, "dueWithin", json!("12h")), "08:Owed 09:Owed 10:Owed => Stopped 08:Suspended! 09:Suspended!"),
        ("since moves up", |w| reschedule(w, "since", json!("2027-01-10")), "08:BeforeStart 09:BeforeStart 10:Owed => Stopped"),
        ("one becomes a holiday", |w| reschedule(w, "except", json!(["2027-01-09"])), "08:Owed 09:Holiday 10:Owed => Stopped"),
        ("the weekend is taken off", |w| reschedule(w, "cron", json!("0 6 * * MON-FRI")),
            "08:Owed 09:ScheduleChanged 10:ScheduleChanged => Stopped"),
        ("only the latest is wanted", |w| { reschedule(w, "catchUp", json!("Latest")); w.edit("suspend", json!(false)) },
            "08:Superseded 09:Superseded 10:Pending => Pending"),
        ("the schedule is removed", |w| { w.spec.as_object_mut().unwrap().remove("schedule"); w.edit("manual", json!(true)) },
            "08:ScheduleChanged 09:ScheduleChanged 10:ScheduleChanged => Idle"),
    ]);
}

#[test]
fn with_catch_up_latest_a_time_that_still_waits_gives_way_to_the_next() {
    let mut world = daily(json!({"catchUp": "Latest"}));
    world.run();
    for _ in 0..2 {
        world.wait(DAY);
        world.settle();
    }
    assert_eq!(seen(&mut world), "08:Superseded 09:Superseded 10:Running 11:Superseded 12:Owed => Running");
    assert_eq!(world.observed.instances.len(), 2);
}

#[test]
fn with_catch_up_latest_a_time_that_a_person_has_restarted_stays() {
    let mut world = daily(json!({"catchUp": "Latest"}));
    world.run();
    world.wait(DAY);
    world.settle();
    spec_of(&mut world, "11").restart_token = Some("a".into());
    world.wait(DAY);
    assert_eq!(seen(&mut world), "08:Superseded 09:Superseded 10:Running 11:Owed 12:Owed => Running");
}

#[test]
fn with_catch_up_latest_a_mistaken_since_records_a_thousand_times() {
    let mut world = daily(json!({"catchUp": "Latest", "since": "1927-01-01"}));
    assert!(seen(&mut world).ends_with("09:Superseded 10:Pending => Pending"));
    assert_eq!(world.times.outcomes().matches("Superseded").count(), 1_000);
}

#[test]
fn each_working_day_is_loaded_once_around_a_holiday_and_an_edit_of_the_offset() {
    let schedule = json!({"cron": "0 6 * * MON-FRI", "since": "2027-01-05", "except": ["2027-01-06"], "offset": -1});
    let mut world = daily(schedule);
    finish(&mut world, &[Phase::Completed; 3]);
    assert_eq!(seen(&mut world), "04:Completed 05:Completed 06:Holiday 07:Completed => Completed");
    reschedule(&mut world, "offset", json!(0));
    finish(&mut world, &[Phase::Completed]);
    world.wait(DAY);
    finish(&mut world, &[Phase::Completed]);
    assert_eq!(
        seen(&mut world),
        "04:Completed 05:Completed 06:Holiday 07:Completed 08:Completed 11:Completed => Completed"
    );
}

#[test]
fn an_instance_is_late_from_its_due_time_until_it_completes() {
    let mut world = daily(json!({"since": "2027-01-10", "dueWithin": "7h"}));
    world.run();
    assert_eq!(seen(&mut world), "10:Running => Running");
    assert_eq!(decide(&world.observed).wake, "2027-01-10T13:00:00Z".parse().ok());
    world.wait(HOUR);
    assert_eq!(seen(&mut world), "10:Running => Running 10:Running!");
    assert!(world.observed.instances[0].status.is_late());

    world.wait(HOUR);
    world.end(Phase::Completed);
    assert_eq!(seen(&mut world), "10:Completed => Completed");
    let late = world.observed.instances[0].status.conditions.last().unwrap();
    assert_eq!([&late.type_, &late.status, &late.reason], ["Late", "False", "CompletedLate"]);
    let events: Vec<_> = world.events.iter().filter(|event| event.contains(" Late: ")).collect();
    let words = "was due at 2027-01-10 13:00:00 UTC, and has not completed.";
    assert_eq!(events, [&format!("Instance Late: It {words}"), &format!("Job Late: day=2027-01-10 {words}")]);
}

#[test]
fn a_status_lists_twenty_with_the_failed_first_and_counts_all() {
    let mut world = daily(json!({"since": "2026-12-12", "dueWithin": "1h"}));
    finish(&mut world, &[Phase::Completed, Phase::Failed]);
    let status = &world.job().status;
    assert_eq!((status.attention.len(), status.attention_count, status.late_instances), (20, Some(29), Some(29)));
    assert_eq!((status.attention[0].label().as_str(), status.failed_instances), ("day=2026-12-13", Some(1)));
}
