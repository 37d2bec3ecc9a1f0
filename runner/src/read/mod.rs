//! The built-in readers.

mod delimited;
mod field;
mod file;
mod format;
mod lines;
mod window;

use tranche_crds::{FileReader, Reader};
use tranche_model::{Fault, Result};

use self::format::Format;
use crate::contract::{FieldTypes, ItemReader, StepContext};

pub(crate) fn build(spec: &Reader, context: &StepContext) -> Result<Box<dyn ItemReader>> {
    match &spec.file {
        Some(spec) => Ok(Box::new(file::Files::new(spec, context)?)),
        None => Err(Fault::invalid_spec("the reader is of no known kind")),
    }
}

/// The format that a file reader's spec chooses.
fn format_of(spec: &FileReader, types: &FieldTypes) -> Result<Box<dyn Format>> {
    if let Some(settings) = &spec.delimited {
        return Ok(Box::new(delimited::DelimitedFormat::new(settings, &spec.fields, types)));
    }
    Err(Fault::invalid_spec("the file is of no known format"))
}
