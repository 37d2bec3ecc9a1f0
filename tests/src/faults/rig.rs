//! The servers that cases run on, and the loop that starts a job again after each fault, as the operator does.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};

use super::{Case, Fault, Proxy, disk::Disk};
use crate::{Postgres, Process, Scene, Store};

/// How many executions of one job meet a fault, before one is left in peace.
const FAULTY_EXECUTIONS: usize = 12;

/// A repository, and a target on another server, behind a proxy.
pub struct Rig {
    pub(super) scene: Scene,
    pub(super) target: Postgres,
    pub(super) proxy: Proxy,
    pub(super) disk: Option<Disk>,
    /// Where the inputs are, if not in the scene's folder.
    pub(super) store: Option<Store>,
}

/// What has been survived.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// Jobs that ended as the model says.
    pub jobs: usize,
    /// Their records.
    pub records: usize,
    /// The faults that struck while they ran.
    pub faults: BTreeMap<Fault, usize>,
}

impl Tally {
    /// How many faults have struck.
    pub fn total(&self) -> usize {
        self.faults.values().sum()
    }

    /// Adds another's.
    pub fn add(&mut self, other: Self) {
        self.jobs += other.jobs;
        self.records += other.records;
        other.faults.into_iter().for_each(|(fault, count)| *self.faults.entry(fault).or_default() += count);
    }
}

impl Rig {
    /// Starts the servers.
    pub fn start_servers() -> Self {
        let target = Postgres::start_with(&[
            "fsync=off",
            "shared_buffers=16MB",
            "deadlock_timeout=50ms",
            "log_min_error_statement=panic",
            "log_error_verbosity=terse",
        ]);
        let disk = Disk::mount();
        if let Some(disk) = &disk {
            target.sql(&format!("create tablespace small location '{}'", disk.path().display()));
            target.sql("alter database postgres set default_tablespace = small");
        }
        Self { scene: Scene::new(), proxy: Proxy::start(target.port()), target, disk, store: None }
    }

    /// Makes its jobs read from an object store.
    pub fn with_store(self) -> Self {
        Self { store: Some(Store::start()), ..self }
    }

    /// Whether it can make this fault. A full disk needs root.
    pub fn can_make(&self, fault: Fault) -> bool {
        fault != Fault::FullDisk || self.disk.is_some()
    }

    /// Runs the case of a seed under faults drawn from the list, and panics unless it ends as the model says. A job
    /// that the model fails is then allowed to skip everything, and must complete.
    pub fn run(&self, seed: u64, faults: &[Fault]) -> Tally {
        let (mut case, mut random) = (Case::new(seed), Rng::with_seed(!seed));
        let faults: Vec<_> = faults.iter().copied().filter(|&fault| self.can_make(fault)).collect();
        let mut tally = Tally { jobs: 1, records: case.len(), ..Tally::default() };
        case.set_up(self);
        loop {
            let summary = self.run_to_end(&case, &faults, &mut random, &mut tally);
            if case.check(&self.scene, &self.target, &summary) {
                return tally;
            }
            case.relax();
        }
    }

    /// Only a runner that was killed or told to end is started again. Any other fault must be survived within its
    /// execution.
    fn run_to_end(&self, case: &Case, faults: &[Fault], random: &mut Rng, tally: &mut Tally) -> Value {
        for execution in 0.. {
            let fault = random.choice(faults).copied().filter(|_| execution < FAULTY_EXECUTIONS);
            let retry = match fault {
                Some(Fault::FullDisk) => json!({"errors": ["sqlstate.53100"], "maxAttempts": 10}),
                _ => json!({"backoff": {"initial": "10ms"}}),
            };
            self.scene.named_job(&case.name, &case.spec(self, retry).to_string());
            let (outcome, has_struck) =
                fault.map_or_else(|| (self.start("").wait(), false), |fault| fault.strike(self, random));
            if let Some(fault) = fault.filter(|_| has_struck) {
                *tally.faults.entry(fault).or_default() += 1;
            }
            match (outcome.code, fault) {
                (Some(0 | 1), _) => return outcome.json(),
                (None, Some(Fault::Kill)) | (None | Some(3), Some(Fault::Terminate)) => {}
                _ => panic!("{} under {fault:?}: {outcome:#?}", case.name),
            }
        }
        unreachable!("an execution without a fault ends the job")
    }

    pub(super) fn start(&self, failpoints: &str) -> Process {
        let mut command = self.scene.run_command(&["--connection", &format!("target={}", self.proxy.url())]);
        if let Some(store) = &self.store {
            let keys = [("AWS_ACCESS_KEY_ID", Store::KEY), ("AWS_SECRET_ACCESS_KEY", Store::SECRET)];
            let address = format!("http://127.0.0.1:{}", store.port);
            command.env_clear().envs(std::env::vars_os().filter(|(name, _)| name == "PATH")).envs(keys);
            command.env("TRANCHE_REPOSITORY", self.scene.postgres.url());
            command.envs([("AWS_ENDPOINT_URL", &*address), ("AWS_ALLOW_HTTP", "true")]);
        }
        Process::start(command.env("FAILPOINTS", failpoints))
    }
}
