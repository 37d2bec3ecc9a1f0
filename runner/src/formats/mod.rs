//! The file formats, each in a folder with its reader and its writer. They do not know where bytes are kept.

mod delimited;
mod fixed;
mod json;
mod records;
pub(crate) mod text;
pub(crate) mod xml;

use tranche_crds::FileReader;
use tranche_model::{Fault, Result};

pub(crate) use self::records::pattern::Pattern;
use self::text::parser::Parser;
use crate::contract::FieldTypes;

/// The format that a file reader's spec chooses.
pub(crate) fn format_of(spec: &FileReader, types: &FieldTypes) -> Result<Box<dyn Parser>> {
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
