//! What follows an error: retry, then skip, then fail.

use std::time::Duration;

use tranche_model::Fault;

/// Decides which errors are tried again. It is asked only about errors that have a class.
///
/// ```
/// use std::time::Duration;
/// use tranche::{contract::RetryPolicy, model::{ErrorClass, Fault}};
///
/// struct EveryMinuteForAnHour;
///
/// impl RetryPolicy for EveryMinuteForAnHour {
///     fn wait(&self, fault: &Fault, failures: u32) -> Option<Duration> {
///         (fault.is_within(&ErrorClass::TRANSIENT) && failures < 60).then_some(Duration::from_secs(60))
///     }
/// }
///
/// assert!(EveryMinuteForAnHour.wait(&Fault::record(ErrorClass::DEADLOCK, "deadlock"), 1).is_some());
/// ```
pub trait RetryPolicy: Send + Sync {
    /// How long to wait before trying again, after the same work has failed `failures` times. `None` gives up.
    fn wait(&self, fault: &Fault, failures: u32) -> Option<Duration>;
}

/// Decides which bad records are set aside. It is asked only about errors that are one record's fault, and may be
/// asked about one error several times.
///
/// ```
/// use tranche::{contract::SkipPolicy, model::{ErrorClass, Fault}};
///
/// struct AnyFieldButTheAmount;
///
/// impl SkipPolicy for AnyFieldButTheAmount {
///     fn skips(&self, fault: &Fault) -> bool {
///         fault.field.as_deref().is_some_and(|field| field != "amount")
///     }
/// }
///
/// assert!(!AnyFieldButTheAmount.skips(&Fault::record(ErrorClass::DATA, "is too large").with_field("amount")));
/// ```
pub trait SkipPolicy: Send + Sync {
    /// Whether a record with this error may be skipped.
    fn skips(&self, fault: &Fault) -> bool;

    /// How many records the step may skip in all, unless the manifest has `skip.limit`.
    fn limit(&self) -> u64 {
        10
    }
}
