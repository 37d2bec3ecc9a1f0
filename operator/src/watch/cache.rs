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
    /// Returns once every kind has been listed in a namespace. That never happens in one that is not watched, or may not
    /// be read, so its jobs are not taken for deleted, and hold up no others.
    pub async fn filled(&self, namespace: &str) {
        tokio::join!(self.jobs.filled(namespace), self.instances.filled(namespace), self.pods.filled(namespace));
    }
}

pub trait Entry {
    fn job(&self) -> &JobKey;
    fn meta(&self) -> &Meta;
    /// Whether the change from `old` calls for a look at the job.
    fn is_news_after(&self, old: &Self) -> bool;
}

pub struct Table<T> {
    rows: Sender<Rows<T>>,
    /// The namespaces that have been listed. `None` stands for all.
    listed: Sender<Vec<Option<String>>>,
}

struct Rows<T> {
    by_uid: HashMap<String, Arc<T>>,
    by_job: HashMap<JobKey, Vec<Arc<T>>>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { rows: Sender::new(Rows { by_uid: HashMap::new(), by_job: HashMap::new() }), listed: Sender::default() }
    }
}

impl<T: Entry> Table<T> {
    pub fn of(&self, job: &JobKey) -> Vec<Arc<T>> {
        self.rows.borrow().by_job.get(job).cloned().unwrap_or_default()
    }

    pub fn jobs(&self) -> Vec<JobKey> {
        self.rows.borrow().by_job.keys().cloned().collect()
    }

    /// Waits until the copy with this uid is no longer of the version `seen`, so that the next decision sees the effect
    /// of the last. `None` stands for an object that was not there.
    pub async fn moved_on(&self, uid: &str, seen: Option<&str>) {
        let has_moved = |rows: &Rows<T>| rows.by_uid.get(uid).map(|row| row.meta().version.as_str()) != seen;
        let _ = timeout(ECHO, self.rows.subscribe().wait_for(has_moved)).await;
    }

    async fn filled(&self, namespace: &str) {
        let is_listed = |scopes: &Vec<Option<String>>| scopes.iter().any(|scope| covers(scope.as_deref(), namespace));
        let _ = self.listed.subscribe().wait_for(is_listed).await;
    }

    /// Follows one namespace, or all. Never returns.
    pub async fn follow<K>(
        &self,
        scope: Option<&str>,
        events: impl Stream<Item = watcher::Result<Event<K>>>,
        keep: fn(&K) -> T,
        queue: &Queue,
    ) {
        let mut events = pin!(events.default_backoff());
        let (mut unlisted, mut is_listed) = (HashSet::new(), false);
        while let Some(event) = events.next().await {
            let Ok(event) = event.inspect_err(|error| tracing::warn!("a watch broke: {error}")) else { continue };
            let is_whole = matches!(event, Event::InitDone);
            self.rows.send_modify(|rows| match event {
                Event::Init => {
                    let own = rows.by_uid.iter().filter(|(_, row)| covers(scope, &row.job().namespace));
                    unlisted = own.map(|(uid, _)| uid.clone()).collect();
                }
                Event::Apply(object) | Event::InitApply(object) => {
                    let row = keep(&object);
                    unlisted.remove(&row.meta().uid);
                    rows.put(Arc::new(row), queue);
                }
                Event::Delete(object) => rows.delete(&keep(&object).meta().uid, queue),
                Event::InitDone => std::mem::take(&mut unlisted).iter().for_each(|uid| rows.delete(uid, queue)),
            });
            if is_whole && !std::mem::replace(&mut is_listed, true) {
                self.listed.send_modify(|scopes| scopes.push(scope.map(str::to_owned)));
            }
        }
    }
}

fn covers(scope: Option<&str>, namespace: &str) -> bool {
    scope.is_none_or(|scope| scope == namespace)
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
