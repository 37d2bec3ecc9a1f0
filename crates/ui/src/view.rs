//! What the page is sent. `page/types.d.ts` describes the same shapes.

use serde_json::{Value, json};
use tranche_repository::{SkipCause, SkipExample};

use crate::{Instance, InstanceRow, JobRow, flow, throughput};

pub fn jobs(mut jobs: Vec<JobRow>) -> Value {
    jobs.iter_mut().for_each(|job| job.summary.steps.clear());
    json!(jobs)
}

pub fn job((mut job, mut instances): (JobRow, Vec<InstanceRow>)) -> Value {
    job.summary.steps.clear();
    instances.iter_mut().for_each(|instance| instance.summary.steps.clear());
    json!({"job": job, "instances": instances})
}

pub fn instance(Instance { row, timeline, withheld, restart }: Instance) -> Value {
    json!({
        "row": row,
        "parameters": timeline.parameters,
        "flow": flow::of(&timeline.spec),
        "attempts": timeline.attempts,
        "stints": throughput::of(&timeline.attempts),
        "withheld": withheld,
        "restart": restart,
    })
}

pub fn skips(causes: Vec<SkipCause>) -> Value {
    let example = |example @ SkipExample { committed, skip, .. }: &SkipExample| {
        json!({
            "committed": committed, "file": skip.file, "line": skip.line, "message": skip.message,
            "detail": skip.detail, "text": example.text(),
        })
    };
    let cause = |SkipCause { step, class, field, skipped, uncommitted, examples }| {
        json!({
            "step": step, "class": class, "field": field, "skipped": skipped, "uncommitted": uncommitted,
            "examples": examples.iter().map(example).collect::<Value>(),
        })
    };
    causes.into_iter().map(cause).collect()
}
