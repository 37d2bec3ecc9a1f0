//! Chooses an item's values, has the format write them, and encodes the text. A binary format packs them instead.

use std::{
    collections::HashSet,
    sync::{Arc, OnceLock},
};

use jiff::tz::TimeZone;
use tranche_crds::{FileWriter, OutputField};
use tranche_model::{Bindings, Expr, Fault, Heap, PerSchema, Reason, Result, Row, Schema, Scope, Value};

use super::{
    BinaryWriter,
    delimited::writer::Delimited,
    fixed::writer::Fixed,
    json::writer::Json,
    text::{
        charset::Charset,
        encoder::{RecordWriter, text_of},
        formatting::format_value,
    },
    xml::writer::Xml,
};
use crate::contract::Encoder;

/// The names of the columns. Without `fields`, the encoder sets those of a file that has columns from the first item.
pub(crate) type Columns = Arc<OnceLock<Vec<String>>>;

/// How to write the items of one schema.
struct Mapping {
    /// What messages call the columns.
    labels: Vec<String>,
    /// For each column, where its value is in the item.
    slots: Vec<Option<usize>>,
    /// Under `forEach`, the indexes of the fields that the element lacks, and where the item has them.
    missing: Vec<usize>,
    item_slots: PerSchema<Vec<(usize, usize)>>,
    writer: Box<dyn RecordWriter>,
}

pub(crate) struct RowEncoder {
    spec: Arc<FileWriter>,
    charset: Charset,
    columns: Columns,
    binary: Option<Arc<dyn BinaryWriter>>,
    zone: TimeZone,
    has_each: bool,
    /// The fields that have a `value`, by index.
    computed: Vec<(usize, Expr)>,
    /// The indexes of the fields that have a format of their own.
    formatted: Vec<usize>,
    mappings: PerSchema<Mapping>,
    values: Vec<Value>,
    text: String,
}

impl RowEncoder {
    pub(crate) fn new(
        spec: Arc<FileWriter>,
        scope: &Scope,
        charset: Charset,
        columns: Columns,
        binary: Option<Arc<dyn BinaryWriter>>,
    ) -> Result<Self> {
        let fields = || spec.fields.iter().enumerate();
        let computed = fields().filter_map(|(index, field)| Some((index, field.value.as_deref()?)));
        let formatted = fields().filter(|(_, field)| field.format.is_some() || field.is_numeric());
        Ok(Self {
            computed: computed
                .map(|(index, value)| Ok((index, Expr::compile(value, scope)?)))
                .collect::<Result<_>>()?,
            formatted: formatted.map(|(index, _)| index).collect(),
            zone: scope.time_zone().clone(),
            has_each: scope.has_each(),
            mappings: PerSchema::default(),
            values: Vec::new(),
            text: String::new(),
            spec,
            charset,
            columns,
            binary,
        })
    }
}

impl Encoder for RowEncoder {
    fn encode(&mut self, row: Row, heap: &mut Heap, bindings: &Bindings<'_>, out: &mut Vec<u8>) -> Result<u32> {
        let mapping = self
            .mappings
            .get(heap.schema(row), |schema| mapping(&self.spec, self.charset, &self.columns, schema, self.has_each))?;
        let item = heap.values(row);
        self.values.clear();
        self.values.extend(mapping.slots.iter().map(|slot| slot.map_or(Value::Null, |slot| item[slot])));
        if let (false, Value::Row(item)) = (mapping.missing.is_empty(), bindings.item) {
            let find = |schema: &Schema| item_slots(&self.spec, &mapping.missing, heap.schema(row), schema);
            for &(index, slot) in &*mapping.item_slots.get(heap.schema(item), find)? {
                self.values[index] = heap.values(item)[slot];
            }
        }
        for (index, expression) in &mut self.computed {
            let value = expression.eval(heap, bindings);
            self.values[*index] = value.map_err(|fault| fault.with_field(&mapping.labels[*index]))?;
        }
        for &index in &self.formatted {
            let value = format_value(self.values[index], &self.spec.fields[index], &self.zone, heap, &mut self.text);
            self.values[index] = value.map_err(|fault| fault.with_field(&mapping.labels[index]))?;
        }
        if let Some(binary) = &self.binary {
            return binary.pack(&self.values, &mapping.labels, heap, out).map(|()| 0);
        }
        self.text.clear();
        mapping.writer.write(&self.values, heap, &mut self.text)?;
        self.charset.encode(&self.text, out).map(|()| 0).map_err(|fault| {
            let is_unwritable =
                |&value: &Value| self.charset.encode(text_of(value, heap, &mut self.text), out).is_err();
            self.values
                .iter()
                .position(is_unwritable)
                .map_or(fault.clone(), |index| fault.with_field(&mapping.labels[index]))
        })
    }

    fn needs_schema(&self) -> bool {
        has_columns(&self.spec) && self.columns.get().is_none()
    }

    fn show_schema(&mut self, schema: &Schema) {
        self.columns.get_or_init(|| schema.fields().to_vec());
    }
}

/// Whether all records of a file have the same fields.
fn has_columns(spec: &FileWriter) -> bool {
    spec.delimited.is_some() || spec.binary_format().is_some()
}

/// `is_element` says that the schema is that of an element under `forEach`.
fn mapping(
    spec: &FileWriter,
    charset: Charset,
    columns: &Columns,
    schema: &Schema,
    is_element: bool,
) -> Result<Mapping> {
    let names = match has_columns(spec) || !spec.fields.is_empty() {
        true => columns.get_or_init(|| schema.fields().to_vec()).as_slice(),
        false => schema.fields(),
    };
    let wanted = match spec.fields.is_empty() {
        true => Schema::new(None, names),
        false => Schema::new(None, spec.fields.iter().map(|field| &field.name)),
    };
    let slots: Vec<_> = match wanted.fields() == schema.fields() {
        true => (0..names.len()).map(Some).collect(),
        false => wanted.fields().iter().map(|name| schema.slot_among(name, &wanted)).collect(),
    };
    let hides_names = spec.fields.is_empty() && schema.is_unconfirmed();
    let label = |names: &[String]| if hides_names { numbered(names.len()) } else { names.to_vec() };
    let written: HashSet<_> = slots.iter().flatten().collect();
    let mut unwritten = (0..schema.fields().len()).filter(|slot| !written.contains(slot));
    if spec.fields.is_empty()
        && let Some(slot) = unwritten.next()
    {
        let field = &label(schema.fields())[slot];
        let cause = format!("the file has the first item's columns, and field {field} is not one");
        return Err(mismatch(cause, "List all of its columns in the writer's `fields`, and raise `run`"));
    }
    let is_missing = |&index: &usize| spec.fields[index].value.is_none() && slots[index].is_none();
    let mut missing: Vec<_> = (0..spec.fields.len()).filter(is_missing).collect();
    if !is_element {
        if let Some(&index) = missing.first().filter(|_| !schema.varies()) {
            let name = &spec.fields[index].name;
            let cause = format!("the item has no field `{name}`{}", schema.suggest(name));
            return Err(mismatch(cause, "Fix the writer's `fields`"));
        }
        missing.clear();
    }
    let labels = if spec.fields.is_empty() { label(names) } else { labels_of(&spec.fields) };
    let writer = record_writer(spec, &spec.fields, names, &labels, charset)?;
    Ok(Mapping { labels, slots, missing, item_slots: PerSchema::default(), writer })
}

pub(super) fn labels_of(fields: &[OutputField]) -> Vec<String> {
    fields.iter().enumerate().map(|(index, field)| field.label(index)).collect()
}

/// What writes records with these `names` in the file's format.
pub(super) fn record_writer(
    spec: &FileWriter,
    fields: &[OutputField],
    names: &[String],
    labels: &[String],
    charset: Charset,
) -> Result<Box<dyn RecordWriter>> {
    Ok(match spec {
        FileWriter { delimited: Some(format), .. } => Box::new(Delimited::new(format, labels, spec.line_end())),
        FileWriter { fixed_width: Some(format), .. } => Box::new(Fixed::new(spec, fields, *format, charset)),
        FileWriter { xml: Some(format), .. } => Box::new(Xml::new(format.fragment(), names, labels, spec.line_end())?),
        _ => Box::new(Json::new(names, spec.json.is_some(), spec.line_end())),
    })
}

/// For each of the `missing` fields of an element that is taken from its item: its index, and its slot in the item.
fn item_slots(spec: &FileWriter, missing: &[usize], element: &Schema, item: &Schema) -> Result<Vec<(usize, usize)>> {
    // An object of JSON or XML may leave out a field that its neighbours have.
    let may_omit = element.varies() && element.record().is_none();
    let mut slots = Vec::new();
    for &index in missing {
        let name = &spec.fields[index].name;
        match (item.slot(name), may_omit) {
            (Some(slot), false) => slots.push((index, slot)),
            (None, true) => {}
            (Some(_), true) => {
                let cause = format!("an element of `forEach` has no field `{name}`, but its item has");
                return Err(mismatch(
                    cause,
                    &format!("Say which is meant, with `value: item.{name}` or `value: each.{name}`"),
                ));
            }
            (None, false) => {
                let cause = format!("neither the element of `forEach` nor its item has a field `{name}`");
                let remedy =
                    format!("Fix the writer's `fields`. If only some elements have it, set `value: each.?{name}`");
                return Err(mismatch(cause + &element.suggest(name), &remedy));
            }
        }
    }
    Ok(slots)
}

fn mismatch(cause: String, remedy: &str) -> Fault {
    Fault::new(Reason::TargetMismatch, cause).with_remedy(remedy)
}

/// What messages call fields whose names may be a record's values.
pub(crate) fn numbered(count: usize) -> Vec<String> {
    (1..=count).map(|number| format!("number {number}")).collect()
}
