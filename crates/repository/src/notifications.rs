//! The outbox of notifications. A webhook gets its own in the order in which they were added.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tranche_crds::NotifyEvent;

use crate::{Repository, Result};

/// How long a notification is tried for. After that it is no news, and would hold up the later ones.
const TRIED_FOR: &str = "interval '7 days'";

/// An event, for one webhook.
#[derive(Clone, Debug, PartialEq)]
pub struct NewNotification {
    /// The Secret's `NAME/KEY`.
    pub webhook: String,
    /// The key of the instances that it is about, or nothing for the job itself.
    pub subject: String,
    /// What has happened.
    pub event: NotifyEvent,
    /// What tells two events of one kind apart.
    pub occurrence: String,
    /// `None` if the webhook does not want it, and it is kept only to tell when the subject has recovered.
    pub body: Option<Value>,
}

/// The oldest notification that a webhook has not taken.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Unsent {
    /// Its number in the outbox.
    pub number: i64,
    /// The Secret's `NAME/KEY`.
    pub webhook: String,
    /// What to post.
    pub body: Value,
    /// How often that has failed.
    pub tries: u32,
    /// Why it failed last.
    pub problem: Option<String>,
    /// The seconds until it is to be tried, by the repository's clock. They are negative if it is overdue.
    pub due_in: f64,
    /// How many wait for this webhook, with this one.
    pub count: u32,
}

impl Repository {
    /// Adds it, unless the same has been added since its subject last recovered. A recovery is added only after a
    /// failure or lateness.
    pub async fn add_notification(&self, namespace: &str, job: &str, new: &NewNotification) -> Result<()> {
        let sql = "with earlier as (
                select * from notifications where (namespace, job, subject, webhook) = ($1, $2, $3, $4)
            ), open as (
                select * from earlier
                where number > (select coalesce(max(number), 0) from earlier where event = 'Recovered')
            )
            insert into notifications (namespace, job, subject, webhook, event, occurrence, body)
            select $1, $2, $3, $4, $5, $6, $7::json
            where case $5
                when 'Recovered' then exists (select from open where event in ('Failed', 'Late'))
                when 'Completed' then not exists (select from earlier where (event, occurrence) = ($5, $6))
                else not exists (select from open where (event, occurrence) = ($5, $6)) end";
        let (event, body) = (new.event.to_string(), new.body.as_ref().map(Value::to_string));
        let texts = [namespace, job, &new.subject, &new.webhook, &event, &new.occurrence].map(Some);
        self.fetch::<()>(sql, &[&texts[..], &[body.as_deref()]].concat()).await.map(drop)
    }

    /// What each of these webhooks is to get next, if anything.
    pub async fn unsent_notifications(&self, namespace: &str, job: &str, webhooks: &[String]) -> Result<Vec<Unsent>> {
        let sql = format!(
            "select row_to_json(next) from json_array_elements_text($3::json) wanted, lateral (
                select number, webhook, body, tries, problem, extract(epoch from next_try - now()) as due_in,
                    count(*) over () as count
                from notifications
                where (namespace, job, webhook) = ($1, $2, wanted) and body is not null
                    and create_time > now() - {TRIED_FOR}
                order by number limit 1
            ) next"
        );
        self.fetch(&sql, &[Some(namespace), Some(job), Some(&json!(webhooks).to_string())]).await
    }

    /// Records that a notification was taken, or why it was not and how long to pause.
    pub async fn record_try(&self, number: i64, failure: Option<(&str, Duration)>) -> Result<()> {
        let (problem, pause) = failure.map(|(problem, pause)| (problem, pause.as_secs().to_string())).unzip();
        let sql = "select null from record_try($1::bigint, $2, $3::integer)";
        self.fetch::<()>(sql, &[Some(&number.to_string()), problem, pause.as_deref()]).await.map(drop)
    }

    /// Removes the notifications from before this time, but for those that a later recovery or sender may need.
    pub(crate) async fn prune_notifications(&self, arguments: &[Option<&str>; 3]) -> Result<()> {
        let sql = format!(
            "delete from notifications n
            where create_time < least($1::timestamptz, now() - {TRIED_FOR})
                and ($2::jsonb = '[]' or $2::jsonb ? namespace) and job = coalesce($3, job)
                and not exists (select from instances i
                    where (i.namespace, i.job, i.key) = (n.namespace, n.job, n.subject) and outcome is null)"
        );
        self.fetch::<()>(&sql, arguments).await.map(drop)
    }
}
