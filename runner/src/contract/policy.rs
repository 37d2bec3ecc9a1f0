//! What follows an error: retry, then skip, then fail.

use std::time::Duration;

use tranche_model::Fault;

/// Decides which errors are tried again. It is asked only about errors that have a class.
pub trait RetryPolicy: Send + Sync {
    /// How long to wait before trying again, after the same work has failed `failures` times. `None` gives up.
    fn wait(&self, fault: &Fault, failures: u32) -> Option<Duration>;
}

/// Decides which bad records are set aside. It is asked only about errors that are one record's fault, and may be
/// asked about one error several times.
pub trait SkipPolicy: Send + Sync {
    /// Whether a record with this error may be skipped.
    fn skips(&self, fault: &Fault) -> bool;

    /// How many records the step may skip in all, unless the manifest has `skip.limit`.
    fn limit(&self) -> u64 {
        10
    }
}
