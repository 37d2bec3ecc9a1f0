//! The `file` reader.

mod delimited;
mod document;
mod field;
mod file;
mod fixed;
mod format;
mod json;
mod lines;
mod records;
#[cfg(any(test, feature = "fuzzing"))]
pub mod rehearsal;
#[cfg(test)]
mod tests;
mod window;
pub(crate) mod xml;

use tranche_crds::FileReader;
use tranche_model::{Fault, Result};

use self::format::Format;
pub(crate) use self::{
    file::{
        Files, FilesRead, check_share,
        listing::{Entry, Location},
    },
    records::pattern::Pattern,
};
use crate::contract::FieldTypes;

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
