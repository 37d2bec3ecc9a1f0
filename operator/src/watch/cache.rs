//! Copies of the cluster's objects, grouped by job. kube's own store keeps whole objects and has no index.

use std::{
    collections::{HashMap, HashSet},
    pin::pin,
    sync::Arc,
    time::Duration,
};

use futures::{Stream, StreamExt};
use kube::runtime::{
    WatchStreamExt,
    watcher::{self, Event},
};
use tokio::{sync::watch::Sender, time::timeout};

use super::{Meta, Queue, RunnerPod, Stored};
use crate::names::JobKey;

/// How long a write may take to come back through the watch.
const ECHO: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Cache {
    pub jobs: Table<Stored>,
    pub instances: Table<Stored>,
    pub pods: Table<RunnerPod>,
}

impl Cache {
    /// Returns once every kind has been listed.
    pub async fn filled(&self) {
        tokio::join!(self.jobs.filled(), self.instances.filled(), self.pods.filled());
    }
}

pub trait Entry {
    fn job(&self) -> &JobKey;
    fn meta(&self) -> &Meta;
    /// Whether the change from `old` calls for a look at the job.
    fn is_news_after(&self, old: &Self) -> bool;
}

pub struct Table<T>(Sender<Rows<T>>);

struct Rows<T> {
    by_uid: HashMap<String, Arc<T>>,
    by_job: HashMap<JobKey, Vec<Arc<T>>>,
    is_filled: bool,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(Sender::new(Rows { by_uid: HashMap::new(), by_job: HashMap::new(), is_filled: false }))
    }
}

impl<T: Entry> Table<T> {
    pub fn of(&self, job: &JobKey) -> Vec<Arc<T>> {
        self.0.borrow().by_job.get(job).cloned().unwrap_or_default()
    }

    pub fn jobs(&self) -> Vec<JobKey> {
        self.0.borrow().by_job.keys().cloned().collect()
    }

    /// Waits until the copy with this uid is no longer of the version `seen`, so that the next decision sees the effect
    /// of the last. `None` stands for an object that was not there.
    pub async fn moved_on(&self, uid: &str, seen: Option<&str>) {
        let has_moved = |rows: &Rows<T>| rows.by_uid.get(uid).map(|row| row.meta().version.as_str()) != seen;
        let _ = timeout(ECHO, self.0.subscribe().wait_for(has_moved)).await;
    }

    async fn filled(&self) {
        let _ = self.0.subscribe().wait_for(|rows| rows.is_filled).await;
    }

    /// Never returns.
    pub async fn follow<K>(
        &self,
        events: impl Stream<Item = watcher::Result<Event<K>>>,
        keep: fn(&K) -> T,
        queue: &Queue,
    ) {
        let mut events = pin!(events.default_backoff());
        let mut unlisted = HashSet::new();
        while let Some(event) = events.next().await {
            let Ok(event) = event.inspect_err(|error| tracing::warn!("a watch broke: {error}")) else { continue };
            self.0.send_modify(|rows| match event {
                Event::Init => unlisted = rows.by_uid.keys().cloned().collect(),
                Event::Apply(object) | Event::InitApply(object) => {
                    let row = keep(&object);
                    unlisted.remove(&row.meta().uid);
                    rows.put(Arc::new(row), queue);
                }
                Event::Delete(object) => rows.delete(&keep(&object).meta().uid, queue),
                Event::InitDone => {
                    std::mem::take(&mut unlisted).iter().for_each(|uid| rows.delete(uid, queue));
                    rows.is_filled = true;
                }
            });
        }
    }
}

impl<T: Entry> Rows<T> {
    fn put(&mut self, row: Arc<T>, queue: &Queue) {
        match self.take(&row.meta().uid) {
            Some(old) if old.job() != row.job() => [&old, &row].iter().for_each(|row| queue.changed(row.job())),
            Some(old) if !row.is_news_after(&old) => {}
            _ => queue.changed(row.job()),
        }
        self.by_job.entry(row.job().clone()).or_default().push(row.clone());
        self.by_uid.insert(row.meta().uid.clone(), row);
    }

    fn delete(&mut self, uid: &str, queue: &Queue) {
        if let Some(old) = self.take(uid) {
            queue.changed(old.job());
        }
    }

    fn take(&mut self, uid: &str) -> Option<Arc<T>> {
        let old = self.by_uid.remove(uid)?;
        let siblings = self.by_job.get_mut(old.job())?;
        siblings.retain(|row| !Arc::ptr_eq(row, &old));
        if siblings.is_empty() {
            self.by_job.remove(old.job());
        }
        Some(old)
    }
}
