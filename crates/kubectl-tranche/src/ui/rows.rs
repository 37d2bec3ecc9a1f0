//! BatchJobs and JobInstances as the web UI lists them.

use jiff::Timestamp;
use kube::{ResourceExt, api::DynamicObject};
use serde::Deserialize;
use tranche_crds::{BatchJobSpec, JobStatus, Summary};
use tranche_ui::{InstanceRow, JobRow, instance_id};

use crate::{follow::status_of, selection::Instance};

pub fn job_row(job: &DynamicObject) -> JobRow {
    // One such job must not take the list of the others with it.
    let status = status_of(job).unwrap_or_else(|error| JobStatus {
        summary: Summary::default().with_reason("StatusUnreadable", error.to_string()),
        ..JobStatus::default()
    });
    let spec = BatchJobSpec::deserialize(&job.data["spec"]).ok();
    JobRow {
        namespace: job.namespace().unwrap_or_default(),
        name: job.name_any(),
        updated: last_change(&status),
        summary: status.summary,
        instance: status.instance,
        attention: status.attention,
        attention_count: status.attention_count.unwrap_or(0),
        has_several: spec.is_none_or(|spec| spec.is_template() || spec.run() > 1),
        is_suspended: job.data["spec"]["suspend"] == true,
        next: status.schedule.and_then(|schedule| schedule.next).map(|time| time.0),
    }
}

pub fn instance_row(instance: &Instance) -> InstanceRow {
    InstanceRow {
        id: instance.key().map_or_else(|| instance.name.clone(), |key| instance_id(key, instance.run())),
        parameters: instance.parameters().clone(),
        run: instance.run(),
        summary: instance.status.summary.clone(),
        due_time: instance.status.due_time.as_ref().map(|time| time.0),
        updated: last_change(&instance.status),
    }
}

fn last_change(status: &JobStatus) -> Option<Timestamp> {
    let recorded = status.executions.last().and_then(|latest| latest.last_updated.as_ref());
    let transitions = status.conditions.iter().map(|condition| &condition.last_transition_time);
    transitions.chain(recorded).map(|time| time.0).max()
}
