//! Puts a column's value together from its leaves.

use std::{collections::HashSet, ops::Range, sync::Arc};

use parquet::{
    basic::{ConvertedType, Repetition},
    schema::types::{SchemaDescriptor, Type},
};
use tranche_model::{Fault, FieldType, Heap, Result, Schema, Value, write_text};

use super::{
    guard::too_large,
    leaf::Leaf,
    scalar::{Meaning, Stored, Unreadable, bad},
};

/// A column, or a part of one.
pub(super) struct Node {
    /// Counted among the leaves that are read.
    leaves: Range<usize>,
    /// The level of definition from which it is not null.
    defined: i16,
    pub shape: Shape,
}

pub(super) enum Shape {
    Scalar(Meaning),
    Struct(Arc<Schema>, Vec<Node>),
    /// With the level of repetition of its elements after the first.
    List(i16, Box<Node>),
    /// Its entries are structs of a key and a value.
    Map(i16, Box<Node>, FieldType),
}

/// Makes the nodes of the columns that are read.
pub(super) struct Builder<'a> {
    schema: &'a SchemaDescriptor,
    /// The file's index of each leaf so far.
    pub leaves: Vec<usize>,
    next: usize,
}

/// The levels of the node that is being made.
#[derive(Clone, Copy)]
struct Levels {
    defined: i16,
    repetition: i16,
}

impl<'a> Builder<'a> {
    pub(super) fn new(schema: &'a SchemaDescriptor) -> Self {
        Self { schema, leaves: Vec::new(), next: 0 }
    }

    pub(super) fn column(&mut self, index: usize) -> Result<Node> {
        let schema = self.schema;
        self.next = (0..schema.num_columns()).take_while(|&leaf| schema.get_column_root_idx(leaf) < index).count();
        let field = &schema.root_schema().get_fields()[index];
        self.field(field, Levels { defined: 0, repetition: 0 })
            .map_err(|fault| fault.at(format!("column {}", field.name())))
    }

    fn field(&mut self, field: &Type, outer: Levels) -> Result<Node> {
        match repetition(field) {
            Repetition::REQUIRED => self.content(field, outer),
            Repetition::OPTIONAL => self.content(field, Levels { defined: outer.defined + 1, ..outer }),
            Repetition::REPEATED => self.list(outer, |builder, levels| builder.content(field, levels)),
        }
    }

    fn list(&mut self, levels: Levels, element: impl FnOnce(&mut Self, Levels) -> Result<Node>) -> Result<Node> {
        let inner = Levels { defined: levels.defined + 1, repetition: levels.repetition + 1 };
        let element = element(self, inner)?;
        Ok(Node {
            leaves: element.leaves.clone(),
            defined: levels.defined,
            shape: Shape::List(inner.repetition, element.into()),
        })
    }

    /// A field apart from its own repetition, which is in the levels.
    fn content(&mut self, field: &Type, levels: Levels) -> Result<Node> {
        if field.is_primitive() {
            let shape = Shape::Scalar(Meaning::of(&self.schema.column(self.next)));
            self.leaves.push(self.next);
            self.next += 1;
            return Ok(Node { leaves: self.leaves.len() - 1..self.leaves.len(), defined: levels.defined, shape });
        }
        let entries = match field.get_fields() {
            [only] if repetition(only) == Repetition::REPEATED => only,
            _ => return self.structure(field, levels),
        };
        let members = if entries.is_group() { entries.get_fields() } else { &[] };
        // Older writers leave out the level between a list and its element.
        let is_old = |element: &Type| {
            repetition(element) == Repetition::REPEATED
                || entries.name() == "array"
                || entries.name().strip_suffix("_tuple") == Some(field.name())
        };
        match (field.get_basic_info().converted_type(), members) {
            (ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE, [_, _]) => {
                self.list(levels, |builder, levels| builder.structure(entries, levels)).map(Node::into_map)
            }
            (ConvertedType::LIST | ConvertedType::MAP, [element]) if !is_old(element) => {
                self.list(levels, |builder, levels| builder.field(element, levels))
            }
            (ConvertedType::LIST, _) => self.list(levels, |builder, levels| builder.content(entries, levels)),
            _ => self.structure(field, levels),
        }
    }

    fn structure(&mut self, group: &Type, levels: Levels) -> Result<Node> {
        let (first, names) = (self.leaves.len(), group.get_fields().iter().map(|field| field.name()));
        if names.len() == 0 || names.clone().collect::<HashSet<_>>().len() < names.len() {
            return Err(Fault::malformed("has a struct with no fields, or with two of one name")
                .with_remedy("Leave the column out of `fields`"));
        }
        let members = group.get_fields().iter().map(|field| self.field(field, levels)).collect::<Result<_>>()?;
        let shape = Shape::Struct(Schema::new(None, names), members);
        Ok(Node { leaves: first..self.leaves.len(), defined: levels.defined, shape })
    }
}

fn repetition(field: &Type) -> Repetition {
    let info = field.get_basic_info();
    if info.has_repetition() { info.repetition() } else { Repetition::REQUIRED }
}

/// One record on its way from the leaves to the heap.
pub(super) struct Assembly<'a> {
    pub leaves: &'a mut [Leaf],
    pub heap: &'a mut Heap,
    /// How many more bytes the record may have.
    pub room: usize,
    /// That of its first value that has no exact form.
    pub fault: Option<Fault>,
}

impl Assembly<'_> {
    fn note(&mut self, Unreadable { fault, shown }: Unreadable) -> Value {
        self.fault.get_or_insert(fault);
        shown
    }
}

#[inline(always)]
fn spend(room: &mut usize, bytes: usize) -> Result<()> {
    room.checked_sub(bytes).map(|left| *room = left).ok_or_else(too_large)
}

impl Node {
    fn into_map(self) -> Self {
        let Shape::List(repetition, entry) = self.shape else { return self };
        let key_type = match &entry.shape {
            Shape::Struct(_, members) if let Shape::Scalar(Meaning::Int) = members[0].shape => FieldType::Int,
            Shape::Struct(_, members) if let Shape::Scalar(Meaning::Bool) = members[0].shape => FieldType::Bool,
            _ => FieldType::String,
        };
        Self { shape: Shape::Map(repetition, entry, key_type), ..self }
    }

    #[inline(always)]
    pub(super) fn read(&self, record: &mut Assembly<'_>) -> Result<Value> {
        let Shape::Scalar(meaning) = self.shape else { return self.read_nested(record) };
        let Some(stored) = record.leaves[self.leaves.start].next()? else { return Ok(Value::Null) };
        if let Stored::Bytes(bytes) = stored {
            spend(&mut record.room, bytes.len())?;
        }
        Ok(meaning.value(stored, record.heap).unwrap_or_else(|unreadable| record.note(unreadable)))
    }

    #[inline(never)]
    fn read_nested(&self, record: &mut Assembly<'_>) -> Result<Value> {
        if record.leaves[self.leaves.start].definition()? < self.defined {
            return self.pass(record).map(|()| Value::Null);
        }
        match &self.shape {
            Shape::Scalar(_) => self.read(record),
            Shape::Struct(schema, members) => {
                spend(&mut record.room, schema.fields().iter().map(|name| name.len() + size_of::<u64>()).sum())?;
                let row = record.heap.new_row(schema);
                for (slot, member) in members.iter().enumerate() {
                    let value = member.read(record)?;
                    record.heap.set(row, slot, value);
                }
                Ok(Value::Row(row))
            }
            Shape::List(repetition, element) => {
                self.elements(*repetition, element, record).map(|elements| record.heap.new_list(&elements))
            }
            Shape::Map(repetition, entry, key_type) => {
                self.elements(*repetition, entry, record).map(|entries| map(&entries, *key_type, record))
            }
        }
    }

    fn elements(&self, repetition: i16, element: &Self, record: &mut Assembly<'_>) -> Result<Vec<Value>> {
        let (first, mut elements) = (self.leaves.start, Vec::new());
        if record.leaves[first].definition()? == self.defined {
            return self.pass(record).map(|()| elements);
        }
        while elements.is_empty() || record.leaves[first].repetition() == repetition {
            spend(&mut record.room, size_of::<u64>())?;
            elements.push(element.read(record)?);
        }
        Ok(elements)
    }

    /// Moves each of its leaves past the one level that stands for a null or an empty list.
    fn pass(&self, record: &mut Assembly<'_>) -> Result<()> {
        for leaf in &mut record.leaves[self.leaves.clone()] {
            if leaf.next()?.is_some() {
                return Err(leaf.out_of_step());
            }
        }
        Ok(())
    }
}

fn map(entries: &[Value], key_type: FieldType, record: &mut Assembly<'_>) -> Value {
    let (mut keys, mut values) = (Vec::new(), Vec::new());
    for &entry in entries {
        if let Value::Row(entry) = entry
            && let &[key, value] = record.heap.values(entry)
            && !matches!(key, Value::Null)
        {
            write_text(key, record.heap, keys.push_mut(String::new()));
            values.push(value);
        }
    }
    if keys.iter().collect::<HashSet<_>>().len() < entries.len() {
        let shown = record.heap.new_list(entries);
        return record.note(bad("is a map with a null key, or with the same key twice", shown));
    }
    let row = record.heap.new_row(&Schema::of_entries(keys, key_type));
    values.into_iter().enumerate().for_each(|(slot, value)| record.heap.set(row, slot, value));
    Value::Row(row)
}
