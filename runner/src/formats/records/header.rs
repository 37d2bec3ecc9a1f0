//! The row that names the columns of one record type.

use tranche_crds::FileReader;
use tranche_model::Result;

use super::types::{Content, Dialect, RecordTypes};
use crate::{
    contract::FieldTypes,
    formats::{
        delimited::{Scanner, header_names},
        text::window::Window,
    },
};

#[derive(Clone, PartialEq)]
pub(super) struct Header {
    pub line: u64,
    /// Without its line end.
    pub text: Vec<u8>,
    pub names: Vec<String>,
}

impl Header {
    /// Finds the first line that is of no other type than the one with `header: true`. It consumes nothing.
    pub(super) fn find(
        spec: &FileReader,
        types: &FieldTypes,
        dialect: &Dialect,
        top: &mut Window,
    ) -> Result<Option<Self>> {
        let Some(own) = spec.records.iter().position(|kind| kind.has_header()) else { return Ok(None) };
        let settings = spec.records[own].delimited.as_ref().expect("a type with a header is delimited");
        let mut scanner = Scanner::new(settings, settings.delimiter.as_ref().unwrap_or(&dialect.delimiter));
        let mut kinds = RecordTypes::new(spec, types, dialect.clone(), None)?;
        let (mut at, mut line) = (0, top.line());
        while let Some(found) = kinds.line_at(top, at, line)? {
            if (found.content == Content::Unknown || found.content == Content::Of(own))
                && let Some(row) = scanner.row_at(top, at)?
            {
                let text = &top.bytes()[at..][..row.extent.content];
                let names = header_names(&scanner, row, text, &settings.names, top.encoding())?;
                return Ok(Some(Self { line, text: text.to_vec(), names }));
            }
            (at, line) = (at + found.extent.length, line + found.extent.lines);
        }
        Ok(None)
    }
}
