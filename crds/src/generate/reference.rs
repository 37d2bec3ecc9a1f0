//! The field reference: a table for each type, in the order in which a manifest comes to them.

use serde_json::Value;

use super::editor::{self, KUBERNETES};

const INTRODUCTION: &str = "\
<!-- Generated from the types in crds/ by `make crds`. -->

# Field reference

Both resources have `apiVersion: tranche.dev/v1alpha1`. The `spec` of a BatchJob is a [BatchJobSpec](#batchjobspec),
that of a JobInstance a [JobInstanceSpec](#jobinstancespec), and the `status` of both a [JobStatus](#jobstatus).
Required fields are in **bold**, and unknown ones are errors. A duration is written as `200ms`, `30s` or `1h30m`.

`kubectl explain batchjob.spec` prints the same descriptions. For completion and checks in an editor that uses the YAML
language server, start a manifest with the path of [the JSON Schema](../crds/tranche.schema.json):

```yaml
# yaml-language-server: $schema=PATH/tranche.schema.json
```
";
const KUBERNETES_REFERENCE: &str = "https://kubernetes.io/docs/reference/generated/kubernetes-api/v1.34/";

struct Page<'a> {
    definitions: &'a Value,
    written: Vec<&'a str>,
    text: String,
}

impl<'a> Page<'a> {
    /// Adds a type's section, and then those of the types that it is the first to use.
    fn add(&mut self, name: &'a str) {
        if self.written.contains(&name) {
            return;
        }
        self.written.push(name);
        let (schema, mut used) = (&self.definitions[name], Vec::new());
        let mut lines = vec![String::new(), format!("## {name}"), String::new(), description(schema)];
        if let Some(choices) = schema["oneOf"].as_array() {
            let fields = code(choices.iter().map(|choice| &choice["required"][0]));
            lines.push(format!("It has exactly one of {fields}."));
        }
        lines.extend(["", "| Field | Type | Meaning |", "|---|---|---|"].map(str::to_owned));
        for (field, shape) in schema["properties"].as_object().into_iter().flatten() {
            let is_required = schema["required"].as_array().is_some_and(|all| all.iter().any(|it| it == field));
            let bold = if is_required { "**" } else { "" };
            let needs = schema["dependencies"][field].as_array().map(|other| format!(" Needs {}.", code(other)));
            let (kind, meaning) = (self.kind(shape, &mut used), description(shape).replace('|', r"\|"));
            lines.push(format!("| {bold}`{field}`{bold} | {kind} | {meaning}{} |", needs.unwrap_or_default()));
        }
        self.text.extend(lines.into_iter().map(|line| line + "\n"));
        used.into_iter().for_each(|name| self.add(name));
    }

    /// A type in a few words. Those that have a section are linked, and noted in `used`.
    fn kind(&self, shape: &'a Value, used: &mut Vec<&'a str>) -> String {
        if let Some(choices) = shape["enum"].as_array() {
            return code(choices);
        }
        if let Some(reference) = shape["$ref"].as_str().or(shape["allOf"][0]["$ref"].as_str()) {
            return self.named(reference.trim_start_matches("#/definitions/"), used);
        }
        match (shape["type"].as_str(), &shape["additionalProperties"]) {
            (Some("array"), _) => format!("list of {}", self.kind(&shape["items"], used)),
            (Some("object"), values @ Value::Object(_)) => format!("map of {}", self.kind(values, used)),
            (Some("object"), Value::Bool(false)) => "`{}`".to_owned(),
            (Some("string"), _) if shape["maxLength"] == 1 => "character".to_owned(),
            (Some("integer"), _) if shape["maximum"].as_u64().is_some_and(|most| most < 1_000_000_000) => {
                format!("{} to {}", shape["minimum"], shape["maximum"])
            }
            (kind, _) => kind.expect("every field has a type").to_owned(),
        }
    }

    fn named(&self, name: &'a str, used: &mut Vec<&'a str>) -> String {
        let schema = &self.definitions[name];
        match name.rsplit('.').collect::<Vec<_>>()[..] {
            [own, version, group, ..] if name.starts_with(KUBERNETES) => {
                format!("[{own}]({KUBERNETES_REFERENCE}#{}-{version}-{group})", own.to_lowercase())
            }
            ["Duration"] => "duration".to_owned(),
            _ if schema["properties"].is_null() => self.kind(schema, used),
            _ => {
                used.push(name);
                let plain = if schema["type"][0] == "string" { "string or " } else { "" };
                format!("{plain}[{name}](#{})", name.to_lowercase())
            }
        }
    }
}

fn description(schema: &Value) -> String {
    schema["description"].as_str().expect("every type and field has a description").to_owned()
}

fn code<'a>(words: impl IntoIterator<Item = &'a Value>) -> String {
    words.into_iter().filter_map(Value::as_str).map(|word| format!("`{word}`")).collect::<Vec<_>>().join(", ")
}

#[test]
fn the_field_reference_is_that_of_the_types() {
    let schema = editor::schema();
    let mut page = Page { definitions: &schema["definitions"], written: Vec::new(), text: INTRODUCTION.to_owned() };
    ["BatchJobSpec", "JobInstanceSpec", "JobStatus"].into_iter().for_each(|root| page.add(root));
    super::assert_generated("docs/reference.md", &page.text);
}
