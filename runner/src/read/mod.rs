//! The built-in readers.

mod delimited;
mod document;
mod field;
mod file;
mod fixed;
mod format;
mod json;
mod lines;
mod postgres;
mod records;
#[cfg(any(test, feature = "fuzzing"))]
pub mod rehearsal;
#[cfg(test)]
mod tests;
mod window;
pub(crate) mod xml;

use serde_json::Value;
use tranche_crds::{FileReader, Reader};
use tranche_model::{Fault, Result};

use self::format::Format;
pub(crate) use self::{
    file::{
        FilesRead, check_share,
        listing::{Entry, Location},
    },
    records::pattern::Pattern,
};
use crate::{
    contract::{FieldTypes, ItemReader, StepContext},
    ledger::Checkpoint,
};

/// With a `share` that [`split`] gave, the reader reads only that.
pub(crate) fn build(spec: &Reader, context: &StepContext, share: Option<&Value>) -> Result<Box<dyn ItemReader>> {
    if let Some(spec) = &spec.postgres {
        return Ok(Box::new(postgres::QueryReader::new(spec, share, context)?));
    }
    match &spec.file {
        Some(spec) => Ok(Box::new(file::Files::new(spec, context, share)?)),
        None => Err(Fault::invalid_spec("the reader is of no known kind")),
    }
}

/// Divides the input into at least one share and at most `count`, which together hold each record once. It blocks.
///
/// The shares must be kept once any of them has commits. To learn whether the input of a completed share has changed,
/// open its reader at its last checkpoint.
pub(crate) fn split(spec: &Reader, context: &StepContext, count: usize) -> Result<Vec<Value>> {
    if let Some(spec) = &spec.postgres {
        return postgres::split(spec, context, count);
    }
    match &spec.file {
        Some(spec) => file::Files::new(spec, context, None)?.split(count),
        None => Err(Fault::invalid_spec("the reader cannot be split")),
    }
}

/// A partition's share with an upper end, if it lacks one and could so take in rows that the step adds. It blocks.
pub(crate) fn close_share(spec: &Reader, context: &StepContext, partition: &Checkpoint) -> Result<Option<Value>> {
    spec.postgres.as_ref().map_or(Ok(None), |spec| postgres::close_share(spec, context, partition))
}

/// The shares as they must be for the files that are there now: without those that are gone, and followed by one of
/// those that have come. It blocks.
pub(crate) fn update_shares(spec: &Reader, context: &StepContext, shares: Vec<Value>) -> Result<Vec<Value>> {
    match &spec.file {
        Some(spec) => file::Files::new(spec, context, None)?.update_shares(&shares),
        None => Ok(shares),
    }
}

/// The format that a file reader's spec chooses.
fn format_of(spec: &FileReader, types: &FieldTypes) -> Result<Box<dyn Format>> {
    if let Some(settings) = &spec.delimited {
        return Ok(Box::new(delimited::DelimitedFormat::new(settings, &spec.fields, types)));
    }
    if let Some(settings) = &spec.fixed_width {
        return Ok(Box::new(fixed::FixedFormat::new(spec, settings, types)?));
    }
    if !spec.records.is_empty() {
        return Ok(Box::new(records::RecordsFormat::new(spec, types)?));
    }
    if let Some(settings) = &spec.json {
        return Ok(Box::new(json::ArrayFormat::new(settings, &spec.fields, types)));
    }
    if spec.json_lines.is_some() {
        return Ok(Box::new(json::LinesFormat::new(&spec.fields, types)));
    }
    if let Some(settings) = &spec.xml {
        return Ok(Box::new(xml::XmlFormat::new(settings, &spec.fields, types)?));
    }
    Err(Fault::invalid_spec("the file is of no known format"))
}
