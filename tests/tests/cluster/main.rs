//! Tranche on a real cluster. Each test has a namespace of its own; `make test-cluster` runs them.

mod alone;
mod bank;
mod football;
mod inbox;
mod launching;
mod limits;
mod manifests;
mod nightly;
mod notifications;
mod own_code;
mod platforms;
mod plugin;
mod plugin_records;
mod pods;
mod restart;
mod security;
mod ui;

use serde_json::{Value, json};

/// Steps that run one script.
fn sql(query: &str) -> Value {
    json!([{"name": "script", "sql": {"query": query}}])
}

#[track_caller]
fn assert_says(status: &Value, parts: &[&str]) {
    let message = status["message"].as_str().unwrap();
    assert!(parts.iter().all(|part| message.contains(part)), "not all of {parts:?} are in: {message}");
}

/// A pattern for a status with this condition.
fn condition(kind: &str, status: &str) -> Value {
    json!({"conditions": [{"type": kind, "status": status}]})
}
