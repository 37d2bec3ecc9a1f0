//! A job's history: each of its instances, and each scheduled time that has had none.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tranche_crds::{Explanation, Phase};
use uuid::Uuid;

use crate::{Repository, Result, records::storable};

/// The most entries in one [`HistoryPage`].
pub const ENTRIES_PER_PAGE: u32 = 1000;

/// What has become of an instance or a scheduled time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the others are the phases of an instance")]
pub enum Outcome {
    /// Its time has come, and nothing has been launched for it yet.
    #[default]
    Owed,
    /// The schedule does not run it. The entry's reason says why.
    PassedOver,
    Pending,
    Running,
    Stopping,
    Stopped,
    Completed,
    Failed,
    Abandoned,
}

impl From<Phase> for Outcome {
    fn from(phase: Phase) -> Self {
        match phase {
            Phase::Idle | Phase::Pending => Self::Pending,
            Phase::Running => Self::Running,
            Phase::Stopping => Self::Stopping,
            Phase::Stopped => Self::Stopped,
            Phase::Completed => Self::Completed,
            Phase::Failed => Self::Failed,
            Phase::Abandoned => Self::Abandoned,
            Phase::Omitted => Self::PassedOver,
        }
    }
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Debug::fmt(self, f)
    }
}

/// One instance, or one scheduled time that has had none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HistoryEntry {
    /// The id of its instance. `None` for a gap: a time for which nothing has been launched.
    pub instance_id: Option<Uuid>,
    /// The digest of its identifying parameters.
    pub key: String,
    /// Its `run`.
    pub run: u32,
    /// Its identifying parameters.
    pub parameters: BTreeMap<String, String>,
    /// What the schedule's parameter holds, if this is a scheduled time's work.
    pub value: Option<String>,
    /// What the history is ordered by: the time in `value`, where a date begins in UTC, or else its first launch.
    pub time: Timestamp,
    /// When the schedule came to it.
    pub scheduled_time: Option<Timestamp>,
    /// When it should have completed.
    pub due_time: Option<Timestamp>,
    /// How long after that it completed, or has been open for. `None` if it is not late.
    pub late_seconds: Option<f64>,
    /// What has become of it.
    pub outcome: Outcome,
    /// Why, in one word.
    pub reason: Option<String>,
    /// What happened, and what to do next. It never quotes a record.
    pub message: Option<String>,
    /// The end of `message` that says what to do. [`Self::explanation`] has both parts.
    pub remedy: Option<String>,
    /// Whether a higher run of the same work has been launched, whose outcome is the one that counts.
    pub is_redone: bool,
    /// The number of its latest execution, or 0.
    pub attempt: u32,
    /// When its first runner started.
    pub start_time: Option<Timestamp>,
    /// When its latest execution ended.
    pub end_time: Option<Timestamp>,
    /// How long its attempts have worked, without the waits between them and without one that is under way.
    pub seconds: Option<f64>,
    /// Records read, as of the latest change of its phase.
    pub read: u64,
    /// Records written, likewise.
    pub written: u64,
    /// Records skipped, likewise.
    pub skipped: u64,
}

impl HistoryEntry {
    /// Its message, in parts.
    pub fn explanation(&self) -> Explanation {
        Explanation::stored(self.message.as_deref().unwrap_or_default(), self.remedy.as_deref())
    }

    /// Whether its work is still to be done.
    pub fn is_open(&self) -> bool {
        !self.is_redone && !matches!(self.outcome, Outcome::Completed | Outcome::Abandoned | Outcome::PassedOver)
    }

    /// Whether it is open, and failed, stopped or late.
    pub fn needs_attention(&self) -> bool {
        self.is_open() && (matches!(self.outcome, Outcome::Failed | Outcome::Stopped) || self.late_seconds.is_some())
    }
}

/// Which entries of a job's history to list. Each field that is set must hold.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HistoryQuery {
    /// Identifying parameters, with their values in normal form.
    pub parameters: BTreeMap<String, String>,
    /// The `run`.
    pub run: Option<u32>,
    /// Text that is in `NAME=VALUE` of a parameter, in the reason or in the message, in either case.
    pub text: Option<String>,
    /// The outcomes that are wanted. Empty for all.
    pub outcomes: Vec<Outcome>,
    /// Only those of which [`HistoryEntry::is_open`] holds.
    pub is_open: bool,
    /// Only those of which [`HistoryEntry::needs_attention`] holds.
    pub needs_attention: bool,
    /// Only those that are late, or completed late.
    pub is_late: bool,
    /// Only those that have skipped records.
    pub has_skips: bool,
    /// The earliest [`HistoryEntry::time`].
    pub from: Option<Timestamp>,
    /// The latest [`HistoryEntry::time`].
    pub to: Option<Timestamp>,
    /// The [`HistoryPage::next`] of the page before.
    pub after: Option<HistoryCursor>,
    /// The most entries in the page. By default, and at most, [`ENTRIES_PER_PAGE`].
    pub limit: Option<u32>,
}

/// A place in a history, which new entries do not move. In JSON it is a short text.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct HistoryCursor(Timestamp, i64);

impl TryFrom<String> for HistoryCursor {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let read = |(time, id): (&str, &str)| Some(Self(time.parse().ok()?, id.parse().ok()?));
        text.split_once('_').and_then(read).ok_or("that is no place in a history")
    }
}

impl From<HistoryCursor> for String {
    fn from(HistoryCursor(time, id): HistoryCursor) -> Self {
        format!("{time}_{id}")
    }
}

/// Some of the entries that a [`HistoryQuery`] picks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HistoryPage {
    /// The latest first. Of one time, the latest run is first.
    pub entries: Vec<HistoryEntry>,
    /// How many the query picks, on all pages.
    pub total: u64,
    /// Where the next page begins, unless this is the last.
    pub next: Option<HistoryCursor>,
}

pub(crate) const OUTCOME: &str = "coalesce(hold ->> 'phase', phase)";
/// How long an entry is late by. It is not positive, or null, for one that is not.
pub(crate) const LATENESS: &str = "case when is_open then now() when phase = 'Completed' then end_time end - due_time";

/// Makes a [`HistoryEntry`] of a row of `history_entries`.
pub(crate) fn entry_json() -> String {
    format!(
        "json_build_object(
            'instanceId', instance_id, 'key', key, 'run', run, 'parameters', parameters, 'value', value,
            'time', place, 'scheduledTime', scheduled_time, 'dueTime', due_time,
            'lateSeconds', case when {LATENESS} > interval '0' then extract(epoch from {LATENESS}) end,
            'outcome', {OUTCOME}, 'reason', coalesce(hold ->> 'reason', reason),
            'message', coalesce(hold ->> 'message', message),
            'remedy', case when hold is null then remedy else hold ->> 'remedy' end,
            'isRedone', is_redone, 'attempt', attempt, 'startTime', start_time, 'endTime', end_time,
            'seconds', seconds, 'read', read, 'written', written, 'skipped', skipped)"
    )
}

impl Repository {
    /// One page of a job's history, pruned instances and gaps included.
    pub async fn job_history(&self, namespace: &str, job: &str, query: &HistoryQuery) -> Result<HistoryPage> {
        #[derive(Deserialize)]
        struct Found {
            total: u64,
            entries: Vec<(i64, HistoryEntry)>,
        }
        let is_late = format!("{LATENESS} > interval '0'");
        let conditions = [
            (true, "(namespace, job) = ($1, $2)"),
            (!query.parameters.is_empty(), "parameters @> $3::jsonb"),
            (query.run.is_some(), "run = $10::bigint"),
            (query.text.is_some(), "strpos(words, (select lower($4))) > 0"),
            (!query.outcomes.is_empty(), &format!("{OUTCOME} = any(array(select json_array_elements_text($5::json)))")),
            (query.is_open, "is_open"),
            (query.needs_attention, &format!("is_open and ({OUTCOME} in ('Failed', 'Stopped') or {is_late})")),
            (query.is_late, &is_late),
            (query.has_skips, "skipped > 0"),
            (query.from.is_some(), "place >= $6::timestamptz"),
            (query.to.is_some(), "place <= $7::timestamptz"),
        ];
        let picked: Vec<_> = conditions.iter().filter(|(applies, _)| *applies).map(|(_, sql)| *sql).collect();
        let picked = picked.join(" and ");
        let limit = query.limit.unwrap_or(ENTRIES_PER_PAGE).clamp(1, ENTRIES_PER_PAGE) as usize;
        let entry = entry_json();
        // The count also bounds the search for the page, which would go through the whole job again if few entries fit.
        let sql = format!(
            "with counted as materialized (select count(*) as total, min(place) as first, max(place) as last
                from history_entries where {picked})
            select json_build_object('total', total, 'entries', array(
                select json_build_array(id, {entry})
                from (
                    select * from history_entries
                    where {picked} and place between counted.first and counted.last
                        and (place, id) < (coalesce($8::timestamptz, 'infinity'), coalesce($9::bigint, 0))
                    order by place desc, id desc limit {limit} + 1
                ) page order by place desc, id desc))
            from counted"
        );
        let parameters: BTreeMap<_, _> =
            query.parameters.iter().map(|(name, value)| (storable(name), storable(value))).collect();
        // PostgreSQL writes years before the first in another way.
        let time = |time: Timestamp| time.max(Timestamp::constant(-62_135_596_800, 0)).to_string();
        let arguments = [
            Some(storable(namespace)),
            Some(storable(job)),
            Some(json!(parameters).to_string()),
            query.text.as_deref().map(storable),
            Some(json!(query.outcomes).to_string()),
            query.from.map(time),
            query.to.map(time),
            query.after.map(|after| time(after.0)),
            query.after.map(|after| after.1.to_string()),
            query.run.map(|run| run.to_string()),
        ];
        let found = self.fetch_one(&sql, &arguments.each_ref().map(Option::as_deref)).await?;
        let Some(Found { total, mut entries }) = found else { return Ok(HistoryPage::default()) };
        let next = (entries.len() > limit).then(|| HistoryCursor(entries[limit - 1].1.time, entries[limit - 1].0));
        entries.truncate(limit);
        Ok(HistoryPage { entries: entries.into_iter().map(|(_, entry)| entry).collect(), total, next })
    }
}
