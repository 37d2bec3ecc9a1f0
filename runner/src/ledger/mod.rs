//! What makes a step run exactly once: its checkpoint in the target, the fence around it, and its mirror in the
//! repository.

mod binding;
mod checkpoint;
mod journal;
mod lease;
mod mirror;
mod outbox;
mod partitions;
mod step_run;
mod stored;
mod table;
mod transaction;

pub(crate) use binding::{Binding, Shape, check_bindings};
pub(crate) use checkpoint::{Checkpoint, add_to_total, total};
pub(crate) use lease::{Lease, Stop};
pub(crate) use mirror::Mirror;
pub(crate) use partitions::Sum;
pub(crate) use step_run::{Outcome, StepRun, connect_patiently, exhausted};
pub(crate) use stored::StoredStep;
pub(crate) use transaction::{Ledger, unreadable};
