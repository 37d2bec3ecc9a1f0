//! Whose turn it is. A job stands in line once, however many of its instances wait, and nothing here reads a clock.
//!
//! A free place goes to the namespace that holds the fewest, and among equals to the one that was served longest ago.
//! In a namespace it goes to the job that has waited longest, of those whose semaphore has room. No job overtakes one
//! that needs more places than are free, which would else never start.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

use jiff::Timestamp;
use tranche_crds::WaitKind;
use tranche_repository::{Hold, Limits};

use crate::names::JobKey;

/// What an execution under way holds.
#[derive(Clone, Debug, PartialEq)]
pub struct Held {
    pub places: u32,
    pub semaphore: Option<String>,
}

/// An execution that could start but for the limits.
#[derive(Clone, Debug, PartialEq)]
pub struct Ask {
    pub since: Timestamp,
    pub hold: Hold,
}

/// How many executions a job may launch now, and what keeps the others waiting.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Room {
    pub launches: usize,
    pub limit: WaitKind,
}

impl Room {
    /// The most launches of one pass. The next pass follows at once.
    pub const MOST_LAUNCHES: usize = 8;
}

/// What a job is planned with first, to learn what it would launch.
impl Default for Room {
    fn default() -> Self {
        Self { launches: Self::MOST_LAUNCHES, limit: WaitKind::Concurrency }
    }
}

pub struct Line {
    limits: Limits,
    places: u32,
    turns: u64,
    namespaces: BTreeMap<String, Namespace>,
    jobs: HashMap<JobKey, Job>,
}

#[derive(Default)]
struct Namespace {
    places: u32,
    last_turn: u64,
    holders: HashMap<String, u32>,
    /// The jobs that wait, by their semaphore.
    waiting: BTreeMap<Option<String>, BTreeSet<(Timestamp, JobKey)>>,
}

#[derive(Default)]
struct Job {
    /// It includes what is granted.
    held: Vec<Held>,
    /// Whether `held` is from the job's own pass, which knows of a launch before any poll does.
    is_own_word: bool,
    granted: Vec<Hold>,
    asks: VecDeque<Ask>,
}

impl Line {
    pub fn new(limits: Limits) -> Self {
        Self { limits, places: 0, turns: 0, namespaces: BTreeMap::new(), jobs: HashMap::new() }
    }

    pub fn limits(&self) -> Limits {
        self.limits
    }

    /// Replaces what a job holds and asks for. The launches that it is allowed count as held until it next asks. Also
    /// returns the other jobs whose turn has come.
    pub fn ask(&mut self, key: &JobKey, held: Vec<Held>, asks: Vec<Ask>, now: Timestamp) -> (Room, Vec<JobKey>) {
        let limits = self.limits;
        self.change(key, |job| {
            let granted = std::mem::take(&mut job.granted);
            *job = Job { held, is_own_word: true, granted: Vec::new(), asks: asks.into() };
            for hold in granted {
                if job.asks.front().is_some_and(|ask| ask.hold == hold) {
                    job.grant(limits, now);
                }
            }
        });
        let mut woken = self.serve(now);
        woken.retain(|other| other != key);
        let launches = self.jobs.get_mut(key).map_or(0, |job| std::mem::take(&mut job.granted).len());
        (Room { launches, limit: self.limit_on(key) }, woken)
    }

    /// Takes a job out of line that is gone, or cannot launch for now. What it holds is left to the polls.
    pub fn leave(&mut self, key: &JobKey, now: Timestamp) -> Vec<JobKey> {
        self.change(key, |job| {
            job.held.truncate(job.held.len() - job.granted.len());
            *job = Job { held: std::mem::take(&mut job.held), ..Job::default() };
        });
        self.serve(now)
    }

    /// Takes in new limits, and what all executions hold, for the jobs that have not said so themselves.
    pub fn follow(
        &mut self,
        limits: Limits,
        held: impl Iterator<Item = (JobKey, Held)>,
        now: Timestamp,
    ) -> Vec<JobKey> {
        self.limits = limits;
        let silent = self.jobs.iter().filter(|(_, job)| !job.is_own_word);
        let mut polled: HashMap<_, _> = silent.map(|(key, _)| (key.clone(), Vec::new())).collect();
        for (key, held) in held.filter(|(key, _)| self.jobs.get(key).is_none_or(|job| !job.is_own_word)) {
            polled.entry(key).or_default().push(held);
        }
        for (key, held) in polled {
            self.change(&key, |job| job.held = held);
        }
        self.serve(now)
    }

    /// Every change of a job goes through here, which keeps the sums and the lines true.
    fn change(&mut self, key: &JobKey, change: impl FnOnce(&mut Job)) {
        let namespace = self.namespaces.entry(key.namespace.clone()).or_default();
        let job = self.jobs.entry(key.clone()).or_default();
        self.places -= namespace.places;
        namespace.remove(key, job);
        change(job);
        namespace.add(key, job);
        self.places += namespace.places;
        if !job.is_own_word && job.held.is_empty() {
            self.jobs.remove(key);
        }
        if namespace.places == 0 && namespace.holders.is_empty() && namespace.waiting.is_empty() {
            self.namespaces.remove(&key.namespace);
        }
    }

    /// Grants what is free, and returns to whom.
    fn serve(&mut self, now: Timestamp) -> Vec<JobKey> {
        let (mut served, limits) = (Vec::new(), self.limits);
        while let Some(key) = self.next_in_line() {
            self.change(&key, |job| job.grant(limits, now));
            self.turns += 1;
            self.namespaces.entry(key.namespace.clone()).or_default().last_turn = self.turns;
            served.push(key);
        }
        served
    }

    fn next_in_line(&self) -> Option<JobKey> {
        let candidates = self.namespaces.values().filter_map(|namespace| {
            let first @ (_, key) = self.first_of(namespace)?;
            self.fits_namespace(namespace, key).then_some((namespace.places, namespace.last_turn, first))
        });
        let (_, _, (_, key)) = candidates.min()?;
        (self.places + self.wanted(key).places <= self.limits.total).then(|| key.clone())
    }

    fn first_of<'a>(&self, namespace: &'a Namespace) -> Option<&'a (Timestamp, JobKey)> {
        let firsts = namespace.waiting.values().filter_map(BTreeSet::first);
        firsts.filter(|(_, key)| self.fits_semaphore(namespace, key)).min()
    }

    fn wanted(&self, key: &JobKey) -> Hold {
        self.jobs[key].asks[0].hold.within(self.limits)
    }

    fn fits_semaphore(&self, namespace: &Namespace, key: &JobKey) -> bool {
        let semaphore = self.jobs[key].asks[0].hold.semaphore.as_ref();
        semaphore.is_none_or(|it| namespace.holders.get(&it.name).is_none_or(|&holders| holders < it.limit()))
    }

    fn fits_namespace(&self, namespace: &Namespace, key: &JobKey) -> bool {
        namespace.places + self.wanted(key).places <= self.limits.per_namespace
    }

    /// The narrowest limit that the job, or one ahead of it, does not fit.
    fn limit_on(&self, key: &JobKey) -> WaitKind {
        let Some(ask) = self.jobs[key].asks.front() else { return WaitKind::Concurrency };
        let namespace = &self.namespaces[&key.namespace];
        let mut ahead = namespace.waiting[&ask.semaphore()].iter().take(1).map(|(_, first)| first).chain([key]);
        if ahead.any(|key| !self.fits_semaphore(namespace, key)) {
            return WaitKind::Semaphore;
        }
        let is_full = self.first_of(namespace).is_some_and(|(_, first)| !self.fits_namespace(namespace, first));
        if is_full && self.limits.per_namespace < self.limits.total {
            WaitKind::MaxRunningPerNamespace
        } else {
            WaitKind::MaxRunning
        }
    }
}

impl Ask {
    fn semaphore(&self) -> Option<String> {
        self.hold.semaphore.as_ref().map(|semaphore| semaphore.name.clone())
    }
}

impl Job {
    /// Grants its first ask. It then goes to the end of the line, so that a backfill holds up no other job.
    fn grant(&mut self, limits: Limits, now: Timestamp) {
        let Some(ask) = self.asks.pop_front() else { return };
        self.held.push(Held { places: ask.hold.within(limits).places, semaphore: ask.semaphore() });
        self.granted.push(ask.hold);
        self.asks.iter_mut().for_each(|next| next.since = next.since.max(now));
    }
}

impl Namespace {
    fn add(&mut self, key: &JobKey, job: &Job) {
        for held in &job.held {
            self.places += held.places;
            held.semaphore.iter().for_each(|name| *self.holders.entry(name.clone()).or_default() += 1);
        }
        if let Some(ask) = job.asks.front() {
            self.waiting.entry(ask.semaphore()).or_default().insert((ask.since, key.clone()));
        }
    }

    fn remove(&mut self, key: &JobKey, job: &Job) {
        for held in &job.held {
            self.places -= held.places;
            if let Some((name, holders)) = held.semaphore.as_ref().and_then(|name| self.holders.remove_entry(name)) {
                self.holders.extend((holders > 1).then_some((name, holders - 1)));
            }
        }
        if let Some(ask) = job.asks.front()
            && let Some((semaphore, mut jobs)) = self.waiting.remove_entry(&ask.semaphore())
        {
            jobs.remove(&(ask.since, key.clone()));
            self.waiting.extend((!jobs.is_empty()).then_some((semaphore, jobs)));
        }
    }
}
