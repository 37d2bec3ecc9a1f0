//! Exact decimal numbers.

use std::{fmt, str::FromStr};

/// An exact decimal of up to 38 digits. Arithmetic that would round or overflow gives `None`.
#[derive(Clone, Copy, Debug, Default)]
// Without this, the alignment of `i128` would make every `Value` twice as large.
#[repr(Rust, packed(4))]
pub struct Decimal {
    units: i128,
    scale: u8,
}

impl Decimal {
    /// The most digits that a decimal holds.
    pub const MAX_DIGITS: u8 = 38;

    /// `units` ÷ 10^`scale`.
    #[inline]
    pub fn new(units: i128, scale: u8) -> Self {
        Self { units, scale }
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

    /// The same number with `scale` places, if that is exact.
    pub fn rescale(self, scale: u8) -> Option<Self> {
        let factor = 10i128.checked_pow(scale.abs_diff(self.scale).into())?;
        let units = if scale >= self.scale {
            self.units.checked_mul(factor)?
        } else {
            (self.units % factor == 0).then(|| self.units / factor)?
        };
        Some(Self { units, scale })
    }

    /// The same number without trailing zeros after the point.
    pub fn normalize(mut self) -> Self {
        while self.scale > 0 && self.units % 10 == 0 {
            self = Self::new(self.units / 10, self.scale - 1);
        }
        self
    }

    /// The exact sum.
    pub fn checked_add(self, other: Self) -> Option<Self> {
        let scale = self.scale.max(other.scale);
        Some(Self::new(self.rescale(scale)?.units.checked_add(other.rescale(scale)?.units)?, scale))
    }
}

impl From<i64> for Decimal {
    fn from(whole: i64) -> Self {
        Self::new(whole.into(), 0)
    }
}

impl FromStr for Decimal {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        Ok(Self::new(format!("{whole}{fraction}").parse()?, fraction.len() as u8))
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scale = usize::from(self.scale);
        let digits = format!("{:01$}", self.units().unsigned_abs(), scale + 1);
        let (whole, fraction) = digits.split_at(digits.len() - scale);
        write!(f, "{}{whole}{}{fraction}", if self.units() < 0 { "-" } else { "" }, if scale > 0 { "." } else { "" })
    }
}
