//! Evaluates nodes. Null is SQL's: it makes most results null, and is "unknown" in logic.

use super::{
    arithmetic, compare,
    context::{Context, error, mismatch},
    node::Node,
    quotient::{self, Number},
    select,
};
use crate::{Fault, Reason, Result, Value, convert::is_numeric};

pub(super) fn truth(holds: Option<bool>) -> Value {
    holds.map_or(Value::Null, Value::Bool)
}

impl Node {
    /// Most operands are fields or constants, which are worth not making a call for.
    #[inline(always)]
    pub(super) fn eval(&mut self, context: &mut Context<'_>) -> Result<Value> {
        match self {
            Self::Scalar(value) => Ok(*value),
            Self::ItemField(field) => field.of(context.bindings.item, context),
            _ => self.eval_operation(context),
        }
    }

    /// Evaluates an operand, for which JSON stands for what it holds.
    #[inline]
    pub(super) fn operand(&mut self, context: &mut Context<'_>) -> Result<Value> {
        let value = self.eval(context)?;
        context.parse_json(value)
    }

    #[inline]
    pub(super) fn test(&mut self, context: &mut Context<'_>) -> Result<Option<bool>> {
        if let Some(holds) = self.test_in_place(context) {
            return Ok(Some(holds));
        }
        if let Self::Logic { decided_by, operands } = self {
            return logic(*decided_by, operands, context);
        }
        match self.operand(context)? {
            Value::Bool(holds) => Ok(Some(holds)),
            Value::Null => Ok(None),
            other => Err(mismatch("a condition", &[other])),
        }
    }

    fn eval_operation(&mut self, context: &mut Context<'_>) -> Result<Value> {
        if let Some(value) = self.compute_in_place(context) {
            return Ok(value);
        }
        match self {
            Self::Compare { comparison, divides: false, operands } => {
                let (left, right) = (operands[0].eval(context)?, operands[1].eval(context)?);
                comparison.apply(left, right, context).map(truth)
            }
            Self::Arithmetic { operator, divides: false, operands } => {
                let (left, right) = (operands[0].eval(context)?, operands[1].eval(context)?);
                operator.apply(left, right, context)
            }
            Self::Logic { decided_by, operands } => logic(*decided_by, operands, context).map(truth),
            Self::Text(text) => {
                let text = context.heap.new_text(text);
                context.charge_for(text).map(|()| text)
            }
            _ => self.eval_other(context),
        }
    }

    #[inline(never)]
    fn eval_other(&mut self, context: &mut Context<'_>) -> Result<Value> {
        let bindings = context.bindings;
        match self {
            Self::Scalar(_) | Self::ItemField(_) | Self::Text(_) | Self::Logic { .. } => self.eval(context),
            Self::Unknown => Err(error("needs a value that is not available").with_reason(Reason::InvalidSpec)),
            Self::Item => Ok(bindings.item),
            Self::Parent => Ok(bindings.parent),
            Self::Each => Ok(bindings.each),
            Self::Totals => Ok(bindings.totals),
            Self::Record => record(context),
            Self::File if bindings.file.is_empty() => Ok(Value::Null),
            Self::File => Ok(context.heap.new_text(bindings.file)),
            Self::Line => Ok(Value::Int(bindings.line as i64)),
            Self::Local(index) => Ok(context.workspace.locals[*index]),
            Self::Select(operand, field) => field.of(operand.eval(context)?, context),
            Self::Index(operands) => {
                select::index(operands[0].operand(context)?, operands[1].operand(context)?, context)
            }
            Self::List(elements) => context.new_list(|context| {
                elements.iter_mut().try_for_each(|element| element.eval(context).and_then(|value| context.push(value)))
            }),
            Self::Map(schema, values) => {
                let row = context.heap.new_row(schema);
                for (slot, value) in values.iter_mut().enumerate() {
                    let value = value.eval(context)?;
                    context.heap.set(row, slot, value);
                }
                Ok(Value::Row(row))
            }
            Self::Table(key, keys, entries) => match key.operand(context)? {
                Value::Null => Ok(Value::Null),
                key => {
                    select::check_key(key, keys)?;
                    select::write_key(key, context)?;
                    entries.get_mut(&context.workspace.text).map_or(Ok(Value::Null), |entry| entry.eval(context))
                }
            },
            Self::IsNull(operand) => Ok(Value::Bool(is_null(operand.number(context)?, context))),
            Self::Not(operand) => Ok(truth(operand.test(context)?.map(|holds| !holds))),
            Self::Conditional(_) | Self::Coalesce(_) | Self::Arithmetic { .. } => self.number(context)?.into_exact(),
            Self::Compare { comparison, operands, .. } => {
                let (left, right) = (operands[0].number(context)?, operands[1].number(context)?);
                quotient::compare(*comparison, left, right, context).map(truth)
            }
            Self::In(operands) => {
                compare::contains(operands[0].operand(context)?, operands[1].operand(context)?, context).map(truth)
            }
            Self::InTexts(operands, texts) => match operands[0].operand(context)? {
                text @ Value::Text(span) => {
                    context.charge_for(text).map(|()| Value::Bool(texts.contains(context.heap.text(span))))
                }
                other => compare::contains(other, operands[1].operand(context)?, context).map(truth),
            },
            Self::Untyped(operation) => {
                refuse_numbers_as_text(operation, context).and_then(|()| operation.eval(context))
            }
            Self::Negate(operand) => arithmetic::negate(operand.operand(context)?),
            Self::Round(rounding, operands) => {
                rounding.apply(operands[0].number(context)?, operands[1].operand(context)?, context)
            }
            Self::Call(function, arguments, cache) => function.call(arguments, cache, context),
            Self::Loop(comprehension) => comprehension.eval(context),
            Self::Bind(parts) => {
                let value = parts[0].eval(context)?;
                context.with_local(value, |context| parts[1].eval(context))
            }
        }
    }

    /// Evaluates it, and keeps a quotient as a fraction for whatever can use one exactly.
    fn number(&mut self, context: &mut Context<'_>) -> Result<Number> {
        match self {
            Self::Arithmetic { operator, operands, .. } => {
                quotient::arithmetic(*operator, operands[0].number(context)?, operands[1].number(context)?, context)
            }
            Self::Negate(operand) => operand.number(context)?.map_sign(|_| true, arithmetic::negate, context),
            Self::Call(function, arguments, _) if function.name == "abs" => {
                arguments[0].number(context)?.map_sign(|is_negative| is_negative, arithmetic::abs, context)
            }
            Self::Conditional(parts) => {
                let holds = parts[0].test(context)? == Some(true);
                parts[if holds { 1 } else { 2 }].number(context)
            }
            Self::Coalesce(choices) => {
                for choice in choices {
                    let choice = choice.number(context)?;
                    if !is_null(choice, context) {
                        return Ok(choice);
                    }
                }
                Ok(Number::Value(Value::Null))
            }
            _ => self.eval(context).map(Number::Value),
        }
    }
}

fn is_null(number: Number, context: &Context<'_>) -> bool {
    match number {
        Number::Value(Value::Json(span)) => context.heap.text(span).trim_ascii() == "null",
        other => matches!(other, Number::Value(Value::Null)),
    }
}

/// As in CEL, an operand that decides the result hides an error in the other, whichever comes first.
#[inline]
fn logic(decided_by: bool, [left, right]: &mut [Node; 2], context: &mut Context<'_>) -> Result<Option<bool>> {
    let left = match left.test(context) {
        Ok(Some(holds)) if holds == decided_by => return Ok(Some(holds)),
        Err(fault) if !fault.is_of_record() || context.charge(0).is_err() => return Err(fault),
        undecided => undecided,
    };
    match right.test(context)? {
        Some(holds) if holds == decided_by => Ok(Some(holds)),
        right => Ok(left?.and(right)),
    }
}

fn record(context: &mut Context<'_>) -> Result<Value> {
    match context.bindings.item {
        Value::Row(row) if context.heap.schema(row).record().is_some() => context.new_text(|heap, out| {
            out.extend(heap.schema(row).record());
            Ok(())
        }),
        _ => Ok(Value::Null),
    }
}

/// As text, 12 + 3 is 123 and 10 comes before 9, and nobody would notice.
fn refuse_numbers_as_text(operation: &mut Node, context: &mut Context<'_>) -> Result<()> {
    let (Node::Arithmetic { operands, .. } | Node::Compare { operands, .. }) = operation else { return Ok(()) };
    for operand in operands.iter_mut() {
        let Value::Text(span) = operand.eval(context)? else { return Ok(()) };
        if !is_numeric(context.heap.text(span)) {
            return Ok(());
        }
    }
    Err(numbers_as_text("both fields are text, but hold numbers"))
}

pub(super) fn numbers_as_text(message: &str) -> Fault {
    error(message)
        .with_reason(Reason::AmbiguousInput)
        .with_remedy("Give the fields a `type`, or say which is meant with decimal() or string()")
}
