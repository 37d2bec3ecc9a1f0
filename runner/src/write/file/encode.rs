//! Chooses an item's values, and has a layout write them.

use std::sync::Arc;

use jiff::tz::TimeZone;
use tranche_crds::FileWriter;
use tranche_model::{
    Bindings, Expr, Fault, Heap, PerSchema, Reason, Result, Row, Schema, Scope, Value, suggest, write_text,
};

use super::{Columns, charset::Charset, delimited::Delimited, fixed::Fixed, json::Json, spelling::spell, xml::Xml};
use crate::contract::Encoder;

/// A format, for records with one list of columns.
pub(super) trait Layout: Send {
    /// Appends a record. A fault names the column.
    fn write(&mut self, values: &[Value], heap: &Heap, out: &mut String) -> Result<()>;
}

/// How to write the items of one schema.
struct Plan {
    names: Vec<String>,
    /// For each column, where its value is in the item.
    slots: Vec<Option<usize>>,
    layout: Box<dyn Layout>,
}

pub(super) struct RowEncoder {
    spec: Arc<FileWriter>,
    charset: Charset,
    columns: Columns,
    zone: TimeZone,
    /// The fields that have a `value`, by index.
    computed: Vec<(usize, Expr)>,
    /// The indexes of the fields that have a spelling of their own.
    spelt: Vec<usize>,
    plans: PerSchema<Plan>,
    values: Vec<Value>,
    text: String,
}

impl RowEncoder {
    pub(super) fn new(spec: Arc<FileWriter>, scope: &Scope, charset: Charset, columns: Columns) -> Result<Self> {
        let fields = || spec.fields.iter().enumerate();
        let computed = fields().filter_map(|(index, field)| Some((index, field.value.as_deref()?)));
        let spelt = fields().filter(|(_, field)| field.format.is_some() || field.is_numeric());
        Ok(Self {
            computed: computed
                .map(|(index, value)| Ok((index, Expr::compile(value, scope)?)))
                .collect::<Result<_>>()?,
            spelt: spelt.map(|(index, _)| index).collect(),
            zone: scope.time_zone().clone(),
            plans: PerSchema::default(),
            values: Vec::new(),
            text: String::new(),
            spec,
            charset,
            columns,
        })
    }
}

impl Encoder for RowEncoder {
    fn encode(&mut self, row: Row, heap: &mut Heap, bindings: &Bindings<'_>, out: &mut Vec<u8>) -> Result<u32> {
        let plan = self.plans.get(heap.schema(row), |schema| plan(&self.spec, self.charset, &self.columns, schema))?;
        let item = heap.values(row);
        self.values.clear();
        self.values.extend(plan.slots.iter().map(|slot| slot.map_or(Value::Null, |slot| item[slot])));
        for (index, expression) in &mut self.computed {
            let value = expression.eval(heap, bindings);
            self.values[*index] = value.map_err(|fault| fault.with_field(&plan.names[*index]))?;
        }
        for &index in &self.spelt {
            let value = spell(self.values[index], &self.spec.fields[index], &self.zone, heap, &mut self.text);
            self.values[index] = value.map_err(|fault| fault.with_field(&plan.names[index]))?;
        }
        self.text.clear();
        plan.layout.write(&self.values, heap, &mut self.text)?;
        self.charset.encode(&self.text, out).map(|()| 0).map_err(|fault| {
            let is_unfit = |&value: &Value| self.charset.encode(text_of(value, heap, &mut self.text), out).is_err();
            self.values.iter().position(is_unfit).map_or(fault.clone(), |index| fault.with_field(&plan.names[index]))
        })
    }
}

fn plan(spec: &FileWriter, charset: Charset, columns: &Columns, schema: &Schema) -> Result<Plan> {
    let mismatch = |cause: String, remedy| Fault::new(Reason::TargetMismatch, cause).with_remedy(remedy);
    let names = match spec.delimited.is_some() || !spec.fields.is_empty() {
        true => columns.get_or_init(|| schema.fields().to_vec()).as_slice(),
        false => schema.fields(),
    };
    let slots: Vec<_> = match spec.fields.is_empty() {
        true if names == schema.fields() => (0..names.len()).map(Some).collect(),
        true => names.iter().map(|name| schema.slot(name)).collect(),
        false => spec.fields.iter().map(|field| schema.slot(&field.name)).collect(),
    };
    let mut unwritten = (0..schema.fields().len()).filter(|&slot| !slots.contains(&Some(slot)));
    if spec.fields.is_empty()
        && let Some(slot) = unwritten.next()
    {
        let cause = format!("the file has the first item's columns, and `{}` is not one", schema.fields()[slot]);
        return Err(mismatch(cause, "List all of its columns in the writer's `fields`, and raise `run`"));
    }
    let mut missing = spec.fields.iter().zip(&slots).filter(|(field, slot)| field.value.is_none() && slot.is_none());
    if let Some((field, _)) = missing.next().filter(|_| !schema.varies()) {
        let hint = suggest(&field.name, schema.fields().iter().map(String::as_str));
        return Err(mismatch(format!("the item has no field `{}`{hint}", field.name), "Mend the writer's `fields`"));
    }
    let layout: Box<dyn Layout> = match spec {
        FileWriter { delimited: Some(format), .. } => Box::new(Delimited::new(format, names, spec.line_end())),
        FileWriter { fixed_width: Some(format), .. } => Box::new(Fixed::new(spec, *format, charset)),
        FileWriter { xml: Some(format), .. } => Box::new(Xml::new(format, names, spec.line_end())?),
        _ => Box::new(Json::new(names, spec.json.is_some(), spec.line_end())),
    };
    Ok(Plan { names: names.to_vec(), slots, layout })
}

/// A value's plain spelling. Only what is not text already goes through `scratch`.
#[inline]
pub(super) fn text_of<'a>(value: Value, heap: &'a Heap, scratch: &'a mut String) -> &'a str {
    if let Value::Text(span) = value {
        return heap.text(span);
    }
    scratch.clear();
    write_text(value, heap, scratch);
    scratch
}
