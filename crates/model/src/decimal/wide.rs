//! Integers of 256 bits, which hold the product of any two decimals. Most operands are small, and then the processor's
//! own instructions are many times faster.

use ethnum::I256;

use super::{Decimal, POWERS_OF_TEN};

#[inline]
fn small(number: I256) -> Option<i64> {
    let low = number.as_i64();
    (I256::from(low) == number).then_some(low)
}

#[inline]
pub(crate) fn product(left: I256, right: I256) -> Option<I256> {
    match (small(left), small(right)) {
        (Some(left), Some(right)) => Some((i128::from(left) * i128::from(right)).into()),
        _ => left.checked_mul(right),
    }
}

/// The quotient, cut towards zero, and the remainder.
#[inline]
pub(crate) fn divide(dividend: I256, divisor: I256) -> Option<(I256, I256)> {
    match (small(dividend), small(divisor)) {
        (Some(dividend), Some(divisor @ 1..)) => Some(((dividend / divisor).into(), (dividend % divisor).into())),
        _ => dividend.checked_div_rem(divisor),
    }
}

/// `units` × 10^`exponent`.
#[inline]
pub(crate) fn widen(units: impl Into<I256>, exponent: u8) -> Option<I256> {
    match POWERS_OF_TEN.get(usize::from(exponent)) {
        Some(&power) => product(units.into(), power.into()),
        None => units.into().checked_mul(I256::new(10).checked_pow(exponent.into())?),
    }
}

/// `dividend` ÷ `divisor` ÷ 10^`scale`, with as many more places as make it exact.
pub(crate) fn exact_quotient(mut dividend: I256, divisor: I256, mut scale: u8) -> Option<Decimal> {
    loop {
        match divide(dividend, divisor)? {
            (quotient, I256::ZERO) => return Decimal::narrow(quotient, scale),
            _ => (dividend, scale) = (widen(dividend, 1)?, scale.checked_add(1)?),
        }
    }
}
