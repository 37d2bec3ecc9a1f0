//! Text with expressions in it.

use super::{Bindings, Expr, Scope, context::error};
use crate::{Fault, Heap, Result, Value, write_text};

/// Text in which `$(…)` holds an expression, and `$$(` stands for `$(`.
#[derive(Clone, Debug)]
pub struct Template {
    parts: Vec<(String, Option<Expr>)>,
}

impl Template {
    /// Checks the expressions in the text.
    pub fn compile(mut source: &str, scope: &Scope) -> Result<Self> {
        let mut parts = Vec::new();
        while let Some((literal, rest)) = source.split_once("$(") {
            if literal.ends_with('$') {
                parts.push((format!("{literal}("), None));
                source = rest;
                continue;
            }
            let length = expression_length(rest.as_bytes()).ok_or_else(|| {
                Fault::invalid_spec("`$(` is not closed").with_remedy("For a literal `$(`, write `$$(`")
            })?;
            parts.push((literal.to_owned(), Some(Expr::compile(&rest[..length], scope)?)));
            source = &rest[length + 1..];
        }
        parts.push((source.to_owned(), None));
        Ok(Self { parts })
    }

    /// Text that is taken as it is.
    pub fn literal(text: &str) -> Self {
        Self { parts: vec![(text.to_owned(), None)] }
    }

    /// As [`Self::compile`], for a message to a person. One that is no template and selects from no variable, such as
    /// `over the limit in $(US)`, is plain text.
    pub fn compile_message(source: &str, scope: &Scope) -> Result<Self> {
        let names_variable = || scope.variables().any(|name| source.contains(&format!("{name}.")));
        Self::compile(source, scope)
            .or_else(|fault| if names_variable() { Err(fault) } else { Ok(Self::literal(source)) })
    }

    /// Whether it has no expression.
    pub fn is_literal(&self) -> bool {
        self.parts.iter().all(|(_, expression)| expression.is_none())
    }

    /// Its expressions, in order.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        self.parts.iter().filter_map(|(_, expression)| expression.as_ref())
    }

    /// Whether an expression in it names `totals`.
    pub fn uses_totals(&self) -> bool {
        self.expressions().flat_map(Expr::variables).any(|name| name == "totals")
    }

    /// Takes out the expressions that have [variables](Expr::variables), and leaves `marker` in the place of each.
    pub fn take_variable_parts(&mut self, marker: char) -> Vec<Expr> {
        let take = |(literal, expression): &mut (String, Option<Expr>)| {
            let taken = expression.take_if(|expression| expression.variables().next().is_some())?;
            literal.push(marker);
            Some(taken)
        };
        self.parts.iter_mut().filter_map(take).collect()
    }

    /// The text with each expression's value in its place, passed through `escape` so that it stays text. Null is an
    /// error, since a path with a part left out would name another file.
    pub fn render(&mut self, heap: &mut Heap, bindings: &Bindings<'_>, escape: fn(&str) -> String) -> Result<String> {
        self.try_render(heap, bindings, |text| Ok(escape(text)))
    }

    /// The text as a message, which must come out whatever its values are. An expression that fails is `…`.
    pub fn render_message(&mut self, heap: &mut Heap, bindings: &Bindings<'_>) -> String {
        let mut out = String::new();
        for (literal, expression) in &mut self.parts {
            out.push_str(literal);
            match expression.as_mut().map(|expression| expression.eval(heap, bindings)) {
                None => {}
                Some(Ok(Value::Null)) => out.push_str("null"),
                Some(Ok(value)) => write_text(value, heap, &mut out),
                Some(Err(_)) => out.push('…'),
            }
        }
        out
    }

    /// As [`Self::render`], with an `escape` that may refuse a value.
    pub fn try_render(
        &mut self,
        heap: &mut Heap,
        bindings: &Bindings<'_>,
        escape: impl Fn(&str) -> Result<String>,
    ) -> Result<String> {
        let mut out = String::new();
        for (literal, expression) in &mut self.parts {
            out.push_str(literal);
            let Some(expression) = expression else { continue };
            let mut text = String::new();
            match expression.eval(heap, bindings)? {
                Value::Null => {
                    return Err(
                        expression.add_source(error("is null").with_remedy("Say what to write with coalesce(…, '')"))
                    );
                }
                value => write_text(value, heap, &mut text),
            }
            out.push_str(&escape(&text)?);
        }
        Ok(out)
    }
}

/// How far it is to the parenthesis that closes an expression.
fn expression_length(text: &[u8]) -> Option<usize> {
    let (mut at, mut depth) = (0, 0);
    loop {
        match text.get(at)? {
            b')' if depth == 0 => return Some(at),
            b')' => depth -= 1,
            b'(' => depth += 1,
            b'"' | b'\'' => at += string_length(&text[at..], matches!(text[..at].last(), Some(b'r' | b'R')))? - 1,
            _ => {}
        }
        at += 1;
    }
}

/// The length, with its quotes, of the string that the text starts with.
fn string_length(text: &[u8], is_raw: bool) -> Option<usize> {
    let quote = &text[..if text.starts_with(&[text[0]; 3]) { 3 } else { 1 }];
    let mut at = quote.len();
    while !text.get(at..)?.starts_with(quote) {
        at += if *text.get(at)? == b'\\' && !is_raw { 2 } else { 1 };
    }
    Some(at + quote.len())
}
