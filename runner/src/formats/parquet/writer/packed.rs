//! A value as it waits in the spool: a tag, and then nearly what Parquet will store. A spool outlasts a restart, so a
//! tag never changes its meaning.

use jiff::{SignedDuration, civil::Time};
use tranche_model::{
    Decimal, FieldType, Heap, NOT_BYTES, Result, Value, pack_bytes, pack_with, parse_bytes, unpack_array, unpack_bytes,
    write_json, write_text,
};
use uuid::Uuid;

use super::types::whole_digits;
use crate::{
    contract::ColumnType,
    formats::{
        parquet::{DAY_SECONDS, EPOCH},
        text::encoder::unwritable,
    },
};

const NULL: u8 = b'n';
const SHORT: u8 = b's';
const LONG: u8 = b'l';
const DECIMAL: u8 = b'd';
const WIDE_DECIMAL: u8 = b'D';
const FLOAT: u8 = b'f';
const MOMENT: u8 = b'm';
const BYTES: u8 = b'b';
const GROUP: u8 = b'g';

pub(super) enum Packed<'a> {
    Null,
    /// Also a bool, days since 1970, or microseconds since midnight.
    Int(i64),
    Decimal(Decimal),
    Float(f64),
    /// Since 1970.
    Moment(SignedDuration),
    Bytes(&'a [u8]),
    /// So many elements, fields or entries follow.
    Group(u32),
}

/// Takes a value off the start of `from`.
#[inline(always)]
pub(super) fn unpack<'a>(from: &mut &'a [u8]) -> Option<Packed<'a>> {
    let long = |from: &mut &[u8]| unpack_array(from).map(i64::from_le_bytes);
    let short = |from: &mut &[u8]| unpack_array(from).map(i32::from_le_bytes);
    Some(match *from.split_off_first()? {
        NULL => Packed::Null,
        SHORT => Packed::Int(short(from)?.into()),
        LONG => Packed::Int(long(from)?),
        DECIMAL => Packed::Decimal(Decimal::new(long(from)?.into(), *from.split_off_first()?)),
        WIDE_DECIMAL => {
            Packed::Decimal(Decimal::new(i128::from_le_bytes(unpack_array(from)?), *from.split_off_first()?))
        }
        FLOAT => Packed::Float(f64::from_le_bytes(unpack_array(from)?)),
        MOMENT => Packed::Moment(SignedDuration::new(long(from)?, short(from)?)),
        BYTES => Packed::Bytes(unpack_bytes(from)?),
        GROUP => Packed::Group(u32::from_le_bytes(unpack_array(from)?)),
        _ => return None,
    })
}

/// Appends a value if it is quick to see that the type holds it.
#[inline(always)]
pub(super) fn pack_if_usual(kind: &ColumnType, value: Value, heap: &Heap, out: &mut Vec<u8>) -> bool {
    match (kind, value) {
        (_, Value::Null) => out.push(NULL),
        (ColumnType::Bool, Value::Bool(holds)) => put_int(holds.into(), out),
        (ColumnType::Int64, Value::Int(number)) => put_int(number, out),
        (ColumnType::Int32, Value::Int(number)) if i32::try_from(number).is_ok() => put_int(number, out),
        (ColumnType::Float, Value::Float(number)) => put(FLOAT, number.to_le_bytes(), out),
        (ColumnType::Text, Value::Text(text)) => put_bytes(heap.text(text).as_bytes(), out),
        (ColumnType::Date, Value::Date(day)) => put_int(day.duration_since(EPOCH.date()).as_secs() / DAY_SECONDS, out),
        (&ColumnType::Decimal { whole, places, .. }, Value::Decimal(number))
            if number.scale() <= places && whole_digits(number) <= whole =>
        {
            match i64::try_from(number.units()) {
                Ok(units) => put(DECIMAL, units.to_le_bytes(), out),
                Err(_) => put(WIDE_DECIMAL, number.units().to_le_bytes(), out),
            }
            out.push(number.scale());
        }
        _ => return false,
    }
    true
}

/// Appends a value for which the type has been widened.
pub(super) fn pack(kind: &ColumnType, value: Value, heap: &Heap, out: &mut Vec<u8>) -> Result<()> {
    if pack_if_usual(kind, value, heap, out) {
        return Ok(());
    }
    let put_written = |write: fn(Value, &Heap, &mut String), out: &mut Vec<u8>| {
        let mut text = String::new();
        write(value, heap, &mut text);
        put_bytes(text.as_bytes(), out);
    };
    match (kind, value) {
        (ColumnType::Json, Value::Json(json)) => put_bytes(heap.text(json).as_bytes(), out),
        (ColumnType::Json, _) => put_written(write_json, out),
        (ColumnType::Bytes, Value::Text(text) | Value::Bytes(text)) => {
            out.push(BYTES);
            pack_with(out, |out| parse_bytes(heap.text(text), out)).ok_or_else(|| unwritable(NOT_BYTES))?;
        }
        (ColumnType::Uuid, Value::Text(text)) => {
            put_bytes(Uuid::try_parse(heap.text(text)).map_err(|_| unwritable("is not a UUID"))?.as_bytes(), out);
        }
        (ColumnType::Time, Value::Text(text)) => {
            let time: Time = heap.text(text).parse().map_err(|_| unwritable("is not a time of day before 24:00"))?;
            put_int(time.duration_since(Time::midnight()).as_micros() as i64, out);
        }
        (_, Value::Int(number)) => put_int(number, out),
        (_, Value::DateTime(local)) => put_moment(local.duration_since(EPOCH), out),
        (_, Value::Timestamp(instant)) => put_moment(instant.unix(), out),
        (ColumnType::List(element), Value::List(list)) => {
            put_count(heap.list(list).len(), out);
            heap.list(list).iter().try_for_each(|&value| pack(element, value, heap, out))?;
        }
        (ColumnType::Struct(fields), Value::Row(row)) => {
            put_count(fields.len(), out);
            for (name, kind) in fields {
                let slot = heap.schema(row).exact_slot(name);
                pack(kind, slot.map_or(Value::Null, |slot| heap.values(row)[slot]), heap, out)?;
            }
        }
        (ColumnType::Map(key_type, element), Value::Row(row)) => {
            put_count(heap.values(row).len(), out);
            for (key, &value) in heap.schema(row).fields().iter().zip(heap.values(row)) {
                match key_type {
                    FieldType::Int => put_int(key.parse().expect("an int key is kept as its text"), out),
                    FieldType::Bool => put_int((key == "true").into(), out),
                    _ => put_bytes(key.as_bytes(), out),
                }
                pack(element, value, heap, out)?;
            }
        }
        _ => put_written(write_text, out),
    }
    Ok(())
}

#[inline(always)]
fn put<const LENGTH: usize>(tag: u8, bytes: [u8; LENGTH], out: &mut Vec<u8>) {
    out.push(tag);
    out.extend_from_slice(&bytes);
}

#[inline(always)]
fn put_int(number: i64, out: &mut Vec<u8>) {
    match i32::try_from(number) {
        Ok(short) => put(SHORT, short.to_le_bytes(), out),
        Err(_) => put(LONG, number.to_le_bytes(), out),
    }
}

#[inline(always)]
fn put_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    out.push(BYTES);
    pack_bytes(bytes, out);
}

fn put_count(count: usize, out: &mut Vec<u8>) {
    put(GROUP, (count as u32).to_le_bytes(), out);
}

fn put_moment(since: SignedDuration, out: &mut Vec<u8>) {
    put(MOMENT, since.as_secs().to_le_bytes(), out);
    out.extend_from_slice(&since.subsec_nanos().to_le_bytes());
}
