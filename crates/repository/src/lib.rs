//! Tranche's execution records in PostgreSQL: the migrations and every query, shared by the runner and the operator.

mod arrivals;
mod charset;
mod client;
mod days;
mod deliveries;
mod endpoint;
mod entries;
mod error;
mod error_counts;
mod heartbeats;
mod history;
mod inbox_files;
mod journals;
mod launch;
mod limits;
mod literal;
mod migrate;
mod namespaces;
mod notifications;
mod overview;
mod partitions;
mod prerequisites;
mod previous;
mod prune;
mod records;
mod runner;
mod schedule;
mod settings;
mod skips;
mod staging;
mod timeline;
mod times;
mod totals;

pub use arrivals::{
    Arrival, ArrivalOutcome, Arrivals, FileHistory, LastInstance, LatestExecution, ReadyFile, WATCHER_INTERVAL,
    WatcherRecord, WatcherReport,
};
pub use client::{Changes, Repository};
pub use days::{DayGroup, DayQuery, HistoryDays};
pub use endpoint::Endpoint;
pub use entries::{ENTRIES_PER_PAGE, HistoryCursor, HistoryEntry, HistoryPage, HistoryQuery, Outcome};
pub use error::{Error, Result, error_text, is_connection_loss};
pub use error_counts::{ClassCounts, ErrorCounts};
pub use heartbeats::{Activity, Completion, Heartbeat, Heartbeats};
pub use history::JobInstances;
pub use inbox_files::{InboxFile, InboxFiles};
pub use launch::{Launch, Verdict};
pub use limits::{Hold, Limits};
pub use literal::text_literal;
pub use notifications::{NewNotification, Unsent};
pub use overview::JobOverview;
pub use partitions::{OFFERED_AT_ONCE, PartitionEnd, PartitionLease, PartitionState};
pub use prerequisites::LatestRun;
pub use previous::Previous;
pub use prune::{Prune, Pruned};
pub use records::{Cause, Ending, Execution, HEARTBEAT_INTERVAL, HEARTBEAT_LAPSE, PAUSED, StepRecord};
pub use runner::Claim;
pub use schedule::ScheduledInstance;
pub use settings::{DURABLE_COMMIT, STANDARD_SETTINGS};
pub use skips::{
    Framing, ParentRecord, SheetFraming, Skip, SkipBatch, SkipCause, SkipExample, SkipPhase, SkipPlace, StoredSkip,
};
pub use staging::{InstanceOrder, staging_prefix, staging_tables};
pub use timeline::{Attempt, PartitionCounts, StepSpan, Timeline};
pub use times::{HeldState, NewTime, OWED_AT_ONCE, PassedOver, RecordedUntil, TimeRecord, TimeRecords};
pub use totals::{Counted, JobTotals, Total};
