//! What the page is sent. `page/types.d.ts` describes the same shapes.

use jiff::civil::Date;
use serde_json::{Value, json};
use tranche_crds::Phase;
use tranche_repository::{
    DayGroup, HistoryDays, HistoryEntry, HistoryPage, InboxFile, InboxFiles, Outcome, SkipCause, SkipExample,
};

use crate::{Instance, InstanceRow, JobRow, Recorded, calendar::Calendar, flow, instance_id, throughput};

/// How much of a job's `attention` the list of jobs shows.
const LISTED_ATTENTION: usize = 3;
const LISTED_ACTIVE: usize = 8;

pub fn jobs(mut jobs: Vec<JobRow>) -> Value {
    for job in &mut jobs {
        job.summary.steps.clear();
        job.attention.truncate(LISTED_ATTENTION);
    }
    json!(jobs)
}

pub fn job((mut job, spec): (JobRow, Value)) -> Value {
    job.summary.steps.clear();
    let schedule = spec["schedule"]
        .as_object()
        .map(|it| json!({"cron": it.get("cron"), "dueWithin": it.get("dueWithin"), "timeZone": spec["timeZone"]}));
    json!({"job": job, "schedule": schedule, "hasInbox": spec["inbox"].is_object()})
}

pub fn active(mut rows: Vec<InstanceRow>) -> Value {
    let total = rows.len();
    rows.sort_by_key(|row| row.summary.phase == Phase::Pending);
    rows.truncate(LISTED_ACTIVE);
    rows.iter_mut().for_each(|row| row.summary.steps.clear());
    json!({"rows": rows, "total": total})
}

/// The id of an entry's instance. A gap has none.
pub fn id_of(key: &str, run: u32, outcome: Outcome) -> Option<String> {
    (!key.is_empty() && !matches!(outcome, Outcome::Owed | Outcome::PassedOver)).then(|| instance_id(key, run))
}

pub fn days(Recorded { found, withheld }: Recorded<HistoryDays>, missing: &[Date], calendar: &Calendar) -> Value {
    let group = |group: &DayGroup| {
        let mut shown = json!(group);
        shown["id"] = json!(id_of(&group.key, group.run, group.outcome));
        shown
    };
    json!({
        "extent": found.extent, "window": found.window, "groups": found.groups.iter().map(group).collect::<Value>(),
        "missing": missing, "parameter": calendar.parameter, "withheld": withheld,
    })
}

fn entry(entry: &HistoryEntry) -> Value {
    let mut shown = json!(entry);
    shown["id"] = json!(id_of(&entry.key, entry.run, entry.outcome));
    shown["cause"] = entry.explanation().cause_sentence().into();
    shown
}

pub fn history(Recorded { found, withheld }: Recorded<HistoryPage>) -> Value {
    let entries: Value = found.entries.iter().map(entry).collect();
    json!({"entries": entries, "total": found.total, "next": found.next, "withheld": withheld})
}

pub fn inbox(InboxFiles { report, files, open, unmoved }: InboxFiles) -> Value {
    let file = |file: &InboxFile| json!({"path": file.path, "outcome": file.outcome, "isGone": file.is_gone, "entry": file.entry.as_ref().map(entry)});
    json!({
        "files": files.iter().map(file).collect::<Value>(), "open": open, "unmoved": unmoved,
        "unready": report.map_or(0, |report| report.waiting),
    })
}

pub fn instance(Instance { mut row, timeline, restart }: Instance) -> Value {
    let Recorded { found: timeline, withheld } = timeline;
    row.due_time = row.due_time.or(timeline.due_time);
    json!({
        "row": row,
        "parameters": timeline.parameters,
        "isRedone": timeline.is_redone,
        "isPruned": timeline.is_pruned,
        "flow": flow::of(&timeline.spec),
        "attempts": timeline.attempts,
        "stints": throughput::of(&timeline.attempts),
        "withheld": withheld,
        "restart": restart,
    })
}

pub fn skips(causes: Vec<SkipCause>) -> Value {
    let example = |example: &SkipExample| {
        let SkipExample { committed, skip, .. } = example;
        json!({
            "committed": committed, "file": skip.file, "line": skip.line, "message": skip.message,
            "detail": skip.detail, "text": example.text(),
        })
    };
    let cause = |SkipCause { step, class, field, skipped, uncommitted, examples }| {
        json!({
            "step": step, "class": class, "field": field, "skipped": skipped, "uncommitted": uncommitted,
            "examples": examples.iter().map(example).collect::<Value>(),
        })
    };
    causes.into_iter().map(cause).collect()
}
