//! Items as JSON, for programs, and through that as the user's own serde types.

use std::{convert::Infallible, sync::Arc};

use serde::{Serialize, de::DeserializeOwned};
use tranche_model::{
    Bindings, Converter, ErrorClass, Fault, FieldType, Heap, JsonParser, PerSchema, Result, Row, Schema, Value,
    write_json, write_json_quoting_decimals, write_text,
};

use super::Encoder;

/// Maps items to and from serde types. Keep one for the life of a part: it remembers the shapes that it has met.
///
/// A decimal maps to [`Decimal`](tranche_model::Decimal) or to a string, and never to a float. Dates and timestamps map
/// to ISO 8601 strings, and so to the types of any date library.
///
/// ```
/// use tranche::{contract::Mapper, model::{Decimal, Heap}};
///
/// #[derive(Debug, PartialEq, serde::Serialize, serde::Deserialize)]
/// struct Payment { id: i64, amount: Decimal }
///
/// let (mut mapper, mut heap) = (Mapper::default(), Heap::default());
/// let payment = Payment { id: 7, amount: "12345678901234567890.10".parse()? };
/// let row = mapper.to_row(&payment, None, &mut heap)?;
/// assert_eq!(mapper.from_row::<Payment>(row, &heap)?, payment);
/// # Ok::<(), tranche::model::Fault>(())
/// ```
#[derive(Default)]
pub struct Mapper {
    parser: JsonParser,
    /// For the schema of a row as it was, and that of what came back for it.
    plans: PerSchema<PerSchema<Arc<Plan>>>,
    text: String,
}

struct Plan {
    schema: Arc<Schema>,
    /// For each new field, the slot of the old one with its name.
    earlier: Vec<Option<usize>>,
}

impl Mapper {
    /// The item as a `T`. One that does not fit is a bad record of class `data`.
    pub fn from_row<T: DeserializeOwned>(&mut self, item: Row, heap: &Heap) -> Result<T> {
        self.text.clear();
        Self::write(item, heap, &mut self.text);
        from_json(self.text.as_bytes())
    }

    /// A struct or a map as an item. Where it takes the place of an item `before`, it keeps that one's record type,
    /// and each field keeps its type if its new value is of that type.
    pub fn to_row(&mut self, value: &impl Serialize, before: Option<Row>, heap: &mut Heap) -> Result<Row> {
        self.read(&to_json(value)?, before, heap)
    }

    /// Appends an item as JSON. Decimals are strings.
    pub(crate) fn write(item: Row, heap: &Heap, out: &mut String) {
        write_json_quoting_decimals(Value::Row(item), heap, out);
    }

    /// Reads an item from JSON, as [`Self::to_row`] does.
    pub(crate) fn read(&mut self, json: &str, before: Option<Row>, heap: &mut Heap) -> Result<Row> {
        match (heap.with_decimal_points(|heap| self.parser.parse(json, heap))?, before) {
            (Value::Row(row), Some(before)) => Ok(self.retype_row(row, before, heap)),
            (Value::Row(row), None) => Ok(row),
            _ => Err(Fault::record(ErrorClass::DATA, "an item must have named fields")),
        }
    }

    fn retype_row(&mut self, row: Row, before: Row, heap: &mut Heap) -> Row {
        let old = heap.schema(before);
        let Ok(plans) = self.plans.get(old, |_| Ok::<_, Infallible>(PerSchema::default()));
        let Ok(plan) = plans.get(heap.schema(row), |new| {
            let is_same = new.fields() == old.fields();
            let schema = if is_same {
                Arc::clone(old)
            } else {
                Schema::varying(old.record(), new.fields()).with_absent(|_, name| old.is_absent(name))
            };
            let earlier = new.fields().iter().map(|name| old.exact_slot(name));
            Ok::<_, Infallible>(Arc::new(Plan { schema, earlier: earlier.collect() }))
        });
        let plan = Arc::clone(plan);
        let typed = heap.new_row(&plan.schema);
        for (slot, earlier) in plan.earlier.iter().enumerate() {
            let value = heap.values(row)[slot];
            let value = earlier.map_or(value, |earlier| self.retype(value, heap.values(before)[earlier], heap));
            heap.set(typed, slot, heap.same_text_in(before, value).unwrap_or(value));
        }
        typed
    }

    /// Gives back to a value the type that it lost as JSON.
    fn retype(&mut self, value: Value, before: Value, heap: &mut Heap) -> Value {
        let kind = match (value, before) {
            (Value::Null, _) => return value,
            (Value::Row(row), Value::Row(before)) => return Value::Row(self.retype_row(row, before, heap)),
            (Value::List(span), Value::List(before)) => {
                let (mut elements, before) = (heap.list(span).to_vec(), heap.list(before).to_vec());
                for (element, &before) in
                    elements.iter_mut().zip(before.iter().chain(before.last().into_iter().cycle()))
                {
                    *element = self.retype(*element, before, heap);
                }
                return heap.new_list(&elements);
            }
            (_, Value::Json(_)) => {
                self.text.clear();
                write_json(value, heap, &mut self.text);
                return Value::Json(heap.store(&self.text));
            }
            (Value::Int(whole), Value::Decimal(_)) => return Value::Decimal(whole.into()),
            (Value::Text(span), Value::Decimal(_)) => return heap.text(span).parse().map_or(value, Value::Decimal),
            (Value::Int(_) | Value::Decimal(_) | Value::Json(_) | Value::Text(_), Value::Float(_)) => FieldType::Float,
            (Value::Text(_), Value::Bytes(_)) => FieldType::Bytes,
            (Value::Text(_), Value::Date(_)) => FieldType::Date,
            (Value::Text(_), Value::DateTime(_) | Value::Timestamp(_)) => FieldType::Timestamp,
            _ => return value,
        };
        self.text.clear();
        write_text(value, heap, &mut self.text);
        Converter::plain(kind).parse(&self.text, heap).unwrap_or(value)
    }
}

/// serde's words quote the value, so they are the detail.
pub(super) fn from_json<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    serde_json::from_slice(json).map_err(|error| {
        Fault::record(ErrorClass::DATA, format!("the item does not fit {}", std::any::type_name::<T>()))
            .with_detail(error.to_string())
    })
}

pub(super) fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value)
        .map_err(|error| Fault::record(ErrorClass::DATA, "the value cannot be an item").with_detail(error.to_string()))
}

/// Encodes each row as one JSON object, in the form that [`Mapper`] describes.
#[derive(Default)]
pub struct JsonEncoder(String);

impl Encoder for JsonEncoder {
    fn encode(&mut self, row: Row, heap: &mut Heap, _: &Bindings<'_>, out: &mut Vec<u8>) -> Result<u32> {
        self.0.clear();
        Mapper::write(row, heap, &mut self.0);
        out.extend_from_slice(self.0.as_bytes());
        Ok(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_item_that_comes_back_as_it_was_sent_has_its_types_and_digits() {
        use FieldType::*;
        let fields = [
            (Decimal, "12345678901234567890.123456789000"),
            (Decimal, "1.234"),
            (Decimal, "5"),
            (Int, "-9223372036854775808"),
            (Float, "1"),
            (Float, "1e300"),
            (Float, "NaN"),
            (Date, "2027-01-02"),
            (Timestamp, "2027-01-02T03:04:05.123456789Z"),
            (Timestamp, "2027-03-28T02:30:00"),
            (String, "1.50"),
            (Json, r#"{"a":[0.10000000000000000001]}"#),
            (Json, r#""text""#),
        ];
        let (mut mapper, mut heap, mut sent) = (Mapper::default(), Heap::default(), std::string::String::new());
        let item = heap.new_row(&Schema::new(Some("detail"), (0..fields.len()).map(|slot| format!("f{slot}"))));
        for (slot, (kind, text)) in fields.into_iter().enumerate() {
            let value = Converter::plain(kind).parse(text, &mut heap).unwrap();
            heap.set(item, slot, value);
        }
        Mapper::write(item, &heap, &mut sent);
        let back = mapper.read(&sent, Some(item), &mut heap).unwrap();
        let describe = |row| {
            let mut text = std::string::String::new();
            write_json(Value::Row(row), &heap, &mut text);
            (text, heap.values(row).iter().map(std::mem::discriminant).collect::<Vec<_>>(), heap.schema(row).record())
        };
        assert_eq!(describe(back), describe(item));
    }
}
