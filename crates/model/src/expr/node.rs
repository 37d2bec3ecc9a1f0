//! A compiled expression.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use super::{
    arithmetic::Operator,
    compare::Comparison,
    functions::{Function, PatternCache},
    macros::Loop,
    quotient::Rounding,
    select::Field,
};
use crate::{FieldType, Heap, Schema, Value};

/// One operation, with its names resolved.
#[derive(Clone, Debug)]
pub(super) enum Node {
    /// A constant that needs no heap.
    Scalar(Value),
    Text(Box<str>),
    /// A variable that was declared only so that the expression could be checked.
    Unknown,
    Item,
    Parent,
    Each,
    Totals,
    Record,
    File,
    Line,
    /// The variable of a macro, counted from the outermost.
    Local(usize),
    /// `item.NAME`, by far the most common operand.
    ItemField(Box<Field>),
    Select(Box<Node>, Box<Field>),
    Index(Box<[Node; 2]>),
    List(Vec<Node>),
    Map(Arc<Schema>, Vec<Node>),
    /// `{…}[key]`, which evaluates only the entry that it finds.
    Table(Box<Node>, Arc<Schema>, HashMap<String, Node>),
    IsNull(Box<Node>),
    Not(Box<Node>),
    /// `&&` is decided by false, and `||` by true.
    Logic {
        decided_by: bool,
        operands: Box<[Node; 2]>,
    },
    Conditional(Box<[Node; 3]>),
    Coalesce(Vec<Node>),
    Compare {
        comparison: Comparison,
        divides: bool,
        operands: Box<[Node; 2]>,
    },
    In(Box<[Node; 2]>),
    /// `in` with a list of constant strings. The list itself serves values of other types.
    InTexts(Box<[Node; 2]>, HashSet<Box<str>>),
    /// With `divides`, this or an operand is a division, whose quotient is kept as a fraction.
    Arithmetic {
        operator: Operator,
        divides: bool,
        operands: Box<[Node; 2]>,
    },
    /// `+` or an ordering of two fields that have no declared type, and so may be numbers that were read as text.
    Untyped(Box<Node>),
    Negate(Box<Node>),
    /// The number and its places.
    Round(Rounding, Box<[Node; 2]>),
    Call(&'static Function, Vec<Node>, Box<PatternCache>),
    Loop(Box<Loop>),
    /// `cel.bind`: a value, and the expression that sees it.
    Bind(Box<[Node; 2]>),
}

impl Node {
    /// The constant for a value, unless that is a list, a row, bytes or JSON.
    pub(super) fn constant(value: Value, heap: &Heap) -> Option<Self> {
        match value {
            Value::Text(span) => Some(Self::Text(heap.text(span).into())),
            Value::Json(_) | Value::Bytes(_) | Value::List(_) | Value::Row(_) => None,
            scalar => Some(Self::Scalar(scalar)),
        }
    }

    /// What gives the bytes that have this text.
    pub(super) fn bytes(text: &str) -> Self {
        let function = super::functions::named("bytes").expect("it is among the functions");
        Self::Call(function, vec![Self::Text(text.into())], Box::default())
    }

    /// The name that a constant has as the key of a map, and its type.
    pub(super) fn as_key(&self) -> Option<(String, FieldType)> {
        match self {
            Self::Text(text) => Some((text.to_string(), FieldType::String)),
            Self::Scalar(Value::Int(number)) => Some((number.to_string(), FieldType::Int)),
            Self::Scalar(Value::Bool(holds)) => Some((holds.to_string(), FieldType::Bool)),
            _ => None,
        }
    }

    pub(super) fn is_constant(&self) -> bool {
        matches!(self, Self::Scalar(_) | Self::Text(_))
    }

    #[inline]
    pub(super) fn is_field(&self) -> bool {
        matches!(self, Self::ItemField(_))
    }

    /// Whether its value may be a quotient that no decimal holds.
    pub(super) fn divides(&self) -> bool {
        match self {
            Self::Arithmetic { divides, .. } => *divides,
            Self::Negate(operand) => operand.divides(),
            Self::Conditional(parts) => parts[1..].iter().any(Self::divides),
            Self::Coalesce(choices) => choices.iter().any(Self::divides),
            Self::Call(function, arguments, _) => function.name == "abs" && arguments[0].divides(),
            _ => false,
        }
    }
}
