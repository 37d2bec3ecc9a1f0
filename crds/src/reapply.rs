//! Detects a `kubectl apply` of an unchanged manifest, which is how a user restarts a failed job.
//!
//! Such an apply writes nothing, unless the object differs from the manifest. So when an execution fails, the operator
//! "arms" the job: it appends a space to kubectl's last-applied annotation and names the execution in a marker. The next
//! apply, client-side or server-side, rewrites the annotation. The marker without the space is the request to restart.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ManagedFieldsEntry, ObjectMeta};
use uuid::Uuid;

/// Arming is a forced server-side apply by this manager. After a merge patch, kubectl's next `--server-side` would take
/// the patched fields over and delete them.
pub const MANAGER: &str = "tranche-restart";
/// The annotation in which kubectl keeps the manifest that it last applied.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// The annotation that names the failed execution.
pub const MARKER: &str = "tranche.dev/restart-armed";
const APPLIERS: [&str; 3] = ["kubectl", "kubectl-client-side-apply", "kubectl-last-applied"];
/// These apply again and again by themselves, which must not restart anything.
const SYNCING_MANAGERS: [&str; 3] = ["argocd", "helm", "kustomize-controller"];
const SYNCING_MARKS: [&str; 4] = [
    "argocd.argoproj.io/tracking-id",
    "argocd.argoproj.io/instance",
    "kustomize.toolkit.fluxcd.io/name",
    "meta.helm.sh/release-name",
];

/// What a BatchJob's metadata says about applying it again.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum ReapplyState {
    /// kubectl does not manage it.
    #[default]
    Unsupported,
    /// An unchanged apply would not be noticed.
    Unarmed,
    /// Armed after this execution.
    Armed(Uuid),
    /// Armed after this execution, and applied since.
    Reapplied(Uuid),
}

impl ReapplyState {
    /// Reads the state from a BatchJob's metadata.
    pub fn of(metadata: &ObjectMeta) -> Self {
        let entries = || metadata.managed_fields.iter().flatten();
        let mut keys = metadata.labels.iter().chain(&metadata.annotations).flat_map(|map| map.keys());
        let is_synced = keys.any(|key| SYNCING_MARKS.contains(&key.as_str()))
            || entries().any(|entry| SYNCING_MANAGERS.iter().any(|name| manager(entry).starts_with(name)));
        let is_applier = |entry: &ManagedFieldsEntry| APPLIERS.contains(&manager(entry));
        if is_synced || !entries().any(|entry| is_applier(entry) || manager(entry) == "kubectl-create") {
            return Self::Unsupported;
        }
        let marker = annotation(metadata, MARKER).and_then(|marker| marker.parse().ok());
        let (Some(execution), Some(applied)) = (marker, annotation(metadata, LAST_APPLIED)) else {
            return Self::Unarmed;
        };
        if applied.ends_with(' ') {
            return Self::Armed(execution);
        }
        // A server-side apply rewrites the annotation without becoming its owner.
        let mut writers = entries().filter(|entry| is_applier(entry) || manager(entry) == MANAGER);
        if writers.any(owns_last_applied) { Self::Reapplied(execution) } else { Self::Unarmed }
    }

    /// Whether the job has yet to be armed for the failure of this execution.
    pub fn needs_arming(self, execution: Uuid) -> bool {
        match self {
            Self::Unsupported => false,
            Self::Unarmed => true,
            Self::Armed(after) | Self::Reapplied(after) => after != execution,
        }
    }
}

fn annotation<'a>(metadata: &'a ObjectMeta, key: &str) -> Option<&'a str> {
    metadata.annotations.as_ref()?.get(key).map(String::as_str)
}

fn manager(entry: &ManagedFieldsEntry) -> &str {
    entry.manager.as_deref().unwrap_or_default()
}

fn owns_last_applied(entry: &ManagedFieldsEntry) -> bool {
    let annotations = entry.fields_v1.as_ref().map(|fields| &fields.0["f:metadata"]["f:annotations"]);
    annotations.is_some_and(|annotations| annotations.get(format!("f:{LAST_APPLIED}")).is_some())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    const FAILED: Uuid = Uuid::from_u128(7);

    /// The last of the managers owns the annotation.
    fn metadata(managers: &[&str], annotations: Value) -> ObjectMeta {
        let mut entries: Vec<_> = managers.iter().map(|manager| json!({"manager": manager})).collect();
        entries.last_mut().unwrap()["fieldsV1"] =
            json!({"f:metadata": {"f:annotations": {format!("f:{LAST_APPLIED}"): {}}}});
        serde_json::from_value(json!({"name": "job", "managedFields": entries, "annotations": annotations})).unwrap()
    }

    #[test]
    fn only_an_apply_by_kubectl_after_arming_asks_for_a_restart() {
        let (armed, applied) =
            (json!({LAST_APPLIED: "{} ", MARKER: FAILED}), json!({LAST_APPLIED: "{}", MARKER: FAILED}));
        let cases = [
            (&["kubectl-client-side-apply"][..], json!({LAST_APPLIED: "{}"}), ReapplyState::Unarmed),
            (&["kubectl-create"], json!({}), ReapplyState::Unarmed),
            (&["kubectl", MANAGER], armed, ReapplyState::Armed(FAILED)),
            (&["kubectl", MANAGER], applied.clone(), ReapplyState::Reapplied(FAILED)),
            (&[MANAGER, "kubectl-client-side-apply"], applied.clone(), ReapplyState::Reapplied(FAILED)),
            (&["kubectl", MANAGER], json!({MARKER: FAILED}), ReapplyState::Unarmed),
            (&["kubectl", MANAGER, "kubectl-replace"], applied.clone(), ReapplyState::Unarmed),
            (&["kubectl", "argocd-controller", MANAGER], applied.clone(), ReapplyState::Unsupported),
            (&["kustomize-controller"], applied, ReapplyState::Unsupported),
            (&["kubectl"], json!({"meta.helm.sh/release-name": "nightly"}), ReapplyState::Unsupported),
            (&["Terraform"], json!({}), ReapplyState::Unsupported),
        ];
        for (managers, annotations, expected) in cases {
            assert_eq!(
                ReapplyState::of(&metadata(managers, annotations.clone())),
                expected,
                "{managers:?} {annotations}"
            );
        }
    }
}
