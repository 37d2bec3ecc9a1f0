//! What stands around a written file's rows: its line of column names, and the figures in its footer.

use tranche_tests::Fixture;

use crate::manual::blocks;

const PAYMENTS: &str = "bank,amount\nA,1\nB,20\nA,x\nA,300\nB,4000\nA,50000\n";
const READER: &str = "{file: {path: in.csv, delimited: {}, fields: [{name: bank}, {name: amount, type: decimal}]}}";
const FIGURES: &str = "$(count) $(totals.amount)";

/// A file for each of the banks A, B and C, and one with every payment.
fn by_bank(fixture: &Fixture, footer: &str, more_writers: &str) {
    let writer =
        |name, condition| format!("{{{condition} file: {{path: {name}, delimited: {{}}, footer: '{footer}'}}}}");
    let banks = ["A", "B", "C"].map(|bank| writer(bank, format!("if: item.bank == '{bank}',"))).join(", ");
    let all = writer("all", String::new());
    fixture.job(&format!(
        "steps: [{{name: a, chunkSize: 2, reader: {READER}, totals: {{amount: item.amount}},
            skip: {{errors: [parse, constraint]}}, writers: [{banks}, {all}, {more_writers}]}}]"
    ));
}

fn payments() -> Fixture {
    let fixture = Fixture::new();
    fixture.write("in.csv", PAYMENTS);
    fixture
}

fn footers(fixture: &Fixture) -> [String; 4] {
    ["A", "B", "C", "all"].map(|name| fixture.read(name).lines().last().unwrap().to_owned())
}

const FOOTERS: [&str; 4] = ["3 50301", "2 4020", "0 0", "5 54321"];

#[test]
fn each_footer_states_its_own_files_count_and_totals_also_across_restarts() {
    let fixture = payments();
    by_bank(&fixture, FIGURES, "");
    fixture.run_and_kill_after(1);
    fixture.run_and_kill_after(1);
    fixture.run().completed("6/5/0/1");
    assert_eq!(footers(&fixture), FOOTERS);
}

#[test]
fn a_footer_leaves_out_a_record_that_a_table_rejects() {
    let fixture = payments();
    fixture.sql("create table t (bank text, amount numeric check (amount <> 300))");
    by_bank(&fixture, FIGURES, "{postgres: {table: t}}");
    fixture.run().completed("6/4/0/2");
    assert_eq!(footers(&fixture), ["2 50001", "2 4020", "0 0", "4 54021"]);
}

/// Without `totals` in a footer, the checkpoint has only the step's totals, as every checkpoint of 0.1.0 has.
#[test]
fn totals_that_the_checkpoint_lacks_are_worked_out_from_the_input() {
    let fixture = payments();
    fixture.sql("create table t (bank text, amount numeric)");
    by_bank(&fixture, "$(count)", "{postgres: {table: t}}");
    fixture.run_and_kill_after(2);
    by_bank(&fixture, FIGURES, "{postgres: {table: t}}");
    fixture.run().completed("6/5/0/1");
    assert_eq!(footers(&fixture), FOOTERS);
    assert_eq!(fixture.sql("select count(*), sum(amount) from t"), ["5|54321"]);
}

#[test]
fn totals_that_cannot_be_worked_out_are_never_guessed() {
    let fixture = payments();
    fixture.sql("create table t (bank text, amount numeric check (amount <> 300))");
    by_bank(&fixture, "$(count)", "{postgres: {table: t}}");
    fixture.run_and_kill_after(2);
    by_bank(&fixture, FIGURES, "{postgres: {table: t}}");
    fixture.run().failed("SpecChanged").says("Take `totals` out of the footer");
    by_bank(&fixture, "$(count)", "{postgres: {table: t}}");
    fixture.run().completed("6/4/0/2");
    assert_eq!(footers(&fixture), ["2", "2", "0", "4"]);
}

#[test]
fn under_for_each_an_item_adds_to_the_totals_once_if_it_has_rows() {
    let fixture = Fixture::new();
    fixture.write("in.jsonl", "{\"amount\":1,\"tags\":[7,8]}\n{\"amount\":20,\"tags\":[]}\n");
    fixture.job(&format!(
        "steps: [{{name: a, reader: {{file: {{path: in.jsonl, jsonLines: {{}}}}}}, totals: {{amount: item.amount}},
            writers: [{{forEach: item.tags, file: {{path: out, delimited: {{}}, footer: '{FIGURES}'}}}}]}}]"
    ));
    fixture.run().completed("2/1/1/0");
    assert_eq!(fixture.read("out"), "value\n7\n8\n2 1\n");
}

#[test]
fn a_file_of_skips_cannot_state_the_totals_of_other_records() {
    let fixture = payments();
    fixture.job(&format!(
        "steps: [{{name: a, reader: {READER}, totals: {{amount: item.amount}}, writers: [{{file: {{path: out, json: {{}}}}}}],
            skip: {{errors: [parse], writers: [{{file: {{path: bad, delimited: {{}}, footer: '{FIGURES}'}}}}]}}}}]"
    ));
    fixture.tranche(&["validate", "job.yaml"]).exits(2).says("cannot state `totals`");
}

#[test]
fn the_manuals_footer_puts_a_sign_first_and_never_outgrows_its_width() {
    let fixture = Fixture::new();
    let footer = blocks("docs/writing.md", "yaml").into_iter().find(|block| block.starts_with("footer:")).unwrap();
    let job = |name: &str, footer: &str| {
        let spec = format!(
            "steps:
- name: a
  reader: {READER}
  totals: {{amount: item.amount}}
  writers:
  - file:
      path: {name}
      fixedWidth: {{}}
      fields: [{{name: bank, range: '1'}}]
      {footer}"
        );
        fixture.named_job(name, &spec);
    };
    fixture.write("in.csv", "bank,amount\nA,-12.50\nB,2\n");
    job("negative", &footer);
    fixture.run().completed("2/2/0/0");
    assert_eq!(fixture.read("negative"), "A\nB\nT000002-00000001050\n");

    fixture.write("in.csv", "bank,amount\nA,12345678901.23\n");
    job("wide", &footer);
    fixture.run().failed("OutputFailed").says("13 characters for a width of 12").says("Widen it");
    assert!(!fixture.path("wide").exists());
    job("wide", &footer.replace("12", "13"));
    fixture.run().completed("1/1/0/0");
    assert_eq!(fixture.read("wide"), "A\nT0000011234567890123\n");
}

#[test]
fn an_export_of_no_rows_has_the_header_that_its_rows_would_have_had() {
    let fixture = Fixture::new();
    fixture.sql("create table t (id int, secret text, name text)");
    fixture.write("in.csv", "id,secret,name\n");
    fixture.write("in.jsonl", "");
    let processors = "[{set: {loud: item.name.upper()}}, {unset: [secret]}, {lookup: {query: 'select $1::text as found', args: [item.name]}}]";
    let readers = [
        "{postgres: {query: table t, key: [id]}}",
        "{file: {path: in.csv, delimited: {}}}",
        "{file: {path: in.jsonl, jsonLines: {}, fields: [{name: id}, {name: secret}, {name: name}]}}",
    ];
    for (index, reader) in readers.into_iter().enumerate() {
        let file = |name| format!("[{{file: {{path: {name}{index}, delimited: {{}}}}}}]");
        let (writers, skips) = (file("out"), file("bad"));
        fixture.named_job(
            &format!("job{index}"),
            &format!(
                "steps: [{{name: a, reader: {reader}, processors: {processors}, writers: {writers},
                    skip: {{errors: [parse], writers: {skips}}}}}]"
            ),
        );
        fixture.run().completed("0/0/0/0");
        assert_eq!(fixture.read(&format!("out{index}")), "id,name,loud,found\n", "{reader}");
        assert_eq!(fixture.read(&format!("bad{index}")), "file,line,phase,class,message,text\n");
    }
}

#[test]
fn a_file_that_gets_none_of_the_rows_has_its_header_after_a_restart_too() {
    let fixture = Fixture::new();
    fixture.write("in.csv", "bank,amount\nA,1\n");
    fixture.job(
        "steps: [{name: a, chunkSize: 1, reader: {file: {path: in.csv, delimited: {}}},
            writers: [{if: item.bank == 'B', file: {path: out, delimited: {}}}]}]",
    );
    fixture.run_and_kill_after(1);
    fixture.run().completed("1/0/1/0");
    assert_eq!(fixture.read("out"), "bank,amount\n");
}
