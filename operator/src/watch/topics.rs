//! Tells a job of a change to just those other jobs and instances that it waits for.

use std::{
    collections::BTreeMap,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
};

use super::queue::Signals;

/// Something that can change. It is a hash, since two that collide cost only a needless pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Topic(u64);

impl Topic {
    /// A BatchJob's spec, and whether it exists.
    pub fn job(namespace: &str, job: &str) -> Self {
        Self::instance(namespace, job, "")
    }

    /// How far the instances have come that have this key or this scheduled time.
    pub fn instance(namespace: &str, job: &str, which: &str) -> Self {
        Self(BuildHasherDefault::<DefaultHasher>::default().hash_one((namespace, job, which)))
    }
}

/// Each listener, under its topic and its address.
type Listeners = BTreeMap<(Topic, usize), Arc<Listener>>;

#[derive(Clone, Default)]
pub struct Topics(Arc<Mutex<Listeners>>);

struct Listener {
    has_news: AtomicBool,
    job: Arc<Signals>,
}

/// Wakes a job for its topics until it is dropped. Add a topic before reading what it is about.
pub struct Subscription {
    all: Topics,
    own: Vec<Topic>,
    listener: Arc<Listener>,
}

impl Topics {
    pub fn subscribe(&self, job: Arc<Signals>) -> Subscription {
        let listener = Arc::new(Listener { has_news: AtomicBool::new(false), job });
        Subscription { all: self.clone(), own: Vec::new(), listener }
    }

    pub fn announce(&self, topic: Topic) {
        for (_, listener) in self.listeners().range((topic, 0)..=(topic, usize::MAX)) {
            listener.has_news.store(true, SeqCst);
            listener.job.changed.notify_one();
        }
    }

    fn listeners(&self) -> MutexGuard<'_, Listeners> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Subscription {
    pub fn add(&mut self, topic: Topic) {
        self.own.push(topic);
        self.all.listeners().insert((topic, Arc::as_ptr(&self.listener).addr()), self.listener.clone());
    }

    pub fn has_news(&self) -> bool {
        self.listener.has_news.load(SeqCst)
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let mut listeners = self.all.listeners();
        for &topic in &self.own {
            listeners.remove(&(topic, Arc::as_ptr(&self.listener).addr()));
        }
    }
}
