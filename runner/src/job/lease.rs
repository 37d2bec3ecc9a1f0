//! The runner's lease on its execution: the heartbeat, the request to stop, and waiting out a repository outage.

use std::{
    ops::Range,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use async_trait::async_trait;
use serde_json::Value;
use tokio::sync::watch;
use tranche_crds::Phase;
use tranche_model::{Fault, Reason, Result};
use tranche_repository::{Claim, Error, HEARTBEAT_INTERVAL, HEARTBEAT_LAPSE, SkipBatch, StepRecord};
use uuid::Uuid;

use crate::{
    contract::DeliveryLog,
    engine::{Binding, JobRepository, superseded},
};

/// Who wants the execution to stop at the next chunk boundary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    /// The execution's record says so.
    Requested,
    /// The process got a signal.
    Signalled,
}

#[derive(Clone)]
pub(crate) struct Lease {
    shared: Arc<Shared>,
    /// `None` where stops are ignored.
    stop: Option<watch::Sender<Option<Stop>>>,
}

struct Shared {
    claim: Claim,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// When the last heartbeat that the repository accepted was sent.
    confirmed: Option<Instant>,
    outages: u64,
    is_out: bool,
    note: Option<String>,
}

impl Lease {
    pub(crate) fn new(claim: Claim) -> Self {
        Self { shared: Arc::new(Shared { claim, state: Mutex::default() }), stop: Some(watch::Sender::new(None)) }
    }

    /// The same lease, for work that must be done although a stop is wanted.
    pub(crate) fn ignoring_stop(&self) -> Self {
        Self { shared: Arc::clone(&self.shared), stop: None }
    }

    pub(crate) fn claim(&self) -> &Claim {
        &self.shared.claim
    }

    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.shared.state.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    /// Sends heartbeats until the execution is no longer this runner's, and returns why.
    pub(crate) async fn keep_alive(&self) -> Fault {
        loop {
            tokio::time::sleep(HEARTBEAT_INTERVAL).await;
            if let Err(fault) = self.heartbeat().await {
                return fault;
            }
        }
    }

    /// Repeats a call to the repository for as long as that is down.
    pub(crate) async fn call<T, F: Future<Output = Result<T, Error>>>(&self, call: impl Fn() -> F) -> Result<T> {
        loop {
            match call().await {
                Err(error @ Error::Unavailable(_)) => {
                    self.state().outages += 1;
                    if !std::mem::replace(&mut self.state().is_out, true) {
                        tracing::warn!("waiting, as {error}");
                    }
                    tokio::time::sleep(Duration::from_millis(250)).await;
                }
                result => {
                    self.state().is_out = false;
                    return result.map_err(|error| Fault::new(Reason::InternalError, error.to_string()));
                }
            }
        }
    }

    /// As [`Self::call`], for a write that only the execution's runner may make.
    pub(crate) async fn write<F: Future<Output = Result<bool, Error>>>(&self, call: impl Fn() -> F) -> Result<()> {
        if self.call(call).await? { Ok(()) } else { Err(superseded()) }
    }

    pub(crate) fn request_stop(&self, stop: Stop) {
        let Some(sender) = &self.stop else { return };
        sender.send_if_modified(|known| *known != Some(Stop::Requested) && known.replace(stop) != Some(stop));
    }

    pub(crate) fn stop(&self) -> Option<Stop> {
        *self.stop.as_ref()?.borrow()
    }
}

#[async_trait]
impl JobRepository for Lease {
    async fn heartbeat(&self) -> Result<()> {
        let (sent, note) = (Instant::now(), self.state().note.clone());
        let phase = self.call(|| self.claim().heartbeat(note.as_deref())).await?.ok_or_else(superseded)?;
        self.state().confirmed = Some(sent);
        if phase == Phase::Stopping {
            self.request_stop(Stop::Requested);
        }
        Ok(())
    }

    async fn confirm(&self) -> Result<()> {
        let is_fresh = self.state().confirmed.is_some_and(|sent| sent.elapsed() < HEARTBEAT_LAPSE / 3);
        if is_fresh { Ok(()) } else { self.heartbeat().await }
    }

    fn outages(&self) -> u64 {
        self.state().outages
    }

    fn set_note(&self, note: Option<String>) {
        let mut state = self.state();
        if let (None, Some(note)) = (&state.note, &note) {
            tracing::warn!("{note}");
        }
        state.note = note;
    }

    async fn stopped(&self) {
        let Some(sender) = &self.stop else { return std::future::pending().await };
        let _ = sender.subscribe().wait_for(Option::is_some).await;
    }

    fn is_stopping(&self) -> bool {
        self.stop().is_some()
    }

    async fn record_step(&self, record: &StepRecord) -> Result<()> {
        self.write(|| self.claim().record_step(record)).await
    }

    async fn bind_step(&self, step: &str, binding: Option<&Binding>) -> Result<()> {
        self.write(|| self.claim().bind_step(step, binding)).await
    }

    async fn store_skips(&self, step: &str, are_committed: bool, skips: &SkipBatch) -> Result<()> {
        self.write(|| self.claim().store_skips(step, are_committed, skips)).await
    }

    async fn rewind_skips(&self, step: &str, round: u32, ordinals: Range<u64>) -> Result<()> {
        self.write(|| self.claim().rewind_skips(step, round, ordinals.clone())).await
    }

    async fn store_journal(&self, step: &str, page: u32, entries: &[u8]) -> Result<()> {
        self.write(|| self.claim().store_journal(step, page, entries)).await
    }
}

#[async_trait]
impl DeliveryLog for Lease {
    async fn delivery(&self, instance: Uuid, sender: &str, name: Option<&str>) -> Result<Option<Value>> {
        self.call(|| self.claim().repository().delivery(instance, sender, name)).await
    }

    async fn delivery_of_other_run(&self, instance: Uuid, name: &str) -> Result<Option<Value>> {
        self.call(|| self.claim().repository().delivery_of_other_run(instance, name)).await
    }

    async fn record_delivery(&self, sender: &str, name: &str, record: Option<&Value>) -> Result<()> {
        self.write(|| self.claim().record_delivery(sender, name, record)).await
    }
}
