//! Dates, timestamps and durations. An instant has its day and its time of day in the job's time zone.

use jiff::{SignedDuration, Span, Timestamp, civil::DateTime, fmt::strtime::BrokenDownTime, tz::TimeZone};

use super::{Call, Function, function};
use crate::{
    Expr, Instant, Result, Value,
    expr::{
        arithmetic::overflow,
        context::{error, too_large},
    },
};

pub(super) const FUNCTIONS: &[Function] = &[
    function("addDays", 2..=2, |call| shift(call, Span::new().try_days(call.int(1)?))),
    function("addMonths", 2..=2, |call| shift(call, Span::new().try_months(call.int(1)?))),
    function("format", 2..=3, format),
    function("year", 1..=1, |call| part(call, |local| local.year().into())),
    function("month", 1..=1, |call| part(call, |local| local.month().into())),
    function("day", 1..=1, |call| part(call, |local| local.day().into())),
    // CEL's own accessors, several of which count from 0.
    function("getFullYear", 1..=2, |call| part(call, |local| local.year().into())),
    function("getMonth", 1..=2, |call| part(call, |local| i64::from(local.month()) - 1)),
    function("getDate", 1..=2, |call| part(call, |local| local.day().into())),
    function("getDayOfMonth", 1..=2, |call| part(call, |local| i64::from(local.day()) - 1)),
    function("getDayOfWeek", 1..=2, |call| part(call, |local| local.weekday().to_sunday_zero_offset().into())),
    function("getDayOfYear", 1..=2, |call| part(call, |local| i64::from(local.day_of_year()) - 1)),
    function("getHours", 1..=2, |call| clock(call, |length| length.as_hours(), |local| local.hour().into())),
    function("getMinutes", 1..=2, |call| clock(call, |length| length.as_mins(), |local| local.minute().into())),
    function("getSeconds", 1..=2, |call| clock(call, |length| length.as_secs(), |local| local.second().into())),
    function("getMilliseconds", 1..=2, |call| {
        clock(call, |length| length.subsec_millis().into(), |local| local.millisecond().into())
    }),
];

/// What the clocks of a zone show at a date or a timestamp. Nothing for another type.
pub(super) fn local(moment: Value, zone: &TimeZone) -> Option<Result<DateTime>> {
    match moment {
        Value::Timestamp(instant) => Some(instant.local(zone).ok_or_else(overflow)),
        other => as_written(other).map(Ok),
    }
}

/// A date or a timestamp that has no offset.
fn as_written(moment: Value) -> Option<DateTime> {
    match moment {
        Value::Date(date) => Some(date.into()),
        Value::DateTime(local) => Some(local),
        _ => None,
    }
}

/// The instant of a timestamp, or that at which a day starts. Nothing for another type.
pub(super) fn instant(moment: Value, zone: &TimeZone) -> Option<Result<Instant>> {
    Some(match moment {
        Value::Timestamp(instant) => Ok(instant),
        Value::Date(date) => Instant::nearest(date.into(), zone).ok_or_else(overflow),
        Value::DateTime(local) => Instant::only(local, zone).ok_or_else(|| {
            error("a time without an offset is not exactly one instant in the job's `timeZone`")
                .with_detail(local.to_string())
        }),
        _ => return None,
    })
}

pub(in crate::expr) fn add(moment: Value, length: SignedDuration) -> Option<Result<Value>> {
    let sum = match moment {
        Value::Timestamp(instant) => {
            instant.unix().checked_add(length).and_then(Instant::from_unix).map(Value::Timestamp)
        }
        other => as_written(other)?.checked_add(length).ok().map(Value::DateTime),
    };
    Some(sum.ok_or_else(overflow))
}

/// The zone matters only if exactly one of the two has an offset.
pub(in crate::expr) fn difference(left: Value, right: Value, zone: &TimeZone) -> Option<Result<SignedDuration>> {
    if !matches!(left, Value::Timestamp(_)) && !matches!(right, Value::Timestamp(_)) {
        return Some(Ok(as_written(left)?.duration_since(as_written(right)?)));
    }
    let (left, right) = (instant(left, zone)?, instant(right, zone)?);
    Some(left.and_then(|left| Ok(left.unix() - right?.unix())))
}

pub(super) fn zone(name: &str) -> Result<TimeZone> {
    let fixed = || BrokenDownTime::parse("%:z", name).ok()?.offset().map(TimeZone::fixed);
    TimeZone::get(name).ok().or_else(fixed).ok_or_else(|| error("there is no such time zone").with_detail(name))
}

fn shift(call: &Call<'_, '_>, span: Result<Span, jiff::Error>) -> Result<Value> {
    let span = span.map_err(|_| overflow())?;
    let shifted = match call.arguments[0] {
        Value::Date(date) => date.checked_add(span).ok().map(Value::Date),
        Value::DateTime(local) => local.checked_add(span).ok().map(Value::DateTime),
        // In an hour that the clocks show twice, the way through their time would lose which one it is.
        moment @ Value::Timestamp(_) if span.is_zero() => Some(moment),
        Value::Timestamp(instant) => {
            let zone = &call.context.workspace.zone;
            let shifted = instant.local(zone).and_then(|local| local.checked_add(span).ok());
            shifted.and_then(|local| Instant::nearest(local, zone)).map(Value::Timestamp)
        }
        _ => return Err(call.mismatch()),
    };
    shifted.ok_or_else(overflow)
}

/// The first argument and the zone to see it in: the one that the argument at `index` names, or else the job's.
fn in_zone(call: &Call<'_, '_>, index: usize) -> Result<(Value, TimeZone)> {
    let of_job = &call.context.workspace.zone;
    match call.optional(index, |call, index| zone(call.text(index)?))? {
        None => Ok((call.arguments[0], of_job.clone())),
        Some(named) if matches!(call.arguments[0], Value::Date(_)) => Ok((call.arguments[0], named)),
        Some(named) => {
            Ok((Value::Timestamp(instant(call.arguments[0], of_job).ok_or_else(|| call.mismatch())??), named))
        }
    }
}

fn part(call: &Call<'_, '_>, get: fn(DateTime) -> i64) -> Result<Value> {
    let (moment, zone) = in_zone(call, 1)?;
    Ok(Value::Int(get(local(moment, &zone).ok_or_else(|| call.mismatch())??)))
}

fn clock(call: &Call<'_, '_>, of_duration: fn(SignedDuration) -> i64, of_time: fn(DateTime) -> i64) -> Result<Value> {
    match call.arguments {
        &[Value::Duration(length)] => Ok(Value::Int(of_duration(length))),
        _ => part(call, of_time),
    }
}

fn write(time: &BrokenDownTime, format: &str, out: &mut String) -> Result<()> {
    // One directive can ask for 255 characters.
    if format.len() > Expr::MAX_BYTES / 64 {
        return Err(too_large());
    }
    time.format(format, out).map_err(|cause| error("the format cannot write this value").with_detail(cause.to_string()))
}

pub(super) fn check_format(format: &str) -> Result<()> {
    if !format.contains('%') {
        return Err(error("the format has no directive").with_remedy("Write it as for strftime: '%Y-%m-%d'"));
    }
    write(&BrokenDownTime::from(&Timestamp::UNIX_EPOCH.to_zoned(TimeZone::UTC)), format, &mut String::new())
}

fn format(call: &mut Call<'_, '_>) -> Result<Value> {
    let ((moment, zone), format) = (in_zone(call, 2)?, call.span(1)?);
    let time = match moment {
        Value::Timestamp(instant) => instant.parts(&zone).ok_or_else(overflow)?,
        other => BrokenDownTime::from(as_written(other).ok_or_else(|| call.mismatch())?),
    };
    call.context.new_text(|heap, out| write(&time, heap.text(format), out))
}
