//! What makes a step run exactly once: its checkpoint in the target, the fence around it, and its mirror in the
//! repository.

mod binding;
mod checkpoint;
mod lease;
mod mirror;
mod outbox;
mod partitions;
mod step_run;
mod table;
mod transaction;

pub(crate) use binding::{Binding, Shape, check_bindings};
pub(crate) use checkpoint::{Checkpoint, add_to_total, total};
pub(crate) use lease::{Lease, Stop};
pub(crate) use mirror::Mirror;
pub(crate) use step_run::{Outcome, StepRun, exhausted};
pub(crate) use transaction::{Ledger, unreadable};
