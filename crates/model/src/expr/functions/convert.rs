//! Conversions between types. None of them rounds.

use jiff::SignedDuration;

use super::{Call, Function, bytes, function, time};
use crate::{
    Converter, Decimal, ErrorClass, Fault, FieldType, Heap, Instant, Result, Span, TextFormat, Value,
    expr::{
        arithmetic::{self, overflow},
        compare::equal,
        context::{Context, error, type_name},
    },
    refuse_ambiguous_point, with_number_remedy, write_json, write_text,
};

pub(super) const FUNCTIONS: &[Function] = &[
    function("int", 1..=1, int),
    function("decimal", 1..=2, |call| decimal(call).map(Value::Decimal)),
    function("double", 1..=1, float),
    function("float", 1..=1, float),
    function("bool", 1..=1, boolean),
    function("string", 1..=2, |call| match call.arguments {
        [_] => written(call, write_text),
        _ => bytes::to_text(call),
    }),
    function("bytes", 1..=2, bytes::from_text),
    function("toJson", 1..=1, |call| written(call, write_json)),
    function("json", 1..=1, |call| {
        convert_text(call.span(0)?, FieldType::Json, call.context).and_then(|json| call.context.parse_json(json))
    }),
    function("date", 1..=2, date),
    function("timestamp", 1..=2, timestamp),
    function("duration", 1..=1, duration),
    function("dyn", 1..=1, |call| Ok(call.arguments[0])),
    function("type", 1..=1, |call| Ok(call.context.heap.new_text(type_name(call.arguments[0])))),
    function("abs", 1..=1, |call| arithmetic::abs(call.arguments[0])),
    function("nullIf", 2..=2, |call| {
        Ok(if equal(call.arguments[0], call.arguments[1], call.context)? { Value::Null } else { call.arguments[0] })
    }),
];

/// Reads text as a field of that type would be read.
pub(in crate::expr) fn convert_text(text: Span, kind: FieldType, context: &mut Context<'_>) -> Result<Value> {
    convert_with(&Converter::plain(kind), text, context)
}

/// One converter for all of a call's items, so that it notices when their separators disagree.
fn number(text: Span, kind: FieldType, call: &mut Call<'_, '_>) -> Result<Value> {
    let converter =
        match (call.optional(1, Call::span)?.map(|mark| call.context.heap.text(mark)), &mut call.cache.converter) {
            (Some(mark), Some((known, converter))) if known == mark => converter,
            (Some(mark), stale) => &mut stale.insert((mark.to_owned(), decimal_converter(mark)?)).1,
            (None, cache) => {
                refuse_ambiguous_point(text, call.context.heap).map_err(as_text_error)?;
                &mut cache.get_or_insert_with(|| (String::new(), Converter::plain(kind))).1
            }
        };
    convert_with(converter, text, call.context)
}

pub(super) fn decimal_converter(mark: &str) -> Result<Converter> {
    if !matches!(mark, "," | ".") {
        return Err(error("the decimal separator must be ',' or '.'").with_detail(mark));
    }
    Converter::new(FieldType::Decimal, TextFormat { decimal_separator: mark.chars().next(), ..TextFormat::default() })
}

fn as_text_error(fault: Fault) -> Fault {
    fault.with_class(ErrorClass::EXPRESSION).at("the text")
}

fn convert_with(converter: &Converter, span: Span, context: &mut Context<'_>) -> Result<Value> {
    context.charge_for(Value::Text(span))?;
    let text = &mut context.workspace.text;
    text.clear();
    text.push_str(context.heap.text(span));
    converter.parse(text, context.heap).map_err(|fault| {
        // The converter's remedies are settings of a field.
        let fault = as_text_error(fault);
        match fault.remedy.as_deref().unwrap_or_default() {
            remedy if remedy.contains("`format`") => fault.with_remedy("Pass a format, as in date(text, '%d/%m/%Y')"),
            remedy if remedy.contains("the type decimal") => fault.with_remedy("Use decimal(), and round() if need be"),
            _ => with_number_remedy(fault),
        }
    })
}

pub(super) fn converter(kind: FieldType, format: &str) -> Result<Converter> {
    Converter::new(kind, TextFormat { format: Some(format.to_owned()), ..TextFormat::default() }).map_err(|fault| {
        fault.remedy.iter().fold(error("the format cannot read a date").with_detail(format), Fault::with_remedy)
    })
}

fn decimal(call: &mut Call<'_, '_>) -> Result<Decimal> {
    let value = match call.arguments[0] {
        Value::Text(text) => number(text, FieldType::Decimal, call)?,
        other => other,
    };
    let seconds = |nanoseconds| Decimal::new(nanoseconds, 9).normalize();
    match value {
        Value::Float(float) => Decimal::from_f64(float).ok_or_else(overflow),
        Value::Duration(length) => Ok(seconds(length.as_nanos())),
        Value::Timestamp(_) | Value::DateTime(_) => {
            let instant = time::instant(value, &call.context.workspace.zone).ok_or_else(|| call.mismatch())??;
            Ok(seconds(instant.unix().as_nanos()))
        }
        other => arithmetic::exact(other).ok_or_else(|| call.mismatch()),
    }
}

fn int(call: &mut Call<'_, '_>) -> Result<Value> {
    match call.arguments[0] {
        Value::Text(text) => convert_text(text, FieldType::Int, call.context),
        Value::Bool(holds) => Ok(Value::Int(holds.into())),
        _ => {
            let has_fraction = || error("int() would lose a fraction").with_remedy("Use round(), floor() or trunc()");
            decimal(call)?.rescale(0).ok_or_else(has_fraction)?.to_i64().map(Value::Int).ok_or_else(overflow)
        }
    }
}

fn float(call: &mut Call<'_, '_>) -> Result<Value> {
    match call.arguments[0] {
        Value::Text(text) => number(text, FieldType::Float, call),
        other => arithmetic::float(other).map(Value::Float).ok_or_else(|| call.mismatch()),
    }
}

fn boolean(call: &mut Call<'_, '_>) -> Result<Value> {
    match call.arguments[0] {
        Value::Text(text) => convert_text(text, FieldType::Bool, call.context),
        Value::Int(number @ (0 | 1)) => Ok(Value::Bool(number == 1)),
        Value::Int(_) => Err(error("bool() takes no int but 0 and 1")),
        holds @ Value::Bool(_) => Ok(holds),
        _ => Err(call.mismatch()),
    }
}

fn written(call: &mut Call<'_, '_>, write: fn(Value, &Heap, &mut String)) -> Result<Value> {
    let value = call.context.check_size(call.arguments[0])?;
    call.context.new_text(|heap, out| {
        write(value, heap, out);
        Ok(())
    })
}

/// The first argument, read with the format in the second if it is text.
fn moment(call: &mut Call<'_, '_>) -> Result<Value> {
    let Some(format) = call.optional(1, Call::span)? else {
        return match call.arguments[0] {
            Value::Text(text) => convert_text(text, FieldType::Timestamp, call.context),
            other => Ok(other),
        };
    };
    let (text, format) = (call.span(0)?, call.context.heap.text(format));
    let converter = match &mut call.cache.converter {
        Some((known, converter)) if known == format => converter,
        stale => {
            let made = stale.insert((format.to_owned(), converter(FieldType::Timestamp, format)?));
            call.context.charge(1000)?;
            &mut made.1
        }
    };
    // The converter's own message names the format, which may have come from the record.
    convert_with(converter, text, call.context)
        .map_err(|_| error("the text is not a date in that format").with_detail(call.context.heap.text(text)))
}

fn date(call: &mut Call<'_, '_>) -> Result<Value> {
    let local = time::local(moment(call)?, &call.context.workspace.zone).ok_or_else(|| call.mismatch())??;
    Ok(Value::Date(local.date()))
}

fn timestamp(call: &mut Call<'_, '_>) -> Result<Value> {
    match moment(call)? {
        Value::Date(date) => Ok(Value::DateTime(date.into())),
        moment @ (Value::DateTime(_) | Value::Timestamp(_)) => Ok(moment),
        other => {
            let seconds = arithmetic::exact(other).ok_or_else(|| call.mismatch())?;
            let length = seconds.rescale(9).and_then(|seconds| SignedDuration::try_from_nanos_i128(seconds.units()));
            length.and_then(Instant::from_unix).map(Value::Timestamp).ok_or_else(overflow)
        }
    }
}

fn duration(call: &mut Call<'_, '_>) -> Result<Value> {
    if let length @ Value::Duration(_) = call.arguments[0] {
        return Ok(length);
    }
    let text = call.text(0)?;
    text.parse().map(Value::Duration).map_err(|_| {
        let remedy = "Write it as in '1h30m'; days differ in length, so they have addDays()";
        error("the text is not a duration").with_detail(text).with_remedy(remedy)
    })
}
