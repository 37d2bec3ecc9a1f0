//! The `wait` step.

use std::time::{Duration, Instant};

use tranche_crds::WaitStep;
use tranche_model::{Constant, Fault, Reason, Result};

use super::paths::{Snapshot, StepPath};
use crate::{
    background::blocking,
    engine::JobRepository,
    job::{lease::Lease, step::ActiveStep},
};

const INTERVAL: Duration = Duration::from_millis(200);

/// Takes the status's note away however the wait ends.
struct Note<'a>(&'a Lease);

impl Drop for Note<'_> {
    fn drop(&mut self) {
        self.0.set_note(None);
    }
}

pub(super) async fn run(spec: &WaitStep, run: &ActiveStep) -> Result<Option<Constant>> {
    let path = StepPath::new(&spec.path, &run.context)?;
    let (wanted, quiet) =
        (spec.count.unwrap_or(1) as usize, spec.unchanged_for.map_or(Duration::ZERO, |quiet| quiet.0));
    let (started, note) = (Instant::now(), Note(&run.lease));
    // A file's own time does not tell how long it has rested, as an upload may set it.
    let (mut last, mut changed) = (Snapshot::default(), started);
    loop {
        let looked = Instant::now();
        let files = blocking({
            let path = path.clone();
            move || path.snapshot()
        });
        let files = files.await?;
        if files != last {
            (last, changed) = (files, Instant::now());
        }
        let found = last.count;
        let lack = match found {
            _ if found >= wanted && changed.elapsed() >= quiet => {
                return Ok(Some([("count", Constant::count(found as u64))].into_iter().collect()));
            }
            _ if found >= wanted => format!("{} to stop changing", path.shown),
            _ if wanted == 1 => path.shown.clone(),
            _ => format!("{wanted} files at {}, of which there are {found}", path.shown),
        };
        if let Some(timeout) = spec.timeout.filter(|timeout| started.elapsed() >= timeout.0) {
            return Err(Fault::new(Reason::InputMissing, format!("waited {} for {lack}", String::from(timeout)))
                .with_remedy("Restart to wait again, or raise `timeout`"));
        }
        note.0.set_note(Some(format!("Waiting for {lack}.")));
        tokio::select! {
            () = run.lease.stopped() => return Ok(None),
            // A large folder on a slow disk is not listed without rest.
            () = tokio::time::sleep(INTERVAL.max(looked.elapsed() * 4)) => {}
        }
    }
}
