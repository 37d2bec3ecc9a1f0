//! The parts of a step that are the user's own code.

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Duration;

/// A long-lived program, in any language, that speaks lines of JSON on its standard input and output.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Exec {
    /// The program and its arguments. `$(…)` holds an expression.
    #[schemars(length(min = 1, max = 256))]
    pub command: Vec<String>,
    /// How long it may take over one line. Default 5m.
    pub timeout: Option<Duration>,
    /// The most items a second, over all partitions.
    #[schemars(range(min = 0.001, max = 1_000_000))]
    pub rate: Option<f64>,
}

/// A part that the user's own runner has registered.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Custom {
    /// The name that it is registered under.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
    /// Its own settings.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    #[schemars(schema_with = "any_object")]
    pub config: Map<String, Value>,
}

/// A writer that the user's own runner has registered.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CustomWriter {
    /// The name that it is registered under.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
    /// Its own settings.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    #[schemars(schema_with = "any_object")]
    pub config: Map<String, Value>,
    /// The connection in whose transaction it writes, if it writes to PostgreSQL.
    pub connection: Option<String>,
}

impl CustomWriter {
    /// Its name and settings.
    pub fn part(&self) -> Custom {
        Custom { name: self.name.clone(), config: self.config.clone() }
    }
}

fn any_object(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}
