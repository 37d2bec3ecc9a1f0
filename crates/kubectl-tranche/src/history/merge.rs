//! Joins a job's entries to its JobInstances. Nothing here calls a server.

use std::collections::HashSet;

use jiff::Timestamp;
use tranche_crds::{Attention, Explanation, Phase};
use tranche_repository::{HistoryEntry, HistoryQuery, Outcome};

use super::Line;
use crate::selection::{Instance, Selection};

/// The lines to print, oldest first. `entries` are the latest first. Without the records, all are from the cluster.
pub fn lines(
    entries: Vec<HistoryEntry>,
    selection: &Selection,
    query: &HistoryQuery,
    has_records: bool,
    now: Timestamp,
) -> Vec<Line> {
    let mut used = HashSet::new();
    let line = |entry: HistoryEntry| {
        let instance = selection.instances.iter().find(|instance| is_of(instance, &entry));
        used.extend(instance.map(|instance| &instance.name));
        overlaid(entry, instance, now)
    };
    let mut lines: Vec<_> = entries.into_iter().rev().map(line).collect();
    // A restart that waits for its turn is still a failure in the records.
    lines.retain(|line| !query.needs_attention || line.entry.needs_attention());

    let is_unrecorded = |it: &&Instance| !has_records || !matches!(it.phase(), Phase::Completed | Phase::Abandoned);
    let others = selection.instances.iter().filter(|it| !used.contains(&it.name)).filter(is_unrecorded);
    let others = others.map(|instance| overlaid(blank(selection, instance), Some(instance), now));
    let owed = selection.status.attention.iter().filter(|it| it.instance.is_none());
    let owed = owed
        .filter(|it| !lines.iter().any(|line| (&line.entry.parameters, line.entry.run) == (&it.parameters, it.run)));
    let others: Vec<_> =
        others.chain(owed.map(|it| of_attention(selection, it, now))).filter(|it| fits(&it.entry, query)).collect();
    lines.extend(others);
    lines.sort_by_key(|line| line.entry.time);
    lines
}

fn is_of(instance: &Instance, entry: &HistoryEntry) -> bool {
    match entry.instance_id {
        Some(_) => (instance.key(), instance.run()) == (Some(&entry.key), entry.run),
        // The job's defaults and its `run` may have been edited since the time was recorded.
        None => {
            entry.outcome != Outcome::PassedOver
                && instance.status.scheduled_time.as_ref().is_some_and(|time| Some(time.0) == entry.scheduled_time)
        }
    }
}

fn overlaid(mut entry: HistoryEntry, instance: Option<&Instance>, now: Timestamp) -> Line {
    let Some(Instance { name, status, .. }) = instance else { return Line { entry, ..Line::default() } };
    let summary = &status.summary;
    // A status follows the records by a moment.
    let is_behind = summary.attempt < entry.attempt
        || (entry.end_time.is_some() && status.executions.last().is_some_and(|latest| latest.phase.is_active()));
    if !is_behind && !matches!(entry.outcome, Outcome::Completed | Outcome::Abandoned) {
        (entry.outcome, entry.attempt) = (summary.phase.into(), summary.attempt);
        (entry.reason, entry.message) = (Some(summary.reason.clone()), Some(summary.message.clone()));
        (entry.remedy, entry.end_time) = (summary.remedy.clone(), status.end_time.as_ref().map(|time| time.0));
        let counters = summary.counters;
        (entry.read, entry.written, entry.skipped) = (counters.read, counters.written, counters.skipped);
        let until = if entry.outcome == Outcome::Completed { entry.end_time } else { entry.is_open().then_some(now) };
        entry.late_seconds = lateness(entry.due_time, until);
    }
    Line { entry, instance: Some(name.clone()), step: summary.step.clone(), ..Line::default() }
}

fn lateness(due_time: Option<Timestamp>, until: Option<Timestamp>) -> Option<f64> {
    Some(until?.duration_since(due_time?).as_secs_f64()).filter(|&seconds| seconds > 0.0)
}

/// The entry of a JobInstance that the page of records does not have.
fn blank(selection: &Selection, instance: &Instance) -> HistoryEntry {
    let is_later = |other: &Instance| {
        other.key() == instance.key() && other.run() > instance.run() && other.status.summary.attempt > 0
    };
    let is_counted = || selection.status.attention.iter().any(|it| it.instance.as_ref() == Some(&instance.name));
    // The later run's JobInstance may be gone, but then the job does not count this one.
    let is_uncounted = matches!(instance.phase(), Phase::Failed | Phase::Stopped)
        && selection.status.attention_count == Some(selection.status.attention.len() as u32)
        && instance.status.summary.attempt > 0
        && !is_counted();
    let entry = HistoryEntry {
        key: instance.key().unwrap_or_default().to_owned(),
        run: instance.run(),
        parameters: instance.parameters().clone(),
        time: instance.created,
        scheduled_time: instance.status.scheduled_time.as_ref().map(|time| time.0),
        due_time: instance.status.due_time.as_ref().map(|time| time.0),
        is_redone: is_uncounted || selection.instances.iter().any(is_later),
        ..HistoryEntry::default()
    };
    placed(selection, entry)
}

fn of_attention(selection: &Selection, it: &Attention, now: Timestamp) -> Line {
    let due_time = it.late_since.as_ref().map(|time| time.0);
    let entry = HistoryEntry {
        run: it.run,
        parameters: it.parameters.clone(),
        due_time,
        late_seconds: lateness(due_time, Some(now)),
        outcome: if it.phase == Phase::Pending { Outcome::Owed } else { it.phase.into() },
        reason: Some(it.reason.clone()),
        message: Some(Explanation { cause: it.cause.clone(), remedy: it.remedy.clone() }.to_string()),
        remedy: it.remedy.clone(),
        ..HistoryEntry::default()
    };
    Line { entry: placed(selection, entry), ..Line::default() }
}

/// Gives it the place in the order that the records would.
fn placed(selection: &Selection, entry: HistoryEntry) -> HistoryEntry {
    let parameter = selection.valid_spec().and_then(|spec| spec.schedule.as_ref()).map(|schedule| &schedule.parameter);
    let value = parameter.and_then(|name| entry.parameters.get(name));
    let time = value.and_then(|value| value.parse().or_else(|_| format!("{value}T00:00Z").parse()).ok());
    HistoryEntry { time: time.unwrap_or(entry.time), ..entry }
}

/// What the repository asks of its own entries.
fn fits(entry: &HistoryEntry, query: &HistoryQuery) -> bool {
    let has_text = |text: &String| {
        let parameters = tranche_terminal::table::parameters(&entry.parameters);
        let words = [Some(&parameters), entry.reason.as_ref(), entry.message.as_ref()];
        words.into_iter().flatten().any(|words| words.to_lowercase().contains(&text.to_lowercase()))
    };
    query.parameters.iter().all(|(name, value)| entry.parameters.get(name) == Some(value))
        && query.run.is_none_or(|run| run == entry.run)
        && query.text.as_ref().is_none_or(has_text)
        && (!query.needs_attention || entry.needs_attention())
        && (query.outcomes.is_empty() || query.outcomes.contains(&entry.outcome))
        && (!query.is_late || entry.late_seconds.is_some())
        && query.from.is_none_or(|from| from <= entry.time)
        && query.to.is_none_or(|to| entry.time <= to)
        && (!query.has_skips || entry.skipped > 0)
}
