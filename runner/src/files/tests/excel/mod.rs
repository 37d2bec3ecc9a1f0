//! Workbooks. Most are made by another library, and the odd ones from their XML.

mod damage;
mod restarts;
mod values;
mod writing;

use std::io::{Cursor, Write};

use rust_xlsxwriter::{ExcelDateTime, Format, Workbook, Worksheet};
use tranche_model::{FieldType, Reason};
use zip::{ZipWriter, write::SimpleFileOptions};

use super::{Input, TestRun, assert_refused};

/// Fills a sheet from lines with a bar between cells. A cell is a number or a date if it can be, unless it starts with '.
fn fill(sheet: &mut Worksheet, rows: &str) {
    let day = Format::new().set_num_format("dd/mm/yyyy");
    for (line, row) in rows.lines().zip(0..) {
        for (cell, column) in line.split('|').zip(0..).filter(|(cell, _)| !cell.is_empty()) {
            match (cell.parse::<f64>(), ExcelDateTime::parse_from_str(cell)) {
                _ if let Some(text) = cell.strip_prefix('\'') => sheet.write(row, column, text),
                (Ok(number), _) => sheet.write(row, column, number),
                (_, Ok(date)) if cell.starts_with("20") => sheet.write_with_format(row, column, date, &day),
                _ => sheet.write(row, column, cell),
            }
            .unwrap();
        }
    }
}

fn book_with(make: impl FnOnce(&mut Workbook)) -> Vec<u8> {
    let mut workbook = Workbook::new();
    make(&mut workbook);
    workbook.save_to_buffer().unwrap()
}

fn book(rows: &str) -> Vec<u8> {
    book_with(|workbook| fill(workbook.add_worksheet(), rows))
}

/// Each range is the first row and column and then the last.
fn merged(rows: &str, ranges: &[(u32, u16, u32, u16)]) -> Vec<u8> {
    book_with(|workbook| {
        let sheet = workbook.add_worksheet();
        for &(top, left, bottom, right) in ranges {
            sheet.merge_range(top, left, bottom, right, "", &Format::new()).unwrap();
        }
        fill(sheet, rows);
    })
}

fn zip(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in entries {
        zip.start_file(*name, SimpleFileOptions::default().compression_level(Some(1))).unwrap();
        zip.write_all(content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// A workbook from the XML of its settings, its shared strings and its rows. Style 1 has this number format.
fn from_xml(settings: &str, format: &str, strings: &str, rows: &str) -> Vec<u8> {
    let related = ["worksheet", "styles", "sharedStrings"]
        .map(|kind| format!("<Relationship Id='{kind}' Type='/{kind}' Target='{kind}.xml'/>"));
    let formats = format!("<numFmts><numFmt numFmtId='200' formatCode='{format}'/></numFmts>");
    zip(&[
        ("xl/worksheet.xml", format!("<worksheet><sheetData>{rows}</sheetData></worksheet>").as_bytes()),
        ("xl/sharedStrings.xml", format!("<sst>{strings}</sst>").as_bytes()),
        (
            "xl/styles.xml",
            format!("<styleSheet>{formats}<cellXfs><xf/><xf numFmtId='200'/></cellXfs></styleSheet>").as_bytes(),
        ),
        (
            "xl/workbook.xml",
            format!("<workbook>{settings}<sheets><sheet name='S' r:id='worksheet'/></sheets></workbook>").as_bytes(),
        ),
        ("xl/_rels/workbook.xml.rels", format!("<Relationships>{}</Relationships>", related.concat()).as_bytes()),
        ("[Content_Types].xml", b"<Types/>"),
    ])
}

const FIELDS: &str = "fields: [{name: id, type: int}, {name: price, type: decimal}, {name: day, type: date}]";
const CLEAN: &str = "id|price|day\n1|2.5|2027-03-04\n2|1200|2027-12-31";
const ITEMS: [&str; 2] = ["{'id':1,'price':2.5,'day':'2027-03-04'}", "{'id':2,'price':1200,'day':'2027-12-31'}"];

#[test]
fn each_ordinary_way_to_save_a_table_gives_the_clean_one() {
    let indented: String = CLEAN.lines().map(|line| format!("||{line}\n")).collect();
    let ways = [
        book(CLEAN),
        book(&format!("Trades of March\n{CLEAN}")),
        book(&format!("\n\nTrades\nAs of:|2027-03-31\n\n{CLEAN}")),
        book(&format!("\n|Trades\n{indented}")),
        merged(&format!("Trades of March\n{CLEAN}"), &[(0, 0, 0, 2)]),
        book(&CLEAN.replace('\n', "\n\n' |' \n")),
        book(&CLEAN.replace("id|price|day", "ID| Price |DAY")),
        book("day|note|id|price\n2027-03-04|x|1|2.5\n2027-12-31||2|1200"),
        book("id|price|day\n'1|'2.5|'2027-03-04\n' 2|'1200|'31 Dec 2027"),
        book("id|price|day\n'1|'2,5|'4 Mar 2027\n2|1200|2027-12-31"),
    ];
    for (index, workbook) in ways.into_iter().enumerate() {
        assert_eq!(Input::of(&format!("excel: {{}}, {FIELDS}"), &workbook).items(), ITEMS, "way {index}");
    }
}

#[test]
fn without_fields_the_cells_keep_their_types_and_the_table_shows_the_header() {
    assert_eq!(
        Input::of("excel: {}", book(&format!("Trades\n\n{CLEAN}"))).records(),
        [format!("4 {}", ITEMS[0]), format!("5 {}", ITEMS[1])]
    );
    let input = Input::of("excel: {}", book("People\nname|city\nAda|London"));
    let mut run = TestRun::default();
    run.resume.field_types = ["name", "city"].map(|name| (name.to_owned(), FieldType::String)).into_iter().collect();
    assert_eq!(input.finish(&run).unwrap(), ["3 {'name':'Ada','city':'London'}"]);
}

#[test]
fn names_and_a_range_say_where_the_table_is() {
    let records = "1|2.5|2027-03-04\n2|1200|2027-12-31";
    for (settings, rows) in [
        ("excel: {names: [id, price, day]}".to_owned(), records.to_owned()),
        (format!("excel: {{header: false}}, {FIELDS}"), records.to_owned()),
        (
            "excel: {names: [id, price, day], header: true}".to_owned(),
            "|a|b|c\n|1|2.5|2027-03-04\n|2|1200|2027-12-31".to_owned(),
        ),
        ("excel: {}, linesToSkipAtEnd: 3".to_owned(), format!("{CLEAN}\nTotal|1202.5\n\nPrinted today")),
        ("excel: {}, linesToSkip: 2".to_owned(), format!("a|b|c|d\n1|2|3|4\n{CLEAN}")),
        (
            "excel: {range: 'B2:D4'}".to_owned(),
            "x|x|x|x\nx|id|price|day|x\nx|1|2.5|2027-03-04\n|2|1200|2027-12-31\n|Total|1202.5".to_owned(),
        ),
    ] {
        assert_eq!(Input::of(&settings, book(&rows)).items(), ITEMS, "{settings}");
    }
    let faults = Input::of(&format!("excel: {{}}, {FIELDS}"), book(&format!("{CLEAN}\nx\nTotal|1202.5"))).faults();
    assert_eq!([0, 1].map(|index| faults[index].contains("`linesToSkipAtEnd`")), [false, true]);
    Input::of("excel: {range: 'B:C'}, linesToSkipAtEnd: 1", book(&format!("{CLEAN}\nPrinted today")))
        .refuses(Reason::AmbiguousInput, "only beside `range`");
    Input::of("excel: {range: 'X:Z'}", book(CLEAN)).refuses(Reason::InputUnreadable, "Correct `range`");
    Input::of("delimited: {}", book(CLEAN)).refuses(Reason::InputUnreadable, "Use `excel` in place of `delimited`");
    Input::of("excel: {names: [id, price, day]}", book(CLEAN)).refuses(Reason::AmbiguousInput, "Set `header`");
    Input::of("excel: {names: [id, price], header: true}", book(CLEAN))
        .refuses(Reason::InputUnreadable, "has 3 columns");
    Input::of("excel: {}", book("a|a\n1|2"))
        .refuses(Reason::InputUnreadable, "f sheet Sheet1 row 1: column 2 has the name");
    Input::of("excel: {}, fields: [{name: qty}]", book(CLEAN)).refuses(Reason::InputUnreadable, "no column `qty`");
}

#[test]
fn a_value_outside_the_columns_and_a_second_header_are_bad_records() {
    let input = Input::of("excel: {}", book("id|name\n1|a\n2|b||note\nid|name"));
    assert_eq!(input.items(), ["{'id':1,'name':'a'}", "parse.columns", "parse.pattern"]);
    assert!(input.faults()[0].starts_with("cell Sheet1!D3 has a value, but its column has no name"));
}

#[test]
fn the_sheet_is_the_only_visible_one_with_data_or_the_one_that_is_named() {
    let workbook = |sheets: &[(&str, &str, bool)]| {
        book_with(|workbook| {
            workbook.add_worksheet().set_name("Empty").unwrap().set_active(true);
            for &(name, rows, is_hidden) in sheets {
                fill(workbook.add_worksheet().set_name(name).unwrap().set_hidden(is_hidden), rows);
            }
        })
    };
    let (lists, trades, hidden) = (("Lists", "a\n1", true), ("Trades", CLEAN, false), ("Trades", CLEAN, true));
    assert_eq!(Input::of("excel: {}", workbook(&[lists, trades])).items(), ITEMS);
    assert!(Input::of("excel: {}", workbook(&[])).items().is_empty());
    for (sheets, cause) in [
        (&[("Notes", "a\n1", false), trades][..], "has data in several sheets: `Notes`, `Trades`. Set `sheet`"),
        (&[hidden], "has data only in hidden sheets: `Trades`. Set `sheet`"),
    ] {
        Input::of("excel: {}", workbook(sheets)).refuses(Reason::AmbiguousInput, cause);
        assert_eq!(Input::of("excel: {sheet: trades}", workbook(sheets)).items(), ITEMS);
    }
    Input::of("excel: {sheet: Trade}", workbook(&[trades]))
        .refuses(Reason::InputUnreadable, "but has `Empty`, `Trades`");
}

#[test]
fn a_merged_header_is_refused_and_its_remedy_works() {
    let rows = "id|Trade|\n|price|day\n1|2.5|2027-03-04\n2|1200|2027-12-31";
    let workbook = merged(rows, &[(0, 0, 1, 0), (0, 1, 0, 2)]);
    for settings in ["excel: {}".to_owned(), format!("excel: {{}}, {FIELDS}")] {
        let input = Input::of(&settings, &workbook);
        input.refuses(Reason::InputUnreadable, "the header has the merged cells A1:A2");
        input.refuses(Reason::InputUnreadable, "such as A3");
    }
    assert_eq!(Input::of("excel: {range: A3, names: [id, price, day]}", &workbook).items(), ITEMS);
    Input::of("excel: {}", merged("id|amount|\n1|2|3", &[(0, 1, 0, 2)]))
        .refuses(Reason::InputUnreadable, "merged cells B1:C1");
}

#[test]
fn a_merged_value_is_neither_repeated_nor_dropped() {
    let workbook = merged("id|fee|note\n1|5\n2\n3|6|x", &[(1, 1, 2, 1), (1, 2, 2, 2)]);
    let input = Input::of("excel: {}", &workbook);
    assert_eq!(input.items(), ["{'id':1,'fee':5,'note':null}", "parse.value", "{'id':3,'fee':6,'note':'x'}"]);
    assert!(input.faults()[0].contains("cell Sheet1!B3 is merged"));
    let fields = "excel: {}, fields: [{name: id}, {name: fee, nullIf: ['#MERGED']}]";
    assert_eq!(Input::of(fields, &workbook).items()[1], "{'id':2,'fee':null}");
}

#[test]
fn a_workbook_stays_whole_under_any_name_and_in_any_layer() {
    let workbook = book(CLEAN);
    let gzip = |bytes: &[u8]| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap()
    };
    for (name, content) in [("a.XLSX", workbook.clone()), ("a.zip", workbook.clone()), ("a.xlsx.gz", gzip(&workbook))] {
        assert_eq!(Input::of(&format!("path: {name}, excel: {{}}"), content).items(), ITEMS, "{name}");
    }
    let archive = zip(&[("a.xlsx", &workbook), ("b", &workbook), ("readme.txt", b"text")]);
    assert_eq!(Input::of("entries: '[ab]*', excel: {}", archive).items(), [ITEMS, ITEMS].concat());
}
