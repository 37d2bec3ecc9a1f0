//! Footers, spellings of null and keyed objects, through `run`, `skips` and `init`.

use std::fs;

use tranche_tests::{Fixture, Outcome};

fn load(fixture: &Fixture, name: &str, reader: &str, rest: &str) -> Outcome {
    fixture.named_job(
        name,
        &format!(
            "steps: [{{name: load, reader: {{file: {{{reader}}}}}, writers: [{{postgres: {{table: t}}}}], {rest}}}]"
        ),
    );
    fixture.run()
}

/// Makes a manifest of a file, runs it, and returns it.
#[track_caller]
fn init_and_run(fixture: &Fixture, file: &str, flags: &[&str]) -> String {
    let _ = fs::remove_file(fixture.path("job.yaml"));
    fixture.tranche(&[&["init", file, "-o", "job.yaml"], flags].concat()).exits(0);
    fixture.run().exits(0);
    fixture.read("job.yaml")
}

#[test]
fn a_load_that_fails_at_its_footer_goes_on_with_the_setting_that_it_names() {
    let fixture = Fixture::new();
    fixture.sql("create table t (id int primary key, amount int)");
    let rows: String = (1..=300).map(|id| format!("{id},2\n")).collect();
    fixture.write("in.csv", format!("id,amount\n{rows}Total,600\n\nPrinted today\n"));
    for (name, rest) in [("whole", "chunkSize: 7"), ("split", "chunkSize: 7, partition: {count: 3}")] {
        load(&fixture, name, "path: in.csv, delimited: {}", rest).failed("BadRecord").says("`linesToSkipAtEnd: 3`");
        load(&fixture, name, "path: in.csv, delimited: {}, linesToSkipAtEnd: 3", rest).completed("300/300/0/0");
        fixture.run().exits(0);
        assert_eq!(fixture.sql("with gone as (delete from t returning amount) select sum(amount) from gone"), ["600"]);
    }
}

#[test]
fn a_spelling_of_null_is_told_to_use_null_if() {
    let fixture = Fixture::new();
    fixture.sql("create table t (rate numeric, day date, id uuid, host inet, span interval)");
    for (index, row) in [r"N/A,,,,", ",0000-00-00,,,", r",,\N,,", ",,,NULL,", ",,,,N/A"].into_iter().enumerate() {
        let name = format!("job-{index}");
        fixture.write("in.csv", format!("rate,day,id,host,span\n{}\n", row));
        load(&fixture, &name, "path: in.csv, delimited: {}", "").failed("BadRecord").says("list it in `nullIf`");
        let reader = r"path: in.csv, delimited: {}, nullIf: [N/A, '0000-00-00', '\N', 'NULL']";
        load(&fixture, &name, reader, "").completed("1/1/0/0");
    }
    assert_eq!(fixture.sql("select count(*) from t where t is null"), ["5"]);
}

#[test]
fn raw_skips_load_under_the_same_settings() {
    let fixture = Fixture::new();
    fixture.sql("create table t (id text, n int)");
    let typed = "records: [{name: last, match: 'END*'}, {name: row, match: '*', delimited: {header: true}}]";
    for (name, settings, text) in [
        ("footer", "delimited: {}, linesToSkipAtEnd: 2", "id,n\na,1\nb,x\nTotal\nEnd"),
        ("trailer", typed, "id,n\na,1\nb,x\nEND"),
        ("keyed", "json: {pointer: /by, keyField: id}", r#"{"by": {"a": {"n": 1}, "b": {"n": "x"}}}"#),
    ] {
        fixture.write("in", text);
        load(&fixture, name, &format!("path: in, {settings}"), "skip: {errors: [parse]}").exits(0);
        fixture.write("fixed", fixture.tranche(&["skips", "job.yaml", "-o", "raw"]).stdout.replace('x', "2"));
        load(&fixture, &format!("{name}-fixed"), &format!("path: fixed, {settings}"), "").completed("1/1/0/0");
    }
    assert_eq!(fixture.sql("select id, n, count(*) from t group by 1, 2 order by 1"), ["a|1|3", "b|2|3"]);
}

#[test]
fn init_names_the_flag_for_a_footer_and_for_ragged_rows() {
    let fixture = Fixture::new();
    fixture.write("a.csv", "id,amount\n1,5\n2,6\n2 rows\n");
    let refusal =
        fixture.tranche(&["init", "a.csv"]).exits(1).says("`linesToSkipAtEnd: 1`").says("--lines-to-skip-at-end");
    assert!(!refusal.stderr.contains("header"), "{}", refusal.stderr);
    init_and_run(&fixture, "a.csv", &["--lines-to-skip-at-end", "1"]);
    fixture.write("c.csv", "id,amount\n1,(2.50)\n2,1.25-\nTotal,-3.75\n");
    fixture.tranche(&["init", "c.csv"]).exits(1).says("looks like a total").says("--lines-to-skip-at-end");
    fixture.tranche(&["init", "c.csv", "--lines-to-skip-at-end", "0", "-o", "-"]).exits(0);
    init_and_run(&fixture, "c.csv", &["--lines-to-skip-at-end", "1"]);
    assert_eq!(fixture.sql("select sum(id), sum(amount) from c"), ["3|-3.75"]);
    fixture.write("b.csv", "id,amount,note\n1,5\n2,6\n3,0,late\n");
    fixture.tranche(&["init", "b.csv"]).exits(1).says("--ragged");
    init_and_run(&fixture, "b.csv", &["--ragged"]);
    assert_eq!(fixture.sql("select sum(amount) from a union all select sum(amount) from b"), ["11", "11"]);
}

#[test]
fn init_gives_null_if_to_typed_columns_and_leaves_text_alone() {
    let fixture = Fixture::new();
    fixture.write("a.csv", "rate,day,country\n1.5,2027-01-04,NA\nN/A,0000-00-00,NO\n\\N,NULL,SE\n");
    let manifest = init_and_run(&fixture, "a.csv", &[]);
    assert_eq!(
        fixture.sql("select sum(rate), max(day) + 1, count(day), count(country) from a"),
        ["1.5|2027-01-05|1|3"]
    );
    assert!(manifest.contains("if so, give it nullIf: ['NA']"), "{manifest}");
}

#[test]
fn init_finds_keyed_and_nested_records() {
    let fixture = Fixture::new();
    for (file, text) in [
        ("a.json", r#"{"x": {"n": 1, "lines": [{"n": 9}]}, "y": {"n": 2, "lines": []}}"#),
        ("b.json", r#"{"count": 2, "by": {"x": {"n": 1, "key": "k"}, "y": {"n": 2, "key": "k"}}}"#),
        ("c.xml", "<response><row><row n='1'/><row n='2'/></row></response>"),
        ("d.xml", "<item><name>all</name><item><n>1</n></item><item><n>2</n></item></item>"),
        ("e.txt", "{\"n\": 1}{\"n\": 2}"),
        ("f.csv", "<?xml version='1.0'?><d><r n='1'/><r n='2'/></d>"),
    ] {
        fixture.write(file, text);
        init_and_run(&fixture, file, &[]);
        assert_eq!(fixture.sql(&format!("select count(*), sum(n) from {}", &file[..1])), ["2|3"], "{file}");
    }
    assert_eq!(fixture.sql("select key from a union all select key_2 from b"), ["x", "y", "x", "y"]);
}

#[test]
fn the_manuals_step_checks_a_trailer_below_a_header() {
    let fixture = Fixture::new();
    fixture.sql("create table trades (id int, quantity int)");
    let steps = crate::manual::blocks("docs/reading.md", "yaml");
    fixture.job(&format!("steps:\n{}", steps.iter().find(|step| step.contains("TOTAL")).unwrap()));
    fixture.write("trades.csv", "quantity,id\n5,1\n7,2\n");
    fixture.run().failed("AssertionFailed");
    fixture.write("trades.csv", "quantity,id\n5,1\n7,2\nTOTAL,2\n");
    fixture.run().exits(0);
    assert_eq!(fixture.sql("select sum(quantity) from trades"), ["12"]);
}

#[test]
fn a_spreadsheets_count_of_days_is_told_how_to_become_a_date() {
    let (fixture, expression) = (Fixture::new(), "date('1899-12-30').addDays(item.FIELD)");
    fixture.sql("create table t (day date)");
    fixture.write("in.csv", "day\n46391\n");
    load(&fixture, "job", "path: in.csv, delimited: {}", "").failed("BadRecord").says(expression);
    let set = format!("processors: [{{set: {{day: \"{}\"}}}}]", expression.replace("FIELD", "day"));
    load(&fixture, "job", "path: in.csv, delimited: {}, fields: [{name: day, type: int}]", &set).exits(0);
    assert_eq!(fixture.sql("table t"), ["2027-01-04"]);
}

#[test]
fn a_binary_file_names_the_format_that_loads_it() {
    let fixture = Fixture::new();
    fixture.sql("create table t (id int)");
    for (format, file, name) in [("parquet", "a.parquet", "is a Parquet file")] {
        let writer = format!("{{file: {{path: {file}, {format}: {{}}}}}}");
        let reader = "{postgres: {query: select 7 as id, key: [id]}}";
        fixture.named_job(
            &format!("write-{format}"),
            &format!("steps: [{{name: a, reader: {reader}, writers: [{writer}]}}]"),
        );
        fixture.run().exits(0);
        // The name is no help.
        fs::rename(fixture.path(file), fixture.path("in.csv")).unwrap();
        for wrong in ["delimited", "jsonLines", "parquet"].into_iter().filter(|wrong| *wrong != format) {
            let refusal = load(&fixture, format, &format!("path: in.csv, {wrong}: {{}}"), "skip: {errors: [parse]}");
            refusal.failed("InputUnreadable").says(name).says(&format!("Use `{format}` in place of `{wrong}`"));
        }
        load(&fixture, format, &format!("path: in.csv, {format}: {{}}"), "").completed("1/1/0/0");
    }
    assert_eq!(fixture.sql("select distinct id from t"), ["7"]);
}
