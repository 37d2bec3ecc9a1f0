//! A target that takes no writes for a while, and one that is replaced by a replica that lags.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use fastrand::Rng;
use rustix::process::Signal;

use super::{
    Case, Rig,
    case::Refusal,
    inject::{end_sessions, reaches_failpoint},
};
use crate::{Outcome, Postgres, Process, wait_for};

/// Takes a base backup at one commit, and fails over to it a few commits later. The runner may be lost at the same time.
pub(super) fn strike(rig: &Rig, case: &mut Case, random: &mut Rng) -> (Outcome, bool) {
    let (kept, lost) = (random.usize(..case.layout.chunks().start), random.usize(..4));
    let runner = rig.start(case, &format!("after-commit={kept}*off->1*return(freeze)->{lost}*off->1*return(freeze)"));
    if !reaches_failpoint(&runner) {
        return (runner.wait(), false);
    }
    let (primary, replica) = (rig.target(), rig.target().lagging_replica());
    runner.signal(Signal::CONT);
    if !reaches_failpoint(&runner) {
        return (runner.wait(), false);
    }
    let replica = rig.fail_over_to(replica);
    end_sessions(&primary);

    let (before, after) = (checkpoints(&primary), checkpoints(&replica));
    let lost: Vec<_> = before.iter().filter(|(scope, state)| after.get(*scope) != Some(state)).collect();
    lost.iter().for_each(|(scope, state)| rig.tell(format!("{scope} goes from {state} to {:?}", after.get(*scope))));
    // A step whose checkpoint is not there at all cannot tell this server from a wrong one.
    let cannot_resume = |(scope, state): &(&String, &String)| match scope.split('/').collect::<Vec<_>>()[..] {
        [_, "load"] if case.layout.has_copy => true,
        [_, _step] => state.ends_with("true") || !after.contains_key(*scope),
        _ => false,
    };
    if case.refusal == Refusal::Forbidden && lost.iter().any(cannot_resume) {
        case.refusal = Refusal::Allowed;
    }
    match random.u8(..3) {
        0 => runner.signal(Signal::KILL),
        1 => let_run(&runner, Duration::from_millis(random.u64(..1_000))),
        _ => {}
    }
    replica.promote();
    runner.signal(Signal::CONT);
    (runner.wait(), !lost.is_empty())
}

/// For each `INSTANCE/STEP` or `INSTANCE/STEP/PARTITION`, how many commits it has and whether it is done.
fn checkpoints(server: &Postgres) -> BTreeMap<String, String> {
    // A replica refuses serializable transactions, which may be the default.
    let rows = server.sql(
        "begin isolation level read committed;
        select instance || '/' || scope, sequence, convert_from(state, 'UTF8')::json ->> 'done'
        from tranche_checkpoint where kind = 'checkpoint'",
    );
    rows.iter().filter_map(|row| row.split_once('|')).map(|(scope, state)| (scope.into(), state.into())).collect()
}

/// Makes the server read-only for a while, as a managed one is during a switchover.
pub(super) fn refuse_writes(server: &Postgres, runner: &Process, random: &mut Rng) {
    set_read_only(server, "on");
    end_sessions(server);
    let_run(runner, Duration::from_millis(random.u64(500..3_000)));
    set_read_only(server, "off");
}

fn set_read_only(server: &Postgres, value: &str) {
    server.sql(&format!("alter system set default_transaction_read_only = {value}"));
    server.sql("select pg_reload_conf()");
    wait_for("the server to take the setting", || server.sql("show default_transaction_read_only") == [value]);
}

/// Wakes the runner for as long as an outage lasts.
fn let_run(runner: &Process, outage: Duration) {
    let started = Instant::now();
    runner.signal(Signal::CONT);
    wait_for("the outage to end", || started.elapsed() > outage || runner.has_ended());
}
