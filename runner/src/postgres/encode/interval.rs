//! Tells from its text whether the server would round a member of a type such as `interval day` or `timetz(0)`.
//!
//! A column of such a type is checked in SQL. Inside a composite, the server rounds before any SQL can see the value.

use super::time::has_more_places;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Unit {
    Year,
    Month,
    Day,
    Hour,
    Minute,
    Second,
    PartOfSecond,
}

/// The bit that each field has in the upper half of an interval's modifier, finest first. A `timetz` has none.
const FIELDS: [(u32, Unit); 6] =
    [(12, Unit::Second), (11, Unit::Minute), (10, Unit::Hour), (3, Unit::Day), (1, Unit::Month), (2, Unit::Year)];

/// It errs on the side of refusing, as with `1.5 days` for `interval hour`.
pub(super) fn fits(text: &str, modifier: i32) -> bool {
    let places = (modifier & 0xffff).min(6) as usize;
    let finest = FIELDS.iter().find(|(bit, _)| modifier >> 16 & 1 << bit != 0).map_or(Unit::Second, |(_, unit)| *unit);
    let (finest, places) = match finest {
        Unit::Second if places == 6 => (Unit::PartOfSecond, places),
        Unit::Second => (finest, places),
        _ => (finest, 0),
    };
    !has_more_places(text, '.', places) && units(&text.trim().to_ascii_lowercase()).iter().all(|&unit| unit <= finest)
}

/// The unit of each amount that is not zero.
fn units(text: &str) -> Vec<Unit> {
    let (mut units, mut at) = (Vec::new(), 0);
    while let Some(start) = text[at..].find(|c: char| c.is_ascii_digit()).map(|offset| at + offset) {
        at = text[start..].find(|c: char| !c.is_ascii_digit() && !":.-".contains(c)).map_or(text.len(), |n| start + n);
        let (amount, word) = (&text[start..at], text[at..].trim_start());
        let is_iso_date = text.starts_with('p') && !text[..start].contains('t');
        let meanings = match amount {
            _ if amount.contains(':') => [Unit::Hour, Unit::Minute, Unit::Second],
            _ if amount.contains('-') => [Unit::Year, Unit::Month, Unit::Day],
            _ => [named(word, is_iso_date); 3],
        };
        let parts = amount.split([':', '-']).zip(meanings);
        units.extend(parts.filter(|(part, _)| part.contains(|c| matches!(c, '1'..='9'))).map(|(_, unit)| unit));
    }
    units
}

/// An amount without a word is in the type's own unit, which always fits.
fn named(word: &str, is_iso_date: bool) -> Unit {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| word.starts_with(prefix));
    match () {
        _ if starts(&["us", "ms", "micro", "milli"]) => Unit::PartOfSecond,
        _ if starts(&["mil", "dec"]) => Unit::Year,
        _ if starts(&["mon"]) || is_iso_date && starts(&["m"]) => Unit::Month,
        _ if starts(&["d", "w"]) => Unit::Day,
        _ if starts(&["h"]) => Unit::Hour,
        _ if starts(&["m"]) => Unit::Minute,
        _ if starts(&["s"]) => Unit::Second,
        _ => Unit::Year,
    }
}
