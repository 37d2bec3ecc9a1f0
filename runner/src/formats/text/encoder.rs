//! What the writers of text formats share.

use tranche_model::{Fault, Heap, Result, Value, write_text};

/// Writes records that have one list of columns, in one format.
pub(crate) trait RecordWriter: Send {
    /// Appends a record. A fault names the column.
    fn write(&mut self, values: &[Value], heap: &Heap, out: &mut String) -> Result<()>;
}

/// A value's plain text. Only what is not text already goes through `scratch`.
#[inline]
pub(crate) fn text_of<'a>(value: Value, heap: &'a Heap, scratch: &'a mut String) -> &'a str {
    if let Value::Text(span) = value {
        return heap.text(span);
    }
    scratch.clear();
    write_text(value, heap, scratch);
    scratch
}

/// Readers take a line with no value on it for a blank line, so the row would be lost. `format` names the settings.
pub(crate) fn empty_row(format: &str) -> Fault {
    unwritable("has no value in any field, and readers pass over such a line")
        .with_remedy(format!("Write a field that is never null, or set `{format}.allowEmpty: true`"))
}

/// A value that the file cannot hold.
pub(crate) fn unwritable(message: impl Into<String>) -> Fault {
    Fault::record(tranche_model::ErrorClass::DATA, message)
}
