//! Workbooks that Tranche writes.

use std::fs;

use tranche_tests::{Fixture, Gpg, Process, files_in};

use super::libreoffice::convert;
use crate::manual::blocks;

fn export(query: &str, file: &str, step: &str) -> String {
    let reader = format!("reader: {{postgres: {{query: \"{query}\", key: [id]}}}}");
    format!("{{name: export, {reader}, writers: [{{file: {{{file}}}}}], {step}}}")
}

#[test]
fn libreoffice_and_tranche_read_the_values_that_were_written() {
    let fixture = Fixture::new();
    fixture.sql(
        r#"create table t (id bigint, amount numeric, rate float8, day date, at timestamp, instant timestamptz, paid bool, note text);
        insert into t values
        (1, 10.50, 0.25, '2027-03-04', '2027-03-04 17:30:01', '2027-03-04 16:30Z', true, '=1+1'),
        (2, -1234567890123.45, -1.5, '9999-12-31', '2027-03-04 23:59:59.999', '2027-10-31 00:30Z', false, ' 007 <&>"é😀 '),
        (3, 0.000001, null, '1900-01-01', '2027-03-04 17:30:00.123456', null, null, E'_x0041_\n\tb'),
        (999999999999999, null, null, '1900-03-01', null, null, null, null);
        create table back (like t)"#,
    );
    let back =
        "{name: back, reader: {file: {path: out.xlsx, excel: {sheet: A & B}}}, writers: [{postgres: {table: back}}]}";
    let step = export("table t", "path: out.xlsx, excel: {sheet: A & B}", "chunkSize: 1");
    fixture.job(&format!("timeZone: Europe/Oslo\nsteps: [{step}, {back}]"));
    fixture.run_and_kill_after(2);
    assert!(!fixture.path("out.xlsx").exists());
    fixture.run().completed("8/8/0/0");
    // A cell holds a number and no scale, so 10.50 comes back as the equal 10.5.
    assert_eq!(fixture.sql("(table t except all table back) union all (table back except all table t)"), [""; 0]);

    // The options ask for UTF-8, with each text cell in quotes and the others as they are shown.
    convert(&fixture, "csv:Text - txt - csv (StarCalc):44,34,76,1,,0,true", &["out.xlsx"]);
    let shown = [
        r#""id","amount","rate","day","at","instant","paid","note""#,
        r#"1,10.50,0.25,2027-03-04,2027-03-04 17:30:01,2027-03-04 17:30:00,TRUE,"=1+1""#,
        r#"2,-1234567890123.45,-1.5,9999-12-31,2027-03-04 23:59:59.999,"2027-10-31T00:30:00Z",FALSE," 007 <&>""é😀 ""#,
        "3,0.000001,,\"1900-01-01\",\"2027-03-04T17:30:00.123456\",,,\"_x0041_\n\tb\"",
        "999999999999999,,,1900-03-01,,,,\n",
    ];
    assert_eq!(fixture.read("converted/out.csv"), shown.join("\n"));
}

#[test]
fn what_a_cell_cannot_hold_is_a_data_error_and_the_remedy_works() {
    let fixture = Fixture::new();
    fixture.sql(
        "create table t (id int, n numeric, f float8, note text);
        insert into t values (1, 1.5, 1, repeat('é', 32767)), (2, 12345678901234567, 1, ''), (3, 0.1234567890123456, 1, ''),
        (4, 1, 'NaN', ''), (5, 1, 1, repeat('😀', 16384)), (6, null, null, '')",
    );
    let step = |settings: &str| export("table t", settings, "skip: {errors: [data]}");
    fixture
        .job(&format!("steps: [{}]", step("path: a.xlsx, excel: {}, fields: [{name: 'n'}, {name: f}, {name: note}]")));
    fixture.run().completed("6/1/0/5");
    for (skip, cause) in fixture.skips().iter().zip(["15 digits", "15 digits", "finite", "32767", "excel.allowEmpty"]) {
        assert!(skip["message"].as_str().unwrap().contains(cause), "{skip}");
    }
    let as_text = "path: b.xlsx, excel: {allowEmpty: true}, fields: [{name: 'n', value: string(item.n)}]";
    fixture.named_job("text", &format!("steps: [{}]", step(as_text)));
    fixture.run().completed("6/6/0/0");
    fixture.job("steps: [{name: a, reader: {file: {path: b.xlsx, excel: {}}}, writers: [{postgres: {table: t}}]}]");
    fixture.tranche(&["preview", "job.yaml"]).exits(0).says("12345678901234567");

    for (settings, cause) in [
        ("path: a.xls, excel: {}", "must end in .xlsx"),
        ("path: c.xlsx, excel: {sheet: a/b}", "excel.sheet"),
        ("path: c.xlsx, excel: {}, encoding: utf-8", "no meaning for excel"),
    ] {
        fixture.job(&format!("steps: [{}]", step(settings)));
        fixture.tranche(&["validate", "job.yaml"]).exits(2).says(cause);
    }
}

#[test]
fn encrypted_workbooks_for_each_key_need_no_temporary_file_and_leave_no_plain_text() {
    let (fixture, gpg) = (Fixture::new(), Gpg::with_keys(&["bank"]));
    fixture.write("secrets/pgp/key", gpg.public_key("bank"));
    fixture.sql("create table t as select id, id % 2 as desk, 'confidential' as note from generate_series(1, 5) id");
    let file = "path: out/$(item.desk).xlsx.zip.pgp, excel: {}, encrypt: {to: {secretKeyRef: {name: pgp, key: key}}}";
    fixture.job(&format!("steps: [{}]", export("table t", file, "chunkSize: 2")));
    fixture.run_and_kill_after(2);
    for name in files_in(&fixture.path("out")) {
        assert!(!String::from_utf8_lossy(&fs::read(fixture.path("out").join(name)).unwrap()).contains("confidential"));
    }
    Process::start(fixture.run_command(&[]).env("TMPDIR", "/nowhere")).wait().completed("5/5/0/0");
    assert_eq!(files_in(&fixture.path("out")), ["0.xlsx.zip.pgp", "1.xlsx.zip.pgp"]);
    fixture.write("1.zip", gpg.decrypt(&fs::read(fixture.path("out/1.xlsx.zip.pgp")).unwrap(), None));
    fixture.named_job(
        "back",
        "steps: [{name: a, reader: {file: {path: 1.zip, excel: {}}}, writers: [{postgres: {table: t}}]}]",
    );
    fixture.sql("truncate t");
    fixture.run().completed("3/3/0/0");
    assert_eq!(fixture.sql("select id from t"), ["1", "3", "5"]);
}

#[test]
fn the_manuals_writer_works_also_with_no_rows() {
    let fixture = Fixture::new();
    fixture.sql(super::TRADES);
    fixture.job(&blocks("docs/writing.md#excel", "yaml")[0]);
    fixture.run().completed("0/0/0/0");
    let reader = "reader: {file: {path: out/trades.xlsx, excel: {sheet: Trades, header: false, names: [a, b, c]}}}";
    fixture.job(&format!("steps: [{{name: a, {reader}, writers: [{{postgres: {{table: trades}}}}]}}]"));
    fixture.tranche(&["preview", "job.yaml", "-o", "json"]).exits(0).says(r#"{"a":"id","b":"price","c":"day"}"#);
}
