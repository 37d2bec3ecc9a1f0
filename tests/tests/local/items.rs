//! The small job that the tests of retry, skip and restart share: numbers from `in.csv` into the table `items`.

use tranche_tests::Fixture;

pub const SKIP: &str = "skip: {errors: [parse, validation, constraint], limit: 2}";

/// A file with a header and one record for each word, and a table with these constraints on its column `n`.
pub fn fixture(records: &str, constraints: &str) -> Fixture {
    let fixture = Fixture::new();
    fixture.write("in.csv", csv(records));
    fixture.sql(&format!("create table items (n int {constraints})"));
    fixture
}

pub fn csv(records: &str) -> String {
    ["n"].into_iter().chain(records.split_whitespace()).map(|line| format!("{line}\n")).collect()
}

/// The spec, with more settings of its one step.
pub fn load(settings: &str) -> String {
    format!(
        "steps: [{{name: load, reader: {{file: {{path: in.csv, delimited: {{}}}}}}, writers: [{{postgres: {{table: items}}}}], {settings}}}]"
    )
}

pub fn rows(fixture: &Fixture) -> String {
    fixture.sql("select n from items order by n").join(" ")
}

/// Makes each write of the numbers for which `condition` holds raise an error, and counts those in the sequence `calls`.
pub fn raise_when(fixture: &Fixture, condition: &str, sqlstate: &str) {
    fixture.sql(&format!(
        "create sequence calls;
        create function refuse() returns trigger language plpgsql as $$ begin
            if {condition} then perform nextval('calls'); raise 'refused %', new.n using errcode = '{sqlstate}'; end if;
            return new;
        end $$;
        create trigger refuse before insert on items for each row execute function refuse()"
    ));
}

pub fn calls(fixture: &Fixture) -> String {
    fixture.sql("select case when is_called then last_value else 0 end from calls").remove(0)
}
