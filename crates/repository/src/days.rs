//! A job's history counted by day, half a year at a time.

use jiff::{ToSpan, civil::Date, tz::TimeZone};
use serde::{Deserialize, Serialize};

use crate::{
    HistoryEntry, Outcome, Repository, Result,
    entries::{LATENESS, OUTCOME},
};

const MONTHS: i32 = 6;

/// Which days to count.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct DayQuery {
    /// The date parameter that gives an entry its day. Without one, that is the day of [`HistoryEntry::time`] in UTC.
    pub parameter: Option<String>,
    /// A day of the last month. By default, the latest day that has an entry.
    pub until: Option<Date>,
}

/// The entries of some whole months. Those that are redone are left out.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct HistoryDays {
    /// The first and the last day of the whole history, unless it is empty.
    pub extent: Option<(Date, Date)>,
    /// The first and the last day of the months that are counted.
    pub window: Option<(Date, Date)>,
    /// In any order. Several may have the same day, outcome and lateness.
    pub groups: Vec<DayGroup>,
}

/// Entries of one day that have the same outcome, and are all late or none.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DayGroup {
    /// Such as 2027-01-31.
    pub day: String,
    /// Their outcome.
    pub outcome: Outcome,
    /// Whether they are late, or completed late.
    pub is_late: bool,
    /// How many they are.
    pub count: u64,
    /// The mean of their [`HistoryEntry::seconds`].
    pub mean_seconds: Option<f64>,
    /// The greatest of those.
    pub most_seconds: Option<f64>,
    /// The `key` of the newest of them.
    pub key: String,
    /// Its `run`.
    pub run: u32,
    /// Its reason.
    pub reason: Option<String>,
}

impl HistoryDays {
    /// With no groups yet.
    fn empty(extent: Option<(Date, Date)>, query: &DayQuery) -> Self {
        let window = query
            .until
            .or(extent.map(|(_, last)| last))
            .map(|until| (until.first_of_month().saturating_sub((MONTHS - 1).months()), until.last_of_month()));
        Self { extent, window, groups: Vec::new() }
    }

    /// As [`Repository::history_days`], of entries that are at hand.
    pub fn of(entries: &[HistoryEntry], query: &DayQuery) -> Self {
        let day_of = |entry: &HistoryEntry| match &query.parameter {
            Some(name) => entry.parameters.get(name)?.parse().ok(),
            None => Some(TimeZone::UTC.to_datetime(entry.time).date()),
        };
        let days = || entries.iter().filter_map(day_of);
        let empty = Self::empty(days().min().zip(days().max()), query);
        let group = |entry: &HistoryEntry| {
            let day = day_of(entry).filter(|day| empty.window.is_some_and(|(from, to)| (from..=to).contains(day)))?;
            Some(DayGroup {
                day: day.to_string(),
                outcome: entry.outcome,
                is_late: entry.late_seconds.is_some(),
                count: 1,
                mean_seconds: entry.seconds,
                most_seconds: entry.seconds,
                key: entry.key.clone(),
                run: entry.run,
                reason: entry.reason.clone(),
            })
        };
        let groups = entries.iter().filter(|entry| !entry.is_redone).filter_map(group).collect();
        Self { groups, ..empty }
    }
}

impl Repository {
    /// The entries of [`Self::job_history`] by day. A day may have thousands, so they are counted and not listed.
    pub async fn history_days(&self, namespace: &str, job: &str, query: &DayQuery) -> Result<HistoryDays> {
        const NAMED_DAY: &str = r#"(parameters ->> $3) collate "C""#;
        let (day, ends, is_within) = match query.parameter {
            Some(_) => {
                (NAMED_DAY, format!("min({NAMED_DAY}), max({NAMED_DAY})"), format!("{NAMED_DAY} between $4 and $5"))
            }
            None => (
                "place::date",
                "min(place)::date, max(place)::date".to_owned(),
                "place >= $4::date::timestamptz and place < ($5::date + 1)::timestamptz".to_owned(),
            ),
        };
        let picked = format!("history_entries where (namespace, job) = ($1, $2) and {is_within}");
        let subject = [Some(namespace), Some(job), query.parameter.as_deref()];

        let sql = format!("select json_build_array({ends}) from {picked}");
        let arguments = [&subject[..], &[Some("1000-01-01"), Some("9999-12-31")]].concat();
        let (first, last): (Option<String>, Option<String>) =
            self.fetch_one(&sql, &arguments).await?.unwrap_or_default();
        // The parameter may have had another type in older instances.
        let date = |text: Option<String>| text?.get(..10)?.parse::<Date>().ok();
        let empty = HistoryDays::empty(date(first).zip(date(last)), query);
        let Some((from, to)) = empty.window.filter(|(from, _)| from.year() > 0) else { return Ok(empty) };

        let sql = format!(
            "select json_build_object(
                'day', day, 'outcome', outcome, 'isLate', is_late, 'count', count, 'meanSeconds', mean, 'mostSeconds', most,
                'key', key, 'run', run, 'reason', coalesce(hold ->> 'reason', reason))
            from (
                select {day} as day, {OUTCOME} as outcome, ({LATENESS} > interval '0') is true as is_late,
                    count(*), avg(seconds) as mean, max(seconds) as most, max(id) as id
                from {picked} and not is_redone group by 1, 2, 3
            ) groups, lateral (select key, run, hold, reason from history_entries where id = groups.id offset 0) newest"
        );
        let (from, to) = (from.to_string(), to.to_string());
        let groups = self.fetch(&sql, &[&subject[..], &[Some(&*from), Some(&*to)]].concat()).await?;
        Ok(HistoryDays { groups, ..empty })
    }
}
