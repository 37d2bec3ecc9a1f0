//! What each kind of cell gives.

use super::{Input, from_xml};

/// The value of one cell in a field with these settings, or its fault. The cell's style 1 has this format.
fn read(settings: &str, format: &str, cell: &str, field: &str) -> String {
    let workbook =
        from_xml(settings, format, "<si/><si><t>second</t></si>", &format!("<row><c><v>1</v></c>{cell}</row>"));
    let input = Input::of(
        &format!("path: f.xlsx, excel: {{header: false}}, fields: [{{name: id}}, {{name: v, {field}}}]"),
        workbook,
    );
    let run = input.committed(1);
    let value = run.records[0].split_once(r#""v":"#).map(|(_, value)| value.trim_end_matches('}').replace('"', "'"));
    value.unwrap_or_else(|| run.faults[0].to_string())
}

#[track_caller]
fn assert_gives(found: String, expected: &str) {
    let is_as_fault =
        found.starts_with("field v: cell S!B1 ") && found.contains(expected) && found.contains("(parse.value)");
    assert!(found == expected || expected.contains(' ') && is_as_fault, "{found}, not {expected}");
}

#[test]
fn a_number_is_its_shortest_decimal_of_up_to_fifteen_digits() {
    for (stored, field, expected) in [
        ("1234.5599999999999", "", "1234.56"),
        ("0.30000000000000004", "type: decimal", "0.3"),
        ("-0.33333333333333331", "", "-0.333333333333333"),
        ("1.234", "type: decimal, decimalSeparator: ','", "1.234"),
        ("1.5E-7", "", "0.00000015"),
        ("4.006381333931E+12", "type: string", "'4006381333931'"),
        ("999999999999999", "type: int", "999999999999999"),
        ("-0", "", "0"),
        ("2.5", "type: int", "not a whole number"),
        ("12345678901234567", "", "more than 15 digits"),
        ("1.23456789012345E+16", "type: int", "more than 15 digits"),
        ("1.23456789012345E+16", "type: string", "more than 15 digits"),
        ("12345678901234.56", "type: decimal", "more than 15 digits"),
        ("46450", "type: date", "as a spreadsheet counts days"),
        ("20270304", "type: date", "'2027-03-04'"),
        ("NaN", "", "holds an error"),
    ] {
        assert_gives(read("", "", &format!("<c><v>{stored}</v></c>"), field), expected);
    }
    assert_eq!(read("", "", "<c><v>1.5E+20</v></c>", "type: float").parse(), Ok(1.5e20));
}

#[test]
fn the_format_tells_a_date_from_a_number() {
    for (format, stored, field, expected) in [
        ("d-mmm-yy", "46450", "", "'2027-03-04'"),
        ("[$-409]mmmm\\ d\\,\\ yyyy;@", "46450", "type: date, format: '%m/%d/%y'", "'2027-03-04'"),
        ("yyyy-mm-dd", "46450", "type: timestamp", "'2027-03-04T00:00:00'"),
        ("yyyy-mm-dd", "46450.729166666664", "", "'2027-03-04T17:30:00'"),
        ("yyyy-mm-dd", "46450.5", "type: date", "has a time of day"),
        ("yyyy-mm-dd", "46450", "type: decimal", "not a decimal"),
        ("m/d/yy h:mm:ss.000", "46450.000001423611", "type: string", "'2027-03-04T00:00:00.123'"),
        ("m/d/yy h:mm", "46450.999999999993", "", "'2027-03-05T00:00:00'"),
        ("h:mm AM/PM", "0.5", "", "'12:00:00'"),
        ("h:mm", "0", "", "'00:00:00'"),
        ("h:mm", "0.5", "type: timestamp", "not a timestamp"),
        ("[h]:mm:ss", "10.6320601851852", "", "'255:10:10'"),
        ("yyyy-mm-dd", "1", "", "'1900-01-01'"),
        ("yyyy-mm-dd", "61", "", "'1900-03-01'"),
        ("yyyy-mm-dd", "2958465", "", "'9999-12-31'"),
        ("yyyy-mm-dd", "60", "", "no day of the calendar"),
        ("yyyy-mm-dd", "-5", "", "no day of the calendar"),
        ("yyyy-mm-dd", "1e300", "", "no day of the calendar"),
        ("yyyy-mm-dd", "0", "nullIf: ['1900-01-00']", "null"),
        ("#,##0.00 &quot;days&quot;;[Red]-0", "46450", "", "46450"),
        ("00000;@", "1234", "type: string", "'01234'"),
        ("000-00-0000_)", "1234", "type: string", "'000001234'"),
        ("0.00 USD", "12.5", "", "12.5"),
        ("General", "12.5", "", "12.5"),
        ("0%", "0.15", "", "0.15"),
        ("00000", "501", "", "'00501'"),
        ("00000", "501", "type: int", "501"),
    ] {
        assert_gives(read("", format, &format!("<c s='1'><v>{stored}</v></c>"), field), expected);
    }
}

#[test]
fn each_date_system_gives_the_day_that_is_shown() {
    for (settings, stored, expected) in [
        ("<workbookPr date1904='1'/>", "44988", "'2027-03-04'"),
        ("<fileVersion appName='Calc'/><workbookPr date1904='true'/>", "0", "'1904-01-01'"),
        ("<workbookPr date1904='false'/>", "46450", "'2027-03-04'"),
        ("<fileVersion appName='Calc'/>", "2", "'1900-01-01'"),
        ("<fileVersion appName='Calc'/>", "-1", "'1899-12-29'"),
    ] {
        assert_gives(read(settings, "yyyy-mm-dd", &format!("<c s='1'><v>{stored}</v></c>"), ""), expected);
    }
}

#[test]
fn texts_formulas_and_errors() {
    for (cell, field, expected) in [
        ("<c t='s'><v>1</v></c>", "", "'second'"),
        ("<c t='s'><v>0</v></c>", "", "null"),
        ("<c r='B1' s='1'/>", "required: true", "is required"),
        (
            "<c t='inlineStr'><v>copy</v><is><r><rPr><b/></rPr><t>a &amp;</t></r><r><t> b</t></r><rPh><t>c</t></rPh></is></c>",
            "",
            "'a & b'",
        ),
        ("<c t='str'><v>_x000D__x005F_x0041_ _xD83D__xDE00_ _xD83D_ a_x</v></c>", "", "'\\r_x0041_ 😀 _xD83D_ a_x'"),
        ("<c t='str'><v>12345678901234567</v></c>", "type: int", "12345678901234567"),
        ("<c t='str'><v>04/03/2027</v></c>", "type: date, format: '%d/%m/%Y'", "'2027-03-04'"),
        ("<c t='b'><v>1</v></c>", "", "true"),
        ("<c t='d'><v>2027-03-04T17:30:00</v></c>", "type: timestamp", "'2027-03-04T17:30:00'"),
        ("<c><f>1+2</f><v>3</v></c>", "", "3"),
        ("<c><f>1-1</f><v>0</v></c>", "", "0"),
        ("<c t='str'><f>A9</f><v></v></c>", "", "null"),
        ("<c><f>1+2</f><v/></c>", "", "never calculated"),
        ("<c t='e'><f>1/0</f><v>#DIV/0!</v></c>", "type: string", "holds an error"),
        ("<c t='e'><v>#N/A</v></c>", "nullIf: ['#N/A']", "null"),
    ] {
        assert_gives(read("", "", cell, field), expected);
    }
    assert_gives(read("<calcPr fullCalcOnLoad='1'/>", "", "<c><f>1+2</f><v>0</v></c>", ""), "never calculated");
}
