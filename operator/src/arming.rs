//! Makes a byte-identical `kubectl apply` visible.
//!
//! Such an apply writes nothing, unless the object differs from the manifest. So when an execution fails, the operator
//! appends a space to kubectl's last-applied annotation and names the execution in a marker. The next apply, client-side
//! or server-side, writes the annotation anew. The marker without the space is then the request to restart.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ManagedFieldsEntry, ObjectMeta};
use serde_json::{Value, json};
use uuid::Uuid;

/// Arming is a forced server-side apply by this manager. After a merge patch, kubectl's next `--server-side` would take
/// the patched fields over and delete them.
pub const MANAGER: &str = "tranche-restart";
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
const MARKER: &str = "tranche.dev/restart-armed";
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
pub enum Arming {
    /// kubectl does not manage it.
    #[default]
    Never,
    Unarmed,
    /// Armed after this execution.
    Armed(Uuid),
    /// Armed after this execution, and applied since.
    Reapplied(Uuid),
}

impl Arming {
    pub fn of(metadata: &ObjectMeta) -> Self {
        let entries = || metadata.managed_fields.iter().flatten();
        let mut keys = metadata.labels.iter().chain(&metadata.annotations).flat_map(|map| map.keys());
        let is_synced = keys.any(|key| SYNCING_MARKS.contains(&key.as_str()))
            || entries().any(|entry| SYNCING_MANAGERS.iter().any(|name| manager(entry).starts_with(name)));
        let is_applier = |entry: &ManagedFieldsEntry| APPLIERS.contains(&manager(entry));
        if is_synced || !entries().any(|entry| is_applier(entry) || manager(entry) == "kubectl-create") {
            return Self::Never;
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
    pub fn is_due(self, execution: Uuid) -> bool {
        match self {
            Self::Never => false,
            Self::Unarmed => true,
            Self::Armed(after) | Self::Reapplied(after) => after != execution,
        }
    }
}

/// What [`MANAGER`] applies to the job with this metadata.
pub fn patch(metadata: &ObjectMeta, execution: Uuid) -> Value {
    let mut patch =
        json!({"apiVersion": "tranche.dev/v1alpha1", "kind": "BatchJob", "metadata": {"name": metadata.name}});
    // A server-side apply keeps the annotation up to date only where there is one.
    let applied = annotation(metadata, LAST_APPLIED).filter(|text| !text.trim().is_empty());
    let applied = applied.map_or_else(|| patch.to_string(), str::to_owned);
    patch["metadata"]["annotations"] =
        json!({LAST_APPLIED: format!("{} ", applied.trim_end_matches(' ')), MARKER: execution});
    patch["metadata"]["resourceVersion"] = json!(metadata.resource_version);
    patch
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
            (&["kubectl-client-side-apply"][..], json!({LAST_APPLIED: "{}"}), Arming::Unarmed),
            (&["kubectl-create"], json!({}), Arming::Unarmed),
            (&["kubectl", MANAGER], armed, Arming::Armed(FAILED)),
            (&["kubectl", MANAGER], applied.clone(), Arming::Reapplied(FAILED)),
            (&[MANAGER, "kubectl-client-side-apply"], applied.clone(), Arming::Reapplied(FAILED)),
            (&["kubectl", MANAGER], json!({MARKER: FAILED}), Arming::Unarmed),
            (&["kubectl", MANAGER, "kubectl-replace"], applied.clone(), Arming::Unarmed),
            (&["kubectl", "argocd-controller", MANAGER], applied.clone(), Arming::Never),
            (&["kustomize-controller"], applied, Arming::Never),
            (&["kubectl"], json!({"meta.helm.sh/release-name": "nightly"}), Arming::Never),
            (&["Terraform"], json!({}), Arming::Never),
        ];
        for (managers, annotations, expected) in cases {
            assert_eq!(Arming::of(&metadata(managers, annotations.clone())), expected, "{managers:?} {annotations}");
        }
    }

    #[test]
    fn arming_leaves_json_with_one_space_after_it() {
        for before in [json!({}), json!({LAST_APPLIED: "{}\n"}), json!({LAST_APPLIED: "{} "})] {
            let after = patch(&metadata(&["kubectl"], before), FAILED)["metadata"]["annotations"].take();
            let text = after[LAST_APPLIED].as_str().unwrap();
            assert!(serde_json::from_str::<Value>(text).is_ok() && !text.ends_with("  "), "{text:?}");
            assert_eq!(Arming::of(&metadata(&["kubectl", MANAGER], after)), Arming::Armed(FAILED));
        }
    }
}
