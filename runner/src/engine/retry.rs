//! Counting, waiting for and giving up on retries.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use tranche_model::{ErrorClass, Fault, FaultScope, Reason, Result};

use super::{JobRepository, ProgressReporter};
use crate::contract::RetryPolicy;

/// How long each try waits for a server that has answered before, so that one that is restarting spends few tries.
const RESTART_TIMEOUT: Duration = Duration::from_secs(20);
/// The same for one that has not, whose URL may well be wrong.
const FIRST_TIMEOUT: Duration = Duration::from_secs(4);
/// How long a server that has no connection to spare is waited for. Other jobs hold them until they end.
const FULL_TIMEOUT: Duration = Duration::from_secs(600);
pub(crate) const TOO_MANY_CONNECTIONS: &str = "53300";

/// A step's retry policy, and the counter of its retries.
#[derive(Clone)]
pub(crate) struct Retries {
    pub(super) policy: Arc<dyn RetryPolicy>,
    pub(super) progress: ProgressReporter,
}

impl Retries {
    /// Whether the policy tries this error again at all.
    pub(super) fn covers(&self, fault: &Fault) -> bool {
        fault.class.is_some() && self.policy.wait(fault, 1).is_some()
    }

    /// Counts a retry and returns the wait before it, or `None` if there is to be none after so many failures.
    pub(super) fn allow(&self, fault: &Fault, failures: u32) -> Option<Duration> {
        let wait = fault.class.as_ref().and_then(|_| self.policy.wait(fault, failures));
        wait.inspect(|_| self.progress.count_retry(fault))
    }

    /// As [`Self::allow`], and waits.
    pub(super) async fn wait(&self, fault: &Fault, failures: u32) -> bool {
        let Some(wait) = self.allow(fault, failures) else { return false };
        tokio::time::sleep(wait).await;
        true
    }

    /// How many of these failures in a row were tries of this fault. One that is not retried only came after others.
    pub(super) fn tries(&self, fault: &Fault, failures: u32) -> u32 {
        if self.covers(fault) { failures } else { 1 }
    }
}

/// Makes an error the step's failure, after so many tries.
pub(super) fn give_up(fault: Fault, tries: u32) -> Fault {
    let fault = match tries {
        1 => fault,
        _ if fault.reason == Reason::ConnectionFailed => fault.at(format!("after {tries} tries")),
        _ => fault.with_reason(Reason::RetriesExhausted).at(format!("after {tries} tries")),
    };
    fault.with_scope(FaultScope::Step)
}

/// Repeats `attempt` while its server is out of reach, starting, full or read-only, for a limited time.
pub(crate) async fn wait_for_server<T, F: Future<Output = Result<T>>>(
    repository: &dyn JobRepository,
    has_answered: bool,
    attempt: impl Fn() -> F,
) -> Result<T> {
    let started = Instant::now();
    // A server that gives an error code is there.
    let timeout = |fault: &Fault| match fault.sqlstate.as_deref() {
        Some(TOO_MANY_CONNECTIONS) => FULL_TIMEOUT,
        None if !has_answered => FIRST_TIMEOUT,
        _ => RESTART_TIMEOUT,
    };
    loop {
        match attempt().await {
            Err(fault)
                if fault.is_within(&ErrorClass::CONNECTION)
                    && started.elapsed() < timeout(&fault)
                    && !repository.is_stopping() =>
            {
                repository.set_note(Some(format!("Waiting for {}", fault.message)));
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
            result => {
                repository.set_note(None);
                return result;
            }
        }
    }
}
