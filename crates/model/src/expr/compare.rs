//! Equality, order and membership. Values of different types are an error and not unequal: otherwise a number that was
//! read as text would silently pass `item.quantity != 0`.

use std::cmp::Ordering;

use cel::common::ast::operators;
use jiff::SignedDuration;

use super::{
    arithmetic::{exact, float},
    context::{Context, error, mismatch},
    functions::{convert_text, time},
    select::key_slot,
};
use crate::{FieldType, Result, Row, Span, Value, parse_infinity};

/// The orderings that satisfy it: less, equal and greater.
#[derive(Clone, Copy, Debug)]
pub(super) struct Comparison([bool; 3]);

impl Comparison {
    pub(super) fn named(name: &str) -> Option<Self> {
        Some(Self(match name {
            operators::LESS => [true, false, false],
            operators::LESS_EQUALS => [true, true, false],
            operators::EQUALS => [false, true, false],
            operators::NOT_EQUALS => [true, false, true],
            operators::GREATER_EQUALS => [false, true, true],
            operators::GREATER => [false, false, true],
            _ => return None,
        }))
    }

    pub(super) fn is_equality(self) -> bool {
        self.0[0] == self.0[2]
    }

    #[inline]
    pub(super) fn accepts(self, ordering: Ordering) -> bool {
        self.0[(ordering as i8 + 1) as usize]
    }

    #[inline]
    pub(super) fn apply(self, left: Value, right: Value, context: &mut Context<'_>) -> Result<Option<bool>> {
        if let (Value::Int(left), Value::Int(right)) = (left, right) {
            return Ok(Some(self.accepts(left.cmp(&right))));
        }
        match (exact(left), exact(right)) {
            (Some(left), Some(right)) => Ok(Some(self.accepts(left.cmp(&right)))),
            _ => self.apply_to_others(left, right, context),
        }
    }

    #[inline(never)]
    fn apply_to_others(self, left: Value, right: Value, context: &mut Context<'_>) -> Result<Option<bool>> {
        Ok(match (context.parse_json(left)?, context.parse_json(right)?) {
            (Value::Null, _) | (_, Value::Null) => None,
            (left, right) if self.is_equality() => Some(equal(left, right, context)? == self.0[1]),
            (left, right) => Some(self.accepts(order(left, right, context)?)),
        })
    }
}

/// Inside lists and maps, null equals null, as it does in SQL's arrays.
pub(super) fn equal(left: Value, right: Value, context: &mut Context<'_>) -> Result<bool> {
    match (context.parse_json(left)?, context.parse_json(right)?) {
        (Value::Null, other) | (other, Value::Null) => Ok(matches!(other, Value::Null)),
        (Value::List(left), Value::List(right)) => lists_equal(left, right, context),
        (Value::Row(left), Value::Row(right)) => rows_equal(left, right, context),
        (left, right) => order(left, right, context).map(Ordering::is_eq),
    }
}

fn lists_equal(left: Span, right: Span, context: &mut Context<'_>) -> Result<bool> {
    let length = context.heap.list(left).len();
    if length != context.heap.list(right).len() {
        return Ok(false);
    }
    context.charge(length)?;
    for index in 0..length {
        if !equal(context.heap.list(left)[index], context.heap.list(right)[index], context)? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn rows_equal(left: Row, right: Row, context: &mut Context<'_>) -> Result<bool> {
    let length = context.heap.values(left).len();
    if length != context.heap.values(right).len() {
        return Ok(false);
    }
    if context.heap.schema(left).key_type() != context.heap.schema(right).key_type() {
        return Err(error("maps whose keys are of different types cannot be compared"));
    }
    context.charge(length)?;
    for slot in 0..length {
        let heap = &*context.heap;
        let name = &heap.schema(left).fields()[slot];
        let Some(other) = heap.schema(right).exact_slot(name) else { return Ok(false) };
        if !equal(heap.values(left)[slot], heap.values(right)[other], context)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The order of two values that are neither null nor JSON.
pub(super) fn order(left: Value, right: Value, context: &mut Context<'_>) -> Result<Ordering> {
    use Value::{Bool, Bytes, Date, DateTime, Duration, Text, Timestamp};
    match (left, right) {
        (Text(one), Text(other)) | (Bytes(one), Bytes(other)) => {
            context.charge_for(left).map(|()| context.heap.text(one).cmp(context.heap.text(other)))
        }
        (Bool(left), Bool(right)) => Ok(left.cmp(&right)),
        (Date(left), Date(right)) => Ok(left.cmp(&right)),
        (Duration(left), Duration(right)) => Ok(left.cmp(&right)),
        (Text(text), Date(_) | DateTime(_) | Timestamp(_))
            if let Some(end) = parse_infinity(context.heap.text(text)) =>
        {
            Ok(if end.starts_with('-') { Ordering::Less } else { Ordering::Greater })
        }
        // Neither CEL nor JSON has a literal for a date.
        (Text(text), Date(_) | DateTime(_) | Timestamp(_)) => {
            order(convert_text(text, FieldType::Timestamp, context)?, right, context)
        }
        // A query gives `bytea` as text.
        (Text(text), Bytes(_)) => order(convert_text(text, FieldType::Bytes, context)?, right, context),
        (Date(_) | DateTime(_) | Timestamp(_) | Bytes(_), Text(_)) => {
            order(right, left, context).map(Ordering::reverse)
        }
        _ => {
            if let (Some(left), Some(right)) = (exact(left), exact(right)) {
                return Ok(left.cmp(&right));
            }
            if let (Some(left), Some(right)) = (float(left), float(right)) {
                // As in PostgreSQL, NaN equals itself and is above every number.
                return Ok(left.partial_cmp(&right).unwrap_or_else(|| left.is_nan().cmp(&right.is_nan())));
            }
            let difference = time::difference(left, right, &context.workspace.zone);
            Ok(difference.ok_or_else(|| mismatch("a comparison", &[left, right]))??.cmp(&SignedDuration::ZERO))
        }
    }
}

/// `element in container`. As in SQL, it is unknown if there is no match but a null might have been one.
pub(super) fn contains(element: Value, container: Value, context: &mut Context<'_>) -> Result<Option<bool>> {
    let list = match (element, container) {
        (Value::Null, _) | (_, Value::Null) => return Ok(None),
        (_, Value::Row(row)) => return Ok(Some(key_slot(row, element, context)?.is_some())),
        (_, Value::List(list)) => list,
        _ => return Err(mismatch("`in`", &[element, container])),
    };
    context.charge_for(container)?;
    let mut holds = Some(false);
    for index in 0..context.heap.list(list).len() {
        let candidate = context.heap.list(list)[index];
        match candidate {
            Value::Null => holds = None,
            _ if equal(element, candidate, context)? => return Ok(Some(true)),
            _ => {}
        }
    }
    Ok(holds)
}
