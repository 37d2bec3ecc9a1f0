//! Paces the items that go to a program, which all of a step's partitions in this process do together.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio::{sync::watch, time::Instant};
use tranche_model::{ErrorClass, Fault, Reason, Result};

/// A second's items go in about this many requests.
const REQUESTS_A_SECOND: f64 = 25.0;
/// A step that is stopping waits so long for a request's turn, to commit the chunk that it has begun to send.
const LONGEST_WAIT_IN_A_STOP: Duration = Duration::from_secs(2);

/// The throttles of one step, by the place of their part in its spec. They outlast the parts, which a retry makes anew.
#[derive(Debug, Default)]
pub(crate) struct Throttles {
    by_part: Mutex<HashMap<String, Arc<Throttle>>>,
    is_stopping: watch::Sender<bool>,
}

impl Throttles {
    /// `rate` is in items a second.
    pub(crate) fn get(&self, part: &str, rate: Option<f64>) -> Arc<Throttle> {
        let new = || Arc::new(Throttle::new(rate, self.is_stopping.clone()));
        Arc::clone(lock(&self.by_part).entry(part.to_owned()).or_insert_with(new))
    }

    /// Ends every long wait, now and later, with a transient fault.
    pub(crate) fn stop(&self) {
        self.is_stopping.send_replace(true);
    }
}

#[derive(Debug)]
pub(crate) struct Throttle {
    request_items: usize,
    /// How long each item of a request puts the next request off.
    item_time: Duration,
    /// No request may go before this.
    next: Mutex<Instant>,
    /// Those who wait go in the order in which they came.
    queue: tokio::sync::Mutex<()>,
    is_stopping: watch::Sender<bool>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Throttle {
    fn new(rate: Option<f64>, is_stopping: watch::Sender<bool>) -> Self {
        let (request_items, item_time) = rate.map_or((usize::MAX, Duration::ZERO), pace);
        Self {
            request_items,
            item_time,
            next: Mutex::new(Instant::now()),
            queue: tokio::sync::Mutex::default(),
            is_stopping,
        }
    }

    /// The most items that one request may have.
    pub(crate) fn request_items(&self) -> usize {
        self.request_items
    }

    /// Whether a request would have to wait.
    pub(crate) fn is_closed(&self) -> bool {
        *lock(&self.next) > Instant::now()
    }

    /// Waits until so many items may go. Time in which nothing went is not made up for.
    pub(crate) async fn admit(&self, items: usize) -> Result<()> {
        let _turn = self.queue.lock().await;
        while self.is_closed() {
            let (next, mut is_stopping) = (*lock(&self.next), self.is_stopping.subscribe());
            let is_long = next > Instant::now() + LONGEST_WAIT_IN_A_STOP;
            tokio::select! {
                () = tokio::time::sleep_until(next) => {}
                _ = is_stopping.wait_for(|&is_stopping| is_stopping), if is_long => {
                    let fault = Fault::new(Reason::ProgramFailed, "the step was stopped while a program had to wait");
                    return Err(fault.with_class(ErrorClass::TRANSIENT));
                }
            }
        }
        self.close_for(self.item_time.mul_f64(items as f64));
        Ok(())
    }

    /// Lets nothing go for this long, as a program may ask.
    pub(crate) fn close_for(&self, pause: Duration) {
        let mut next = lock(&self.next);
        *next = (*next).max(Instant::now() + pause);
    }
}

/// The most items in a request, and the time that each takes up. A request goes all at once, so the pace leaves room
/// for a whole one at the end of any second.
fn pace(rate: f64) -> (usize, Duration) {
    let rate = if rate < 1.0 { rate } else { rate.floor() };
    let request_items = (rate / REQUESTS_A_SECOND).floor().max(1.0);
    let nanoseconds = (1e9 / (rate - (request_items - 1.0))).ceil();
    (request_items as usize, Duration::from_nanos(nanoseconds as u64))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

        #[test]
        fn no_second_has_more_items_than_the_rate(rate in 1.0..3000.0, shares in prop::collection::vec(0.5..2.0, 200)) {
            let (most, item_time) = pace(rate);
            let (mut now, mut requests) = (Duration::ZERO, Vec::new());
            for share in shares {
                let items = ((most as f64 * share) as usize).clamp(1, most);
                requests.push((now, items));
                now += item_time * items as u32;
            }
            for (first, &(start, _)) in requests.iter().enumerate() {
                let within = requests[first..].iter().take_while(|(time, _)| *time < start + Duration::from_secs(1));
                prop_assert!(within.map(|(_, items)| items).sum::<usize>() as f64 <= rate);
            }
            prop_assert!(1.0 / item_time.as_secs_f64() > 0.95 * rate.floor());
        }
    }
}
