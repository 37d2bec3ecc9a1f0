//! The traits that the parts of a chunk step implement, and what passes between them.
//!
//! One thread reads, processes and encodes a chunk, a [`Batch`] at a time, while another commits the chunk before it.
//! After a lost connection the step drops all of its parts and opens new ones at the last checkpoint, so no part
//! needs to undo anything.

mod batch;
mod column_type;
mod context;
mod encoded;
mod listener;
mod mapper;
mod policy;
mod processor;
mod query_columns;
mod reader;
mod replay;
pub mod typed;
mod writer;

pub use batch::{Batch, MAX_FIELDS, MAX_RECORD_BYTES, Origin, ParentLink, Record, RecordPrinter, Source, State};
pub(crate) use column_type::ColumnType;
pub use context::StepContext;
pub(crate) use context::{ArrivedFile, DeliveryLog, Environment};
pub use encoded::Encoded;
pub use listener::Listener;
pub use mapper::{JsonEncoder, Mapper};
pub use policy::{RetryPolicy, SkipPolicy};
pub use processor::ItemProcessor;
pub(crate) use query_columns::{QueryColumn, QueryColumns};
pub use reader::{FieldTypes, ItemReader, ReaderCheckpoint, Resume};
pub(crate) use replay::{Event, Events, Replay};
pub use tranche_crds::{StepStatus, Summary};
pub use tranche_repository::{Execution, Framing, Skip, SkipPhase};
pub use writer::{
    AnyWriter, Encoder, ExternalWriter, ItemWriter, OverlappingWriter, StagedWriter, Transaction, Written,
};
