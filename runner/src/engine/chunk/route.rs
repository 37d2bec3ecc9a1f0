//! Which items go to a writer, and the half of the writer that encodes them.

use std::sync::Arc;

use tranche_model::{Bindings, ErrorClass, Expr, Fault, Heap, JsonParser, Reason, Result, Schema, Value};

use crate::contract::{Encoded, Encoder};

/// The rows of one record are in memory together.
const MOST_BYTES_OF_ONE_ITEM: usize = 16 << 20;

/// A writer's `if` and `forEach`.
pub(crate) struct Route {
    pub condition: Option<Expr>,
    pub each: Option<Expr>,
}

impl Route {
    /// Whether the writer gets every item, whole.
    pub(crate) fn takes_all(&self) -> bool {
        self.condition.is_none() && self.each.is_none()
    }
}

/// The half of an open writer that runs ahead.
pub(super) struct EncodingRoute {
    route: Route,
    encoder: Box<dyn Encoder>,
    /// The schema of an element that is not a row.
    element: Arc<Schema>,
    json: JsonParser,
}

impl EncodingRoute {
    pub(super) fn new(route: Route, encoder: Box<dyn Encoder>) -> Self {
        Self { route, encoder, element: Schema::new(None, ["value"]), json: JsonParser::default() }
    }

    /// Its encoder, if that takes whole items and needs to be told their fields.
    pub(super) fn encoder_without_schema(&mut self) -> Option<&mut Box<dyn Encoder>> {
        (self.route.each.is_none() && self.encoder.needs_schema()).then_some(&mut self.encoder)
    }

    #[inline]
    pub(super) fn encode(
        &mut self,
        heap: &mut Heap,
        bindings: &Bindings<'_>,
        record: usize,
        rows: &mut Encoded,
    ) -> Result<()> {
        if let Some(condition) = &mut self.route.condition
            && condition.test(heap, bindings)? != Some(true)
        {
            return Ok(());
        }
        let Some(each) = &mut self.route.each else {
            let Value::Row(item) = bindings.item else { unreachable!("a live record has an item") };
            return rows.push(record, |out| self.encoder.encode(item, heap, bindings, out));
        };
        let list = match each.eval(heap, bindings)? {
            Value::Json(span) => {
                let text = heap.text(span).to_owned();
                self.json.parse(&text, heap)?
            }
            value => value,
        };
        let elements = match list {
            Value::List(elements) => elements,
            Value::Null => return Ok(()),
            _ => return Err(Fault::record(ErrorClass::EXPRESSION, "`forEach` does not give a list")),
        };
        let size_before = rows.size();
        for index in 0..heap.list(elements).len() {
            if rows.size() - size_before > MOST_BYTES_OF_ONE_ITEM {
                let message =
                    format!("`forEach` makes more than {} MiB of rows of one item", MOST_BYTES_OF_ONE_ITEM >> 20);
                return Err(Fault::new(Reason::LimitExceeded, message));
            }
            let each = heap.list(elements)[index];
            let row = if let Value::Row(row) = each {
                row
            } else {
                let row = heap.new_row(&self.element);
                heap.set(row, 0, each);
                row
            };
            rows.push(record, |out| self.encoder.encode(row, heap, &Bindings { each, ..*bindings }, out))?;
        }
        Ok(())
    }
}
