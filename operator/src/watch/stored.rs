//! A BatchJob or a JobInstance, as small as it can be kept.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::api::DynamicObject;
use tranche_crds::reapply::ReapplyState;

use super::cache::Entry;
use crate::names::JobKey;

/// The metadata that the operator uses.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Meta {
    pub name: String,
    pub uid: String,
    pub version: String,
    pub generation: i64,
    pub created: Timestamp,
    pub is_deleting: bool,
}

impl From<&ObjectMeta> for Meta {
    fn from(metadata: &ObjectMeta) -> Self {
        Self {
            name: metadata.name.clone().unwrap_or_default(),
            uid: metadata.uid.clone().unwrap_or_default(),
            version: metadata.resource_version.clone().unwrap_or_default(),
            generation: metadata.generation.unwrap_or_default(),
            created: metadata.creation_timestamp.as_ref().map(|time| time.0).unwrap_or_default(),
            is_deleting: metadata.deletion_timestamp.is_some(),
        }
    }
}

/// The spec and the status stay JSON text, which takes a tenth of the memory of their types.
#[derive(Debug)]
pub struct Stored {
    pub job: JobKey,
    pub meta: Meta,
    /// The uid of the BatchJob that owns it.
    pub owner: Option<String>,
    /// Whether the operator created it for that job, and no person.
    pub is_controlled: bool,
    pub reapply: ReapplyState,
    pub spec: Box<str>,
    pub status: Box<str>,
}

impl Stored {
    pub fn job(object: &DynamicObject) -> Self {
        Self::new(object, object.metadata.name.as_deref())
    }

    pub fn instance(object: &DynamicObject) -> Self {
        Self::new(object, object.data["spec"]["job"].as_str())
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
            spec: data["spec"].to_string().into(),
            status: data["status"].to_string().into(),
        }
    }
}

impl Entry for Stored {
    fn job(&self) -> &JobKey {
        &self.job
    }

    fn meta(&self) -> &Meta {
        &self.meta
    }

    /// The status is the operator's own word.
    fn is_news_after(&self, old: &Self) -> bool {
        (self.meta.generation, self.meta.is_deleting, &self.owner, self.reapply)
            != (old.meta.generation, old.meta.is_deleting, &old.owner, old.reapply)
    }
}
