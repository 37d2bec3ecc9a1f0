//! The sums that the operator serves as counters.

use tranche_repository::Repository;
use tranche_tests::{Fixture, block_on};

use crate::items::{csv, fixture, load, raise_when};

/// Each as `COUNTER CLASS VALUE`.
fn totals(fixture: &Fixture) -> Vec<String> {
    let repository = Repository::new(fixture.postgres.url().parse().unwrap());
    let totals = block_on(repository.totals(&[("default", "job")])).unwrap().remove(0).totals;
    totals.iter().map(|total| format!("{:?} {} {}", total.counter, total.class, total.value)).collect()
}

#[test]
fn retries_and_skips_are_counted_apart_and_by_class_with_partitions_or_without() {
    for partition in ["", "partition: {count: 2}"] {
        let fixture = fixture("1 x 3 4 5 6", "check (n <> 4)");
        raise_when(&fixture, "new.n = 5", "55P03");
        let (retry, skip) = ("{backoff: {initial: 1ms}}", "{errors: [parse, constraint, transient]}");
        fixture.job(&load(&format!("chunkSize: 1, retry: {retry}, skip: {skip}, {partition}")));
        fixture.run().completed("6/3/0/3");
        let expected = [
            "Executions Completed 1",
            "Exhausted transient.lock 1",
            "Read  6",
            "Retries transient.lock 2",
            "Skips constraint.check 1",
            "Skips parse.value 1",
            "Skips transient.lock 1",
            "Written  3",
        ];
        assert_eq!(totals(&fixture), expected, "{partition}");
    }
}

#[test]
fn each_record_counts_once_through_kills_more_runs_and_pruning() {
    let fixture = fixture("1 x 3 4 5", "");
    fixture.job(&load("chunkSize: 2, skip: {errors: [parse]}"));
    (0..2).for_each(|_| fixture.run_and_kill_after(1));
    fixture.run().completed("5/4/0/1");
    fixture.tranche(&["prune", "--before", "2999-01-01"]).exits(0).says("Instances: 1.");
    fixture.run_with(&["--again"]).completed("5/4/0/1");
    let expected = ["Executions Completed 2", "Executions Failed 2", "Read  10", "Skips parse.value 2", "Written  8"];
    assert_eq!(totals(&fixture), expected);
}

#[test]
fn a_step_that_starts_over_counts_its_records_again() {
    let fixture = fixture("1 2 3", "");
    let steps = load("allowStartIfComplete: true");
    fixture.job(&format!("{}, {{name: check, sql: {{query: table later}}}}]", steps.strip_suffix(']').unwrap()));
    fixture.run().failed("SqlError");
    fixture.sql("create table later ()");
    fixture.run().exits(0);
    assert_eq!(totals(&fixture)[2..], ["Read  6", "Written  6"]);
}

#[test]
fn made_up_classes_are_bounded_over_all_instances() {
    let fixture = fixture("", "");
    fixture.sql(
        "create function refuse() returns trigger language plpgsql as $$ begin
            raise 'refused' using errcode = 'U00' || new.n;
        end $$;
        create trigger refuse before insert on items for each row execute function refuse()",
    );
    let classes: Vec<_> = (10..24).map(|code| format!("sqlstate.U00{code}")).collect();
    fixture.job(&load(&format!("skip: {{errors: [{}]}}", classes.join(", "))));
    for records in ["17 18 19 20 21 22 23", "10 11 12 13 14 15 16 23"] {
        fixture.write("in.csv", csv(records));
        fixture.run_with(&["--again"]).exits(0);
    }
    let skips: Vec<_> = totals(&fixture).into_iter().filter(|total| total.starts_with("Skips")).collect();
    assert_eq!((skips.len(), &*skips[0], &*skips[10]), (11, "Skips other 4", "Skips sqlstate.U0023 2"), "{skips:?}");
}
