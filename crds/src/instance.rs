//! The JobInstance.

use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::JobStatus;

/// Which job, and with which parameters.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "tranche.dev",
    version = "v1alpha1",
    kind = "JobInstance",
    namespaced,
    status = "JobStatus",
    category = "tranche",
    doc = "One run of a BatchJob for one set of identifying parameters. It owns the runner pods."
)]
#[serde(rename_all = "camelCase")]
pub struct JobInstanceSpec {
    /// The name of the BatchJob, in the same namespace.
    pub job: String,
    /// The values of the job's parameters.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub parameters: BTreeMap<String, String>,
    /// Which run of this work it is. Default 1.
    #[schemars(range(min = 1, max = 1_000_000_000))]
    pub run: Option<u32>,
}
