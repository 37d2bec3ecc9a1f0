//! Listeners.

use tranche_crds::{StepStatus, Summary};
use tranche_model::Fault;
use tranche_repository::Execution;

use super::Skip;

/// Hears what a job does. It cannot change the outcome, not even by a panic. It must return quickly, as the commits
/// and the heartbeat wait for it. Steps that run side by side call it in any order.
///
/// ```
/// use tranche::contract::{Listener, StepStatus};
///
/// struct Progress;
///
/// impl Listener for Progress {
///     fn after_chunk(&self, step: &StepStatus) {
///         eprintln!("{}: {} records are committed", step.name, step.counters.read);
///     }
/// }
/// ```
#[allow(unused_variables)]
pub trait Listener: Send + Sync {
    /// An execution starts.
    fn before_job(&self, execution: &Execution) {}

    /// An execution has ended.
    fn after_job(&self, summary: &Summary) {}

    /// A step starts, or resumes.
    fn before_step(&self, step: &StepStatus) {}

    /// A chunk has committed.
    fn after_chunk(&self, step: &StepStatus) {}

    /// A step has ended.
    fn after_step(&self, step: &StepStatus) {}

    /// Work that failed with this error is about to be tried again.
    fn on_retry(&self, step: &str, fault: &Fault) {}

    /// A skip has been committed. After a crash it may be reported again; its `ordinal` tells.
    fn on_skip(&self, step: &str, skip: &Skip) {}
}
