//! Processors.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::rules::exactly_one;

/// One thing that is done to each item.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = exactly_one(&["filter"]))]
pub struct Processor {
    /// Keeps the items for which this expression is true. The others count as filtered.
    pub filter: Option<String>,
}

/// A condition with the message to give when it does not hold.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Rule {
    /// The expression that must be true.
    pub rule: String,
    /// What to say if it is not. By default, the rule itself.
    pub message: Option<String>,
}

impl Processor {
    /// Whether it may give this field a new value, or remove it. Such a field does not take its type from a table.
    pub fn changes(&self, _field: &str) -> bool {
        false
    }
}
