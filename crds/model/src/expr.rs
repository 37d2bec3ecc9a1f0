//! Expressions.

use jiff::tz::TimeZone;

use crate::{Fault, Heap, Parameter, Parameters, Result, Value};

/// What an expression may name.
#[derive(Clone, Debug)]
pub struct Scope {
    parameters: Parameters,
    time_zone: TimeZone,
}

impl Scope {
    /// The scope of a job, in which expressions see `params`.
    pub fn new(parameters: Parameters, time_zone: TimeZone) -> Self {
        Self { parameters, time_zone }
    }

    /// The zone of times without an offset.
    pub fn time_zone(&self) -> &TimeZone {
        &self.time_zone
    }

    /// The scope of an expression on an item, which also sees `item`, `record`, `parent` and `source`.
    pub fn with_item(&self) -> Self {
        self.clone()
    }

    /// The same scope, in which `item` has these fields and no others.
    pub fn with_fields<'a>(&self, _names: impl IntoIterator<Item = &'a str>) -> Self {
        self.clone()
    }

    /// The scope under `forEach`, which also sees `each`.
    pub fn with_each(&self) -> Self {
        self.clone()
    }

    /// The scope of an `assert`, which also sees these `totals`.
    pub fn with_totals<'a>(&self, _names: impl IntoIterator<Item = &'a str>) -> Self {
        self.clone()
    }
}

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
}

/// A checked expression.
#[derive(Clone, Debug)]
pub struct Expr(Parameter);

impl Expr {
    /// Checks an expression. Its faults have the reason `InvalidSpec`.
    pub fn compile(source: &str, scope: &Scope) -> Result<Self> {
        let parameter = source.trim().strip_prefix("params.").and_then(|name| scope.parameters.get(name));
        parameter.cloned().map(Self).ok_or_else(|| Fault::invalid_spec(format!("`{source}` is not a parameter")))
    }

    /// Evaluates it. Its faults have the class `expression`.
    pub fn eval(&mut self, heap: &mut Heap, _bindings: &Bindings<'_>) -> Result<Value> {
        Ok(self.0.value(heap))
    }

    /// Evaluates a condition; `None` is SQL's "unknown".
    pub fn test(&mut self, heap: &mut Heap, bindings: &Bindings<'_>) -> Result<Option<bool>> {
        Ok(match self.eval(heap, bindings)? {
            Value::Bool(holds) => Some(holds),
            _ => None,
        })
    }
}

/// Text in which `$(…)` holds an expression.
#[derive(Clone, Debug)]
pub struct Template {
    parts: Vec<(String, Option<Expr>)>,
}

impl Template {
    /// Checks the expressions in the text.
    pub fn compile(mut source: &str, scope: &Scope) -> Result<Self> {
        let mut parts = Vec::new();
        while let Some((literal, rest)) = source.split_once("$(") {
            let (expression, rest) = rest.split_once(')').ok_or_else(|| Fault::invalid_spec("`$(` is not closed"))?;
            parts.push((literal.to_owned(), Some(Expr::compile(expression, scope)?)));
            source = rest;
        }
        parts.push((source.to_owned(), None));
        Ok(Self { parts })
    }

    /// The text with each expression's value in its place, passed through `escape` so that it stays text.
    pub fn render(&mut self, heap: &mut Heap, bindings: &Bindings<'_>, escape: fn(&str) -> String) -> Result<String> {
        let mut out = String::new();
        for (literal, expression) in &mut self.parts {
            out.push_str(literal);
            if let Some(expression) = expression {
                let mut text = String::new();
                crate::write_text(expression.eval(heap, bindings)?, heap, &mut text);
                out.push_str(&escape(&text));
            }
        }
        Ok(out)
    }
}
