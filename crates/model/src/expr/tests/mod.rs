//! Each table has one case a line: an expression, `=>`, and its value as JSON or `!` and a part of its fault.

mod checks;
mod growth;
mod totals;
mod values;

use jiff::tz::TimeZone;

use crate::{Bindings, Converter, Expr, FieldType, Heap, Parameter, Result, Schema, Scope, Value, write_json};

const FIELDS: [(&str, FieldType, Option<&str>); 12] = [
    ("quantity", FieldType::Int, Some("3")),
    ("price", FieldType::Decimal, Some("10.50")),
    ("ratio", FieldType::Float, Some("2.675")),
    ("name", FieldType::String, Some("Åse Berg")),
    ("code", FieldType::String, Some("012")),
    ("branch", FieldType::String, Some("3")),
    ("Trade Date", FieldType::Date, Some("2027-03-27")),
    ("at", FieldType::Timestamp, Some("2027-03-27T23:30:00Z")),
    ("local", FieldType::Timestamp, Some("2027-03-28T02:30:00")),
    ("note", FieldType::String, None),
    ("fee", FieldType::Decimal, None),
    ("extra", FieldType::Json, Some(r#"{"tags": ["a", "b"], "rate": 0.10, "none": null, "deep": {"n": 1}}"#)),
];

fn job_scope() -> Scope {
    let zone = TimeZone::get("Europe/Oslo").unwrap();
    let parameters =
        [("day", FieldType::Date, "2027-01-31"), ("zero", FieldType::Int, "0"), ("bad", FieldType::String, "(")];
    let parameters = parameters.map(|(name, kind, text)| Parameter::new(name, kind, true, text, &zone).unwrap());
    Scope::new(parameters.into_iter().collect(), zone)
}

fn item(heap: &mut Heap) -> Value {
    let row = heap.new_row(&Schema::new(None, FIELDS.map(|(name, ..)| name)));
    for (slot, (_, kind, text)) in FIELDS.into_iter().enumerate() {
        let value = text.map(|text| Converter::plain(kind).parse(text, heap).unwrap());
        heap.set(row, slot, value.unwrap_or_default());
    }
    Value::Row(row)
}

fn evaluate(source: &str, scope: &Scope) -> Result<String> {
    let (mut heap, mut json) = (Heap::default(), String::new());
    let bindings = Bindings { item: item(&mut heap), file: "in.csv", line: 7, ..Bindings::default() };
    let value = Expr::compile(source, scope)?.eval(&mut heap, &bindings)?;
    write_json(value, &heap, &mut json);
    Ok(json)
}

#[track_caller]
fn assert_table(table: &str, outcome: impl Fn(&str) -> Result<String>) {
    let wrong = table.trim().lines().filter_map(|line| {
        let (source, expected) = line.trim().rsplit_once(" => ").unwrap();
        match (outcome(source), expected.strip_prefix("! ")) {
            (Ok(value), None) if value == expected => None,
            (Err(fault), Some(part)) if fault.to_string().contains(part) => None,
            (actual, _) => Some(format!("{line}\n    but gave {:?}", actual.map_err(|fault| fault.to_string()))),
        }
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}
