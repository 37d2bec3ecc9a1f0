//! The one conversion from PostgreSQL to values. What no value can hold exactly becomes text.

use std::fmt::Write;

use jiff::{
    SignedDuration,
    civil::{DateTime, Time},
};
use tranche_model::{Decimal, ErrorClass, Fault, Heap, Instant, Result, Value, widen_float};
use uuid::Uuid;

use super::{
    tuple::{take, take_field},
    types::{DAY_MICROS, EPOCH, Kind, MAX_DIMENSIONS, PgType, UNIX_TO_EPOCH, numeric_sign},
};

/// Converts the binary form of a value that was selected as [`PgType::select`] says.
#[inline(always)]
pub(crate) fn decode(from: &PgType, bytes: &[u8], heap: &mut Heap) -> Result<Value> {
    try_decode(from, bytes, heap).ok_or_else(|| unreadable(from))
}

#[cold]
fn unreadable(from: &PgType) -> Fault {
    Fault::record(ErrorClass::DATA, format!("is a value of {} that cannot be read exactly", from.name))
        .with_remedy("Cast the column to text in the query")
}

#[inline(always)]
fn try_decode(from: &PgType, mut bytes: &[u8], heap: &mut Heap) -> Option<Value> {
    let bytes = &mut bytes;
    Some(match &from.kind {
        Kind::Bool => Value::Bool(take(bytes)? != [0]),
        Kind::Int2 => Value::Int(i16::from_be_bytes(take(bytes)?).into()),
        Kind::Int4 => Value::Int(i32::from_be_bytes(take(bytes)?).into()),
        Kind::Int8 => Value::Int(i64::from_be_bytes(take(bytes)?)),
        Kind::Float4 => Value::Float(widen_float(f32::from_be_bytes(take(bytes)?))),
        Kind::Float8 => Value::Float(f64::from_be_bytes(take(bytes)?)),
        Kind::Numeric(_) => numeric(bytes, heap)?,
        &Kind::Money { places, .. } => Value::Decimal(Decimal::new(i64::from_be_bytes(take(bytes)?).into(), places)),
        Kind::Text { .. } | Kind::Enum(_) | Kind::Other { .. } => heap.new_text(str::from_utf8(bytes).ok()?),
        Kind::Json => Value::Json(heap.store(str::from_utf8(bytes).ok()?.trim_ascii())),
        Kind::Jsonb => Value::Json(heap.store(str::from_utf8(bytes.get(1..)?).ok()?)),
        Kind::Date => match i32::from_be_bytes(take(bytes)?) {
            i32::MAX => heap.new_text("infinity"),
            i32::MIN => heap.new_text("-infinity"),
            days => Value::Date(EPOCH.checked_add(SignedDuration::from_hours(i64::from(days) * 24)).ok()?),
        },
        Kind::Timestamp(_) | Kind::Timestamptz(_) => timestamp(from, i64::from_be_bytes(take(bytes)?), heap)?,
        Kind::Time(_) => match i64::from_be_bytes(take(bytes)?) {
            DAY_MICROS => heap.new_text("24:00:00"),
            micros => printed(Time::midnight().checked_add(SignedDuration::from_micros(micros)).ok()?, heap),
        },
        Kind::Uuid => printed(Uuid::from_bytes(take(bytes)?), heap),
        // Expressions have always seen it as text, and `size` would give another result for bytes.
        Kind::Bytea => match heap.new_bytes(bytes) {
            Value::Bytes(text) => Value::Text(text),
            other => other,
        },
        Kind::Array(element) => array(element, bytes, heap)?,
    })
}

fn printed(value: impl std::fmt::Display, heap: &mut Heap) -> Value {
    Value::Text(heap.store_with(|out| _ = write!(out, "{value}")))
}

fn timestamp(from: &PgType, micros: i64, heap: &mut Heap) -> Option<Value> {
    let since_epoch = match micros {
        i64::MAX => return Some(heap.new_text("infinity")),
        i64::MIN => return Some(heap.new_text("-infinity")),
        _ => SignedDuration::from_micros(micros),
    };
    match from.kind {
        Kind::Timestamp(_) => DateTime::from(EPOCH).checked_add(since_epoch).ok().map(Value::DateTime),
        _ => Instant::from_unix(since_epoch + UNIX_TO_EPOCH).map(Value::Timestamp),
    }
}

/// A number with more digits than a decimal holds stays as JSON writes it.
#[inline(always)]
fn numeric(bytes: &mut &[u8], heap: &mut Heap) -> Option<Value> {
    let mut word = || take(bytes).map(u16::from_be_bytes);
    let (_, weight, sign, scale) = (word()?, i32::from(word()? as i16), word()?, i32::from(word()?));
    match sign {
        numeric_sign::NAN => return Some(Value::Float(f64::NAN)),
        numeric_sign::INFINITY => return Some(Value::Float(f64::INFINITY)),
        numeric_sign::MINUS_INFINITY => return Some(Value::Float(f64::NEG_INFINITY)),
        _ => {}
    }
    let (groups, _) = bytes.as_chunks();
    let group = |power: i32| {
        let group = usize::try_from(weight - power).ok().and_then(|index| groups.get(index));
        group.map_or(0, |&group| u16::from_be_bytes(group))
    };
    let (is_negative, fraction_groups) = (sign == numeric_sign::MINUS, (scale + 3) / 4);
    let powers = (-fraction_groups..=weight.max(0)).rev();
    let padding = fraction_groups * 4 - scale;
    if weight.max(0) + fraction_groups < 4 {
        let units = powers.fold(0, |units, power| units * 10_000 + i64::from(group(power))) / 10i64.pow(padding as u32);
        return Some(Value::Decimal(Decimal::new(if is_negative { -units } else { units }.into(), scale as u8)));
    }
    let text = heap.store_with(|out| {
        out.push_str(if is_negative { "-" } else { "" });
        for power in powers {
            let width = if power == weight.max(0) { 1 } else { 4 };
            let _ = write!(out, "{}{:0width$}", if power == -1 { "." } else { "" }, group(power));
        }
        out.truncate(out.len() - padding as usize);
    });
    let exact = heap.text(text).parse::<Decimal>().ok().filter(|number| i32::from(number.scale()) == scale);
    Some(exact.map_or(Value::Json(text), Value::Decimal))
}

/// An array whose subscripts do not start at 1 is not a list.
#[inline(never)]
fn array(element: &PgType, bytes: &mut &[u8], heap: &mut Heap) -> Option<Value> {
    let mut word = || take(bytes).map(u32::from_be_bytes);
    let (dimensions, _has_nulls, _element_type) = (word()? as usize, word()?, word()?);
    let mut lengths = [0; MAX_DIMENSIONS];
    for length in lengths.get_mut(..dimensions)? {
        *length = word()?;
        word().filter(|&first_subscript| first_subscript == 1)?;
    }
    list(element, &lengths[..dimensions.max(1)], bytes, heap)
}

fn list(element: &PgType, lengths: &[u32], bytes: &mut &[u8], heap: &mut Heap) -> Option<Value> {
    let Some((&length, inner)) = lengths.split_first() else {
        return take_field(bytes)?.map_or(Some(Value::Null), |field| try_decode(element, field, heap));
    };
    let elements: Option<Vec<_>> = (0..length).map(|_| list(element, inner, bytes, heap)).collect();
    Some(heap.new_list(&elements?))
}
