//! A BatchJob or a JobInstance, as small as it can be kept.

use kube::api::DynamicObject;
use tranche_crds::reapply::ReapplyState;

use super::{
    brief::Brief,
    table::{Entry, Meta},
    topics::Topic,
};
use crate::names::JobKey;

/// The spec and the status stay JSON text, which takes a tenth of the memory of their types.
#[derive(Debug)]
pub struct CachedResource {
    pub job: JobKey,
    pub meta: Meta,
    /// The uid of the BatchJob that owns it.
    pub owner: Option<String>,
    /// Whether the operator created it for that job, and no person.
    pub is_controlled: bool,
    pub reapply: ReapplyState,
    /// Empty for a BatchJob.
    pub brief: Brief,
    /// Of a BatchJob: the labels that its JobInstances and pods get too.
    pub inherited_labels: Box<[(String, String)]>,
    pub spec: Box<str>,
    pub status: Box<str>,
}

impl CachedResource {
    pub fn job(object: &DynamicObject) -> Self {
        let labels = object.metadata.labels.iter().flatten().filter(|(name, _)| is_inherited(name));
        let inherited_labels = labels.map(|(name, value)| (name.clone(), value.clone())).collect();
        Self { inherited_labels, ..Self::new(object, object.metadata.name.as_deref()) }
    }

    pub fn instance(object: &DynamicObject) -> Self {
        let (spec, status) = (&object.data["spec"], &object.data["status"]);
        Self { brief: Brief::of(spec, status), ..Self::new(object, spec["job"].as_str()) }
    }

    fn new(DynamicObject { metadata, data, .. }: &DynamicObject, job: Option<&str>) -> Self {
        let job = job.unwrap_or_default();
        let mut owners = metadata.owner_references.iter().flatten();
        let owner = owners.find(|owner| owner.kind == "BatchJob" && owner.name == job);
        Self {
            job: JobKey { namespace: metadata.namespace.clone().unwrap_or_default(), name: job.to_owned() },
            meta: metadata.into(),
            owner: owner.map(|owner| owner.uid.clone()),
            is_controlled: owner.is_some_and(|owner| owner.controller == Some(true)),
            reapply: ReapplyState::of(metadata),
            brief: Brief::default(),
            inherited_labels: Box::default(),
            spec: data["spec"].to_string().into(),
            status: data["status"].to_string().into(),
        }
    }
}

/// A tool that finds its own objects by a label would take those of the operator for its own, and prune them.
fn is_inherited(label: &str) -> bool {
    let domain = label.split_once('/').map_or("", |(domain, _)| domain);
    let of_tools = ["tranche.dev", "argoproj.io", "fluxcd.io", "helm.sh", "applyset.kubernetes.io", "kapp.k14s.io"];
    !of_tools.iter().any(|tool| domain.strip_suffix(tool).is_some_and(|rest| rest.is_empty() || rest.ends_with('.')))
        && !["app.kubernetes.io/instance", "app.kubernetes.io/managed-by"].contains(&label)
}

impl Entry for CachedResource {
    fn job(&self) -> &JobKey {
        &self.job
    }

    fn meta(&self) -> &Meta {
        &self.meta
    }

    fn news(&self, old: Option<&Self>) -> Option<Topic> {
        let state = |it: &Self| (it.meta.generation, it.meta.is_deleting, it.brief.phase);
        let is_same = old.is_some_and(|old| state(old) == state(self) && old.brief.key == self.brief.key);
        let JobKey { namespace, name } = &self.job;
        (!is_same).then(|| match &*self.brief.key {
            "" => Topic::job(namespace, name),
            key => Topic::instance(namespace, name, key),
        })
    }

    /// A change of status is left out, since the operator makes those itself.
    fn needs_reconcile(&self, old: &Self) -> bool {
        (self.meta.generation, self.meta.is_deleting, &self.owner, self.reapply)
            != (old.meta.generation, old.meta.is_deleting, &old.owner, old.reapply)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_is_inherited_unless_a_tool_tracks_its_objects_by_it() {
        let own = ["team", "app.kubernetes.io/name", "acme.example/cost-centre", "nothelm.sh/a"];
        let of_tools =
            ["app.kubernetes.io/instance", "kustomize.toolkit.fluxcd.io/name", "helm.sh/chart", "tranche.dev/job"];
        assert_eq!((own.map(is_inherited), of_tools.map(is_inherited)), ([true; 4], [false; 4]));
    }
}
