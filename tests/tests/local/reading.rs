//! The `file` reader in a step. The formats' own cases are in the runner's unit tests.

use tranche_tests::{Fixture, checkout};

/// A job that loads a file into the table `t`, two records to a chunk.
fn fixture(table: &str, file: &str, step: &str) -> Fixture {
    let fixture = Fixture::new();
    fixture.sql(&format!("create table t ({table})"));
    set_job(&fixture, file, step);
    fixture
}

fn set_job(fixture: &Fixture, file: &str, step: &str) {
    let parts = format!("reader: {{file: {{{file}}}}}, writers: [{{postgres: {{table: t}}}}]");
    fixture.job(&format!("steps: [{{name: load, chunkSize: 2, {parts}, {step}}}]").replace('\n', " "));
}

const CSV: &str = "path: in.csv, delimited: {}";

#[test]
fn a_missing_input_fails_the_step_unless_it_is_not_strict() {
    let fixture = fixture("id int", CSV, "");
    fixture.run().failed("InputMissing").says("in.csv");
    set_job(&fixture, "path: 'in/*.csv', delimited: {}", "");
    fixture.run().failed("InputMissing").says("in/*.csv");
    set_job(&fixture, "path: 'in/*.csv', delimited: {}, strict: false", "");
    fixture.run().completed("0/0/0/0");
}

#[test]
fn a_failure_names_the_file_line_and_field_but_not_the_value() {
    let fixture = fixture("id int", CSV, "");
    fixture.write("in.csv", "id\nhunter2\n");
    let outcome = fixture.run().failed("BadRecord").says("in.csv line 2, field id: is not an int");
    assert!(!format!("{outcome:?}").contains("hunter2"));
}

#[test]
fn a_restart_goes_on_after_the_skipped_lines_and_the_committed_records() {
    let fixture =
        fixture("id int", "path: in.csv, linesToSkip: 2, delimited: {header: false}, fields: [{name: id}]", "");
    fixture.write("in.csv", "a \"title\n\n1\n2\n3\n4\n5\n");
    fixture.run_and_kill_after(1);
    assert_eq!(fixture.sql("table t order by id"), ["1", "2"]);
    fixture.run().completed("5/5/0/0");
    assert_eq!(fixture.sql("table t order by id"), ["1", "2", "3", "4", "5"]);
}

#[test]
fn a_restart_goes_on_in_the_file_where_it_stopped() {
    let fixture = fixture("id int", "path: 'in/*', delimited: {names: [id]}", "");
    for (name, content) in ["1\n2\n3\n", "4\n5\n", "", "6\n", "7\n8\n"].into_iter().enumerate() {
        fixture.write(&format!("in/{name}"), content);
    }
    fixture.run_and_kill_after(2);
    assert_eq!(fixture.sql("select count(*) from t"), ["4"]);
    fixture.run().completed("8/8/0/0");
    assert_eq!(fixture.sql("select string_agg(id::text, '' order by id) from t"), ["12345678"]);
}

#[test]
fn a_restart_takes_a_mended_line_and_refuses_other_commits_or_splitting() {
    let fixture = fixture("id int", CSV, "");
    fixture.write("in.csv", "id\n1\n2\nthree\n4\n");
    fixture.run().failed("BadRecord").counts("2/2/0/0");
    fixture.write("in.csv", "id\n1\n9\n3\n4\n");
    fixture.run().failed("InputChanged").says("in.csv: has changed").says("2 rows are committed");
    fixture.write("in.csv", "id\n1\n2\n3\n4\n");
    set_job(&fixture, "path: in.csv, delimited: {quote: ''}", "");
    fixture.run().says("SpecChanged");
    set_job(&fixture, "path: in.csv, encoding: latin1, delimited: {quote: '\"'}", "");
    fixture.run().completed("4/4/0/0");
    assert_eq!(fixture.sql("table t order by id"), ["1", "2", "3", "4"]);
}

#[test]
fn a_parameter_in_a_path_is_never_glob_syntax() {
    let fixture = Fixture::new();
    fixture.sql("create table t (file text)");
    fixture.job(
        "parameters: [{name: part, value: '[a]*'}]
steps:
- name: load
  reader: {file: {path: 'in/$(params.part)-*.csv', delimited: {}}}
  writers: [{postgres: {table: t, columns: {file: source.file}}}]",
    );
    ["in/a-1.csv", "in/[a]x-1.csv", "in/[a]*-1.csv"].iter().for_each(|name| fixture.write(name, "id\n1\n"));
    fixture.run().completed("1/1/0/0");
    assert_eq!(fixture.sql("table t"), ["in/[a]*-1.csv"]);
}

#[test]
fn a_fraction_or_a_time_of_day_is_never_cut_however_late_it_comes() {
    let fixture = Fixture::new();
    fixture.sql("create table t (id int, day date)");
    let parts = "reader: {file: {path: in.csv, delimited: {}}}, writers: [{postgres: {table: t}}]";
    fixture.job(&format!("steps: [{{name: load, {parts}, skip: {{errors: [parse]}}}}]"));
    fixture.write("in.csv", format!("id,day\n{}2.5,2027-03-04\n2,2027-03-04 17:30\n", "1,2027-03-04\n".repeat(30_000)));
    fixture.run().completed("30002/30000/0/2");
    assert_eq!(fixture.skipped(), ["30002 read parse.value", "30003 read parse.value"]);
}

#[test]
fn skipped_records_make_a_file_that_loads_under_the_same_settings() {
    let file = "path: in.csv, encoding: latin1, linesToSkip: 1, delimited: {}";
    let fixture = fixture("id int, name text", file, "skip: {errors: [parse]}");
    fixture.write("in.csv", b"Export 7\nsep=;\nid;name\n1;a\nx;\"J\xf8rn\nB\"\n");
    fixture.run().completed("2/1/0/1");
    let raw = fixture.command(&["skips", "job.yaml", "-o", "raw"]).output().unwrap().stdout;
    assert_eq!(raw, b"\nsep=;\nid;name\nx;\"J\xf8rn\nB\"\n");
    fixture.write("in.csv", raw.iter().map(|&byte| if byte == b'x' { b'2' } else { byte }).collect::<Vec<_>>());
    fixture.run_with(&["--again"]).completed("1/1/0/0");
    assert_eq!(fixture.sql("table t order by id"), ["1|a", "2|Jørn\nB"]);
}

#[test]
fn the_details_of_a_parent_that_the_table_refused_are_skipped_after_a_restart() {
    let file = "path: in.txt, records: [
        {name: head, match: 'H*', fixedWidth: {}, fields: [{name: id, range: 2-}]},
        {name: line, match: 'L*', parent: head, fixedWidth: {}, fields: [{name: id, range: 2-}]}]";
    let step = "skip: {errors: [constraint]}, processors: [{set: {head: 'record == \"line\" ? parent.id : null'}}]";
    let fixture = fixture("id int check (id <> 2), head int", file, step);
    fixture.write("in.txt", "H1\nL11\nL12\nH2\nL21\nH3\nL31\n");
    fixture.run_and_kill_after(1);
    fixture.run_and_kill_after(1);
    fixture.run().completed("7/5/0/2");
    assert_eq!(fixture.sql("table t order by id"), ["1|NULL", "3|NULL", "11|1", "12|1", "31|3"]);
}

#[test]
fn settings_that_cannot_work_are_refused_with_their_path() {
    let fixture = Fixture::new();
    let cases = [
        ("delimited: {}, encoding: klingon", "file.encoding"),
        ("delimited: {header: false}", "file.delimited: has no header"),
        (r"delimited: {delimiter: '\t'}", "delimited.delimiter"),
        ("delimited: {quote: ','}", "delimited.quote"),
        ("delimited: {names: [price]}, fields: [{name: prise}]", "did you mean `price`?"),
        ("delimited: {}, fields: [{name: a, type: int, default: x}]", "fields[0].default"),
        ("delimited: {}, fields: [{name: a, range: 1-2}]", "fields[0].range: needs fixedWidth"),
        ("delimited: {}, recordLength: 9", "file.recordLength"),
        ("fixedWidth: {}, fields: [{name: a, range: 5-2}]", "fields[0].range"),
        ("fixedWidth: {}, delimited: {}", "exactly one of"),
        ("records: [{name: a, match: A, parent: b}]", "records[0].parent"),
        ("records: [{name: a, match: A, fields: [{name: x}]}]", "records[0]: needs exactly one"),
        ("records: [{name: a, match: A}], group: {start: a, end: b}", "group.end"),
    ];
    for (settings, words) in cases {
        set_job(&fixture, &format!("path: f, {settings}"), "");
        fixture.tranche(&["validate", "job.yaml"]).exits(2).says(words);
    }
}

#[test]
fn the_examples_load_their_files() {
    let fixture = Fixture::new();
    let examples = [
        ("fixed-width", "table balances", "00081230|Åsa Lindqvist|2019-03-04|1250.50"),
        (
            "payments",
            "select purpose, sum(amount) from payments join batches using (batch) group by 1",
            "Payroll|4025.50",
        ),
        (
            "orders",
            "select placed, product from order_lines join orders using (id) where quantity = 4",
            "2027-01-02|mug; blue",
        ),
    ];
    for (name, query, row) in examples {
        let manifest = checkout().join("examples").join(name).join("job.yaml");
        fixture.tranche(&["run", manifest.to_str().unwrap()]).exits(0);
        assert_eq!(fixture.sql(&format!("{query} order by 1"))[0], row);
    }
}

#[test]
fn a_doubtful_point_of_a_semicolon_file_is_ambiguous_however_late_it_is_converted() {
    let fixture = fixture("id int, a numeric", CSV, "");
    fixture.write("in.csv", "id;a\n1;1.250\n2;12,-\n");
    let set = |value: &str| {
        format!("processors: [{{set: {{a: \"{value}\"}}}}], skip: {{errors: [parse, expression], limit: 9}}")
    };
    for value in
        ["item.a", "decimal(item.a)", "double(item.a)", "decimal(item.a.replace('.', '.'))", "coalesce(item.a, 0)"]
    {
        set_job(&fixture, CSV, &set(value));
        fixture.run().failed("AmbiguousInput").says("decimal(text, ',')");
    }
    set_job(&fixture, &format!("{CSV}, fields: [{{name: id}}, {{name: a, type: string}}]"), "");
    fixture.run().failed("AmbiguousInput");
    set_job(&fixture, CSV, &set("decimal(item.a, ',')"));
    fixture.run().completed("2/2/0/0");
    assert_eq!(fixture.sql("select a from t order by id"), ["1250", "12"]);
}

#[test]
fn times_that_stand_for_no_end_load_unchanged() {
    let rows = [
        "1,9999-12-31,9999-12-31 23:59:59,9999-12-31T23:59:59Z",
        "2,infinity,infinity,infinity",
        "3,9999-12-31,9999-12-31 23:59:59.999999,9999-12-31 23:59:59.999999-08",
        "4,-infinity,-INFINITY,-Infinity",
    ];
    let typed = "fields: [{name: id}, {name: d, type: date}, {name: s, type: timestamp}, {name: z, type: timestamp}]";
    let later = "processors: [{filter: \"item.z > timestamp('2027-01-01T00:00:00Z') && item.d != '-infinity'\"}]";
    for (fields, step, count) in [("", "", 4), (typed, later, 3)] {
        let fixture = fixture("id int, d date, s timestamp, z timestamptz", &format!("{CSV}, {fields}"), step);
        fixture.write("in.csv", format!("id,d,s,z\n{}", rows.join("\n")));
        fixture.run().completed(&format!("4/{count}/{}/0", 4 - count));
        let same = rows.map(|row| format!("'({row})'::t")).join(", ");
        assert_eq!(fixture.sql(&format!("select count(*) from t where t in ({same})")), [count.to_string()]);
    }
}
