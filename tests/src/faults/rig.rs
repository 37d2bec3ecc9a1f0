//! The servers that cases run on, and the loop that starts a job again after each fault, as the operator does.

use std::{cell::RefCell, rc::Rc};

use fastrand::Rng;
use serde_json::{Value, json};

use super::{Case, Fault, Feature, Proxy, Tally, case::Refusal, disk::Disk, replace, settings};
use crate::{Fixture, Postgres, Process, SftpServer, Store};

/// How many executions of one job meet a fault, before one is left in peace.
const FAULTY_EXECUTIONS: usize = 12;
/// The long delay keeps an asynchronous commit off the disk until a crash comes.
const SERVER: [&str; 3] = ["fsync=off", "shared_buffers=16MB", "wal_writer_delay=10s"];
/// The tables of loaded rows have no unique key, so a doubled row shows.
const TABLES: &str = "drop table if exists loaded, tags, marks, exported, latest, outputs; drop domain if exists amount;
    create domain amount as numeric(12, 2);
    create table tags (tag text primary key); insert into tags values ('Good'), ('Rejected');
    create table loaded (key text, tag text check (tag <> 'Rejected') references tags, amount numeric(12, 2), note text);
    create table marks (batch text, step text); create table exported (like loaded, primary key (key));
    create table latest (slot text primary key, key text);
    create table outputs (batch text, instance uuid, previous text, least text, greatest text)";

/// A repository, and a target on another server, behind a proxy.
pub struct Rig {
    pub(super) fixture: Fixture,
    primary: Rc<Postgres>,
    /// The target from a failover until the end of its case.
    replica: RefCell<Option<Rc<Postgres>>>,
    pub(super) proxy: Proxy,
    pub(super) disk: Option<Disk>,
    /// Where the inputs are, if not in the fixture's folder.
    pub(super) store: Option<Store>,
    /// A server through which jobs reach the fixture's folder, and a proxy in front of it.
    pub(super) sftp: Option<(SftpServer, Proxy)>,
    features: Option<Vec<Feature>>,
    /// What has happened in the present case.
    story: RefCell<Vec<String>>,
}

impl Rig {
    /// Starts the servers.
    pub fn start_servers() -> Self {
        let own = ["deadlock_timeout=50ms", "log_min_error_statement=panic", "log_error_verbosity=terse"];
        let (primary, disk) = (Postgres::start_with(&[SERVER, own].concat()), Disk::mount());
        if let Some(disk) = &disk {
            primary.sql(&format!("create tablespace small location '{}'", disk.path().display()));
            primary.sql("alter database postgres set default_tablespace = small");
        }
        Self {
            fixture: Fixture::on(Postgres::start_with(&SERVER)),
            proxy: Proxy::start(primary.port()),
            primary: Rc::new(primary),
            replica: RefCell::default(),
            disk,
            store: None,
            sftp: None,
            features: None,
            story: RefCell::default(),
        }
    }

    /// Makes its jobs read from an object store, and archive nothing.
    pub fn with_store(self) -> Self {
        Self { store: Some(Store::start()), ..self.with_features(&[]) }
    }

    /// Makes its jobs read and archive their files over SFTP.
    pub fn with_sftp(self) -> Self {
        let server = SftpServer::openssh();
        server.give_secrets_to(&self.fixture);
        let proxy = Proxy::counting(server.port);
        Self { sftp: Some((server, proxy)), ..self }
    }

    /// What a job puts in front of the path of an input in the fixture's folder.
    pub(super) fn input_root(&self) -> String {
        match (&self.store, &self.sftp) {
            (Some(_), _) => "s3://inbox/".to_owned(),
            (_, Some(_)) => format!("sftp://bank{}", self.fixture.path("").display()),
            _ => String::new(),
        }
    }

    /// Gives each of its jobs these features and no others.
    pub fn with_features(self, features: &[Feature]) -> Self {
        Self { features: Some(features.to_vec()), ..self }
    }

    /// Whether it can make this fault. A full disk needs root, and is the first server's.
    pub fn can_make(&self, fault: Fault) -> bool {
        match fault {
            Fault::FullDisk => self.disk.is_some() && self.replica.borrow().is_none(),
            Fault::CutSftp => self.sftp.is_some(),
            _ => true,
        }
    }

    /// Runs the case of a seed under faults drawn from the list, and panics unless it ends as the model says. A job
    /// that the model fails is then allowed to skip everything, and one that is rightly refused is given its next `run`.
    /// Either must complete. A case that none of the faults suits is not run.
    pub fn run(&self, seed: u64, mut faults: &[Fault]) -> Tally {
        let (mut case, mut random) = (Case::new(seed, self.features.as_deref()), Rng::with_seed(!seed));
        if !faults.is_empty() && !faults.iter().any(|fault| fault.suits(&case)) {
            return Tally::default();
        }
        let features = case.layout.features.iter().map(|&feature| (feature, 1)).collect();
        let mut tally = Tally { jobs: 1, records: case.records.len(), features, ..Tally::default() };
        let _story = TellOnPanic(self, seed);
        let commits_late = self.set_up(&case, &mut random);
        // A second start must not get past a refusal, and must not meet a bad record again.
        let (mut was_refused, mut was_relaxed) = (false, false);
        loop {
            let summary = self.run_to_end(&mut case, faults, &mut random, &mut tally);
            if commits_late {
                for server in [&*self.target(), &self.fixture.postgres] {
                    server.crash();
                    server.recover();
                }
            }
            if summary["reason"] == "TargetChanged" {
                case.check_refusal(self, &summary);
                if std::mem::replace(&mut was_refused, true) {
                    tally.refused += 1;
                    case.start_over(self);
                    faults = &[];
                }
                continue;
            }
            if matches!(case.refusal, Refusal::Required { .. }) {
                let met_bad_record = summary["reason"] == "BadRecord" || summary["reason"] == "SkipLimitExceeded";
                assert!(met_bad_record && !was_relaxed, "its rows were truncated: {}", case.context(&summary));
            } else {
                case.check(self, &summary);
            }
            if summary["phase"] == "Completed" {
                case.others.iter().for_each(|(other, summary)| other.check(self, summary));
                return tally;
            }
            case.relax();
            was_relaxed = true;
        }
    }

    /// Makes the case's files, tables and settings. Returns whether a server commits asynchronously.
    fn set_up(&self, case: &Case, random: &mut Rng) -> bool {
        self.replica.take();
        self.story.take();
        self.tell(format!("its inputs are at `{}`", self.input_root()));
        self.proxy.redirect(self.primary.port());
        let as_loaded = if case.layout.has(Feature::Replace) { replace::AS_LOADED } else { "" };
        self.primary.sql(&[replace::DROP_ALL, TABLES, replace::TABLE, &replace::old_rows(), as_loaded].join(";"));
        case.put_inputs(self);
        let mut commits_late = false;
        for (name, server) in [("target", &*self.primary), ("repository", &self.fixture.postgres)] {
            let chosen = if case.layout.has(Feature::OddSettings) { settings::choose(random) } else { Vec::new() };
            settings::apply(server, &chosen);
            commits_late |= chosen.contains(&settings::ASYNCHRONOUS_COMMIT);
            self.tell(format!("the {name} has {chosen:?}"));
        }
        commits_late
    }

    /// Only a runner that was killed or told to end is started again. Any other fault must be survived within its
    /// execution.
    fn run_to_end(&self, case: &mut Case, faults: &[Fault], random: &mut Rng, tally: &mut Tally) -> Value {
        for execution in 0.. {
            let possible: Vec<_> =
                faults.iter().copied().filter(|&fault| self.can_make(fault) && fault.suits(case)).collect();
            let fault = random.choice(possible).filter(|_| execution < FAULTY_EXECUTIONS);
            self.write_manifest(case, fault);
            let (outcome, has_struck) = match fault {
                Some(fault) => fault.strike(self, case, random),
                None => (self.start(case, "").wait(), false),
            };
            self.tell(format!("{fault:?}, struck: {has_struck}, exit {:?}, refusal {:?}", outcome.code, case.refusal));
            if let Some(fault) = fault.filter(|_| has_struck) {
                *tally.faults.entry(fault).or_default() += 1;
            }
            match (outcome.code, fault) {
                (Some(0..=2), _) => return outcome.json(),
                (None | Some(3), Some(Fault::Terminate)) => {}
                (None, Some(fault)) if fault.may_kill() => {}
                _ => panic!("{} under {fault:?}: {outcome:#?}", case.name),
            }
        }
        unreachable!("an execution without a fault ends the job")
    }

    pub(super) fn write_manifest(&self, case: &Case, fault: Option<Fault>) {
        let retry = match fault {
            Some(Fault::FullDisk) => json!({"errors": ["sqlstate.53100"], "maxAttempts": 10}),
            // These must be waited out under the default policy.
            Some(Fault::ReadOnly | Fault::Failover) => Value::Null,
            _ => json!({"backoff": {"initial": "10ms"}}),
        };
        self.fixture.named_job(&case.name, &case.spec(self, &retry).to_string());
    }

    pub(super) fn start(&self, case: &Case, failpoints: &str) -> Process {
        let (batch, target) = (format!("batch={}", case.batch), format!("target={}", self.proxy.url()));
        self.tell(format!("run {} of {batch} starts with `{failpoints}`", case.run));
        let mut command = self.fixture.run_command(&["-p", &batch, "--connection", &target]);
        if let Some(store) = &self.store {
            store.give_to(&mut command, store.port);
        }
        Process::start(command.env("FAILPOINTS", failpoints))
    }

    /// The server behind the proxy.
    pub(super) fn target(&self) -> Rc<Postgres> {
        self.replica.borrow().clone().unwrap_or_else(|| Rc::clone(&self.primary))
    }

    pub(super) fn fail_over_to(&self, replica: Postgres) -> Rc<Postgres> {
        self.proxy.redirect(replica.port());
        self.replica.replace(Some(Rc::new(replica)));
        self.target()
    }

    pub(super) fn tell(&self, event: String) {
        self.story.borrow_mut().push(event);
    }
}

/// Prints what led up to a failure, since a seed does not fix the timing.
struct TellOnPanic<'a>(&'a Rig, u64);

impl Drop for TellOnPanic<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("What happened to seed {}:\n  {}", self.1, self.0.story.borrow().join("\n  "));
        }
    }
}
