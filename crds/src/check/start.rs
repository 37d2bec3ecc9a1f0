//! `dependsOn` and `autoRestart`.

use std::time::Duration;

use tranche_model::Result;

use super::Location;
use crate::Job;

pub(super) fn check(job: &Job) -> Result<()> {
    let at = Location { job, path: "spec".to_owned() };
    for (index, entry) in job.spec.depends_on.iter().enumerate() {
        for (name, source) in &entry.parameters {
            at.field("dependsOn").index(index).field("parameters").field(name).expression(source, &job.scope())?;
        }
    }
    match &job.spec.auto_restart {
        Some(_) if job.spec.restartable == Some(false) => {
            Err(at.field("autoRestart").invalid("cannot restart a job whose `restartable` is false"))
        }
        Some(restart) if restart.every() < Duration::from_secs(1) => {
            Err(at.field("autoRestart.every").invalid("must be at least 1s"))
        }
        _ => Ok(()),
    }
}
