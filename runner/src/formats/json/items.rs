//! Makes an item of a scanned value.

use std::{collections::HashSet, sync::Arc};

use tranche_crds::{Field, pointer_steps};
use tranche_model::{Converter, ErrorClass, Fault, FieldType, Heap, Result, Row, Schema, Value};

use super::{
    pointers::{Pointers, find_key},
    scan::{self, Scanner},
};
use crate::{
    contract::FieldTypes,
    formats::text::{
        document::{MappingCache, MissingFieldCheck},
        field::{CaseVariants, FieldReader, TextHints},
    },
};

pub(super) struct ItemBuilder {
    fields: Vec<Field>,
    types: FieldTypes,
    /// The schema of every item, if `fields` is given.
    schema: Option<Arc<Schema>>,
    mappings: MappingCache<Mapping>,
    pub missing_fields: MissingFieldCheck,
    /// Whether some field could find a value in a record that is not an object.
    pub reads_any_value: bool,
    keys: String,
    scratch: String,
    pointers: Pointers,
    decimals: Converter,
}

/// How to read the objects that have one list of keys.
struct Mapping {
    schema: Arc<Schema>,
    keys: Arc<Schema>,
    columns: Vec<Column>,
}

struct Column {
    location: Location,
    reader: FieldReader,
    /// Without a type from the field or the table, a value keeps the one that it has in JSON.
    is_typed: bool,
}

enum Location {
    Member(usize),
    Missing,
    /// Where the field's pointer leads.
    Pointer,
}

impl ItemBuilder {
    pub(super) fn new(fields: &[Field], types: &FieldTypes) -> Self {
        let (mut pointers, variants) = (Pointers::default(), CaseVariants::among(fields));
        for (index, field) in fields.iter().enumerate() {
            if let Some(steps) = pointer_of(field) {
                pointers.add(index, steps, variants.of(field).is_some());
            }
        }
        Self {
            fields: fields.to_vec(),
            types: types.clone(),
            schema: (!fields.is_empty()).then(|| Schema::new(None, fields.iter().map(|field| &field.name))),
            mappings: MappingCache::new(),
            missing_fields: MissingFieldCheck::default(),
            reads_any_value: fields
                .iter()
                .filter_map(pointer_of)
                .any(|steps| steps.first().is_none_or(|step| step.parse::<usize>().is_ok())),
            keys: String::new(),
            scratch: String::new(),
            pointers,
            decimals: Converter::plain(FieldType::Decimal),
        }
    }

    pub(super) fn begin(&mut self, is_resumed: bool) {
        self.missing_fields = MissingFieldCheck::new(if is_resumed { &[] } else { &self.fields });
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
        let mapping = self.mappings.get(&self.keys, || {
            let keys = scanned.members.iter().map(|member| scan::name(&text[member.key.clone()]));
            map_keys(Schema::varying(None, keys), &self.fields, self.schema.as_ref(), &self.types)
        })?;
        self.pointers.follow(text);
        let find = |field: usize| match mapping.columns[field].location {
            Location::Member(index) => Ok(Some(&text[scanned.members[index].value.clone()])),
            Location::Missing => Ok(None),
            Location::Pointer => self.pointers.found(field).map(|found| found.map(|value| &text[value])),
        };
        if self.missing_fields.is_active() {
            let found = (0..mapping.columns.len()).filter(|&field| !matches!(find(field), Ok(None)));
            self.missing_fields.note(found, mapping.keys.fields().iter().cloned())?;
        }
        let item = heap.new_row(&mapping.schema);
        for (slot, column) in mapping.columns.iter().enumerate() {
            let value = match find(slot)? {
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

fn map_keys(keys: Arc<Schema>, fields: &[Field], schema: Option<&Arc<Schema>>, types: &FieldTypes) -> Result<Mapping> {
    let mut seen = HashSet::new();
    if !keys.fields().iter().all(|key| seen.insert(key)) {
        return Err(repeated_key());
    }
    let column = |field: &Field, location| {
        let is_typed = field.kind.is_some() || types.get(&field.name).is_some();
        Ok(Column { location, reader: FieldReader::new(field, types, TextHints::default())?, is_typed })
    };
    let variants = CaseVariants::among(fields);
    let declared = |field: &Field| match (pointer_of(field), variants.of(field).is_some()) {
        (Some(_), _) => column(field, Location::Pointer),
        (None, is_exact) => {
            let index = find_key(&keys, field.column(), is_exact)?;
            column(field, index.map_or(Location::Missing, Location::Member))
        }
    };
    let of_key = |(index, key): (usize, &String)| column(&Field::named(key), Location::Member(index));
    let columns = match schema {
        Some(_) => fields.iter().map(declared).collect::<Result<_>>()?,
        None => keys.fields().iter().enumerate().map(of_key).collect::<Result<_>>()?,
    };
    Ok(Mapping { schema: Arc::clone(schema.unwrap_or(&keys)), keys, columns })
}

fn pointer_of(field: &Field) -> Option<Vec<String>> {
    match field.column.as_deref()? {
        "." => Some(Vec::new()),
        column => pointer_steps(column).filter(|steps| !steps.is_empty()),
    }
}

fn repeated_key() -> Fault {
    Fault::record(ErrorClass::PARSE_COLUMNS, "has an object with the same key twice")
}
