//! A job's history in words: a table, and under it the cause and the remedy of what is unfinished.

use jiff::{SignedDuration, Timestamp};
use tranche_crds::{Explanation, names::instance_options};
use tranche_repository::{HistoryEntry, HistoryQuery, Outcome};
use tranche_terminal::table::{self, printable};

use super::{EXPLAINED, Line};
use crate::selection::Selection;

const HEADER: [&str; 11] =
    ["PARAMETERS", "RUN", "STATUS", "LATE", "ATTEMPT", "READ", "WRITTEN", "SKIPPED", "ENDED", "TOOK", "REASON"];

/// The indexes of the lines that have more to say than their row does, the worst first.
pub fn to_explain(lines: &[Line], with_skips: bool) -> Vec<usize> {
    let urgency = |Line { entry, .. }: &Line| match entry.outcome {
        _ if with_skips => Some(0),
        _ if !entry.is_open() => None,
        Outcome::Failed => Some(0),
        Outcome::Stopped => Some(1),
        Outcome::Running | Outcome::Stopping => Some(2),
        Outcome::Pending if entry.reason.as_deref() != Some("Queued") => Some(3),
        _ if entry.needs_attention() => Some(4),
        // Of a long queue, the first says what all wait for.
        _ => Some(5),
    };
    let mut ranked: Vec<_> =
        lines.iter().enumerate().filter_map(|(index, line)| Some((urgency(line)?, index))).collect();
    ranked.sort();
    ranked.dedup_by(|later, first| (later.0, first.0) == (5, 5));
    if with_skips {
        ranked.reverse();
    }
    ranked.into_iter().map(|(_, index)| index).collect()
}

pub fn render(
    selection: &Selection,
    namespace: &str,
    lines: &[Line],
    explained: &[usize],
    query: &HistoryQuery,
) -> String {
    let job = &selection.job;
    let mut parts = vec![match lines {
        [] if query.needs_attention => format!("No instance of {job} is failed, stopped or late."),
        [] if *query == HistoryQuery::default() => format!("The job {job} has had no instance."),
        [] => format!("The job {job} has had no such instance."),
        _ => table::render(HEADER, lines.iter().map(|line| row(&line.entry))),
    }];
    parts.extend(explained.iter().take(EXPLAINED).map(|&index| explanation(selection, namespace, &lines[index])));
    if let Some(more @ 1..) = explained.len().checked_sub(EXPLAINED) {
        parts.push(format!("{more} more have a cause to show: name one with -p."));
    }
    parts.extend(of_job(selection));
    parts.join("\n\n")
}

fn row(entry: &HistoryEntry) -> Vec<String> {
    let if_launched = |text: String| if entry.attempt > 0 { text } else { String::new() };
    vec![
        if entry.parameters.is_empty() { "<none>".to_owned() } else { table::parameters(&entry.parameters) },
        entry.run.to_string(),
        if entry.is_redone { format!("{} (redone)", entry.outcome) } else { entry.outcome.to_string() },
        entry.late_seconds.map(length).unwrap_or_default(),
        if_launched(entry.attempt.to_string()),
        if_launched(entry.read.to_string()),
        if_launched(entry.written.to_string()),
        if_launched(entry.skipped.to_string()),
        entry.end_time.map(moment).unwrap_or_default(),
        entry.seconds.map(length).unwrap_or_default(),
        reason(entry).unwrap_or_default().to_owned(),
    ]
}

/// Its reason, unless that only repeats its outcome.
fn reason(entry: &HistoryEntry) -> Option<&str> {
    entry.reason.as_deref().filter(|reason| !reason.is_empty() && *reason != entry.outcome.to_string())
}

fn explanation(selection: &Selection, namespace: &str, line: &Line) -> String {
    let Line { entry, step, detail, skip_causes, .. } = line;
    let run = if entry.run > 1 { format!(" --run {}", entry.run) } else { String::new() };
    let command = |verb: &str| {
        format!("kubectl tranche {verb} {}{}{run} -n {namespace}", selection.job, instance_options(&entry.parameters))
    };
    let is_suspended = selection.valid_spec().is_some_and(|spec| spec.suspend == Some(true));
    let Explanation { cause, remedy } = match entry.outcome {
        Outcome::Owed if is_suspended => Explanation::new("The job is suspended.", "Set its `suspend` to false."),
        Outcome::Owed => "It waits for the earlier times.".into(),
        Outcome::Running if entry.explanation().cause.is_empty() => Explanation::new(
            format!("It is running{}.", step.as_ref().map(|step| format!(" step {step}")).unwrap_or_default()),
            "If its counters stand still, look for a lock or a slow statement in that step's database, or for a late file.",
        ),
        _ if !entry.is_open() => Explanation::default(),
        _ => entry.explanation(),
    };
    let mut fields = vec![("Cause", cause), ("Detail", detail.clone().unwrap_or_default())];
    fields.push(("Remedy", remedy.unwrap_or_default()));
    fields.extend(skip_causes.iter().filter(|it| it.skipped > 0).map(|it| {
        let example = it.examples.first().map(|example| format!(", such as: {}", example.skip.message));
        ("Skips", format!("{} of {} in step {}{}", it.skipped, it.class, it.step, example.unwrap_or_default()))
    }));
    if !skip_causes.is_empty() {
        fields.push(("Remedy", format!("Mend and load again what this prints: {} -o raw", command("skips"))));
    }
    match entry.outcome {
        Outcome::Failed | Outcome::Stopped
            if !is_suspended && entry.is_open() && !is_beyond_restart(selection, line) =>
        {
            fields.push(("Resume", command(if line.instance.is_some() { "restart" } else { "start" })));
        }
        Outcome::Running | Outcome::Stopping => fields.push(("Logs", command("logs"))),
        _ => {}
    }
    let why = reason(entry).map(|reason| format!(", {reason}")).unwrap_or_default();
    let late = entry.late_seconds.map(|seconds| format!(", late by {}", length(seconds))).unwrap_or_default();
    block(&format!("{}: {}{why}{late}", name(&selection.job, entry), entry.outcome), fields)
}

/// Whether a restart would be refused, or has no instance to work on.
fn is_beyond_restart(selection: &Selection, Line { entry, instance, .. }: &Line) -> bool {
    let is_forbidden = selection.valid_spec().is_none_or(|spec| spec.restartable == Some(false) && entry.attempt > 0);
    is_forbidden || (instance.is_some() && entry.key.is_empty())
}

/// What is wrong with the job itself, which no instance tells.
fn of_job(selection: &Selection) -> Option<String> {
    let summary = &selection.status.summary;
    let shown = selection.instances.iter().find(|it| Some(&it.name) == selection.status.instance.as_ref());
    let is_listed = selection.status.attention.iter().any(|it| it.reason == summary.reason);
    let (state, Explanation { cause, remedy }) = match selection.spec.as_ref()? {
        Err(cause) => {
            ("Failed, InvalidSpec".to_owned(), Explanation::new(cause, "Correct the job and apply it again."))
        }
        Ok(spec) if spec.suspend == Some(true) => {
            ("Suspended".to_owned(), Explanation::new("Nothing of it runs.", "Set its `suspend` to false."))
        }
        _ if is_listed || shown.is_some_and(|it| it.status.summary.reason == summary.reason) => return None,
        _ if ["", "Idle", "Starting", "Running", "Completed"].contains(&summary.reason.as_str()) => return None,
        _ => (format!("{}, {}", summary.phase, summary.reason), summary.explanation()),
    };
    Some(block(
        &format!("The job {}: {state}", selection.job),
        vec![("Cause", cause), ("Remedy", remedy.unwrap_or_default())],
    ))
}

fn block(title: &str, fields: Vec<(&str, String)>) -> String {
    let line = |(label, text): (&str, String)| {
        format!("\n  {:8}{}", format!("{label}:"), printable(text.trim_end(), true).replace('\n', "\n          "))
    };
    let lines: String = fields.into_iter().filter(|(_, text)| !text.is_empty()).map(line).collect();
    printable(title, false) + &lines
}

/// Why a command that needs a JobInstance finds none for this entry, and what to use instead.
pub fn absence(job: &str, entry: &HistoryEntry) -> String {
    let (name, start) =
        (name(job, entry), format!("kubectl tranche start {job}{}", instance_options(&entry.parameters)));
    let ended = entry.end_time.map(|time| format!(" at {}", moment(time))).unwrap_or_default();
    match entry.outcome {
        Outcome::Completed => {
            format!("{name} completed{ended}, and its JobInstance is gone. `{start} --again` does it again")
        }
        Outcome::Abandoned => {
            format!("{name} was abandoned, and its JobInstance is gone. `{start} --again` does it again")
        }
        Outcome::PassedOver => {
            format!("{name} was passed over ({}). `{start}` runs it", reason(entry).unwrap_or_default())
        }
        Outcome::Owed => format!("{name} is owed, and has no JobInstance yet. `{start}` gives it one"),
        outcome => format!("{name} is {outcome}, and has no JobInstance. `{start}` gives it one"),
    }
}

fn name(job: &str, entry: &HistoryEntry) -> String {
    let work = if entry.parameters.is_empty() { job.to_owned() } else { table::parameters(&entry.parameters) };
    if entry.run > 1 { format!("{work} (run {})", entry.run) } else { work }
}

fn moment(time: Timestamp) -> String {
    time.strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}

/// Such as `0.4s`, `2m5s` or `3d4h`.
fn length(seconds: f64) -> String {
    match seconds as i64 {
        ..10 => format!("{seconds:.1}s"),
        whole @ ..3600 => format!("{:#}", SignedDuration::from_secs(whole)).replace(' ', ""),
        whole @ ..172_800 => format!("{:#}", SignedDuration::from_mins(whole / 60)).replace(' ', ""),
        whole => format!("{}d{}h", whole / 86_400, whole % 86_400 / 3600),
    }
}
