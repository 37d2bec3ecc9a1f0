//! The JobInstance.

use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{JobStatus, MAX_JOB_NAME};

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
#[schemars(transform = edit_rules)]
pub struct JobInstanceSpec {
    /// The name of the BatchJob, in the same namespace.
    #[schemars(length(min = 1, max = MAX_JOB_NAME))]
    pub job: String,
    /// The values of the job's parameters. Those left out have the value that the job gives them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = 100, "additionalProperties" = {"type": "string", "maxLength": 4096}))]
    pub parameters: BTreeMap<String, String>,
    /// Which run of this work it is. Default 1.
    #[schemars(range(min = 1, max = 1_000_000_000))]
    pub run: Option<u32>,
    /// True stops the runner at the next chunk boundary; false resumes it.
    pub suspend: Option<bool>,
    /// Any text. Changing it restarts this instance if it has failed.
    #[schemars(length(max = 256))]
    pub restart_token: Option<String>,
    /// True gives the instance up for good: it stops, never restarts, and no longer counts as failed.
    pub abandon: Option<bool>,
}

impl JobInstanceSpec {
    /// Which run of the work this is.
    pub fn run(&self) -> u32 {
        self.run.unwrap_or(1)
    }
}

fn edit_rules(schema: &mut Schema) {
    let fixed = |field: &str| {
        json!({
            "rule": format!("has(self.{field}) ? has(oldSelf.{field}) && self.{field} == oldSelf.{field} : !has(oldSelf.{field})"),
            "fieldPath": format!(".{field}"),
            "message": "cannot be changed: create another JobInstance",
        })
    };
    let abandoned = json!({
        "rule": "!(has(oldSelf.abandon) && oldSelf.abandon) || (has(self.abandon) && self.abandon)",
        "fieldPath": ".abandon",
        "message": "cannot be taken back: create a JobInstance with a higher `run`",
    });
    let rules = json!([fixed("job"), fixed("parameters"), fixed("run"), abandoned]);
    schema.insert("x-kubernetes-validations".to_owned(), rules);
}
