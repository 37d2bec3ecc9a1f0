//! The retry and skip policies that a manifest describes.

use std::{sync::Arc, time::Duration};

use tranche_crds as spec;
use tranche_model::{ClassFilter, ErrorClass, Fault, Result};

use super::Registry;
use crate::contract::{RetryPolicy, SkipPolicy};

struct ClassRetry {
    classes: ClassFilter,
    max_attempts: u32,
    backoff: spec::Backoff,
}

pub(crate) fn retry_policy(spec: Option<&spec::Retry>) -> Result<Arc<dyn RetryPolicy>> {
    let spec::Retry { errors, except, max_attempts, backoff, custom } = spec.cloned().unwrap_or_default();
    if let Some(custom) = custom {
        return Registry::installed().retry_policies.make(&custom, &());
    }
    Ok(Arc::new(ClassRetry {
        classes: ClassFilter { errors: errors.unwrap_or(vec![ErrorClass::TRANSIENT]), except },
        max_attempts: max_attempts.unwrap_or(3),
        backoff: backoff.unwrap_or_default(),
    }))
}

impl RetryPolicy for ClassRetry {
    fn wait(&self, fault: &Fault, failures: u32) -> Option<Duration> {
        let initial = self.backoff.initial.map_or(Duration::from_millis(200), |wait| wait.0);
        let longest = self.backoff.max.map_or(Duration::from_secs(30).max(initial), |wait| wait.0);
        let growth = self.backoff.multiplier.unwrap_or(2.0).powf((failures - 1).into()).min(f64::MAX);
        let wait = Duration::from_secs_f64((initial.as_secs_f64() * growth).min(longest.as_secs_f64()));
        (failures < self.max_attempts && self.classes.matches(fault)).then_some(wait)
    }
}

/// The policy of `skip.errors`.
impl SkipPolicy for ClassFilter {
    fn skips(&self, fault: &Fault) -> bool {
        self.matches(fault)
    }
}

/// A policy under `skip.limit`.
struct Limited(Arc<dyn SkipPolicy>, u64);

pub(crate) fn skip_policy(spec: Option<&spec::Skip>) -> Result<Arc<dyn SkipPolicy>> {
    let spec::Skip { errors, except, custom, limit, .. } = spec.cloned().unwrap_or_default();
    let policy = match custom {
        Some(custom) => Registry::installed().skip_policies.make(&custom, &())?,
        None => Arc::new(ClassFilter { errors, except }),
    };
    let limit = limit.unwrap_or_else(|| policy.limit());
    Ok(Arc::new(Limited(policy, limit)))
}

impl SkipPolicy for Limited {
    fn skips(&self, fault: &Fault) -> bool {
        self.0.skips(fault)
    }

    fn limit(&self) -> u64 {
        self.1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_grow_to_their_bound_and_end_with_the_last_attempt() {
        let deadlock = Fault::record(ErrorClass::DEADLOCK, "deadlock");
        let cases = [
            ("{}", 1, Some(200)),
            ("{}", 2, Some(400)),
            ("{}", 3, None),
            (r#"{"maxAttempts": 9999}"#, 9000, Some(30_000)),
            (r#"{"maxAttempts": 9999, "backoff": {"initial": "0s"}}"#, 9000, Some(0)),
            (r#"{"maxAttempts": 5, "backoff": {"initial": "1s", "multiplier": 3, "max": "5s"}}"#, 3, Some(5_000)),
            (r#"{"except": ["transient.deadlock"]}"#, 1, None),
            (r#"{"errors": ["noRows"]}"#, 1, None),
        ];
        for (spec, failures, expected) in cases {
            let wait = retry_policy(Some(&serde_json::from_str(spec).unwrap())).unwrap().wait(&deadlock, failures);
            assert_eq!(wait, expected.map(Duration::from_millis), "{spec} after {failures}");
        }
    }
}
