//! Writes a status, and only then the Event that reports it.

use jiff::Timestamp;
use k8s_openapi::{
    api::{core::v1::ObjectReference, events::v1::Event},
    apimachinery::pkg::apis::meta::v1::{MicroTime, ObjectMeta},
};
use kube::{
    Api, Resource,
    api::{Patch, PatchParams},
};
use serde_json::json;
use tranche_crds::{BatchJob, JobInstance};

use super::api::{post_params, was_current};
use crate::{
    context::Context,
    decide::{Kind, NewEvent, Update},
    error::Error,
    names::{FIELD_MANAGER, JobKey},
    watch::{CachedResource, Table},
};

const LONGEST_NOTE: usize = 1024;

/// False if the object has changed since it was seen.
pub async fn publish(context: &Context, key: &JobKey, update: &Update<'_>) -> Result<bool, Error> {
    match update.kind {
        Kind::Job => write::<BatchJob>(context, &context.cache.jobs, key, update).await,
        Kind::Instance => write::<JobInstance>(context, &context.cache.instances, key, update).await,
    }
}

async fn write<K: Resource<DynamicType = ()>>(
    context: &Context,
    table: &Table<CachedResource>,
    key: &JobKey,
    Update { meta, status, events, .. }: &Update<'_>,
) -> Result<bool, Error> {
    // A PUT without the labels and annotations would take them from their field managers, and a server-side apply is
    // refused for an object that does not fit today's schema.
    let patch = json!([
        {"op": "replace", "path": "/metadata/resourceVersion", "value": meta.version},
        {"op": "add", "path": "/status", "value": status},
    ]);
    let patch = Patch::<()>::Json(serde_json::from_value(patch).expect("it is a JSON patch"));
    let params = PatchParams { field_manager: Some(FIELD_MANAGER.to_owned()), ..PatchParams::default() };
    let written = context.api::<K>(&key.namespace).patch_status(&meta.name, &params, &patch).await;
    let is_written = was_current(written, "write a status")?;
    for event in events.iter().filter(|_| is_written) {
        let regarding = ObjectReference {
            api_version: Some(K::api_version(&()).into_owned()),
            kind: Some(K::kind(&()).into_owned()),
            namespace: Some(key.namespace.clone()),
            name: Some(meta.name.clone()),
            uid: Some(meta.uid.clone()),
            ..ObjectReference::default()
        };
        // kube's recorder would count a second failure as a repeat of the first, and keep the first's message.
        let events = Api::namespaced(context.client.clone(), &key.namespace);
        match events.create(&post_params(), &new_event(regarding, event, &context.settings.pod_name)).await {
            Err(kube::Error::Api(status)) if status.message.ends_with("is being terminated") => {}
            Err(error) => tracing::warn!(job = %key, "cannot create an Event: {error}"),
            Ok(_) => {}
        }
    }
    table.wait_for_change(&meta.uid, Some(&meta.version)).await;
    Ok(is_written)
}

fn new_event(regarding: ObjectReference, event: &NewEvent, reporter: &str) -> Event {
    let now = Timestamp::now();
    let name = regarding.name.as_ref().map(|name| format!("{name}.{:x}", now.as_nanosecond()));
    Event {
        metadata: ObjectMeta { name, ..ObjectMeta::default() },
        regarding: Some(regarding),
        event_time: Some(MicroTime(now)),
        type_: Some(if event.is_warning { "Warning" } else { "Normal" }.to_owned()),
        action: Some("Reconcile".to_owned()),
        reason: Some(event.reason.clone()),
        note: Some(event.note[..event.note.floor_char_boundary(LONGEST_NOTE)].to_owned()),
        reporting_controller: Some("tranche.dev/operator".to_owned()),
        reporting_instance: Some(reporter.to_owned()),
        ..Event::default()
    }
}
