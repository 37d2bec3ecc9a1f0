//! COBOL copybooks, and the values of the records that they lay out. It reads no file.
//!
//! `source` cuts a copybook into words, `entry` and `picture` read those, and `layout` gives each item its bytes.
//! `plan` says which items are wanted, `walk` finds them in a record, and `field`, `number` and `edited` decode them.

mod copybook;
mod decoder;
mod edited;
mod entry;
mod field;
mod item;
mod layout;
mod names;
mod number;
mod picture;
mod plan;
mod source;
#[cfg(test)]
mod tests;
mod walk;

pub use copybook::{Copybook, FieldInfo};
pub use decoder::{Decoder, Floats, Settings, Shape};
pub use plan::{Form, Wanted};
use tranche_model::Fault;

/// The longest copybook, in bytes.
pub const MAX_COPYBOOK_BYTES: usize = 1 << 20;
/// The most items in a copybook.
pub const MAX_ITEMS: usize = 10_000;
/// The most items in a record, with each occurrence and each redefinition counted.
pub const MAX_OCCURRENCES: usize = 100_000;
/// The most bytes in a record, with each redefinition counted.
pub const MAX_RECORD_BYTES: usize = 4 << 20;
/// How deep `OCCURS` may be nested.
pub const MAX_DIMENSIONS: usize = 16;

/// A fault of the copybook.
fn invalid(line: usize, message: impl Into<String>) -> Fault {
    Fault::invalid_spec(message).at(format_args!("line {line}"))
}
