//! Why text was not converted, and what to do about it.

use crate::{ErrorClass, Fault, FieldType, Reason};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Refusal {
    Malformed,
    OutOfRange,
    NotWhole,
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
                None => malformed(kind),
            },
            Self::OutOfRange => bad(match kind {
                FieldType::Int => "is out of the range of a 64-bit int",
                FieldType::Decimal => "has more than 38 digits",
                FieldType::Float => "is out of the range of a float",
                _ => "is out of the range of a timestamp",
            }),
            Self::NotWhole => bad("is not a whole number").with_remedy("To keep the fraction, use the type decimal"),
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
        fault.with_detail(text)
    }
}

fn malformed(kind: FieldType) -> Fault {
    let bad = |message| Fault::record(ErrorClass::PARSE_VALUE, message);
    let format = "If the field has a spelling of its own, give it a `format`";
    match kind {
        FieldType::Int => bad("is not an int"),
        FieldType::Decimal => bad("is not a decimal"),
        FieldType::Float => bad("is not a float"),
        FieldType::Bool => bad("is not a bool such as true, no or 1"),
        FieldType::Date => bad("is not a date").with_remedy(format),
        FieldType::Timestamp => bad("is not a timestamp").with_remedy(format),
        FieldType::Json | FieldType::String => bad("is not valid JSON"),
    }
}

/// A format with the text's punctuation, and none of its digits.
fn example_format(text: &str, first: &str, second: &str, year: &str) -> String {
    let separator = text.matches(['/', '.', '-']).next().unwrap_or_default();
    let time = ["", " %H:%M", " %H:%M:%S"][text.matches(':').count().min(2)];
    format!("{first}{separator}{second}{separator}{year}{time}")
}
