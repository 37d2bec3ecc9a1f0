//! Schema rules that both the API server and the command line enforce. Each adds a CEL rule for the first, and a
//! marker that `check::shape` reads for the second, so a rule is stated once, on its type.

use schemars::Schema;
use serde_json::{Value, json};

pub(crate) const EXACTLY_ONE: &str = "x-tranche-exactly-one";
pub(crate) const NEEDS: &str = "x-tranche-needs";
pub(crate) const UNIQUE_NAMES: &str = "x-tranche-unique-names";

/// A name that an expression can use after a dot.
pub(crate) const IDENTIFIER: &str = "^[A-Za-z_][A-Za-z0-9_]*$";
/// The name of a step or a connection.
pub(crate) const NAME: &str = "^[A-Za-z0-9][A-Za-z0-9_-]*$";

/// Exactly one of these fields is set.
pub(crate) fn exactly_one(fields: &'static [&'static str]) -> impl FnMut(&mut Schema) {
    move |schema| {
        let count: Vec<_> = fields.iter().map(|field| format!("({} ? 1 : 0)", has(field))).collect();
        let message = format!("needs exactly one of {}", fields.join(", "));
        add(schema, EXACTLY_ONE, json!(fields), format!("{} == 1", count.join(" + ")), message);
    }
}

/// Each of `fields` may be set only together with `other`.
pub(crate) fn needs(fields: &'static [&'static str], other: &'static str) -> impl FnMut(&mut Schema) {
    move |schema| {
        for field in fields {
            let rule = format!("!{} || {}", has(field), has(other));
            add(schema, NEEDS, json!([field, other]), rule, format!("{field} needs {other}"));
        }
    }
}

/// No two entries of a list have the same `name`.
pub(crate) fn unique_names(schema: &mut Schema) {
    let rule = "self.all(a, self.exists_one(b, a.name == b.name))".to_owned();
    add(schema, UNIQUE_NAMES, Value::Null, rule, "names must be unique".to_owned());
}

fn has(field: &str) -> String {
    // The API server knows a field that is a CEL keyword under this name.
    if field == "if" { "has(self.__if__)".to_owned() } else { format!("has(self.{field})") }
}

fn add(schema: &mut Schema, marker: &str, argument: Value, rule: String, message: String) {
    let mut append = |key: &str, entry| {
        if let Value::Array(entries) = schema.ensure_object().entry(key).or_insert(json!([])) {
            entries.push(entry);
        }
    };
    append(marker, json!({"argument": argument, "message": message}));
    append("x-kubernetes-validations", json!({"rule": rule, "message": message}));
}
