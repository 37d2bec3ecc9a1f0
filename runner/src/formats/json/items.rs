//! Makes an item of a scanned value.

use std::{collections::HashSet, sync::Arc};

use tranche_crds::{Field, pointer_steps};
use tranche_model::{Converter, ErrorClass, Fault, FieldType, Heap, Result, Row, Schema, Value, fold_name};

use super::scan::{self, Scanner};
use crate::{
    contract::FieldTypes,
    formats::text::{
        document::{Shapes, Sightings},
        field::{FieldReader, Spelling, Twins},
    },
};

pub(super) struct Items {
    fields: Vec<Field>,
    types: FieldTypes,
    /// The schema of every item, if `fields` is given.
    schema: Option<Arc<Schema>>,
    shapes: Shapes<Plan>,
    pub sightings: Sightings,
    /// Whether some field could find a value in a record that is not an object.
    pub reads_any_value: bool,
    keys: String,
    scratch: String,
    inner: Scanner,
    decimals: Converter,
}

/// How to read the objects that have one list of keys.
struct Plan {
    schema: Arc<Schema>,
    keys: Arc<Schema>,
    columns: Vec<Column>,
}

struct Column {
    place: Place,
    reader: FieldReader,
    /// Without a type from the field or the table, a value keeps the one that it has in JSON.
    is_typed: bool,
}

enum Place {
    Member(usize),
    Missing,
    /// Keys and indexes from the record down.
    Pointer {
        steps: Vec<String>,
        is_exact: bool,
    },
}

impl Items {
    pub(super) fn new(fields: &[Field], types: &FieldTypes) -> Self {
        Self {
            fields: fields.to_vec(),
            types: types.clone(),
            schema: (!fields.is_empty()).then(|| Schema::new(None, fields.iter().map(|field| &field.name))),
            shapes: Shapes::new(),
            sightings: Sightings::default(),
            reads_any_value: fields
                .iter()
                .filter_map(pointer_of)
                .any(|steps| steps.first().is_none_or(|step| step.parse::<usize>().is_ok())),
            keys: String::new(),
            scratch: String::new(),
            inner: Scanner::default(),
            decimals: Converter::plain(FieldType::Decimal),
        }
    }

    pub(super) fn begin(&mut self, is_resumed: bool) {
        self.sightings = Sightings::new(if is_resumed { &[] } else { &self.fields });
    }

    /// The item of the text that the scanner has just scanned.
    #[inline]
    pub(super) fn item(&mut self, text: &str, scanned: &Scanner, heap: &mut Heap) -> Result<Row> {
        if !text.starts_with('{') && !self.reads_any_value {
            return Err(Fault::record(ErrorClass::PARSE_COLUMNS, "is not an object").with_remedy(
                "To read such a value, give a field `column: \".\"`, or \"/0\" for an array's first element",
            ));
        }
        if scanned.has_repeated_key {
            return Err(repeated_key());
        }
        self.keys.clear();
        self.keys.extend(scanned.members.iter().map(|member| &text[member.key.clone()]));
        let plan = self.shapes.get(&self.keys, || {
            let keys = scanned.members.iter().map(|member| scan::name(&text[member.key.clone()]));
            plan(Schema::varying(None, keys), &self.fields, self.schema.as_ref(), &self.types)
        })?;
        let mut find = |column: &Column| match &column.place {
            Place::Member(index) => Ok(Some(&text[scanned.members[*index].value.clone()])),
            Place::Missing => Ok(None),
            Place::Pointer { steps, is_exact } => follow(steps, *is_exact, text, &mut self.inner),
        };
        if self.sightings.is_watching() {
            let found = (0..plan.columns.len()).filter(|&field| !matches!(find(&plan.columns[field]), Ok(None)));
            self.sightings.note(found, plan.keys.fields().iter().cloned())?;
        }
        let item = heap.new_row(&plan.schema);
        for (slot, column) in plan.columns.iter().enumerate() {
            let value = match find(column)? {
                Some(json) => column.value(json, &self.decimals, &mut self.scratch, heap)?,
                None => column.reader.null(heap)?,
            };
            heap.set(item, slot, value);
        }
        Ok(item)
    }
}

impl Column {
    #[inline]
    fn value(&self, json: &str, decimals: &Converter, scratch: &mut String, heap: &mut Heap) -> Result<Value> {
        let reader = &self.reader;
        match json.as_bytes()[0] {
            b'n' => reader.null(heap),
            b'"' if reader.kind() != FieldType::Json => match scan::unquote(json, scratch) {
                Some(text) => reader.value(text, true, heap),
                None => Err(reader.fault(ErrorClass::PARSE_ENCODING, "has half of a surrogate pair")),
            },
            b'-' | b'0'..=b'9' if self.is_typed => reader.json_number(json, heap),
            _ if self.is_typed || reader.means_null(json) => reader.value(json, false, heap),
            first @ (b't' | b'f') => Ok(Value::Bool(first == b't')),
            b'{' | b'[' => Ok(Value::Json(heap.store(json))),
            _ => {
                let number = json.parse().map(Value::Int).or_else(|_| decimals.parse_json_number(json, heap));
                Ok(number.unwrap_or_else(|_| Value::Json(heap.store(json))))
            }
        }
    }
}

fn plan(keys: Arc<Schema>, fields: &[Field], schema: Option<&Arc<Schema>>, types: &FieldTypes) -> Result<Plan> {
    let mut seen = HashSet::new();
    if !keys.fields().iter().all(|key| seen.insert(key)) {
        return Err(repeated_key());
    }
    let column = |field: &Field, place| {
        let is_typed = field.kind.is_some() || types.get(&field.name).is_some();
        Ok(Column { place, reader: FieldReader::new(field, types, Spelling::default())?, is_typed })
    };
    let twins = Twins::among(fields);
    let declared = |field: &Field| match (pointer_of(field), twins.of(field).is_some()) {
        (Some(steps), is_exact) => column(field, Place::Pointer { steps, is_exact }),
        (None, is_exact) => {
            let index = choose(keys.fields().iter().map(String::as_str), field.column(), is_exact)?;
            column(field, index.map_or(Place::Missing, Place::Member))
        }
    };
    let of_key = |(index, key): (usize, &String)| column(&Field::named(key), Place::Member(index));
    let columns = match schema {
        Some(_) => fields.iter().map(declared).collect::<Result<_>>()?,
        None => keys.fields().iter().enumerate().map(of_key).collect::<Result<_>>()?,
    };
    Ok(Plan { schema: Arc::clone(schema.unwrap_or(&keys)), keys, columns })
}

fn pointer_of(field: &Field) -> Option<Vec<String>> {
    match field.column.as_deref()? {
        "." => Some(Vec::new()),
        column => pointer_steps(column).filter(|steps| !steps.is_empty()),
    }
}

/// The key with exactly this name, or else, unless it must be exact, the only one that matches by [`fold_name`].
fn choose<'a>(keys: impl Iterator<Item = &'a str> + Clone, name: &str, is_exact: bool) -> Result<Option<usize>> {
    let exact = keys.clone().position(|key| key == name);
    if exact.is_some() || is_exact {
        return Ok(exact);
    }
    let folded = fold_name(name);
    let mut matches = keys.enumerate().filter(|(_, key)| fold_name(key) == folded).map(|(index, _)| index);
    match (matches.next(), matches.next()) {
        (only, None) => Ok(only),
        _ => Err(Fault::record(ErrorClass::PARSE_COLUMNS, format!("has several keys that match `{name}`"))
            .with_remedy("Give the field a `column` that is spelt exactly as one of them")),
    }
}

/// `json` is valid, so the scans cannot fail.
fn follow<'a>(steps: &[String], is_exact: bool, mut json: &'a str, scanner: &mut Scanner) -> Result<Option<&'a str>> {
    for step in steps {
        let mut found = None;
        if json.starts_with('[') {
            let (wanted, mut indexes) = (step.parse::<usize>().ok(), 0..);
            let _ = scanner.array(json.as_bytes(), 0, 0, |element| {
                if indexes.next() == wanted {
                    found = Some(element);
                }
            });
        } else if json.starts_with('{') {
            scanner.scan(json.as_bytes(), true).map_err(|stop| stop.fault())?;
            let keys = || scanner.members.iter().map(|member| &json[member.key.clone()]);
            let index = match keys().position(|key| key[1..key.len() - 1] == *step && !step.contains('\\')) {
                None => choose(keys().map(scan::name).collect::<Vec<_>>().iter().map(String::as_str), step, is_exact)?,
                exact => exact,
            };
            found = index.map(|index| scanner.members[index].value.clone());
        }
        let Some(found) = found else { return Ok(None) };
        json = &json[found];
    }
    Ok(Some(json))
}

fn repeated_key() -> Fault {
    Fault::record(ErrorClass::PARSE_COLUMNS, "has an object with the same key twice")
}
