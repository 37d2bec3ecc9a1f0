//! Real faults against real pods, during several loads at once.

use std::{
    collections::BTreeMap,
    fmt,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use super::{Load, OPERATOR, POSTGRESQL, Space, eventually, name, signal};

const LOADS: usize = 6;
/// Keeps a load going for as long as the faults last, at a few commits a second.
const SECONDS_A_CHUNK: f64 = 0.2;
const CHUNKS_A_FAULT: u64 = 20;

/// A kind of fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// `kubectl delete pod` of a runner.
    PodDeleted,
    /// SIGKILL to a runner.
    RunnerKilled,
    /// SIGSTOP to a runner.
    RunnerFrozen,
    /// SIGKILL to the operator.
    OperatorKilled,
    /// SIGKILL to the PostgreSQL that is both the repository and the target.
    PostgresKilled,
}

/// Dealt in a shuffled order, again and again, so that ten faults have every kind.
const DECK: [Fault; 10] = {
    use Fault::*;
    [
        PodDeleted,
        PodDeleted,
        PodDeleted,
        RunnerKilled,
        RunnerKilled,
        RunnerKilled,
        RunnerKilled,
        RunnerFrozen,
        OperatorKilled,
        PostgresKilled,
    ]
};

/// What a soak survived.
#[derive(Debug, Default)]
pub struct Report {
    /// How many faults of each kind were injected.
    pub faults: BTreeMap<Fault, usize>,
    /// The rows that were each found once.
    pub rows: u64,
    /// The executions that it took.
    pub executions: u64,
    /// How long it took.
    pub elapsed: Duration,
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.faults.iter().try_for_each(|(fault, count)| writeln!(f, "{count:>6} {fault:?}"))?;
        let Self { rows, executions, elapsed, .. } = self;
        write!(f, "{rows} rows, each once, in {executions} executions and {} s", elapsed.as_secs())
    }
}

/// Injects faults, and then checks every row. It panics if one is lost or doubled, or a job needs a person. Nothing else
/// may use the cluster meanwhile.
pub fn soak(faults: usize, seed: u64) -> Report {
    let (started, space, mut random) = (Instant::now(), Space::new(), fastrand::Rng::with_seed(seed));
    let rows = (faults as u64 + 10) * CHUNKS_A_FAULT * Load::CHUNK;
    let names: Vec<_> = (0..LOADS).map(|index| format!("load{index}")).collect();
    let loads: Vec<_> = names.iter().map(|name| Load::new(&space, name, rows)).collect();
    for load in &loads {
        load.slow_down(SECONDS_A_CHUNK);
        // On a slow machine the faults outlast the file.
        load.hold_after(rows - Load::CHUNK);
        // A fault may come before a runner's first commit, many times in a row.
        space.apply(&load.job(json!({"backoffLimit": 1000})));
    }
    let (mut report, mut struck, mut deck) = (Report::default(), Vec::new(), Vec::new());
    for _ in 0..faults {
        if deck.is_empty() {
            deck.extend(DECK);
            random.shuffle(&mut deck);
        }
        let fault = deck.pop().unwrap();
        let strike = || {
            let pod = random.choice(victims(&space, &struck))?;
            inject(&space, fault, &pod).then_some(pod)
        };
        let pod = eventually("a running load to disturb", strike, Option::is_some).unwrap();
        if !matches!(fault, Fault::OperatorKilled | Fault::PostgresKilled) {
            struck.push(name(&pod).to_owned());
        }
        *report.faults.entry(fault).or_default() += 1;
    }
    loads.iter().for_each(Load::release);
    report.executions = loads.iter().map(Load::completes).sum();
    Report { rows: rows * LOADS as u64, elapsed: started.elapsed(), ..report }
}

/// The pods that are loading and have not been struck.
fn victims(space: &Space, struck: &[String]) -> Vec<Value> {
    let jobs = space.list("batchjobs");
    assert!(jobs.iter().all(|job| job["status"]["phase"] != "Failed"), "a job needs a person");
    let running = jobs.iter().filter(|job| name(job).starts_with("load") && job["status"]["phase"] == "Running");
    let prefixes: Vec<_> = running.map(|job| format!("{}-{}-", name(job), job["status"]["attempt"])).collect();
    let mut pods = space.list("pods");
    pods.retain(|pod| prefixes.iter().any(|prefix| name(pod).starts_with(prefix)));
    pods.retain(|pod| pod["status"]["phase"] == "Running" && !struck.iter().any(|old| old == name(pod)));
    pods
}

/// False if the pod had ended already.
fn inject(space: &Space, fault: Fault, pod: &Value) -> bool {
    match fault {
        Fault::PodDeleted => return space.kubectl(&["delete", "pod", "--wait=false", name(pod)]).code == Some(0),
        Fault::RunnerKilled => return signal(pod, "SIGKILL"),
        Fault::RunnerFrozen => return signal(pod, "SIGSTOP"),
        Fault::OperatorKilled => OPERATOR.kill(),
        Fault::PostgresKilled => POSTGRESQL.kill(),
    }
    true
}
