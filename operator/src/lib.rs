//! The Kubernetes operator of Tranche.
//!
//! A BatchJob, its JobInstances and their pods are reconciled together, so that one decision sees them all. `watch`
//! keeps copies of them and follows the repository; `observe` gathers what one job needs; `decide` is a pure function
//! from that to a plan; `act` carries the plan out.

mod act;
mod context;
mod decide;
mod leader;
mod names;
mod observe;
mod password;
mod reapply;
mod reconcile;
mod retention;
mod schedule;
mod serve;
mod setback;
mod watch;

use std::sync::Arc;

pub use context::Settings;
pub use password::ensure_password;
use tokio::signal::unix::{SignalKind, signal};

use crate::{context::Context, leader::Election};

/// Why the operator ended.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The repository's URL cannot be used.
    #[error("TRANCHE_REPOSITORY: {0}")]
    Repository(#[from] tranche_repository::Error),
    /// There is no way to the API server.
    #[error("cannot configure the Kubernetes client: {0}")]
    Client(#[from] kube::Error),
    /// Signals cannot be received.
    #[error("cannot listen for SIGTERM: {0}")]
    Signal(#[from] std::io::Error),
    /// A port cannot be opened.
    #[error("cannot serve HTTP: {0}")]
    Serve(std::io::Error),
    /// Another replica may have taken over.
    #[error("lost the leader's lease")]
    Deposed,
}

/// Waits to be the leader, and then reconciles until SIGTERM.
pub async fn run(settings: Settings) -> Result<(), Error> {
    let mut terminate = signal(SignalKind::terminate())?;
    let client = kube::Client::try_default().await?;
    let election = Election::new(client.clone(), &settings.pod_namespace, &settings.pod_name);
    let (queue, workers) = watch::Queue::new();
    let context = Arc::new(Context::new(settings, client, queue)?);
    let lead = async {
        election.win().await;
        tracing::info!("leading");
        context.vitals.lead();
        let work =
            async { tokio::join!(watch::run(&context), reconcile::run(&context, workers), retention::run(&context)) };
        tokio::select! {
            () = election.hold() => {}
            _ = work => {}
        }
    };
    tokio::select! {
        () = lead => return Err(Error::Deposed),
        Err(error) = serve::run(&context) => return Err(Error::Serve(error)),
        _ = terminate.recv() => {}
    }
    election.resign().await;
    Ok(())
}
