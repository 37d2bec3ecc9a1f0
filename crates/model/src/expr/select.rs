//! Fields of rows, and elements of lists.

use super::context::{Context, error, mismatch, type_name};
use crate::{Fault, FieldType, Heap, PerSchema, Reason, Result, Row, Schema, Value, write_text};

/// What a field means that a row lacks. Where it is not null it is a misspelling.
#[derive(Clone, Copy, Debug)]
pub(super) enum Missing {
    Null,
    /// For an item or a parent, which may be of any record type.
    NullIfRowsVary,
    /// For what is inside an item. The children in one list of a group are all of one record type.
    NullInJson,
}

/// A field's name, with where it is in each schema that has been met.
#[derive(Clone, Debug)]
pub(super) struct Field {
    name: Box<str>,
    missing: Missing,
    slots: PerSchema<Option<usize>>,
}

impl Field {
    pub(super) fn new(name: &str, missing: Missing) -> Self {
        Self { name: name.into(), missing, slots: PerSchema::default() }
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    #[inline]
    pub(super) fn of(&mut self, value: Value, context: &mut Context<'_>) -> Result<Value> {
        match value {
            Value::Row(row) => self.in_row(row, context.heap).copied(),
            other => self.of_other(other, context),
        }
    }

    #[inline(always)]
    pub(super) fn in_row<'h>(&mut self, row: Row, heap: &'h Heap) -> Result<&'h Value> {
        let slot = *self.slots.get(heap.schema(row), |schema| find(&self.name, self.missing, schema))?;
        Ok(slot.map_or(&Value::Null, |slot| &heap.values(row)[slot]))
    }

    #[inline(never)]
    fn of_other(&mut self, value: Value, context: &mut Context<'_>) -> Result<Value> {
        match (context.parse_json(value)?, self.missing) {
            (Value::Row(row), _) => self.in_row(row, context.heap).copied(),
            (Value::Null, _) | (_, Missing::Null) => Ok(Value::Null),
            (other, _) => Err(error(format!("a value of type {} has no field `{}`", type_name(other), self.name))),
        }
    }
}

#[cold]
fn find(name: &str, missing: Missing, schema: &Schema) -> Result<Option<usize>, Fault> {
    let may_lack = match missing {
        Missing::Null => true,
        Missing::NullIfRowsVary => schema.varies(),
        Missing::NullInJson => schema.varies() && schema.record().is_none(),
    };
    match schema.slot(name) {
        None if !may_lack => {
            let closest = schema.suggest(name);
            Err(error(format!("there is no field `{name}`{closest}")).with_reason(Reason::InvalidSpec))
        }
        slot => Ok(slot),
    }
}

/// A key of another type than a map's own could never be found, so to look for one is a mistake.
pub(super) fn check_key(key: Value, map: &Schema) -> Result<()> {
    let (keys, conversion) = match (map.key_type(), key) {
        _ if map.fields().is_empty() => return Ok(()),
        (FieldType::String, Value::Text(_))
        | (FieldType::Int, Value::Int(_) | Value::Decimal(_))
        | (FieldType::Bool, Value::Bool(_)) => return Ok(()),
        (FieldType::Int, _) => ("ints", "int"),
        (FieldType::Bool, _) => ("bools", "bool"),
        _ => ("strings", "string"),
    };
    Err(error(format!("a map whose keys are {keys} has no key of type {}", type_name(key)))
        .with_remedy(format!("Convert the key with {conversion}()")))
}

/// Writes a map's key in the workspace's text.
pub(super) fn write_key(key: Value, context: &mut Context<'_>) -> Result<()> {
    context.charge_for(key)?;
    let key = match key {
        Value::Text(_) | Value::Int(_) | Value::Bool(_) => key,
        Value::Decimal(number) => Value::Decimal(number.normalize()),
        _ => return Err(mismatch("a map's key", &[key])),
    };
    context.workspace.text.clear();
    write_text(key, context.heap, &mut context.workspace.text);
    Ok(())
}

/// Where a key is in a map. A key that is worked out is data, so it matches exactly.
pub(super) fn key_slot(row: Row, key: Value, context: &mut Context<'_>) -> Result<Option<usize>> {
    check_key(key, context.heap.schema(row))?;
    write_key(key, context)?;
    let (schema, key) = (context.heap.schema(row), &context.workspace.text);
    let exact = schema.exact_slot(key);
    Ok(if schema.varies() { exact } else { exact.or_else(|| schema.slot(key)) })
}

/// `container[key]`, which is null if there is no such element.
pub(super) fn index(container: Value, key: Value, context: &mut Context<'_>) -> Result<Value> {
    let element = match (container, key, whole(key)) {
        (Value::Null, ..) | (_, Value::Null, _) => None,
        (Value::Row(row), ..) => key_slot(row, key, context)?.map(|slot| context.heap.values(row)[slot]),
        (Value::List(span), _, Some(index)) => {
            let index = usize::try_from(index).map_err(|_| error("an index is negative"))?;
            context.heap.list(span).get(index).copied()
        }
        _ => return Err(mismatch("an index", &[container, key])),
    };
    Ok(element.unwrap_or_default())
}

/// An int, or a decimal that is one.
pub(super) fn whole(value: Value) -> Option<i64> {
    match value {
        Value::Int(number) => Some(number),
        Value::Decimal(number) => number.to_i64(),
        _ => None,
    }
}
