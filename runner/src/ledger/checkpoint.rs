//! The state that commits together with a step's data. Targets store it as JSON, so its form must stay readable.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tranche_crds::Counters;
use tranche_model::ErrorClass;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Checkpoint {
    /// How many times it has been saved.
    pub sequence: u64,
    /// Whether all of the step's work is committed.
    pub done: bool,
    pub counters: Counters,
    pub progress: Option<f64>,
    pub reader: Option<Value>,
    pub writers: BTreeMap<String, Value>,
    /// Exact decimals, as text.
    pub totals: BTreeMap<String, String>,
    /// The record types whose last record was skipped, with its error's class, for the details still to come.
    pub skipped_parents: BTreeMap<u8, ErrorClass>,
}
