//! Jobs on a mainframe's files. Pictures and framings are tested with the decoder and the reader alone.

mod gnucobol;
mod samples;

use std::{fs, process::Command};

use serde_json::json;
use tranche_model::CodePage;
use tranche_tests::{Fixture, Gpg, SftpServer};

use crate::manual::blocks;

const COPYBOOK: &str = "01 PAYMENT. 05 ID PIC 9(3). 05 AMOUNT PIC S9(3)V99 COMP-3. 05 NOTE PIC X(4).";
const RECORD_BYTES: usize = 10;

/// Text in EBCDIC, in which what stands between `<` and `>` is hexadecimal.
fn ebcdic(text: &str) -> Vec<u8> {
    let page = CodePage::for_label("cp037").unwrap();
    let part = |(index, part): (usize, &str)| match index % 2 {
        0 => part.chars().map(|character| page.byte(character).unwrap()).collect::<Vec<_>>(),
        _ => (0..part.len()).step_by(2).map(|at| u8::from_str_radix(&part[at..at + 2], 16).unwrap()).collect(),
    };
    text.split(['<', '>']).enumerate().flat_map(part).collect()
}

/// Each has the amount -2.50, but for those with a wrong digit.
fn payments(count: u32, bad: &[u32]) -> Vec<u8> {
    let record = |id| format!("{id:03}<{}250d>é<15>x ", if bad.contains(&id) { "0a" } else { "00" });
    ebcdic(&(1..=count).map(record).collect::<String>())
}

fn fixture_with(content: &[u8]) -> Fixture {
    let fixture = Fixture::new();
    fixture.sql("create table t (id int primary key, amount numeric(5,2), note text)");
    fixture.write("in.cpy", COPYBOOK);
    fixture.write("in.dat", content);
    fixture
}

fn load(path: &str, more: &str) -> String {
    let reader = format!("{{file: {{path: {path}, encoding: cp037, cobol: {{copybookFile: in.cpy}}}}}}");
    format!("steps: [{{name: load, reader: {reader}, writers: [{{postgres: {{table: t}}}}], {more}}}]")
}

fn rows(fixture: &Fixture) -> String {
    fixture.sql(r"select count(*), sum(amount), bool_and(note = U&'\00e9\0085x') from t").remove(0)
}

#[test]
fn the_manuals_job_loads_accounts_and_their_entries() {
    let fixture = Fixture::new();
    fixture.sql(&blocks("docs/reading.md#cobol", "sql")[0]);
    fixture.write("accounts.cpy", &blocks("docs/reading.md#cobol", "cobol")[0]);
    let person = "<00270000>P00000012<000012345d>Ada Lovelace        0";
    let company = "<00310000>C00000013<000100000c00001092>                2<000000150c000002000d>";
    fixture.write("accounts.dat", ebcdic(&[person, company].concat()));
    fixture.job(&blocks("docs/reading.md#cobol", "yaml")[0]);
    fixture.run().completed("2/2/0/0");
    assert_eq!(fixture.sql("table accounts"), ["P|00000012|-123.45|Ada Lovelace|NULL", "C|00000013|1000.00|NULL|4242"]);
    assert_eq!(fixture.sql("table entries"), ["00000013|1.50", "00000013|-20.00"]);
}

#[test]
fn a_wrong_digit_names_its_place_and_its_skip_loads_once_it_is_fixed() {
    let fixture = fixture_with(&payments(5, &[2, 4]));
    fixture.job(&load("in.dat", ""));
    let place = "in.dat record 2, field amount: bytes 4-6 are not a packed number: a digit is wrong";
    fixture.tranche(&["preview", "job.yaml"]).exits(1).says(place).says("X'0A250D'");
    assert!(!fixture.run().failed("BadRecord").says(place).stdout.contains("0A250D"));

    fixture.job(&load("in.dat", "skip: {errors: [parse]}"));
    fixture.run().completed("5/3/0/2");
    let mut raw = fixture.command(&["skips", "job.yaml", "-o", "raw"]).output().unwrap().stdout;
    assert_eq!(raw, [1, 3].map(|index| payments(5, &[2, 4])[index * RECORD_BYTES..][..RECORD_BYTES].to_vec()).concat());
    raw.chunks_mut(RECORD_BYTES).for_each(|record| record[3] = 0);
    fixture.write("fixed.dat", raw);
    fixture.named_job("fixed", &load("fixed.dat", ""));
    fixture.run().completed("2/2/0/0");
    assert_eq!(rows(&fixture), "5|-12.50|t");
}

#[test]
fn a_row_that_is_refused_only_at_the_end_is_named_by_its_record() {
    let fixture = fixture_with(&[payments(2, &[]), payments(1, &[])].concat());
    fixture.job(&load("in.dat", "").replace("table: t", "table: t, replace: {}"));
    fixture.run().failed("BadRecord").says("in.dat record 3");
}

#[test]
fn partitions_go_on_after_a_fix_but_not_under_another_copybook() {
    let fixture = fixture_with(&payments(60, &[41, 59]));
    fixture.job(&load("in.dat", "chunkSize: 5, partition: {count: 3}"));
    fixture.run().failed("BadRecord");
    fixture.write("in.dat", &payments(60, &[])[..59 * RECORD_BYTES + 3]);
    fixture.run().failed("InputUnreadable").says("in.dat record 60: is cut off");
    fixture.write("in.dat", payments(60, &[]));
    fixture.write("in.cpy", COPYBOOK.replace("9(3)V99", "9(4)V9"));
    fixture.run().failed("SpecChanged").says("the copybook has changed");
    fixture.write("in.cpy", COPYBOOK);
    fixture.run().completed("60/60/0/0");
    assert_eq!(rows(&fixture), "60|-150.00|t");
}

#[test]
fn an_encrypted_archive_and_its_copybook_come_over_sftp_and_the_load_restarts() {
    let (fixture, server, gpg) = (fixture_with(&payments(30, &[])), SftpServer::openssh(), Gpg::with_keys(&["us"]));
    server.give_secrets_to(&fixture);
    fixture.write("secrets/pgp/key", gpg.private_key("us", ""));
    let zip = Command::new("zip").args(["-q", "-", "in.dat", "in.cpy"]).current_dir(fixture.path("")).output().unwrap();
    server.write("in.zip.pgp", gpg.encrypt("us", None, zip.stdout));
    server.write("in.cpy", COPYBOOK);
    let url = |name: &str| format!("sftp://bank{}", server.path(name).display());
    let path =
        format!("{}, entries: '*.dat', decrypt: {{key: {{secretKeyRef: {{name: pgp, key: key}}}}}}", url("in.zip.pgp"));
    let steps = load(&path, "chunkSize: 7").replace("in.cpy", &url("in.cpy"));
    fixture.job(&format!("connections: [{}]\n{steps}", server.connection("bank")));
    fixture.run_and_kill_after(2);
    fixture.run().completed("30/30/0/0");
    assert_eq!(rows(&fixture), "30|-75.00|t");
}

#[test]
fn init_takes_names_and_types_from_the_copybook_and_the_framing_from_the_file() {
    let fixture = fixture_with(
        &payments(3, &[]).chunks(RECORD_BYTES).flat_map(|it| [&[0, 14, 0, 0], it].concat()).collect::<Vec<_>>(),
    );
    fixture.tranche(&["init", "in.dat"]).exits(1).says("--copybook");
    fixture
        .tranche(&["init", "in.dat", "--copybook", "in.cpy", "--table", "made", "-o", "job.yaml"])
        .exits(0)
        .says("cp037");
    assert!(fixture.read("job.yaml").contains("cobol: {copybookFile: in.cpy, framing: Rdw}"));
    fixture.run().completed("3/3/0/0");
    assert_eq!(fixture.sql("select sum(id), sum(amount), min(pg_typeof(id)::text) from made"), ["6|-7.50|bigint"]);
}

#[test]
fn validate_checks_a_copybook_in_the_manifest() {
    let fixture = Fixture::new();
    let cases = [
        ("cobol: {copybook: 05 A PIC X.}", "file.encoding: cobol needs an EBCDIC page"),
        ("encoding: cp037, cobol: {}", "needs exactly one of copybook, copybookFile"),
        ("encoding: cp037, cobol: {copybook: 05 A PIC X SYNC.}", "cobol.copybook: line 1: SYNC is not supported"),
        ("encoding: cp037, cobol: {copybook: 05 A PIC X., when: {a: item.b == 1}}", "when.a: "),
        ("encoding: cp037, cobol: {copybook: 05 A PIC X.}, fields: [{name: b}]", "the copybook has no item `b`"),
    ];
    for (reader, words) in cases {
        fixture.job(&format!(
            "steps: [{{name: a, reader: {{file: {{path: f, {reader}}}}}, writers: [{{postgres: {{table: t}}}}]}}]"
        ));
        fixture.tranche(&["validate", "job.yaml"]).exits(2).says(words);
    }
}

#[test]
fn each_text_format_is_written_in_ebcdic_as_iconv_reads_it_and_loads_again() {
    let fixture = Fixture::new();
    fixture.write("in.csv", "a,b\nÄ[!]|,1\n");
    let ranges = json!([{"name": "a", "range": "1-6"}, {"name": "b", "range": "7"}]);
    let formats = [
        ("cp037", json!({"delimited": {}}), None),
        ("cp273", json!({"fixedWidth": {"unit": "bytes"}, "fields": ranges}), None),
        ("cp500", json!({"json": {}}), None),
        ("cp1047", json!({"jsonLines": {}}), None),
        ("cp1140", json!({"xml": {"root": "r", "fragment": "i"}}), Some(json!({"xml": {"fragments": ["i"]}}))),
    ];
    for ((label, mut writer, reader), ending) in formats.into_iter().zip(["NEL", "LF"].into_iter().cycle()) {
        (writer["path"], writer["encoding"]) = (json!(label), json!(label));
        let mut reader = reader.unwrap_or(writer.clone());
        (reader["path"], writer["lineEnding"]) = (json!(label), json!(ending));
        let csv = |path: &str| json!({"file": {"path": path, "delimited": {}}});
        let steps = json!([
            {"name": "write", "reader": csv("in.csv"), "writers": [{"file": writer}]},
            {"name": "read", "reader": {"file": reader}, "writers": [csv(&format!("{label}.csv"))]},
        ]);
        fixture.named_job(label, &format!("steps: {steps}"));
        fixture.run().completed("2/2/0/0");
        assert_eq!(fixture.read(&format!("{label}.csv")), fixture.read("in.csv"));
        let mut iconv = Command::new("iconv");
        iconv
            .args(["-f", &label.replace("cp", "IBM"), "-t", "UTF-8"])
            .stdin(fs::File::open(fixture.path(label)).unwrap());
        let text = String::from_utf8(iconv.output().unwrap().stdout).unwrap();
        assert!(text.contains("Ä[!]|") && text.ends_with(if ending == "NEL" { '\u{85}' } else { '\n' }), "{text:?}");
    }
}
