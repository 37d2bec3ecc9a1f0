//! Values as text and as JSON.

use std::fmt::Write;

use jiff::{SignedDuration, civil};

use crate::{Decimal, Heap, Value};

/// Appends a value's canonical text, which [`Converter::plain`](crate::Converter::plain) reads back. Null appends
/// nothing, and a list or a row is written as JSON.
pub fn write_text(value: Value, heap: &Heap, out: &mut String) {
    match value {
        Value::Null => {}
        Value::Text(span) | Value::Json(span) | Value::Bytes(span) => out.push_str(heap.text(span)),
        Value::Bool(holds) => out.push_str(if holds { "true" } else { "false" }),
        Value::Int(number) => out.push_str(itoa::Buffer::new().format(number)),
        Value::Decimal(number) => number.write(out),
        Value::Float(number) => write_float(number, out),
        Value::Date(date) => write_date(date, out),
        Value::DateTime(local) => write_local(local, out),
        Value::Timestamp(instant) => {
            let (local, offset) = instant.local_and_offset().expect("an instant is in range");
            write_local(local, out);
            match -offset.seconds() / 3600 {
                0 => out.push('Z'),
                hours => _ = write!(out, "-{hours:02}:00"),
            }
        }
        Value::Duration(length) => write_duration(length, out),
        Value::List(_) | Value::Row(_) => write_json(value, heap, out),
    }
}

/// Appends a value as JSON on one line. Numbers keep every digit. Dates, timestamps, bytes and floats that are not
/// finite become strings.
pub fn write_json(value: Value, heap: &Heap, out: &mut String) {
    write_json_with::<false>(value, heap, out);
}

/// As [`write_json`], with decimals as strings, since most JSON libraries would round a number through a float.
pub fn write_json_quoting_decimals(value: Value, heap: &Heap, out: &mut String) {
    write_json_with::<true>(value, heap, out);
}

fn write_json_with<const QUOTES_DECIMALS: bool>(value: Value, heap: &Heap, out: &mut String) {
    match value {
        Value::Null => out.push_str("null"),
        Value::Text(span) | Value::Bytes(span) => write_json_string(heap.text(span), out),
        // In valid JSON a line break is never inside a string.
        Value::Json(span) => out.extend(heap.text(span).split(['\n', '\r']).map(str::trim_ascii)),
        Value::Bool(_) | Value::Int(_) => write_text(value, heap, out),
        Value::Decimal(number) if !QUOTES_DECIMALS => number.write(out),
        Value::Float(number) if number.is_finite() => write_float(number, out),
        Value::Decimal(_)
        | Value::Float(_)
        | Value::Date(_)
        | Value::DateTime(_)
        | Value::Timestamp(_)
        | Value::Duration(_) => {
            out.push('"');
            write_text(value, heap, out);
            out.push('"');
        }
        Value::List(span) => {
            out.push('[');
            for (index, &element) in heap.list(span).iter().enumerate() {
                out.push_str(if index > 0 { "," } else { "" });
                write_json_with::<QUOTES_DECIMALS>(element, heap, out);
            }
            out.push(']');
        }
        Value::Row(row) => {
            out.push('{');
            for (index, (name, &field)) in heap.schema(row).fields().iter().zip(heap.values(row)).enumerate() {
                out.push_str(if index > 0 { "," } else { "" });
                write_json_string(name, out);
                out.push(':');
                write_json_with::<QUOTES_DECIMALS>(field, heap, out);
            }
            out.push('}');
        }
    }
}

/// Appends text as a JSON string, in its quotes.
pub fn write_json_string(mut text: &str, out: &mut String) {
    out.push('"');
    while let Some(at) = text.bytes().position(|byte| byte < b' ' || byte == b'"' || byte == b'\\') {
        out.push_str(&text[..at]);
        match text.as_bytes()[at] {
            b'\n' => out.push_str("\\n"),
            b'\r' => out.push_str("\\r"),
            b'\t' => out.push_str("\\t"),
            byte @ (b'"' | b'\\') => out.extend(['\\', char::from(byte)]),
            control => _ = write!(out, "\\u{control:04x}"),
        }
        text = &text[at + 1..];
    }
    out.push_str(text);
    out.push('"');
}

fn write_float(number: f64, out: &mut String) {
    let _ = match number.abs() {
        f64::INFINITY => out.write_str(if number > 0.0 { "Infinity" } else { "-Infinity" }),
        0.0 | 1e-5..1e16 => write!(out, "{number}"),
        _ => write!(out, "{number:e}"),
    };
}

/// PostgreSQL reads a sign on each part, but not one before the `P`.
fn write_duration(length: SignedDuration, out: &mut String) {
    let (hours, minutes) = (length.as_hours(), length.as_mins() % 60);
    let seconds = Decimal::new(length.as_nanos() % 60_000_000_000, 9).normalize();
    out.push_str("PT");
    for (count, unit) in [(hours.into(), 'H'), (minutes.into(), 'M'), (seconds, 'S')] {
        if count.units() != 0 || (unit == 'S' && length.is_zero()) {
            count.write(out);
            out.push(unit);
        }
    }
}

fn write_pair(number: i8, out: &mut String) {
    out.push(char::from(b'0' + number as u8 / 10));
    out.push(char::from(b'0' + number as u8 % 10));
}

fn write_date(date: civil::Date, out: &mut String) {
    if date.year() < 0 {
        return out.push_str(&date.to_string());
    }
    write_pair((date.year() / 100) as i8, out);
    write_pair((date.year() % 100) as i8, out);
    for part in [date.month(), date.day()] {
        out.push('-');
        write_pair(part, out);
    }
}

fn write_local(local: civil::DateTime, out: &mut String) {
    write_date(local.date(), out);
    for (separator, part) in [('T', local.hour()), (':', local.minute()), (':', local.second())] {
        out.push(separator);
        write_pair(part, out);
    }
    if local.subsec_nanosecond() != 0 {
        out.push('.');
        // The leading 1 keeps the zeros that follow it.
        out.push_str(itoa::Buffer::new().format(1_000_000_000 + local.subsec_nanosecond())[1..].trim_end_matches('0'));
    }
}
