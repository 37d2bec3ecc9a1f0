//! Prunes the history that is older than the chart's `retention`.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use tranche_repository::{Prune, Pruned, Result};

use crate::context::Context;

const INTERVAL: Duration = Duration::from_secs(3600);
const AFTER_ERROR: Duration = Duration::from_secs(60);

/// Never returns.
pub async fn run(context: &Context) {
    let Some(retention) = context.settings.retention else { return std::future::pending().await };
    loop {
        context.monitor.until_reachable_is(true).await;
        let pruned = prune(context, retention).await.inspect_err(|error| tracing::warn!("cannot prune: {error}"));
        tokio::time::sleep(retention.unsigned_abs().min(if pruned.is_ok() { INTERVAL } else { AFTER_ERROR })).await;
    }
}

async fn prune(Context { repository, settings, .. }: &Context, retention: SignedDuration) -> Result<()> {
    let before = Timestamp::now().checked_sub(retention).unwrap_or_default().max(Timestamp::UNIX_EPOCH);
    let prune = Prune { before, namespaces: &settings.namespaces, job: None };
    let Pruned { instances, executions, skips, namespaces } = repository.prune(&prune).await?;
    if instances > 0 {
        tracing::info!(instances, executions, skips, "pruned");
    }
    for namespace in namespaces {
        // A namespace's schema is its own to break, which must not keep the others from being pruned.
        if let Err(error) = repository.prune_checkpoints(&repository.default_target(&namespace).await?).await {
            tracing::warn!(namespace, "cannot remove checkpoints: {error}");
        }
    }
    Ok(())
}
