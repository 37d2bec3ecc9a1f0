//! Tranche's execution records in PostgreSQL: the migrations and every query, shared by the runner and the operator.

mod charset;
mod client;
mod endpoint;
mod error;
mod error_counts;
mod heartbeats;
mod history;
mod journals;
mod launch;
mod migrate;
mod namespaces;
mod overview;
mod partitions;
mod prune;
mod records;
mod runner;
mod schedule;
mod settings;
mod skips;
mod timeline;
mod totals;

pub use client::{Changes, Repository};
pub use endpoint::Endpoint;
pub use error::{Error, Result, error_text, is_connection_loss};
pub use error_counts::{ClassCounts, ErrorCounts};
pub use heartbeats::{Activity, Heartbeat, Heartbeats};
pub use launch::{Launch, Verdict};
pub use partitions::{OFFERED_AT_ONCE, PartitionEnd, PartitionLease, PartitionState};
pub use prune::{Prune, Pruned};
pub use records::{Cause, Ending, Execution, HEARTBEAT_INTERVAL, HEARTBEAT_LAPSE, StepRecord};
pub use runner::Claim;
pub use schedule::ScheduledInstance;
pub use settings::{DURABLE_COMMIT, STANDARD_SETTINGS};
pub use skips::{Framing, ParentRecord, Skip, SkipBatch, SkipCause, SkipExample, SkipPhase, SkipPlace, StoredSkip};
pub use timeline::{Attempt, StepSpan, Timeline};
pub use totals::{Counted, JobTotals, Total};
