//! What the workbook writer makes, as another library and the reader see it.

use std::io::Cursor;

use calamine::{Data, Reader, Xlsx};
use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};
use tranche_model::{CellRange, Reason};
use tranche_workbook::{MAX_ROWS, Row, SheetWriter, Workbook, Written, check_rows, write_line};

use super::assert_refused;

fn lines(workbook: Vec<u8>) -> Vec<String> {
    let mut rows = Workbook::open(Box::new(Cursor::new(workbook))).unwrap().rows(0, CellRange::ALL).unwrap();
    let (mut row, mut lines) = (Row::default(), Vec::new());
    while rows.read(&mut row).unwrap() {
        write_line(&row, 0, lines.push_mut(String::new()));
    }
    lines
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(14), ..ProptestConfig::default() })]

    /// The row also goes through its line, as a skipped one does.
    #[test]
    fn written_cells_are_read_back_as_they_were(
        pieces in vec(select(&["_x", "0041", "_", "\r", "\n", "\0", " ", "\"", ",", "<&]]>", "é😀", "=", "\u{ffff}"][..]), 1..12),
        units in -999_999_999_999_999i128..=999_999_999_999_999,
        places in 0u8..20,
        milliseconds in 61 * 86_400_000..2_958_466 * 86_400_000i64,
    ) {
        let (text, mut number) = (pieces.concat(), String::new());
        tranche_model::Decimal::new(units, places).normalize().write(&mut number);
        prop_assert!(Written::fits_number(&number));
        let time = jiff::civil::date(1899, 12, 30).at(0, 0, 0, 0) + jiff::SignedDuration::from_millis(milliseconds);
        let mut sheet = SheetWriter::new(Vec::new(), "S", 0, 0).unwrap();
        let cells = [Written::Text((&text).into()), Written::Number((&number).into()), Written::Empty, Written::date_time(time), Written::date(time.date()), Written::Time(3_600_001)];
        sheet.row(&cells).unwrap();
        let shown_time = format!("{time:.3}").replace(".000", "");
        let line = format!("\"{}\",{number},,{shown_time},{},01:00:00.001\n", text.replace('"', "\"\""), time.date());
        sheet.line(&line).unwrap();
        let workbook = sheet.finish().unwrap();
        prop_assert_eq!(lines(workbook.clone()), [&*line; 2]);
        let theirs = Xlsx::new(Cursor::new(workbook)).unwrap().worksheet_range("S").unwrap();
        prop_assert_eq!(&theirs[(0, 1)], &Data::Float(number.parse().unwrap()));
        prop_assert!(matches!(theirs[(0, 3)], Data::DateTime(_)) && matches!(theirs[(0, 0)], Data::String(_)));
    }
}

#[test]
fn a_sheet_takes_no_more_rows_than_excel_shows() {
    check_rows(MAX_ROWS.into()).unwrap();
    let mut sheet = SheetWriter::new(Vec::new(), "S", MAX_ROWS - 1, 0).unwrap();
    sheet.row(&[Written::Bool(true)]).unwrap();
    assert_refused(sheet.row(&[Written::Bool(true)]), Reason::LimitExceeded, "1048576 rows");
}
