//! The `wait` step.

use std::time::{Duration, Instant};

use tranche_crds::WaitStep;
use tranche_model::{Constant, ErrorClass, Fault, Reason, Result};

use super::paths::{Snapshot, StepPath};
use crate::{
    background::blocking,
    engine::JobRepository,
    job::{lease::Lease, step::ActiveStep},
};

const INTERVAL: Duration = Duration::from_millis(200);
/// A server is asked less often the longer the wait has lasted, down to this.
const LONGEST_INTERVAL: Duration = Duration::from_secs(10);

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
    let mut has_answered = false;
    loop {
        let looked = Instant::now();
        let files = blocking({
            let path = path.clone();
            move || path.snapshot()
        });
        let is_reached = match files.await {
            // A wait of hours outlasts a server's restart.
            Err(fault) if has_answered && fault.is_within(&ErrorClass::CONNECTION) => false,
            files => {
                let files = files?;
                if files != last {
                    (last, changed) = (files, Instant::now());
                }
                true
            }
        };
        has_answered = true;
        let found = last.count;
        let lack = match found {
            _ if !is_reached => format!("{}, which cannot be reached", path.shown),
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
        let is_patient = path.location.is_url() && (found < wanted || !is_reached);
        let interval = if is_patient { (started.elapsed() / 10).clamp(INTERVAL, LONGEST_INTERVAL) } else { INTERVAL };
        // A large folder on a slow disk is not listed without rest. A look that failed may have waited for long.
        let interval = if is_reached { interval.max(looked.elapsed() * 4) } else { interval };
        tokio::select! {
            () = run.lease.stopped() => return Ok(None),
            () = tokio::time::sleep(interval) => {}
        }
    }
}
