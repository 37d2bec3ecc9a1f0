//! Numbers, in the formats that people write.

use super::{
    Refusal, TextFormat,
    decimal_comma::{DecimalSeparatorSeen, FirstSeparator},
};
use crate::{Decimal, Fault, FieldType, Result};

/// So many digits fit an `i64`, whatever they are.
const SMALL_DIGITS: usize = 18;

/// The settings of a numeric field.
#[derive(Clone, Debug, Default)]
pub(super) struct NumberFormat {
    decimal: Option<char>,
    group: Option<char>,
    implied_decimals: Option<u8>,
    /// Whether `1.234` may be more than a thousand.
    point_may_group: bool,
    pub seen: FirstSeparator,
}

/// A number taken apart. `whole` may still have its group separators.
struct Parts<'a> {
    negative: bool,
    whole: &'a str,
    fraction: &'a str,
    exponent: i64,
}

/// Reads a number in which a point is always the decimal separator.
pub(crate) fn plain_decimal(text: &str) -> Result<Decimal> {
    let format = NumberFormat::default().with_point();
    let number = format.common_decimal(text.as_bytes()).map_or_else(|| format.decimal(text), Ok);
    number.map_err(|refusal| refusal.fault(FieldType::Decimal, None, text))
}

#[inline]
fn split_minus(text: &[u8]) -> (i64, &[u8]) {
    text.strip_prefix(b"-").map_or((1, text), |digits| (-1, digits))
}

/// Reads `-123`, and leaves every other format to [`NumberFormat::int`].
#[inline]
pub(super) fn common_int(text: &[u8]) -> Option<i64> {
    let (sign, digits) = split_minus(text);
    if digits.is_empty() || digits.len() > SMALL_DIGITS {
        return None;
    }
    let push = |number: i64, digit: &u8| digit.is_ascii_digit().then(|| number * 10 + i64::from(digit - b'0'));
    Some(sign * digits.iter().try_fold(0, push)?)
}

impl NumberFormat {
    pub(super) fn new(kind: FieldType, format: &TextFormat) -> Result<Self> {
        let group = format.group_separator.map(fold_separator);
        let decimal = format.decimal_separator.map(fold_separator).or(match group {
            Some('.') => Some(','),
            Some(',') => Some('.'),
            _ => None,
        });
        let is_unfit = |mark: char| mark.is_alphanumeric() || "+-\u{2212}()".contains(mark);
        if decimal.into_iter().chain(group).any(is_unfit) {
            return Err(Fault::invalid_spec("a number's separator cannot be a letter, a digit or a sign"));
        }
        if decimal.is_some() && decimal == group {
            return Err(Fault::invalid_spec("`decimalSeparator` and `groupSeparator` must differ"));
        }
        if format.implied_decimals.is_some_and(|places| places > Decimal::MAX_DIGITS) {
            return Err(Fault::invalid_spec("`impliedDecimals` must be at most 38"));
        }
        // Whatever the file, an int written `1.000` is as likely to be a thousand as to be one.
        let is_plausible = format.decimal_comma_plausible || kind == FieldType::Int;
        let point_may_group = is_plausible && decimal.is_none() && group.is_none();
        Ok(Self {
            decimal,
            group,
            implied_decimals: format.implied_decimals,
            point_may_group,
            seen: FirstSeparator::default(),
        })
    }

    pub(super) fn with_point(&self) -> Self {
        Self { decimal: Some('.'), implied_decimals: self.implied_decimals, ..Self::default() }
    }

    /// Reads `-123.45`, and leaves every other format to [`NumberFormat::decimal`].
    #[inline]
    pub(super) fn common_decimal(&self, text: &[u8]) -> Option<Decimal> {
        let (sign, digits) = split_minus(text);
        if digits.is_empty() || digits.len() > SMALL_DIGITS {
            return None;
        }
        let (mut units, mut scale) = (0, 0);
        for (at, &byte) in digits.iter().enumerate() {
            if byte.is_ascii_digit() {
                units = units * 10 + i64::from(byte - b'0');
            } else if scale == 0 && self.is_surely_decimal_mark(digits, at) {
                scale = (digits.len() - at - 1) as u8;
            } else {
                return None;
            }
        }
        if scale > 0 && self.implied_decimals.is_some() {
            return None;
        }
        Some(Decimal::new((sign * units).into(), self.implied_decimals.unwrap_or(scale)))
    }

    #[inline]
    fn is_surely_decimal_mark(&self, digits: &[u8], at: usize) -> bool {
        let places = digits.len() - at - 1;
        let may_group = places == 3 && at <= 3 && digits[0] != b'0';
        match (self.decimal, digits[at]) {
            _ if places == 0 => false,
            (Some(mark), byte) => mark == char::from(byte),
            (None, b'.') => !may_group || (self.seen.is(DecimalSeparatorSeen::Point) && !self.point_may_group),
            (None, byte) => byte == b',' && !may_group && self.seen.is(DecimalSeparatorSeen::Comma),
        }
    }

    pub(super) fn int(&self, text: &str) -> Result<i64, Refusal> {
        let whole = self.decimal(text)?.rescale(0).ok_or(Refusal::NotWhole)?;
        whole.to_i64().ok_or(Refusal::OutOfRange)
    }

    pub(super) fn decimal(&self, text: &str) -> Result<Decimal, Refusal> {
        let parts = self.parts(text)?;
        let most = i64::from(Decimal::MAX_DIGITS);
        let written_scale = parts.fraction.len() as i64 - parts.exponent;
        // Zeros are held back until a digit follows them, since those at the end need not fit.
        let (mut units, mut length, mut zeros) = (0i128, 0, 0);
        for digit in parts.digits() {
            if digit == b'0' {
                zeros += i64::from(units != 0);
                continue;
            }
            length += zeros + 1;
            if length > most {
                return Err(Refusal::OutOfRange);
            }
            (units, zeros) = (units * 10i128.pow(zeros as u32 + 1) + i128::from(digit - b'0'), 0);
        }
        if units == 0 {
            return Ok(Decimal::new(0, written_scale.clamp(0, most) as u8));
        }
        let least_scale = written_scale - zeros;
        let scale = written_scale.min(most).min(least_scale + most - length).max(0);
        if scale < least_scale || length + scale - least_scale > most {
            return Err(Refusal::OutOfRange);
        }
        let units = units * 10i128.pow((scale - least_scale) as u32);
        Ok(Decimal::new(if parts.negative { -units } else { units }, scale as u8))
    }

    pub(super) fn float(&self, text: &str) -> Result<f64, Refusal> {
        let digits = text.trim_start_matches(['-', '+']).as_bytes();
        let point = digits.iter().position(|&byte| byte == b'.');
        let is_plain =
            self.implied_decimals.is_none() && point.is_none_or(|at| self.is_surely_decimal_mark(digits, at));
        match text.parse::<f64>() {
            Ok(float) if is_plain && float.is_normal() => return Ok(float),
            Ok(named) if !text.contains(|c: char| c.is_ascii_digit()) => return Ok(named),
            _ => {}
        }
        let parts = self.parts(text)?;
        let magnitude = match self.decimal(text) {
            Ok(number) => number.to_f64().abs(),
            Err(_) => {
                let digits: String = parts.digits().map(char::from).collect();
                let float = format!("{digits}e{}", parts.exponent - parts.fraction.len() as i64).parse::<f64>();
                float.ok().filter(|float| float.is_finite() && *float != 0.0).ok_or(Refusal::OutOfRange)?
            }
        };
        Ok(if parts.negative { -magnitude } else { magnitude })
    }

    fn parts<'a>(&self, text: &'a str) -> Result<Parts<'a>, Refusal> {
        let (negative, text) = split_sign(self.without_dash_for_fraction(text));
        let (mantissa, exponent) = match text.split_once(['e', 'E']) {
            Some((mantissa, exponent)) => (mantissa, exponent.parse::<i32>().map_err(|_| Refusal::Malformed)?),
            None => (text, 0),
        };
        let mark = self.decimal_mark(mantissa, mantissa.len() < text.len())?;
        let split = mark.and_then(|mark| mantissa.rsplit_once(|c| fold_separator(c) == mark));
        let (whole, fraction) = split.unwrap_or((mantissa, ""));
        let has_digits = !(whole.is_empty() && fraction.is_empty());
        if !(has_digits && is_digits(fraction) && self.is_well_grouped(whole, mark)) {
            return Err(Refusal::Malformed);
        }
        if self.implied_decimals.is_some() && (split.is_some() || mantissa.len() < text.len()) {
            return Err(Refusal::SeparatorWithImpliedDecimals);
        }
        if self.decimal.is_none() && self.group.is_none() {
            if mark == Some(',') || whole.contains('.') {
                self.seen.record(DecimalSeparatorSeen::Comma)?;
            } else if mantissa == text && is_first_group(whole, 3) && fraction.len() == 3 {
                self.seen.record(DecimalSeparatorSeen::Point)?;
            }
        }
        let exponent = i64::from(exponent) - i64::from(self.implied_decimals.unwrap_or(0));
        Ok(Parts { negative, whole, fraction, exponent })
    }

    /// `12,-` and `12.--` are whole amounts: the dash stands for the fraction, and is no sign.
    fn without_dash_for_fraction<'a>(&self, text: &'a str) -> &'a str {
        let rest = text.trim_end_matches(['-', '\u{2212}', '\u{2013}', '\u{2014}']).trim_end();
        if rest.ends_with(|mark: char| matches!(mark, '.' | ',') || Some(mark) == self.decimal) { rest } else { text }
    }

    /// The decimal separator: the one that is set, or else a point or comma that cannot be a group separator.
    fn decimal_mark(&self, mantissa: &str, has_exponent: bool) -> Result<Option<char>, Refusal> {
        let (None, Some(at)) = (self.decimal, mantissa.rfind(['.', ','])) else { return Ok(self.decimal) };
        let (before, mark, after) = (&mantissa[..at], char::from(mantissa.as_bytes()[at]), &mantissa[at + 1..]);
        if before.contains(mark) {
            return Ok(None);
        }
        let may_group = self.group.is_none() && !has_exponent && is_first_group(before, 3) && is_group(after, 3);
        match mark {
            ',' if may_group => Err(Refusal::AmbiguousComma),
            '.' if may_group && self.point_may_group => Err(Refusal::AmbiguousPoint),
            _ => Ok(Some(mark)),
        }
    }

    /// Groups have three digits, or two before the last one as in India. Anything else may be a misread fraction.
    fn is_well_grouped(&self, whole: &str, decimal_mark: Option<char>) -> bool {
        let Some(mark) = whole.chars().find(|c| !c.is_ascii_digit()).map(fold_separator) else { return true };
        let is_allowed = self.group.map_or(matches!(mark, '.' | ',' | ' ' | '\''), |group| group == mark);
        let has_groups_of = |size| {
            let mut groups = whole.split(|c| fold_separator(c) == mark);
            groups.next().is_some_and(|first| is_first_group(first, size))
                && groups.next_back().is_some_and(|last| is_group(last, 3))
                && groups.all(|group| is_group(group, size))
        };
        is_allowed && Some(mark) != decimal_mark && (has_groups_of(3) || (mark == ',' && has_groups_of(2)))
    }
}

impl Parts<'_> {
    fn digits(&self) -> impl Iterator<Item = u8> {
        self.whole.bytes().filter(u8::is_ascii_digit).chain(self.fraction.bytes())
    }
}

/// Whether a number is written like `1.234`.
pub(super) fn has_ambiguous_point(text: &str) -> bool {
    split_sign(text).1.split_once('.').is_some_and(|(before, after)| is_first_group(before, 3) && is_group(after, 3))
}

/// Fixed-width files pad between a sign and its digits.
fn split_sign(text: &str) -> (bool, &str) {
    const MINUS: [char; 2] = ['-', '\u{2212}'];
    let bracketed = || text.strip_prefix('(')?.strip_suffix(')');
    match text.strip_prefix(MINUS).or_else(|| text.strip_suffix(MINUS)).or_else(bracketed) {
        Some(digits) => (true, digits.trim()),
        None => (false, text.strip_prefix('+').or_else(|| text.strip_suffix('+')).unwrap_or(text).trim()),
    }
}

/// Spreadsheets write no-break spaces and curly apostrophes, which nobody can tell from the plain ones.
fn fold_separator(mark: char) -> char {
    match mark {
        '\u{a0}' | '\u{202f}' | '\u{2009}' => ' ',
        '\u{2019}' => '\'',
        other => other,
    }
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_group(text: &str, size: usize) -> bool {
    text.len() == size && is_digits(text)
}

fn is_first_group(text: &str, size: usize) -> bool {
    (1..=size).contains(&text.len()) && is_digits(text) && !text.starts_with('0')
}
