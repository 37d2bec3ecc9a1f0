//! Watches the cluster and the repository, and wakes the job that a change is about.

mod brief;
mod cache;
mod monitor;
mod pod;
mod queue;
mod resource;
mod table;
mod topics;

pub use brief::Brief;
pub use cache::Cache;
pub use monitor::{Liveness, Monitor};
pub use pod::{PodReason, PodState, RunnerPod};
pub use queue::{NewJobs, Queue, Signals};
pub use resource::CachedResource;
pub use table::{Meta, Table};
#[cfg(test)]
pub use topics::Topics;
pub use topics::{Subscription, Topic};
