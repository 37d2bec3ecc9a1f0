//! Reads a namespace's records from the operator, through the API server, with the login in the namespace's Secret.

use std::time::Duration;

use http::{HeaderValue, Request};
use k8s_openapi::api::core::v1::Secret;
use kube::{Client, ResourceExt};
use serde::de::DeserializeOwned;
use tranche_crds::{
    InstanceId,
    names::{
        EXECUTIONS_PER_PAGE, LOGIN_HEADER, OPERATOR_ANNOTATION, RECORDS_SERVICE, REPOSITORY_SECRET,
        REPOSITORY_SECRET_KEY,
    },
};
use tranche_repository::{
    DayQuery, Execution, HistoryDays, HistoryPage, HistoryQuery, InboxFiles, SkipCause, SkipPlace, StoredSkip, Timeline,
};
use url::{Url, form_urlencoded};
use uuid::Uuid;

use crate::{Cluster, Error, Result, cluster::check_name};

/// A long listing outlasts a replica that is being replaced.
const TRIES: u32 = 3;
const TIMEOUT: Duration = Duration::from_secs(60);

/// The records of one namespace.
#[derive(Clone)]
pub struct Records {
    client: Client,
    root: String,
    login: HeaderValue,
}

impl Records {
    /// `None` if the namespace has no Secret, as before its first pod. [`Error::Forbidden`] if the user may not read it.
    pub async fn open(cluster: &Cluster) -> Result<Option<Self>> {
        let secret = cluster.api::<Secret>().get_opt(REPOSITORY_SECRET).await;
        let secret = secret.map_err(Error::api("read the Secret tranche-repository, which opens the records"))?;
        let Some(secret) = secret else { return Ok(None) };
        let changed =
            || Error::Other(format!("the Secret {REPOSITORY_SECRET} is not as the operator writes it. {SECRET_HINT}"));
        let operator = cluster.operator_namespace.as_ref().or(secret.annotations().get(OPERATOR_ANNOTATION));
        let operator = operator.filter(|name| check_name(name).is_ok()).ok_or_else(changed)?;
        let url = secret.data.as_ref().and_then(|data| data.get(REPOSITORY_SECRET_KEY));
        let mut login = url.and_then(|url| login(&url.0)).ok_or_else(changed)?;
        login.set_sensitive(true);
        let root =
            format!("/api/v1/namespaces/{operator}/services/{RECORDS_SERVICE}/proxy/namespaces/{}", cluster.namespace);
        Ok(Some(Self { client: cluster.client.clone(), root, login }))
    }

    /// A job's latest [`EXECUTIONS_PER_PAGE`] executions, newest first.
    pub async fn history(&self, job: &str) -> Result<Vec<Execution>> {
        self.of_job(job, "history", &[]).await
    }

    /// One page of a job's instances and scheduled times.
    pub async fn job_history(&self, job: &str, query: &HistoryQuery) -> Result<HistoryPage> {
        self.of_job(job, "entries", &[("query", serde_json::to_string(query).expect("a query serializes"))]).await
    }

    /// A job's history by day.
    pub async fn history_days(&self, job: &str, query: &DayQuery) -> Result<HistoryDays> {
        self.of_job(job, "days", &[("query", serde_json::to_string(query).expect("a query serializes"))]).await
    }

    /// The files in a job's inbox.
    pub async fn inbox_files(&self, job: &str) -> Result<InboxFiles> {
        self.of_job(job, "inbox", &[]).await
    }

    /// An instance's latest executions, newest first.
    pub async fn executions(&self, instance: &InstanceId, limit: u32) -> Result<Vec<Execution>> {
        let mut found: Vec<Execution> = Vec::new();
        loop {
            let wanted = (limit - found.len() as u32).min(EXECUTIONS_PER_PAGE);
            let mut query =
                vec![("key", instance.key.clone()), ("run", instance.run.to_string()), ("limit", wanted.to_string())];
            query.extend(found.last().map(|last| ("before", last.attempt.to_string())));
            let page: Vec<_> = self.of_job(&instance.job, "executions", &query).await?;
            let is_last = page.len() < wanted as usize;
            found.extend(page);
            if is_last || found.len() >= limit as usize {
                return Ok(found);
            }
        }
    }

    /// The highest `run` of the work with this key that has been launched, or 0.
    pub async fn last_run(&self, job: &str, key: &str) -> Result<u32> {
        self.of_job(job, "last-run", &[("key", key.to_owned())]).await
    }

    /// The next few bad records of a step. Empty after the last.
    pub async fn skips(&self, instance: Uuid, step: &str, after: Option<SkipPlace>) -> Result<Vec<StoredSkip>> {
        let mut query = vec![("step", step.to_owned())];
        if let Some((committed, ordinal)) = after {
            query.extend([("committed", committed.to_string()), ("ordinal", ordinal.to_string())]);
        }
        self.get(&format!("instances/{instance}/skips"), &query).await
    }

    /// An instance's bad records, grouped by cause.
    pub async fn skip_causes(&self, instance: Uuid) -> Result<Vec<SkipCause>> {
        self.get(&format!("instances/{instance}/skip-causes"), &[]).await
    }

    /// An instance's latest attempts, with the times of their steps.
    pub async fn timeline(&self, instance: Uuid) -> Result<Timeline> {
        self.get(&format!("instances/{instance}/timeline"), &[]).await
    }

    async fn of_job<T: DeserializeOwned>(&self, job: &str, route: &str, query: &[(&str, String)]) -> Result<T> {
        check_name(job)?;
        self.get(&format!("jobs/{job}/{route}"), query).await
    }

    async fn get<T: DeserializeOwned>(&self, path: &str, query: &[(&str, String)]) -> Result<T> {
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish();
        let uri = format!("{}/{path}?{query}", self.root);
        let failed = |cause: &str| Error::Other(format!("cannot read the records from the operator: {cause}"));
        let mut tries = 1..TRIES;
        loop {
            let request = Request::get(&uri).header(LOGIN_HEADER, &self.login).body(Vec::new());
            let request = request.map_err(|error| failed(&error.to_string()))?;
            let answer = tokio::time::timeout(TIMEOUT, self.client.request(request)).await;
            let status = match answer.map_err(|_| failed(&format!("no answer in a minute. {NETWORK_HINT}")))? {
                Err(kube::Error::Api(status)) if status.reason != "Forbidden" => status,
                answer => return answer.map_err(Error::api(READ_RECORDS)),
            };
            match status.code {
                429 | 502 | 503 if tries.next().is_some() => tokio::time::sleep(Duration::from_secs(1)).await,
                403 => return Err(failed(&format!("{}. {SECRET_HINT}", status.message))),
                404 => return Err(failed(&format!("{}. If it has moved, give --operator-namespace", status.message))),
                503 => return Err(failed(&format!("{}. {NETWORK_HINT}", status.message))),
                _ => return Err(failed(&status.message)),
            }
        }
    }
}

const READ_RECORDS: &str = "read the records from the operator, which the chart's `records.subjects` allows";
const SECRET_HINT: &str = "The operator rewrites the Secret for the next pod";
const NETWORK_HINT: &str = "Check that it is running, and that the API server can reach its port 8081";

/// Only the role and the password of the Secret's URL leave this program.
fn login(url: &[u8]) -> Option<HeaderValue> {
    let url = Url::parse(str::from_utf8(url).ok()?).ok()?;
    let setting = |name: &str| url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned());
    let role = setting("user").unwrap_or_else(|| url.username().to_owned());
    let password = setting("password").or_else(|| url.password().map(str::to_owned))?;
    format!("{role}:{password}").parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_login_is_taken_from_either_form_of_url() {
        for url in
            ["postgres://role:word@db:5432/tranche?sslmode=require", "postgres:///tranche?user=role&password=word"]
        {
            assert_eq!(login(url.as_bytes()).unwrap(), "role:word");
        }
        for url in ["", "host=db", "postgres://role@db/tranche", "postgres:///tranche?user=a%0Ab&password=c"] {
            assert_eq!(login(url.as_bytes()), None, "{url}");
        }
    }
}
