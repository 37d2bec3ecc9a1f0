//! The Kubernetes operator of Tranche.
//!
//! A BatchJob, its JobInstances and their pods are reconciled together, so that one decision sees them all. `watch`
//! caches them and follows the repository; `observe` gathers what one job needs; `decide` is a pure function from that
//! to a plan; `act` carries the plan out; `reconcile` repeats those three for each job. Each imports only those before it.

mod act;
mod context;
mod credentials;
mod decide;
mod error;
mod executions;
mod leader;
mod limits;
mod names;
mod observe;
mod pace;
mod password;
mod reapply;
mod reconcile;
mod retention;
mod serve;
mod settings;
mod watch;

use std::sync::Arc;

pub use password::ensure_password;
pub use settings::Settings;
use tokio::signal::unix::{SignalKind, signal};

use crate::{context::Context, leader::Election};

/// Why the operator ended.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The repository's URL cannot be used.
    #[error("TRANCHE_REPOSITORY: {0}")]
    Repository(#[from] tranche_repository::Error),
    /// The Kubernetes client cannot be configured.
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
    LostLease,
}

/// Waits to be the leader, and then reconciles until SIGTERM.
pub async fn run(settings: Settings) -> Result<(), Error> {
    let mut terminate = signal(SignalKind::terminate())?;
    let client = kube::Client::try_default().await?;
    let election = Election::new(client.clone(), &settings.pod_namespace, &settings.pod_name);
    let (queue, new_jobs) = watch::Queue::new();
    let context = Arc::new(Context::new(settings, client, queue)?);
    let lead = async {
        election.win().await;
        tracing::info!("leading");
        context.stats.set_leader();
        let Context { client, repository, cache, monitor, limiter, queue, settings, .. } = &*context;
        let work = async {
            tokio::join!(
                cache.follow(client, &settings.namespaces, queue),
                monitor.follow(repository, cache, limiter, queue),
                reconcile::run(&context, new_jobs),
                retention::run(&context)
            )
        };
        tokio::select! {
            () = election.hold() => {}
            _ = work => {}
        }
    };
    tokio::select! {
        () = lead => return Err(Error::LostLease),
        Err(error) = serve::run(&context) => return Err(Error::Serve(error)),
        _ = terminate.recv() => {}
    }
    election.release().await;
    Ok(())
}
