//! The user's own programs: as readers, processors and writers that speak one line protocol, and as `command` steps.

mod conversation;
mod process;
mod processor;
mod protocol;
mod reader;
mod supervisor;
mod writer;

pub(crate) use process::{Line, Program};
pub(crate) use processor::processor;
pub(crate) use reader::reader;
pub(crate) use supervisor::supervise_if_asked;
pub(crate) use writer::writer;
