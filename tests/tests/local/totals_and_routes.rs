//! A step's `totals`, `assert` and `atomic`, and a writer's `if` and `forEach`.

use tranche_tests::Fixture;

const LEDGER: &str = "id,amount,tags\n1,0.10,a b\n2,0.20,\n3,-5.00,c\n4,,d\n5,7.05,e\n";
const TO_TABLE: &str = "writers: [{postgres: {table: t}}]";

fn fixture() -> Fixture {
    let fixture = Fixture::new();
    fixture.sql("create table t (id int, amount numeric, tags text)");
    fixture.write("in.csv", LEDGER);
    fixture
}

fn set_job(fixture: &Fixture, settings: &str) {
    let fields = "[{name: id, type: int}, {name: amount, type: decimal}, {name: tags}]";
    let reader = format!("{{file: {{path: in.csv, delimited: {{}}, fields: {fields}}}}}");
    fixture.job(&format!("steps: [{{name: load, chunkSize: 2, reader: {reader}, {settings}}}]"));
}

#[test]
fn totals_leave_out_what_is_filtered_or_skipped_and_survive_a_restart() {
    let fixture = fixture();
    fixture.sql("alter table t add check (amount > 0)");
    let totals =
        "totals: {amount: item.amount, rows: '1'}, assert: [{rule: totals.amount == 7.15 && totals.rows == 3}]";
    let losses = "processors: [{filter: item.id != 2}], skip: {errors: [constraint]}";
    set_job(&fixture, &format!("{TO_TABLE}, atomic: false, {losses}, {totals}"));
    fixture.run_and_kill_after(1);
    assert_eq!(fixture.sql("select id from t"), ["1"]);
    fixture.run().completed("5/3/1/1");
}

#[test]
fn an_assertion_that_fails_leaves_no_rows_and_the_mended_file_loads() {
    let fixture = fixture();
    let check = "totals: {net: item.amount}, assert: [{rule: totals.net == 0, message: the ledger must balance}]";
    set_job(&fixture, &format!("{TO_TABLE}, {check}"));
    let failure = fixture.run().failed("AssertionFailed").counts("0/0/0/0").says("the ledger must balance");
    assert!(!failure.stdout.contains("2.35"), "a total is made of the records' values");
    assert!(fixture.sql("table t").is_empty());

    fixture.write("in.csv", LEDGER.replace("0.10", "-2.25"));
    fixture.run().completed("5/5/0/0");
    assert_eq!(fixture.sql("select count(*), sum(amount) from t"), ["5|0.00"]);
}

#[test]
fn an_assertion_that_fails_for_a_skip_says_so_and_shows_the_record() {
    let fixture = fixture();
    let skip = "processors: [{validate: {rule: item.id != 1}}], skip: {errors: [validation]}";
    set_job(&fixture, &format!("{TO_TABLE}, {skip}, totals: {{count: '1'}}, assert: [{{rule: totals.count == 5}}]"));
    fixture.run().failed("AssertionFailed").counts("0/0/0/0").says("of which there are 1");
    fixture.tranche(&["skips", "job"]).exits(0).says("in.csv:2").says("in failed chunk");
    fixture.tranche(&["history", "job"]).exits(0).says("Attempt 1 of run 1 failed").says("count = 4");
}

#[test]
fn an_atomic_step_commits_nothing_unless_it_commits_everything() {
    let fixture = fixture();
    fixture.sql("alter table t add constraint small check (id < 5)");
    set_job(&fixture, &format!("{TO_TABLE}, atomic: true"));
    fixture.run().failed("BadRecord").counts("0/0/0/0").says("line 6");
    assert!(fixture.sql("table t").is_empty());
    fixture.sql("alter table t drop constraint small");
    fixture.run().completed("5/5/0/0");
    assert_eq!(fixture.sql("select count(*) from t"), ["5"]);
}

#[test]
fn conditions_route_items_and_one_that_no_writer_takes_is_filtered() {
    let fixture = fixture();
    fixture.sql("create table debits (like t)");
    let credits = "{if: item.amount > 0, postgres: {table: t}}";
    set_job(&fixture, &format!("writers: [{credits}, {{if: item.amount < 0, postgres: {{table: debits}}}}]"));
    fixture.run().completed("5/4/1/0");
    assert_eq!(fixture.sql("select id from t order by id"), ["1", "2", "5"]);
    assert_eq!(fixture.sql("select id from debits"), ["3"]);
}

#[test]
fn children_are_written_with_their_item_and_skipped_with_it() {
    let fixture = fixture();
    fixture.sql("create table tags (id int, tag text check (tag <> 'b'))");
    let tags = r#"{forEach: "item.tags.split(' ')", postgres: {table: tags, columns: {id: item.id, tag: each}}}"#;
    set_job(&fixture, &format!("writers: [{{postgres: {{table: t}}}}, {tags}], skip: {{errors: [constraint]}}"));
    fixture.run().completed("5/4/0/1");
    assert_eq!(fixture.sql("select id from t order by id"), ["2", "3", "4", "5"]);
    assert_eq!(fixture.sql("table tags order by id"), ["3|c", "4|d", "5|e"]);
    assert_eq!(fixture.skipped(), ["2 write constraint.check"]);
}
