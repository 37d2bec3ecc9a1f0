//! Work and memory are linear in the nested values of an item. The limits on steps and bytes are what measures them.

use serde_json::json;

use super::job_scope;
use crate::{Bindings, Expr, Heap, Schema, Value, write_json};

const LINES: usize = 20_000;

/// An item whose field `order` is JSON text.
fn order(rate: u32, heap: &mut Heap) -> Bindings<'static> {
    let lines: Vec<_> = (0..LINES).map(|line| json!({"sku": format!("s{line}"), "q": 1})).collect();
    let prices: serde_json::Map<_, _> = (0..LINES).map(|line| (format!("s{line}"), json!(3))).collect();
    let text = heap.store(&json!({"rate": rate, "lines": lines, "prices": prices}).to_string());
    let row = heap.new_row(&Schema::new(None, ["order"]));
    heap.set(row, 0, Value::Json(text));
    Bindings { item: Value::Row(row), ..Bindings::default() }
}

fn evaluate(source: &str, heap: &mut Heap, bindings: &Bindings<'_>) -> String {
    let mut text = String::new();
    let value = Expr::compile(source, &job_scope().with_item()).unwrap().eval(heap, bindings).unwrap();
    write_json(value, heap, &mut text);
    text
}

#[test]
fn a_macro_may_use_the_json_that_it_loops_over() {
    for (source, expected) in [
        ("item.order.lines.map(l, l.q * item.order.rate).sum()", "40000"),
        ("item.order.lines.map(l, item.order.prices[l.sku]).sum()", "60000"),
        ("item.order.lines.all(l, l.sku in item.order.prices)", "true"),
        ("item.order.lines.all(l, l.q < item.order.lines.size() && l.q == item.order.lines.last().q)", "true"),
        ("item.order.prices == item.order.prices", "true"),
    ] {
        let mut heap = Heap::default();
        let bindings = order(2, &mut heap);
        assert_eq!(evaluate(source, &mut heap, &bindings), expected, "{source}");
    }
}

#[test]
fn json_is_parsed_once_for_all_expressions_on_an_item() {
    let mut heap = Heap::default();
    let bindings = order(2, &mut heap);
    assert_eq!(evaluate("item.order.rate", &mut heap, &bindings), "2");
    let size = heap.size();
    for _ in 0..10 {
        assert_eq!(evaluate("item.order.lines[7].sku", &mut heap, &bindings), r#""s7""#);
    }
    assert_eq!(heap.size(), size);
}

#[test]
fn parsed_json_is_forgotten_with_its_text() {
    let mut heap = Heap::default();
    let empty = heap.mark();
    for rate in 1..5 {
        let bindings = order(rate, &mut heap);
        assert_eq!(evaluate("item.order.rate", &mut heap, &bindings), rate.to_string());
        if rate % 2 == 0 { heap.clear() } else { heap.rewind(empty) }
    }
}
