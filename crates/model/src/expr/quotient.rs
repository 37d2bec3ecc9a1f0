//! Quotients as exact fractions, so that `(a / 3 * b).round(2)` rounds once and `a / 3 > b` not at all.

use ethnum::I256;

use super::{
    arithmetic::{Operator, division_by_zero, exact, inexact, overflow},
    compare::Comparison,
    context::{Context, error, mismatch},
    select::whole,
};
use crate::{
    Decimal, Result, Value,
    decimal::wide::{divide, exact_quotient, product, widen},
};

/// A value, or a quotient that has not been made one yet.
#[derive(Clone, Copy)]
pub(super) enum Number {
    Value(Value),
    Fraction(Fraction),
}

#[derive(Clone, Copy)]
pub(super) struct Fraction {
    numerator: I256,
    /// Positive.
    denominator: I256,
    /// The fewest places to show it with: half of 10.00 is 5.00.
    scale: u8,
}

impl Fraction {
    fn of(number: Decimal) -> Option<Self> {
        Some(Self { numerator: number.units().into(), denominator: widen(1, number.scale())?, scale: number.scale() })
    }

    fn apply(self, operator: Operator, other: Self) -> Option<Self> {
        let left = || product(self.numerator, other.denominator);
        let right = || product(other.numerator, self.denominator);
        let (common, widest) = (|| product(self.denominator, other.denominator), self.scale.max(other.scale));
        let (numerator, denominator, scale) = match operator {
            Operator::Add => (left()?.checked_add(right()?)?, common()?, widest),
            Operator::Subtract => (left()?.checked_sub(right()?)?, common()?, widest),
            Operator::Remainder => (left()?.checked_rem(right()?)?, common()?, widest),
            Operator::Multiply => {
                (product(self.numerator, other.numerator)?, common()?, self.scale.saturating_add(other.scale))
            }
            Operator::Divide => (
                product(left()?, other.numerator.signum())?,
                right()?.checked_abs()?,
                self.scale.saturating_sub(other.scale),
            ),
        };
        Some(Self { numerator, denominator, scale: scale.min(Decimal::MAX_DIGITS) })
    }

    fn to_decimal(self) -> Option<Decimal> {
        exact_quotient(widen(self.numerator, self.scale)?, self.denominator, self.scale)
    }
}

impl Number {
    pub(super) fn into_exact(self) -> Result<Value> {
        match self {
            Self::Value(value) => Ok(value),
            Self::Fraction(fraction) => fraction.to_decimal().map(Value::Decimal).ok_or_else(inexact),
        }
    }

    /// `-x` or `abs(x)`: a fraction is negated if `flips` says so of its being negative.
    pub(super) fn map_sign(
        self,
        flips: fn(bool) -> bool,
        of_value: fn(Value) -> Result<Value>,
        context: &mut Context<'_>,
    ) -> Result<Self> {
        match self {
            Self::Value(value) => of_value(context.parse_json(value)?).map(Self::Value),
            Self::Fraction(fraction) if flips(fraction.numerator < 0) => {
                let numerator = fraction.numerator.checked_neg().ok_or_else(overflow)?;
                Ok(Self::Fraction(Fraction { numerator, ..fraction }))
            }
            unchanged => Ok(unchanged),
        }
    }

    fn parse_json(self, context: &mut Context<'_>) -> Result<Self> {
        match self {
            Self::Value(value) => context.parse_json(value).map(Self::Value),
            fraction => Ok(fraction),
        }
    }

    fn fraction(self) -> Option<Fraction> {
        match self {
            Self::Value(value) => Fraction::of(exact(value)?),
            Self::Fraction(fraction) => Some(fraction),
        }
    }

    /// For use with an operand that is not exact either.
    fn approximately(self) -> Value {
        match self {
            Self::Value(value) => value,
            Self::Fraction(fraction) => Value::Float(fraction.numerator.as_f64() / fraction.denominator.as_f64()),
        }
    }
}

pub(super) fn arithmetic(operator: Operator, left: Number, right: Number, context: &mut Context<'_>) -> Result<Number> {
    let (left, right) = (left.parse_json(context)?, right.parse_json(context)?);
    let needs_fraction = match (left, right) {
        (Number::Value(Value::Int(left)), Number::Value(Value::Int(right))) if operator == Operator::Divide => {
            left.checked_rem(right) != Some(0)
        }
        (Number::Value(_), Number::Value(_)) => operator == Operator::Divide,
        _ => true,
    };
    match needs_fraction.then(|| left.fraction().zip(right.fraction())).flatten() {
        Some((_, right)) if right.numerator == 0 && matches!(operator, Operator::Divide | Operator::Remainder) => {
            Err(division_by_zero())
        }
        Some((left, right)) => left.apply(operator, right).map(Number::Fraction).ok_or_else(overflow),
        None => operator.apply(left.approximately(), right.approximately(), context).map(Number::Value),
    }
}

pub(super) fn compare(
    comparison: Comparison,
    left: Number,
    right: Number,
    context: &mut Context<'_>,
) -> Result<Option<bool>> {
    let (left, right) = (left.parse_json(context)?, right.parse_json(context)?);
    match left.fraction().zip(right.fraction()) {
        Some((left, right)) => {
            let difference = left.apply(Operator::Subtract, right).ok_or_else(overflow)?;
            Ok(Some(comparison.accepts(difference.numerator.cmp(&I256::ZERO))))
        }
        None => comparison.apply(left.approximately(), right.approximately(), context),
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Rounding {
    HalfAwayFromZero,
    HalfEven,
    Floor,
    Ceiling,
    Truncate,
}

impl Rounding {
    const NAMED: [(&str, Self); 5] = [
        ("round", Self::HalfAwayFromZero),
        ("roundHalfEven", Self::HalfEven),
        ("floor", Self::Floor),
        ("ceil", Self::Ceiling),
        ("trunc", Self::Truncate),
    ];

    pub(super) fn named(name: &str) -> Option<Self> {
        Self::NAMED.into_iter().find_map(|(known, rounding)| (known == name).then_some(rounding))
    }

    pub(super) fn names() -> impl Iterator<Item = &'static str> {
        Self::NAMED.into_iter().map(|(name, _)| name)
    }

    pub(super) fn apply(self, number: Number, places: Value, context: &mut Context<'_>) -> Result<Value> {
        let number = number.parse_json(context)?;
        if matches!(number, Number::Value(Value::Null)) || matches!(places, Value::Null) {
            return Ok(Value::Null);
        }
        let places = whole(places).and_then(|places| u8::try_from(places).ok());
        let places = places.filter(|&places| places <= Decimal::MAX_DIGITS);
        let places = places.ok_or_else(|| error("the places to round to must be an int from 0 to 38"))?;
        let rounded = match (self, number) {
            (Self::HalfAwayFromZero, Number::Value(Value::Decimal(number))) => number.round(places),
            (_, Number::Value(Value::Float(float))) => fraction_of_float(float).and_then(|it| self.round(it, places)),
            _ => self.round(number.fraction().ok_or_else(|| mismatch("rounding", &[number.approximately()]))?, places),
        };
        let rounded = rounded.ok_or_else(overflow)?;
        Ok((places == 0).then(|| rounded.to_i64()).flatten().map_or(Value::Decimal(rounded), Value::Int))
    }

    fn round(self, fraction: Fraction, places: u8) -> Option<Decimal> {
        let (units, remainder) = divide(widen(fraction.numerator, places)?, fraction.denominator)?;
        let against_half = remainder.abs().cmp(&(fraction.denominator - remainder.abs()));
        let goes_away_from_zero = match self {
            Self::HalfAwayFromZero => against_half.is_ge(),
            Self::HalfEven => against_half.is_gt() || (against_half.is_eq() && units % 2 != 0),
            Self::Floor => remainder < 0,
            Self::Ceiling => remainder > 0,
            Self::Truncate => false,
        };
        Decimal::narrow(if goes_away_from_zero { units + remainder.signum() } else { units }, places)
    }
}

/// A float counts as the digits that it is shown with, so 2.675 rounds to 2.68.
fn fraction_of_float(float: f64) -> Option<Fraction> {
    let tiny = || format!("{float:.38}").parse().ok().filter(|_| float.abs() < 1.0);
    Fraction::of(Decimal::from_f64(float).or_else(tiny)?)
}
