//! Finds the type of a column from its values. A type only ever widens, so that it holds all earlier values too.

use jiff::SignedDuration;
use tranche_model::{Decimal, Fault, Heap, Result, Row, Value, parse_infinity};

use crate::{
    contract::ColumnType,
    formats::{parquet::EPOCH, text::encoder::unwritable},
};

/// The type is stored as JSON, which is read back only to a depth of 128.
const MAX_DEPTH: usize = 24;
const MAX_STRUCT_FIELDS: usize = 1_000;

/// The type that holds both the earlier values and this one, unless that is `kind` itself.
pub(super) fn widen(kind: &ColumnType, value: Value, heap: &Heap, depth: usize) -> Result<Option<ColumnType>> {
    use ColumnType as Type;
    if depth > MAX_DEPTH {
        return Err(unwritable(format!("is nested more than {MAX_DEPTH} deep"))
            .with_remedy("Write it as text, with a `value` that calls toJson()"));
    }
    let starting_with = |first: Type| Ok(Some(widen(&first, value, heap, depth)?.unwrap_or(first)));
    Ok(match (kind, value) {
        (_, Value::Null) | (Type::Json, _) => None,
        (Type::Unknown, _) => return starting_with(narrowest(value, heap)),
        (Type::Elements(_), Value::List(_)) => return starting_with(Type::List(Box::new(kind.clone()))),
        (Type::Elements(element), _) => return starting_with((**element).clone()),
        (Type::Int32, Value::Int(number)) => i32::try_from(number).is_err().then_some(Type::Int64),
        (Type::Int32 | Type::Int64, Value::Decimal(_)) => {
            return starting_with(Type::Decimal { whole: 19, places: 0, is_declared: false });
        }
        (Type::Decimal { .. }, Value::Int(number)) => return widen(kind, Value::Decimal(number.into()), heap, depth),
        (&Type::Decimal { whole, places, .. }, Value::Decimal(number)) => wider_decimal(whole, places, number)?,
        (Type::Timestamp { .. }, Value::DateTime(local)) => wider_timestamp(kind, local.duration_since(EPOCH), false)?,
        (Type::Timestamp { .. }, Value::Timestamp(instant)) => wider_timestamp(kind, instant.unix(), true)?,
        (Type::List(element), Value::List(list)) => {
            widen_by_all(element, heap.list(list), heap, depth)?.map(|wider| Type::List(Box::new(wider)))
        }
        (Type::Map(key, element), Value::Row(row)) if heap.schema(row).key_type() == *key => {
            widen_by_all(element, heap.values(row), heap, depth)?.map(|wider| Type::Map(*key, Box::new(wider)))
        }
        (Type::Struct(fields), Value::Row(row)) => wider_struct(fields, row, heap, depth)?,
        (Type::Bool, Value::Bool(_))
        | (Type::Int64, Value::Int(_))
        | (Type::Float, Value::Float(_))
        | (Type::Date, Value::Date(_))
        | (Type::Text, Value::Text(_) | Value::Duration(_))
        | (Type::Bytes | Type::Uuid | Type::Time, Value::Text(_))
        | (Type::Bytes, Value::Bytes(_)) => None,
        _ => return Err(mismatch(kind, value, heap)),
    })
}

fn narrowest(value: Value, heap: &Heap) -> ColumnType {
    match value {
        Value::Null => ColumnType::Unknown,
        Value::Bool(_) => ColumnType::Bool,
        Value::Int(_) => ColumnType::Int64,
        Value::Decimal(_) => ColumnType::decimal(0),
        Value::Float(_) => ColumnType::Float,
        Value::Text(_) | Value::Duration(_) => ColumnType::Text,
        Value::Date(_) => ColumnType::Date,
        Value::DateTime(_) | Value::Timestamp(_) => ColumnType::timestamp(None),
        Value::Json(_) => ColumnType::Json,
        Value::Bytes(_) => ColumnType::Bytes,
        Value::List(_) => ColumnType::List(Box::default()),
        Value::Row(row) if heap.schema(row).has_data_keys() => {
            ColumnType::Map(heap.schema(row).key_type(), Box::default())
        }
        Value::Row(_) => ColumnType::Struct(Vec::new()),
    }
}

fn widen_by_all(kind: &ColumnType, values: &[Value], heap: &Heap, depth: usize) -> Result<Option<ColumnType>> {
    values.iter().try_fold(None, |wider: Option<ColumnType>, &value| {
        Ok(widen(wider.as_ref().unwrap_or(kind), value, heap, depth + 1)?.or(wider))
    })
}

/// How many digits a number has before its point.
#[inline]
pub(super) fn whole_digits(number: Decimal) -> u8 {
    let units = number.units().unsigned_abs();
    let exponent = u64::try_from(units).map_or_else(|_| units.checked_ilog10(), u64::checked_ilog10);
    exponent.map_or(0, |exponent| exponent as u8 + 1).saturating_sub(number.scale())
}

fn wider_decimal(whole: u8, places: u8, number: Decimal) -> Result<Option<ColumnType>> {
    let (most_whole, most_places) = (whole.max(whole_digits(number)), places.max(number.scale()));
    if most_whole + most_places > Decimal::MAX_DIGITS {
        return Err(too_many_digits());
    }
    let wider = ColumnType::Decimal { whole: most_whole, places: most_places, is_declared: false };
    Ok(((most_whole, most_places) != (whole, places)).then_some(wider))
}

fn too_many_digits() -> Fault {
    unwritable(format!("would need a Parquet column of more than {} digits", Decimal::MAX_DIGITS))
        .with_remedy("Give the writer's field a `value` with round() or string(), and raise `run`")
}

fn wider_timestamp(kind: &ColumnType, since: SignedDuration, is_own_instant: bool) -> Result<Option<ColumnType>> {
    let &ColumnType::Timestamp { is_instant, has_nanos, is_far } = kind else { return Ok(None) };
    if is_instant == Some(!is_own_instant) {
        let (own, others) = if is_own_instant { ("an", "none") } else { ("no", "one") };
        return Err(unwritable(format!("has {own} offset, and the other times in its Parquet column have {others}"))
            .with_remedy(
                "For instants in the job's `timeZone`, set `value: timestamp(decimal(item.FIELD))` and raise `run`",
            ));
    }
    let has_nanos = has_nanos || since.subsec_nanos() % 1_000 != 0;
    let is_far = is_far || i64::try_from(since.as_nanos()).is_err();
    if has_nanos && is_far {
        return Err(unwritable("would need a Parquet column with both nanoseconds and years outside 1678 to 2261")
            .with_remedy("Give the writer's field a `value` with string(), and raise `run`"));
    }
    Ok(Some(ColumnType::Timestamp { is_instant: Some(is_own_instant), has_nanos, is_far })
        .filter(|wider| wider != kind))
}

/// New fields go at the end, so that the packed records keep their meaning.
fn wider_struct(fields: &[(String, ColumnType)], row: Row, heap: &Heap, depth: usize) -> Result<Option<ColumnType>> {
    let mut wider = std::borrow::Cow::Borrowed(fields);
    for (slot, (name, &value)) in heap.schema(row).fields().iter().zip(heap.values(row)).enumerate() {
        let known = match wider.get(slot) {
            Some((known, _)) if known == name => Some(slot),
            _ => wider.iter().position(|(known, _)| known == name),
        };
        let index = known.unwrap_or_else(|| {
            wider.to_mut().push((name.clone(), ColumnType::Unknown));
            wider.len() - 1
        });
        if index == MAX_STRUCT_FIELDS {
            return Err(unwritable(format!("would need a Parquet struct of more than {MAX_STRUCT_FIELDS} fields"))
                .with_remedy("Give the writer's field a `value` with toJson(), and raise `run`"));
        }
        if let Some(kind) = widen(&wider[index].1, value, heap, depth + 1)? {
            wider.to_mut()[index].1 = kind;
        }
    }
    match wider {
        _ if wider.is_empty() => Err(unwritable("is an object without fields, which Parquet cannot hold")),
        std::borrow::Cow::Owned(fields) => Ok(Some(ColumnType::Struct(fields))),
        std::borrow::Cow::Borrowed(_) => Ok(None),
    }
}

#[cold]
fn mismatch(kind: &ColumnType, value: Value, heap: &Heap) -> Fault {
    match (kind, value) {
        (ColumnType::Decimal { .. }, Value::Json(_)) => too_many_digits(),
        (ColumnType::Decimal { .. }, Value::Float(number)) if !number.is_finite() => {
            unwritable("is NaN or infinite, which a Parquet decimal cannot be")
        }
        (ColumnType::Date | ColumnType::Timestamp { .. }, Value::Text(text))
            if parse_infinity(heap.text(text)).is_some() =>
        {
            unwritable("is infinite, which a Parquet date or timestamp cannot be")
                .with_remedy("Give the writer's field a `value` such as nullIf(item.FIELD, 'infinity')")
        }
        _ => unwritable(format!("is {}, and its Parquet column is {}", name(&narrowest(value, heap)), name(kind)))
            .with_remedy("Give the reader's field a `type`, or the writer's a `value` with string(), and raise `run`"),
    }
}

fn name(kind: &ColumnType) -> &'static str {
    match kind {
        ColumnType::Unknown => "null",
        ColumnType::Bool => "a bool",
        ColumnType::Int32 | ColumnType::Int64 => "an int",
        ColumnType::Float => "a float",
        ColumnType::Decimal { .. } => "a decimal",
        ColumnType::Text => "text",
        ColumnType::Json => "JSON",
        ColumnType::Bytes => "bytes",
        ColumnType::Uuid => "a UUID",
        ColumnType::Date => "a date",
        ColumnType::Time => "a time of day",
        ColumnType::Timestamp { .. } => "a timestamp",
        ColumnType::List(_) | ColumnType::Elements(_) => "a list",
        ColumnType::Struct(_) => "a struct",
        ColumnType::Map(..) => "a map",
    }
}
