//! The schema of a file, and the way from a record to the leaves of that schema.

use std::{ops::Range, sync::Arc};

use parquet::{
    basic::{LogicalType, Repetition, TimeUnit, Type as Physical},
    errors::ParquetError,
    schema::types::{Type, TypePtr},
};
use tranche_model::Decimal;

use super::{
    leaves::{Leaf, Levels, Values},
    packed::{Packed, unpack},
};
use crate::contract::ColumnType;

/// The most digits that 64 bits hold.
const LONG_DIGITS: u8 = 18;

pub(super) struct Layout {
    schema: TypePtr,
    columns: Vec<Node>,
    /// Each leaf, with no values.
    leaves: Vec<Leaf>,
}

struct Node {
    leaves: Range<usize>,
    /// 1 if it may be null, which takes a level of definition.
    optional: i16,
    children: Vec<Node>,
    /// For a list or a map: the level of repetition of its entries after the first.
    repetition: Option<i16>,
}

/// Where in the schema a node is being made.
#[derive(Clone, Copy)]
struct Place<'a> {
    name: &'a str,
    repetition: Repetition,
    /// How many lists and maps are around it.
    lists: i16,
}

impl Layout {
    pub(super) fn new(names: &[String], types: &[ColumnType]) -> Result<Self, ParquetError> {
        let mut leaves = Vec::new();
        let places = names.iter().map(|name| Place { name, repetition: Repetition::OPTIONAL, lists: 0 });
        let (columns, fields) = nodes(places.zip(types), &mut leaves)?;
        let schema = Arc::new(Type::group_type_builder("schema").with_fields(fields).build()?);
        Ok(Self { schema, columns, leaves })
    }

    pub(super) fn schema(&self) -> TypePtr {
        Arc::clone(&self.schema)
    }

    pub(super) fn leaves(&self) -> Vec<Leaf> {
        self.leaves.clone()
    }

    /// Adds a record's values to their leaves. `None` if it was packed for other types.
    pub(super) fn take_apart(&self, mut record: &[u8], leaves: &mut [Leaf]) -> Option<()> {
        for column in &self.columns {
            if column.children.is_empty() {
                leaves[column.leaves.start].push(unpack(&mut record)?, Levels::default(), 1)?;
            } else {
                column.take_apart(&mut record, Levels::default(), leaves)?;
            }
        }
        record.is_empty().then_some(())
    }
}

impl Node {
    fn take_apart(&self, from: &mut &[u8], outer: Levels, leaves: &mut [Leaf]) -> Option<()> {
        let inner = Levels { definition: outer.definition + self.optional, ..outer };
        match (unpack(from)?, self.repetition) {
            (value, _) if self.children.is_empty() => leaves[self.leaves.start].push(value, outer, self.optional)?,
            (Packed::Null, _) => self.end_at(outer, leaves),
            (Packed::Group(0), Some(_)) => self.end_at(inner, leaves),
            (Packed::Group(count), Some(repetition)) => {
                let mut entry = Levels { definition: inner.definition + 1, ..inner };
                for _ in 0..count {
                    self.children.iter().try_for_each(|child| child.take_apart(from, entry, leaves))?;
                    entry.repetition = repetition;
                }
            }
            (Packed::Group(count), None) => {
                // A struct may have got more fields since the record was packed.
                let (packed, later) = self.children.split_at_checked(count as usize)?;
                packed.iter().try_for_each(|child| child.take_apart(from, inner, leaves))?;
                later.iter().for_each(|child| child.end_at(inner, leaves));
            }
            _ => return None,
        }
        Some(())
    }

    /// Tells each leaf below it that there is no value, and how far down there was one.
    fn end_at(&self, levels: Levels, leaves: &mut [Leaf]) {
        leaves[self.leaves.clone()].iter_mut().for_each(|leaf| leaf.push_levels(levels));
    }
}

fn nodes<'a>(
    children: impl IntoIterator<Item = (Place<'a>, &'a ColumnType)>,
    leaves: &mut Vec<Leaf>,
) -> Result<(Vec<Node>, Vec<TypePtr>), ParquetError> {
    children.into_iter().map(|(place, kind)| node(place, kind, leaves)).collect()
}

fn node(place: Place<'_>, kind: &ColumnType, leaves: &mut Vec<Leaf>) -> Result<(Node, TypePtr), ParquetError> {
    let (first, lists) = (leaves.len(), place.lists + 1);
    let child = |name, lists| Place { name, repetition: Repetition::OPTIONAL, lists };
    let group =
        |name, repetition, fields| Type::group_type_builder(name).with_repetition(repetition).with_fields(fields);
    let repeated = |name, logical, fields| {
        let entries = Arc::new(group(name, Repetition::REPEATED, fields).build()?);
        group(place.name, place.repetition, vec![entries]).with_logical_type(Some(logical)).build()
    };
    let (children, repetition, field) = match kind {
        ColumnType::Elements(element) => return node(place, element, leaves),
        ColumnType::List(element) => {
            let (children, fields) = nodes([(child("element", lists), &**element)], leaves)?;
            (children, Some(lists), repeated("list", LogicalType::List, fields)?)
        }
        ColumnType::Map(key_type, element) => {
            let key = (Place { repetition: Repetition::REQUIRED, ..child("key", lists) }, &ColumnType::from(*key_type));
            let (children, fields) = nodes([key, (child("value", lists), &**element)], leaves)?;
            (children, Some(lists), repeated("key_value", LogicalType::Map, fields)?)
        }
        ColumnType::Struct(members) => {
            let (children, fields) =
                nodes(members.iter().map(|(name, kind)| (child(name, place.lists), kind)), leaves)?;
            (children, None, group(place.name, place.repetition, fields).build()?)
        }
        _ => {
            let (values, field) = primitive(place, kind)?;
            leaves.push(Leaf::new(values, place.lists > 0));
            (Vec::new(), None, field)
        }
    };
    let optional = (place.repetition == Repetition::OPTIONAL).into();
    Ok((Node { leaves: first..leaves.len(), optional, children, repetition }, Arc::new(field)))
}

fn primitive(place: Place<'_>, kind: &ColumnType) -> Result<(Values, Type), ParquetError> {
    let of = |physical, logical| {
        Type::primitive_type_builder(place.name, physical).with_repetition(place.repetition).with_logical_type(logical)
    };
    let (short, long) = (Values::Int32(Vec::new()), Values::Int64(Vec::new()));
    let (values, field) = match *kind {
        ColumnType::Bool => (Values::Bool(Vec::new()), of(Physical::BOOLEAN, None)),
        ColumnType::Int32 => (short, of(Physical::INT32, None)),
        ColumnType::Int64 => (long, of(Physical::INT64, None)),
        ColumnType::Float => (Values::Double(Vec::new()), of(Physical::DOUBLE, None)),
        ColumnType::Text => (Values::bytes(), of(Physical::BYTE_ARRAY, Some(LogicalType::String))),
        ColumnType::Json => (Values::bytes(), of(Physical::BYTE_ARRAY, Some(LogicalType::Json))),
        ColumnType::Bytes => (Values::bytes(), of(Physical::BYTE_ARRAY, None)),
        ColumnType::Uuid => {
            (Values::bytes(), of(Physical::FIXED_LEN_BYTE_ARRAY, Some(LogicalType::Uuid)).with_length(16))
        }
        ColumnType::Date => (short, of(Physical::INT32, Some(LogicalType::Date))),
        ColumnType::Time => (long, of(Physical::INT64, Some(LogicalType::time(false, TimeUnit::MICROS)))),
        ColumnType::Timestamp { is_instant, has_nanos, .. } => {
            let unit = if has_nanos { TimeUnit::NANOS } else { TimeUnit::MICROS };
            let logical = LogicalType::timestamp(is_instant == Some(true), unit);
            (Values::Moments { has_nanos, counts: Vec::new() }, of(Physical::INT64, Some(logical)))
        }
        ColumnType::Decimal { whole, places, is_declared } => {
            // Two sizes are enough, and keep tomorrow's file likely to have the same type as today's.
            let digits = match whole + places {
                digits if is_declared => digits,
                ..=LONG_DIGITS => LONG_DIGITS,
                _ => Decimal::MAX_DIGITS,
            };
            let logical = Some(LogicalType::decimal(places.into(), digits.into()));
            let (values, field) = match digits {
                ..=LONG_DIGITS => (Values::Decimals { places, units: Vec::new() }, of(Physical::INT64, logical)),
                _ => (Values::wide_decimals(places), of(Physical::FIXED_LEN_BYTE_ARRAY, logical).with_length(16)),
            };
            (values, field.with_precision(digits.into()).with_scale(places.into()))
        }
        _ => (short, of(Physical::INT32, Some(LogicalType::Unknown))),
    };
    Ok((values, field.build()?))
}
