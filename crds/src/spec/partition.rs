//! Splitting a step.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How a chunk step is split: by file, by byte range of a lone file, or by key range.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Partition {
    /// The most partitions to make. Once one has committed, a restart keeps those that there are.
    #[schemars(range(min = 1, max = 256))]
    pub count: u32,
    /// How many pods share them, the runner's included. Default 1. `tranche run` uses threads only.
    #[schemars(range(min = 1, max = 64))]
    pub pods: Option<u32>,
}
