//! How long an execution may take. The runner keeps to this, and the operator ends one that does not.

use std::time::Duration;

use crate::BatchJobSpec;

/// What `activeDeadlineSeconds` allows. The time of `finally` begins when the other steps have ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeLimits {
    /// For `steps`.
    pub steps: Duration,
    /// For `finally`.
    pub finally: Duration,
}

impl TimeLimits {
    /// For the whole execution.
    pub fn total(self) -> Duration {
        self.steps + self.finally
    }
}

impl BatchJobSpec {
    /// `None` if an execution may take any time.
    pub fn time_limits(&self) -> Option<TimeLimits> {
        let steps = Duration::from_secs(self.active_deadline_seconds?.into());
        Some(TimeLimits { steps, finally: if self.finally.is_empty() { Duration::ZERO } else { steps } })
    }
}
