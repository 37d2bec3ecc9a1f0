//! What an inbox's watcher and a notifier share: a job has one such pod, made from a known digest.

use jiff::SignedDuration;
use sha2::{Digest, Sha256};

use super::plan::{Action, Plan};
use crate::{observe::Observed, watch::RunnerPod};

/// How old a pod that has ended must be before another takes its place.
pub const REPLACE_ENDED_AFTER: SignedDuration = SignedDuration::from_secs(15);

/// Returns the newest pod that is wanted, and deletes the others.
pub fn plan_only<'a>(
    pods: &'a [RunnerPod],
    is_wanted: impl Fn(&RunnerPod) -> bool,
    plan: &mut Plan<'a>,
) -> Option<&'a RunnerPod> {
    let live = || pods.iter().filter(|pod| !pod.meta.is_deleting);
    let current = live().filter(|pod| is_wanted(pod)).max_by_key(|pod| pod.meta.created);
    let others = live().filter(|pod| current.is_none_or(|current| current.meta.uid != pod.meta.uid));
    plan.actions.extend(others.map(|pod| Action::DeletePod(&pod.meta)));
    current
}

/// A pod on a lost node keeps its name for long, so its successor has another.
pub fn next_name(observed: &Observed, role: &str, pods: &[RunnerPod], digest: &String) -> String {
    let uids = pods.iter().map(|pod| &pod.meta.uid);
    format!("{}-{role}-{:.5}", observed.key.name, short_digest(uids.chain([digest])))
}

pub fn short_digest<'a>(parts: impl IntoIterator<Item = &'a String>) -> String {
    let digest = parts.into_iter().fold(Sha256::new(), |digest, part| digest.chain_update(part).chain_update([0]));
    hex::encode(&digest.finalize()[..10])
}
