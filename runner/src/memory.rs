//! The process's memory budget, which all steps and partitions that run side by side share.

use std::{
    sync::{
        Arc, Mutex, MutexGuard, PoisonError, Weak,
        atomic::{AtomicUsize, Ordering},
    },
    time::{Duration, Instant},
};

use tranche_model::Result;

use crate::background;

/// For the chunks of all steps and partitions. Each of those also has a thread, a reader's buffers and a connection's.
pub(crate) static CHUNKS: Pool = Pool::new(20 << 20, 768 << 10);
/// For the pages and dictionaries that all Parquet readers hold.
pub(crate) static PAGES: Pool = Pool::new(12 << 20, 0);
/// For the answers that all `lookup` processors keep.
pub(crate) static CACHES: Pool = Pool::new(8 << 20, 0);

/// Memory that is divided evenly among those who use it at the time.
pub(crate) struct Pool {
    bytes: usize,
    /// What each user after the first takes out of it, besides its part.
    overhead: usize,
    users: AtomicUsize,
}

/// One user's part of a pool. It shrinks as others join, so ask for its size often.
pub(crate) struct Allowance(&'static Pool);

impl Pool {
    const fn new(bytes: usize, overhead: usize) -> Self {
        Self { bytes, overhead, users: AtomicUsize::new(0) }
    }

    pub(crate) fn join(&'static self) -> Allowance {
        self.users.fetch_add(1, Ordering::Relaxed);
        Allowance(self)
    }

    fn bytes_each(&self) -> usize {
        let users = self.users.load(Ordering::Relaxed).max(1);
        self.bytes.saturating_sub((users - 1) * self.overhead).max(self.bytes / 4) / users
    }
}

impl Allowance {
    pub(crate) fn bytes(&self) -> usize {
        self.0.bytes_each()
    }
}

impl Drop for Allowance {
    fn drop(&mut self) {
        self.0.users.fetch_sub(1, Ordering::Relaxed);
    }
}

/// Whether a record of this size, with the copies that are made of it, is past one step's part of the budget.
pub(crate) fn is_large_record(bytes: usize) -> bool {
    bytes > (CHUNKS.bytes_each() / 8).max(128 << 10)
}

/// The right to hold large records, which one reader has at a time. It ends when its last clone is dropped.
#[derive(Clone)]
pub(crate) struct LargeRecordPermit(#[allow(dead_code, reason = "it is only counted")] Arc<()>);

/// How one reader asks for that right. Its clones ask for the same reader.
#[derive(Clone, Default)]
pub(crate) struct LargeRecordGate(Arc<Mutex<Weak<()>>>);

/// The permit that was given out or asked for by its holder last, and when.
static HOLDER: Mutex<(Weak<()>, Option<Instant>)> = Mutex::new((Weak::new(), None));
/// A holder that reads nothing for this long may be waiting for a lock of one who waits for it, who is then let in too.
const STALL: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(10);

thread_local! {
    static GATE: LargeRecordGate = LargeRecordGate::default();
}

impl LargeRecordGate {
    /// That of the reader on this thread.
    pub(crate) fn current() -> Self {
        GATE.with(Clone::clone)
    }

    /// The permit, if the reader has it.
    pub(crate) fn held(&self) -> Option<LargeRecordPermit> {
        lock(&self.0).upgrade().map(LargeRecordPermit)
    }

    /// Blocks until the reader has the permit.
    pub(crate) fn enter_blocking(&self) -> Result<LargeRecordPermit> {
        loop {
            match self.try_enter() {
                Some(permit) => return Ok(permit),
                None => background::check_cancelled().map(|()| std::thread::sleep(POLL))?,
            }
        }
    }

    pub(crate) async fn enter(&self) -> LargeRecordPermit {
        loop {
            match self.try_enter() {
                Some(permit) => return permit,
                None => tokio::time::sleep(POLL).await,
            }
        }
    }

    fn try_enter(&self) -> Option<LargeRecordPermit> {
        let (mut own, mut holder) = (lock(&self.0), lock(&HOLDER));
        let is_free = holder.0.strong_count() == 0 || holder.1.is_none_or(|active| active.elapsed() >= STALL);
        let permit = own.upgrade().or_else(|| is_free.then(Arc::default))?;
        *own = Arc::downgrade(&permit);
        *holder = (Weak::clone(&own), Some(Instant::now()));
        Some(LargeRecordPermit(permit))
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Has large buffers go back to the system when they are freed. By default glibc keeps them, for each thread apart.
pub(crate) fn release_large_buffers() {
    #[cfg(target_env = "gnu")]
    #[allow(unsafe_code, reason = "mallopt has no safe wrapper, and takes only numbers")]
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 256 << 10);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 512 << 10);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pool_is_divided_among_those_who_use_it_now() {
        static POOL: Pool = Pool::new(24, 4);
        let (first, second) = (POOL.join(), POOL.join());
        assert_eq!(first.bytes(), 10);
        let crowd: Vec<_> = (0..4).map(|_| POOL.join()).collect();
        assert_eq!(first.bytes(), 1);
        drop(crowd);
        drop(second);
        assert_eq!(first.bytes(), 24);
    }
}
