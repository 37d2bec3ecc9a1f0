//! Numbers.

use tranche_model::{Decimal, Fault, Result, Value, widen_float};

use super::{put, unfit, wrong_type};
use crate::postgres::types::{Digits, Kind, PgType, numeric_sign};

/// Every number with so many digits can be multiplied by 1,000 within a `u64`.
const SMALL: u128 = 10u128.pow(16);
/// The most that a `numeric` has on the left and on the right of its point.
const MOST_DIGITS: (i64, i64) = (131_072, 16_383);

#[inline]
pub(super) fn narrow<T: TryFrom<i64>>(to: &PgType, number: i64) -> Result<T> {
    T::try_from(number).map_err(|_| out_of_range(to, &number))
}

/// Encodes an int, a decimal or a float as any type of number.
pub(super) fn put_number(to: &PgType, value: Value, out: &mut Vec<u8>) -> Result<()> {
    let decimal = || match value {
        Value::Int(number) => Ok(number.into()),
        Value::Decimal(number) => Ok(number),
        Value::Float(number) => Decimal::from_f64(number).ok_or_else(|| out_of_range(to, &number)),
        _ => Err(wrong_type(to, value)),
    };
    let units = |places| {
        let number = decimal()?;
        if number.normalize().scale() > places {
            return Err(too_many_places(to, places.into(), &number));
        }
        number.rescale(places).and_then(|exact| exact.units().try_into().ok()).ok_or_else(|| out_of_range(to, &number))
    };
    let float = || match value {
        Value::Float(number) => Ok(number),
        _ => decimal().and_then(|number| exact_float(number).ok_or_else(|| unfit(to, "has more digits than", &number))),
    };
    match (&to.kind, value) {
        (Kind::Int2, _) => put(out, narrow::<i16>(to, units(0)?)?.to_be_bytes()),
        (Kind::Int4, _) => put(out, narrow::<i32>(to, units(0)?)?.to_be_bytes()),
        (Kind::Int8, _) => put(out, i64::to_be_bytes(units(0)?)),
        (&Kind::Money { places, .. }, _) => put(out, i64::to_be_bytes(units(places)?)),
        (Kind::Float8, _) => put(out, float()?.to_be_bytes()),
        (Kind::Float4, _) => {
            let double = float()?;
            let single = double as f32;
            if f64::from(single) != double && widen_float(single) != double && !double.is_nan() {
                return Err(unfit(to, "cannot be held exactly by", &double));
            }
            put(out, single.to_be_bytes());
        }
        (&Kind::Numeric(digits), Value::Float(number)) => match number {
            _ if number.is_finite() => put_long_decimal(to, digits, &format!("{number:e}"), out)?,
            _ if number.is_nan() => put_header(0, 0, numeric_sign::NAN, 0, out),
            _ if digits.is_some() => return Err(out_of_range(to, &number)),
            f64::INFINITY => put_header(0, 0, numeric_sign::INFINITY, 0, out),
            _ => put_header(0, 0, numeric_sign::MINUS_INFINITY, 0, out),
        },
        (&Kind::Numeric(digits), _) => put_decimal(to, digits, decimal()?, out)?,
        _ => return Err(wrong_type(to, value)),
    }
    Ok(())
}

/// The float that prints as this number, or is this number.
fn exact_float(number: Decimal) -> Option<f64> {
    let float = number.to_f64();
    let is_exact = number.units().unsigned_abs() < 10u128.pow(15)
        || Decimal::from_f64(float) == Some(number)
        || (number.scale() == 0 && float as i128 == number.units());
    is_exact.then_some(float)
}

/// A `numeric` is digits in base 10,000, with the point between two of them.
#[inline]
pub(super) fn put_decimal(to: &PgType, digits: Option<Digits>, number: Decimal, out: &mut Vec<u8>) -> Result<()> {
    let (magnitude, scale) = (number.units().unsigned_abs(), i32::from(number.scale()));
    if magnitude >= SMALL || digits.is_some_and(|digits| scale > digits.scale) {
        return put_long_decimal(to, digits, &number.to_string(), out);
    }
    if let (Some(digits), Some(log)) = (digits, (magnitude as u64).checked_ilog10())
        && log as i32 + 1 - scale > digits.precision - digits.scale
    {
        return Err(out_of_range(to, &number));
    }
    let fraction_groups = (scale + 3) / 4;
    let mut rest = magnitude as u64 * [1, 10, 100, 1000][(fraction_groups * 4 - scale) as usize];
    let (mut groups, mut first) = ([[0; 2]; 5], 5);
    while rest > 0 {
        first -= 1;
        groups[first] = ((rest % 10_000) as u16).to_be_bytes();
        rest /= 10_000;
    }
    let count = (groups.len() - first) as i32;
    put_header(count, count - fraction_groups - 1, sign(number.units() < 0), scale, out);
    groups[first..].iter().for_each(|group| out.extend_from_slice(group));
    Ok(())
}

/// Encodes a number of any length, written as in JSON.
pub(super) fn put_long_decimal(to: &PgType, digits: Option<Digits>, text: &str, out: &mut Vec<u8>) -> Result<()> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let exponent = i64::from(exponent.parse::<i32>().map_err(|_| out_of_range(to, text))?);
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let scale = (fraction.len() as i64 - exponent).max(0);
    // Each digit but the zeros, with the power of ten that it counts, from the lowest.
    let figures = (whole.trim_start_matches('-').bytes().chain(fraction.bytes()).rev())
        .zip(exponent - fraction.len() as i64..)
        .filter(|&(figure, _)| figure != b'0');
    let (Some((_, lowest)), Some((_, highest))) = (figures.clone().next(), figures.clone().last()) else {
        put_header(0, 0, numeric_sign::PLUS, scale.min(MOST_DIGITS.1) as i32, out);
        return Ok(());
    };
    let limits = digits.map_or(MOST_DIGITS, |digits| ((digits.precision - digits.scale).into(), digits.scale.into()));
    if -lowest > limits.1 {
        return Err(too_many_places(to, limits.1, text));
    }
    if highest >= limits.0 {
        return Err(out_of_range(to, text));
    }
    let weight = highest.div_euclid(4);
    let count = weight - lowest.div_euclid(4) + 1;
    put_header(count as i32, weight as i32, sign(text.starts_with('-')), scale.min(MOST_DIGITS.1) as i32, out);
    let start = out.len();
    out.resize(start + 2 * count as usize, 0);
    let (groups, _) = out[start..].as_chunks_mut::<2>();
    for (figure, power) in figures {
        let group = &mut groups[(weight - power.div_euclid(4)) as usize];
        let worth = u16::from(figure - b'0') * 10u16.pow(power.rem_euclid(4) as u32);
        *group = (u16::from_be_bytes(*group) + worth).to_be_bytes();
    }
    Ok(())
}

#[inline]
fn sign(is_negative: bool) -> u16 {
    if is_negative { numeric_sign::MINUS } else { numeric_sign::PLUS }
}

/// `weight` is the power of 10,000 that the first group counts, and `scale` the places that are shown.
#[inline]
fn put_header(groups: i32, weight: i32, sign: u16, scale: i32, out: &mut Vec<u8>) {
    out.extend_from_slice(&(8 + 2 * groups).to_be_bytes());
    let words = [groups as u16, weight as u16, sign, scale as u16];
    out.extend_from_slice(words.map(u16::to_be_bytes).as_flattened());
}

#[cold]
fn out_of_range(to: &PgType, number: &(impl ToString + ?Sized)) -> Fault {
    unfit(to, "is out of the range of", number)
}

#[cold]
fn too_many_places(to: &PgType, places: i64, number: &(impl ToString + ?Sized)) -> Fault {
    let fault = unfit(to, "has more decimal places than", number);
    match places {
        0.. => fault.with_remedy(format!("Fix the value, or round it with `round({places})` in an expression")),
        _ => fault,
    }
}
