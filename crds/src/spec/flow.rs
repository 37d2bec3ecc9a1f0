//! When a step runs, and the steps that neither read records nor run SQL.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::Duration;

/// One entry of `after`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "must be a step's name, or {step: NAME, exit: PATTERN}")]
pub enum After {
    /// Waits for a step to succeed.
    Success(String),
    /// Waits for a step to end with an exit code that fits a pattern.
    Exit {
        /// The step's name.
        step: String,
        /// The pattern. Without one, this is the same as the plain name.
        #[serde(skip_serializing_if = "Option::is_none")]
        exit: Option<String>,
    },
}

impl JsonSchema for After {
    fn schema_name() -> Cow<'static, str> {
        "After".into()
    }

    // A structural schema has no other way to say "a string or an object".
    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"x-kubernetes-preserve-unknown-fields": true})
    }
}

/// An exit code, and when a step that succeeds gets it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ExitCodeRule {
    /// A condition, which sees this step as `step`: `step.skipped > 0`, `step.outputs.KEY == 1`.
    #[serde(rename = "if")]
    pub condition: String,
    /// The exit code.
    #[schemars(length(min = 1, max = 128), regex(pattern = r"^[^\x00-\x1f*?]+$"))]
    pub code: String,
}

/// What a step does when its input has no record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[allow(missing_docs, reason = "described variants would turn the schema's enum into a oneOf")]
pub enum OnEmpty {
    Complete,
    Fail,
}

/// A step that waits for files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WaitStep {
    /// A file, a glob or a URL, as for a reader. `$(…)` holds an expression.
    #[schemars(length(min = 1))]
    pub path: String,
    /// How many files must be there, at least. Default 1.
    #[schemars(range(min = 1, max = 1_000_000))]
    pub count: Option<u32>,
    /// How long they must have been watched with no change to their names, sizes or times, for an upload to finish.
    pub unchanged_for: Option<Duration>,
    /// How long to wait before the step fails. By default, for ever.
    pub timeout: Option<Duration>,
}

/// A step that moves files. It never replaces one, and leaves those that an earlier step's reader has missed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MoveStep {
    /// A file or a glob. `$(…)` holds an expression.
    #[schemars(length(min = 1))]
    pub from: String,
    /// The new name. It is a folder if it is one already, if it ends in a slash, or if `from` is a glob.
    #[schemars(length(min = 1))]
    pub to: String,
    /// Whether the step fails if there is no such file. Default true.
    pub strict: Option<bool>,
}

/// A step that stops the job until someone restarts it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PauseStep {
    /// What the status says meanwhile.
    #[schemars(length(max = 1024))]
    pub message: Option<String>,
}
