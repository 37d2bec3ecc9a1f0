//! What a number in a cell means. Only its format tells a date from an amount.

use std::{collections::HashMap, fmt::Write};

use jiff::{
    Span,
    civil::{Date, date},
};
use tranche_model::Result;

use crate::{Kind, past_limit, push_within};

pub(crate) const DAY_MILLISECONDS: i64 = 86_400_000;
/// The day 0 of all dates from March 1900 on.
pub(crate) const EPOCH: Date = date(1899, 12, 30);
/// Excel counts this day as the 29th of February 1900, which never was.
pub(crate) const FALSE_LEAP_DAY: i64 = 60;
/// Excel keeps so many digits of a number.
pub(crate) const DIGITS: usize = 15;
/// Excel itself allows 64,000 styles and about 250 formats.
const MAX_STYLES: usize = 1_000_000;
const MAX_FORMATS: usize = 65_536;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Format {
    #[default]
    Number,
    /// A code that is shown with leading zeros up to this width.
    Padded(u8),
    Date,
    DateTime,
    Time,
    Duration,
}

/// How a workbook counts its days.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum DateSystem {
    #[default]
    From1900,
    /// LibreOffice's, which has no false leap day and goes on before 1900.
    From1899,
    From1904,
}

/// The formats of a workbook's cells.
#[derive(Default)]
pub(crate) struct Styles {
    pub date_system: DateSystem,
    custom: HashMap<u32, Format>,
    by_style: Vec<Format>,
}

impl Styles {
    /// Formats are stored before the styles that have them.
    pub(crate) fn add_format(&mut self, id: u32, code: &str) -> Result<()> {
        if self.custom.len() == MAX_FORMATS {
            return Err(past_limit(format!("has more than {MAX_FORMATS} number formats")));
        }
        self.custom.insert(id, Format::of_code(code));
        Ok(())
    }

    pub(crate) fn add_style(&mut self, format_id: u32) -> Result<()> {
        let format = self.custom.get(&format_id).copied().unwrap_or(Format::built_in(format_id));
        push_within(&mut self.by_style, format, MAX_STYLES, "styles")
    }

    pub(crate) fn format(&self, style: usize) -> Format {
        self.by_style.get(style).copied().unwrap_or_default()
    }

    /// Appends the text of a number that has this style.
    pub(crate) fn write(&self, number: f64, style: usize, out: &mut String) -> Kind {
        let milliseconds = || (number * DAY_MILLISECONDS as f64).round() as i64;
        match self.format(style) {
            _ if !number.is_finite() => {
                out.push_str("#NUM!");
                Kind::Error
            }
            Format::Padded(width) if number.fract() == 0.0 && (0.0..1e15).contains(&number) => {
                let _ = write!(out, "{:01$}", number as u64, usize::from(width));
                Kind::Number
            }
            Format::Number | Format::Padded(_) => write_number(number, out),
            Format::Duration => write_time(milliseconds(), out),
            format => self.date_system.write(milliseconds(), format, out),
        }
    }
}

impl Format {
    fn built_in(id: u32) -> Self {
        match id {
            14..=17 | 27..=31 | 36 | 50..=54 | 57 | 58 | 71..=74 | 81 => Self::Date,
            22 | 77 => Self::DateTime,
            18..=21 | 32..=35 | 45 | 47 | 55 | 56 | 75 | 76 | 78 | 80 => Self::Time,
            46 | 79 => Self::Duration,
            _ => Self::Number,
        }
    }

    /// Of a code such as `[$-409]d "of" mmmm;@`, only the first section counts, without its literal text.
    fn of_code(code: &str) -> Self {
        let (mut rest, mut tokens) = (code.bytes().map(|byte| byte.to_ascii_lowercase()), Vec::new());
        while let Some(byte) = rest.next() {
            match byte {
                b';' => break,
                b'\\' | b'_' | b'*' => _ = rest.next(),
                b'"' => _ = rest.find(|&byte| byte == b'"'),
                b'[' => {
                    let inside: Vec<_> = rest.by_ref().take_while(|&byte| byte != b']').collect();
                    if !inside.is_empty() && inside.iter().all(|byte| b"hms".contains(byte)) {
                        return Self::Duration;
                    }
                }
                // These are the fraction of a second.
                b'0' if tokens.ends_with(b"s.") || tokens.ends_with(b"s,") => {}
                _ => tokens.push(byte),
            }
        }
        let has = |letters: &[u8]| tokens.iter().any(|token| letters.contains(token));
        let zeros = tokens.iter().filter(|&&token| token == b'0').count();
        match (has(b"dy"), has(b"hs")) {
            _ if zeros > 1 && tokens.iter().all(|token| b"0- ".contains(token)) => Self::Padded(zeros.min(255) as u8),
            _ if has(b"0#?@") || tokens.starts_with(b"general") => Self::Number,
            (true, true) => Self::DateTime,
            (true, false) => Self::Date,
            (false, true) => Self::Time,
            (false, false) if has(b"m") => Self::Date,
            (false, false) => Self::Number,
        }
    }
}

impl DateSystem {
    fn write(self, milliseconds: i64, format: Format, out: &mut String) -> Kind {
        let (days, time) = (milliseconds.div_euclid(DAY_MILLISECONDS), milliseconds.rem_euclid(DAY_MILLISECONDS));
        if days == 0 && (format == Format::Time || time > 0 && self != Self::From1904) {
            return write_time(time, out);
        }
        let after = |epoch: Date, days: i64| {
            let day = Span::new().try_days(days).and_then(|days| epoch.checked_add(days));
            day.ok().filter(|day| day.year() > 0).ok_or("#####")
        };
        // An error is what Excel shows.
        let day = match (self, days) {
            (Self::From1900, ..0) => Err("#####"),
            (Self::From1900 | Self::From1899, 0) => Err("1900-01-00"),
            (Self::From1900, 1..FALSE_LEAP_DAY) => after(EPOCH, days + 1),
            (Self::From1900, FALSE_LEAP_DAY) => Err("1900-02-29"),
            (Self::From1900 | Self::From1899, _) => after(EPOCH, days),
            (Self::From1904, _) => after(date(1904, 1, 1), days),
        };
        match day {
            Err(shown) => {
                out.push_str(shown);
                Kind::BadDate
            }
            Ok(day) if time == 0 && format == Format::Date => {
                let _ = write!(out, "{day}");
                Kind::Date
            }
            Ok(day) => {
                let _ = write!(out, "{day}T");
                write_time(time, out);
                Kind::DateTime
            }
        }
    }
}

/// The hours go on past 24.
fn write_time(milliseconds: i64, out: &mut String) -> Kind {
    let (sign, length) = (if milliseconds < 0 { "-" } else { "" }, milliseconds.unsigned_abs());
    let _ = write!(out, "{sign}{:02}:{:02}:{:02}", length / 3_600_000, length / 60_000 % 60, length / 1000 % 60);
    if length % 1000 != 0 {
        let _ = write!(out, ".{:03}", length % 1000);
    }
    Kind::Time
}

fn write_number(number: f64, out: &mut String) -> Kind {
    if number.fract() == 0.0 && number.abs() < 1e15 {
        out.push_str(itoa::Buffer::new().format(number as i64));
        return Kind::Number;
    }
    let start = out.len();
    let _ = write!(out, "{number}");
    let is_long = out.len() - start > DIGITS && significant_digits(&out[start..]) > DIGITS;
    // From the first limit on, Excel has put zeros for the digits that were typed. From the second, it cuts cents.
    if number.abs() >= 1e15 || is_long && number.abs() >= 1e13 {
        return Kind::LongNumber;
    }
    // Further digits are the noise of binary arithmetic, as in 0.1 + 0.2, and Excel never shows them.
    if is_long {
        out.truncate(start);
        let _ = write!(out, "{}", format!("{number:.*e}", DIGITS - 1).parse().unwrap_or(number));
    }
    Kind::Number
}

/// How many digits a number without an exponent has, from the first that is not zero to the last.
pub(crate) fn significant_digits(number: &str) -> usize {
    number.trim_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit).count()
}
