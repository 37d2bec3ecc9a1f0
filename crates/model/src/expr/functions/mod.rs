//! The functions, and how they are called.

mod bytes;
mod convert;
mod list;
mod regex;
mod text;
pub(super) mod time;

use std::ops::RangeInclusive;

use ::regex::Regex;
pub(super) use convert::convert_text;
pub(super) use list::keys;

use super::{
    context::{Context, error, mismatch},
    node::Node,
    select::whole,
};
use crate::{Converter, Fault, FieldType, Result, Span, Value};

const MAX_ARGUMENTS: usize = 4;
/// The functions that do not pass over the list or map that they are given.
const CONSTANT_TIME: [&str; 4] = ["size", "first", "last", "slice"];

type Body = fn(&mut Call<'_, '_>) -> Result<Value>;

/// A function. Its target counts as its first argument, and a null argument makes its result null.
#[derive(Debug)]
pub(super) struct Function {
    pub name: &'static str,
    pub arguments: RangeInclusive<usize>,
    body: Body,
}

const fn function(name: &'static str, arguments: RangeInclusive<usize>, body: Body) -> Function {
    Function { name, arguments, body }
}

fn all() -> impl Iterator<Item = &'static Function> {
    [convert::FUNCTIONS, list::FUNCTIONS, text::FUNCTIONS, time::FUNCTIONS].into_iter().flatten()
}

pub(super) fn named(name: &str) -> Option<&'static Function> {
    all().find(|function| function.name == name)
}

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    all().map(|function| function.name)
}

/// Checks a second argument that is written in the expression, such as a pattern, before any item is read.
pub(super) fn check_literal(function: &str, text: &str) -> Result<()> {
    let checked = match function {
        "matches" | "extract" => regex::compile(text).map(drop),
        "date" | "timestamp" => convert::converter(FieldType::Timestamp, text).map(drop),
        "decimal" => convert::decimal_converter(text).map(drop),
        "bytes" | "string" => bytes::Spelling::named(text).map(drop),
        "format" => time::check_format(text),
        _ if function.starts_with("get") && named(function).is_some() => time::zone(text).map(drop),
        _ => Ok(()),
    };
    checked.map_err(|fault| as_invalid_spec(&fault))
}

/// The fault of an operation on literals. Its detail may be shown, since that comes from the manifest.
pub(super) fn as_invalid_spec(fault: &Fault) -> Fault {
    let detail = fault.detail.as_ref().map(|detail| format!(": {detail}")).unwrap_or_default();
    let invalid = Fault::invalid_spec(format!("{}{detail}", fault.message));
    fault.remedy.iter().fold(invalid, Fault::with_remedy)
}

/// What one call in an expression made of its pattern, which is nearly always the same for the next item.
#[derive(Clone, Debug, Default)]
pub(super) struct PatternCache {
    regex: Option<(String, Regex)>,
    converter: Option<(String, Converter)>,
}

impl Function {
    pub(super) fn call(
        &self,
        nodes: &mut [Node],
        cache: &mut PatternCache,
        context: &mut Context<'_>,
    ) -> Result<Value> {
        let mut values = [Value::Null; MAX_ARGUMENTS];
        for (value, node) in values.iter_mut().zip(&mut *nodes) {
            *value = node.operand(context)?;
            if !(matches!(value, Value::List(_) | Value::Row(_)) && CONSTANT_TIME.contains(&self.name)) {
                context.charge_for(*value)?;
            }
        }
        let arguments = &values[..nodes.len()];
        if arguments.iter().any(|argument| matches!(argument, Value::Null)) {
            return Ok(if self.name == "nullIf" { arguments[0] } else { Value::Null });
        }
        (self.body)(&mut Call { name: self.name, arguments, cache, context })
    }
}

/// One call, with its arguments evaluated.
struct Call<'a, 'context> {
    name: &'static str,
    arguments: &'a [Value],
    cache: &'a mut PatternCache,
    context: &'a mut Context<'context>,
}

impl Call<'_, '_> {
    #[cold]
    fn mismatch(&self) -> Fault {
        mismatch(&format!("{}()", self.name), self.arguments)
    }

    fn span(&self, index: usize) -> Result<Span> {
        if let Value::Text(span) = self.arguments[index] { Ok(span) } else { Err(self.mismatch()) }
    }

    fn text(&self, index: usize) -> Result<&str> {
        Ok(self.context.heap.text(self.span(index)?))
    }

    fn list(&self, index: usize) -> Result<Span> {
        if let Value::List(span) = self.arguments[index] { Ok(span) } else { Err(self.mismatch()) }
    }

    fn int(&self, index: usize) -> Result<i64> {
        whole(self.arguments[index]).ok_or_else(|| self.mismatch())
    }

    fn position(&self, index: usize) -> Result<usize> {
        usize::try_from(self.int(index)?).map_err(|_| error(format!("{}() was given a negative position", self.name)))
    }

    /// An argument that may be left out.
    fn optional<T>(&self, index: usize, get: fn(&Self, usize) -> Result<T>) -> Result<Option<T>> {
        (index < self.arguments.len()).then(|| get(self, index)).transpose()
    }
}
