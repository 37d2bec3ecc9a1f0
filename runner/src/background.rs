//! Work that a step starts on other threads or tasks. It is cancelled with the step, and the step waits for its end, so
//! that neither a retry nor the next step runs beside it.

use std::{cell::RefCell, sync::Arc, time::Duration};

use tokio::{
    runtime::Handle,
    sync::{oneshot, watch},
    task::JoinHandle,
};
use tranche_model::{Fault, Reason, Result};

/// How long a step waits for a call that cannot be cancelled, such as a function of the user's that never returns.
const GRACE_PERIOD: Duration = Duration::from_secs(20);

/// A [`scope`] waits until the last reference to its owner is gone.
struct Owner {
    _alive: oneshot::Sender<()>,
    _outer: Option<Arc<Owner>>,
}

tokio::task_local! {
    static OWNER: Arc<Owner>;
}

thread_local! {
    /// It closes when the work on this thread is cancelled.
    static CANCELLATION: RefCell<Option<watch::Receiver<()>>> = const { RefCell::new(None) };
}

fn owner() -> Option<Arc<Owner>> {
    OWNER.try_with(Arc::clone).ok()
}

/// Awaits `work`, and then the end of everything that it has started through this module.
pub(crate) async fn scope<T>(work: impl Future<Output = T>) -> T {
    let (alive, ended) = oneshot::channel();
    let result = OWNER.scope(Arc::new(Owner { _alive: alive, _outer: owner() }), Box::pin(work)).await;
    if tokio::time::timeout(GRACE_PERIOD, ended).await.is_err() {
        tracing::warn!("a reader, processor or writer has not returned {GRACE_PERIOD:?} after its step ended");
    }
    result
}

/// Work in the background. Dropping this cancels work on a thread.
pub(crate) struct Task<T> {
    result: JoinHandle<Result<T>>,
    _cancel: Option<watch::Sender<()>>,
}

impl<T> Task<T> {
    pub(crate) async fn join(&mut self) -> Result<T> {
        (&mut self.result).await.unwrap_or_else(|_| Err(panicked()))
    }
}

/// Starts a future that runs to its end.
pub(crate) fn spawn<T: Send + 'static>(work: impl Future<Output = Result<T>> + Send + 'static) -> Task<T> {
    let owner = owner();
    let result = tokio::spawn(async move {
        let _owner = owner;
        work.await
    });
    Task { result, _cancel: None }
}

/// Starts work that may block. The runtime's one thread also sends the heartbeat, so it must never wait for a disk.
pub(crate) fn spawn_blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Task<T> {
    let (owner, (cancel, cancellation)) = (owner(), watch::channel(()));
    let result = tokio::task::spawn_blocking(move || {
        let _owner = owner;
        let _reset = ResetCancellation;
        CANCELLATION.set(Some(cancellation));
        work()
    });
    Task { result, _cancel: Some(cancel) }
}

/// The pool gives its threads to other work afterwards.
struct ResetCancellation;

impl Drop for ResetCancellation {
    fn drop(&mut self) {
        CANCELLATION.set(None);
    }
}

/// Awaits work that may block.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    spawn_blocking(work).join().await
}

/// Fails once the work on this thread is cancelled.
pub(crate) fn check_cancelled() -> Result<()> {
    let is_cancelled = CANCELLATION.with_borrow(|signal| signal.as_ref().is_some_and(|it| it.has_changed().is_err()));
    if is_cancelled { Err(cancelled()) } else { Ok(()) }
}

/// Blocks this thread on a future, until that is ready or the thread's work is cancelled.
pub(crate) fn block_on<T>(runtime: &Handle, work: impl Future<Output = Result<T>>) -> Result<T> {
    let Some(mut cancellation) = CANCELLATION.with_borrow(Clone::clone) else { return runtime.block_on(work) };
    runtime.block_on(async {
        tokio::select! {
            biased;
            _ = cancellation.changed() => Err(cancelled()),
            result = work => result,
        }
    })
}

/// Sleeps on a thread of [`spawn_blocking`].
pub(crate) fn sleep(duration: Duration) -> Result<()> {
    block_on(&Handle::current(), async {
        tokio::time::sleep(duration).await;
        Ok(())
    })
}

pub(crate) fn panicked() -> Fault {
    Fault::new(Reason::InternalError, "a reader, processor or writer panicked")
}

fn cancelled() -> Fault {
    Fault::new(Reason::InternalError, "the step has ended")
}
