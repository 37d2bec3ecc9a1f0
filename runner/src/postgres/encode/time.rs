//! Dates and times.

use jiff::{
    civil::{Date, DateTime, Time},
    tz::{AmbiguousOffset, TimeZone},
};
use tranche_model::{ErrorClass, Fault, FieldType, Heap, Result, Value, parse_infinity, write_text};

use super::{malformed, put, scalar, unfit, wrong_type};
use crate::postgres::types::{DAY_MICROS, EPOCH, Kind, PgType, Step, UNIX_TO_EPOCH};

#[inline]
pub(super) fn days(date: Date) -> i32 {
    (date.duration_since(EPOCH).as_secs() / 86_400) as i32
}

fn micros(to: &PgType, Step(step): Step, local: DateTime) -> Result<i64> {
    if local.subsec_nanosecond() % step != 0 {
        return Err(unfit(to, "is more precise than", &local));
    }
    Ok(local.duration_since(EPOCH.into()).as_micros() as i64)
}

/// Encodes a date or a timestamp, with or without an offset, as any of those.
pub(super) fn put_moment(to: &PgType, value: Value, zone: &TimeZone, out: &mut Vec<u8>) -> Result<()> {
    let local = match (value, &to.kind) {
        (Value::Timestamp(instant), &Kind::Timestamptz(Step(step))) => {
            let since_epoch = instant.unix() - UNIX_TO_EPOCH;
            if since_epoch.subsec_nanos() % step != 0 {
                return Err(unfit(to, "is more precise than", &as_text(value)));
            }
            put(out, (since_epoch.as_micros() as i64).to_be_bytes());
            return Ok(());
        }
        (Value::Timestamp(instant), _) => instant.local(zone).ok_or_else(|| {
            unfit(to, "is past the year 9999 in the job's `timeZone`, and so cannot be a", &as_text(value))
                .with_remedy("Use a timestamptz column, or another `timeZone`")
        })?,
        (Value::DateTime(local), _) => local,
        (Value::Date(date), _) => date.into(),
        _ => return Err(wrong_type(to, value)),
    };
    match to.kind {
        Kind::Date if local.time() == Time::midnight() => put(out, days(local.date()).to_be_bytes()),
        Kind::Date => return Err(unfit(to, "has a time of day, which would be lost in a", &local)),
        Kind::Timestamp(step) => put(out, micros(to, step, local)?.to_be_bytes()),
        Kind::Timestamptz(step) => match zone.to_ambiguous_timestamp(local).offset() {
            AmbiguousOffset::Unambiguous { offset } => {
                put(out, (micros(to, step, local)? - i64::from(offset.seconds()) * 1_000_000).to_be_bytes());
            }
            AmbiguousOffset::Gap { .. } => return Err(clock_change("skipped", zone, local)),
            AmbiguousOffset::Fold { .. } => return Err(clock_change("showed twice", zone, local)),
        },
        _ => return Err(wrong_type(to, value)),
    }
    Ok(())
}

/// Encodes the date or timestamp that a text spells.
pub(super) fn put_from_text(to: &PgType, text: &str, zone: &TimeZone, out: &mut Vec<u8>) -> Result<()> {
    match (parse_infinity(text).unwrap_or_default(), &to.kind) {
        ("infinity", Kind::Date) => put(out, i32::MAX.to_be_bytes()),
        ("-infinity", Kind::Date) => put(out, i32::MIN.to_be_bytes()),
        ("infinity", _) => put(out, i64::MAX.to_be_bytes()),
        ("-infinity", _) => put(out, i64::MIN.to_be_bytes()),
        _ => put_moment(to, scalar(to.field_type(), text)?, zone, out)?,
    }
    Ok(())
}

pub(super) fn put_time_of_day(to: &PgType, step: Step, text: &str, out: &mut Vec<u8>) -> Result<()> {
    let micros = match text.trim() {
        "24:00" | "24:00:00" => DAY_MICROS,
        time => {
            let parsed = on_first_day(time, |moment| scalar(FieldType::Timestamp, moment).ok());
            match parsed {
                Some(Value::DateTime(local)) => micros(to, step, local)?,
                Some(_) => return Err(unfit(to, "has an offset, which would be lost in a", text)),
                None => return Err(malformed("is not a time of day", text)),
            }
        }
    };
    put(out, micros.to_be_bytes());
    Ok(())
}

/// Puts PostgreSQL's first day before a time, so that it is read as in a timestamp.
fn on_first_day(time: &str, read: impl FnOnce(&str) -> Option<Value>) -> Option<Value> {
    const DAY: &[u8] = b"2000-01-01T";
    let mut buffer = [0; 64];
    let moment = buffer.get_mut(..DAY.len() + time.len())?;
    moment[..DAY.len()].copy_from_slice(DAY);
    moment[DAY.len()..].copy_from_slice(time.as_bytes());
    read(str::from_utf8(moment).ok()?)
}

/// Whether a number in the text has a digit other than zero after so many decimal places.
pub(super) fn has_more_places(text: &str, point: char, places: usize) -> bool {
    let is_too_fine = |rest: &str| rest.bytes().take_while(u8::is_ascii_digit).skip(places).any(|digit| digit != b'0');
    text.split(point).skip(1).any(is_too_fine)
}

/// Whether the text is the server's form of a day before the year 1 or after 9999.
pub(super) fn is_far_off(text: &str) -> bool {
    let year = text.split_once('-').map_or("", |(year, _)| year);
    year.bytes().all(|digit| digit.is_ascii_digit()) && (year.len() > 4 || year.len() == 4 && text.ends_with(" BC"))
}

/// Whether the text is the server's form of an instant from before standard time, as in `1800-01-01 00:00:00+00:53:28`.
pub(super) fn has_offset_seconds(text: &str) -> bool {
    text.find('-') == Some(4) && text.matches(':').count() == 4
}

#[cold]
fn as_text(moment: Value) -> String {
    let mut text = String::new();
    write_text(moment, &Heap::default(), &mut text);
    text
}

#[cold]
fn clock_change(what: &str, zone: &TimeZone, local: DateTime) -> Fault {
    let zone = zone.iana_name().unwrap_or("the job's zone");
    Fault::record(ErrorClass::DATA, format!("is a time that the clocks of {zone} {what}"))
        .with_remedy("Give the value its offset, or check the job's `timeZone`")
        .with_detail(local.to_string())
}
