//! Values at fixed positions. Null and the gaps between ranges are blank.

use std::iter::repeat_n;

use tranche_crds::{Align, FileWriter, FixedWidthOutput, OutputField, Unit};
use tranche_model::{Heap, Result, Value};

use crate::formats::text::{
    charset::Charset,
    encoder::{RecordWriter, empty_row, text_of, unwritable},
};

pub(crate) struct Fixed {
    /// In the order of the line.
    places: Vec<Place>,
    /// The encoding, if ranges count its bytes.
    bytes_of: Option<Charset>,
    /// How many positions a blank or a pad takes.
    pad_width: usize,
    allows_empty: bool,
    line_end: &'static str,
    scratch: String,
}

struct Place {
    name: String,
    index: usize,
    gap: usize,
    width: usize,
    align: Option<Align>,
    pad: char,
}

impl Fixed {
    pub(crate) fn new(spec: &FileWriter, fields: &[OutputField], format: FixedWidthOutput, charset: Charset) -> Self {
        let spans = fields.iter().map(|field| field.span().expect("the ranges were checked"));
        let mut spans: Vec<_> = spans.enumerate().collect();
        spans.sort_by_key(|(_, span)| span.start);
        let mut end = 0;
        let places = spans.into_iter().map(|(index, span)| {
            let field = &fields[index];
            let align = field.align.or((field.is_numeric() || field.pad == Some('0')).then_some(Align::Right));
            let gap = span.start - std::mem::replace(&mut end, span.end);
            let name = if field.name.is_empty() { field.label(index) } else { field.name.clone() };
            Place { name, index, gap, width: span.len(), align, pad: field.pad.unwrap_or(' ') }
        });
        let bytes_of = (format.unit == Some(Unit::Bytes)).then_some(charset);
        Self {
            places: places.collect(),
            pad_width: bytes_of.map_or(1, |charset| charset.length(" ")),
            bytes_of,
            allows_empty: format.allow_empty == Some(true),
            line_end: spec.line_end(),
            scratch: String::new(),
        }
    }
}

impl RecordWriter for Fixed {
    fn write(&mut self, values: &[Value], heap: &Heap, out: &mut String) -> Result<()> {
        let fill = |out: &mut String, pad, width| out.extend(repeat_n(pad, width / self.pad_width));
        let start = out.len();
        for place in &self.places {
            let value = values[place.index];
            let text = text_of(value, heap, &mut self.scratch);
            let length = self.bytes_of.map_or_else(|| text.chars().count(), |charset| charset.length(text));
            let refusal = match place.width {
                width if length > width => Some(unwritable(format!("is {length} long, and its range is {width}"))),
                _ if text.bytes().any(|byte| matches!(byte, b'\n' | b'\r')) => Some(unwritable("has a line break")),
                _ if !self.allows_empty && text.is_empty() && !matches!(value, Value::Null) => Some(
                    unwritable("is the empty string, which a fixed-width file cannot tell from null")
                        .with_remedy("To write both as blanks, set `fixedWidth.allowEmpty: true`"),
                ),
                _ => None,
            };
            if let Some(fault) = refusal {
                return Err(fault.with_field(&place.name));
            }
            fill(out, ' ', place.gap);
            let is_number = matches!(value, Value::Int(_) | Value::Decimal(_) | Value::Float(_));
            if text.is_empty() {
                fill(out, ' ', place.width);
            } else if place.align.map_or(is_number, |align| align == Align::Right) {
                let (sign, rest) = text.split_at(usize::from(place.pad == '0' && text.starts_with(['-', '+'])));
                out.push_str(sign);
                fill(out, place.pad, place.width - length);
                out.push_str(rest);
            } else {
                out.push_str(text);
                fill(out, place.pad, place.width - length);
            }
        }
        if !self.allows_empty && out[start..].trim_ascii_start().is_empty() {
            return Err(empty_row("fixedWidth"));
        }
        out.push_str(self.line_end);
        Ok(())
    }
}
