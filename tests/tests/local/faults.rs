//! The short run of the fault suite. `make soak` is the long one.

use tranche_tests::{
    Inbox, SftpServer,
    faults::{Fault, Feature, INBOX_FAILPOINTS, Rig, Tally, strike_inbox},
};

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

#[test]
fn files_on_an_sftp_server_are_loaded_and_archived_once() {
    let rig = rig_with(&[Feature::Archive]).with_sftp();
    survive_on(&rig, 22_000, &[Fault::Kill, Fault::CutSftp], 8);
    survive_on(&rig, 23_000, &[Fault::LateFile, Fault::ReplacedFile, Fault::SecondInstance], 2);
    survive_on(&rig.with_features(&[Feature::ManyPartitions]), 24_000, &[Fault::Kill, Fault::CutSftp], 1);
}

#[test]
fn parquet_files_are_loaded_and_written_once() {
    let faults = [Fault::Kill, Fault::CutAfterCommit, Fault::ReplacedFile];
    survive_on(&rig_with(&[Feature::Parquet, Feature::Archive]), 6_800, &faults, 3);
}

/// Each test from here on has only the features that it names, so that a failure points at its cause.
fn rig_with(features: &[Feature]) -> Rig {
    Rig::start_servers().with_features(features)
}

#[test]
fn archives_and_pgp_messages_are_loaded_once_and_moved_only_as_they_were_read() {
    let faults = [Fault::Kill, Fault::CutAfterCommit, Fault::LateFile, Fault::ReplacedFile];
    survive_on(&rig_with(&[Feature::Layers, Feature::Archive]), 6_500, &faults, 5);
}

#[test]
fn workbooks_are_loaded_once_and_moved_only_as_they_were_read() {
    let faults = [Fault::Kill, Fault::CutAfterCommit, Fault::ReplacedFile];
    survive_on(&rig_with(&[Feature::Excel, Feature::Archive]), 6_600, &faults, 3);
}

#[test]
fn an_instance_that_runs_between_the_attempts_of_another_disturbs_neither() {
    survive_on(&rig_with(&[Feature::Archive]), 7_000, &[Fault::SecondInstance], 5);
}

#[test]
fn a_late_file_is_archived_only_if_it_was_loaded() {
    survive_on(&rig_with(&[Feature::Archive]), 8_000, &[Fault::LateFile], 10);
}

#[test]
fn a_file_that_changes_after_its_load_is_not_archived() {
    survive_on(&rig_with(&[Feature::Archive]), 9_000, &[Fault::ReplacedFile], 2);
}

#[test]
fn partitions_that_wait_their_turn_survive_kills_and_late_files() {
    survive_on(&rig_with(&[Feature::ManyPartitions]), 10_000, &[Fault::Kill, Fault::LateFile], 3);
}

#[test]
fn upserts_and_deletes_keep_the_order_of_their_records() {
    survive_on(&rig_with(&[Feature::UpsertAndDelete]), 11_000, &[Fault::Kill], 15);
}

#[test]
fn previous_and_the_extremes_hold_through_kills_and_other_instances() {
    survive_on(&rig_with(&[Feature::Outputs]), 21_000, &[Fault::Kill, Fault::SecondInstance], 6);
}

#[test]
fn chunks_that_overlap_survive_kills_cuts_and_truncates() {
    let rig = rig_with(&[Feature::Sessions]);
    survive_on(&rig, 18_000, &[Fault::Kill, Fault::EndSessions, Fault::CutAfterCommit], 8);
    survive_on(&rig, 19_000, &[Fault::Freeze, Fault::Truncate, Fault::Failover], 1);
    survive_on(&rig.with_features(&[Feature::Sessions, Feature::ReplaceBeside]), 19_500, &[Fault::Kill], 8);
}

#[test]
fn a_truncate_under_waiting_partitions_is_never_completed() {
    survive_on(&rig_with(&[Feature::ManyPartitions]), 12_000, &[Fault::Truncate], 2);
}

#[test]
fn a_truncate_between_attempts_is_never_completed() {
    survive_on(&rig_with(&[Feature::Archive]), 13_000, &[Fault::TruncateBetweenAttempts], 4);
}

#[test]
fn a_truncate_by_another_instance_is_never_completed() {
    survive_on(&rig_with(&[]), 14_000, &[Fault::TruncateByInstance], 2);
}

#[test]
fn a_failover_to_a_lagging_replica_ends_exactly_or_is_rightly_refused() {
    survive_on(&rig_with(&[]), 15_000, &[Fault::Failover], 5);
}

#[test]
fn a_target_that_is_read_only_for_a_while_is_waited_out() {
    survive_on(&rig_with(&[]), 16_000, &[Fault::ReadOnly], 2);
}

#[test]
fn odd_server_settings_change_no_result() {
    survive_on(&rig_with(&[Feature::OddSettings]), 17_000, &[Fault::Kill, Fault::CrashTarget], 4);
}

#[test]
fn a_replace_leaves_exactly_its_items_and_no_staging_table() {
    let faults = [Fault::Kill, Fault::CutAfterCommit, Fault::CrashTarget, Fault::Failover, Fault::SecondInstance];
    survive_on(&rig_with(&[Feature::Replace, Feature::Archive]), 18_000, &faults, 3);
}

#[test]
fn a_replace_beside_another_writer_survives_kills() {
    survive_on(&rig_with(&[Feature::ReplaceBeside]), 19_000, &[Fault::Kill], 12);
}

/// Runs an inbox's cases from a first seed on, until each of these failpoints has struck.
fn survive_inbox(first_seed: u64, start: fn() -> Inbox, failpoints: &[&'static str]) {
    let mut due = failpoints.to_vec();
    for seed in first_seed..first_seed + 20 {
        let struck = strike_inbox(&start(), seed, &due);
        due.retain(|failpoint| !struck.contains(failpoint));
        if due.is_empty() {
            return;
        }
    }
    panic!("these failpoints seldom strike: {due:?}");
}

#[test]
fn an_inbox_on_a_disk_loads_each_file_once_under_kills_and_a_busy_sender() {
    (0..3).for_each(|round| survive_inbox(30_000 + 100 * round, Inbox::on_disk, INBOX_FAILPOINTS));
}

#[test]
fn an_inbox_over_sftp_with_its_archive_on_a_disk_does_so_too() {
    let failpoints = ["after-arrival", "after-commit", "after-hide", "after-copy", "before-unlink", "after-archive"];
    survive_inbox(31_000, || Inbox::on_sftp(SftpServer::openssh()).with_local_archive(), &failpoints);
}
