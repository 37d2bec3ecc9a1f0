//! Posts a job's notifications to its webhooks. It runs in a pod of its own, since the operator dials no user's address.

use std::{error::Error, time::Duration};

use futures::future::join_all;
use jiff::Timestamp;
use reqwest::{
    Client, Response, StatusCode,
    header::{CONTENT_TYPE, RETRY_AFTER},
    redirect::Policy,
};
use tranche_crds::SecretKeyRef;
use tranche_repository::{Endpoint, Repository, Unsent};

use crate::secrets::Secrets;

const LONGEST_PAUSE: Duration = Duration::from_secs(300);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(3600);
/// How soon a notification for an idle webhook is found while another webhook has trouble.
const POLL_INTERVAL: Duration = Duration::from_secs(5);

pub(crate) struct Notifier {
    pub repository: Endpoint,
    pub namespace: String,
    pub job: String,
    /// Each is a Secret's `NAME/KEY`.
    pub webhooks: Vec<String>,
    pub secrets: Secrets,
    /// How long a webhook may take to answer.
    pub timeout: Duration,
}

/// Why a webhook has not taken a notification. It never holds the URL, which is a secret, or the answer's body.
struct Refusal {
    problem: String,
    retry_after: Option<Duration>,
}

impl From<String> for Refusal {
    fn from(problem: String) -> Self {
        Self { problem, retry_after: None }
    }
}

impl Notifier {
    /// Returns once nothing is left to send.
    pub(crate) async fn run(&self) -> Result<(), Box<dyn Error>> {
        crate::storage::install_crypto_provider();
        // A redirect would turn the POST into a GET, whose answer says nothing of the notification.
        let client = Client::builder().timeout(self.timeout).redirect(Policy::none());
        let client = client.user_agent(concat!("tranche/", env!("CARGO_PKG_VERSION"))).build()?;
        // No connection to the repository is held during a pause, which may go on for days.
        while let Some(pause) = self.send_due(&client, &Repository::new(self.repository.clone())).await? {
            tokio::time::sleep(pause.min(POLL_INTERVAL)).await;
        }
        Ok(())
    }

    /// Returns the time until the next is due, if one is left.
    async fn send_due(&self, client: &Client, repository: &Repository) -> tranche_repository::Result<Option<Duration>> {
        let send_queue = async |webhook: &String| loop {
            let next = repository.unsent_notifications(&self.namespace, &self.job, std::slice::from_ref(webhook));
            let Some(next) = next.await?.pop() else { return Ok(None) };
            if next.due_in > 0.0 {
                return Ok(Some(Duration::from_secs_f64(next.due_in)));
            }
            let (id, event) = (next.body["id"].as_str(), next.body["event"].as_str());
            match self.post(client, &next).await {
                Ok(()) => {
                    tracing::info!(webhook, id, event, "sent a notification");
                    repository.record_try(next.number, None).await?;
                }
                Err(Refusal { problem, retry_after }) => {
                    let pause = pause(next.tries, retry_after);
                    tracing::warn!(webhook, id, event, "{problem}. The next try is in {} s", pause.as_secs());
                    repository.record_try(next.number, Some((&problem, pause))).await?;
                    return Ok(Some(pause));
                }
            }
        };
        let pauses = join_all(self.webhooks.iter().map(send_queue)).await;
        Ok(pauses.into_iter().collect::<tranche_repository::Result<Vec<_>>>()?.into_iter().flatten().min())
    }

    async fn post(&self, client: &Client, notification: &Unsent) -> Result<(), Refusal> {
        let (name, key) = notification.webhook.split_once('/').unwrap_or_default();
        let url = self.secrets.line(&SecretKeyRef { name: name.to_owned(), key: key.to_owned() });
        let url = url.map_err(|_| format!("the Secret {name} is missing, or has no URL under the key {key}"))?;
        let request = client.post(url.trim()).header(CONTENT_TYPE, "application/json");
        let response =
            request.body(notification.body.to_string()).send().await.map_err(|error| self.describe(&error))?;
        match response.status() {
            status if status.is_success() => Ok(()),
            status => Err(Refusal { problem: describe_status(status), retry_after: retry_after(&response) }),
        }
    }

    /// The library's own words may name the host, so only the kind of the error is told.
    fn describe(&self, error: &reqwest::Error) -> String {
        let causes = std::iter::successors(error.source(), |&cause| cause.source());
        let cause = causes.last().map(ToString::to_string).unwrap_or_default();
        match () {
            () if error.is_builder() => "its Secret does not hold an http or https URL".to_owned(),
            () if error.is_timeout() => format!("it has not answered within {} s", self.timeout.as_secs()),
            () if cause.contains("certificate") => "its certificate is not trusted, or is for another name".to_owned(),
            () if cause.contains("lookup") => "its host name is not found".to_owned(),
            () if error.is_connect() => {
                "it cannot be reached: it is down, or a network policy is in the way".to_owned()
            }
            () => "it has closed the connection without an answer".to_owned(),
        }
    }
}

fn describe_status(status: StatusCode) -> String {
    let hint = if status.is_redirection() { ", and redirects are not followed" } else { "" };
    format!("it answers {status}{hint}")
}

fn retry_after(response: &Response) -> Option<Duration> {
    let text = response.headers().get(RETRY_AFTER)?.to_str().ok()?;
    let until = || {
        let time = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()?;
        time.duration_since(Timestamp::now()).try_into().ok()
    };
    text.parse().ok().map(Duration::from_secs).or_else(until)
}

/// The pause after a failed try, which had so many before it.
fn pause(tries: u32, retry_after: Option<Duration>) -> Duration {
    let backoff = Duration::from_secs(2_u64.saturating_pow(tries)).min(LONGEST_PAUSE);
    backoff.max(retry_after.unwrap_or_default().min(LONGEST_RETRY_AFTER))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_up_to_five_minutes_and_heed_the_receiver_up_to_an_hour() {
        let cases = [(0, None, 1), (3, None, 8), (9, None, 300), (999, None, 300), (0, Some(40), 40), (6, Some(1), 64)];
        for (tries, retry_after, seconds) in cases.into_iter().chain([(0, Some(u64::MAX), 3600)]) {
            assert_eq!(pause(tries, retry_after.map(Duration::from_secs)).as_secs(), seconds);
        }
    }
}
