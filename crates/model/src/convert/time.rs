//! Dates and times that have one reading without a `format`.

use jiff::{
    civil::{Date, DateTime, Time},
    tz::{AmbiguousOffset, Offset, TimeZone},
};

use super::Refusal;
use crate::{Instant, Value};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// What a date or a timestamp's text says.
pub(super) struct ParsedTime {
    pub local: DateTime,
    pub offset: Option<Offset>,
}

impl ParsedTime {
    pub(super) fn into_date(self) -> Result<Value, Refusal> {
        (self.local.time() == Time::midnight()).then(|| Value::Date(self.local.date())).ok_or(Refusal::HasTimeOfDay)
    }

    pub(super) fn into_timestamp(self) -> Result<Value, Refusal> {
        match self.offset {
            Some(offset) => Instant::new(self.local, offset).map(Value::Timestamp).ok_or(Refusal::OutOfRange),
            None => Ok(Value::DateTime(self.local)),
        }
    }
}

/// PostgreSQL's `infinity` or `-infinity`, if the text is one. No date holds these, so they travel as this text.
pub fn parse_infinity(text: &str) -> Option<&'static str> {
    ["infinity", "-infinity"].into_iter().find(|word| word.eq_ignore_ascii_case(text.trim()))
}

/// The number that up to nine digits make.
#[inline]
pub(super) fn number(digits: &[u8]) -> Option<i32> {
    digits.iter().try_fold(0, |number, digit| digit.is_ascii_digit().then(|| number * 10 + i32::from(digit - b'0')))
}

#[inline]
pub(super) fn date(year: i32, month: i32, day: i32) -> Option<Date> {
    Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?).ok()
}

/// Each part but the last has at most two digits.
pub(super) fn time(hour: i32, minute: i32, second: i32, nanosecond: i32) -> Result<Time, Refusal> {
    let refusal = if second == 60 { Refusal::LeapSecond } else { Refusal::NoSuchTime };
    Time::new(hour as i8, minute as i8, second as i8, nanosecond).map_err(|_| refusal)
}

/// Reads `2027-03-04`.
#[inline]
pub(super) fn iso_date(text: &[u8]) -> Option<Date> {
    let [_, _, _, _, b'-', _, _, b'-', _, _] = text else { return None };
    date(number(&text[..4])?, number(&text[5..7])?, number(&text[8..])?)
}

pub(super) fn parse(text: &str) -> Result<ParsedTime, Refusal> {
    let mut cursor = Cursor(text.as_bytes());
    let date = cursor.date()?;
    if cursor.0.is_empty() {
        return Ok(ParsedTime { local: date.into(), offset: None });
    }
    let local = date.to_datetime(cursor.time()?);
    Ok(ParsedTime { local, offset: cursor.offset(local)? })
}

/// Which of the names a word of at least three letters starts, from 1.
fn name_number(word: &[u8], names: &[&str]) -> Option<i32> {
    let starts = |name: &&str| name.as_bytes().get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
    names.iter().position(starts).filter(|_| word.len() >= 3).map(|index| index as i32 + 1)
}

/// The directive of a `format` that reads this name of a month or weekday.
pub(super) fn name_directive(word: &[u8]) -> Option<&'static str> {
    let (short, full) =
        name_number(word, &MONTHS).map(|_| ("%b", "%B")).or(name_number(word, &WEEKDAYS).map(|_| ("%a", "%A")))?;
    Some(if word.len() == 3 { short } else { full })
}

/// One of the three parts of a date.
#[derive(Clone, Copy)]
enum Part {
    Short(i32),
    Year(i32),
    Month(i32),
}

/// The text that is still to be read.
#[derive(Clone, Copy)]
struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn take(&mut self, wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
        let taken;
        (taken, self.0) = self.0.split_at(self.0.iter().position(|byte| !wanted(byte)).unwrap_or(self.0.len()));
        taken
    }

    fn eat(&mut self, word: &str) -> bool {
        let found = self.0.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word.as_bytes()));
        if found {
            self.0 = &self.0[word.len()..];
        }
        found
    }

    fn skip_spaces(&mut self) {
        while self.eat(" ") || self.eat("\u{a0}") || self.eat("\u{202f}") {}
    }

    fn digits(&mut self, count: usize) -> Option<i32> {
        let number = number(self.0.get(..count)?)?;
        self.0 = &self.0[count..];
        Some(number)
    }

    fn count_digits(mut self) -> usize {
        self.take(u8::is_ascii_digit).len()
    }

    fn date(&mut self) -> Result<Date, Refusal> {
        if let Some(date) = self.0.get(..10).and_then(iso_date).filter(|_| Self(&self.0[10..]).count_digits() == 0) {
            self.0 = &self.0[10..];
            return Ok(date);
        }
        // This is how a year before the first is written out.
        if self.eat("-00") {
            let text = str::from_utf8(self.take(|&byte| byte != b'T')).map_err(|_| Refusal::Malformed)?;
            return format!("-00{text}").parse().ok().filter(|_| text.len() == 10).ok_or(Refusal::Malformed);
        }
        if matches!(self.count_digits(), 6 | 8 | 14) {
            return self.compact_date();
        }
        let mut after_weekday = *self;
        let weekday = name_number(after_weekday.take(u8::is_ascii_alphabetic), &WEEKDAYS);
        if weekday.is_some() {
            *self = after_weekday;
            self.take(|byte| b"., ".contains(byte));
        }
        let date = self.separated_date()?;
        let agrees = weekday.is_none_or(|weekday| weekday == i32::from(date.weekday().to_monday_one_offset()));
        agrees.then_some(date).ok_or(Refusal::NoSuchDay)
    }

    fn compact_date(&mut self) -> Result<Date, Refusal> {
        let has_century = self.count_digits() > 6;
        let mut pair = || self.digits(2).unwrap_or_default();
        let (a, b, c) = (pair(), pair(), pair());
        if !has_century {
            return Err(short_year(a, b, c));
        }
        let d = pair();
        let year_last = || date(c * 100 + d, b, a).or(date(c * 100 + d, a, b)).filter(|_| matches!(c, 19 | 20));
        date(a * 100 + b, c, d).ok_or_else(|| year_last().map_or(Refusal::NoSuchDay, |_| Refusal::AmbiguousOrder))
    }

    fn separated_date(&mut self) -> Result<Date, Refusal> {
        use Part::{Month, Short, Year};
        let mut parts = [Short(0); 3];
        for (index, part) in parts.iter_mut().enumerate() {
            if index > 0 {
                self.take(|byte| b"-/., ".contains(byte));
            }
            *part = self.part().ok_or(Refusal::Malformed)?;
        }
        let date = match parts {
            [Year(year), Short(month) | Month(month), Short(day)]
            | [Short(day), Month(month), Year(year)]
            | [Month(month), Short(day), Year(year)] => date(year, month, day),
            [Short(a), Short(b), Year(year)] => match (date(year, b, a), date(year, a, b)) {
                (Some(one), Some(other)) if one != other => return Err(Refusal::AmbiguousOrder),
                (one, other) => one.or(other),
            },
            [Short(a) | Month(a), Short(b), Short(c)] | [Short(a), Month(b), Short(c)] => {
                return Err(short_year(a, b, c));
            }
            _ => return Err(Refusal::Malformed),
        };
        date.ok_or(Refusal::NoSuchDay)
    }

    fn part(&mut self) -> Option<Part> {
        match self.count_digits() {
            0 => name_number(self.take(u8::is_ascii_alphabetic), &MONTHS).map(Part::Month),
            4 => self.digits(4).map(Part::Year),
            count @ (1 | 2) => {
                let number = self.digits(count)?;
                let _ordinal = self.eat("st") || self.eat("nd") || self.eat("rd") || self.eat("th");
                Some(Part::Short(number))
            }
            _ => None,
        }
    }

    fn time(&mut self) -> Result<Time, Refusal> {
        if !self.eat("T") {
            self.eat(",");
            self.skip_spaces();
        }
        let count = self.count_digits();
        let separator = match count {
            1 | 2 => ":",
            4 | 6 => "",
            _ => return Err(Refusal::Malformed),
        };
        let hour = self.digits(count.min(2)).ok_or(Refusal::Malformed)?;
        let mut next = || match self.eat(separator) {
            true => self.digits(2).map(Some).or(separator.is_empty().then_some(None)).ok_or(Refusal::Malformed),
            false => Ok(None),
        };
        let (minute, second) = (next()?, next()?);
        let nanosecond = if second.is_some() && (self.eat(".") || self.eat(",")) { self.nanoseconds()? } else { 0 };
        self.skip_spaces();
        let is_morning = !self.clone().eat("America/") && (self.eat("am") || self.eat("a.m."));
        let hour = match (is_morning, !is_morning && (self.eat("pm") || self.eat("p.m."))) {
            (false, false) => minute.map(|_| hour).ok_or(Refusal::Malformed)?,
            _ if !(1..=12).contains(&hour) => return Err(Refusal::NoSuchTime),
            (_, is_afternoon) => hour % 12 + 12 * i32::from(is_afternoon),
        };
        time(hour, minute.unwrap_or(0), second.unwrap_or(0), nanosecond)
    }

    fn nanoseconds(&mut self) -> Result<i32, Refusal> {
        let digits = self.take(u8::is_ascii_digit);
        let (kept, rest) = digits.split_at(digits.len().min(9));
        if rest.iter().any(|&digit| digit != b'0') {
            return Err(Refusal::TooPrecise);
        }
        let number = number(kept).filter(|_| !kept.is_empty()).ok_or(Refusal::Malformed)?;
        Ok(number * 10i32.pow(9 - kept.len() as u32))
    }

    /// Reads to the end of the text.
    fn offset(&mut self, local: DateTime) -> Result<Option<Offset>, Refusal> {
        self.skip_spaces();
        let is_utc = self.eat("Z") || self.eat("UTC") || self.eat("GMT");
        let offset = match self.0.first() {
            Some(b'+' | b'-') => Some(self.numeric_offset().ok_or(Refusal::Malformed)?),
            _ => is_utc.then_some(Offset::UTC),
        };
        let rest = str::from_utf8(self.0).map_err(|_| Refusal::Malformed)?;
        match offset {
            _ if rest.is_empty() => Ok(offset),
            // Java follows the offset with the zone that it came from.
            Some(_) if rest.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).is_some_and(is_zone) => {
                Ok(offset)
            }
            None if rest.contains('/') => zone_offset(rest, local).map(Some),
            None if (3..=4).contains(&rest.len()) && rest.ends_with('T') => Err(Refusal::AmbiguousZone),
            _ => Err(Refusal::Malformed),
        }
    }

    fn numeric_offset(&mut self) -> Option<Offset> {
        let sign = if self.eat("-") { -1 } else { i32::from(self.eat("+")) };
        let mut seconds = self.digits(if self.count_digits() == 1 { 1 } else { 2 }).filter(|&hours| hours < 24)? * 3600;
        for unit in [60, 1] {
            if self.eat(":") || self.count_digits() > 0 {
                seconds += self.digits(2).filter(|&count| count < 60)? * unit;
            }
        }
        Offset::from_seconds(sign * seconds).ok()
    }
}

fn is_zone(name: &str) -> bool {
    TimeZone::get(name).is_ok()
}

/// The offset of a named zone at a local time that its clocks showed exactly once.
pub(super) fn zone_offset(name: &str, local: DateTime) -> Result<Offset, Refusal> {
    let zone = TimeZone::get(name).map_err(|_| Refusal::Malformed)?;
    match zone.to_ambiguous_timestamp(local).offset() {
        AmbiguousOffset::Unambiguous { offset } => Ok(offset),
        _ => Err(Refusal::NoSuchTime),
    }
}

/// Three short numbers are ambiguous if they are a date in any order, and otherwise only wrong.
fn short_year(a: i32, b: i32, c: i32) -> Refusal {
    let date = date(2000 + a, b, c).or(date(2000 + c, b, a)).or(date(2000 + c, a, b));
    date.map_or(Refusal::Malformed, |_| Refusal::AmbiguousYear)
}
