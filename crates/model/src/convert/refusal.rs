//! Why text was not converted, and what to do about it.

use super::{NULL_REMEDY, is_amount, looks_like_null, parse_infinity, time::name_directive};
use crate::{ErrorClass, Fault, FieldType, Reason};

pub(super) const CURRENCY_SIGNS: [char; 10] = ['$', '€', '£', '¥', '₹', '₩', '₽', '₺', '₪', '฿'];

const SPREADSHEET_ERRORS: [&str; 8] = ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Refusal {
    Malformed,
    OutOfRange,
    NotWhole,
    TruncatedByExponent,
    SeparatorWithImpliedDecimals,
    NoSuchDay,
    NoSuchTime,
    LeapSecond,
    TooPrecise,
    HasTimeOfDay,
    ShortYearInFormat,
    AmbiguousComma,
    AmbiguousPoint,
    MixedSeparators,
    AmbiguousOrder,
    AmbiguousYear,
    AmbiguousZone,
}

impl Refusal {
    #[cold]
    pub(super) fn fault(self, kind: FieldType, format: Option<&str>, text: &str) -> Fault {
        let bad = |message: &str| Fault::record(ErrorClass::PARSE_VALUE, message);
        // Skipping would set aside the values with two readings, such as the first twelve days of each month, and load
        // the others.
        let ambiguous =
            |message: &str, remedy: &str| bad(message).with_reason(Reason::AmbiguousInput).with_remedy(remedy);
        let fault = match self {
            Self::Malformed => match format {
                Some(format) => bad(&format!("does not match the format `{format}`")),
                None => malformed(kind, text),
            },
            Self::OutOfRange => match kind {
                FieldType::Int => bad("is out of the range of a 64-bit int"),
                FieldType::Decimal => bad("has more than 38 digits"),
                FieldType::Float => bad("is out of the range of a float"),
                _ => bad("is out of the range of a timestamp")
                    .with_remedy("If it stands for no time at all, list it in `nullIf`"),
            },
            Self::NotWhole => bad("is not a whole number").with_remedy("To keep the fraction, use the type decimal"),
            Self::TruncatedByExponent => bad(
                "has an exponent in place of its last digits, as a spreadsheet saves a long number",
            )
            .with_remedy("Export it again with all of its digits. If it is meant as written, use the type float"),
            Self::SeparatorWithImpliedDecimals => {
                bad("has its own decimal places, but the field has `impliedDecimals`")
            }
            Self::NoSuchDay => bad("is not a day of the calendar"),
            Self::NoSuchTime => bad("is not a time of day"),
            Self::LeapSecond => bad("is a leap second, which a timestamp cannot hold"),
            Self::TooPrecise => bad("has more than nine digits after the second"),
            Self::HasTimeOfDay => bad("has a time of day, which a date would lose")
                .with_remedy("Use the type timestamp; `date(item.FIELD)` in a `set` then gives its day"),
            Self::ShortYearInFormat => bad("has a year of fewer than four digits")
                .with_remedy("For years of two digits, use %y in the field's `format`"),
            Self::AmbiguousComma => ambiguous(
                "is ambiguous: its comma may mark thousands or decimals",
                r#"Give the field `groupSeparator: ","` or `decimalSeparator: ","`"#,
            ),
            Self::AmbiguousPoint => ambiguous(
                "is ambiguous: its point may mark decimals or thousands",
                r#"Give the field `decimalSeparator: "."` or `groupSeparator: "."`"#,
            ),
            Self::MixedSeparators => ambiguous(
                "is ambiguous: the field has decimal commas, and also points that were or would be read as decimal",
                "Give the field a `decimalSeparator`. If it is a comma, check the rows that are already committed",
            ),
            Self::AmbiguousOrder => {
                let example = |first, second| example_format(text, first, second, "%Y");
                let (day_first, month_first) = (example("%d", "%m"), example("%m", "%d"));
                ambiguous(
                    "is ambiguous: the day or the month may come first",
                    &format!("Give the field a `format`, such as \"{day_first}\" or \"{month_first}\""),
                )
            }
            Self::AmbiguousYear => ambiguous(
                "is ambiguous: its year has two digits",
                &format!("Give the field a `format`, such as \"{}\"", example_format(text, "%d", "%m", "%y")),
            ),
            Self::AmbiguousZone => ambiguous(
                "is ambiguous: several time zones share an abbreviation",
                "Give the field a `format` that ends in the abbreviation, and set the job's `timeZone`",
            ),
        };
        // Old systems write a missing date as `00000000`.
        let is_zero_date =
            matches!(kind, FieldType::Date | FieldType::Timestamp) && text.trim().bytes().all(|byte| byte == b'0');
        let may_be_null = looks_like_null(text) || is_zero_date && !text.trim().is_empty();
        if may_be_null { fault.with_remedy(NULL_REMEDY) } else { fault }.with_detail(text)
    }
}

fn malformed(kind: FieldType, text: &str) -> Fault {
    let bad = |message| Fault::record(ErrorClass::PARSE_VALUE, message);
    let format = "If the field has a pattern of its own, give it a `format`";
    let number = |message| match text.matches(CURRENCY_SIGNS).next().filter(|_| is_amount(text)) {
        Some(sign) => bad(message).with_remedy(format!(
            "Read it as text, and strip the currency sign in a `set`: decimal(item.FIELD.replace('{sign}', ''))"
        )),
        None => bad(message),
    };
    let is_text = matches!(kind, FieldType::Json | FieldType::String | FieldType::Bytes);
    match kind {
        _ if !is_text && SPREADSHEET_ERRORS.contains(&text.trim()) => bad("is the error of a spreadsheet's formula")
            .with_remedy("Correct the formula and export the file again, or list the error in `nullIf`"),
        FieldType::Int | FieldType::Decimal if text.trim().parse().is_ok_and(f64::is_infinite) => {
            bad("is infinite").with_remedy("Use the type float, or list it in `nullIf`")
        }
        FieldType::Date | FieldType::Timestamp if is_day_count(text.trim()) => {
            bad("is a number, as a spreadsheet counts days").with_remedy(
                "Export it formatted as a date. Or read whole days as an int, and convert them in a `set`: \
                date('1899-12-30').addDays(item.FIELD)",
            )
        }
        FieldType::Int => number("is not an int"),
        FieldType::Decimal => number("is not a decimal"),
        FieldType::Float => number("is not a float"),
        FieldType::Bool => bad("is not a bool such as true, no or 1"),
        FieldType::Date | FieldType::Timestamp if parse_infinity(text).is_some() => {
            bad("is infinite, and so has no day")
                .with_remedy("Test for it first, as in item.FIELD == 'infinity', or list it in the field's `nullIf`")
        }
        FieldType::Date => bad("is not a date").with_remedy(format),
        FieldType::Timestamp => bad("is not a timestamp").with_remedy(format),
        FieldType::Bytes => bad(crate::NOT_BYTES),
        FieldType::Json | FieldType::String => bad("is not valid JSON"),
    }
}

/// Whether text is like a day from 1954 to 2064 in a spreadsheet's count.
fn is_day_count(text: &str) -> bool {
    text.replace(',', ".").parse().is_ok_and(|days: f64| (20_000.0..60_000.0).contains(&days))
}

/// A format with the text's punctuation, and none of its digits or names. `first` and `second` are for a date whose
/// month is a number.
fn example_format(text: &str, first: &str, second: &str, year: &str) -> String {
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_alphabetic());
    let runs = || text.trim().as_bytes().chunk_by(|a, b| class(a) == class(b));
    let names_month = runs().any(|run| matches!(name_directive(run), Some("%b" | "%B")));
    let mut numbers = if names_month { vec![year, "%d"] } else { vec![year, second, first] };
    let mut format = String::new();
    for run in runs() {
        match run {
            _ if numbers.is_empty() => break,
            [b'0'..=b'9', ..] if run.len() > 4 => format.extend(numbers.drain(..).rev()),
            [b'0'..=b'9', ..] => format.extend(numbers.pop()),
            _ => format.push_str(name_directive(run).or(str::from_utf8(run).ok()).unwrap_or_default()),
        }
    }
    let has_half_days = runs().any(|run| run.eq_ignore_ascii_case(b"am") || run.eq_ignore_ascii_case(b"pm"));
    let times = if has_half_days { [" %I %p", " %I:%M %p", " %I:%M:%S %p"] } else { ["", " %H:%M", " %H:%M:%S"] };
    format + times[text.matches(':').count().min(2)]
}
