//! The item that a header or a footer sees as `first`. Beside the fields that they name, all short ones are kept, so
//! that a mended manifest may name others.

use std::{collections::HashMap, sync::Arc};

use tranche_model::{Fault, Heap, PerSchema, Reason, Result, Row, Schema, Value, pack_with, unpack_bytes};

use super::blocks::damaged;
use crate::formats::Frame;

const SHORT_BYTES: usize = 128;
/// Stands in the place of a value that is not kept.
const LEFT_OUT: u8 = 0;
/// JSON whose keys are data has ever new schemas.
const CACHED_SHAPES: usize = 128;

/// What headers and footers need of `first`.
enum Needs {
    Nothing,
    Fields(Vec<String>),
    Everything,
}

impl Needs {
    fn of(frame: &Frame) -> Self {
        let fields: Option<Vec<_>> = frame.expressions().map(|expression| expression.fields_of_first()).collect();
        match fields.map(|fields| fields.concat()) {
            None => Self::Everything,
            Some(fields) if fields.is_empty() => Self::Nothing,
            Some(fields) => Self::Fields(fields),
        }
    }

    /// For each field of a schema, whether it is needed.
    fn among(&self, schema: &Schema) -> Vec<bool> {
        let mut is_needed = vec![matches!(self, Self::Everything); schema.fields().len()];
        if let Self::Fields(names) = self {
            names.iter().flat_map(|name| schema.matching_slots(name)).for_each(|&slot| is_needed[slot] = true);
        }
        is_needed
    }
}

pub(super) struct FirstPacker {
    needs: Needs,
    has_each: bool,
    shapes: PerSchema<PackedShape>,
}

struct PackedShape {
    schema: Vec<u8>,
    is_needed: Vec<bool>,
}

impl FirstPacker {
    pub(super) fn new(frame: &Frame, has_each: bool) -> Self {
        Self { needs: Needs::of(frame), has_each, shapes: PerSchema::default() }
    }

    /// Appends the schemas and then the values of a row and, if that is an element under `forEach`, of its item.
    pub(super) fn pack(&mut self, row: Row, item: Value, heap: &Heap, out: &mut Vec<u8>) -> Result<()> {
        let rows = match (&self.needs, item) {
            (Needs::Nothing, _) => return Ok(()),
            (_, Value::Row(item)) if self.has_each => &[row, item][..],
            _ => &[row],
        };
        pack_with(out, |out| {
            rows.iter().try_for_each(|&row| self.shape(row, heap).map(|shape| out.extend_from_slice(&shape.schema)))
        })?;
        for &row in rows {
            for (&value, &is_needed) in heap.values(row).iter().zip(&self.shape(row, heap)?.is_needed) {
                let is_short = match value {
                    Value::Text(span) | Value::Json(span) | Value::Bytes(span) => heap.text(span).len() <= SHORT_BYTES,
                    value => !matches!(value, Value::List(_) | Value::Row(_)),
                };
                if is_needed || is_short { heap.pack(value, out) } else { out.push(LEFT_OUT) }
            }
        }
        Ok(())
    }

    fn shape(&mut self, row: Row, heap: &Heap) -> Result<&mut PackedShape> {
        self.shapes.get(heap.schema(row), |schema| {
            let mut shape = PackedShape { schema: Vec::new(), is_needed: self.needs.among(schema) };
            schema.pack(&mut shape.schema);
            Ok(shape)
        })
    }
}

pub(super) struct FirstUnpacker {
    needs: Needs,
    /// Under their packed schemas.
    shapes: HashMap<Vec<u8>, Shape>,
}

struct Shape {
    schema: Arc<Schema>,
    /// For each packed value, where it goes if it is needed.
    slots: Vec<Option<usize>>,
}

impl FirstUnpacker {
    pub(super) fn new(frame: &Frame) -> Self {
        Self { needs: Needs::of(frame), shapes: HashMap::new() }
    }

    pub(super) fn unpack(&mut self, mut packed: &[u8], heap: &mut Heap) -> Result<Value> {
        if matches!(self.needs, Needs::Nothing) {
            return Ok(Value::Null);
        }
        let schemas = unpack_bytes(&mut packed).ok_or_else(|| not_kept("`first`"))?;
        if !self.shapes.contains_key(schemas) {
            if self.shapes.len() == CACHED_SHAPES {
                self.shapes.clear();
            }
            self.shapes.insert(schemas.to_owned(), self.shape(schemas).ok_or_else(damaged)?);
        }
        let Shape { schema, slots } = &self.shapes[schemas];
        let row = heap.new_row(schema);
        for &slot in slots {
            if let Some(rest) = packed.strip_prefix(&[LEFT_OUT]) {
                packed = slot.map_or(Ok(rest), |_| Err(not_kept("a long field of `first`")))?;
                continue;
            }
            let value = heap.unpack(&mut packed).ok_or_else(damaged)?;
            slot.into_iter().for_each(|slot| heap.set(row, slot, value));
        }
        Ok(Value::Row(row))
    }

    /// An element has the fields of its item too, unless it has its own of that name.
    fn shape(&self, mut schemas: &[u8]) -> Option<Shape> {
        let own = Schema::unpack(&mut schemas)?;
        let mut names = own.fields().to_vec();
        let mut slots: Vec<_> = (0..names.len()).map(Some).collect();
        let schema = match Schema::unpack(&mut schemas) {
            None => own,
            Some(item) => {
                for name in item.fields() {
                    let is_hidden = !own.matching_slots(name).is_empty();
                    slots.push((!is_hidden).then_some(names.len()));
                    names.extend((!is_hidden).then(|| name.clone()));
                }
                if own.varies() { own } else { item }.with_fields(names)
            }
        };
        let is_needed = self.needs.among(&schema);
        Some(Shape { slots: slots.into_iter().map(|slot| slot.filter(|&slot| is_needed[slot])).collect(), schema })
    }
}

fn not_kept(what: &str) -> Fault {
    Fault::new(Reason::SpecChanged, format!("a header or a footer now names {what}, which the committed rows lack"))
        .with_remedy("Take it out and restart, or raise `run`")
}
