//! Arms a failed job, so that the next `kubectl apply` is noticed. [`tranche_crds::reapply`] explains how.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::{
    Api,
    api::{DynamicObject, Patch, PatchParams},
};
use serde_json::{Value, json};
use tranche_crds::reapply::{LAST_APPLIED, MANAGER, MARKER};
use uuid::Uuid;

/// Does nothing if the job has changed since `version`.
pub async fn arm(jobs: &Api<DynamicObject>, name: &str, version: &String, execution: Uuid) -> kube::Result<()> {
    // The cache leaves out the annotation, which is as large as the spec.
    let metadata = jobs.get_metadata(name).await?.metadata;
    if metadata.resource_version.as_ref() == Some(version) {
        let params = PatchParams::apply(MANAGER).force();
        jobs.patch_metadata(name, &params, &Patch::Apply(patch(&metadata, execution))).await?;
    }
    Ok(())
}

/// What [`MANAGER`] applies to the job with this metadata.
fn patch(metadata: &ObjectMeta, execution: Uuid) -> Value {
    let mut patch =
        json!({"apiVersion": "tranche.dev/v1alpha1", "kind": "BatchJob", "metadata": {"name": metadata.name}});
    // A server-side apply keeps the annotation up to date only where there is one.
    let applied =
        metadata.annotations.as_ref().and_then(|all| all.get(LAST_APPLIED)).filter(|text| !text.trim().is_empty());
    let applied = applied.map_or_else(|| patch.to_string(), String::clone);
    patch["metadata"]["annotations"] =
        json!({LAST_APPLIED: format!("{} ", applied.trim_end_matches(' ')), MARKER: execution});
    patch["metadata"]["resourceVersion"] = json!(metadata.resource_version);
    patch
}

#[cfg(test)]
mod tests {
    use tranche_crds::reapply::ReapplyState;

    use super::*;

    fn metadata(annotations: Value) -> ObjectMeta {
        serde_json::from_value(json!({"managedFields": [{"manager": "kubectl"}], "annotations": annotations})).unwrap()
    }

    #[test]
    fn arming_leaves_json_with_one_space_after_it() {
        let failed = Uuid::from_u128(7);
        for before in [json!({}), json!({LAST_APPLIED: "{}\n"}), json!({LAST_APPLIED: "{} "})] {
            let after = patch(&metadata(before), failed)["metadata"]["annotations"].take();
            let text = after[LAST_APPLIED].as_str().unwrap();
            assert!(serde_json::from_str::<Value>(text).is_ok() && !text.ends_with("  "), "{text:?}");
            assert_eq!(ReapplyState::of(&metadata(after)), ReapplyState::Armed(failed));
        }
    }
}
