//! Keeps the repository's record of a schedule: each time that has come is owed or passed over, until it is launched.

use jiff::Timestamp;
use tranche_crds::Phase;
use tranche_repository::{HeldState, NewTime, Outcome, PassedOver, RecordedUntil, TimeRecord, TimeRecords};

use super::{
    instances::{Instance, Instances},
    plan::{Action, Plan},
    status::InstanceStatus,
};
use crate::observe::{Observed, ScheduleCursor};

const RECORDED_AT_ONCE: usize = 500;
/// Past this many owed times, more are recorded only as those are done. A mistaken `since` must not fill the repository.
const MOST_OWED: u32 = 10_000;

const HOLIDAY: PassedOver = PassedOver { reason: "Holiday", message: "The day is in the schedule's `except`." };
const SUPERSEDED: PassedOver =
    PassedOver { reason: "Superseded", message: "A later time came before it had started, and `catchUp` is Latest." };
const BEFORE_START: PassedOver =
    PassedOver { reason: "BeforeStart", message: "It had not started when the schedule was moved to begin later." };
const SCHEDULE_CHANGED: PassedOver =
    PassedOver { reason: "ScheduleChanged", message: "It had not started when an edit took it off the schedule." };

/// Records the times that have come. `is_needed` says that the schedule cannot go on without the first of them.
pub fn plan_record(
    cursor: &ScheduleCursor<'_>,
    times: &TimeRecords,
    is_needed: bool,
    now: Timestamp,
    plan: &mut Plan<'_>,
) {
    let (cron, earlier) = (cursor.cron, times.until.as_ref());
    let has_room = is_needed || times.more_owed < MOST_OWED;
    let mut unrecorded = cron.from(cursor.first_unrecorded(now, earlier)).peekable();
    let due = std::iter::from_fn(|| unrecorded.next_if(|&time| time <= now));
    let due: Vec<_> = due.take(if has_room { RECORDED_AT_ONCE } else { 0 }).collect();
    let first_unrecorded = unrecorded.next();
    if let Some(coming) = first_unrecorded.filter(|&time| time > now) {
        plan.wake_at(coming);
    }
    let due_within_ms = cron.due_within.map(|it| it.as_millis() as i64);
    let Some((&first, &last)) = due.first().zip(due.last()) else {
        if let Some(earlier) = earlier.filter(|earlier| earlier.due_within_ms != due_within_ms) {
            let until = RecordedUntil { due_within_ms, ..earlier.clone() };
            plan.actions.push(Action::RecordTimes { until, times: Vec::new() });
        }
        return;
    };
    let (floor, latest) = (cursor.floor(now), cursor.only_latest(now));
    let scheduled = due.into_iter().map(|time| {
        let is_superseded = latest.is_some_and(|latest| time < latest);
        NewTime { passed_over: is_superseded.then_some(SUPERSEDED), ..cursor.new_time(time) }
    });
    let previous = cron.back_from(first).nth(1).map_or(floor, |previous| previous.max(floor));
    let holidays = cron.holidays().filter(|(time, _)| (previous..=last).contains(time));
    let holidays =
        holidays.map(|(time, value)| NewTime { passed_over: Some(HOLIDAY), ..cursor.with_value(time, value) });
    let until = RecordedUntil { version: cursor.version(), first_unrecorded, due_within_ms };
    plan.actions.push(Action::RecordTimes { until, times: scheduled.chain(holidays).collect() });
}

/// What becomes of an open time that has no JobInstance.
#[derive(Debug, PartialEq)]
pub enum Fate {
    /// The schedule has yet to come to it, or it is `tranche run`'s.
    Left,
    /// Its JobInstance was deleted, and is created again.
    BroughtBack,
    PassedOver(PassedOver),
}

/// `cursor` is `None` if the schedule has been removed from the job.
pub fn fate(record: &TimeRecord, cursor: Option<&ScheduleCursor<'_>>, times: &TimeRecords, now: Timestamp) -> Fate {
    let is_untouched = record.phase == Outcome::Owed && !record.hold.as_ref().is_some_and(|hold| hold.suspend);
    let Some(cursor) = cursor else {
        return if record.phase == Outcome::Owed { Fate::PassedOver(SCHEDULE_CHANGED) } else { Fate::Left };
    };
    match cursor.cron.time_for(&record.value) {
        None if is_untouched && cursor.cron.holidays().any(|(_, value)| value == record.value) => {
            Fate::PassedOver(HOLIDAY)
        }
        None if is_untouched => Fate::PassedOver(SCHEDULE_CHANGED),
        Some(time) if is_untouched && time < cursor.floor(now) => Fate::PassedOver(BEFORE_START),
        Some(time) if time >= cursor.position(now, times.until.as_ref()) && (is_untouched || time <= now) => Fate::Left,
        Some(time) if is_untouched && cursor.only_latest(now).is_some_and(|latest| time < latest) => {
            Fate::PassedOver(SUPERSEDED)
        }
        _ if record.is_operators => Fate::BroughtBack,
        _ => Fate::Left,
    }
}

/// Passes over the times that the schedule no longer wants, and stores what only the JobInstances know. It waits for a
/// pass without other actions, in which the statuses are true of the records.
pub fn plan_upkeep<'a>(
    observed: &'a Observed,
    times: &'a TimeRecords,
    instances: &Instances<'a>,
    statuses: &[InstanceStatus],
    plan: &mut Plan<'a>,
) {
    if !plan.actions.is_empty() {
        return;
    }
    let cursor = observed.job.as_ref().and_then(|job| job.schedule());
    let latest = cursor.as_ref().and_then(|cursor| cursor.only_latest(observed.now));
    let passed_over = instances.missing.iter().filter_map(|(record, fate)| match fate {
        Fate::PassedOver(why) => Some((record.id, *why)),
        _ => None,
    });
    let mut passed_over: Vec<_> = passed_over.collect();
    for (instance, status) in instances.usable.iter().zip(statuses) {
        let Some(record) = instance.time else { continue };
        let is_touched = instance.spec.suspend == Some(true) || instance.spec.restart_token.is_some();
        let is_schedules = instance.resource.is_controlled && !is_touched;
        match (record.phase, instance.latest()) {
            (Outcome::PassedOver, None) if is_schedules => {
                plan.actions.push(Action::DeleteInstance(&instance.resource.meta));
            }
            (Outcome::Owed, None)
                if is_schedules && record.scheduled_time.zip(latest).is_some_and(|(own, latest)| own < latest) =>
            {
                passed_over.push((record.id, SUPERSEDED));
            }
            // An edit of the job's defaults has made an earlier instance this time's.
            (Outcome::Owed, Some(_)) => {
                if let (Some(cursor), Some(until), Some(time)) = (&cursor, &times.until, record.scheduled_time) {
                    let key = instance.identity.key.clone();
                    let times = vec![NewTime { key, ..cursor.with_value(time, record.value.clone()) }];
                    plan.actions.push(Action::RecordTimes { until: until.clone(), times });
                }
            }
            _ if is_at_rest(instance, record) => {
                let hold = hold(instance, status, record);
                if hold != record.hold {
                    plan.actions.push(Action::Hold { time: record, hold });
                }
            }
            _ => {}
        }
    }
    if !passed_over.is_empty() {
        plan.actions.push(Action::PassOver(passed_over));
    }
}

/// Whether the time is open, nothing runs for it, and its record was read in the same state as its executions.
fn is_at_rest(instance: &Instance<'_>, record: &TimeRecord) -> bool {
    let agrees = instance.latest().is_none_or(|latest| {
        !latest.phase.is_active() && (latest.attempt, Outcome::from(latest.phase)) == (record.attempt, record.phase)
    });
    record.is_open && agrees && instance.latest().is_some() == (record.attempt > 0)
}

fn hold(instance: &Instance<'_>, status: &InstanceStatus, record: &TimeRecord) -> Option<HeldState> {
    let (summary, suspend) = (&status.summary, instance.spec.suspend == Some(true));
    let is_news = match summary.phase {
        Phase::Pending => record.phase != Outcome::Owed,
        Phase::Failed | Phase::Stopped => suspend || record.reason.as_ref() != Some(&summary.reason),
        _ => false,
    };
    // What it waits for changes often, and is in its status.
    let has_words = summary.phase != Phase::Pending;
    is_news.then(|| HeldState {
        phase: summary.phase,
        reason: summary.reason.clone(),
        message: if has_words { summary.message.clone() } else { String::new() },
        remedy: summary.remedy.clone().filter(|_| has_words),
        suspend,
    })
}
