//! Processors.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tranche_model::fold_name;

use super::{Custom, Exec, Lookup};
use crate::rules::exactly_one;

/// One thing that is done to each item.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = exactly_one(&["filter", "validate", "set", "unset", "lookup", "exec", "custom"]))]
pub struct Processor {
    /// Keeps the items for which this expression is true. The others count as filtered.
    pub filter: Option<String>,
    /// Rejects the items for which a rule is false or null, with an error of class `validation`.
    pub validate: Option<Rule>,
    /// Gives each named field the value of an expression, and adds it if it is new. Every expression sees the item as
    /// it was before.
    #[schemars(extend("minProperties" = 1, "maxProperties" = 1024))]
    pub set: Option<BTreeMap<String, String>>,
    /// Removes these fields.
    #[schemars(length(min = 1, max = 1024))]
    pub unset: Option<Vec<String>>,
    /// Adds the columns of the one row that a query finds.
    pub lookup: Option<Lookup>,
    /// Has a program change, filter or reject each item.
    pub exec: Option<Exec>,
    /// A processor of the user's own runner.
    pub custom: Option<Custom>,
}

/// A condition with the message to give when it does not hold.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Rule {
    /// The expression that must be true.
    pub rule: String,
    /// What to say if it is not. By default, the rule itself. In an `assert`, `$(…)` holds an expression.
    pub message: Option<String>,
}

impl Processor {
    /// Whether it may give this field a new value, or remove it. Such a field does not take its type from a table.
    pub fn changes(&self, field: &str) -> bool {
        let mut named = self.set.iter().flat_map(BTreeMap::keys).chain(self.unset.iter().flatten());
        self.exec.is_some() || self.custom.is_some() || named.any(|name| fold_name(name) == fold_name(field))
    }
}
