//! Tranche's side of each contest.

use std::process::Command;

use serde_json::{Value, json};

use crate::{
    contest::Bench,
    trades::{Flaw, Format},
};

/// A chunk step under default settings, with more of its fields.
pub fn step(reader: Value, writer: Value, more: Value) -> Value {
    let mut step = json!({"name": "load", "reader": reader, "writers": [writer]});
    step.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    step
}

pub fn into(table: &str) -> Value {
    json!({"postgres": {"table": table}})
}

pub fn skipping(class: &str) -> Value {
    json!({"skip": {"errors": [class], "limit": 1_000_000}})
}

impl Bench {
    /// A run of a new instance of a job with these steps.
    pub fn job(&self, steps: &[Value]) -> Command {
        self.interface.job(&self.fixture, steps)
    }

    /// A run of a load into the table `trades`.
    pub fn load(&self, count: u64, format: Format, flaw: Flaw, more: &Value) -> Command {
        self.job(&[step(format.reader(&self.trades(count, format, flaw)), into("trades"), more.clone())])
    }
}
