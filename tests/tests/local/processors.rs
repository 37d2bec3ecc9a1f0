//! `filter`, `validate`, `set` and `unset`.

use tranche_tests::{Fixture, checkout};

/// A job that loads `in.csv` into the table `t`, with more settings of the step.
fn fixture(table: &str, csv: &str, settings: &str) -> Fixture {
    let fixture = Fixture::new();
    fixture.sql(&format!("create table t ({table})"));
    fixture.write("in.csv", csv);
    set_job(&fixture, settings);
    fixture
}

fn set_job(fixture: &Fixture, settings: &str) {
    let parts = "reader: {file: {path: in.csv, delimited: {}}}, writers: [{postgres: {table: t}}]";
    fixture.job(&format!("steps: [{{name: load, {parts}, {settings}}}]"));
}

const ONE_TO_FIVE: &str = "id\n1\n2\n3\n4\n5\n";
const SKIP: &str = "chunkSize: 2, skip: {errors: [parse, validation, constraint], limit: 2}";

#[test]
fn an_invalid_item_is_skipped_in_the_process_phase() {
    let fixture =
        fixture("id int", ONE_TO_FIVE, &format!("{SKIP}, processors: [{{validate: {{rule: item.id != 4}}}}]"));
    fixture.run().completed("5/4/0/1");
    assert_eq!(fixture.sql("table t order by id"), ["1", "2", "3", "5"]);
    assert_eq!(fixture.skipped(), ["5 process validation"]);
}

#[test]
fn a_filtered_item_is_counted_and_not_skipped() {
    let fixture = fixture("id int", ONE_TO_FIVE, &format!("{SKIP}, processors: [{{filter: item.id != 4}}]"));
    fixture.run().completed("5/4/1/0");
    assert_eq!(fixture.sql("table t order by id"), ["1", "2", "3", "5"]);
}

#[test]
fn a_null_does_not_pass_validation_unless_the_rule_allows_it() {
    let validate = |rule| format!("processors: [{{validate: {{rule: '{rule}', message: must be positive}}}}]");
    let fixture = fixture("id int, amount numeric", "id,amount\n1,5\n2,\n", &validate("item.amount > 0"));
    fixture.run().failed("BadRecord").says("line 3").says("must be positive: the rule met a null");
    set_job(&fixture, &validate("item.amount == null || item.amount > 0"));
    fixture.run().completed("2/2/0/0");
}

#[test]
fn each_expression_of_a_set_sees_the_item_as_it_was() {
    let processors = "processors: [{set: {A: item.b, b: item.a}}, {set: {c: item.a + '-' + item.x}}, {unset: [X]}]";
    let fixture = fixture("a text, b text, c text", "a,b,x\nleft,right,extra\n", processors);
    fixture.run().completed("1/1/0/0");
    assert_eq!(fixture.sql("table t"), ["right|left|right-extra"]);
}

#[test]
fn a_result_is_never_rounded_on_its_way_to_a_column() {
    let set = |share| format!("skip: {{errors: [expression, data]}}, processors: [{{set: {{share: '{share}'}}}}]");
    let fixture = fixture("parts int, share numeric(8, 2)", "parts\n4\n3\n8\n0\n", &set("1 / item.parts"));
    fixture.run().completed("4/1/0/3");
    assert_eq!(fixture.skipped(), ["3 process expression", "4 write data", "5 process expression"]);

    fixture.sql("truncate t");
    set_job(&fixture, &set("(1 / item.parts).round(2)"));
    fixture.run_with(&["--again"]).completed("4/3/0/1");
    assert_eq!(fixture.sql("select share from t order by parts"), ["0.33", "0.25", "0.13"]);
}

#[test]
fn a_field_that_the_header_lacks_fails_the_step_whatever_is_skipped() {
    let fixture = fixture("id int, price numeric", "id,price\n1,2\n", "chunkSize: 1");
    for processor in ["filter: item.prise > 0", "unset: [prise]"] {
        set_job(&fixture, &format!("skip: {{errors: [expression]}}, processors: [{{{processor}}}]"));
        fixture.run().counts("0/0/0/0").says("InvalidSpec").says("did you mean `price`?");
    }
}

#[test]
fn numbers_that_were_read_as_text_are_not_joined_by_a_plus() {
    let set = |sum| format!("processors: [{{set: {{total: '{sum}'}}}}, {{unset: [net, tax]}}]");
    let fixture = fixture("total int", "net,tax\n12,3\n", &set("item.net + item.tax"));
    fixture.run().failed("AmbiguousInput").says("Give the fields a `type`");
    set_job(&fixture, &set("int(item.net) + int(item.tax)"));
    fixture.run().completed("1/1/0/0");
    assert_eq!(fixture.sql("table t"), ["15"]);
}

#[test]
fn an_ambiguous_value_fails_the_step_whatever_is_skipped() {
    let fixture = fixture("day date", "day\n25/03/2027\n01/04/2027\n", "skip: {errors: [parse]}");
    fixture.run().failed("AmbiguousInput").counts("0/0/0/0").says("line 3").says("%d/%m/%Y");
}

#[test]
fn skips_are_printed_as_they_were_read_and_not_as_processed() {
    let line = |id: u32| {
        let (account, day) = (if id % 25 < 3 { 2 } else { 1 }, if id % 200 == 7 { "2027-02-30" } else { "2027-03-04" });
        format!("{id},{account},{day},name {id}\n")
    };
    let csv = |ids: Vec<u32>| "id,account,day,name\n".to_owned() + &ids.into_iter().map(line).collect::<String>();
    for chunk_size in [2, 500] {
        let skip = "skip: {errors: [parse, constraint], limit: 200}";
        let settings = format!("chunkSize: {chunk_size}, {skip}, processors: [{{set: {{name: item.name.upper()}}}}]");
        let fixture = fixture("id int, account int, day date, name text", &csv((1..=1000).collect()), &settings);
        fixture.sql("create table accounts (id int primary key); insert into accounts values (1)");
        fixture.sql("alter table t add foreign key (account) references accounts");

        fixture.run().completed("1000/875/0/125");
        assert_eq!(fixture.sql("select count(distinct id) from t where name = 'NAME ' || id"), ["875"]);
        let skipped = (1..=1000).filter(|id| id % 25 < 3 || id % 200 == 7).collect();
        assert_eq!(fixture.tranche(&["skips", "job.yaml", "-o", "raw"]).exits(0).stdout, csv(skipped));
    }
}

#[test]
fn the_example_in_the_manual_runs_and_its_misspellings_are_refused_before_it_does() {
    let manual = std::fs::read_to_string(checkout().join("docs/expressions.md")).unwrap();
    let example = manual.split("```").nth(1).unwrap().trim_start_matches("yaml\n");
    let fixture = Fixture::new();
    fixture.sql("create table trades (id int, quantity int, price numeric, notional numeric, fee numeric(8, 2))");
    fixture.write("trades.csv", "id,quantity,price,trader\n1,10,20.05,a\n2,0,1,b\n3,5,-1,c\n");

    for (right, wrong, message) in [
        ("item.quantity != 0", "item.quantiy != 0", "did you mean `quantity`?"),
        ("[trader]", "[tradr]", "did you mean `trader`?"),
        ("item.notional}", "item.trader}", "the item has no field `trader`"),
        ("totals.notional", "totals.notionl", "did you mean `notional`?"),
    ] {
        fixture.job(&example.replace(right, wrong));
        fixture.tranche(&["validate", "job.yaml"]).exits(2).says(message);
    }
    fixture.job(example);
    fixture.run().completed("3/1/1/1");
    assert_eq!(fixture.sql("table trades"), ["1|10|20.05|200.50|0.67"]);
}
