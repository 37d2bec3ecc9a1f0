//! Dates and times in a `strftime` format, with the checks that jiff's lenient parser leaves out.

use std::{collections::HashSet, sync::Arc};

use jiff::{
    civil,
    fmt::strtime::{self, BrokenDownTime},
    tz::{Offset, TimeZone},
};

use super::{ParsedTime, Refusal, time};
use crate::{Fault, Result};

/// A checked `format`.
#[derive(Clone, Debug)]
pub(super) struct Pattern {
    format: Arc<str>,
    /// What each byte is, where the format has only numbers of a fixed width.
    layout: Option<Arc<[Cell]>>,
}

#[derive(Clone, Copy, Debug)]
enum Cell {
    Literal(u8),
    /// A digit of the part at this index of [`PARTS`].
    Digit(usize),
}

const PARTS: &[u8; 7] = b"YymdHMS";

impl Pattern {
    pub(super) fn new(format: &str) -> Result<Self> {
        let format = format.trim();
        if let Some(part) = repeated_part(format) {
            return Err(Fault::invalid_spec(format!("the format `{format}` reads %{part} twice"))
                .with_remedy("%m is the month, and %M the minute"));
        }
        let pattern = Self { format: format.into(), layout: layout(format).map(Arc::from) };
        let sample = civil::date(2027, 11, 23).at(17, 0, 0, 0);
        let zoned = sample.to_zoned(TimeZone::get("Europe/London").expect("zones are built in")).expect("it exists");
        match strtime::format(format, &zoned).ok().and_then(|text| pattern.parse(&text).ok()) {
            Some(moment) if moment.local == sample || moment.local == sample.start_of_day() => Ok(pattern),
            _ => Err(Fault::invalid_spec(format!("the format `{format}` cannot read a date")).with_remedy(
                "Write it as for strftime, with a year, a month and a day, and with %p if it has %I: \"%d/%m/%Y %H:%M\"",
            )),
        }
    }

    pub(super) fn as_str(&self) -> &str {
        &self.format
    }

    pub(super) fn parse(&self, text: &str) -> Result<ParsedTime, Refusal> {
        if let Some(layout) = &self.layout {
            if let Some([year, short_year, month, day, hour, minute, second]) = read_layout(layout, text.as_bytes()) {
                let century = short_year.map(|year| year + if year < 69 { 2000 } else { 1900 });
                let date = time::date(year.or(century).unwrap_or(0), month.unwrap_or(0), day.unwrap_or(0));
                let time = time::time(hour.unwrap_or(0), minute.unwrap_or(0), second.unwrap_or(0), 0)?;
                return Ok(ParsedTime { local: date.ok_or(Refusal::NoSuchDay)?.to_datetime(time), offset: None });
            }
            // With nothing between its numbers, `2027111` could be in January or in November.
            if layout.windows(2).any(|pair| matches!(pair, [Cell::Digit(one), Cell::Digit(other)] if one != other)) {
                return Err(Refusal::Malformed);
            }
        }
        self.parse_leniently(text)
    }

    fn parse_leniently(&self, text: &str) -> Result<ParsedTime, Refusal> {
        let parsed = BrokenDownTime::parse(&*self.format, text).map_err(|_| Refusal::Malformed)?;
        if let Some(instant) = parsed.timestamp() {
            return Ok(ParsedTime { local: Offset::UTC.to_datetime(instant), offset: Some(Offset::UTC) });
        }
        let local = parsed.to_datetime().map_err(|_| Refusal::NoSuchDay)?;
        // jiff's %Y reads `27` as a year of the first century.
        if local.year() < 1000 && !text.contains(&format!("{:04}", local.year())) {
            return Err(Refusal::ShortYearInFormat);
        }
        if local.second() == 59 && self.has_leap_second(text) {
            return Err(Refusal::LeapSecond);
        }
        let offset = match (parsed.offset(), parsed.iana_time_zone()) {
            (None, Some(zone)) => Some(time::zone_offset(zone, local)?),
            (offset, _) => offset,
        };
        Ok(ParsedTime { local, offset })
    }

    /// jiff reads second 60 as 59. If it did, changing one `60` changes the second.
    fn has_leap_second(&self, text: &str) -> bool {
        text.match_indices("60").any(|(at, _)| {
            let changed = format!("{}58{}", &text[..at], &text[at + 2..]);
            BrokenDownTime::parse(&*self.format, changed).is_ok_and(|parsed| parsed.second() == Some(58))
        })
    }
}

/// jiff lets the later one win, so `%F %H:%m` would take the minutes for the month.
fn repeated_part(format: &str) -> Option<char> {
    let mut seen = HashSet::new();
    let format = format.replace("%%", "");
    let directives = format.split('%').skip(1).filter_map(|rest| rest.chars().find(char::is_ascii_alphabetic));
    let parts = directives.flat_map(|directive| match directive {
        'F' | 'D' => vec!['Y', 'm', 'd'],
        'T' => vec!['H', 'M', 'S'],
        'R' => vec!['H', 'M'],
        'b' | 'B' | 'h' => vec!['m'],
        'e' => vec!['d'],
        other => vec![other],
    });
    parts.filter(|&part| PARTS.contains(&(part as u8))).find(|&part| !seen.insert(part))
}

fn layout(format: &str) -> Option<Vec<Cell>> {
    let (mut cells, mut bytes, mut seen) = (Vec::new(), format.bytes(), [false; PARTS.len()]);
    while let Some(byte) = bytes.next() {
        if byte != b'%' {
            cells.push(Cell::Literal(byte));
            continue;
        }
        let letter = bytes.next()?;
        let part = PARTS.iter().position(|&known| known == letter).filter(|&part| !seen[part])?;
        seen[part] = true;
        cells.extend(std::iter::repeat_n(Cell::Digit(part), if letter == b'Y' { 4 } else { 2 }));
    }
    Some(cells)
}

fn read_layout(layout: &[Cell], text: &[u8]) -> Option<[Option<i32>; PARTS.len()]> {
    let mut parts = [None; PARTS.len()];
    for (&cell, &byte) in layout.iter().zip(text) {
        match cell {
            Cell::Digit(part) if byte.is_ascii_digit() => {
                parts[part] = Some(parts[part].unwrap_or(0) * 10 + i32::from(byte - b'0'));
            }
            Cell::Literal(literal) if literal == byte => {}
            _ => return None,
        }
    }
    (layout.len() == text.len()).then_some(parts)
}
