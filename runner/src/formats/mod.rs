//! The file formats, each in a folder with its reader and its writer. They do not know where bytes are kept.

mod binary;
mod cobol;
mod delimited;
mod excel;
mod fixed;
mod frame;
mod frame_record;
mod header;
pub(crate) mod identify;
mod json;
mod numbered;
pub(crate) mod parquet;
mod reader;
mod records;
mod row_encoder;
mod seekable;
mod text;
pub(crate) mod xml;

use tranche_crds::FileReader;
use tranche_model::{Fault, Result};

use self::text::reader::TextReader;
pub(crate) use self::{
    binary::{BinaryWriter, DeclaredTypes, PackedRecords, binary_writer},
    cobol::{CobolLayout, framing_shown},
    frame::{Figures, Frame},
    reader::{FileCheckpoint, FormatReader, InputFile, Mark, changed},
    records::pattern::Pattern,
    row_encoder::{Columns, RowEncoder},
    text::{charset::Charset, parser::restore},
};
use crate::contract::FieldTypes;

/// The format that a file reader's spec chooses. Only `cobol` has a `layout`.
pub(crate) fn reader(
    spec: &FileReader,
    layout: Option<&CobolLayout>,
    types: &FieldTypes,
) -> Result<Box<dyn FormatReader>> {
    let types = &types.clone().with_null_if(&spec.null_if);
    if let (Some(settings), Some(layout)) = (&spec.cobol, layout) {
        return Ok(TextReader::boxed(spec, cobol::CobolFormat::new(spec, settings, layout, types)?));
    }
    if let Some(settings) = &spec.delimited {
        return Ok(TextReader::boxed(spec, delimited::DelimitedFormat::new(settings, &spec.fields, types)));
    }
    if let Some(settings) = &spec.fixed_width {
        return Ok(TextReader::boxed(spec, fixed::FixedFormat::new(spec, settings, types)?));
    }
    if !spec.records.is_empty() {
        return Ok(TextReader::boxed(spec, records::RecordsFormat::new(spec, types)?));
    }
    if let Some(settings) = &spec.json {
        return Ok(TextReader::boxed(spec, json::ArrayFormat::new(settings, &spec.fields, types)));
    }
    if spec.json_lines.is_some() {
        return Ok(TextReader::boxed(spec, json::LinesFormat::new(&spec.fields, types)));
    }
    if let Some(settings) = &spec.xml {
        return Ok(TextReader::boxed(spec, xml::XmlFormat::new(settings, &spec.fields, types)?));
    }
    if spec.parquet.is_some() {
        return Ok(numbered::NumberedReader::boxed(parquet::ParquetReader::new(spec, types)));
    }
    if let Some(settings) = &spec.excel {
        return Ok(numbered::NumberedReader::boxed(excel::ExcelFormat::new(spec, settings, types)?));
    }
    Err(Fault::invalid_spec("the file is of no known format"))
}

/// A reader that only finds where records are, for when the writers' types are not known.
pub(crate) fn untyped_reader(spec: &FileReader, layout: Option<&CobolLayout>) -> Result<Box<dyn FormatReader>> {
    let mut spec = spec.clone();
    // These settings may need the field's type.
    for field in &mut spec.fields {
        (field.format, field.decimal_separator, field.group_separator, field.implied_decimals) = Default::default();
        field.default = None;
    }
    reader(&spec, layout, &FieldTypes::default())
}
