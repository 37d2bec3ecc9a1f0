//! What the page may ask for, and how a source answers it.

use jiff::{Timestamp, civil::Date, tz::TimeZone};
use serde::Deserialize;
use serde_json::Value;
use tranche_repository::{DayQuery, HistoryCursor, HistoryQuery, Outcome};

use crate::{Result, Source, calendar::Calendar, view};

const ENTRIES_PER_PAGE: u32 = 25;
const TIMED_ENTRIES: u32 = 100;

/// The last part of a path under `api/`.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Topic {
    Jobs,
    Job,
    Active,
    Days,
    History,
    /// The latest completed entries.
    Durations,
    Inbox,
    Instance,
    Skips,
}

/// A request's query. An address may have been cut or edited, so a value that cannot be read counts as absent.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Selector {
    namespace: String,
    job: String,
    instance: String,
    /// The grid's last month, such as 2027-01.
    until: String,
    day: String,
    search: String,
    show: String,
    after: String,
}

pub async fn answer(source: &impl Source, topic: Topic, selector: &Selector) -> Result<Value> {
    let Selector { namespace, job, instance, .. } = selector;
    let calendar = async || Result::Ok(Calendar::of(&source.job(namespace, job).await?.1));
    match topic {
        Topic::Jobs => source.jobs().await.map(view::jobs),
        Topic::Job => source.job(namespace, job).await.map(view::job),
        Topic::Active => source.active(namespace, job).await.map(view::active),
        Topic::Days => {
            let (calendar, now) = (calendar().await?, Timestamp::now());
            let today = TimeZone::UTC.to_datetime(now).date();
            let until = format!("{}-01", selector.until).parse().ok().or(calendar.has_schedule().then_some(today));
            let days = source.days(namespace, job, &DayQuery { parameter: calendar.parameter.clone(), until }).await?;
            // The cluster keeps only some JobInstances, so a day without one proves nothing.
            let missing = if days.withheld.is_none() { calendar.missing(&days.found, now) } else { Vec::new() };
            Ok(view::days(days, &missing, &calendar))
        }
        Topic::History => {
            let mut query = selector.history_query();
            if let Ok(day) = selector.day.parse() {
                keep_to_day(&mut query, day, calendar().await?);
            }
            source.history(namespace, job, &query).await.map(view::history)
        }
        Topic::Durations => {
            let query =
                HistoryQuery { outcomes: vec![Outcome::Completed], limit: Some(TIMED_ENTRIES), ..Default::default() };
            source.history(namespace, job, &query).await.map(view::history)
        }
        Topic::Inbox => source.inbox(namespace, job).await.map(view::inbox),
        Topic::Instance => source.instance(namespace, job, instance).await.map(view::instance),
        Topic::Skips => source.skips(namespace, job, instance).await.map(view::skips),
    }
}

impl Selector {
    fn history_query(&self) -> HistoryQuery {
        let show = self.show.as_str();
        HistoryQuery {
            text: Some(self.search.trim().to_owned()).filter(|text| !text.is_empty()),
            outcomes: match show {
                "gaps" => vec![Outcome::Owed, Outcome::PassedOver],
                "abandoned" => vec![Outcome::Abandoned],
                _ => Vec::new(),
            },
            needs_attention: show == "attention",
            is_late: show == "late",
            has_skips: show == "skips",
            after: HistoryCursor::try_from(self.after.clone()).ok(),
            limit: Some(ENTRIES_PER_PAGE),
            ..HistoryQuery::default()
        }
    }
}

/// Picks the entries that the grid counts for this day.
fn keep_to_day(query: &mut HistoryQuery, day: Date, calendar: Calendar) {
    match calendar.parameter {
        Some(name) => query.parameters = [(name, day.to_string())].into(),
        None => {
            query.from = TimeZone::UTC.to_timestamp(day.into()).ok();
            query.to = TimeZone::UTC.to_timestamp(day.at(23, 59, 59, 999_999_000)).ok();
        }
    }
}
