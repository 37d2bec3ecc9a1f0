//! Functions on lists and maps. Like SQL's aggregates, those that sum a list up pass over its nulls.

use std::{cmp::Ordering, collections::HashSet};

use super::{Call, Function, function, text::rewrite};
use crate::{
    Converter, Expr, FieldType, Result, Row, Value,
    expr::{
        arithmetic::{Operator, exact},
        compare::order,
        context::{Context, error, mismatch, too_large},
    },
    write_json, write_text,
};

pub(super) const FUNCTIONS: &[Function] = &[
    function("size", 1..=1, size),
    function("sum", 1..=1, sum),
    function("min", 1..=1, |call| extreme(call, Ordering::Less)),
    function("max", 1..=1, |call| extreme(call, Ordering::Greater)),
    function("first", 1..=1, |call| Ok(call.context.heap.list(call.list(0)?).first().copied().unwrap_or_default())),
    function("last", 1..=1, |call| Ok(call.context.heap.list(call.list(0)?).last().copied().unwrap_or_default())),
    function("join", 1..=2, join),
    function("slice", 3..=3, slice),
    function("flatten", 1..=1, flatten),
    function("distinct", 1..=1, distinct),
    function("sort", 1..=1, sort),
    function("reverse", 1..=1, |call| match call.arguments[0] {
        Value::Text(_) => rewrite(call, |text, out| out.extend(text.chars().rev())),
        _ => rearrange(call, |elements, _| elements.reverse()),
    }),
    function("keys", 1..=1, |call| keys(row(call)?, call.context)),
    function("values", 1..=1, |call| {
        let row = row(call)?;
        call.context.new_list(|context| {
            context.workspace.stack.extend(context.heap.values(row));
            Ok(())
        })
    }),
];

fn row(call: &Call<'_, '_>) -> Result<Row> {
    if let Value::Row(row) = call.arguments[0] { Ok(row) } else { Err(call.mismatch()) }
}

pub(in crate::expr) fn keys(row: Row, context: &mut Context<'_>) -> Result<Value> {
    let schema = context.heap.schema(row).clone();
    context.new_list(|context| {
        schema.fields().iter().try_for_each(|name| {
            let key = match schema.key_type() {
                FieldType::String => context.heap.new_text(name),
                kind => Converter::plain(kind).parse(name, context.heap)?,
            };
            context.push(key)
        })
    })
}

fn size(call: &mut Call<'_, '_>) -> Result<Value> {
    let heap = &*call.context.heap;
    Ok(Value::Int(match call.arguments[0] {
        Value::Text(span) => heap.text(span).chars().count(),
        Value::Bytes(span) => heap.bytes(span).len(),
        Value::List(span) => heap.list(span).len(),
        Value::Row(row) => heap.values(row).len(),
        _ => return Err(call.mismatch()),
    } as i64))
}

/// Combines the elements that are not null. There is no result if there is none.
fn reduce(
    call: &mut Call<'_, '_>,
    mut combine: impl FnMut(Option<Value>, Value, &mut Context<'_>) -> Result<Value>,
) -> Result<Option<Value>> {
    let (list, mut result) = (call.list(0)?, None);
    for index in 0..call.context.heap.list(list).len() {
        match call.context.parse_json(call.context.heap.list(list)[index])? {
            Value::Null => {}
            element => result = Some(combine(result, element, call.context)?),
        }
    }
    Ok(result)
}

fn sum(call: &mut Call<'_, '_>) -> Result<Value> {
    let total = reduce(call, |total, element, context| match element {
        Value::Int(_) | Value::Decimal(_) | Value::Float(_) | Value::Duration(_) => {
            total.map_or(Ok(element), |total| Operator::Add.apply(total, element, context))
        }
        other => Err(mismatch("sum()", &[other])),
    })?;
    Ok(total.unwrap_or(Value::Int(0)))
}

fn extreme(call: &mut Call<'_, '_>, wanted: Ordering) -> Result<Value> {
    let found = reduce(call, |best, element, context| match best {
        Some(best) if order(element, best, context)? != wanted => Ok(best),
        _ => Ok(element),
    })?;
    Ok(found.unwrap_or_default())
}

fn join(call: &mut Call<'_, '_>) -> Result<Value> {
    let (list, separator) = (call.list(0)?, call.optional(1, Call::span)?.unwrap_or_default());
    call.context.check_size(call.arguments[0])?;
    call.context.new_text(|heap, out| {
        for (index, &element) in heap.list(list).iter().filter(|element| !matches!(element, Value::Null)).enumerate() {
            out.push_str(if index > 0 { heap.text(separator) } else { "" });
            write_text(element, heap, out);
            if out.len() > Expr::MAX_BYTES {
                return Err(too_large());
            }
        }
        Ok(())
    })
}

fn slice(call: &mut Call<'_, '_>) -> Result<Value> {
    let (list, start, end) = (call.list(0)?, call.position(1)?, call.position(2)?);
    if end < start {
        return Err(error("slice() ends before it starts"));
    }
    let length = call.context.heap.list(list).len();
    Ok(Value::List(list.part(start.min(length)..end.min(length))))
}

fn flatten(call: &mut Call<'_, '_>) -> Result<Value> {
    let list = call.list(0)?;
    call.context.new_list(|context| {
        for index in 0..context.heap.list(list).len() {
            match context.parse_json(context.heap.list(list)[index])? {
                Value::List(inner) => context.workspace.stack.extend(context.heap.list(inner)),
                element => context.workspace.stack.push(element),
            }
            context.charge(1)?;
        }
        Ok(())
    })
}

/// A copy of the list, as `change` leaves it.
fn rearrange(call: &mut Call<'_, '_>, change: impl FnOnce(&mut Vec<Value>, &mut Context<'_>)) -> Result<Value> {
    let mut elements = call.context.heap.list(call.list(0)?).to_vec();
    change(&mut elements, call.context);
    let list = call.context.heap.new_list(&elements);
    call.context.charge(elements.len() * 8).map(|()| list)
}

fn distinct(call: &mut Call<'_, '_>) -> Result<Value> {
    call.context.check_size(call.arguments[0])?;
    let mut seen = HashSet::new();
    rearrange(call, |elements, context| {
        elements.retain(|&element| {
            let mut json = String::new();
            let normal = exact(element).map_or(element, |number| Value::Decimal(number.normalize()));
            write_json(normal, context.heap, &mut json);
            seen.insert(json)
        });
    })
}

/// Nulls come last, as in SQL.
fn sort(call: &mut Call<'_, '_>) -> Result<Value> {
    // Across types a comparison may round or parse, and so is not a total order.
    reduce(call, |previous, element, context| {
        let previous = previous.unwrap_or(element);
        let are_alike = std::mem::discriminant(&previous) == std::mem::discriminant(&element);
        match are_alike || (exact(previous).is_some() && exact(element).is_some()) {
            true => order(previous, element, context).map(|_| element),
            false => Err(mismatch("sort()", &[previous, element])),
        }
    })?;
    call.context.check_size(call.arguments[0])?;
    rearrange(call, |elements, context| {
        for element in elements.iter_mut() {
            *element = context.parse_json(*element).unwrap_or_default();
        }
        elements.sort_by(|&left, &right| match (left, right) {
            (Value::Null, _) | (_, Value::Null) => matches!(left, Value::Null).cmp(&matches!(right, Value::Null)),
            (Value::Text(left), Value::Text(right)) => context.heap.text(left).cmp(context.heap.text(right)),
            _ => order(left, right, context).unwrap_or(Ordering::Equal),
        });
    })
}
