//! The examples of `replace`.

use tranche_tests::{Fixture, Outcome};

use super::{changed, staging_tables};
use crate::manual::example;

fn run(fixture: &Fixture, day: u8) -> Outcome {
    fixture.run_with(&["-p", &format!("day=2027-01-0{day}")])
}

#[test]
fn the_daily_refresh_keeps_the_old_rates_until_a_whole_file_comes() {
    let fixture = example("daily-refresh");
    changed(run(&fixture, 4), "4/0/0/0");
    let (old, whole) = (fixture.sql("table rates order by 1"), fixture.read("rates-2027-01-05.txt"));
    fixture.write("rates-2027-01-05.txt", whole.replace("T000004\n", ""));
    run(&fixture, 5).failed("AssertionFailed").says("one trailer");
    fixture.write("rates-2027-01-05.txt", whole.split_once('\n').unwrap().1);
    run(&fixture, 5).failed("AssertionFailed").says("as many rates");
    assert_eq!(fixture.sql("table rates order by 1"), old);

    fixture.write("rates-2027-01-05.txt", whole);
    changed(run(&fixture, 5), "1/2/1/1");
    assert_eq!(
        fixture.sql("table rates order by 1"),
        ["CHF|0.941200", "GBP|0.830750", "NOK|11.795000", "USD|1.042600"]
    );
    assert!(staging_tables(&fixture).is_empty());
}

#[test]
fn a_corrected_day_replaces_only_its_own_rows() {
    let fixture = example("corrected-day");
    changed(run(&fixture, 4), "3/0/0/0");
    changed(run(&fixture, 5), "1/0/0/0");
    let untouched = "select xmin, * from payments where id = 1 order by day";
    let before = fixture.sql(untouched);
    fixture.write("payments-2027-01-04.csv", fixture.read("corrected.csv"));
    changed(fixture.run_with(&["-p", "day=2027-01-04", "--again"]), "1/1/1/1");
    assert_eq!(
        fixture.sql("select extract(day from day), id, amount from payments order by 1, 2"),
        ["4|1|2150.00", "4|2|1785.50", "4|4|12.00", "5|1|310.00"]
    );
    assert_eq!(fixture.sql(untouched), before);
}

#[test]
fn the_history_table_keeps_each_version_and_takes_a_day_again() {
    let fixture = example("history-table");
    let versions = "select concat_ws(' ', id, city, extract(day from valid_from), extract(day from valid_to))
        from customers order by id, valid_from";
    changed(run(&fixture, 4), "3/0/0/0");
    changed(run(&fixture, 5), "1/1/1/1");
    assert_eq!(fixture.sql(versions), ["1 Bergen 4", "2 Porto 4 5", "2 Lisbon 5", "3 Graz 4 5", "4 Turku 5"]);

    fixture.write("customers-2027-01-05.csv", "id,name,city\n1,Ada,Oslo\n2,Bo,Porto\n3,Cy,Graz\n");
    changed(fixture.run_with(&["-p", "day=2027-01-05", "--again"]), "1/2/1/0");
    assert_eq!(fixture.sql(versions), ["1 Bergen 4 5", "1 Oslo 5", "2 Porto 4", "3 Graz 4"]);
    fixture.run_with(&["-p", "day=2027-01-04", "--again"]).failed("Outdated").says("after `history.at`");
}

#[test]
fn the_manuals_writers_are_valid() {
    let (fixture, writers) = (Fixture::new(), &crate::manual::blocks("docs/postgresql.md#replacing-rows", "yaml")[0]);
    let writers: String = writers.lines().map(|line| format!("  {line}\n")).collect();
    let step = "- name: load\n  reader: {file: {path: in.csv, delimited: {}}}\n  writers:";
    fixture.job(&format!("parameters: [{{name: day, type: date}}]\nsteps:\n{step}\n{writers}"));
    fixture.tranche(&["validate", "job.yaml"]).exits(0);
}
