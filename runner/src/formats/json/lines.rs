//! JSON Lines, and objects that follow each other with no line break.

use std::sync::Arc;

use memchr::memchr2;
use serde_json::Value;
use tranche_crds::Field;
use tranche_model::{ErrorClass, Fault, Reason, Result};

use super::{items::ItemBuilder, push, scan::Scanner, walk};
use crate::{
    contract::{Batch, FieldTypes, Framing, Origin, Source},
    formats::text::{
        document::{Stop, after_space, check_encoding},
        lines::Extent,
        parser::Parser,
        window::Window,
    },
};

const BOM: &[u8] = b"\xef\xbb\xbf";

pub(crate) struct LinesFormat {
    scanner: Scanner,
    items: ItemBuilder,
}

impl LinesFormat {
    pub(crate) fn new(fields: &[Field], types: &FieldTypes) -> Self {
        Self { scanner: Scanner::default(), items: ItemBuilder::new(fields, types) }
    }

    /// Scans the object that the window starts with, if it is on one line, and the line ends after it or has another
    /// object. It does not look for the end of a line that goes on, which may be as long as the file.
    #[inline]
    fn scan_object(&mut self, window: &mut Window) -> Result<Option<Extent>> {
        while window.fill(1)?.starts_with(b"{") {
            let text = window.bytes();
            match self.scanner.scan(text, false) {
                Ok(length) if memchr2(b'\n', b'\r', &text[..length]).is_none() => {
                    let end = length + text[length..].iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
                    match text.get(end) {
                        None if !window.is_last() => {}
                        None | Some(b'\n' | b'\r' | b'{') => {
                            return Ok(Some(Extent { content: length, ..Extent::ending_at(text, end) }));
                        }
                        Some(_) => break,
                    }
                }
                Err(Stop::Short) if !window.is_last() && memchr2(b'\n', b'\r', text).is_none() => {}
                _ => break,
            }
            window.more()?;
        }
        Ok(None)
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

    fn read_objects(&mut self, window: &mut Window, source: &Arc<Source>, batch: &mut Batch) -> Result<bool> {
        while !batch.is_full() {
            if let Some(object) = self.scan_object(window)? {
                push(&mut self.items, &self.scanner, window, object.content, source, batch);
                window.consume_record(object);
                continue;
            }
            // Files that were joined end to end leave their byte order marks in the middle.
            let text = window.fill(BOM.len())?;
            if let indent @ 1.. = after_space(text, if text.starts_with(BOM) { BOM.len() } else { 0 }) {
                window.consume(indent);
                continue;
            }
            let Some(line) = window.line_at(0)? else { return self.items.missing_fields.conclude().map(|()| true) };
            let text = &window.bytes()[..line.length];
            if text.trim_ascii_end() == b"{" {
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
        self.read_objects(window, source, batch).map_err(|fault| match fault.reason {
            Reason::LimitExceeded => fault.with_remedy(
                "If this one object holds all records, use `json`: with `pointer` for an array in it, \
                or `keyField` for a record under each id",
            ),
            _ => fault,
        })
    }

    fn state(&self) -> Value {
        Value::Null
    }
}
