//! Tests for the empty string, where the reader turns an empty value into null. Under SQL's rules they could never hold.

use cel::common::ast::operators;

use super::node::Node;
use crate::Value;

/// If the operation is `x == ''`, `x in ['', …]` or `size(x) == 0`, or one of these with `!=`, has it take null for
/// the empty string.
pub(super) fn take_null_as_empty(operation: &str, operands: &mut [Node]) {
    let [left, right] = operands else { return };
    match operation {
        operators::EQUALS | operators::NOT_EQUALS => {
            default_if_tested(left, right);
            default_if_tested(right, left);
        }
        operators::IN => {
            if let Node::List(elements) = right
                && let Some(empty) = elements.iter().find(|element| is_empty_text(element))
            {
                default_if_tested(left, empty);
            }
        }
        _ => {}
    }
}

fn default_if_tested(tested: &mut Node, against: &Node) {
    let is_size = matches!(tested, Node::Call(function, ..) if function.name == "size");
    let is_test = is_empty_text(against) || (is_size && matches!(against, Node::Scalar(Value::Int(0))));
    if is_test && !tested.is_constant() {
        *tested = Node::Coalesce(vec![std::mem::replace(tested, Node::Unknown), against.clone()]);
    }
}

fn is_empty_text(node: &Node) -> bool {
    matches!(node, Node::Text(text) if text.is_empty())
}
