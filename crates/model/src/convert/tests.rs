use jiff::{SignedDuration, civil};
use proptest::prelude::*;

use super::*;
use crate::{ErrorClass, FieldType::*};

type Text = std::string::String;

/// The canonical text of the value, or `?` for an ambiguous one, or `!` for a bad one.
fn outcome(converter: &Converter, text: &str) -> Text {
    let (mut heap, mut out) = (Heap::default(), Text::new());
    match converter.parse(text, &mut heap) {
        Ok(value) => write_text(value, &heap, &mut out),
        Err(fault) => {
            assert_eq!((&fault.class, fault.detail.as_deref()), (&Some(ErrorClass::PARSE_VALUE), Some(text)));
            assert!(text.len() < 3 || !fault.to_string().contains(text), "{fault}");
            assert!(fault.is_of_record() || fault.remedy.is_some());
            out.push(if fault.is_of_record() { '!' } else { '?' });
        }
    }
    out
}

/// Each case is an outcome, with the texts that give it between bars.
#[track_caller]
fn assert_formats(kind: FieldType, format: TextFormat, cases: &[(&str, &str)]) {
    let converter = Converter::new(kind, format).unwrap();
    let all = cases.iter().flat_map(|&(expected, texts)| texts.split('|').map(move |text| (text, expected)));
    let outcomes = all.map(|(text, expected)| (text, expected, outcome(&converter.clone(), text)));
    let wrong: Vec<_> = outcomes.filter(|(_, expected, actual)| expected != actual).collect();
    assert!(wrong.is_empty(), "text, expected and actual: {wrong:#?}");
}

fn separators(decimal_separator: Option<char>, group_separator: Option<char>) -> TextFormat {
    TextFormat { decimal_separator, group_separator, ..TextFormat::default() }
}

fn pattern(format: &str) -> TextFormat {
    TextFormat { format: Some(format.to_owned()), ..TextFormat::default() }
}

#[test]
fn an_exponent_never_stands_for_digits_that_were_cut() {
    let ints = [("10000000", "1e+07|1e7|1.0E7|1.0000000E+07"), ("!", "4.00638E+12|4,00638E+12|1E+12|-1.23457e+06")];
    assert_formats(Int, TextFormat::default(), &ints);
    let decimals = [("1500000000000", "1.5e12|1.500000000000E+12"), ("!", "1.5E+12|1,23457E+11")];
    assert_formats(Decimal, TextFormat::default(), &decimals);
    assert!(Converter::plain(Int).parse_json_number("4.00638E+12", &mut Heap::default()).is_ok());
}

#[test]
fn numbers_with_one_reading_are_read_exactly() {
    let ints = [
        ("5", "5| 5 |+5|005|5.0|5,00|5.|5+|0.5e1"),
        ("-5", "-5|\u{2212}5|5-|(5)|-  5"),
        ("1234567", "1,234,567|1.234.567|1 234 567|1\u{a0}234\u{202f}567|1'234'567|12,34,567"),
        ("-9223372036854775808", "-9223372036854775808"),
        ("?", "1,234|1.000|1.234"),
        ("!", "2.5|9223372036854775808|--5|(-5)|5 5|1,23,4|0x10|$5|5%|-|abc|1e|1_000"),
    ];
    assert_formats(Int, TextFormat::default(), &ints);
    let decimals = [
        ("1234.56", "1234.56|1,234.56|1.234,56|1 234,56|1'234.56|1234,56|1.23456E+3"),
        ("-5.00", "(5.00)|5.00-|-500e-2"),
        ("0.234", "0,234|.234|,234"),
        ("1.234", "1.234|1,234e0"),
        ("1234.567", "1234,567|1 234,567|1,234.567"),
        ("99999999999999999999999999999999999999", "99999999999999999999999999999999999999.000"),
        ("0.00000000000000000000000000000000000001", "1e-38|0.0000000000000000000000000000000000000100"),
        ("0", "0e2147483647|-0"),
        ("?", "1,234|-999,000"),
        ("!", "1e38|1e-39|1e2147483647|1.2.3|1,2.3|1.234,5.6|12 34|1,234 567|NaN|.|1..5"),
    ];
    assert_formats(Decimal, TextFormat::default(), &decimals);
    let floats = [("1500", "1.5e3|1 500|1500,0"), ("-Infinity", "-inf"), ("5e-324", "5e-324"), ("!", "1e309|1e-400")];
    assert_formats(Float, TextFormat::default(), &floats);
}

#[test]
fn settings_decide_what_is_ambiguous_and_refuse_what_contradicts_them() {
    let plausible = TextFormat { decimal_comma_plausible: true, ..TextFormat::default() };
    assert_formats(Decimal, plausible.clone(), &[("?", "1.234|1,234"), ("0.234", "0.234"), ("1.23", "1.23|1,23")]);
    assert_formats(Float, plausible.clone(), &[("?", "1.234")]);
    let json_number = Converter::new(Decimal, plausible).unwrap().parse_json_number("1.234", &mut Heap::default());
    assert!(matches!(json_number, Ok(Value::Decimal(number)) if number.to_string() == "1.234"));

    for kind in [Decimal, Float] {
        assert_formats(kind, separators(Some(','), None), &[("1.234", "1,234"), ("1234", "1.234"), ("!", "1.5")]);
        assert_formats(kind, separators(None, Some(',')), &[("1234", "1,234"), ("!", "12,5|1.234,5|1 234")]);
        assert_formats(kind, separators(None, Some('.')), &[("1234", "1.234"), ("!", "1.5")]);
        assert_formats(kind, separators(None, Some(' ')), &[("1.234", "1,234|1.234"), ("1234", "1\u{a0}234")]);
    }
    let implied = TextFormat { implied_decimals: Some(2), ..TextFormat::default() };
    assert_formats(Decimal, implied, &[("12.50", "0001250|+1250"), ("-0.05", "5-|-5"), ("!", "12.50|12.|1e3")]);
}

#[test]
fn a_field_with_decimal_commas_has_no_ambiguous_points() {
    for kind in [Decimal, Float] {
        let outcomes = |texts: &str| {
            let converter = Converter::plain(kind);
            texts.split(' ').map(|text| outcome(&converter, text)).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(outcomes("12,5 7,25 0.125 1.5 -1.234"), "12.5 7.25 0.125 1.5 ?");
        assert_eq!(outcomes("1.234 5.678 a,b 1,234.5 12,5"), "1.234 5.678 ! 1234.5 ?");
        assert_eq!(outcomes("1.234.567 1.234"), "1234567 ?");
    }
}

#[test]
fn a_dash_after_the_decimal_separator_is_no_sign() {
    for kind in [Int, Decimal, Float] {
        let cases = [
            ("12", "12,-|12.-|12,--|12,\u{2013}|12, -"),
            ("1234", "1.234,-|1'234.-"),
            ("-12", "-12,-|12-"),
            ("!", ",-"),
        ];
        assert_formats(kind, TextFormat::default(), &cases);
        assert_formats(kind, separators(Some(','), None), &[("12", "12,-"), ("1234", "1.234,-"), ("!", "12.-")]);
    }
    assert_formats(Decimal, separators(Some(','), None), &[("-12.50", "12,50-")]);
}

fn remedy(kind: FieldType, text: &str) -> Text {
    Converter::plain(kind).parse(text, &mut Heap::default()).unwrap_err().remedy.clone().unwrap()
}

#[test]
fn a_suggested_format_reads_the_value() {
    for (text, expected) in [
        ("02-JAN-27", "2027-01-02T00:00:00"),
        ("02JAN27", "2027-01-02T00:00:00"),
        ("January 2, 27", "2027-01-02T00:00:00"),
        ("Sat 2 Jan 27 17:30", "2027-01-02T17:30:00"),
        ("02/01/27 5:30:01 PM", "2027-01-02T17:30:01"),
        ("02.01.2027", "2027-01-02T00:00:00"),
        ("020127", "2027-01-02T00:00:00"),
    ] {
        let remedy = remedy(Timestamp, text);
        assert_formats(Timestamp, pattern(remedy.split('"').nth(1).unwrap()), &[(expected, text)]);
    }
}

#[test]
fn an_amount_with_a_currency_sign_says_how_to_strip_it() {
    assert!(remedy(Decimal, "12,50 €").contains("replace('€', '')"));
    assert!(remedy(Int, "-$1,000").contains("replace('$', '')"));
}

#[test]
fn text_stays_as_ambiguous_in_another_heap_as_it_was() {
    let (mut heap, mut other) = (Heap::default(), Heap::default());
    heap.expect_decimal_commas();
    let texts =
        [heap.new_text("1.250"), heap.with_decimal_points(|heap| heap.new_text("1.250")), heap.new_text("1.250")];
    let copies = texts.map(|text| other.import(text, &heap));
    let refusals = |texts: [Value; 3], heap: &Heap| {
        texts.map(|text| matches!(text, Value::Text(span) if refuse_ambiguous_point(span, heap).is_err()))
    };
    assert_eq!([refusals(texts, &heap), refusals(copies, &other)], [[true, false, true]; 2]);
    heap.clear();
    assert!(refuse_ambiguous_point(heap.store("1.250"), &heap).is_ok());
}

#[test]
fn bools_are_read_in_any_case() {
    let cases = [("true", "TRUE|t|Yes|y|1| On"), ("false", "False|F|no|N|0|off"), ("!", "2|maybe")];
    assert_formats(Bool, TextFormat::default(), &cases);
}

#[test]
fn dates_and_times_with_one_reading_are_read_whole() {
    let dates = [
        ("2027-03-04", "2027-03-04|2027/3/4|2027.03.04|20270304|4 Mar 2027|March 4, 2027|04-MAR-2027|04MAR2027"),
        ("2027-03-04", "Thursday, March 4th, 2027|2027-03-04 00:00:00.000|2027-03-04T00:00:00Z|4 Mar 2027 12:00 AM"),
        ("2027-03-25", "25/03/2027|25.03.2027|3/25/2027|25-3-2027|25. March 2027"),
        ("2027-01-01", "01/01/2027"),
        ("?", "01/02/2027|1.2.2027|25/03/27|04-MAR-27|270304|25032027"),
        ("!", "2027-03-04 17:30|2027-02-30|31/31/2027|2027-25-03|0000-00-00|46450|Mon 4 Mar 2027|2027-03|2027-03-045"),
    ];
    assert_formats(Date, TextFormat::default(), &dates);
    let timestamps = [
        ("2027-03-04T17:30:00", "2027-03-04 17:30|4 Mar 2027, 5:30\u{202f}PM|20270304T173000|20270304173000"),
        ("2027-03-04T00:00:00", "2027-03-04|2027-03-04 12:00:00 am"),
        (
            "2027-03-04T17:30:00Z",
            "2027-03-04t17:30z|2027-03-04 17:30:00 UTC|2027-03-04 18:30+01|2027-03-04 23:00 +0530",
        ),
        ("2027-03-04T17:30:00Z", "Thu, 04 Mar 2027 17:30:00 GMT|2027-03-04T18:30+01:00[Europe/Oslo]"),
        ("2027-03-04T17:30:00Z", "2027-03-04 12:30 America/New_York|2027-03-04 12:30:00-05:00"),
        ("2027-03-04T05:06:07.012345678", "2027-03-04T05:06:07.012345678|2027-03-04 5:06:07,0123456780"),
        ("?", "01/02/2027 10:00|2027-03-04 17:30 CST"),
        ("!", "2027-06-30 23:59:60|2027-03-04 24:00|2027-03-04 13:00 PM|2027-03-04T05:06:07.0123456789"),
        ("!", "2027-03-04 17|2027-03-04 17:3|2027-03-04 17:30+25|2027-03-04 17:30 x|2027-03-04 17:30:"),
    ];
    assert_formats(Timestamp, TextFormat::default(), &timestamps);
}

#[test]
fn a_format_neither_cuts_nor_guesses() {
    assert_formats(Date, pattern("%d/%m/%Y"), &[("2027-02-01", "01/02/2027|1/2/2027"), ("!", "01/02/27|30/02/2027")]);
    assert_formats(Date, pattern("%d/%m/%Y"), &[("!", "01/02/2027 17:30|2027-02-01|01/02/20271")]);
    assert_formats(Date, pattern("%y%m%d"), &[("2068-03-04", "680304"), ("1969-03-04", "690304"), ("!", "27111")]);
    assert_formats(Date, pattern("%Y%j"), &[("2027-02-01", "2027032")]);
    assert_formats(Date, pattern("%d.%m.%Y %H:%M"), &[("2027-02-01", "01.02.2027 00:00"), ("!", "01.02.2027 17:30")]);
    let cases = [("1960-02-01T22:59:59Z", "1 Feb 1960 11:59:59 PM +0100"), ("!", "1 Feb 1960 11:59:60 PM +0100")];
    assert_formats(Timestamp, pattern("%e %b %Y %I:%M:%S %p %z"), &cases);
    assert_formats(Timestamp, pattern("%s"), &[("1970-01-02T00:00:00Z", "86400")]);
    assert_formats(Timestamp, pattern("%F %R CET"), &[("2027-03-04T17:30:00", "2027-03-04 17:30 CET")]);

    for format in ["dd/MM/yyyy", "%d/%m", "%d/%M/%Y", "%F %I:%M", "%F %H:%m", "%F %"] {
        assert!(Converter::new(Timestamp, pattern(format)).is_err(), "{format}");
    }
    assert!(Converter::new(Int, pattern("%F")).is_err());
    assert!(Converter::new(Decimal, separators(Some(','), Some(','))).is_err());
}

#[test]
fn json_keeps_every_digit_and_refuses_what_it_would_lose() {
    let rewrite = |text: &str| {
        let (mut heap, mut out) = (Heap::default(), Text::new());
        read_json(text, &mut heap).map(|value| write_json(value, &heap, &mut out)).map(|()| out)
    };
    let document = r#"{"a":[1,0.10,123456789012345678901234567890,1e400,null,true],"é\"":{"":"\n\u0001\\"},"b":{}}"#;
    assert_eq!(rewrite(document).unwrap(), document);
    assert_eq!(rewrite(" [ 1e2 ,\n\"\\u00e5\" ] ").unwrap(), r#"[100,"å"]"#);
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert!(rewrite(&nested(MAX_JSON_DEPTH)).is_ok());
    for bad in ["", "[1] 2", "[{]", r#"{"a":1,"\u0061":2}"#, r#""\ud800""#, &nested(MAX_JSON_DEPTH + 1)] {
        assert!(rewrite(bad).unwrap_err().is_within(&ErrorClass::PARSE_VALUE), "{bad}");
    }
}

#[test]
fn the_spellings_in_the_manual_give_what_it_says() {
    let (_, table) = include_str!("../../../../docs/expressions.md").split_once("| Result |\n|---|---|---|\n").unwrap();
    for row in table.lines().take_while(|line| !line.is_empty()) {
        let cells: Vec<_> = row.split('|').map(|cell| cell.trim_matches([' ', '`'])).collect();
        let expected = cells[3].replace("ambiguous", "?").replace("bad", "!");
        let kind = serde_json::from_value(cells[1].into()).unwrap();
        assert_formats(kind, TextFormat::default(), &[(&expected, &cells[2].replace("` `", "|"))]);
    }
}

fn local_times() -> impl Strategy<Value = civil::DateTime> {
    let around_5000 = |(seconds, nanos)| civil::date(5000, 1, 1).at(0, 0, 0, 0) + SignedDuration::new(seconds, nanos);
    (-157_700_000_000..157_700_000_000i64, prop_oneof![Just(0), 0..1_000_000_000]).prop_map(around_5000)
}

proptest! {
    #[test]
    fn default_formats_are_the_standard_ones_and_read_back(
        int: i64, float: f64, units in -(10i128.pow(38) - 1)..10i128.pow(38), shift in 0..127, scale in 0..=38u8,
        local in local_times(),
    ) {
        let decimal = crate::Decimal::new(units >> shift, scale);
        let instant = jiff::tz::Offset::UTC.to_timestamp(local).unwrap_or(jiff::Timestamp::MIN);
        for (kind, text) in [
            (Int, int.to_string()),
            (Decimal, decimal.to_string()),
            (Date, local.date().to_string()),
            (Timestamp, local.to_string()),
            (Timestamp, instant.to_string()),
        ] {
            prop_assert_eq!(outcome(&Converter::plain(kind), &text), text);
        }
        let written = outcome(&Converter::plain(Float), &format!("{float:e}"));
        prop_assert_eq!(written.parse::<f64>().unwrap().to_bits(), float.to_bits());
    }

    #[test]
    fn a_grouped_number_is_read_right_or_is_ambiguous(
        whole in prop_oneof![0..2_000u64, 0..2_000_000_000u64], fraction in "[0-9]{0,4}",
        (group, mark) in prop::sample::select(&[("", "."), ("", ","), (",", "."), (".", ","), (" ", ","), ("'", ".")]),
    ) {
        let digits = whole.to_string();
        let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(|group| str::from_utf8(group).unwrap()).collect();
        let with_fraction = |whole: Text, mark| if fraction.is_empty() { whole } else { whole + mark + &fraction };
        let (text, plain) = (with_fraction(groups.join(group), mark), with_fraction(digits.clone(), "."));

        let guess = TextFormat { decimal_comma_plausible: true, ..TextFormat::default() };
        let guessed = outcome(&Converter::new(Decimal, guess).unwrap(), &text);
        prop_assert!(guessed == plain || guessed == "?", "{} gave {}", text, guessed);
        let told = Converter::new(Decimal, separators(mark.parse().ok(), None)).unwrap();
        prop_assert_eq!(outcome(&told, &text), plain);
    }

    #[test]
    fn a_date_is_read_right_or_is_ambiguous_and_its_format_settles_it(
        local in local_times(),
        format in prop::sample::select(&["%d/%m/%Y", "%m/%d/%Y", "%-d.%-m.%Y", "%Y%m%d", "%B %-d, %Y", "%d-%b-%Y"]),
    ) {
        let (text, plain) = (local.strftime(format).to_string(), local.date().to_string());
        let guessed = outcome(&Converter::plain(Date), &text);
        prop_assert!(guessed == plain || guessed == "?", "{} gave {}", text, guessed);
        prop_assert_eq!(outcome(&Converter::new(Date, pattern(format)).unwrap(), &text), plain);
    }

    #[test]
    fn text_is_written_as_serde_json_would_read_it(text in "[\\x00-\\x7fé😀]{0,20}") {
        let mut json = Text::new();
        write_json_string(&text, &mut json);
        prop_assert_eq!(serde_json::from_str::<Text>(&json).unwrap(), text);
    }
}

#[test]
fn a_separator_is_stored_in_checkpoints_under_its_released_name() {
    use crate::DecimalSeparatorSeen::{Comma, Point};
    assert_eq!(serde_json::to_string(&[Point, Comma]).unwrap(), r#"["doubtfulPoint","decimalComma"]"#);
}
