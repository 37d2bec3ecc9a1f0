//! What a `PICTURE` says of its item.

use tranche_model::Decimal;

use crate::{MAX_RECORD_BYTES, edited::Edited, entry::shown};

/// No edited number that a compiler takes is longer.
const LONGEST_NUMBER: usize = 255;

pub(crate) enum Picture {
    /// Text of so many bytes.
    Text(usize),
    Number {
        digits: Digits,
        is_signed: bool,
    },
    Edited(Digits, Edited),
}

/// Where the digits of a number stand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Digits {
    /// How many are stored.
    pub count: usize,
    /// How many places the point is to the left of the last one. Each `P` after the digits makes it one less.
    pub scale: i32,
}

impl Digits {
    /// How many digits a value has, with the zeros that `P` stands for.
    pub(crate) fn precision(self) -> usize {
        let places = self.scale.unsigned_abs() as usize;
        if self.scale < 0 { self.count + places } else { self.count.max(places) }
    }
}

impl Picture {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let problem = |what: &str| format!("the picture `{}` {what}", shown(text));
        let runs = runs(text).ok_or_else(|| problem("is not valid"))?;
        let length = runs.iter().fold(0, |sum: usize, &(_, count)| sum.saturating_add(count));
        let has_only = |symbols: &[u8]| runs.iter().all(|(symbol, _)| symbols.contains(symbol));
        if runs.iter().any(|(symbol, _)| b"NGUE1".contains(symbol)) {
            return Err(problem("is not supported"));
        }
        if length > MAX_RECORD_BYTES {
            return Err(problem(&format!("is longer than a record's limit of {} MiB", MAX_RECORD_BYTES >> 20)));
        }
        if runs.iter().any(|(symbol, _)| b"XA".contains(symbol)) {
            return has_only(b"XA9B0/").then_some(Self::Text(length)).ok_or_else(|| problem("is not valid"));
        }
        let too_long = || problem(&format!("has more digits than the limit of {}", Decimal::MAX_DIGITS));
        if length > LONGEST_NUMBER {
            return Err(too_long());
        }
        let symbols: Vec<_> = runs.iter().flat_map(|&(symbol, count)| std::iter::repeat_n(symbol, count)).collect();
        let (symbols, is_signed) = symbols.strip_prefix(b"S").map_or((&symbols[..], false), |rest| (rest, true));
        let picture = match has_only(b"S9VP") {
            true => digits(symbols).map(|digits| (digits, Self::Number { digits, is_signed })),
            false => Edited::parse(symbols, is_signed).map(|(digits, edited)| (digits, Self::Edited(digits, edited))),
        };
        match picture.ok_or_else(|| problem("is not valid"))? {
            (digits, _) if digits.precision() > Decimal::MAX_DIGITS.into() => Err(too_long()),
            (_, picture) => Ok(picture),
        }
    }
}

/// Each symbol, and how often it comes.
fn runs(mut text: &str) -> Option<Vec<(u8, usize)>> {
    let mut runs = Vec::new();
    while let Some((symbol, rest)) = text.split_at_checked(1) {
        let (count, rest) = rest.strip_prefix('(').map_or(Some(("1", rest)), |rest| rest.split_once(')'))?;
        let is_number = !count.trim_start_matches('0').is_empty() && count.bytes().all(|byte| byte.is_ascii_digit());
        runs.push((symbol.as_bytes()[0], is_number.then(|| count.parse().unwrap_or(usize::MAX))?));
        text = rest;
    }
    (text.is_empty() && !runs.is_empty()).then_some(runs)
}

/// The digits of a picture of only `9`, `V` and `P`.
pub(crate) fn digits(symbols: &[u8]) -> Option<Digits> {
    let count = symbols.iter().filter(|&&symbol| symbol == b'9').count();
    let lengths: Vec<_> = symbols.chunk_by(u8::eq).map(|run| (run[0], run.len() as i32)).collect();
    let scale = match lengths[..] {
        [(b'9', _)] | [(b'9', _), (b'V', 1)] => 0,
        [(b'9', _), (b'V', 1), (b'9', places)] | [(b'V', 1), (b'9', places)] => places,
        [(b'P', zeros), (b'9', places)] | [(b'V', 1), (b'P', zeros), (b'9', places)] => zeros + places,
        [(b'9', _), (b'P', zeros)] | [(b'9', _), (b'P', zeros), (b'V', 1)] => -zeros,
        _ => return None,
    };
    Some(Digits { count, scale })
}
