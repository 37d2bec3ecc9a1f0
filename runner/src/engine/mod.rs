//! What makes a step run exactly once: chunks, retry and skip, and a checkpoint that commits with the rows.
//!
//! It knows no SQL and no format. It reaches the database that a step writes to through [`Target`], and the execution's
//! records through [`JobRepository`].

mod binding;
mod checkpoint;
mod chunk;
pub(crate) mod journal;
mod outbox;
pub(crate) mod outputs;
mod partitions;
mod progress;
mod publisher;
mod repository;
mod retry;
mod run;
mod store;
mod target;
#[cfg(test)]
mod tests;

pub(crate) use binding::{Binding, StepShape, check_bindings};
pub(crate) use checkpoint::{Checkpoint, Content, to_json, unreadable};
pub(crate) use chunk::{Assertion, ChunkStep, Output, Pace, Route, locate};
pub(crate) use partitions::{PartitionSum, Partitions};
pub(crate) use progress::ProgressReporter;
pub(crate) use publisher::Publisher;
pub(crate) use repository::{JobRepository, superseded};
pub(crate) use retry::{Retries, TOO_MANY_CONNECTIONS, wait_for_server};
pub(crate) use run::{Outcome, StepRun};
pub(crate) use store::CheckpointStore;
pub(crate) use target::{BeginMode, Change, Connector, Fence, Log, LogEntry, Savepoint, SavepointCommand, Target};
