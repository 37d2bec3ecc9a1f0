//! Which of an item's fields an expression may give back as they are, whole or element by element.

use super::{Expr, macros::LoopKind, node::Node};

/// The functions whose result is an argument, or is made of an argument's elements.
const CHOOSING_FUNCTIONS: [&str; 13] =
    ["distinct", "dyn", "first", "flatten", "get", "json", "last", "max", "min", "reverse", "slice", "sort", "values"];

/// Where a value may come from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PassedOn {
    /// The item's field of this name.
    Field(String),
    /// The item itself, or a field that is chosen as the expression runs.
    AnyField,
}

impl Expr {
    /// The fields whose values it may give unchanged. Those that it only tests or computes with are not among them.
    pub fn passed_on(&self) -> Vec<PassedOn> {
        passed_on(&self.root, &mut Vec::new())
    }
}

/// `locals` has the same for each variable of a macro that is in scope.
fn passed_on(node: &Node, locals: &mut Vec<Vec<PassedOn>>) -> Vec<PassedOn> {
    let mut found = match node {
        Node::Item => vec![PassedOn::AnyField],
        Node::ItemField(field) => vec![PassedOn::Field(field.name().to_owned())],
        Node::Local(index) => locals[*index].clone(),
        Node::Select(row, field) => of_member(row, field.name(), locals),
        Node::Index(parts) => match &parts[1] {
            Node::Text(name) => of_member(&parts[0], name, locals),
            _ => passed_on(&parts[0], locals),
        },
        Node::List(nodes) | Node::Map(_, nodes) | Node::Coalesce(nodes) => of_all(nodes, locals),
        Node::Table(_, _, entries) => of_all(entries.values(), locals),
        Node::Conditional(parts) => of_all(&parts[1..], locals),
        Node::Call(function, arguments, _) if function.name == "nullIf" => passed_on(&arguments[0], locals),
        Node::Call(function, arguments, _) if CHOOSING_FUNCTIONS.contains(&function.name) => of_all(arguments, locals),
        // Lists are joined with `+`.
        Node::Arithmetic { operands, .. } => of_all(&**operands, locals),
        Node::Untyped(node) => passed_on(node, locals),
        Node::Bind(parts) => of_body(&parts[0], &parts[1], locals),
        Node::Loop(each) if matches!(each.kind, LoopKind::Map) => of_body(&each.range, &each.body, locals),
        Node::Loop(each) if matches!(each.kind, LoopKind::Filter) => passed_on(&each.range, locals),
        _ => Vec::new(),
    };
    found.sort();
    found.dedup();
    found
}

fn of_all<'a>(nodes: impl IntoIterator<Item = &'a Node>, locals: &mut Vec<Vec<PassedOn>>) -> Vec<PassedOn> {
    nodes.into_iter().flat_map(|node| passed_on(node, locals)).collect()
}

fn of_member(row: &Node, name: &str, locals: &mut Vec<Vec<PassedOn>>) -> Vec<PassedOn> {
    let narrow = |source| if source == PassedOn::AnyField { PassedOn::Field(name.to_owned()) } else { source };
    passed_on(row, locals).into_iter().map(narrow).collect()
}

fn of_body(variable: &Node, body: &Node, locals: &mut Vec<Vec<PassedOn>>) -> Vec<PassedOn> {
    let of_variable = passed_on(variable, locals);
    locals.push(of_variable);
    let found = passed_on(body, locals);
    locals.pop();
    found
}
