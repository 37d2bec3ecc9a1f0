//! A short cut for the commonest expressions: one operator on fields and constants, which are used where they lie and
//! not copied. Whatever is unusual, such as JSON or an error, is left to `eval`.

use super::{arithmetic::exact, context::Context, node::Node};
use crate::Value;

/// Longer text is left to `eval`, which counts its cost.
const SHORT_TEXT_BYTES: usize = 64;

impl Node {
    #[inline(always)]
    fn peek<'a>(&'a mut self, context: &'a Context<'_>) -> Option<&'a Value> {
        match (self, &context.bindings.item) {
            (Self::Scalar(value), _) => Some(value),
            (Self::ItemField(field), Value::Row(row)) => field.in_row(*row, context.heap).ok(),
            _ => None,
        }
    }

    #[inline(always)]
    fn peek_text<'a>(&'a mut self, context: &'a Context<'_>) -> Option<&'a str> {
        let text = match self {
            Self::Text(text) => text,
            _ => match self.peek(context)? {
                Value::Text(span) => context.heap.text(*span),
                _ => return None,
            },
        };
        (text.len() <= SHORT_TEXT_BYTES).then_some(text)
    }

    #[inline]
    pub(super) fn test_in_place(&mut self, context: &Context<'_>) -> Option<bool> {
        let (comparison, [left, right]) = match self {
            Self::Compare { comparison, operands, .. } => (comparison, &mut **operands),
            Self::InTexts(operands, texts) => return Some(texts.contains(operands[0].peek_text(context)?)),
            Self::Not(operand) => return operand.test_in_place(context).map(|holds| !holds),
            Self::IsNull(operand) => {
                let value = operand.peek(context).filter(|value| !matches!(value, Value::Json(_)))?;
                return Some(matches!(value, Value::Null));
            }
            _ => return None,
        };
        Some(comparison.accepts(match right {
            Self::Text(text) => left.peek_text(context)?.cmp(text),
            _ => match (left.peek(context)?, right.peek(context)?) {
                (Value::Int(left), Value::Int(right)) => left.cmp(right),
                (Value::Date(left), Value::Date(right)) => left.cmp(right),
                (left, right) => exact(*left)?.cmp(&exact(*right)?),
            },
        }))
    }

    #[inline(always)]
    pub(super) fn compute_in_place(&mut self, context: &Context<'_>) -> Option<Value> {
        let Self::Arithmetic { operator, operands, .. } = self else { return None };
        let [left, right] = &mut **operands;
        match (left.peek(context)?, right.peek(context)?) {
            (Value::Int(left), Value::Int(right)) => operator.on_ints(*left, *right).ok(),
            (left, right) => operator.on_decimals(exact(*left)?, exact(*right)?).ok().map(Value::Decimal),
        }
    }
}
