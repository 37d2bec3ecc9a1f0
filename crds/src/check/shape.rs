//! Checks a spec against the schema that the CRD is made from, as the API server does.

use std::{collections::HashSet, sync::LazyLock};

use serde_json::{Map, Value};
use tranche_model::{Fault, Result};

use super::suggest;
use crate::{BatchJobSpec, rules};

static SCHEMA: LazyLock<Value> = LazyLock::new(|| schemars::schema_for!(BatchJobSpec).to_value());

/// Returns the spec without its nulls, which the API server drops too.
pub(crate) fn shape(mut spec: Value) -> Result<Value> {
    check(&mut spec, &SCHEMA, "spec")?;
    Ok(spec)
}

fn check(value: &mut Value, schema: &Value, path: &str) -> Result<()> {
    let invalid = |message: String| Fault::invalid_spec(message).at(path);
    if let Some(name) = schema["$ref"].as_str() {
        check(value, SCHEMA.pointer(&name[1..]).expect("references are to definitions"), path)?;
    }
    // An optional field is a choice between its type and null.
    if schema["anyOf"][1]["type"] == "null" {
        check(value, &schema["anyOf"][0], path)?;
    }
    match value {
        Value::Object(fields) => check_fields(fields, schema, path)?,
        Value::Array(entries) => {
            for (index, entry) in entries.iter_mut().enumerate() {
                check(entry, &schema["items"], &format!("{path}[{index}]"))?;
            }
        }
        _ => {}
    }
    check_type(value, schema).and_then(|()| check_bounds(value, schema)).map_err(invalid)?;
    check_rules(value, schema).map_err(invalid)
}

fn check_fields(fields: &mut Map<String, Value>, schema: &Value, path: &str) -> Result<()> {
    if schema["x-kubernetes-preserve-unknown-fields"] == true {
        return Ok(());
    }
    fields.retain(|_, field| !field.is_null());
    let is_closed = schema["type"] == "object" && schema["additionalProperties"].is_null();
    for (name, field) in fields {
        let path = format!("{path}.{name}");
        if is_closed && schema["properties"].get(name).is_none() {
            let known = schema["properties"].as_object().into_iter().flat_map(Map::keys).map(String::as_str);
            return Err(Fault::invalid_spec(format!("unknown field{}", suggest(name, known))).at(path));
        }
        check(field, schema["properties"].get(name).unwrap_or(&schema["additionalProperties"]), &path)?;
    }
    Ok(())
}

/// Other mismatches of type are left to serde.
fn check_type(value: &Value, schema: &Value) -> Result<(), String> {
    let wants_text = schema["type"] == "string" || schema["type"][0] == "string";
    let is_quantity = schema["description"].as_str().is_some_and(|text| text.starts_with("Quantity"));
    if wants_text && !is_quantity && (value.is_number() || value.is_boolean()) {
        return Err(format!("must be a string, but YAML reads it as {value}: put it in quotes"));
    }
    match schema["enum"].as_array() {
        Some(choices) if !choices.contains(value) => {
            Err(format!("must be one of {}", choices.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(", ")))
        }
        _ => Ok(()),
    }
}

fn check_bounds(value: &Value, schema: &Value) -> Result<(), String> {
    let (size, least, most, unit) = match value {
        Value::Number(number) => (number.as_f64().unwrap_or_default(), "minimum", "maximum", ""),
        Value::String(text) => (text.chars().count() as f64, "minLength", "maxLength", " characters long"),
        Value::Array(entries) => (entries.len() as f64, "minItems", "maxItems", " entries long"),
        Value::Object(fields) => (fields.len() as f64, "minProperties", "maxProperties", " entries long"),
        _ => return Ok(()),
    };
    if let Some(least) = schema[least].as_f64().filter(|&least| size < least) {
        return Err(format!("must be at least {least}{unit}"));
    }
    if let Some(most) = schema[most].as_f64().filter(|&most| size > most) {
        return Err(format!("must be at most {most}{unit}"));
    }
    // A type with a title parses itself, and says more than its pattern could.
    if let (Some(pattern), Some(text), None) = (schema["pattern"].as_str(), value.as_str(), schema.get("title"))
        && !regex::Regex::new(pattern).expect("patterns are valid").is_match(text)
    {
        return Err(format!("must match {pattern}"));
    }
    Ok(())
}

fn check_rules(value: &Value, schema: &Value) -> Result<(), String> {
    let has = |name: &Value| name.as_str().is_some_and(|name| value.get(name).is_some());
    let holds = |marker: &str, argument: &Value| match marker {
        rules::EXACTLY_ONE => argument.as_array().into_iter().flatten().filter(|name| has(name)).count() == 1,
        rules::NEEDS => !has(&argument[0]) || has(&argument[1]),
        _ => {
            let mut names = HashSet::new();
            value.as_array().into_iter().flatten().all(|entry| entry.get("name").is_none_or(|name| names.insert(name)))
        }
    };
    for marker in [rules::EXACTLY_ONE, rules::NEEDS, rules::UNIQUE_NAMES] {
        if let Some(broken) =
            schema[marker].as_array().into_iter().flatten().find(|rule| !holds(marker, &rule["argument"]))
        {
            return Err(broken["message"].as_str().unwrap_or_default().to_owned());
        }
    }
    Ok(())
}
