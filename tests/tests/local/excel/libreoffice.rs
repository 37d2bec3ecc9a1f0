//! LibreOffice as the other side.

use std::{fs, process::Command};

use tranche_tests::{Fixture, Process};

/// Converts files of the fixture into its folder `converted`.
pub(super) fn convert(fixture: &Fixture, filter: &str, files: &[&str]) {
    let profile = format!("-env:UserInstallation=file://{}", fixture.path("profile").display());
    let mut soffice = Command::new("soffice");
    soffice.args([&profile, "--headless", "--convert-to", filter, "--outdir", "converted"]).args(files);
    Process::start(soffice.current_dir(fixture.path(""))).wait().exits(0);
}

/// A flat OpenDocument spreadsheet with a hidden sheet, and then `Data` with these rows of cells.
fn spreadsheet(first_day: &str, rows: &[String]) -> String {
    let prefixes =
        [("office", "office"), ("table", "table"), ("text", "text"), ("style", "style"), ("number", "datastyle")];
    let prefixes =
        prefixes.map(|(prefix, name)| format!("xmlns:{prefix}='urn:oasis:names:tc:opendocument:xmlns:{name}:1.0' "));
    let rows: String = rows.iter().map(|cells| format!("<table:table-row>{cells}</table:table-row>")).collect();
    let day = "<number:day/><number:text>.</number:text><number:month/><number:text>.</number:text><number:year/>";
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
        <office:document {} xmlns:of="urn:oasis:names:tc:opendocument:xmlns:of:1.2" office:version="1.2"
            office:mimetype="application/vnd.oasis.opendocument.spreadsheet">
          <office:automatic-styles>
            <number:date-style style:name="d">{day}</number:date-style>
            <number:date-style style:name="t">{day}<number:text> </number:text><number:hours/></number:date-style>
            <style:style style:name="day" style:family="table-cell" style:data-style-name="d"/>
            <style:style style:name="time" style:family="table-cell" style:data-style-name="t"/>
            <style:style style:name="hidden" style:family="table"><style:table-properties table:display="false"/></style:style>
          </office:automatic-styles>
          <office:body><office:spreadsheet>
            <table:calculation-settings><table:null-date table:date-value="{first_day}"/></table:calculation-settings>
            <table:table table:name="Data">{rows}</table:table>
            <table:table table:name="Lists" table:style-name="hidden"><table:table-row>{}</table:table-row></table:table>
          </office:spreadsheet></office:body>
        </office:document>"#,
        prefixes.concat(),
        text("choice")
    )
}

fn text(text: &str) -> String {
    format!("<table:table-cell office:value-type='string'><text:p>{text}</text:p></table:table-cell>")
}

fn number(number: &str) -> String {
    format!("<table:table-cell office:value-type='float' office:value='{number}'/>")
}

fn date(style: &str, date: &str) -> String {
    format!("<table:table-cell table:style-name='{style}' office:value-type='date' office:date-value='{date}'/>")
}

fn formula(formula: &str) -> String {
    format!("<table:table-cell table:formula='of:={formula}'/>")
}

#[test]
fn both_formats_of_libreoffice_load_exactly_in_both_date_systems() {
    let fixture = Fixture::new();
    let spanning = |columns: u8, rows: u8, cell: String| {
        cell.replacen(
            "cell",
            &format!("cell table:number-columns-spanned='{columns}' table:number-rows-spanned='{rows}'"),
            1,
        )
    };
    let mut rows = vec![
        spanning(3, 1, text("Payments")),
        ["id", "amount", "day", "at", "note", "paid"].map(text).concat(),
        [
            number("1"),
            formula("0.1+0.2"),
            date("day", "2027-03-04"),
            date("time", "2027-03-04T17:30:01"),
            formula("\"é\"&amp;\"界\""),
            formula("TRUE()"),
        ]
        .concat(),
        [number("2"), formula("1/0")].concat(),
        [number("3"), number("12345678901234567")].concat(),
        [number("4"), spanning(1, 2, number("-999999999999.999"))].concat(),
        number("5") + "<table:covered-table-cell/>",
    ];
    let mut expected = vec![
        "1|0.3|2027-03-04|2027-03-04 17:30:01|é界|t".to_owned(),
        "4|-999999999999.999|NULL|NULL|NULL|NULL".to_owned(),
    ];
    // In an .xls, these strings run over from one record into the next, and the numbers have each of their short forms.
    let mut random = fastrand::Rng::with_seed(14);
    for id in 6..60 {
        let letters = if id % 2 == 0 { ['a', 'é', 'z'] } else { ['a', '界', '😀'] };
        let note: String = (0..random.usize(1..2000)).map(|_| random.choice(letters).unwrap()).collect();
        let amount = format!("{}{}", random.i32(-99_999..99_999), ["", ".5", ".07", ".123456789"][id % 4]);
        let year = [1850, 1900, 9999, random.u16(1901..9999)][id % 4];
        let day = format!("{year}-0{}-2{}", random.u8(1..4), random.u8(..9));
        rows.push(
            [number(&id.to_string()), number(&amount), date("day", &day), text(&day), text(&note), text("no")].concat(),
        );
        expected.push(format!("{id}|{amount}|{day}|{day} 00:00:00|{note}|f"));
    }
    fixture.write("1900.fods", spreadsheet("1899-12-30", &rows));
    fixture.write("1904.fods", spreadsheet("1904-01-01", &rows));
    let load = |name: &str| {
        fixture.sql("drop table if exists t; create table t (id int, amount numeric, day date, at timestamp, note text, paid bool)");
        let reader = format!("reader: {{file: {{path: converted/{name}, excel: {{}}}}}}");
        let step = format!(
            "{{name: load, {reader}, writers: [{{postgres: {{table: t}}}}], skip: {{errors: [parse]}}, chunkSize: 20}}"
        );
        fixture.named_job(&format!("job-{}", name.replace('.', "-")), &format!("steps: [{step}]"));
    };
    for format in ["xlsx", "xls"] {
        convert(&fixture, format, &["1900.fods", "1904.fods"]);
        for name in ["1900", "1904"].map(|system| format!("{system}.{format}")) {
            load(&name);
            fixture.run_and_kill_after(1);
            let outcome = fixture.run();
            assert_eq!(fixture.skips().len(), 3, "{name}: {:#?}", fixture.skips());
            outcome.completed("59/56/0/3");
            assert_eq!(fixture.sql("select * from t order by id"), expected, "{name}");
            let causes = ["Data!B4 holds an error", "Data!B5 is a number of more than 15 digits", "Data!B7 is merged"];
            for (skip, cause) in fixture.skips().iter().zip(causes) {
                assert!(skip["message"].as_str().unwrap().contains(cause), "{name}: {skip}");
            }
        }
    }

    // With a password, the record after the first is one that says so.
    let whole = fs::read(fixture.path("converted/1900.xls")).unwrap();
    let mut locked = whole.clone();
    locked[whole.windows(6).position(|bytes| bytes == b"\x09\x08\x10\x00\x00\x06").unwrap() + 20] = 0x2f;
    for (name, content, cause) in
        [("locked.xls", &locked[..], "with a password"), ("cut.xls", &whole[..whole.len() / 2], "cut off")]
    {
        fixture.write(&format!("converted/{name}"), content);
        load(name);
        fixture.run().failed("InputUnreadable").says(cause).counts("0/0/0/0");
    }
}
