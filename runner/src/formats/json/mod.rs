//! JSON arrays and JSON Lines.

mod items;
mod pointers;
mod scan;
mod walk;
pub(super) mod writer;

use std::sync::Arc;

use serde_json::Value;
use tranche_crds::{Field, JsonArray, pointer_steps};
use tranche_model::{ErrorClass, Fault, Result};

use self::{items::ItemBuilder, scan::Scanner, walk::Level};
use super::text::{
    document::{Stop, after_space, check_encoding},
    lines::Extent,
    parser::{Parser, restore},
    window::{self, Window},
};
use crate::contract::{Batch, FieldTypes, Framing, Origin, Source};

pub(super) struct ArrayFormat {
    steps: Vec<String>,
    levels: Vec<Level>,
    /// Whether a comma must come before the next record.
    has_started: bool,
    scanner: Scanner,
    items: ItemBuilder,
}

impl ArrayFormat {
    pub(super) fn new(settings: &JsonArray, fields: &[Field], types: &FieldTypes) -> Self {
        let steps = settings.pointer.as_deref().and_then(pointer_steps).unwrap_or_default();
        let items = ItemBuilder::new(fields, types);
        Self { steps, levels: Vec::new(), has_started: false, scanner: Scanner::default(), items }
    }
}

impl Parser for ArrayFormat {
    fn begin(&mut self, top: &mut Window, saved: Option<&Value>) -> Result<Framing> {
        check_encoding(top)?;
        self.items.begin(saved.is_some());
        self.has_started = saved.map_or(Ok(false), restore)?;
        let framing;
        (self.levels, framing) = walk::enter(top, &mut self.scanner, &self.steps)?;
        Ok(framing)
    }

    fn read(&mut self, window: &mut Window, source: &Arc<Source>, batch: &mut Batch) -> Result<bool> {
        while !batch.is_full() {
            if !walk::next_entry(window, b']', !self.has_started)? {
                walk::leave(window, &mut self.scanner, &self.levels)?;
                return self.items.missing_fields.conclude().map(|()| true);
            }
            self.has_started = true;
            let length = walk::value(window, &mut self.scanner)?;
            push(&mut self.items, &self.scanner, window, length, source, batch);
            window.consume(length);
        }
        Ok(false)
    }

    fn state(&self) -> Value {
        self.has_started.into()
    }
}

pub(super) struct LinesFormat {
    scanner: Scanner,
    items: ItemBuilder,
}

impl LinesFormat {
    pub(super) fn new(fields: &[Field], types: &FieldTypes) -> Self {
        Self { scanner: Scanner::default(), items: ItemBuilder::new(fields, types) }
    }

    /// Scans a line, and returns the length of its value. The inner error is the line's own.
    #[inline]
    fn scan_line(&mut self, window: &Window, line: Extent) -> Result<Result<usize>> {
        let text = window.bytes()[..line.content].trim_ascii_end();
        let bad = |cause| Ok(Err(Fault::record(ErrorClass::PARSE_VALUE, cause)));
        match self.scanner.scan(text, true) {
            Ok(length) if length == text.len() => Ok(Ok(length)),
            Ok(_) => bad("has more text after its JSON value"),
            Err(Stop::Malformed(_, cause)) => bad(cause),
            Err(Stop::Short) if line.lines > 0 => bad("is not valid JSON: the line ends inside a value"),
            Err(stop) => Err(stop.fault()),
        }
    }
}

impl Parser for LinesFormat {
    fn begin(&mut self, top: &mut Window, saved: Option<&Value>) -> Result<Framing> {
        check_encoding(top)?;
        self.items.begin(saved.is_some());
        if walk::peek(top)? == Some(b'[') && !self.items.reads_any_value {
            return Err(Fault::malformed("the file starts with an array, and not with an object")
                .with_remedy("Use `json` in place of `jsonLines`"));
        }
        Ok(Framing { separator: "\n".to_owned(), footer: "\n".to_owned(), ..Framing::default() })
    }

    fn read(&mut self, window: &mut Window, source: &Arc<Source>, batch: &mut Batch) -> Result<bool> {
        while !batch.is_full() {
            let Some(line) = window.line_at(0)? else { return self.items.missing_fields.conclude().map(|()| true) };
            let text = &window.bytes()[..line.length];
            // Files that were joined end to end leave their byte order marks in the middle.
            if let indent @ 1.. = after_space(text, if text.starts_with(b"\xef\xbb\xbf") { 3 } else { 0 }) {
                window.consume(indent);
            } else if text.trim_ascii_end() == b"{" {
                // An object that is spread over lines, as jq prints it, has no line end to recover at.
                let length = walk::value(window, &mut self.scanner)?;
                push(&mut self.items, &self.scanner, window, length, source, batch);
                window.consume(length);
            } else {
                match self.scan_line(window, line)? {
                    Ok(length) => push(&mut self.items, &self.scanner, window, length, source, batch),
                    Err(fault) => {
                        batch.push(Origin { source, line: window.line(), raw: &text[..line.content] }, Err(fault));
                    }
                }
                window.consume_record(line);
            }
        }
        Ok(false)
    }

    fn state(&self) -> Value {
        Value::Null
    }
}

/// Adds the value that has just been scanned at the start of the window.
#[inline]
fn push(
    items: &mut ItemBuilder,
    scanned: &Scanner,
    window: &Window,
    length: usize,
    source: &Arc<Source>,
    batch: &mut Batch,
) {
    let raw = &window.bytes()[..length];
    let item = window::text(raw, window.encoding()).and_then(|text| items.item(text, scanned, &mut batch.heap));
    batch.push(Origin { source, line: window.line(), raw }, item.map(Some));
}
