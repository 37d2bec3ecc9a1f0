//! The short run of the fault suite. `make soak` is the long one.

use tranche_tests::faults::{Fault, Rig, Tally};

/// Runs cases from a first seed on, until each kind of fault has struck this often.
fn survive(first_seed: u64, faults: &[Fault], strikes: usize) {
    survive_on(&Rig::start_servers(), first_seed, faults, strikes);
}

fn survive_on(rig: &Rig, first_seed: u64, faults: &[Fault], strikes: usize) {
    let mut tally = Tally::default();
    for seed in first_seed..first_seed + 200 {
        let is_due =
            |fault: &Fault| rig.can_make(*fault) && tally.faults.get(fault).is_none_or(|&count| count < strikes);
        let due: Vec<_> = faults.iter().copied().filter(is_due).collect();
        if due.is_empty() {
            return;
        }
        tally.add(rig.run(seed, &due));
    }
    panic!("some fault seldom strikes: {tally:?}");
}

#[test]
fn random_jobs_end_as_the_model_says() {
    let rig = Rig::start_servers();
    assert_eq!((0..30).map(|seed| rig.run(seed, &[]).jobs).sum::<usize>(), 30);
}

#[test]
fn runners_killed_at_any_point_lose_and_double_nothing() {
    survive(1_000, &[Fault::Kill], 80);
}

#[test]
fn runners_told_to_end_lose_and_double_nothing() {
    survive(2_000, &[Fault::Terminate], 15);
}

#[test]
fn crashed_servers_lose_and_double_nothing() {
    survive(3_000, &[Fault::CrashTarget, Fault::CrashRepository], 4);
}

#[test]
fn broken_connections_lose_and_double_nothing() {
    survive(4_000, &[Fault::EndSessions, Fault::CutBeforeCommit, Fault::CutAfterCommit], 5);
}

#[test]
fn deadlocks_and_a_full_disk_lose_and_double_nothing() {
    survive(5_000, &[Fault::Deadlock, Fault::FullDisk], 2);
}

#[test]
fn runners_killed_while_reading_an_object_store_lose_and_double_nothing() {
    survive_on(&Rig::start_servers().with_store(), 6_000, &[Fault::Kill], 12);
}
