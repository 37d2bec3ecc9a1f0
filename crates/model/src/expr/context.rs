//! What one evaluation works with, and its limits.

use jiff::tz::TimeZone;

use super::{Bindings, Expr, Scope};
use crate::{ErrorClass, Fault, Heap, JsonParser, Reason, Result, Span, Value, heap::Mark};

/// Results that are each within their limit can still add up, over a batch of records.
const MAX_HEAP_BYTES: usize = 256 << 20;

/// The memory that an expression reuses from one evaluation to the next.
#[derive(Clone, Debug)]
pub(super) struct Workspace {
    pub zone: TimeZone,
    /// See [`Scope::with_fixed_widths`].
    pub has_fixed_widths: bool,
    /// The variables of the macros that are running.
    pub locals: Vec<Value>,
    /// The elements so far of the lists that are being made.
    pub stack: Vec<Value>,
    pub text: String,
    json: JsonParser,
}

impl Workspace {
    pub(super) fn new(scope: &Scope) -> Self {
        Self {
            zone: scope.time_zone().clone(),
            has_fixed_widths: scope.has_fixed_widths,
            locals: Vec::new(),
            stack: Vec::new(),
            text: String::new(),
            json: JsonParser::default(),
        }
    }
}

pub(super) struct Context<'a> {
    pub heap: &'a mut Heap,
    pub bindings: &'a Bindings<'a>,
    pub workspace: &'a mut Workspace,
    start: Mark,
    /// Where the temporaries start. Parsed JSON of the item stays, for the next expression or element of `forEach`.
    kept: Mark,
    steps: usize,
}

/// An error of the record that is being evaluated. The message must not quote its values.
#[cold]
pub(super) fn error(message: impl Into<String>) -> Fault {
    Fault::record(ErrorClass::EXPRESSION, message)
}

/// An operation does not suit the types of its operands.
#[cold]
pub(super) fn mismatch(operation: &str, operands: &[Value]) -> Fault {
    let types: Vec<_> = operands.iter().map(|&operand| type_name(operand)).collect();
    let fault = error(format!("{operation} cannot be used with {}", types.join(" and ")));
    match types.contains(&"string") {
        true => fault.with_remedy("Give the field a `type`, or convert with int(), decimal(), date() or string()"),
        false => fault,
    }
}

#[cold]
pub(super) fn too_large() -> Fault {
    error(format!("makes more than {} MiB of text and lists", Expr::MAX_BYTES >> 20))
}

#[cold]
fn heap_is_full() -> Fault {
    error(format!("the results for one batch of records are over {} MiB", MAX_HEAP_BYTES >> 20))
        .with_reason(Reason::LimitExceeded)
        .with_remedy("Lower `chunkSize`")
}

pub(super) fn type_name(value: Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "bool",
        Value::Int(_) => "int",
        Value::Decimal(_) => "decimal",
        Value::Float(_) => "float",
        Value::Text(_) => "string",
        Value::Bytes(_) => "bytes",
        Value::Date(_) => "date",
        Value::DateTime(_) | Value::Timestamp(_) => "timestamp",
        Value::Duration(_) => "duration",
        Value::Json(_) => "json",
        Value::List(_) => "list",
        Value::Row(_) => "map",
    }
}

impl<'a> Context<'a> {
    #[inline]
    pub(super) fn new(heap: &'a mut Heap, bindings: &'a Bindings<'a>, workspace: &'a mut Workspace) -> Self {
        Self { start: heap.mark(), kept: heap.mark(), heap, bindings, workspace, steps: 0 }
    }

    /// Frees what the evaluation put in the heap.
    #[inline]
    pub(super) fn forget_temporaries(self) {
        self.heap.rewind(self.kept);
    }

    /// Counts steps, and checks both limits.
    #[inline]
    pub(super) fn charge(&mut self, steps: usize) -> Result<()> {
        self.steps += steps;
        if self.steps > Expr::MAX_STEPS {
            return Err(error(format!("takes more than {} steps", Expr::MAX_STEPS)));
        }
        if self.heap.size() > MAX_HEAP_BYTES {
            return Err(heap_is_full());
        }
        let bytes = self.heap.size() - self.start.size() + size_of_val(&self.workspace.stack[..]);
        if bytes > Expr::MAX_BYTES { Err(too_large()) } else { Ok(()) }
    }

    /// Counts the steps of one pass over a value.
    #[inline]
    pub(super) fn charge_for(&mut self, value: Value) -> Result<()> {
        match value {
            Value::Text(span) | Value::Json(span) | Value::Bytes(span) => self.charge(self.heap.text(span).len() / 8),
            Value::List(span) => self.charge(self.heap.list(span).len()),
            Value::Row(row) => self.charge(self.heap.values(row).len()),
            _ => Ok(()),
        }
    }

    /// Refuses a value that is small only because its lists share their elements, and would be huge written out.
    #[inline]
    pub(super) fn check_size(&mut self, value: Value) -> Result<Value> {
        if matches!(value, Value::List(_) | Value::Row(_)) {
            let left = bytes_left_after(value, self.heap, Expr::MAX_BYTES).ok_or_else(too_large)?;
            self.charge((Expr::MAX_BYTES - left) / 8)?;
        }
        Ok(value)
    }

    /// Parses a JSON value, and returns any other as it is.
    #[inline]
    pub(super) fn parse_json(&mut self, value: Value) -> Result<Value> {
        let Value::Json(span) = value else { return Ok(value) };
        self.heap.parsed_json.get(span).map_or_else(|| self.parse_new_json(span), Ok)
    }

    fn parse_new_json(&mut self, span: Span) -> Result<Value> {
        self.charge(self.heap.text(span).len() / 2)?;
        let Workspace { text, json, .. } = &mut *self.workspace;
        text.clear();
        text.push_str(self.heap.text(span));
        let value = json.parse(text, self.heap);
        let value = value.map_err(|fault| fault.with_class(ErrorClass::EXPRESSION).at("the JSON"))?;
        let end = self.heap.mark();
        let is_temporary = span.range().start >= self.heap.text_since(self.start).range().start;
        if self.heap.parsed_json.insert(span, value, end) && !is_temporary {
            self.kept = end;
        }
        Ok(value)
    }

    /// Makes text of what `write` appends, which may come from the heap.
    #[inline]
    pub(super) fn new_text(&mut self, write: impl FnOnce(&Heap, &mut String) -> Result<()>) -> Result<Value> {
        self.workspace.text.clear();
        write(self.heap, &mut self.workspace.text)?;
        let text = self.heap.new_text(&self.workspace.text);
        self.charge_for(text).map(|()| text)
    }

    /// Makes a list of what `fill` pushes on the stack.
    pub(super) fn new_list(&mut self, fill: impl FnOnce(&mut Self) -> Result<()>) -> Result<Value> {
        let first = self.workspace.stack.len();
        let list = fill(self).map(|()| self.heap.new_list(&self.workspace.stack[first..]));
        self.workspace.stack.truncate(first);
        let list = list?;
        self.charge_for(list).map(|()| list)
    }

    pub(super) fn push(&mut self, element: Value) -> Result<()> {
        self.workspace.stack.push(element);
        self.charge(1)
    }

    pub(super) fn with_local<T>(&mut self, value: Value, body: impl FnOnce(&mut Self) -> T) -> T {
        self.workspace.locals.push(value);
        let result = body(self);
        self.workspace.locals.pop();
        result
    }
}

fn bytes_left_after(value: Value, heap: &Heap, room: usize) -> Option<usize> {
    let room = room.checked_sub(size_of::<Value>())?;
    let after_all =
        |values: &[Value], room| values.iter().try_fold(room, |room, &value| bytes_left_after(value, heap, room));
    match value {
        Value::Text(span) | Value::Json(span) | Value::Bytes(span) => room.checked_sub(heap.text(span).len()),
        Value::List(span) => after_all(heap.list(span), room),
        Value::Row(row) => {
            let names = heap.schema(row).fields().iter().map(String::len).sum();
            after_all(heap.values(row), room.checked_sub(names)?)
        }
        _ => Some(room),
    }
}
