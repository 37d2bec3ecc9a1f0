//! Lets a burst of jobs have their pods first. Writing a status is the API server's slowest work, and one that only says
//! Pending can wait.

use std::{
    collections::VecDeque,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio::time::{Instant, sleep};

/// So many pods within [`WINDOW`] are a burst.
const BURST: usize = 20;
const WINDOW: Duration = Duration::from_secs(2);
const TURN: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct Pace {
    latest_pods: Mutex<VecDeque<Instant>>,
    turn: tokio::sync::Mutex<()>,
}

impl Pace {
    pub fn count_pod(&self) {
        let mut pods = self.latest_pods();
        pods.truncate(BURST - 1);
        pods.push_front(Instant::now());
    }

    pub fn is_burst(&self) -> bool {
        self.latest_pods().get(BURST - 1).is_some_and(|created| created.elapsed() < WINDOW)
    }

    /// During a burst, only a few callers a second get through.
    pub async fn wait_for_turn(&self) {
        let _turn = self.turn.lock().await;
        if self.is_burst() {
            sleep(TURN).await;
        }
    }

    fn latest_pods(&self) -> MutexGuard<'_, VecDeque<Instant>> {
        self.latest_pods.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
