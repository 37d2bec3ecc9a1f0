//! What to tell a person about a pod that does not start, and about runners that were lost again and again.

use tranche_crds::Explanation;
use tranche_repository::Execution;

use crate::watch::PodReason;

/// The reason of a runner whose pod runs, but which has not claimed its execution.
pub const CONNECTING: &str = "Connecting";

/// Most causes are not in the job's spec, and the pod then starts by itself once they are gone.
pub fn pod_remedy(PodReason { reason, message }: &PodReason) -> &'static str {
    let says = |words: &str| message.to_lowercase().contains(words);
    match reason.as_str() {
        CONNECTING => "Raise the repository's `max_connections`, or lower the chart's `maxRunning`.",
        "Unschedulable" if says("were unschedulable") => "Uncordon a node, or add one.",
        "Unschedulable" if says("persistentvolumeclaim") => "Create the claim, or give it a volume.",
        "Unschedulable" if says("insufficient") => "Free or add a node, or lower `pod.resources.requests`.",
        "Unschedulable" => "Add a node that fits, or correct `pod.nodeSelector`, `pod.affinity` or `pod.tolerations`.",
        "PodRefused" if says("exceeded quota") => "Raise the namespace's quota, or let some of its other pods end.",
        "PodRefused" if says("failed quota") => "Set in `pod.resources` what the namespace's quota asks for.",
        "PodRefused" if says("podsecurity") => "Correct `pod`, or lower the namespace's Pod Security level.",
        _ if reason.to_lowercase().contains("image") => {
            "Push the image, or correct its name or `pod.imagePullSecrets`."
        }
        _ if says("couldn't find key") || says("non-existent") => "Add that key, or correct its name in the spec.",
        _ if says("secret") && says("not found") => "Create that Secret, or correct its name in the spec.",
        _ if says("configmap") && says("not found") => "Create that ConfigMap, or correct its name in the spec.",
        _ if says("serviceaccount") && says("not found") => "Create it, or correct `pod.serviceAccountName`.",
        _ => "Correct `pod`, or what it names.",
    }
}

/// `lost` has the attempts that were lost in a row, newest first. The most frequent cause is the one that is explained: a
/// runner that is short of memory may once be taken for frozen.
pub fn repeated_losses(lost: &[&Execution], losses: u32) -> Explanation {
    let count = |execution: &Execution| lost.iter().filter(|other| other.reason == execution.reason).count();
    let typical = lost.iter().rev().max_by_key(|execution| count(execution));
    let Explanation { cause, remedy } = typical.map(|execution| execution.explanation()).unwrap_or_default();
    let reasons: Vec<_> = lost.iter().rev().filter_map(|execution| execution.reason.as_deref()).collect();
    Explanation::new(
        format!(
            "{cause} Runners lost in a row without a commit: {losses}, which is more than `backoffLimit` allows ({}).",
            reasons.join(", ")
        ),
        format!("{} Then apply the job again.", remedy.as_deref().unwrap_or("Remove the cause.")),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pod_that_cannot_start_gets_the_remedy_for_its_cause() {
        let cases = [
            ("Unschedulable", "0/1 nodes are available: 1 node(s) were unschedulable", "Uncordon a node"),
            ("Unschedulable", "0/3 nodes are available: 3 Insufficient memory", "`pod.resources.requests`"),
            ("Unschedulable", r#"0/1 nodes are available: persistentvolumeclaim "in" not found"#, "the claim"),
            ("PodRefused", "is forbidden: exceeded quota: q, requested: pods=1", "Raise the namespace's quota"),
            ("PodRefused", "is forbidden: failed quota: q: must specify limits.memory", "`pod.resources`"),
            ("CreateContainerConfigError", r#"secret "db" not found"#, "Create that Secret"),
            ("CreateContainerConfigError", "couldn't find key url in Secret ns/db", "Add that key"),
            ("FailedMount", r#"MountVolume.SetUp failed for volume "v" : configmap "c" not found"#, "that ConfigMap"),
            ("ImagePullBackOff", "Back-off pulling image", "Push the image"),
        ];
        for (reason, message, expected) in cases {
            assert!(pod_remedy(&PodReason::new(reason, Some(message))).contains(expected), "{message}");
        }
    }
}
