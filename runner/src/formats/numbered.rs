//! Resumes any binary format by the number of its records, and notices a file that has changed.
//!
//! The hash in a mark is of what the records hold, and not of the file's bytes. So a file that was corrected after its
//! committed part can go on, although saving it has changed every byte.

use std::sync::Arc;

use serde_json::{Map, Value};
use tranche_model::{Fault, Result, Schema};

use super::{FileCheckpoint, FormatReader, InputFile, Mark, changed, seekable::SeekableBytes};
use crate::{
    contract::Batch,
    storage::{Change, changed_while_read},
};

/// A format whose place in a file is the number of records before it. Its errors name the file.
///
/// For each record that it reads or passes, it adds one to the mark's `lines`, and gives [`Mark::pass`] bytes that differ
/// if the record does. The bytes may be those of a whole block, as it enters that. They must not depend on `fields`.
pub(crate) trait NumberedFormat: Send {
    /// Starts on a file, or on a range of it. On a restart, `saved` is the last committed [state](Self::state).
    fn open(&mut self, name: &str, bytes: SeekableBytes, range: Option<&Value>, saved: Option<&Value>) -> Result<()>;

    /// Adds records until the batch is full or the file ends. Returns whether it has ended.
    fn read(&mut self, batch: &mut Batch, mark: &mut Mark) -> Result<bool>;

    /// Moves past so many records, or all that are left, and makes no items of them.
    fn pass(&mut self, count: u64, mark: &mut Mark) -> Result<()>;

    /// Moves past the first records of a file that is known to be unchanged. It is worth writing where it is quicker
    /// than `pass`, which is called instead if this returns false.
    fn seek(&mut self, _count: u64) -> Result<bool> {
        Ok(false)
    }

    /// What else it needs to go on in this file. It is stored with every chunk.
    fn state(&self) -> Value {
        Value::Null
    }

    /// See [`FormatReader::progress`].
    fn progress(&self) -> f64;

    /// See [`FormatReader::schema`].
    fn schema(&self) -> Option<Arc<Schema>>;

    /// See [`FormatReader::split`].
    fn split(&mut self, _name: &str, _bytes: SeekableBytes, _count: usize) -> Result<Vec<Value>> {
        Ok(Vec::new())
    }

    /// What a message calls the record that was read or passed last, which is this one of the file or range.
    fn place(&self, number: u64) -> String {
        format!("record {number}")
    }
}

pub(crate) struct NumberedReader {
    format: Box<dyn NumberedFormat>,
    current: Option<OpenFile>,
}

struct OpenFile {
    name: String,
    bytes: SeekableBytes,
    range: Option<Value>,
    mark: Mark,
}

const STATE: &str = "state";
const IS_OPEN: &str = "a file has been opened";

impl NumberedReader {
    pub(crate) fn boxed(format: impl NumberedFormat + 'static) -> Box<dyn FormatReader> {
        Box::new(Self { format: Box::new(format), current: None })
    }
}

impl OpenFile {
    fn new(InputFile { name, bytes }: InputFile, range: Option<&Value>) -> Result<Self> {
        let bytes = SeekableBytes::new(bytes).map_err(|fault| fault.at(&name))?;
        Ok(Self { name, bytes, range: range.cloned(), mark: Mark::default() })
    }

    fn start(&self, format: &mut dyn NumberedFormat, saved: Option<&Value>) -> Result<()> {
        format.open(&self.name, self.bytes.starting_at(0), self.range.as_ref(), saved).map_err(|it| self.explain(it))
    }

    /// Passes the records of a mark, and returns whether they are the same.
    fn passes(&self, format: &mut dyn NumberedFormat, mark: Mark) -> Result<bool> {
        let mut found = Mark::default();
        format.pass(mark.lines, &mut found).map_err(|fault| self.explain(fault))?;
        Ok(found == mark)
    }

    /// A file that is written to under the reader looks damaged.
    fn explain(&self, fault: Fault) -> Fault {
        if let Ok(Change::Certain) = self.bytes.change() { changed_while_read().at(&self.name) } else { fault }
    }

    fn check_unchanged(&self, format: &mut dyn NumberedFormat) -> Result<()> {
        let is_unchanged = match self.bytes.change().map_err(|fault| fault.at(&self.name))? {
            Change::None => true,
            // Starting again also drops what the format has read ahead.
            Change::Possible => {
                let state = format.state();
                self.start(format, Some(&state))?;
                self.passes(format, self.mark)?
            }
            Change::Certain => false,
        };
        if is_unchanged { Ok(()) } else { Err(changed_while_read().at(&self.name)) }
    }
}

impl FormatReader for NumberedReader {
    fn open(&mut self, file: InputFile, range: Option<&Value>, committed: Option<&FileCheckpoint>) -> Result<()> {
        self.current = None;
        let (mut file, format) = (OpenFile::new(file, range)?, &mut *self.format);
        file.start(format, committed.map(|committed| committed.details.get(STATE).unwrap_or(&Value::Null)))?;
        if let Some(FileCheckpoint { version, mark, .. }) = committed {
            let is_known = version.is_some() && *version == file.bytes.version();
            if !(is_known && format.seek(mark.lines)? || file.passes(format, *mark)?) {
                let cause = format!("has changed in its committed part, which ends with {}", format.place(mark.lines));
                return Err(changed(cause).at(&file.name));
            }
            file.mark = *mark;
        }
        self.current = Some(file);
        Ok(())
    }

    fn read(&mut self, batch: &mut Batch) -> Result<bool> {
        let file = self.current.as_mut().expect(IS_OPEN);
        self.format.read(batch, &mut file.mark).map_err(|fault| file.explain(fault))
    }

    fn checkpoint(&mut self, has_ended: bool) -> Result<FileCheckpoint> {
        let file = self.current.as_ref().expect(IS_OPEN);
        file.check_unchanged(&mut *self.format)?;
        let state = Some(self.format.state()).filter(|state| !has_ended && !state.is_null());
        let details = Map::from_iter(state.map(|state| (STATE.to_owned(), state)));
        let checkpoint =
            FileCheckpoint { name: file.name.clone(), version: file.bytes.version(), mark: file.mark, details };
        self.current.take_if(|_| has_ended);
        Ok(checkpoint)
    }

    fn progress(&mut self) -> f64 {
        self.format.progress()
    }

    fn schema(&self) -> Option<Arc<Schema>> {
        self.format.schema()
    }

    fn is_unchanged(&mut self, file: InputFile, range: Option<&Value>, marks: &[Mark]) -> Result<bool> {
        let (file, format) = (OpenFile::new(file, range)?, &mut *self.format);
        file.start(format, None)?;
        for &mark in marks {
            if !file.passes(format, mark)? {
                return Ok(false);
            }
        }
        let mut rest = Mark::default();
        format.pass(1, &mut rest)?;
        Ok(rest.lines == 0)
    }

    fn split(&mut self, file: InputFile, count: usize) -> Result<Vec<Value>> {
        let OpenFile { name, bytes, .. } = OpenFile::new(file, None)?;
        self.format.split(&name, bytes, count)
    }
}
