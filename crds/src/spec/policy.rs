//! Retry and skip.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tranche_model::ErrorClass;

use super::{Custom, Duration, Writer};
use crate::rules::{exactly_one, needs};

/// Which errors are tried again, and how often.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Retry {
    /// The error classes to retry. Default [transient].
    #[schemars(length(max = 64))]
    pub errors: Option<Vec<ErrorClass>>,
    /// Classes not to retry. The most specific entry of the two lists wins.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub except: Vec<ErrorClass>,
    /// How many tries in all: 3, the default, means three calls.
    #[schemars(range(min = 1, max = 10_000))]
    pub max_attempts: Option<u32>,
    /// The wait between tries.
    pub backoff: Option<Backoff>,
    /// A policy of the user's own runner, in place of all other settings.
    pub custom: Option<Custom>,
}

/// A wait that grows with each try.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Backoff {
    /// The first wait. Default 200ms.
    pub initial: Option<Duration>,
    /// What each wait is multiplied by. Default 2.
    #[schemars(range(min = 1, max = 100))]
    pub multiplier: Option<f64>,
    /// The longest wait. Default 30s.
    pub max: Option<Duration>,
}

/// Which bad records are set aside instead of failing the step.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = exactly_one(&["errors", "custom"]), transform = needs(&["except"], "errors"))]
pub struct Skip {
    /// The error classes to skip: parse, validation, expression, constraint, data, noRows, transient, a class below one
    /// of them such as constraint.unique, or sqlstate.CODE.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(min = 1, max = 64))]
    pub errors: Vec<ErrorClass>,
    /// Classes not to skip. The most specific entry of the two lists wins.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub except: Vec<ErrorClass>,
    /// A policy of the user's own runner, in place of `errors`. It also gives the default of `limit`.
    pub custom: Option<Custom>,
    /// How many records the step may skip, over all executions of the instance. Default 10.
    pub limit: Option<u64>,
    /// Writers that get each skip in the same commit, as an item with file, line, phase, class, message and text.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 4))]
    pub writers: Vec<Writer>,
}

/// The fields of the items that `skip.writers` get.
pub const SKIP_ITEM_FIELDS: [&str; 6] = ["file", "line", "phase", "class", "message", "text"];
