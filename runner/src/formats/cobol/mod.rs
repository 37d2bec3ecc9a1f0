//! Records as a COBOL copybook lays them out. The text layer resumes and splits the file, and decodes none of it.

mod fields;
mod framing;

use std::sync::Arc;

use serde_json::{Value, json};
use tranche_cobol::{Copybook, Decoder, Shape};
use tranche_crds::{Cobol, FileReader, RecordFraming};
use tranche_model::{Bindings, CodePage, Encoding, ErrorClass, Fault, Result, Schema, Scope};

pub(crate) use self::framing::framing_shown;
use self::{
    fields::Conversions,
    framing::{Framer, TOP_BYTES},
};
use super::identify::Format;
use super::text::{
    field,
    lines::Extent,
    parser::{Parser, restore},
    window::Window,
};
use crate::contract::{Batch, FieldTypes, Framing, Origin, RecordPrinter, Source};

/// What a COBOL reader needs beside its settings.
pub(crate) struct CobolLayout {
    pub copybook: Copybook,
    /// What the conditions in `when` may name.
    pub scope: Scope,
}

pub(super) struct CobolFormat {
    framer: Framer,
    decoder: Decoder,
    conversions: Conversions,
    encoding: Encoding,
    has_stated_framing: bool,
}

impl CobolFormat {
    pub(super) fn new(spec: &FileReader, settings: &Cobol, layout: &CobolLayout, types: &FieldTypes) -> Result<Self> {
        let CobolLayout { copybook, scope } = layout;
        let fields = fields::declared_or_all(&spec.fields, copybook);
        let wanted: Vec<_> = fields.iter().map(|field| fields::wanted(field, types)).collect();
        let decoder = Decoder::new(copybook.clone(), &wanted, &settings.settings(), scope)?;
        Ok(Self {
            framer: Framer::new(settings.framing.unwrap_or_default(), copybook),
            conversions: Conversions::new(&fields, copybook, types)?,
            encoding: copybook.encoding(),
            has_stated_framing: settings.framing.is_some(),
            decoder,
        })
    }

    /// Text in the wrong family of encodings would load as other characters.
    fn check_encoding(&self, top: &[u8]) -> Result<()> {
        let (found, example) = match self.encoding {
            Encoding::Web(_) if Format::of_binary(top) == Some(Format::Ebcdic) => ("EBCDIC", "cp037"),
            Encoding::Ebcdic(_) if top.is_ascii() && top.iter().any(|byte| matches!(byte, b' ' | b'0'..=b'9')) => {
                ("ASCII", "utf-8")
            }
            _ => return Ok(()),
        };
        Err(Fault::malformed(format!("the file is {found}"))
            .with_remedy(format!("Set `encoding` to its own, such as {example}")))
    }
}

impl Parser for CobolFormat {
    fn begin(&mut self, top: &mut Window, saved: Option<&Value>) -> Result<Framing> {
        if let Some(separators_seen) = saved.filter(|saved| !saved.is_null()) {
            field::resume(self.conversions.readers(), &restore(separators_seen)?);
        }
        let bytes = top.fill(TOP_BYTES + 1)?;
        let has_binary_items = self.decoder.copybook().has_binary_items();
        if !has_binary_items {
            self.check_encoding(&bytes[..bytes.len().min(TOP_BYTES)])?;
            if bytes.starts_with("\u{feff}".as_bytes()) {
                let fault =
                    Fault::malformed("starts with a byte order mark, which would shift the first record's fields");
                return Err(fault.with_remedy("Save it without one"));
            }
        }
        let shown = match self.has_stated_framing {
            true => RecordFraming::Fixed,
            false => framing_shown(bytes, self.decoder.copybook()),
        };
        if shown != RecordFraming::Fixed {
            let fault = Fault::malformed("the records seem to have line ends or lengths between them");
            return Err(fault.with_remedy(format!("Set `framing: {shown:?}`, or `framing: Fixed` if they have not")));
        }
        self.framer.begin(bytes)?;
        if has_binary_items {
            let records = self.framer.first_records(bytes, &mut self.decoder);
            let characters = records.iter().flat_map(|record| self.decoder.copybook().characters(record));
            self.check_encoding(&characters.collect::<Vec<_>>())?;
            if self.decoder.has_unknown_floats() {
                self.decoder.learn_floats(records.into_iter(), self.framer.shape());
            }
        }
        Ok(Framing::default())
    }

    fn read(&mut self, window: &mut Window, source: &Arc<Source>, batch: &mut Batch) -> Result<bool> {
        while !batch.is_full() {
            let Some(frame) = self.framer.next(window, &mut self.decoder)? else { return Ok(true) };
            let raw = &window.bytes()[..frame.length];
            if let Some(record) = frame.record.clone().map(|record| &raw[record]) {
                let bindings = Bindings { file: &source.name, line: window.line(), ..Bindings::default() };
                // Spaces stand in for the rest of a short line, unless the file may have been cut in it.
                let shape = if frame.lacks_line_end { Shape::Exact } else { self.framer.shape() };
                let item = self.decoder.decode(record, shape, &bindings, &mut batch.heap);
                let is_short = |fault: &Fault| fault.field.is_some() && fault.is_within(&ErrorClass::PARSE_COLUMNS);
                if frame.lacks_line_end && item.as_ref().is_err_and(is_short) {
                    let fault = Fault::malformed("is cut off: the file ends in it, with no line end");
                    return Err(fault.with_remedy("Get the file again, or add a line end if it is whole"));
                }
                let item = item.and_then(|row| self.conversions.apply(row, &mut batch.heap).map(|()| Some(row)));
                // Another skip may follow this one in what `skips` prints.
                let ended = frame.lacks_line_end.then(|| [raw, &[self.framer.line_feed()]].concat());
                batch.push(Origin { source, line: window.line(), raw: ended.as_deref().unwrap_or(raw) }, item);
            }
            window.consume_record(frame.extent());
        }
        Ok(false)
    }

    fn state(&self) -> Value {
        json!(field::separators_seen(self.conversions.readers()))
    }

    fn schema(&self) -> Option<Arc<Schema>> {
        Some(Arc::clone(self.decoder.schema()))
    }

    fn is_binary(&self) -> bool {
        true
    }

    fn check_size(&self, bytes: u64, name: &str) -> Result<()> {
        self.framer.check_size(bytes, name)
    }

    fn describe(&self, source: &mut Source) {
        match self.encoding {
            Encoding::Ebcdic(page) => source.printer = Some(Arc::new(EbcdicPrinter(page))),
            Encoding::Web(_) => source.framing.encoding = None,
        }
    }

    fn can_split(&self) -> bool {
        true
    }

    fn next_records(&mut self, window: &mut Window, most: usize) -> Result<Option<Extent>> {
        let first = self.framer.next(window, &mut self.decoder)?.map(|frame| frame.extent());
        Ok(self.framer.fixed_records_within(most.min(window.bytes().len())).or(first))
    }
}

/// Gives each byte its own character, so that a skip is legible and `skips -o raw` gets the same bytes back.
#[derive(Debug)]
struct EbcdicPrinter(&'static CodePage);

impl RecordPrinter for EbcdicPrinter {
    fn print(&self, raw: &[u8]) -> String {
        raw.iter().map(|&byte| self.0.character(byte)).collect()
    }
}
