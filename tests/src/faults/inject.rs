//! The faults, and how each is brought about in a real process or server.

use std::time::Duration;

use fastrand::Rng;
use rustix::process::Signal;

use super::{Case, Cut, Feature, Rig, case::Refusal, failover, layout::Layout, meddle};
use crate::{Outcome, Postgres, Process, wait_for};

const MOST_OTHER_INSTANCES: usize = 3;
/// Failpoints that every chunk passes.
const IN_EACH_CHUNK: [&str; 4] = ["after-fence", "after-write", "before-commit", "after-commit"];
/// Failpoints that a job passes a few times at most.
const NOW_AND_THEN: [&str; 15] = [
    "before-decision",
    "after-decision",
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
const IN_PARTITIONS: [&str; 3] = ["after-divide", "after-take", "before-partition-end"];
const IN_A_FILE_WRITER: [&str; 7] =
    ["before-sync", "after-sync", "before-upload", "after-upload", "before-rename", "after-rename", "after-delivery"];
const IN_A_REPLACE: [&str; 4] = ["after-staging", "before-publish", "after-publish", "after-start-over"];
const IN_A_MOVE: [&str; 3] = ["before-task", "after-move", "after-task"];

/// A kind of fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
#[value(rename_all = "verbatim")]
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
    /// The connection to the SFTP server breaks, at any byte.
    CutSftp,
    /// Another client deadlocks with the chunk's transaction.
    Deadlock,
    /// The target's disk is full until the runner has met that.
    FullDisk,
    /// The target is read-only for up to three seconds.
    ReadOnly,
    /// The target is replaced by a replica that lacks its last commits.
    Failover,
    /// A file arrives during a step, between two steps or between two attempts.
    LateFile,
    /// A file gets other content between its load and its `move`.
    ReplacedFile,
    /// Another instance of the job runs between two attempts.
    SecondInstance,
    /// The table is truncated while it is being loaded.
    Truncate,
    /// The table is truncated between two attempts, during the load or after it.
    TruncateBetweenAttempts,
    /// The same, by another instance of the job, which then loads rows of its own.
    TruncateByInstance,
}

impl Fault {
    /// Whether this case can meet it now.
    pub(super) fn suits(self, case: &Case) -> bool {
        let layout = &case.layout;
        // Tranche does not know which table a statement writes to, and a second truncate could show what it had missed.
        let may_truncate = !layout.has_statement && !matches!(case.refusal, Refusal::Required { .. });
        // Where rows are only replaced, `loaded` is a view.
        let may_truncate = may_truncate && !layout.has(Feature::Replace);
        match self {
            Self::Truncate => may_truncate && !layout.is_atomic,
            Self::TruncateBetweenAttempts | Self::TruncateByInstance => may_truncate,
            Self::SecondInstance => case.others.len() < MOST_OTHER_INSTANCES,
            Self::ReplacedFile => layout.has(Feature::Archive) && layout.files > 1 && case.replacement.is_none(),
            _ => true,
        }
    }

    /// Whether the runner may be killed as a part of it.
    pub(super) fn may_kill(self) -> bool {
        use Fault::*;
        matches!(self, Kill | LateFile | SecondInstance | TruncateBetweenAttempts | TruncateByInstance | Failover)
    }

    /// Runs the job under this fault. Returns how it ended, and whether the fault struck before that.
    pub(super) fn strike(self, rig: &Rig, case: &mut Case, random: &mut Rng) -> (Outcome, bool) {
        match self {
            Self::CutBeforeCommit => return cut(rig, case, Cut::BeforeCommit, random),
            Self::CutAfterCommit => return cut(rig, case, Cut::AfterCommit, random),
            Self::CutSftp => return cut_sftp(rig, case, random),
            Self::Failover => return failover::strike(rig, case, random),
            _ => {}
        }
        let runner = rig.start(case, &format!("{}->1*return(freeze)", self.failpoint(&case.layout, random)));
        if !reaches_failpoint(&runner) {
            return (runner.wait(), false);
        }
        let may_race = matches!(
            self,
            Self::Kill | Self::Terminate | Self::CrashTarget | Self::CrashRepository | Self::EndSessions
        );
        if may_race && random.bool() {
            runner.signal(Signal::CONT);
            // This chooses the moment of the fault; it waits for nothing.
            std::thread::sleep(Duration::from_micros(random.u64(..4_000)));
        }
        let (target, mut has_struck) = (rig.target(), !runner.has_ended());
        match self {
            Self::Kill => runner.signal(Signal::KILL),
            Self::Terminate => runner.signal(Signal::TERM),
            Self::Freeze => return (take_over(rig, case, runner), true),
            Self::CrashTarget => crash(&target, &runner),
            Self::CrashRepository => crash(&rig.fixture.postgres, &runner),
            Self::EndSessions => [&*target, &rig.fixture.postgres].into_iter().for_each(end_sessions),
            Self::Deadlock => has_struck = deadlock(&target, &runner),
            Self::FullDisk => has_struck = fill_disk(rig, &runner),
            Self::ReadOnly => failover::refuse_writes(&target, &runner, random),
            Self::LateFile => {
                meddle::add_file(rig, case, random);
                runner.signal(if random.bool() { Signal::KILL } else { Signal::CONT });
            }
            Self::ReplacedFile => meddle::replace_file(rig, case, random),
            Self::Truncate => has_struck = meddle::truncate_under(&runner, rig, case),
            Self::SecondInstance | Self::TruncateBetweenAttempts | Self::TruncateByInstance => {
                runner.signal(Signal::KILL);
                return (runner.wait(), meddle::between_attempts(self, rig, case, random));
            }
            Self::CutBeforeCommit | Self::CutAfterCommit | Self::CutSftp | Self::Failover => {
                unreachable!("these have struck above")
            }
        }
        runner.signal(Signal::CONT);
        (runner.wait(), has_struck)
    }

    /// Where it strikes, and how often the runner passes there first.
    fn failpoint(self, layout: &Layout, random: &mut Rng) -> String {
        let (few, many) = (random.usize(..4), random.usize(2..layout.chunks().start));
        let archives = layout.has(Feature::Archive);
        let (point, passing) = match self {
            Self::Deadlock | Self::FullDisk | Self::ReadOnly => ("after-fence", few + 2),
            Self::ReplacedFile => ("before-task", 0),
            Self::LateFile if archives && random.u8(..3) == 0 => ("before-task", 0),
            // The first step to be omitted is a branch after the load, which has then just completed.
            Self::TruncateBetweenAttempts | Self::TruncateByInstance if layout.is_atomic || random.bool() => {
                ("before-decision", 0)
            }
            Self::Truncate | Self::TruncateBetweenAttempts | Self::TruncateByInstance => {
                (random.choice(IN_EACH_CHUNK).unwrap(), many)
            }
            _ if random.bool() => (random.choice(IN_EACH_CHUNK).unwrap(), if random.u8(..4) == 0 { many } else { few }),
            _ => {
                let groups = [
                    (true, &NOW_AND_THEN[..]),
                    (layout.partitions.is_some(), &IN_PARTITIONS),
                    (layout.has(Feature::Sessions), &["after-early-write"; 8]),
                    (layout.has_copy, &IN_A_FILE_WRITER),
                    (archives, &IN_A_MOVE),
                    (layout.replaces(), &IN_A_REPLACE),
                ];
                let points: Vec<_> = groups.iter().filter(|(applies, _)| *applies).flat_map(|group| group.1).collect();
                (*random.choice(points).unwrap(), few / 3)
            }
        };
        format!("{point}={passing}*off")
    }
}

pub(super) fn reaches_failpoint(runner: &Process) -> bool {
    wait_for("the runner to reach its failpoint or its end", || runner.is_frozen() || runner.has_ended());
    runner.is_frozen()
}

fn cut(rig: &Rig, case: &Case, cut: Cut, random: &mut Rng) -> (Outcome, bool) {
    rig.proxy.arm(cut, random.usize(..4));
    (rig.start(case, "").wait(), rig.proxy.has_cut())
}

fn cut_sftp(rig: &Rig, case: &Case, random: &mut Rng) -> (Outcome, bool) {
    const LOGIN_BYTES: u64 = 4_000;
    let (_, proxy) = rig.sftp.as_ref().expect("the rig chooses only faults that it can make");
    let input_bytes: usize = case.inputs().map(|(_, records)| case.content(records).len()).sum();
    // A file is read to be loaded, and again before it is archived.
    proxy.cut_after_bytes(random.u64(..2 * LOGIN_BYTES + 2 * input_bytes as u64));
    (rig.start(case, "").wait(), proxy.has_cut())
}

/// Wakes the frozen runner once its successor is at work.
fn take_over(rig: &Rig, case: &Case, frozen: Process) -> Outcome {
    let successor = rig.start(case, "after-commit=1*return(freeze)");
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

/// Returns once they have ended, so that none of them commits later.
pub(super) fn end_sessions(server: &Postgres) {
    let mut client = server.client();
    let others = "from pg_stat_activity where backend_type = 'client backend' and pid <> pg_backend_pid()";
    let pids = client.sql(&format!("select pid {others}")).join(",");
    let end = format!("select pg_terminate_backend(pid) {others} and pid = any('{{{pids}}}')");
    wait_for("the sessions to end", || client.sql(&end).is_empty());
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
    let refusals = || logged(&rig.target(), "could not extend file");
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
