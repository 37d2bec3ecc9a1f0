//! The CRDs, made from the types.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::CustomResourceExt;
use serde_json::{Value, json};

use crate::{BatchJob, JobInstance, MAX_JOB_NAME};

/// A name, a type and a path.
type Column = (&'static str, &'static str, &'static str);

const STATUS: Column = ("Status", "string", ".status.phase");
const PROGRESS: [Column; 6] = [
    ("Step", "string", ".status.step"),
    ("Progress", "string", ".status.progress"),
    ("Read", "integer", ".status.read"),
    ("Written", "integer", ".status.written"),
    ("Skipped", "integer", ".status.skipped"),
    ("Attempt", "integer", ".status.attempt"),
];
const AGE: Column = ("Age", "date", ".metadata.creationTimestamp");
const WIDE_COLUMNS: [Column; 2] = [("Reason", "string", ".status.reason"), ("Message", "string", ".status.message")];
const JOB_COLUMNS: [&[Column]; 3] = [
    &[STATUS, ("Attention", "integer", ".status.attentionCount")],
    &PROGRESS,
    // kubectl shows a `date` as an age, which a time to come does not have.
    &[("Suspend", "boolean", ".spec.suspend"), ("Next", "string", ".status.schedule.next"), AGE],
];
const INSTANCE_COLUMNS: [&[Column]; 3] = [
    &[("Parameters", "string", ".spec.parameters"), ("Run", "integer", ".status.run"), STATUS],
    &PROGRESS,
    &[("Ended", "date", ".status.endTime"), AGE],
];

/// Each CRD's plural name and manifest.
pub fn crd_manifests() -> [(&'static str, Value); 2] {
    [
        ("batchjobs", manifest(BatchJob::crd(), MAX_JOB_NAME, &JOB_COLUMNS, &[".status.phase"])),
        (
            "jobinstances",
            manifest(JobInstance::crd(), 63, &INSTANCE_COLUMNS, &[".spec.job", ".status.phase", ".status.reason"]),
        ),
    ]
}

fn manifest(crd: CustomResourceDefinition, max_name: usize, columns: &[&[Column]], selectable: &[&str]) -> Value {
    let mut crd = serde_json::to_value(crd).expect("a CRD serializes");
    // Uninstalling the chart must not delete every job.
    crd["metadata"]["annotations"] = json!({"helm.sh/resource-policy": "keep"});

    let version = &mut crd["spec"]["versions"][0];
    let column = |(name, kind, path): &Column| json!({"name": name, "type": kind, "jsonPath": path});
    // The API server drops a priority of 0, and Argo CD would take that for a difference.
    let wide = WIDE_COLUMNS.iter().map(column).map(|mut column| {
        column["priority"] = json!(1);
        column
    });
    version["additionalPrinterColumns"] = columns.iter().copied().flatten().map(column).chain(wide).collect();
    if !selectable.is_empty() {
        version["selectableFields"] = selectable.iter().map(|path| json!({"jsonPath": path})).collect();
    }

    let fields = &mut version["schema"]["openAPIV3Schema"]["properties"];
    fields["metadata"] = json!({"type": "object", "properties": {"name": {"type": "string", "maxLength": max_name}}});
    // Without this, kstatus and `kubectl wait` would take a job that the operator has not seen for a current one.
    fields["status"]["default"] = json!({"observedGeneration": -1});
    tidy(&mut fields["status"]["properties"], &mut |field| drop(field.remove("default")));
    if let Some(pod) = fields["spec"]["properties"].pointer_mut("/pod/properties") {
        // Kubernetes' own descriptions would take the CRD past what client-side apply can hold.
        for (name, setting) in pod.as_object_mut().into_iter().flatten() {
            let own = setting["description"].take();
            let is_large = matches!(name.as_str(), "volumes" | "affinity");
            tidy(setting, &mut if is_large { refer_to_pod } else { keep_first_sentence });
            setting["description"] = own;
            if name == "initContainers" {
                // A container's schema would too. The operator checks its fields.
                setting["items"] = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
            }
        }
    }
    if let Some(step) = fields["spec"]["properties"].pointer_mut("/finally/items/properties") {
        tidy(step, &mut |field| describe(field, "As in spec.steps."));
    }
    tidy(fields, &mut |field| {
        if let Some(Value::String(description)) = field.get_mut("description") {
            *description = description.replace('\n', " ");
        }
    });
    crd
}

fn refer_to_pod(field: &mut serde_json::Map<String, Value>) {
    describe(field, "As in a Pod.");
}

fn describe(field: &mut serde_json::Map<String, Value>, words: &str) {
    if let Some(Value::String(description)) = field.get_mut("description") {
        *description = words.to_owned();
    }
}

pub(super) fn keep_first_sentence(field: &mut serde_json::Map<String, Value>) {
    if let Some(Value::String(description)) = field.get_mut("description") {
        let end = [". ", "\n"].iter().filter_map(|stop| description.find(stop)).min();
        description.truncate(end.map_or(description.len(), |end| end + 1));
    }
}

fn tidy(value: &mut Value, change: &mut impl FnMut(&mut serde_json::Map<String, Value>)) {
    if let Value::Object(fields) = value {
        change(fields);
        fields.values_mut().for_each(|field| tidy(field, change));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::generate::assert_generated;

    #[test]
    fn the_charts_crds_are_those_of_the_types() {
        for (plural, crd) in crd_manifests() {
            let path = format!("charts/tranche/templates/crds/{plural}.yaml");
            let yaml = serde_saphyr::to_string(&crd).unwrap();
            assert_generated(&path, &format!("# Generated from the types in crds/ by `make crds`.\n{yaml}"));
            assert!(!yaml.contains("{{"), "Helm would take part of {path} for a template");
            assert!(crd.to_string().len() < 200 << 10, "client-side apply cannot hold {path}");
        }
    }

    #[test]
    fn every_field_has_a_description() {
        fn check(schema: &Value, path: &str) {
            for (name, field) in schema["properties"].as_object().into_iter().flatten() {
                let path = format!("{path}.{name}");
                assert!(field["description"].is_string(), "{path}");
                check(field.get("items").unwrap_or(field), &path);
            }
        }
        for (plural, crd) in crd_manifests() {
            for part in ["spec", "status"] {
                check(&crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"][part], plural);
            }
        }
    }
}
