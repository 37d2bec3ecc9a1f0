//! JSON arrays and JSON Lines.

mod items;
mod keyed;
mod lines;
mod pointers;
mod scan;
mod walk;
pub(super) mod writer;

use std::sync::Arc;

use serde_json::Value;
use tranche_crds::{Field, JsonArray, pointer_steps};
use tranche_model::Result;

pub(super) use self::lines::LinesFormat;
use self::{items::ItemBuilder, keyed::Member, scan::Scanner, walk::Level};
use super::text::{
    document::{check_encoding, scan_whole},
    parser::{Parser, restore},
    window::{self, Window},
};
use crate::contract::{Batch, FieldTypes, Framing, Origin, Source};

pub(super) struct ArrayFormat {
    steps: Vec<String>,
    key_field: Option<String>,
    /// The last member as an object, if the records are keyed.
    object: String,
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
        Self {
            steps,
            key_field: settings.key_field.clone(),
            object: String::new(),
            levels: Vec::new(),
            has_started: false,
            scanner: Scanner::default(),
            items,
        }
    }
}

impl Parser for ArrayFormat {
    fn begin(&mut self, top: &mut Window, saved: Option<&Value>) -> Result<Framing> {
        check_encoding(top)?;
        self.items.begin(saved.is_some());
        self.has_started = saved.map_or(Ok(false), restore)?;
        let framing;
        (self.levels, framing) = walk::enter(top, &mut self.scanner, &self.steps, self.key_field.is_some())?;
        Ok(framing)
    }

    fn read(&mut self, window: &mut Window, source: &Arc<Source>, batch: &mut Batch) -> Result<bool> {
        let closer = if self.key_field.is_some() { b'}' } else { b']' };
        while !batch.is_full() {
            if !walk::next_entry(window, closer, !self.has_started)? {
                walk::leave(window, &mut self.scanner, &self.levels)?;
                return self.items.missing_fields.conclude().map(|()| true);
            }
            self.has_started = true;
            let Some(key_field) = &self.key_field else {
                let length = walk::value(window, &mut self.scanner)?;
                push(&mut self.items, &self.scanner, window, length, source, batch);
                window.consume(length);
                continue;
            };
            walk::peek(window)?;
            let member = scan_whole(window, |text| Member::scan(text, &mut self.scanner))?;
            let raw = &window.bytes()[..member.length];
            let item = window::text(raw, window.encoding())
                .and_then(|text| member.to_object(text, key_field, &mut self.scanner, &mut self.object))
                .and_then(|()| self.items.item(&self.object, &self.scanner, &mut batch.heap));
            batch.push(Origin { source, line: window.line(), raw }, item.map(Some));
            window.consume(member.length);
        }
        Ok(false)
    }

    fn state(&self) -> Value {
        self.has_started.into()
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
