//! Chooses the JobInstances that a pass looks at, so that its cost does not grow with the number that wait.
//!
//! An instance that has never run, and whose status says what it waits for, is left out until that may have changed:
//! it has reached the front of its job's line, a job that it depends on has news, or it or its job was edited.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use tranche_crds::WaitKind;

use crate::{
    limits::Room,
    watch::{CachedResource, Subscription},
};

/// How many new or changed instances one pass takes in. A job with no more than this has none left out.
const AT_ONCE: usize = 32;

#[derive(Default)]
pub struct Backlog {
    /// By uid, the instances whose status is stored as a pass has decided it.
    settled: HashMap<String, Settled>,
    /// The latest pass's instances, and what they wait to hear of.
    in_pass: HashMap<String, Settled>,
    has_more: bool,
    is_partial: bool,
}

struct Settled {
    generation: i64,
    is_owned: bool,
    news: Option<Subscription>,
}

/// What a job's instances need of a pass beyond their own state.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// The job makes its own instances, and must see which there are.
    All,
    /// People make them.
    Line,
    /// None can start: the job is missing or invalid, or the repository is down.
    Halted,
}

impl Backlog {
    /// Has every instance looked at again.
    pub fn reset(&mut self) {
        self.settled.clear();
    }

    /// `is_needed` names instances to take in any case. Those with the key of one that is taken are taken too, since one
    /// may be the other's duplicate.
    pub fn select(
        &mut self,
        all: &[Arc<CachedResource>],
        scope: Scope,
        is_needed: impl Fn(&CachedResource) -> bool,
    ) -> Vec<Arc<CachedResource>> {
        let (mut taken, mut fresh, mut in_line, mut resting) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let takes_all = scope == Scope::All || all.len() <= AT_ONCE;
        for instance in all {
            let brief = &instance.brief;
            let settled = self.settled.get(&instance.meta.uid).filter(|settled| settled.is_true_of(instance));
            let class = match brief.waits_for {
                _ if takes_all || !brief.is_new || is_needed(instance) => &mut taken,
                _ if settled.is_none() => &mut fresh,
                _ if scope == Scope::Halted => &mut resting,
                Some(WaitKind::Job) if settled.is_some_and(|it| it.news.is_some()) => &mut resting,
                // A pass that was cut short has stored this, and nothing would tell of that job.
                Some(WaitKind::Job) => &mut taken,
                Some(_) => &mut in_line,
                None => &mut taken,
            };
            class.push(instance);
        }
        self.has_more = fresh.len() > AT_ONCE;
        // One that rests stands for the others in the job's status.
        for (mut class, most) in [(fresh, AT_ONCE), (in_line, Room::MOST_LAUNCHES), (resting, 1)] {
            if class.len() > most {
                class.select_nth_unstable_by_key(most, |&it| (it.meta.created, &it.brief.values, &it.meta.name));
            }
            taken.extend(class.into_iter().take(most));
        }
        let ids: HashSet<_> = taken.iter().map(|it| (&it.brief.key, it.brief.run)).collect();
        let selected: Vec<_> = all.iter().filter(|it| ids.contains(&(&it.brief.key, it.brief.run))).cloned().collect();
        if self.settled.len() > all.len() {
            let present: HashSet<_> = all.iter().map(|it| &it.meta.uid).collect();
            self.settled.retain(|uid, _| present.contains(uid));
        }
        self.is_partial = selected.len() < all.len();
        self.in_pass = selected.iter().map(|it| (it.meta.uid.clone(), Settled::of(it))).collect();
        selected
    }

    /// Keeps what an instance of this pass waits to hear of.
    pub fn listen(&mut self, uid: &str, news: Subscription) {
        if let Some(instance) = self.in_pass.get_mut(uid) {
            instance.news = Some(news);
        }
    }

    /// The pass has stored the status of each of its instances. Returns whether another is needed: instances were left
    /// for it, or a new status may have brought others to the front.
    pub fn settle(&mut self, has_written: bool) -> bool {
        self.settled.extend(std::mem::take(&mut self.in_pass));
        self.has_more || (self.is_partial && has_written)
    }
}

impl Settled {
    fn of(instance: &CachedResource) -> Self {
        Self { generation: instance.meta.generation, is_owned: instance.owner.is_some(), news: None }
    }

    fn is_true_of(&self, instance: &CachedResource) -> bool {
        (self.generation, self.is_owned) == (instance.meta.generation, instance.owner.is_some())
            && !self.news.as_ref().is_some_and(Subscription::has_news)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::watch::{Topic, Topics};

    fn instance(number: usize, value: usize, waits_for: &str) -> Arc<CachedResource> {
        let name = format!("{number:05}");
        let object = json!({
            "metadata": {"name": name, "uid": name},
            "spec": {"job": "job", "parameters": {"n": format!("{value:05}")}},
            "status": {"phase": "Pending", "waitingFor": [{"kind": waits_for}]},
        });
        Arc::new(CachedResource::instance(&serde_json::from_value(object).unwrap()))
    }

    #[test]
    fn a_pass_sees_the_front_of_the_line_and_what_has_changed_however_many_wait() {
        let mut all: Vec<_> = (0..400).map(|n| instance(n, n, if n < 200 { "Job" } else { "Semaphore" })).collect();
        let (topics, mut backlog) = (Topics::default(), Backlog::default());
        let pass = |backlog: &mut Backlog, all: &[Arc<CachedResource>]| {
            let selected = backlog.select(all, Scope::Line, |_| false);
            for instance in &selected {
                let mut news = topics.subscribe(Arc::default());
                news.add(Topic::instance("ns", "other", &instance.meta.name));
                backlog.listen(&instance.meta.uid, news);
            }
            backlog.settle(false);
            selected.iter().map(|it| it.meta.name.parse().unwrap()).collect::<Vec<usize>>()
        };
        let mut seen = HashSet::new();
        while seen.is_empty() || backlog.has_more {
            let selected = pass(&mut backlog, &all);
            assert!(selected.len() <= AT_ONCE + Room::MOST_LAUNCHES + 1);
            seen.extend(selected);
        }
        assert_eq!(seen.len(), all.len());
        let front = || 200..208;
        assert_eq!(pass(&mut backlog, &all), Vec::from_iter([0].into_iter().chain(front())));

        topics.announce(Topic::instance("ns", "other", "00150"));
        all.push(instance(400, 300, ""));
        assert_eq!(pass(&mut backlog, &all), Vec::from_iter([0, 150].into_iter().chain(front()).chain([300, 400])));
    }
}
