//! The engine on a target and a repository in memory.

mod in_memory;

use std::{collections::BTreeMap, rc::Rc, sync::Arc, time::Duration};

use proptest::prelude::*;
use serde_json::{Value, json};
use tranche_crds::Job;
use tranche_model::{ErrorClass, Fault, Reason, Result};

use self::in_memory::{Commit, Database, NumberWriter, Repository};
use super::{ChunkStep, Outcome, Output, ProgressReporter, Route, StepRun};
use crate::contract::{Environment, ItemProcessor, RetryPolicy, SkipPolicy, StepContext, typed};

/// Retries what is transient at once, and skips up to so many bad records.
struct Policy(u64);

impl RetryPolicy for Policy {
    fn wait(&self, fault: &Fault, failures: u32) -> Option<Duration> {
        (fault.is_within(&ErrorClass::TRANSIENT) && failures < 99).then_some(Duration::ZERO)
    }
}

impl SkipPolicy for Policy {
    fn skips(&self, _: &Fault) -> bool {
        true
    }

    fn limit(&self) -> u64 {
        self.0
    }
}

/// A step that loads numbers. A negative one cannot be read, and an external writer rejects those that end in 7.
#[derive(Default)]
struct Load {
    numbers: Vec<i64>,
    chunk_size: Option<usize>,
    sessions: Option<usize>,
    skip_limit: u64,
    is_atomic: bool,
    has_external_writer: bool,
    processor: Option<fn() -> Box<dyn ItemProcessor>>,
    database: Database,
    repository: Arc<Repository>,
}

impl Load {
    fn parts(&self) -> ChunkStep {
        let bad = |class| Fault::record(class, "is bad");
        let record = move |n: i64| if n < 0 { Err(bad(ErrorClass::PARSE)) } else { Ok(json!({"n": n})) };
        let output =
            |key: &str, writer| Output { key: key.into(), writer, route: Route { condition: None, each: None } };
        let external = typed::writer(move |item: Value, _: &str| match item["n"].as_i64() {
            Some(n) if n % 10 == 7 => Err(bad(ErrorClass::VALIDATION)),
            _ => Ok(()),
        });
        let external = self.has_external_writer.then(|| output("service", external));
        ChunkStep {
            reader: Box::new(typed::reader("numbers", self.numbers.clone().into_iter().map(record))),
            new_reader: Box::new(|| unreachable!("no writer states totals")),
            processors: self.processor.iter().map(|make| make()).collect(),
            outputs: [output("table", NumberWriter.into())].into_iter().chain(external).collect(),
            skip_outputs: Vec::new(),
            is_untouched: Box::new(|_| true),
            skip: Arc::new(Policy(self.skip_limit)),
            totals: Vec::new(),
            assertions: Vec::new(),
            chunk_size: self.chunk_size,
            pace: None,
            sessions: self.sessions,
            is_atomic: self.is_atomic,
        }
    }

    fn run(&self, attempt: u32) -> Result<Outcome> {
        let spec = serde_json::from_value(json!({"steps": [{"name": "load", "skip": {}}]})).unwrap();
        let job = Job::unchecked(spec, &BTreeMap::new()).unwrap();
        tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap().block_on(async {
            let context = StepContext::new(job, Default::default(), attempt, Environment::default());
            let context = context.for_step("load", 0, context.scope.clone());
            let (progress, target) = (ProgressReporter::new("load", None, [].into()), Rc::new(self.database.clone()));
            let run = StepRun::new(context, self.repository.clone(), target, progress, Arc::new(Policy(0)), 0, None);
            run.resuming(async |store| self.parts().run(store).await).await
        })
    }

    fn rows(&self) -> Vec<i64> {
        self.database.0.lock().unwrap().data.rows.clone()
    }

    fn skips(&self, are_committed: bool) -> Vec<u64> {
        self.repository
            .skips
            .lock()
            .unwrap()
            .iter()
            .filter(|skip| *skip.1 == are_committed)
            .map(|skip| *skip.0)
            .collect()
    }
}

#[test]
fn a_clean_chunk_is_begun_written_and_committed() {
    let load = Load { numbers: vec![1, 2, 3], chunk_size: Some(2), ..Load::default() };
    assert_eq!(load.run(1).unwrap(), Outcome::Completed);
    let calls: Vec<_> = load.database.0.lock().unwrap().calls.iter().map(|call| call.0).collect();
    assert_eq!(calls, ["begin", "rollback", "begin", "write", "commit", "begin", "write", "commit"]);
}

#[test]
fn a_key_that_two_overlapping_chunks_share_goes_to_the_earlier() {
    for later in 10..20 {
        let mut numbers: Vec<_> = (0..40).map(|n| n * 3).collect();
        let rows: Vec<_> = numbers.iter().copied().filter(|&n| n != numbers[later]).collect();
        numbers[later] = numbers[9];
        let load = Load { numbers, chunk_size: Some(10), sessions: Some(3), skip_limit: 1, ..Load::default() };
        load.run(1).unwrap();
        assert_eq!((load.rows(), load.skips(true)), (rows, vec![later as u64]));
        assert!(load.database.0.lock().unwrap().calls.contains(&("begin early", 0)));
    }
}

#[test]
fn a_chunk_past_the_skip_limit_commits_nothing_and_shows_its_bad_records() {
    let mut load = Load { numbers: vec![1, -1, 2, 2, 3, -1], chunk_size: Some(2), skip_limit: 1, ..Load::default() };
    assert_eq!(load.run(1).unwrap_err().reason, Reason::SkipLimitExceeded);
    assert_eq!((load.rows(), load.skips(true), load.skips(false)), (vec![1], vec![1], vec![3]));
    load.skip_limit = 3;
    load.run(2).unwrap();
    assert_eq!((load.rows(), load.skips(true)), (vec![1, 2, 3], vec![1, 3, 5]));
}

#[test]
fn an_atomic_step_that_fails_leaves_no_row() {
    let load = Load { numbers: vec![1, 2, 3, 1], chunk_size: Some(2), is_atomic: true, ..Load::default() };
    assert_eq!(load.run(1).unwrap_err().reason, Reason::SkipLimitExceeded);
    assert!(load.rows().is_empty());
}

#[test]
fn a_runner_that_has_been_taken_over_cannot_write() {
    let load = Load { numbers: vec![1], ..Load::default() };
    load.database.0.lock().unwrap().epoch = 2;
    assert_eq!(load.run(1).unwrap_err().reason, Reason::Superseded);
    assert!(load.rows().is_empty());
}

#[test]
fn a_batch_that_a_processor_enlarges_is_written_in_parts_and_committed_whole() {
    fn enlarge() -> Box<dyn ItemProcessor> {
        Box::new(typed::processor(|item: Value| Ok(Some(json!({"n": item["n"], "text": "x".repeat(100_000)})))))
    }
    let numbers = (0..300).chain([5]).collect();
    let load = Load { numbers, processor: Some(enlarge), skip_limit: 1, ..Load::default() };
    load.database.0.lock().unwrap().commits.push_back(Commit::IsLost);
    load.run(1).unwrap();
    assert_eq!((load.rows(), load.skips(true)), ((0..300).collect(), vec![300]));
    let calls = load.database.0.lock().unwrap().calls.clone();
    assert!(calls.iter().any(|call| call.0 == "save") && calls.iter().all(|call| call.1 < 14 << 20));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_chunk_size_any_sessions_and_any_broken_commits_give_the_result_of_one_record_at_a_time(
        numbers in prop::collection::vec(-10..150_i64, 0..250),
        chunk_size in prop::option::of(1..100_usize),
        sessions in 1..4_usize,
        is_atomic: bool,
        has_external_writer: bool,
        commits in prop::collection::vec(0..3_usize, 0..8),
    ) {
        let (mut rows, mut skips) = (Vec::new(), Vec::new());
        for (&n, ordinal) in numbers.iter().zip(0..) {
            let is_bad = n < 0 || rows.contains(&n) || has_external_writer && n % 10 == 7;
            if is_bad { skips.push(ordinal) } else { rows.push(n) }
        }
        let (sessions, skip_limit) = (Some(sessions), 999);
        let load = Load { numbers, chunk_size, sessions, is_atomic, has_external_writer, skip_limit, ..Load::default() };
        let fates = [Commit::Succeeds, Commit::IsLost, Commit::IsUnknown];
        load.database.0.lock().unwrap().commits = commits.into_iter().map(|fate| fates[fate]).collect();
        load.run(1).unwrap();
        let counters = load.database.0.lock().unwrap().data.checkpoint.counters;
        prop_assert_eq!((counters.written, counters.skipped), (rows.len() as u64, skips.len() as u64));
        prop_assert_eq!((load.rows(), load.skips(true)), (rows, skips));
    }
}
