//! Expressions. The `cel` crate parses them; `compile` resolves their names into a tree of `node`s, and `eval` runs
//! that tree over values.

mod arithmetic;
mod compare;
mod compile;
mod constant;
mod context;
mod empty;
mod eval;
mod functions;
mod in_place;
mod macros;
mod names;
mod node;
mod parse;
mod passed_on;
mod quotient;
mod scope;
mod select;
mod template;
#[cfg(test)]
mod tests;
mod total;

pub use constant::Constant;
use context::{Context, Workspace};
use node::Node;
pub use passed_on::PassedOn;
pub use scope::Scope;
pub use template::Template;
pub use total::{Term, Total, TotalExpr};

use crate::{Fault, Heap, Reason, Result, Schema, Value};

/// The values of an expression's variables.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bindings<'a> {
    /// `item`. Its schema gives `record`.
    pub item: Value,
    /// `parent`
    pub parent: Value,
    /// `each`
    pub each: Value,
    /// `totals`
    pub totals: Value,
    /// `source.file`
    pub file: &'a str,
    /// `source.line`
    pub line: u64,
    /// What messages call that number, if not `line`. No expression sees it.
    pub unit: Option<&'a str>,
    /// How many of the step's records come before this one. No expression sees it.
    pub ordinal: u64,
}

impl Bindings<'_> {
    /// Appends the file and the unit, for a message that is made when the record is gone.
    #[inline]
    pub fn pack_source(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(self.file.as_bytes());
        if let Some(unit) = self.unit {
            out.push(0);
            out.extend_from_slice(unit.as_bytes());
        }
    }

    /// Where a record stood, given its [packed source](Self::pack_source).
    pub fn place(source: &[u8], line: u64) -> String {
        let source = String::from_utf8_lossy(source);
        let (file, unit) = source.split_once('\0').unwrap_or((&source, "line"));
        format!("{file} {unit} {line}")
    }
}

impl Bindings<'static> {
    /// What [a header or a footer](Scope::for_frame) sees. `counts` are `count`, `number` and `groupCount`.
    pub fn of_frame(heap: &mut Heap, first: Value, totals: Value, counts: [u64; 3]) -> Self {
        // No scope has both these and an item, so they take the places of its variables.
        let each = heap.new_list(&counts.map(|count| Value::Int(count as i64)));
        Self { item: first, each, totals, ..Self::default() }
    }
}

/// A checked expression.
#[derive(Clone, Debug)]
pub struct Expr {
    root: Node,
    workspace: Box<Workspace>,
    source: Box<str>,
    /// Whether it sees nothing of the input, so that only the manifest can be at fault.
    is_input_independent: bool,
    bound: Vec<String>,
    item_fields: Vec<String>,
}

impl Expr {
    /// The longest expression, in bytes.
    pub const MAX_LENGTH: usize = 16 << 10;
    /// How deep brackets, calls and operators may be nested.
    pub const MAX_DEPTH: u16 = 96;
    /// The most steps in one evaluation. A step is about one operator, one element of a list or eight bytes of text.
    pub const MAX_STEPS: usize = 10_000_000;
    /// The most bytes of text and lists that one evaluation may make.
    pub const MAX_BYTES: usize = 16 << 20;

    /// Checks an expression. Its faults have the reason `InvalidSpec`.
    pub fn compile(source: &str, scope: &Scope) -> Result<Self> {
        let source = source.trim();
        let (root, bound, item_fields) = parse::with_tree(source, |tree, offsets| {
            let mut compiler = compile::Compiler::new(scope, offsets);
            Ok((compiler.node(tree)?, compiler.bound, compiler.item_fields))
        })?;
        let is_input_independent =
            if scope.is_frame { bound.is_empty() } else { !scope.has_item && scope.totals.is_none() };
        Ok(Self {
            root,
            workspace: Box::new(Workspace::new(scope)),
            source: source.into(),
            is_input_independent,
            bound,
            item_fields,
        })
    }

    /// The expression as it was written.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// The variables that it names, apart from `params` and constants.
    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.bound.iter().map(String::as_str)
    }

    /// The fields of `first` that it names, or `None` if it may use any.
    pub fn fields_of_first(&self) -> Option<&[String]> {
        self.fields_of("first")
    }

    /// The fields of `item` that it names, or `None` if it may use any.
    pub fn fields_of_item(&self) -> Option<&[String]> {
        self.fields_of("item")
    }

    fn fields_of(&self, variable: &str) -> Option<&[String]> {
        let mentions = self.variables().filter(|name| *name == variable).count();
        (mentions == self.item_fields.len()).then_some(&self.item_fields)
    }

    /// Whether it names a field that is [absent](Schema::is_absent) from items of this schema.
    pub fn uses_absent_field(&self, item: &Schema) -> bool {
        self.item_fields.iter().any(|name| item.is_absent(name))
    }

    /// Evaluates it. Its faults have the class `expression`. They are [of one record](Fault::is_of_record), unless no
    /// record could do better: a misspelt field, say.
    #[inline]
    pub fn eval(&mut self, heap: &mut Heap, bindings: &Bindings<'_>) -> Result<Value> {
        let mut context = Context::new(heap, bindings, &mut self.workspace);
        let value = self.root.eval(&mut context);
        let value = value.and_then(|value| if self.root.is_field() { Ok(value) } else { context.check_size(value) });
        if !matches!(value, Ok(Value::Text(_) | Value::Json(_) | Value::Bytes(_) | Value::List(_) | Value::Row(_))) {
            context.forget_temporaries();
        }
        value.map_err(|fault| self.add_source(fault))
    }

    /// Evaluates a condition; `None` is SQL's "unknown".
    #[inline]
    pub fn test(&mut self, heap: &mut Heap, bindings: &Bindings<'_>) -> Result<Option<bool>> {
        let mut context = Context::new(heap, bindings, &mut self.workspace);
        let holds = self.root.test(&mut context);
        context.forget_temporaries();
        holds.map_err(|fault| self.add_source(fault))
    }

    #[cold]
    fn add_source(&self, fault: Fault) -> Fault {
        const SHOWN_BYTES: usize = 120;
        let (shown, rest) = self.source.split_at(self.source.floor_char_boundary(SHOWN_BYTES));
        let fault = fault.at(format_args!("`{shown}{}`", if rest.is_empty() { "" } else { "…" }));
        if self.is_input_independent { fault.with_reason(Reason::InvalidSpec) } else { fault }
    }
}
