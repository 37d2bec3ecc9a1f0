//! The cached objects of one kind, indexed by job. kube's own store keeps whole objects and has no index.

use std::{
    collections::{HashMap, HashSet},
    pin::pin,
    sync::Arc,
    time::Duration,
};

use futures::{Stream, StreamExt};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::runtime::{
    WatchStreamExt,
    watcher::{self, Event},
};
use tokio::{sync::watch::Sender, time::timeout};

use super::{queue::Queue, topics::Topic};
use crate::names::JobKey;

/// How long a write may take to come back through the watch.
const WATCH_DELAY: Duration = Duration::from_secs(3);

/// The metadata that the operator uses.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Meta {
    pub name: String,
    pub uid: String,
    pub version: String,
    pub generation: i64,
    pub created: Timestamp,
    pub is_deleting: bool,
}

impl From<&ObjectMeta> for Meta {
    fn from(metadata: &ObjectMeta) -> Self {
        Self {
            name: metadata.name.clone().unwrap_or_default(),
            uid: metadata.uid.clone().unwrap_or_default(),
            version: metadata.resource_version.clone().unwrap_or_default(),
            generation: metadata.generation.unwrap_or_default(),
            created: metadata.creation_timestamp.as_ref().map(|time| time.0).unwrap_or_default(),
            is_deleting: metadata.deletion_timestamp.is_some(),
        }
    }
}

pub trait Entry {
    fn job(&self) -> &JobKey;
    fn meta(&self) -> &Meta;
    /// Whether the change from `old` calls for reconciling the job.
    fn needs_reconcile(&self, old: &Self) -> bool;
    /// What the jobs that depend on it hear of a change from `old`, or else of its coming or going.
    fn news(&self, _old: Option<&Self>) -> Option<Topic> {
        None
    }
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

    pub fn all(&self) -> Vec<Arc<T>> {
        self.rows.borrow().by_uid.values().cloned().collect()
    }

    pub fn jobs(&self) -> Vec<JobKey> {
        self.rows.borrow().by_job.keys().cloned().collect()
    }

    /// Waits until the cached object with this uid no longer has this version, so that the next decision sees the
    /// effect of the last. `None` stands for an object that was not there.
    pub async fn wait_for_change(&self, uid: &str, version: Option<&str>) {
        let has_changed = |rows: &Rows<T>| rows.by_uid.get(uid).map(|row| row.meta().version.as_str()) != version;
        let _ = timeout(WATCH_DELAY, self.rows.subscribe().wait_for(has_changed)).await;
    }

    pub async fn wait_until_listed(&self, namespace: &str) {
        let is_listed = |scopes: &Vec<Option<String>>| scopes.iter().any(|scope| covers(scope.as_deref(), namespace));
        let _ = self.listed.subscribe().wait_for(is_listed).await;
    }

    /// Follows one namespace, or all. Never returns.
    pub async fn follow<K>(
        &self,
        scope: Option<&str>,
        events: impl Stream<Item = watcher::Result<Event<K>>>,
        convert: fn(&K) -> T,
        queue: &Queue,
    ) {
        let mut events = pin!(events.default_backoff());
        let (mut unlisted, mut is_listed) = (HashSet::new(), false);
        while let Some(event) = events.next().await {
            let Ok(event) = event.inspect_err(|error| tracing::warn!("a watch broke: {error}")) else { continue };
            let is_list_done = matches!(event, Event::InitDone);
            self.rows.send_modify(|rows| match event {
                Event::Init => {
                    let own = rows.by_uid.iter().filter(|(_, row)| covers(scope, &row.job().namespace));
                    unlisted = own.map(|(uid, _)| uid.clone()).collect();
                }
                Event::Apply(object) | Event::InitApply(object) => {
                    let row = convert(&object);
                    unlisted.remove(&row.meta().uid);
                    rows.put(Arc::new(row), queue);
                }
                Event::Delete(object) => rows.delete(&convert(&object).meta().uid, queue),
                Event::InitDone => std::mem::take(&mut unlisted).iter().for_each(|uid| rows.delete(uid, queue)),
            });
            if is_list_done && !std::mem::replace(&mut is_listed, true) {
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
        let old = self.take(&row.meta().uid);
        let news = [row.news(old.as_deref()), old.as_ref().and_then(|old| old.news(Some(&row)))];
        news.into_iter().flatten().for_each(|topic| queue.announce(topic));
        match old {
            Some(old) if old.job() != row.job() => [&old, &row].iter().for_each(|row| queue.changed(row.job())),
            Some(old) if !row.needs_reconcile(&old) => {}
            _ => queue.changed(row.job()),
        }
        self.by_job.entry(row.job().clone()).or_default().push(row.clone());
        self.by_uid.insert(row.meta().uid.clone(), row);
    }

    fn delete(&mut self, uid: &str, queue: &Queue) {
        if let Some(old) = self.take(uid) {
            old.news(None).into_iter().for_each(|topic| queue.announce(topic));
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
