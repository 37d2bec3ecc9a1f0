//! The probes. Neither asks the repository: a restart does not end its outage, and the jobs' statuses must report it.

use std::sync::Arc;

use axum::{Router, extract::State, routing::get};
use http::StatusCode;
use tokio::sync::OnceCell;

use crate::{context::Context, leader::Election};

pub fn routes(context: Arc<Context>) -> Router {
    // A leader that is stuck loses its lease and exits, so being able to answer is all that is left to show.
    Router::new().route("/healthz", get("ok\n")).route("/readyz", get(ready)).with_state((context, Arc::default()))
}

/// A replica is ready once it has seen that it can stand for election, so a rollout stops at one that cannot.
async fn ready(State((context, checked)): State<(Arc<Context>, Arc<OnceCell<()>>)>) -> (StatusCode, String) {
    let election = Election::new(context.client.clone(), &context.settings.pod_namespace, &context.settings.pod_name);
    match checked.get_or_try_init(|| election.check_access()).await {
        Ok(()) => (StatusCode::OK, "ok\n".to_owned()),
        Err(error) => (StatusCode::SERVICE_UNAVAILABLE, format!("cannot read the leader's lease: {error}\n")),
    }
}
