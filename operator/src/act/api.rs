//! What the writes to the API server have in common.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::{
    Resource,
    api::{DeleteParams, PostParams, Preconditions},
};

use crate::{error::Error, names::FIELD_MANAGER, watch::Meta};

/// False if the object has changed or gone since it was seen.
pub fn was_current<T>(written: kube::Result<T>, operation: &'static str) -> Result<bool, Error> {
    match written {
        Ok(_) => Ok(true),
        Err(kube::Error::Api(status)) if status.is_conflict() || status.is_not_found() => Ok(false),
        Err(source) => Err(Error::Api { operation, source }),
    }
}

pub fn owner<K: Resource<DynamicType = ()>>(meta: &Meta, is_controller: bool) -> OwnerReference {
    OwnerReference {
        api_version: K::api_version(&()).into_owned(),
        kind: K::kind(&()).into_owned(),
        name: meta.name.clone(),
        uid: meta.uid.clone(),
        controller: Some(is_controller),
        block_owner_deletion: Some(true),
    }
}

pub fn delete_params(meta: &Meta) -> DeleteParams {
    DeleteParams::background().preconditions(Preconditions { uid: Some(meta.uid.clone()), resource_version: None })
}

pub fn post_params() -> PostParams {
    PostParams { field_manager: Some(FIELD_MANAGER.to_owned()), ..PostParams::default() }
}
