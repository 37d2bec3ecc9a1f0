//! Resolves variables, and the fields that are selected from them, against the scope.

use cel::{
    IdedExpr,
    common::ast::{self, CallExpr, LiteralValue, operators},
};

use super::{
    compile::Compiler,
    node::Node,
    scope::FRAME_COUNTS,
    select::{Field, Missing},
};
use crate::{Constant, Fault, FieldType, Heap, Result, Schema, Value, read_json, suggest};

/// What a path such as `steps.load` names so far.
enum Named<'a> {
    Parameters,
    Source,
    Constant(&'a Constant),
    Node(Node),
}

pub(super) fn is_selection(call: &CallExpr) -> bool {
    [operators::INDEX, operators::OPT_INDEX, operators::OPT_SELECT].contains(&call.func_name.as_str())
}

fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Fault {
    Fault::invalid_spec(format!("{what} `{name}`{}", suggest(name, known)))
}

impl<'a> Compiler<'a> {
    /// Compiles a variable with what is selected from it. Where `is_optional`, what is not there is null.
    pub(super) fn path(&mut self, tree: &'a IdedExpr, is_optional: bool) -> Result<Node> {
        let named = self.named(tree, is_optional)?;
        self.node_of(named)
    }

    fn named(&mut self, tree: &'a IdedExpr, is_optional: bool) -> Result<Named<'a>> {
        let (operand, name, is_optional_here) = match &tree.expr {
            ast::Expr::Ident(name) => return self.variable(name),
            ast::Expr::Select(select) => (&*select.operand, select.field.as_str(), false),
            ast::Expr::Call(call) if is_selection(call) => match &call.args[1].expr {
                ast::Expr::Literal(LiteralValue::String(name)) => {
                    (&call.args[0], name.inner(), call.func_name != operators::INDEX)
                }
                _ => return Ok(Named::Node(index(self.path(&call.args[0], is_optional)?, self.node(&call.args[1])?))),
            },
            _ => return self.node(tree).map(Named::Node),
        };
        let operand = self.named(operand, is_optional)?;
        self.select(operand, name, is_optional || is_optional_here)
    }

    fn variable(&mut self, name: &str) -> Result<Named<'a>> {
        let scope = self.scope;
        if let Some(index) = self.locals.iter().rposition(|local| *local == name) {
            return Ok(Named::Node(Node::Local(index)));
        }
        if let Some(constant) = scope.constants.get(name) {
            self.launch_values += 1;
            return Ok(Named::Constant(constant));
        }
        if !scope.variables().any(|known| known == name) {
            let is_field = scope.fields().is_some_and(|fields| fields.slot(name).is_some());
            let owner = if is_field {
                Some(if scope.is_frame { "first" } else { "item" })
            } else {
                scope.parameters.get(name).map(|_| "params")
            };
            let fault = match owner {
                Some(owner) => {
                    Fault::invalid_spec(format!("there is no variable `{name}`; did you mean `{owner}.{name}`?"))
                }
                None => unknown("there is no variable", name, scope.variables().chain(self.locals.iter().copied())),
            };
            return Err(fault);
        }
        self.bound.extend((name != "params").then(|| name.to_owned()));
        if let Some(place) = FRAME_COUNTS.iter().position(|count| *count == name) {
            return Ok(Named::Node(index(Node::Each, Node::Scalar(Value::Int(place as i64)))));
        }
        Ok(Named::Node(match name {
            "params" => return Ok(Named::Parameters),
            "source" => return Ok(Named::Source),
            "item" | "first" => Node::Item,
            "parent" => Node::Parent,
            "each" => Node::Each,
            "totals" => Node::Totals,
            _ => Node::Record,
        }))
    }

    fn select(&mut self, operand: Named<'a>, name: &str, is_optional: bool) -> Result<Named<'a>> {
        let scope = self.scope;
        let field = |missing| Box::new(Field::new(name, if is_optional { Missing::Null } else { missing }));
        let declared = |what, fields: Option<&Schema>| match fields {
            Some(fields) if fields.slot(name).is_none() => {
                Err(unknown(what, name, fields.fields().iter().map(String::as_str)))
            }
            _ => Ok(field(Missing::NullIfRowsVary)),
        };
        Ok(Named::Node(match operand {
            Named::Parameters => self.parameter(name)?,
            Named::Source => match name {
                "file" => Node::File,
                "line" => Node::Line,
                _ => return Err(unknown("`source` has no field", name, ["file", "line"])),
            },
            Named::Constant(Constant::Map(entries)) => match entries.get(name) {
                Some(inner) => return Ok(Named::Constant(inner)),
                None if is_optional => Node::Scalar(Value::Null),
                None => return Err(unknown("there is no key", name, entries.keys().map(String::as_str))),
            },
            Named::Constant(Constant::OpenMap(entries)) => {
                return Ok(Named::Constant(entries.get(name).unwrap_or(&Constant::Null)));
            }
            Named::Constant(Constant::Null | Constant::Unknown | Constant::Refused(_)) => return Ok(operand),
            Named::Constant(typed) => return self.select(Named::Node(constant_node(typed)), name, is_optional),
            Named::Node(Node::Item) => {
                self.item_fields.push(name.to_owned());
                Node::ItemField(declared("the item has no field", scope.fields())?)
            }
            Named::Node(node @ Node::Parent) => {
                Node::Select(Box::new(node), declared("no parent has a field", scope.parent_fields.as_deref())?)
            }
            Named::Node(node @ Node::Totals) => {
                Node::Select(Box::new(node), declared("the step has no total", scope.totals.as_deref())?)
            }
            Named::Node(map @ Node::Map(..)) => index(map, Node::Text(name.into())),
            Named::Node(node) => Node::Select(Box::new(node), field(Missing::NullInJson)),
        }))
    }

    fn parameter(&mut self, name: &str) -> Result<Node> {
        let parameters = &self.scope.parameters;
        let known = parameters.iter().map(|parameter| parameter.name());
        let parameter = parameters.get(name).ok_or_else(|| unknown("the job has no parameter", name, known))?;
        let mut heap = Heap::default();
        self.launch_values += 1;
        match parameter.value(&mut heap) {
            Value::Json(span) => Ok(json_node(heap.text(span))),
            value => Ok(value_node(value, &heap)),
        }
    }

    fn node_of(&mut self, named: Named<'a>) -> Result<Node> {
        Ok(match named {
            Named::Node(node) => node,
            Named::Constant(Constant::Refused(reason)) => return Err(Fault::invalid_spec(reason)),
            Named::Constant(constant) => constant_node(constant),
            Named::Source => Node::Map(Schema::varying(None, ["file", "line"]), vec![Node::File, Node::Line]),
            Named::Parameters => {
                let names = || self.scope.parameters.iter().map(|parameter| parameter.name());
                let schema = Schema::varying(None, names());
                let values = schema.fields().iter().map(|name| self.parameter(name)).collect::<Result<_>>()?;
                Node::Map(schema, values)
            }
        })
    }
}

fn index(container: Node, key: Node) -> Node {
    match container {
        Node::Map(keys, values) => {
            let entries = keys.fields().iter().cloned().zip(values).collect();
            Node::Table(Box::new(key), keys, entries)
        }
        container => Node::Index(Box::new([container, key])),
    }
}

fn constant_node(constant: &Constant) -> Node {
    match constant {
        Constant::Typed(FieldType::Json, text) => json_node(text),
        Constant::Map(entries) | Constant::OpenMap(entries) => {
            Node::Map(Schema::varying(None, entries.keys()), entries.values().map(constant_node).collect())
        }
        scalar => {
            let mut heap = Heap::default();
            scalar.value(&mut heap).map_or(Node::Unknown, |value| value_node(value, &heap))
        }
    }
}

/// What cannot be read fails only if it is evaluated, since compiling does not depend on values.
fn json_node(text: &str) -> Node {
    let mut heap = Heap::default();
    read_json(text, &mut heap).map_or(Node::Unknown, |value| value_node(value, &heap))
}

fn value_node(value: Value, heap: &Heap) -> Node {
    let nodes = |values: &[Value]| values.iter().map(|&value| value_node(value, heap)).collect();
    match value {
        Value::List(span) => Node::List(nodes(heap.list(span))),
        Value::Row(row) => Node::Map(heap.schema(row).clone(), nodes(heap.values(row))),
        Value::Bytes(span) => Node::bytes(heap.text(span)),
        value => Node::constant(value, heap).unwrap_or(Node::Unknown),
    }
}
