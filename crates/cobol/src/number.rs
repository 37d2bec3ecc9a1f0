//! The ways in which COBOL stores a number. Each gives its digits as a whole number, or says what is wrong.

use tranche_model::{Decimal, Value};

use crate::{entry::Sign, picture::Digits};

pub(crate) type Units = Result<i128, &'static str>;

pub(crate) const WRONG_DIGIT: &str = "a digit is wrong";
pub(crate) const TOO_LARGE: &str = "it is too large for its picture";
const WRONG_SIGN: &str = "the sign is wrong";
/// So many digits always fit 64 bits.
pub(crate) const INT_DIGITS: usize = 18;

/// An int if the picture has no fraction and fits one, or else a decimal.
#[inline]
pub(crate) fn value(units: i128, digits: Digits) -> Option<Value> {
    let units = if digits.scale < 0 { units.checked_mul(10_i128.pow(digits.scale.unsigned_abs()))? } else { units };
    match i64::try_from(units) {
        Ok(int) if digits.scale <= 0 && digits.precision() <= INT_DIGITS => Some(Value::Int(int)),
        _ => (units.unsigned_abs() < const { 10_u128.pow(Decimal::MAX_DIGITS as u32) })
            .then(|| Value::Decimal(Decimal::new(units, digits.scale.max(0) as u8))),
    }
}

/// One digit a byte. `sign` is `None` if the picture has none.
#[inline]
pub(crate) fn zoned(bytes: &[u8], sign: Option<Sign>, is_ebcdic: bool) -> Units {
    let zero = if is_ebcdic { 0xf0 } else { b'0' };
    let append = |units: i128, digits: &[u8]| {
        digits.iter().try_fold(units, |units, byte| match byte.wrapping_sub(zero) {
            digit @ ..=9 => Ok(units * 10 + i128::from(digit)),
            _ => Err(WRONG_DIGIT),
        })
    };
    let Some(Sign { is_leading, is_separate }) = sign else { return append(0, bytes) };
    let (&mark, rest) = if is_leading { bytes.split_first() } else { bytes.split_last() }.ok_or(WRONG_SIGN)?;
    if is_separate {
        return match (is_ebcdic, mark) {
            (true, 0x4e) | (false, b'+') => append(0, rest),
            (true, 0x60) | (false, b'-') => append(0, rest).map(|units| -units),
            _ => Err(WRONG_SIGN),
        };
    }
    let (digit, sign) = match (is_ebcdic, mark) {
        (true, 0xc0..=0xc9 | 0xf0..=0xf9) | (false, b'0'..=b'9') => (mark & 0x0f, 1),
        (true, 0xd0..=0xd9) => (mark & 0x0f, -1),
        (true, _) => return Err(WRONG_SIGN),
        (false, _) => overpunched(mark).ok_or(WRONG_SIGN)?,
    };
    let units = if is_leading { append(digit.into(), rest)? } else { append(0, rest)? * 10 + i128::from(digit) };
    Ok(units * sign)
}

/// The digit and the sign that a character stands for: as converted from EBCDIC, or as compilers for ASCII write it.
pub(crate) fn overpunched(character: u8) -> Option<(u8, i128)> {
    Some(match character {
        b'{' => (0, 1),
        b'}' => (0, -1),
        b'A'..=b'I' => (character - b'A' + 1, 1),
        b'J'..=b'R' => (character - b'J' + 1, -1),
        b'p'..=b'y' => (character - b'p', -1),
        _ => return None,
    })
}

/// Two digits a byte, and the sign in the last half. An even number of digits leaves the first half zero.
#[inline]
pub(crate) fn packed(bytes: &[u8], digits: Digits, is_signed: bool) -> Units {
    let (&last, rest) = bytes.split_last().ok_or(WRONG_SIGN)?;
    if last >> 4 > 9 || rest.iter().any(|byte| byte >> 4 > 9 || byte & 0x0f > 9) {
        return Err(WRONG_DIGIT);
    }
    let sign = match last & 0x0f {
        0xa | 0xc | 0xe | 0xf => 1,
        0xb | 0xd if is_signed => -1,
        _ => return Err(WRONG_SIGN),
    };
    if digits.count.is_multiple_of(2) && bytes[0] >> 4 != 0 {
        return Err(TOO_LARGE);
    }
    let pairs = rest.iter().fold(0, |units: i128, byte| units * 100 + i128::from((byte >> 4) * 10 + (byte & 0x0f)));
    Ok(sign * (pairs * 10 + i128::from(last >> 4)))
}

/// Up to 16 bytes as a number without a sign.
#[inline]
pub(crate) fn bits(bytes: &[u8], is_little_endian: bool) -> u128 {
    let append = |bits: u128, &byte: &u8| bits << 8 | u128::from(byte);
    if is_little_endian { bytes.iter().rev().fold(0, append) } else { bytes.iter().fold(0, append) }
}

/// The number whose two's complement in so many bytes these bits are.
#[inline]
pub(crate) fn signed(bits: u128, bytes: usize) -> i128 {
    let unused = 128 - 8 * bytes;
    (bits << unused).cast_signed() >> unused
}

/// A float of 4 or 8 bytes in IEEE 754.
pub(crate) fn ieee_float(bits: u64, bytes: usize) -> f64 {
    if bytes == 4 { widen(f32::from_bits(bits as u32)) } else { f64::from_bits(bits) }
}

/// The float with the same shortest digits: 0.1 and not 0.10000000149.
fn widen(short: f32) -> f64 {
    short.to_string().parse().unwrap_or(short.into())
}

/// A float of 4 or 8 bytes in IBM's form: a sign, a power of 16 in seven bits, and a fraction.
pub(crate) fn ibm_float(bits: u64, bytes: usize) -> f64 {
    let bits = bits << (64 - 8 * bytes);
    let (exponent, fraction) = ((bits >> 56 & 0x7f) as i32 - 64, bits << 8);
    let size = fraction as f64 * 2_f64.powi(4 * exponent - 64);
    let size = if bytes == 4 && f64::from(size as f32) == size { widen(size as f32) } else { size };
    if bits >> 63 == 1 { -size } else { size }
}

/// Whether a mainframe could have made this float, in which the fraction is zero or its first digit is not.
pub(crate) fn may_be_ibm_float(bytes: &[u8]) -> bool {
    bytes[1] >> 4 != 0 || bytes[1..].iter().all(|&byte| byte == 0)
}
