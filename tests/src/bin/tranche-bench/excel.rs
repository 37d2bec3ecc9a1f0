//! A million trades from a workbook.

use std::{
    env,
    fs::File,
    io::{BufRead, BufReader},
    path::Path,
    process::Command,
};

use rust_xlsxwriter::{ExcelDateTime, Workbook};
use serde_json::json;

use crate::{
    contest::{Bench, Contender},
    jobs::{into, step},
    peers::{Work, is_installed},
    trades::{Flaw, Format, MILLION, TEXT_INDEXES, table},
};

pub fn run(bench: &Bench, shrink: u64) {
    let count = MILLION / shrink;
    let csv = bench.trades(count, Format::Csv, Flaw::None);
    // A child's peak memory counts its parent's, so another process makes the workbook.
    let mut maker = Command::new(env::current_exe().unwrap());
    maker.args(["--workbook-of", &csv]);
    bench.measure("making the workbook", maker);
    let workbook = csv.replace(".csv", ".xlsx");
    let all = bench.holds("trades", &bench.reference(count));
    let openpyxl = || bench.python_peer("openpyxl", Work::Load, &bench.fixture.postgres.url(), &workbook);
    let excel = || bench.job(&[step(json!({"file": {"path": workbook, "excel": {}}}), into("trades"), json!({}))]);
    let contenders = [
        is_installed("openpyxl-python").then(|| Contender::new("openpyxl and COPY", openpyxl, all.clone()).once()),
        Some(Contender::new("Excel", excel, all.clone())),
        Some(Contender::new("CSV", || bench.load(count, Format::Csv, Flaw::None, &json!({})), all.clone())),
    ];
    let reset = format!("{}; {TEXT_INDEXES}", table("trades", true));
    let contenders = contenders.into_iter().flatten().map(|contender| contender.of(count));
    bench.contest(&format!("{count} trades from a workbook, three indexes"), &reset, contenders);
}

/// Saves a file of trades as Excel would, with numbers, dates and shared strings.
pub fn make_workbook(csv: &Path) {
    let (mut workbook, day) = (Workbook::new(), rust_xlsxwriter::Format::new().set_num_format("yyyy-mm-dd"));
    let sheet = workbook.add_worksheet_with_low_memory().unwrap();
    for (line, row) in BufReader::new(File::open(csv).unwrap()).lines().zip(0..) {
        for (value, column) in line.unwrap().split(',').zip(0..) {
            match (row, column) {
                (1.., 0 | 2 | 3) => sheet.write(row, column, value.parse::<f64>().unwrap()),
                (1.., 4) => {
                    let part = |at: usize| value[at..at + 2].parse().unwrap();
                    let date = ExcelDateTime::from_ymd(value[..4].parse().unwrap(), part(5), part(8)).unwrap();
                    sheet.write_with_format(row, column, date, &day)
                }
                _ => sheet.write(row, column, value),
            }
            .unwrap();
        }
    }
    workbook.save(csv.with_extension("xlsx")).unwrap();
}
