//! Jobs that read and write workbooks. The kinds of cell, and the ways to lay a sheet out, are tested with the reader alone.

mod libreoffice;
mod samples;
mod writing;

use std::{fs, process::Command};

use rust_xlsxwriter::{ExcelDateTime, Format, Formula, Workbook};
use tranche_tests::{Fixture, Gpg, Process, SftpServer};

use crate::manual::blocks;

const TRADES: &str = "create table trades (id int, price numeric check (price > 0), day date, note text)";

/// A sheet `Trades` with a title, whose table starts at B3. A price that is no number is an error cell.
fn trades(prices: &[&str]) -> Vec<u8> {
    let mut workbook = Workbook::new();
    workbook.add_worksheet().set_name("Notes").unwrap().write(0, 0, "Not a trade").unwrap();
    let sheet = workbook.add_worksheet().set_name("Trades").unwrap();
    sheet.write(0, 0, "Trades of March").unwrap().write_row(2, 1, ["ID", "Price", "Day", "Note"]).unwrap();
    let (day, format) = (ExcelDateTime::from_ymd(2027, 3, 4).unwrap(), Format::new().set_num_format("d/m/yy"));
    for (price, id) in prices.iter().zip(1u32..) {
        let row = id + 2;
        sheet.write(row, 1, id).unwrap().write_with_format(row, 3, &day, &format).unwrap();
        sheet.write(row, 4, "007, \"a\"\nb").unwrap();
        match price.parse::<f64>() {
            Ok(price) => sheet.write(row, 2, price),
            Err(_) => sheet.write(row, 2, Formula::new("1/0").set_result(*price)),
        }
        .unwrap();
    }
    workbook.save_to_buffer().unwrap()
}

fn load(reader: &str, step: &str) -> String {
    format!("{{name: load, reader: {{file: {{{reader}}}}}, writers: [{{postgres: {{table: trades}}}}], {step}}}")
}

#[test]
fn a_bad_cell_is_named_and_the_corrected_workbook_goes_on_from_its_checkpoint() {
    let fixture = Fixture::new();
    fixture.sql(TRADES);
    fixture.write("in/trades.xlsx", trades(&["1", "2", "4", "8", "#DIV/0!", "32"]));
    let step = load("path: in/*.xlsx, excel: {sheet: Trades}", "chunkSize: 2");
    fixture.job(&format!("steps: [{step}, {{name: archive, move: {{from: in/*, to: done/}}}}]"));
    fixture.run_and_kill_after(1);
    let place = "in/trades.xlsx sheet Trades row 8, field Price: cell Trades!C8 holds an error";
    let outcome = fixture.run().failed("BadRecord").says(place).counts("4/4/0/0");
    assert!(!outcome.stdout.contains("#DIV/0!") && !outcome.stderr.contains("#DIV/0!"));

    fixture.write("in/trades.xlsx", trades(&["1", "2.5", "4", "8", "16", "32"]));
    fixture.run().failed("InputChanged").says("ends with row 7 of sheet Trades");
    fixture.write("in/trades.xlsx", trades(&["1", "2", "4", "8", "16", "32"]));
    fixture.run().completed("6/6/0/0");
    assert_eq!(fixture.sql("select count(*), sum(price), min(day) from trades"), ["6|63|2027-03-04"]);
    assert!(fixture.path("done/trades.xlsx").exists());
}

#[test]
fn the_skips_make_a_workbook_that_loads_under_the_same_settings() {
    let fixture = Fixture::new();
    fixture.sql(TRADES);
    fixture.write("trades.xlsx", trades(&["1", "-2.5", "#N/A", "8"]));
    let step = load("path: trades.xlsx, excel: {sheet: Trades, range: 'B3:E'}", "skip: {errors: [parse, constraint]}");
    fixture.job(&format!("steps: [{step}]"));
    fixture.run().completed("4/2/0/2");
    assert_eq!(fixture.skipped(), ["5 write constraint.check", "6 read parse.value"]);
    assert_eq!(fixture.skips()[1]["text"].as_str().unwrap().trim_end(), "3,#N/A,2027-03-04,\"007, \"\"a\"\"\nb\"");

    fixture.write("trades.xlsx", fixture.command(&["skips", "job.yaml", "-o", "raw"]).output().unwrap().stdout);
    fixture.sql("truncate trades; alter table trades drop constraint trades_price_check");
    fixture.named_job("again", &format!("steps: [{step}]"));
    fixture.run().completed("2/1/0/1");
    assert_eq!(fixture.sql("table trades"), ["2|-2.5|2027-03-04|007, \"a\"\nb"]);
    assert_eq!(fixture.skipped(), ["5 read parse.value"]);
}

#[test]
fn init_and_preview_know_a_workbook() {
    let fixture = Fixture::new();
    fixture.write("March.xlsx", trades(&["1", "2.5"]));
    fixture.tranche(&["init", "March.xlsx"]).exits(1).says("`Notes`, `Trades`").says("--sheet");
    fixture
        .tranche(&["init", "March.xlsx", "--sheet", "Trades", "-o", "job.yaml"])
        .exits(0)
        .says("4 fields, from 2 records");
    fixture.tranche(&["preview", "job.yaml"]).exits(0).says("2027-03-04");
    fixture.run().completed("2/2/0/0");
    let types =
        "select pg_typeof(id), pg_typeof(price), pg_typeof(day), pg_typeof(note), price from march where id = 2";
    assert_eq!(fixture.sql(types), ["bigint|numeric|date|text|2.5"]);
}

#[test]
fn encrypted_and_zipped_workbooks_load_from_an_sftp_server() {
    let (fixture, server, gpg) = (Fixture::new(), SftpServer::openssh(), Gpg::with_keys(&["us"]));
    fixture.sql(TRADES);
    server.give_secrets_to(&fixture);
    fixture.write("secrets/pgp/key", gpg.private_key("us", ""));
    fixture.write("a.xlsx", trades(&["1", "2"]));
    Process::start(Command::new("zip").args(["-q", "a.zip", "a.xlsx"]).current_dir(fixture.path(""))).wait().exits(0);
    server.write("in/a.zip.pgp", gpg.encrypt("us", None, fs::read(fixture.path("a.zip")).unwrap()));
    server.write("in/b.xlsx.pgp", gpg.encrypt("us", None, trades(&["4"])));
    let reader =
        "path: 'sftp://bank/~/in/*', excel: {sheet: Trades}, decrypt: {key: {secretKeyRef: {name: pgp, key: key}}}";
    fixture.job(&format!("connections: [{}]\nsteps: [{}]", server.connection("bank"), load(reader, "chunkSize: 1")));
    fixture.run_and_kill_after(1);
    fixture.run().completed("3/3/0/0");
    assert_eq!(fixture.sql("select sum(price) from trades"), ["7"]);
}

#[test]
fn the_manuals_reader_works() {
    let fixture = Fixture::new();
    fixture.sql(TRADES);
    fixture.write("trades.xlsx", trades(&["1", "#N/A", "1"]));
    fixture.job(&blocks("docs/reading.md#excel", "yaml")[0]);
    fixture.run().completed("2/2/0/0");
    assert_eq!(fixture.sql("select price from trades"), ["1", "NULL"]);
}
