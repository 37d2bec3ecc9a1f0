//! The faults, and how each is brought about in a real process or server.

use std::time::Duration;

use fastrand::Rng;
use rustix::process::Signal;

use super::{Cut, Rig};
use crate::{Outcome, Postgres, Process, wait_for};

/// Failpoints that every chunk passes.
const IN_EACH_CHUNK: [&str; 4] = ["after-fence", "after-write", "before-commit", "after-commit"];
/// Failpoints that a job passes a few times at most.
const NOW_AND_THEN: [&str; 18] = [
    "before-decision",
    "after-decision",
    "after-divide",
    "after-take",
    "before-partition-end",
    "before-claim",
    "before-takeover",
    "after-takeover",
    "before-bind",
    "after-bind",
    "before-mirror",
    "after-mirror",
    "before-skips-stored",
    "after-skips-stored",
    "before-finish",
    "after-finish",
    "before-end",
    "after-end",
];

/// A kind of fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// `kill -9` of the runner, at a failpoint or at any moment after one.
    Kill,
    /// SIGTERM of the runner.
    Terminate,
    /// SIGSTOP of the runner, until another has taken over, and then SIGCONT.
    Freeze,
    /// The target's server crashes and recovers.
    CrashTarget,
    /// The repository's server crashes and recovers.
    CrashRepository,
    /// Every session of the runner is ended by the servers.
    EndSessions,
    /// The connection breaks before the server gets a commit.
    CutBeforeCommit,
    /// The connection breaks after the server has committed.
    CutAfterCommit,
    /// Another client deadlocks with the chunk's transaction.
    Deadlock,
    /// The target's disk is full until the runner has met that.
    FullDisk,
}

impl Fault {
    /// Every kind.
    pub const ALL: [Self; 10] = [
        Self::Kill,
        Self::Terminate,
        Self::Freeze,
        Self::CrashTarget,
        Self::CrashRepository,
        Self::EndSessions,
        Self::CutBeforeCommit,
        Self::CutAfterCommit,
        Self::Deadlock,
        Self::FullDisk,
    ];

    /// Runs the job under this fault. Returns how it ended, and whether the fault struck before that.
    pub(super) fn strike(self, rig: &Rig, random: &mut Rng) -> (Outcome, bool) {
        let passing = random.usize(..4);
        let point = match self {
            Self::CutBeforeCommit | Self::CutAfterCommit => {
                rig.proxy
                    .arm(if self == Self::CutBeforeCommit { Cut::BeforeCommit } else { Cut::AfterCommit }, passing);
                return (rig.start("").wait(), rig.proxy.has_cut());
            }
            Self::Deadlock | Self::FullDisk => format!("after-fence={}*off", passing + 2),
            _ if random.bool() => format!("{}={passing}*off", random.choice(IN_EACH_CHUNK).unwrap()),
            _ => format!("{}={}*off", random.choice(NOW_AND_THEN).unwrap(), passing / 3),
        };
        let runner = rig.start(&format!("{point}->1*return(freeze)"));
        if !reaches_failpoint(&runner) {
            return (runner.wait(), false);
        }
        let races = !matches!(self, Self::Freeze | Self::Deadlock | Self::FullDisk) && random.bool();
        if races {
            runner.signal(Signal::CONT);
            // This chooses the moment of the fault; it waits for nothing.
            std::thread::sleep(Duration::from_micros(random.u64(..4_000)));
        }
        let mut has_struck = !runner.has_ended();
        match self {
            Self::Kill => runner.signal(Signal::KILL),
            Self::Terminate => runner.signal(Signal::TERM),
            Self::Freeze => return (take_over(rig, runner), true),
            Self::CrashTarget => crash(&rig.target, &runner),
            Self::CrashRepository => crash(&rig.scene.postgres, &runner),
            Self::EndSessions => [&rig.target, &rig.scene.postgres].into_iter().for_each(end_sessions),
            Self::Deadlock => has_struck = deadlock(&rig.target, &runner),
            Self::FullDisk => has_struck = fill_disk(rig, &runner),
            Self::CutBeforeCommit | Self::CutAfterCommit => unreachable!("the proxy strikes these"),
        }
        runner.signal(Signal::CONT);
        (runner.wait(), has_struck)
    }
}

fn reaches_failpoint(runner: &Process) -> bool {
    wait_for("the runner to reach its failpoint or its end", || runner.is_frozen() || runner.has_ended());
    runner.is_frozen()
}

/// Wakes the frozen runner once its successor is at work.
fn take_over(rig: &Rig, frozen: Process) -> Outcome {
    let successor = rig.start("after-commit=1*return(freeze)");
    reaches_failpoint(&successor);
    frozen.signal(Signal::CONT);
    successor.signal(Signal::CONT);
    frozen.wait();
    successor.wait()
}

fn crash(server: &Postgres, runner: &Process) {
    server.crash();
    runner.signal(Signal::CONT);
    server.recover();
}

fn end_sessions(server: &Postgres) {
    server.sql("select pg_terminate_backend(pid) from pg_stat_activity where backend_type = 'client backend' and pid <> pg_backend_pid()");
}

/// The runner holds its epoch and will want its table. The other client takes them in the opposite order. It
/// looks for a deadlock later than the runner does, but must look: among partitions it may be the last to close the ring.
fn deadlock(target: &Postgres, runner: &Process) -> bool {
    let before = logged(target, "deadlock detected");
    let mut other = target.client();
    if other.try_sql("set deadlock_timeout = '2s'; begin; lock loaded, marks in share mode nowait").is_err() {
        return false;
    }
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| {
            other.try_sql("select from tranche_checkpoint where kind = 'epoch' for update; rollback").is_ok()
        });
        wait_for("the other client to wait", || {
            waiting.is_finished() || !target.sql("select from pg_locks where not granted").is_empty()
        });
        runner.signal(Signal::CONT);
    });
    logged(target, "deadlock detected") > before
}

fn fill_disk(rig: &Rig, runner: &Process) -> bool {
    let disk = rig.disk.as_ref().expect("the rig chooses only faults that it can make");
    let refusals = || logged(&rig.target, "could not extend file");
    let before = refusals();
    disk.fill();
    runner.signal(Signal::CONT);
    wait_for("the runner to meet the full disk or its end", || refusals() > before || runner.has_ended());
    disk.free();
    refusals() > before
}

fn logged(server: &Postgres, text: &str) -> usize {
    server.log().matches(text).count()
}
