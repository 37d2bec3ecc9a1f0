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
        // A namespace's schema is its own to break, which must not keep the others from their turn.
        if let Err(error) = repository.prune_checkpoints(&repository.default_target(&namespace).await?).await {
            tracing::warn!(namespace, "cannot remove checkpoints: {error}");
        }
    }
    Ok(())
}

/// Reads `90d`, `12h` or `30s`. There is no `m`, which one person takes for months and another for minutes.
pub fn parse(text: &str) -> std::result::Result<SignedDuration, &'static str> {
    let in_unit =
        |(unit, seconds): (char, i64)| Some(i64::from(text.strip_suffix(unit)?.parse::<u32>().ok()?) * seconds);
    let seconds = [('d', 86_400), ('h', 3_600), ('s', 1)].into_iter().find_map(in_unit).filter(|&seconds| seconds > 0);
    seconds.map(SignedDuration::from_secs).ok_or("expected days, hours or seconds, such as 90d, 12h or 30s")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_retention_has_a_unit_with_one_meaning_and_is_not_zero() {
        let seconds =
            ["90d", "12h", "30s", "3m", "90", "0d", "-1d"].map(|text| super::parse(text).ok().map(|it| it.as_secs()));
        assert_eq!(seconds, [Some(7_776_000), Some(43_200), Some(30), None, None, None, None]);
    }
}
