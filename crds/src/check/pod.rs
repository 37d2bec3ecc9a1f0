//! The mistakes in `pod` for which the API server would refuse the pod without naming the field.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};
use tranche_model::Result;

use super::Location;
use crate::{
    Job,
    names::{INSTALL_CONTAINER, RUNNER_CONTAINER},
};

static QUANTITY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$").expect("it is valid")
});

pub(super) fn check(job: &Job) -> Result<()> {
    let Some(pod) = &job.spec.pod else { return Ok(()) };
    let at = Location { job, path: "spec.pod".to_owned() };
    for (index, container) in pod.init_containers.iter().flatten().enumerate() {
        let at = at.field("initContainers").index(index);
        if [RUNNER_CONTAINER, INSTALL_CONTAINER].contains(&container.name.as_str()) {
            return Err(at.field("name").invalid(format!("`{}` is one of Tranche's own containers", container.name)));
        }
        if container.image.is_none() {
            return Err(at.field("image").invalid("is needed"));
        }
    }
    quantities(&json!(pod), false, &at)
}

fn quantities(value: &Value, is_quantity: bool, at: &Location<'_>) -> Result<()> {
    match value {
        Value::String(text) if is_quantity && !QUANTITY.is_match(text.trim()) => {
            Err(at.invalid(format!("`{text}` is not a quantity such as 512Mi, 1Gi or 250m")))
        }
        Value::Array(entries) => {
            entries.iter().enumerate().try_for_each(|(index, entry)| quantities(entry, false, &at.index(index)))
        }
        Value::Object(fields) => fields.iter().try_for_each(|(name, field)| {
            let holds_quantities = match name.as_str() {
                "limits" | "requests" => at.path.ends_with(".resources"),
                "sizeLimit" => at.path.ends_with(".emptyDir"),
                "divisor" => at.path.ends_with(".resourceFieldRef"),
                _ => false,
            };
            quantities(field, is_quantity || holds_quantities, &at.field(name))
        }),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Definition;

    #[test]
    fn a_mistake_in_how_a_job_starts_names_its_field() {
        let proxy = |more: Value| {
            let mut container = json!({"name": "proxy", "image": "proxy:1"});
            container.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
            json!({"pod": {"initContainers": [container]}})
        };
        let restart = |every| json!({"reasons": ["InputMissing"], "every": every});
        let cases = [
            (json!({"pod": {"resources": {"limits": {"memory": "1GB"}}}}), "spec.pod.resources.limits.memory: `1GB`"),
            (json!({"pod": {"resources": {"limits": {"memory": "1.5Gi", "cpu": 2}, "requests": {"cpu": "1e-1"}}}}), ""),
            (json!({"pod": {"volumes": [{"name": "a", "emptyDir": {"sizeLimit": "1gb"}}]}}), "[0].emptyDir.sizeLimit"),
            (json!({"pod": {"labels": {"limits": "none"}}}), ""),
            (proxy(json!({"restartPolicy": "Always", "startupProbe": {"tcpSocket": {"port": 5432}}})), ""),
            (proxy(json!({"resources": {"requests": {"cpu": "one"}}})), "initContainers[0].resources.requests.cpu"),
            (proxy(json!({"comand": ["x"]})), "spec.pod.initContainers[0].comand: unknown field"),
            (proxy(json!({"name": "runner"})), "spec.pod.initContainers[0].name"),
            (proxy(json!({"image": null})), "spec.pod.initContainers[0].image: is needed"),
            (json!({"dependsOn": [{"job": "a", "parameters": {"day": "params.day"}}]}), "dependsOn[0].parameters.day"),
            (json!({"autoRestart": restart("0s")}), "spec.autoRestart.every"),
            (json!({"autoRestart": restart("1m"), "restartable": false}), "spec.autoRestart: cannot"),
            (json!({"autoRestart": {"reasons": ["DeliveryUncertain"]}}), "spec.autoRestart.reasons[0]: must be one of"),
        ];
        for (mut spec, expected) in cases {
            spec["steps"] = json!([{"name": "a", "sql": {"query": "select"}}]);
            let refusal = Definition::read(spec.clone()).err().unwrap_or_default().to_string();
            assert!(refusal.contains(expected) && refusal.is_empty() == expected.is_empty(), "{spec}: {refusal}");
        }
    }
}
