//! `+`, `-`, `*`, `/` and `%`. Nothing is rounded unless an operand is a float, and overflow is an error.

use cel::common::ast::operators;
use jiff::SignedDuration;

use super::{
    context::{Context, error, mismatch},
    functions::time,
};
use crate::{Decimal, Fault, Result, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

#[cold]
pub(super) fn overflow() -> Fault {
    error("the result is out of range")
}

#[cold]
pub(super) fn division_by_zero() -> Fault {
    error("division by zero")
}

#[cold]
pub(super) fn inexact() -> Fault {
    error("the quotient is not exact in 38 digits").with_remedy("Say how to round it, as in (a / b).round(2)")
}

/// An int or a decimal.
#[inline]
pub(super) fn exact(value: Value) -> Option<Decimal> {
    match value {
        Value::Int(number) => Some(number.into()),
        Value::Decimal(number) => Some(number),
        _ => None,
    }
}

/// Any number.
pub(super) fn float(value: Value) -> Option<f64> {
    match value {
        Value::Float(number) => Some(number),
        other => exact(other).map(Decimal::to_f64),
    }
}

pub(super) fn negate(value: Value) -> Result<Value> {
    match value {
        Value::Null => Ok(value),
        Value::Int(number) => number.checked_neg().map(Value::Int).ok_or_else(overflow),
        Value::Decimal(number) => Ok(Value::Decimal(-number)),
        Value::Float(number) => Ok(Value::Float(-number)),
        Value::Duration(length) => length.checked_neg().map(Value::Duration).ok_or_else(overflow),
        other => Err(mismatch("`-`", &[other])),
    }
}

pub(super) fn abs(value: Value) -> Result<Value> {
    let is_negative = match value {
        Value::Null => false,
        Value::Duration(length) => length.is_negative(),
        Value::Float(number) => number < 0.0,
        other => exact(other).ok_or_else(|| mismatch("abs()", &[other]))?.units() < 0,
    };
    if is_negative { negate(value) } else { Ok(value) }
}

impl Operator {
    pub(super) fn named(name: &str) -> Option<Self> {
        Some(match name {
            operators::ADD => Self::Add,
            operators::SUBSTRACT => Self::Subtract,
            operators::MULTIPLY => Self::Multiply,
            operators::DIVIDE => Self::Divide,
            operators::MODULO => Self::Remainder,
            _ => return None,
        })
    }

    #[inline]
    pub(super) fn apply(self, left: Value, right: Value, context: &mut Context<'_>) -> Result<Value> {
        if let (Value::Int(left), Value::Int(right)) = (left, right) {
            return self.on_ints(left, right);
        }
        match (exact(left), exact(right)) {
            (Some(left), Some(right)) => self.on_decimals(left, right).map(Value::Decimal),
            _ => self.on_others(left, right, context),
        }
    }

    #[inline]
    pub(super) fn on_ints(self, left: i64, right: i64) -> Result<Value> {
        let result = match self {
            Self::Add => left.checked_add(right),
            Self::Subtract => left.checked_sub(right),
            Self::Multiply => left.checked_mul(right),
            _ if right == 0 => return Err(division_by_zero()),
            Self::Remainder => Some(left.wrapping_rem(right)),
            Self::Divide if left.wrapping_rem(right) == 0 => left.checked_div(right),
            Self::Divide => return self.on_decimals(left.into(), right.into()).map(Value::Decimal),
        };
        result.map(Value::Int).ok_or_else(overflow)
    }

    #[inline]
    pub(super) fn on_decimals(self, left: Decimal, right: Decimal) -> Result<Decimal> {
        let result = match self {
            Self::Add => left.checked_add(right),
            Self::Subtract => left.checked_sub(right),
            Self::Multiply => left.checked_mul(right),
            _ if right.units() == 0 => return Err(division_by_zero()),
            Self::Remainder => left.checked_rem(right),
            Self::Divide => return left.checked_div(right).ok_or_else(inexact),
        };
        result.ok_or_else(|| error("the result has more than 38 digits"))
    }

    fn on_floats(self, left: f64, right: f64) -> Result<f64> {
        let result = match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            _ if right == 0.0 => return Err(division_by_zero()),
            Self::Remainder => left % right,
            Self::Divide => left / right,
        };
        if left.is_finite() && right.is_finite() && !result.is_finite() { Err(overflow()) } else { Ok(result) }
    }

    #[inline(never)]
    fn on_others(self, left: Value, right: Value, context: &mut Context<'_>) -> Result<Value> {
        let (left, right) = (context.parse_json(left)?, context.parse_json(right)?);
        if exact(left).is_some() && exact(right).is_some() {
            return self.apply(left, right, context);
        }
        if let (Some(left), Some(right)) = (float(left), float(right)) {
            return self.on_floats(left, right).map(Value::Float);
        }
        match (self, left, right) {
            (_, Value::Null, _) | (_, _, Value::Null) => Ok(Value::Null),
            (Self::Add, Value::Text(left), Value::Text(right)) => context.new_text(|heap, out| {
                out.extend([heap.text(left), heap.text(right)]);
                Ok(())
            }),
            (Self::Add, Value::Bytes(left), Value::Bytes(right)) => {
                let both: Vec<u8> = context.heap.bytes(left).chain(context.heap.bytes(right)).collect();
                let both = context.heap.new_bytes(&both);
                context.charge_for(both).map(|()| both)
            }
            (Self::Add, Value::List(left), Value::List(right)) => context.new_list(|context| {
                context.workspace.stack.extend(context.heap.list(left).iter().chain(context.heap.list(right)));
                Ok(())
            }),
            _ => self.on_times(left, right, context).unwrap_or_else(|| {
                let symbol = ["`+`", "`-`", "`*`", "`/`", "`%`"][self as usize];
                Err(mismatch(symbol, &[left, right]))
            }),
        }
    }

    fn on_times(self, left: Value, right: Value, context: &Context<'_>) -> Option<Result<Value>> {
        use Value::{Date, Duration, Int};
        let duration = |length: Option<SignedDuration>| length.map(Duration).ok_or_else(overflow);
        Some(match (self, left, right) {
            (Self::Add, Duration(left), Duration(right)) => duration(left.checked_add(right)),
            (Self::Subtract, Duration(left), Duration(right)) => duration(left.checked_sub(right)),
            (Self::Multiply, Duration(length), Int(count)) | (Self::Multiply, Int(count), Duration(length)) => {
                duration(length.as_nanos().checked_mul(count.into()).and_then(SignedDuration::try_from_nanos_i128))
            }
            (Self::Add, moment, Duration(length)) | (Self::Add, Duration(length), moment) => time::add(moment, length)?,
            (Self::Subtract, moment, Duration(length)) => time::add(moment, length.checked_neg()?)?,
            (Self::Subtract, Date(left), Date(right)) => Ok(Int(left.duration_since(right).as_hours() / 24)),
            (Self::Subtract, left, right) => time::difference(left, right, &context.workspace.zone)?.map(Duration),
            _ => return None,
        })
    }
}
