//! What a job may set on its runner pod.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1 as core;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Settings of the runner pod. Each means what it does in a Pod.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PodSettings {
    /// An image of your own to run in, such as one that holds your programs. An init container copies the runner in.
    #[schemars(length(min = 1, max = 512))]
    pub image: Option<String>,
    /// Secrets for pulling the image.
    pub image_pull_secrets: Option<Vec<core::LocalObjectReference>>,
    /// Environment variables, such as an object store's credentials.
    pub env: Option<Vec<core::EnvVar>>,
    /// Secrets and ConfigMaps to take environment variables from.
    pub env_from: Option<Vec<core::EnvFromSource>>,
    /// The runner's requests and limits. Unless these name CPU, it requests 100m.
    pub resources: Option<core::ResourceRequirements>,
    /// Volumes that the runner may mount.
    pub volumes: Option<Vec<core::Volume>>,
    /// Where the volumes appear. Relative paths in the job are taken from the first.
    pub volume_mounts: Option<Vec<core::VolumeMount>>,
    /// The pod's service account, for workload identity. Its API token is never mounted.
    pub service_account_name: Option<String>,
    /// The pod's security context, such as the user that may read the volumes.
    pub security_context: Option<core::PodSecurityContext>,
    /// Labels that the node must have.
    pub node_selector: Option<BTreeMap<String, String>>,
    /// Taints that the pod tolerates.
    pub tolerations: Option<Vec<core::Toleration>>,
    /// Scheduling constraints.
    pub affinity: Option<core::Affinity>,
    /// The pod's priority class.
    pub priority_class_name: Option<String>,
    /// Containers that run before the runner, or beside it if their `restartPolicy` is Always.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 16))]
    pub init_containers: Option<Vec<core::Container>>,
    /// How long a runner whose pod is deleted or drained has to commit its chunk. Default 30.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(max = 86_400))]
    pub termination_grace_period_seconds: Option<u32>,
    /// Labels of the pod.
    pub labels: Option<BTreeMap<String, String>>,
    /// Annotations of the pod.
    pub annotations: Option<BTreeMap<String, String>>,
}
