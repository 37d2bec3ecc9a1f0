//! A step's totals: the sum, the greatest or the least of an expression over its items.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::{
    Bindings, Constant, Expr, Scope,
    compare::order,
    context::{Context, Workspace, error, mismatch},
    eval::numbers_as_text,
    macros::LoopKind,
    node::Node,
};
use crate::{Decimal, Fault, FieldType, Heap, Reason, Result, Value, convert::is_numeric};

/// The longest text that a `max` or a `min` keeps. It is stored with every chunk.
const MAX_TEXT_BYTES: usize = 64 << 10;

/// What one item gives to a total.
#[derive(Clone, Copy, Debug, Default)]
pub enum Term {
    /// Nothing, as for null.
    #[default]
    None,
    /// A number to add.
    Addend(Decimal),
    /// A value that takes the total's place if it compares so with it.
    Candidate(Ordering, Value),
}

impl Term {
    /// Copies a term whose value is in another heap.
    #[inline]
    pub fn import(self, heap: &mut Heap, from: &Heap) -> Self {
        match self {
            Self::Candidate(wanted, value) => Self::Candidate(wanted, heap.import(value, from)),
            term => term,
        }
    }
}

/// The checked expression of a total.
#[derive(Clone, Debug)]
pub struct TotalExpr {
    whole: Expr,
    /// Of `max(x)` or `min(x)`: how a value must compare to win, and `x`.
    extreme: Option<(Ordering, Expr)>,
    /// Whether `x` is a field that may be text only because nothing gave it a type.
    is_untyped: bool,
}

/// How a value must compare to win, if the expression starts with `max(` or `min(`.
fn wanted_order(source: &str) -> Option<Ordering> {
    match source.split_once('(')?.0.trim() {
        "max" => Some(Ordering::Greater),
        "min" => Some(Ordering::Less),
        _ => None,
    }
}

impl TotalExpr {
    /// Checks the expression. Its faults have the reason `InvalidSpec`.
    pub fn compile(source: &str, scope: &Scope) -> Result<Self> {
        let whole = Expr::compile(source, scope)?;
        let extreme = match (wanted_order(source), &whole.root) {
            (Some(wanted), Node::Call(function, arguments, _))
                if matches!(function.name, "max" | "min") && !is_list(&arguments[0]) =>
            {
                Some((wanted, Expr { root: arguments[0].clone(), ..whole.clone() }))
            }
            _ => None,
        };
        let is_untyped = scope.has_untyped_text && extreme.as_ref().is_some_and(|(_, value)| value.root.is_field());
        Ok(Self { whole, extreme, is_untyped })
    }

    /// Of `max(x)` or `min(x)`, the `x`.
    pub fn compared(&self) -> Option<&Expr> {
        self.extreme.as_ref().map(|(_, value)| value)
    }

    /// The total of no items.
    pub fn start(&self) -> Total {
        if self.extreme.is_some() { Total::None } else { Total::zero() }
    }

    /// What an item gives to the total. The `max` of a list is that list's greatest element, and is added up.
    #[inline]
    pub fn term(&mut self, heap: &mut Heap, bindings: &Bindings<'_>) -> Result<Term> {
        if let Some((wanted, argument)) = &mut self.extreme {
            let value = argument.eval(heap, bindings)?;
            match Context::new(heap, bindings, &mut argument.workspace).parse_json(value)? {
                Value::Null => return Ok(Term::None),
                Value::List(_) => {}
                value => {
                    let checked = check_candidate(value, heap, self.is_untyped);
                    return checked
                        .map(|()| Term::Candidate(*wanted, value))
                        .map_err(|fault| argument.add_source(fault));
                }
            }
        }
        match self.whole.eval(heap, bindings)? {
            Value::Null => Ok(Term::None),
            Value::Int(whole) => Ok(Term::Addend(whole.into())),
            Value::Decimal(number) => Ok(Term::Addend(number)),
            _ => Err(Fault::invalid_spec("a total must be an int or a decimal")
                .with_remedy("Give its fields a `type`, or convert with decimal(…)")),
        }
    }
}

fn is_list(node: &Node) -> bool {
    match node {
        Node::Loop(comprehension) => matches!(comprehension.kind, LoopKind::Map | LoopKind::Filter),
        node => matches!(node, Node::List(_)),
    }
}

/// Refuses a value that has no order, or that a checkpoint could not keep.
#[inline]
fn check_candidate(value: Value, heap: &Heap, is_untyped: bool) -> Result<()> {
    match value {
        Value::Row(_) => Err(mismatch("a total", &[value]).with_reason(Reason::InvalidSpec)),
        Value::Text(span) | Value::Bytes(span) => match heap.text(span) {
            text if text.len() > MAX_TEXT_BYTES => Err(error(format!("is over {} KiB long", MAX_TEXT_BYTES >> 10))),
            text if text.contains('\0') => Err(error("has a NUL character, which a total cannot keep")),
            text if is_untyped && is_numeric(text) => Err(numbers_as_text("the field is text, but holds a number")),
            _ => Ok(()),
        },
        _ => Ok(()),
    }
}

/// A total so far, in the form that checkpoints store.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Total {
    /// A `max` or a `min` that has had no value.
    None,
    /// An exact decimal, as text.
    Sum(String),
    /// The greatest value.
    Max {
        /// The value.
        max: Constant,
    },
    /// The least value.
    Min {
        /// The value.
        min: Constant,
    },
}

impl Total {
    fn zero() -> Self {
        Self::Sum("0".to_owned())
    }

    /// What stands for the total with this expression where a step has committed none.
    pub fn before_any_commit(source: &str) -> Self {
        if wanted_order(source).is_some() { Self::None } else { Self::zero() }
    }

    /// The total as expressions see it.
    pub fn to_constant(&self) -> Constant {
        match self {
            Self::None => Constant::Null,
            Self::Sum(sum) => Constant::Typed(FieldType::Decimal, sum.clone()),
            Self::Max { max: value } | Self::Min { min: value } => value.clone(),
        }
    }

    fn to_term(&self, heap: &mut Heap) -> Result<Term> {
        let value = self.to_constant().value(heap);
        let value = value.ok_or_else(|| Fault::new(Reason::LimitExceeded, "has a value that cannot be kept"))?;
        Ok(match (self, value) {
            (Self::Sum(_), Value::Decimal(sum)) => Term::Addend(sum),
            (Self::Max { .. }, value) => Term::Candidate(Ordering::Greater, value),
            (Self::Min { .. }, value) => Term::Candidate(Ordering::Less, value),
            _ => Term::None,
        })
    }

    /// Takes in terms whose values are in the heap `from`. Of equal values, the first stays.
    pub fn add(&mut self, terms: impl IntoIterator<Item = Term>, from: &Heap, scope: &Scope) -> Result<()> {
        let (mut heap, mut workspace, bindings) = (Heap::default(), Workspace::new(scope), Bindings::default());
        let mut total = self.to_term(&mut heap)?;
        let too_long = || Fault::new(Reason::LimitExceeded, "has more than 38 digits");
        let mixed = |fault: Fault| fault.with_reason(Reason::InvalidSpec).at("has values of different types");
        for term in terms {
            total = match (total, term) {
                (_, Term::None) => total,
                (Term::Addend(sum), Term::Addend(number)) => {
                    Term::Addend(sum.checked_add(number).ok_or_else(too_long)?)
                }
                (Term::None, _) => term.import(&mut heap, from),
                (Term::Candidate(_, best), Term::Candidate(wanted, value)) => {
                    let (mark, value) = (heap.mark(), heap.import(value, from));
                    let mut context = Context::new(&mut heap, &bindings, &mut workspace);
                    if order(value, best, &mut context).map_err(mixed)? == wanted {
                        Term::Candidate(wanted, value)
                    } else {
                        heap.rewind(mark);
                        total
                    }
                }
                _ => return Err(mixed(error("some are lists, and some are not"))),
            };
        }
        *self = match total {
            Term::None => Self::None,
            Term::Addend(sum) => Self::Sum(sum.to_string()),
            Term::Candidate(Ordering::Less, value) => Self::Min { min: Constant::of(value, &heap) },
            Term::Candidate(_, value) => Self::Max { max: Constant::of(value, &heap) },
        };
        // What could not be read back must fail before it is committed.
        self.to_term(&mut heap).map(drop)
    }

    /// Takes in the total of the items that follow, such as those of the next partition.
    pub fn merge(&mut self, later: &Self, scope: &Scope) -> Result<()> {
        let mut heap = Heap::default();
        self.add([later.to_term(&mut heap)?], &heap, scope)
    }
}
