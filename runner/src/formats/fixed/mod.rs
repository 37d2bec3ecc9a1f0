//! Fixed-width files.

mod positions;
mod ranges;
pub(super) mod writer;

use std::sync::Arc;

use serde_json::{Value, json};
use tranche_crds::{FileReader, FixedWidth};
use tranche_model::Result;

pub(super) use self::{positions::RecordSplitter, ranges::Ranges};
use super::text::{
    field,
    parser::{Parser, restore},
    window::Window,
};
use crate::contract::{Batch, FieldTypes, Framing, Origin, Source};

pub(super) struct FixedFormat {
    splitter: RecordSplitter,
    ranges: Ranges,
}

impl FixedFormat {
    pub(super) fn new(spec: &FileReader, settings: &FixedWidth, types: &FieldTypes) -> Result<Self> {
        Ok(Self { splitter: RecordSplitter::new(spec), ranges: Ranges::new(None, settings, &spec.fields, types)? })
    }
}

impl Parser for FixedFormat {
    fn begin(&mut self, _top: &mut Window, saved: Option<&Value>) -> Result<Framing> {
        if let Some(separators_seen) = saved.filter(|saved| !saved.is_null()) {
            field::resume(self.ranges.readers(), &restore(separators_seen)?);
        }
        Ok(Framing::default())
    }

    fn read(&mut self, window: &mut Window, source: &Arc<Source>, batch: &mut Batch) -> Result<bool> {
        while !batch.is_full() {
            let Some(extent) = self.splitter.record_at(window, 0)? else { return Ok(true) };
            let raw = &window.bytes()[..extent.length];
            if !raw.iter().all(u8::is_ascii_whitespace) {
                let item = self.ranges.item(&raw[..extent.content], window.encoding(), &mut batch.heap);
                batch.push(Origin { source, line: window.line(), raw }, item.map(Some));
            }
            window.consume_record(extent);
        }
        Ok(false)
    }

    fn state(&self) -> Value {
        json!(field::separators_seen(self.ranges.readers()))
    }

    fn can_split(&self) -> bool {
        self.splitter.splits_at_lines()
    }
}
