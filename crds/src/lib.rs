//! The BatchJob and JobInstance API of Tranche: the types, their validation and the CRDs made from them.

mod check;
mod deadline;
mod depends_on;
mod explanation;
mod generate;
mod graph;
mod instance;
mod job;
mod manifest;
pub mod names;
mod places;
pub mod reapply;
mod rules;
mod schedule;
mod script;
mod spec;
mod status;
mod template;
mod waiting;

pub use deadline::TimeLimits;
pub use depends_on::Prerequisite;
pub use explanation::Explanation;
pub use generate::crd_manifests;
pub use graph::{Dependency, Graph, INSTANCE_FIELDS, JOB_FIELDS};
pub use instance::{JobInstance, JobInstanceSpec};
pub use job::{InstanceId, Job};
pub use manifest::{MAX_MANIFEST_BYTES, read_manifest, read_spec};
pub use places::CONNECTIONS_PER_PLACE;
pub use schedule::CronSchedule;
pub use script::{first_word, placeholders, replace_placeholders, split_script};
pub use spec::*;
pub use status::*;
pub use template::Definition;
pub use waiting::{WaitKind, WaitingFor};
