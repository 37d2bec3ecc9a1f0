//! From what a leaf stores to a value.

use ethnum::I256;
use jiff::{SignedDuration, civil::Time};
use parquet::{
    basic::{ConvertedType as Converted, LogicalType as Logical, TimeUnit, Type as Physical},
    schema::types::ColumnDescriptor,
};
use tranche_model::{Decimal, ErrorClass, Fault, Heap, Instant, Value, widen_float};
use uuid::Uuid;

use crate::formats::parquet::{DAY_SECONDS, EPOCH};

const JULIAN_DAY_OF_EPOCH: i64 = 2_440_588;
const DECIMAL_LIMIT: u128 = 10_u128.pow(Decimal::MAX_DIGITS as u32);
/// The digits of the widest decimal that Arrow has.
const MAX_SCALE: i32 = 76;

#[derive(Clone, Copy)]
pub(super) enum Stored<'a> {
    Bool(bool),
    Int32(i32),
    Int64(i64),
    /// The nanoseconds of the day in two words, and the Julian day.
    Int96([u32; 3]),
    Float(f32),
    Double(f64),
    Bytes(&'a [u8]),
}

/// What a leaf's values stand for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Meaning {
    Bool,
    Int,
    Unsigned,
    Float,
    Decimal { scale: u8 },
    Date,
    Time { per_second: i64 },
    Timestamp { per_second: i64, is_instant: bool },
    Int96,
    Interval,
    Text,
    Json,
    Uuid,
    Bytes,
}

/// A value that has no exact form.
pub(super) struct Unreadable {
    pub fault: Fault,
    /// What a skipped record shows in its place.
    pub shown: Value,
}

impl Meaning {
    pub(super) fn of(column: &ColumnDescriptor) -> Self {
        let per_second = |unit: &TimeUnit| match unit {
            TimeUnit::MILLIS => 1_000,
            TimeUnit::MICROS => 1_000_000,
            TimeUnit::NANOS => 1_000_000_000,
        };
        // The library gives a column the older annotation that matches its newer one.
        match (column.logical_type_ref(), column.converted_type(), column.physical_type()) {
            (Some(Logical::Timestamp(time)), ..) => {
                Self::Timestamp { per_second: per_second(&time.unit), is_instant: time.is_adjusted_to_u_t_c }
            }
            (Some(Logical::Time(time)), ..) => Self::Time { per_second: per_second(&time.unit) },
            (Some(Logical::Uuid), ..) => Self::Uuid,
            (Some(Logical::Float16), ..) | (.., Physical::FLOAT | Physical::DOUBLE) => Self::Float,
            (_, Converted::TIMESTAMP_MILLIS, _) => Self::Timestamp { per_second: 1_000, is_instant: true },
            (_, Converted::TIMESTAMP_MICROS, _) => Self::Timestamp { per_second: 1_000_000, is_instant: true },
            (_, Converted::TIME_MILLIS, _) => Self::Time { per_second: 1_000 },
            (_, Converted::TIME_MICROS, _) => Self::Time { per_second: 1_000_000 },
            (_, Converted::DECIMAL, _) => Self::Decimal { scale: column.type_scale().clamp(0, MAX_SCALE + 1) as u8 },
            (_, Converted::DATE, _) => Self::Date,
            (_, Converted::UINT_32 | Converted::UINT_64, _) => Self::Unsigned,
            (_, Converted::UTF8 | Converted::ENUM, _) => Self::Text,
            (_, Converted::JSON, _) => Self::Json,
            (_, Converted::INTERVAL, _) => Self::Interval,
            (.., Physical::BOOLEAN) => Self::Bool,
            (.., Physical::INT32 | Physical::INT64) => Self::Int,
            (.., Physical::INT96) => Self::Int96,
            _ => Self::Bytes,
        }
    }

    #[inline(always)]
    pub(super) fn value(self, stored: Stored<'_>, heap: &mut Heap) -> Result<Value, Unreadable> {
        let number = match (stored, self) {
            (Stored::Bool(holds), _) => return Ok(Value::Bool(holds)),
            (Stored::Float(number), _) => return Ok(Value::Float(widen_float(number))),
            (Stored::Double(number), _) => return Ok(Value::Float(number)),
            (Stored::Bytes(bytes), Self::Text) if let Ok(text) = str::from_utf8(bytes) => {
                return Ok(heap.new_text(text));
            }
            (Stored::Bytes(bytes), _) => return self.of_bytes(bytes, heap),
            (Stored::Int96(words), _) => return of_int96(words, heap),
            (Stored::Int32(number), Self::Unsigned) => (number as u32).into(),
            (Stored::Int32(number), _) => number.into(),
            (Stored::Int64(number), _) => number,
        };
        let value = match self {
            Self::Unsigned if number < 0 => Some(Value::Decimal(Decimal::new((number as u64).into(), 0))),
            Self::Decimal { scale } => Some(Value::Decimal(Decimal::new(number.into(), scale))),
            Self::Date => {
                EPOCH.date().checked_add(SignedDuration::from_secs(number * DAY_SECONDS)).ok().map(Value::Date)
            }
            Self::Time { per_second } => {
                let time = Time::midnight().checked_add(duration(number, per_second));
                let text = time.map(|time| time.to_string()).ok();
                let text = text.or_else(|| (number == DAY_SECONDS * per_second).then(|| "24:00:00".to_owned()));
                return text
                    .map(|text| heap.new_text(&text))
                    .ok_or_else(|| bad("is not a time of day", Value::Int(number)));
            }
            Self::Timestamp { per_second, is_instant: true } => {
                Instant::from_unix(duration(number, per_second)).map(Value::Timestamp)
            }
            Self::Timestamp { per_second, .. } => {
                EPOCH.checked_add(duration(number, per_second)).ok().map(Value::DateTime)
            }
            _ => Some(Value::Int(number)),
        };
        value.ok_or_else(|| out_of_range(Value::Int(number)))
    }

    fn of_bytes(self, bytes: &[u8], heap: &mut Heap) -> Result<Value, Unreadable> {
        Ok(match (self, bytes) {
            (Self::Decimal { scale }, _) => {
                return decimal(bytes, scale, heap)
                    .ok_or_else(|| bad("is not a decimal of up to 76 digits", heap.new_bytes(bytes)));
            }
            (Self::Text | Self::Json, _) => match str::from_utf8(bytes) {
                Ok(json) if serde_json::from_str::<serde::de::IgnoredAny>(json).is_ok() => {
                    Value::Json(heap.store(json.trim_ascii()))
                }
                Ok(text) => return Err(bad("is not valid JSON", heap.new_text(text))),
                Err(_) => {
                    let fault = Fault::record(ErrorClass::PARSE_ENCODING, "is marked as text, but is not valid UTF-8");
                    return Err(Unreadable { fault, shown: heap.new_bytes(bytes) });
                }
            },
            (Self::Uuid, _) if let Ok(uuid) = Uuid::from_slice(bytes) => {
                heap.new_text(uuid.hyphenated().encode_lower(&mut Uuid::encode_buffer()))
            }
            (Self::Float, &[low, high]) => Value::Float(half_float(u16::from_le_bytes([low, high]))),
            (Self::Interval, _) if let (&[months, days, millis], []) = bytes.as_chunks() => {
                let [months, days, millis] = [months, days, millis].map(u32::from_le_bytes);
                heap.new_text(&format!("P{months}M{days}DT{}S", Decimal::new(millis.into(), 3).normalize()))
            }
            _ => heap.new_bytes(bytes),
        })
    }
}

#[inline(always)]
fn duration(count: i64, per_second: i64) -> SignedDuration {
    SignedDuration::new(count / per_second, (count % per_second * (1_000_000_000 / per_second)) as i32)
}

/// The library counts these in 64 bits, which overflow outside the years 1678 to 2261.
fn of_int96(words: [u32; 3], heap: &mut Heap) -> Result<Value, Unreadable> {
    let (nanos, day) = (i64::from(words[1]) << 32 | i64::from(words[0]), i64::from(words[2] as i32));
    let since =
        SignedDuration::from_secs((day - JULIAN_DAY_OF_EPOCH) * DAY_SECONDS) + SignedDuration::from_nanos(nanos);
    let unreadable = |_| out_of_range(heap.new_text(&format!("Julian day {day} and {nanos} nanoseconds")));
    EPOCH.checked_add(since).map(Value::DateTime).map_err(unreadable)
}

/// A number with more digits than a decimal holds stays as JSON writes it, as one of a query does.
fn decimal(bytes: &[u8], scale: u8, heap: &mut Heap) -> Option<Value> {
    let mut wide = [if *bytes.first()? < 128 { 0 } else { 255 }; 32];
    wide[32_usize.checked_sub(bytes.len())?..].copy_from_slice(bytes);
    let units = I256::from_be_bytes(wide);
    if let Ok(units) = i128::try_from(units)
        && units.unsigned_abs() < DECIMAL_LIMIT
        && scale <= Decimal::MAX_DIGITS
    {
        return Some(Value::Decimal(Decimal::new(units, scale)));
    }
    let places = Some(usize::from(scale)).filter(|_| i32::from(scale) <= MAX_SCALE)?;
    let digits = format!("{:0>width$}", units.unsigned_abs().to_string(), width = places + 1);
    let (whole, fraction) = digits.split_at(digits.len() - places);
    let (sign, point) = (if units < 0 { "-" } else { "" }, if places > 0 { "." } else { "" });
    Some(Value::Json(heap.store(&[sign, whole, point, fraction].concat())))
}

fn half_float(bits: u16) -> f64 {
    let (exponent, fraction) = (i32::from(bits >> 10 & 31), f64::from(bits & 1_023));
    let magnitude = match exponent {
        0 => fraction * 2_f64.powi(-24),
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        _ => (1_024.0 + fraction) * 2_f64.powi(exponent - 25),
    };
    if bits >> 15 == 1 { -magnitude } else { magnitude }
}

#[cold]
pub(super) fn bad(message: &str, shown: Value) -> Unreadable {
    Unreadable { fault: Fault::record(ErrorClass::PARSE_VALUE, message), shown }
}

#[cold]
fn out_of_range(shown: Value) -> Unreadable {
    bad("is outside the years -9999 to 9999", shown)
}
