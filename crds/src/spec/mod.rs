//! The spec of a BatchJob. Doc comments here are what `kubectl explain` prints.

mod batch_job;
mod document;
mod duration;
mod field;
mod file_writer;
mod flat_file;
mod flow;
mod own_code;
mod partition;
mod pod;
mod policy;
mod postgres;
mod processor;
mod reader;
mod replace;
mod step;
mod writer;

pub use batch_job::*;
pub use document::*;
pub use duration::Duration;
pub use field::*;
pub use file_writer::*;
pub use flat_file::*;
pub use flow::*;
pub use own_code::*;
pub use partition::Partition;
pub use pod::*;
pub use policy::*;
pub use postgres::*;
pub use processor::*;
pub use reader::*;
pub use replace::*;
pub use step::*;
pub use writer::*;
