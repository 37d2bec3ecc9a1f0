//! Exact decimal numbers.

mod json;
#[cfg(test)]
mod tests;
pub(crate) mod wide;

use std::{
    cmp::Ordering,
    fmt,
    hash::{Hash, Hasher},
    ops::Neg,
    str::FromStr,
};

use ethnum::I256;
use wide::{exact_quotient, widen};

use crate::{Fault, convert::plain_decimal};

/// An exact decimal of up to 38 digits. Arithmetic that would round or overflow gives `None`. Decimals compare by
/// value, so 1.5 equals 1.50.
#[derive(Clone, Copy, Debug, Default)]
// Without this, the alignment of `i128` would make every `Value` twice as large.
#[repr(Rust, packed(4))]
pub struct Decimal {
    units: i128,
    scale: u8,
}

const POWERS_OF_TEN: [i128; 39] = {
    let mut powers = [1; 39];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};
const UNITS_LIMIT: i128 = POWERS_OF_TEN[Decimal::MAX_DIGITS as usize];

impl Decimal {
    /// The most digits that a decimal holds.
    pub const MAX_DIGITS: u8 = 38;

    /// `units` ÷ 10^`scale`. Both must be within [`Decimal::MAX_DIGITS`].
    #[inline]
    pub fn new(units: i128, scale: u8) -> Self {
        Self { units, scale }
    }

    /// `units` ÷ 10^`scale`, if that fits. Zeros after the point are dropped only to make it fit.
    pub(crate) fn narrow(mut units: I256, mut scale: u8) -> Option<Self> {
        while scale > Self::MAX_DIGITS || units >= UNITS_LIMIT || units <= -UNITS_LIMIT {
            if scale == 0 || units % 10 != 0 {
                return None;
            }
            (units, scale) = (units / 10, scale - 1);
        }
        Some(Self::new(units.as_i128(), scale))
    }

    /// The digits, without the point.
    #[inline]
    pub fn units(self) -> i128 {
        self.units
    }

    /// How many digits follow the point.
    #[inline]
    pub fn scale(self) -> u8 {
        self.scale
    }

    /// The units at a scale no smaller than its own, where that is one cheap multiplication that leaves room for a sum.
    #[inline]
    fn small_units_at(self, scale: u8) -> Option<i128> {
        let power = *POWERS_OF_TEN[..19].get(usize::from(scale - self.scale))? as i64;
        Some(i128::from(i64::try_from(self.units).ok()?) * i128::from(power))
    }

    fn wide_units_at(self, scale: u8) -> Option<I256> {
        widen(self.units, scale - self.scale)
    }

    /// The same number with `scale` places, if that is exact.
    #[inline]
    pub fn rescale(self, scale: u8) -> Option<Self> {
        if scale == self.scale {
            return Some(self);
        }
        let power = *POWERS_OF_TEN.get(usize::from(scale.abs_diff(self.scale)))?;
        let units = match scale > self.scale {
            true => self.small_units_at(scale).or_else(|| self.units.checked_mul(power))?,
            false => (self.units % power == 0).then(|| self.units / power)?,
        };
        (scale <= Self::MAX_DIGITS && units.unsigned_abs() < UNITS_LIMIT as u128).then_some(Self { units, scale })
    }

    /// The same number without trailing zeros after the point.
    pub fn normalize(mut self) -> Self {
        while self.scale > 0 && self.units % 10 == 0 {
            self = Self::new(self.units / 10, self.scale - 1);
        }
        self
    }

    /// The same number as an integer, if it is one that fits.
    pub fn to_i64(self) -> Option<i64> {
        self.rescale(0)?.units.try_into().ok()
    }

    /// The nearest float.
    pub fn to_f64(self) -> f64 {
        // Both operands are then exact, so the one division rounds correctly.
        if self.units().unsigned_abs() < 1 << 53 && self.scale <= 22 {
            return self.units as f64 / POWERS_OF_TEN[usize::from(self.scale)] as f64;
        }
        self.to_string().parse().expect("a decimal's format is also a float's")
    }

    /// The shortest decimal that reads back as this float, if there is one that fits.
    pub fn from_f64(float: f64) -> Option<Self> {
        format!("{float:e}").parse().ok()
    }

    /// The exact sum.
    #[inline]
    pub fn checked_add(self, other: Self) -> Option<Self> {
        let scale = self.scale.max(other.scale);
        match (self.small_units_at(scale), other.small_units_at(scale)) {
            (Some(left), Some(right)) => Some(Self::new(left + right, scale)),
            _ => Self::narrow(self.wide_units_at(scale)?.checked_add(other.wide_units_at(scale)?)?, scale),
        }
    }

    /// The exact difference.
    #[inline]
    pub fn checked_sub(self, other: Self) -> Option<Self> {
        self.checked_add(-other)
    }

    /// The exact product.
    #[inline]
    pub fn checked_mul(self, other: Self) -> Option<Self> {
        let scale = self.scale.checked_add(other.scale)?;
        match (i64::try_from(self.units), i64::try_from(other.units)) {
            (Ok(left), Ok(right)) if scale <= Self::MAX_DIGITS => {
                Some(Self::new(i128::from(left) * i128::from(right), scale))
            }
            _ => Self::narrow(I256::from(self.units) * I256::from(other.units), scale),
        }
    }

    /// The exact quotient, with at least as many places as the dividend has more than the divisor.
    pub fn checked_div(self, other: Self) -> Option<Self> {
        let dividend = widen(self.units, other.scale.saturating_sub(self.scale))?;
        exact_quotient(dividend, other.units.into(), self.scale.saturating_sub(other.scale))
    }

    /// The remainder, which has the sign of the dividend.
    pub fn checked_rem(self, other: Self) -> Option<Self> {
        let scale = self.scale.max(other.scale);
        Self::narrow(self.wide_units_at(scale)?.checked_rem(other.wide_units_at(scale)?)?, scale)
    }

    /// The nearest number with `places` places. A half goes away from zero, as in PostgreSQL.
    pub fn round(self, places: u8) -> Option<Self> {
        if places >= self.scale {
            return Some(self.rescale(places).unwrap_or(self));
        }
        let power = *POWERS_OF_TEN.get(usize::from(self.scale - places))?;
        let away = (self.units % power).abs() >= power / 2;
        Some(Self::new(self.units / power + i128::from(away) * self.units().signum(), places))
    }

    /// Appends its digits, with as many places as its scale.
    pub fn write(self, out: &mut String) {
        let (mut buffer, scale, magnitude) =
            (itoa::Buffer::new(), usize::from(self.scale), self.units().unsigned_abs());
        let digits = match u64::try_from(magnitude) {
            Ok(small) => buffer.format(small),
            Err(_) => buffer.format(magnitude),
        };
        if self.units() < 0 {
            out.push('-');
        }
        let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale));
        out.push_str(if whole.is_empty() { "0" } else { whole });
        if scale > 0 {
            out.push('.');
            out.extend(std::iter::repeat_n('0', scale - fraction.len()));
            out.push_str(fraction);
        }
    }
}

impl Ord for Decimal {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        let scale = self.scale.max(other.scale);
        match (self.small_units_at(scale), other.small_units_at(scale)) {
            (Some(left), Some(right)) => left.cmp(&right),
            _ => self.wide_units_at(scale).cmp(&other.wide_units_at(scale)),
        }
    }
}

impl PartialOrd for Decimal {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Decimal {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Decimal {}

impl Hash for Decimal {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let normal = self.normalize();
        (normal.units(), normal.scale()).hash(state);
    }
}

impl Neg for Decimal {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        Self::new(-self.units, self.scale)
    }
}

impl From<i64> for Decimal {
    #[inline]
    fn from(whole: i64) -> Self {
        Self::new(whole.into(), 0)
    }
}

impl FromStr for Decimal {
    type Err = Fault;

    /// Reads a number in which a point is always the decimal separator.
    fn from_str(text: &str) -> Result<Self, Fault> {
        plain_decimal(text)
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::new();
        self.write(&mut text);
        f.pad(&text)
    }
}
