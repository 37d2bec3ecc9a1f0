//! A field's `format`, `places`, `impliedDecimals` and `decimalSeparator`.

use jiff::{fmt::strtime::BrokenDownTime, tz::TimeZone};
use tranche_crds::OutputField;
use tranche_model::{Converter, Decimal, ErrorClass, FieldType, Heap, Result, Value, refuse_ambiguous_point};

use super::encoder::unwritable;

/// The value to write in place of this one.
pub(crate) fn format_value(
    value: Value,
    field: &OutputField,
    zone: &TimeZone,
    heap: &mut Heap,
    scratch: &mut String,
) -> Result<Value> {
    let value = match value {
        Value::Null => return Ok(value),
        // A file that is read without `fields` gives only text.
        Value::Text(span) => {
            let kind = if field.is_numeric() { FieldType::Decimal } else { FieldType::Timestamp };
            if field.is_numeric() {
                refuse_ambiguous_point(span, heap)?;
            }
            heap.text(span).clone_into(scratch);
            Converter::plain(kind).parse(scratch, heap).map_err(|fault| {
                fault.with_class(ErrorClass::DATA).with_remedy("Give the reader's field a `type` and its format")
            })?
        }
        _ => value,
    };
    scratch.clear();
    if let Some(format) = &field.format {
        write_time(value, format, zone, scratch)?;
        return Ok(heap.new_text(scratch));
    }
    let number = rescaled(value, field.places.or(field.implied_decimals))?;
    Ok(match (field.implied_decimals, field.decimal_separator) {
        (Some(_), _) => Value::Decimal(Decimal::new(number.units(), 0)),
        (None, None) => Value::Decimal(number),
        (None, Some(mark)) => {
            number.write(scratch);
            Value::Text(heap.store_with(|out| out.extend(scratch.chars().map(|c| if c == '.' { mark } else { c }))))
        }
    })
}

fn rescaled(value: Value, places: Option<u8>) -> Result<Decimal> {
    let number = match value {
        Value::Int(whole) => Some(whole.into()),
        Value::Decimal(number) => Some(number),
        Value::Float(float) => Decimal::from_f64(float),
        _ => None,
    };
    let number = number.ok_or_else(|| unwritable("is not a number of up to 38 digits"))?;
    let Some(places) = places else { return Ok(number) };
    number.rescale(places).ok_or_else(|| {
        unwritable(format!("cannot be written with {places} decimal places"))
            .with_remedy(format!("To round it, give the field a `value` with round({places})"))
    })
}

fn write_time(value: Value, format: &str, zone: &TimeZone, out: &mut String) -> Result<()> {
    let time = match value {
        Value::Date(day) => BrokenDownTime::from(day.at(0, 0, 0, 0)),
        Value::DateTime(local) => BrokenDownTime::from(local),
        Value::Timestamp(instant) => {
            instant.parts(zone).ok_or_else(|| unwritable("is past the year 9999 in the job's `timeZone`"))?
        }
        _ => return Err(unwritable("has a `format`, but is not a date or a timestamp")),
    };
    time.format(format, out).map_err(|_| unwritable(format!("cannot be written in the format `{format}`")))
}
