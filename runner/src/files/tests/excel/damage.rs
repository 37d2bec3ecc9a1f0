//! Workbooks that are damaged, past a limit, or something else.

use tranche_model::Reason;

use super::{CLEAN, ITEMS, Input, TestRun, book, from_xml, zip};

const SETTINGS: &str = "path: f.xlsx, excel: {}";

#[test]
fn a_cut_or_an_altered_byte_never_gives_other_rows() {
    let workbook = book(CLEAN);
    let input = Input::new(SETTINGS);
    for at in (0..workbook.len()).step_by(23) {
        input.write("f.xlsx", &workbook[..at]);
        input.refuses(Reason::InputUnreadable, if at == 0 { "f.xlsx" } else { "the workbook is cut off" });
        let mut altered = workbook.clone();
        altered[at] ^= 0x10;
        input.write("f.xlsx", altered);
        match input.finish(&TestRun::default()) {
            Ok(records) => {
                assert!(records.iter().map(|record| record.split_once(' ').unwrap().1).eq(ITEMS), "{at}: {records:?}")
            }
            Err(fault) => assert!(fault.is_of_content(), "{at}: {fault}"),
        }
    }
}

#[test]
fn a_sheet_is_checked_before_its_first_row_is_given() {
    let mut workbook = from_xml("", "", "", &"<row><c><v>1</v></c></row>".repeat(20_000));
    let directory = memchr::memmem::find(&workbook, b"PK\x01\x02").unwrap();
    workbook[directory + 16] ^= 1;
    let input = Input::of(SETTINGS, workbook);
    super::assert_refused(
        TestRun::default().run(&input.spec, input.folder.path(), 1),
        Reason::InputUnreadable,
        "altered",
    );
}

#[test]
fn what_is_wrong_with_a_workbook_is_named() {
    let rows = |rows: &str| from_xml("", "", "", rows);
    for (workbook, cause) in [
        (b"id,name\n1,a\n".to_vec(), "Use `delimited` in place of `excel`"),
        (zip(&[("mimetype", b"application/vnd.oasis.opendocument.spreadsheet")]), "is an OpenDocument"),
        (zip(&[("_rels/.rels", b"<Relationship Type='/officeDocument' Target='xl/workbook.bin'/>")]), "(.xlsb)"),
        (zip(&[("readme.txt", b"")]), "is not an Excel workbook"),
        (b"\x09\x04\x06\x00\x00\x00\x10\x00".to_vec(), "Excel 95 or earlier"),
        (rows("<row r='7'><c t='s'><v>0</v></c></row>"), "f.xlsx sheet S row 7: cannot be read"),
        (rows("<row r='2'><c><v>1</v></c></row><row r='2'><c><v>1</v></c></row>"), "not stored in the order"),
        (rows("<row><c r='B1'><v>1</v></c><c r='B1'><v>2</v></c></row>"), "not stored in the order"),
        (rows("<row><c t='str'><v>&own;</v></c></row>"), "damaged"),
        (rows(&format!("<row>{}</row>", "<a>".repeat(100))), "damaged"),
    ] {
        Input::of(SETTINGS, workbook).refuses(Reason::InputUnreadable, cause);
    }
}

#[test]
fn a_workbook_past_a_limit_is_refused_before_it_is_unpacked() {
    // The directory states a part's size, and a part that turns out longer is damaged.
    let stating = |entry: usize, size: u32| {
        let mut workbook = from_xml("", "", "", "");
        let at = memchr::memmem::find_iter(&workbook, b"PK\x01\x02").nth(entry).unwrap();
        workbook[at + 24..at + 28].copy_from_slice(&size.to_le_bytes());
        workbook
    };
    Input::of(SETTINGS, stating(0, 257 << 20)).refuses(Reason::LimitExceeded, "more than 200 times its size");
    Input::of(SETTINGS, stating(1, 129 << 20)).refuses(Reason::LimitExceeded, "128 MiB of shared strings");
    Input::of(SETTINGS, stating(0, 10)).refuses(Reason::InputUnreadable, "damaged");

    let long = format!("<si><t>{}</t></si>", "x".repeat(30_000));
    let wide = from_xml("", "", &long, &format!("<row>{}</row>", "<c t='s'><v>0</v></c>".repeat(200)));
    Input::of(SETTINGS, wide).refuses(Reason::LimitExceeded, "row 1: has a row that is longer than the limit of 4 MiB");
    let endless = from_xml("", "", "", &format!("<row a='{}'/>", "x".repeat(5 << 20)));
    Input::of(SETTINGS, endless).refuses(Reason::LimitExceeded, "4 MiB");
    Input::of(SETTINGS, from_xml("", "", "", "<row><c r='XFD1'><v>1</v></c></row>"))
        .refuses(Reason::LimitExceeded, "10000 columns");

    let input = Input::of("path: f.xls, excel: {}", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1");
    input.refuses(Reason::InputUnreadable, "cut off");
    std::fs::File::options().write(true).open(input.folder.path().join("f.xls")).unwrap().set_len(65 << 20).unwrap();
    input.refuses(Reason::LimitExceeded, "more than 64 MiB");
}
