//! The JSON Schema for editors. Unlike a CRD's, it names each type once and refuses unknown fields.

use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::crd::keep_first_sentence;
use crate::{BatchJobSpec, JobInstanceSpec, JobStatus, MAX_JOB_NAME, rules};

/// How the names of Kubernetes' own types start.
pub(super) const KUBERNETES: &str = "io.k8s.";

pub(super) fn schema() -> Value {
    let mut generator = SchemaSettings::draft07().into_generator();
    let (job, instance) = (generator.subschema_for::<BatchJobSpec>(), generator.subschema_for::<JobInstanceSpec>());
    let status = generator.subschema_for::<JobStatus>();
    let mut definitions = generator.take_definitions(true);
    for (name, definition) in &mut definitions {
        adapt(definition, name.starts_with(KUBERNETES));
    }
    // The CRD can say neither of these choices.
    definitions["After"] = json!({
        "description": "A step to wait for. Its name alone waits for it to succeed.",
        "type": ["string", "object"],
        "properties": {
            "step": {"description": "The step's name.", "type": "string"},
            "exit": {"description": "A pattern, with `*` and `?`, that its exit code must fit.", "type": "string"},
        },
        "required": ["step"],
        "additionalProperties": false,
    });
    definitions["io.k8s.apimachinery.pkg.api.resource.Quantity"] = json!({"type": ["string", "number"]});
    definitions["io.k8s.apimachinery.pkg.util.intstr.IntOrString"] = json!({"type": ["string", "integer"]});
    let kind = |name: &str, spec, longest_name: usize| {
        let metadata = json!({"properties": {"name": {"type": "string", "maxLength": longest_name}}});
        json!({
            "if": {"properties": {"kind": {"const": name}}},
            "then": {"properties": {"metadata": metadata, "spec": spec}},
        })
    };
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "$comment": "Generated from the types in crds/ by `make crds`.",
        "title": "A BatchJob or a JobInstance of Tranche",
        "type": "object",
        "properties": {
            "apiVersion": {"const": "tranche.dev/v1alpha1"},
            "kind": {"enum": ["BatchJob", "JobInstance"]},
            "metadata": {"type": "object"},
            "spec": {"type": "object"},
            "status": status,
        },
        "required": ["apiVersion", "kind", "metadata", "spec"],
        "additionalProperties": false,
        "allOf": [kind("BatchJob", job, MAX_JOB_NAME), kind("JobInstance", instance, 63)],
        "definitions": definitions,
    })
}

fn adapt(schema: &mut Value, is_of_kubernetes: bool) {
    let Value::Object(schema) = schema else { return };
    drop_null(schema);
    if is_of_kubernetes {
        keep_first_sentence(schema);
    }
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ").trim_end().to_owned();
    }
    let is_open = schema.contains_key("x-kubernetes-preserve-unknown-fields");
    if schema.get("type").is_some_and(|kind| kind == "object") && !is_open {
        schema.entry("additionalProperties").or_insert(false.into());
    }
    restate_rules(schema);
    schema.retain(|key, _| !key.starts_with("x-") && key != "format" && key != "default");
    for (key, part) in schema {
        match (key.as_str(), part) {
            ("properties", Value::Object(fields)) => fields.values_mut().for_each(|it| adapt(it, is_of_kubernetes)),
            ("items" | "additionalProperties", part) => adapt(part, is_of_kubernetes),
            _ => {}
        }
    }
}

/// A field is left out rather than null, and an editor explains a mistake better without the choice.
fn drop_null(schema: &mut Map<String, Value>) {
    if schema.get("anyOf").is_some_and(|choices| choices[1]["type"] == "null") {
        let choices = schema.shift_remove("anyOf").unwrap_or_default();
        schema.insert("allOf".to_owned(), json!([choices[0]]));
    }
    if let Some(kind) = schema.get_mut("type").filter(|kind| kind[1] == "null") {
        *kind = kind[0].take();
    }
    if let Some(Value::Array(choices)) = schema.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
}

fn restate_rules(schema: &mut Map<String, Value>) {
    let arguments = |marker: &str| -> Vec<Value> {
        let rules = schema.get(marker).and_then(Value::as_array).into_iter().flatten();
        rules.map(|rule| rule["argument"].clone()).collect()
    };
    let (choices, needs) = (arguments(rules::EXACTLY_ONE), arguments(rules::NEEDS));
    for fields in choices {
        let one = fields.as_array().into_iter().flatten().map(|field| json!({"required": [field]})).collect();
        assert!(schema.insert("oneOf".to_owned(), one).is_none(), "a type has one choice among its fields");
    }
    for pair in needs {
        schema.entry("dependencies").or_insert(json!({}))[pair[0].as_str().unwrap()] = json!([pair[1]]);
    }
}

#[test]
fn the_editors_schema_is_that_of_the_types() {
    super::assert_generated("crds/tranche.schema.json", &format!("{:#}\n", schema()));
}
