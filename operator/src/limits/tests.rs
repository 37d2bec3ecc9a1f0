//! Jobs that ask, start and end as their tasks would.

use std::collections::{BTreeMap, VecDeque};

use jiff::Timestamp;
use tranche_crds::{Semaphore, WaitKind};
use tranche_repository::{Hold, Limits};

use super::{Ask, Configured, Held, Line, Room};
use crate::names::JobKey;

struct Job {
    hold: Hold,
    since: Timestamp,
    waiting: usize,
    running: usize,
    limit: WaitKind,
}

struct Cluster {
    line: Line,
    jobs: BTreeMap<JobKey, Job>,
    started: Vec<String>,
    seconds: i64,
}

fn key(name: &str) -> JobKey {
    let (namespace, name) = name.split_once('/').unwrap();
    JobKey { namespace: namespace.to_owned(), name: name.to_owned() }
}

impl Job {
    fn held(&self, limits: Limits) -> Vec<Held> {
        let Hold { places, semaphore } = self.hold.within(limits);
        vec![Held { places, semaphore: semaphore.map(|it| it.name) }; self.running]
    }
}

impl Cluster {
    fn new(total: u32, per_namespace: u32) -> Self {
        Self {
            line: Line::new(Limits { total, per_namespace }),
            jobs: BTreeMap::new(),
            started: Vec::new(),
            seconds: 0,
        }
    }

    fn now(&mut self) -> Timestamp {
        self.seconds += 1;
        Timestamp::from_second(self.seconds).unwrap()
    }

    fn add(&mut self, name: &str, waiting: usize, places: u32, semaphore: Option<u32>) {
        let semaphore = semaphore.map(|limit| Semaphore { name: "s".to_owned(), limit: Some(limit) });
        let (hold, since) = (Hold { places, semaphore }, self.now());
        self.jobs.insert(key(name), Job { hold, since, waiting, running: 0, limit: WaitKind::Concurrency });
        self.pass(vec![key(name)]);
    }

    fn end(&mut self, name: &str) {
        self.jobs.get_mut(&key(name)).unwrap().running -= 1;
        self.pass(vec![key(name)]);
    }

    fn pass(&mut self, woken: Vec<JobKey>) {
        let mut woken = VecDeque::from(woken);
        while let Some(key) = woken.pop_front() {
            let now = self.now();
            let job = self.jobs.get_mut(&key).unwrap();
            let asks = vec![Ask { since: job.since, hold: job.hold.clone() }; job.waiting.min(Room::MOST_LAUNCHES)];
            let (room, others) = self.line.ask(&key, job.held(self.line.limits()), asks, now);
            (job.waiting, job.running, job.limit) =
                (job.waiting - room.launches, job.running + room.launches, room.limit);
            self.started.extend(vec![key.to_string(); room.launches]);
            woken.extend(others);
            if room.launches > 0 {
                job.since = now;
                woken.push_back(key);
            }
        }
    }

    /// A new operator, which polls before any job has had a pass.
    fn restart(&mut self) {
        let (limits, now) = (self.line.limits(), self.now());
        self.line = Line::new(limits);
        let held = self.jobs.iter().flat_map(|(key, job)| job.held(limits).into_iter().map(|held| (key.clone(), held)));
        self.line.follow(limits, held, now);
        self.pass(self.jobs.keys().rev().cloned().collect());
    }

    /// Ends the executions in the order of their starts, and returns that order.
    fn drain(&mut self) -> String {
        let mut ended = 0;
        while let Some(name) = self.started.get(ended).cloned() {
            self.end(&name);
            ended += 1;
        }
        self.started.join(" ")
    }
}

#[test]
fn namespaces_take_turns_and_so_do_the_jobs_of_one() {
    let mut cluster = Cluster::new(1, 1);
    cluster.add("a/backfill", 3, 1, None);
    cluster.add("a/daily", 1, 1, None);
    cluster.add("b/x", 2, 1, None);
    assert_eq!(cluster.drain(), "a/backfill b/x a/backfill b/x a/daily a/backfill");
}

#[test]
fn a_free_place_goes_to_the_namespace_that_holds_the_fewest() {
    let mut cluster = Cluster::new(4, 4);
    cluster.add("a/x", 9, 1, None);
    cluster.add("b/x", 9, 1, None);
    (0..4).for_each(|_| cluster.end("a/x"));
    assert_eq!(cluster.jobs.values().map(|job| job.running).collect::<Vec<_>>(), [2, 2]);
}

#[test]
fn a_job_is_told_the_limit_that_it_waits_for_and_a_semaphore_holds_up_only_its_own() {
    let mut cluster = Cluster::new(3, 2);
    cluster.add("a/holder", 2, 1, Some(1));
    cluster.add("a/plain", 2, 1, None);
    cluster.add("b/same-name", 2, 1, Some(2));
    assert_eq!(cluster.started, ["a/holder", "a/plain", "b/same-name"]);
    let limits: Vec<_> = cluster.jobs.values().map(|job| job.limit).collect();
    assert_eq!(limits, [WaitKind::Semaphore, WaitKind::MaxRunningPerNamespace, WaitKind::MaxRunning]);
}

#[test]
fn a_wide_job_is_not_overtaken_and_one_that_is_too_wide_runs_alone() {
    let mut cluster = Cluster::new(3, 3);
    cluster.add("a/first", 1, 1, None);
    cluster.add("a/wide", 1, 64, None);
    cluster.add("a/last", 1, 1, None);
    assert_eq!(cluster.started, ["a/first"]);
    assert_eq!(cluster.drain(), "a/first a/wide a/last");
}

#[test]
fn a_turn_that_a_job_cannot_take_goes_to_the_next() {
    let mut cluster = Cluster::new(1, 1);
    ["a/1", "a/2", "a/3"].into_iter().for_each(|name| cluster.add(name, 1, 1, None));
    let now = cluster.now();
    assert_eq!(cluster.line.ask(&key("a/1"), Vec::new(), Vec::new(), now).1, [key("a/2")]);
    assert_eq!(cluster.line.leave(&key("a/2"), now), [key("a/3")]);
}

#[test]
fn no_limit_is_exceeded_and_every_instance_starts_whenever_the_operator_restarts() {
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let total = random.u32(1..8);
        let (per_namespace, semaphore) = (random.u32(1..=total), random.u32(1..4));
        let mut cluster = Cluster::new(total, per_namespace);
        for step in 0.. {
            let running = cluster.jobs.iter().filter(|(_, job)| job.running > 0).map(|(key, _)| key.to_string());
            match (random.choice(running.collect::<Vec<_>>()), random.u8(..10)) {
                (_, 0) => cluster.restart(),
                (_, 1..5) if step < 40 => {
                    let name = format!("{}/{step}", random.u8(..3));
                    cluster.add(&name, random.usize(1..12), random.u32(1..4), random.bool().then_some(semaphore));
                }
                (Some(name), _) => cluster.end(&name),
                (None, _) => break,
            }
            let held = |namespace: &str| -> Vec<Held> {
                let own = cluster.jobs.iter().filter(|(key, _)| key.namespace.starts_with(namespace));
                own.flat_map(|(_, job)| job.held(cluster.line.limits())).collect()
            };
            let places = |namespace| held(namespace).iter().map(|it| it.places).sum::<u32>();
            assert!(places("") <= total, "seed {seed}");
            for namespace in ["0", "1", "2"] {
                let holders = held(namespace).iter().filter(|it| it.semaphore.is_some()).count() as u32;
                assert!(places(namespace) <= per_namespace && holders <= semaphore, "seed {seed}");
            }
        }
        assert!(cluster.jobs.values().all(|job| job.waiting == 0), "seed {seed}");
    }
}

#[test]
fn the_defaults_fit_the_repositorys_connections() {
    let cases = [
        ((None, None), 197, 0, (46, 34)),
        ((None, None), 27, 0, (4, 3)),
        ((None, None), 197, 20, (36, 27)),
        ((None, None), 27, 50, (1, 1)),
        ((Some(100), None), 27, 50, (100, 75)),
        ((None, Some(100)), 197, 0, (46, 46)),
    ];
    for ((total, per_namespace), connections, watchers, expected) in cases {
        let limits = Configured { total, per_namespace }.limits(connections, watchers);
        assert_eq!((limits.total, limits.per_namespace), expected, "{connections} connections, {watchers} watchers");
    }
}
