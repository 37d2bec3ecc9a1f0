//! From the parser's tree to nodes.

use std::collections::HashSet;

use cel::{
    IdedExpr,
    common::ast::{self, CallExpr, EntryExpr, LiteralValue, SourceInfo, operators},
};

use super::{
    Bindings, Expr, Scope,
    arithmetic::Operator,
    compare::Comparison,
    context::{Context, Workspace},
    empty::take_null_as_empty,
    functions,
    macros::{Loop, LoopKind},
    node::Node,
    parse::too_deep,
    quotient::Rounding,
};
use crate::{Decimal, Fault, Heap, Result, Schema, Value, suggest};

/// Functions that are compiled to nodes of their own.
const SPECIAL_FORMS: [&str; 6] = ["has", "hasValue", "coalesce", "orValue", "greatest", "least"];

pub(super) struct Compiler<'a> {
    pub scope: &'a Scope,
    offsets: &'a SourceInfo,
    pub locals: Vec<&'a str>,
    /// How many values so far came from the launch and not from the expression's own text.
    pub launch_values: usize,
    /// Each mention of a variable whose value is bound when the expression is evaluated.
    pub bound: Vec<String>,
    /// The fields of `item` that the expression names.
    pub item_fields: Vec<String>,
    nodes: usize,
    depth: u16,
}

impl<'a> Compiler<'a> {
    pub(super) fn new(scope: &'a Scope, offsets: &'a SourceInfo) -> Self {
        Self {
            scope,
            offsets,
            locals: Vec::new(),
            launch_values: 0,
            bound: Vec::new(),
            item_fields: Vec::new(),
            nodes: 0,
            depth: 0,
        }
    }

    pub(super) fn node(&mut self, tree: &'a IdedExpr) -> Result<Node> {
        // The parser counts brackets and operators apart, and evaluating needs stack for both.
        if self.depth > Expr::MAX_DEPTH {
            return Err(too_deep());
        }
        (self.nodes, self.depth) = (self.nodes + 1, self.depth + 1);
        let node = match &tree.expr {
            ast::Expr::Literal(literal) => self.literal(literal, tree.id),
            ast::Expr::Call(call) if !super::names::is_selection(call) => self.call(call),
            ast::Expr::Ident(_) | ast::Expr::Select(_) | ast::Expr::Call(_) => self.path(tree, false),
            ast::Expr::List(list) if list.optional_indices.is_empty() => self.nodes(&list.elements).map(Node::List),
            ast::Expr::Map(map) => self.map(map),
            _ => Err(Fault::invalid_spec("message literals and optional elements are not supported")),
        };
        self.depth -= 1;
        node
    }

    fn nodes(&mut self, trees: impl IntoIterator<Item = &'a IdedExpr>) -> Result<Vec<Node>> {
        trees.into_iter().map(|tree| self.node(tree)).collect()
    }

    fn literal(&self, literal: &LiteralValue, id: u64) -> Result<Node> {
        Ok(Node::Scalar(match literal {
            LiteralValue::Null => Value::Null,
            LiteralValue::Boolean(holds) => Value::Bool(**holds),
            LiteralValue::Int(number) => Value::Int(**number),
            LiteralValue::UInt(number) => Value::Decimal(Decimal::new((**number).into(), 0)),
            LiteralValue::String(text) => return Ok(Node::Text(text.inner().into())),
            LiteralValue::Bytes(bytes) => return Ok(Node::bytes(&format!(r"\x{}", hex::encode(bytes.inner())))),
            // The parser has rounded it to a float, so its digits are read again. Its sign is a token of its own.
            LiteralValue::Double(float) => {
                let (start, last) = self.offsets.offset_for(id).unwrap_or_default();
                let digits = self.offsets.source.get(start as usize..=last as usize).unwrap_or_default();
                let number: Decimal = digits.parse().map_err(|_| {
                    Fault::invalid_spec(format!("`{digits}` has more than 38 digits"))
                        .with_remedy(format!("For a float, write double('{digits}')"))
                })?;
                Value::Decimal(if float.is_sign_negative() { -number } else { number })
            }
        }))
    }

    fn map(&mut self, map: &'a ast::MapExpr) -> Result<Node> {
        let (mut keys, mut values, mut key_type) = (Vec::new(), Vec::new(), None);
        for entry in &map.entries {
            let launch_values = self.launch_values;
            let (key, value) = match &entry.expr {
                EntryExpr::MapEntry(entry) if !entry.optional => (self.node(&entry.key)?.as_key(), &entry.value),
                _ => return Err(Fault::invalid_spec("optional entries are not supported")),
            };
            match key.filter(|_| launch_values == self.launch_values) {
                Some((_, kind)) if *key_type.get_or_insert(kind) != kind => {
                    return Err(Fault::invalid_spec("a map's keys must all be of one type"));
                }
                Some((key, _)) if keys.contains(&key) => {
                    return Err(Fault::invalid_spec(format!("a map has `{key}` twice")));
                }
                Some((key, _)) => keys.push(key),
                None => return Err(Fault::invalid_spec("a map's keys must be literal strings, ints or bools")),
            }
            values.push(self.node(value)?);
        }
        Ok(Node::Map(Schema::of_map(keys, key_type.unwrap_or_default()), values))
    }

    /// `x.f(y)` and `f(x, y)` are the same call.
    fn call(&mut self, call: &'a CallExpr) -> Result<Node> {
        let is_namespace = |target: &&IdedExpr| matches!(identifier(target), Some(name @ ("math" | "cel")) if !self.locals.contains(&name));
        let target = call.target.as_deref().filter(|target| !is_namespace(target));
        let trees: Vec<_> = target.into_iter().chain(&call.args).collect();
        let name = call.func_name.as_str();
        match (name, LoopKind::named(name), &trees[..]) {
            ("has", _, &[field]) => return Ok(not(Node::IsNull(Box::new(self.path(field, true)?)))),
            ("bind", _, &[variable, value, body]) => {
                let value = self.node(value)?;
                return Ok(Node::Bind(Box::new([value, self.with_local(variable, body)?])));
            }
            (_, Some(kind), _) => return self.comprehension(name, kind, &trees),
            _ => {}
        }
        let launch_values = self.launch_values;
        let mut arguments = Vec::new();
        for &tree in &trees {
            let launch_values = self.launch_values;
            let argument = self.node(tree)?;
            if let (1, Node::Text(text), true) = (arguments.len(), &argument, launch_values == self.launch_values) {
                functions::check_literal(name, text)?;
            }
            arguments.push(argument);
        }
        let is_constant = arguments.iter().all(Node::is_constant);
        let null_literal = trees.iter().position(|tree| matches!(tree.expr, ast::Expr::Literal(LiteralValue::Null)));
        let node = match (name, null_literal) {
            (operators::EQUALS, Some(null)) => Node::IsNull(Box::new(arguments.swap_remove(1 - null))),
            (operators::NOT_EQUALS, Some(null)) => not(Node::IsNull(Box::new(arguments.swap_remove(1 - null)))),
            _ => self.operation(name, arguments)?,
        };
        if is_constant && !node.divides() { self.fold(node, launch_values == self.launch_values) } else { Ok(node) }
    }

    fn operation(&self, name: &str, mut arguments: Vec<Node>) -> Result<Node> {
        if self.scope.has_empty_as_null && (self.scope.has_item || self.scope.is_frame) {
            take_null_as_empty(name, &mut arguments);
        }
        let divides = arguments.iter().any(Node::divides);
        let are_untyped = self.scope.has_untyped_text && arguments.iter().all(Node::is_field);
        let guard =
            |node, suits_text: bool| if are_untyped && suits_text { Node::Untyped(Box::new(node)) } else { node };
        if let Some(operator) = Operator::named(name) {
            let divides = divides || operator == Operator::Divide;
            let node = Node::Arithmetic { operator, divides, operands: exactly(name, arguments)? };
            return Ok(guard(node, operator == Operator::Add));
        }
        if let Some(comparison) = Comparison::named(name) {
            let node = Node::Compare { comparison, divides, operands: exactly(name, arguments)? };
            return Ok(guard(node, !comparison.is_equality()));
        }
        if let Some(rounding) = Rounding::named(name) {
            if arguments.len() == 1 {
                arguments.push(Node::Scalar(Value::Int(0)));
            }
            return Ok(Node::Round(rounding, exactly(name, arguments)?));
        }
        let only =
            |arguments| exactly::<1>(name, arguments).map(|only| Box::new(only.into_iter().next().expect("one")));
        Ok(match name {
            operators::LOGICAL_AND => Node::Logic { decided_by: false, operands: exactly(name, arguments)? },
            operators::LOGICAL_OR => Node::Logic { decided_by: true, operands: exactly(name, arguments)? },
            operators::LOGICAL_NOT => Node::Not(only(arguments)?),
            operators::NEGATE => Node::Negate(only(arguments)?),
            operators::CONDITIONAL => Node::Conditional(exactly(name, arguments)?),
            operators::IN => membership(exactly(name, arguments)?),
            "hasValue" => not(Node::IsNull(only(arguments)?)),
            "coalesce" | "orValue" if arguments.len() > 1 => Node::Coalesce(arguments),
            "greatest" | "least" if !arguments.is_empty() => {
                let list = if arguments.len() == 1 { arguments } else { vec![Node::List(arguments)] };
                self.operation(if name == "least" { "min" } else { "max" }, list)?
            }
            _ => match functions::named(name) {
                Some(function) if function.arguments.contains(&arguments.len()) => {
                    Node::Call(function, arguments, Box::default())
                }
                None if !SPECIAL_FORMS.contains(&name) => {
                    let known =
                        functions::names().chain(SPECIAL_FORMS).chain(Rounding::names()).chain(LoopKind::names());
                    return Err(Fault::invalid_spec(format!("there is no function `{name}`{}", suggest(name, known))));
                }
                _ => return Err(wrong_count(name)),
            },
        })
    }

    fn comprehension(&mut self, name: &str, kind: LoopKind, trees: &[&'a IdedExpr]) -> Result<Node> {
        let (range, variable, condition, body) = match *trees {
            [range, variable, body] => (range, variable, None, body),
            [range, variable, condition, body] if kind == LoopKind::Map => (range, variable, Some(condition), body),
            _ => return Err(Fault::invalid_spec(format!("`{name}` is written as LIST.{name}(x, EXPRESSION)"))),
        };
        let (range, nodes) = (self.node(range)?, self.nodes);
        let condition = condition.map(|condition| self.with_local(variable, condition)).transpose()?;
        let body = self.with_local(variable, body)?;
        Ok(Node::Loop(Box::new(Loop { kind, range, condition, body, steps: self.nodes - nodes })))
    }

    fn with_local(&mut self, variable: &'a IdedExpr, body: &'a IdedExpr) -> Result<Node> {
        let name =
            identifier(variable).ok_or_else(|| Fault::invalid_spec("a macro's first argument must be a name"))?;
        self.locals.push(name);
        let body = self.node(body);
        self.locals.pop();
        body
    }

    /// Works out an operation on constants. If a parameter's value makes it fail, it fails when it is evaluated.
    fn fold(&self, mut node: Node, is_literal: bool) -> Result<Node> {
        let (mut heap, mut workspace) = (Heap::default(), Workspace::new(self.scope));
        match node.eval(&mut Context::new(&mut heap, &Bindings::default(), &mut workspace)) {
            Ok(value) => Ok(Node::constant(value, &heap).filter(|_| heap.size() <= Expr::MAX_LENGTH).unwrap_or(node)),
            Err(fault) if is_literal => Err(functions::as_invalid_spec(&fault)),
            Err(_) => Ok(node),
        }
    }
}

fn identifier(tree: &IdedExpr) -> Option<&str> {
    match &tree.expr {
        ast::Expr::Ident(name) => Some(name),
        _ => None,
    }
}

fn not(node: Node) -> Node {
    Node::Not(Box::new(node))
}

fn membership(operands: Box<[Node; 2]>) -> Node {
    let text = |element: &Node| if let Node::Text(text) = element { Some(text.clone()) } else { None };
    let Node::List(elements) = &operands[1] else { return Node::In(operands) };
    match elements.iter().map(text).collect::<Option<HashSet<_>>>() {
        Some(texts) => Node::InTexts(operands, texts),
        None => Node::In(operands),
    }
}

fn exactly<const COUNT: usize>(name: &str, arguments: Vec<Node>) -> Result<Box<[Node; COUNT]>> {
    arguments.try_into().map_err(|_| wrong_count(name))
}

fn wrong_count(name: &str) -> Fault {
    Fault::invalid_spec(format!("`{name}` has the wrong number of arguments"))
}
