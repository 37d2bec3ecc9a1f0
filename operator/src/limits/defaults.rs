//! The limits that fit the repository's connections, where the chart sets none.

use tranche_crds::CONNECTIONS_PER_PLACE;
use tranche_repository::Limits;

/// The operator's pool and listener, and some for `kubectl tranche`, people and notifiers, which hold none while they pause.
const KEPT_CONNECTIONS: u32 = 10;
const CONNECTIONS_PER_WATCHER: u32 = 2;

/// The chart's `maxRunning` and `maxRunningPerNamespace`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Configured {
    pub total: Option<u32>,
    pub per_namespace: Option<u32>,
}

impl Configured {
    /// A watcher never ends, so it takes no place, or a few inboxes would leave none for their own files. Its
    /// connections are taken off the default. One namespace leaves a quarter, so that another's job starts at once.
    pub fn limits(self, connections: u32, watchers: u32) -> Limits {
        let free = connections.saturating_sub(KEPT_CONNECTIONS + watchers * CONNECTIONS_PER_WATCHER);
        let total = self.total.unwrap_or(free / CONNECTIONS_PER_PLACE).max(1);
        let per_namespace = self.per_namespace.unwrap_or(total - total.div_ceil(4));
        Limits { total, per_namespace: per_namespace.clamp(1, total) }
    }
}
