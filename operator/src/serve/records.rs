//! Serves a namespace's records to whoever holds its login, which `kubectl tranche` takes from the namespace's Secret.
//!
//! Each query runs as the namespace's role, on the operator's own server, so the operator grants nothing of its own.
//! Each response is one page, and only a few exist at a time, so memory is bounded.

use std::{sync::Arc, time::Duration};

use axum::{
    Json, Router,
    body::Bytes,
    extract::{Path, Query, State},
    response::{IntoResponse, Response},
    routing::get,
};
use http::{HeaderMap, StatusCode, header};
use kube::core::Status;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tranche_crds::{
    InstanceId,
    names::{EXECUTIONS_PER_PAGE, LOGIN_HEADER},
};
use tranche_repository::{Endpoint, Repository};
use uuid::Uuid;

const RESPONSES_AT_ONCE: usize = 4;
const QUEUE_TIMEOUT: Duration = Duration::from_secs(10);

/// Which of an instance's executions.
#[derive(Deserialize)]
struct ExecutionPage {
    key: String,
    run: u32,
    before: Option<u32>,
    limit: Option<u32>,
}

/// A query of the repository, as JSON.
#[derive(Deserialize)]
struct JsonQuery {
    query: String,
}

impl JsonQuery {
    fn read<T: DeserializeOwned>(&self) -> Result<T, ApiError> {
        serde_json::from_str(&self.query).map_err(|error| ApiError(StatusCode::BAD_REQUEST, format!("query: {error}")))
    }
}

#[derive(Deserialize)]
struct Key {
    key: String,
}

/// Which of a step's bad records: those after a place, or else the first.
#[derive(Deserialize)]
struct SkipPage {
    step: String,
    committed: Option<bool>,
    ordinal: Option<u64>,
}

#[derive(Clone)]
struct Server {
    /// It has connections of its own, so that callers cannot hold up the reconciling.
    repository: Repository,
    permits: Arc<Semaphore>,
}

pub fn routes(repository: Endpoint) -> Router {
    let server =
        Server { repository: Repository::new(repository), permits: Arc::new(Semaphore::new(RESPONSES_AT_ONCE)) };
    Router::new()
        .route("/namespaces/{namespace}/jobs/{job}/history", get(history))
        .route("/namespaces/{namespace}/jobs/{job}/entries", get(entries))
        .route("/namespaces/{namespace}/jobs/{job}/days", get(days))
        .route("/namespaces/{namespace}/jobs/{job}/inbox", get(inbox))
        .route("/namespaces/{namespace}/jobs/{job}/executions", get(executions))
        .route("/namespaces/{namespace}/jobs/{job}/last-run", get(last_run))
        .route("/namespaces/{namespace}/instances/{instance}/skips", get(skips))
        .route("/namespaces/{namespace}/instances/{instance}/skip-causes", get(skip_causes))
        .route("/namespaces/{namespace}/instances/{instance}/timeline", get(timeline))
        .with_state(server)
}

type ApiResult = Result<Response, ApiError>;

async fn history(
    State(server): State<Server>,
    Path((namespace, job)): Path<(String, String)>,
    headers: HeaderMap,
) -> ApiResult {
    let (records, permit) = server.authorize(&namespace, &headers).await?;
    respond(records.history(&namespace, &job, EXECUTIONS_PER_PAGE).await?, permit)
}

async fn entries(
    State(server): State<Server>,
    Path((namespace, job)): Path<(String, String)>,
    Query(query): Query<JsonQuery>,
    headers: HeaderMap,
) -> ApiResult {
    let (records, permit) = server.authorize(&namespace, &headers).await?;
    respond(records.job_history(&namespace, &job, &query.read()?).await?, permit)
}

async fn days(
    State(server): State<Server>,
    Path((namespace, job)): Path<(String, String)>,
    Query(query): Query<JsonQuery>,
    headers: HeaderMap,
) -> ApiResult {
    let (records, permit) = server.authorize(&namespace, &headers).await?;
    respond(records.history_days(&namespace, &job, &query.read()?).await?, permit)
}

async fn inbox(
    State(server): State<Server>,
    Path((namespace, job)): Path<(String, String)>,
    headers: HeaderMap,
) -> ApiResult {
    let (records, permit) = server.authorize(&namespace, &headers).await?;
    respond(records.inbox_files(&namespace, &job).await?, permit)
}

async fn executions(
    State(server): State<Server>,
    Path((namespace, job)): Path<(String, String)>,
    Query(ExecutionPage { key, run, before, limit }): Query<ExecutionPage>,
    headers: HeaderMap,
) -> ApiResult {
    let (records, permit) = server.authorize(&namespace, &headers).await?;
    let (instance, limit) =
        (InstanceId { namespace, job, key, run }, limit.unwrap_or(u32::MAX).min(EXECUTIONS_PER_PAGE));
    respond(records.executions_before(&instance, before.unwrap_or(u32::MAX), limit).await?, permit)
}

async fn last_run(
    State(server): State<Server>,
    Path((namespace, job)): Path<(String, String)>,
    Query(Key { key }): Query<Key>,
    headers: HeaderMap,
) -> ApiResult {
    let (records, permit) = server.authorize(&namespace, &headers).await?;
    respond(records.last_run(&InstanceId { namespace, job, key, run: 1 }).await?, permit)
}

async fn skips(
    State(server): State<Server>,
    Path((namespace, instance)): Path<(String, Uuid)>,
    Query(SkipPage { step, committed, ordinal }): Query<SkipPage>,
    headers: HeaderMap,
) -> ApiResult {
    let (records, permit) = server.authorize(&namespace, &headers).await?;
    respond(records.skips(instance, &step, committed.zip(ordinal)).await?, permit)
}

async fn skip_causes(
    State(server): State<Server>,
    Path((namespace, instance)): Path<(String, Uuid)>,
    headers: HeaderMap,
) -> ApiResult {
    let (records, permit) = server.authorize(&namespace, &headers).await?;
    respond(records.skip_causes(instance).await?, permit)
}

async fn timeline(
    State(server): State<Server>,
    Path((namespace, instance)): Path<(String, Uuid)>,
    headers: HeaderMap,
) -> ApiResult {
    let (records, permit) = server.authorize(&namespace, &headers).await?;
    respond(records.timeline(instance).await?, permit)
}

impl Server {
    /// The records as the caller may see them, and the permit to respond.
    async fn authorize(
        &self,
        namespace: &str,
        headers: &HeaderMap,
    ) -> Result<(Repository, OwnedSemaphorePermit), ApiError> {
        let denied = || ApiError(StatusCode::FORBIDDEN, format!("this is not the login of namespace {namespace}"));
        let login = headers.get(LOGIN_HEADER).and_then(|login| login.to_str().ok()?.split_once(':'));
        let (role, password) = login.ok_or_else(denied)?;
        let Ok(Ok(permit)) = tokio::time::timeout(QUEUE_TIMEOUT, self.permits.clone().acquire_owned()).await else {
            return Err(ApiError(StatusCode::TOO_MANY_REQUESTS, "it is busy with other requests".to_owned()));
        };
        Ok((self.repository.as_namespace(namespace, role, password).await?.ok_or_else(denied)?, permit))
    }
}

/// A page keeps its permit until it has been sent, or pages for slow readers would pile up.
struct Page {
    json: Vec<u8>,
    _permit: OwnedSemaphorePermit,
}

impl AsRef<[u8]> for Page {
    fn as_ref(&self) -> &[u8] {
        &self.json
    }
}

fn respond(page: impl Serialize, permit: OwnedSemaphorePermit) -> ApiResult {
    let page = Page { json: serde_json::to_vec(&page).map_err(tranche_repository::Error::from)?, _permit: permit };
    let headers = [(header::CONTENT_TYPE, "application/json"), (header::CACHE_CONTROL, "no-store")];
    Ok((headers, Bytes::from_owner(page)).into_response())
}

/// It is sent in the form of the API server's own errors, which it travels among.
struct ApiError(StatusCode, String);

impl From<tranche_repository::Error> for ApiError {
    fn from(error: tranche_repository::Error) -> Self {
        Self(StatusCode::BAD_GATEWAY, error.to_string())
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        (self.0, Json(Status::failure(&self.1, "RecordsRefused").with_code(self.0.as_u16()))).into_response()
    }
}
